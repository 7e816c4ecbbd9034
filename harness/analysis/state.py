"""Where each cell and each machine stands now."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from retrobench.harness.analysis.scope import COUNTED, Role, Scope, roles
from retrobench.harness.analysis.series import Positions, Series
from retrobench.harness.model.cell import CellKey
from retrobench.harness.results.row import Row

UNCOMPARED = ("unchecked", "reference")  # answers that are neither right nor wrong


@dataclass(frozen=True, eq=False)
class CellState:
    """A series that has answered, rightly or wrongly."""

    series: Series
    role: Role
    silence: Row | None  # the latest try, if it was skipped or unreachable

    @property
    def key(self) -> CellKey:
        return self.series.key

    @property
    def counts(self) -> bool:
        """The verdict rests on it."""
        return self.role in COUNTED

    @property
    def position(self) -> int:
        return int(self.series.answers[-1])

    @cached_property
    def row(self) -> Row:
        """The latest answer."""
        return self.series.columns.row(self.position)

    @cached_property
    def failures(self) -> Positions:
        answers = self.series.answers
        return answers[~self.series.columns.ok[answers]]

    @property
    def ok(self) -> bool:
        return self.row.status == "ok"

    @property
    def answer(self) -> str:
        """One word for it. A skip hides an earlier pass, and never an earlier failure."""
        if not self.ok:
            return self.row.status
        return self.silence.status if self.silence else self.row.answer or "unchecked"

    @property
    def stale(self) -> bool:
        return self.role == "required" and self.series.stale

    @property
    def speed(self) -> float | None:
        """Ops a second. A wrong answer has none, whatever its row says."""
        return (self.row.ops_per_sec or None) if self.ok else None

    @property
    def cost(self) -> float | None:
        """Of one op, in the series' measure."""
        columns = self.series.columns
        return float(columns.costs[self.position]) if columns.timed[self.position] else None

    @property
    def trend(self) -> str:
        """The verdict on the latest answer's speed, if it has one."""
        return (self.series.verdict or "") if self.cost else ""


@dataclass(frozen=True)
class MachineState:
    target: str
    name: str
    cells: list[CellState]  # those that count
    off: Row | None  # the latest try to reach it, if that failed

    @property
    def wrong(self) -> list[CellState]:
        return [cell for cell in self.cells if not cell.ok]

    @property
    def stale(self) -> bool:
        return bool(self.cells) and all(cell.series.stale for cell in self.cells)

    @property
    def answered_at(self) -> str:
        return max(self.cells, key=lambda cell: cell.position).row.started_at if self.cells else ""


@dataclass(frozen=True)
class LabState:
    scope: Scope
    cells: list[CellState]
    unanswered: dict[CellKey, Row | None]  # cells that should have answered and never have: their latest try
    excused: list[CellKey]  # only ever skipped, and the lab does not insist on them

    @cached_property
    def machines(self) -> list[MachineState]:
        cells: dict[tuple[str, str], list[CellState]] = {}
        for cell in self.cells:
            if cell.counts:
                cells.setdefault((cell.key.target, cell.key.machine), []).append(cell)
        off = {}
        for row in (*self.unanswered.values(), *(cell.silence for cell in self.cells if cell.counts)):
            if row and row.status == "unreachable":
                off[row.target, row.machine] = row
        return [MachineState(*name, cells.get(name, []), off.get(name)) for name in sorted({*cells, *off})]


def survey(scope: Scope, history: Sequence[Series]) -> LabState:
    role_of = roles(scope, history)
    cells = [
        CellState(each, role_of[each.key], _silence(scope, each)) for each in history if len(each.answers)
    ]
    tries = dict.fromkeys(_never_tried(scope, role_of)) | {
        each.key: _silence(scope, each)
        for each in history
        if not len(each.answers) and role_of[each.key] in COUNTED
    }
    answering = {cell.key.target for cell in cells if cell.counts}
    state = LabState(scope, cells, {}, [])
    for key, row in sorted(tries.items()):
        if _excused(scope, key, row, key.target in answering):
            state.excused.append(key)
        else:
            state.unanswered[key] = row
    return state


def _never_tried(scope: Scope, role_of: dict[CellKey, Role]) -> list[CellKey]:
    tried = {key._replace(machine="") for key, role in role_of.items() if role == "required"}
    return [key for key in scope.required if key._replace(machine="") not in tried]


def _excused(scope: Scope, key: CellKey, latest: Row | None, target_answers: bool) -> bool:
    if latest is None:
        return scope.is_elsewhere(key.target)
    return latest.status == "skipped" and not scope.insists_on(key, target_answers)


def _silence(scope: Scope, series: Series) -> Row | None:
    """Another computer's skip of a target that is not attached to it says nothing of that target."""
    home, since = scope.attached_to(series.key.target), series.last_answer or 0
    for position in series.rows[series.rows >= since][::-1]:
        if series.columns.answered[position]:
            break
        if not (home and series.text("detail", position).startswith(f"it is attached to {home}")):
            return series.columns.row(position)
    return None
