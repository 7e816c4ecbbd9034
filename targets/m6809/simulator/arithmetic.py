"""Results and their flags. A flag that the data sheet calls undefined is left alone, except DAA's V."""

from collections.abc import Callable

from retrobench.targets.m6809.simulator.core import Core, Num


def test8(core: Core, value: Num) -> Num:
    core.n = core.z = value
    core.v = 0
    return value


def test16(core: Core, value: Num) -> Num:
    core.n, core.z, core.v = value >> 8, value, 0
    return value


def add8(core: Core, left: Num, right: Num, carry: Num = 0) -> Num:
    total = left + right + carry
    result = core.n = core.z = total & 0xFF
    core.v, core.c, core.h = (left ^ result) & (right ^ result), total > 0xFF, left ^ right ^ result
    return result


def subtract8(core: Core, left: Num, right: Num, borrow: Num = 0) -> Num:
    right_and_borrow = right + borrow
    result = core.n = core.z = left - right_and_borrow & 0xFF
    core.v, core.c = (left ^ right) & (left ^ result), left < right_and_borrow
    return result


def add16(core: Core, left: Num, right: Num) -> Num:
    total = left + right
    result = test16(core, total & 0xFFFF)
    core.v, core.c = (left >> 8 ^ core.n) & (right >> 8 ^ core.n), total > 0xFFFF
    return result


def subtract16(core: Core, left: Num, right: Num) -> Num:
    result = test16(core, left - right & 0xFFFF)
    core.v, core.c = (left >> 8 ^ right >> 8) & (left >> 8 ^ core.n), left < right
    return result


def decimal_adjust(core: Core) -> None:
    low = (core.h & 16 > 0) | (core.a & 15 > 9)
    core.c = core.c | (core.a > 0x99)
    core.a = test8(core, core.a + low * 0x06 + core.c * 0x60 & 0xFF)


def _complement(core: Core, value: Num) -> Num:
    core.c = 1
    return test8(core, value ^ 0xFF)


def _clear(core: Core, value: Num) -> Num:
    core.c = 0
    return test8(core, 0)


def _shift_right(core: Core, value: Num, top: Num) -> Num:
    core.c = value & 1
    core.n = core.z = value >> 1 | top
    return core.n


def _shift_left(core: Core, value: Num, bottom: Num) -> Num:
    core.n = core.z = value + value + bottom & 0xFF
    core.v, core.c = value ^ core.n, value > 127
    return core.n


def _step(core: Core, value: Num, step: int) -> Num:
    result = core.n = core.z = value + step & 0xFF
    core.v = (value ^ result) & (result if step > 0 else value)
    return result


UNARY: dict[str, Callable[[Core, Num], Num]] = {
    "neg": lambda core, value: subtract8(core, 0, value),
    "com": _complement,
    "lsr": lambda core, value: _shift_right(core, value, 0),
    "asr": lambda core, value: _shift_right(core, value, value & 0x80),
    "ror": lambda core, value: _shift_right(core, value, core.c * 0x80),
    "asl": lambda core, value: _shift_left(core, value, 0),
    "rol": lambda core, value: _shift_left(core, value, core.c),
    "dec": lambda core, value: _step(core, value, -1),
    "inc": lambda core, value: _step(core, value, 1),
    "tst": test8,
    "clr": _clear,
}

Binary = Callable[[Core, Num, Num], Num]
BINARY8: dict[str, Binary] = {
    "ld": lambda core, left, right: test8(core, right),
    "add": add8,
    "adc": lambda core, left, right: add8(core, left, right, core.c),
    "sub": subtract8,
    "cmp": subtract8,
    "sbc": lambda core, left, right: subtract8(core, left, right, core.c),
    "and": lambda core, left, right: test8(core, left & right),
    "bit": lambda core, left, right: test8(core, left & right),
    "or": lambda core, left, right: test8(core, left | right),
    "eor": lambda core, left, right: test8(core, left ^ right),
}
BINARY16: dict[str, Binary] = {
    "ld": lambda core, left, right: test16(core, right),
    "add": add16,
    "sub": subtract16,
    "cmp": subtract16,
}
