"""Refusing a project's own build that found a way to what an earlier build made."""

from collections.abc import Sequence

from retrobench.harness.errors import BuildFailed
from retrobench.targets.builders.commands import Made
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.leftovers import is_made_from, source_stems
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
            names += [name for name in choices if folder.read(name, link[0]) is not None][:1]
    stems = source_stems(folder.project)
    for name in names:
        past_the_copy = name.startswith("/") and not name.startswith(folder.root) and not SYSTEM.match(name)
        path = folder.original(name) if past_the_copy else None
        is_made = path in folder.project.files and is_made_from(path, stems) if path else False
        if path and (is_made or path in made.generated or path.suffix == ".o"):
            raise BuildFailed(
                f"the build uses {path}, which an earlier build made. Name it by a relative path.",
                log=made.log,
            )
