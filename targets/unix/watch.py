"""What a watched run was seen to do.

runtime/bench_files.c and qemu/file_log.py log each use of a file: a letter, its full path and a zero byte.
runtime/bench_watch.c adds, after an S, the four sums of bench_asleep.c's looks between two uses.
After a K come the kind and key of a System V object, and after a U the number of an unknown call.
"""

import contextlib
import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from retrobench.harness.errors import Crashed, TimedOut
from retrobench.targets.unix.elapsed import Waiting
from retrobench.targets.unix.workspace import Workspace

FOUND, FOLDER, NOT_FOUND = "FDN"  # looked for, which includes making it only if it is absent
WRITTEN, CREATED = "WC"  # opened to write; and to be made if it is absent
MARKED = "M"  # made as a link or a pipe, or changed in place without being written
NOT_FILES = re.compile(r"/(proc|sys|dev(?!/shm/))/")
FINISHING = "/retrobench/finishing"  # the runtime looks for it just before bench_finish
TIMING = "/proc/self/schedstat"  # it reads this just before the timed passes, and just after
STAND_IN = ".log.stand-in"  # in the path of what takes a hidden file's place
FEW_USES = 100  # watching so few cannot be what makes a program run out of time
SECONDS = 300
TAKE_LOG = '(cd "$1" && pwd -P) && cat "$0" && rm "$0"'


class FileUse(NamedTuple):
    kind: str
    path: str  # as the program spelled it

    @property
    def writes(self) -> bool:
        return self.kind in (WRITTEN, CREATED)


@dataclass
class FileWatch:
    """What one run is to be denied, and what it was seen to do."""

    hidden: str = ""  # a file or folder that seems absent; the program may make a stand-in
    uses: list[FileUse] = field(default_factory=list)  # in order
    outside: list[FileUse] = field(default_factory=list)  # those of them outside the program's folder
    relative: list[FileUse] = field(default_factory=list)  # those spelled from that folder, without its path
    marked: set[str] = field(default_factory=set)  # plain paths outside
    keys: set[str] = field(default_factory=set)  # of System V objects, such as "shm 12"
    unknown_calls: set[str] = field(default_factory=set)
    worked: bool = False  # some targets cannot watch
    waiting: Waiting = field(default_factory=Waiting)  # in the timed part, on a measured target,
    repeats: int = 0  # over this many repeats
    awake: float = 0  # the other seconds of it,
    asked: float = 0  # and the processor seconds that it could have used in them

    @property
    def looked_at(self) -> dict[str, FileUse]:
        """The files outside that it looked for before any writing of them, by their plain paths."""
        first_uses: dict[str, FileUse] = {}
        for use in self.outside:
            first_uses.setdefault(posixpath.normpath(use.path), use)
        return {path: use for path, use in first_uses.items() if not use.writes}

    @property
    def written_folders(self) -> set[str]:
        """Those outside its own."""
        return {posixpath.dirname(use.path) for use in self.outside if use.writes}

    def makes(self, path: str) -> bool:
        """Whether it opens the file in a way that would make it, or makes the folder."""
        plain = posixpath.normpath(path)
        return any(use.kind == CREATED and posixpath.normpath(use.path) == plain for use in self.uses)

    @property
    def slowed_it(self) -> bool:
        return len(self.uses) > FEW_USES

    @property
    def writes_before_finishing(self) -> bool | None:
        """Of a program on the runtime. None if that is not known."""
        wrote = False
        for use in self.uses:
            if use.path.endswith(FINISHING):
                return wrote
            wrote = wrote or (use.writes and not NOT_FILES.match(use.path))
        return None

    def read(self, workspace: Workspace, log: str, folder: str) -> None:
        said = workspace.run(["sh", "-c", TAKE_LOG, f"./{log}", f"./{folder}"], ".", SECONDS)
        self.worked = said.returncode == 0
        inside, _, entries = os.fsdecode(said.stdout).partition("\n")
        stretches: list[list[str]] = [[]]  # of S entries, split at each use of TIMING
        for entry in entries.split("\0")[:-1]:
            if entry[0] == "S":
                stretches[-1].append(entry[1:])
                continue
            if entry[0] in "KU":
                (self.keys if entry[0] == "K" else self.unknown_calls).add(entry[1:])
                continue
            use = FileUse(entry[0], entry[1:])
            path = posixpath.normpath(use.path)
            is_own_or_above = f"{inside}/".startswith(f"{path.rstrip('/')}/")
            is_outside = not (is_own_or_above or path.startswith(f"{inside}/") or NOT_FILES.match(f"{path}/"))
            if use.kind == MARKED:
                if is_outside and STAND_IN not in path:
                    self.marked.add(path)
                continue
            if use.path == TIMING:
                stretches.append([])
            self.uses.append(use)
            if use.path.startswith(f"{inside}/"):
                self.relative.append(FileUse(use.kind, use.path.removeprefix(f"{inside}/")))
            if is_outside:
                self.outside.append(use)
        looks = [entry.split() for stretch in stretches[1:-1] or stretches for entry in stretch]
        proven, seen, awake, asked = (sum(float(look[column]) for look in looks) for column in range(4))
        self.awake, self.asked = self.awake + awake, self.asked + asked
        self.waiting = Waiting(self.waiting.least + proven, self.waiting.most + max(proven, seen))


@contextlib.contextmanager
def logged(watch: FileWatch | None, workspace: Workspace, log: str, folder: str) -> Iterator[None]:
    """Around a run in `folder`. A run that fails has a log too."""
    try:
        yield
    except (Crashed, TimedOut):
        if watch:
            watch.read(workspace, log, folder)
        raise
    if watch:
        watch.read(workspace, log, folder)
