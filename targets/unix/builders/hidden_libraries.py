"""Refusing a library of the variant's where something that the project links first would do its work."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence

from retrobench.harness.errors import BuildFailed
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.unix.builders import stand_ins, words
from retrobench.targets.unix.builders.libraries import LinkCommand, files_linked

SYMBOL = re.compile(r"(?m)^\.?((?:[a-zA-Z]|_Z)\w*)\S* (\w)")  # with its kind, in what nm -P prints
CROSS_REFERENCE = re.compile(r"(?m)^(\w+)\S*((?: +\S.*\n)+)")  # a symbol, its file, and those that use it


def refuse_hidden_libraries(
    libs: Sequence[str], binary: str, link: LinkCommand, cc: str, folder: BuildFolder
) -> None:
    """The linker takes each function from the first library that has it, and `libs` come last.

    They cannot go first, or -lm would take the place of a sin() that the project builds.
    """
    wanted = dict(_libraries(libs, link, cc, folder))
    if not wanted:
        return
    mapped = _mapped(link, folder)
    in_the_program = _symbols(binary, "TiU", folder) | mapped.keys()
    # Each function, with what gives it.
    earlier = {name: "its own code" for name, file in mapped.items() if file.endswith(".o")}
    for path, name in dict(_libraries(link[1], link, cc, folder)).items():
        used = _symbols(path, "Ti", folder)
        if in_the_program:
            used &= in_the_program
        elif path in wanted:  # it is stripped, and its linker gives no map: any may be the only one in use
            used &= earlier.keys()
        if path not in wanted:
            earlier = dict.fromkeys(used, name) | earlier
        elif used and used <= earlier.keys() and not (name == "-lm" and earlier[min(used)] == "its own code"):
            raise BuildFailed(
                f"the project links {earlier[min(used)]} first, so nothing would come from {wanted[path]}, "
                f"not even {min(used)}(). Remove it, or link it in place of that."
            )


def _mapped(link: LinkCommand, folder: BuildFolder) -> dict[str, str]:
    """The symbols that the linker met in the program's own code, each with the file that defines it."""
    product = posixpath.basename([*words.values_of("-o", link[1]), "a.out"][0])
    text = os.fsdecode(folder.read(f"{folder.own}/{stand_ins.MAPS}{product}") or b"")
    table = CROSS_REFERENCE.findall(text.partition("Cross Reference Table")[2])
    return {
        symbol: files.strip().splitlines()[0]
        for symbol, files in table
        if not all(re.search(r"\.so[.\d]*$", file) for file in files.splitlines())
    }


def _libraries(
    command: Sequence[str], link: LinkCommand, cc: str, folder: BuildFolder
) -> Iterator[tuple[str, str]]:
    """The path of each library among these words, and its name there."""
    cwd, whole = link
    search = [f"-L{place}" for place in words.values_of("-L", whole)] + ["-static"] * ("-static" in whole)
    for word in words.libraries_in(command):
        if word.startswith("-l"):
            paths = files_linked((cwd, [*search, word]), folder) or _in_the_system(word[2:], cc, folder)
        else:
            paths = [folder.absolute(word, cwd)]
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
