"""Refusing ops that follow a parameter which the program overlooks. Only running can show that."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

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
TOO_FAR_OFF = 1.25  # as a ratio of two speeds


class _Change(NamedTuple):
    """What another value of a parameter gives. The figures are multiples of the cell's own."""

    is_same_answer: bool = False
    cost: float = 0
    ops: float = 1

    @property
    def is_only_of_ops(self) -> bool:
        return self.is_same_answer and 1 / ALIKE < self.cost < ALIKE


class Scaling:
    """For a cell that has been measured, and whose program does not count its own ops."""

    def __init__(
        self, cell: Cell, workload: Workload, driver: Driver[Any, Any], judge: Judge, sampler: Sampler
    ) -> None:
        self._cell, self._workload, self._driver = cell, workload, driver
        self._judge, self._sampler = judge, sampler

    def refuse_overlooked_parameters(self, answer: Produced) -> None:
        cell, recipe = self._cell, self._cell.recipe
        named = names_in([*recipe.args, *recipe.env.values(), str(cell.benchmark.config.ops)])
        for key, value in sorted(cell.params.values.items()):
            if isinstance(value, bool) or not isinstance(value, int | float) or value <= 0:
                continue
            # A reference may be slow, so it is asked only about a number that could be a count of repeats.
            if key not in named and (value == 1 or (self._workload.ops or 1) % value):
                continue
            sign = self._sign_of_overlooking(key, value, answer)
            if sign:
                raise BuildFailed(
                    f"the ops depend on the parameter {key}, but the program gives the same answer {sign}, "
                    "so its speed would be wrong. Check that it reads the value, and that no cap, overflow "
                    "or overwritten counter cuts its loop short; or give it more work."
                )

    def _sign_of_overlooking(self, key: str, value: float, answer: Produced) -> str:
        """A smaller job is tried first, so a program that does follow the parameter costs little more."""
        tried: list[_Change] = []
        for near in dict.fromkeys([_part(value, 8), _part(value, 2)]):
            change = self._try(key, near, answer)
            tried.append(change)
            if self._driver.exact and change.is_same_answer and change.ops < 1 <= change.cost:
                return f"with {key}={spell(near)} and takes no less time"
            if change.is_only_of_ops or change.cost <= change.ops * TOO_FAR_OFF:
                break
        if self._driver.exact and len(tried) == 2 and _levels_off(*tried):
            return f"with {key}={spell(near)}, and its time levels off beyond that"
        default = self._cell.benchmark.config.params.get(key)
        far = FAR * max(value, default if isinstance(default, int | float) else value)
        if change.is_only_of_ops and self._try(key, far, answer).is_only_of_ops:
            return f"in about the same time with {key}={spell(near)} and {key}={spell(far)}"
        return ""

    def _try(self, key: str, value: float, answer: Produced) -> _Change:
        cell, values = self._cell, {**self._cell.params.values, key: value}
        own, echoes = min(map(_cost, self._sampler.kept)), [value, cell.params.values[key]]
        try:
            workload = workload_for(cell.benchmark, cell.variant, Setting("", values))
            if workload.ops == self._workload.ops or not own:
                return _Change()
            due = {_without(each.expected, echoes) for each in (workload, self._workload)}
            if cell.benchmark.config.reference and len(due) > 1:  # the right answer vouches for the value
                return _Change()
            program = self._driver.build(job_for(cell.benchmark, cell.variant, workload, values), cell.tools)
            request = request_for(workload, cell.benchmark.config.outputs)
            timeout = (self._workload.timeout or request.timeout) + 4 * self._sampler.expected_wall
            sample = self._driver.run(
                program, replace(request, repeats=self._sampler.repeats, timeout=timeout)
            )
        except (UsageError, BuildFailed, Crashed, Mismatch, TimedOut):
            return _Change()
        got = self._judge.produced(sample.output, sample.files)
        return _Change(
            is_same_answer=_without(got.joined, echoes) == _without(answer.joined, echoes),
            cost=_cost(sample) / own,
            ops=(workload.ops or 1) / (self._workload.ops or 1),
        )


def _levels_off(eighth: _Change, half: _Change) -> bool:
    """At the cost per op between these two, the whole job would cost much more than it does."""
    if not (eighth.is_same_answer and half.is_same_answer and eighth.ops < half.ops < 1):
        return False
    cost_per_op = (half.cost - eighth.cost) / (half.ops - eighth.ops)
    return half.cost + cost_per_op * (1 - half.ops) > TOO_FAR_OFF


def _part(value: float, share: int) -> float:
    return value / share if isinstance(value, float) else value // share or value // 2 or 2


def _without(answer: bytes, numbers: Sequence[Value]) -> bytes:
    """A program may print an argument that it then overlooks."""
    spelt = "|".join(re.escape(spell(number)) for number in numbers)
    return re.sub(rf"\b({spelt})\b".encode(), b"", answer)


def _cost(sample: Sample) -> float:
    return sample.cycles or sample.seconds or sample.instructions or 0
