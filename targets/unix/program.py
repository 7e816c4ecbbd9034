"""A Unix program with all that it needs to run."""

import hashlib
import os
import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import ArgumentTail, Job, Program
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.system.cache import digest
from retrobench.targets.builders.project import NEVER_COPIED, SIZE_LIMIT
from retrobench.targets.unix import executable
from retrobench.targets.unix.builders.libraries import LinkedBinary, libraries_beside
from retrobench.targets.unix.watch import FileWatch

OWN = "retrobench"  # the folder, beside the data, of the program and its shared libraries
PROGRAM = f"./{OWN}/program"
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "TZ": "UTC0"}  # on every target, with the variant's `env`


@dataclass(frozen=True)
class UnixProgram(Program):
    binary: bytes
    plain: bool  # it has its own main, and does not link the runtime
    args: Sequence[str]
    files: Mapping[str, bytes]  # the program, its libraries and its data, by relative name
    files_digest: str
    home: str  # the folder among those that it runs in: "." unless some data lies outside the benchmark's
    environment: Mapping[str, str]
    toolchain: Toolchain
    job: Job
    own_texts: Sequence[bytes] = ()  # of its units, once preprocessed
    watch: FileWatch | None = None  # given for a run whose use of files is to be logged
    racing: str = ""  # for a run in which the clock races: see bench_fork_for_racing in the runtime
    unreadable: ArgumentTail | None = None  # for a run in which that lies beyond the end of the stack
    runs_alone: bool = False  # on this machine: see turns.py

    @property
    def starter(self) -> list[str]:
        """The words that start a command with the program's environment."""
        return ["env", "-i", *(f"{name}={value}" for name, value in self.environment.items())]


def program_of(job: Job, toolchain: Toolchain, binary: Binary) -> UnixProgram:
    if job.variant.args and binary.uses_runtime:
        raise BuildFailed("args are for a program with its own main. With bench.h, use defines or the input.")
    if isinstance(binary, LinkedBinary):
        libraries, data_files = binary.libraries, binary.data_files
    else:
        libraries, data_files = libraries_beside(binary.data, job), {}
    folder = Path(os.path.normpath(job.folder.absolute()))
    made = {Path(os.path.normpath(folder / name)): content for name, content in data_files.items()}
    covered = {*made, *(parent for path in made for parent in path.parents)}
    data = _read_all(path for path in _data_files(folder, job.variant.files) if path not in covered)
    placed = {folder / PROGRAM: binary.data, **data, **made}
    for name, content in libraries.items():
        if not name.startswith("/"):  # the loader takes a name with a slash in it as a path
            placed[Path(os.path.normpath(folder / (name if "/" in name else f"{OWN}/{name}")))] = content
    top = Path(os.path.commonpath([folder, *placed]))
    files = {str(path.relative_to(top)): placed[path] for path in sorted(placed)}
    search = ":".join(filter(None, [OWN, job.variant.env.get("LD_LIBRARY_PATH")]))
    parts = [binary.data, *libraries.values()]
    sizes = [executable.sizes(part) for part in parts]
    environment = ENVIRONMENT | job.variant.env | ({"LD_LIBRARY_PATH": search} if libraries else {})
    if binary.uses_runtime and executable.loader_of(binary.data):
        environment["LD_BIND_NOW"] = "1"  # or the first pass would pay for looking up library routines
    return UnixProgram(
        compiler_version=binary.compiler_version,
        flags=binary.flags,
        sha256=hashlib.sha256(b"".join(parts)).hexdigest(),
        inputs=[*binary.inputs, *data],
        unused_defines=binary.unused_defines,
        code_bytes=sum(each.code or 0 for each in sizes) if sizes[0].code is not None else None,
        data_bytes=sum(each.data or 0 for each in sizes) if sizes[0].data is not None else None,
        little_endian=not binary.uses_runtime and binary.data[:4] == executable.ELF and binary.data[5] == 1,
        binary=binary.data,
        plain=not binary.uses_runtime,
        args=job.variant.args,
        files=files,
        files_digest=digest(part for pair in files.items() for part in pair),
        home=str(folder.relative_to(top)),
        environment=environment,
        toolchain=toolchain,
        job=job,
        own_texts=binary.own_texts if isinstance(binary, LinkedBinary) else (),
    )


def files_to_ship(program: UnixProgram, outputs: Sequence[str]) -> dict[str, bytes]:
    """Without old copies of the outputs, unless `files` names one itself, as data to change in place.

    Each folder that an output goes into gets a placeholder, if the user has that folder too.
    """

    def shipped(name: str) -> str:
        return posixpath.normpath(f"{program.home}/{name}")

    old = set(map(shipped, outputs)).difference(map(shipped, program.job.variant.files))
    files = {name: content for name, content in program.files.items() if name not in old}
    for name in outputs:
        folder = posixpath.dirname(name)
        if folder and ((program.job.folder / folder).is_dir() or shipped(name) in program.files):
            files[shipped(f"{folder}/.{OWN}")] = b""
    return files


def _data_files(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """A folder stands for all that is in it."""
    for name in names:
        path = Path(os.path.normpath(folder / name))
        yield from _walk(path) if path.is_dir() else [path]


def _walk(folder: Path, above: Sequence[Path] = ()) -> Iterator[Path]:
    """Every file, following links unless they loop."""
    if folder.resolve() in above:
        return
    for path in folder.iterdir():
        if path.is_file():
            yield path
        elif path.is_dir() and path.name not in NEVER_COPIED:
            yield from _walk(path, [*above, folder.resolve()])


def _read_all(paths: Iterable[Path]) -> dict[Path, bytes]:
    files, size = {}, 0
    for path in paths:
        try:
            size += path.stat().st_size
            if size > SIZE_LIMIT:
                raise BuildFailed(f"{path} brings the files to over {SIZE_LIMIT >> 20} MiB. Name fewer.")
            files[path] = path.read_bytes()
        except OSError as error:
            raise BuildFailed(f"{path}: {error.strerror}. Check the file names in bench.toml.") from None
    return files
