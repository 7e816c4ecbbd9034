"""The report as one HTML file that needs no other."""

from collections.abc import Iterable
from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined

from retrobench.harness.display.dashboard import artifacts, charts, points
from retrobench.harness.display.formatting import counted, day, figure, when
from retrobench.harness.display.report.cells import CellState
from retrobench.harness.display.report.model import LabReport
from retrobench.harness.display.report.sections import Section
from retrobench.harness.system.git import short


def as_page(report: LabReport) -> str:
    templates = Environment(
        loader=PackageLoader("retrobench.harness.display.dashboard"),
        autoescape=True,
        undefined=StrictUndefined,
        optimized=False,  # each template runs once, so compiling is the larger cost
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        counted=counted, day=day, figure=figure, short=short, when=when, numbers=_numbers
    )
    histories = [charts.History(cell) for cell in report.cells]
    shown = [cell for section in report.sections for cell in section.cells]
    return templates.get_template("page.html").render(
        report=report,
        histories=histories,
        scale_of=_scale,
        links=partial(artifacts.links, report.lab.results),
        pictures=artifacts.pictures(report.lab.results, shown),
        points=points.packed(report.frame, histories) if histories else "",
    )


def _numbers(cells: Iterable[CellState | None]) -> str:
    """What a part of the page is about. The filters hide it when they hide all of these."""
    return " ".join(str(cell.number) for cell in cells if cell)


def _scale(section: Section) -> charts.Scale:
    own = [cell.speed for cell in (*section.cells, *section.retired)]
    return charts.Scale.over([*own, *(each.ops_per_sec for each, _ in section.published)])
