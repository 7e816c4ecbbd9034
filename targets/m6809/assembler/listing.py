"""The listing: each line's address, bytes and cycles, then the symbols."""

from collections.abc import Iterator
from pathlib import Path

from retrobench.targets.m6809 import opcodes
from retrobench.targets.m6809.assembler.resolving import AssembledLine, Assembly

BYTES_A_ROW = 8
BY_THE_DATA = ("muld", "divd", "divq")


def listing(assembly: Assembly) -> str:
    """If any of it is for the 6309, the cycles in native mode have a column after the others."""
    with_native = any(line.cpu == "6309" for line in assembly.lines)
    rows = [row for line in assembly.lines for row in _rows(line, with_native)]
    symbols = [f"{value & 0xFFFF:04X}  {name}" for name, value in sorted(assembly.symbols.items())]
    return "\n".join([*rows, "", *symbols, ""])


def cycles(code: bytes, cpu: str = "6809", native: bool = False) -> str:
    """The cycles that these instructions take: "5", "5/6" by the flags, "28~" by the data, or "6+3n"."""
    table = opcodes.OPCODES_6309 if cpu == "6309" else opcodes.OPCODES
    least = extra = 0
    suffix = ""
    while code:
        width = 2 if code[0] in (0x10, 0x11) else 1
        opcode = table.get(int.from_bytes(code[:width]))
        if not opcode:
            return "?"
        least += opcode.native if native else opcode.cycles
        size = opcode.size
        if opcode.mode in ("indexed", "mask_indexed"):
            form = opcodes.INDEXED_6309[code[size - 1]]
            least += form.native_cycles if native else form.extra_cycles
            size += form.extra_bytes
        elif opcode.mode == "stack":
            least += opcodes.stacked_bytes(code[width])
        elif opcode.mnemonic == "rti":
            extra = opcodes.RTI_ENTIRE + 2 * native
        elif opcode.mnemonic == "tfm":
            suffix = f"+{opcodes.TFM_BYTE}n"
        elif opcode.mode == "relative16" and opcode.mnemonic not in ("lbra", "lbsr", "lbrn") and not native:
            extra = opcodes.LONG_BRANCH_TAKEN
        if opcode.mnemonic in BY_THE_DATA:
            suffix = "~"
        code = code[size:]
    return f"{least}/{least + extra}" if extra else f"{least}{suffix}"


def _rows(line: AssembledLine, with_native: bool) -> Iterator[str]:
    address = f"{line.address & 0xFFFF:04X}" if line.size or line.operation == "org" else ""
    counts = f"{cycles(line.data, line.cpu) if line.cpu and line.data else '':>4}"
    if with_native:
        counts += f" {cycles(line.data, line.cpu, native=True) if line.cpu and line.data else '':>4}"
    source = f"{Path(line.file).name[-16:]}:{line.number}{'+' if line.caller else ' '}"
    first = line.data[:BYTES_A_ROW].hex().upper()
    yield f"{address:4}  {first:16} {counts}  {source:>23} {line.text.expandtabs()}".rstrip()
    for start in range(BYTES_A_ROW, len(line.data), BYTES_A_ROW):
        yield f"{line.address + start:04X}  {line.data[start : start + BYTES_A_ROW].hex().upper()}"
