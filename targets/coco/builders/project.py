"""Building with the project's own `make` or `build` commands, which must call the toolchain."""

import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import Job
from retrobench.harness.model.settings import Toolchain
from retrobench.targets.builders.commands import Made, run_commands
from retrobench.targets.builders.folder import BuildFolder, local_copy
from retrobench.targets.builders.scripts import ToolCall, stand_in
from retrobench.targets.coco.builders import builtin, cmoc, lwtools, options
from retrobench.targets.coco.builders.binary import CocoBinary
from retrobench.targets.coco.builders.defines import as_numbers
from retrobench.targets.coco.builders.ready_built import map_beside, with_symbols
from retrobench.targets.m6809.symbol_files import parse_symbols

BUILTIN = [sys.executable, "-P", "-m", "retrobench.targets.coco.builders.as_lwasm"]
# It links twice, to keep a map beside each program that it has made.
LWLINK = """lwlink "$@" || exit
lwlink "$@" --map="$RETROBENCH_OWN/notes/$$.map" --output="$RETROBENCH_OWN/notes/$$.linked" >/dev/null 2>&1
exit 0"""
# The last -O wins, and CMOC takes no option after a file. So the lab's go just before the first file.
BEFORE_FILES = """placed= before=
for word; do
    shift
    case $placed:$before:$word in
        yes:* | :-[oILx]:* | :*:-*) ;;
        *) set -- "$@" {added}; placed=yes
    esac
    set -- "$@" "$word"
    before=$word
done
exec {command} "$@"
"""


def build(job: Job, toolchain: Toolchain) -> Binary:
    tool = _tool_of(toolchain)
    flags = [*toolchain.flags, *job.variant.flags]
    if job.variant.libs or toolchain.libs:
        raise BuildFailed("libs cannot reach a CoCo project's own build. Name them in its Makefile.")
    with local_copy(job, flags) as folder:
        folder.put({f"{folder.own}/began": b""})
        made = run_commands(job, folder, _stand_ins(job, toolchain, flags), variables={})
        calls = [call for call in made.calls if call.tool == tool and not _only_asks(call)]
        if not calls:
            raise BuildFailed(
                f"`{made.shown}` never called {tool} by that name, so the toolchain {toolchain.name} did not "
                "build it. Choose the toolchain whose cc it calls, or add one to lab.toml."
            )
        details, unused = CocoBinary(made.data, "", ""), list(job.defines)
        if tool == "lwasm":
            try:
                details, unused = _ask_assembler(job, toolchain, flags, folder, calls, made)
            except BuildFailed as error:
                raise BuildFailed(str(error).replace(folder.root, ""), log=error.log) from None
        elif tool == "cmoc":
            unused = _unused_in_c(job, str(toolchain.cc), flags, folder, calls, made)
        binary = details if details.symbols else with_symbols(details, _symbols_of(job, folder, made))
    return replace(
        binary,
        compiler_version=_version(toolchain, tool),
        flags=f"{shlex.join([Path(toolchain.cc or 'builtin').name, *flags])}; {made.shown}",
        inputs=made.inputs,
        unused_defines=unused,
    )


def _only_asks(call: ToolCall) -> bool:
    """For its version, say: it is given no file."""
    return all(word.startswith("-") for word in call.args)


def _tool_of(toolchain: Toolchain) -> str:
    """The name by which a Makefile calls it."""
    if cmoc.is_cmoc(toolchain):
        return "cmoc"
    name = Path(toolchain.cc or "lwasm").name
    return "lwasm" if "lwasm" in name else name


def _version(toolchain: Toolchain, tool: str) -> str:
    if not toolchain.cc:
        return builtin.compiler_version()
    return lwtools.compiler_version(toolchain.cc) if tool == "lwasm" else cmoc.compiler_version(toolchain.cc)


def _stand_ins(job: Job, toolchain: Toolchain, flags: list[str]) -> dict[str, str]:
    tool = _tool_of(toolchain)
    command = [str(Path(shutil.which(toolchain.cc) or toolchain.cc).absolute())] if toolchain.cc else BUILTIN
    if tool == "lwasm":
        added = _lwasm_flags(job, flags)
    elif tool == "cmoc":
        added = ["--intermediate", *flags, *cmoc.define_flags(job.defines)]  # the first leaves a map
    elif job.variant.defines:
        raise BuildFailed(f"The lab cannot give defines to {tool}. Put them in flags, in its own form.")
    else:
        added = flags
    if tool == "cmoc":
        body = BEFORE_FILES.format(command=shlex.join(command), added=shlex.join(added))
    else:
        body = f'exec {shlex.join(command)} "$@" {shlex.join(added)}'
    return {
        "cmoc": stand_in('echo "error: this build calls cmoc. Use -c cmoc." >&2; exit 1'),
        "lwlink": stand_in(LWLINK),
        tool: stand_in(body),
    }


def _symbols_of(job: Job, folder: BuildFolder, made: Made) -> dict[str, int]:
    """Only from a map that this build wrote."""
    for linked in Path(folder.own, "notes").glob("*.linked"):
        if linked.read_bytes() == made.data:
            return parse_symbols(linked.with_suffix(".map").read_bytes())
    beside = map_beside(Path(folder.absolute(str(job.variant.binary))))
    if beside and _is_new(beside, folder):
        return parse_symbols(beside.read_bytes())
    return {}


def _defines(job: Job, flags: list[str]) -> dict[str, int | str]:
    return as_numbers({**options.parse(flags).defines, **job.defines})


def _lwasm_flags(job: Job, flags: list[str]) -> list[str]:
    """The last of two defines wins."""
    return [*flags, *(f"--define={name}={value}" for name, value in _defines(job, flags).items())]


def _ask_assembler(
    job: Job, toolchain: Toolchain, flags: list[str], folder: BuildFolder, calls: list[ToolCall], made: Made
) -> tuple[CocoBinary, list[str]]:
    """Repeat each call, to learn the binary's labels and which defines make no difference to it."""
    details, unused = CocoBinary(made.data, "", ""), list(job.defines)
    added, fixed = _lwasm_flags(job, flags), list(_defines(job, flags))
    for call in reversed(calls):
        asked, cwd = replace(options.parse([*call.args, *added]), fixed_defines=fixed), Path(call.cwd)
        if not asked.sources:
            continue
        if not all((cwd / source).is_file() for source in asked.sources):  # the build has tidied them away
            unused = []
            continue
        if toolchain.cc:
            again = lwtools.assemble_one(toolchain.cc, asked, cwd)
        else:
            again = builtin.described(builtin.assembled(asked, cwd, {}), asked)
        unused = [name for name in unused if name in again.unused_defines]
        if again.data == made.data:
            details = _in_the_users_files(again, folder)
            if not any(_is_new(file, folder) for file in again.inputs):  # so no other call had a part in it
                return details, [name for name in job.defines if name in again.unused_defines]
    return details, unused


def _is_new(file: Path, folder: BuildFolder) -> bool:
    """Did this build write it?"""
    return file.stat().st_mtime_ns >= Path(folder.own, "began").stat().st_mtime_ns


def _in_the_users_files(binary: CocoBinary, folder: BuildFolder) -> CocoBinary:
    originals = {file: folder.original(str(file)) or file for file, _ in set(binary.instructions.values())}
    return replace(
        binary,
        instructions={at: (originals[file], line) for at, (file, line) in binary.instructions.items()},
        warnings=[note.replace(folder.root, "") for note in binary.warnings],
    )


def _unused_in_c(
    job: Job, cc: str, flags: list[str], folder: BuildFolder, calls: list[ToolCall], made: Made
) -> list[str]:
    """Ask the preprocessor about each call, or only about the one that compiled the whole program."""
    sources = [file for file in made.inputs if file.suffix in (".c", ".h")]
    said = [line for line in made.log.splitlines() if not line.startswith("<command")]  # there the lab's wins
    cmoc.refuse_overrides(sources, [*flags, *cmoc.define_flags(job.defines)], "\n".join(said))
    program, unused = Path(folder.absolute(str(job.variant.binary))).resolve(), list(job.defines)
    for call in calls:
        cwd, words = Path(call.cwd), _with_values_joined(call.args)
        settings = [word for word in words if not word.startswith(("-o", "-l", "--deps")) and word[:1] == "-"]
        files = [word for word in words if not word.startswith("-")]
        here = cmoc.unused_defines(cc, [*settings, *flags], files, cwd, job.defines)
        outputs = [(cwd / word[2:]).resolve() for word in words if word.startswith("-o")]
        if outputs == [program] and all(file.endswith(cmoc.SUFFIXES) for file in files):
            return here
        unused = [name for name in unused if name in here]
    return unused


def _with_values_joined(arguments: Sequence[str]) -> list[str]:
    words: list[str] = []
    for argument in arguments:
        if words and words[-1] in ("-o", "-I", "-L", "-l"):
            words[-1] += argument
        else:
            words.append(argument)
    return words
