"""The 604e's pipeline: when each instruction is dispatched, starts and completes, and what held it up."""

import cython
from cython import cast, p_short, short, uint, ulonglong
from cython.cimports.libc.string import memmove

from ..constants import (
    BRANCH_UNIT,
    CONDITION_UNIT,
    CYCLES,
    DATA_MISS,
    DIVIDES,
    DIVIDING,
    FETCH_EVENTS,
    FETCH_MISS,
    FPR,
    FPR_RENAMES,
    GPR_RENAMES,
    IN_L1,
    IN_MEMORY,
    INSTRUCTIONS,
    LINE,
    LOADS,
    MEMORY_MISS,
    NO_WAIT,
    NOWHERE,
    OPERAND_WAIT,
    OPERANDS,
    REFETCH,
    REORDER_ENTRIES,
    SECOND_SIMPLE,
    SERIALISED,
    SIMPLE,
    STATION_ENTRIES,
    UNIT_WAIT,
    UNITS,
    WIDTH,
    WRONG_BRANCH,
    WRONG_GUESS_EVENT,
)
from .caches import outside
from .state import Block, CoreNeeds

# Times count from the cycle in which the last instruction was dispatched, and the past is forgotten.
# So a loop comes back to the same state, and what follows a state can be remembered.
# Lists of times have the newest first. All zeros is an idle pipeline.
Times = cython.struct(
    ready=short[OPERANDS],
    unit_free=short[UNITS],
    started=short[UNITS * STATION_ENTRIES],
    retired=short[REORDER_ENTRIES],  # the cycle after completion, when results are written back
    gpr_freed=short[GPR_RENAMES],
    fpr_freed=short[FPR_RENAMES],
    bus_free=short,
    next_dispatch=short,  # the earliest
)
# The last two are for the present cycle: how many were dispatched, and a bit for each unit.
Pipeline = cython.struct(at=Times, dispatched=cython.char, units_taken=cython.char)

# One instruction's way through its unit.
Passage = cython.struct(done=cython.int, miss_cycles=cython.int, waited_for=cython.int)


@cython.cfunc
@cython.inline
def push(times: p_short, length: uint, time: cython.int) -> cython.void:
    memmove(times + 1, times, (length - 1) * cython.sizeof(short))
    times[0] = time


@cython.cfunc
@cython.inline
def renames(needs: cython.pointer[CoreNeeds], first: uint) -> uint:
    """The rename buffers that it takes in the file of registers that begins at `first`."""
    return (needs.writes[0] - first < 32) + (needs.updates - first < 32)


@cython.cfunc
def dispatch_time(
    p: cython.pointer[Pipeline], needs: cython.pointer[CoreNeeds], unit: uint, now: cython.int
) -> cython.int:
    """The first cycle, from `now`, in which the instruction can be dispatched to this unit."""
    slots: uint = 1 << BRANCH_UNIT | 1 << CONDITION_UNIT if unit >= BRANCH_UNIT else 1 << unit
    time: cython.int = now + (p.dispatched == WIDTH or p.units_taken & slots != 0)
    time = max(time, p.at.next_dispatch, p.at.started[(unit + 1) * STATION_ENTRIES - 1])
    time = max(time, p.at.retired[REORDER_ENTRIES - 1])
    if renames(needs, 0):
        time = max(time, p.at.gpr_freed[GPR_RENAMES - renames(needs, 0)])
    if renames(needs, FPR):
        time = max(time, p.at.fpr_freed[FPR_RENAMES - 1])
    return time


@cython.cfunc
def simple_unit(p: cython.pointer[Pipeline], needs: cython.pointer[CoreNeeds], now: cython.int) -> uint:
    """The simple integer unit that can take the instruction first or, failing that, start it first."""
    first: cython.int = dispatch_time(p, needs, SIMPLE, now)
    second: cython.int = dispatch_time(p, needs, SECOND_SIMPLE, now)
    if first == second:
        first, second = max(p.at.unit_free[SIMPLE], first + 1), max(p.at.unit_free[SECOND_SIMPLE], second + 1)
    return SECOND_SIMPLE if second < first else SIMPLE


@cython.cfunc
def pass_through(
    at: cython.pointer[Times], needs: cython.pointer[CoreNeeds], unit: uint, now: cython.int, level: uint
) -> Passage:
    """Start an instruction that was dispatched at `now`, and whose data is at this level."""
    operands: cython.int = max(at.ready[needs.reads[0]], at.ready[needs.reads[1]], at.ready[needs.reads[2]])
    if needs.traits & SERIALISED:
        operands = max(operands, at.retired[0] + 1)
    start: cython.int = max(now + 1, operands, at.unit_free[unit])
    passage = cython.declare(Passage)
    passage.waited_for = NO_WAIT
    if operands > now + 1 and operands == start:
        passage.waited_for = OPERAND_WAIT
    elif at.unit_free[unit] == start:
        passage.waited_for = UNIT_WAIT
    push(at.started + unit * STATION_ENTRIES, STATION_ENTRIES, start)
    at.unit_free[unit] = start + 1 + needs.blocks

    passage.miss_cycles = 0
    if level != IN_L1:  # lines arrive one at a time; a store waits its turn, but not for the line
        turn: cython.int = max(start, at.bus_free)
        at.bus_free = turn + outside.cycles[level]
        # A level's cycles are the whole latency of an integer load, so they include those of a hit.
        arrival: cython.int = at.bus_free - outside.cycles[IN_L1] if needs.traits & LOADS else turn
        passage.miss_cycles = arrival - start
    passage.done = start + needs.latency + passage.miss_cycles
    if at.ready[needs.stored] + 1 > passage.done:
        passage.done = at.ready[needs.stored] + 1
        passage.waited_for = OPERAND_WAIT
    at.ready[needs.writes[0]] = at.ready[needs.writes[1]] = passage.done
    at.ready[needs.updates] = start + 1
    at.ready[NOWHERE] = 0
    return passage


@cython.cfunc
def complete(at: cython.pointer[Times], needs: cython.pointer[CoreNeeds], done: cython.int) -> cython.void:
    """Complete an instruction in program order, and say when its rename buffers are free again."""
    retired: cython.int = max(done + 1, at.retired[0], at.retired[WIDTH - 1] + 1)
    push(at.retired, REORDER_ENTRIES, retired)
    _: uint
    for _ in range(renames(needs, 0)):
        push(at.gpr_freed, GPR_RENAMES, retired)
    if renames(needs, FPR):
        push(at.fpr_freed, FPR_RENAMES, retired)


@cython.cfunc
@cython.inline
def charged_until(at: cython.pointer[Times]) -> cython.int:
    """Each instruction is charged the cycles by which it moves this on.

    That is the time at which it retires. A wrongly guessed branch also pays until the last cycle in which
    nothing after it could retire.
    """
    return max(at.retired[0], at.next_dispatch + 2)


@cython.cfunc
@cython.inline
def blame(
    spent: cython.pointer[ulonglong], cause: uint, most: cython.int, left: cython.int, runs: ulonglong
) -> cython.int:
    """Put some of an instruction's cycles down to a cause, and give those that are left."""
    cycles: cython.int = min(most, left)
    spent[cause] += cycles * runs
    return left - cycles


@cython.cfunc
def schedule(
    p: cython.pointer[Pipeline],
    block: cython.pointer[Block],
    events: ulonglong,
    spent: cython.pointer[ulonglong],
    stride: uint,
    runs: ulonglong,
) -> cython.void:
    """Take a block through the pipeline, which changes.

    Adds `runs` times each instruction's figures to `spent`, moving on by `stride` after each.
    """
    at: cython.pointer[Times] = cython.address(p.at)
    now: cython.int = 0
    n: uint
    for n in range(block.count):
        needs: cython.pointer[CoreNeeds] = block.needs + n
        before: cython.int = charged_until(at)
        offset: uint = block.address % LINE + 4 * n
        level: uint = events >> FETCH_EVENTS + 2 * (offset // LINE) & 3
        fetch_cycles: cython.int = 0
        if level != IN_L1 and (n == 0 or offset % LINE == 0):
            wanted: cython.int = max(now, at.next_dispatch)
            at.next_dispatch = at.bus_free = max(wanted, at.bus_free) + outside.cycles[level]
            fetch_cycles = at.next_dispatch - wanted

        unit: uint = simple_unit(p, needs, now) if needs.unit == SIMPLE else needs.unit
        time: cython.int = dispatch_time(p, needs, unit, now)
        if time > now:
            p.dispatched = p.units_taken = 0
        now = time
        p.dispatched += 1
        p.units_taken |= 1 << unit

        level = events >> 2 * n & 3
        passage: Passage = pass_through(at, needs, unit, now, level)
        complete(at, needs, passage.done)
        branch_cycles: cython.int = 0
        if unit == BRANCH_UNIT:  # nothing is dispatched after a branch in its own cycle
            at.next_dispatch = passage.done + REFETCH if events >> WRONG_GUESS_EVENT else now + 1
            branch_cycles = charged_until(at) - before if events >> WRONG_GUESS_EVENT else 0

        left: cython.int = charged_until(at) - before
        spent[CYCLES] += left * runs
        spent[INSTRUCTIONS] += runs
        left = blame(spent, FETCH_MISS, fetch_cycles, left, runs)
        left = blame(spent, WRONG_BRANCH, branch_cycles, left, runs)
        left = blame(spent, MEMORY_MISS if level == IN_MEMORY else DATA_MISS, passage.miss_cycles, left, runs)
        blame(spent, DIVIDING if needs.traits & DIVIDES else passage.waited_for, left, left, runs)
        spent += stride

    # `now` becomes the new zero. No time that has passed can hold anything up, so all such become zero too.
    times: p_short = cast(p_short, at)
    for n in range(cython.sizeof(Times) // cython.sizeof(short)):
        times[n] = max(times[n] - now, 0)
