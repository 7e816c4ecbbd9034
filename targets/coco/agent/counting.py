"""From the runner's report of a call to its exact cycles. runner.asm is the other half.

A job starts at a fixed point in a video field. Afterwards the runner polls every POLL cycles up to each of
the next EDGES edges. POLL shares no factor with the field's length, so POLL edges in a row each fall at
another place in the loop, and the sum of their counts moves by exactly one for each cycle that the job ends
later. The first edge may have come before the polls began, and is not used.

That leaves the whole fields. They have three witnesses: the second clock, the interrupts that were taken,
and the simulator. The simulator only ever confirms or contradicts one of the others.
"""

from dataclasses import dataclass
from typing import NamedTuple

from retrobench.targets.coco.agent.clocks import FieldReading

POLL, PER_EDGE, EDGES = 11, 22, 13
LINE = 57  # cycles in a scan line, at the normal clock


@dataclass(frozen=True)
class Polls:
    counts: tuple[int, ...]

    @property
    def field(self) -> int:
        """Its length in cycles. POLL fields take as many polls as one field takes cycles."""
        return round((self.counts[-1] - self.counts[1] + PER_EDGE) / LINE) * LINE

    @property
    def remainder(self) -> int:
        """The cycles of the job beyond its whole fields, less a constant."""
        return -sum(self.counts[1:-1])


class Expected(NamedTuple):
    """What the simulator saw of a job that it followed to the end."""

    slow: int  # cycles at the normal clock
    fast: int
    all_taken: bool  # nothing could hold up an interrupt or lose one
    waits: bool  # how long it runs depends on the video's timing
    native: bool  # at some time
    stops_in_polcat: bool = False


class Witnesses(NamedTuple):
    clock: FieldReading | None
    clock_is_exact: bool  # an emulator's own, which cannot slip by a field
    interrupts: int  # those that the runner's handler took
    all_taken: bool  # the simulator saw nothing that could hold one up
    simulated: float | None  # the whole fields that would make the count equal the simulator's, if it has one


class NoCount(Exception):
    """Its text says why the count cannot be trusted."""


def whole_fields(seen: Witnesses) -> FieldReading:
    clock = seen.clock
    if clock and seen.all_taken and abs(clock.fields - seen.interrupts) > clock.doubt:
        raise NoCount(
            f"it took {seen.interrupts:,} interrupts, but the second clock gives {clock.fields:,} fields"
        )
    if clock and not clock.doubt:
        if not seen.clock_is_exact and _slipped(clock.fields, seen.simulated):
            raise NoCount(
                "the host's clock and the simulator differ by whole fields, so the line was held up"
            )
        return clock
    confirmed = seen.simulated is not None and abs(seen.interrupts - seen.simulated) < 0.5
    if confirmed or (clock and seen.all_taken):
        return FieldReading(seen.interrupts, 0)
    if clock:
        return clock
    raise NoCount(
        "interrupts could not count its video fields, and the marks that time them did not come steadily. "
        "Put the serial adapter in low-latency mode, on a port of this computer, and run it again"
    )


def _slipped(fields: int, simulated: float | None) -> bool:
    """A machine that truly differs from the simulator will hardly do so by a round number of fields."""
    return simulated is not None and round(simulated) != fields and abs(simulated - round(simulated)) < 0.005
