"""What is on each chart, and where. templates/chart.html draws them, for the page and for `lab plot`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from retrobench.harness.analysis.filtering import number_in, params_order, value_order, values_of
from retrobench.harness.analysis.state import CellState
from retrobench.harness.display.dashboard.axes import Axis, cost_axis, linear_axis, log_axis, values_axis
from retrobench.harness.display.formatting import amount, counted, day, figure, size
from retrobench.harness.display.report.sections import Section, machine_of, speed_up
from retrobench.harness.display.rows import grouped
from retrobench.harness.system.git import short

KINDS = {
    "measured": "measured on the machine",
    "counted": "counted by an emulator",
    "modelled": "modelled, not measured",
    "published": "published, not from this lab",
}
TRADE = 1.02  # a variant trades size for speed if it is this much faster and this much bigger


class PlotPoint(NamedTuple):
    x: float
    y: float
    tip: str


class PlotLine(NamedTuple):
    label: str
    points: list[PlotPoint]
    cells: list[CellState]
    marked: bool = True  # with a marker at each point


class Bar(NamedTuple):
    label: str
    text: str
    value: float
    kind: str
    cells: list[CellState]


@dataclass(frozen=True)
class Chart:
    """Lines on two axes, or else bars along one."""

    title: str
    note: str
    cells: list[CellState]
    x: Axis
    x_title: str
    y: Axis | None = None
    lines: list[PlotLine] = field(default_factory=list)
    bars: list[Bar] = field(default_factory=list)
    origin: float = 0  # where the bars start

    @property
    def figures(self) -> list[tuple[float, float, str]]:
        """Each marker's place and value, for print. One that would cover another is left out."""
        placed: list[tuple[float, float, str]] = []
        points = [point for line in self.lines if line.marked for point in line.points]
        for point in sorted(points, key=lambda point: -point.y):
            x, y = self.x.at(point.x), self.y.at(point.y) if self.y else 0
            if not any(abs(x - other_x) < 8 and abs(y - other_y) < 8 for other_x, other_y, _ in placed):
                measure = self.cells[0].series.measure
                placed.append((x, y, amount(point.y, measure).removesuffix(f" {measure}")))
        return placed


def sweeps(section: Section, cells: Sequence[CellState]) -> Iterator[Chart]:
    """Cost against each parameter that has had several values, with a chart for each machine."""
    for own in _by_machine(cells):
        for name in dict.fromkeys(name for cell in own for name in values_of(cell.key.params)):
            curves = _curves(own, name)
            if curves:
                yield _sweep(section, name, curves)


def sizes(section: Section, cells: Sequence[CellState]) -> Iterator[Chart]:
    """Cost against size, where some variant is faster than another and bigger too."""
    for own in _by_machine(cells):
        jobs = grouped((cell for cell in own if size(cell.row)), lambda cell: cell.key.params).values()
        trades = [job for job in jobs if any(_trades(fast, small) for fast in job for small in job)]
        if not trades:
            continue
        job = max(trades, key=lambda job: (job[0].role in ("required", "optional"), job[0].position))
        lines = []
        for cell in sorted(job, key=lambda cell: size(cell.row)):
            label = f"{_name(section, cell)}: {size(cell.row):,} bytes, {_cost(cell)}"
            lines.append(PlotLine(label, [PlotPoint(size(cell.row), cell.cost or 0, label)], [cell]))
        x = linear_axis([size(cell.row) for cell in job], from_zero=False)
        yield _plot(section, "against size", lines, x, "bytes of code and data")


def compilers(section: Section, cells: Sequence[CellState]) -> Iterator[Chart]:
    """Each build's speed over that of the same variant from the target's first toolchain."""
    for machine, own in grouped(sorted(cells, key=_in_order), machine_of).items():
        bars, bases = [], set()
        for cell in own:
            comparison = section.against_compiler(cell)
            if comparison and comparison.ratio:
                base, doubt = (
                    comparison.old.series.key.toolchain,
                    comparison.verdict in ("same", "inconclusive"),
                )
                bases.add(comparison.old.series)
                label = f"{section.label(cell)}: {cell.key.toolchain} against {base}"
                text = (
                    f"{figure(1 / comparison.ratio)}x{', within noise' * (doubt and not cell.series.exact)}"
                )
                bars.append(Bar(label, text, 1 / comparison.ratio, cell.row.timing or "", [cell]))
        if bars:
            reach = 2.0 ** math.ceil(max(0.5, *(abs(math.log2(bar.value)) for bar in bars)))
            x = Axis(1 / reach, reach, {each: f"{each:.3g}x" for each in (1 / reach, 1, reach)}, log=True)
            shown = [bar.cells[0] for bar in bars]
            note = _provenance([*shown, *(cell for cell in section.cells if cell.series in bases)])
            title = f"Compiler against compiler on {section.title(machine)}"
            yield Chart(title, note, shown, x, "speed: right of 1x is faster", bars=bars, origin=1)


def speeds(section: Section, cells: Sequence[CellState]) -> Iterator[Chart]:
    """The page's ranking, as bars."""
    bars = []
    for cell in cells:
        if cell.speed:
            gain = speed_up(section.against_baseline(cell))
            label = f"{section.title(machine_of(cell))}: {_name(section, cell)}{gain and ', '}{gain}"
            text = f"{figure(cell.speed)} {cell.row.unit or 'op'}s/s, {cell.row.timing}"
            bars.append(Bar(label, text, cell.speed, cell.row.timing or "", [cell]))
    shown = [bar.cells[0] for bar in bars]
    for each, _ in section.published:
        if each.ops_per_sec:
            text = f"{figure(each.ops_per_sec)} {each.unit}s/s"
            bars.append(Bar(each.label, f"{text}, published", each.ops_per_sec, "published", []))
    if shown:
        x = log_axis(bar.value for bar in bars)
        yield Chart("Speed", _provenance(shown), shown, x, "per second, log scale", bars=bars, origin=x.low)


def histories(section: Section, cells: Sequence[CellState]) -> Iterator[Chart]:
    """Each cell's cost, run by run, with a line for each emulator that it has had."""
    for cell in cells:
        series, columns = cell.series, cell.series.columns
        if not cell.cost:
            continue
        place = {row: number for number, row in enumerate(series.points.tolist())}
        lines = []
        for era in series.eras:
            label = ", ".join(filter(None, (_name(section, cell), series.text("emulator", era[0]))))
            points = [
                PlotPoint(place[row], columns.costs[row], short(series.text("commit", row))) for row in era
            ]
            lines.append(PlotLine(label, points, [cell], marked=len(era) <= 40))
        x = Axis(0, len(place) - 1, {number: day(columns.moments[row]) for row, number in place.items()})
        left_out = f"; {counted(len(cell.failures), 'failed run')} left out" * bool(len(cell.failures))
        yield _plot(section, "run by run", lines, x, counted(len(place), "run") + left_out)


def _by_machine(cells: Sequence[CellState]) -> list[list[CellState]]:
    """The cells that have a cost, in groups that can share an axis."""
    timed = (cell for cell in sorted(cells, key=_in_order) if cell.cost)
    return list(grouped(timed, lambda cell: (machine_of(cell), cell.series.measure)).values())


def _curves(cells: Sequence[CellState], name: str) -> list[list[CellState]]:
    """Sets of cells that differ only in this parameter."""

    def rest(cell: CellState) -> tuple[object, ...]:
        others = [each for each in values_of(cell.key.params).items() if each[0] != name]
        return cell.key.variant, cell.key.toolchain, *others

    curves = grouped((cell for cell in cells if name in values_of(cell.key.params)), rest).values()
    return [curve for curve in curves if len(curve) > 1]


def _sweep(section: Section, name: str, curves: list[list[CellState]]) -> Chart:
    texts = sorted({values_of(cell.key.params)[name] for curve in curves for cell in curve}, key=value_order)
    numbers = [number for number in map(number_in, texts) if number is not None]
    places = dict(zip(texts, numbers if len(numbers) == len(texts) else range(len(texts)), strict=True))
    lines = []
    for curve in curves:
        points = []
        for cell in curve:
            value = values_of(cell.key.params)[name]
            points.append(PlotPoint(places[value], cell.cost or 0, f"{_name(section, cell)}: {_cost(cell)}"))
        lines.append(PlotLine(_name(section, curve[0], without=name), sorted(points), curve))
    x = values_axis({place: text for text, place in places.items()})
    return _plot(section, f"against {name}", lines, x, name + ", log scale" * x.log)


def _plot(section: Section, what: str, lines: list[PlotLine], x: Axis, x_title: str) -> Chart:
    cells = list(dict.fromkeys(cell for line in lines for cell in line.cells))
    measure, units = cells[0].series.measure, dict.fromkeys(cell.row.unit or "op" for cell in cells)
    y = cost_axis([point.y for line in lines for point in line.points], "s" * (measure == "seconds"))
    cost = f"{'Time' if measure == 'seconds' else measure.capitalize()} per {' or '.join(units)}"
    title = f"{cost} {what}, on {section.title(machine_of(cells[0]))}"
    return Chart(
        title, f"{_provenance(cells)} Lower is faster{'; log scale' * y.log}.", cells, x, x_title, y, lines
    )


def _provenance(cells: Sequence[CellState]) -> str:
    """The kind of the numbers, and anything that should make a reader wary of comparing them."""
    kinds = dict.fromkeys(KINDS.get(cell.row.timing or "", "of no stated kind") for cell in cells)
    text = "; ".join(kinds).capitalize() + "."
    commits = {cell.row.commit for cell in cells}
    emulators = {(cell.key.target, cell.row.emulator) for cell in cells}
    if len(commits) > 1:
        text += f" From {len(commits)} different commits."
    if len(emulators) > len({target for target, _ in emulators}):
        text += " From different emulators."
    if any(cell.row.answer == "unchecked" for cell in cells):
        text += " With unchecked answers."
    return text


def _trades(fast: CellState, small: CellState) -> bool:
    alike = fast.key.toolchain == small.key.toolchain and fast.row.unit == small.row.unit
    return alike and (fast.cost or 0) * TRADE < (small.cost or 0) and size(fast.row) > size(small.row) * TRADE


def _name(section: Section, cell: CellState, without: str = "") -> str:
    return f"{section.label(cell, without)} ({cell.row.built_by})"


def _cost(cell: CellState) -> str:
    return amount(cell.cost or 0, cell.series.measure)


def _in_order(cell: CellState) -> tuple[object, ...]:
    return cell.key.target, cell.key.variant, params_order(cell.key.params), cell.key.toolchain
