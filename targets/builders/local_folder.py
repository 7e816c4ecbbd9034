"""A build folder on this machine."""

import contextlib
import os
import shutil
import subprocess
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from subprocess import CompletedProcess

from retrobench.harness.errors import BuildFailed, Unreachable
from retrobench.harness.model.job import Job
from retrobench.harness.system import process
from retrobench.targets.builders import repositories, tracer
from retrobench.targets.builders.folder import BUILD_SECONDS, BuildFolder
from retrobench.targets.builders.leftovers import leftovers
from retrobench.targets.builders.project import (
    Project,
    add_reached,
    content_of,
    gather,
    is_never_copied,
    top_of,
)
from retrobench.targets.builders.trace import Trace, traced
from retrobench.targets.scratch import scratch_folder

NOWHERE = f"{os.devnull}/nowhere"


class LocalFolder(BuildFolder):
    """Mirrors this machine's file system around the benchmark's folder.

    For a compiler, which only reads, the mirror is made of links to the user's files. For commands, it holds
    copies of the project's files, and a tripwire for each of their neighbours. That is a link to nowhere, so
    nothing can be written through it, and its access time shows whether the build tried to follow it. A build
    that only looks at one, or lists its folder, shows in the trace.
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
        seen = self._in_the_copy(tracer.LOOKED_AT + tracer.SEEN_BY_GIT)
        listed, top = self._in_the_copy(tracer.LISTED), top_of(self.project.home)
        reached = []
        for path in self._tripwires:
            was_seen = path in seen or path.parent in listed or not self._trace.is_whole
            if _was_read(Path(self.copy_of(path))) or (was_seen and path.is_relative_to(top)):
                reached.append(path)
        for path in reached:
            add_reached(self.project, path)
        self._linked.update(path for path in reached if path not in self.project)
        return bool(reached)

    def _in_the_copy(self, kinds: str) -> set[Path]:
        return set(filter(None, map(self.stands_for, self._trace.names(kinds, within=self.root))))

    def start_again(self, without: Collection[Path]) -> None:
        shutil.rmtree(self.root)
        self._fill(without)

    def run(self, argv: Sequence[str], cwd: str = "") -> CompletedProcess[bytes]:
        # Compilers write the date and $PWD into programs. With these, the same sources give the same bytes.
        env = os.environ | {"PWD": "/proc/self/cwd", "SOURCE_DATE_EPOCH": "0"}
        env |= {"PATH": env.get("PATH") or os.defpath, "LANGUAGE": "C"}  # the lab reads compilers' words
        env |= {"CCACHE_DISABLE": "1"}
        try:
            return process.run(argv, cwd=Path(self.absolute(cwd)), env=env, timeout=BUILD_SECONDS)
        except subprocess.TimeoutExpired:
            raise BuildFailed(f"the build did not end in {BUILD_SECONDS} s. Try it by hand.") from None
        except OSError as error:
            return CompletedProcess(argv, 127, b"", os.fsencode(f"{argv[0]}: {error.strerror}"))

    def run_traced(self, argv: Sequence[str]) -> CompletedProcess[bytes]:
        log = Path(self.own, f"trace.{uuid.uuid4()}")
        mark = [] if self._copying else [f"{tracer.IN_THE_TOOLCHAIN}=yes"]
        result = self.run(traced([*mark, *argv], log))
        self._trace.add(log)
        return result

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
        home, links = self.project.home, self.project.links
        if self.sees_reads:
            followed = [link for link in links if _was_read(Path(self.copy_of(link)))]
            looked_at = self._in_the_copy(tracer.LOOKED_AT)  # that a file is there may be enough
            read = [path for path in self.copied if path in looked_at or _was_read(Path(self.copy_of(path)))]
            read = [path for path in read if not path.name.startswith(".git")]
        else:
            followed, read = list(links), [path for path in self.copied if path.is_relative_to(home)]
        through = [
            link / path.relative_to(links[link])
            for link in followed
            for path in read
            if path.is_relative_to(links[link])
        ]
        return [*read, *through, *self._trace.read_outside(Path(self.root).parent.resolve(), top_of(home))]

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
        wanted = [path for path in project.files if path not in left_out and path not in generated]
        self._tripwires, self._trace = [], Trace()
        try:
            self._lay_out({*generated, *left_out})
            self.copied = [path for path in wanted if self._copy(path)]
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
        if path.name == "__pycache__":  # Python tells stale bytecode by whole seconds, and writes there
            return
        if path in self.project.links:
            _unread_link(link, self.copy_of(self.project.links[path]))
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
        _unread_link(link, NOWHERE)
        self._tripwires.append(path)

    def _copy(self, path: Path) -> bool:
        """False if it has gone meanwhile, as a lock or an editor's file may."""
        try:
            status, content = path.stat(), content_of(path)
        except (OSError, BuildFailed):
            if path.exists():
                raise
            return False
        copy = Path(self.copy_of(path))
        copy.write_bytes(content)
        copy.chmod(status.st_mode & 0o777 | 0o600)
        os.utime(copy, ns=(0, status.st_mtime_ns))  # reading it will move its access time
        return True


def _unread_link(link: Path, to: str) -> None:
    link.symlink_to(to)
    os.utime(link, (0, 1), follow_symlinks=False)


def _was_read(path: Path) -> bool:
    """Or removed. Its access time was set to 0."""
    return not os.path.lexists(path) or path.lstat().st_atime > 0


def _keeps_access_times(folder: Path) -> bool:
    _unread_link(folder / "trial", NOWHERE)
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
