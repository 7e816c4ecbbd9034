"""What CMOC's C reads, and what it makes of the defines."""

import contextlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from retrobench.harness.errors import BuildFailed
from retrobench.targets.builders.macros import means_off, switched_on, taken_for_zero
from retrobench.targets.coco.builders.binary import less_cmocs_own, run_tool
from retrobench.targets.coco.builders.defines import Defines
from retrobench.targets.coco.builders.options import define_flags, defines_in

REDEFINED = re.compile(r'warning: ["\']?(\w+)["\']? (?:macro )?redefined')
UNDEFINED = re.compile(r"^\s*#\s*undef\s+(\w+)", re.MULTILINE)
LINE_MARK = re.compile(r'^# \d+ "([^<"][^"]*)"', re.MULTILINE)  # in the preprocessor's output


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

    def changes(values: Defines) -> bool | None:
        """None if the preprocessor refuses them."""
        with contextlib.suppress(BuildFailed):
            return expanded(values) != usual
        return None

    usual, unused = expanded(defines) if defines else [], []
    macros = {*defines_in(arguments), *defines}
    for name, value in defines.items():
        others = {key: each for key, each in defines.items() if key != name}
        is_used = changes(others | {name: "@"})  # which not even #if can read
        is_a_word = str(value).isidentifier() and value not in macros
        # If the sources make that word a macro, theirs takes the place of this one.
        if (
            is_used is None
            and is_a_word
            and not means_off(value)
            and changes({**defines, str(value): "@"}) is None
        ):
            raise taken_for_zero(name, value)
        if is_used is not False:
            continue
        if means_off(value) and changes(others):
            raise switched_on(name, value, "#if")
        if str(value) != "1" or changes(others) is False:
            unused.append(name)
    return unused


def refuse_overrides(files: Iterable[Path], flags: Sequence[str], said: str) -> None:
    defines = defines_in(flags)
    code = "\n".join(file.read_text("latin-1") for file in files)
    for name in [*REDEFINED.findall(said), *UNDEFINED.findall(code)]:
        if name in defines:
            raise BuildFailed(
                f"The sources or flags override the define {name}. "
                f"To make that a default, put it between #ifndef {name} and #endif.",
                log=said,
            )
