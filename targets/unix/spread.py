"""Whether passes vary without a trend, as when `rand` is not reseeded or every 16th pass does more.

A sample's mean would then be other work than the first pass, which is all that an emulator or a slow machine
may make. runtime/bench_spread.c proves them alike if it can, and else times each. Noise can add to their
spread but hardly hide any, so one even run is enough.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from retrobench.harness.errors import Crashed, TimedOut
from retrobench.harness.model.job import Request
from retrobench.targets.unix.elapsed import WAITS, MeasuredSample
from retrobench.targets.unix.more_work import SAME_TIME

VARYING = (
    "its passes differ, so their mean need not be the first one's work. "
    "Reseed in bench_run, and put a whole cycle of its work in each call."
)
TOO_BRIEF = (
    "its passes are too brief to be compared on this machine. Give each call of bench_run 0.1 ms of work."
)
FINE_TICK = 1e-4  # with a coarser CPU clock, the wall clock is used
STRETCH, WALL_STRETCH = 3e-6, 20e-6  # the least seconds that each can judge
WALL_TICK = 1e-6
SPARE_STEPS = 4  # for a branch that goes the other way
MOST_TRIES = 2
PATIENCE = 100  # times the sample's length, for all the copies of one try

RunSpread = Callable[[Request, Sequence[str]], Mapping[str, float]]  # takes further arguments


def doubt(run: RunSpread, request: Request, sample: MeasuredSample) -> str:
    """Why the sample's passes may not be alike. Short ones are timed several together, and then stepped."""
    by_wall, waits = sample.tick > FINE_TICK, WAITS in sample.notes
    stretch = WALL_STRETCH if by_wall or waits else STRETCH
    together = math.ceil(stretch * request.repeats / (sample.seconds or stretch))
    patient = replace(request, timeout=request.timeout + PATIENCE * (sample.wall_seconds or 0))
    for _ in range(MOST_TRIES):
        try:
            numbers = run(patient, ["spread", str(together), str(int(waits))])
        except (Crashed, TimedOut):
            return VARYING
        if "repeating" in numbers:
            return ""
        if together > 1 and "mean_steps" not in numbers:
            return TOO_BRIEF
        if together > 1 and not _is_even(numbers, "steps", SPARE_STEPS):
            return VARYING
        if _is_even(numbers, "seconds", WALL_TICK if by_wall else 0):
            return ""
    return VARYING


def _is_even(numbers: Mapping[str, float], unit: str, spare: float) -> bool:
    """The compared pass is the one that was found to do the first's work."""
    heavy = max(numbers[f"mean_{unit}"], numbers[f"compared_{unit}"])
    return heavy <= SAME_TIME * numbers[f"light_{unit}"] + spare
