"""Environment variables that cannot apply, since no part of the program or its libraries holds their name."""

import os
import posixpath
import re
from collections.abc import Collection

from retrobench.harness.model.spelling import nearest
from retrobench.harness.system.cache import digest
from retrobench.targets.unix import executable
from retrobench.targets.unix.program import OWN, PROGRAM, UnixProgram
from retrobench.targets.unix.workspace import Workspace

# The system's own may not stand whole in any file that the lab can find.
STANDARD = re.compile(
    r"(LD|LC|QEMU)_\w+|LANG|TZ|PATH|HOME|TMPDIR|GLIBC_TUNABLES|MALLOC(TYPE|OPTIONS)|XLSMPOPTS"
)
OPENMP = ("NUM_THREADS", "SCHEDULE", "DYNAMIC", "NESTED", "STACKSIZE", "PROC_BIND", "PLACES", "WAIT_POLICY")
LIKE_A_VARIABLE = re.compile(rb"(?<!\w)[A-Z][A-Z0-9_]{3,}(?!\w)")
MISSPELT = 0.85  # as difflib's ratio. MKL_NUM_THREADS and OMP_NUM_THREADS, which are both meant, have 0.8.
# Prints the strings without spaces in the libraries which the loader finds for the program $0.
IN_LIBRARIES = r"""
chmod +x "$0"
libraries=`ldd "$0" | tr ' \11(' '\12\12\12' | grep '^/'` || exit 1
cat $libraries | tr '\0\1' '\12\12' | grep -x '[!-~][!-~]*'
exit 0
"""


def unread(program: UnixProgram, names: Collection[str], workspace: Workspace) -> dict[str, str | None]:
    """Each with the name that it seems meant for, if the program or a library holds one."""
    left = {name for name in names if not (STANDARD.fullmatch(name) or _holds(program, name))}
    in_libraries = _in_libraries(program, workspace) if left else set()
    left -= in_libraries
    if not left:
        return {}
    texts = [os.fsencode(" ".join(sorted(in_libraries))), *_code_of(program).values()]
    held = dict.fromkeys(word.decode() for text in texts for word in LIKE_A_VARIABLE.findall(text))
    others = [name for name in held if name not in names]
    return {name: nearest(name, others, MISSPELT) for name in left}


def _in_libraries(program: UnixProgram, workspace: Workspace) -> set[str]:
    if program.binary.startswith(executable.ELF) and not executable.loader_of(program.binary):
        return set()
    folder = digest(["variables", program.sha256])[:16]
    workspace.put(folder, _code_of(program))
    path = next(name for name in program.files if f"/{name}".endswith(PROGRAM[1:]))
    search = f"LD_LIBRARY_PATH={posixpath.dirname(path)}:{program.environment.get('LD_LIBRARY_PATH', '')}"
    found = workspace.run(["env", "LC_ALL=C", search, "sh", "-c", IN_LIBRARIES, f"./{path}"], folder, 300)
    workspace.run(["rm", "-rf", folder], ".", 300)
    if found.returncode:  # the target cannot list them
        return {f"OMP_{each}" for each in OPENMP}
    return set(os.fsdecode(found.stdout).splitlines())


def _code_of(program: UnixProgram) -> dict[str, bytes]:
    return {name: data for name, data in program.files.items() if _is_code(name)}


def _is_code(name: str) -> bool:
    return f"/{OWN}/" in f"/{name}"


def _holds(program: UnixProgram, name: str) -> bool:
    """As a string in its code, or a word in a file such as a script."""
    spelt = os.fsencode(name)
    for file, data in program.files.items():
        ending = rb"[\0=]" if _is_code(file) else rb"(?!\w)"
        if spelt in data and re.search(rb"(?<!\w)" + re.escape(spelt) + ending, data):
            return True
    # A string may be kept as the tail of a longer one, or straight after a byte that looks like a letter.
    sources = (each.read_bytes() for each in program.inputs if each.is_file())
    return spelt + b"\0" in program.binary and any(b'"%b"' % spelt in source for source in sources)
