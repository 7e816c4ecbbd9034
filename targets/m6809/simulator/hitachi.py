"""What only the 6309 does. A function that gives False has not run its instruction."""

from retrobench.targets.m6809.opcodes import TFM_BYTE
from retrobench.targets.m6809.simulator import decoding as op
from retrobench.targets.m6809.simulator.arithmetic import combine, tested
from retrobench.targets.m6809.simulator.instructions import (
    due,
    get_any,
    go_through,
    has_handler,
    push_entire,
    put_any,
)  # fmt: skip
from retrobench.targets.m6809.simulator.memory import pull, push, read, read_word, write, write_sized
from retrobench.targets.m6809.simulator.state import (
    CC,
    DP,
    FIRQ_STACKS_ALL,
    NATIVE_MODE,
    NOT_AN_INSTRUCTION,
    TRAP_VECTOR,
    WAS_DIVISION,
    WAS_ILLEGAL,
    A,
    B,
    Cpu,
    D,
    S,
    W,
    get_cc,
    halt,
    put,
    put_cc,
    put_md,
    signed,
)  # fmt: skip

TRAP_CYCLES = 20  # and 2 more in native mode
# What a division saves when its quotient is out of range, and when its divisor is zero.
DIVD_OUT_OF_RANGE, DIVQ_OUT_OF_RANGE, DIVD_BY_ZERO, DIVQ_BY_ZERO = 13, 21, 2, 10


def trap(cpu: Cpu, cause: int, cycles: int) -> bool:
    if not has_handler(cpu, TRAP_VECTOR):
        return False
    cpu.md |= cause
    cpu.cycles += cycles + (2 if cpu.md & NATIVE_MODE else 0)
    push_entire(cpu)
    go_through(cpu, TRAP_VECTOR, 0)
    return True


def illegal(cpu: Cpu) -> bool:
    if cpu.hitachi and trap(cpu, WAS_ILLEGAL, TRAP_CYCLES):
        return True
    halt(cpu, NOT_AN_INSTRUCTION)
    return False


def execute_6309(cpu: Cpu, row: int, address: int) -> bool:
    action: int = cpu.actions[row]
    if action == op.LDQ:
        high = read_word(cpu, address)
        put_q(cpu, high << 16 | read_word(cpu, address + 2))
    elif action == op.STQ:
        put_q(cpu, cpu.r[D] << 16 | cpu.r[W])
        write_sized(cpu, address, 16, cpu.r[D])
        write_sized(cpu, address + 2, 16, cpu.r[W])
    elif action == op.SEXW:
        put_q(cpu, signed(cpu.r[W], 16))
        cpu.nonzero = cpu.r[W]
    elif action == op.PUSH_W:
        push(cpu, cpu.registers[row], 16, cpu.r[W])
    elif action == op.PULL_W:
        cpu.r[W] = pull(cpu, cpu.registers[row], 16)
    elif action == op.MULD:
        multiply(cpu, signed(cpu.r[D], 16), signed(read_word(cpu, address), 16))
    elif action == op.DIVD:
        return divide(cpu, signed(cpu.r[D], 16), signed(read(cpu, address), 8), 8)
    elif action == op.DIVQ:
        return divide(cpu, signed(cpu.r[D], 16) << 16 | cpu.r[W], signed(read_word(cpu, address), 16), 16)
    elif action == op.LDMD:
        cpu.actions_seen |= 1 << op.LDMD
        put_md(
            cpu, cpu.md & (WAS_ILLEGAL | WAS_DIVISION) | read(cpu, address) & (NATIVE_MODE | FIRQ_STACKS_ALL)
        )
    elif action == op.BITMD:
        cpu.nonzero = cpu.md & read(cpu, address) & (WAS_ILLEGAL | WAS_DIVISION)
        cpu.md &= ~cpu.nonzero
    elif action == op.COMBINE_MASK:
        value = combine_any(cpu, cpu.kinds[row], read(cpu, address), read(cpu, cpu.at + 1), 8)
        if cpu.kinds[row] != op.BIT:
            write(cpu, address, value)
    elif action == op.COMBINE_REGISTERS:
        combine_registers(cpu, cpu.kinds[row], read(cpu, address))
    elif action == op.COMBINE_BIT or action == op.STBT:
        return combine_bit(cpu, row, read(cpu, cpu.at + 2), address)
    elif action == op.TFM:
        return transfer_memory(cpu, row & 3, read(cpu, address))
    else:
        return illegal(cpu)
    return True


def put_q(cpu: Cpu, value: int) -> None:
    """On a real chip, Z looks only at the upper half."""
    cpu.r[D], cpu.r[W] = value >> 16 & 0xFFFF, value & 0xFFFF
    cpu.negative, cpu.nonzero = cpu.r[D] >> 15, cpu.r[D]


def combine_any(cpu: Cpu, kind: int, left: int, right: int, bits: int) -> int:
    half = cpu.half
    result = combine(cpu, kind, left, right, bits)
    cpu.half = half
    return result


def combine_registers(cpu: Cpu, kind: int, postbyte: int) -> None:
    """The destination sets the size. A wider source gives its low byte, and half of D or W the whole."""
    source, destination = postbyte >> 4, postbyte & 15
    bits = 8 if destination & 8 else 16
    right = get_any(cpu, source)
    if bits == 8:
        right &= 0xFF
    elif source == DP:
        right <<= 8
    elif source in (A, B) or source >= 14:
        right = cpu.r[source & 6]
    result = combine_any(cpu, kind, get_any(cpu, destination), right, bits)
    if kind != op.CMP:
        put_any(cpu, destination, result)


def combine_bit(cpu: Cpu, row: int, postbyte: int, address: int) -> bool:
    if postbyte >= 0xC0:
        return illegal(cpu)
    register = CC if postbyte < 0x40 else A if postbyte < 0x80 else B
    source_bit, mask = postbyte >> 3 & 7, 1 << (postbyte & 7)
    value, stored = get_any(cpu, register), read(cpu, address)
    if cpu.actions[row] == op.STBT:
        write(cpu, address, stored & ~mask | (mask if value >> source_bit & 1 else 0))
        return True
    kind: int = cpu.kinds[row] & ~op.INVERTED
    if cpu.kinds[row] & op.INVERTED:
        stored = ~stored
    bit = mask if stored >> source_bit & 1 else 0
    if kind == op.LD:
        value = value & ~mask | bit
    elif kind == op.AND:
        value &= ~mask | bit
    elif kind == op.OR:
        value |= bit
    else:
        value ^= bit
    put_any(cpu, register, value)
    return True


def multiply(cpu: Cpu, left: int, right: int) -> None:
    """The chip works on magnitudes, and each change of sign takes a cycle."""
    if left < 0 or right < 0:
        cpu.cycles += 2
    put_q(cpu, left * right)


def divide(cpu: Cpu, dividend: int, divisor: int, bits: int) -> bool:
    if divisor == 0:
        cc = get_cc(cpu)
        put_cc(cpu, cc & 0xF1 | 0x04)
        if trap(cpu, WAS_DIVISION, -DIVD_BY_ZERO if bits == 8 else -DIVQ_BY_ZERO):
            return True
        put_cc(cpu, cc)
        return False
    cpu.cycles += (1 if dividend < 0 else 0) + (1 if divisor < 0 else 0)
    magnitude = max(dividend, -dividend)
    quotient = magnitude // max(divisor, -divisor)
    remainder = magnitude % max(divisor, -divisor)
    cpu.overflow = quotient >> bits - 1
    if quotient >> bits:  # it gives up, and leaves the dividend's magnitude
        cpu.cycles -= DIVD_OUT_OF_RANGE if bits == 8 else DIVQ_OUT_OF_RANGE
        cpu.negative, cpu.nonzero, cpu.carry = dividend < 0, 1, 0
        remainder, quotient = magnitude >> bits, magnitude
    else:
        if cpu.overflow and bits == 8:
            cpu.cycles -= 1
        if not cpu.overflow and (dividend < 0) != (divisor < 0):
            quotient = -quotient
        if dividend < 0:
            remainder = -remainder
        cpu.carry = tested(cpu, quotient, bits) & 1
    put(cpu, A if bits == 8 else D, bits, remainder & (1 << bits) - 1)
    put(cpu, B if bits == 8 else W, bits, quotient & (1 << bits) - 1)
    return True


def transfer_memory(cpu: Cpu, form: int, postbyte: int) -> bool:
    """The forms are r+,r+ and r-,r- and r+,r and r,r+. After an interrupt it starts again on the rest."""
    source, destination = postbyte >> 4, postbyte & 15
    if source > S or destination > S:
        return illegal(cpu)
    cpu.actions_seen |= 1 << op.TFM
    source_step = -1 if form == 1 else 0 if form == 3 else 1
    destination_step = -1 if form == 1 else 0 if form == 2 else 1
    while cpu.r[W] and not cpu.stop:
        cpu.cycles += TFM_BYTE
        write(cpu, cpu.r[destination], read(cpu, cpu.r[source]))
        cpu.r[source] = cpu.r[source] + source_step & 0xFFFF
        cpu.r[destination] = cpu.r[destination] + destination_step & 0xFFFF
        cpu.r[W] -= 1
        if cpu.r[W] and cpu.cycles >= cpu.next_event and due(cpu):
            cpu.pc = cpu.at
            cpu.deadline = 0
            break
    cpu.nonzero = cpu.r[W]
    return True
