"""Whether one run of a program computes clearly more than another.

On a shared machine, one run now and then takes twice the CPU time of the next. So a verdict stands only if
it is the same in each of several tries.
"""

import math
from collections.abc import Callable

from retrobench.harness.errors import Crashed
from retrobench.harness.model.job import Sample
from retrobench.targets.unix.elapsed import MeasuredSample

SAME_TIME = 1.2  # two times are alike if neither is over this many times the other
CLEARLY_MORE = 1.25  # times the work, and further by more than making a file takes:
SPARE_INSTRUCTIONS, SPARE_SECONDS = 5000, 0.5e-3
SPARE_PLAIN_SECONDS = 3e-3  # a script starts a process to make one
FURTHER_TRIES = 6
ENOUGH_SECONDS = 12  # of further tries, since noise evens out over a long run


class UnequalWork(Crashed):
    """A refusal, as against a failure of the program itself."""


def work_of(sample: Sample) -> float:
    """What it computed, without any waiting: instructions if they were counted, or else CPU seconds, or 0."""
    if sample.instructions is not None:
        return sample.instructions
    return sample.cpu_seconds if isinstance(sample, MeasuredSample) and sample.seconds else 0


def does_more(one: Sample, other: Sample, spare: float = 0) -> bool:
    if one.instructions is None:
        spare += (SPARE_PLAIN_SECONDS if one.ops is None else SPARE_SECONDS) + 2 * one.tick
    else:
        spare += SPARE_INSTRUCTIONS
    return work_of(one) > work_of(other) * CLEARLY_MORE + spare


def is_confirmed(first: Sample, try_again: Callable[[], bool]) -> bool:
    """Takes a sample of the first try. Counted instructions need no second."""
    if first.instructions is not None:
        return True
    tries = min(FURTHER_TRIES, math.ceil(ENOUGH_SECONDS / work_of(first)))
    return all(try_again() for _ in range(tries))
