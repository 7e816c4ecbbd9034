"""Gathering the files that a build reads, so that they can be hashed and sent to where the compiler is."""

import codecs
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job

SIZE_LIMIT = 256 << 20
INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*(?:["<]([^">\n\0]+)[">]|\w)', re.MULTILINE)
TYPED = re.compile(r".*\.(c|h|mk|mak)|(GNU)?makefile", re.IGNORECASE)


@dataclass(frozen=True)
class FileSet:
    """Files by relative name. `home` is the benchmark's own folder: "." unless some lie outside it."""

    files: Mapping[str, bytes]
    home: str = "."
    uses_runtime: bool = False


def for_compiler(job: Job, flags: Sequence[str]) -> FileSet:
    """The sources, all that they include from outside the system's folders, and files named in flags."""
    folder = _tidy(job.folder)
    named = [name for option in ("-I", "-iquote", "-isystem") for name in _values(option, flags)]
    search = [folder, *(_tidy(folder / name) for name in named)]
    generated = {_tidy(folder / name): content for name, content in job.generated.items()}
    waiting = [*(_tidy(folder / name) for name in job.variant.sources), *generated, *_named(folder, flags)]
    files: dict[Path, bytes] = {}
    uses_runtime = False
    while waiting:
        path = waiting.pop()
        if path in files:
            continue
        files[path] = _clean(path, generated[path] if path in generated else read(path))
        folders = [path.parent, *search]
        for name in map(os.fsdecode, INCLUDE.findall(files[path])):
            if name:
                found = [_tidy(each / name) for each in folders if os.path.isfile(each / name)]  # noqa: PTH113
            else:  # a macro names the file, so it could be any header
                found = [header for each in folders for header in each.rglob("*.h")]
            uses_runtime |= name == "bench.h" and not found
            waiting += found
    return _tree(folder, files, uses_runtime)


def for_make(job: Job) -> FileSet:
    """The whole folder, less hidden files and what an earlier make left there for some other machine."""
    folder = _tidy(job.folder)
    stale = _tidy(folder / str(job.variant.binary))
    found = _read_all(path for path in _walk(folder) if path != stale and path.suffix != ".o")
    files = {path: _clean(path, content) for path, content in found.items()}
    return _tree(folder, files | {folder / name: content for name, content in job.generated.items()})


def data_files(job: Job) -> FileSet:
    """What a program opens when it runs. A folder stands for all that is in it."""
    folder = _tidy(job.folder)
    paths = [_tidy(folder / name) for name in job.variant.files]
    return _tree(
        folder, _read_all(file for path in paths for file in (_walk(path) if path.is_dir() else [path]))
    )


def relative(name: str, folder: Path) -> str:
    """A source's name as the compiler gets it: from the benchmark's folder, and never like an option."""
    path = os.path.relpath(folder / name, folder)
    return f"./{path}" if path.startswith(("-", "@")) else path


def read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BuildFailed(f"{path}: {error.strerror}. Check the file names in bench.toml.") from None


def _read_all(paths: Iterable[Path]) -> dict[Path, bytes]:
    files, size = {}, 0
    for path in paths:
        size += path.stat().st_size if path.exists() else 0
        if size > SIZE_LIMIT:
            raise BuildFailed(f"{path} brings the files to over {SIZE_LIMIT >> 20} MiB. Move some elsewhere.")
        files[path] = read(path)
    return files


def _walk(folder: Path, above: Sequence[Path] = ()) -> Iterator[Path]:
    """Every file that is not hidden, following links unless they loop."""
    if folder.resolve() in above:
        return
    for path in folder.iterdir():
        if path.name.startswith(".") or path.name == "__pycache__":
            continue
        if path.is_dir():
            yield from _walk(path, [*above, folder.resolve()])
        elif path.is_file():
            yield path


def _clean(path: Path, content: bytes) -> bytes:
    """Neither make nor an old compiler can take a byte-order mark, or a carriage return."""
    if not TYPED.fullmatch(path.name):
        return content
    return re.sub(rb"\r\n?", b"\n", content.removeprefix(codecs.BOM_UTF8))


def _values(option: str, flags: Sequence[str]) -> Iterator[str]:
    """The values of an option, joined to it or following it."""
    for flag, following in itertools.pairwise([*flags, "."]):
        if flag.startswith(option):
            yield flag.removeprefix(option) or following


def _named(folder: Path, flags: Sequence[str]) -> Iterator[Path]:
    """Files that flags name by a relative path: -include x.h, -Wl,-T,x.ld, x.a, or -Llib -lx."""
    names = [word for flag in flags for word in re.split("[,=]", flag)]
    names += [f"{where}/lib{name}.a" for where in _values("-L", flags) for name in _values("-l", flags)]
    for name in names:
        if not name.startswith("/") and os.path.isfile(folder / name):  # noqa: PTH113
            yield _tidy(folder / name)


def _tidy(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _tree(folder: Path, files: Mapping[Path, bytes], uses_runtime: bool = False) -> FileSet:
    top = Path(os.path.commonpath([folder, *files]))
    named = {str(path.relative_to(top)): files[path] for path in sorted(files)}
    return FileSet(named, str(folder.relative_to(top)), uses_runtime)
