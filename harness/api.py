"""The Python API: build a routine and call it on a target. docs/pytest.md has examples."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from retrobench.harness.config.lab import Lab, load_lab
from retrobench.harness.errors import UsageError
from retrobench.harness.execution.connection import job_of, opened
from retrobench.harness.model.driver import Driver
from retrobench.harness.model.job import Address, Call, Outcome, Program, Request, Sample, Sweep
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.system.cache import cached


class WrongTarget(UsageError):
    """The source is written for another kind of machine."""


@dataclass(frozen=True)
class Routine:
    """A built program on an open target."""

    driver: Driver[Any, Any]
    program: Program

    def run(self, input: bytes = b"", *, timeout: float = Request.timeout) -> Sample:
        """Run it once, as a benchmark is run: input in; output and counts out."""
        return self.driver.run(self.program, Request(input, timeout=timeout))

    def call(
        self,
        entry: Address | None = None,
        *,
        memory: Mapping[Address, bytes] | None = None,
        peek: Sequence[tuple[Address, int]] = (),
        timeout: float = Call.timeout,
        keep: bool = False,
        stack: bytes = b"",
        until: Address | None = None,
        keys: str = "",
        **registers: int,
    ) -> Outcome:
        """Call one label, on freshly loaded memory or, with `keep`, on what the last call left."""
        call = Call(entry, registers, memory or {}, peek, timeout, keep, stack, until, keys)
        return self.driver.call(self.program, call)

    def sweep(
        self,
        entry: Address,
        expected: Callable[..., Mapping[Any, int | bytes]],
        cases: Iterable[Mapping[str, Any]] | None = None,
        *,
        memory: Mapping[Address, bytes] | None = None,
        timeout: float = Call.timeout,
        keep: bool = False,
        **inputs: Iterable[int | bytes],
    ) -> Sweep:
        """Call one label with every combination of `inputs`, or with each of `cases`.

        result = routine.sweep("multiply", lambda a, b: {"d": a * b}, a=range(256), b=range(256))
        assert result.wrong is None
        """
        if (cases is None) == (not inputs):
            raise UsageError("Give a sweep either cases, or inputs such as a=range(256).")
        if cases is None:
            cases = (dict(zip(inputs, values, strict=True)) for values in product(*inputs.values()))
        call = Call(entry, memory=memory or {}, timeout=timeout, keep=keep)
        result = self.driver.sweep(self.program, call, cases, expected)
        if not (result.cases or result.wrong):
            raise UsageError("The sweep has no cases, so it checks nothing. Is an input empty, or used up?")
        return result


@dataclass(frozen=True)
class Target:
    """An open target, with one of its toolchains."""

    driver: Driver[Any, Any]
    toolchain: Toolchain

    @property
    def name(self) -> str:
        return self.driver.name

    def build(self, source: str | Path, *more: str | Path, **keys: Any) -> Routine:
        """Build from files. `keys` are those of a variant in bench.toml, such as `defines` and `flags`."""
        job = job_of([Path(each) for each in (source, *more)], **keys)
        if not self.driver.accepts(job.variant, self.toolchain):
            raise WrongTarget(f"{self.name} does not run {Path(source).name}. Choose another target.")
        return Routine(self.driver, self.driver.build(job, self.toolchain))

    def assemble(self, text: str, **keys: Any) -> Routine:
        return self.build(_saved("routine.asm", text), **keys)

    def compile(self, text: str, **keys: Any) -> Routine:
        return self.build(_saved("routine.c", text), **keys)


@contextmanager
def connect(name: str, toolchain: str = "", lab: Lab | None = None) -> Iterator[Target]:
    """Open a target of the nearest lab, by default with its first usable toolchain."""
    with opened(lab or load_lab(), name, toolchain) as (driver, chosen):
        yield Target(driver, chosen)


def _saved(name: str, text: str) -> Path:
    return cached([name, text], lambda folder: (folder / name).write_text(text, encoding="utf-8")) / name
