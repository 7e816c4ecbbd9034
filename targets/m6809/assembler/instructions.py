"""A handler for each mnemonic, made from the opcode table."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from retrobench.targets.m6809.assembler.addressing import Codes, emit_memory
from retrobench.targets.m6809.assembler.errors import Problem
from retrobench.targets.m6809.assembler.layout import WORD, NumberFormat, Piece, reach, store
from retrobench.targets.m6809.assembler.operand import Operand
from retrobench.targets.m6809.assembler.state import AssemblerState, Handler
from retrobench.targets.m6809.assembler.values import Expression, add, combine
from retrobench.targets.m6809.opcodes import ALIASES, OPCODES, REGISTER_CODES, STACK_BITS, Mode

IMMEDIATE8 = NumberFormat(1, -128, 255, "{} does not fit in a byte. For its low byte, add &$FF.")
BRANCH8 = NumberFormat(1, -128, 127, "the target is {} bytes away, outside -128 to 127. Use the long branch.")

REGISTER = re.compile(r"(?:cc|dp|pc|[abdxyus])\b", re.IGNORECASE)
BRANCH_SIZE = re.compile(r"[<>](?=\S)")
LIST_END = re.compile(r"(?=[\s;*]|$)")
QUICK_RETURN = re.compile(r"\?rts", re.IGNORECASE)


def _codes() -> dict[str, dict[Mode, bytes]]:
    codes: defaultdict[str, dict[Mode, bytes]] = defaultdict(dict)
    for opcode in OPCODES.values():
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
    elif "immediate8" in codes:
        operand.byte_wide = True
        state.layout.emit(codes["immediate8"], store(IMMEDIATE8, operand.last_expression()))
    else:
        raise Problem(f"{state.layout.entries[-1].operation} has no immediate mode. Take out the #.")


def register_pair(code: bytes, state: AssemblerState, text: str) -> None:
    operand = Operand(state, text)
    source = _register(operand)
    if not operand.take(","):
        raise operand.expected("a comma and a second register")
    destination = _register(operand)
    operand.finish()
    state.layout.emit(code + bytes([REGISTER_CODES[source] << 4 | REGISTER_CODES[destination]]))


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
    state.layout.emit(code + bytes([mask]))


def _register(operand: Operand) -> str:
    match = operand.match(REGISTER)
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


def _handler(mnemonic: str, codes: Codes) -> Handler:
    if "inherent" in codes:
        return partial(inherent, codes["inherent"])
    if "registers" in codes:
        return partial(register_pair, codes["registers"])
    if "stack" in codes:
        return partial(register_list, mnemonic[-1], codes["stack"])
    if "relative8" in codes or "relative16" in codes:
        return partial(branch, mnemonic.removeprefix("l"), "relative16" in codes)
    return partial(general, codes)


def _fixed(**sequences: str) -> dict[str, Handler]:
    return {mnemonic: partial(inherent, bytes.fromhex(code)) for mnemonic, code in sequences.items()}


INSTRUCTIONS = {mnemonic: _handler(mnemonic, codes) for mnemonic, codes in CODES.items()}

# The mnemonics that a pragma adds. Those of the 6800 are Motorola's recommended 6809 equivalents.
EXTRAS: dict[str, dict[str, Handler]] = {
    "6800compat": {"cpx": INSTRUCTIONS["cmpx"]} | _fixed(
        aba="3404 abe0", cba="3404 a1e0", sba="3404 a0e0", wai="3cff",
        clc="1cfe", clv="1cfd", cli="1cef", clf="1cbf", clif="1caf",
        sec="1a01", sev="1a02", sei="1a10", sef="1a40", seif="1a50",
        des="327f", dex="301f", dey="313f", ins="3261", inx="3001", iny="3121",
        tab="1f89 4d", tba="1f98 4d", tap="1f8a", tpa="1fa8", tsx="1f41", txs="1f14",
    ),
    "6809conv": _fixed(
        asrd="47 56", clrd="4f 5f", comd="43 53", lsld="58 49", lsrd="44 56", negd="43 53 83ffff", tstd="ed7e"
    ),
    "emuext": _fixed(**{"break": "113e", "log": "103e"}),
    "6809": _fixed(hcf="14", rhf="14", reset="3e"),
}  # fmt: skip

ONLY_6309 = re.compile(
    r"(adc|and|asl|asr|bit|clr|com|dec|div|eor|inc|lsl|lsr|mul|neg|or|rol|ror|sbc|tst)d"
    r"|(add|clr|cmp|com|dec|inc|ld|st|sub|tst)[efw]|(lsr|rol|ror|sex|pshs|pshu|puls|pulu)w"
    r"|(adc|add|and|cmp|eor|or|sbc|sub)r|bi?(and|or|eor)|[aeot]im|(ld|st)(q|bt)|(ld|bit)md|divq|tfm"
)
