"""Refusing ops that follow a parameter which the program overlooks. Only running can show that.

Counting its own ops is no proof either: a compiler may drop the work.
"""

import math
import re
from collections.abc import Iterable

from retrobench.harness.config.params import spell
from retrobench.harness.errors import BuildFailed
from retrobench.harness.execution.other_jobs import Change, OtherJobs
from retrobench.harness.execution.other_runs import ALIKE, FAR, TRIES, little_longer_than
from retrobench.harness.execution.parameters import names_in
from retrobench.harness.execution.speed_limit import MOST_PER_INSTRUCTION

MANY_OPS = 10**8  # no machine does so many in the time that a program takes to start
TOO_FAR_OFF = 1.25  # as a ratio of two speeds
WITHIN_A_BYTE = (64, 128)  # counts that no counter loses, and that fill an unrolled loop
FAR_TOO_LOW = 2  # as TOO_FAR_OFF, but from jobs so small that they say less about a large one
FEW = 0.25  # of the steps that an op takes in a small job
FIGURES = re.compile(rb"[-+.\s]|\b(0x)?[0-9a-f]+\b|\d", re.IGNORECASE)


def refuse_overlooked_parameters(jobs: OtherJobs) -> None:
    cell, recipe = jobs.runs.cell, jobs.runs.cell.recipe
    if jobs.ops == 1 and not jobs.runs.own_workload.ops:
        return
    named = names_in([*recipe.args, *recipe.env.values(), str(cell.benchmark.config.ops)])
    for key, value in sorted(cell.params.values.items()):
        if isinstance(value, bool) or not isinstance(value, int | float) or value <= 0:
            continue
        # A reference may be slow, so it is asked only about a number that could be a count of repeats.
        if key not in named and (value == 1 or jobs.ops % value):
            continue
        sign = _Size(jobs, key, value).sign_of_overlooking()
        if sign:
            raise BuildFailed(
                f"the ops depend on the parameter {key}, but the program {sign}, so its speed would be "
                "wrong. Check that it reads the value, that the compiler keeps its loop, and that no "
                "cap, overflow or overwritten counter cuts that short."
            )


class _Size:
    """A parameter that may size the job. A sign is what the program is seen to do, or else empty."""

    def __init__(self, jobs: OtherJobs, key: str, value: float) -> None:
        self._jobs, self._key, self._value = jobs, key, value
        self._is_exact = jobs.runs.driver.exact

    def sign_of_overlooking(self) -> str:
        """A smaller job is tried first, so a program that does follow the parameter costs little more."""
        value = self._value
        smaller: dict[float, Change] = {}
        for near in dict.fromkeys([_part(value, 8), _part(value, 2)]):
            change = self._with(near)
            if near == 1 and change.cost > ALIKE:  # some programs put a default in its place
                continue
            smaller[near] = change
            if change.ops == 1 or change.is_only_of_ops or 0 < change.cost <= change.ops * TOO_FAR_OFF:
                break
        if any(each.is_same_answer for each in smaller.values()):
            sign = self._sign_of_losing_count(smaller) if self._is_exact else self._sign_of_more_time(smaller)
            if sign:
                return f"gives the same answer with {self._key}={sign}"
        sign = self._sign_of_one_time(near, change)
        if sign or change.ops == 1 or not isinstance(value, int) or value <= 2**8:
            return sign
        # A counter of any width that is too narrow cannot tell the value from one without its top bit.
        top_bit = 1 << (value - 1).bit_length() - 1
        near = value - top_bit
        return self._sign_of_one_time(near, smaller.get(near) or self._with(near), top_bit)

    def _sign_of_one_time(self, near: float, change: Change, step: int = 0) -> str:
        """If a smaller job takes as long, ever larger ones are tried, in whole steps from the value.

        Starting the program may hide the work of a small job, but not of a large one.
        """
        jobs, key, value = self._jobs, self._key, self._value
        default = jobs.runs.cell.benchmark.config.params.get(key)
        least = default if isinstance(default, int | float) else 0
        before, far, earlier, last = near, value, change, Change(True, 1, 1, jobs.answer)
        while change.is_as_long:
            before, far = far, _larger(before, far, last.ops / earlier.ops, least)
            far += (value - far) % step if step else 0
            earlier, last = last, self._with_larger(far)
            is_unchanging = change.is_same_answer and last.is_same_answer
            goes_on = near < value and _goes_on_from(earlier.answer, last.answer)
            if not last.cost or not (is_unchanging or goes_on):
                break  # past a limit of the program's, which says nothing of the cell
            more_ops, more_cost = (last.ops - change.ops) * jobs.ops, (last.cost - change.cost) * jobs.cost
            same = "gives the same answer in" if is_unchanging else "takes"
            sign = f"{same} about the same time with {key}={spell(near)} and {key}={spell(far)}"
            if self._is_exact and 0 < more_ops > more_cost * MOST_PER_INSTRUCTION:
                return sign if last.is_as_long else f"does over {MOST_PER_INSTRUCTION} further ops a cycle"
            if not last.is_as_long:
                break
            if last.ops <= earlier.ops:
                return sign if is_unchanging else ""
            if last.ops * jobs.ops >= MANY_OPS:
                return sign
        return ""

    def _sign_of_more_time(self, smaller: dict[float, Change]) -> str:
        """Where time is measured. The two jobs take turns, so that a busy spell affects both."""

        def takes_longer(near: float) -> bool:
            own = self._jobs.own_cost_now(self._key)
            return bool(own) and self._with(near).cost > ALIKE * own

        for near, change in smaller.items():
            is_suspect = change.is_same_answer and change.ops < 1 and change.cost > ALIKE
            if is_suspect and all(takes_longer(near) for _ in range(TRIES)):
                return f"{spell(near)} and takes more time"
        return ""

    def _sign_of_losing_count(self, smaller: dict[float, Change]) -> str:
        """Where cycles are counted. It starts with the value that shows it."""
        for near, change in smaller.items():
            if change.is_same_answer and change.ops < 1 <= change.cost:
                is_one_block = change.cost == 1 and self._with(2 * self._value).cost > ALIKE
                return "" if is_one_block else f"{spell(near)} and takes no less time"
        if len(smaller) == 2 and self._levels_off(smaller.values(), by=TOO_FAR_OFF):
            return f"{spell(near)}, and its time levels off beyond that"
        if isinstance(self._value, int) and self._value > 2 * WITHIN_A_BYTE[1]:
            few, more = map(self._with, WITHIN_A_BYTE)
            if self._levels_off([few, more], by=FAR_TOO_LOW) or (more.is_same_answer and more.steps > 1):
                return f"{WITHIN_A_BYTE[1]}, where an op takes far longer"
        return ""

    def _levels_off(self, smaller: Iterable[Change], by: float) -> bool:
        """Two smaller jobs imply more steps than the whole one took, and a larger job adds few.

        A costly set-up also makes small jobs look slow, but does not stop the growth.
        """
        less, more = smaller
        if not (less.is_same_answer and more.is_same_answer and less.ops < more.ops < 1):
            return False
        steps_per_op = (more.steps - less.steps) / (more.ops - less.ops)
        if more.steps + steps_per_op * (1 - more.ops) <= by:
            return False
        double = self._with(2 * self._value)
        return bool(double.steps) and double.steps - 1 < FEW * steps_per_op * (double.ops - 1)

    def _with(self, value: float) -> Change:
        return self._jobs.change(self._key, value)

    def _with_larger(self, value: float) -> Change:
        """It may be very much larger. One that takes only a little longer is tried again."""
        for _ in range(1 if self._is_exact else TRIES):
            change = self._jobs.change(self._key, value, little_longer_than(self._jobs.first))
            if not ALIKE <= change.cost < 2 * ALIKE:
                break
        return change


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
