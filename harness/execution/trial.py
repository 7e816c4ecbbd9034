"""One cell while it is being built, sampled and judged."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from retrobench.harness.errors import CellError, Mismatch
from retrobench.harness.execution import metrics, speed_limit
from retrobench.harness.execution.arguments import account_for_arguments
from retrobench.harness.execution.asides import Asides
from retrobench.harness.execution.effects import Effects
from retrobench.harness.execution.expected import job_for, request_for
from retrobench.harness.execution.judge import Judge, Produced
from retrobench.harness.execution.other_jobs import OtherJobs
from retrobench.harness.execution.other_runs import OtherRuns
from retrobench.harness.execution.plan import Cell
from retrobench.harness.execution.sampling import Sampler
from retrobench.harness.execution.scaling import refuse_overlooked_parameters
from retrobench.harness.execution.spool import SpooledWorkload
from retrobench.harness.model.driver import Driver
from retrobench.harness.model.job import Program, Sample
from retrobench.harness.results.row import Answer


@dataclass
class Waiting:
    """A cell before its turn. It is small, unlike a `Trial`."""

    number: int  # its place among the run's cells
    cell: Cell
    workload: SpooledWorkload
    error: CellError | None = None  # why it will not be tried
    is_reference: bool = False  # the other cells' right answer is its own
    twin_binary: str = ""  # the reference cell's, if all else that the two cells run with is the same
    workload_sha256: str = ""
    asides: Asides | None = None  # the reference cell's
    reference: tuple[Cell, Collection[Path]] | None = None  # the reference cell, and all that it read
    doubt: str = ""  # why agreeing with the reference cell would prove nothing
    built: Program | None = None  # the reference cell's own, if a second build would be slow


class Trial:
    def __init__(self, waiting: Waiting, sampler: Sampler) -> None:
        self.number, self.cell, self.error = waiting.number, waiting.cell, waiting.error
        self.workload, self.workload_sha256 = waiting.workload.load(), waiting.workload_sha256
        self.judge = Judge(self.cell, self.workload, waiting.is_reference, waiting.asides)
        self.asides, self.reference = waiting.asides, waiting.reference
        self.sampler, self._twin_binary = sampler, waiting.twin_binary
        self.started = datetime.now(UTC)
        self._built, waiting.built = waiting.built, None
        self.program: Program | None = None
        self.last: Sample | None = None
        self.produced: Produced | None = None  # the wrong answer, else the least surely right
        self.doubt = waiting.doubt  # why even a right answer leaves it unchecked
        self.metrics: list[dict[str, str]] = []  # of each sample
        self.notes: list[str] = []
        self.fault: Exception | None = None  # bad configuration or a bug: the cell gets no row

    @property
    def done(self) -> bool:
        return bool(self.error or self.fault) or self.sampler.done

    @property
    def answer(self) -> Answer:
        """How far a right answer has been checked."""
        return "unchecked" if self.doubt or not self.produced else self.judge.answer(self.produced)

    def build(self, driver: Driver[Any, Any], effects: Effects) -> None:
        cell = self.cell
        with self._keeping_failure():
            job = job_for(cell.benchmark, cell.variant, self.workload, cell.params.values)
            kept = self._built and driver.with_arguments(self._built, job.variant.args, job.variant.env)
            self.take(kept or driver.build(job, cell.tools))
        if not cell.benchmark.config.check:  # which may read a parameter, and has yet to run
            self.account_for_parameters(driver, effects)

    def take(self, program: Program) -> None:
        self.program = program
        self.judge.is_reference |= program.sha256 == self._twin_binary  # it would agree with itself

    def account_for_parameters(self, driver: Driver[Any, Any], effects: Effects) -> None:
        if self.program and not (self.error or self.fault):
            with self._keeping_failure():
                self.notes += effects.notes(
                    self.cell, self.workload, self.program, driver, self.judge.params.unread
                )

    def account_for_work(self, driver: Driver[Any, Any], effects: Effects) -> None:
        """Once it has been measured: do its work and its ops follow the parameters?"""
        if not self.program or self.error or self.fault:
            return
        with self._keeping_failure():
            if self.workload.ops and not (self.last and self.last.ops):
                effects.vouch_for_ops(self.cell, self.workload, self.program, driver)
            if self.last and self.produced and self.sampler.done:
                runs = OtherRuns(self.cell, self.workload, self.program, driver, self.sampler)
                refuse_overlooked_parameters(OtherJobs(runs, self.judge, self.produced))
                self.notes += account_for_arguments(runs, self.last, self.judge, effects)

    def sample(self, driver: Driver[Any, Any]) -> None:
        """Take one sample. Every one is judged, so no time is kept for a wrong answer."""
        config = self.cell.benchmark.config
        request = request_for(self.workload, config.outputs)
        timeout = request.timeout + 4 * self.sampler.expected_wall
        with self._keeping_failure():
            sample = self.last = driver.run(
                self.program, replace(request, repeats=self.sampler.repeats, timeout=timeout)
            )
            for output in (*sample.other_outputs, sample.output):
                self._check_answer(sample, output)
            self._check_ops(sample)
            self.doubt = self.doubt or sample.unchecked or self._own_doubt(sample)
            ops = sample.ops or (self.workload.ops or 1) * self.sampler.repeats
            self.doubt = self.doubt or speed_limit.doubt(sample, ops, driver.settings.clock_mhz)
            if config.metrics:
                printed = f"{sample.log}\n{sample.output.decode(errors='replace')}"
                self.metrics.append(metrics.find(config.metrics, printed))
            self.sampler.add(replace(sample, output=b"", other_outputs=(), artifacts={}, files={}, log=""))

    def _check_answer(self, sample: Sample, output: bytes) -> None:
        got = self.judge.produced(output, sample.files)
        if got == self.produced:
            return
        before, self.produced = self.produced, got
        wrong = self.judge.fault(got)
        if wrong:
            raise Mismatch(wrong, log=sample.log, output=got.output)
        if before and self.judge.answer(before) in ("in tolerance", "unchecked"):
            self.produced = before

    def _own_doubt(self, sample: Sample) -> str:
        return self.judge.doubt(self.produced, sample, self.program) if self.produced and self.program else ""

    def _check_ops(self, sample: Sample) -> None:
        """Where nothing states them, every sample must count as the first did."""
        earlier = self.sampler.taken[0].ops if self.sampler.taken else None
        ops = (self.workload.ops or 0) * self.sampler.repeats or earlier
        if ops and sample.ops not in (None, ops):
            wrong = f"the program says that it did {sample.ops:,} ops, where {ops:,} were due."
            raise Mismatch(wrong, log=sample.log, output=sample.output)

    @contextmanager
    def _keeping_failure(self) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            self.error = error.with_traceback(None)  # its frames would keep the output in memory
        except Exception as fault:
            self.fault = fault
