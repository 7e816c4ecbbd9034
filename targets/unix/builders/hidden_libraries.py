"""Refusing a library of the variant's where one that the project links first would do its work."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence

from retrobench.harness.errors import BuildFailed
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.unix.builders import words
from retrobench.targets.unix.builders.libraries import LinkCommand, files_linked

SYMBOL = re.compile(r"(?m)^((?:[a-zA-Z]|_Z)\w*)\S* (\w)")  # with its kind, in what nm -P prints


def refuse_hidden_libraries(
    libs: Sequence[str], binary: str, link: LinkCommand, cc: str, folder: BuildFolder
) -> None:
    """The linker takes each function from the first library that has it, and `libs` come last.

    They cannot go first, or -lm would take the place of a sin() that the project builds.
    """
    wanted = dict(_libraries(libs, link, cc, folder))
    if not wanted:
        return
    in_the_program = _symbols(binary, "TiU", folder)
    earlier: dict[str, str] = {}  # each function, with the library that gives it
    for path, name in dict(_libraries(link[1], link, cc, folder)).items():
        used = _symbols(path, "Ti", folder) & in_the_program
        if path not in wanted:
            earlier = dict.fromkeys(used, name) | earlier
        elif used and used <= earlier.keys():
            raise BuildFailed(
                f"the project links {earlier[min(used)]} first, so nothing would come from {wanted[path]}, "
                f"not even {min(used)}(). Remove it, or have the project's own build link it instead."
            )


def _libraries(
    command: Sequence[str], link: LinkCommand, cc: str, folder: BuildFolder
) -> Iterator[tuple[str, str]]:
    """The path of each library among these words, and its name there."""
    cwd, whole = link
    search = [f"-L{place}" for place in words.values_of("-L", whole)] + ["-static"] * ("-static" in whole)
    for word in map("".join, words.options(command)):
        if word.startswith("-l"):
            paths = files_linked((cwd, [*search, word]), folder) or _in_the_system(word[2:], cc, folder)
        elif words.LINKED_FILE.fullmatch(word) and not word.endswith(".o"):
            paths = [folder.absolute(word, cwd)]
        else:
            continue
        for path in paths:
            yield posixpath.normpath(path), word if word.startswith("-l") else posixpath.basename(word)


def _in_the_system(name: str, cc: str, folder: BuildFolder) -> list[str]:
    for suffix in ("so", "a"):
        path = os.fsdecode(folder.run([cc, f"-print-file-name=lib{name}.{suffix}"]).stdout).strip()
        if path.startswith("/"):
            return [path]
    return []


def _symbols(path: str, kinds: str, folder: BuildFolder) -> set[str]:
    """A stripped file still has its dynamic ones."""
    listed = folder.run(["nm", "-Pg", path]).stdout or folder.run(["nm", "-PgD", path]).stdout
    return {symbol for symbol, kind in SYMBOL.findall(os.fsdecode(listed)) if kind in kinds}
