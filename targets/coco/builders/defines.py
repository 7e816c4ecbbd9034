"""Whether a define reaches the program, and whole."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

from retrobench.harness.errors import BuildFailed
from retrobench.targets.m6809.assembler import Assembly, assemble
from retrobench.targets.m6809.assembler.source import decode, split

SYMBOL = re.compile(r"(?<![\w.$])[A-Za-z_.@?][\w.@?$]*")
CONSTANTS = ("equ", "set", "=")
COMPARISONS = ("if", "ifeq", "ifne", "iflt", "ifle", "ifgt", "ifge")

Defines = Mapping[str, int | str]


def as_numbers(defines: Defines) -> dict[str, int | str]:
    """lwasm reads a define as C would, and takes $20 or 2*N for 0."""
    symbols = assemble(Path("-"), defines=defines, generated={"-": b""}).symbols
    for name in defines:
        if name not in symbols:
            raise BuildFailed(f"The define {name} is {defines[name]!r}, which is no number. Give it one.")
    return {name: symbols[name] for name in defines}


def require_whole(assembly: Assembly, defines: Iterable[str]) -> None:
    """Refuses a define that is too large for a place where it is stored, unless it is stored in parts."""
    cut = [line for line in assembly.lines if line.too_wide is not None]
    if not cut:
        return
    statements = list(dict.fromkeys(_fields(line.text) for line in assembly.lines))
    for define in defines:
        names = _drawing_on(define, statements)
        in_parts = any("/" in operand and _names(operand, names) for _, _, operand in statements)
        for line in cut:
            if _names(_fields(line.text)[2], names) and not in_parts:
                raise _too_large(
                    define, f"{Path(line.file).name}:{line.number} cannot hold {line.too_wide:,}"
                )


def only_renamed(assembly: Assembly, defines: Iterable[str]) -> list[str]:
    """Those that go only into constants which nothing uses. The lab itself reads those named bench_."""
    # A comment may pass for a use, but no use is missed, whatever the pragmas say about spaces and case.
    statements = [split(text) or ("", "", "") for text in {line.text.lower() for line in assembly.lines}]
    uses = (rest for _, operation, rest in statements if operation not in (*CONSTANTS, "ifndef", ""))
    used = {name for rest in uses for name in SYMBOL.findall(rest.partition(" ;")[0])}
    found = []
    for define in defines:
        names = _drawing_on(define.lower(), statements)
        if len(names) > 1 and not any(name in used or name.startswith("bench_") for name in names):
            found.append(define)
    return found


def unused_by_trial(
    defines: Mapping[str, int], files: Iterable[Path], is_same_with: Callable[[str, int | None], bool]
) -> list[str]:
    """For sources that only lwasm can read. `is_same_with` builds them with another value, or with none."""
    texts = [text for text in map(Path.read_bytes, files) if b"\0" not in text]
    unused = []
    for name, value in defines.items():
        lines = [_fields(line) for text in texts for line in decode(text) if name in line]
        uses = [(operation, operand) for _, operation, operand in lines if _names(operand, [name])]
        if any(operation in COMPARISONS for operation, _ in uses):
            continue
        if all(is_same_with(name, other) for other in (~value, *([None] if value == 1 else []))):
            unused.append(name)
        elif not any(re.search("[&%]", operand) for _, operand in uses):
            for bits in (8, 16):
                if abs(value) > 1 << bits and is_same_with(name, value ^ 1 << bits):
                    raise _too_large(name, f"the program keeps only the low {bits} bits of {value:,}")
    return unused


def _too_large(name: str, cause: str) -> BuildFailed:
    return BuildFailed(
        f"The define {name} is too large: {cause}. Give a smaller value or, if only the low part is meant, "
        "write &$FF or &$FFFF after it."
    )


def _drawing_on(define: str, statements: Collection[tuple[str, str, str]]) -> set[str]:
    """The define, and the constants that are worked out from it."""
    names, new = set[str](), {define}
    constants = [each for each in statements if each[1] in CONSTANTS]
    while new:
        names |= new
        new = {label for label, _, operand in constants if _names(operand, new)} - names
    return names


def _names(operand: str, names: Collection[str]) -> bool:
    return any(name in names for name in SYMBOL.findall(operand))


def _fields(line: str) -> tuple[str, str, str]:
    """Its label, operation and operand."""
    label, operation, rest = split(line) or ("", "", "")
    return label, operation.lower(), re.split(r"[\s;]", rest)[0]
