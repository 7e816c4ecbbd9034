"""How long a measured sample would have taken with the machine to itself.

That is its CPU time, which other programs hardly disturb, unless it waits or uses several processors at once.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from retrobench.harness.model.job import Sample

WAITS = "it sleeps or waits, and that time is counted."
SIDE_BY_SIDE = "it uses several processors at once, so its time is by the wall clock."

WAITING_SHARE = 0.25  # of the time; less is taken for noise
READING_CLOCKS = 20e-6
CROWDING_STEP = 0.02  # Linux may miss this much of the whole machine's queueing
PRINTING = 1e-6  # the seconds that a byte may keep it waiting for the lab


class Waiting(NamedTuple):
    """Bounds on the seconds for which a program slept or waited. Queueing for a processor is not waiting."""

    least: float = 0
    most: float = 0

    def times(self, factor: float) -> "Waiting":
        return Waiting(self.least * factor, self.most * factor)

    def within(self, other: "Waiting") -> "Waiting":
        return Waiting(*(min(max(bound, other.least), other.most) for bound in self))


@dataclass(frozen=True)
class MeasuredSample(Sample):
    waiting: Waiting = Waiting()  # noqa: RUF009 (it is immutable)
    pauses: float = 0  # the times that one of its threads or children stopped to wait
    used_a_disk: bool = False
    processors: float = 1  # that the machine has
    was_crowded: bool = False  # it computes in other threads or children, which may have queued a good deal

    @property
    def uncounted(self) -> float:
        """The further seconds that it may have waited, beyond what is taken for noise."""
        seconds = self.seconds or 0
        if not self.waiting.most:
            return 0
        return max(0, self.cpu_seconds + self.waiting.most - seconds * (1 + WAITING_SHARE) - 2 * self.tick)

    def having_waited(self, waiting: Waiting) -> "MeasuredSample":
        """Counts the middle of bounds that are close, and else the lower."""
        least, most = waiting
        noise = WAITING_SHARE * self.cpu_seconds + 2 * self.tick
        counted = (least + most) / 2 if most - least < noise + WAITING_SHARE * least else least
        if most <= noise or least <= noise / 2:
            counted = 0
        notes = [note for note in self.notes if note != WAITS] + ([WAITS] if counted else [])
        return replace(self, seconds=self.cpu_seconds + counted, waiting=waiting, notes=notes)


def timed(sample: MeasuredSample, numbers: Mapping[str, float], printed: int) -> MeasuredSample:
    """Gives the sample its seconds. `numbers` are those of a runtime's or launcher's report."""
    cpu, wall = sample.cpu_seconds, sample.wall_seconds or 0
    # Linux says how long the first thread queued for a processor. For all else, the load sets a bound,
    # and so does the queueing on the whole machine, if that is known.
    others = max(0, cpu - numbers["running"])
    others_queued = others * (3 + 2 * (sample.load or 0))
    if "crowded" in numbers:
        others_queued = min(others_queued, numbers["crowded"] + CROWDING_STEP)
    # New threads queue behind one another even on an idle machine. Only other programs' turns are a delay.
    delay = min(others_queued, numbers.get("foreign", others_queued))
    was_crowded = others > WAITING_SHARE * cpu and delay > WAITING_SHARE * wall
    sample = replace(sample, was_crowded=was_crowded, pauses=numbers["pauses"])
    if wall > 0 and cpu > 1.1 * wall + 2 * sample.tick + READING_CLOCKS:
        return replace(sample, seconds=wall, notes=[SIDE_BY_SIDE])
    most = max(0, wall - cpu - numbers["queued"] - printed * PRINTING) if numbers["pauses"] else 0
    surely_paused = numbers["pauses"] > numbers.get("ends", 0)  # a process's end may count as a pause
    return sample.having_waited(Waiting(max(0, most - others_queued) if surely_paused else 0, most))
