"""Remembers what the pipeline did, since a program passes through the same few states again and again."""

import cython
from cython import cast, uint, ulonglong
from cython.cimports.libc.string import memcmp, memcpy, memset

from ..constants import COLUMNS, CYCLES, MOST_STEPS, STEP_SLOTS, WRONG_GUESS_EVENT
from .pipeline import Pipeline, schedule
from .state import Block

# One run of a block, which takes the pipeline from one state to the next.
Step = cython.struct(
    block=cython.pointer[Block],
    events=ulonglong,
    key=ulonglong,  # for translated code: see `count_block`
    followers=cython.p_void[5],  # the steps that last followed it: see `next_step`
    cycles=uint,
    before=uint,  # the numbers of two states
    after=uint,
    number=uint,
)

# Steps and states are each a list with a hash table over it. A step adds at most one state, so they fit too.
Memo = cython.struct(
    steps=Step[MOST_STEPS],
    step_slots=uint[STEP_SLOTS],  # 0 is empty: step 0 and state 0 are never looked up
    states=Pipeline[MOST_STEPS + 2],
    state_slots=uint[STEP_SLOTS],
    step_count=uint,
    state_count=uint,
    room=uint,  # when there are this many steps, all are forgotten
    last_slot=uint,  # of those in use, which are twice the room: a power of two
    profiling=cython.bint,
    runs=ulonglong[MOST_STEPS],  # these two are kept only for a profile
    spent=ulonglong[MOST_STEPS * COLUMNS],
)
memo = cython.declare(Memo)


@cython.cfunc
@cython.inline
def mix(code: ulonglong, value: ulonglong) -> ulonglong:
    code = (code ^ value) * cast(ulonglong, 0x1E3779B97F4A7C15)
    return code ^ code >> 32


@cython.cfunc
def state_number(state: cython.pointer[Pipeline]) -> uint:
    """The number of the one stored copy of this state."""
    code: ulonglong = 0
    word: ulonglong = 0
    n: uint
    for n in range(cython.sizeof(Pipeline) // 8):
        memcpy(cython.address(word), cast(cython.p_char, state) + 8 * n, 8)
        code = mix(code, word)
    while memo.state_slots[code & memo.last_slot]:
        n = memo.state_slots[code & memo.last_slot]
        if memcmp(memo.states + n, state, cython.sizeof(Pipeline)) == 0:
            return n
        code += 1
    memo.state_count += 1
    memo.states[memo.state_count] = state[0]
    memo.state_slots[code & memo.last_slot] = memo.state_count
    return memo.state_count


@cython.cfunc
def new_step(
    block: cython.pointer[Block], events: ulonglong, before: uint, after: uint
) -> cython.pointer[Step]:
    step: cython.pointer[Step] = memo.steps + memo.step_count
    step.block, step.events, step.before, step.after = block, events, before, after
    step.key, step.number = 0, memo.step_count
    n: uint
    for n in range(5):
        step.followers[n] = memo.steps  # which has no block, so it is never the right guess
    memo.step_count += 1
    return step


@cython.cfunc
def share_out_cycles() -> cython.void:
    """For a profile, go through each step again, and charge its runs to its instructions."""
    n: uint
    for n in range(memo.step_count if memo.profiling else 0):
        step: cython.pointer[Step] = memo.steps + n
        if memo.runs[n]:
            state: Pipeline = memo.states[step.before]
            schedule(cython.address(state), step.block, step.events, step.block.spent, COLUMNS, memo.runs[n])
            memo.runs[n] = 0


@cython.cfunc
def start_again(state: Pipeline) -> cython.pointer[Step]:
    """Forget everything, and give a step that leads to this state."""
    share_out_cycles()
    if memo.step_count:
        memset(memo.step_slots, 0, (memo.last_slot + 1) * cython.sizeof(uint))
        memset(memo.state_slots, 0, (memo.last_slot + 1) * cython.sizeof(uint))
    memo.step_count = memo.state_count = 0
    return new_step(cython.NULL, 0, 0, state_number(cython.address(state)))


@cython.cfunc
def find_step(
    last: cython.pointer[Step], block: cython.pointer[Block], events: ulonglong, way: uint
) -> cython.pointer[Step]:
    if memo.step_count == memo.room:
        last = start_again(memo.states[last.after])
    code: ulonglong = mix(mix(cast(ulonglong, last.after) << 32, block.address), events)
    step: cython.pointer[Step]
    while memo.step_slots[code & memo.last_slot]:
        step = memo.steps + memo.step_slots[code & memo.last_slot]
        if step.before == last.after and step.block == block and step.events == events:
            last.followers[way] = step
            return step
        code += 1

    state: Pipeline = memo.states[last.after]
    spent = cython.declare(ulonglong[COLUMNS])
    memset(spent, 0, cython.sizeof(spent))
    schedule(cython.address(state), block, events, spent, 0, 1)
    step = new_step(block, events, last.after, state_number(cython.address(state)))
    step.cycles = spent[CYCLES]
    if memo.profiling:
        memcpy(memo.spent + step.number * COLUMNS, spent, cython.sizeof(spent))
    memo.step_slots[code & memo.last_slot] = step.number
    last.followers[way] = step
    return step


@cython.cfunc
@cython.inline
def next_step(
    last: cython.pointer[Step], block: cython.pointer[Block], events: ulonglong, jumped: uint
) -> cython.pointer[Step]:
    """The step for what ran after `last`. Any other step may be forgotten.

    It is quick when the program does what it did the last time that it came the same way: by a jump or
    not, and to a block whose branch was guessed wrongly or not; or to a block with a miss.
    """
    way: uint = 4 if events << 1 else 2 * jumped + (events >> WRONG_GUESS_EVENT)
    guess: cython.pointer[Step] = cast(cython.pointer[Step], last.followers[way])
    if guess.block == block and guess.events == events:
        return guess
    return find_step(last, block, events, way)
