"""Refusing a program that sizes its work by the clock, and so takes the same time on any machine.

Such a program computes less when the clock races, as runtime/bench_race.c and the 604e model can make it do.
"""

from collections.abc import Callable
from dataclasses import replace

from retrobench.harness.errors import Crashed, TimedOut
from retrobench.harness.model.job import Request, Sample
from retrobench.targets.unix.more_work import UnequalWork, does_more, is_confirmed, work_of
from retrobench.targets.unix.program import UnixProgram

PACE = 8  # of the racing clock
SHORTEST_RUN, SHORTEST_PASS = 0.005, 0.001  # seconds; no plain program aims at less, and no bench_run
SLOW_AFTER_SLEEP = 0.5  # the further CPU seconds that a second's waiting may cost
SLOWER, MOST_SLOWER = 3, 16  # how many times less of a processor it gets than it had, and than the whole
SLICES, LONGEST_SLICE = 10, 0.01  # it is held still at least so often in a run, and after these seconds


def require_fixed_work(
    program: UnixProgram, request: Request, first: Sample, run: Callable[[UnixProgram, Request], Sample]
) -> None:
    """Takes one repeat's request and sample."""
    if min(first.seconds or 0, work_of(first)) < (SHORTEST_RUN if program.plain else SHORTEST_PASS):
        return
    racing_request = request
    if program.plain and first.wall_seconds:  # racing makes each reading of the clock slow
        racing_request = replace(request, timeout=min(request.timeout, 1 + SLOWER * first.wall_seconds))

    def does_more_than_racing(usual: Sample, spare: float = 0) -> bool:
        try:
            racing = run(replace(program, racing=_holding(usual)), racing_request)
        except (Crashed, TimedOut):
            return False
        return work_of(racing) > 0 and does_more(usual, racing, spare)

    def try_again() -> bool:
        """A processor that has just slept is slow."""
        usual = run(program, request)
        waiting = max(0, (usual.seconds or 0) - work_of(usual))
        return does_more_than_racing(usual, waiting * SLOW_AFTER_SLEEP)

    if does_more_than_racing(first) and is_confirmed(first, try_again):
        raise UnequalWork(
            "the program sizes its work by the clock, so its time says nothing about its speed. "
            f"Give it a fixed amount of work, such as a count in {'args' if program.plain else 'defines'}. "
            "If it raises a count that ends too soon, give a larger one."
        )


def _holding(usual: Sample) -> str:
    """For bench_fork_for_racing. On a busy machine it must be held for longer, to get less than it had."""
    wall = usual.wall_seconds or 0
    slower = min(MOST_SLOWER, SLOWER * max(1, wall / (work_of(usual) or 1)))
    return f"{min(wall / SLICES, LONGEST_SLICE):f} {slower - 1:f}"
