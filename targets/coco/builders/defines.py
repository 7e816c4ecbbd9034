"""Whether a define reaches the program, and whole."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from retrobench.harness.errors import BuildFailed
from retrobench.targets.m6809.assembler import AssembledLine, Assembly, assemble
from retrobench.targets.m6809.assembler.source import split

SYMBOL = re.compile(r"(?<![\w.$])[A-Za-z_.@?][\w.@?$]*")
C_NUMBER = re.compile(r"\s*([+-]?)(0x[0-9a-f]+|0[0-7]*|[0-9]+)", re.IGNORECASE)
CONSTANTS = ("equ", "set", "=")

Defines = Mapping[str, int | str]


def as_numbers(defines: Defines) -> dict[str, int | str]:
    """lwasm reads a define as C would, and takes $20 or 2*N for 0."""
    symbols = assemble(Path("-"), defines=defines, generated={"-": b""}).symbols
    for name in defines:
        if name not in symbols:
            raise no_number(name, defines[name])
    return {name: symbols[name] for name in defines}


def as_lwasm_reads(value: int | str) -> int:
    """As C's strtol does: it stops at the first character that is no digit."""
    found = C_NUMBER.match(str(value))
    if not found:
        return 0
    sign, digits = found.groups()
    return int(sign + digits, 16 if "x" in digits.lower() else 8 if digits[0] == "0" else 10)


def refuse_misread(defines: Defines) -> None:
    """For those that a project's own build gives to lwasm, which the lab passes on as they are."""
    for name, meant in numbers_among(defines).items():
        read = as_lwasm_reads(defines[name])
        if read != meant:
            raise BuildFailed(
                f"lwasm reads -D{name}={defines[name]} as {read}, where in a source it would be {meant}. "
                f"Have the build give it a plain number, such as {meant}."
            )


def no_number(name: str, value: int | str) -> BuildFailed:
    return BuildFailed(f"The define {name} is {value!r}, which is no number. Give it one.")


def numbers_among(defines: Defines) -> dict[str, int]:
    """Less those that only C can read."""
    numbers = {name: _value_of(str(value), {}) for name, value in defines.items()}
    return {name: number for name, number in numbers.items() if number is not None}


def require_whole(assembly: Assembly, defines: Iterable[str]) -> None:
    """Refuses a define that is too large for a place where it is stored, unless the rest is stored too."""
    wide = {name for name, value in assembly.symbols.items() if not -0x8000 <= value <= 0xFFFF}
    if not (wide or any(line.too_wide for line in assembly.lines)):
        return
    statements = list(dict.fromkeys(_fields(line.text) for line in assembly.lines))
    exported = {
        name for label, op, rest in statements if op == "export" for name in (label, *rest.split(","))
    }
    for define in defines:
        names = _drawing_on(define, statements)
        lines = [line for line in assembly.lines if line.data and _names(_fields(line.text)[2], names)]
        linked = [f"{name} is exported, which keeps 16 bits" for name in sorted(names & wide & exported)]
        for cause in [*losses(lines, assembly.symbols), *linked]:
            raise BuildFailed(
                f"The define {define} is too large: {cause}. Give a smaller value or, if only the low part "
                "is meant, write &$FF or &$FFFF after it."
            )


def losses(lines: Sequence[AssembledLine], symbols: Mapping[str, int]) -> list[str]:
    """Where a line keeps only the low part of a number, and none of these lines stores the high part."""
    cut = [(line, number, size) for line in lines for number, size in line.too_wide]
    if not cut:
        return []
    operands = {part.strip("#<>[]") for line in lines for part in _fields(line.text)[2].split(",")}
    stored = {_value_of(operand, symbols) for operand in operands}
    return [
        f"{Path(line.file).name}:{line.number} cannot hold {number:,}"
        for line, number, size in cut
        if number >> 8 * size not in stored
    ]


def _value_of(expression: str, symbols: Mapping[str, int]) -> int | None:
    known = {name: symbols[name] for name in SYMBOL.findall(expression) if name in symbols}
    sketch = assemble(
        Path("-"), defines={**known, "the.value": expression}, generated={"-": b""}, sketch=True
    )
    return sketch.symbols.get("the.value")


def unused_in(assembly: Assembly, defines: Iterable[str]) -> list[str]:
    return [*assembly.unused_defines, *_only_renamed(assembly, defines)]


def _only_renamed(assembly: Assembly, defines: Iterable[str]) -> list[str]:
    """Those that go only into constants which nothing uses. The lab itself reads those named bench_."""
    # A comment may pass for a use, but no use is missed, whatever the pragmas say about spaces and case.
    statements = [split(text) or ("", "", "") for text in {line.text.lower() for line in assembly.lines}]
    uses = (rest for _, operation, rest in statements if operation not in (*CONSTANTS, "ifndef", ""))
    used = {name for rest in uses for name in SYMBOL.findall(rest.partition(" ;")[0])}
    used |= {label for label, operation, _ in statements if operation == "export"}
    found = []
    for define in defines:
        names = _drawing_on(define.lower(), statements)
        if len(names) > 1 and not any(name in used or name.startswith("bench_") for name in names):
            found.append(define)
    return found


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
