"""What a busy machine hides in a timed run: how long a program waits, and how many processors it uses."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from retrobench.harness.errors import Crashed, TimedOut
from retrobench.harness.model.job import Request, Sample
from retrobench.targets.unix.elapsed import WAITING_SHARE, MeasuredSample, Waiting
from retrobench.targets.unix.more_work import work_of
from retrobench.targets.unix.watch import FileWatch

UNTOLD = "its own waiting cannot be told from a busy machine's delays. Run it when the machine is quiet."
CROWDED = "it may use several processors at once, and they were not free. Run it when the machine is quiet."
SHORTEST = 0.1  # wall seconds; a shorter sample only serves to choose the repeats
MOST_WATCHES = 3


@dataclass
class WaitWatcher:
    """Watches one program on one input, when a sample first needs it."""

    run: Callable[[FileWatch, Request], Sample] | None = None
    is_elsewhere: bool = False  # on another machine, whose disk says nothing of this one's
    each_repeat: Waiting | None = None
    processors: float | None = None  # the most that it can keep busy, on average
    watches: int = 0
    lead: int = 0  # of the sure samples over the doubtful ones

    def settle(self, sample: Sample, request: Request) -> Sample:
        """The sample with all its waiting counted. It is unchecked if doubtful ones would set the median."""
        if not isinstance(sample, MeasuredSample) or (sample.wall_seconds or 0) < SHORTEST:
            return sample
        sample = self._with_waiting(sample, request)
        doubt = CROWDED if self._lacked_processors(sample, request) else UNTOLD if sample.uncounted else ""
        self.lead += -1 if doubt else 1
        return replace(sample, unchecked=doubt) if self.lead < 0 else sample

    def _with_waiting(self, sample: MeasuredSample, request: Request) -> MeasuredSample:
        settled = sample
        while settled.uncounted and not (self.is_elsewhere and sample.used_a_disk):
            if self.each_repeat:
                settled = sample.having_waited(self.each_repeat.times(request.repeats).within(sample.waiting))
            if settled.uncounted and not self._watch(request):
                break
        return settled

    def _lacked_processors(self, sample: MeasuredSample, request: Request) -> bool:
        if sample.processors == 1 or not sample.was_crowded:
            return False
        is_full = (sample.load or 0) > sample.processors - 0.5
        if not (self.run or (is_full and sample.pauses > request.repeats)):  # an end may count as a pause
            return False
        while self._may_be_quicker(sample, request):
            if not self._watch(request):
                return True
        return False

    def _may_be_quicker(self, sample: MeasuredSample, request: Request) -> bool:
        waiting = self.each_repeat.most * request.repeats if self.each_repeat else 0
        alone = sample.cpu_seconds / min(self.processors or math.inf, sample.processors) + waiting
        return (sample.seconds or 0) > alone * (1 + WAITING_SHARE) + 2 * sample.tick

    def _watch(self, request: Request) -> bool:
        if not self.run or self.watches == MOST_WATCHES:
            return False
        self.watches += 1
        watch = FileWatch()
        try:
            sample = self.run(watch, request)
        except (Crashed, TimedOut):
            return True
        self.each_repeat = watch.waiting.times(1 / watch.repeats)
        processors = _most_processors(watch, work_of(sample) / request.repeats * watch.repeats)
        self.processors = min(processors, self.processors or processors)
        return True


def _most_processors(watch: FileWatch, cpu_seconds: float) -> float:
    """Further processors save no more time than its threads and children spent awake side by side.

    A busy machine only lengthens that overlap, so the bound holds there too.
    """
    overlap = watch.asked - watch.awake
    if overlap <= 0:
        return 1
    whole = math.ceil(watch.asked / watch.awake)
    return min(whole, cpu_seconds / (cpu_seconds - overlap)) if overlap < cpu_seconds else whole
