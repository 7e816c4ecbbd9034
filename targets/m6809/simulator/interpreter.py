"""Running instructions."""

from retrobench.targets.compiled import inline, unlikely
from retrobench.targets.m6809.opcodes import LONG_BRANCH_TAKEN
from retrobench.targets.m6809.simulator import decoding as op
from retrobench.targets.m6809.simulator.addressing import NO_ADDRESS, locate
from retrobench.targets.m6809.simulator.arithmetic import (
    adjust_decimal,
    combine,
    holds,
    modify,
    moved,
    tested,
)  # fmt: skip
from retrobench.targets.m6809.simulator.flow import charge, enter, jumped, returned
from retrobench.targets.m6809.simulator.hitachi import execute_6309, illegal
from retrobench.targets.m6809.simulator.instructions import (
    due,
    go_through,
    has_handler,
    interrupt,
    pull_registers,
    push_entire,
    push_registers,
    return_from_interrupt,
    transfer,
)  # fmt: skip
from retrobench.targets.m6809.simulator.memory import (
    cell_of,
    expose,
    fetch,
    pull,
    push,
    read,
    read_marked,
    read_sized,
    write,
    write_sized,
)  # fmt: skip
from retrobench.targets.m6809.simulator.state import (
    AT_UNTIL,
    DEVICE,
    EXPOSED,
    FIRQ,
    IRQ,
    NEVER,
    NO_CODE,
    SWI_VECTOR,
    UNSET,
    A,
    B,
    Cpu,
    D,
    S,
    X,
    Y,
    get,
    get_cc,
    halt,
    put,
    put_cc,
    signed,
)  # fmt: skip

WAKING = 2  # cycles from an interrupt to the end of SYNC; twice as many to the end of CWAI


def run_until(cpu: Cpu, limit: int) -> None:
    """Run until `cycles` reaches `limit`, or something sets `stop`."""
    while cpu.cycles < limit and not cpu.stop:
        vector = due(cpu)
        expose(cpu)
        before, routine = cpu.cycles, cpu.frame_routine[cpu.depth]
        if vector:
            if has_handler(cpu, vector):
                cpu.cycles += interrupt(cpu, vector)
                if cpu.following:
                    charge(cpu, cpu.pc, cpu.pc, cpu.cycles - before, 0, 0)
        elif cpu.waiting:
            wait(cpu, limit)
            if cpu.following:
                charge(cpu, routine, cpu.at, cpu.cycles - before, 0, 0)
        else:
            cpu.deadline = min(limit, cpu.next_event)
            if cpu.following:
                follow(cpu)
            else:
                run_instructions(cpu)


def wait(cpu: Cpu, limit: int) -> None:
    cpu.time_seen = cpu.instructions
    if cpu.next_event == NEVER:
        cpu.cycles = limit
    else:
        cpu.cycles = cpu.next_event + (WAKING if cpu.waiting == op.SYNC else 2 * WAKING)


def follow(cpu: Cpu) -> None:
    """As `run_instructions`, but one at a time, so as to tally each."""
    deadline = cpu.deadline
    while cpu.cycles < deadline:
        at, before, routine = cpu.pc, cpu.cycles, cpu.frame_routine[cpu.depth]
        row: int = cpu.cells[cell_of(cpu, at)] & 0xFF
        if row == 0x10:
            row = 0x100 | cpu.cells[cell_of(cpu, at + 1)] & 0xFF
        taken = 1 if cpu.actions[row] == op.BRANCH and holds(cpu, cpu.kinds[row]) else 0
        cpu.deadline = before + 1
        run_instructions(cpu)
        if cpu.cycles > before:
            charge(cpu, routine, at, cpu.cycles - before, 1, taken)
        if cpu.deadline == 0:
            return


def run_instructions(cpu: Cpu) -> None:
    while cpu.cycles < cpu.deadline:
        at, before = cpu.pc, cpu.cycles
        if unlikely(at == cpu.until):
            halt(cpu, AT_UNTIL)
            return
        cpu.at = at
        row: int = cpu.cells[cell_of(cpu, at)]
        if unlikely(row & (UNSET | DEVICE | EXPOSED)):
            if row & (UNSET | DEVICE):
                halt(cpu, NO_CODE)
                return
            row = read_marked(cpu, at, row)
        row &= 0xFF
        cpu.pc = at + 1 & 0xFFFF
        if unlikely(row >> 1 == 0x08):  # $10 or $11
            row = row - 0x0F << 8 | fetch(cpu, 8)
        cpu.cycles = before + cpu.costs[cpu.timing + row]
        cpu.instructions += 1
        address = locate(cpu, cpu.modes[row])
        if not (illegal(cpu) if address == NO_ADDRESS else execute(cpu, row, address)):
            cpu.pc, cpu.cycles = at, before
            cpu.instructions -= 1
            return
        cpu.last_run[2 * at] = cpu.cycles
        cpu.last_run[2 * at + 1] = cpu.instructions
        if unlikely(cpu.r[S] != cpu.exposed_s):
            expose(cpu)


@inline
def execute(cpu: Cpu, row: int, address: int) -> bool:
    """Did it run?"""
    action: int = cpu.actions[row]
    register: int = cpu.registers[row]
    if action == op.LOAD_8:
        put(cpu, register, 8, moved(cpu, read(cpu, address), 8))
    elif action == op.LOAD_16:
        put(cpu, register, 16, moved(cpu, read_sized(cpu, address, 16), 16))
    elif action == op.STORE_8:
        write(cpu, address, moved(cpu, get(cpu, register, 8), 8))
    elif action == op.STORE_16:
        write_sized(cpu, address, 16, moved(cpu, get(cpu, register, 16), 16))
    elif action == op.COMBINE_8:
        value = read(cpu, address)
        put(cpu, register, 8, combine(cpu, cpu.kinds[row], get(cpu, register, 8), value, 8))
    elif action == op.COMBINE_16:
        value = read_sized(cpu, address, 16)
        put(cpu, register, 16, combine(cpu, cpu.kinds[row], get(cpu, register, 16), value, 16))
    elif action == op.MODIFY_8:
        put(cpu, register, 8, modify(cpu, cpu.kinds[row], get(cpu, register, 8), 8))
    elif action == op.BRANCH:
        if holds(cpu, cpu.kinds[row]):
            cpu.pc = address
            if row > 0xFF and not cpu.timing:
                cpu.cycles += LONG_BRANCH_TAKEN
    elif action == op.MODIFY:
        modify_memory(cpu, cpu.kinds[row], address)
    elif action == op.LEA:
        cpu.r[register] = address
        if register in (X, Y):
            cpu.nonzero = address
    elif action == op.JUMP:
        cpu.pc = address
        jumped(cpu)
    elif action == op.CALL:
        value = cpu.pc
        push(cpu, S, 16, value)
        cpu.pc = address
        enter(cpu, value)
    elif action == op.RETURN:
        cpu.pc = pull(cpu, S, 16)
        returned(cpu)
    elif action == op.PUSH:
        value = push_registers(cpu, register, read(cpu, address))
        cpu.cycles += value
    elif action == op.PULL:
        mask = read(cpu, address)
        value = pull_registers(cpu, register, mask)
        cpu.cycles += value
        if mask & 0x80 and register == S:
            returned(cpu)
    elif action == op.MUL:
        value = get(cpu, A, 8) * get(cpu, B, 8)
        cpu.r[D], cpu.nonzero, cpu.carry = value, value, value >> 7 & 1
    elif action == op.ABX:
        cpu.r[X] = cpu.r[X] + get(cpu, B, 8) & 0xFFFF
    elif action == op.SEX:
        cpu.r[D] = tested(cpu, signed(get(cpu, B, 8), 8), 16)
    elif action == op.TFR or action == op.EXG:
        return transfer(cpu, read(cpu, address), action == op.EXG) or illegal(cpu)
    elif action == op.MODIFY_16:
        put(cpu, register, 16, modify(cpu, cpu.kinds[row], get(cpu, register, 16), 16))
    elif action != op.NOP:
        return execute_rare(cpu, row, address)
    return True


@inline
def modify_memory(cpu: Cpu, kind: int, address: int) -> None:
    value = 0
    if kind != op.CLR:
        value = read(cpu, address)
    elif cpu.cells[cell_of(cpu, address)] & DEVICE:
        cpu.devices.on_read(address, False)
    value = modify(cpu, kind, value, 8)
    if kind != op.TST:
        write(cpu, address, value)


def execute_rare(cpu: Cpu, row: int, address: int) -> bool:
    action: int = cpu.actions[row]
    if action == op.ANDCC:
        put_cc(cpu, get_cc(cpu) & read(cpu, address))
    elif action == op.ORCC:
        put_cc(cpu, get_cc(cpu) | read(cpu, address))
    elif action == op.DAA:
        adjust_decimal(cpu)
    elif action == op.SWI:
        vector: int = 0xFF00 | cpu.kinds[row]
        if not has_handler(cpu, vector):
            return False
        push_entire(cpu)
        go_through(cpu, vector, IRQ | FIRQ if vector == SWI_VECTOR else 0)
    elif action == op.RTI:
        return_from_interrupt(cpu)
    elif action == op.SYNC or action == op.CWAI:
        if action == op.CWAI:
            put_cc(cpu, get_cc(cpu) & read(cpu, address))
            push_entire(cpu)
        cpu.actions_seen |= 1 << action
        cpu.waiting = action
        cpu.deadline = 0
    else:
        return execute_6309(cpu, row, address)
    return True
