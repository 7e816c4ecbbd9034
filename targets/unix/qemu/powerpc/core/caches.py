"""The 604e's caches and branch prediction. They turn addresses into the pipeline's events."""

import cython
from cython import bint, cast, uchar, uint, ulonglong
from cython.cimports.libc.string import memset

from ..constants import (
    BRANCH_ENTRIES,
    CONDITIONAL,
    FETCH_EVENTS,
    IN_L1,
    IN_L2,
    IN_MEMORY,
    INDIRECT,
    LINE,
    PAGE,
    SETS,
    WAYS,
)
from .state import Block, program

Recent = cython.struct(
    data=uint[SETS * WAYS],  # in each set, the line last used is first
    code=uint[SETS * WAYS],
    taken=uchar[BRANCH_ENTRIES],  # 0 to 3; from 2 up, the branch is expected to be taken
    targets=uint[BRANCH_ENTRIES],
)
history = cython.declare(Recent)

Outside = cython.struct(
    lines=cython.p_uint,  # of the level 2 cache, which is direct-mapped
    line_count=uint,
    cycles=cython.int[3],  # by level
    code_misses=ulonglong,
)
outside = cython.declare(Outside)


@cython.cfunc
def forget_history() -> cython.void:
    """Empty the level 1 caches, and take every branch for one that has never been taken."""
    memset(cython.address(history), 0, cython.sizeof(history))
    memset(history.data, 255, cython.sizeof(history.data))  # no line has this number
    outside.code_misses += 1


@cython.cfunc
def bring_in(cache: cython.p_uint, line: uint) -> ulonglong:
    """Make a line the last used of its set, and give the level at which it was found."""
    ways: cython.p_uint = cache + line % SETS * WAYS
    moved: uint = line
    way: uint
    for way in range(WAYS):
        ways[way], moved = moved, ways[way]
        if moved == line:
            return IN_L1
    program.touched[line // (PAGE // LINE)] = 1
    if outside.line_count == 0:
        return IN_MEMORY
    slot: uint = line % outside.line_count
    if outside.lines[slot] == line:
        return IN_L2
    outside.lines[slot] = line
    return IN_MEMORY


@cython.cfunc
@cython.inline
def use_data(address: uint, number: uint) -> cython.void:
    line: uint = address // LINE
    if history.data[line % SETS * WAYS] != line:
        program.events |= bring_in(history.data, line) << 2 * number


@cython.cfunc
def fetch_code(block: cython.pointer[Block]) -> cython.void:
    """Only needed if a line has been evicted since the block was last fetched."""
    first: uint = block.address // LINE
    line: uint
    for line in range(first, (block.end - 1) // LINE + 1):
        level: ulonglong = bring_in(history.code, line)
        program.events |= level << FETCH_EVENTS + 2 * (line - first)
        outside.code_misses += level != IN_L1
    block.fetched_at = outside.code_misses


@cython.cfunc
@cython.inline
def mispredicts(block: cython.pointer[Block], went: uint) -> bint:
    """Learn where the block's branch went, and say whether the guess was wrong."""
    entry: uint = (block.end // 4 - 1) % BRANCH_ENTRIES
    taken: bint = went != block.end
    wrong: bint = False
    if block.traits & CONDITIONAL:
        count: uint = history.taken[entry]
        wrong = taken != (count >= 2)
        history.taken[entry] = cast(uchar, count + (taken & (count < 3)) - ((not taken) & (count > 0)))
    if block.traits & INDIRECT and taken:
        wrong |= history.targets[entry] != went
        history.targets[entry] = went
    return wrong
