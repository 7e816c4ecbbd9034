"""The stream of source lines: files, the files they include, and macro expansions."""

import codecs
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from retrobench.targets.m6809.assembler.errors import Fatal, SourceLine, as_source

MAX_LINES = 300_000  # these two count every inclusion and expansion
MAX_TEXT = 8_000_000
MAX_NESTING = 5_000  # lwasm has no loops, so people repeat code with macros that call themselves

LINE_END = re.compile(r"\r\n?|\n\r?")
END_OF_FILE = re.compile(rb"[\r\n]\x1a")  # DOS and CP/M end a text with Ctrl-Z, and leave junk after it
FIELDS = re.compile(
    r"""(?: \d+ (?:\s|$) )?                       # a line number, as EDTASM wrote them
        (?: [*;\#].*                              # a comment
          | (?: ([^\s:=]+) :?                     # a label in column 1,
              | \s+ ([^\s:=*;\#]+) (?: : | (?==)) # or an indented one with its colon
            )?
            \s* (=|\S*) \s* (.*)                  # the operation, and the rest
        )""",
    re.ASCII | re.VERBOSE,
)


def split(text: str) -> tuple[str, str, str] | None:
    """A line's label, operation and the rest, all empty if it is blank; None for a column-1 comment."""
    match = FIELDS.match(text)
    assert match  # every part of the pattern is optional
    label, indented_label, operation, rest = match.groups()
    return None if operation is None else (label or indented_label or "", operation, rest)


def decode(data: bytes) -> list[str]:
    """Latin-1 maps each byte to itself, so strings keep the file's own encoding and comments can hold any."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Fatal("the file is in UTF-16. Save it as UTF-8.")
    data = END_OF_FILE.split(data.removeprefix(codecs.BOM_UTF8), maxsplit=1)[0]
    return split_lines(data.rstrip(b"\x1a\0").decode("latin-1"))


def split_lines(text: str) -> list[str]:
    lines = LINE_END.split(text)
    return lines if lines[-1] else lines[:-1]


class Source:
    def __init__(self, generated: Mapping[str, bytes], include_dirs: Sequence[Path]) -> None:
        self.generated = generated
        self.include_dirs = include_dirs
        self.files: list[Path] = []  # those read from disk
        self.folders: list[Path] = []  # of the files being read, innermost last
        self.frames: list[tuple[Iterator[SourceLine], Callable[[], object]]] = []
        self.unread = self.frames.copy()  # those that `end` cut off
        self.lines_left = MAX_LINES
        self.text_left = MAX_TEXT

    def __iter__(self) -> Iterator[SourceLine]:
        """Iterators share one position, so a directive can consume the lines that follow it."""
        while self.frames:
            statement = next(self.frames[-1][0], None)
            if statement:
                yield statement
            else:
                self.frames.pop()[1]()

    def push(self, statements: Sequence[SourceLine], when_done: Callable[[], object] = lambda: None) -> None:
        self.charge(len(statements), sum(len(statement.text) for statement in statements))
        if len(self.frames) > MAX_NESTING:
            raise Fatal(
                f"macros and includes are nested more than {MAX_NESTING:,} deep. "
                "Look for one that uses itself without end."
            )
        self.frames.append((iter(statements), when_done))

    def stop(self) -> None:
        self.unread, self.frames = self.frames, []

    def resume(self) -> bool:
        """After `stop`. Was there one?"""
        self.frames, self.unread = self.unread, []
        return bool(self.frames)

    def charge(self, lines: int, characters: int) -> None:
        self.lines_left -= lines
        self.text_left -= characters
        if self.lines_left < 0 or self.text_left < 0:
            raise _too_much()

    def open_main(self, path: Path) -> None:
        name = str(path) if str(path) in self.generated else path.name
        self.open(path, self.generated[name] if name in self.generated else self._read(path))

    def open(self, path: Path, data: bytes, caller: SourceLine | None = None) -> None:
        lines, file = decode(data), str(path)
        if len(lines) > self.lines_left:
            raise _too_much()
        self.push([SourceLine(file, n, text, caller) for n, text in enumerate(lines, 1)], self.folders.pop)
        self.folders.append(path.parent)

    def find(self, written: str) -> tuple[Path, bytes]:
        """Generated files come first, then the including file's folder, then the include path."""
        name = os.fsdecode(written.encode("latin-1"))
        folders = [self.folders[-1], *self.include_dirs]
        if name in self.generated:
            return folders[0] / name, self.generated[name]
        for folder in folders:
            if os.path.isfile(folder / name):  # noqa: PTH113 - Path.is_file raises on an overlong name
                return folder / name, self._read(folder / name)
        places = as_source(" or ".join(map(str, folders)))
        raise Fatal(
            f"there is no file {written} in {places}. Check its spelling and case, or add its folder with -I."
        )

    def _read(self, path: Path) -> bytes:
        try:
            with path.open("rb") as file:
                data = file.read(MAX_TEXT + 1)
        except OSError as error:
            raise Fatal(f"cannot read {as_source(str(path))}: {error.strerror}. Check the path.") from None
        if len(data) > MAX_TEXT:
            raise _too_much()
        self.files.append(path)
        return data


def _too_much() -> Fatal:
    return Fatal(
        f"with its includes and macros the source passes {MAX_LINES:,} lines or {MAX_TEXT:,} bytes. "
        "Look for a macro or an include that uses itself without end."
    )
