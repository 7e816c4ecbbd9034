"""Arithmetic on numbers that may not be known yet.

A value is an int, or a known distance from a `Cell` that will be filled in later: a symbol defined further
down, say. That is enough to tell `end-start` before either address is known, as lwasm can.
"""

import operator
from collections.abc import Callable
from typing import NamedTuple

from retrobench.targets.m6809.assembler.errors import Problem

MAX_CHAIN = 200


class Cell:
    def __init__(self, name: str = "") -> None:
        self.name = name
        self.value: Value | None = None


class Offset(NamedTuple):
    cell: Cell
    plus: int = 0


Value = int | Offset


class Operation(Cell):
    def __init__(self, sign: str, left: Value, right: Value) -> None:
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


def add(value: Value, number: int) -> Value:
    return signed32(value + number) if isinstance(value, int) else Offset(value.cell, value.plus + number)


def simplify(sign: str, left: Value, right: Value) -> Value | None:
    """The result, if it can be told now."""
    if isinstance(right, int):
        if isinstance(left, int):
            return signed32(OPERATORS[sign][1](left, right))
        if sign in ("+", "-"):
            return add(left, right if sign == "+" else -right)
    elif isinstance(left, int):
        if sign == "+":
            return add(right, left)
    elif sign == "-" and left.cell is right.cell:
        return left.plus - right.plus
    return None


def combine(sign: str, left: Value, right: Value) -> Value:
    result = simplify(sign, left, right)
    return Offset(Operation(sign, left, right)) if result is None else result


def reduce(value: Value, depth: int = 0) -> Value:
    """The value in the light of the cells filled in so far."""
    if isinstance(value, int):
        return value
    if depth > MAX_CHAIN:
        raise Problem(f"a symbol here is defined in terms of itself, or through over {MAX_CHAIN} later ones.")
    cell = value.cell
    if cell.value is None and isinstance(cell, Operation):
        cell.left = reduce(cell.left, depth + 1)
        # Stopping at the first operation that is stuck keeps shared subexpressions from being walked twice.
        if isinstance(cell.left, int) or not isinstance(cell.left.cell, Operation):
            cell.right = reduce(cell.right, depth + 1)
            cell.value = simplify(cell.sign, cell.left, cell.right)
    if cell.value is None:
        return value
    cell.value = reduce(cell.value, depth + 1)
    return add(cell.value, value.plus)


def awaited(value: Offset) -> str:
    """The name of a symbol that a reduced value waits for; empty if it waits for an address."""
    cell = value.cell
    while isinstance(cell, Operation):
        cell = next(side.cell for side in (cell.left, cell.right) if isinstance(side, Offset))
    return cell.name
