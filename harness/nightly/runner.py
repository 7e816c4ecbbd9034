"""One night, after the update. A trouble in one part is told, and the other parts go on."""

import shutil
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from retrobench.harness.analysis.series import Series, analyse
from retrobench.harness.config.lab import Lab
from retrobench.harness.display.dashboard import write_dashboard
from retrobench.harness.errors import LabError, UsageError
from retrobench.harness.execution.pipeline import Watcher, execute, exit_status
from retrobench.harness.execution.plan import Cell, Selection, attached_elsewhere, fits, plan
from retrobench.harness.execution.run import Run
from retrobench.harness.model.cell import CellKey
from retrobench.harness.nightly import alerts, cron, junit
from retrobench.harness.results import load_results
from retrobench.harness.results.row import Row
from retrobench.harness.system import cache


class _Collector(Watcher):
    def __init__(self) -> None:
        self.rows: dict[Cell, Row] = {}

    def finished(self, cell: Cell, row: Row) -> None:
        self.rows[cell] = row


class Night:
    def __init__(self, lab: Lab, troubles: Sequence[str] = ()) -> None:
        self.lab = lab
        self.troubles = list(troubles)
        self.rows: dict[Cell, Row] = {}  # the latest of each
        self.runs: set[str] = set()
        self.history: dict[CellKey, Series] = {}

    def run(self, junit_file: Path | None) -> int:
        """Returns the exit status."""
        self._measure()
        with self._going_on():
            self._measure_suspects_again()
            self._prune()
            write_dashboard(self.lab)
        memory_file, rows = self.lab.results / ".nightly.json", list(self.rows.values())
        memory = alerts.Reported.load(memory_file)
        slower = self._regressions(memory)
        with self._going_on():
            junit_file = junit_file or self.lab.nightly.junit or self.lab.results / "junit.xml"
            junit.write(junit_file, rows, slower, self.troubles)
        failures = alerts.failures(rows, self.lab.results)
        silent = alerts.newly_silent(rows, self.history, memory)
        if self._tell([*failures, *slower.values(), *silent, *self.troubles]):
            memory.save(memory_file)
        status = 1 if slower else exit_status(rows)
        return 2 if self.troubles and status != 1 else status

    def _measure(self) -> None:
        run = self._start_run()
        with self._going_on():
            targets = self._targets()
            drivers = [self.lab.driver(name) for name in targets or self.lab.targets]
            for name in self.lab.nightly.benchmarks or self.lab.default_benchmarks:
                with self._going_on():
                    variants = self.lab.benchmark(name).config.variants.values()
                    if any(
                        fits(variant, driver, self.lab.toolchains(driver.name))
                        for variant in variants
                        for driver in drivers
                    ):
                        self._execute(plan(self.lab, Selection([name], targets)), run)
        if not self.rows and not self.troubles:
            self.troubles.append(
                "Nothing ran: no benchmark in [nightly] fits a target there. See `lab list`."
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

    def _regressions(self, memory: alerts.Reported) -> dict[CellKey, str]:
        told = {series.key: alerts.regression(series, self.runs, memory) for series in self._timed().values()}
        return {key: text for key, text in told.items() if text}

    def _prune(self) -> None:
        """Each series keeps the files of its latest answer, however old."""
        days = self.lab.nightly.keep_days
        wanted = {
            (self.lab.results / series.text("artifacts", series.last_answer)).parent
            for series in self.history.values()
            if series.last_answer is not None
        }
        for folder in set(self.lab.results.glob("artifacts/*")) - wanted:
            if folder.lstat().st_mtime < time.time() - days * 86400:
                shutil.rmtree(folder, ignore_errors=True)
        cache.prune(days)

    def _tell(self, items: list[str]) -> bool:
        """Print the news and pass it to the notify command. False if it may not have arrived."""
        if not items:
            return True
        text = "\n\n".join([*items, f"The dashboard is {self.lab.results / 'index.html'}"])
        click.echo(text)
        try:
            if self.lab.nightly.notify:
                cron.shell(self.lab, "notify", f"{text}\n")
        except LabError as error:
            click.echo(f"\n{error}")
            self.troubles.append(str(error))
            return False
        return True

    def _start_run(self) -> Run:
        run = Run.start(self.lab)
        self.runs.add(run.id)
        return run

    def _execute(self, cells: list[Cell], run: Run) -> None:
        """If it raises, the rows that it did record are still told."""
        ended = _Collector()
        try:
            execute(self.lab, cells, run, ended)
        finally:
            self.rows |= {cell: ended.rows[cell] for cell in cells if cell in ended.rows}

    def _read_history(self) -> None:
        self.history = {series.key: series for series in analyse(load_results(self.lab.results))}

    def _timed(self) -> dict[Cell, Series]:
        """Tonight's cells with a right answer, and their histories."""
        keys = {cell: row.key for cell, row in self.rows.items() if row.status == "ok"}
        return {cell: self.history[key] for cell, key in keys.items() if key in self.history}

    @contextmanager
    def _going_on(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # even a bug must not hide a wrong answer
            trouble = str(error) if isinstance(error, LabError | OSError) else traceback.format_exc()
            if trouble not in self.troubles:
                self.troubles.append(trouble)
