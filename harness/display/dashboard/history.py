"""Where things go on a cell's history in the page. templates/cell.html draws it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from retrobench.harness.analysis.events import Event
from retrobench.harness.analysis.series import Series
from retrobench.harness.analysis.state import CellState
from retrobench.harness.display.formatting import amounts, day, describe_edit
from retrobench.harness.display.report.notices import text_of
from retrobench.harness.system.git import short

HEIGHT = 100  # of a history, in its own units; each run is one unit wide
NARROWEST = 0.2  # a noisy history spans at least this fraction, so that noise looks like noise
MARKS = 20  # of each kind on one chart: the latest
LONGEST_DETAIL = 2000  # characters of an earlier run's; its log is linked


class Mark(NamedTuple):
    row: int
    kind: str
    x: float  # percent, from the left
    y: float  # percent, from the top
    date: str
    commit: str
    text: str
    artifacts: str


class History:
    """One series' answers in order, evenly spaced, with the faster ones higher."""

    def __init__(self, cell: CellState, events: Sequence[Event]) -> None:
        self.cell, self.series, self.rows, self._events = cell, cell.series, cell.series.answers, events
        self.width = max(len(self.rows) - 1, 1)
        self.first, self.last = map(day, self.series.columns.moments[self.rows[[0, -1]]])
        self._low, self._high = _range(self.series)

    @property
    def limits(self) -> tuple[str, str]:
        """The costs at the top and at the bottom."""
        return amounts(self._low, self._high, self.series.measure)

    @property
    def line(self) -> str:
        """An SVG path, broken where the emulator changed. Its moves are relative, and so short."""
        path = ""
        for era in filter(len, self.series.eras):
            xs = np.searchsorted(self.rows, era)
            ys = np.rint(self._y(self.series.columns.costs[era])).astype(int)
            moves = np.diff(np.column_stack((xs, ys)), axis=0).ravel().tolist()
            path += f"M{xs[0]} {ys[0]}l{' '.join(map(str, [0, 0, *moves]))}"
        return path

    @cached_property
    def marks(self) -> list[Mark]:
        """The newest first."""
        series, marks = self.series, []
        for row in self.cell.failures[-MARKS:]:
            detail = series.text("detail", row)[:LONGEST_DETAIL]
            marks.append(
                self._mark(row, series.text("status", row), HEIGHT, detail, series.text("artifacts", row))
            )
        marks += [self._mark(edit.row, "changed", 0, describe_edit(edit)) for edit in series.edits[-MARKS:]]
        for kinds in (("slower", "faster"), ("fixed",)):
            events = {event.row: event for event in self._events if event.kind in kinds and event.row}
            for row in sorted(events)[-MARKS:]:
                y = self._y(series.columns.costs[row]) if row in series.points else 0
                marks.append(self._mark(row, events[row].kind, y, text_of(events[row])))
        return sorted(marks, key=lambda mark: mark.row, reverse=True)

    def _mark(self, row: int, kind: str, y: float, text: str, artifacts: str = "") -> Mark:
        x = 100 * int(np.searchsorted(self.rows, row)) / self.width
        date, commit = day(self.series.columns.moments[row]), short(self.series.text("commit", row))
        return Mark(row, kind, round(x, 2), round(y, 1), date, commit, text, artifacts)

    def _y(self, costs: Any) -> Any:
        if self._low == self._high:
            return costs * 0 + HEIGHT / 2
        return (costs - self._low) / (self._high - self._low) * HEIGHT


def _range(series: Series) -> tuple[float, float]:
    if not len(series.costs):
        return 1, 1
    low, high = float(series.costs.min()), float(series.costs.max())
    margin = 0 if series.exact else max(0, NARROWEST * low - (high - low)) / 2
    return low - margin, high + margin
