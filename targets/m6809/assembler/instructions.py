"""A handler for each kind of operand that both processors have."""

import re
from collections import defaultdict
from collections.abc import Sequence

from retrobench.targets.m6809.assembler.addressing import Codes, emit_memory
from retrobench.targets.m6809.assembler.errors import Problem
from retrobench.targets.m6809.assembler.layout import LONG, WORD, NumberFormat, Piece, reach, store
from retrobench.targets.m6809.assembler.operand import Operand
from retrobench.targets.m6809.assembler.state import AssemblerState
from retrobench.targets.m6809.assembler.values import Expression, add, combine
from retrobench.targets.m6809.opcodes import ALIASES, OPCODES_6309, REGISTER_CODES_6309, STACK_BITS, Mode

IMMEDIATE8 = NumberFormat(1, -128, 255, "{} does not fit in a byte. For its low byte, add &$FF.")
BRANCH8 = NumberFormat(1, -128, 127, "the target is {} bytes away, outside -128 to 127. Use the long branch.")

REGISTER = re.compile(r"(?:cc|dp|pc|[abdxyus])\b", re.IGNORECASE)
REGISTER_6309 = re.compile(r"(?:cc|dp|pc|[abdxyusefwv0])\b", re.IGNORECASE)
BRANCH_SIZE = re.compile(r"[<>](?=\S)")
LIST_END = re.compile(r"(?=[\s;*]|$)")
CUT_OFF = re.compile(r"\s+(?:cc|dp|pc|[abdxyus])(?=[\s,;]|$)", re.IGNORECASE)
QUICK_RETURN = re.compile(r"\?rts", re.IGNORECASE)


def _codes() -> dict[str, dict[Mode, bytes]]:
    codes: defaultdict[str, dict[Mode, bytes]] = defaultdict(dict)
    for opcode in OPCODES_6309.values():
        codes[opcode.mnemonic][opcode.mode] = opcode.code.to_bytes(1 + (opcode.code > 0xFF))
    return {**codes, **{alias: codes[mnemonic] for alias, mnemonic in ALIASES.items()}}


CODES = _codes()
RTS = CODES["rts"]["inherent"]


def inherent(code: bytes, state: AssemblerState, _comment: str) -> None:
    if code == RTS:
        state.last_return = state.layout.address
    state.layout.emit(code)


def general(codes: Codes, state: AssemblerState, text: str) -> None:
    operand = Operand(state, text)
    operand.word_wide = "immediate16" in codes
    if not operand.take("#"):
        if "indexed" not in codes:
            raise operand.expected("# and a value")
        emit_memory(operand, codes)
    elif "immediate16" in codes:
        state.layout.emit(codes["immediate16"], store(WORD, operand.last_expression()))
    elif "immediate32" in codes:
        state.layout.emit(codes["immediate32"], store(LONG, operand.last_expression()))
    elif "immediate8" in codes:
        operand.byte_wide = True
        state.layout.emit(codes["immediate8"], store(IMMEDIATE8, operand.last_expression()))
    else:
        raise Problem(f"{state.layout.entries[-1].operation} has no immediate mode. Take out the #.")


def register_pair(code: bytes, state: AssemblerState, text: str) -> None:
    operand = Operand(state, text)
    source = _register(operand, state.pragmas.for_6309)
    if not operand.take(","):
        raise operand.expected("a comma and a second register")
    destination = _register(operand, state.pragmas.for_6309)
    operand.finish()
    state.layout.emit(code + bytes([REGISTER_CODES_6309[source] << 4 | REGISTER_CODES_6309[destination]]))


def register_list(own_stack: str, code: bytes, state: AssemblerState, text: str) -> None:
    operand = Operand(state, text)
    mask = 0
    while True:
        name = _register(operand)
        if name == own_stack:
            raise Problem(f"{name} cannot go on or come off its own stack. Use the other stack, or tfr.")
        mask |= STACK_BITS["a"] | STACK_BITS["b"] if name == "d" else STACK_BITS[name]
        more = operand.take(",")
        if operand.match(LIST_END):
            break
        if not more:
            raise operand.expected("a comma")
    if more and operand.match(CUT_OFF):
        state.warn("a space ends the list, so the registers after it are left out. Take the space out.")
    elif not operand.take("*"):
        operand.finish()
    state.layout.emit(code + bytes([mask]))


def _register(operand: Operand, of_6309: bool = False) -> str:
    match = operand.match(REGISTER_6309 if of_6309 else REGISTER)
    if not match and of_6309:
        raise operand.expected("a register (a, b, d, e, f, w, x, y, u, s, v, cc, dp, pc or 0)")
    if not match:
        raise operand.expected("a 6809 register (a, b, d, x, y, u, s, cc, dp or pc)")
    return match[0].lower()


def branch(stem: str, written_long: bool, state: AssemblerState, text: str) -> None:
    operand = Operand(state, text)
    entry = state.layout.entries[-1]
    short, long = CODES[stem]["relative8"], CODES[f"l{stem}"]["relative16"]
    size = ">" if written_long else "<"
    if "autobranchlength" in state.pragmas:
        match = operand.match(BRANCH_SIZE)
        size = match[0] if match else ""
    operand.take("#")
    target: Expression
    if "qrts" in state.pragmas and operand.match(QUICK_RETURN):
        if state.last_return is None or (reach(entry, 2, state.last_return) or (-129,))[0] < -128:
            state.last_return = add(entry.address, 2)
            state.layout.emit(bytes([short[0] ^ 1, 1]) + RTS)  # the opposite branch, over a new RTS
            return
        target, size = state.last_return, "<"
    else:
        target = operand.last_expression()

    def encode(code: bytes, field: NumberFormat) -> Sequence[Piece]:
        return code, store(field, combine("-", target, add(entry.address, len(code) + field.size)))

    def choose(force: bool) -> Sequence[Piece] | None:
        distance, exact = reach(entry, 2, target) or (0x8000, False)
        if -128 <= distance <= 127:
            return encode(short, BRANCH8)
        return encode(long, WORD) if exact or force else None

    if size:
        state.layout.emit(*(encode(long, WORD) if size == ">" else encode(short, BRANCH8)))
    else:
        state.layout.emit_choice(choose, now="forwardrefmax" in state.pragmas, sizes=(2, len(long) + 2))
