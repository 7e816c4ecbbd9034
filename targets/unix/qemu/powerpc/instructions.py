"""The 604e's user instructions: what each does, and what it needs of the pipeline.

docs/604e-model.md gives the sources of the latencies.
"""

from collections import namedtuple
from functools import cache

from . import kinds
from .constants import (
    ABSOLUTE,
    ASKS,
    BRANCH_UNIT,
    CALLS,
    CARRY,
    COMPLEX,
    CONDITION_UNIT,
    CONDITIONAL,
    CR,
    CTR,
    DIVIDES,
    FLOAT,
    FPR,
    INDIRECT,
    LOAD_STORE,
    LOADS,
    LR,
    NEGATES,
    NOWHERE,
    RETURNS,
    SERIALISED,
    SIMPLE,
    SINGLE,
    SUBTRACTS,
    ZERO,
)

# `blocks` is the number of cycles after the first in which the unit takes nothing else.
Cost = namedtuple("Cost", "unit latency blocks traits", defaults=(0, 0))
# The fields of these two are those of the core's structs, in core/state.py.
Action = namedtuple("Action", "kind d a b c mode value", defaults=(NOWHERE, ZERO, ZERO, ZERO, 0, 0))
Needs = namedtuple(
    "Needs",
    "cost reads stored writes updates",
    defaults=((ZERO, ZERO, ZERO), ZERO, (NOWHERE, NOWHERE), NOWHERE),
)
# A relative branch's constant is still to be added to its address. `ending` is 0 unless it ends a block.
PowerInstruction = namedtuple("PowerInstruction", "actions needs ending relative", defaults=(0, False))

QUICK = Cost(SIMPLE, 1)
CARRIED = Cost(SIMPLE, 1, 0, SERIALISED)
PRODUCT = Cost(COMPLEX, 2)
QUOTIENT = Cost(COMPLEX, 20, 18, DIVIDES)
MOVE_TO, MOVE_FROM = Cost(COMPLEX, 2), Cost(COMPLEX, 3)
LOAD, FLOAT_LOAD, STORE = Cost(LOAD_STORE, 2, 0, LOADS), Cost(LOAD_STORE, 3, 0, LOADS), Cost(LOAD_STORE, 3)
FLOATING = Cost(FLOAT, 3)
SINGLE_QUOTIENT, DOUBLE_QUOTIENT = Cost(FLOAT, 18, 17, DIVIDES), Cost(FLOAT, 32, 31, DIVIDES)
JUMP = Cost(BRANCH_UNIT, 1)
ENDS = 1 << 8  # an ending with nothing else to say about it

# Each row is a kind, the fields of the result and of the two operands, and a cost. See `_fields`.
IMMEDIATE = {
    7: (kinds.MULTIPLY, "d a signed", PRODUCT),  # mulli
    8: (kinds.SUBTRACT_CARRYING, "d a signed", QUICK),  # subfic
    10: (kinds.COMPARE_UNSIGNED, "field a unsigned", QUICK),  # cmpli
    11: (kinds.COMPARE, "field a signed", QUICK),  # cmpi
    12: (kinds.ADD_CARRYING, "d a signed", QUICK),  # addic
    13: (kinds.ADD_CARRYING, "d a signed", QUICK),  # addic.
    14: (kinds.ADD, "d base signed", QUICK),  # addi
    15: (kinds.ADD, "d base high", QUICK),  # addis
    24: (kinds.OR, "a d unsigned", QUICK),  # ori
    25: (kinds.OR, "a d high", QUICK),  # oris
    26: (kinds.XOR, "a d unsigned", QUICK),  # xori
    27: (kinds.XOR, "a d high", QUICK),  # xoris
    28: (kinds.AND, "a d unsigned", QUICK),  # andi.
    29: (kinds.AND, "a d high", QUICK),  # andis.
}
RECORDING_IMMEDIATE = (13, 28, 29)
ARITHMETIC = {  # with 512 added to its number, each also records an overflow
    8: (kinds.SUBTRACT_CARRYING, "d a b", QUICK),  # subfc
    10: (kinds.ADD_CARRYING, "d a b", QUICK),  # addc
    40: (kinds.SUBTRACT, "d a b", QUICK),  # subf
    104: (kinds.SUBTRACT, "d a 0", QUICK),  # neg
    136: (kinds.SUBTRACT_CARRYING, "d a b", CARRIED),  # subfe
    138: (kinds.ADD_CARRYING, "d a b", CARRIED),  # adde
    200: (kinds.SUBTRACT_CARRYING, "d a 0", CARRIED),  # subfze
    202: (kinds.ADD_CARRYING, "d a 0", CARRIED),  # addze
    232: (kinds.SUBTRACT_CARRYING, "d a -1", CARRIED),  # subfme
    234: (kinds.ADD_CARRYING, "d a -1", CARRIED),  # addme
    235: (kinds.MULTIPLY, "d a b", PRODUCT),  # mullw
    266: (kinds.ADD, "d a b", QUICK),  # add
    459: (kinds.DIVIDE_UNSIGNED, "d a b", QUOTIENT),  # divwu
    491: (kinds.DIVIDE, "d a b", QUOTIENT),  # divw
}
REGISTER: dict[int, tuple[int, str, Cost]] = ARITHMETIC | {
    0: (kinds.COMPARE, "field a b", QUICK),  # cmp
    11: (kinds.MULTIPLY_HIGH_UNSIGNED, "d a b", PRODUCT),  # mulhwu
    24: (kinds.SHIFT_LEFT, "a d b", QUICK),  # slw
    26: (kinds.LEADING_ZEROS, "a d 0", QUICK),  # cntlzw
    28: (kinds.AND, "a d b", QUICK),  # and
    32: (kinds.COMPARE_UNSIGNED, "field a b", QUICK),  # cmpl
    75: (kinds.MULTIPLY_HIGH, "d a b", PRODUCT),  # mulhw
    316: (kinds.XOR, "a d b", QUICK),  # xor
    444: (kinds.OR, "a d b", QUICK),  # or
    536: (kinds.SHIFT_RIGHT, "a d b", QUICK),  # srw
    792: (kinds.SHIFT_RIGHT_SIGNED, "a d b", QUICK),  # sraw
    824: (kinds.SHIFT_RIGHT_SIGNED, "a d count", QUICK),  # srawi
    922: (kinds.EXTEND_SIGN, "a d 16", QUICK),  # extsh
    954: (kinds.EXTEND_SIGN, "a d 24", QUICK),  # extsb
}
TRUTH_TABLES = {60: 0b0100, 124: 0b0001, 284: 0b1001, 412: 0b1101, 476: 0b0111}  # andc nor eqv orc nand
CONDITION_OPERATIONS = (33, 129, 193, 225, 257, 289, 417, 449)  # the top bits are the truth table
TRANSFERS = {  # by primary opcode. The next one up also updates its base register.
    32: (kinds.LOAD_WORD, LOAD),
    34: (kinds.LOAD_BYTE, LOAD),
    36: (kinds.STORE_WORD, STORE),
    38: (kinds.STORE_BYTE, STORE),
    40: (kinds.LOAD_HALF, LOAD),
    42: (kinds.LOAD_SIGNED_HALF, LOAD),
    44: (kinds.STORE_HALF, STORE),
    48: (kinds.LOAD_SINGLE, FLOAT_LOAD),
    50: (kinds.LOAD_DOUBLE, FLOAT_LOAD),
    52: (kinds.STORE_SINGLE, STORE),
    54: (kinds.STORE_DOUBLE, STORE),
}
OTHER_TRANSFERS = {  # a kind, a cost and a mode
    20: (kinds.LOAD_WORD, LOAD, 0),  # lwarx
    150: (kinds.STORE_WORD, STORE, 0),  # stwcx.
    534: (kinds.LOAD_REVERSED, LOAD, 4),  # lwbrx
    662: (kinds.STORE_REVERSED, STORE, 4),  # stwbrx
    790: (kinds.LOAD_REVERSED, LOAD, 2),  # lhbrx
    918: (kinds.STORE_REVERSED, STORE, 2),  # sthbrx
    983: (kinds.STORE_LOW_WORD, STORE, 0),  # stfiwx
    1014: (kinds.ZERO_LINE, STORE, 0),  # dcbz
}
FLOAT_TRANSFERS = (
    kinds.LOAD_SINGLE,
    kinds.LOAD_DOUBLE,
    kinds.STORE_SINGLE,
    kinds.STORE_DOUBLE,
    kinds.STORE_LOW_WORD,
)
CACHE_HINTS = (54, 86, 854)  # dcbst dcbf eieio
MULTIPLY_ADDS = {28: SUBTRACTS, 29: 0, 30: SUBTRACTS | NEGATES, 31: NEGATES}
FLOAT_MOVES = {40: NEGATES, 72: 0, 136: ABSOLUTE | NEGATES, 264: ABSOLUTE}  # fneg fmr fnabs fabs


def split(word: int) -> tuple[int, int, int, int, int]:
    """The primary opcode, the three register fields and the extended opcode."""
    return word >> 26, word >> 21 & 31, word >> 16 & 31, word >> 11 & 31, word >> 1 & 1023


def signed(value: int, bits: int = 32) -> int:
    value &= (1 << bits) - 1
    return value - (1 << bits) if value >> (bits - 1) else value


@cache
def decode(word: int) -> PowerInstruction:
    primary, d, a, b, extended = split(word)
    if primary in IMMEDIATE:
        return _integer(word, *IMMEDIATE[primary], records=primary in RECORDING_IMMEDIATE)
    if primary & ~1 in TRANSFERS:
        return _transfer(word, *TRANSFERS[primary & ~1], indexed=False, updates=primary & 1)
    if primary in (46, 47):  # lmw and stmw move a word a cycle
        kind, traits = (kinds.LOAD_MULTIPLE, LOADS) if primary == 46 else (kinds.STORE_MULTIPLE, 0)
        needs = Needs(Cost(LOAD_STORE, 34 - d, 32 - d, traits), (a or ZERO, ZERO, ZERO))
        return PowerInstruction([Action(kind, d, a or ZERO, c=NOWHERE, value=signed(word, 16))], needs)
    if primary in (20, 21, 23):
        return _rotation(word)
    if primary in (16, 18) or (primary == 19 and extended in (16, 528)):
        return _branch(word)
    if primary == 19 and extended == 150:  # isync
        return PowerInstruction([], Needs(CARRIED))
    if primary == 19 and extended == 0:  # mcrf
        return _plain(Action(kinds.ADD, CR + d // 4, CR + a // 4), Cost(CONDITION_UNIT, 2))
    if primary == 19 and extended in CONDITION_OPERATIONS:
        action = Action(kinds.CONDITION_LOGIC, CR + d // 4, CR + a // 4, CR + b // 4, 0, extended >> 5, word)
        return _plain(action, Cost(CONDITION_UNIT, 2))
    if primary == 31:
        return _opcode_31(word)
    if primary in (59, 63):
        return _floating(word)
    return _special(Needs(QUICK))


def _special(needs: Needs) -> PowerInstruction:
    return PowerInstruction([Action(kinds.ASK_PYTHON)], needs, ASKS)


def _plain(action: Action, cost: Cost, records: int = 0, also_reads: int = ZERO) -> PowerInstruction:
    """One action. With `records`, its result is also compared with zero."""
    actions = [action, Action(kinds.COMPARE, CR, action.d)] if records else [action]
    writes = (action.d, CR if records else NOWHERE)
    return PowerInstruction(actions, Needs(cost, (action.a, action.b, also_reads), ZERO, writes))


def _fields(word: int, names: str) -> tuple[int, int, int, int]:
    """The registers d, a and b of an action, and its constant."""
    _, d, a, b, _ = split(word)
    result, first, second = names.split()
    registers = {"d": d, "a": a, "base": a or ZERO, "field": CR + d // 4}
    if second == "b":
        return registers[result], registers[first], b, 0
    values = {"signed": signed(word, 16), "unsigned": word & 0xFFFF, "high": word << 16, "count": b}
    return registers[result], registers[first], ZERO, values[second] if second in values else int(second)


def _integer(word: int, kind: int, names: str, cost: Cost, records: int) -> PowerInstruction:
    d, a, b, value = _fields(word, names)
    if cost is CARRIED:
        return _plain(Action(kind, d, a, b, CARRY, 0, value), cost, records)
    return _plain(Action(kind, d, a, b, ZERO, int(kind == kinds.SUBTRACT_CARRYING), value), cost, records)


def _transfer(
    word: int, kind: int, cost: Cost, mode: int = 0, *, indexed: bool, updates: int
) -> PowerInstruction:
    _, d, a, b, _ = split(word)
    data = FPR + d if kind in FLOAT_TRANSFERS else d
    index, offset = (b, 0) if indexed else (ZERO, signed(word, 16))
    action = Action(kind, data, a or ZERO, index, a if updates else NOWHERE, mode, offset)
    stored, loaded = (data, NOWHERE) if cost is STORE else (ZERO, data)
    return PowerInstruction(
        [action], Needs(cost, (action.a, index, ZERO), stored, (loaded, NOWHERE), action.c)
    )


def _rotation(word: int) -> PowerInstruction:
    primary, d, a, b, _ = split(word)
    first, last = word >> 6 & 31, word >> 1 & 31
    mask = 0xFFFFFFFF >> first ^ 0x7FFFFFFF >> last
    if first > last:
        mask = ~mask
    if primary == 23:
        return _plain(Action(kinds.ROTATE_BY_REGISTER, a, d, b, value=mask), QUICK, word & 1)
    if primary == 20:
        return _plain(Action(kinds.INSERT, a, d, c=b, value=mask), QUICK, word & 1, also_reads=a)
    return _plain(Action(kinds.ROTATE, a, d, c=b, value=mask), QUICK, word & 1)


def _branch(word: int) -> PowerInstruction:
    primary, options, bit, _, extended = split(word)
    target, offset = ZERO, signed(word & ~3, 26 if primary == 18 else 16)
    if primary == 19:
        target, offset = LR if extended == 16 else CTR, 0
    tested = ZERO if primary == 18 or options & 16 else CR + bit // 4
    counter = ZERO if primary == 18 or options & 4 else CTR
    link = LR if word & 1 else NOWHERE
    kind = kinds.BRANCH
    if counter == CTR:
        kind = kinds.BRANCH_COUNTING
    elif tested != ZERO:
        kind = kinds.BRANCH_IF_SET if options & 8 else kinds.BRANCH_IF_CLEAR
    ending = ENDS | CONDITIONAL * (kind != kinds.BRANCH) | INDIRECT * (target != ZERO)
    ending |= CALLS if link == LR else RETURNS * (target == LR)
    action = Action(kind, link, tested, target, 8 >> bit % 4, options, offset)
    needs = Needs(JUMP, (tested, counter, target), ZERO, (CTR if counter == CTR else NOWHERE, link))
    return PowerInstruction([action], needs, ending, relative=primary != 19 and not word & 2)


def _opcode_31(word: int) -> PowerInstruction:
    _, d, a, b, extended = split(word)
    plain_form = 32 + extended // 32  # the indexed loads and stores are in the order of the plain ones
    if extended in REGISTER:
        return _integer(word, *REGISTER[extended], records=word & 1)
    if extended % 32 == 23 and plain_form & ~1 in TRANSFERS:
        return _transfer(word, *TRANSFERS[plain_form & ~1], indexed=True, updates=plain_form & 1)
    if extended in OTHER_TRANSFERS:
        instruction = _transfer(word, *OTHER_TRANSFERS[extended], indexed=True, updates=False)
        if extended == 150:  # with one thread, a conditional store always succeeds
            instruction.actions.append(Action(kinds.COMPARE, CR))
        return instruction
    if extended in TRUTH_TABLES:
        return _plain(Action(kinds.LOGIC, a, d, b, mode=TRUTH_TABLES[extended]), QUICK, word & 1)
    if extended in (339, 467) and b == 0 and a in (8, 9):
        special = LR if a == 8 else CTR
        if extended == 339:
            return _plain(Action(kinds.ADD, d, special), MOVE_FROM)
        return _plain(Action(kinds.ADD, special, d), MOVE_TO)
    if extended == 19:  # mfcr waits for the two fields that compilers use
        return _plain(Action(kinds.READ_CONDITIONS, d, CR, CR + 7), MOVE_FROM)
    if extended == 144:  # mtcrf
        return _plain(Action(kinds.WRITE_CONDITIONS, a=d, mode=word >> 12 & 255), Cost(SIMPLE, 2))
    if extended in (246, 278):  # dcbtst and dcbt fetch a line as a store does, without waiting for it
        return _plain(Action(kinds.TOUCH_LINE, NOWHERE, a or ZERO, b), STORE)
    if extended in CACHE_HINTS:
        return PowerInstruction([], Needs(STORE, (a or ZERO, b, ZERO)))
    if extended == 598:  # sync
        return PowerInstruction([], Needs(Cost(LOAD_STORE, 35, 0, SERIALISED)))
    if extended in (597, 725):  # lswi and stswi move a word a cycle
        words = ((b or 32) + 3) // 4
        return _special(Needs(Cost(LOAD_STORE, 2 + words, words), (a or ZERO, ZERO, ZERO)))
    if extended - 512 in ARITHMETIC:
        return _special(_integer(word, *REGISTER[extended - 512], records=word & 1).needs)
    return _special(Needs(QUICK))


def _floating(word: int) -> PowerInstruction:
    primary, d, a, b, extended = split(word)
    d, a, b, c = FPR + d, FPR + a, FPR + b, FPR + (word >> 6 & 31)
    single, short = SINGLE * (primary == 59), extended % 32
    cost = FLOATING
    if short == 18:
        cost = SINGLE_QUOTIENT if single else DOUBLE_QUOTIENT
        action = Action(kinds.FLOAT_DIVIDE, d, a, b, ZERO, single)
    elif short in (20, 21):
        action = Action(kinds.FLOAT_ADD, d, a, b, ZERO, single | SUBTRACTS * (short == 20))
    elif short == 25:
        action = Action(kinds.FLOAT_MULTIPLY, d, a, c, ZERO, single)
    elif short in MULTIPLY_ADDS:
        action = Action(kinds.FLOAT_MULTIPLY_ADD, d, a, b, c, single | MULTIPLY_ADDS[short])
    elif (primary, short) in ((59, 24), (63, 26)) or (primary == 63 and extended in (12, 14, 15)):
        action = Action(kinds.FLOAT_OTHER, d, ZERO, b, ZERO, single, word)  # fres frsqrte frsp fctiw fctiwz
    elif single:
        return _special(Needs(QUICK))
    elif short == 23:
        action = Action(kinds.FLOAT_OTHER, d, a, b, c, 0, word)  # fsel
    elif extended in FLOAT_MOVES:
        action = Action(kinds.FLOAT_MOVE, d, ZERO, b, ZERO, FLOAT_MOVES[extended])
    elif extended in (0, 32):
        action = Action(kinds.FLOAT_COMPARE, CR + (word >> 23 & 7), a, b, ZERO, int(extended == 32))
    elif extended in (38, 70, 134, 583, 711):  # mtfsb1 mtfsb0 mtfsfi mffs mtfsf
        action = Action(kinds.FLOAT_OTHER, d if extended == 583 else NOWHERE, value=word)
    else:
        return _special(Needs(QUICK))
    if word & 1:  # compilers never record a floating-point result
        return _special(Needs(QUICK))
    return _plain(action, cost, also_reads=action.c)
