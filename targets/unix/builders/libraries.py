"""The user's own libraries in a link. Shared ones are part of the program, and travel with it."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import Job
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.unix import executable
from retrobench.targets.unix.builders import words

SYSTEM = re.compile(r"/(usr/)?lib(32|64)?(/|$)|/usr/[^/]+-[^/]+/lib")

DT_RPATH, DT_RUNPATH = 15, 29

LinkCommand = tuple[str, Sequence[str]]  # the folder that a link command ran in, and its words


@dataclass(frozen=True)
class LinkedBinary(Binary):
    libraries: Mapping[str, bytes] = field(default_factory=dict)  # shared ones, by the name it asks for
    data_files: Mapping[str, bytes] = field(default_factory=dict)  # of the variant's `files`, those it made


def linked_inputs(link: LinkCommand, folder: BuildFolder) -> list[Path]:
    """The user's libraries, objects and scripts that a link names, by path or with -l."""
    cwd, command = link
    names = [name for word in command for name in re.split("[,=]", word)] + words.values_of("-T", command)
    names += [name for choices in libraries_sought(link) for name in choices]
    paths = [folder.original(name, cwd) for name in names]
    return [path for path in paths if path and not SYSTEM.match(str(path))]


def libraries_sought(link: LinkCommand) -> Iterator[list[str]]:
    """For each -l, the files that could answer it outside the system's folders."""
    for library in words.values_of("-l", link[1]):
        files = [library[1:]] if library.startswith(":") else [f"lib{library}.a", f"lib{library}.so"]
        yield [f"{place}/{file}" for place in _places(link) for file in files]


def shared_libraries(
    program: bytes, job: Job, links: Sequence[LinkCommand], folder: BuildFolder
) -> dict[str, bytes]:
    """Those that it needs, but not the system's: from where the loader looks, else where the links did."""
    origin = posixpath.dirname(folder.absolute(job.variant.binary or "a.out"))
    places = [folder.absolute(place) for place in _loaders_places(program, origin, job)]
    places += [folder.absolute(place, link[0]) for link in links for place in _places(link)]
    asking = [folder.home, *(folder.absolute(".", link[0]) for link in links)]
    return _needed(program, list(dict.fromkeys(places)), asking, folder.read)


def libraries_beside(program: bytes, job: Job) -> dict[str, bytes]:
    """Those that a ready-built program finds by its own search path, or through LD_LIBRARY_PATH."""
    origin = str((job.folder / str(job.variant.binary)).resolve().parent)
    places = [str(job.folder / place) for place in _loaders_places(program, origin, job)]

    def read(name: str) -> bytes | None:
        return Path(name).read_bytes() if os.path.isfile(name) else None  # noqa: PTH113

    return _needed(program, places, [str(job.folder), origin], read)


def _loaders_places(program: bytes, origin: str, job: Job) -> list[str]:
    """In its order. Relative ones start at the benchmark's folder, where the program runs."""
    search = job.variant.env.get("LD_LIBRARY_PATH", os.environ.get("LD_LIBRARY_PATH", ""))
    before, after = (executable.dynamic_strings(program, tag) for tag in (DT_RPATH, DT_RUNPATH))
    places = ":".join([*([] if after else before), search, *after]).split(":")
    places = [re.sub(r"\$\{?ORIGIN\}?", lambda _: origin, place) for place in places]
    return [place for place in places if place and not SYSTEM.match(posixpath.normpath(place))]


def _needed(
    program: bytes, places: Sequence[str], starts: Sequence[str], read: Callable[[str], bytes | None]
) -> dict[str, bytes]:
    """A name with a slash in it is a path, from one of `starts`."""
    found: dict[str, bytes] = {}
    waiting = executable.needed_by(program)
    while waiting:
        name = waiting.pop()
        if name in found:
            continue
        for place in starts if "/" in name else places:
            content = read(posixpath.join(place, name))
            if content and executable.same_machine(content, program):
                found[name] = content
                waiting += executable.needed_by(content)
                break
    return found


def _places(link: LinkCommand) -> list[str]:
    command = link[1]
    places = words.values_of("-L", command)
    places += [posixpath.dirname(name) or "." for name in words.files_in(command) if ".so" in name]
    for paths in re.findall(r"-rpath(?:-link)?[,=](?:-Wl,)?([^,]+)", ",".join(command)):
        places += paths.split(":")
    for variable in ("LIBRARY_PATH", "LD_LIBRARY_PATH"):
        places += os.environ.get(variable, "").split(":")
    return [place for place in places if place and not SYSTEM.match(posixpath.normpath(place))]
