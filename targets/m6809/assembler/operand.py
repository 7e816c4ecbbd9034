"""Reading an operand from left to right, and the expressions in it."""

import re

from retrobench.targets.m6809.assembler.errors import Problem
from retrobench.targets.m6809.assembler.state import AssemblerState
from retrobench.targets.m6809.assembler.values import (
    OPERATORS,
    Expression,
    Offset,
    awaited,
    combine,
    signed32,
)

MAX_NESTING = 100
UNARY = 5  # binds tighter than any of OPERATORS

TERM = re.compile(
    r"""  \$ (?P<hex> -?[0-9a-f]+ )
        | (?P<here> \* | \.(?![a-z0-9]) )
        | @ (?P<octal> [0-7]+ )
        | (?P<symbol> (?: [a-z_.@?] | \d[\w.@?]*\$ ) [\w.@?$]* (?: \{[^}]*\} )? )
        | 0x (?P<hex_c> [0-9a-f]+ )
        | (?P<hex_suffix> \d[0-9a-f]* ) h
        | (?P<octal_suffix> [0-7]+ ) [qo]
        | (?P<binary_suffix> [01]+ ) b
        | (?: &|(?=\d) ) (?P<decimal> -?\d+ )
        | % (?P<binary> -?[01]+ )
        | " (?P<characters> .. ) "?
        | ' (?P<character> . ) '?
        | (?P<sign> [-+~^(<>] )""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
BASES = {
    "hex": 16, "hex_c": 16, "hex_suffix": 16, "decimal": 10,
    "octal": 8, "octal_suffix": 8, "binary": 2, "binary_suffix": 2,
}  # fmt: skip
M80_PAIR = re.compile(r"'(..)['\"]?")
OPERATOR = re.compile(r"&&|\|\||[-+*/\\%&|!^]")
WORD = re.compile(r"\S*", re.ASCII)
# A character constant, which is kept; or blanks beside punctuation, which are not.
LOOSE_BLANKS = re.compile(
    r"""('.'?|".."?)|(?<=[-+*/\\%&|!^~,(\[#<>])\s+|(?<!\s)\s++(?=[-+*/\\%&|!^,)\]])""", re.ASCII
)


def first_word(text: str) -> str:
    match = WORD.match(text)
    assert match  # the pattern matches the empty string
    return match[0]


class Operand:
    def __init__(self, state: AssemblerState, text: str) -> None:
        self.state = state
        self.text = LOOSE_BLANKS.sub(r"\1", text) if "newsource" in state.pragmas else text
        self.position = 0
        self.byte_wide = False  # in an 8-bit immediate, ~ gives 8 bits
        self.word_wide = False  # in a 16-bit instruction, m80ext reads 'AB as two characters
        self.undefined_is_zero = False

    def take(self, text: str) -> bool:
        found = self.text.startswith(text, self.position)
        if found:
            self.position += len(text)
        return found

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self.text, self.position)
        if match:
            self.position = match.end()
        return match

    def expected(self, what: str) -> Problem:
        found = first_word(self.text[self.position :])
        if found:
            return Problem(f"expected {what}, but found {found[:40]}")
        if self.text[self.position :].strip()[:1] not in ("", ";"):
            return Problem(f"expected {what}, but a space ends the operand. Take the space out.")
        return Problem(f"expected {what}, but the operand ends.")

    def finish(self) -> None:
        """What follows a blank is a comment."""
        if self.text[self.position : self.position + 1] not in " \t;\f\v":
            if self.text.startswith(("<", ">", "="), self.position):
                raise Problem("there are no shifts or comparisons. Use * and /, or ifeq, iflt and the like.")
            raise self.expected("the end of the operand")
        if self.text[self.position :].lstrip().startswith(","):
            self.state.warn("a space ends the operand, so what follows it is left out. Take the space out.")

    def last_expression(self) -> Expression:
        value = self.expression()
        self.finish()
        return value

    def constant(self) -> int:
        value = self.last_expression()
        if isinstance(value, Offset):
            raise Problem(f"{awaited(value) or 'the address'} must be known here. Define it further up.")
        return value

    def expression(self, above: int = 0, depth: int = 0) -> Expression:
        value = self._term(depth)
        while True:
            sign = OPERATOR.match(self.text, self.position)
            if not sign or OPERATORS[sign[0]][0] <= above:
                return value
            self.position = sign.end()
            value = combine(sign[0], value, self.expression(OPERATORS[sign[0]][0], depth + 1))

    def _term(self, depth: int) -> Expression:
        if self.word_wide and "m80ext" in self.state.pragmas:
            pair = self.match(M80_PAIR)
            if pair:
                return int.from_bytes(pair[1].encode("latin-1"))
        match = self.match(TERM)
        if not match or not match.lastgroup:
            raise self.expected("a number or a symbol")
        kind = match.lastgroup
        text = match[kind]
        if kind == "symbol":
            symbols = self.state.symbols
            return (
                0 if self.undefined_is_zero and not symbols.find(symbols.key(text)) else symbols.value(text)
            )
        if kind in BASES:
            return signed32(int(text, BASES[kind]))
        if kind == "here":
            return self.state.layout.address
        if kind == "sign":
            return self._signed(text, depth)
        return int.from_bytes(text.encode("latin-1"))

    def _signed(self, sign: str, depth: int) -> Expression:
        if depth >= MAX_NESTING:
            raise Problem(f"the expression is nested more than {MAX_NESTING} deep. Split it up with equ.")
        if sign == ">":
            return Offset(self.state.symbols.next_point)
        if sign == "<":
            if self.state.symbols.previous_point is None:
                raise Problem("there is no ! label above this line for < to refer to.")
            return self.state.symbols.previous_point
        value = self.expression(0 if sign == "(" else UNARY, depth + 1)
        if sign == "(" and not self.take(")"):
            raise self.expected(")")
        if sign == "-":
            return combine("-", 0, value)
        if sign in "~^":
            return combine("&", combine("^", value, -1), 0xFF if self.byte_wide else -1)
        return value
