"""A unit is one source with its flags. Its preprocessor says which files it reads."""

import codecs
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from subprocess import CompletedProcess

from retrobench.targets.builders.failures import require_success
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.trace import is_an_installation
from retrobench.targets.unix.builders import words

# # 12 "name" 1 3, where the 3 marks a system header. XL C writes #line 12 "name".
LINE_MARK = re.compile(rb'^#(?:line)? \d+ ("(?:[^"\\\n]|\\.)*".*)$', re.MULTILINE)
NOT_THE_USERS = re.compile(rb'"(/usr/(include|vac\w*)/|(\./)?\.retrobench/)')
ASSEMBLERS_FILE = re.compile(rb'\.(?:incbin|include)\s*\\?"([^"\\]+)', re.IGNORECASE)


@dataclass(frozen=True)
class Unit:
    compiler: str
    flags: Sequence[str]
    source: str
    cwd: str = ""

    def preprocess(self, folder: BuildFolder, *more: str, source: str = "") -> CompletedProcess[bytes]:
        flags = words.for_preprocessing(self.flags, self.source)
        return folder.run([self.compiler, *flags, *more, "-E", source or self.source], self.cwd)


@dataclass(frozen=True)
class Preprocessed:
    unit: Unit
    text: bytes
    files: Sequence[str]  # all that it read but the system's headers, as the compiler named them
    inputs: Sequence[Path]  # the user's own files among those

    @cached_property
    def own_text(self) -> bytes:
        """Without the lines of the system's headers or the runtime, and without the marks."""
        first, *parts = LINE_MARK.split(self.text)
        marks = parts[::2]
        systems = {mark.rpartition(b'"')[0] for mark in marks if b'" 1 3' in mark}
        own = [first]
        for mark, lines in zip(marks, parts[1::2], strict=True):
            if mark.rpartition(b'"')[0] not in systems and not NOT_THE_USERS.match(mark):
                own.append(lines)
        return b"".join(own)


def preprocessed(unit: Unit, folder: BuildFolder) -> Preprocessed:
    """Raises `BuildFailed` if the preprocessor fails."""
    if unit.source.endswith(".s"):  # it goes straight to the assembler
        text = folder.read(unit.source, unit.cwd) or b""
    else:
        result = unit.preprocess(folder)
        text, result.stdout = result.stdout, b""
        require_success(result, shlex.join(map(str, result.args)))
    names = {unit.source, *map(os.fsdecode, ASSEMBLERS_FILE.findall(text))}
    for mark in set(LINE_MARK.findall(text)):
        quoted, _, kinds = mark[1:].rpartition(b'"')
        name = os.fsdecode(codecs.escape_decode(quoted)[0])
        is_systems = (b"3" in kinds and name.startswith(_headers_of(unit.compiler))) or name.startswith(
            "/usr/include/"
        )
        if not (is_systems or name.startswith("<") or name.endswith("/")):
            names.add(name)
    files = sorted(names)
    inputs = {find(name, unit.cwd) for name in files for find in (folder.original, folder.as_named)}
    return Preprocessed(unit, text, files, sorted(filter(None, inputs)))


@cache
def _headers_of(compiler: str) -> tuple[str, ...]:
    """How the names of the headers that come with it begin, as in /opt/gcc/bin/../lib."""
    places = {Path(compiler).parent.parent, Path(compiler).resolve().parent.parent}
    return ("/usr/", *(f"{place}/" for place in places if place.is_absolute() and is_an_installation(place)))
