"""Figures, dates and changes of speed, written the same way everywhere."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection
from typing import TYPE_CHECKING

from retrobench.harness.config.bench_file import BenchFile, Published
from retrobench.harness.config.params import sets_of
from retrobench.harness.model.cell import CellKey
from retrobench.harness.results.row import Row
from retrobench.harness.system.git import short

if TYPE_CHECKING:  # it brings pandas, which `lab run` does not need for its tables
    from retrobench.harness.analysis.commits import Span, Suspects
    from retrobench.harness.analysis.exact import Count
    from retrobench.harness.analysis.series import Edit, Measure, Series, SpeedChange

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def figure(value: float | None) -> str:
    """Whole with commas from 100 up; three significant digits below."""
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def answer(row: Row) -> str:
    if row.status != "ok":
        return row.status
    return row.answer or "unchecked"


def per_op(total: int | None, row: Row) -> float | None:
    return total / row.ops if total is not None and row.ops else None


def ratio(row: Row | None, other: Row | None) -> str:
    if row and other and row.ops_per_sec and other.ops_per_sec and row.unit == other.unit:
        return f"{figure(row.ops_per_sec / other.ops_per_sec)}x"
    return ""


def published_in(units: Collection[str], config: BenchFile) -> list[Published]:
    """The figures from elsewhere that are in one of these units. Each names its own."""
    usual = config.unit or max(units, default="")
    named = (each.model_copy(update={"unit": each.unit or usual}) for each in config.published)
    return [each for each in named if each.unit in units]


def published_figures(published: Published) -> str:
    parts = (
        published.ops_per_sec and f"{figure(published.ops_per_sec)} {published.unit}s a second",
        published.cycles_per_op and f"{figure(published.cycles_per_op)} cycles each",
        published.ratio and f"{published.ratio:g}x",
        published.accuracy and f"{published.accuracy:.1%} accuracy",
    )
    return ", ".join(part for part in parts if part)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def when(moment: object) -> str:
    """From ISO 8601 in UTC, or from anything that prints as it."""
    return f"{str(moment)[:16].replace('T', ' ')} UTC"


def day(moment: object) -> str:
    return str(moment)[:10]


def size(row: Row) -> int:
    """Code and data, in bytes; 0 where the row does not say."""
    return (row.code_bytes or 0) + (row.data_bytes or 0)


def self_reported(row: Row) -> str:
    """The row's metrics. An emulated program reads the emulator's clock, so its figures are no speed."""
    if not row.metrics:
        return ""
    if row.timing == "measured":
        return f"{row.metrics} (self-reported)"
    return f"{row.metrics} (self-reported under an emulator: not the machine's speed)"


def describe(series: Series, step: SpeedChange) -> str:
    """For example: 10.2% slower: 1.00 ms to 1.10 ms per step (measured)."""
    unit, timing = series.text("unit", step.row) or "op", series.text("timing", step.row)
    before, after = amounts(step.before, step.after, series.measure)
    text = f"{pace(step.ratio)}{', gradually' * step.drift}: {before} to {after} per {unit} ({timing})."
    old, new = series.columns.count(step.previous), series.columns.count(step.row)
    if not series.exact or old.ops != new.ops:
        return text
    exact = difference(old, new)
    if new.ops > 1:
        exact += f" in {counted(new.ops, unit)}"
    return f"{exact} ({timing})." if is_tiny(step.ratio) else f"{exact}, {text}"


def difference(old: Count, new: Count) -> str:
    """Between two exact counts of the same number of ops. For example: +2 cycles."""
    more, noun = new.cycles - old.cycles, "cycle"
    if not (more and old.cycles and new.cycles) and old.instructions and new.instructions:
        more, noun = new.instructions - old.instructions, "instruction"
    return f"{more:+,} {noun}{'s' * (abs(more) != 1)}"


def is_tiny(ratio: float) -> bool:
    """Under 0.1%, a count says more than a percentage does."""
    return abs(ratio - 1) < 0.001


def describe_edit(edit: Edit) -> str:
    if edit.what == "reference output":
        return "The reference output changed."
    if edit.what == "workload":
        return "The benchmark's input, data or arguments changed."
    if edit.what == "emulator":
        before, after = (each or "an unrecorded one" for each in (edit.before, edit.after))
        return f"The emulator changed from {before} to {after}, so a new level starts."
    return f"The {edit.what} changed from {edit.before} to {edit.after}."


def pace(ratio: float) -> str:
    """New time over old, in words: 3% faster, 1.50x as fast, 50% slower, 2.00x as slow."""
    if ratio < 1 / 1.1:
        return f"{figure(1 / ratio)}x as fast"
    if ratio >= 1.995:
        return f"{figure(ratio)}x as slow"
    return f"{how_much(ratio)} {'faster' if ratio < 1 else 'slower'}"


def how_much(ratio: float) -> str:
    """How many times longer the slower of the two takes, as a percentage while that is small."""
    ratio = max(ratio, 1 / ratio)
    if ratio >= 1.995:
        return f"{figure(ratio)}x"
    return f"{(ratio - 1) * 100:.3g}%" if ratio > 1.00001 else "a little"


def describe_span(span: Span, suspects: Suspects) -> str:
    good, bad = short(span.good), short(span.bad)
    if suspects.other_branch:
        return f"The runs are on different branches, at {good} and then {bad}, so no commit is blamed."
    return f"Within commit {bad}." if good == bad else f"Between commits {good} and {bad}."


def amounts(old: float, new: float, measure: Measure) -> tuple[str, str]:
    """Two costs in one unit. Counts get as many places as it takes to tell them apart."""
    if measure == "seconds":
        units = ((1, "s"), (1e3, "ms"), (1e6, "us"))
        fitting = [(scale, unit) for scale, unit in units if min(old, new) * scale >= 1]
        scale, unit = fitting[0] if fitting else (1e9, "ns")
        return f"{figure(old * scale)} {unit}", f"{figure(new * scale)} {unit}"
    places = 0 if old % 1 == new % 1 == 0 else 1
    while old != new and round(old, places) == round(new, places):
        places += 1
    return f"{old:,.{places}f} {measure}", f"{new:,.{places}f} {measure}"


def amount(cost: float, measure: Measure) -> str:
    return amounts(cost, cost, measure)[0] if measure == "seconds" or cost < 100 else f"{cost:,.0f} {measure}"


def bisect_hint(key: CellKey, span: Span | None = None) -> str:
    try:
        sets = [word for each in sets_of(key.params) for word in ("--set", each)]
    except ValueError:  # params that were retyped, and no longer split into words
        return ""
    commits = ["--good", span.good[:10], "--bad", span.bad[:10]] if span and span.hashes else []
    cell = [key.benchmark, "-v", key.variant, "-t", key.target, "-c", key.toolchain, *sets]
    return f"To find the commit: lab bisect {shlex.join([*cell, *commits])}"
