"""Addressing modes."""

from collections.abc import Callable
from typing import NamedTuple

from retrobench.targets.m6809.opcodes import INDEX_REGISTERS, INDEXED, Opcode
from retrobench.targets.m6809.simulator.core import Core, Num
from retrobench.targets.m6809.simulator.values import word

_STEPS = {",r+": 1, ",r++": 2, ",-r": -1, ",--r": -2}


class Instruction(NamedTuple):
    """All but the operand bytes, which are fetched as it runs."""

    opcode: Opcode
    postbyte: int  # of indexing, a transfer, a push or a pull
    fixed: int  # the length of the opcode and postbyte; the operand follows them
    size: int
    cycles: int
    meaning: Callable[[Core, "Instruction"], None]


def signed(byte: Num) -> Num:
    return (byte ^ 0x80) - 0x80


def immediate8(core: Core, op: Instruction) -> Num:
    return core.fetch(core.at + op.fixed)


def immediate16(core: Core, op: Instruction) -> Num:
    return word(core.fetch(core.at + op.fixed), core.fetch(core.at + op.fixed + 1))


def operand8(core: Core, op: Instruction) -> Num:
    return immediate8(core, op) if op.opcode.mode == "immediate8" else core.read(address(core, op))


def operand16(core: Core, op: Instruction) -> Num:
    return immediate16(core, op) if op.opcode.mode == "immediate16" else core.read_word(address(core, op))


def address(core: Core, op: Instruction) -> Num:
    """The effective address. This steps the index register, so it comes before any use of a register."""
    mode = op.opcode.mode
    if mode == "indexed":
        form, indirect, *_ = INDEXED[op.postbyte]
        direct = _indexed(core, op, form) & 0xFFFF
        return core.read_word(direct) if indirect else direct
    if mode == "direct":
        return word(core.dp, immediate8(core, op))
    if mode == "extended":
        return immediate16(core, op)
    return core.pc + (signed(immediate8(core, op)) if mode == "relative8" else immediate16(core, op)) & 0xFFFF


def _indexed(core: Core, op: Instruction, form: str) -> Num:
    register = INDEX_REGISTERS[op.postbyte >> 5 & 3]
    base = core.pc if form.endswith("pc") else getattr(core, register)
    match form:
        case "n5,r":
            return base + ((op.postbyte & 31 ^ 16) - 16)
        case ",r":
            return base
        case "n8,r" | "n8,pc":
            return base + signed(immediate8(core, op))
        case "n16,r" | "n16,pc":
            return base + immediate16(core, op)
        case "a,r" | "b,r":
            return base + signed(getattr(core, form[0]))
        case "d,r":
            return base + core.d
        case "n16":
            return immediate16(core, op)
    step = _STEPS[form]
    setattr(core, register, base + step & 0xFFFF)
    return base + min(step, 0)
