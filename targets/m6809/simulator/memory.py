"""Reading and writing memory. An address is always cut to 16 bits first, so none can leave the cells."""

from retrobench.targets.compiled import inline, unlikely
from retrobench.targets.m6809.simulator.state import (
    BAD_STACK,
    CLOCK,
    DEVICE,
    EXPOSED,
    FIRQ_STACKS_ALL,
    IRQ,
    LONGEST_LOG,
    NATIVE_MODE,
    READ_EXPOSED,
    READ_ONLY,
    READ_UNKNOWN,
    READ_UNSET,
    UNKNOWN,
    UNSET,
    USED,
    WATCHED,
    WROTE_ROM,
    Cpu,
    S,
    notice,
)  # fmt: skip

MARKS_FOR_READS = UNSET | UNKNOWN | EXPOSED | DEVICE | CLOCK
MARKS_FOR_WRITES = EXPOSED | DEVICE | READ_ONLY | WATCHED | CLOCK


@inline
def cell_of(cpu: Cpu, address: int) -> int:
    address &= 0xFFFF
    return cpu.pages[address >> 8] + address


@inline
def read(cpu: Cpu, address: int) -> int:
    cell: int = cpu.cells[cell_of(cpu, address)]
    if unlikely(cell & MARKS_FOR_READS):
        return read_marked(cpu, address & 0xFFFF, cell)
    return cell & 0xFF


def read_marked(cpu: Cpu, address: int, cell: int) -> int:
    if cell & DEVICE:
        return cpu.devices.on_read(address, True)
    if cell & CLOCK:
        cpu.clock_seen = cpu.instructions
    if cell & UNSET:
        store(cpu, cell_of(cpu, address), cell | USED)
    if cell & EXPOSED:
        notice(cpu, READ_EXPOSED, address)
    elif cell & UNSET:
        notice(cpu, READ_UNSET, address)
    elif cell & UNKNOWN:
        notice(cpu, READ_UNKNOWN, address)
    if cell & (UNKNOWN | EXPOSED):
        return (cell ^ cpu.noise) & 0xFF
    return cell & 0xFF


@inline
def store(cpu: Cpu, index: int, cell: int) -> None:
    cpu.cells[index] = cell
    cpu.dirty[index >> 8] = 1


@inline
def write(cpu: Cpu, address: int, value: int) -> None:
    index = cell_of(cpu, address)
    if unlikely(cpu.cells[index] & MARKS_FOR_WRITES):
        write_marked(cpu, address & 0xFFFF, index, value)
    else:
        store(cpu, index, value | USED)


def write_marked(cpu: Cpu, address: int, index: int, value: int) -> None:
    cell: int = cpu.cells[index]
    if cell & WATCHED:
        log_write(cpu, address, cell & 0xFF, value)
    if cell & DEVICE:
        cpu.devices.on_write(address, value)
    elif cell & READ_ONLY:
        notice(cpu, WROTE_ROM, address)
    else:
        marks = cell & (WATCHED | CLOCK) | USED
        if (cpu.r[S] - 1 - address) & 0xFFFF < cpu.exposed_depth:
            marks |= cell & EXPOSED
        store(cpu, index, value | marks)


def log_write(cpu: Cpu, address: int, old: int, new: int) -> None:
    cpu.write_count += 1
    if cpu.write_count <= LONGEST_LOG:
        cpu.writes.append((cpu.cycles, cpu.at, address, old, new))


@inline
def read_sized(cpu: Cpu, address: int, bits: int) -> int:
    value = read(cpu, address)
    if bits == 16:
        return value << 8 | read(cpu, address + 1)
    return value


@inline
def write_sized(cpu: Cpu, address: int, bits: int, value: int) -> None:
    if bits == 16:
        write(cpu, address, value >> 8)
        write(cpu, address + 1, value & 0xFF)
    else:
        write(cpu, address, value)


def read_word(cpu: Cpu, address: int) -> int:
    """For the rarer instructions, which need not each have a copy."""
    return read_sized(cpu, address, 16)


@inline
def fetch(cpu: Cpu, bits: int) -> int:
    address = cpu.pc
    cpu.pc = address + (bits >> 3) & 0xFFFF
    return read_sized(cpu, address, bits)


@inline
def push(cpu: Cpu, stack: int, bits: int, value: int) -> None:
    top = cpu.r[stack] - (bits >> 3) & 0xFFFF
    cpu.r[stack] = top
    write_sized(cpu, top, bits, value)


@inline
def pull(cpu: Cpu, stack: int, bits: int) -> int:
    top = cpu.r[stack]
    cpu.r[stack] = top + (bits >> 3) & 0xFFFF
    return read_sized(cpu, top, bits)


def expose(cpu: Cpu) -> None:
    """Mark the bytes below S that an interrupt could now overwrite: only those that are not marked yet."""
    unmasked = cpu.armed & ~cpu.masks
    depth = 3 if unmasked else 0
    if unmasked & IRQ or (unmasked and cpu.md & FIRQ_STACKS_ALL):
        depth = 14 if cpu.md & NATIVE_MODE else 12
    high = cpu.r[S]
    low = high - depth
    if depth == cpu.exposed_depth:
        if high < cpu.exposed_s:
            high = min(high, cpu.exposed_s - depth)
        else:
            low = max(low, cpu.exposed_s)
    cpu.exposed_s, cpu.exposed_depth = cpu.r[S], depth
    for address in range(low, high):
        index = cell_of(cpu, address)
        if cpu.cells[index] & (DEVICE | READ_ONLY):
            notice(cpu, BAD_STACK, cpu.r[S])
        else:
            store(cpu, index, cpu.cells[index] | EXPOSED)
