"""What a program's first run, which is watched, shows about all its runs."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from retrobench.targets.unix.program import UnixProgram
from retrobench.targets.unix.same_work import PassFacts
from retrobench.targets.unix.waits import WaitWatcher
from retrobench.targets.unix.watch import NOT_FOUND, FileWatch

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


def learn_from(watch: FileWatch, program: UnixProgram, doubt: str) -> FirstRun:
    name = _left_behind(watch, program)
    if name:
        doubt = f"it looked for {name}, and ran without it. Name that in the variant's files."
    passes = PassFacts(watch.writes_before_finishing)
    return FirstRun(passes, doubt=doubt, written_folders=watch.written_folders)


def _left_behind(watch: FileWatch, program: UnixProgram) -> str:
    """A file or folder that it would find if run by hand, but that it neither was sent nor writes."""
    folder = program.job.folder.absolute()
    top = os.path.normpath(folder / os.path.relpath("/", f"/{program.home}"))

    def by_hand(shipped_name: str) -> Path:
        return Path(os.path.normpath(f"{top}/{shipped_name}"))

    own = {by_hand(name) for name in [*program.files, *(use.path for use in watch.relative if use.writes)]}
    own |= {parent for path in own for parent in path.parents}
    for path in (by_hand(use.path) for use in watch.relative if use.kind == NOT_FOUND):
        if path not in own and os.path.exists(path):  # noqa: PTH110 (Path.exists may raise)
            return os.path.relpath(path, folder)
    return ""
