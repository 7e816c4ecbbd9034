"""Refusing a build in which an earlier build's header takes the place of the one that it generates."""

import os
import posixpath
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from retrobench.harness.errors import BuildFailed
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.originals import Originals
from retrobench.targets.builders.project import content_of


class Reading(NamedTuple):
    """Of one source. The names are full ones, in the copy."""

    files: Collection[str]
    include_folders: Collection[str]


def refuse_hidden_headers(readings: Iterable[Reading], folder: BuildFolder, log: str) -> None:
    """One that git tracks is let be, since a fresh clone would be built with it too."""
    copied = {folder.copy_of(path): path for path in folder.copied}
    pairs = {pair for each in readings for pair in _namesakes(each) if pair[0] in copied}
    listed = folder.run(["find", folder.root, "-type", "f", "-print"]).stdout if pairs else b""
    there, originals = set(os.fsdecode(listed).splitlines()), Originals(folder)
    for read, hidden in sorted(pair for pair in pairs if pair[1] in there):
        path = copied[read]
        is_generated = hidden not in copied or originals.differs_in_the_copy(copied[hidden])
        if not is_generated or path in originals.tracked:
            continue
        if folder.read(hidden) not in (folder.read(read), content_of(path)):
            raise BuildFailed(
                f"{path} hides the {posixpath.relpath(hidden, folder.home)} that this build generates. "
                "If an earlier build left it, remove it. If it is your own, track it in git.",
                log=log,
            )


def _namesakes(reading: Reading) -> Iterator[tuple[str, str]]:
    """Each file, with each other one that the same include could have led to."""
    read = set(map(posixpath.normpath, reading.files))
    for name in read:
        *_, parent, base = name.split("/")
        for place in reading.include_folders:
            others = {posixpath.normpath(f"{place}/{spelt}") for spelt in (base, f"{parent}/{base}")}
            yield from ((name, other) for other in others - read)
