"""Taking turns on this machine, among the threads of one run of the lab.

A program runs alone if it is timed, or if it writes outside its folder, where another cell may use the same
name. Builds and other emulated programs run side by side.
"""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(eq=False)
class _Turn:
    alone: bool


_turns: list[_Turn] = []  # running or waiting, in the order of asking, so that none waits for ever
_change = threading.Condition()


@contextlib.contextmanager
def turn(alone: bool = False) -> Iterator[None]:
    """Turns may not be nested."""
    own = _Turn(alone)
    try:
        with _change:
            _turns.append(own)
            _change.wait_for(lambda: _may_start(own))
        yield
    finally:
        with _change:
            _turns.remove(own)
            _change.notify_all()


def _may_start(own: _Turn) -> bool:
    return not any(own.alone or earlier.alone for earlier in _turns[: _turns.index(own)])
