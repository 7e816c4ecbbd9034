"""Looking up a name that the user typed, and suggesting the right one when it is unknown."""

import difflib
from collections.abc import Iterable, Mapping
from typing import TypeVar

from retrobench.harness.errors import UsageError

V = TypeVar("V")


def suggest(name: str, known: Iterable[str]) -> str:
    """The next step for a name that is not known."""
    names = {each.lower(): each for each in known}
    close = difflib.get_close_matches(name.lower(), names, n=1)
    if close:
        return f"Did you mean {names[close[0]]}?"
    return f"Choose from: {', '.join(names.values())}." if names else "There are none to choose from."


def pick(kind: str, name: str, known: Mapping[str, V], where: object = "") -> V:
    """`known[name]`, or an error that suggests the right spelling."""
    if name not in known:
        raise UsageError(f"{where}: there is no {kind} {name}. {suggest(name, known)}".removeprefix(": "))
    return known[name]
