"""Finding the constant expressions that defines take part in, in preprocessed C, and working them out."""

import ast
import contextlib
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

MARK = "0x000000000"  # before a define's digits: the same number to the preprocessor, and unlike any other
TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\w.]+|<<=?|>>=?|&&|\|\||[-+*/%&|^<>=!]=|\S""")
NUMBER = re.compile(r"(0x[0-9a-f]+|0|[1-9]\d*)([ul]*)", re.IGNORECASE)
ARITHMETIC = {*"()+-*/%&|^", "<<", ">>"}
BETWEEN = {*"=,;()[]{}<>?:", "<=", ">=", "==", "!=", "+=", "-=", "&&", "||", "return"}  # these bind loosest
STORING = {*"=,{<", "<=", "return"}  # what follows is stored, passed on or counted up to

INT, UNSIGNED, LONG = range(3)  # an operation has the later of its operands' types
OPERATIONS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul,
    ast.Div: lambda a, b: int(a / b), ast.Mod: lambda a, b: a - b * int(a / b),
    ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor,
    ast.LShift: lambda a, b: a << min(b, 64), ast.RShift: operator.rshift,
}  # fmt: skip


class Constant(NamedTuple):
    start: int
    end: int
    shown: str
    value: int
    wraps: bool  # in 16 bits it comes to something else
    is_stored: bool  # as it is, not as a part of some larger expression


def marked(value: str) -> str:
    """A define's value, with each whole number in it marked."""
    return re.sub(
        r"(?i)(?<![\w.])(0x[0-9a-f]+|[1-9]\d*)(?![\w.])", lambda it: f"{MARK}{int(it[0], 0):x}", value
    )


def unmarked(text: str) -> str:
    return re.sub(f"{MARK}[0-9a-f]+", lambda it: str(int(it[0], 16)), text)


def constants_in(text: str) -> Iterator[Constant]:
    """The longest expressions that hold a marked number, and nothing but numbers."""
    tokens, done = list(TOKEN.finditer(text)), 0
    words = [token[0] for token in tokens]
    for first in range(2, len(words)):
        if first < done or words[first - 1] not in BETWEEN - {")", "]"}:
            continue
        stop = _end_of_arithmetic(words, first)
        expression = words[first:stop]
        if stop == len(words) or words[stop] not in BETWEEN or not any(MARK in each for each in expression):
            continue
        with contextlib.suppress(SyntaxError, ValueError, ArithmeticError):  # then CMOC has its own say
            source = " ".join(repr(each) if NUMBER.fullmatch(each) else each for each in expression)
            value, in_c, _ = _worked_out(ast.parse(source, mode="eval").body)
            start, end = tokens[first].start(), tokens[stop - 1].end()
            is_argument = words[first - 1] == "(" and words[first - 2].isidentifier()
            shown = unmarked(text[start:end])
            is_stored = is_argument or words[first - 1] in STORING
            yield Constant(start, end, shown, value, in_c != value, is_stored)
            done = stop


def written_out(text: str, constants: Sequence[Constant], suffix: str = "") -> str:
    """With their true values in their places."""
    for each in reversed(constants):
        text = f"{text[: each.start]} {each.value}{suffix}{text[each.end :]}"
    return text


def _end_of_arithmetic(words: Sequence[str], first: int) -> int:
    depth = 0
    for at in range(first, len(words)):
        depth += (words[at] == "(") - (words[at] == ")")
        if depth < 0 or not (words[at] in ARITHMETIC or NUMBER.fullmatch(words[at])):
            return at
    return len(words)


def _worked_out(node: ast.expr) -> tuple[int, int, int]:
    """Its true value, its value in C, and its type."""
    match node:
        case ast.Constant(str(word)):
            digits = word.lower().rstrip("ul")
            value, suffix = int(digits, 0), word.lower().removeprefix(digits)
            if "l" in suffix or value > 0xFFFF:
                return value, value, LONG
            return value, value, UNSIGNED if "u" in suffix or value > 0x7FFF else INT
        case ast.UnaryOp(ast.USub(), operand):
            return _worked_out(ast.BinOp(ast.Constant("0"), ast.Sub(), operand))
        case ast.BinOp(left, sign, right) if type(sign) in OPERATIONS:
            values, in_c, types = zip(_worked_out(left), _worked_out(right), strict=True)
            operation, kind = OPERATIONS[type(sign)], max(types)
            result = operation(*in_c)
            held = {INT: (result + 0x8000) % 0x10000 - 0x8000, UNSIGNED: result % 0x10000, LONG: result}
            return operation(*values), held[kind], kind
    raise ValueError("no arithmetic")
