"""The whole contract between the harness and a machine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from retrobench.harness.errors import UsageError
from retrobench.harness.model.builder import Binary, Builder
from retrobench.harness.model.dialect import Dialect
from retrobench.harness.model.job import (
    ArgumentTail,
    Call,
    Finding,
    Job,
    Outcome,
    Program,
    Request,
    Sample,
    Sweep,
    Timing,
)
from retrobench.harness.model.profile import Profile
from retrobench.harness.model.settings import TargetSettings, Toolchain
from retrobench.harness.model.variant import Variant

S = TypeVar("S", bound=TargetSettings)
P = TypeVar("P", bound=Program)


class Driver(ABC, Generic[S, P]):
    """One target. From `prepare` on, the methods come between `open` and `close` and raise `CellError`s."""

    Settings: ClassVar[type[TargetSettings]] = TargetSettings  # the keys of its table in lab.toml
    family: ClassVar[str]  # what `lab run --family` calls it
    timing: ClassVar[Timing]
    exact: ClassVar[bool] = False  # it counts, so one sample is enough
    remote: ClassVar[bool] = False  # the work happens on another machine's CPU
    parallel: ClassVar[bool] = False  # several instances may be open at once

    def __init__(self, name: str, settings: S) -> None:
        self.name = name
        self.settings = settings

    @property
    @abstractmethod
    def machine(self) -> str:
        """The host name behind a measured row, else the emulated model. Known without connecting."""

    @abstractmethod
    def builders(self, toolchain: Toolchain) -> Sequence[Builder]:
        """The ways in which this toolchain builds for it. The first that accepts a variant is used."""

    def runs_file(self, name: str) -> bool:
        """Is a variant's `binary`, going by its name, for this kind of machine?"""
        return True

    def lacks(self, variant: Variant) -> str | None:
        """Why this machine cannot meet the variant's `cpu` or `ram_kb`, if it cannot."""
        if variant.cpu and variant.cpu.lower() != (self.settings.cpu or "").lower():
            return f'it needs a target with cpu = "{variant.cpu}"'
        return None

    @abstractmethod
    def missing(self, toolchain: Toolchain) -> str | None:
        """What is not installed here and how to get it. Sends nothing to the machine."""

    @abstractmethod
    def check(self, toolchains: Sequence[Toolchain]) -> Iterator[Finding]:
        """Walk through first contact, for `lab check`. Opens and closes the machine itself."""

    def open(self) -> None:
        """Connect, and take the machine's lock."""

    def close(self) -> None:
        """End what is running and tidy up. Safe to call twice, and from another thread on Ctrl-C."""

    @abstractmethod
    def prepare(self, job: Job, toolchain: Toolchain, binary: Binary) -> P:
        """Turn a builder's file into a program that `run` can take."""

    @abstractmethod
    def run(self, program: P, request: Request) -> Sample:
        """Ship what has changed and take one sample, timed by the machine itself."""

    def unread_variables(self, program: P, names: Collection[str]) -> dict[str, str | None]:
        """Those environment variables that the program cannot be reading, each with any that was meant."""
        return {}

    def with_arguments(self, program: P, args: Sequence[str], env: Mapping[str, str]) -> P | None:
        """The same program with other `args` and `env`, if that takes no new build.

        An earlier driver of this target may have built it.
        """
        return None

    def run_without(self, program: P, request: Request, tail: ArgumentTail) -> Sample | None:
        """One run in which reading that text would crash the program. None if the driver cannot do that."""
        return None

    def call(self, program: P, call: Call) -> Outcome:
        """Call one routine with chosen registers and memory."""
        raise UsageError(f"{self.name} cannot set registers or memory. Use run(input=...) instead.")

    def run_attached(self, job: Job, toolchain: Toolchain, fetch: Sequence[str], timeout: float) -> int:
        """For `lab exec`: run once with this process's input and output, and give the exit status.

        It opens the machine and builds the job itself.
        """
        raise UsageError(f"{self.name} cannot run Unix programs. For a 6809 program, use `lab time`.")

    def sweep(
        self, program: P, call: Call, cases: Iterable[Mapping[str, Any]], expected: Callable[..., Any]
    ) -> Sweep:
        """Make the call once for each case, and compare its results with `expected(**case)`."""
        raise UsageError(f"{self.name} cannot set registers or memory. Use run(input=...) instead.")

    def cover(self) -> Callable[[], Sequence[str]] | None:
        """From now on note the lines and branches that run, if it can. The function gives the report."""
        return None

    def profile(self, program: P, request: Request) -> Profile:
        """Say where the timed part spends its time."""
        raise UsageError(f"{self.name} cannot profile. Use a simulated target: see `lab list`.")

    def dialect(self, toolchain: Toolchain) -> Dialect | None:
        """The flags that `lab tune` and `lab explain` may try with this toolchain, if any are known."""
        return None

    # A driver need not change the last two.

    def accepts(self, variant: Variant, toolchain: Toolchain) -> bool:
        """Can this toolchain build the variant for this machine?"""
        if variant.binary and not self.runs_file(variant.binary):
            return False
        return any(builder.accepts(variant) for builder in self.builders(toolchain))

    def build(self, job: Job, toolchain: Toolchain) -> P:
        """Build a job whose variant it accepts."""
        builder = next(each for each in self.builders(toolchain) if each.accepts(job.variant))
        return self.prepare(job, toolchain, builder.build(job))
