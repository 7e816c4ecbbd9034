"""The files that a build's private copy starts with: the benchmark's whole folder, and what it points to.

Nothing is cached by this list, and it need not be complete: `LocalFolder` notices a build that reaches
further, and `add_possible_settings` serves a target.
"""

import codecs
import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job

SIZE_LIMIT = 256 << 20
COUNT_LIMIT = 50_000
NEVER_COPIED = {".git", ".hg", ".svn", "__pycache__", "node_modules"}
RECIPE = re.compile(r"(GNU)?makefile(\..*)?|.*\.(mk|mak|make|cmake)|CMakeLists\.txt|meson\.build", re.I)
CODE = re.compile(r".*\.([chs]|[ch](pp|xx|\+\+)|cc|hh|inc|inl|def|i|asm|a09|ld|sh|py)|configure", re.I)
SCRIPT = re.compile(r".*\.(sh|py|pl)|configure")
COMMENT = re.compile(r"(?m)^[ \t]*#.*")
WAY_OUT = re.compile(r"(?<![.])\.\.(?:/[\w.+-]+)*(?![\w.])")  # .. or ../some/path


class TooLarge(BuildFailed):
    """A folder is past the limits."""


@dataclass
class Project:
    """All paths are absolute, and pass through no link."""

    home: Path  # the benchmark's folder
    files: dict[Path, int] = field(default_factory=dict)  # with their sizes
    folders: set[Path] = field(default_factory=set)
    links: dict[Path, Path] = field(default_factory=dict)  # with where each leads

    def __contains__(self, path: Path) -> bool:
        return path in self.files or path in self.folders or path in self.links


def gather(job: Job, flags: Sequence[str] = ()) -> Project:
    """`flags` are the toolchain's, which may name files too."""
    project = Project(job.folder.resolve())
    # These are never copied whole. Above the project, only bench.toml or a Makefile there asks for that.
    private = {Path.home(), *Path.home().parents}
    above = {folder for folder in top_of(project.home).parents if not os.access(folder / "Makefile", os.F_OK)}
    waiting = _add(project, project.home)
    for path in _named_by(job, flags, project.home):
        waiting += _add_neighbour(project, path, private if os.path.isdir(path) else private | above)  # noqa: PTH112
    while waiting:
        path = waiting.pop()
        if path in project.links:
            waiting += _add_first(project, [project.links[path]], private | above)
        else:
            for named in _spelled_in(path):
                waiting += _add_neighbour(project, named, private | above)
    return project


def add_reached(project: Project, path: Path) -> None:
    """Add something that a build reached for. Of a folder that is too large, add only the folder itself."""
    _add_first(project, [path], {Path.home(), *Path.home().parents})
    if path not in project and path.is_dir() and not is_never_copied(path):
        project.folders.add(path)


def add_possible_settings(project: Project, job: Job) -> None:
    """Add what a build could look for and quietly do without, from anywhere in the lab or checkout.

    That is every Makefile, and each file or neighbouring folder whose name stands in a recipe, a script or a
    __has_include.
    """
    names = names_in_recipes(project, job)
    has_recipe = bool(names)
    for path in project.files:
        if CODE.fullmatch(path.name):
            names.update(re.findall(r"__has_include.*?([\w.+-]+)[>\"]", text_of(path)))
    if not names:
        return
    top = top_of(project.home)
    for above in project.home.parents:
        for path in above.iterdir() if above.is_relative_to(top) else []:
            if path.name in names and not project.home.is_relative_to(path):
                _add_first(project, [path], set())
    for folder, inner, files in os.walk(top):
        inner[:] = [name for name in inner if not is_never_copied(Path(folder, name))]
        for name in files:
            if name in names or (has_recipe and RECIPE.fullmatch(name)):
                _add_first(project, [Path(folder, name)], set())
                _add_first(project, [Path(folder, name).resolve()], set())


def names_in_recipes(project: Project, job: Job) -> set[str]:
    """The words of the variant's own build commands, and of the Makefiles and scripts that they could run."""
    if job.variant.sources:
        return set()
    scripts = filter(is_recipe_or_script, project.files)
    return set(re.findall(r"[\w.+-]+", " ".join([*words_of_recipe(job), *map(text_of, scripts)])))


def recipes_among(files: Iterable[Path]) -> str:
    """The text of the Makefiles and scripts."""
    paths = {path for path in files if is_recipe_or_script(path)}
    return COMMENT.sub("", "\n".join(map(text_of, sorted(paths))))


def is_recipe_or_script(path: Path) -> bool:
    return bool(RECIPE.fullmatch(path.name) or SCRIPT.fullmatch(path.name))


def is_never_copied(path: Path) -> bool:
    return (
        path.name in NEVER_COPIED or os.access(path / "pyvenv.cfg", os.F_OK) or not os.access(path, os.R_OK)
    )


def content_of(path: Path, old_tools: bool = False) -> bytes:
    """Neither make nor an old compiler can take a byte-order mark, or a carriage return."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise BuildFailed(f"{path}: {error.strerror}. Check the file names in bench.toml.") from None
    if RECIPE.fullmatch(path.name) or (old_tools and path.suffix in (".c", ".h")):
        return re.sub(rb"\r\n?", b"\n", content.removeprefix(codecs.BOM_UTF8))
    return content


def text_of(path: Path) -> str:
    return content_of(path).decode(errors="replace")


def words_of_recipe(job: Job) -> list[str]:
    """All that bench.toml says about how to build."""
    variant = job.variant
    listed = [*variant.sources, *(variant.make or []), *variant.build, *variant.flags, *variant.libs]
    return [*listed, variant.binary or "", *map(str, job.defines.values())]


def _named_by(job: Job, flags: Sequence[str], home: Path) -> Iterator[Path]:
    for name in job.variant.sources:
        yield home / name
    for word in [*words_of_recipe(job), *flags]:
        yield from (home / name for name in WAY_OUT.findall(word))
        if ".." in word:  # the rest of the word, which may hold spaces
            yield home / word[word.index("..") :]


def _spelled_in(path: Path) -> list[Path]:
    """The paths with .. in them that a source or a Makefile spells out."""
    is_recipe = RECIPE.fullmatch(path.name)
    if not (is_recipe or CODE.fullmatch(path.name)):
        return []
    names = set(WAY_OUT.findall(text_of(path)))
    if not is_recipe:  # there a bare .. is mostly prose
        names = {name for name in names if name.strip("./")}
    return [path.parent / name for name in sorted(names)]


def top_of(home: Path) -> Path:
    """The nearest folder upward that holds a lab or a git checkout."""
    for folder in (home, *home.parents):
        if (folder / "lab.toml").exists() or (folder / ".git").exists():
            return folder
    return home


def _add_neighbour(project: Project, named: Path, barred: set[Path]) -> list[Path]:
    """Add a folder, or a file with the folder that holds it. Gives the new files and links."""
    path = Path(os.path.realpath(named))
    if not os.access(path, os.R_OK):  # a product, such as ../lib/libx.a, may be yet to come
        return _add_first(project, [path.parent], barred | set(project.home.parents))
    added = _add_first(project, [path] if path.is_dir() else [path.parent, path], barred)
    for step in (named, *named.parents):
        if step.is_symlink():
            added += _add(project, step.parent.resolve() / step.name)
    return added


def _add_first(project: Project, candidates: Sequence[Path], barred: set[Path]) -> list[Path]:
    for candidate in candidates:
        if candidate not in barred:
            with contextlib.suppress(TooLarge):
                return _add(project, candidate)
    return []


def _add(project: Project, start: Path) -> list[Path]:
    """Add a file, or a folder with all that is in it; or else, past the limits, nothing."""
    if start in project:
        return []
    new, size, waiting = Project(project.home), sum(project.files.values()), [start]
    while waiting:
        path = waiting.pop()
        if path in project or is_never_copied(path):
            continue
        if path.is_symlink():
            new.links[path] = path.resolve()
        elif path.is_file():
            new.files[path] = path.stat().st_size
            size += new.files[path]
        elif path.is_dir():
            new.folders.add(path)
            waiting += path.iterdir()
        if size > SIZE_LIMIT or len(project.files) + len(new.files) > COUNT_LIMIT:
            raise TooLarge(
                f"{start} holds over {SIZE_LIMIT >> 20} MiB or {COUNT_LIMIT:,} files, "
                "which is too much to copy for each build. Move some elsewhere."
            )
    project.files |= new.files
    project.folders |= new.folders
    project.links |= new.links
    return [*new.files, *new.links]
