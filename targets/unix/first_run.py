"""What a program's first run, which is watched, shows about all its runs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from retrobench.harness.model.job import Sample
from retrobench.targets.unix import data_use
from retrobench.targets.unix.left_there import Places
from retrobench.targets.unix.program import UnixProgram
from retrobench.targets.unix.same_work import PassFacts
from retrobench.targets.unix.waits import WaitWatcher
from retrobench.targets.unix.watch import FileUse, FileWatch

UNWATCHED = (
    "it fails whenever its use of files is watched, so it may be reading an earlier run's answer. "
    "If it handles signals, give them SA_RESTART. If it opens very many files, raise the timeout."
)


@dataclass(frozen=True)
class FirstRun:
    passes: PassFacts = field(default_factory=PassFacts)
    waits: WaitWatcher = field(default_factory=WaitWatcher)
    doubt: str = ""  # why even a right answer is unchecked
    written_folders: Collection[str] = ()  # outside its own
    outside_data: Collection[Path] = ()
    outside_results: Sequence[str] = ()
    outside_uses: Collection[FileUse] = ()  # each kind of use of each path, in order
    places: Places = field(default_factory=Places)  # to look at after each run, if it was watched elsewhere

    def added_to(self, sample: Sample) -> Sample:
        return replace(
            sample,
            unchecked=self.doubt or sample.unchecked,
            outside_data=self.outside_data,
            outside_results=self.outside_results,
        )


def learn_from(watch: FileWatch, program: UnixProgram, doubt: str) -> FirstRun:
    doubt = doubt or data_use.doubt(watch, program)
    passes = PassFacts(watch.writes_before_finishing)
    return FirstRun(
        passes,
        doubt=doubt,
        written_folders=watch.written_folders,
        outside_data=data_use.outside_data(watch),
        outside_results=data_use.outside_results(watch),
        outside_uses=list(dict.fromkeys(watch.outside)),
    )
