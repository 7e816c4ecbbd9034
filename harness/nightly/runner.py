"""One night, after the update. An error in one part is reported, and the other parts go on."""

import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from retrobench.harness.analysis import stopped
from retrobench.harness.analysis.events import Event, events_of
from retrobench.harness.analysis.scope import Scope, scope_of
from retrobench.harness.analysis.series import Series, analyse
from retrobench.harness.analysis.state import survey
from retrobench.harness.config.benchmark import benchmark_folders
from retrobench.harness.config.lab import Lab
from retrobench.harness.display.dashboard import withdraw_pass, write_dashboard
from retrobench.harness.errors import LabError, UsageError
from retrobench.harness.execution.pipeline import Watcher, execute, exit_status
from retrobench.harness.execution.plan import (
    Cell,
    Selection,
    attached_elsewhere,
    check_runs_somewhere,
    fits,
    plan,
)
from retrobench.harness.execution.run import Run
from retrobench.harness.model.cell import CellKey
from retrobench.harness.model.driver import Driver
from retrobench.harness.nightly import alerts, cron, junit, last_night, pruning
from retrobench.harness.results import frame, load_results
from retrobench.harness.results.row import Row
from retrobench.harness.system import cache


class _Collector(Watcher):
    def __init__(self) -> None:
        self.rows: dict[Cell, Row] = {}

    def finished(self, cell: Cell, row: Row) -> None:
        self.rows[cell] = row


class NightlyRun:
    def __init__(self, lab: Lab, errors: Sequence[str] = ()) -> None:
        self.lab = lab
        self.errors = list(errors)
        self.rows: dict[Cell, Row] = {}  # the latest of each
        self.runs: list[Run] = []
        self.history: dict[CellKey, Series] = {}

    def run(self, junit_file: Path) -> int:
        """Returns the exit status."""
        with self._going_on():
            last_night.begin(junit_file)
        withdraw_pass(self.lab.results)
        try:
            self._measure()
            with self._going_on():
                self._measure_suspects_again()
                pruning.prune(self.lab, list(self.history.values()))
                cache.prune(self.lab.nightly.keep_days)
                self._check_own_benchmarks_remain()
        except KeyboardInterrupt:  # the last night's page must not stand for the rows so far
            self._write_dashboard()
            raise
        reported_file, rows = self.lab.results / ".nightly.json", list(self.rows.values())
        reported = alerts.Reported.load(reported_file)
        reported.take_on(self._tonights_series(), {run.id for run in self.runs})
        with self._going_on():  # if the mail fails, the next night starts from the same place
            reported.save(reported_file)
        events, unjudged = self._events(reported)
        slower = alerts.slowdowns(events, unjudged, self.lab)
        new_answers = alerts.new_answers(events, unjudged, self.lab)
        self._write_dashboard()  # before the mail that points to it
        failing = {key: ("slower", text) for key, text in slower.items()}
        failing |= {key: ("new answer", text) for key, text in new_answers.items()}
        with self._going_on():
            junit.write(junit_file, rows, failing, self.errors)
        messages = [*alerts.failures(events, self.lab), *new_answers.values(), *slower.values()]
        anything_ran = any(row.status != "skipped" for row in rows)
        messages += [*alerts.newly_silent(events, reported, anything_ran), *self.errors]
        if self._report(list(dict.fromkeys(messages))):
            reported.save(reported_file)
        else:  # these are the places left to say that the mail failed
            self._write_dashboard()
            with self._going_on():
                junit.write(junit_file, rows, failing, self.errors)
        status = 1 if slower or new_answers else exit_status(rows)
        return 2 if self.errors and status != 1 else status

    def _measure(self) -> None:
        run = self._start_run()
        with self._going_on():
            targets = self._targets()
            drivers = [self.lab.driver(name) for name in targets or self.lab.targets]
            for name in self.lab.nightly.benchmarks or self.lab.default_benchmarks:
                with self._going_on():
                    if self._fits_somewhere(name, drivers):
                        self._execute(plan(self.lab, Selection([name], targets)), run)
                    else:
                        check_runs_somewhere(self.lab, self.lab.benchmark(name))
        if not self.rows and not self.errors:
            self.errors.append("Nothing ran: no benchmark in [nightly] fits a target there. See `lab list`.")

    def _check_own_benchmarks_remain(self) -> None:
        """If they have all gone, the bundled ones run in their place, and must not make the night a pass."""
        lost = {key.benchmark for key in self.history} - set(self.lab.benchmark_folders)
        folder = self.lab.config.benchmarks
        if lost and not self.lab.nightly.benchmarks and not benchmark_folders(folder):
            raise UsageError(
                f"{folder} no longer holds {min(lost)} or any other benchmark, so the bundled ones ran. "
                "Put it back, or list what to run in nightly.benchmarks."
            )

    def _fits_somewhere(self, benchmark: str, drivers: Sequence[Driver[Any, Any]]) -> bool:
        variants = self.lab.benchmark(benchmark).config.variants.values()
        return any(
            fits(each, driver, self.lab.toolchains(driver.name)) for each in variants for driver in drivers
        )

    def _targets(self) -> list[str]:
        """Unlike -t, a list in lab.toml does not reach for a machine that is attached elsewhere."""
        listed = self.lab.nightly.targets
        here = [name for name in listed if not attached_elsewhere(self.lab.driver(name))]
        if listed and not here:
            raise UsageError(
                "Every target in nightly.targets is attached elsewhere. Run `lab nightly` there."
            )
        return here

    def _measure_suspects_again(self) -> None:
        self._read_history()
        for pause in self.lab.nightly.recheck_after:
            suspects = [cell for cell, series in self._timed().items() if (series.suspect or 0) > 1]
            if not suspects:
                return
            time.sleep(pause)
            self._execute(suspects, self._start_run())
            self._read_history()

    def _events(self, reported: alerts.Reported) -> tuple[list[Event], dict[CellKey, int]]:
        """The events of tonight's cells, and where each ok cell's rows that no night has judged begin."""
        rows = list(self.rows.values())
        history, tonight = list(self.history.values()), {row.key for row in rows}
        ids = {run.id for run in self.runs}
        unjudged = {series.key: reported.advance(series, ids) for series in self._timed().values()}
        if not history:  # a damaged results file must not hide tonight's wrong answers
            history = analyse(frame.of(rows))
        scope = Scope(self.lab)
        with self._going_on():
            scope = scope_of(self.lab, history)
        scope.required |= tonight
        events = events_of(survey(scope, history), stopped.Stoppages())
        return [event for event in events if event.key in tonight], unjudged

    def _write_dashboard(self) -> None:
        with self._going_on():
            broken = scope_of(
                self.lab, []
            ).broken.values()  # the page finds these itself, until they are fixed
            stopped.note_nightly(self.lab.results, [error for error in self.errors if error not in broken])
            write_dashboard(self.lab)

    def _report(self, items: list[str]) -> bool:
        """Print the alerts and pass them to the notify command. False if they may not have arrived."""
        if not items:
            return True
        text = "\n\n".join([*items, f"The dashboard is {self.lab.results / 'index.html'}"])
        click.echo(text)
        try:
            if self.lab.nightly.notify:
                cron.shell(self.lab, "notify", f"{text}\n")
        except LabError as error:
            click.echo(f"\n{error}")
            self.errors.append(str(error))
            return False
        return True

    def _start_run(self) -> Run:
        """The cells were loaded for the first run, so a commit that came since is not theirs."""
        run = Run.start(self.lab)
        self.runs.append(replace(run, checkout=self.runs[0].checkout) if self.runs else run)
        return self.runs[-1]

    def _execute(self, cells: list[Cell], run: Run) -> None:
        """If it raises, the rows that it did record are still reported."""
        ended, keys = _Collector(), [cell.key for cell in cells]
        stopped.begin(self.lab.results, run.id, keys)
        try:
            with stopped.noting(self.lab, lambda: keys):
                execute(self.lab, cells, run, ended)
        finally:
            self.rows |= {cell: ended.rows[cell] for cell in cells if cell in ended.rows}

    def _read_history(self) -> None:
        self.history = {}
        self.history = {series.key: series for series in analyse(load_results(self.lab.results))}

    def _tonights_series(self) -> list[Series]:
        return [self.history[row.key] for row in self.rows.values() if row.key in self.history]

    def _timed(self) -> dict[Cell, Series]:
        """Tonight's cells with a right answer, and their histories."""
        keys = {cell: row.key for cell, row in self.rows.items() if row.status == "ok"}
        return {cell: self.history[key] for cell, key in keys.items() if key in self.history}

    @contextmanager
    def _going_on(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # even a bug must not hide a wrong answer
            message = str(error) if isinstance(error, LabError | OSError) else traceback.format_exc()
            if message not in self.errors:
                self.errors.append(message)
