"""Marking the methods that serve system calls."""

from collections.abc import Callable
from typing import Any, TypeVar

Method = TypeVar("Method", bound=Callable[..., int | None])

# What a program is told of itself. The pid is above any that Linux gives out.
PID = 4_242_424
EPOCH = 1_000_000_000  # the second at which every run starts: 9 September 2001


def serves(*numbers: int) -> Callable[[Method], Method]:
    """The method takes the call's arguments, unsigned. It gives the result (None is 0) or raises OSError."""

    def mark(method: Method) -> Method:
        vars(method)["numbers"] = numbers
        return method

    return mark


def table_of(*servers: object) -> dict[int, Any]:
    table = {}
    for server in servers:
        for name, member in vars(type(server)).items():
            for number in getattr(member, "numbers", ()):
                table[number] = getattr(server, name)
    return table
