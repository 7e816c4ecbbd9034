"""Where each series stands now, and each machine."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from retrobench.harness.analysis.series import Positions, Series
from retrobench.harness.display.formatting import answer, figure, per_op
from retrobench.harness.display.rows import grouped
from retrobench.harness.results.row import Row


@dataclass(frozen=True, eq=False)
class CellState:
    """A series that has answered, rightly or wrongly."""

    number: int  # its name within the page
    series: Series
    position: int  # of its latest answer, in the frame
    retired: bool  # its machine goes on reporting without it
    swept: bool  # its benchmark has been run with other parameters too

    @property
    def name(self) -> str:
        key = self.series.key
        return f"{key} with {key.params}" if self.swept else str(key)

    @cached_property
    def row(self) -> Row:
        return row_at(self.series.columns.frame, self.position)

    @cached_property
    def answers(self) -> Positions:
        return self.series.rows[self.series.columns.answered[self.series.rows]]

    @cached_property
    def failures(self) -> Positions:
        """The answers that were not right."""
        failures: Positions = self.answers[self.series.columns.texts["status"][self.answers] != "ok"]
        return failures

    @property
    def right(self) -> bool:
        return self.row.status == "ok"

    @property
    def answer(self) -> str:
        return answer(self.row)

    @property
    def speed(self) -> float | None:
        """Ops a second. A wrong answer has none, whatever its row says."""
        return (self.row.ops_per_sec or None) if self.right else None

    @property
    def interval(self) -> str:
        low, high = self.row.ops_per_sec_low, self.row.ops_per_sec_high
        return f"{figure(low)} to {figure(high)}" if self.speed and low and high and low != high else ""

    @property
    def work(self) -> str:
        """What one op takes, in cycles or else in instructions."""
        for name, total in (("cycles", self.row.cycles), ("instructions", self.row.instructions)):
            if self.right and (each := per_op(total, self.row)):
                return f"{figure(each)} {name} each"
        return ""

    @property
    def trend(self) -> str:
        """The verdict on the latest answer's speed, if it has one."""
        timed = self.right and self.series.columns.timed[self.position]
        return (self.series.verdict or "") if timed else ""


@dataclass(frozen=True)
class MachineState:
    target: str
    name: str
    cells: list[CellState]  # but not the retired ones
    stale: bool
    off: Row | None  # the latest try to reach it, if that failed

    @property
    def wrong(self) -> list[CellState]:
        return [cell for cell in self.cells if not cell.right]

    @property
    def answered_at(self) -> str:
        return max((cell.row.started_at for cell in self.cells), default="")

    @property
    def state(self) -> str:
        states = {"wrong": self.wrong, "stale": self.stale, "unreachable": self.off}
        return ", ".join(state for state, holds in states.items() if holds) or "right"

    @property
    def tally(self) -> str:
        answers = grouped(self.cells, lambda cell: cell.answer)
        return ", ".join(f"{len(own)} {name}" for name, own in sorted(answers.items())) or "no answer yet"


def survey(history: Sequence[Series]) -> tuple[list[CellState], list[MachineState]]:
    """A machine that was only ever skipped is left out."""
    cells: list[CellState] = []
    machines = []
    jobs = Counter(benchmark for benchmark, _ in {(each.key.benchmark, each.key.params) for each in history})
    for place, own in sorted(grouped(history, lambda each: (each.key.target, each.key.machine)).items()):
        answers = {each: last for each in own if (last := each.last_answer) is not None}
        stale = bool(answers) and all(each.stale for each in answers)
        here = [
            CellState(number, each, last, each.stale and not stale, jobs[each.key.benchmark] > 1)
            for number, (each, last) in enumerate(answers.items(), len(cells))
        ]
        off = _failed_try(own, after=max(answers.values(), default=-1))
        if here or off:
            cells += here
            machines.append(MachineState(*place, [cell for cell in here if not cell.retired], stale, off))
    return cells, machines


def _failed_try(history: Sequence[Series], after: int) -> Row | None:
    tries = [each.rows[-1] for each in history if each.text("status", each.rows[-1]) == "unreachable"]
    latest = max(tries, default=-1)
    return row_at(history[0].columns.frame, latest) if latest > after else None


def row_at(frame: pd.DataFrame, position: int) -> Row:
    found = frame.iloc[position].to_dict()
    values: dict[Any, Any] = {name: None if pd.isna(value) else value for name, value in found.items()}
    values["started_at"] = f"{values['started_at']:%Y-%m-%dT%H:%M:%SZ}"
    return Row(**values)
