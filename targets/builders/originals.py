"""What can be told of each of the user's files, from git and from its copy as a build has left it."""

import contextlib
import os
import re
from functools import cached_property
from pathlib import Path

from retrobench.harness.errors import UsageError
from retrobench.harness.system import git
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.leftovers import is_compiled
from retrobench.targets.builders.project import content_of

BOOKKEEPING = re.compile(r".*\.(d|deps?|depend|Pl?o)|config\.(status|log)")
FROM_LIBTOOL = {".lo", ".la", ".lai"}  # these stand for compiled code


class Originals:
    def __init__(self, folder: BuildFolder) -> None:
        self._folder = folder

    @cached_property
    def tracked(self) -> set[Path]:
        return self._listed("--recurse-submodules")

    @cached_property
    def ignored(self) -> set[Path]:
        return self._listed("--others", "--ignored", "--exclude-standard")

    def is_in_the_copy(self, path: Path) -> bool:
        return not self._folder.run(["ls", "-d", self._folder.copy_of(path)]).returncode

    def differs_in_the_copy(self, path: Path) -> bool:
        made = self._folder.read(self._folder.copy_of(path))
        return made not in (None, content_of(path), content_of(path, old_tools=True))

    def may_hold_edits(self, path: Path) -> bool:
        """Nobody edits compiled code or bookkeeping, and no edit outlasts a build that rewrites it."""
        is_code = is_compiled(path) or path.suffix in FROM_LIBTOOL
        return not (is_code or is_bookkeeping(path) or self.differs_in_the_copy(path))

    def shown(self, path: Path) -> str:
        return os.path.relpath(path, self._folder.project.home)

    def _listed(self, *options: str) -> set[Path]:
        home = self._folder.project.home
        with contextlib.suppress(UsageError):  # outside a checkout, git lists nothing
            names = git.run(home, "ls-files", "-z", *options, "--", ":/").split("\0")
            return {Path(os.path.normpath(home / name)) for name in names}
        return set()


def is_bookkeeping(path: Path) -> bool:
    return bool(BOOKKEEPING.fullmatch(path.name))


def is_text(path: Path) -> bool:
    return not re.search(rb"[\0-\x08]", path.read_bytes())
