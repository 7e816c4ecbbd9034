"""A private folder to build in, so that a build never writes among the user's files."""

import contextlib
import os
import posixpath
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from subprocess import CompletedProcess

from retrobench.harness.errors import BuildFailed, Unreachable
from retrobench.harness.model.job import Job
from retrobench.harness.system import process
from retrobench.targets.builders import repositories
from retrobench.targets.builders.leftovers import leftovers
from retrobench.targets.builders.project import (
    Project,
    add_reached,
    content_of,
    gather,
    is_never_copied,
    top_of,
)
from retrobench.targets.scratch import scratch_folder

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

    @abstractmethod
    def put(self, files: Mapping[str, bytes]) -> None:
        """Write executable files, by absolute name."""

    @abstractmethod
    def read(self, name: str, cwd: str = "") -> bytes | None:
        """A file's content, if it is there."""

    def files_read(self) -> Collection[Path]:
        """The user's files whose copies may have been read so far."""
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

    def stands_for(self, name: str) -> Path | None:
        """The place among the user's files that a full name in the copy mirrors. Nothing need be there."""
        if not f"{name}/".startswith(f"{self.root}/"):
            return None
        path = self.top / name.removeprefix(self.root).lstrip("/")
        return Path(os.path.normpath(Path(os.path.realpath(path.parent), path.name)))  # it may be a link


class LocalFolder(BuildFolder):
    """Mirrors this machine's file system around the benchmark's folder.

    For a compiler, which only reads, the mirror is made of links to the user's files. For commands, it holds
    copies of the project's files, and a tripwire for each of their neighbours. That is a link to nowhere, so
    nothing can be written through it, and its access time shows whether the build tried to follow it.
    """

    def __init__(self, scratch: Path, project: Project, job: Job, copying: bool) -> None:
        super().__init__(str(scratch), Path("/"), project)
        self._job = job
        self._copying = copying
        self._tripwires: list[Path] = []
        self._linked: set[Path] = set()  # reached for, but a repository or too large to copy
        Path(self.own).mkdir()
        self.sees_reads = copying and _keeps_access_times(Path(self.own))
        if copying and not self.sees_reads:
            add_reached(project, top_of(project.home))
            for path in top_of(project.home).iterdir():
                add_reached(project, path)
        self._fill(without=())

    def widen(self) -> bool:
        reached = [path for path in self._tripwires if _was_read(Path(self.copy_of(path)))]
        for path in reached:
            add_reached(self.project, path)
        self._linked.update(path for path in reached if path not in self.project)
        return bool(reached)

    def start_again(self, without: Collection[Path]) -> None:
        shutil.rmtree(self.root)
        self._fill(without)

    def run(self, argv: Sequence[str], cwd: str = "") -> CompletedProcess[bytes]:
        # Compilers write the date and $PWD into programs. With these, the same sources give the same bytes.
        env = os.environ | {"PWD": "/proc/self/cwd", "SOURCE_DATE_EPOCH": "0"}
        env |= {"PATH": env.get("PATH") or os.defpath, "LANGUAGE": "C"}  # the lab reads compilers' words
        try:
            return process.run(argv, cwd=Path(self.absolute(cwd)), env=env, timeout=BUILD_SECONDS)
        except subprocess.TimeoutExpired:
            raise BuildFailed(f"the build did not end in {BUILD_SECONDS} s. Try it by hand.") from None
        except OSError as error:
            return CompletedProcess(argv, 127, b"", os.fsencode(f"{argv[0]}: {error.strerror}"))

    def put(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            path = Path(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            path.chmod(0o700)

    def read(self, name: str, cwd: str = "") -> bytes | None:
        try:
            return Path(self.absolute(name, cwd)).read_bytes()
        except OSError:
            return None

    def files_read(self) -> Collection[Path]:
        if not self.sees_reads:
            return [path for path in self.copied if path.is_relative_to(self.project.home)]
        return [path for path in self.copied if _was_read(Path(self.copy_of(path)))]

    def original(self, name: str, cwd: str = "") -> Path | None:
        path = Path(self.absolute(name, cwd))
        if path.is_relative_to(Path(self.root).parent):
            return super().original(name, cwd)
        return path.resolve() if os.path.isfile(path) else None  # noqa: PTH113

    def _fill(self, without: Collection[Path]) -> None:
        project = self.project
        self.leftovers = leftovers(project, self._job) if self._copying else set()
        left_out = {*without, *self.leftovers}
        generated = {
            Path(os.path.normpath(project.home / name)): data for name, data in self._job.generated.items()
        }
        self.copied = [path for path in project.files if path not in left_out and path not in generated]
        self._tripwires = []
        try:
            self._lay_out({*generated, *left_out})
            for path in self.copied:
                self._copy(path)
            self.put({self.copy_of(path): data for path, data in generated.items()})
        except OSError as error:
            raise Unreachable(
                f"{error.filename}: {error.strerror}. Make room there, or set TMPDIR."
            ) from None

    def _lay_out(self, absent: set[Path]) -> None:
        """Make the folders, with a link for each entry that is neither copied nor to be absent."""
        project = self.project
        folders = {project.home, *project.folders}
        folders |= {path.parent for path in [*absent, *project.files, *project.links]}
        folders |= {parent for folder in folders for parent in folder.parents}
        folders -= absent
        for folder in sorted(folders):
            entries = list(folder.iterdir()) if os.access(folder, os.R_OK) else []
            if not folder.is_dir():
                continue
            copy = Path(self.copy_of(folder))
            copy.mkdir()
            for path in entries:
                if not (path in folders or path in absent or path in project.files):
                    self._link(path, copy / path.name)

    def _link(self, path: Path, link: Path) -> None:
        if path in self.project.links:
            link.symlink_to(self.copy_of(self.project.links[path]))
        elif self._copying and path.name in repositories.NAMES:
            if self.sees_reads and path not in self._linked:
                self._set_tripwire(path, link)
            else:
                repositories.copy_repository(path, link)
        elif self.sees_reads and path not in self._linked and not is_never_copied(path):
            self._set_tripwire(path, link)
        else:
            link.symlink_to(path)

    def _set_tripwire(self, path: Path, link: Path) -> None:
        _link_to_nowhere(link)
        self._tripwires.append(path)

    def _copy(self, path: Path) -> None:
        copy = Path(self.copy_of(path))
        copy.write_bytes(content_of(path))
        copy.chmod(path.stat().st_mode & 0o777 | 0o600)
        os.utime(copy, ns=(0, path.stat().st_mtime_ns))  # reading it will move its access time


def _link_to_nowhere(link: Path) -> None:
    link.symlink_to(f"{os.devnull}/nowhere")
    os.utime(link, (0, 1), follow_symlinks=False)


def _was_read(path: Path) -> bool:
    """Or removed. Its access time was set to 0."""
    return not os.path.lexists(path) or path.lstat().st_atime > 0


def _keeps_access_times(folder: Path) -> bool:
    _link_to_nowhere(folder / "trial")
    os.access(folder / "trial", os.F_OK)
    return _was_read(folder / "trial")


@contextlib.contextmanager
def local_copy(job: Job, flags: Sequence[str] = ()) -> Iterator[BuildFolder]:
    """For commands that may write anywhere in the project. File times are kept, and leftovers left out."""
    project = gather(job, flags)
    with scratch_folder() as scratch:
        yield LocalFolder(scratch, project, job, copying=True)


@contextlib.contextmanager
def local_view(job: Job) -> Iterator[BuildFolder]:
    """For a compiler, which only reads the user's files: nothing is copied."""
    project = Project(job.folder.resolve())
    if any((project.home / name).exists() for name in job.generated):
        project.folders = gather(job).folders  # from a linked folder, .. would lead to the user's own file
    with scratch_folder() as scratch:
        yield LocalFolder(scratch, project, job, copying=False)
