"""One benchmark's part of the report: who agrees, and how fast each was."""

from dataclasses import dataclass
from functools import cached_property

from retrobench.harness.analysis.comparison import Comparison, Side, compare
from retrobench.harness.analysis.filtering import Filter, params_order, settings_of
from retrobench.harness.analysis.scope import Scope
from retrobench.harness.analysis.state import CellState, LabState
from retrobench.harness.config.bench_file import BenchFile, Published
from retrobench.harness.display.formatting import figure, per_op, published_figures, published_in
from retrobench.harness.display.rows import baseline_among, grouped
from retrobench.harness.errors import UsageError

MachineKey = tuple[str, str]  # a target, and the machine behind it


@dataclass(frozen=True)
class Section:
    name: str
    cells: list[CellState]
    retired: list[CellState]  # set aside: the lab is not set to run them
    config: BenchFile | None
    note: str  # why there is no config
    scope: Scope

    @cached_property
    def params(self) -> list[str]:
        """The parameters that all its cells share, as KEY=VALUE."""
        first, *rest = (settings_of(cell.key.params) for cell in self.cells or self.retired)
        return [word for word in first if all(word in other for other in rest)]

    def label(self, cell: CellState, without: str = "") -> str:
        """The variant, and the parameters that tell it from the others."""
        words = [word for word in settings_of(cell.key.params) if word not in self.params]
        return " ".join([cell.key.variant, *(word for word in words if not word.startswith(f"{without}="))])

    def title(self, machine: MachineKey) -> str:
        """The target's name, and its machine's too if it has had several."""
        target, name = machine
        return f"{target} ({name})" if sum(each == target for each, _ in self.columns) > 1 else target

    @cached_property
    def columns(self) -> dict[MachineKey, dict[str, list[CellState]]]:
        """The agreement matrix's headings: each machine, and under it each toolchain."""
        return {
            machine: dict(sorted(grouped(own, lambda cell: cell.key.toolchain).items()))
            for machine, own in sorted(grouped(self.cells, machine_of).items())
        }

    @property
    def matrix(self) -> dict[str, list[CellState | None]]:
        columns = [
            {self.label(cell): cell for cell in column}
            for toolchains in self.columns.values()
            for column in toolchains.values()
        ]
        listed = sorted(self.cells, key=lambda cell: (cell.key.variant, params_order(cell.key.params)))
        return {label: [column.get(label) for column in columns] for label in map(self.label, listed)}

    @cached_property
    def rankings(self) -> dict[MachineKey, list[CellState]]:
        """The fastest machine first, and on each the fastest cell of each set of parameters."""
        boards = grouped(sorted(self.cells, key=_rank), machine_of)
        return dict(sorted(boards.items(), key=lambda item: -max(cell.speed or 0 for cell in item[1])))

    def chosen(self, wanted: Filter) -> list[CellState]:
        return [cell for cells in self.rankings.values() for cell in cells if wanted.takes(cell.key)]

    def against_baseline(self, cell: CellState) -> Comparison | None:
        """With the baseline variant, from the same toolchain if there is one."""
        peers = self._peers(cell)
        name = baseline_among([each.row for each in peers], self.config.baseline if self.config else [])
        bases = [each for each in peers if each.key.variant == name != cell.key.variant]
        return _compared(min(bases, key=lambda b: b.key.toolchain != cell.key.toolchain, default=None), cell)

    def against_compiler(self, cell: CellState) -> Comparison | None:
        """With the same variant from the target's first toolchain."""
        driver = self.scope.drivers.get(cell.key.target)
        order = {name: place for place, name in enumerate(driver.settings.toolchains if driver else [])}
        builds = [each for each in self._peers(cell) if each.key.variant == cell.key.variant]
        first = min(builds, key=lambda each: order.get(each.key.toolchain, len(order)), default=None)
        return None if first is cell else _compared(first, cell)

    @property
    def published(self) -> list[tuple[Published, str]]:
        """Each figure from elsewhere that is in a unit used here, and its words."""
        if not self.config:
            return []
        units = {cell.row.unit or self.config.unit for cell in self.cells}
        return [(each, published_figures(each)) for each in published_in(units, self.config)]

    def _peers(self, cell: CellState) -> list[CellState]:
        """Those with a speed, on the same machine with the same parameters."""
        return self._timed.get((machine_of(cell), cell.key.params), [])

    @cached_property
    def _timed(self) -> dict[tuple[MachineKey, str], list[CellState]]:
        return grouped((c for c in self.cells if c.cost), lambda c: (machine_of(c), c.key.params))


def sections(state: LabState) -> list[Section]:
    found = []
    for name, own in grouped(state.cells, lambda cell: cell.key.benchmark).items():
        current, retired = (
            [cell for cell in own if _listed(cell)],
            [cell for cell in own if not _listed(cell)],
        )
        found.append(Section(name, current, retired, *_config(state.scope, name), state.scope))
    return sorted(found, key=lambda section: not section.cells)


def machine_of(cell: CellState) -> MachineKey:
    return cell.key.target, cell.key.machine


def speed_up(comparison: Comparison | None, joint: str = " ") -> str:
    """A ratio of speeds, and what it is against. For example: 26.6x integer (gcc)."""
    if not (comparison and comparison.ratio):
        return ""
    other = comparison.old.series.key
    return f"{figure(1 / comparison.ratio)}x{joint}{other.variant} ({other.toolchain})"


def interval(cell: CellState) -> str:
    low, high = cell.row.ops_per_sec_low, cell.row.ops_per_sec_high
    return f"{figure(low)} to {figure(high)}" if cell.speed and low and high and low != high else ""


def count_each(cell: CellState, name: str) -> str:
    """The "cycles" or "instructions" of one op."""
    return figure(per_op(getattr(cell.row, name), cell.row) or None) if cell.ok else ""


def _listed(cell: CellState) -> bool:
    """A sweep stays in view when the lab's own cells run again, unless it failed."""
    return cell.counts or (cell.role == "past trial" and cell.ok)


def _compared(base: CellState | None, cell: CellState) -> Comparison | None:
    if base is None or not cell.cost:
        return None
    comparison = compare(Side(base.series, [base.position]), Side(cell.series, [cell.position]))
    return comparison if comparison.ratio else None


def _config(scope: Scope, name: str) -> tuple[BenchFile | None, str]:
    """Rows outlive their benchmark, and a slip in one bench.toml must not hide them."""
    if name not in scope.lab.benchmark_folders:
        return None, "This benchmark is not in the lab now. Its rows are shown as they were recorded."
    try:
        return scope.lab.benchmark(name).config, ""
    except UsageError as error:
        return None, f"These are its results from before it stopped loading. {error}"


def _rank(cell: CellState) -> tuple[object, ...]:
    return not cell.ok, params_order(cell.key.params), -(cell.speed or 0), cell.cost or 0
