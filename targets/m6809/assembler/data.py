"""Directives that lay down data or reserve room, and structs."""

import re
import time
from collections.abc import Callable, Sequence
from functools import partial

from retrobench.targets.m6809.assembler.errors import Problem
from retrobench.targets.m6809.assembler.layout import BYTE, LONG, WORD, Hole, NumberFormat, Piece, store
from retrobench.targets.m6809.assembler.operand import Operand
from retrobench.targets.m6809.assembler.state import AssemblerState, Handler, Struct
from retrobench.targets.m6809.assembler.values import Expression, add, awaited, combine, reduce

MEMORY = 0x10000
MAX_STRUCT_NESTING = 100

C_ESCAPE = re.compile(r"\\(?:([0-3][0-7]{0,2})|x([0-9a-fA-F]{2})|(.))")
C_LETTERS = {"a": "\a", "b": "\b", "t": "\t", "n": "\n", "v": "\v", "f": "\f", "r": "\r"}


def _expressions(operand: Operand) -> list[Expression]:
    values = [operand.expression()]
    while operand.take(","):
        values.append(operand.expression())
    operand.finish()
    return values


def numbers(field: NumberFormat, state: AssemblerState, text: str) -> None:
    state.layout.emit(*[store(field, value) for value in _expressions(Operand(state, text))])


def swapped_words(state: AssemblerState, text: str) -> None:
    values = _expressions(Operand(state, text))
    state.layout.emit(*[store(BYTE, half) for value in values for half in (value, combine("/", value, 256))])


def _unescape(match: re.Match[str]) -> str:
    octal, hexadecimal, other = match.groups()
    if other:  # lwasm keeps the backslash of any other escape, and drops the character
        return C_LETTERS.get(other, "\\")
    return chr(int(octal, 8) if octal else int(hexadecimal, 16))


def string(finish: Callable[[bytes], bytes], state: AssemblerState, text: str) -> None:
    if not text:
        raise Problem('expected a string between two like characters, as in "HELLO" or /HELLO/.')
    escapes = "cescapes" in state.pragmas
    character = r"(?:\\.|[^\\])" if escapes else "."
    match = re.match(rf"(.)({character}*?)\1", text)
    if not match:
        raise Problem(f"the string has no closing {text[0]}. Its first character is its delimiter.")
    body = C_ESCAPE.sub(_unescape, match[2]) if escapes else match[2]
    operand = Operand(state, text[match.end() :])
    extras = []
    if not operand.take(","):
        operand.finish()
    elif "m80ext" in state.pragmas:
        extras = _expressions(operand)
    else:
        raise Problem("nothing may follow the string. Put the rest in an fcb, or use pragma m80ext.")
    state.layout.emit(finish(body.encode("latin-1")), *[store(BYTE, value) for value in extras])


def _mark_last(data: bytes) -> bytes:
    if not data:
        raise Problem("an empty string has no last character to mark.")
    return data[:-1] + bytes([data[-1] | 0x80])


def _checked(count: int) -> int:
    if not 0 <= count <= MEMORY:
        raise Problem(f"a block cannot be {count:,} bytes long. Keep it within 0 to {MEMORY:,}.")
    return count


def _emit_block(state: AssemblerState, count: Callable[[], Expression], byte: Expression) -> None:
    def choose(force: bool) -> Sequence[Piece] | None:
        size = count()
        if not isinstance(size, int):
            if force and awaited(size):
                raise Problem(state.symbols.why_unknown(awaited(size)))
            return None
        if isinstance(byte, int):
            return [BYTE.pack(byte) * _checked(size)]
        return [Hole(_checked(size), lambda number: BYTE.pack(number) * size, byte)]

    state.layout.emit_choice(choose)


def zeros(width: int, state: AssemblerState, text: str) -> None:
    size = combine("*", Operand(state, text).last_expression(), width)
    _emit_block(state, partial(reduce, size), 0)


def reserve(width: int, state: AssemblerState, text: str) -> None:
    if state.open_struct:
        _add_field(state, state.open_struct, Operand(state, text).constant() * width, None)
    else:
        state.layout.entries[-1].loaded = False
        zeros(width, state, text)


def fill(state: AssemblerState, text: str) -> None:
    values = _expressions(Operand(state, text))
    if len(values) != 2:
        raise Problem("fill takes a byte and a count, as in fill $FF,16.")
    _emit_block(state, partial(reduce, values[1]), values[0])


def align(state: AssemblerState, text: str) -> None:
    boundary, *padding = _expressions(Operand(state, text))
    if len(padding) > 1:
        raise Problem("align takes a boundary and at most one byte to pad with, as in align 256,$FF.")
    address = state.layout.address

    def count() -> Expression:
        step, start = reduce(boundary), reduce(address)
        if not isinstance(step, int):
            return step
        if step < 1:
            raise Problem(f"cannot align to {step}. The boundary must be at least 1.")
        return -start % step if isinstance(start, int) else start

    _emit_block(state, count, padding[0] if padding else 0)


def date_text(state: AssemblerState, _comment: str) -> None:
    state.layout.emit(time.ctime().encode())


def date_bytes(state: AssemblerState, _comment: str) -> None:
    year, *rest = time.localtime()[:6]
    state.layout.emit(bytes([year - 1900, *rest]))


def begin_struct(state: AssemblerState, _comment: str) -> None:
    name = state.claim_label()
    if state.open_struct:
        raise Problem(f"struct {state.open_struct.name} is still open. Close it with endstruct first.")
    if name in state.structs:
        raise Problem(f"struct {name} is already defined. Rename one of them.")
    state.open_struct = Struct(name)


def end_struct(state: AssemblerState, _comment: str) -> None:
    struct, state.open_struct = state.open_struct, None
    if not struct:
        state.warn("there is no struct to end here.")
        return
    state.structs[struct.name] = struct
    _define_fields(state, struct, struct.name, 0)


def instantiate(struct: Struct, state: AssemblerState, _comment: str) -> None:
    if state.open_struct:
        _add_field(state, state.open_struct, struct.size, struct)
        return
    name = state.claim_label()
    state.define(name, state.layout.address, "label")
    _define_fields(state, struct, name, state.layout.address)
    state.layout.entries[-1].loaded = False
    state.layout.emit(bytes(struct.size))


def _add_field(state: AssemblerState, struct: Struct, size: int, inner: Struct | None) -> None:
    if state.label:
        struct.fields.append((state.claim_label(), struct.size, inner))
    struct.size = _checked(struct.size + _checked(size))


def _define_fields(
    state: AssemblerState, struct: Struct, prefix: str, base: Expression, depth: int = 0
) -> None:
    if depth > MAX_STRUCT_NESTING:
        raise Problem(f"structs are nested more than {MAX_STRUCT_NESTING} deep. Flatten some.")
    state.define(f"sizeof{{{prefix}}}", struct.size)
    for field, offset, inner in struct.fields:
        name = f"{prefix}.{field}"
        state.source.charge(2, len(name))  # nested structs multiply just as macros do
        state.define(name, add(base, offset))
        if inner:
            _define_fields(state, inner, name, add(base, offset), depth + 1)


DATA: dict[str, Handler] = {
    "fcb .db .byte": partial(numbers, BYTE),
    "fdb .dw .word": partial(numbers, WORD),
    "fqb .quad .4byte": partial(numbers, LONG),
    "fdbs": swapped_words,
    "fcc .ascii .str": partial(string, bytes),
    "fcn fcz .asciz .strz": partial(string, lambda data: data + b"\0"),
    "fcs .ascis .strs": partial(string, _mark_last),
    "zmb bsz fzb": partial(zeros, 1),
    "zmd": partial(zeros, 2),
    "zmq": partial(zeros, 4),
    "rmb .blkb .ds .rs": partial(reserve, 1),
    "rmd rmw": partial(reserve, 2),
    "rmq": partial(reserve, 4),
    "fill": fill,
    "align": align,
    "dts": date_text,
    "dtb": date_bytes,
    "struct": begin_struct,
    "endstruct ends": end_struct,
}
