"""Results and flags, for 8 or 16 bits."""

from retrobench.targets.compiled import inline
from retrobench.targets.m6809.simulator import decoding as op
from retrobench.targets.m6809.simulator.state import A, Cpu, get, put


@inline
def tested(cpu: Cpu, value: int, bits: int) -> int:
    """Cut to size, and set N and Z."""
    value &= (1 << bits) - 1
    cpu.nonzero = value
    cpu.negative = value >> bits - 1
    return value


@inline
def moved(cpu: Cpu, value: int, bits: int) -> int:
    """Also clear V, as loads, stores and logic do."""
    cpu.overflow = 0
    return tested(cpu, value, bits)


@inline
def summed(cpu: Cpu, left: int, right: int, result: int, bits: int) -> int:
    """Set N, Z, V and C after an addition or a subtraction."""
    carries = left ^ right ^ result  # each bit is the carry into that bit
    cpu.carry = carries >> bits & 1
    cpu.overflow = (carries ^ carries >> 1) >> bits - 1 & 1
    return tested(cpu, result, bits)


@inline
def combine(cpu: Cpu, kind: int, left: int, right: int, bits: int) -> int:
    """The register's new value."""
    if kind == op.ADD or kind == op.ADC:
        result = left + right + (cpu.carry if kind == op.ADC else 0)
        if bits == 8:
            cpu.half = (left ^ right ^ result) & 0x10
        return summed(cpu, left, right, result, bits)
    elif kind == op.SUB:
        return summed(cpu, left, right, left - right, bits)
    elif kind == op.SBC:
        return summed(cpu, left, right, left - right - cpu.carry, bits)
    elif kind == op.AND:
        return moved(cpu, left & right, bits)
    elif kind == op.OR:
        return moved(cpu, left | right, bits)
    elif kind == op.EOR:
        return moved(cpu, left ^ right, bits)
    elif kind == op.CMP:
        summed(cpu, left, right, left - right, bits)
    else:
        moved(cpu, left & right, bits)
    return left


@inline
def modify(cpu: Cpu, kind: int, value: int, bits: int) -> int:
    sign = 1 << bits - 1
    carry = cpu.carry
    if kind == op.NEG:
        return summed(cpu, 0, value, -value, bits)
    elif kind == op.COM:
        cpu.carry = 1
        return moved(cpu, ~value, bits)
    elif kind == op.LSR:
        cpu.carry = value & 1
        return tested(cpu, value >> 1, bits)
    elif kind == op.ROR:
        cpu.carry = value & 1
        return tested(cpu, value >> 1 | carry << bits - 1, bits)
    elif kind == op.ASR:
        cpu.carry = value & 1
        return tested(cpu, value >> 1 | value & sign, bits)
    elif kind == op.ASL:
        return summed(cpu, value, value, value + value, bits)
    elif kind == op.ROL:
        return summed(cpu, value, value, value + value + carry, bits)
    elif kind == op.DEC:
        cpu.overflow = value == sign
        return tested(cpu, value - 1, bits)
    elif kind == op.INC:
        cpu.overflow = value == sign - 1
        return tested(cpu, value + 1, bits)
    elif kind == op.TST:
        return moved(cpu, value, bits)
    cpu.carry = 0
    return moved(cpu, 0, bits)


def adjust_decimal(cpu: Cpu) -> None:
    value = get(cpu, A, 8)
    correction = 0
    if cpu.half or value & 0x0F > 9:
        correction = 0x06
    if cpu.carry or value > 0x99:
        correction += 0x60
    cpu.carry |= value + correction >> 8
    put(cpu, A, 8, moved(cpu, value + correction, 8))


@inline
def holds(cpu: Cpu, condition: int) -> bool:
    """By the low four bits of a branch's opcode. An odd condition is the opposite of the one before it."""
    pair = condition >> 1
    result: bool = True
    if pair == 1:
        result = cpu.nonzero != 0 and cpu.carry == 0
    elif pair == 2:
        result = cpu.carry == 0
    elif pair == 3:
        result = cpu.nonzero != 0
    elif pair == 4:
        result = cpu.overflow == 0
    elif pair == 5:
        result = cpu.negative == 0
    elif pair == 6:
        result = (cpu.negative == 0) == (cpu.overflow == 0)
    elif pair == 7:
        result = (cpu.negative == 0) == (cpu.overflow == 0) and cpu.nonzero != 0
    return result != (condition & 1 == 1)
