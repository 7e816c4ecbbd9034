"""Refusing a project's own build that found a way to what an earlier build made."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from retrobench.harness.errors import BuildFailed
from retrobench.targets.builders.commands import Made
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.unix.builders import words
from retrobench.targets.unix.builders.libraries import SYSTEM, LinkCommand, libraries_sought
from retrobench.targets.unix.builders.units import Preprocessed


def refuse_earlier_products(
    made: Made, units: Sequence[Preprocessed], links: Sequence[LinkCommand], folder: BuildFolder
) -> None:
    names = [name for each in units for name in each.files]
    for link in links:
        names += words.files_in(link[1])
        for choices in libraries_sought(link):
            names += _first_found(choices, link[0], made, folder)
    for name in names:
        past_the_copy = name.startswith("/") and not name.startswith(folder.root) and not SYSTEM.match(name)
        path = folder.original(name) if past_the_copy else None
        if path and (path in made.generated or path.suffix == ".o"):
            raise _refusal(path, "Name it by a relative path, so that it is made again.", made)


def _first_found(choices: Sequence[str], cwd: str, made: Made, folder: BuildFolder) -> Iterator[str]:
    """The file that answers a -l. If the copy left it out, the system's library must not take its place."""
    for name in choices:
        if folder.read(name, cwd) is not None:
            yield name
            return
    for name in choices:
        path = folder.original(name, cwd)
        if path and path in made.generated:
            raise _refusal(path, "Have this build make it too.", made)


def _refusal(path: Path, remedy: str, made: Made) -> BuildFailed:
    return BuildFailed(f"the build uses {path}, which an earlier build made. {remedy}", log=made.log)
