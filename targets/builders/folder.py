"""A private folder to build in, so that a build never writes among the user's files."""

import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from subprocess import CompletedProcess

from retrobench.targets.builders.project import (
    Project,
)

BUILD_SECONDS = 900


class BuildFolder(ABC):
    """The user's files as a build sees them, here or on a target. Names start at `cwd`, else `home`."""

    sees_reads = False  # whether `files_read` is exact

    def __init__(self, scratch: str, top: Path, project: Project) -> None:
        self.own = f"{scratch}/lab"  # for the lab's files
        self.root = f"{scratch}/copy"  # stands for `top`
        self.top = top
        self.project = project
        self.copied: Collection[Path] = []  # the user's files that it holds
        self.leftovers: set[Path] = set()  # those that it never holds
        self.home = self.copy_of(project.home)

    @abstractmethod
    def run(self, argv: Sequence[str], cwd: str = "") -> CompletedProcess[bytes]:
        """Run a command with no input. Raises `BuildFailed` if it outlasts `BUILD_SECONDS`."""

    def run_traced(self, argv: Sequence[str]) -> CompletedProcess[bytes]:
        """The same, so that `files_read` includes what it reads. A target's own files never count."""
        return self.run(argv)

    @abstractmethod
    def put(self, files: Mapping[str, bytes]) -> None:
        """Write executable files, by absolute name."""

    @abstractmethod
    def read(self, name: str, cwd: str = "") -> bytes | None:
        """A file's content, if it is there."""

    def files_read(self) -> Collection[Path]:
        """The user's files that may have had a say so far."""
        return self.copied

    def widen(self) -> bool:
        """Did a build reach for something that the copy lacks? The next copy will have it."""
        return False

    def widen_to(self, names: Iterable[str]) -> bool:
        """The same, where reaching leaves no trace. These are the full names that the tools were given."""
        return False

    @abstractmethod
    def start_again(self, without: Collection[Path]) -> None:
        """Make a new copy, which lacks these files."""

    def copy_of(self, path: Path) -> str:
        return posixpath.normpath(f"{self.root}/{path.relative_to(self.top)}")

    def absolute(self, name: str, cwd: str = "") -> str:
        return posixpath.join(self.home, cwd, name)

    def original(self, name: str, cwd: str = "") -> Path | None:
        """The user's own file behind a name that a tool used, if there is one."""
        path = self.stands_for(self.absolute(name, cwd))
        return path.resolve() if path and os.path.isfile(path) else None  # noqa: PTH113

    def as_named(self, name: str, cwd: str = "") -> Path | None:
        """The same, but through the user's links, which have a say too."""
        path, original = Path(os.path.normpath(self.absolute(name, cwd))), self.original(name, cwd)
        named = self.top / path.relative_to(self.root) if path.is_relative_to(self.root) else path
        return named if original and named.resolve() == original else original

    def stands_for(self, name: str) -> Path | None:
        """The place among the user's files that a full name in the copy mirrors. Nothing need be there."""
        if not f"{name}/".startswith(f"{self.root}/"):
            return None
        path = self.top / name.removeprefix(self.root).lstrip("/")
        return Path(os.path.normpath(Path(os.path.realpath(path.parent), path.name)))  # it may be a link
