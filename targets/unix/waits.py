"""What a busy machine hides in a timed run: how long a program waits, and how many processors it uses."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from retrobench.harness.errors import Crashed, TimedOut
from retrobench.harness.model.job import Request, Sample
from retrobench.targets.unix.elapsed import WAITING_SHARE, MeasuredSample, Waiting
from retrobench.targets.unix.watch import FileWatch

UNTOLD = "its own waiting cannot be told from a busy machine's delays. Run it when the machine is quiet."
CROWDED = "it uses several processors at once, and they were not free. Run it when the machine is quiet."
SEVERAL = 1.7  # processors on average; on a busy machine, two that take turns seem to ask for more than one,
HANDOVER = 0.02  # but for no more than these CPU seconds each time that one pauses
SHORTEST = 0.1  # wall seconds; a shorter sample only serves to choose the repeats
MOST_WATCHES = 3


@dataclass
class WaitWatcher:
    """Watches one program on one input, when a sample first needs it."""

    run: Callable[[FileWatch, Request], object] | None = None
    is_elsewhere: bool = False  # on another machine, whose disk says nothing of this one's
    each_repeat: Waiting | None = None
    processors: float = 1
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
        if not self.watches:
            self._watch(request)
        waiting = self.each_repeat.most * request.repeats if self.each_repeat else 0
        alone = sample.cpu_seconds / min(self.processors, sample.processors) + waiting
        surely = self.processors - sample.pauses * HANDOVER / sample.cpu_seconds
        is_parallel = self.processors >= SEVERAL or surely > 1 + WAITING_SHARE
        return is_parallel and (sample.seconds or 0) > alone * (1 + WAITING_SHARE)

    def _watch(self, request: Request) -> bool:
        if not self.run or self.watches == MOST_WATCHES:
            return False
        self.watches += 1
        watch = FileWatch()
        try:
            self.run(watch, request)
        except (Crashed, TimedOut):
            return True
        self.each_repeat = watch.waiting.times(1 / watch.repeats)
        self.processors = watch.asked / watch.awake if watch.awake else 1
        return True
