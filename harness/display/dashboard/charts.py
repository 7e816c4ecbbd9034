"""Where things go on the charts. The templates draw them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from retrobench.harness.analysis.series import Series
from retrobench.harness.display.formatting import amounts, day, describe, describe_edit
from retrobench.harness.display.report.cells import CellState

HEIGHT = 100  # of a history, in its own units; each run is one unit wide
NARROWEST = 0.2  # a noisy history spans at least this fraction, so that noise looks like noise
MARKS = 20  # of each kind on one chart: the latest
PREFIXES = ("", "k", "M", "G", "T")


class Mark(NamedTuple):
    row: int
    kind: str
    x: float  # percent, from the left
    y: float  # percent, from the top
    date: str
    text: str


class History:
    """One series' answers in order, evenly spaced, with the faster ones higher."""

    def __init__(self, cell: CellState) -> None:
        self.cell, self.series, self.rows = cell, cell.series, cell.answers
        self.width = max(len(self.rows) - 1, 1)
        self.first, self.last = map(day, self.series.columns.moments[self.rows[[0, -1]]])
        self._low, self._high = _range(self.series)

    @property
    def limits(self) -> tuple[str, str]:
        """The costs at the top and at the bottom."""
        return amounts(self._low, self._high, self.series.measure)

    @property
    def line(self) -> str:
        """An SVG path. Its moves are relative, and so short."""
        if not len(self.series.points):
            return ""
        xs = np.searchsorted(self.rows, self.series.points)
        ys = np.rint(self._y(self.series.costs)).astype(int)
        moves = np.diff(np.column_stack((xs, ys)), axis=0).ravel().tolist()
        return f"M{xs[0]} {ys[0]}l{' '.join(map(str, [0, 0, *moves]))}"

    @property
    def marks(self) -> list[Mark]:
        series, statuses = self.series, self.series.columns.texts["status"]
        marks = [self._mark(row, "wrong", HEIGHT, statuses[row]) for row in self.cell.failures[-MARKS:]]
        marks += [self._mark(edit.row, "changed", 0, describe_edit(edit)) for edit in series.edits[-MARKS:]]
        for step in series.steps[-MARKS:]:
            y = self._y(series.columns.costs[step.row])
            marks.append(self._mark(step.row, step.verdict, y, describe(series, step)))
        return sorted(marks, key=lambda mark: mark.row, reverse=True)

    def _mark(self, row: int, kind: str, y: float, text: str) -> Mark:
        x = 100 * int(np.searchsorted(self.rows, row)) / self.width
        return Mark(row, kind, round(x, 2), round(y, 1), day(self.series.columns.moments[row]), text)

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


@dataclass(frozen=True)
class Scale:
    """A logarithmic axis of speeds, from one power of ten to another."""

    first: int
    last: int

    @classmethod
    def over(cls, speeds: Iterable[float | None]) -> "Scale":
        powers = [math.log10(speed) for speed in speeds if speed] or [0]
        return cls(math.floor(min(powers)), math.floor(max(powers)) + 1)

    def x(self, speed: float) -> float:
        """Percent, from the left."""
        return self._at(min(max(math.log10(speed), self.first), self.last))

    @property
    def ticks(self) -> list[tuple[float, str]]:
        powers = range(self.first, self.last + 1, math.ceil((self.last - self.first) / 7))
        return [(self._at(power), _power(power)) for power in powers]

    def _at(self, power: float) -> float:
        return round(100 * (power - self.first) / (self.last - self.first), 2)


def _power(power: int) -> str:
    thousands, rest = divmod(power, 3)
    if 0 <= thousands < len(PREFIXES):
        return f"{10**rest}{PREFIXES[thousands]}"
    return f"{float(f'1e{power}'):g}"
