"""For a profile: who called whom, and what was spent inside each call."""

import cython
from cython import cast, uint, ulonglong
from cython.cimports.libc.stdlib import calloc
from cython.cimports.libc.string import memcpy

from ..constants import CALLS, COLUMNS, CYCLES, DEEPEST_CALL, RETURNS
from .memo import Step, memo
from .state import Block, cpu

Callee = cython.struct(depth=uint, cycles=ulonglong)  # as in an Edge, for the calls from all blocks
routines = cython.declare(dict, {})  # the address of each one's struct, by its own

# All the calls from one block to one routine.
Edge = cython.struct(
    callee=uint,
    routine=cython.pointer[Callee],
    depth=uint,  # how many have not yet returned
    count=ulonglong,
    spent=ulonglong[COLUMNS],  # inside them, with a recursion counted once
    sibling=cython.p_void,  # the next routine that the block has called
)
OpenCall = cython.struct(
    edge=cython.pointer[Edge],
    return_address=uint,
    stack_pointer=uint,
    spent_before=ulonglong[COLUMNS],
)
CallStack = cython.struct(frames=OpenCall[DEEPEST_CALL], depth=uint, spent=ulonglong[COLUMNS])
stack = cython.declare(CallStack)


@cython.cfunc
def enter_call(block: cython.pointer[Block], callee: uint) -> cython.void:
    edge: cython.pointer[Edge] = cast(cython.pointer[Edge], block.calls)
    while edge and edge.callee != callee:
        edge = cast(cython.pointer[Edge], edge.sibling)
    if not edge:
        edge = cast(cython.pointer[Edge], calloc(1, cython.sizeof(Edge)))
        edge.callee, edge.sibling = callee, block.calls
        block.calls = edge
        if callee not in routines:
            routines[callee] = cast(cython.size_t, calloc(1, cython.sizeof(Callee)))
        edge.routine = cast(cython.pointer[Callee], cast(cython.size_t, routines[callee]))
    edge.count += 1
    if stack.depth < DEEPEST_CALL:
        frame: cython.pointer[OpenCall] = stack.frames + stack.depth
        frame.edge, frame.return_address, frame.stack_pointer = edge, block.end, cpu.r[1]
        memcpy(frame.spent_before, stack.spent, cython.sizeof(stack.spent))
        stack.depth += 1
        edge.depth += 1
        edge.routine.depth += 1


@cython.cfunc
def leave_call() -> cython.void:
    stack.depth -= 1
    frame: cython.pointer[OpenCall] = stack.frames + stack.depth
    frame.edge.depth -= 1
    frame.edge.routine.depth -= 1
    if frame.edge.routine.depth == 0:
        frame.edge.routine.cycles += stack.spent[CYCLES] - frame.spent_before[CYCLES]
    column: uint
    for column in range(COLUMNS if frame.edge.depth == 0 else 0):
        frame.edge.spent[column] += stack.spent[column] - frame.spent_before[column]


@cython.cfunc
def follow(step: cython.pointer[Step], went: uint) -> cython.void:
    """Note a step that has just run, and the call or return at its end."""
    memo.runs[step.number] += 1
    column: uint
    for column in range(COLUMNS):
        stack.spent[column] += memo.spent[step.number * COLUMNS + column]
    if went == step.block.end:  # not taken, or a "call" that only finds its own address
        return
    if step.block.traits & CALLS:
        enter_call(step.block, went)
    unwinding: cython.bint = False  # a longjmp or an exception leaves several calls at once
    while step.block.traits & RETURNS and stack.depth:
        frame: cython.pointer[OpenCall] = stack.frames + stack.depth - 1
        if frame.stack_pointer >= cpu.r[1]:
            if frame.stack_pointer == cpu.r[1] and (unwinding or frame.return_address == went):
                leave_call()
            return
        leave_call()
        unwinding = True
