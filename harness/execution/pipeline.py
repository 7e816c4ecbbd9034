"""From cells to rows: find the expected answers, build, sample, verify, record."""

import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache
from typing import Any

from retrobench.harness import results
from retrobench.harness.config.benchmark import Benchmark
from retrobench.harness.config.lab import Lab
from retrobench.harness.config.params import Setting
from retrobench.harness.errors import CellError
from retrobench.harness.execution import reference_target
from retrobench.harness.execution.expected import workload_for
from retrobench.harness.execution.plan import Cell
from retrobench.harness.execution.record import keep_files, row_for
from retrobench.harness.execution.run import Run
from retrobench.harness.execution.sampling import Sampler
from retrobench.harness.execution.schedule import Batch, batches_for, work_through
from retrobench.harness.execution.trial import Trial
from retrobench.harness.model.driver import Driver
from retrobench.harness.model.workload import Workload
from retrobench.harness.results.row import Row

Finish = Callable[[Trial, Driver[Any, Any]], None]  # called as each cell ends


class Watcher:
    """Hears how a run is going, from several threads. This base class shows nothing."""

    def working(self, cell: Cell, stage: str) -> None: ...

    def finished(self, cell: Cell, row: Row) -> None: ...


def execute(
    lab: Lab, cells: Sequence[Cell], run: Run | None = None, watcher: Watcher | None = None
) -> list[Row]:
    """Measure the cells, and record each one's row as it ends. Returns the rows in the cells' order."""
    this_run, watch = run or Run.start(lab), watcher or Watcher()
    rows: dict[Cell, Row] = {}

    def record(trial: Trial, driver: Driver[Any, Any]) -> None:
        row = keep_files(row_for(this_run, trial, driver), trial, this_run)
        results.append(lab.results, row)
        rows[trial.cell] = row
        watch.finished(trial.cell, row)

    for name in {cell.benchmark.name for cell in cells}:
        results.check(lab.results, name)
    _run_stages(lab, cells, this_run, watch, record)
    return [rows[cell] for cell in cells]


def measure(lab: Lab, cells: Sequence[Cell], run: Run | None = None) -> list[Row]:
    """Like `execute`, but nothing is written to the results folder."""
    this_run = run or Run.start(lab)
    rows: dict[Cell, Row] = {}

    def keep(trial: Trial, driver: Driver[Any, Any]) -> None:
        rows[trial.cell] = row_for(this_run, trial, driver)

    _run_stages(lab, cells, this_run, Watcher(), keep)
    return [rows[cell] for cell in cells]


def _run_stages(lab: Lab, cells: Sequence[Cell], run: Run, watch: Watcher, finish: Finish) -> None:
    """If a driver raises anything but a `CellError`, the other cells are finished first."""
    stopping = threading.Event()

    def work(batch: Batch) -> None:
        with closing(batch.driver) as driver:
            _open(batch)
            for group in batch.groups:
                _build(group, driver, watch, stopping)
                _sample_and_verify(group, driver, watch, stopping)
                for trial in group:
                    if not (trial.fault or stopping.is_set()):  # a program that Ctrl-C killed has not crashed
                        finish(trial, driver)

    trials = _with_expected_answers(lab, cells, run)
    for trial in trials:
        if trial.error:
            finish(trial, lab.driver(trial.cell.target))
    work_through(batches_for(lab, [trial for trial in trials if not trial.error]), work, stopping)
    for trial in trials:
        if trial.fault:
            raise trial.fault


def exit_status(rows: Iterable[Row]) -> int:
    statuses = {row.status for row in rows} - {"ok", "skipped"}
    if statuses == {"unreachable"}:
        return 3
    return 1 if statuses else 0


def _with_expected_answers(lab: Lab, cells: Sequence[Cell], run: Run) -> list[Trial]:
    """Work out every right answer first, so that a bad parameter stops the run before any row."""

    @cache
    def workload(benchmark: Benchmark, variant: str, params: Setting) -> Workload:
        own = workload_for(benchmark, variant, params)
        return replace(own, timeout=run.timeout or own.timeout)

    trials = [
        Trial(
            cell,
            Workload(b"") if cell.obstacle else workload(cell.benchmark, cell.variant, cell.params),
            lab.toolchain(cell.toolchain),
            Sampler(run.samples, exact=lab.driver(cell.target).exact),
            cell.obstacle,
        )
        for cell in cells
    ]
    reference_target.fetch_expected(lab, trials)
    return trials


def _open(batch: Batch) -> None:
    try:
        batch.driver.open()
    except CellError as error:
        for group in batch.groups:
            for trial in group:
                trial.error = error


def _build(group: list[Trial], driver: Driver[Any, Any], watch: Watcher, stopping: threading.Event) -> None:
    for trial in group:
        if not (trial.done or stopping.is_set()):
            watch.working(trial.cell, "building")
            trial.build(driver)


def _sample_and_verify(
    group: list[Trial], driver: Driver[Any, Any], watch: Watcher, stopping: threading.Event
) -> None:
    """The trials take turns, so that a busy spell on the machine affects them all alike."""

    def wanted(trial: Trial) -> bool:
        return not (trial.done or stopping.is_set())

    while any(map(wanted, group)):
        for trial in filter(wanted, group):
            watch.working(trial.cell, f"sample {len(trial.sampler.taken) + 1}")
            trial.sample(driver)
