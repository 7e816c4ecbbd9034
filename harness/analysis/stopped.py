"""What the verdict needs to know about runs and their rows cannot say. It is noted beside the results.

Mostly that is why a run stopped before it had rows, say for a broken reference.py.
"""

import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from retrobench.harness.config.lab import Lab
from retrobench.harness.model.cell import CellKey
from retrobench.harness.system.files import replace_file

if TYPE_CHECKING:  # it brings pandas, which a run does not need
    from retrobench.harness.analysis.series import Series

FILE = ".not-run.json"
UNFINISHED = "Its latest run has not finished. If that was interrupted, run it again."


class Stoppages(BaseModel):
    cells: dict[str, str] = {}  # a cell's key, and why the latest attempt to run it stopped
    begun: dict[str, str] = {}  # a cell's key, and the id of a run of it that has not ended
    nightly: list[str] = []  # the latest nightly run's other errors, such as a failed update
    by_hand: set[str] = set()  # targets that the lab did not list when they last ran

    def of(self, key: CellKey) -> str:
        return self.cells.get(shlex.join(key), "")

    def awaits(self, series: "Series") -> bool:
        """Its latest run was interrupted or killed before it had a row, or is still going."""
        run_id = self.begun.get(shlex.join(series.key))
        return bool(run_id) and run_id not in series.columns.texts["run_id"][series.rows]


def load(results: Path) -> Stoppages:
    try:
        return Stoppages.model_validate_json((results / FILE).read_bytes())
    except FileNotFoundError:
        return Stoppages()
    except ValidationError:
        return Stoppages(nightly=[f"{results / FILE} is damaged. Delete it, and run the lab again."])


def begin(results: Path, run_id: str, keys: Iterable[CellKey]) -> None:
    """Noted beforehand, since a run that is killed can note nothing. `noting` ends it."""
    with suppress(OSError), _editing(results) as notes:  # the run says so itself if it cannot write there
        notes.begun |= dict.fromkeys(map(shlex.join, keys), run_id)


@contextmanager
def noting(lab: Lab, keys: Callable[[], list[CellKey]]) -> Iterator[None]:
    """Around an attempt to run some cells: an error is noted against them, and a clean end clears them."""
    try:
        yield
    except Exception as error:
        with _editing(lab.results) as notes:
            notes.cells |= dict.fromkeys(map(shlex.join, keys()), str(error) or repr(error))
        raise
    with _editing(lab.results) as notes:
        for key in keys():
            notes.cells.pop(shlex.join(key), None)
            notes.begun.pop(shlex.join(key), None)
        ran = {key.target for key in keys()}
        notes.by_hand = (notes.by_hand - ran) | (ran - {*lab.targets, *lab.nightly.targets})


def note_nightly(results: Path, errors: list[str]) -> None:
    """Replace the last night's errors. One that is noted against cells is cleared when they run."""
    with _editing(results) as notes:
        notes.nightly = [error for error in errors if error not in notes.cells.values()]


def page_lock(results: Path) -> FileLock:
    """Held while this note or the dashboard is rewritten, so that two runs cannot undo each other's."""
    return FileLock(results / ".page.lock")


@contextmanager
def _editing(results: Path) -> Iterator[Stoppages]:
    if not results.is_dir():
        yield Stoppages()
        return
    with page_lock(results):
        notes = load(results)
        yield notes
        if notes != Stoppages():
            replace_file(results / FILE, notes.model_dump_json().encode())
        else:
            (results / FILE).unlink(missing_ok=True)
