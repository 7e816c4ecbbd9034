"""What a comparison leaves out, and so must not pass for."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from retrobench.harness.analysis import stopped
from retrobench.harness.analysis.filtering import Filter
from retrobench.harness.analysis.scope import Scope
from retrobench.harness.analysis.series import Series
from retrobench.harness.execution.pipeline import is_unchecked
from retrobench.harness.model.cell import CellKey
from retrobench.harness.results.row import SILENT, Row

FAILURES = {
    "build-failed": "does not build",
    "crashed": "crashes",
    "timeout": "times out",
    "mismatch": "is wrong",
}


class Gap(NamedTuple):
    status: int  # to exit with, unless there is a graver one; 0 for a remark, 1 for a new answer
    text: str


def in_rows(rows: Sequence[Row]) -> Iterator[Gap]:
    """`rows` are each cell's last on one side."""
    all_skipped = all(row.status == "skipped" for row in rows)
    for row in rows:
        if row.status in SILENT:
            status = 3 if row.status == "unreachable" or all_skipped else 0
            yield Gap(status, f"{row.target} ({row.toolchain}), {row.status}: {row.detail}")
        elif is_unchecked(row):
            yield Gap(4, f"{row.key} is unchecked: {row.detail}")


def at_revision(old: Sequence[Row], new: Sequence[Row], revision: str) -> Iterator[Gap]:
    """The edit may have fixed such a cell. Or the revision may just lack a file that is not committed."""
    answering = {row.key for row in new if row.status not in SILENT}
    for row in old:
        if row.status in FAILURES:
            yield Gap(
                2,
                f"{row.key} {FAILURES[row.status]} at {revision}, so it was not compared. Commit any file "
                f"that it lacks there, or check a fix with `lab run`. The cause: {row.detail}",
            )
        elif row.status == "skipped" and row.key in answering:
            yield Gap(2, f"{row.key} is skipped at {revision}, so it was not compared: {row.detail}")


def of_new_answer(key: CellKey) -> Gap:
    return Gap(1, f"{key.benchmark} ({key.params}): the reference target gave another answer than before.")


def of_lone_reference(row: Row) -> Gap:
    return Gap(
        4, f"{row.key} is the reference, and no cell was compared with it, so its answer is unchecked."
    )


def in_latest_attempts(scope: Scope, chosen: Filter, counted: Collection[Series]) -> Iterator[Gap]:
    """A run that stops before its rows leaves older ones standing as the latest."""
    for name, why in scope.broken.items():
        narrowed = chosen.benchmark if name in scope.lab.benchmark_folders else chosen.target
        if name in narrowed or not narrowed:
            yield Gap(2, f"{name} cannot run: {why}")
    stoppages = stopped.load(scope.lab.results)
    for key in sorted(scope.required | scope.optional | {series.key for series in counted}):
        if chosen.takes(key) and stoppages.of(key):
            yield Gap(2, f"The latest run of {key.benchmark} stopped: {stoppages.of(key)}")
    for series in counted:
        if stoppages.awaits(series) and not stoppages.of(series.key):
            yield Gap(2, f"{series.key.benchmark} on {series.key.target}: {stopped.UNFINISHED}")
