"""Refusing a program that keeps files outside its folder for its next run, such as a cache in /tmp.

Only the folder can be put back between repeats. runtime/bench_files.c and qemu/file_log.py log each use of a
file: a letter, its full path and a zero byte. The log only names suspects. A file matters if the program
makes it when it is hidden, and then does clearly different work.
"""

import contextlib
import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from retrobench.harness.errors import Crashed, TimedOut
from retrobench.harness.model.job import Sample
from retrobench.targets.unix.elapsed import work_of
from retrobench.targets.unix.workspace import Workspace

FOUND, NOT_FOUND, WRITTEN, CREATED = "FNWC"  # looked for; opened to write; and to be made if it is absent
NOT_FILES = re.compile(r"/(proc|sys|dev(?!/shm/))/")
INSTALLED = re.compile(r"/(usr|lib\w*|s?bin|etc|opt|nix)/|.*\.(pyc|so(\.\d+)*)$")
FINISHING = "/retrobench/finishing"  # the runtime looks for it just before bench_finish
MOST_HIDDEN = 6  # files to try without, at one run each: the newest, since a cache is newer than its data
MOST_ASKED = 400  # files to ask about in one command
FEW_USES = 100  # watching so few cannot be what makes a program run out of time
SECONDS = 300
CLEARLY_MORE = 1.5  # times the work, and further by more than making a file takes:
SPARE_INSTRUCTIONS, SPARE_SECONDS = 5000, 0.5e-3
SPARE_PLAIN_SECONDS = 3e-3  # a script starts a process to make one
TRIES = 3  # that must all show it, since a measured run may be disturbed

TAKE_LOG = '(cd "$1" && pwd -P) && cat "$0" && rm "$0"'
NEWEST_FIRST = 'ls -dtL "$@" 2>/dev/null'
CHANGED = 'for file do [ -f "$file" ] && [ ! "$0" -nt "$file" ] && printf "%s\\n" "$file"; done'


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
    uses: list[FileUse] = field(default_factory=list)  # in order; none if the target cannot watch
    outside: list[FileUse] = field(default_factory=list)  # those of them outside the program's folder

    @property
    def looked_at(self) -> dict[str, FileUse]:
        """The files outside that it looked for before any writing of them, by their plain paths."""
        first_uses: dict[str, FileUse] = {}
        for use in self.outside:
            first_uses.setdefault(posixpath.normpath(use.path), use)
        return {path: use for path, use in first_uses.items() if not use.writes}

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
        said = workspace.run(["sh", "-c", TAKE_LOG, f"./{log}", f"./{folder}"], ".", SECONDS).stdout
        inside, _, entries = os.fsdecode(said).partition("\n")
        for entry in entries.split("\0")[:-1]:
            use = FileUse(entry[0], entry[1:])
            self.uses.append(use)
            path = posixpath.normpath(use.path)
            if not (path.startswith(f"{inside}/") or NOT_FILES.match(path)):
                self.outside.append(use)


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


RunWatched = Callable[[FileWatch], Sample]


def require_nothing_kept(watch: FileWatch, run: RunWatched, workspace: Workspace, earlier: str) -> bool:
    """Takes a run's watch, and a file that is older than that run. Gives whether it hid any file from it."""
    written = dict.fromkeys(posixpath.normpath(use.path) for use in watch.outside if use.writes)
    changed = _ask(workspace, CHANGED, earlier, list(written))
    if changed:  # a second run shows what it does once they are there, and may find them by listing a folder
        watch = FileWatch()
        _attempt(run, watch)
    files = _suspects(watch, changed, workspace)
    named = {posixpath.normpath(use.path) for use in watch.outside}
    folders = [each for each in map(posixpath.dirname, files) if posixpath.normpath(each) in named]
    for path in dict.fromkeys([*files, *folders]):
        is_changed = posixpath.normpath(path) in changed
        is_made_as_a_rule = path in folders or watch.makes(path)
        if all(_matters(path, is_changed, is_made_as_a_rule, run) for _ in range(TRIES)):
            raise Crashed(
                f"the program looks for {posixpath.normpath(path)} and also writes it, and does other work "
                "without it, so one run's work depends on the last. "
                "Have it use a relative name, since its own folder is put back for each run."
            )
    return bool(files)


def _suspects(watch: FileWatch, changed: Sequence[str], workspace: Workspace) -> list[str]:
    """The files to try without, spelled as the program does."""
    files = []
    for path, use in watch.looked_at.items():
        if path in changed or (use.kind == FOUND and not INSTALLED.match(path)):
            files.append(use.path)
    if len(files) <= MOST_HIDDEN:
        return files
    return _ask(workspace, NEWEST_FIRST, "sh", files)[:MOST_HIDDEN]


def _matters(path: str, is_changed: bool, is_made_as_a_rule: bool, run: RunWatched) -> bool:
    hiding = FileWatch(hidden=path)
    try:
        without = run(hiding)
    except Crashed:  # so it is data, unless the program changes it, or tries to make it only now
        return is_changed or (hiding.makes(path) and not is_made_as_a_rule)
    except TimedOut:
        raise Crashed(
            f"without {path} the program runs out of time, so it may hold an earlier run's work. "
            "If it is data, name it in files and open it by a relative name."
        ) from None
    if not (is_changed or hiding.makes(path)):
        return False
    with_it = _attempt(run, FileWatch())
    if with_it is None:
        return False
    return _does_more(without, with_it) or (is_changed and _does_more(with_it, without))


def _attempt(run: RunWatched, watch: FileWatch) -> Sample | None:
    """A watched run's failure may be the watching's fault. If it is not, the timed runs will show it."""
    try:
        return run(watch)
    except (Crashed, TimedOut):
        return None


def _does_more(one: Sample, other: Sample) -> bool:
    if (one.instructions is None) != (other.instructions is None):
        return True  # it does what cannot be counted, such as starting another program, in one run alone
    spare: float = SPARE_INSTRUCTIONS
    if one.instructions is None:
        spare = (SPARE_PLAIN_SECONDS if one.ops is None else SPARE_SECONDS) + 2 * one.tick
    return work_of(one) > work_of(other) * CLEARLY_MORE + spare


def _ask(workspace: Workspace, script: str, first: str, paths: Sequence[str]) -> list[str]:
    """The lines that a script prints about these paths."""
    if not paths:
        return []
    argv = ["sh", "-c", script, first, *_from_both_ends(paths, MOST_ASKED)]
    return os.fsdecode(workspace.run(argv, ".", SECONDS).stdout).splitlines()


def _from_both_ends(paths: Sequence[str], count: int) -> list[str]:
    return list(dict.fromkeys([*paths[: count // 2], *paths[-count // 2 :]]))
