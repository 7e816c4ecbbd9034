"""What can be wrong with a source, and where."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from retrobench.harness.errors import BuildFailed

CALLS_SHOWN = 4
TEXT_SHOWN = 200
FOR_6309 = 'For a 6309, give lab asm --6309, lab time -t coco3-sim, or the variant cpu = "6309".'


class SourceLine(NamedTuple):
    """One line of source. Its text holds one character for each byte of the file."""

    file: str
    number: int
    text: str
    caller: "SourceLine | None" = None  # the macro call that produced this line

    def __str__(self) -> str:
        return f"{self.file}, line {self.number}" if self.number else self.file


class Problem(Exception):
    """A fault in the line at hand. The lines after it are still checked."""


class Fatal(Problem):
    """A fault after which there is no point in going on."""


class AssemblyError(BuildFailed):
    """The message holds every fault found; `file` and `line` place the first."""

    def __init__(self, faults: Sequence[tuple[SourceLine, str]]) -> None:
        message = "\n".join(describe(*fault) for fault in faults)
        super().__init__(message, log=message)
        self.file, self.line = faults[0][0].file, faults[0][0].number


def readable(text: str) -> str:
    """Source text as its author saw it, if the file was UTF-8."""
    return text if text.isascii() else text.encode("latin-1", "replace").decode(errors="replace")


def as_source(text: str) -> str:
    """The reverse of `readable`: a path or an argument, fit to stand in source text or a Problem."""
    return os.fsencode(text).decode("latin-1")


def describe(statement: SourceLine, message: str) -> str:
    parts = [f"{statement}: {_printable(message)}"]
    if statement.text:
        parts.append(f"    {_printable(statement.text[:TEXT_SHOWN]).strip()}")
    calls = []
    while statement.caller:
        statement = statement.caller
        calls.append(f"  in the macro called at {statement}")
    if len(calls) > CALLS_SHOWN:
        calls[CALLS_SHOWN - 2 : -1] = [f"  and {len(calls) - CALLS_SHOWN + 1:,} more calls"]
    return "\n".join(parts + calls)


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in readable(text).expandtabs())
