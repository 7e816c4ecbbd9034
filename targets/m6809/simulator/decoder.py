"""From bytes to instructions."""

from collections.abc import Sequence
from functools import cache

from retrobench.targets.m6809.opcodes import INDEXED, OPCODES, STACK_BITS, stacked_bytes
from retrobench.targets.m6809.simulator.memory import IO_PAGE
from retrobench.targets.m6809.simulator.operands import Instruction
from retrobench.targets.m6809.simulator.semantics import MEANINGS, REGISTER_NAMES, conditional_branch

_WITH_POSTBYTE = {code for code, op in OPCODES.items() if op.mode in ("indexed", "registers", "stack")}


class Illegal(Exception):
    """These bytes are no documented instruction."""


def decode(memory: Sequence[int], address: int) -> Instruction:
    try:
        code, last = memory[address], address
        if code in (0x10, 0x11):
            last += 1
            code = code << 8 | memory[last]
        op = _instruction(code, memory[last + 1] if code in _WITH_POSTBYTE else 0)
        if address + op.size <= min(len(memory), IO_PAGE):
            return op
    except IndexError:
        pass
    raise Illegal("no instruction can reach into the ROM or the I/O page")


def transfers_to(op: Instruction, register: str) -> bool:
    """Is it a pull, transfer or exchange that sets this register?"""
    mnemonic = op.opcode.mnemonic
    if op.opcode.mode == "registers":
        source, destination = REGISTER_NAMES[op.postbyte >> 4], REGISTER_NAMES[op.postbyte & 15]
        return destination == register or (source == register and mnemonic == "exg")
    return mnemonic in ("puls", "pulu") and bool(op.postbyte & STACK_BITS[register])


@cache
def _instruction(code: int, postbyte: int) -> Instruction:
    if code not in OPCODES:
        raise Illegal(f"illegal opcode ${code:02X}")
    opcode = OPCODES[code]
    size, cycles = opcode.size, opcode.cycles
    illegal = Illegal(f"illegal postbyte ${postbyte:02X} after {opcode.mnemonic.upper()}")
    if opcode.mode == "indexed":
        if postbyte not in INDEXED:
            raise illegal
        size += INDEXED[postbyte].extra_bytes
        cycles += INDEXED[postbyte].extra_cycles
    elif opcode.mode == "stack":
        cycles += stacked_bytes(postbyte)
    elif opcode.mode == "registers":
        source, destination = divmod(postbyte, 16)
        if not {source, destination} <= REGISTER_NAMES.keys() or (source ^ destination) & 8:  # sizes differ
            raise illegal
    fixed = 1 + (code > 0xFF) + (code in _WITH_POSTBYTE)
    meaning = MEANINGS.get(opcode.mnemonic, conditional_branch)
    return Instruction(opcode, postbyte, fixed, size, cycles, meaning)
