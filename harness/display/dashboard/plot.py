"""Charts as one SVG file that needs no other."""

from typing import NamedTuple

from retrobench.harness.analysis.filtering import Filter
from retrobench.harness.display.dashboard import charts
from retrobench.harness.display.dashboard.page import templates
from retrobench.harness.display.formatting import NOT_IN_XML
from retrobench.harness.display.report.sections import Section
from retrobench.harness.errors import UsageError

MOST_CHARTS = 24  # in one file
CHARTS = {
    "sweep": charts.sweeps,
    "speed": charts.speeds,
    "size": charts.sizes,
    "compilers": charts.compilers,
    "history": charts.histories,
}
LACKING = {
    "sweep": "no parameter has been run with two values. Sweep one with: lab run {} --set KEY=1,2,3",
    "speed": "no cell has a right answer and a speed. See why with: lab report -b {}",
    "size": "no variant is both faster and bigger than another. See the sizes with: lab report -b {}",
    "compilers": "no variant has been built by two toolchains for one target. See them with: lab list",
    "history": "no cell has a right answer and a speed. See why with: lab report -b {}",
}


class Drawing(NamedTuple):
    svg: str
    titles: list[str]


def draw(section: Section, wanted: Filter, kind: str | None) -> Drawing:
    """With no kind, the sweeps if there are any, and else the speeds."""
    cells = section.chosen(wanted)
    kind = kind or ("sweep" if any(charts.sweeps(section, cells)) else "speed")
    found = list(CHARTS[kind](section, cells))
    if not found:
        raise UsageError(f"There is no {kind} chart of {section.name}: {LACKING[kind].format(section.name)}")
    if len(found) > MOST_CHARTS:
        raise UsageError(
            f"That is {len(found)} charts, and a file takes {MOST_CHARTS}. Add -t, -v, -c or --set."
        )
    svg = templates().get_template("plot.svg").render(section=section, charts=found)
    return Drawing(NOT_IN_XML.sub("?", svg), [chart.title for chart in found])
