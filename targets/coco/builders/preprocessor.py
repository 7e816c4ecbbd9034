"""What CMOC's C reads, and what it makes of the defines."""

import contextlib
import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from retrobench.harness.errors import BuildFailed, LabError
from retrobench.targets.coco.builders.binary import less_cmocs_own, run_tool
from retrobench.targets.coco.builders.defines import Defines, losses, numbers_among
from retrobench.targets.m6809.assembler import assemble

REDEFINED = re.compile(r'warning: ["\']?(\w+)["\']? (?:macro )?redefined')
UNDEFINED = re.compile(r"^\s*#\s*undef\s+(\w+)", re.MULTILINE)
LINE_MARK = re.compile(r'^# \d+ "([^<"][^"]*)"', re.MULTILINE)  # in the preprocessor's output


def define_flags(defines: Defines) -> list[str]:
    return [f"-D{name}={value}" for name, value in defines.items()]


def files_read(cc: str, arguments: Sequence[str], sources: Iterable[str], folder: Path) -> list[Path]:
    """The sources, and the headers that the preprocessor names."""
    files = []
    for source in sources:
        expanded = run_tool([cc, "-E", *arguments, source], folder)[0]
        files += [folder / name for name in [source, *LINE_MARK.findall(expanded)]]
    return less_cmocs_own(files)


def unused_defines(
    cc: str, arguments: Sequence[str], sources: Sequence[str], folder: Path, defines: Defines
) -> list[str]:
    """Those whose values the preprocessor does not use. `#ifdef` uses a define only if that is 1."""

    def expanded(values: Defines) -> list[list[str]]:
        texts = [run_tool([cc, "-E", *arguments, *define_flags(values), each], folder)[0] for each in sources]
        return [re.sub(r"(?m)^# \d.*", "", text).split() for text in texts]

    usual, unused = expanded(defines) if defines else [], []
    for name, value in defines.items():
        others = {key: each for key, each in defines.items() if key != name}
        trials = [others | {name: "@"}]  # which not even #if can read
        trials += [others] if str(value) == "1" else []
        with contextlib.suppress(BuildFailed):
            if all(expanded(values) == usual for values in trials):
                unused.append(name)
    return unused


def require_whole(
    cc: str, arguments: Sequence[str], sources: Sequence[str], folder: Path, defines: Defines
) -> None:
    """Refuses a define if something is cut short with its value that is not with the value 1."""

    def narrowings(values: Defines) -> set[str]:
        flags = [*arguments, *define_flags(values)]
        return {each for source in sources for each in _narrowings(cc, flags, source, folder)}

    numbers = [name for name, number in numbers_among(defines).items() if number != 1]
    usual = narrowings(defines) if numbers else set()
    for name in numbers if usual else []:
        caused = usual - narrowings({**defines, name: 1})
        if caused:
            raise BuildFailed(
                f"The define {name} is too large: {min(caused)}. Give a smaller value, or keep it in a long."
            )


def _narrowings(cc: str, arguments: Sequence[str], source: str, folder: Path) -> list[str]:
    """CMOC's warnings that a value is too large for its place, and what the assembler would cut."""
    found = []
    with tempfile.TemporaryDirectory() as scratch, contextlib.suppress(LabError):
        said = "".join(run_tool([cc, "-S", *arguments, f"--intdir={scratch}", source], folder))
        found += [line for line in said.splitlines() if "warning" in line and "large" in line]
        for file in Path(scratch).glob("*.s"):
            sketch = assemble(file, pragmas=["6309"], sketch=True)
            for line in sketch.lines:
                if losses([line], {}):
                    found.append(f"the assembler would cut `{' '.join(line.text.split()[:2])}` in {source}")
    return found


def refuse_overrides(files: Iterable[Path], flags: Iterable[str], said: str) -> None:
    defines = [flag[2:].partition("=")[0] for flag in flags if flag.startswith("-D")]
    code = "\n".join(file.read_text("latin-1") for file in files)
    for name in [*REDEFINED.findall(said), *UNDEFINED.findall(code)]:
        if name in defines:
            raise BuildFailed(
                f"The sources or flags override the define {name}. "
                f"To make that a default, put it between #ifndef {name} and #endif.",
                log=said,
            )
