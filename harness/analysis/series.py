"""Each series' history, as the dashboard and the nightly run both see it."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from retrobench.harness.analysis import exact
from retrobench.harness.analysis.exact import Count, Verdict
from retrobench.harness.analysis.noisy import Watch
from retrobench.harness.model.cell import CellKey

Measure = Literal["seconds", "cycles", "instructions"]
Positions = NDArray[np.intp]

SILENT = ("skipped", "unreachable")  # the machine gave no answer, right or wrong
EDITS = {"compiler_version": "compiler", "flags": "flags", "reference_sha256": "reference output"}
LABELS = ("run_id", "commit", "binary_sha256", "status", "timing", "unit", "artifacts")
STALE_AFTER = timedelta(days=2)
ONE_NIGHT = np.timedelta64(12, "h")


@dataclass(frozen=True)
class SpeedChange:
    """A change of speed. `previous`, `row` and `found` are positions in the frame."""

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
    """A change of compiler, flags or reference output, first seen in the frame's row `row`."""

    row: int
    what: str
    before: str
    after: str


class ResultArrays:
    """The frame as the plain arrays that analysis needs, made once for all its series."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.moments = frame["started_at"].to_numpy("datetime64[us]")
        self.answered = ~frame["status"].isin(SILENT).to_numpy()
        self.texts = {name: frame[name].to_numpy(object) for name in (*EDITS, *LABELS)}
        self.counts = frame[list(Count._fields)].fillna(0).to_numpy(np.int64, copy=True)
        ops, cycles, instructions, _ = self.counts.T
        ops[ops == 0] = 1
        one_sample = frame["samples"].eq(1).to_numpy(bool, na_value=False) & (cycles > 0)
        counted = frame["timing"].isin(("counted", "modelled")).to_numpy() | one_sample
        self.measures = np.where(counted, np.where(cycles > 0, "cycles", "instructions"), "seconds")
        self.seconds = (1 / frame["ops_per_sec"]).fillna(frame["seconds"] / ops).to_numpy()
        with np.errstate(all="ignore"):
            self.costs = np.where(counted, np.where(cycles > 0, cycles, instructions) / ops, self.seconds)
            # A 95% interval is about four standard errors wide.
            width = np.log(frame["ops_per_sec_high"].to_numpy() / frame["ops_per_sec_low"].to_numpy())
        self.errors = np.nan_to_num(width / 4, posinf=0, neginf=0)
        self.timed = frame["status"].eq("ok").to_numpy() & (self.costs > 0) & np.isfinite(self.costs)

    def count(self, row: int) -> Count:
        return Count(*self.counts[row].tolist())


class Series:
    """One cell through time. `rows` and `points` are positions in the frame, oldest first."""

    def __init__(self, key: CellKey, columns: ResultArrays, rows: Positions, now: datetime) -> None:
        self.key, self.columns, self.rows, self._now = key, columns, rows, now
        timed = rows[columns.timed[rows]]
        self.measure: Measure = columns.measures[timed[-1]].item() if len(timed) else "seconds"
        self.points: Positions = timed[columns.measures[timed] == self.measure]  # right answers, with a speed
        self.costs: NDArray[np.float64] = columns.costs[self.points]  # in `measure`, for one op
        self.exact = self.measure != "seconds"

    def text(self, column: str, row: int) -> str:
        return self.columns.texts[column][row] or ""

    @cached_property
    def steps(self) -> list[SpeedChange]:
        return self._counted_steps() if self.exact else self._measured_steps()

    @property
    def verdict(self) -> Verdict | None:
        """On the latest point. None if there is nothing to compare it with."""
        if len(self.points) < 2:
            return None
        last, step = self.points[-1], self.steps[-1] if self.steps else None
        if self.exact:
            return step.verdict if step and step.row == last else "same"
        if self.suspect:
            return "inconclusive"
        # Measuring again on the same night does not make a step old news.
        moments = self.columns.moments
        return step.verdict if step and moments[last] - moments[step.found] < ONE_NIGHT else "same"

    @property
    def suspect(self) -> float | None:
        """Where the verdict is inconclusive: the latest runs' time over the level's."""
        return math.exp(self._watch.excess) if not self.exact and self._watch.excess else None

    @property
    def noise(self) -> float:
        """The standard deviation between runs, as a fraction."""
        return 0 if self.exact else self._watch.noise

    @cached_property
    def edits(self) -> list[Edit]:
        edits = []
        for column, what in EDITS.items():
            texts = self.columns.texts[column]
            rows = self.rows[texts[self.rows] != ""]
            changed = texts[rows[1:]] != texts[rows[:-1]]
            pairs = zip(rows[:-1][changed].tolist(), rows[1:][changed].tolist(), strict=True)
            edits += [Edit(new, what, texts[old], texts[new]) for old, new in pairs]
        return sorted(edits, key=lambda edit: edit.row)

    @property
    def last_answer(self) -> int | None:
        """The latest row that was neither skipped nor unreachable."""
        rows = self.rows[self.columns.answered[self.rows]]
        return int(rows[-1]) if len(rows) else None

    @property
    def stale(self) -> bool:
        """It once answered, and has now been silent for two days and for twice its usual gap."""
        moments = self.columns.moments[self.rows[self.columns.answered[self.rows]]]
        if not len(moments):
            return False
        gaps = np.diff(moments[-20:])
        gaps = gaps[gaps > ONE_NIGHT]
        usual: timedelta = np.median(gaps).item() if len(gaps) else timedelta()
        return bool(self._now - moments[-1].item().replace(tzinfo=UTC) > max(STALE_AFTER, 2 * usual))

    @cached_property
    def _watch(self) -> Watch:
        watch, points = Watch(), self.points
        errors, binaries = self.columns.errors[points], self.columns.texts["binary_sha256"][points]
        for run in zip(np.log(self.costs).tolist(), errors.tolist(), binaries, strict=True):
            watch.see(*run)
        return watch

    def _counted_steps(self) -> list[SpeedChange]:
        rows, costs = self.points.tolist(), self.costs.tolist()
        counts = list(map(Count._make, self.columns.counts[self.points].tolist()))
        steps = []
        for old, new in exact.changes(counts):
            verdict = exact.judge(counts[old], counts[new])
            steps.append(SpeedChange(rows[new - 1], rows[new], rows[new], costs[old], costs[new], verdict))
        return steps

    def _measured_steps(self) -> list[SpeedChange]:
        rows = self.points.tolist()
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
            for shift in self._watch.shifts
        ]


def analyse(frame: pd.DataFrame, now: datetime | None = None) -> list[Series]:
    """Every series of a frame from `load_results`, in order of key."""
    columns, now = ResultArrays(frame), now or datetime.now(UTC)
    groups: dict[Any, Any] = frame.groupby(list(CellKey._fields)).indices
    return [Series(CellKey(*key), columns, groups[key], now) for key in sorted(groups)]
