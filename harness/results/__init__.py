"""The results folder: one append-only CSV for each benchmark."""

from pathlib import Path
from typing import TYPE_CHECKING

from retrobench.harness.results.row import Row
from retrobench.harness.results.store import append, check, last_sequence, read_results

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["Row", "append", "check", "last_sequence", "load_results", "read_results"]


def load_results(folder: Path | str | None = None) -> "DataFrame":
    """Every row in the order of recording, with typed columns. By default, the nearest lab's."""
    from retrobench.harness.results import frame  # pandas is slow to import, and a run does not need it

    if folder is None:
        from retrobench.harness.config.lab import load_lab

        folder = load_lab().results
    return frame.load(Path(folder))
