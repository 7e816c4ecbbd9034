"""How many samples to take, how long each must be, and what they add up to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from retrobench.harness.model.job import Sample

SAMPLES = 7  # the fewest whose extremes bound the median with over 95% confidence
RETAKES = 3  # of disturbed samples; a machine that is always busy would otherwise never finish
SHORTEST = 0.1  # seconds: start-up and timer noise are then well under 1% of a sample
FEWEST_TICKS = 100  # of the target's clock, so that its steps cost at most 1%
MOST_REPEATS = 2**31 - 1  # what a 32-bit long holds


@dataclass
class Sampler:
    """Collects one cell's samples, growing the repeat count until each is long enough to trust."""

    wanted: int = SAMPLES
    exact: bool = False
    repeats: int = 1
    taken: list[Sample] = field(default_factory=list)
    expected_wall: float = 0  # of the next sample

    @property
    def done(self) -> bool:
        if self.exact:
            return bool(self.taken)
        calm = sum(not disturbed(sample) for sample in self.taken)
        return calm >= self.wanted or len(self.taken) >= self.wanted + RETAKES

    def add(self, sample: Sample) -> None:
        wall = sample.wall_seconds or 0
        # A program that mostly waits would need hours to use enough CPU time, so wall time counts a little.
        length = max(sample.seconds or 0, wall / 50)
        floor = max(SHORTEST, FEWEST_TICKS * sample.tick)
        if self.exact or length >= floor or self.repeats == MOST_REPEATS:
            self.taken.append(sample)
            return
        # A very short sample is a poor guide, so aim for a fifth of the floor first, and then just past it.
        aim = floor * (0.2 if length < floor / 10 else 1.12)
        growth = aim / max(length, sample.tick, 1e-6)
        self.repeats = min(math.ceil(self.repeats * growth), MOST_REPEATS)
        self.expected_wall = wall * growth
        self.taken.clear()

    @property
    def kept(self) -> list[Sample]:
        """The least disturbed samples, in the order they were taken."""
        calmest = sorted(range(len(self.taken)), key=lambda index: _waited(self.taken[index]))
        return [self.taken[index] for index in sorted(calmest[: self.wanted])]

    @property
    def notes(self) -> list[str]:
        notes = []
        repeated = len(self.taken) - len(self.kept)
        if repeated:
            notes.append(f"repeated {repeated} disturbed sample{'s' * (repeated > 1)}.")
        busy = sum(map(disturbed, self.kept))
        if busy and not self.exact:
            notes.append(f"{busy} of the samples kept spent over a fifth of their time waiting.")
        return notes


def disturbed(sample: Sample) -> bool:
    """Did something else have the CPU for a good part of it?"""
    return _waited(sample) > 0.2


def _waited(sample: Sample) -> float:
    return 1 - (sample.seconds or 0) / sample.wall_seconds if sample.wall_seconds else 0


def median_interval(values: Sequence[float]) -> tuple[float, float]:
    """The narrowest pair of order statistics that holds the true median with 95% confidence."""
    ordered, count = sorted(values), len(values)
    dropped = 0  # from each end
    # The chance that at most k values fall below the median is a binomial tail. Each end may take 2.5%.
    tail = 1 + count  # in 2**count, with one more dropped
    while 40 * tail <= 2**count:
        dropped += 1
        tail += math.comb(count, dropped + 1)
    return ordered[dropped], ordered[-1 - dropped]
