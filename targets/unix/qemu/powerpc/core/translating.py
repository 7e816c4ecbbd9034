"""What translator.py, and the code that it writes, need of the core."""

import cython
from cython import cast, longlong, size_t
from cython.cimports import host

from .. import kinds
from .caches import history, outside
from .execute import execute
from .machine import count_block, counter, table
from .memo import Step
from .state import Block, CoreAction, cpu, program

lone = cython.declare(Block)


@cython.cfunc
def perform(action: cython.pointer[CoreAction]) -> cython.bint:
    """Interpret one action, which is no branch. Says whether it was at fault."""
    pair = cython.declare(CoreAction[2])
    pair[0] = pair[1] = action[0]
    pair[1].kind = kinds.ASK_PYTHON
    execute(cython.address(lone), pair)
    return program.faulted


def runs_of(handle: size_t) -> tuple:
    """How often a block has been interpreted, and whether it is now translated."""
    block: cython.pointer[Block] = cast(cython.pointer[Block], handle)
    return block.runs, block.entry != cython.NULL


def set_translation(run: size_t, handles: list, entries: list) -> None:
    counter.translated = cast(host.Translation, cast(cython.p_void, run))
    handle: size_t
    entry: size_t
    for handle, entry in zip(handles, entries, strict=True):
        cast(cython.pointer[Block], handle).entry = cast(cython.p_void, entry)


@cython.cfunc
def offset(field: cython.p_void, whole: cython.p_void) -> longlong:
    return cast(cython.p_char, field) - cast(cython.p_char, whole)


def layout() -> dict:
    """The constants that translated code needs. Those that begin with AT_ are offsets from the registers."""
    base: cython.p_void = cython.address(cpu)
    step: cython.pointer[Step] = counter.step
    return {
        "AT_TABLE": offset(table, base),
        "AT_FLOATS": offset(cpu.f, base),
        "AT_PAGES": offset(cython.address(program.pages), base),
        "AT_EVENTS": offset(cython.address(program.events), base),
        "AT_DATA_CACHE": offset(history.data, base),
        "AT_TAKEN": offset(history.taken, base),
        "AT_TARGETS": offset(history.targets, base),
        "AT_CODE_MISSES": offset(cython.address(outside.code_misses), base),
        "AT_STEP": offset(cython.address(counter.step), base),
        "AT_CYCLES": offset(cython.address(counter.cycles), base),
        "AT_INSTRUCTIONS": offset(cython.address(counter.instructions), base),
        "STEP_KEY": offset(cython.address(step.key), step),
        "STEP_FOLLOWERS": offset(step.followers, step),
        "STEP_CYCLES": offset(cython.address(step.cycles), step),
        "BLOCK_ADDRESS": offset(cython.address(lone.address), cython.address(lone)),
        "BLOCK_ENTRY": offset(cython.address(lone.entry), cython.address(lone)),
        "BLOCK_ACTIONS": offset(lone.actions, cython.address(lone)),
        "ACTION_SIZE": cython.sizeof(CoreAction),
        "PERFORM_FUNCTION": cast(size_t, cast(cython.p_void, perform)),
        "COUNT_FUNCTION": cast(size_t, cast(cython.p_void, count_block)),
    }
