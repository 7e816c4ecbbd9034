"""Building one cell in many ways, and judging each build. Nothing is recorded."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import BuildFailed, Unreachable
from retrobench.harness.execution import reference_target
from retrobench.harness.execution.connection import opened
from retrobench.harness.execution.expected import job_for, workload_for
from retrobench.harness.execution.plan import Cell
from retrobench.harness.execution.sampling import Sampler
from retrobench.harness.execution.spool import Spool
from retrobench.harness.execution.trial import Trial, Waiting
from retrobench.harness.model.driver import Driver
from retrobench.harness.model.job import Job, Program
from retrobench.harness.model.workload import Workload
from retrobench.harness.system import process

T = TypeVar("T")
R = TypeVar("R")


class RightAnswer(NamedTuple):
    workload: Workload
    waiting: Waiting  # with all else that `lab run` would judge that cell by


def right_answer(lab: Lab, cell: Cell) -> RightAnswer:
    """With `agree_with`, it is the unchanged reference cell's."""
    if cell.obstacle:
        raise Unreachable(str(cell.obstacle))
    with closing(Spool()) as spool:
        waiting = Waiting(0, cell, spool.put(workload_for(cell.benchmark, cell.variant, cell.params)))
        reference_target.fetch_expected(lab, [waiting], spool)
        if waiting.error:
            raise waiting.error
        return RightAnswer(waiting.workload.load(), replace(waiting, is_reference=False, built=None))


@contextmanager
def rebuilding(lab: Lab, cell: Cell, right: RightAnswer) -> Iterator["Rebuilder"]:
    """Holds the cell's target open."""
    with opened(lab, cell.target, cell.toolchain) as (driver, _), closing(Spool()) as spool:
        twin = right.waiting.twin_binary if cell == right.waiting.cell else ""
        waiting = replace(right.waiting, cell=cell, workload=spool.put(right.workload), twin_binary=twin)
        yield Rebuilder(lab, waiting, driver)


class Rebuilder:
    """A build or a run that fails is a result like any other. Only a target that is lost raises."""

    def __init__(self, lab: Lab, waiting: Waiting, driver: Driver[Any, Any]) -> None:
        self._lab, self._waiting, self.driver = lab, waiting, driver
        self.cell = cell = waiting.cell
        self.job = job_for(cell.benchmark, cell.variant, waiting.workload.load(), cell.params.values)
        self._time_limit: float | None = None

    def build(self, jobs: Sequence[Job]) -> list[Program | BuildFailed]:
        """Side by side, unless the compiler is on the target, where others may be at work."""
        if self.cell.tools.builds_on == "target":
            return [self._build(job) for job in jobs]
        return _side_by_side(self._build, jobs)

    def run(self, programs: Sequence[Program], samplers: Sequence[Sampler]) -> list[Trial]:
        """Sample each program until it has enough samples or fails. On a real machine they take turns."""
        trials = [Trial(self._waiting, sampler) for sampler in samplers]
        for trial, program in zip(trials, programs, strict=True):
            trial.take(program)
            if self._time_limit:
                trial.workload = replace(trial.workload, timeout=self._time_limit)
        if self.driver.parallel:
            _side_by_side(self._sample_apart, trials)
        else:
            _take_turns(trials, self.driver)
        return trials

    def run_first(self, program: Program, sampler: Sampler, patience: float) -> Trial:
        """Run the unchanged build. From then on, one that takes `patience` times as long is stopped."""
        start = time.monotonic()
        (trial,) = self.run([program], [sampler])
        own_time = (trial.last.seconds or 0) if trial.last else 0
        limit = patience * max(time.monotonic() - start, own_time, 1)
        self._time_limit = min(limit, trial.workload.timeout or limit)
        return trial

    def _build(self, job: Job) -> Program | BuildFailed:
        try:
            program: Program = self.driver.build(job, self.cell.tools)
        except BuildFailed as error:
            return error
        return program

    def _sample_apart(self, trial: Trial) -> None:
        with closing(self._lab.driver(self.cell.target)) as driver:
            driver.open()
            _take_turns([trial], driver)


def _take_turns(trials: Sequence[Trial], driver: Driver[Any, Any]) -> None:
    while not all(trial.done for trial in trials):
        for trial in trials:
            if not trial.done:
                trial.sample(driver)
            if trial.fault:
                raise trial.fault
            if isinstance(trial.error, Unreachable):
                raise trial.error


def _side_by_side(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        try:
            return list(pool.map(work, items))
        except KeyboardInterrupt:
            pool.shutdown(wait=False, cancel_futures=True)
            process.stop_all()
            raise
