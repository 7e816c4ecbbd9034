"""What `lab run --resume` needs: a note of each run that has begun and not ended."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import BuildFailed, UsageError
from retrobench.harness.execution.checkout import files_behind
from retrobench.harness.execution.pipeline import Watcher
from retrobench.harness.execution.plan import Cell, Selection, plan
from retrobench.harness.execution.record import files_used
from retrobench.harness.execution.run import Run
from retrobench.harness.execution.trial import Trial
from retrobench.harness.model.cell import CellKey
from retrobench.harness.results import read_results
from retrobench.harness.results.row import Row
from retrobench.harness.system.cache import digest
from retrobench.harness.system.files import replace_file


class Unfinished(NamedTuple):
    run: Run
    selection: Selection
    cells: list[Cell]  # those that it still lacks
    rows: list[Row]  # those that it has


class _Journal(Watcher):
    """Beside the note, lists the files that each cell used."""

    def __init__(self, lab: Lab, run: Run, note: Path, shown: Watcher) -> None:
        self._lab, self._run, self._file, self._shown = lab, run, note.with_suffix(".used"), shown

    def working(self, cell: Cell, stage: str) -> None:
        self._shown.working(cell, stage)

    def judged(self, trial: Trial) -> None:
        used = list(map(str, files_used(self._lab, trial)))
        stamp = _stamp(used)
        if isinstance(trial.error, BuildFailed) or self._run.checkout.was_edited(map(Path, used)):
            stamp = ""  # it is unknown what the build read, or what the files held then
        with self._file.open("ab", buffering=0) as file:  # one write, so that threads' lines stay apart
            file.write(f"\n{json.dumps([trial.cell.key, used, stamp])}".encode())
        self._shown.judged(trial)

    def finished(self, cell: Cell, row: Row) -> None:
        self._shown.finished(cell, row)


def _stamp(used: Sequence[str]) -> str:
    """It covers the names of their like too, since a build may take every source that it finds."""
    files = sorted(file for name in used for file in files_behind(Path(name)) if file.exists())
    kinds = {(file.parent, file.suffix) for file in files if file.suffix not in ("", ".toml")}
    alike = sorted(str(each) for folder, suffix in kinds for each in folder.glob(f"*{suffix}"))
    return digest([*(f"{file} {file.stat().st_ctime_ns}" for file in files), *alike])


def _unedited(note: Path) -> set[CellKey]:
    keys = set()
    with suppress(FileNotFoundError), note.with_suffix(".used").open() as lines:
        for line in lines:
            with suppress(ValueError):  # the interruption may have cut it short
                key, used, stamp = json.loads(line)
                if stamp == _stamp(used):
                    keys.add(CellKey(*key))
    return keys


@contextmanager
def resumable(lab: Lab, run: Run, selection: Selection, shown: Watcher) -> Iterator[Watcher]:
    """Leave a note while the run lasts, and for good if it is cut short. Gives the watcher to run with."""
    note = run.results / ".unfinished" / f"{run.id}.json"
    note.parent.mkdir(parents=True, exist_ok=True)
    with _lock(note):
        fresh = not note.exists()
        saved = {"selection": asdict(selection), "samples": run.samples, "timeout": run.timeout}
        replace_file(note, json.dumps(saved).encode())
        try:
            yield _Journal(lab, run, note, shown)
        except UsageError:
            if fresh:  # it was refused, not interrupted
                _forget(note)
            raise
        _forget(note)


def interrupted(lab: Lab, asked: Selection) -> Unfinished:
    """The latest run that was cut short, of the same cells if any are asked for."""
    wanted = plan(lab, asked) if asked != Selection(cwd=asked.cwd) else None
    for note in sorted(lab.results.glob(".unfinished/*.json"), reverse=True):
        try:
            with _lock(note):
                saved = json.loads(note.read_text())
        except Timeout:
            continue  # that one is still running
        except ValueError:
            raise UsageError(f"{note} is damaged. Delete it, and start that run afresh.") from None
        selection = Selection(**saved["selection"])
        run = replace(Run.start(lab, saved["samples"], saved["timeout"]), id=note.stem)
        cells = plan(lab, selection)
        if not wanted or set(wanted) == set(cells):
            return _split_by_progress(run, selection, cells, _unedited(note))
    if wanted:
        raise UsageError("No run of just those cells was interrupted. `lab run --resume` alone finishes any.")
    raise UsageError(f"No run in {lab.results} was interrupted. Leave out --resume to start one.")


def _split_by_progress(
    run: Run, selection: Selection, cells: list[Cell], unedited: set[CellKey]
) -> Unfinished:
    """A cell is run again if a file that it used has changed, since its row speaks of the old one."""
    done = {
        row.key: row
        for name in {cell.benchmark.name for cell in cells}
        for row in read_results(run.results, name)
        if row.run_id == run.id and row.key in unedited
    }
    lacking = [cell for cell in cells if cell.key not in done]
    return Unfinished(run, selection, lacking, [done[cell.key] for cell in cells if cell.key in done])


def _lock(note: Path) -> FileLock:
    return FileLock(note.with_suffix(".lock"), timeout=0)


def _forget(note: Path) -> None:
    note.unlink()
    note.with_suffix(".used").unlink(missing_ok=True)
    note.with_suffix(".lock").unlink()
