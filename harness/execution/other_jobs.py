"""How a measured cell's answer, cost and ops change with another value of one parameter."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from retrobench.harness.config.params import Setting, spell
from retrobench.harness.errors import UsageError
from retrobench.harness.execution.expected import workload_for
from retrobench.harness.execution.judge import Judge, Produced
from retrobench.harness.execution.other_runs import FAR, OtherRuns, are_alike, cost_of, little_longer_than
from retrobench.harness.execution.speed_limit import steps_of
from retrobench.harness.model.job import Sample
from retrobench.harness.model.workload import Value, Workload

SMALL_OP = 16  # instructions or cycles. Lifting work out of a loop leaves less for each op.


class Change(NamedTuple):
    """The figures are multiples of the cell's own."""

    is_same_answer: bool = False
    cost: float = 0  # 0 if it was not run, or failed
    ops: float = 1
    answer: bytes = b""
    steps: float = 0  # as `cost`, but by instructions where they are counted, which no cache affects

    @property
    def is_as_long(self) -> bool:
        return are_alike(self.cost, 1)

    @property
    def is_only_of_ops(self) -> bool:
        return self.is_same_answer and self.is_as_long


class OtherJobs:
    def __init__(self, runs: OtherRuns, judge: Judge, answer: Produced) -> None:
        self.runs, self.answer, self._judge = runs, answer.joined, judge
        self.first = runs.sampler.kept[0]
        self.ops = self._ops_of(self.first, runs.own_workload)
        self.cost = min(map(cost_of, runs.sampler.kept))
        # A reference's answer shows that the program follows a value, but not that it does each op.
        steps = steps_of(self.first, runs.driver.settings.clock_mhz)[0]
        self._has_small_ops = steps < SMALL_OP * self.ops * runs.sampler.repeats

    def change(self, key: str, value: float, timeout: float | None = None) -> Change:
        cell, own = self.runs.cell, self.runs.own_workload
        echoes = [value, cell.params.values[key]]
        try:
            workload = workload_for(
                cell.benchmark, cell.variant, Setting("", {**cell.params.values, key: value})
            )
        except UsageError:
            return Change()
        if not self.cost or (workload.ops and workload.ops == own.ops):
            return Change()
        not_run = Change(ops=workload.ops / self.ops if workload.ops else 0)
        is_another_due = _without(workload.expected, echoes) != _without(own.expected, echoes)
        if cell.benchmark.config.reference and is_another_due and not self._has_small_ops:
            return not_run
        timeout = timeout or little_longer_than(self.first, 2 * FAR) or own.timeout
        sample = self.runs.sample(key, value, replace(workload, timeout=timeout))
        if not sample:
            return not_run
        if self._ops_of(sample, workload) == self.ops:
            return Change()
        got = self._judge.produced(sample.output, sample.files).joined
        cost, counts = cost_of(sample) / self.cost, (sample.instructions, self.first.instructions)
        return Change(
            is_same_answer=_without(got, echoes) == _without(self.answer, echoes),
            cost=cost,
            ops=self._ops_of(sample, workload) / self.ops,
            answer=got,
            steps=counts[0] / counts[1] if counts[0] and counts[1] else cost,
        )

    def own_cost_now(self, key: str) -> float:
        """As a multiple of what it was, since the machine may have become busy. 0 if the run fails."""
        sample = self.runs.sample(key, self.runs.cell.params.values[key], self.runs.own_workload)
        return cost_of(sample) / self.cost if sample else 0

    def _ops_of(self, sample: Sample, workload: Workload) -> float:
        """In one repeat."""
        return sample.ops / self.runs.sampler.repeats if sample.ops else workload.ops or 1


def _without(answer: bytes, numbers: Sequence[Value]) -> bytes:
    """A program may print an argument that it then overlooks."""
    spelt = "|".join(re.escape(spell(number)) for number in numbers)
    return re.sub(rf"\b({spelt})\b".encode(), b"", answer)
