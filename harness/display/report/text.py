"""The report as text: the same lines and tables for the terminal and for Markdown."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from retrobench.harness.display.formatting import day, figure, when
from retrobench.harness.display.report.cells import CellState
from retrobench.harness.display.report.model import LabReport
from retrobench.harness.display.report.notices import Notice
from retrobench.harness.display.report.sections import Section

STYLES = {"good": "green", "warn": "yellow", "bad": "bold red", "plain": ""}
TOLD = 10  # pieces of news
FIGURES = ("speed", "95% interval", "against")  # the columns that are set to the right
DISPENSABLE = ("95% interval", "against", "change")

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&#$]")  # users' text never starts a line, so this is all


class Item(NamedTuple):
    lead: str
    lines: Sequence[str]  # the first goes beside the lead
    tone: str = "plain"


class Part(NamedTuple):
    title: str
    items: Sequence[Item] = ()
    table: Sequence[dict[str, str]] = ()  # it stands above the items
    tone: str = "plain"


def show(console: Console, report: LabReport) -> None:
    for number, part in enumerate(_parts(report)):
        console.print("\n" * bool(number) + _plain(part.title), style=f"bold {STYLES[part.tone]}")
        if part.table:
            console.print(_fitted(console, part.table))
        for lead, lines, tone in part.items:
            console.print(Text(_plain(lead), STYLES[tone]), "\n  ".join(map(_plain, lines)), soft_wrap=True)


def as_markdown(report: LabReport) -> str:
    blocks = []
    for number, part in enumerate(_parts(report)):
        blocks.append(f"{'##' if number else '#'} {_escaped(part.title)}")
        if part.table:
            heads, *rows = ([_escaped(text) for text in row] for row in _grid(part.table))
            rule = ["--:" if each in FIGURES else "---" for each in heads]
            blocks.append("\n".join(f"| {' | '.join(row)} |" for row in (heads, rule, *rows)))
        items = (
            f"- **{_escaped(lead)}** " + "\n  - ".join(map(_escaped, lines)) for lead, lines, _ in part.items
        )
        blocks.append("\n".join(items))
    return "\n\n".join(filter(None, blocks))


def _fitted(console: Console, lines: Sequence[dict[str, str]]) -> Table:
    """A narrow terminal does without the columns that matter least."""
    for left_out in range(len(DISPENSABLE) + 1):
        kept = [{head: line[head] for head in line if head not in DISPENSABLE[:left_out]} for line in lines]
        heads, *rows = _grid(kept)
        columns = (
            Column(each, justify="right" if each in FIGURES else "left", overflow="fold") for each in heads
        )
        table = Table(*columns, box=None, pad_edge=False, collapse_padding=True)
        for row in rows:
            table.add_row(*map(_plain, row))
        if console.measure(table, options=console.options.update_width(1000)).maximum <= console.width:
            break
    return table


def _plain(text: str) -> str:
    """On one line, with nothing that a terminal would obey."""
    return _CONTROL.sub(" ", text).strip()


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _plain(text))


def _grid(table: Sequence[dict[str, str]]) -> list[list[str]]:
    """The heads and then the rows, without the columns that are empty."""
    heads = [head for head in table[0] if any(row[head] for row in table)]
    return [heads, *([row[head] for head in heads] for row in table)]


def _parts(report: LabReport) -> Iterator[Part]:
    top = [Item(ask, [f"{each.words}. {each.detail}"], each.tone) for ask, each in report.replies.items()]
    yield Part(report.headline.words, top or [Item("To make some:", ["lab run"])], tone=report.headline.tone)
    if report.news:
        yield Part("What changed in the last week", _all_news(report.news))
    if report.machines:
        yield _machines(report)
    yield from map(_section, report.sections)


def _all_news(news: Sequence[Notice]) -> list[Item]:
    """Every alarm is told, however many there are."""
    told = max(TOLD, sum(each.alarm for each in news))
    rest = [Item(f"{len(news) - told:,} more", ["on the dashboard."])] if news[told:] else []
    return [*map(_news, news[:told]), *rest]


def _news(news: Notice) -> Item:
    lines = [f"{news.date}, {news.subject}: {news.text}", *news.notes, *news.suspects, news.next_step]
    return Item(
        f"{news.kind.capitalize()}:", [line for line in lines if line], "bad" if news.alarm else "plain"
    )


def _machines(report: LabReport) -> Part:
    table = [
        {
            "target": each.target,
            "machine": each.name,
            "state": each.state,
            "answers": each.tally,
            "last answer": each.answered_at and when(each.answered_at),
        }
        for each in report.machines
    ]
    items = [
        Item(f"{each.target} is unreachable:", [each.off.detail.removeprefix(f"{each.target}: ")], "warn")
        for each in report.machines
        if each.off
    ]
    return Part("Machines", items, table)


def _section(section: Section) -> Part:
    table = [_line(section, cell) for cells in section.rankings.values() for cell in cells]
    items = [
        Item("Published, not from this lab:", [f"{each.label}: {words}"]) for each, words in section.published
    ]
    notes = [Item("Note:", [section.note], "warn")] if section.note else []
    return Part(f"{section.name}: {' '.join(section.params)}".removesuffix(": "), items + notes, table)


def _line(section: Section, cell: CellState) -> dict[str, str]:
    row = cell.row
    return {
        "target": section.title((row.target, row.machine)),
        "variant": section.label(cell),
        "toolchain": row.toolchain,
        "answer": cell.answer,
        "kind": row.timing or "",
        "speed": f"{figure(cell.speed)} {row.unit or 'op'}s/s" if cell.speed else cell.work,
        "95% interval": cell.interval,
        "against": section.against(cell),
        "change": f"last run {day(row.started_at)}" if cell.series.stale else cell.trend,
    }
