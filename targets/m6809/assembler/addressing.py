"""Operands that name memory: direct, extended and indexed, each in the size that lwasm would choose."""

import re
from collections.abc import Mapping, Sequence

from retrobench.targets.m6809.assembler.errors import Problem
from retrobench.targets.m6809.assembler.layout import (
    BYTE,
    WORD,
    Hole,
    NumberFormat,
    Piece,
    Placement,
    bounds,
    reach,
    store,
)
from retrobench.targets.m6809.assembler.operand import Operand
from retrobench.targets.m6809.assembler.state import AssemblerState
from retrobench.targets.m6809.assembler.values import Expression, add, combine, reduce
from retrobench.targets.m6809.opcodes import INDEX_REGISTERS, INDEXED_FORMS_6309, W_FORMS, Mode

Codes = Mapping[Mode, bytes]

INDIRECT = 0x10
SURE_REACH = 100  # while sizes between are open, lwasm picks an 8-bit PC offset only this near

WITHOUT_OFFSET = re.compile(r"([abd],|,-{0,2})([xyus])(\+{0,2})", re.IGNORECASE)
BASE_REGISTER = re.compile(r"(?:[xyus]|pcr|pc)\b", re.IGNORECASE)
WITHOUT_OFFSET_6309 = re.compile(r"([abdefw],|,-{0,2})([xyusw])(\+{0,2})", re.IGNORECASE)
BASE_REGISTER_6309 = re.compile(r"(?:[xyusw]|pcr|pc)\b", re.IGNORECASE)
# ASxxxx writes *name for <name. lwasm takes *+3 that way too, and a lone * as <*.
SIZE_PREFIX = re.compile(r"<<|<|>|\*(?=[\w.?@*+-])|(?=\*)", re.ASCII)

OFFSET8 = NumberFormat(1, -128, 127, "the offset {} does not fit in 8 bits. Take out the <.")


def emit_memory(operand: Operand, codes: Codes) -> None:
    state = operand.state
    indirect = operand.take("[")
    match = operand.match(WITHOUT_OFFSET_6309 if state.pragmas.for_6309 else WITHOUT_OFFSET)
    if match:
        form = f"{match[1].lower()}r{match[3]}"
        _close(operand, indirect)
        state.layout.emit(codes["indexed"] + _postbyte(form, match[2].lower(), indirect))
        return
    if operand.take(","):
        raise operand.expected("x, y, u or s")
    start = operand.position
    match = operand.match(SIZE_PREFIX)
    prefix = match[0] if match else None
    explicit_zero = operand.text.startswith("0,", operand.position)
    value = operand.expression()
    if operand.take(","):
        if prefix == "*":  # here it is the address of this line after all
            operand.position = start
            value = operand.expression()
            operand.take(",")
        base = operand.match(BASE_REGISTER_6309 if state.pragmas.for_6309 else BASE_REGISTER)
        if not base:
            raise operand.expected("x, y, u, s, pc or pcr")
        _close(operand, indirect)
        OffsetOperand(state, codes, base[0].lower(), indirect, value, explicit_zero).emit(prefix)
    elif indirect and prefix in (None, ">"):
        _close(operand, indirect)
        state.layout.emit(codes["indexed"] + _postbyte("n16", "x", indirect), store(WORD, value))
    elif indirect or prefix == "<<" or "direct" not in codes:
        raise operand.expected("an index register, as in 4,x or label,pcr")
    else:
        operand.finish()
        if prefix == "" or operand.text.startswith(("*+", "*-")):
            state.warn(
                "a leading * selects direct addressing, as in lwasm. For this line's address, write >*."
            )
        _emit_address(state, codes, prefix, value)


def _close(operand: Operand, indirect: bool) -> None:
    if indirect and not operand.take("]"):
        raise operand.expected("]")
    operand.finish()


def _postbyte(form: str, register: str, indirect: bool) -> bytes:
    if register == "w":
        form = form.replace("r", "w")
        if form not in W_FORMS:
            raise Problem("W has no such indexed mode. Write ,w or ,w++ or ,--w, or give a 16-bit offset.")
        return bytes([W_FORMS[form][indirect]])
    if form not in INDEXED_FORMS_6309:
        raise Problem("there is no such indexed mode. Step the register with ,x+ ,x++ ,-x or ,--x alone.")
    bits, _, _, indirect_cycles = INDEXED_FORMS_6309[form]
    if indirect and indirect_cycles is None:
        raise Problem("an indirect operand steps by two. Write [,x++] or [,--x].")
    return bytes([0x80 | INDEX_REGISTERS.index(register) << 5 | INDIRECT * indirect | bits])


def direct_address(state: AssemblerState, address: Expression) -> Piece:
    """The byte of an address that must lie in the page that `setdp` named."""
    return _on_page(state.layout.entries[-1], state.direct_page, address, "Check setdp.")


def _on_page(entry: Placement, page: int, address: Expression, advice: str) -> Piece:
    def pack(number: int) -> bytes:
        if number >> 8 & 0xFF != page:
            raise Problem(f"${number:04X} turned out not to be in the direct page. {advice}")
        return BYTE.pack(number)

    entry.direct_page = page
    return pack(address) if isinstance(address, int) else Hole(1, pack, address)


def _emit_address(state: AssemblerState, codes: Codes, prefix: str | None, address: Expression) -> None:
    page, entry = state.direct_page, state.layout.entries[-1]

    def forced(number: int) -> bytes:
        if 0xFF < number <= 0xFFFF:  # a smaller one may be meant as an offset into any page
            entry.direct_page = number >> 8
        return BYTE.pack(number)

    def choose(force: bool) -> Sequence[Piece] | None:
        value = reduce(address)
        span = bounds(value)
        if span:
            first, last = span[0] >> 8 & 0xFF, span[1] >> 8 & 0xFF
            if first == last == page:
                return codes["direct"], _on_page(entry, page, value, "Put > before it.")
            force = force or not first <= page <= last
        return (codes["extended"], store(WORD, value)) if force else None

    if prefix is None:
        size = len(codes["direct"])
        state.layout.emit_choice(choose, now="forwardrefmax" in state.pragmas, sizes=(size + 1, size + 2))
    elif prefix == ">":
        state.layout.emit(codes["extended"], store(WORD, address))
    else:
        low_byte = forced(address) if isinstance(address, int) else Hole(1, forced, address)
        state.layout.emit(codes["direct"], low_byte)


class OffsetOperand:
    """An operand with a constant offset from a register."""

    def __init__(
        self,
        state: AssemblerState,
        codes: Codes,
        base: str,
        indirect: bool,
        value: Expression,
        explicit_zero: bool,
    ) -> None:
        self.state, self.base, self.indirect, self.value = state, base, indirect, value
        self.entry = state.layout.entries[-1]
        self.code = codes["indexed"]
        self.relative = base == "pcr" or (base == "pc" and "pcaspcr" in state.pragmas)
        # lwasm keeps the offset of 0,x but not that of 0,w.
        self.drops_zero = (base == "w" or not explicit_zero) and "index0tonone" in state.pragmas
        # lwasm puts no bound on the size of an undecided LEA, which shows in its choices nearby.
        self.sizes = (len(self.code) + 1, len(self.code) + 3) if "direct" in codes else (0, 0)

    def emit(self, prefix: str | None) -> None:
        layout = self.state.layout
        if prefix == "<<":
            layout.emit(*self._five_bits())
        elif prefix in ("<", ">"):
            layout.emit(*self._with_offset(OFFSET8 if prefix == "<" else WORD))
        else:
            layout.emit_choice(self._choose, now="forwardrefmax" in self.state.pragmas, sizes=self.sizes)

    def _choose(self, force: bool) -> Sequence[Piece] | None:
        offset = self.value = reduce(self.value)
        if self.relative:
            distance, exact = reach(self.entry, len(self.code) + 2, self.value) or (0x8000, False)
            if exact or abs(distance) <= SURE_REACH:
                return self._with_offset(OFFSET8 if -128 <= distance <= 127 else WORD)
        elif isinstance(offset, int):
            if self.base != "pc" and offset == 0 and self.drops_zero:
                return [self.code + _postbyte(",r", self.base, self.indirect)]
            if self.base == "w":
                return self._with_offset(WORD)
            if self.base != "pc" and -16 <= offset <= 15 and not self.indirect:
                return self._five_bits()
            return self._with_offset(OFFSET8 if -128 <= offset <= 127 else WORD)
        return self._with_offset(WORD) if force else None

    def _five_bits(self) -> Sequence[Piece]:
        if self.indirect or self.base not in INDEX_REGISTERS:
            raise Problem("there is no 5-bit offset from the PC or W, or inside [ ]. Take out the <<.")
        register = INDEX_REGISTERS.index(self.base) << 5

        def pack(offset: int) -> bytes:
            if not (-16 <= offset <= 15 or 0xFFF0 <= offset <= 0xFFFF):
                raise Problem(f"the offset {offset} does not fit in 5 bits. Take out the <<.")
            return bytes([register | offset & 0x1F])

        return self.code, pack(self.value) if isinstance(self.value, int) else Hole(1, pack, self.value)

    def _with_offset(self, field: NumberFormat) -> Sequence[Piece]:
        if self.base in (*INDEX_REGISTERS, "w"):
            head = self.code + _postbyte(f"n{8 * field.size},r", self.base, self.indirect)
        else:
            head = self.code + _postbyte(f"n{8 * field.size},pc", "x", self.indirect)
        end = add(self.entry.address, len(head) + field.size)
        return head, store(field, combine("-", self.value, end) if self.relative else self.value)
