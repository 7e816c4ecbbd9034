"""The defines that a project's build writes into a file, such as config.h.

One that changes with a setting gets the checks of a -D. For those it becomes one, in a copy of the sources.
"""

import contextlib
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

from retrobench.harness.errors import BuildFailed, LabError
from retrobench.targets.coco.builders import builtin, narrowing, preprocessor
from retrobench.targets.coco.builders.binary import CocoBinary
from retrobench.targets.coco.builders.defines import numbers_among
from retrobench.targets.coco.builders.options import LwasmOptions, define_flags

IN_C = re.compile(r'(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)[ \t]+([\w(+-][^\r\n\\"]*?)[ \t]*(?=//|/\*|\r?$)')
IN_ASSEMBLY = re.compile(r"(?mi)^(\w+):?[ \t]+(?:equ|=)[ \t]+([^\s;]+).*")
ALIAS = "retrobench_given_"  # before the name of a -D that a header's own macro stands for

Written = Mapping[Path, Mapping[str, str]]  # by each file's place in the copy: its defines


def defines_written(root: str, since: int) -> Written:
    """In the copy at `root`, since that time."""
    return {file.relative_to(root): _defines_in(file) for file, time in files_in(root) if time >= since}


def files_in(root: str) -> set[tuple[Path, int]]:
    """With their times. No link is followed: that would pass for the build's reaching out of its copy."""
    found, folders = set(), [root]
    while folders:
        for entry in os.scandir(folders.pop()):
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            elif entry.is_file(follow_symlinks=False):
                found.add((Path(entry.path), entry.stat().st_mtime_ns))
    return found


def _defines_in(file: Path) -> dict[str, str]:
    text = file.read_text("latin-1")
    return dict(IN_C.findall(text) + IN_ASSEMBLY.findall(text))


def check_c(
    cc: str, flags: Sequence[str], sources: Sequence[str], read: Sequence[Path], trials: Sequence[Written]
) -> None:
    """Each #define stays where it is, under whatever conditions, and takes its value from a -D."""
    changing = _changing(read, trials)
    defines = {ALIAS + name: value for each in changing.values() for name, value in each.items()}
    if not defines:
        return

    def aliased(line: re.Match[str]) -> str:
        name = line[1]
        if defines.get(ALIAS + name) != line[2]:
            return line[0]
        return f"#ifdef {ALIAS}{name}\n#define {name} {ALIAS}{name}\n#endif\n"

    with _copy_of(read, changing, partial(IN_C.sub, aliased)) as folder:
        flags, sources = _relative(flags), _relative(sources)
        try:
            preprocessor.files_read(cc, [*flags, *define_flags(defines)], sources, folder)
        except BuildFailed:
            return  # the copy lacks a folder that an include's path passes through
        try:
            narrowing.require_whole(cc, flags, sources, folder, defines)
            preprocessor.unused_defines(cc, flags, sources, folder, defines)
        except BuildFailed as error:
            raise BuildFailed(str(error).replace(ALIAS, "")) from None


def check_assembly(asked: LwasmOptions, binary: CocoBinary, trials: Sequence[Written]) -> None:
    """Each `equ` that was assembled gives way to a -D."""
    changing = _changing(binary.inputs, trials)
    defines = {}
    for each in changing.values():
        for name, number in numbers_among(each).items():
            if name in binary.symbols and binary.symbols[name] & 0xFFFF == number & 0xFFFF:
                defines[name] = number
    if not defines:
        return

    def dropped(line: re.Match[str]) -> str:
        return "*" if line[1] in defines else line[0]

    asked = replace(
        asked,
        defines={**asked.defines, **defines},
        fixed_defines=list(defines),
        sources=_relative(asked.sources),
        include_dirs=_relative(asked.include_dirs),
        others=[],
    )
    with _copy_of(binary.inputs, changing, partial(IN_ASSEMBLY.sub, dropped)) as folder:
        try:
            sketch = builtin.assembled(asked, folder, {}, sketch=True)
        except LabError:
            return  # only lwasm can follow it
        builtin.unused_defines(sketch, asked, folder)


def _changing(read: Iterable[Path], trials: Sequence[Written]) -> Written:
    """Those in these files to which a trial build gave another value."""
    changing: dict[Path, dict[str, str]] = {}
    for trial, file in product(trials, read):
        root = Path(os.environ["RETROBENCH_COPY"]).resolve()
        others = trial.get(Path(os.path.relpath(file.resolve(), root)))
        if others:
            for name, value in _defines_in(file).items():
                if others.get(name, value) != value:
                    changing.setdefault(file, {})[name] = value
    return changing


@contextlib.contextmanager
def _copy_of(read: Iterable[Path], changing: Written, rewrite: Callable[[str], str]) -> Iterator[Path]:
    """Gives what stands for the current folder. Other calls may be reading the originals."""
    with tempfile.TemporaryDirectory() as scratch:
        for file in read:
            text, copy = file.read_bytes().decode("latin-1"), Path(scratch + os.path.normpath(file))
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes((rewrite(text) if file in changing else text).encode("latin-1"))
        folder = Path(f"{scratch}{Path.cwd()}")
        folder.mkdir(parents=True, exist_ok=True)
        yield folder


def _relative(words: Sequence[str]) -> list[str]:
    """So that a file's name or a -I leads into the copy."""
    return [re.sub(r"^(-I)?(/.*)", lambda it: (it[1] or "") + os.path.relpath(it[2]), word) for word in words]
