"""Timing a program on the runtime so that every pass does the work of the first.

Its passes share a process only while runtime/bench_afresh.c finds that they do. If they do not, the program
is refused. If that cannot be told, each timed pass is the first of a new process, and must not be
so brief that starting cold makes its time false.
"""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from retrobench.harness.errors import Crashed, TimedOut
from retrobench.harness.model.job import Request
from retrobench.targets.unix.elapsed import MeasuredSample, Waiting
from retrobench.targets.unix.more_work import SAME_TIME

REMEDY = (
    "so their speed would be false. Have each call of bench_run start afresh: "
    "copy the input before changing it, and move work that is done only once into bench_setup."
)
FIRST_PASSES = (
    "this is the speed of a first pass, with cold caches, since later ones cannot be shown to do its work."
)
SLOWING = (
    "its passes get slower one after another, so their speed depends on how many there are. "
    "Have each call of bench_run start afresh: empty whatever the last one added to."
)
COLD = (
    "only its first pass can be timed, and that is too brief to outweigh a cold start. "
    "Give each call of bench_run at least 5 ms of work."
)
BRIEF = 2e-3  # seconds; a cold start may take a fifth of a first pass that is shorter
WARM_PASSES = 32  # in one process, to compare such a pass with
COMPARISONS = 4  # by the clock, each of which must find a difference
MOST_PROCESSES = 7  # for one sample,
ENOUGH_SECONDS = 0.5  # or fewer if they take this long
FEWEST_TICKS = 100  # a pass that is shorter on the CPU clock is timed by the wall clock


@dataclass
class PassFacts:
    """What is known of one program on one input."""

    writes_files: bool | None = None  # before bench_finish; None if the target cannot tell when
    compared: int = 1  # the most passes found to do the same work
    in_doubt: bool = False
    is_cold: bool | None = None  # whether a cold start makes the time of a first pass false
    unchecked: str = ""  # why, if the speed of its passes cannot be trusted

    def taken_as_compared(self, request: Request) -> "PassFacts":
        """For a run that is not timed, and should only be like those that are."""
        return self if self.in_doubt or self.writes_files else PassFacts(compared=request.repeats)


class Passes(NamedTuple):
    """One process's run."""

    sample: MeasuredSample
    numbers: Mapping[str, float]
    changed_files: Sequence[str]
    new_files: Sequence[str]


RunPasses = Callable[[Request, bool], Passes]  # the second argument is whether to compare them


def sample(run: RunPasses, request: Request, facts: PassFacts) -> MeasuredSample:
    if request.repeats <= facts.compared:
        return replace(run(request, False).sample, unchecked=facts.unchecked)
    if not (facts.in_doubt or facts.writes_files):
        passes = _compare(run, request)
        # The copies that are compared share their files, so a verdict on a program that writes any is void.
        may_write = passes.changed_files or (passes.new_files and facts.writes_files is None)
        if "same_work" in passes.numbers and not may_write:
            _require_same_work(passes.numbers)
            facts.compared = request.repeats
            if "slowing" in passes.numbers:
                facts.unchecked = SLOWING
            return replace(passes.sample, unchecked=facts.unchecked)
        facts.in_doubt = True
    first = _from_first_passes(run, request)
    if facts.is_cold is None:
        facts.is_cold = _is_cold(run, request, (first.seconds or 0) / request.repeats)
    return replace(first, unchecked=COLD if facts.is_cold else "")


def _compare(run: RunPasses, request: Request) -> Passes:
    """One lucky or disturbed timing can make equal passes look unequal, so new processes must agree."""
    for _ in range(COMPARISONS):
        passes = run(request, True)
        numbers = passes.numbers
        is_brief_and_open = "same_work" not in numbers and numbers.get("first_pass", BRIEF) < BRIEF
        differ = numbers.get("same_work") == 0 or "slowing" in numbers or is_brief_and_open
        if not differ or "first_instructions" in numbers:
            break
    return passes


def _require_same_work(numbers: Mapping[str, float]) -> None:
    if numbers["same_work"]:
        return
    if "first_instructions" in numbers:
        first, later = numbers["first_instructions"], numbers["later_instructions"]
        figures = f"{later:,.0f} instructions against {'at least ' * (first > later)}{first:,.0f}"
    else:
        first, later = numbers["first_pass"], numbers["later_pass"]
        figures = f"{later * 1e3:.3g} ms against {first * 1e3:.3g} ms"
    less = "less" if later < first else "more"
    raise Crashed(f"later passes do {less} work than the first ({figures}), {REMEDY}")


def _is_cold(run: RunPasses, request: Request, first_seconds: float) -> bool:
    """Takes a first pass's time. A brief one is trusted only if later passes take about as long."""
    if first_seconds >= BRIEF:
        return False
    try:
        warm = _in_new_processes(run, replace(request, repeats=WARM_PASSES), MOST_PROCESSES)
    except (Crashed, TimedOut):  # it cannot make a second pass
        return True
    return first_seconds > SAME_TIME * _median_time(warm)[0] / WARM_PASSES


def _in_new_processes(run: RunPasses, request: Request, most: int) -> list[MeasuredSample]:
    deadline = time.monotonic() + ENOUGH_SECONDS
    samples: list[MeasuredSample] = []
    while len(samples) < most and (not samples or time.monotonic() < deadline):
        samples.append(run(request, False).sample)
    return samples


def _median_time(samples: Sequence[MeasuredSample]) -> tuple[float, Waiting]:
    seconds, tick = statistics.median(each.seconds or 0 for each in samples), samples[-1].tick
    if tick > 1e-4 and seconds < FEWEST_TICKS * tick:
        return statistics.median(each.wall_seconds or 0 for each in samples), Waiting()
    return seconds, Waiting(*map(statistics.median, zip(*(each.waiting for each in samples), strict=True)))


def _from_first_passes(run: RunPasses, request: Request) -> MeasuredSample:
    """The median of a few processes stands for all the repeats, since each costs a whole bench_setup."""
    samples = _in_new_processes(run, replace(request, repeats=1), min(request.repeats, MOST_PROCESSES))
    last = samples[-1]
    for each in samples:
        if each.files != last.files or each.ops != last.ops:
            raise Crashed("two runs of the program gave different files or ops. Keep times out of them.")
    seconds, waiting = _median_time(samples)
    return replace(
        last,
        ops=last.ops and last.ops * request.repeats,
        seconds=seconds * request.repeats,
        cpu_seconds=statistics.median(each.cpu_seconds for each in samples) * request.repeats,
        pauses=last.pauses * request.repeats,
        waiting=waiting.times(request.repeats),
        wall_seconds=statistics.median(each.wall_seconds or 0 for each in samples) * request.repeats,
        other_outputs=list({each.output for each in samples} - {last.output}),
        notes=[FIRST_PASSES, *last.notes],
    )
