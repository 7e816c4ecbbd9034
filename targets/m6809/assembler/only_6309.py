"""The three kinds of operand that only the 6309 has."""

import re

from retrobench.targets.m6809.assembler.addressing import Codes, direct_address, emit_memory
from retrobench.targets.m6809.assembler.errors import Problem
from retrobench.targets.m6809.assembler.layout import BYTE, NumberFormat, store
from retrobench.targets.m6809.assembler.operand import Operand
from retrobench.targets.m6809.assembler.state import AssemblerState
from retrobench.targets.m6809.assembler.values import Expression, combine
from retrobench.targets.m6809.opcodes import BIT_REGISTERS, REGISTER_CODES

BIT_REGISTER = re.compile(r"(cc|a|b),", re.IGNORECASE)
POINTERS = re.compile(r"([dxyus])([-+]?),([dxyus])([-+]?)", re.IGNORECASE)
BIT_NUMBER = NumberFormat(1, 0, 7, "there is no bit {}. Give a number from 0 to 7.")


def masked(codes: Codes, state: AssemblerState, text: str) -> None:
    """AIM, OIM, EIM and TIM, as in `aim #$0F,4,x`. The mask takes the place of the zero after the opcode."""
    operand = Operand(state, text)
    operand.take("#")
    state.layout.entries[-1].mask = operand.expression()
    if not (operand.take(",") or operand.take(";")):
        raise operand.expected("a comma and an address")
    emit_memory(
        operand,
        {
            "direct": codes["mask_direct"] + b"\0",
            "indexed": codes["mask_indexed"] + b"\0",
            "extended": codes["mask_extended"] + b"\0",
        },
    )


def single_bit(code: bytes, state: AssemblerState, text: str) -> None:
    """BAND and its like, as in `band a,5,1,<flags`: a register, the source's bit, the destination's bit."""
    operand = Operand(state, text)
    register = operand.match(BIT_REGISTER)
    if not register:
        raise operand.expected("a, b or cc, as in a,5,1,<flags")
    postbyte: Expression = BIT_REGISTERS.index(register[1].lower())
    for _ in range(2):
        bit = operand.expression()
        state.layout.entries[-1].checks += (store(BIT_NUMBER, bit),)
        postbyte = combine("+", combine("*", postbyte, 8), bit)
        if not operand.take(","):
            raise operand.expected("a comma")
    operand.take("<")
    state.layout.emit(code, store(BYTE, postbyte), direct_address(state, operand.last_expression()))


def block_move(codes: Codes, state: AssemblerState, text: str) -> None:
    operand = Operand(state, text)
    match = operand.match(POINTERS)
    if not match:
        raise operand.expected("two of d, x, y, u and s, as in x+,y+")
    operand.finish()
    source, source_step, destination, destination_step = match.groups()
    for form, code in codes.items():
        if form == f"r{source_step},r{destination_step}":
            postbyte = REGISTER_CODES[source.lower()] << 4 | REGISTER_CODES[destination.lower()]
            state.layout.emit(code + bytes([postbyte]))
            return
    raise Problem("tfm has no such form. Write x+,y+ or x-,y- or x+,y or x,y+.")
