"""Refusing a program that keeps files outside its folder for its next run, such as a cache in /tmp.

Only the folder can be put back between repeats. runtime/bench_watch.c and qemu/file_log.py log each use of a
file: a letter, its full path and a zero byte.
"""

import contextlib
import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from retrobench.harness.errors import Crashed, TimedOut
from retrobench.targets.unix.workspace import Workspace

FOUND, NOT_FOUND, WRITTEN, CREATED = "FNWC"  # looked for; opened to write; and to be made if it is absent
NOT_FILES = re.compile(r"/(proc|sys|dev(?!/shm/))/")
INSTALLED = re.compile(r"/(usr|lib\w*|s?bin|etc|opt|nix)/|.*\.so(\.\d+)*$")
FINISHING = "/retrobench/finishing"  # the runtime looks for it just before bench_finish
MOST_HIDDEN = 4  # files to try without, at one run each
MOST_ASKED = 100  # files to ask about in one command
FEW_USES = 100  # watching these costs a program about a millisecond
SECONDS = 300

TAKE_LOG = '(cd "$1" && pwd -P) && cat "$0" && rm "$0"'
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

    hidden: str = ""  # a file that seems absent, and cannot be made
    uses: list[FileUse] = field(default_factory=list)  # in order; none if the target cannot watch
    outside: list[FileUse] = field(default_factory=list)  # those of them outside the program's folder

    @property
    def looked_at(self) -> dict[str, FileUse]:
        """The files outside that it looked for before any writing of them, by their plain paths."""
        first_uses: dict[str, FileUse] = {}
        for use in self.outside:
            first_uses.setdefault(posixpath.normpath(use.path), use)
        return {path: use for path, use in first_uses.items() if not use.writes}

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
    """Around a run in `folder`. A program that fails for want of a file has a log too."""
    try:
        yield
    except Crashed:
        if watch and watch.hidden:
            watch.read(workspace, log, folder)
        raise
    if watch:
        watch.read(workspace, log, folder)


def require_nothing_kept(
    watch: FileWatch, run: Callable[[FileWatch], object], workspace: Workspace, earlier: str
) -> bool:
    """Takes a run's watch, and a file that is older than that run. Gives whether it hid any file from it."""
    written = dict.fromkeys(posixpath.normpath(use.path) for use in watch.outside if use.writes)
    left = _changed(_from_both_ends(list(written), MOST_ASKED), workspace, earlier)
    looked_at = watch.looked_at
    if left and looked_at.keys().isdisjoint(left):  # a second run may find them by listing their folder
        second = FileWatch()
        run(second)
        looked_at |= second.looked_at
    for path in left:
        if path in looked_at:
            raise _refusal(path)

    # A file that is only read is data, unless the program makes it when it is absent: an earlier run did.
    read = [use.path for path, use in looked_at.items() if use.kind == FOUND and not INSTALLED.match(path)]
    for path in _from_both_ends(read, MOST_HIDDEN):
        without = FileWatch(hidden=path)
        try:
            with contextlib.suppress(Crashed):
                run(without)
        except TimedOut:
            raise Crashed(
                f"without {path} the program runs out of time, so it may hold an earlier run's work. "
                "If it is data, name it in files and open it by a relative name."
            ) from None
        if FileUse(CREATED, path) in without.uses and FileUse(CREATED, path) not in watch.uses:
            raise _refusal(posixpath.normpath(path))
    return bool(read)


def _changed(paths: Sequence[str], workspace: Workspace, earlier: str) -> list[str]:
    if not paths:
        return []
    return os.fsdecode(
        workspace.run(["sh", "-c", CHANGED, earlier, *paths], ".", SECONDS).stdout
    ).splitlines()


def _from_both_ends(paths: Sequence[str], count: int) -> list[str]:
    return list(dict.fromkeys([*paths[: count // 2], *paths[-count // 2 :]]))


def _refusal(path: str) -> Crashed:
    return Crashed(
        f"the program looks for {path} and also writes it, so one run's work depends on the last. "
        "Have it use a relative name, since its own folder is put back for each run."
    )
