"""Every documented instruction of the MC6809 and the HD6309, with its size and cycles.

`cycles` is for a 6809, and for a 6309 in emulation mode; `native` is for a 6309 in native mode. The 6809's
are Motorola's, and the 6309's were measured on real chips: docs/simulator.md gives the sources.

An opcode's size and cycles are its least. To them add:
- in indexed mode, the extra bytes and cycles of `INDEXED[postbyte]`;
- for a push or pull, `stacked_bytes(mask)` cycles;
- for a long conditional branch that is taken, `LONG_BRANCH_TAKEN`, except in native mode;
- for an RTI that finds the E flag set, `RTI_ENTIRE`, and 2 more in native mode;
- for TFM, `TFM_BYTE` for each byte;
- for MULD, DIVD and DIVQ, a cycle for each negative operand, and for MULD's negative result.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

Mode = Literal[
    "inherent",
    "immediate8",
    "immediate16",
    "direct",
    "indexed",
    "extended",
    "relative8",
    "relative16",
    "registers",  # TFR and EXG: two REGISTER_CODES, source in the high nibble
    "stack",  # pushes and pulls: a mask of STACK_BITS
    "immediate32",
    "mask_direct",  # AIM, OIM, EIM and TIM: a byte of data, then the address
    "mask_indexed",
    "mask_extended",
    "bit",  # one of BIT_REGISTERS, the source's bit and the destination's bit; then a direct address
    "r+,r+",  # the four forms of TFM, with a postbyte as for "registers"
    "r-,r-",
    "r+,r",
    "r,r+",
]

LONG_BRANCH_TAKEN = 1
RTI_ENTIRE = 9
TFM_BYTE = 3

REGISTER_CODES = {"d": 0, "x": 1, "y": 2, "u": 3, "s": 4, "pc": 5, "a": 8, "b": 9, "cc": 10, "dp": 11}
REGISTER_CODES_6309 = REGISTER_CODES | {"w": 6, "v": 7, "0": 12, "e": 14, "f": 15}
BIT_REGISTERS = ("cc", "a", "b")  # bits 7 and 6 of a "bit" postbyte
INDEX_REGISTERS = ("x", "y", "u", "s")  # bits 6 and 5 of an indexed postbyte
# In the order of a pull. Bit 6 names the other stack: U for PSHS and PULS, S for PSHU and PULU.
STACK_BITS = {"cc": 1, "a": 2, "b": 4, "dp": 8, "x": 0x10, "y": 0x20, "u": 0x40, "s": 0x40, "pc": 0x80}

ALIASES = {
    "lsl": "asl", "lsla": "asla", "lslb": "aslb", "lsld": "asld",
    "bhs": "bcc", "blo": "bcs", "lbhs": "lbcc", "lblo": "lbcs",
}  # fmt: skip


class Opcode(NamedTuple):
    mnemonic: str  # lower case
    mode: Mode
    code: int  # with its page prefix, if any: 0x10CE
    size: int
    cycles: int
    native: int


class Indexed(NamedTuple):
    form: str  # a key of INDEXED_FORMS_6309 or W_FORMS, or "n5,r"
    indirect: bool
    extra_bytes: int
    extra_cycles: int
    native_cycles: int


def stacked_bytes(mask: int) -> int:
    return (mask & 0x0F).bit_count() + 2 * (mask & 0xF0).bit_count()


_OPERAND_BYTES: dict[Mode, int] = {
    "inherent": 0, "immediate16": 2, "extended": 2, "relative16": 2,
    "immediate32": 4, "mask_direct": 2, "mask_indexed": 2, "mask_extended": 3, "bit": 2,
}  # fmt: skip

# mnemonic: (code, cycles, native cycles)
_Irregular = dict[Mode, dict[str, tuple[int, int, int]]]
_IRREGULAR: _Irregular = {
    "inherent": {
        "nop": (0x12, 2, 1), "sync": (0x13, 4, 3), "daa": (0x19, 2, 1), "sex": (0x1D, 2, 1),
        "rts": (0x39, 5, 4), "abx": (0x3A, 3, 1), "rti": (0x3B, 6, 6), "mul": (0x3D, 11, 10),
        "swi": (0x3F, 19, 21), "swi2": (0x103F, 20, 22), "swi3": (0x113F, 20, 22),
    },
    "immediate8": {"orcc": (0x1A, 3, 3), "andcc": (0x1C, 3, 3), "cwai": (0x3C, 20, 22)},
    "registers": {"exg": (0x1E, 8, 5), "tfr": (0x1F, 6, 4)},
    "stack": {"pshs": (0x34, 5, 4), "puls": (0x35, 5, 4), "pshu": (0x36, 5, 4), "pulu": (0x37, 5, 4)},
    "indexed": {"leax": (0x30, 4, 4), "leay": (0x31, 4, 4), "leas": (0x32, 4, 4), "leau": (0x33, 4, 4)},
    "relative8": {"bra": (0x20, 3, 3), "bsr": (0x8D, 7, 6)},
    "relative16": {"lbra": (0x16, 5, 4), "lbsr": (0x17, 9, 7)},
}  # fmt: skip
_IRREGULAR_6309: _Irregular = {
    "inherent": {
        "sexw": (0x14, 4, 4),
        "pshsw": (0x1038, 6, 6), "pulsw": (0x1039, 6, 6), "pshuw": (0x103A, 6, 6), "puluw": (0x103B, 6, 6),
    },
    "immediate8": {"bitmd": (0x113C, 4, 4), "ldmd": (0x113D, 5, 5)},
    "immediate32": {"ldq": (0xCD, 5, 5)},
    "registers": {
        "addr": (0x1030, 4, 4), "adcr": (0x1031, 4, 4), "subr": (0x1032, 4, 4), "sbcr": (0x1033, 4, 4),
        "andr": (0x1034, 4, 4), "orr": (0x1035, 4, 4), "eorr": (0x1036, 4, 4), "cmpr": (0x1037, 4, 4),
    },
    "bit": {
        "band": (0x1130, 7, 6), "biand": (0x1131, 7, 6), "bor": (0x1132, 7, 6), "bior": (0x1133, 7, 6),
        "beor": (0x1134, 7, 6), "bieor": (0x1135, 7, 6), "ldbt": (0x1136, 7, 6), "stbt": (0x1137, 8, 7),
    },
    "r+,r+": {"tfm": (0x1138, 6, 6)},
    "r-,r-": {"tfm": (0x1139, 6, 6)},
    "r+,r": {"tfm": (0x113A, 6, 6)},
    "r,r+": {"tfm": (0x113B, 6, 6)},
}  # fmt: skip

# Codes $21 to $2F in order; the long forms are on page $10.
CONDITIONS = ("rn", "hi", "ls", "cc", "cs", "ne", "eq", "vc", "vs", "pl", "mi", "ge", "lt", "gt", "le")

# mnemonic: direct-mode code. Indexed is $60 higher and extended $70; on A $40, on B $50.
_READ_MODIFY_WRITE = {
    "neg": 0x00, "com": 0x03, "lsr": 0x04, "ror": 0x06, "asr": 0x07, "asl": 0x08, "rol": 0x09,
    "dec": 0x0A, "inc": 0x0C, "tst": 0x0D, "clr": 0x0F,
}  # fmt: skip
# register: (how much higher its codes are than those, the operations that it has)
_READ_MODIFY_WRITE_6309 = {
    "d": (0x1040, "neg com lsr ror asr asl rol dec inc tst clr"),
    "w": (0x1050, "com lsr ror rol dec inc tst clr"),
    "e": (0x1140, "com dec inc tst clr"),
    "f": (0x1150, "com dec inc tst clr"),
}
# mnemonic: (direct-mode code, direct-mode cycles in either mode of the 6309)
_MASKED = {"oim": (0x01, 6), "aim": (0x02, 6), "eim": (0x05, 6), "tim": (0x0B, 4)}

# stem: direct-mode code on A; on B it is $40 higher. Immediate is $10 lower, indexed $10 higher.
_BYTE_OPERATIONS = {
    "sub": 0x90, "cmp": 0x91, "sbc": 0x92, "and": 0x94, "bit": 0x95, "ld": 0x96, "st": 0x97,
    "eor": 0x98, "adc": 0x99, "or": 0x9A, "add": 0x9B,
}  # fmt: skip
# mnemonic: (direct-mode code, direct-mode cycles)
_WORD_OPERATIONS = {
    "subd": (0x93, 6), "addd": (0xD3, 6), "cmpx": (0x9C, 6),
    "cmpd": (0x1093, 7), "cmpy": (0x109C, 7), "cmpu": (0x1193, 7), "cmps": (0x119C, 7),
    "ldd": (0xDC, 5), "ldx": (0x9E, 5), "ldu": (0xDE, 5), "ldy": (0x109E, 6), "lds": (0x10DE, 6),
    "std": (0xDD, 5), "stx": (0x9F, 5), "stu": (0xDF, 5), "sty": (0x109F, 6), "sts": (0x10DF, 6),
}  # fmt: skip
_WORD_OPERATIONS_6309 = {
    "subw": (0x1090, 7), "cmpw": (0x1091, 7), "sbcd": (0x1092, 7), "andd": (0x1094, 7), "bitd": (0x1095, 7),
    "eord": (0x1098, 7), "adcd": (0x1099, 7), "ord": (0x109A, 7), "addw": (0x109B, 7),
    "ldw": (0x1096, 6), "stw": (0x1097, 6),
}  # fmt: skip


def _opcode(mnemonic: str, mode: Mode, code: int, cycles: int, native: int) -> Opcode:
    return Opcode(mnemonic, mode, code, 1 + (code > 0xFF) + _OPERAND_BYTES.get(mode, 1), cycles, native)


def _irregular(groups: _Irregular) -> Iterator[Opcode]:
    for mode, group in groups.items():
        for mnemonic, (code, cycles, native) in group.items():
            yield _opcode(mnemonic, mode, code, cycles, native)


def _memory_modes(mnemonic: str, direct: int, indexed: int, cycles: int, saved: int = 0) -> Iterator[Opcode]:
    """Native mode saves a cycle on a direct or extended address, and `saved` more on the operation."""
    yield _opcode(mnemonic, "direct", direct, cycles, cycles - saved - 1)
    yield _opcode(mnemonic, "indexed", indexed, cycles, cycles - saved)
    yield _opcode(mnemonic, "extended", indexed + 0x10, cycles + 1, cycles - saved)


def _register_modes(mnemonic: str, mode: Mode, direct: int, cycles: int, saved: int = 0) -> Iterator[Opcode]:
    if not mnemonic.startswith("st"):
        yield _opcode(mnemonic, mode, direct - 0x10, cycles - 2, cycles - 2 - saved)
    yield from _memory_modes(mnemonic, direct, direct + 0x10, cycles, saved)


def _word_operations(operations: dict[str, tuple[int, int]]) -> Iterator[Opcode]:
    for mnemonic, (code, cycles) in operations.items():
        saved = 0 if mnemonic.startswith(("ld", "st")) else 1
        yield from _register_modes(mnemonic, "immediate16", code, cycles, saved)


def _opcodes() -> Iterator[Opcode]:
    yield from _irregular(_IRREGULAR)
    for code, condition in enumerate(CONDITIONS, 0x21):
        yield _opcode(f"b{condition}", "relative8", code, 3, 3)
        yield _opcode(f"lb{condition}", "relative16", 0x1000 + code, 5, 5)
    for mnemonic, code in _READ_MODIFY_WRITE.items():
        yield _opcode(f"{mnemonic}a", "inherent", code + 0x40, 2, 1)
        yield _opcode(f"{mnemonic}b", "inherent", code + 0x50, 2, 1)
        yield from _memory_modes(mnemonic, code, code + 0x60, 6, saved=1 if mnemonic == "tst" else 0)
    yield from _memory_modes("jmp", 0x0E, 0x6E, 3)
    yield _opcode("jsr", "direct", 0x9D, 7, 6)
    yield _opcode("jsr", "indexed", 0xAD, 7, 6)
    yield _opcode("jsr", "extended", 0xBD, 8, 7)
    for stem, code in _BYTE_OPERATIONS.items():
        yield from _register_modes(f"{stem}a", "immediate8", code, 4)
        yield from _register_modes(f"{stem}b", "immediate8", code + 0x40, 4)
    yield from _word_operations(_WORD_OPERATIONS)


def _opcodes_6309() -> Iterator[Opcode]:
    yield from _irregular(_IRREGULAR_6309)
    for register, (offset, stems) in _READ_MODIFY_WRITE_6309.items():
        for stem in stems.split():
            yield _opcode(stem + register, "inherent", _READ_MODIFY_WRITE[stem] + offset, 3, 2)
    for mnemonic, (code, cycles) in _MASKED.items():
        yield _opcode(mnemonic, "mask_direct", code, cycles, cycles)
        yield _opcode(mnemonic, "mask_indexed", code + 0x60, cycles + 1, cycles + 1)
        yield _opcode(mnemonic, "mask_extended", code + 0x70, cycles + 1, cycles + 1)
    for stem in ("sub", "cmp", "ld", "st", "add"):
        yield from _register_modes(f"{stem}e", "immediate8", _BYTE_OPERATIONS[stem] + 0x1100, 5)
        yield from _register_modes(f"{stem}f", "immediate8", _BYTE_OPERATIONS[stem] + 0x1140, 5)
    yield from _word_operations(_WORD_OPERATIONS_6309)
    yield from _memory_modes("ldq", 0x10DC, 0x10EC, 8)
    yield from _memory_modes("stq", 0x10DD, 0x10ED, 8)
    yield from _register_modes("divd", "immediate8", 0x119D, 27)
    yield from _register_modes("divq", "immediate16", 0x119E, 36)
    yield from _register_modes("muld", "immediate16", 0x119F, 30)


OPCODES: dict[int, Opcode] = {opcode.code: opcode for opcode in _opcodes()}
OPCODES_6309 = OPCODES | {opcode.code: opcode for opcode in _opcodes_6309()}

# form: (low four bits of the postbyte, extra bytes, extra cycles, extra cycles when indirect).
# None marks a combination that does not exist. Bit 4 of the postbyte makes a form indirect.
INDEXED_FORMS: dict[str, tuple[int, int, int | None, int | None]] = {
    ",r+": (0x0, 0, 2, None),
    ",r++": (0x1, 0, 3, 6),
    ",-r": (0x2, 0, 2, None),
    ",--r": (0x3, 0, 3, 6),
    ",r": (0x4, 0, 0, 3),
    "b,r": (0x5, 0, 1, 4),
    "a,r": (0x6, 0, 1, 4),
    "n8,r": (0x8, 1, 1, 4),
    "n16,r": (0x9, 2, 4, 7),
    "d,r": (0xB, 0, 4, 7),
    "n8,pc": (0xC, 1, 1, 4),
    "n16,pc": (0xD, 2, 5, 8),
    "n16": (0xF, 2, None, 5),
}
INDEXED_FORMS_6309 = INDEXED_FORMS | {"e,r": (0x7, 0, 1, 4), "f,r": (0xA, 0, 1, 4), "w,r": (0xE, 0, 1, 4)}
# form: (postbyte, postbyte when indirect, extra bytes, extra cycles). Indirection costs 3 more.
W_FORMS = {
    ",w": (0x8F, 0x90, 0, 0),
    "n16,w": (0xAF, 0xB0, 2, 2),
    ",w++": (0xCF, 0xD0, 0, 1),
    ",--w": (0xEF, 0xF0, 0, 1),
}
_SAVED_IN_NATIVE_MODE = {
    ",r+": 1,
    ",r++": 1,
    ",-r": 1,
    ",--r": 1,
    "n16,r": 1,
    "d,r": 2,
    "n16,pc": 2,
    "n16": 1,
}


def _postbytes() -> Iterator[tuple[int, Indexed]]:
    for postbyte in range(0x80):
        yield postbyte, Indexed("n5,r", False, 0, 1, 1)
    for form, (bits, extra_bytes, plain, indirect) in INDEXED_FORMS_6309.items():
        saved = _SAVED_IN_NATIVE_MODE.get(form, 0)
        # The PC forms ignore the register bits; [n16] is documented with both clear only.
        for register in (0,) if form == "n16" else (0x00, 0x20, 0x40, 0x60):
            if plain is not None:
                yield 0x80 | register | bits, Indexed(form, False, extra_bytes, plain, plain - saved)
            if indirect is not None:
                yield 0x90 | register | bits, Indexed(form, True, extra_bytes, indirect, indirect - saved)
    for form, (postbyte, indirect_postbyte, extra_bytes, cycles) in W_FORMS.items():
        yield postbyte, Indexed(form, False, extra_bytes, cycles, cycles)
        yield indirect_postbyte, Indexed(form, True, extra_bytes, cycles + 3, cycles + 3)


# By postbyte; an illegal one is absent.
INDEXED_6309: dict[int, Indexed] = dict(_postbytes())
INDEXED = {byte: each for byte, each in INDEXED_6309.items() if byte < 0x80 or each.form in INDEXED_FORMS}
