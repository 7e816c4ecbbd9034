"""Timing a program on the runtime so that every pass does the work of the first.

Its passes share a process only while runtime/bench_afresh.c finds that they do. If they do not, the program
is refused. If that cannot be told, each timed pass is the first of a new process. Either way,
starting cold must not make the time false.
"""

import math
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from retrobench.harness.errors import Crashed, TimedOut
from retrobench.harness.model.job import Request
from retrobench.targets.unix import spread
from retrobench.targets.unix.elapsed import MeasuredSample, Waiting
from retrobench.targets.unix.more_work import SAME_TIME
from retrobench.targets.unix.waits import SHORTEST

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
    "later passes are quicker than those that can be timed, so a cold start may be in its speed. "
    "Touch large buffers and start threads in bench_setup, and have each call of bench_run "
    "do at least 5 ms of work, all of it afresh."
)
BRIEF = 2e-3  # seconds; a shorter pass is easily disturbed
WARM_PASSES, WARM_SECONDS = 32, 0.2  # further passes that a cold start is compared with: enough for either
FAULTS_SHARE = 0.1  # of a sample's time; less cannot make it false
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
    is_timed: bool = True  # else a cold start does no harm
    is_cold: dict[int, bool] = field(default_factory=dict)  # whether it makes so many passes' time false
    unchecked: str = ""  # why, if the speed of its passes cannot be trusted

    def taken_as_compared(self, request: Request) -> "PassFacts":
        """For a run that is not timed, and should only be like those that are."""
        compared = self.compared if self.in_doubt or self.writes_files else request.repeats
        return replace(self, compared=compared, is_timed=False)


class Passes(NamedTuple):
    """One process's run."""

    sample: MeasuredSample
    numbers: Mapping[str, float]
    changed_files: Sequence[str]
    new_files: Sequence[str]


RunPasses = Callable[[Request, bool], Passes]  # the second argument is whether to compare them


def sample(
    run: RunPasses, run_spread: spread.RunSpread, request: Request, facts: PassFacts
) -> MeasuredSample:
    passes = _in_one_process(run, run_spread, request, facts)
    if passes:
        result, repeats = passes.sample, request.repeats
        if facts.is_timed and repeats not in facts.is_cold and _faults_matter(passes):
            facts.is_cold[repeats] = _is_cold(run, request, [passes], by_faults=True)
    else:
        alone = replace(request, repeats=1)
        firsts = _in_new_processes(run, alone, min(request.repeats, MOST_PROCESSES))
        result, repeats = _from_first_passes(firsts, request), 1
        if facts.is_timed and repeats not in facts.is_cold:
            facts.is_cold[repeats] = _is_cold(run, alone, firsts)
    return replace(result, unchecked=facts.unchecked or (COLD if facts.is_cold.get(repeats) else ""))


def _in_one_process(
    run: RunPasses, run_spread: spread.RunSpread, request: Request, facts: PassFacts
) -> Passes | None:
    """None if its passes cannot be compared."""
    if request.repeats <= facts.compared:
        return run(request, False)
    if facts.in_doubt or facts.writes_files:
        return None
    passes = _compare(run, request)
    # The copies that are compared share their files, so a verdict on a program that writes any is void.
    may_write = passes.changed_files or (passes.new_files and facts.writes_files is None)
    if may_write or "same_work" not in passes.numbers:
        facts.in_doubt = True
        return None
    _require_same_work(passes.numbers)
    facts.compared = request.repeats
    if "slowing" in passes.numbers:
        facts.unchecked = SLOWING
    elif not facts.unchecked and passes.sample.cpu_seconds + passes.sample.waiting.most >= SHORTEST:
        facts.unchecked = spread.doubt(run_spread, request, passes.sample)
    return passes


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


def _is_cold(run: RunPasses, request: Request, shorter: Sequence[Passes], by_faults: bool = False) -> bool:
    """Takes processes that made the request's passes. Is their mean clearly above that of further passes?

    With `by_faults`, only page faults that do not recur are suspected.
    """
    each_pass = _median_time(shorter)[0] / request.repeats
    further = max(request.repeats, min(WARM_PASSES, math.ceil(WARM_SECONDS / max(each_pass, 1e-6))))
    patient = replace(request, repeats=request.repeats + further, timeout=2 * request.timeout)
    longer: list[Passes] = []
    for _ in range(COMPARISONS):
        try:
            longer += _in_new_processes(run, patient, MOST_PROCESSES)
        except (Crashed, TimedOut):  # it cannot make further passes
            return True
        if by_faults:
            recurring = (
                (longer[0].numbers["faults"] - shorter[0].numbers["faults"]) * request.repeats / further
            )
            if not _faults_matter(shorter[0], recurring):
                return False
        seconds = _median_time(shorter)[0]
        if seconds / request.repeats <= SAME_TIME * (_median_time(longer)[0] - seconds) / further:
            return False
        shorter = [*shorter, *_in_new_processes(run, request, MOST_PROCESSES)]
    return True


def _faults_matter(passes: Passes, recurring: float = 0) -> bool:
    """Whether its other page faults may be a good part of a sample that is long enough to be kept."""
    seconds, faults = passes.sample.seconds or 0, passes.numbers.get("faults", 0)
    if seconds < SHORTEST or not faults:
        return False
    return passes.numbers["system_seconds"] * (1 - recurring / faults) > FAULTS_SHARE * seconds


def _in_new_processes(run: RunPasses, request: Request, most: int) -> list[Passes]:
    deadline = time.monotonic() + ENOUGH_SECONDS
    runs: list[Passes] = []
    while len(runs) < most and (not runs or time.monotonic() < deadline):
        runs.append(run(request, False))
    return runs


def _median_time(runs: Sequence[Passes]) -> tuple[float, Waiting]:
    samples = [each.sample for each in runs]
    seconds, tick = statistics.median(each.seconds or 0 for each in samples), samples[-1].tick
    if tick > 1e-4 and seconds < FEWEST_TICKS * tick:
        return statistics.median(each.wall_seconds or 0 for each in samples), Waiting()
    return seconds, Waiting(*map(statistics.median, zip(*(each.waiting for each in samples), strict=True)))


def _from_first_passes(firsts: Sequence[Passes], request: Request) -> MeasuredSample:
    """The median of a few processes stands for all the repeats, since each costs a whole bench_setup."""
    samples = [each.sample for each in firsts]
    last = samples[-1]
    for each in samples:
        if each.files != last.files or each.ops != last.ops:
            raise Crashed("two runs of the program gave different files or ops. Keep times out of them.")
    seconds, waiting = _median_time(firsts)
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
