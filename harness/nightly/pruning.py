"""Removing old kept files. Only what the lab itself wrote is ever removed."""

import contextlib
import os
import time
from collections.abc import Sequence
from pathlib import Path

from retrobench.harness.analysis.kept import folder_of, written_by_lab
from retrobench.harness.analysis.series import Series
from retrobench.harness.config.lab import Lab
from retrobench.harness.execution.record import KEPT


def prune(lab: Lab, history: Sequence[Series]) -> None:
    """Each series keeps the files of its latest answer, however old."""
    limit = time.time() - lab.nightly.keep_days * 86400
    named = {text for series in history for text in series.columns.texts["artifacts"][series.rows]}
    latest = {series.text("artifacts", row) for series in history for row in series.answers[-1:]}
    folders = [folder_of(lab.results, text) for text in named - latest]
    old = [folder for folder in folders if folder and folder.parent.stat().st_mtime < limit]
    for folder in old:
        stamp = folder.parent.stat()  # put back below, so that the rest of the run does not look new
        for file in (*written_by_lab(folder), folder / KEPT):
            file.unlink(missing_ok=True)
            _remove_empty(file.parent, folder.parent)
        with contextlib.suppress(FileNotFoundError):
            os.utime(folder.parent, (stamp.st_atime, stamp.st_mtime))


def _remove_empty(folder: Path, last: Path) -> None:
    with contextlib.suppress(OSError):  # it still holds something
        while folder.is_relative_to(last):
            folder.rmdir()
            folder = folder.parent
