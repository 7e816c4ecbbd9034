"""The report as the parts of a document, for the terminal or Markdown."""

from collections.abc import Iterator, Sequence

from retrobench.harness.analysis.filtering import Filter
from retrobench.harness.analysis.state import CellState
from retrobench.harness.display.document import DocumentPart, Grid, ListItem
from retrobench.harness.display.formatting import counted, day, figure, self_reported, size, when
from retrobench.harness.display.report.model import LabReport
from retrobench.harness.display.report.notices import Notice
from retrobench.harness.display.report.sections import Section, count_each, interval, machine_of, speed_up
from retrobench.harness.display.report.verdict import machine_states, tally

MOST_NOTICES = 10  # but every alert is listed
FIGURES = ("speed", "95% interval", "cycles per op", "instructions per op", "bytes")
DISPENSABLE = (
    "instructions per op",
    "95% interval",
    "over compiler",
    "bytes",
    "cycles per op",
    "over baseline",
    "change",
)


def parts(report: LabReport, wanted: Filter) -> Iterator[DocumentPart]:
    """With a filter, only those cells' alerts and tables."""
    if wanted:
        alerts = [each for each in report.notices if each.first.severity and _concerns(each, wanted)]
        if alerts:
            yield DocumentPart("Alerts", [_notice(each) for each in alerts])
    else:
        yield _verdict(report)
        if report.notices:
            yield DocumentPart("Alerts and recent changes", _notices(report.notices))
        if report.state.machines:
            yield _machines(report)
    for section in report.sections:
        retired = [cell for cell in section.retired if wanted.takes(cell.key)]
        if section.chosen(wanted) or retired:
            yield _section(section, section.chosen(wanted), retired)


def _concerns(notice: Notice, wanted: Filter) -> bool:
    return not notice.keys or any(map(wanted.takes, notice.keys))


def _verdict(report: LabReport) -> DocumentPart:
    items = [
        ListItem(ask, [f"{each.words}. {each.detail}"], each.tone) for ask, each in report.answers.items()
    ]
    if report.headline.detail:
        lead, _, rest = report.headline.detail.partition(": ")
        items.append(ListItem(f"{lead}:", [rest]))
    return DocumentPart(report.headline.words, items, tone=report.headline.tone)


def _notices(notices: Sequence[Notice]) -> list[ListItem]:
    listed = max(MOST_NOTICES, sum(bool(each.first.severity) for each in notices))
    rest = [ListItem(f"{len(notices) - listed:,} more", ["on the dashboard."])] if notices[listed:] else []
    return [*map(_notice, notices[:listed]), *rest]


def _notice(notice: Notice) -> ListItem:
    about = ", ".join(filter(None, (notice.date, notice.subject)))
    opening = [f"{about}:", notice.text] if "\n" in notice.text else [f"{about}: {notice.text}"]
    lines = [*opening, *notice.notes, *notice.listed_commits, notice.next_step]
    return ListItem(
        f"{notice.kind.capitalize()}:", list(filter(None, lines)), notice.first.severity or "plain"
    )


def _machines(report: LabReport) -> DocumentPart:
    rows = [
        {
            "target": each.target,
            "machine": each.name,
            "state": ", ".join(machine_states(each, report.events)),
            "answers": tally(each.cells),
            "last answer": each.answered_at and when(each.answered_at),
        }
        for each in report.state.machines
    ]
    items = [ListItem("Not run here:", [", ".join(report.skipped)])] if report.skipped else []
    return DocumentPart("Machines", items, Grid(rows))


def _section(section: Section, cells: Sequence[CellState], retired: Sequence[CellState]) -> DocumentPart:
    items = [
        ListItem(
            f"{section.label(cell)} on {cell.key.target} ({cell.key.toolchain}):", [self_reported(cell.row)]
        )
        for cell in cells
        if cell.ok and cell.row.metrics
    ]
    for each, words in section.published:
        items.append(ListItem("Published, not from this lab:", [f"{each.label}: {words}"]))
    if retired:
        count = counted(len(retired), "cell")
        items.append(ListItem("Left out:", [f"{count} that the lab is not set to run. See the dashboard."]))
    if section.note:
        items.append(ListItem("Note:", [section.note], "warn"))
    grid = Grid([_line(section, cell) for cell in cells], FIGURES, DISPENSABLE) if cells else None
    return DocumentPart(f"{section.name}: {' '.join(section.params)}".removesuffix(": "), items, grid)


def _line(section: Section, cell: CellState) -> dict[str, str]:
    row = cell.row
    is_old = cell.series.stale or cell.silence or not cell.counts
    return {
        "target": section.title(machine_of(cell)),
        "variant": section.label(cell),
        "toolchain": row.built_by,
        "answer": cell.answer,
        "kind": row.timing or "",
        "speed": f"{figure(cell.speed)} {row.unit or 'op'}s/s" if cell.speed else _work(cell),
        "95% interval": interval(cell),
        "cycles per op": count_each(cell, "cycles"),
        "instructions per op": count_each(cell, "instructions"),
        "bytes": f"{size(row):,}" if size(row) else "",
        "over baseline": speed_up(section.against_baseline(cell)),
        "over compiler": speed_up(section.against_compiler(cell)),
        "change": f"last run {day(row.started_at)}" if is_old else cell.trend,
    }


def _work(cell: CellState) -> str:
    """In place of a speed, which a narrow terminal would leave without any figure."""
    each = count_each(cell, cell.series.measure) if cell.series.exact else ""
    return f"{each} {cell.series.measure} each" if each else ""
