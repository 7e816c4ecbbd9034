"""The opcode table, in the form that the interpreter looks things up in."""

from functools import cache
from typing import NamedTuple

from retrobench.targets.m6809 import opcodes
from retrobench.targets.m6809.opcodes import CONDITIONS, REGISTER_CODES_6309, Opcode

ROWS = 0x300  # the opcodes of the three pages
NATIVE = 0x400  # where the native mode's cycles start; each mode's postbytes follow its opcodes

# Where an instruction finds its operand.
NOWHERE, NEXT_1, NEXT_2, NEXT_4, DIRECT, EXTENDED, INDEXED, NEAR, FAR = range(9)
MASK_DIRECT, MASK_EXTENDED, MASK_INDEXED = range(9, 12)
_MODES = {
    "inherent": NOWHERE, "immediate16": NEXT_2, "immediate32": NEXT_4, "relative8": NEAR, "relative16": FAR,
    "direct": DIRECT, "extended": EXTENDED, "indexed": INDEXED,
    "mask_direct": MASK_DIRECT, "mask_extended": MASK_EXTENDED, "mask_indexed": MASK_INDEXED,
    "bit": MASK_DIRECT,
}  # fmt: skip

# The forms of an indexed operand. An illegal postbyte has none.
NO_FORM, OFFSET_5, OFFSET_0, OFFSET_8, OFFSET_16, BY_BYTE, BY_WORD, STEP_UP, STEP_DOWN = range(9)
PC_8, PC_16, ABSOLUTE = range(9, 12)
INDIRECT = 0x10
# form: (its number here, the step or the offset's register)
_FORMS = {
    "n5,r": (OFFSET_5, 0), ",r": (OFFSET_0, 0), "n8,r": (OFFSET_8, 0), "n16,r": (OFFSET_16, 0),
    ",r+": (STEP_UP, 1), ",r++": (STEP_UP, 2), ",-r": (STEP_DOWN, 1), ",--r": (STEP_DOWN, 2),
    ",w": (OFFSET_0, 0), "n16,w": (OFFSET_16, 0), ",w++": (STEP_UP, 2), ",--w": (STEP_DOWN, 2),
    "n8,pc": (PC_8, 0), "n16,pc": (PC_16, 0), "n16": (ABSOLUTE, 0),
    **{f"{name},r": (BY_BYTE, REGISTER_CODES_6309[name]) for name in "abef"},
    **{f"{name},r": (BY_WORD, REGISTER_CODES_6309[name]) for name in "dw"},
}  # fmt: skip

# What an instruction does.
ILLEGAL, LOAD_8, LOAD_16, STORE_8, STORE_16, COMBINE_8, COMBINE_16, MODIFY_8, MODIFY_16, MODIFY = range(10)
BRANCH, JUMP, CALL, RETURN, LEA, PUSH, PULL, MUL, ABX, SEX, TFR, EXG, NOP, DAA, ANDCC, ORCC = range(10, 26)
SWI, RTI, SYNC, CWAI, LDQ, STQ, SEXW, PUSH_W, PULL_W, MULD, DIVD, DIVQ, LDMD, BITMD = range(26, 40)
COMBINE_MASK, COMBINE_REGISTERS, COMBINE_BIT, STBT, TFM = range(40, 45)

# The kinds of COMBINE, then those of MODIFY. CMP and BIT only set the flags.
LD, ADD, ADC, SUB, SBC, AND, OR, EOR, CMP, BIT = range(10)
NEG, COM, LSR, ROR, ASR, ASL, ROL, DEC, INC, TST, CLR = range(11)
INVERTED = 0x10  # added to the kind of a COMBINE_BIT
_COMBINE = {
    "add": ADD, "adc": ADC, "sub": SUB, "sbc": SBC, "and": AND, "or": OR, "eor": EOR, "cmp": CMP, "bit": BIT,
}  # fmt: skip
_MODIFY = {
    "neg": NEG, "com": COM, "lsr": LSR, "ror": ROR, "asr": ASR, "asl": ASL, "rol": ROL,
    "dec": DEC, "inc": INC, "tst": TST, "clr": CLR,
}  # fmt: skip

# mnemonic: (action, kind). The kind of an SWI is the low byte of its vector.
_WHOLE = {
    "bra": (JUMP, 0), "lbra": (JUMP, 0), "jmp": (JUMP, 0), "bsr": (CALL, 0), "lbsr": (CALL, 0),
    "jsr": (CALL, 0), "rts": (RETURN, 0), "mul": (MUL, 0), "abx": (ABX, 0), "sex": (SEX, 0), "tfr": (TFR, 0),
    "exg": (EXG, 0), "nop": (NOP, 0), "daa": (DAA, 0), "andcc": (ANDCC, 0), "orcc": (ORCC, 0),
    "swi": (SWI, 0xFA), "swi2": (SWI, 0xF4), "swi3": (SWI, 0xF2), "rti": (RTI, 0), "sync": (SYNC, 0),
    "cwai": (CWAI, 0), "ldq": (LDQ, 0), "stq": (STQ, 0), "sexw": (SEXW, 0), "muld": (MULD, 0),
    "divd": (DIVD, 0), "divq": (DIVQ, 0), "ldmd": (LDMD, 0), "bitmd": (BITMD, 0), "tfm": (TFM, 0),
    "aim": (COMBINE_MASK, AND), "oim": (COMBINE_MASK, OR), "eim": (COMBINE_MASK, EOR),
    "tim": (COMBINE_MASK, BIT), "ldbt": (COMBINE_BIT, LD), "stbt": (STBT, 0),
    **{f"b{stem}": (COMBINE_BIT, _COMBINE[stem]) for stem in ("and", "or", "eor")},
    **{f"bi{stem}": (COMBINE_BIT, _COMBINE[stem] + INVERTED) for stem in ("and", "or", "eor")},
    **{f"{stem}r": (COMBINE_REGISTERS, kind) for stem, kind in _COMBINE.items()},
    **{stem: (MODIFY, kind) for stem, kind in _MODIFY.items()},
    **{f"b{name}": (BRANCH, kind) for kind, name in enumerate(CONDITIONS, 1)},
    **{f"lb{name}": (BRANCH, kind) for kind, name in enumerate(CONDITIONS, 1)},
}  # fmt: skip
# stem before a register's name: (action on 8 bits, action on 16 bits, kind)
_STEMS = {
    "ld": (LOAD_8, LOAD_16, 0), "st": (STORE_8, STORE_16, 0),
    "lea": (LEA, LEA, 0), "psh": (PUSH, PUSH, 0), "pul": (PULL, PULL, 0),
    **{stem: (COMBINE_8, COMBINE_16, kind) for stem, kind in _COMBINE.items()},
    **{stem: (MODIFY_8, MODIFY_16, kind) for stem, kind in _MODIFY.items()},
}  # fmt: skip


class Decoded(NamedTuple):
    modes: bytearray  # these four by opcode
    actions: bytearray
    kinds: bytearray
    registers: bytearray
    cycles: bytearray  # of opcodes and postbytes, in both modes
    forms: bytearray  # these three by postbyte
    bases: bytearray
    amounts: bytearray


def row_of(code: int) -> int:
    return code if code <= 0xFF else code - 0x0F00


@cache
def decoded(hitachi: bool) -> Decoded:
    table = Decoded(*map(bytearray, [ROWS] * 4 + [2 * NATIVE] + [0x100] * 3))
    for opcode in (opcodes.OPCODES_6309 if hitachi else opcodes.OPCODES).values():
        row = row_of(opcode.code)
        table.modes[row] = _MODES.get(opcode.mode, NEXT_1)
        table.actions[row], table.kinds[row], table.registers[row] = _meaning(opcode)
        table.cycles[row], table.cycles[NATIVE + row] = opcode.cycles, opcode.native
    for postbyte, indexed in (opcodes.INDEXED_6309 if hitachi else opcodes.INDEXED).items():
        form, table.amounts[postbyte] = _FORMS[indexed.form]
        table.forms[postbyte] = form + INDIRECT * indexed.indirect
        base = "w" if indexed.form in opcodes.W_FORMS else opcodes.INDEX_REGISTERS[postbyte >> 5 & 3]
        table.bases[postbyte] = REGISTER_CODES_6309[base]
        table.cycles[ROWS + postbyte] = indexed.extra_cycles
        table.cycles[NATIVE + ROWS + postbyte] = indexed.native_cycles
    return table


def _meaning(opcode: Opcode) -> tuple[int, int, int]:
    """Its action, kind and register."""
    name = opcode.mnemonic
    if name in _WHOLE:
        return *_WHOLE[name], 0
    if name in ("pshsw", "pshuw", "pulsw", "puluw"):
        return PUSH_W if name.startswith("psh") else PULL_W, 0, REGISTER_CODES_6309[name[3]]
    narrow, wide, kind = _STEMS[name[:-1]]
    register = REGISTER_CODES_6309[name[-1]]
    return narrow if register & 8 else wide, kind, register
