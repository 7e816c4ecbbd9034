"""Refusing a plain program that sizes its work by the clock, and so takes the same time on any machine.

Such a program computes less when the clock races, as runtime/bench_race.c and the 604e model can make it do.
"""

import re
from collections.abc import Callable
from dataclasses import replace

from retrobench.harness.errors import Crashed, TimedOut
from retrobench.harness.model.job import Request, Sample
from retrobench.targets.unix.elapsed import work_of
from retrobench.targets.unix.executable import ELF
from retrobench.targets.unix.program import UnixProgram

PACE = 8  # of the racing clock
CLEARLY_SHORTER = 3
SHORTEST = 0.05  # seconds; no program aims at less
CLOCK_ROUTINES = re.compile(rb"clock|time|alarm|rusage")


def names_a_clock(program: UnixProgram) -> bool:
    return not program.binary.startswith(ELF) or bool(CLOCK_ROUTINES.search(program.binary))


def require_fixed_work(
    program: UnixProgram, request: Request, usual: Sample, run: Callable[[UnixProgram, Request], Sample]
) -> None:
    """Takes one repeat's request and sample."""
    if not program.plain or min(usual.seconds or 0, work_of(usual)) < SHORTEST:
        return
    if usual.wall_seconds:  # no need to wait for the end of one that takes no notice
        racing_request = replace(request, timeout=usual.wall_seconds / CLEARLY_SHORTER)
    else:
        racing_request = request
    try:
        racing = run(replace(program, racing=True), racing_request)
    except (Crashed, TimedOut):
        return
    # The first run may have been disturbed, so it takes a second to be sure.
    if _is_much_shorter(racing, usual) and _is_much_shorter(racing, run(program, request)):
        raise Crashed(
            "the program sizes its work by the clock, so its time says nothing about its speed. "
            "Give it a fixed amount of work, such as a count in args."
        )


def _is_much_shorter(one: Sample, other: Sample) -> bool:
    """Waiting is left out: a deadline that was read from the racing clock has always passed."""
    by_the_wall = (one.wall_seconds or 0) * CLEARLY_SHORTER <= (other.wall_seconds or 0)
    return by_the_wall and 0 < work_of(one) * CLEARLY_SHORTER < work_of(other)
