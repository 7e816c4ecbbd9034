"""Finding steps and drift in noisy timings.

This is a control chart, after Shewhart: a level and its noise are learnt from the runs so far, a run beyond
two standard deviations is suspect, and several suspects in a row on one side are a step. A moving mean is
watched for drift. Methods that fit the whole history at once, as asv's does, can move an old step when a run
is added. Here each run is judged from those before it, so the dashboard marks just what the nightly run
reported.

`python -m speed.alarms` measures the hits and false alarms that these constants give. All figures are
logarithms of time, in which 0.02 is 2%.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple

FIRST_NOISE = 0.03  # assumed for a new series: above a quiet machine's 2%, so it starts out cautious
FIRST_WEIGHT = 3  # that guess counts as this many runs, so a week of real ones outweighs it
MEMORY = 100  # runs that the noise is learnt from: enough to know it within about 7%
BASELINE = 60  # a level is the mean of at most its first 60 runs; a mean that kept moving would hide a drift
WINDOW = 10  # runs averaged to look for drift, which cuts the noise to a third

# In standard deviations.
SUSPECT = 2.0  # one run in 40 is this much slower by chance, and it costs only another measurement
WILD = 4.0  # a run further out is pulled in to here, so that one disturbed run cannot inflate the noise
SURE = 4.5  # 3 in a million by chance, and 50 series are judged 5,000 times in 100 nights

SMALLEST = 0.02  # a new binary's layout alone can move its time by about this much
SMALLEST_FOR_SAME_BINARY = 0.05  # only the machine can have changed, and heat or load can do this much


def smallest(same_binary: bool) -> float:
    """The least change worth reporting."""
    return SMALLEST_FOR_SAME_BINARY if same_binary else SMALLEST


@dataclass(frozen=True)
class Shift:
    first: int  # the first run at the new level
    found: int  # the run that made it certain
    before: float
    after: float
    gradual: bool


class Observation(NamedTuple):
    number: int
    time: float
    error: float  # the standard error within the run
    binary: str


class Watch:
    """Follows one series, run by run."""

    def __init__(self) -> None:
        self.shifts: list[Shift] = []
        self.noise = FIRST_NOISE  # between runs
        self._weight = FIRST_WEIGHT
        self._seen = 0
        self._pending: list[Observation] = []  # the latest runs, all off the level on one side: no step yet
        self._settled: list[float] = []  # the times of the level's other runs, with wild ones pulled in

    @property
    def excess(self) -> float:
        """How far the runs under suspicion are above the level; 0 if there are none."""
        return fmean(run.time for run in self._pending) - self._level if self._pending else 0

    @property
    def first_suspect(self) -> int:
        return self._pending[0].number

    def see(self, time: float, error: float, binary: str) -> None:
        run = Observation(self._seen, time, error, binary)
        self._seen += 1
        if not self._settled:
            return self._begin([time], binary)
        off = time - self._level
        doubt = max(SUSPECT * self.noise, SMALLEST)
        if self._pending and off * math.copysign(1, self.excess) < doubt / 2:
            self._settle_pending(len(self._pending))
        if self._pending or abs(off) > doubt:
            self._pending.append(run)
            self._look_for_step()
        else:
            self._settle(time)
        self._look_for_drift(run)

    def _begin(self, times: list[float], binary: str) -> None:
        self._settled, self._pending = times, []
        self._level = self._recent = fmean(times)
        self._binary = binary

    def _settle_pending(self, count: int) -> None:
        for run in self._pending[:count]:
            self._settle(run.time)
        del self._pending[:count]

    def _settle(self, time: float) -> None:
        """Count a run as part of the level, and learn the noise from it."""
        reach = WILD * max(self.noise, SMALLEST)
        off = min(max(time - self._recent, -reach), reach)
        self._weight = min(self._weight + 1, MEMORY)
        self.noise = math.sqrt(self.noise**2 + (off**2 - self.noise**2) / self._weight)
        self._settled.append(self._recent + off)
        recent = self._settled[-WINDOW:]
        self._recent = sum(recent) / len(recent)
        if len(self._settled) <= BASELINE:
            self._level += (self._settled[-1] - self._level) / len(self._settled)

    def _look_for_step(self) -> None:
        # The first suspects may be mere noise that came just before the step, so try without them too.
        tails = [self._pending[start:] for start in range(len(self._pending))]
        runs = max(tails, key=self._certainty)
        if self._certainty(runs) > 1:
            times = [run.time for run in runs]
            crept = (self._recent - self._level) / (fmean(times) - self._level) > 1 / 3
            self.shifts.append(Shift(runs[0].number, runs[-1].number, self._level, fmean(times), crept))
            self._begin(times, runs[-1].binary)
        elif len(self._pending) == WINDOW // 2:
            self._settle_pending(1)

    def _certainty(self, runs: list[Observation]) -> float:
        """Above 1, these runs are a step. One wild run cannot carry the others."""
        if len(runs) < (3 if runs[-1].binary == self._binary else 2):
            return 0
        offs = [abs(run.time - self._level) for run in runs]
        off = min(fmean(offs), min(offs) + 1.5 * self.noise)
        noise = max(self.noise, fmean(run.error for run in runs))
        error = noise * math.sqrt(1 / len(runs) + 1 / min(len(self._settled), BASELINE))
        return off / self._least_change(error, runs[-1])

    def _look_for_drift(self, run: Observation) -> None:
        if abs(self._recent - self._level) < SMALLEST / 2 or len(self._settled) < 2 * WINDOW:
            return
        earlier = self._settled[: min(len(self._settled) - WINDOW, BASELINE)]
        before, error = fmean(earlier), self.noise * math.sqrt(1 / WINDOW + 1 / len(earlier))
        if abs(self._recent - before) > self._least_change(error, run):
            first = self._seen - len(self._pending) - _runs_since_parting(self._settled[-MEMORY:])
            self.shifts.append(Shift(first, run.number, before, self._recent, gradual=True))
            self._settle_pending(len(self._pending))
            self._begin(self._settled[-WINDOW:], run.binary)

    def _least_change(self, error: float, run: Observation) -> float:
        return max(SURE * error, smallest(run.binary == self._binary))


def _runs_since_parting(times: Sequence[float]) -> int:
    """Cut the runs in two where the halves differ most, and count the later half."""
    mean, count = fmean(times), len(times)
    sums = list(accumulate(time - mean for time in reversed(times)))
    return max(range(1, count), key=lambda later: sums[later - 1] ** 2 / (later * (count - later)))
