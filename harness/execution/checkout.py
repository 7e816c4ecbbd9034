"""The `commit` column: a commit's hash stands clean only if that commit holds every file that was used."""

import logging
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from retrobench.harness.config.lab import Lab
from retrobench.harness.config.plugins import BUNDLED
from retrobench.harness.system import git

log = logging.getLogger(__name__)

WRITTEN_BY_THE_LAB = ("*.csv", "*.torn", "index.html", "junit.xml", ".*", ".unfinished/**", "artifacts/**")


@dataclass(frozen=True)
class Checkout:
    """The lab's repository, as it was when the run began."""

    head: str = ""  # empty outside git
    top: Path = Path()
    committed: frozenset[str] = frozenset()  # the files that were as in `head`; none if any other was edited
    seen_at: int = 0  # in nanoseconds

    @classmethod
    def of(cls, lab: Lab) -> Self:
        seen_at, head = time.time_ns(), git.commit_of(lab.folder, "HEAD")
        if not head:
            complaint = git.distrust(lab.folder)
            if complaint:
                log.warning("The rows will name no commit, since %s", complaint)
            return cls(seen_at=seen_at)
        top = Path(git.run(lab.folder, "rev-parse", "--show-toplevel"))
        spared = _spared(lab, top)
        if _has_changes(lab, top, spared):
            return cls(head, top, seen_at=seen_at)
        # Tags other than H mark files whose changes git has been told to overlook.
        listed = git.run(top, "ls-files", "-v", "-z", "--recurse-submodules", "--", ".", *spared).split("\0")
        return cls(head, top, frozenset(entry[2:] for entry in listed if entry.startswith("H ")), seen_at)

    def commit(self, used: Iterable[Path]) -> str:
        """For a cell that has just ended. A folder in `used` stands for all that is in it."""
        files = (file for path in used for file in (*files_behind(path), *_links_on_the_way(path)))
        clean = self.committed and all(map(self._holds, files))
        return self.head if clean or not self.head else f"{self.head}-dirty"

    def was_edited(self, used: Iterable[Path]) -> bool:
        """Since the run began, so that what ran need not be what they hold now."""
        files = (file for path in used for file in files_behind(path) if file.exists())
        return any(self.seen_at <= file.lstat().st_ctime_ns <= time.time_ns() for file in files)

    def _holds(self, file: Path) -> bool:
        if file.is_relative_to(BUNDLED) and BUNDLED.parent != self.top:
            return True  # it came with retrobench, and is no part of the user's history
        if not file.is_relative_to(self.top):
            return file.is_symlink()  # say to a home folder; where it leads is judged too
        if str(file.relative_to(self.top)) not in self.committed:
            return False
        return file.exists() and not self.was_edited([file])


def files_behind(path: Path, folders_above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The file, or all that are in the folder, and any link that leads there."""
    if path.is_symlink():
        yield path.parent.resolve() / path.name
    real = path.resolve()
    if not real.is_dir():
        yield real
    elif real not in folders_above:
        for each in real.iterdir():
            yield from files_behind(each, (*folders_above, real))


def _links_on_the_way(path: Path) -> Iterator[Path]:
    for step in (path, *path.parents):
        if step.is_symlink() and step.exists():
            link = step.parent.resolve() / step.name
            yield link
            yield from _links_on_the_way(link.parent / link.readlink())


def _spared(lab: Lab, top: Path) -> list[str]:
    """New results are no change, and so git is not asked about them."""
    results = lab.results.resolve()
    return [f":(exclude,glob){results / name}" for name in WRITTEN_BY_THE_LAB if results.is_relative_to(top)]


def _has_changes(lab: Lab, top: Path, spared: list[str]) -> bool:
    """An untracked file among the benchmarks is one: their Python may read it."""
    benchmarks = lab.config.benchmarks.resolve()
    status = ["--no-optional-locks", "status", "--porcelain", "--ignore-submodules=untracked"]
    if git.run(top, *status, "--untracked-files=no", "--", ".", *spared):
        return True
    return benchmarks.is_relative_to(top) and bool(
        git.run(top, *status, "--untracked-files=all", "--", benchmarks, *spared)
    )
