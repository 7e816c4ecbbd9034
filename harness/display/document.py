"""Titled parts with a table and a list, written for the terminal or as Markdown. Users' text stays text."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

STYLES = {"good": "green", "warn": "yellow", "bad": "bold red", "plain": ""}

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&#$]")


class ListItem(NamedTuple):
    lead: str
    lines: Sequence[str]  # the first goes beside the lead; one with line breaks, such as a log, keeps them
    tone: str = "plain"


class Grid(NamedTuple):
    rows: Sequence[dict[str, str]]  # by heading; a column that no row fills is left out
    figures: Sequence[str] = ()  # the columns that are set to the right
    dispensable: Sequence[str] = ()  # those that a narrow terminal does without, in this order
    tones: Sequence[str] = ()  # of each row's last column


class DocumentPart(NamedTuple):
    title: str
    items: Sequence[ListItem] = ()
    grid: Grid | None = None  # it stands above the items
    tone: str = "plain"


def show(console: Console, parts: Iterable[DocumentPart]) -> None:
    for number, part in enumerate(parts):
        title = "\n" * bool(number) + _one_line(part.title)
        console.print(title, style=f"bold {STYLES[part.tone]}", soft_wrap=True)
        if part.grid:
            console.print(_fitted(console, part.grid))
        for lead, lines, tone in part.items:
            text = "\n  ".join("\n  ".join(_log_lines(line)) for line in lines)
            console.print(Text(_one_line(lead), STYLES[tone]), text, soft_wrap=True)


def as_markdown(parts: Iterable[DocumentPart], first: str = "#", rest: str = "##") -> str:
    blocks = []
    for number, part in enumerate(parts):
        blocks.append(f"{rest if number else first} {_escaped(part.title)}")
        if part.grid:
            heads, *rows = ([_escaped(text) for text in row] for row in _filled(part.grid.rows))
            rule = ["--:" if each in part.grid.figures else "---" for each in heads]
            blocks.append("\n".join(f"| {' | '.join(row)} |" for row in (heads, rule, *rows)))
        blocks.append("\n".join(map(_markdown_item, part.items)))
    return "\n\n".join(filter(None, blocks))


def _markdown_item(item: ListItem) -> str:
    text = f"- **{_escaped(item.lead)}**"
    for number, line in enumerate(item.lines):
        log = _log_lines(line)
        if len(log) > 1:
            fence = "`" * max(len(run) + 1 for run in ["``", *re.findall("`+", line)])
            text += "".join(f"\n  {each}" for each in (fence, *log, fence))
        else:
            text += f"\n  - {_escaped(line)}" if number else f" {_escaped(line)}"
    return text


def _fitted(console: Console, grid: Grid) -> Table:
    for left_out in range(len(grid.dispensable) + 1):
        dropped = grid.dispensable[:left_out]
        heads, *rows = _filled(
            [{head: row[head] for head in row if head not in dropped} for row in grid.rows]
        )
        columns = [
            Column(head, justify="right" if head in grid.figures else "left", overflow="fold")
            for head in heads
        ]
        table = Table(*columns, box=None, pad_edge=False, collapse_padding=True)
        widths = [max(map(len, column)) + 1 for column in zip(heads, *rows, strict=True)]
        if sum(widths) - 1 <= console.width:
            break
    for number, row in enumerate(rows):
        texts = [Text(_one_line(text)) for text in row]
        if grid.tones:
            texts[-1].stylize(STYLES[grid.tones[number]])
        table.add_row(*texts)
    return table


def _filled(rows: Sequence[dict[str, str]]) -> list[list[str]]:
    """The headings and then the rows, without the columns that are empty."""
    heads = [head for head in rows[0] if any(row[head] for row in rows)]
    return [heads, *([row[head] for head in heads] for row in rows)]


def _log_lines(text: str) -> list[str]:
    """With nothing that a terminal would obey."""
    return [_CONTROL.sub(" ", line.expandtabs()).rstrip() for line in text.strip().split("\n")]


def _one_line(text: str) -> str:
    return _CONTROL.sub(" ", text).strip()


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _one_line(text))
