"""From bytes to one line of assembly."""

from collections.abc import Callable

from retrobench.targets.m6809 import opcodes
from retrobench.targets.m6809.opcodes import BIT_REGISTERS, INDEX_REGISTERS, STACK_BITS, Indexed, Opcode

LONGEST = 5  # bytes in an instruction
_REGISTERS = {code: name for name, code in opcodes.REGISTER_CODES_6309.items()} | {13: "0"}


def opcode_of(code: bytes, hitachi: bool = True) -> Opcode | None:
    number = int.from_bytes(code[:2]) if code[0] in (0x10, 0x11) else code[0]
    return (opcodes.OPCODES_6309 if hitachi else opcodes.OPCODES).get(number)


def size_of(code: bytes) -> int:
    opcode = opcode_of(code)
    if opcode is None:
        return 1
    if not opcode.mode.endswith("indexed"):
        return opcode.size
    indexed = opcodes.INDEXED_6309.get(code.ljust(LONGEST)[opcode.size - 1])
    return opcode.size + (indexed.extra_bytes if indexed else 0)


def disassemble(code: bytes, address: int, name: Callable[[int], str] = "${:04X}".format) -> str:
    """The first instruction of `code`, as a 6309 reads it. `name` writes an address."""
    code = code.ljust(LONGEST + 1, b"\0")
    opcode = opcode_of(code)
    if opcode is None:
        return f"fcb ${code[0]:02X}"
    operand, mode, size = code[1 + (opcode.code > 0xFF) : opcode.size], str(opcode.mode), size_of(code)
    text = ""
    if mode.startswith("mask_"):
        text, operand, mode = f"#${operand[0]:02X},", operand[1:], mode.removeprefix("mask_")
    if mode == "indexed":
        indexed = opcodes.INDEXED_6309.get(operand[0])
        if indexed is None:
            return f"{opcode.mnemonic} {text}?"
        text += _indexed(indexed, operand[0], code[opcode.size : size], address + size, name)
    elif mode.startswith("relative"):
        text = name(address + size + int.from_bytes(operand, signed=True) & 0xFFFF)
    elif mode == "extended":
        text += name(int.from_bytes(operand))
    else:
        text += _plain(opcode.mnemonic, mode, operand)
    return f"{opcode.mnemonic} {text}".strip()


def _plain(mnemonic: str, mode: str, operand: bytes) -> str:
    if mode == "inherent":
        return ""
    if mode.startswith("immediate"):
        return f"#${operand.hex().upper()}"
    if mode == "direct":
        return f"<${operand[0]:02X}"
    byte = operand[0]
    if mode == "stack":
        return ",".join(name for name, bit in STACK_BITS.items() if byte & bit and name != mnemonic[-1])
    if mode == "bit":
        return f"{(*BIT_REGISTERS, '?')[byte >> 6]},{byte >> 3 & 7},{byte & 7},<${operand[1]:02X}"
    form = "r,r" if mode == "registers" else mode
    return form.replace("r", "{}").format(_REGISTERS[byte >> 4], _REGISTERS[byte & 15])


def _indexed(indexed: Indexed, postbyte: int, extra: bytes, after: int, name: Callable[[int], str]) -> str:
    offset = int.from_bytes(extra, signed=True) if extra else (postbyte & 0x1F ^ 0x10) - 0x10
    before, _, base = indexed.form.partition(",")
    if base == "pc":
        text = f"{name(after + offset & 0xFFFF)},pcr"
    elif not base:
        text = name(offset & 0xFFFF)
    else:
        register = base.replace("r", INDEX_REGISTERS[postbyte >> 5 & 3])
        text = f"{offset if before.startswith('n') else before},{register}"
    return f"[{text}]" if indexed.indirect else text
