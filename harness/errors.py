"""Errors that say whose fault it is. Every message names the cause and ends with the next step."""

from collections.abc import Mapping
from typing import ClassVar, Literal

from retrobench.harness.masking import masked

Status = Literal["ok", "mismatch", "build-failed", "crashed", "timeout", "unreachable", "skipped"]

# A message may quote a program or a compiler, whose control characters a terminal would obey.
_SPELLED = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\t\n\r"}


class LabError(Exception):
    """Shown to the user as it is, with no traceback."""

    exit_code: ClassVar[int] = 1

    def __init__(self, message: str) -> None:
        super().__init__(masked(message))


class UsageError(LabError):
    """The user's fault: a bad option, configuration or input file."""

    exit_code = 2


class CellError(LabError):
    """Ends one cell, which becomes a row with this status. Its log, output and files are kept."""

    status: ClassVar[Status]

    def __init__(
        self, message: str, *, log: str = "", output: bytes = b"", files: Mapping[str, bytes] | None = None
    ) -> None:
        super().__init__(message.translate(_SPELLED))
        self.log = log
        self.output = output
        self.files = files or {}


class Mismatch(CellError):
    """The program's fault: it ended properly, with a wrong answer."""

    status = "mismatch"


class BuildFailed(CellError):
    """The program's or the toolchain's fault: it did not compile, assemble or fit."""

    status = "build-failed"


class Crashed(CellError):
    """The program's fault: it started and did not end properly."""

    status = "crashed"


class TimedOut(CellError):
    """The program's fault: it outlasted its time-out and was stopped."""

    status = "timeout"


class Unreachable(CellError):
    """The lab's fault, never the program's: the machine, its link or its emulator cannot be used."""

    status = "unreachable"
    exit_code = 3


class Skipped(CellError):
    """Nobody's fault: the target is attached elsewhere, or its tools are not installed."""

    status = "skipped"
