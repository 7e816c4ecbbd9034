"""Following calls, for the call stack of a crash and for the profile."""

from retrobench.targets.m6809.simulator.state import DEEPEST, Cpu, S


def enter(cpu: Cpu, return_address: int) -> None:
    """A call or an interrupt has just set PC and S."""
    if cpu.depth and cpu.frame_s[cpu.depth] == cpu.r[S]:  # that routine dropped its return address
        leave(cpu)
    if cpu.depth < DEEPEST - 1:
        cpu.depth += 1
        begin_frame(cpu, return_address)


def begin_frame(cpu: Cpu, return_address: int) -> None:
    depth = cpu.depth
    cpu.frame_s[depth] = cpu.r[S]
    cpu.frame_site[depth] = cpu.at
    cpu.frame_return[depth] = return_address
    cpu.frame_routine[depth] = cpu.pc
    cpu.frame_cycles[depth] = cpu.cycles
    cpu.frame_instructions[depth] = cpu.instructions


def returned(cpu: Cpu) -> None:
    """PC has been pulled. That ends every routine whose return address is no longer on the stack."""
    while cpu.depth and cpu.frame_s[cpu.depth] < cpu.r[S]:
        leave(cpu)


def jumped(cpu: Cpu) -> None:
    """A routine may also return by pulling its return address and jumping there."""
    if cpu.pc == cpu.frame_return[cpu.depth]:
        returned(cpu)


def leave(cpu: Cpu) -> None:
    if cpu.following:
        count_call(cpu, cpu.depth)
    cpu.depth -= 1


def count_call(cpu: Cpu, depth: int) -> None:
    """The count, the cycles, the instructions, and the cycles of calls that were not recursive."""
    key = (cpu.frame_routine[depth - 1], cpu.frame_site[depth], cpu.frame_routine[depth])
    spent = outermost = cpu.cycles - cpu.frame_cycles[depth]
    for outer in range(depth):
        if cpu.frame_routine[outer] == cpu.frame_routine[depth]:
            outermost = 0
    count, cycles, instructions, once = cpu.calls.get(key, (0, 0, 0, 0))
    instructions += cpu.instructions - cpu.frame_instructions[depth]
    cpu.calls[key] = [count + 1, cycles + spent, instructions, once + outermost]


def charge(cpu: Cpu, routine: int, at: int, cycles: int, runs: int, taken: int) -> None:
    if cpu.tally[4 * at] != routine:  # two routines share this instruction
        flush(cpu, at)
        cpu.tally[4 * at] = routine
    cpu.tally[4 * at + 1] += cycles
    cpu.tally[4 * at + 2] += runs
    cpu.tally[4 * at + 3] += taken


def flush(cpu: Cpu, at: int) -> None:
    """Move an instruction's tally to `spent`."""
    if cpu.tally[4 * at + 1]:
        key = (cpu.tally[4 * at], at)
        cycles, runs, taken = cpu.spent.get(key, (0, 0, 0))
        cpu.spent[key] = [
            cycles + cpu.tally[4 * at + 1],
            runs + cpu.tally[4 * at + 2],
            taken + cpu.tally[4 * at + 3],
        ]
        for column in range(1, 4):
            cpu.tally[4 * at + column] = 0
