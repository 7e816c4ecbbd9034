"""Floating point, to the bit. The host does the arithmetic, in the program's rounding mode."""

import cython
from cython import cast, double, uint, ulonglong
from cython.cimports import host
from cython.cimports.libc.math import fabs, fma, fmaf, llrint, sqrt

from ..constants import (
    FP_INEXACT,
    FP_INVALID,
    FP_INVALID_CAUSES,
    FP_OVERFLOW,
    FP_SOFTWARE,
    FP_UNDERFLOW,
    FP_ZERO_DIVIDE,
    FPR,
    FPSCR,
    NEGATES,
    SINGLE,
    SUBTRACTS,
)
from .state import CoreAction, Double, Single, cpu


@cython.cfunc
def set_rounding(mode: uint) -> cython.void:
    if mode < 2:
        host.fesetround(host.FE_TOWARDZERO if mode else host.FE_TONEAREST)
    else:
        host.fesetround(host.FE_UPWARD if mode == 2 else host.FE_DOWNWARD)


@cython.cfunc
def collect_exceptions() -> cython.void:
    """Add the exceptions that the host has noted to the status register."""
    noted: cython.int = host.fetestexcept(host.FE_ALL_EXCEPT)
    raised: uint = FP_INEXACT if noted & host.FE_INEXACT else 0
    raised |= FP_ZERO_DIVIDE if noted & host.FE_DIVBYZERO else 0
    raised |= FP_UNDERFLOW if noted & host.FE_UNDERFLOW else 0
    raised |= FP_OVERFLOW if noted & host.FE_OVERFLOW else 0
    raised |= FP_INVALID | FP_SOFTWARE if noted & host.FE_INVALID else 0
    if raised:
        cpu.r[FPSCR] |= raised | cast(uint, 1) << 31


@cython.cfunc
def write_status(value: uint, mask: uint) -> cython.void:
    collect_exceptions()
    host.feclearexcept(host.FE_ALL_EXCEPT)
    status: uint = (cpu.r[FPSCR] & ~mask | value & mask) & ~FP_INVALID
    cpu.r[FPSCR] = status | (FP_INVALID if status & FP_INVALID_CAUSES else 0)
    set_rounding(status & 3)


@cython.cfunc
def not_a_number(action: cython.pointer[CoreAction]) -> ulonglong:
    """The bits of a result that is a NaN: the first operand that is one, made quiet, or else a new one."""
    bits: ulonglong = cast(ulonglong, 0x7FF) << 52
    operand: uint
    for operand in (action.c, action.b, action.a):
        if cpu.f[operand].value != cpu.f[operand].value:
            bits = cpu.f[operand].bits
    bits |= cast(ulonglong, 1) << 51
    return bits >> 29 << 29 if action.mode & SINGLE else bits


@cython.cfunc
@cython.inline
def deliver(action: cython.pointer[CoreAction], result: double) -> cython.void:
    if action.mode & SINGLE:
        result = cast(cython.float, result)
    if result != result:
        cpu.f[action.d].bits = not_a_number(action)
    else:
        cpu.f[action.d].value = -result if action.mode & NEGATES else result


@cython.cfunc
@cython.inline
def multiply_add(action: cython.pointer[CoreAction]) -> double:
    a: double = cpu.f[action.a].value
    c: double = cpu.f[action.c].value
    b: double = -cpu.f[action.b].value if action.mode & SUBTRACTS else cpu.f[action.b].value
    if not action.mode & SINGLE:
        return fma(a, c, b)
    # The product of two singles is exact in a double. Rounding the sum twice goes wrong only if the first
    # rounding leaves it halfway between two singles, which the low bits show unless it is subnormal.
    total = cython.declare(Double)
    total.value = a * c + b
    if total.bits & 0x1FFFFFFF == 0x10000000 or 0 < total.bits << 1 < cast(ulonglong, 897) << 53:
        return fmaf(a, c, b)
    return total.value


@cython.cfunc
@cython.inline
def compare_floats(action: cython.pointer[CoreAction]) -> uint:
    a: double = cpu.f[action.a].value
    b: double = cpu.f[action.b].value
    if a == a and b == b:
        return (a < b) << 3 | (a > b) << 2 | (a == b) << 1
    if action.mode:  # fcmpo
        cpu.r[FPSCR] |= FP_INVALID | FP_SOFTWARE
    return 1


@cython.cfunc
@cython.inline
def widen(bits: uint) -> ulonglong:
    """A single's bits as a double's. A NaN keeps all of its own, even if it is a signalling one."""
    if bits >> 23 & 255 == 255:
        return cast(ulonglong, bits >> 30) << 62 | cast(ulonglong, 7) << 59 | cast(ulonglong, bits << 2) << 27
    single = cython.declare(Single)
    wide = cython.declare(Double)
    single.bits = bits
    wide.value = single.value
    return wide.bits


@cython.cfunc
@cython.inline
def narrow(bits: ulonglong) -> uint:
    """A double's bits as a single's. A store cuts them off, and does not round."""
    exponent: uint = bits >> 52 & 0x7FF
    if exponent > 896:
        return bits >> 62 << 30 | bits >> 29 & 0x3FFFFFFF
    sign: uint = bits >> 63 << 31
    if exponent < 874:
        return sign
    return sign | (bits << 12 >> 12 | cast(ulonglong, 1) << 52) >> 926 - exponent


@cython.cfunc
def to_integer(value: double, truncates: cython.bint) -> cython.longlong:
    if value == value and fabs(value) < 4e9:
        whole: cython.longlong = cast(cython.longlong, value) if truncates else llrint(value)
        if whole == cast(cython.int, whole):
            return whole
    cpu.r[FPSCR] |= FP_INVALID | FP_SOFTWARE
    return 0x7FFFFFFF if value == value and value > 0 else -0x7FFFFFFF - 1


@cython.cfunc
def other_float(action: cython.pointer[CoreAction]) -> cython.void:
    word: uint = action.value
    extended: uint = word >> 1 & 1023
    b: double = cpu.f[action.b].value
    field: uint
    if extended % 32 == 23:  # fsel
        a: double = cpu.f[action.a].value
        cpu.f[action.d].bits = cpu.f[action.c if a == a and a >= 0 else action.b].bits
    elif extended % 32 == 24:  # fres
        deliver(action, 1 / b)
    elif extended % 32 == 26:  # frsqrte
        deliver(action, 1 / sqrt(b))
    elif extended == 12:  # frsp
        cpu.f[action.d].value = cast(cython.float, b)
    elif extended < 16:  # fctiw, fctiwz
        cpu.f[action.d].bits = to_integer(b, extended == 15)
    elif extended == 583:  # mffs
        collect_exceptions()
        cpu.f[action.d].bits = cpu.r[FPSCR]
    elif extended == 711:  # mtfsf
        mask: uint = 0
        for field in range(8):
            mask |= (word >> 17 + field & 1) * 15 << 4 * field
        write_status(cpu.f[FPR + (word >> 11 & 31)].bits, mask)
    elif extended == 134:  # mtfsfi
        field = 7 - (word >> 23 & 7)
        write_status((word >> 12 & 15) << 4 * field, cast(uint, 15) << 4 * field)
    else:  # mtfsb1, mtfsb0
        write_status(-1 if extended == 38 else 0, cast(uint, 1) << 31 - (word >> 21 & 31))
