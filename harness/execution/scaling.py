"""Refusing ops that follow a parameter which the program overlooks. Only running can show that."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from retrobench.harness.config.params import Setting, spell
from retrobench.harness.errors import BuildFailed, UsageError
from retrobench.harness.execution.expected import workload_for
from retrobench.harness.execution.judge import Judge, Produced
from retrobench.harness.execution.other_runs import OtherRuns, little_longer_than
from retrobench.harness.execution.parameters import names_in
from retrobench.harness.execution.speed_limit import MOST_PER_INSTRUCTION, steps_of
from retrobench.harness.model.job import Sample
from retrobench.harness.model.workload import Value, Workload

FAR = 16  # times the value. Work that is a twentieth of the run then shows, beyond `ALIKE`.
MANY_OPS = 10**8  # no machine does so many in the time that a program takes to start
SMALL_OP = 16  # instructions or cycles. Lifting work out of a loop leaves less for each op.
ALIKE = 1.5  # as a ratio of two costs: wide enough for one sample on a busy machine
TOO_FAR_OFF = 1.25  # as a ratio of two speeds
TRIES = 3  # on a measured target, of a run whose time may be noise
WITHIN_A_BYTE = (64, 128)  # counts that no counter loses, and that fill an unrolled loop
FAR_TOO_LOW = 2  # as TOO_FAR_OFF, but from jobs so small that they say less about a large one
FIGURES = re.compile(rb"[-+.\s]|\b(0x)?[0-9a-f]+\b|\d", re.IGNORECASE)


class _Change(NamedTuple):
    """What another value of a parameter gives. The figures are multiples of the cell's own."""

    is_same_answer: bool = False
    cost: float = 0  # 0 if it was not run, or failed
    ops: float = 1
    answer: bytes = b""

    @property
    def is_as_long(self) -> bool:
        return _are_alike(self.cost, 1)

    @property
    def is_only_of_ops(self) -> bool:
        return self.is_same_answer and self.is_as_long


class Scaling:
    """For a cell that has been measured. Counting its own ops is no proof: a compiler may drop the work."""

    def __init__(self, runs: OtherRuns, judge: Judge) -> None:
        self._runs, self._judge = runs, judge
        self._cell, self._workload, self._sampler = runs.cell, runs.own_workload, runs.sampler
        self._ops = self._ops_of(self._sampler.kept[0], self._workload)
        self._cost = min(map(_cost, self._sampler.kept))
        # A reference's answer shows that the program follows a value, but not that it does each op.
        steps = steps_of(self._sampler.kept[0], runs.driver.settings.clock_mhz)[0]
        self._has_small_ops = steps < SMALL_OP * self._ops * self._sampler.repeats

    def refuse_overlooked_parameters(self, answer: Produced) -> None:
        cell, recipe = self._cell, self._cell.recipe
        if self._ops == 1 and not self._workload.ops:
            return
        named = names_in([*recipe.args, *recipe.env.values(), str(cell.benchmark.config.ops)])
        for key, value in sorted(cell.params.values.items()):
            if isinstance(value, bool) or not isinstance(value, int | float) or value <= 0:
                continue
            # A reference may be slow, so it is asked only about a number that could be a count of repeats.
            if key not in named and (value == 1 or self._ops % value):
                continue
            sign = self._sign_of_overlooking(key, value, answer)
            if sign:
                raise BuildFailed(
                    f"the ops depend on the parameter {key}, but the program {sign}, so its speed would be "
                    "wrong. Check that it reads the value, that the compiler keeps its loop, and that no "
                    "cap, overflow or overwritten counter cuts that short."
                )

    def _sign_of_overlooking(self, key: str, value: float, answer: Produced) -> str:
        """A smaller job is tried first, so a program that does follow the parameter costs little more."""
        tried: dict[float, _Change] = {}
        for near in dict.fromkeys([_part(value, 8), _part(value, 2)]):
            change = self._try(key, near, answer)
            if near == 1 and change.cost > ALIKE:  # some programs put a default in its place
                continue
            tried[near] = change
            if change.ops == 1 or change.is_only_of_ops or 0 < change.cost <= change.ops * TOO_FAR_OFF:
                break
        if any(each.is_same_answer for each in tried.values()):
            find = self._sign_of_losing_count if self._runs.driver.exact else self._sign_of_taking_longer
            sign = find(key, value, tried, answer)
            if sign:
                return f"gives the same answer with {key}={sign}"
        sign = self._sign_of_one_time(key, value, near, change, answer)
        if sign or change.ops == 1 or not isinstance(value, int) or value <= 2**8:
            return sign
        # A counter of any width that is too narrow cannot tell the value from one without its top bit.
        top_bit = 1 << (value - 1).bit_length() - 1
        near = value - top_bit
        change = tried.get(near) or self._try(key, near, answer)
        return self._sign_of_one_time(key, value, near, change, answer, top_bit)

    def _sign_of_one_time(
        self, key: str, value: float, near: float, change: _Change, answer: Produced, step: int = 0
    ) -> str:
        """If a smaller job takes as long, ever larger ones are tried, in whole steps from the value.

        Starting the program may hide the work of a small job, but not of a large one.
        """
        default = self._cell.benchmark.config.params.get(key)
        least = default if isinstance(default, int | float) else 0
        before, far, earlier, last = near, value, change, _Change(True, 1, 1, answer.joined)
        while change.is_as_long:
            before, far = far, _larger(before, far, last.ops / earlier.ops, least)
            far += (value - far) % step if step else 0
            earlier, last = last, self._try_larger(key, far, answer)
            is_unchanging = change.is_same_answer and last.is_same_answer
            goes_on = near < value and _goes_on_from(earlier.answer, last.answer)
            if not last.cost or not (is_unchanging or goes_on):
                break  # past a limit of the program's, which says nothing of the cell
            more_ops, more_cost = (last.ops - change.ops) * self._ops, (last.cost - change.cost) * self._cost
            same = "gives the same answer in" if is_unchanging else "takes"
            sign = f"{same} about the same time with {key}={spell(near)} and {key}={spell(far)}"
            if self._runs.driver.exact and 0 < more_ops > more_cost * MOST_PER_INSTRUCTION:
                return sign if last.is_as_long else f"does over {MOST_PER_INSTRUCTION} further ops a cycle"
            if not last.is_as_long:
                break
            if last.ops <= earlier.ops:
                return sign if is_unchanging else ""
            if last.ops * self._ops >= MANY_OPS:
                return sign
        return ""

    def _sign_of_taking_longer(
        self, key: str, value: float, tried: dict[float, _Change], answer: Produced
    ) -> str:
        """Where time is measured. The two jobs take turns, so that a busy spell affects both."""

        def takes_longer(near: float) -> bool:
            own = self._runs.sample(key, value, self._workload)
            return bool(own and self._try(key, near, answer).cost > ALIKE * _cost(own) / self._cost)

        for near, change in tried.items():
            is_suspect = change.is_same_answer and change.ops < 1 and change.cost > ALIKE
            if is_suspect and all(takes_longer(near) for _ in range(TRIES)):
                return f"{spell(near)} and takes more time"
        return ""

    def _sign_of_losing_count(
        self, key: str, value: float, tried: dict[float, _Change], answer: Produced
    ) -> str:
        """Where cycles are counted. It starts with the value that shows it."""
        for near, change in tried.items():
            if change.is_same_answer and change.ops < 1 <= change.cost:
                is_one_block = change.cost == 1 and self._try(key, 2 * value, answer).cost > ALIKE
                return "" if is_one_block else f"{spell(near)} and takes no less time"
        if len(tried) == 2 and _implied_cost(*tried.values()) > TOO_FAR_OFF:
            return f"{spell(near)}, and its time levels off beyond that"
        if isinstance(value, int) and value > 2 * WITHIN_A_BYTE[1]:
            few, more = (self._try(key, each, answer) for each in WITHIN_A_BYTE)
            if _implied_cost(few, more) > FAR_TOO_LOW or (more.is_same_answer and more.cost > 1):
                return f"{WITHIN_A_BYTE[1]}, where an op takes far longer"
        return ""

    def _try_larger(self, key: str, value: float, answer: Produced) -> _Change:
        """It may be very much larger. One that takes only a little longer is tried again."""
        for _ in range(1 if self._runs.driver.exact else TRIES):
            change = self._try(key, value, answer, little_longer_than(self._sampler.kept[0]))
            if not ALIKE <= change.cost < 2 * ALIKE:
                break
        return change

    def _try(self, key: str, value: float, answer: Produced, timeout: float | None = None) -> _Change:
        cell, values = self._cell, {**self._cell.params.values, key: value}
        echoes = [value, cell.params.values[key]]
        try:
            workload = workload_for(cell.benchmark, cell.variant, Setting("", values))
        except UsageError:
            return _Change()
        if not self._cost or (workload.ops and workload.ops == self._workload.ops):
            return _Change()
        not_run = _Change(ops=workload.ops / self._ops if workload.ops else 0)
        due = {_without(each.expected, echoes) for each in (workload, self._workload)}
        if cell.benchmark.config.reference and len(due) > 1 and not self._has_small_ops:
            return not_run
        timeout = timeout or little_longer_than(self._sampler.kept[0], 2 * FAR) or self._workload.timeout
        sample = self._runs.sample(key, value, replace(workload, timeout=timeout))
        if not sample:
            return not_run
        if self._ops_of(sample, workload) == self._ops:
            return _Change()
        got = self._judge.produced(sample.output, sample.files)
        return _Change(
            is_same_answer=_without(got.joined, echoes) == _without(answer.joined, echoes),
            cost=_cost(sample) / self._cost,
            ops=self._ops_of(sample, workload) / self._ops,
            answer=got.joined,
        )

    def _ops_of(self, sample: Sample, workload: Workload) -> float:
        """In one repeat."""
        return sample.ops / self._sampler.repeats if sample.ops else workload.ops or 1


def _implied_cost(less: _Change, more: _Change) -> float:
    """Of the whole job, at the cost per op between these two smaller ones. 0 if they do not say."""
    if not (less.is_same_answer and more.is_same_answer and less.ops < more.ops < 1):
        return 0
    cost_per_op = (more.cost - less.cost) / (more.ops - less.ops)
    return more.cost + cost_per_op * (1 - more.ops)


def _larger(before: float, value: float, growth: float, least: float) -> float:
    """A value with up to `FAR` times the ops. They grew by `growth` from the value before.

    If that is faster than the value did, it may be an exponent, such as the depth of a tree.
    """
    if before >= value or growth <= ALIKE * value / before:
        return FAR * max(value, least)
    more = (value - before) * math.log(FAR) / math.log(growth)
    return value + (math.ceil(more) if isinstance(value, int) else more)


def _goes_on_from(earlier: bytes, later: bytes) -> bool:
    """Is it another answer of the same form, and not a complaint or a cap?"""
    is_text = later.isascii() and b"\0" not in later
    same_form = FIGURES.sub(b"", earlier) == FIGURES.sub(b"", later) if is_text else True
    return later != earlier and same_form


def _part(value: float, share: int) -> float:
    return value / share if isinstance(value, float) else value // share or value // 2 or 2


def _without(answer: bytes, numbers: Sequence[Value]) -> bytes:
    """A program may print an argument that it then overlooks."""
    spelt = "|".join(re.escape(spell(number)) for number in numbers)
    return re.sub(rf"\b({spelt})\b".encode(), b"", answer)


def is_about_as_long(one: Sample, other: Sample) -> bool:
    return _are_alike(_cost(one), _cost(other))


def _are_alike(cost: float, other: float) -> bool:
    return other / ALIKE < cost < other * ALIKE


def _cost(sample: Sample) -> float:
    return sample.cycles or sample.seconds or sample.instructions or 0
