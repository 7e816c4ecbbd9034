"""The terminal."""

import os
import sys

from rich.console import Console


class _Terminal(Console):
    def on_broken_pipe(self) -> None:
        """After `| head`, the run goes on unheard, and its exit status still means what it says."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def terminal() -> Console:
    """Users' text is never markup, and what goes to a file or a pipe is never cut to a width."""
    width = None if sys.stdout.isatty() else 1000
    return _Terminal(width=width, markup=False, emoji=False, highlight=False)
