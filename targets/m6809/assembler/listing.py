"""The listing: each line's address, bytes and cycles, then the symbols."""

from collections.abc import Iterator
from pathlib import Path

from retrobench.targets.m6809.assembler.instructions import EXTRAS, INSTRUCTIONS
from retrobench.targets.m6809.assembler.resolving import AssembledLine, Assembly
from retrobench.targets.m6809.opcodes import INDEXED, LONG_BRANCH_TAKEN, OPCODES, RTI_ENTIRE, stacked_bytes

BYTES_A_ROW = 8
MNEMONICS = set(INSTRUCTIONS).union(*EXTRAS.values())


def listing(assembly: Assembly) -> str:
    rows = [row for line in assembly.lines for row in _rows(line)]
    symbols = [f"{value & 0xFFFF:04X}  {name}" for name, value in sorted(assembly.symbols.items())]
    return "\n".join([*rows, "", *symbols, ""])


def cycles(code: bytes) -> str:
    """The cycles that these instructions take, as "5", or "5/6" where that depends on the flags."""
    least = extra = 0
    while code:
        width = 2 if code[0] in (0x10, 0x11) else 1
        opcode = OPCODES.get(int.from_bytes(code[:width]))
        if not opcode:
            return "?"
        least += opcode.cycles
        size = opcode.size
        if opcode.mode == "indexed":
            least += INDEXED[code[width]].extra_cycles
            size += INDEXED[code[width]].extra_bytes
        elif opcode.mode == "stack":
            least += stacked_bytes(code[width])
        elif opcode.mnemonic == "rti":
            extra = RTI_ENTIRE
        elif opcode.mode == "relative16" and opcode.mnemonic not in ("lbra", "lbsr", "lbrn"):
            extra = LONG_BRANCH_TAKEN
        code = code[size:]
    return f"{least}/{least + extra}" if extra else str(least)


def _rows(line: AssembledLine) -> Iterator[str]:
    address = f"{line.address & 0xFFFF:04X}" if line.size or line.operation == "org" else ""
    count = cycles(line.data) if line.data and line.operation.removeprefix("??") in MNEMONICS else ""
    place = f"{Path(line.file).name[-16:]}:{line.number}{'+' if line.caller else ' '}"
    first = line.data[:BYTES_A_ROW].hex().upper()
    yield f"{address:4}  {first:16} {count:>4}  {place:>23} {line.text.expandtabs()}".rstrip()
    for start in range(BYTES_A_ROW, len(line.data), BYTES_A_ROW):
        yield f"{line.address + start:04X}  {line.data[start : start + BYTES_A_ROW].hex().upper()}"
