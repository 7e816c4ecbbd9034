"""Running one block of instructions."""

import cython
from cython import bint, cast, longlong, p_uchar, uint, ulonglong
from cython.cimports.libc.string import memset

from .. import kinds
from ..constants import (
    ABSOLUTE,
    CARRY,
    CR,
    CTR,
    IN_MEMORY,
    LINE,
    NEGATES,
    PAGE,
    READABLE,
    SUBTRACTS,
    SUMMARY,
    WRITABLE,
)
from .caches import use_data
from .floating import compare_floats, deliver, multiply_add, narrow, other_float, widen
from .state import Block, CoreAction, cpu, program


@cython.cfunc
@cython.inline
def read_word(at: p_uchar) -> uint:
    return cast(uint, at[0]) << 24 | at[1] << 16 | at[2] << 8 | at[3]


@cython.cfunc
@cython.inline
def write_word(at: p_uchar, value: uint) -> cython.void:
    at[0], at[1], at[2], at[3] = value >> 24, value >> 16, value >> 8, value


@cython.cfunc
@cython.inline
def rotated(value: uint, bits: uint) -> uint:
    return value << (bits & 31) | value >> (-bits & 31)


@cython.cfunc
@cython.inline
def compared(x: longlong, y: longlong) -> uint:
    """A field of the condition register: less, greater, equal, and the summary of overflows."""
    return 2 + 6 * (x < y) + 2 * (x > y) + cpu.r[SUMMARY]


@cython.cfunc
@cython.inline
def refused(action: cython.pointer[CoreAction], address: uint, right: uint) -> bint:
    """Say whether the page lacks this right. If it has it, take the address through the cache."""
    if not program.pages[address // PAGE] & right:
        program.faulted = True
        return True
    use_data(address, action.number)
    return False


@cython.cfunc
def other_access(action: cython.pointer[CoreAction], address: uint) -> bint:
    """The rarer loads and stores. Says whether the address was allowed."""
    kind: uint = action.kind
    at: p_uchar = program.memory + address
    n: uint
    if refused(action, address, READABLE if kind < kinds.STORE_BYTE else WRITABLE):
        return False
    if kind == kinds.LOAD_REVERSED:
        cpu.r[action.d] = 0
        for n in range(action.mode):
            cpu.r[action.d] |= cast(uint, at[n]) << 8 * n
    elif kind == kinds.STORE_REVERSED:
        for n in range(action.mode):
            at[n] = cpu.r[action.d] >> 8 * n
    elif kind == kinds.STORE_LOW_WORD:
        write_word(at, cpu.f[action.d].bits)
    elif kind == kinds.ZERO_LINE:
        memset(at - address % LINE, 0, LINE)
        program.events &= ~(cast(ulonglong, 3) << 2 * action.number)  # the old line is not fetched
    else:
        worst: ulonglong = cast(ulonglong, IN_MEMORY) << 2 * action.number
        for n in range(32 - action.d):
            use_data(address + 4 * n, action.number)
            if kind == kinds.LOAD_MULTIPLE:
                cpu.r[action.d + n] = read_word(at + 4 * n)
            else:
                write_word(at + 4 * n, cpu.r[action.d + n])
        program.events &= ~((program.events & worst) >> 1)  # its lines count as one, at the worst level
    return True


@cython.cfunc
def other_integer(action: cython.pointer[CoreAction], x: uint, y: uint) -> uint:
    """The result of one of the rarer operations on registers."""
    kind: uint = action.kind
    result: uint = 0
    n: uint
    if kind == kinds.DIVIDE and y == cast(uint, -1):  # the host would trap on the lowest number
        result = -x
    elif kind == kinds.DIVIDE:
        result = cast(cython.int, x) // cast(cython.int, y) if y else x
    elif kind == kinds.DIVIDE_UNSIGNED:
        result = x // y if y else x
    elif kind == kinds.LOGIC:
        result = (x & y) * (action.mode >> 3) | (x & ~y) * (action.mode >> 2 & 1)
        result |= (~x & y) * (action.mode >> 1 & 1) | (~x & ~y) * (action.mode & 1)
    elif kind == kinds.LEADING_ZEROS:
        for n in (16, 8, 4, 2, 1):
            if x >> 32 - n == 0:
                result += n
                x <<= n
        result += x == 0
    elif kind == kinds.CONDITION_LOGIC:
        x = x >> 3 - (action.value >> 16 & 3) & 1
        y = cpu.r[action.b] >> 3 - (action.value >> 11 & 3) & 1
        n = 3 - (action.value >> 21 & 3)
        result = cpu.r[action.d] & ~(1 << n) | (action.mode >> 2 * x + y & 1) << n
    elif kind == kinds.READ_CONDITIONS:
        for n in range(8):
            result = result << 4 | cpu.r[CR + n]
    elif kind == kinds.WRITE_CONDITIONS:
        for n in range(8):
            if action.mode >> n & 1:
                cpu.r[CR + 7 - n] = x >> 4 * n & 15
    return result


@cython.cfunc
def execute(block: cython.pointer[Block], action: cython.pointer[CoreAction]) -> uint:
    """Do actions up to a branch. Gives the address to go on from, or that of an instruction at fault."""
    r: cython.p_uint = cpu.r
    memory: p_uchar = program.memory
    at: p_uchar
    wide: ulonglong
    while True:
        kind: uint = action.kind
        x: uint = r[action.a]
        y: uint = r[action.b] + action.value
        address: uint = x + y
        if kind == kinds.ADD:
            r[action.d] = address
        elif kind == kinds.ADD_CARRYING:
            wide = cast(ulonglong, x) + y + r[action.c]
            r[action.d], r[CARRY] = wide, wide >> 32
        elif kind == kinds.SUBTRACT:
            r[action.d] = y - x
        elif kind == kinds.SUBTRACT_CARRYING:
            wide = cast(ulonglong, ~x) + y + r[action.c] + action.mode
            r[action.d], r[CARRY] = wide, wide >> 32
        elif kind == kinds.MULTIPLY:
            r[action.d] = x * y
        elif kind == kinds.MULTIPLY_HIGH:
            r[action.d] = cast(longlong, cast(cython.int, x)) * cast(cython.int, y) >> 32
        elif kind == kinds.MULTIPLY_HIGH_UNSIGNED:
            r[action.d] = cast(ulonglong, x) * y >> 32
        elif kind == kinds.AND:
            r[action.d] = x & y
        elif kind == kinds.OR:
            r[action.d] = x | y
        elif kind == kinds.XOR:
            r[action.d] = x ^ y
        elif kind == kinds.SHIFT_LEFT:
            r[action.d] = cast(ulonglong, x) << (y & 63)
        elif kind == kinds.SHIFT_RIGHT:
            r[action.d] = cast(ulonglong, x) >> (y & 63)
        elif kind == kinds.SHIFT_RIGHT_SIGNED:
            wide = cast(longlong, cast(cython.int, x)) >> (y & 63)
            r[action.d] = wide
            r[CARRY] = x >> 31 & (cast(uint, wide << (y & 63)) != x)
        elif kind == kinds.ROTATE:
            r[action.d] = rotated(x, action.c) & y
        elif kind == kinds.ROTATE_BY_REGISTER:
            r[action.d] = rotated(x, r[action.b]) & action.value
        elif kind == kinds.INSERT:
            r[action.d] = rotated(x, action.c) & y | r[action.d] & ~y
        elif kind == kinds.EXTEND_SIGN:
            r[action.d] = cast(cython.int, x << y) >> y
        elif kind == kinds.COMPARE:
            r[action.d] = compared(cast(cython.int, x), cast(cython.int, y))
        elif kind == kinds.COMPARE_UNSIGNED:
            r[action.d] = compared(x, y)
        elif kind == kinds.LOAD_BYTE:
            if refused(action, address, READABLE):
                break
            r[action.d], r[action.c] = memory[address], address
        elif kind == kinds.LOAD_HALF:
            if refused(action, address, READABLE):
                break
            at = memory + address
            r[action.d], r[action.c] = cast(cython.ushort, at[0] << 8 | at[1]), address
        elif kind == kinds.LOAD_SIGNED_HALF:
            if refused(action, address, READABLE):
                break
            at = memory + address
            r[action.d], r[action.c] = cast(cython.short, at[0] << 8 | at[1]), address
        elif kind == kinds.LOAD_WORD:
            if refused(action, address, READABLE):
                break
            r[action.d], r[action.c] = read_word(memory + address), address
        elif kind == kinds.LOAD_SINGLE:
            if refused(action, address, READABLE):
                break
            cpu.f[action.d].bits, r[action.c] = widen(read_word(memory + address)), address
        elif kind == kinds.LOAD_DOUBLE:
            if refused(action, address, READABLE):
                break
            at = memory + address
            cpu.f[action.d].bits = cast(ulonglong, read_word(at)) << 32 | read_word(at + 4)
            r[action.c] = address
        elif kind == kinds.STORE_BYTE:
            if refused(action, address, WRITABLE):
                break
            memory[address], r[action.c] = r[action.d], address
        elif kind == kinds.STORE_HALF:
            if refused(action, address, WRITABLE):
                break
            at = memory + address
            at[0], at[1], r[action.c] = r[action.d] >> 8, r[action.d], address
        elif kind == kinds.STORE_WORD:
            if refused(action, address, WRITABLE):
                break
            write_word(memory + address, r[action.d])
            r[action.c] = address
        elif kind == kinds.STORE_SINGLE:
            if refused(action, address, WRITABLE):
                break
            write_word(memory + address, narrow(cpu.f[action.d].bits))
            r[action.c] = address
        elif kind == kinds.STORE_DOUBLE:
            if refused(action, address, WRITABLE):
                break
            wide = cpu.f[action.d].bits
            write_word(memory + address, wide >> 32)
            write_word(memory + address + 4, wide)
            r[action.c] = address
        elif kind in (
            kinds.LOAD_REVERSED,
            kinds.LOAD_MULTIPLE,
            kinds.STORE_LOW_WORD,
            kinds.STORE_REVERSED,
            kinds.STORE_MULTIPLE,
            kinds.ZERO_LINE,
        ):
            if not other_access(action, address):
                break
        elif kind == kinds.TOUCH_LINE:
            if program.pages[address // PAGE] & READABLE:
                use_data(address, action.number)
        elif kind == kinds.FLOAT_ADD:
            b: cython.double = cpu.f[action.b].value
            deliver(action, cpu.f[action.a].value + (-b if action.mode & SUBTRACTS else b))
        elif kind == kinds.FLOAT_MULTIPLY:
            deliver(action, cpu.f[action.a].value * cpu.f[action.b].value)
        elif kind == kinds.FLOAT_DIVIDE:
            deliver(action, cpu.f[action.a].value / cpu.f[action.b].value)
        elif kind == kinds.FLOAT_MULTIPLY_ADD:
            deliver(action, multiply_add(action))
        elif kind == kinds.FLOAT_MOVE:
            wide = cpu.f[action.b].bits << 1 >> 1 if action.mode & ABSOLUTE else cpu.f[action.b].bits
            cpu.f[action.d].bits = wide ^ cast(ulonglong, action.mode & NEGATES != 0) << 63
        elif kind == kinds.FLOAT_COMPARE:
            r[action.d] = compare_floats(action)
        elif kind == kinds.FLOAT_OTHER:
            other_float(action)
        elif kind == kinds.BRANCH:
            r[action.d] = block.end
            return y >> 2 << 2
        elif kind == kinds.BRANCH_IF_SET:
            r[action.d] = block.end
            return y >> 2 << 2 if x & action.c else block.end
        elif kind == kinds.BRANCH_IF_CLEAR:
            r[action.d] = block.end
            return block.end if x & action.c else y >> 2 << 2
        elif kind == kinds.BRANCH_COUNTING:
            r[action.d] = block.end
            r[CTR] -= 1
            holds: bint = action.mode & 16 or (x & action.c != 0) == (action.mode & 8 != 0)
            return y >> 2 << 2 if holds and (r[CTR] == 0) == (action.mode & 2 != 0) else block.end
        elif kind == kinds.ASK_PYTHON:
            return block.end
        else:
            r[action.d] = other_integer(action, x, y)
        action += 1
    return block.address + 4 * action.number
