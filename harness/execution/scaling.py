"""Refusing ops that follow an argument which the program overlooks. Only running it can show that."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from retrobench.harness.config.params import Setting, spell
from retrobench.harness.errors import BuildFailed, Crashed, Mismatch, TimedOut, UsageError
from retrobench.harness.execution.expected import job_for, request_for, workload_for
from retrobench.harness.execution.judge import Judge, Produced
from retrobench.harness.execution.parameters import names_in
from retrobench.harness.execution.plan import Cell
from retrobench.harness.execution.sampling import Sampler
from retrobench.harness.model.driver import Driver
from retrobench.harness.model.job import Sample
from retrobench.harness.model.workload import Value, Workload

FAR = 16  # times the value. Work that is a twentieth of the run then shows, beyond `ALIKE`.
ALIKE = 1.5  # as a ratio of two costs: wide enough for one sample on a busy machine

Change = Literal["only ops", "less than due", "other"]  # the second is of the cost, beside that of the ops


class Scaling:
    """For a cell that has been measured, and whose program does not count its own ops."""

    def __init__(
        self, cell: Cell, workload: Workload, driver: Driver[Any, Any], judge: Judge, sampler: Sampler
    ) -> None:
        self._cell, self._workload, self._driver = cell, workload, driver
        self._judge, self._sampler = judge, sampler

    def refuse_overlooked_arguments(self, answer: Produced) -> None:
        """A smaller job is tried first, so a program that does follow its argument costs little more."""
        cell = self._cell
        for key in sorted(names_in([*cell.recipe.args, *cell.recipe.env.values()])):
            value, default = cell.params.values.get(key), cell.benchmark.config.params.get(key)
            if isinstance(value, bool) or not isinstance(value, int | float) or value <= 0:
                continue
            near = _part(value, 8)
            outcome = self._try(key, near, answer)
            if outcome == "less than due" and _part(value, 2) != near:  # it may have a limit, between the two
                near = _part(value, 2)
                outcome = self._try(key, near, answer)
            far = FAR * max(value, default if isinstance(default, int | float) else value)
            if outcome == "only ops" and self._try(key, far, answer) == "only ops":
                raise BuildFailed(
                    f"the ops depend on the parameter {key}, but the program gives the same answer in about "
                    f"the same time with {key}={spell(near)} and {key}={spell(far)}, so its speed would be "
                    f"wrong. Check that it reads {{{key}}} where args or env puts it and does not cap it, "
                    "or give it more work."
                )

    def _try(self, key: str, value: float, answer: Produced) -> Change:
        cell, values = self._cell, {**self._cell.params.values, key: value}
        try:
            workload = workload_for(cell.benchmark, cell.variant, Setting("", values))
            if workload.ops == self._workload.ops:
                return "other"
            program = self._driver.build(job_for(cell.benchmark, cell.variant, workload, values), cell.tools)
            request = request_for(workload, cell.benchmark.config.outputs)
            timeout = (self._workload.timeout or request.timeout) + 4 * self._sampler.expected_wall
            sample = self._driver.run(
                program, replace(request, repeats=self._sampler.repeats, timeout=timeout)
            )
        except (UsageError, BuildFailed, Crashed, Mismatch, TimedOut):
            return "other"
        own, other = min(map(_cost, self._sampler.kept)), _cost(sample)
        got = self._judge.produced(sample.output, sample.files)
        echoes = [value, cell.params.values[key]]
        if _without(got, echoes) == _without(answer, echoes) and own / ALIKE < other < own * ALIKE:
            return "only ops"
        due = own * (workload.ops or 1) / (self._workload.ops or 1)
        return "less than due" if other > due * ALIKE else "other"


def _part(value: float, share: int) -> float:
    return value / share if isinstance(value, float) else value // share or value // 2 or 2


def _without(answer: Produced, numbers: Sequence[Value]) -> Produced:
    """A program may print an argument that it then overlooks."""
    spelt = "|".join(re.escape(spell(number)) for number in numbers)
    return replace(answer, output=re.sub(rf"\b({spelt})\b".encode(), b"", answer.output))


def _cost(sample: Sample) -> float:
    return sample.cycles or sample.seconds or sample.instructions or 0
