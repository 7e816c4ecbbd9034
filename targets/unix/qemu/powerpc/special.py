"""The instructions that are too rare to be worth compiling."""

import signal

from .constants import CARRY, CR, LINE, SUMMARY, XER
from .instructions import signed, split
from .machine import PowerMachine
from .stops import Unserved

VERSION_604E = 0x00090204
XER_NUMBER, VERSION_NUMBER, TIME_BASE_NUMBERS = 1, 287, (268, 269)
CYCLES_A_TICK = 16  # the time base moves every four cycles of the bus
OVERFLOW = 1 << 30  # in XER


def execute(machine: PowerMachine, word: int) -> int | None:
    """Gives the signal that the instruction raises, if it does."""
    primary, d, a, b, extended = split(word)
    r, special = machine.r, b << 5 | a
    address = r[a] if a else 0
    if primary == 3 or (primary, extended) == (31, 4):  # twi, tw
        return signal.SIGTRAP if _traps(d, r[a], signed(word, 16) % 2**32 if primary == 3 else r[b]) else None
    if primary != 31:
        raise _unknown(word)
    if extended == 982:  # icbi
        machine.blocks.recheck((address + r[b]) % 2**32 // LINE * LINE, LINE)
    elif extended in (597, 725):  # lswi, stswi
        _move_string(machine, d, address, b or 32, stores=extended == 725)
    elif extended in (533, 661):  # lswx, stswx
        _move_string(machine, d, (address + r[b]) % 2**32, r[XER] & 127, stores=extended == 661)
    elif extended == 512:  # mcrxr
        r[CR + d // 4] = r[SUMMARY] << 3 | r[XER] >> 28 | r[CARRY] << 1
        r[SUMMARY], r[XER], r[CARRY] = 0, r[XER] & ~OVERFLOW, 0
    elif (extended, special) == (339, XER_NUMBER):
        r[d] = r[SUMMARY] << 31 | r[XER] | r[CARRY] << 29
    elif (extended, special) == (467, XER_NUMBER):
        r[SUMMARY], r[XER], r[CARRY] = r[d] >> 31, r[d] & (OVERFLOW | 127), r[d] >> 29 & 1
    elif (extended, special) == (339, VERSION_NUMBER):
        r[d] = VERSION_604E
    elif extended in (339, 371) and special in TIME_BASE_NUMBERS:
        r[d] = (machine.time_base_cycles() // CYCLES_A_TICK >> 32 * (special & 1)) % 2**32
    else:
        _with_overflow(r, word)
    return None


def _unknown(word: int) -> Unserved:
    return Unserved(f"uses the instruction {word:#010x}, which the 604e model lacks")


def _traps(conditions: int, x: int, y: int) -> bool:
    holds = [x > y, x < y, x == y, signed(x) > signed(y), signed(x) < signed(y)]
    return any(conditions >> bit & 1 and holds[bit] for bit in range(5))


def _move_string(machine: PowerMachine, first: int, address: int, size: int, stores: bool) -> None:
    for offset in range(0, size, 4):
        register, length = (first + offset // 4) % 32, min(4, size - offset)
        if stores:
            machine.memory.write(address + offset, machine.r[register].to_bytes(4)[:length])
        else:
            machine.r[register] = int.from_bytes(
                machine.memory.read(address + offset, length).ljust(4, b"\0")
            )


def _with_overflow(r: memoryview, word: int) -> None:
    """The forms of arithmetic that record an overflow, such as addo."""
    _, d, a, b, extended = split(word)
    x, y, carry, plain_form = signed(r[a]), signed(r[b]), r[CARRY], extended - 512
    sums = {  # three terms, and whether the carry is set
        8: (~x, y, 1, True),
        10: (x, y, 0, True),
        40: (~x, y, 1, False),
        104: (~x, 0, 1, False),
        136: (~x, y, carry, True),
        138: (x, y, carry, True),
        200: (~x, 0, carry, True),
        202: (x, 0, carry, True),
        232: (~x, -1, carry, True),
        234: (x, -1, carry, True),
        266: (x, y, 0, False),
    }
    if plain_form in sums:
        *terms, carries = sums[plain_form]
        exact = sum(terms)
        if carries:
            r[CARRY] = sum(term % 2**32 for term in terms) >> 32
    elif plain_form == 235:
        exact = x * y
    elif plain_form == 491:  # a division by zero overflows, and leaves the dividend
        exact = int(x / y) if y else x + 2**32
    elif plain_form == 459:
        exact = signed(r[a] // r[b]) if y else x + 2**32
    else:
        raise _unknown(word)
    result = signed(exact)
    r[d] = exact % 2**32
    r[XER] = r[XER] & ~OVERFLOW | OVERFLOW * (result != exact)
    r[SUMMARY] |= result != exact
    if word & 1:
        r[CR] = (8 if result < 0 else 4 if result else 2) | r[SUMMARY]
