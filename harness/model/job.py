"""The values that pass between the harness and a driver."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from retrobench.harness.model.variant import Variant


Timing = Literal["measured", "counted", "modelled"]
Address = str | int  # a symbol, with or without an offset such as +1, or an address
Stop = Literal["return", "until", "swi", "idle", "key", "timeout", "crash"]  # how a call ended


@dataclass(frozen=True)
class Job:
    """What to build."""

    folder: Path  # the variant's file names are relative to this
    variant: Variant
    defines: Mapping[str, int | str] = field(default_factory=dict)  # the variant's and the workload's
    generated: Mapping[str, bytes] = field(default_factory=dict)  # further files that sources may include
    is_a_probe: bool = False  # it only tries another value, so its settings' effects are not checked

    def with_flags(self, before: Sequence[str] = (), after: Sequence[str] = ()) -> Job:
        """The same job, with more flags around the variant's own."""
        flags = [*before, *self.variant.flags, *after]
        return replace(self, variant=self.variant.model_copy(update={"flags": flags}))


@dataclass(frozen=True)
class Program:
    """A binary that is ready for one kind of machine. A driver extends it with what it needs to run it."""

    compiler_version: str
    flags: str  # the compiler's name, then its exact flags
    sha256: str
    _: KW_ONLY
    inputs: Collection[Path] = ()  # as in `Binary`
    unused_defines: Collection[str] = ()  # as in `Binary`
    code_bytes: int | None = None
    data_bytes: int | None = None
    files_digest: str = field(default_factory=str)  # of the files that go with it to the target
    little_endian: bool = False  # it writes its numbers itself, on a machine that puts the low byte first


@dataclass(frozen=True)
class Request:
    """One sample to take."""

    input: bytes = b""
    repeats: int = 1  # passes through the timed part
    timeout: float = 60  # in seconds of the target's own time
    outputs: Sequence[str] = ()  # files that the program writes, to bring back


class ArgumentTail(NamedTuple):
    """One of a program's `args`, from some byte on. Both count from 0."""

    argument: int
    start: int


@dataclass(frozen=True)
class Sample:
    """What came back. Figures cover all the repeats, and are None where they do not apply."""

    output: bytes
    ops: int | None = None  # as the program itself counted them
    seconds: float | None = None  # CPU time, or cycles over the real machine's clock
    tick: float = 0  # the resolution of `seconds`
    wall_seconds: float | None = None
    load: float | None = None
    cycles: int | None = None
    cycles_error: int | None = None  # how far off an inexact emulator's count may be
    instructions: int | None = None
    artifacts: Mapping[str, bytes] = field(default_factory=dict)  # by file name
    notes: Sequence[str] = ()  # for the row's `detail`
    log: str = ""
    other_outputs: Sequence[bytes] = ()  # each different output that the other repeats printed
    emulator: str = ""  # the emulator and model behind the counts, with their versions
    peak_memory_bytes: int | None = None
    files: Mapping[str, bytes] = field(default_factory=dict)  # the request's `outputs`, by name
    unnamed_files: Sequence[str] = ()  # any others that the program wrote
    outside_data: Collection[Path] = ()  # the files that it read by a full path, less installed software
    outside_results: Sequence[str] = ()  # those outside its folder that it wrote afresh, without a look first
    unchecked: str = ""  # why a right answer would say nothing about the timed code
    cpu_seconds: float = 0  # of all processors together, where `seconds` may be the wall clock's


@dataclass(frozen=True)
class Call:
    """One routine to call, on a machine whose registers and memory can be set."""

    entry: Address | None = None  # left out, the program's own
    registers: Mapping[str, int] = field(default_factory=dict)
    memory: Mapping[Address, bytes] = field(default_factory=dict)  # written after the program is loaded
    peek: Sequence[tuple[Address, int]] = ()  # places and lengths to read afterwards
    timeout: float = 60
    keep: bool = False  # memory is as the last call left it, not freshly loaded
    stack: bytes = b""  # arguments, just above the return address
    until: Address | None = None  # stop before the instruction here
    keys: str = ""  # typed when the program looks for a key


@dataclass(frozen=True)
class Outcome:
    """What a call left behind. Counts are None where the machine has none."""

    registers: Mapping[str, int]
    peeked: Sequence[bytes]  # in the order asked for
    cycles: int | None
    cycles_error: int | None = None
    instructions: int | None = None
    notes: Sequence[str] = ()
    stop: Stop = "return"
    console: str = ""  # what it printed


@dataclass(frozen=True)
class SweptCase:
    inputs: Mapping[str, int | bytes]
    cycles: int | None
    fault: str = ""  # what was wrong with its results


@dataclass(frozen=True)
class Sweep:
    """One routine over many inputs. It ends at the first wrong case; the figures cover those before it."""

    wrong: SweptCase | None
    cases: int
    best: SweptCase | None
    worst: SweptCase | None
    mean: float | None  # cycles
    notes: Sequence[str] = ()

    def __bool__(self) -> bool:
        """So that `assert routine.sweep(...)` fails on a wrong case."""
        return self.wrong is None


@dataclass(frozen=True)
class Finding:
    """One line of `lab check`. A failure's text ends with its remedy."""

    subject: str
    ok: bool
    text: str
