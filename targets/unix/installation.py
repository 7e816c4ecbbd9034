"""Whether a toolchain on this machine is installed whole."""

import re
import shutil
from pathlib import Path

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.system import process
from retrobench.harness.system.cache import cached
from retrobench.harness.system.files import expand_home

TRIAL = b'#include <stdio.h>\nint main(void) { return puts("") < 0; }\n'
PARTS = {
    "C library": r"stdio\.h.*(No such file|file not found)|no include path|cannot find \S*crt",
    "assembler": r"(cannot|unable to) exec.*\bas\b|as: unrecognized option",
    "linker": r"unrecognised emulation|cannot find .ld\b|unable to exec.*\bld\b",
}


def missing(toolchain: Toolchain) -> str | None:
    """What it lacks, and how to get it."""
    if toolchain.builds_on == "target" or not toolchain.cc:
        return None
    packages = " ".join(toolchain.packages)
    remedy = f"Get it with: sudo apt install {packages}" if packages else "Install it, or correct lab.toml."
    cc = shutil.which(expand_home(toolchain.cc))
    if not cc:
        return f"{toolchain.cc} is not installed. {remedy}"
    argv = [str(Path(cc).absolute()), *toolchain.flags, "-o", "trial", "trial.c", *toolchain.libs]

    def try_it(folder: Path) -> None:
        (folder / "trial.c").write_bytes(TRIAL)
        result = process.run(argv, cwd=folder, timeout=300)
        if result.returncode:
            raise BuildFailed("", log=result.stderr.decode(errors="replace"))
        (folder / "trial").unlink(missing_ok=True)

    try:
        cached([*argv, str(Path(cc).stat().st_mtime_ns)], try_it)  # only a success is remembered
    except BuildFailed as error:
        for part, words in PARTS.items():
            if re.search(words, error.log):
                return f"{toolchain.name} lacks its {part}. {remedy}"
    except OSError:
        pass
    return None  # any other failure is for the cell to show
