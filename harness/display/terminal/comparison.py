"""Comparisons, for the terminal and as JSON."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from rich.console import Console
from rich.table import Table
from rich.text import Text

from retrobench.harness.analysis.comparison import Comparison, Side
from retrobench.harness.display.formatting import amounts, describe_edit, how_much

STYLES = {"slower": "bold red", "wrong": "bold red", "faster": "green", "inconclusive": "yellow"}


def show(console: Console, comparisons: Sequence[Comparison]) -> None:
    for title, alike in groupby(sorted(comparisons, key=_title), _title):
        console.print(title, style="bold", soft_wrap=True)
        _show_group(console, list(alike))
        console.print()
    counts = Counter(each.verdict for each in comparisons)
    console.print(", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items())) + ".")
    if any(each.interval for each in comparisons):
        console.print("The change is in time for one op. Its interval holds 99.9%.", style="dim")
    if any(each.interval and each.verdict == "inconclusive" for each in comparisons):
        console.print("Inconclusive means that noise could explain it. To learn more, repeat: lab run")


def as_json(comparison: Comparison) -> dict[str, object]:
    def side(own: Side, cost: float) -> dict[str, object]:
        texts = {name: own.text(name) for name in ("run_id", "commit", "status", "timing", "unit")}
        return {**own.series.key._asdict(), **texts, "per_op": cost or None}

    return {
        "old": side(comparison.old, comparison.before),
        "new": side(comparison.new, comparison.after),
        "verdict": comparison.verdict,
        "measure": comparison.measure,
        "ratio": comparison.ratio,
        "interval": comparison.interval,
        "notes": _notes(comparison),
    }


def _show_group(console: Console, comparisons: list[Comparison]) -> None:
    table = Table(box=None, pad_edge=False, collapse_padding=True)
    for title in ("variant", "toolchain", "old", "new", "change", "verdict"):
        table.add_column(title, justify="right" if title in ("old", "new") else "left", overflow="fold")
    notes: dict[str, list[str]] = {}
    for each in comparisons:
        variant, toolchain = _both(each, "variant"), _both(each, "toolchain")
        costs = amounts(each.before, each.after, each.measure) if each.measure else ("", "")
        table.add_row(
            variant, toolchain, *costs, _change(each), Text(each.verdict, STYLES.get(each.verdict, ""))
        )
        for note in _notes(each):
            notes.setdefault(note, []).append(f"{variant} ({toolchain})")
    console.print(table)
    for note, cells in notes.items():
        console.print(f"{', '.join(cells)}: {note}", soft_wrap=True)


def _title(comparison: Comparison) -> str:
    key, sides = comparison.new.series.key, (comparison.old, comparison.new)
    timing = _arrow(*(side.text("timing") for side in sides))
    kind = f": {timing}, per {comparison.old.text('unit') or comparison.new.text('unit') or 'op'}"
    where = f"{_both(comparison, 'target')} ({_both(comparison, 'machine')})"
    return f"{key.benchmark} ({key.params}) on {where}{kind if timing else ''}"


def _both(comparison: Comparison, field: str) -> str:
    return _arrow(getattr(comparison.old.series.key, field), getattr(comparison.new.series.key, field))


def _arrow(*names: str) -> str:
    return " -> ".join(dict.fromkeys(filter(None, names)))


def _change(comparison: Comparison) -> str:
    if not (ratio := comparison.ratio):
        return ""
    if comparison.interval:
        low, high = comparison.interval
        form = ".3g" if ratio < 0.1 else ".2f"
        return f"{ratio:{form}}x ({low:{form}} to {high:{form}})"
    if ratio == 1:
        return "none"
    old, new = comparison.old.count, comparison.new.count
    more = getattr(new, str(comparison.measure)) - getattr(old, str(comparison.measure))
    return f"{more:+,} in all ({how_much(ratio)})" if old.ops == new.ops else how_much(ratio)


def _notes(comparison: Comparison) -> list[str]:
    """Two different cells are expected to differ in compiler and flags."""
    one_cell = comparison.old.series is comparison.new.series
    edits = [each for each in comparison.edits if one_cell or each.what == "reference output"]
    return [*filter(None, [comparison.why]), *map(describe_edit, edits)]
