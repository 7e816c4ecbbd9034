"""Leaving out of a build what an earlier make generated, perhaps with other settings."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from retrobench.harness.errors import BuildFailed, UsageError
from retrobench.harness.model.job import Job
from retrobench.harness.system import git
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.generated import Findings
from retrobench.targets.builders.project import content_of

DEPENDENCIES = re.compile(r".*\.(d|deps?|depend|Po)")
NO_SUCH_COMMAND = re.compile(r"Error (code )?127|last command is 127")


class Regeneration:
    """Decides, after each try at a build, which files to leave out of the next, so that it makes them."""

    def __init__(self, job: Job, folder: BuildFolder) -> None:
        self._folder = folder
        self._shipped = [(folder.project.home / name).resolve() for name in job.variant.files]
        self._judged: set[Path] = set()
        self._maybe_edited: set[Path] = set()
        self._withheld: dict[Path, str] = {}  # with the Makefile's name for each
        self._needed: set[Path] = set()  # withheld once, in vain
        self._made_folders: set[Path] = set()
        self.absent: set[Path] = set()  # the files and folders that the next try must do without

    def revise(self, found: Findings, failure: str) -> bool:
        """Is another try needed? `failure` is the log of one that failed."""
        if not self._withhold(found):
            self._restore(found, failure)
        self._made_folders |= found.folders
        before, self.absent = self.absent, {*self._withheld, *self._emptied_folders()}
        return self.absent != before

    def _withhold(self, found: Findings) -> bool:
        folder = self._folder
        read = set(folder.files_read())
        new = {*found.goals, *(found.cleaned & read)}.intersection(folder.copied) - self._judged
        self._judged |= new
        products = {path for path in new if path in found.cleaned or self._is_product(path)}
        doubtful = new - products
        doubtful -= _tracked(folder.project.home) if doubtful else set()
        self._maybe_edited |= {
            path for path in doubtful if path in read or any(map(path.is_relative_to, self._shipped))
        }
        self._withheld |= {path: found.goals.get(path, "") for path in products | doubtful}
        return bool(products or doubtful)

    def _is_product(self, path: Path) -> bool:
        """Nobody edits a file that is not text, and one that this try wrote has no edits left."""
        is_binary = re.search(rb"[\0-\x08]", path.read_bytes())
        return bool(is_binary or DEPENDENCIES.fullmatch(path.name)) or self._differs(path)

    def _differs(self, path: Path) -> bool:
        made = self._folder.read(self._folder.copy_of(path))
        return made not in (None, content_of(path), content_of(path, old_tools=True))

    def _restore(self, found: Findings, failure: str) -> None:
        """A file whose generator is not installed is as good as a source."""
        if NO_SUCH_COMMAND.search(failure):
            for path in list(self._withheld):
                if not found.failed or any(map(path.is_relative_to, found.failed)):
                    del self._withheld[path]
                    self._needed.add(path)

    def _emptied_folders(self) -> Iterator[Path]:
        staying = {*self._folder.copied, *self._needed}.difference(self._withheld)
        for made in self._made_folders:
            if not any(made in path.parents for path in staying):
                yield from (each for each in self._folder.project.folders if each.is_relative_to(made))

    def keeping_rule(self) -> str:
        """Make would remove a file that it made only on the way to another, before it could be compared."""
        names = [name for name in self._withheld.values() if re.fullmatch(r"[\w./+-]+", name)]
        return f".PRECIOUS: {' '.join(names)}\n" if names else ""

    def refuse_lost_edits(self, log: str) -> None:
        for path in sorted(self._maybe_edited.intersection(self._withheld)):
            if self._differs(path):
                raise BuildFailed(
                    f"{self._shown(path)} is not what this build generates. If an earlier build left "
                    "it, remove it. If you edited it, track it in git, or add "
                    f'"-o", "{self._withheld[path]}" to make.',
                    log=log,
                )

    def remark(self) -> str:
        """For a build that failed."""
        names = sorted(map(self._shown, self._withheld))
        if not names:
            return ""
        return (
            f"\nThe build had to do without what an earlier make generated: {', '.join(names[:5])}"
            f'{" and more" * (len(names) > 5)}. To keep one, add "-o" and its name to make.'
        )

    def _shown(self, path: Path) -> str:
        return os.path.relpath(path, self._folder.project.home)


def _tracked(home: Path) -> set[Path]:
    with contextlib.suppress(UsageError):  # outside a checkout, nothing is tracked
        names = git.run(home, "ls-files", "-z", "--recurse-submodules", "--", ":/").split("\0")
        return {Path(os.path.normpath(home / name)) for name in names}
    return set()
