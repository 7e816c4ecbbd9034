"""Looking up a name that the user typed, and suggesting the right one when it is unknown."""

import difflib
from collections.abc import Iterable, Mapping
from typing import TypeVar

from retrobench.harness.errors import UsageError

V = TypeVar("V")


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known name that is most like it, whatever their case."""
    names = {each.lower(): each for each in known}
    return next((names[each] for each in difflib.get_close_matches(name.lower(), names, 1, cutoff)), None)


def suggest(name: str, known: Iterable[str]) -> str:
    """The next step for a name that is not known."""
    names = list({each.lower(): each for each in known}.values())
    close = nearest(name, names)
    if close:
        return f"Did you mean {close}?"
    return f"Choose from: {', '.join(names)}." if names else "There are none to choose from."


def pick(kind: str, name: str, known: Mapping[str, V], where: object = "") -> V:
    """`known[name]`, or an error that suggests the right spelling."""
    if name not in known:
        raise UsageError(f"{where}: there is no {kind} {name}. {suggest(name, known)}".removeprefix(": "))
    return known[name]
