"""The 6809's longer instructions, and interrupts."""

from retrobench.targets.m6809.opcodes import RTI_ENTIRE
from retrobench.targets.m6809.simulator import decoding as op
from retrobench.targets.m6809.simulator.flow import enter, jumped, returned
from retrobench.targets.m6809.simulator.memory import pull, push, read_word
from retrobench.targets.m6809.simulator.state import (
    CC,
    DP,
    ENTIRE,
    FIRQ,
    FIRQ_STACKS_ALL,
    FIRQ_VECTOR,
    IRQ,
    IRQ_VECTOR,
    NATIVE_MODE,
    NO_HANDLER,
    PC,
    A,
    B,
    Cpu,
    D,
    S,
    U,
    W,
    X,
    Y,
    get,
    get_cc,
    halt,
    put,
    put_cc,
)  # fmt: skip

INTERRUPT_CYCLES = 7  # besides one for each byte stacked


def get_any(cpu: Cpu, register: int) -> int:
    """By its code in TFR. Codes 12 and 13 are the 6309's zero."""
    if register == PC:
        return cpu.pc
    elif register == CC:
        return get_cc(cpu)
    elif register == DP:
        return cpu.dp
    elif register == 12 or register == 13:
        return 0
    return get(cpu, register, 8) if register & 8 else get(cpu, register, 16)


def put_any(cpu: Cpu, register: int, value: int) -> None:
    if register == PC:
        cpu.pc = value
        jumped(cpu)
    elif register == CC:
        put_cc(cpu, value)
    elif register == DP:
        cpu.dp = value
    elif register < 8:
        put(cpu, register, 16, value)
    elif register != 12 and register != 13:
        put(cpu, register, 8, value)


def converted(value: int, source: int, destination: int) -> int:
    """Between sizes, the 6309 doubles a byte, and gives A, E and DP the high half of a word."""
    if source & 8 == destination & 8:
        return value
    if source & 8:
        return value << 8 | value
    return value >> 8 if destination in (A, DP) or destination == 14 else value & 0xFF


def transfer(cpu: Cpu, postbyte: int, exchange: bool) -> bool:
    """Is it legal?"""
    source, destination = postbyte >> 4, postbyte & 15
    if not cpu.hitachi and (
        max(source, destination) > (DP if source & 8 else PC) or (source ^ destination) & 8
    ):
        return False
    value, other = get_any(cpu, source), get_any(cpu, destination)
    if exchange:
        put_any(cpu, source, converted(other, destination, source))
    put_any(cpu, destination, converted(value, source, destination))
    return True


def push_registers(cpu: Cpu, stack: int, mask: int) -> int:
    """Gives the number of bytes."""
    before = cpu.r[stack]
    if mask & 0x80:
        push(cpu, stack, 16, cpu.pc)
    if mask & 0x40:
        push(cpu, stack, 16, cpu.r[U if stack == S else S])
    if mask & 0x20:
        push(cpu, stack, 16, cpu.r[Y])
    if mask & 0x10:
        push(cpu, stack, 16, cpu.r[X])
    if mask & 0x08:
        push(cpu, stack, 8, cpu.dp)
    if mask & 0x04:
        push(cpu, stack, 8, get(cpu, B, 8))
    if mask & 0x02:
        push(cpu, stack, 8, get(cpu, A, 8))
    if mask & 0x01:
        push(cpu, stack, 8, get_cc(cpu))
    return before - cpu.r[stack] & 0xFFFF


def pull_registers(cpu: Cpu, stack: int, mask: int) -> int:
    """Gives the number of bytes."""
    before = cpu.r[stack]
    if mask & 0x01:
        put_cc(cpu, pull(cpu, stack, 8))
    if mask & 0x02:
        put(cpu, A, 8, pull(cpu, stack, 8))
    if mask & 0x04:
        put(cpu, B, 8, pull(cpu, stack, 8))
    if mask & 0x08:
        cpu.dp = pull(cpu, stack, 8)
    if mask & 0x10:
        cpu.r[X] = pull(cpu, stack, 16)
    if mask & 0x20:
        cpu.r[Y] = pull(cpu, stack, 16)
    if mask & 0x40:
        cpu.r[U if stack == S else S] = pull(cpu, stack, 16)
    if mask & 0x80:
        cpu.pc = pull(cpu, stack, 16)
    return cpu.r[stack] - before & 0xFFFF


def push_entire(cpu: Cpu) -> None:
    cpu.masks |= ENTIRE
    push_registers(cpu, S, 0xF8)
    if cpu.md & NATIVE_MODE:
        push(cpu, S, 16, cpu.r[W])
    push_registers(cpu, S, 0x07)


def return_from_interrupt(cpu: Cpu) -> None:
    pull_registers(cpu, S, 0x01)
    if cpu.masks & ENTIRE:
        cpu.cycles += RTI_ENTIRE
        cpu.r[D] = pull(cpu, S, 16)
        if cpu.md & NATIVE_MODE:
            cpu.r[W] = pull(cpu, S, 16)
            cpu.cycles += 2
        pull_registers(cpu, S, 0x78)
    cpu.pc = pull(cpu, S, 16)
    returned(cpu)


def has_handler(cpu: Cpu, vector: int) -> bool:
    """If not, the run stops."""
    if cpu.devices.on_vector(vector):
        return True
    cpu.vector = vector
    halt(cpu, NO_HANDLER)
    return False


def go_through(cpu: Cpu, vector: int, masks: int) -> None:
    """The registers are on the stack."""
    return_address = cpu.pc
    cpu.masks |= masks
    cpu.pc = read_word(cpu, vector)
    cpu.deadline = 0
    enter(cpu, return_address)


def due(cpu: Cpu) -> int:
    """The vector of the interrupt to take now, or 0."""
    cpu.devices.on_time()
    unmasked = cpu.lines & ~cpu.masks
    if cpu.lines and cpu.waiting == op.SYNC:
        cpu.waiting = 0
    if unmasked & FIRQ:
        return FIRQ_VECTOR
    if unmasked and (cpu.waiting == op.CWAI or not cpu.devices.on_irq()):
        return IRQ_VECTOR
    return 0


def interrupt(cpu: Cpu, vector: int) -> int:
    """Gives its cycles."""
    before = cpu.r[S]
    stacked: bool = cpu.waiting == op.CWAI  # which has paid for everything
    cpu.waiting = 0
    cpu.time_seen = cpu.instructions
    if not stacked and (vector == IRQ_VECTOR or cpu.md & FIRQ_STACKS_ALL):
        push_entire(cpu)
    elif not stacked:
        cpu.masks &= ~ENTIRE
        push_registers(cpu, S, 0x81)
    go_through(cpu, vector, IRQ if vector == IRQ_VECTOR else IRQ | FIRQ)
    return 0 if stacked else INTERRUPT_CYCLES + (before - cpu.r[S] & 0xFFFF)
