"""A build folder on the target. The project travels as one tar file, which keeps its links and file times."""

import contextlib
import io
import os
import posixpath
import re
import tarfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from subprocess import CompletedProcess

from retrobench.harness.errors import BuildFailed, Crashed, TimedOut
from retrobench.harness.model.job import Job
from retrobench.targets.builders.commands import has_commands
from retrobench.targets.builders.failures import require_success
from retrobench.targets.builders.folder import BUILD_SECONDS, BuildFolder
from retrobench.targets.builders.leftovers import leftovers
from retrobench.targets.builders.project import (
    CODE,
    RECIPE,
    Project,
    add_possible_settings,
    add_reached,
    content_of,
    gather,
    names_in_recipes,
    text_of,
    top_of,
    words_of_recipe,
)
from retrobench.targets.unix.workspace import Workspace

FOLDER = "build"  # always the same, since a compiler may write its path into the program
LIKELY_DATA = 64 << 10  # bytes; a larger file that no source names is not sent for a compiler
EMPTY_REPOSITORY = {"HEAD": b"ref: refs/heads/main\n", "objects/none": b"", "refs/.none": b""}
LIBRARY = re.compile(r"lib.*\.(a|so[.\d]*)")


class TargetFolder(BuildFolder):
    def __init__(self, workspace: Workspace, project: Project, job: Job) -> None:
        self._workspace, self._job = workspace, job
        self._generated = {
            Path(os.path.normpath(project.home / name)): data for name, data in job.generated.items()
        }
        checkout = top_of(project.home) / ".git"
        if checkout.exists() and "git" in names_in_recipes(project, job):  # so that git finds its top
            self._generated |= {checkout / name: content for name, content in EMPTY_REPOSITORY.items()}
        paths = [*project.files, *self._generated, *project.links, *project.links.values(), *project.folders]
        paths += [top_of(project.home)] if has_commands(job.variant) else []  # it may reach for more
        top = Path(os.path.commonpath([project.home, *paths]))
        clear = f"rm -rf {FOLDER} && mkdir -p {FOLDER}/copy && cd {FOLDER} && pwd -P"
        made = self._run(["sh", "-c", clear])
        require_success(made, clear)
        self._scratch = os.fsdecode(made.stdout).removesuffix("\n")
        super().__init__(self._scratch, top, project)
        self.leftovers = leftovers(project, job) if has_commands(job.variant) else set()
        self._send(without=())

    def widen_to(self, names: Iterable[str]) -> bool:
        project, before = self.project, set(self.project.files)
        reached = set(filter(None, map(self.stands_for, set(names)))) - {*project.home.parents}
        top = top_of(project.home)
        reached = {path for path in reached if path.is_relative_to(top) and path.exists()}
        for path in reached:
            add_reached(project, path)
        if project.files.keys() == before:
            return False
        for path in _not_needed(project, self._job, ()) - before - reached:
            del project.files[path]
        self.leftovers = leftovers(project, self._job)
        return project.files.keys() != before

    def start_again(self, without: Collection[Path]) -> None:
        self._run(["sh", "-c", 'rm -rf "$0" && mkdir "$0"', self.root])
        self._send(without)

    def run(self, argv: Sequence[str], cwd: str = "") -> CompletedProcess[bytes]:
        return self._run(["sh", "-c", 'cd "$0" && exec "$@"', self.absolute(cwd), *argv])

    def put(self, files: Mapping[str, bytes]) -> None:
        self._workspace.put(FOLDER, {posixpath.relpath(name, self._scratch): files[name] for name in files})

    def read(self, name: str, cwd: str = "") -> bytes | None:
        result = self._run(["cat", self.absolute(name, cwd)])
        return None if result.returncode else result.stdout

    def _send(self, without: Collection[Path]) -> None:
        left_out = {*without, *self.leftovers}
        links = {path: to for path, to in self.project.links.items() if path not in left_out}
        project = replace(self.project, folders=self.project.folders - left_out, links=links)
        self.copied = [path for path in project.files if path not in left_out and path not in self._generated]
        contents = {path: content_of(path, old_tools=True) for path in self.copied}
        archive = _archive(project, {**contents, **self._generated}, self.top)
        self._workspace.put(FOLDER, {"lab/project.tar": archive})
        unpack = "tar xf ../lab/project.tar && rm ../lab/project.tar"
        require_success(self.run(["sh", "-c", unpack], self.root), unpack)

    def _run(self, argv: Sequence[str]) -> CompletedProcess[bytes]:
        try:
            return self._workspace.run(argv, ".", BUILD_SECONDS)
        except (TimedOut, Crashed) as error:
            raise BuildFailed(f"the build did not end: {error}", log=error.log) from None


@contextlib.contextmanager
def target_copy(workspace: Workspace, job: Job, flags: Sequence[str]) -> Iterator[BuildFolder]:
    """If the build fails, the next one, or the workspace's `close`, tidies up."""
    project = gather(job, flags)
    add_possible_settings(project, job)
    for path in _not_needed(project, job, flags):
        del project.files[path]
    yield TargetFolder(workspace, project, job)
    workspace.run(["rm", "-rf", FOLDER], ".", BUILD_SECONDS)


def _not_needed(project: Project, job: Job, flags: Sequence[str]) -> set[Path]:
    """Hidden files may be secrets, and data is slow to send. Either goes only if the build names it."""
    texts = [path for path in project.files if CODE.fullmatch(path.name) or RECIPE.fullmatch(path.name)]
    named = " ".join([*words_of_recipe(job), *flags, *job.variant.files])
    named += "".join(text_of(path) for path in texts)
    words = set(re.findall(r"[\w.+-]+", named))
    starts = tuple(re.findall(r"(?<![\w.])(\.\w[\w.+-]*)[*?[$]", named))  # as in .config* or .config.$(CPU)
    unwanted = set()
    for path, size in project.files.items():
        parts = path.relative_to(os.path.commonpath([project.home, path])).parts
        unnamed = [part for part in parts if part not in words and not part.startswith(starts)]
        hidden = any(part.startswith(".") and not RECIPE.fullmatch(part) for part in unnamed)
        is_data = size > LIKELY_DATA and not (CODE.fullmatch(path.name) or LIBRARY.fullmatch(path.name))
        if hidden or (is_data and not has_commands(job.variant) and path.name not in named):
            unwanted.add(path)
    return unwanted


def _archive(project: Project, contents: Mapping[Path, bytes], top: Path) -> bytes:
    """Times keep their order but lie in 1970, so that the target's clock, however wrong, is later."""
    times = {path: path.stat().st_mtime_ns for path in project.files}
    ranks = {time: rank for rank, time in enumerate(sorted(set(times.values())), start=1)}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for path in sorted({project.home, *project.folders, *project.links, *contents}):
            member = tarfile.TarInfo(str(path.relative_to(top)))
            member.mtime = ranks[times[path]] if path in times else len(ranks) + 1
            member.mode = 0o700
            if path in contents:
                member.size = len(contents[path])
            elif path in project.links:
                member.type = tarfile.SYMTYPE
                member.linkname = os.path.relpath(project.links[path], path.parent)
            else:
                member.type = tarfile.DIRTYPE
            try:
                archive.addfile(member, io.BytesIO(contents.get(path, b"")))
            except ValueError:
                raise BuildFailed(f"{path}: this name is too long for tar. Shorten it.") from None
    return buffer.getvalue()
