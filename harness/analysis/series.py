"""One cell's history: its changes of speed, and of what it was built and measured with."""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from retrobench.harness.analysis import exact
from retrobench.harness.analysis.arrays import ResultArrays
from retrobench.harness.analysis.exact import Count, Verdict
from retrobench.harness.analysis.noisy import Watch, smallest
from retrobench.harness.model.cell import CellKey
from retrobench.harness.results.failures import Attempt, standing_after

Measure = Literal["seconds", "cycles", "instructions"]
Positions = NDArray[np.intp]

EDITS = {
    "compiler_version": "compiler",
    "flags": "flags",
    "reference": "reference output",
    "unit": "unit",
    "workload_sha256": "workload",
}
STALE_AFTER = np.timedelta64(2, "D")  # one missed night is not yet a silence
ONE_NIGHT = np.timedelta64(12, "h")  # runs closer than this are one sitting, such as a night's rechecks


@dataclass(frozen=True)
class SpeedChange:
    """`previous`, `row` and `found` are positions in the frame."""

    previous: int  # the last row at the old level
    row: int  # the first at the new one
    found: int  # the one that made it certain
    before: float  # the series' measure, for one op
    after: float
    verdict: Verdict
    drift: bool = False  # it came gradually, so `row` is only roughly the place

    @property
    def ratio(self) -> float:
        """Above 1 is slower."""
        return self.after / self.before


@dataclass(frozen=True)
class Edit:
    """A change of emulator or of one of the `EDITS`, first seen in the row `row`."""

    previous: int
    row: int
    what: str
    before: str
    after: str


class Series:
    """One cell through time. `rows`, `answers` and `points` are positions in the frame, oldest first."""

    def __init__(self, key: CellKey, columns: ResultArrays, rows: Positions) -> None:
        self.key, self.columns, self.rows = key, columns, rows
        self.answers: Positions = rows[columns.answered[rows]]  # right or wrong
        self._timed = timed = rows[columns.timed[rows]]
        self.measure: Measure = columns.measures[timed[-1]].item() if len(timed) else "seconds"
        self.points: Positions = timed[columns.measures[timed] == self.measure]  # ok, with a speed
        self.costs: NDArray[np.float64] = columns.costs[self.points]  # in `measure`, for one op
        self.exact = self.measure != "seconds"

    def text(self, column: str, row: int) -> str:
        return self.columns.texts[column][row] or ""

    @property
    def last_answer(self) -> int | None:
        return int(self.answers[-1]) if len(self.answers) else None

    @cached_property
    def eras(self) -> list[Positions]:
        """The points, cut wherever the emulator or unit changed. No speeds are compared across a cut."""
        emulators, units = (self.columns.texts[name][self.points] for name in ("emulator", "unit"))
        cuts = (emulators[1:] != emulators[:-1]) | (units[1:] != units[:-1])
        return np.split(self.points, np.flatnonzero(cuts) + 1)

    @cached_property
    def steps(self) -> list[SpeedChange]:
        """Doing a smaller job is not getting faster."""
        if self.exact:
            steps = [step for era in self.eras for step in self._counted_steps(era)]
        else:
            watched = zip(self.eras, self._watches, strict=True)
            steps = [step for era, watch in watched for step in _measured_steps(era, watch)]
        return [
            step for step in steps if step.verdict == "slower" or not self._new_job(step.previous, step.found)
        ]

    def _new_job(self, old: int, new: int) -> bool:
        return is_new_job(partial(self.text, row=old), partial(self.text, row=new))

    @property
    def verdict(self) -> Verdict | None:
        """On the latest point. None if there is nothing to compare it with."""
        if len(self.eras[-1]) < 2:
            return None
        if self.suspect:
            return "inconclusive"
        last, times = self.points[-1], self.columns.times
        for step in self.steps[-1:]:
            if step.row == last if self.exact else times[last] - times[step.found] < ONE_NIGHT:
                return step.verdict
        return None if self._new_job(self.points[-2], last) else "same"

    def in_todays_era(self, step: SpeedChange) -> bool:
        return bool(step.row > self.eras[-1][0])

    def net_change(self, first: SpeedChange, last: SpeedChange) -> SpeedChange:
        """From just before one change to just after a later one."""
        if first is last:
            return first
        verdict: Verdict = "same"
        if self.exact:
            verdict = exact.judge(self.columns.count(first.previous), self.columns.count(last.row))
        elif abs(math.log(last.after / first.before)) > smallest(same_binary=True):
            verdict = "slower" if last.after > first.before else "faster"
        return SpeedChange(first.previous, last.row, last.found, first.before, last.after, verdict)

    @property
    def suspect(self) -> float | None:
        """Where the verdict is inconclusive: the latest runs' time over the level's."""
        if self.exact or not self._watches[-1].excess:
            return None
        return math.exp(self._watches[-1].excess)

    def slow_runs(self) -> list[int]:
        """The latest noisy points, where one program was measured again and again after it looked slower."""
        if (self.suspect or 0) > 1:
            first = self.eras[-1][self._watches[-1].first_suspect]
        elif not self.exact and self.verdict == "slower":
            first = self.steps[-1].row
        else:
            return []
        rows, texts = self.points[self.points >= first], self.columns.texts
        binaries = set(texts["binary_sha256"][rows])
        workloads = set(texts["workload_sha256"][self.points[-len(rows) - 1 :]]) - {""}
        return rows.tolist() if len(rows) > 1 and len(binaries) == 1 and len(workloads) < 2 else []

    @property
    def noise(self) -> float:
        """The standard deviation between runs, as a fraction."""
        return 0 if self.exact else self._watches[-1].noise

    @cached_property
    def edits(self) -> list[Edit]:
        edits = self._edits_of("emulator", "emulator", self._timed)  # here, to have none is a value too
        for column, what in EDITS.items():
            edits += self._edits_of(column, what, self.rows[self.columns.texts[column][self.rows] != ""])
        return sorted(edits, key=lambda edit: edit.row)

    def edits_between(self, after: int, until: int) -> list[Edit]:
        first, end = (bisect_right(self.edits, row, key=lambda edit: edit.row) for row in (after, until))
        return self.edits[first:end]

    @cached_property
    def stale(self) -> bool:
        """It once answered, and has now been silent for two days and for twice its usual gap."""
        times = self.columns.times[self.answers[-20:]]
        if not len(times):
            return False
        gaps = np.diff(times)
        gaps = gaps[gaps > ONE_NIGHT]
        limit = max(STALE_AFTER, 2 * np.median(gaps)) if len(gaps) else STALE_AFTER
        return bool(self.columns.now - times[-1] > limit)

    def _edits_of(self, column: str, what: str, rows: Positions) -> list[Edit]:
        texts = self.columns.texts[column]
        changed = texts[rows[1:]] != texts[rows[:-1]]
        pairs = zip(rows[:-1][changed].tolist(), rows[1:][changed].tolist(), strict=True)
        return [Edit(old, new, what, texts[old], texts[new]) for old, new in pairs]

    @cached_property
    def _watches(self) -> list[Watch]:
        watches, columns = [], self.columns
        for era in self.eras:
            watch = Watch()
            times, errors = np.log(columns.costs[era]).tolist(), columns.errors[era].tolist()
            for run in zip(times, errors, columns.texts["binary_sha256"][era], strict=True):
                watch.see(*run)
            watches.append(watch)
        return watches

    def _counted_steps(self, era: Positions) -> list[SpeedChange]:
        rows, costs = era.tolist(), self.columns.costs[era].tolist()
        counts = list(map(Count._make, self.columns.counts[era].tolist()))
        steps = []
        for old, new in exact.changes(counts):
            verdict = exact.judge(counts[old], counts[new])
            steps.append(SpeedChange(rows[new - 1], rows[new], rows[new], costs[old], costs[new], verdict))
        return steps


def is_new_job(old: Callable[[str], str], new: Callable[[str], str]) -> bool:
    """It was given other work, and came to another answer. Each gives one row's text in a column."""
    hashes = [(old(column), new(column)) for column in ("workload_sha256", "output_sha256")]
    return all(before and after and before != after for before, after in hashes)


def _measured_steps(era: Positions, watch: Watch) -> list[SpeedChange]:
    rows = era.tolist()
    return [
        SpeedChange(
            rows[shift.first - 1],
            rows[shift.first],
            rows[shift.found],
            math.exp(shift.before),
            math.exp(shift.after),
            "slower" if shift.after > shift.before else "faster",
            shift.gradual,
        )
        for shift in watch.shifts
    ]


def analyse(frame: pd.DataFrame, now: datetime | None = None) -> list[Series]:
    """Every series of a frame from `load_results`, in order of key. `now` is in UTC."""
    columns = ResultArrays(frame, now or datetime.now(UTC))
    groups: dict[Any, Any] = frame.groupby(list(CellKey._fields)).indices
    original = ~_copies(frame)
    rows = {key: _ending_in_any_failure(columns, own[original[own]]) for key, own in groups.items()}
    return [Series(CellKey(*key), columns, rows[key]) for key in sorted(rows)]


def _ending_in_any_failure(columns: ResultArrays, rows: Positions) -> Positions:
    """Answers that another clone recorded without knowing of a failure are set aside while it stands."""
    failed = rows[columns.answered[rows] & ~columns.ok[rows]]
    if not len(failed):
        return rows
    since = rows[rows >= failed[0]]
    attempts = list(map(Attempt, *(columns.texts[name][since] for name in Attempt._fields)))
    standing: list[str] = []
    for attempt in attempts:
        standing = standing_after(attempt, standing)
    if not standing:
        return rows
    last = max(row for row, attempt in zip(since, attempts, strict=True) if attempt.name in standing)
    kept: Positions = rows[(rows <= last) | ~columns.answered[rows]]
    return kept


def _copies(frame: pd.DataFrame) -> NDArray[np.bool_]:
    """The recorded rows that stand a second time, say in a backup of their file."""
    again = frame["sequence"].duplicated() & frame["sequence"].notna()
    if again.any():
        again &= frame.duplicated(["run_id", *CellKey._fields, "sequence", "status", "cycles"])
    return again.to_numpy(bool)
