"""One cell on its way from source to verdict."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from retrobench.harness.errors import CellError, Mismatch
from retrobench.harness.execution import verify
from retrobench.harness.execution.expected import job_for
from retrobench.harness.execution.plan import Cell
from retrobench.harness.execution.sampling import Sampler
from retrobench.harness.model.driver import Driver
from retrobench.harness.model.job import Program, Request, Sample
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.model.workload import Workload


@dataclass
class Trial:
    cell: Cell
    workload: Workload
    toolchain: Toolchain
    sampler: Sampler
    error: CellError | None = None
    started: datetime | None = None
    program: Program | None = None
    last: Sample | None = None
    fault: Exception | None = None  # bad configuration or a bug: no verdict on the cell, so it gets no row

    @property
    def done(self) -> bool:
        return bool(self.error or self.fault) or self.sampler.done

    @property
    def expected(self) -> bytes:
        return verify.without_lines(self.workload.expected, self.cell.benchmark.config.ignore_lines)

    @property
    def notes(self) -> list[str]:
        if self.expected:
            return self.sampler.notes
        return ["there is no output to compare, so only its clean ending was checked.", *self.sampler.notes]

    def build(self, driver: Driver[Any, Any]) -> None:
        self.started = datetime.now(UTC)
        with self._keeping_failure():
            job = job_for(self.cell.benchmark, self.cell.variant, self.workload)
            self.program = driver.build(job, self.toolchain)

    def sample(self, driver: Driver[Any, Any]) -> None:
        """Take one sample. Every one is verified, so no time is kept for a wrong answer."""
        timeout = (self.workload.timeout or Request.timeout) + 4 * self.sampler.expected_wall
        with self._keeping_failure():
            sample = driver.run(self.program, Request(self.workload.input, self.sampler.repeats, timeout))
            output = verify.without_lines(sample.output, self.cell.benchmark.config.ignore_lines)
            verified = self.last is not None and output == self.last.output
            self.last = replace(sample, output=output)
            if not verified:
                self._check_output(self.last)
            self._check_ops(self.last)
            self.sampler.add(replace(sample, output=b"", artifacts={}))

    def _check_output(self, sample: Sample) -> None:
        layout, tolerance = self.workload.layout, self.cell.recipe.tolerance
        if wrong := verify.difference(sample.output, self.expected, layout, tolerance):
            if self.cell.target == self.cell.benchmark.config.agree_with:
                wrong += " If it prints a time or the like, name that line in ignore_lines."
            raise Mismatch(wrong, log=sample.log, output=sample.output)

    def _check_ops(self, sample: Sample) -> None:
        ops = (self.workload.ops or 0) * self.sampler.repeats
        if ops and sample.ops not in (None, ops):
            wrong = f"the program says that it did {sample.ops:,} ops, where {ops:,} were due."
            raise Mismatch(wrong, log=sample.log, output=sample.output)

    @contextmanager
    def _keeping_failure(self) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            self.error = error
        except Exception as fault:
            self.fault = fault
