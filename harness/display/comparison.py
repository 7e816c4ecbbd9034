"""What `lab compare` prints: text, Markdown or JSON."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

import click

from retrobench.harness.analysis.comparison import Comparison, Side
from retrobench.harness.analysis.filtering import params_order, settings_of
from retrobench.harness.analysis.gaps import Gap
from retrobench.harness.analysis.state import UNCOMPARED
from retrobench.harness.display import document
from retrobench.harness.display.document import DocumentPart, Grid, ListItem
from retrobench.harness.display.formatting import (
    amounts,
    answer,
    describe_edit,
    difference,
    is_tiny,
    pace,
    size,
)
from retrobench.harness.display.rows import grouped
from retrobench.harness.display.terminal.console import terminal
from retrobench.harness.results.row import SILENT
from retrobench.harness.system.git import short

TONES = {"slower": "bad", "wrong": "bad", "faster": "good", "inconclusive": "warn"}


def print_comparisons(
    comparisons: Sequence[Comparison], form: str = "text", gaps: Sequence[Gap] = ()
) -> None:
    left_out = list({gap.text: gap for gap in gaps}.values())
    if form == "json":
        for gap in left_out:
            click.echo(gap.text, err=True)
        click.echo(json.dumps([_as_json(each) for each in comparisons], indent=2))
    elif form == "markdown":
        *tables, summary = _parts(comparisons, left_out)
        click.echo(document.as_markdown([summary, *tables], "###", "####"))
    else:
        document.show(terminal(), _parts(comparisons, left_out))


def _as_json(comparison: Comparison) -> dict[str, object]:
    def side(own: Side, cost: float) -> dict[str, object]:
        texts = {
            name: own.text(name) for name in ("run_id", "commit", "status", "timing", "unit", "emulator")
        }
        values = {name: getattr(own.row, name) for name in ("answer", "code_bytes", "data_bytes")}
        return {**own.series.key._asdict(), **texts, **values, "per_op": cost or None}

    return {
        "old": side(comparison.old, comparison.before),
        "new": side(comparison.new, comparison.after),
        "verdict": comparison.verdict,
        "measure": comparison.measure,
        "ratio": comparison.ratio,
        "interval": comparison.interval,
        "notes": _notes(comparison),
    }


def _parts(comparisons: Sequence[Comparison], left_out: Sequence[Gap]) -> Iterator[DocumentPart]:
    for alike in grouped(sorted(comparisons, key=_order), _title).values():
        yield _table(alike)
    yield _summary(comparisons, left_out)


def _table(alike: Sequence[Comparison]) -> DocumentPart:
    """The parameters that all share go in the title, and a swept one beside the variant."""
    settings = [settings_of(each.new.series.key.params) for each in alike]
    shared = [word for word in settings[0] if all(word in other for other in settings)]
    lines = []
    notes: dict[str, list[str]] = {}
    for comparison, own in zip(alike, settings, strict=True):
        variant = " ".join([_both(comparison, "variant"), *(word for word in own if word not in shared)])
        lines.append(_line(comparison, variant))
        for note in _notes(comparison):
            notes.setdefault(note, []).append(f"{variant} ({_both(comparison, 'toolchain')})")
    tones = [TONES.get(each.verdict, "plain") for each in alike]
    items = [ListItem(f"{', '.join(cells)}:", [note]) for note, cells in notes.items()]
    grid = Grid(lines, ("old", "new"), ("old", "interval", "new"), tones)
    return DocumentPart(_title(alike[0], " ".join(shared)), items, grid)


def _summary(comparisons: Sequence[Comparison], left_out: Sequence[Gap]) -> DocumentPart:
    counts = Counter(each.verdict for each in comparisons)
    title = ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))
    if not any(each.measure or each.verdict == "wrong" for each in comparisons):
        title = "No speeds could be compared"
    items = [ListItem("Missing:", [gap.text], "warn") for gap in left_out if gap.status != 1]
    items += [ListItem("New answer:", [gap.text], "bad") for gap in left_out if gap.status == 1]
    unchecked = sum(answer(each.new.row) in UNCOMPARED for each in comparisons)
    if unchecked:
        items.append(ListItem("Not compared:", [f"{unchecked} of these {len(comparisons)} answers."], "warn"))
    if any(each.new_answer for each in comparisons):
        items.append(ListItem("New answer:", ["a reference target's answer has changed."], "bad"))
    if any(each.interval for each in comparisons):
        items.append(ListItem("Interval:", ["new time over old, for one op, at 99.9%."]))
    if any(each.interval and each.verdict == "inconclusive" for each in comparisons):
        items.append(ListItem("Inconclusive:", ["noise could explain it. To learn more, run it again."]))
    return DocumentPart(f"{title}.", items)


def _line(comparison: Comparison, variant: str) -> dict[str, str]:
    measure = comparison.measure
    old, new = amounts(comparison.before, comparison.after, measure) if measure else ("", "")
    return {
        "variant": variant,
        "toolchain": _both(comparison, "toolchain"),
        "answer": answer(comparison.new.row),
        "old": old,
        "new": new,
        "change": _change(comparison),
        "interval": "{:.3g} to {:.3g}".format(*comparison.interval) if comparison.interval else "",
        "bytes": _size(comparison),
        "verdict": comparison.verdict,
    }


def _order(comparison: Comparison) -> tuple[object, ...]:
    key = comparison.new.series.key
    return key.benchmark, key.target, params_order(key.params)


def _title(comparison: Comparison, params: str = "") -> str:
    key, sides = comparison.new.series.key, (comparison.old, comparison.new)
    timing = _arrow(*(side.text("timing") for side in sides))
    kind = f": {timing}, per {comparison.old.text('unit') or comparison.new.text('unit') or 'op'}"
    where = f"{_both(comparison, 'target')} ({_both(comparison, 'machine')})"
    what = f"{key.benchmark} ({params})" if params else key.benchmark
    return f"{what} on {where}{kind if timing else ''}"


def _both(comparison: Comparison, field: str) -> str:
    return _arrow(getattr(comparison.old.series.key, field), getattr(comparison.new.series.key, field))


def _arrow(*names: str) -> str:
    return " -> ".join(dict.fromkeys(filter(None, names)))


def _change(comparison: Comparison) -> str:
    ratio, old, new = comparison.ratio, comparison.old.count, comparison.new.count
    if not ratio:
        return ""
    if ratio == 1 and comparison.verdict == "same":
        return "none"
    if comparison.interval:  # "slower" and "faster" are kept for the verdict
        return pace(ratio) if abs(ratio - 1) > 0.1 and comparison.verdict in TONES else f"{ratio - 1:+.1%}"
    return difference(old, new) if is_tiny(ratio) and old.ops == new.ops else pace(ratio)


def _size(comparison: Comparison) -> str:
    old, new = size(comparison.old.row), size(comparison.new.row)
    if not new:
        return ""
    return f"{new:,} ({new - old:+,})" if old and old != new else f"{new:,}"


def _notes(comparison: Comparison) -> list[str]:
    """Two different cells are expected to differ in compiler and flags."""
    new = comparison.new
    one_cell = comparison.old.series is new.series
    edits = [each for each in comparison.edits if one_cell or each.what == "reference output"]
    why = new.row.detail if comparison.verdict == "wrong" and new.row.detail else comparison.why
    notes = [why, *map(describe_edit, edits)]
    commits = comparison.old.text("commit"), new.text("commit")
    if not one_cell and all(commits) and commits[0] != commits[1]:
        notes.append("They ran at different commits: {} and {}.".format(*map(short, commits)))
    latest_try = new.series.text("status", new.series.rows[-1])
    if latest_try in SILENT:
        notes.append(f"Its latest try was {latest_try}, so these are earlier runs.")
    return [note for note in notes if note]
