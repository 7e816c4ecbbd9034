"""Whether a define reaches CMOC's code whole. CMOC itself is asked, with its constants written out."""

import contextlib
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from retrobench.harness.errors import BuildFailed, LabError
from retrobench.targets.coco.builders.binary import run_tool
from retrobench.targets.coco.builders.c_constants import constants_in, marked, unmarked, written_out
from retrobench.targets.coco.builders.defines import Defines, losses, numbers_among
from retrobench.targets.coco.builders.options import define_flags
from retrobench.targets.m6809.assembler import assemble

# Each signed type's limit, and the flags that make CMOC name it where it is given a long.
SIGNED = {"char": (0x80, ["-Wfor-condition-sizes"]), "int": (0x8000, [])}


class Compiled(NamedTuple):
    said: set[str]
    assembly: bytes

    @property
    def code(self) -> list[list[bytes]]:
        """Without its comments."""
        return [line.split(b"\t")[:3] for line in self.assembly.splitlines() if not line.startswith(b"*")]


Compiler = Callable[..., Compiled]  # takes preprocessed C, and any more flags


def require_whole(
    cc: str, arguments: Sequence[str], sources: Sequence[str], folder: Path, defines: Defines
) -> None:
    """Refuses a define if something is cut short with its value that is not with the value 1."""

    def narrowings(values: Defines) -> set[str]:
        return {each for source in sources for each in _narrowings(cc, arguments, source, folder, values)}

    numbers = [name for name, number in numbers_among(defines).items() if number != 1]
    usual = narrowings(defines) if numbers else set()
    if not usual:
        return
    left = {name: narrowings({**defines, name: 1}) for name in numbers}
    for name in sorted(numbers, key=lambda name: len(left[name])):  # the likeliest cause first
        caused = usual - left[name]
        if caused:
            raise BuildFailed(f"The define {name} is too large: {min(caused)}, or give a smaller value.")


def _narrowings(cc: str, arguments: Sequence[str], source: str, folder: Path, defines: Defines) -> list[str]:
    """Each says what is cut short, and what to do."""
    marks = {name: marked(str(value)) for name, value in defines.items()}
    with contextlib.suppress(BuildFailed):  # an #error may rule out the value 1
        text = _preprocessed(cc, arguments, source, folder, marks)
        compiler = partial(_compile, [cc, *arguments], folder)
        return [
            *_too_large(compiler, text),
            *_overflows(compiler, text, source),
            *_cut(compiler(text), source),
        ]
    return []


def _too_large(compiler: Compiler, text: str) -> Iterator[str]:
    """CMOC goes by a constant's type, so it is shown the value, and as a long where a sign would change."""
    stored = [each for each in constants_in(text) if each.is_stored]
    usual = compiler(written_out(text, stored)).said
    yield from (f"{line}. Keep it in a long" for line in usual if "warning" in line and "large" in line)
    for kind, (limit, flags) in SIGNED.items():
        beyond = [each for each in stored if not -limit <= each.value < limit]
        if not beyond:
            continue
        before = compiler(written_out(text, beyond), *flags).said
        for line in compiler(written_out(text, beyond, "L"), *flags).said - before:
            if re.search(rf"`(const )?{kind}[`']", line) and "`long'" in line:
                yield (
                    f"{line.partition(': ')[0]} puts it in a signed {kind}, which ends at {limit - 1:,}. "
                    f"Use a wider or unsigned type, write ({kind}) before it if only its bits matter"
                )


def _overflows(compiler: Compiler, text: str, source: str) -> Iterator[str]:
    """A wrap does no harm if the true value gives the same code, as 40*1000 does in an unsigned."""
    wrapping = [each for each in constants_in(text) if each.wraps]
    if not wrapping:
        return
    code = compiler(text).code
    if not code or code != compiler(written_out(text, wrapping)).code:
        yield (
            f"{source} works out {', '.join(dict.fromkeys(each.shown for each in wrapping))} in 16 bits. "
            "Put (long) before the define, write & 0xFFFF after it all if only the low part is meant"
        )


def _cut(compiled: Compiled, source: str) -> Iterator[str]:
    """By the assembler, in inline assembly."""
    with contextlib.suppress(LabError):
        sketch = assemble(Path("-"), generated={"-": compiled.assembly}, pragmas=["6309"], sketch=True)
        for line in sketch.lines:
            if losses([line], {}):
                instruction = " ".join(line.text.split()[:2])
                yield f"the assembler would cut `{instruction}` in {source}. Keep it in a long"


def compiled(cc: str, arguments: Sequence[str], source: str, folder: Path, defines: Defines) -> Compiled:
    """With no code, if CMOC refuses these values."""
    with contextlib.suppress(BuildFailed):
        return _compile([cc, *arguments], folder, _preprocessed(cc, arguments, source, folder, defines))
    return Compiled(set(), b"")


def _preprocessed(cc: str, arguments: Sequence[str], source: str, folder: Path, defines: Defines) -> str:
    text = run_tool([cc, "-E", *arguments, *define_flags(defines), source], folder)[0]
    return re.sub(r"(?m)^#pragma.*", "", text)  # those for the linker would stop `cmoc -S`


def _compile(command: Sequence[str], folder: Path, text: str, *flags: str) -> Compiled:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "trial.c")
        file.write_bytes(os.fsencode(unmarked(text)))
        try:
            said = "".join(run_tool([*command, "-S", *flags, f"--intdir={scratch}", str(file)], folder))
        except BuildFailed as error:
            return Compiled(set(error.log.splitlines()), b"")
        return Compiled(set(said.splitlines()), file.with_suffix(".s").read_bytes())
