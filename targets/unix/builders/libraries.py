"""The user's own libraries in a link. Shared ones are part of the program, and travel with it."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import Job
from retrobench.targets.builders.commands import has_commands
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.unix import executable
from retrobench.targets.unix.builders import words

SYSTEM = re.compile(r"/(usr/)?lib(32|64)?(/|$)|/usr/[^/]+-[^/]+/lib")

DT_SONAME, DT_RPATH, DT_RUNPATH = 14, 15, 29

LinkCommand = tuple[str, Sequence[str]]  # the folder that a link command ran in, and its words


class Library(NamedTuple):
    path: str
    content: bytes


@dataclass(frozen=True)
class LinkedBinary(Binary):
    libraries: Mapping[str, bytes] = field(default_factory=dict)  # shared ones, by the name it asks for
    data_files: Mapping[str, bytes] = field(default_factory=dict)  # of the variant's `files`, those it made
    own_texts: Sequence[bytes] = ()  # of its units, once preprocessed


def linked_inputs(link: LinkCommand, folder: BuildFolder) -> list[Path]:
    """The user's libraries, objects and scripts that a link names, by path or with -l."""
    cwd, command = link
    names = [name for word in command for name in re.split("[,=]", word)] + words.values_of("-T", command)
    names += [name for choices in _libraries_sought(link) for name in choices]
    paths = [folder.original(name, cwd) for name in names]
    return [path for path in paths if path and not SYSTEM.match(str(path))]


def files_linked(link: LinkCommand, folder: BuildFolder) -> list[str]:
    """The full names of those that it is given, and of each library that it finds outside the system's."""
    cwd, command = link
    names = words.files_in(command)
    for choices in _libraries_sought(link):
        names += islice((name for name in choices if folder.read(name, cwd) is not None), 1)
    return [folder.absolute(name, cwd) for name in names]


def _libraries_sought(link: LinkCommand) -> Iterator[list[str]]:
    """For each -l, the files that could answer it outside the system's folders."""
    suffixes = ["a"] if "-static" in link[1] else ["so", "a"]
    for library in words.values_of("-l", link[1]):
        files = [library[1:]] if library.startswith(":") else [f"lib{library}.{each}" for each in suffixes]
        yield [f"{place}/{file}" for place in _places(link) for file in files]


def shared_libraries(
    program: bytes, job: Job, links: Sequence[LinkCommand], folder: BuildFolder
) -> dict[str, bytes]:
    """Those that it needs, but not the system's: from where the loader looks, else where the links did."""
    if not program.startswith(executable.ELF):
        _refuse_unshipped(program, links, folder)
        return {}
    linked_from = [folder.absolute(place, link[0]) for link in links for place in _places(link)]
    starts = [folder.home, *(folder.absolute(".", link[0]) for link in links)]
    taken: dict[str, Library] = {}  # by the name that the program will ask for
    for path in reversed([path for link in links for path in files_linked(link, folder)]):  # the first wins
        is_shared = ".so" in posixpath.basename(path) and not SYSTEM.match(path)
        library = _first(path, ["/"], program, folder.read) if is_shared else None
        if library:
            taken |= dict.fromkeys(executable.dynamic_strings(library.content, DT_SONAME), library)

    def is_new(library: Library | None) -> bool:
        """Did this build make it?"""
        if not (library and has_commands(job.variant)):
            return False
        return library.path.startswith(folder.root) and folder.original(library.path) not in folder.copied

    def find(name: str, places: Sequence[str]) -> Library | None:
        if "/" in name:
            return _first(name, starts, program, folder.read)
        loaded = _first(name, [_in_the_copy(place, job, folder) for place in places], program, folder.read)
        linked = taken.get(name) or _first(name, linked_from, program, folder.read)
        if not is_new(linked):
            return loaded or linked
        _refuse_fixed_path(name, program, folder)
        is_chosen = (
            is_new(loaded) or "LD_LIBRARY_PATH" in job.variant.env
        )  # else an earlier build installed it
        return loaded if loaded and is_chosen else linked

    return _needed(Library(folder.absolute(job.variant.binary or "a.out"), program), job, find)


def libraries_beside(program: bytes, job: Job) -> dict[str, bytes]:
    """Those that a ready-built program finds by its own search path, or through LD_LIBRARY_PATH."""
    path = (job.folder / str(job.variant.binary)).resolve()

    def read(name: str) -> bytes | None:
        return Path(name).read_bytes() if os.path.isfile(name) else None  # noqa: PTH113

    def find(name: str, places: Sequence[str]) -> Library | None:
        places = [".", str(path.parent)] if "/" in name else places
        return _first(name, [str(job.folder.absolute() / place) for place in places], program, read)

    return _needed(Library(str(path), program), job, find)


def _needed(
    program: Library, job: Job, find: Callable[[str, Sequence[str]], Library | None]
) -> dict[str, bytes]:
    """`find` takes a name, and the places where the loader would look for it."""
    found: dict[str, bytes] = {}
    waiting = [program]
    for asking in waiting:
        places = [*_loaders_places(asking, job), *_loaders_places(program, job)]
        for name in executable.needed_by(asking.content):
            library = None if name in found else find(name, places)
            if library:
                found[name] = library.content
                waiting.append(library)
    return found


def _first(
    name: str, places: Sequence[str], program: bytes, read: Callable[[str], bytes | None]
) -> Library | None:
    for place in dict.fromkeys(places):
        path = posixpath.join(place, name)
        content = read(path)
        if content and executable.same_machine(content, program):
            return Library(path, content)
    return None


def _loaders_places(asking: Library, job: Job) -> list[str]:
    """In its order. Relative ones start at the benchmark's folder, where the program runs."""
    search = job.variant.env.get("LD_LIBRARY_PATH", os.environ.get("LD_LIBRARY_PATH", ""))
    before, after = (executable.dynamic_strings(asking.content, tag) for tag in (DT_RPATH, DT_RUNPATH))
    places = ":".join([*([] if after else before), search, *after]).split(":")
    places = [re.sub(r"\$\{?ORIGIN\}?", lambda _: posixpath.dirname(asking.path), place) for place in places]
    return [place for place in places if place and not SYSTEM.match(posixpath.normpath(place))]


def _in_the_copy(place: str, job: Job, folder: BuildFolder) -> str:
    """By hand, the build would have put its libraries in the user's own folder of that name."""
    path = Path(os.path.realpath(folder.absolute(place)))
    if has_commands(job.variant) and not folder.project.folders.isdisjoint([path, *path.parents]):
        return folder.copy_of(path)
    return folder.absolute(place)


def _refuse_unshipped(program: bytes, links: Sequence[LinkCommand], folder: BuildFolder) -> None:
    """Only ELF's libraries are shipped. AIX's program names each one that it loads, .a or .so."""
    for path in (path for link in links for path in files_linked(link, folder)):
        name = posixpath.basename(path)
        is_library = ".so" in name or name.endswith(".a")
        if is_library and path.startswith(folder.root) and os.fsencode(f"\0{name}\0") in program:
            raise BuildFailed(
                f"the program would load the target's own {name} in place of yours. Link yours statically."
            )


def _refuse_fixed_path(name: str, program: bytes, folder: BuildFolder) -> None:
    """The loader tries a search path of the old kind before the libraries that the lab ships."""
    places = ":".join(executable.dynamic_strings(program, DT_RPATH)).split(":")
    outside = [place for place in places if place.startswith("/") and not place.startswith(folder.root)]
    earlier = _first(name, outside, program, folder.read)
    if earlier and not executable.dynamic_strings(program, DT_RUNPATH):
        raise BuildFailed(
            f"the program would load {earlier.path} in place of the {name} that this build makes. "
            "Add -Wl,--enable-new-dtags to the variant's flags."
        )


def _places(link: LinkCommand) -> list[str]:
    command = link[1]
    places = words.values_of("-L", command)
    places += [posixpath.dirname(name) or "." for name in words.files_in(command) if ".so" in name]
    for paths in re.findall(r"-rpath(?:-link)?[,=](?:-Wl,)?([^,]+)", ",".join(command)):
        places += paths.split(":")
    for variable in ("LIBRARY_PATH", "LD_LIBRARY_PATH"):
        places += os.environ.get(variable, "").split(":")
    return [place for place in places if place and not SYSTEM.match(posixpath.normpath(place))]
