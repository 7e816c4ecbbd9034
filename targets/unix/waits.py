"""Telling a program's waiting from its queueing, when the machine is too busy for a timed run to show it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from retrobench.harness.errors import Crashed, TimedOut
from retrobench.harness.model.job import Request, Sample
from retrobench.targets.unix.elapsed import MeasuredSample, Waiting
from retrobench.targets.unix.watch import FileWatch

UNTOLD = "its own waiting cannot be told from a busy machine's delays. Run it when the machine is quiet."
SHORTEST = 0.1  # wall seconds; a shorter sample only serves to choose the repeats
MOST_WATCHES = 3


@dataclass
class WaitWatcher:
    """Watches one program on one input, when a sample first needs it."""

    run: Callable[[FileWatch, Request], object] | None = None
    is_elsewhere: bool = False  # on another machine, whose disk says nothing of this one's
    each_repeat: Waiting | None = None
    watches: int = 0

    def settle(self, sample: Sample, request: Request) -> Sample:
        """The sample with all its waiting counted, or else unchecked."""
        if not isinstance(sample, MeasuredSample) or (sample.wall_seconds or 0) < SHORTEST:
            return sample
        if not sample.uncounted:
            return sample
        settled = sample
        while not (self.is_elsewhere and sample.used_a_disk):
            if self.each_repeat:
                settled = sample.having_waited(self.each_repeat.times(request.repeats).within(sample.waiting))
            if not settled.uncounted:
                return settled
            if not self._watch(request):
                break
        return replace(settled, unchecked=UNTOLD)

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
        return True
