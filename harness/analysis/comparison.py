"""One cell against another, or against itself at another time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from retrobench.harness.analysis import exact
from retrobench.harness.analysis.exact import Count, Verdict
from retrobench.harness.analysis.gaps import Gap
from retrobench.harness.analysis.noisy import smallest
from retrobench.harness.analysis.scope import scope_of
from retrobench.harness.analysis.series import EDITS, Edit, Measure, Series, analyse, is_new_job
from retrobench.harness.config.lab import Lab
from retrobench.harness.execution import pipeline
from retrobench.harness.results import frame
from retrobench.harness.results.row import Row

REACH = 3.29  # standard errors in a 99.9% interval; at 95%, a lab of 50 cells would always show a change
WIDEST_SAME = 0.2  # an interval that reaches further than this cannot support "same"
IN_TURN_NOISE = 0.005  # between cells that took their samples in turn, and so met the same load


@dataclass(frozen=True)
class Side:
    """Some of a series' rows, oldest first. The latest speaks for them, but noisy times are pooled."""

    series: Series
    rows: Sequence[int]

    def text(self, column: str) -> str:
        return self.series.text(column, self.rows[-1])

    @cached_property
    def row(self) -> Row:
        return self.series.columns.row(self.rows[-1])

    @property
    def exact(self) -> bool:
        return bool(self.series.columns.measures[self.rows[-1]] != "seconds")

    @property
    def count(self) -> Count:
        return self.series.columns.count(self.rows[-1])

    def cost(self, measure: Measure) -> float:
        """For one op; NaN or 0 where the rows do not say."""
        if measure != "seconds":
            return float(getattr(self.count, measure) / self.count.ops)
        return float(np.median(self.series.columns.seconds[self._pooled]))

    def error(self, in_turn: bool) -> float:
        """The standard error of the time's logarithm."""
        if self.exact:
            return 0
        within = float(np.mean(self.series.columns.errors[self._pooled]))
        return max(within, IN_TURN_NOISE if in_turn else self.series.noise) / math.sqrt(len(self._pooled))

    @property
    def _pooled(self) -> list[int]:
        """Runs at one commit need not be of one program and job: it may be dirty, or the compiler new."""
        timed = [row for row in self.rows if self.series.columns.timed[row]]
        for column in ("binary_sha256", "workload_sha256", "unit"):
            timed = [row for row in timed if self.series.text(column, row) == self.text(column)]
        return timed if timed and not self.exact else [self.rows[-1]]


@dataclass(frozen=True)
class Comparison:
    old: Side
    new: Side
    verdict: Verdict | Literal["wrong"]
    measure: Measure | None = None  # none if their speeds cannot be compared
    before: float = 0  # in `measure`, for one op
    after: float = 0
    interval: tuple[float, float] | None = None  # of the ratio; none for exact counts
    why: str = ""  # why there is no measure
    follows_reference: bool = False  # its right answer is whatever another target gives

    @property
    def ratio(self) -> float | None:
        """Above 1, the new one is slower."""
        return self.after / self.before if self.measure else None

    @property
    def edits(self) -> list[Edit]:
        pairs = {what: (self.old.text(column), self.new.text(column)) for column, what in EDITS.items()}
        return [
            Edit(self.old.rows[-1], self.new.rows[-1], what, *pair)
            for what, pair in pairs.items()
            if all(pair) and pair[0] != pair[1]
        ]

    @property
    def new_answer(self) -> bool:
        """The target that the others must agree with now gives another answer."""
        rests_on_it = self.follows_reference or self.new.text("answer") == "reference"
        one_cell = self.old.series is self.new.series
        return one_cell and rests_on_it and any(edit.what == "reference output" for edit in self.edits)

    @property
    def both_ok(self) -> bool:
        return self.old.text("status") == self.new.text("status") == "ok"

    @property
    def new_unit(self) -> bool:
        return self.both_ok and self.old.text("unit") != self.new.text("unit")

    @property
    def new_job(self) -> bool:
        return self.both_ok and is_new_job(self.old.text, self.new.text)

    @property
    def new_emulator(self) -> bool:
        old, new = self.old, self.new
        same_target = old.series.key.target == new.series.key.target
        if old.text("timing") == "counted" and not old.text("emulator"):
            return False  # a format 1 row, whose cycles are the real chip's all the same
        return self.both_ok and same_target and old.text("emulator") != new.text("emulator")


def exit_status(comparisons: Sequence[Comparison], over_time: bool = True, gaps: Sequence[Gap] = ()) -> int:
    """1 for a wrong answer or, between runs or commits, a slowdown. 2 if nothing could be compared.

    Otherwise it is the lowest of the gaps' statuses, of 2 for a new unit or job, and of 4 if unchecked.
    """
    for each in comparisons:
        if each.verdict == "wrong" or each.new_answer:
            return 1
        if each.verdict == "slower" if over_time else each.old.text("status") != "ok":
            return 1
    statuses = {gap.status for gap in gaps if gap.status}
    if 3 not in statuses and not any(each.measure or each.new_emulator for each in comparisons):
        statuses.add(2)
    if over_time and any(each.new_unit or each.new_job for each in comparisons):
        statuses.add(2)
    if any(pipeline.is_unchecked(each.new.row) for each in comparisons):
        statuses.add(4)
    return min(statuses, default=0)


def with_followers_marked(lab: Lab, comparisons: Sequence[Comparison]) -> list[Comparison]:
    """The reference cell need not be among those compared, so bench.toml has to say who follows one."""
    agreeing = scope_of(lab, [each.new.series for each in comparisons]).agreeing
    return [
        replace(each, follows_reference=each.new.series.key.benchmark in agreeing) for each in comparisons
    ]


def compare_rows(old: Sequence[Row], new: Sequence[Row]) -> list[Comparison]:
    """Each cell's new row against its old one, where the two took their samples in turn."""
    comparisons = []
    for series in analyse(frame.of([*old, *new])):
        before = series.answers[series.answers < len(old)].tolist()
        after = series.answers[series.answers >= len(old)].tolist()
        if not after:
            continue
        side = Side(series, after)
        if before or side.text("status") != "ok":
            comparisons.append(compare(Side(series, before or after), side, in_turn=True))
        else:
            comparisons.append(Comparison(side, side, "inconclusive", why="It has no old result."))
    return comparisons


def compare(old: Side, new: Side, in_turn: bool = False) -> Comparison:
    """Two cells of one run on one target always took their samples in turn."""
    unknown = Comparison(old, new, "inconclusive")
    if new.text("status") != "ok":
        return Comparison(old, new, "wrong", why=f"Its status is {new.text('status')}.")
    if old.text("status") != "ok":
        return replace(unknown, why=f"The first one's status is {old.text('status')}, so it has no speed.")
    if unknown.new_emulator:
        before, after = (side.text("emulator") or "an unrecorded one" for side in (old, new))
        return replace(unknown, why=f"The emulator changed from {before} to {after}, so a new level starts.")
    if unknown.new_unit:
        return replace(unknown, why=f"One is timed per {old.text('unit')}, the other per {new.text('unit')}.")
    one, other = old.series.key, new.series.key
    if one != other and old.text("workload_sha256") != new.text("workload_sha256"):
        return replace(
            unknown, why="The input, data or arguments may have changed between their runs. Run both again."
        )
    if one != other and not _go_together(old, new, "reference_sha256"):
        return replace(
            unknown, why="They ran at different times, with different right answers. Run both again."
        )
    is_one_program = one != other and (one.variant, one.params) == (other.variant, other.params)
    if is_one_program and not _go_together(old, new, "sources_sha256"):
        return replace(unknown, why="The sources may have changed between their runs. Run both again.")
    speeds = _compare_speeds(old, new, in_turn)
    if unknown.new_job and speeds.verdict != "slower":
        return replace(unknown, why="Its answer changed with its workload, so it may just have done less.")
    return speeds


def _compare_speeds(old: Side, new: Side, in_turn: bool) -> Comparison:
    measure = _deciding_count(old.count, new.count) if old.exact and new.exact else None
    if measure:
        verdict = exact.judge(old.count, new.count)
        return Comparison(old, new, verdict, measure, old.cost(measure), new.cost(measure))
    if not all(0 < side.cost("seconds") < math.inf for side in (old, new)):
        return Comparison(old, new, "inconclusive", why="They have no measure of speed in common.")
    one_run = old.text("run_id") == new.text("run_id") and old.series.key.target == new.series.key.target
    return _compare_times(old, new, in_turn or one_run)


def _go_together(one: Side, other: Side, column: str) -> bool:
    """Two cells may each have their own right answer or sources. If so, they must have had both at once."""
    return one.text(column) == other.text(column) or bool(_occasions(one, column) & _occasions(other, column))


def _occasions(side: Side, column: str) -> set[str]:
    """The runs, and the clean commits, at which its series had this value in that column."""
    texts, rows = side.series.columns.texts, side.series.rows
    alike = rows[texts[column][rows] == side.text(column)]
    commits = {each for each in set(texts["commit"][alike]) if each and not each.endswith("-dirty")}
    return {*texts["run_id"][alike], *commits}


def _deciding_count(old: Count, new: Count) -> Measure | None:
    by_cycles = exact.judge(old._replace(instructions=0), new)
    if old.cycles and new.cycles and by_cycles == exact.judge(old, new):
        return "cycles"
    return "instructions" if old.instructions and new.instructions else None


def _compare_times(old: Side, new: Side, in_turn: bool) -> Comparison:
    before, after = old.cost("seconds"), new.cost("seconds")
    off, reach = math.log(after / before), REACH * math.hypot(old.error(in_turn), new.error(in_turn))
    same_binary = old.text("binary_sha256") == new.text("binary_sha256")
    least = smallest(same_binary)
    verdict: Verdict = "same" if abs(off) < least and reach < WIDEST_SAME else "inconclusive"
    if abs(off) > (reach + least if same_binary else max(reach, least)):
        verdict = "slower" if off > 0 else "faster"
    interval = math.exp(off - reach), math.exp(off + reach)
    return Comparison(old, new, verdict, "seconds", before, after, interval)
