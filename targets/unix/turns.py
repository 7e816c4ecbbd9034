"""Taking turns on this machine, among the threads of one run of the lab.

A program runs alone if it is timed, or if it writes outside its folder, where another cell may use the same
name. Builds and other emulated programs run side by side.
"""

import contextlib
import itertools
import threading
from collections.abc import Iterator

# By thread, whether it runs alone. Running or waiting, in the order of asking, so that none waits for ever.
_turns: dict[int, bool] = {}
_change = threading.Condition()


@contextlib.contextmanager
def turn(alone: bool = False) -> Iterator[None]:
    own = threading.get_ident()
    if own in _turns:
        raise RuntimeError("turns may not be nested, since the inner one could wait for the outer")
    try:
        with _change:
            _turns[own] = alone
            _change.wait_for(lambda: _may_start(own))
        yield
    finally:
        with _change:
            _turns.pop(own, None)  # Ctrl-C may come before it is there
            _change.notify_all()


def _may_start(own: int) -> bool:
    earlier = itertools.takewhile(lambda thread: thread != own, _turns)
    return not any(_turns[own] or _turns[thread] for thread in earlier)
