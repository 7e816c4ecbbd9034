"""Where the answer of an `agree_with` target changed.

All the cells of one benchmark and parameters have one right answer. So a cell with no past, say with a new
name or on a new machine, takes over from the cells that ran before it.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from retrobench.harness.analysis.arrays import ResultArrays
from retrobench.harness.analysis.filtering import values_of
from retrobench.harness.analysis.scope import Scope
from retrobench.harness.analysis.series import Positions, Series
from retrobench.harness.model.cell import CellKey


class NewAnswer(NamedTuple):
    """Positions in the frame. Either may be another cell's row."""

    previous: int  # the last row that was held to the old answer
    row: int  # the first that was held to the new one


def new_answers(scope: Scope, history: Sequence[Series]) -> dict[CellKey, list[NewAnswer]]:
    """Each cell's, oldest first. They begin with the one that it took over, if that still stood."""
    benchmarks: dict[str, dict[str, dict[CellKey, Positions]]] = {}  # by name, and then by parameters
    for series in history:
        if len(series.answers) and _follows_a_target(scope, series):
            key, held = series.key, series.rows[series.columns.texts["reference"][series.rows] != ""]
            if len(held):
                benchmarks.setdefault(key.benchmark, {}).setdefault(key.params, {})[key] = held
    defaults = {(key.benchmark, key.params) for key in scope.required | scope.optional}
    found: dict[CellKey, list[NewAnswer]] = {}
    for name, by_params in benchmarks.items():
        columns = history[0].columns
        rows = {params: _merged(cells.values()) for params, cells in by_params.items()}
        for params, cells in by_params.items():
            is_default = (name, params) in defaults
            forerunner = _under_other_parameters(columns, rows, params) if is_default else None
            found |= _follow(columns, cells, forerunner)
    return found


def _follows_a_target(scope: Scope, series: Series) -> bool:
    return series.key.benchmark in scope.agreeing or series.text("answer", series.answers[-1]) == "reference"


def _follow(
    columns: ResultArrays, cells: dict[CellKey, Positions], forerunner: int | None
) -> dict[CellKey, list[NewAnswer]]:
    """Through the rows of one benchmark and parameters. `forerunner` is a row that came before them all."""
    answers, everyone = columns.texts["reference"], _merged(cells.values())
    turns = []  # each cell's first row, and those that differ from its row before
    for key, rows in cells.items():
        differing = rows[1:][answers[rows[1:]] != answers[rows[:-1]]]
        turns += [(int(row), key) for row in (rows[0], *differing)]
    anywhere = _on_any_machine(cells)
    found: dict[CellKey, list[NewAnswer]] = {key: [] for key in cells}
    for row, key in sorted(turns):
        own, is_first = cells[key], row == cells[key][0]
        if is_first:  # the same cell on other machines stands in for its past
            own = anywhere[key._replace(machine="")]
        previous = _last_before(everyone if is_first else own, row)
        previous = forerunner if previous is None else previous
        if previous is None:
            continue
        earlier = [previous, *_in_the_same_setting(columns, own, row)]
        alike = next((each for each in earlier if answers[each] == answers[row]), None)
        if alike is None:
            found[key].append(NewAnswer(previous, row))
        elif is_first:
            other = CellKey(*(columns.texts[name][alike] for name in CellKey._fields))
            theirs = found.get(other, [])[-1:]
            found[key] = [each for each in theirs if answers[each.row] == answers[row]]
    return found


def _on_any_machine(cells: dict[CellKey, Positions]) -> dict[CellKey, Positions]:
    parts: dict[CellKey, list[Positions]] = {}
    for key, rows in cells.items():
        parts.setdefault(key._replace(machine=""), []).append(rows)
    return {key: _merged(own) for key, own in parts.items()}


def _in_the_same_setting(columns: ResultArrays, rows: Positions, row: int) -> list[int]:
    """The last before `row` with its compiler, and at its commit. A dirty commit does not say what ran.

    Two machines or clones may take turns with an answer each. It is not new if one of these rows had it.
    """
    commit = columns.texts["commit"][row]
    names = (
        ["compiler_version", "commit"] if commit and not commit.endswith("-dirty") else ["compiler_version"]
    )
    found = [_last_before(rows[columns.texts[name][rows] == columns.texts[name][row]], row) for name in names]
    return [each for each in found if each is not None]


def _under_other_parameters(columns: ResultArrays, rows: dict[str, Positions], params: str) -> int | None:
    """Where `params` came with a parameter that was added, removed or renamed: the row to hold them to.

    There is none if the old answer was kept at some value, or if the values were changed too.
    """
    first, answers = int(rows[params][0]), columns.texts["reference"]
    latest = {}  # the last row of each earlier setting that had other names
    for other, own in rows.items():
        if own[0] < first and values_of(other).keys() != values_of(params).keys():
            latest[other] = int(own[own < first][-1])
    if not latest:
        return None
    last = max(latest, key=lambda other: latest[other])
    since = _merged(own[own > latest[last]] for own in rows.values())
    is_a_trial = [row < first and columns.texts["commit"][row].endswith("-dirty") for row in since]
    opening = since[_came_with(columns, since, since[is_a_trial.index(False)]) | np.array(is_a_trial)]
    if first not in opening:
        return None
    alike = [
        row
        for other, row in latest.items()
        if values_of(other).keys() == values_of(last).keys() and have_the_same_values(other, params)
    ]
    return None if set(answers[alike]) & set(answers[opening]) else max(alike, default=None)


def _came_with(columns: ResultArrays, rows: Positions, row: int) -> NDArray[np.bool_]:
    """Which of the rows are of that one's run or commit."""
    runs, commits = columns.texts["run_id"], columns.texts["commit"]
    at_its_commit = (commits[rows] == commits[row]) & bool(commits[row])
    together: NDArray[np.bool_] = (runs[rows] == runs[row]) | at_its_commit
    return together


def _merged(parts: Iterable[Positions]) -> Positions:
    return np.sort(np.concatenate(list(parts)))


def _last_before(rows: Positions, row: int) -> int | None:
    count = int(np.searchsorted(rows, row))
    return int(rows[count - 1]) if count else None


def have_the_same_values(old_params: str, new_params: str) -> bool:
    """One that only one side has is a constant on the other. If each has its own, they were renamed."""
    old, new = values_of(old_params), values_of(new_params)
    gone = sorted(value for name, value in old.items() if name not in new)
    added = sorted(value for name, value in new.items() if name not in old)
    if gone and added and gone != added:
        return False
    return all(old[name] == new[name] for name in old.keys() & new.keys())
