"""The core as Python sees it: give it memory and blocks, and run it until it needs something."""

import cython
from cython import cast, uint, ulonglong
from cython.cimports import host
from cython.cimports.cpython.buffer import PyBUF_WRITABLE, PyBUF_WRITE, PyObject_GetBuffer
from cython.cimports.cpython.memoryview import PyMemoryView_FromMemory
from cython.cimports.libc.stdlib import calloc
from cython.cimports.libc.string import memset

from ..constants import (
    ASKED,
    ASKS,
    BAD_ADDRESS,
    BLOCK_SLOTS,
    COLUMNS,
    DEADLINE,
    FPSCR,
    IN_L1,
    IN_L2,
    IN_MEMORY,
    INTERPRETED_ENOUGH,
    LINE,
    NEEDS_BLOCK,
    NEVER,
    PC,
    STARTS_TIMING,
    STOPS_TIMING,
    WRONG_GUESS_EVENT,
)
from .caches import fetch_code, forget_history, history, mispredicts, outside
from .calls import Edge, follow, leave_call, stack
from .execute import execute
from .floating import collect_exceptions, set_rounding
from .memo import Step, memo, next_step, share_out_cycles, start_again
from .pipeline import Pipeline
from .state import Block, CoreAction, CoreNeeds, cpu, program

Totals = cython.struct(
    step=cython.pointer[Step],  # the last
    jumped=uint,  # whether it ended in a jump
    cycles=ulonglong,  # these two run on outside the timed part
    instructions=ulonglong,
    timing=cython.bint,
    timed_cycles=ulonglong,
    timed_instructions=ulonglong,
    profiling=cython.bint,
    interpreted=ulonglong,  # instructions, since Python last thought about translating
    translated=host.Translation,
)
counter = cython.declare(Totals)
table = cython.declare(cython.p_void[BLOCK_SLOTS])
held = cython.declare(cython.Py_buffer)


def set_memory(memory: object, pages: bytearray, touched: bytearray) -> None:
    PyObject_GetBuffer(memory, cython.address(held), PyBUF_WRITABLE)
    program.memory, program.pages, program.touched = cast(cython.p_uchar, held.buf), pages, touched


def set_model(l2_kb: uint, l2_cycles: uint, memory_cycles: uint, profiling: cython.bint, room: uint) -> None:
    outside.line_count = l2_kb * 1024 // LINE
    outside.lines = cast(cython.p_uint, calloc(outside.line_count, cython.sizeof(uint)))
    outside.cycles[IN_L1], outside.cycles[IN_L2], outside.cycles[IN_MEMORY] = 2, l2_cycles, memory_cycles
    counter.profiling, memo.room, memo.last_slot = profiling, room, 2 * room - 1
    start_idle()


def registers() -> object:
    """The processor's own bytes. They begin with the 32-bit registers, as constants.py numbers them."""
    return PyMemoryView_FromMemory(cast(cython.p_char, cython.address(cpu)), cython.sizeof(cpu), PyBUF_WRITE)


def add_block(address: uint, serial: uint, traits: uint, actions: list, all_needs: list) -> int:
    """Takes each action with its instruction's number. Gives the block's handle."""
    size: cython.size_t = cython.sizeof(Block) + len(actions) * cython.sizeof(CoreAction)
    block: cython.pointer[Block] = cast(cython.pointer[Block], calloc(1, size))
    block.address, block.count, block.traits = address, len(all_needs), traits
    block.end, block.number = address + 4 * block.count, serial
    block.needs = cast(cython.pointer[CoreNeeds], calloc(block.count, cython.sizeof(CoreNeeds)))
    if counter.profiling:
        block.spent = cast(cython.pointer[ulonglong], calloc(block.count * COLUMNS, cython.sizeof(ulonglong)))
    a: cython.pointer[CoreAction] = block.actions
    for row, number in actions:
        a.kind, a.d, a.a, a.b, a.c, a.mode = row[0], row[1], row[2], row[3], row[4], row[5]
        a.value, a.number = cast(cython.longlong, row[6]), number
        a += 1
    needs: cython.pointer[CoreNeeds] = block.needs
    for cost, reads, stored, writes, updates in all_needs:
        needs.unit, needs.latency, needs.blocks, needs.traits = cost[0], cost[1], cost[2], cost[3]
        needs.reads[0], needs.reads[1], needs.reads[2] = reads[0], reads[1], reads[2]
        needs.stored, needs.writes[0], needs.writes[1], needs.updates = stored, writes[0], writes[1], updates
        needs += 1
    block.same_slot = table[address // 4 % BLOCK_SLOTS]
    table[address // 4 % BLOCK_SLOTS] = block
    return cast(cython.size_t, block)


def drop_block(address: uint) -> None:
    """Its code has changed. The block stays in memory, since steps and a profile refer to it."""
    link: cython.pp_void = table + address // 4 % BLOCK_SLOTS
    while cast(cython.pointer[Block], link[0]).address != address:
        link = cython.address(cast(cython.pointer[Block], link[0]).same_slot)
    link[0] = cast(cython.pointer[Block], link[0]).same_slot
    if counter.translated:  # translated blocks jump straight to one another, so all must go
        forget_translation()


@cython.cfunc
def forget_translation() -> cython.void:
    counter.translated = cython.NULL
    slot: uint
    for slot in range(BLOCK_SLOTS):
        block: cython.pointer[Block] = cast(cython.pointer[Block], table[slot])
        while block:
            block.entry, block.runs = cython.NULL, 0
            block = cast(cython.pointer[Block], block.same_slot)


def empty_data_cache() -> None:
    """After pages have lost a right, since translated code takes a line in the cache to be readable."""
    memset(history.data, 255, cython.sizeof(history.data))


@cython.cfunc
def start_idle() -> cython.void:
    idle = cython.declare(Pipeline)
    memset(cython.address(idle), 0, cython.sizeof(idle))
    forget_history()
    counter.step = start_again(idle)


@cython.ccall
def start_timing() -> cython.void:
    """The pipeline, the level 1 caches and the branch history start empty."""
    start_idle()
    counter.timing, memo.profiling = True, counter.profiling
    counter.timed_cycles -= counter.cycles
    counter.timed_instructions -= counter.instructions


@cython.ccall
def is_timing() -> cython.bint:
    return counter.timing


@cython.ccall
def stop_timing() -> cython.void:
    if not counter.timing:
        return
    share_out_cycles()
    while stack.depth:
        leave_call()
    counter.timing = memo.profiling = False
    counter.timed_cycles += counter.cycles
    counter.timed_instructions += counter.instructions


@cython.cfunc
def count_block(
    last: cython.pointer[Step], block: cython.pointer[Block], wrong: uint, jumped: uint, went: uint
) -> cython.pointer[Step]:
    """Take a block that has just run through the model. `wrong` says whether its branch was mispredicted."""
    if block.fetched_at != outside.code_misses:
        fetch_code(block)
    events: ulonglong = program.events | cast(ulonglong, wrong) << WRONG_GUESS_EVENT
    step: cython.pointer[Step] = next_step(last, block, events, jumped)
    program.events = 0
    counter.instructions += block.count
    counter.cycles += step.cycles
    if memo.profiling:
        follow(step, went)
    elif not events << 1:  # until code is next evicted, translated code may take this step by itself
        step.key = (outside.code_misses << 32) + block.number
    return step


@cython.cfunc
def interpret(block: cython.pointer[Block]) -> uint:
    went: uint = execute(block, block.actions)
    block.runs += 1
    counter.interpreted += block.count
    if block.traits & (STARTS_TIMING | STOPS_TIMING):  # the runtime's own loop is left out of the model
        program.events = 0
        if block.traits & STOPS_TIMING:
            stop_timing()
        elif not counter.timing:
            start_timing()
    else:
        counter.step = count_block(counter.step, block, mispredicts(block, went), counter.jumped, went)
        counter.jumped = went != block.end
    return went


@cython.cfunc
def run_blocks(deadline: ulonglong, interval: ulonglong) -> cython.int:
    has_deadline: cython.bint = deadline != NEVER
    while counter.cycles < deadline:
        block: cython.pointer[Block] = cast(cython.pointer[Block], table[cpu.r[PC] // 4 % BLOCK_SLOTS])
        while block and block.address != cpu.r[PC]:
            block = cast(cython.pointer[Block], block.same_slot)
        if not block:
            return NEEDS_BLOCK
        if block.entry != cython.NULL and not has_deadline:  # which translated code does not watch for
            cpu.r[PC] = counter.translated(cython.address(cpu), program.memory, block.entry)
        else:
            cpu.r[PC] = interpret(block)
        if program.faulted:
            return BAD_ADDRESS
        if block.traits & ASKS:
            return ASKED
        if counter.interpreted > interval:
            counter.interpreted = 0
            return INTERPRETED_ENOUGH
    return DEADLINE


def run(deadline: ulonglong, interval: ulonglong) -> int:
    """Run until Python is needed, or to the deadline, or for `interval` interpreted instructions.

    Gives the reason for stopping.
    """
    host.feclearexcept(host.FE_ALL_EXCEPT)
    set_rounding(cpu.r[FPSCR] & 3)
    reason: cython.int = run_blocks(deadline, interval)
    collect_exceptions()
    set_rounding(0)
    return reason


def clock() -> int:
    return counter.cycles


def totals() -> tuple:
    return counter.timed_cycles, counter.timed_instructions


def costs_of(handle: cython.size_t) -> tuple:
    """A block's figures, COLUMNS for each instruction, and its calls.

    Each call is a callee, the cycles inside that from all callers, and this caller's count and figures.
    """
    block: cython.pointer[Block] = cast(cython.pointer[Block], handle)
    calls = []
    edge: cython.pointer[Edge] = cast(cython.pointer[Edge], block.calls)
    while edge:
        calls.append((edge.callee, edge.routine.cycles, edge.count, [edge.spent[n] for n in range(COLUMNS)]))
        edge = cast(cython.pointer[Edge], edge.sibling)
    return [block.spent[n] for n in range(block.count * COLUMNS)], calls
