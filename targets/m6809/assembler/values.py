"""Arithmetic on numbers that may not be known yet.

A value is an int, or a known distance from an `Unknown` that will be filled in later: a symbol defined
further down, say. That is enough to tell `end-start` before either address is known, as lwasm can.
"""

import operator
from collections.abc import Callable
from typing import NamedTuple

from retrobench.targets.m6809.assembler.errors import Problem

MAX_CHAIN = 200


class Unknown:
    def __init__(self, name: str = "") -> None:
        self.name = name
        self.value: Expression | None = None


class Offset(NamedTuple):
    unknown: Unknown
    plus: int = 0


Expression = int | Offset


class Operation(Unknown):
    def __init__(self, sign: str, left: Expression, right: Expression) -> None:
        super().__init__()
        self.sign, self.left, self.right = sign, left, right


def _divide(left: int, right: int) -> int:
    """Towards zero, as in C."""
    if right == 0:
        raise Problem("division by zero.")
    quotient = abs(left) // abs(right)
    return quotient if (left < 0) == (right < 0) else -quotient


# sign: (precedence, function)
OPERATORS: dict[str, tuple[int, Callable[[int, int], int]]] = {
    "&&": (1, lambda left, right: int(bool(left and right))),
    "||": (1, lambda left, right: int(bool(left or right))),
    "&": (2, operator.and_),
    "|": (2, operator.or_),
    "!": (2, operator.or_),
    "^": (2, operator.xor),
    "+": (3, operator.add),
    "-": (3, operator.sub),
    "*": (4, operator.mul),
    "/": (4, _divide),
    "\\": (4, _divide),
    "%": (4, lambda left, right: left - right * _divide(left, right)),
}


def signed32(number: int) -> int:
    return (number + 0x8000_0000 & 0xFFFF_FFFF) - 0x8000_0000


def add(value: Expression, number: int) -> Expression:
    return signed32(value + number) if isinstance(value, int) else Offset(value.unknown, value.plus + number)


def simplify(sign: str, left: Expression, right: Expression) -> Expression | None:
    """The result, if it can be known now."""
    if sign == "*" and 0 in (left, right):
        return 0
    if isinstance(right, int):
        if isinstance(left, int):
            return signed32(OPERATORS[sign][1](left, right))
        if sign in ("+", "-"):
            return add(left, right if sign == "+" else -right)
    elif isinstance(left, int):
        if sign == "+":
            return add(right, left)
    elif sign == "-" and left.unknown is right.unknown:
        return left.plus - right.plus
    return None


def combine(sign: str, left: Expression, right: Expression) -> Expression:
    result = simplify(sign, left, right)
    return Offset(Operation(sign, left, right)) if result is None else result


def reduce(value: Expression, depth: int = 0) -> Expression:
    """The value in the light of the unknowns filled in so far."""
    if isinstance(value, int):
        return value
    if depth > MAX_CHAIN:
        raise Problem(f"a symbol here is defined in terms of itself, or through over {MAX_CHAIN} later ones.")
    unknown = value.unknown
    if unknown.value is None and isinstance(unknown, Operation):
        unknown.left = reduce(unknown.left, depth + 1)
        # Stopping at the first operation that is stuck keeps shared subexpressions from being walked twice.
        if isinstance(unknown.left, int) or not isinstance(unknown.left.unknown, Operation):
            unknown.right = reduce(unknown.right, depth + 1)
            unknown.value = simplify(unknown.sign, unknown.left, unknown.right)
    if unknown.value is None:
        return value
    unknown.value = reduce(unknown.value, depth + 1)
    return add(unknown.value, value.plus)


def awaited(value: Offset) -> str:
    """The name of a symbol that a reduced value waits for; empty if it waits for an address."""
    unknown = value.unknown
    while isinstance(unknown, Operation):
        unknown = next(side.unknown for side in (unknown.left, unknown.right) if isinstance(side, Offset))
    return unknown.name
