"""One benchmark's part of the report: who agrees, and how fast each was."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from retrobench.harness.config.bench_file import BenchFile, Published
from retrobench.harness.config.lab import Lab
from retrobench.harness.display.formatting import published_figures, ratio
from retrobench.harness.display.report.cells import CellState
from retrobench.harness.display.rows import baseline_among, grouped, peer
from retrobench.harness.errors import UsageError

MachineKey = tuple[str, str]  # a target, and the machine behind it


@dataclass(frozen=True)
class Section:
    name: str
    cells: list[CellState]
    retired: list[CellState]  # those set aside, where the benchmark has others
    config: BenchFile | None
    note: str  # why there is no config

    @cached_property
    def params(self) -> list[str]:
        """The parameters that all its cells share."""
        first, *rest = (cell.row.params.split() for cell in self.cells)
        return [word for word in first if all(word in other for other in rest)]

    def label(self, cell: CellState) -> str:
        """The variant, and the parameters that tell it from the others."""
        return " ".join(
            [cell.row.variant, *(word for word in cell.row.params.split() if word not in self.params)]
        )

    def title(self, place: MachineKey) -> str:
        """The target's name, and its machine's too if it has had several."""
        target, machine = place
        return f"{target} ({machine})" if sum(each == target for each, _ in self.columns) > 1 else target

    @cached_property
    def columns(self) -> dict[MachineKey, dict[str, list[CellState]]]:
        """The agreement matrix's heads: each machine, and under it each toolchain."""
        return {
            place: dict(sorted(grouped(own, lambda cell: cell.row.toolchain).items()))
            for place, own in grouped(self.cells, _place).items()
        }

    @property
    def matrix(self) -> dict[str, list[CellState | None]]:
        columns = [
            {self.label(cell): cell for cell in column}
            for toolchains in self.columns.values()
            for column in toolchains.values()
        ]
        labels = dict.fromkeys(map(self.label, sorted(self.cells, key=self._listed)))
        return {label: [column.get(label) for column in columns] for label in labels}

    @cached_property
    def rankings(self) -> dict[MachineKey, list[CellState]]:
        """The fastest machine first, and on each the fastest cell of each set of parameters."""
        boards = grouped(sorted(self.cells, key=self._ranked), _place)
        return dict(sorted(boards.items(), key=lambda item: -max(cell.speed or 0 for cell in item[1])))

    def against(self, cell: CellState) -> str:
        """Its speed over that of the baseline variant, on the same machine and the same job."""
        rows = [each.row for each in self._jobs.get(_job(cell), []) if each.speed]
        name = baseline_among(rows, self.config.baseline if self.config else [])
        if not (name and cell.speed) or name == cell.row.variant:
            return ""
        return f"{ratio(cell.row, peer(rows, name, cell.row))} {name}"

    @property
    def published(self) -> list[tuple[Published, str]]:
        """Each figure from elsewhere that is in a unit used here, and its words."""
        if not self.config:
            return []
        units = {cell.row.unit or self.config.unit for cell in self.cells}
        figures = [(each, each.unit or self.config.unit) for each in self.config.published]
        return [(each, published_figures(each, unit)) for each, unit in figures if unit in units]

    @cached_property
    def _jobs(self) -> dict[tuple[MachineKey, str], list[CellState]]:
        return grouped(self.cells, _job)

    @cached_property
    def _first_run(self) -> dict[str, int]:
        """Sets of parameters stand in the order they were tried, which for a sweep is the order typed."""
        alike = grouped(self.cells, lambda cell: cell.row.params)
        return {params: min(cell.series.rows[0] for cell in own) for params, own in alike.items()}

    def _listed(self, cell: CellState) -> tuple[str, int]:
        return cell.row.variant, self._first_run[cell.row.params]

    def _ranked(self, cell: CellState) -> tuple[bool, int, float]:
        return not cell.right, self._first_run[cell.row.params], -(cell.speed or 0)


def sections(lab: Lab, cells: Sequence[CellState]) -> list[Section]:
    found = []
    for name, own in sorted(grouped(cells, lambda cell: cell.row.benchmark).items()):
        current, retired = ([cell for cell in own if cell.retired is flag] for flag in (False, True))
        found.append(Section(name, current or retired, retired if current else [], *_config(lab, name)))
    return found


def _config(lab: Lab, name: str) -> tuple[BenchFile | None, str]:
    """Rows outlive their benchmark, and a slip in one bench.toml must not hide them."""
    if name not in lab.benchmark_folders:
        return None, "This benchmark is not in the lab now. Its rows are shown as they were recorded."
    try:
        return lab.benchmark(name).config, ""
    except UsageError as error:
        return None, f"Its baseline and published figures are left out. {error}"


def _place(cell: CellState) -> MachineKey:
    return cell.row.target, cell.row.machine


def _job(cell: CellState) -> tuple[MachineKey, str]:
    return _place(cell), cell.row.params
