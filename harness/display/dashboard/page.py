"""The report as one HTML file that needs no other."""

from collections.abc import Callable, Iterable
from functools import partial

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined

from retrobench.harness.analysis.events import history_of
from retrobench.harness.analysis.state import CellState
from retrobench.harness.display import formatting
from retrobench.harness.display.dashboard import artifacts, charts, points
from retrobench.harness.display.dashboard.axes import Axis, log_axis
from retrobench.harness.display.dashboard.history import History
from retrobench.harness.display.report import sections, verdict
from retrobench.harness.display.report.model import LabReport
from retrobench.harness.display.report.sections import Section
from retrobench.harness.display.rows import grouped
from retrobench.harness.system import cache, git

FILTERS: tuple[Callable[..., object], ...] = (
    formatting.counted,
    formatting.day,
    formatting.figure,
    formatting.self_reported,
    formatting.size,
    formatting.when,
    git.short,
    sections.count_each,
    sections.interval,
    sections.speed_up,
    verdict.machine_states,
    verdict.tally,
)


def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("retrobench.harness.display.dashboard"),
        autoescape=True,
        undefined=StrictUndefined,
        bytecode_cache=FileSystemBytecodeCache(),  # compiling takes longer than filling in
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update({each.__name__: each for each in FILTERS})
    return environment


def as_page(report: LabReport) -> str:
    cells, results = report.state.cells, report.lab.results
    number_of = {cell: number for number, cell in enumerate(cells)}

    def numbers(own: Iterable[CellState | None]) -> str:
        """The cells that a part of the page is about. The filters hide it when they hide all of these."""
        return " ".join(str(number_of[cell]) for cell in own if cell)

    events = grouped(report.events, lambda event: event.cell)
    histories = {
        cell: History(cell, events.get(cell, []) if cell.counts else history_of(cell)) for cell in cells
    }
    environment = templates()
    environment.filters.update(numbers=numbers, anchor=anchor)
    return environment.get_template("page.html").render(
        report=report,
        histories=histories,
        scale_of=_scale,
        charts_of=_charts,
        links=partial(artifacts.links, results),
        pictures=artifacts.pictures(results, [cell for section in report.sections for cell in section.cells]),
        points=points.packed(report) if cells else "",
    )


def anchor(cell: CellState) -> str:
    """It depends on the cell's key alone, so a link outlasts later runs."""
    return f"cell-{cache.digest(cell.key)[:10]}"


def _scale(section: Section) -> Axis:
    own = [cell.speed for cell in (*section.cells, *section.retired)]
    return log_axis([*own, *(each.ops_per_sec for each, _ in section.published)])


def _charts(section: Section) -> list[list[charts.Chart]]:
    """A row for each kind. Compilers are compared at the lab's own parameters; the curves show the rest."""
    usual = [cell for cell in section.cells if cell.role in ("required", "optional")]
    compilers = list(charts.compilers(section, usual)) or list(charts.compilers(section, section.cells))
    return [
        list(charts.sweeps(section, section.cells)),
        compilers,
        list(charts.sizes(section, section.cells)),
    ]
