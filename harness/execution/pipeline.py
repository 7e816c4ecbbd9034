"""From cells to rows: find the expected answers, build, sample, judge, record."""

import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

from retrobench.harness import results
from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import CellError
from retrobench.harness.execution import reference_target
from retrobench.harness.execution.effects import Effects
from retrobench.harness.execution.plan import Cell
from retrobench.harness.execution.record import keep_files, row_for
from retrobench.harness.execution.run import Run
from retrobench.harness.execution.sampling import Sampler
from retrobench.harness.execution.schedule import Batch, batches_for, work_through
from retrobench.harness.execution.spool import Spool
from retrobench.harness.execution.trial import Trial, Waiting
from retrobench.harness.execution.workloads import Workloads
from retrobench.harness.model.driver import Driver
from retrobench.harness.model.workload import Workload
from retrobench.harness.results.row import Row


class Watcher:
    """Hears how a run is going, from several threads. This base class shows nothing."""

    def working(self, cell: Cell, stage: str) -> None: ...

    def judged(self, trial: Trial) -> None: ...

    def finished(self, cell: Cell, row: Row) -> None: ...


def execute(
    lab: Lab, cells: Sequence[Cell], run: Run | None = None, watcher: Watcher | None = None
) -> list[Row]:
    """Measure the cells, and record each one's row as it ends. Returns the rows in the cells' order."""
    this_run, since = run or Run.start(lab), results.last_sequence(lab.results)

    def record(row: Row, trial: Trial) -> Row:
        row = keep_files(row, trial, lab.results)
        results.append(lab.results, row, since)
        return row

    for name in {cell.benchmark.name for cell in cells}:
        results.check(lab.results, name)
    return _Pipeline(lab, this_run, cells, watcher or Watcher(), record).run()


def measure(
    lab: Lab, cells: Sequence[Cell], run: Run | None = None, watcher: Watcher | None = None
) -> list[Row]:
    """Like `execute`, but nothing is written to the results folder."""
    return _Pipeline(lab, run or Run.start(lab), cells, watcher or Watcher(), lambda row, _: row).run()


def exit_status(rows: Sequence[Row]) -> int:
    statuses = {row.status for row in rows} - {"skipped"}
    if statuses - {"ok", "unreachable"}:
        return 1
    if statuses != {"ok"}:
        return 3
    return 4 if any(map(is_unchecked, rows)) or lone_references(rows) else 0


def is_unchecked(row: Row) -> bool:
    """The lab cannot vouch for its answer, or for any speed.

    A benchmark that expects no output has a reference hash, of nothing: its exit status was its check.
    """
    return row.is_untimed or (row.answer == "unchecked" and not row.reference_sha256)


def lone_references(rows: Sequence[Row]) -> list[Row]:
    """The `agree_with` cells that no other was compared with."""
    tried = [row for row in rows if row.status in ("ok", "mismatch") and row.answer != "reference"]
    compared = {row.question for row in tried}
    return [row for row in rows if row.answer == "reference" and row.question not in compared]


class _Pipeline:
    def __init__(
        self, lab: Lab, run: Run, cells: Sequence[Cell], watcher: Watcher, record: Callable[[Row, Trial], Row]
    ) -> None:
        self._lab, self._run, self._watcher, self._record = lab, run, watcher, record
        self._cells, self._effects = cells, Effects(lab, cells)
        self._stopping = threading.Event()
        self._rows: dict[int, Row] = {}
        self._faults: list[Exception] = []

    def run(self) -> list[Row]:
        """If a driver raises anything but a `CellError`, the other cells are finished first."""
        with closing(Spool()) as spool:
            waiting = self._find_answers(self._cells, spool)
            for each in waiting:
                if each.error:
                    self._finish(Trial(each, Sampler()), self._lab.driver(each.cell.target))
            runnable = [each for each in waiting if not each.error]
            work_through(batches_for(self._lab, runnable), self._work, self._stopping)
        if self._faults:
            raise self._faults[0]
        return [self._rows[number] for number in range(len(self._cells))]

    def _work(self, batch: Batch) -> None:
        with closing(batch.driver) as driver:
            _open(batch)
            for group in batch.groups:
                trials = [Trial(each, Sampler(self._run.samples, exact=driver.exact)) for each in group]
                self._build(trials, driver)
                self._sample_and_judge(trials, driver)
                for trial in trials:
                    self._finish(trial, driver)

    def _find_answers(self, cells: Sequence[Cell], spool: Spool) -> list[Waiting]:
        """All of them first, so that a bad parameter stops the run before any row."""
        workloads, nothing, waiting = Workloads(spool, self._run.timeout), spool.put(Workload(b"")), []
        for number, cell in enumerate(cells):
            each = Waiting(number, cell, nothing, cell.obstacle)
            if not cell.obstacle:
                each.workload = workloads.of(cell.benchmark, cell.variant, cell.params)
                each.workload_sha256 = workloads.sha256(cell.benchmark, cell.params)
            waiting.append(each)
        reference_target.fetch_expected(self._lab, waiting, spool)
        return waiting

    def _build(self, trials: list[Trial], driver: Driver[Any, Any]) -> None:
        for trial in filter(self._unfinished, trials):
            self._watcher.working(trial.cell, "building")
            trial.build(driver, self._effects)

    def _sample_and_judge(self, trials: list[Trial], driver: Driver[Any, Any]) -> None:
        """The trials take turns, so that a busy spell on the machine affects them all alike."""
        while any(map(self._unfinished, trials)):
            for trial in filter(self._unfinished, trials):
                self._watcher.working(trial.cell, f"sample {len(trial.sampler.taken) + 1}")
                trial.sample(driver)
        for trial in trials:
            if trial.cell.benchmark.config.check:
                trial.account_for_parameters(driver, self._effects)
            trial.account_for_work(driver, self._effects)

    def _finish(self, trial: Trial, driver: Driver[Any, Any]) -> None:
        if trial.fault:
            self._faults = self._faults or [trial.fault]
        elif not self._stopping.is_set():  # a program that Ctrl-C killed has not crashed
            row = self._rows[trial.number] = self._record(row_for(self._lab, self._run, trial, driver), trial)
            self._watcher.judged(trial)
            self._watcher.finished(trial.cell, row)

    def _unfinished(self, trial: Trial) -> bool:
        return not (trial.done or self._stopping.is_set())


def _open(batch: Batch) -> None:
    try:
        batch.driver.open()
    except CellError as error:
        for group in batch.groups:
            for each in group:
                each.error = error
