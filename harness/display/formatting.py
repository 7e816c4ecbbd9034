"""Figures, dates and changes of speed, written the same way everywhere."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from retrobench.harness.config.bench_file import Published
from retrobench.harness.config.params import sets_of
from retrobench.harness.model.cell import CellKey
from retrobench.harness.results.row import Row
from retrobench.harness.system.git import short

if TYPE_CHECKING:  # it brings pandas, which `lab run` does not need for its tables
    from retrobench.harness.analysis.series import Edit, Measure, Series, SpeedChange


def figure(value: float | None) -> str:
    """Whole with commas from 100 up; three significant digits below."""
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def answer(row: Row) -> str:
    if row.status != "ok":
        return row.status
    return "bit-exact" if row.bit_exact else "in tolerance"


def per_op(total: int | None, row: Row) -> float | None:
    return total / row.ops if total is not None and row.ops else None


def ratio(row: Row | None, other: Row | None) -> str:
    if row and other and row.ops_per_sec and other.ops_per_sec:
        return f"{figure(row.ops_per_sec / other.ops_per_sec)}x"
    return ""


def published_figures(published: Published, unit: str) -> str:
    parts = (
        published.ops_per_sec and f"{figure(published.ops_per_sec)} {unit}s a second",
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


def describe(series: Series, step: SpeedChange) -> str:
    """For example: 10.2% slower: 1.00 ms to 1.10 ms per step (measured), between commits 1a2b and 3c4d."""
    text = f"{how_much(step.ratio)} {step.verdict}"
    if step.ratio == 1:
        text = f"{step.verdict} by its instruction count alone"
    before, after = amounts(step.before, step.after, series.measure)
    unit, timing = series.text("unit", step.row) or "op", series.text("timing", step.row)
    text += f"{', gradually' * step.drift}: {before} to {after} per {unit} ({timing})"
    old, new = (short(series.text("commit", row)) for row in (step.previous, step.row))
    if step.drift:
        return f"{text}, from about commit {old}." if old else f"{text}."
    if old and new:
        return f"{text}, within commit {new}." if old == new else f"{text}, between commits {old} and {new}."
    return f"{text}."


def describe_edit(edit: Edit) -> str:
    if edit.what == "reference output":
        return "The reference output changed."
    return f"The {edit.what} changed from {edit.before} to {edit.after}."


def how_much(ratio: float) -> str:
    """How many times longer the slower of the two takes, as a percentage while that is small."""
    ratio = max(ratio, 1 / ratio)
    if ratio >= 2:
        return f"{figure(ratio)}x"
    return f"{(ratio - 1) * 100:.3g}%" if ratio > 1.00001 else "a little"


def amounts(old: float, new: float, measure: Measure) -> tuple[str, str]:
    """Two costs in one unit. Counts get as many places as it takes to tell them apart."""
    if measure == "seconds":
        units = ((1, "s"), (1e3, "ms"), (1e6, "us"))
        scale, unit = next((each for each in units if min(old, new) * each[0] >= 1), (1e9, "ns"))
        return f"{figure(old * scale)} {unit}", f"{figure(new * scale)} {unit}"
    places = 0 if old % 1 == new % 1 == 0 else 1
    while old != new and round(old, places) == round(new, places):
        places += 1
    return f"{old:,.{places}f} {measure}", f"{new:,.{places}f} {measure}"


def bisect_hint(key: CellKey, *commits: str) -> str:
    sets = [word for each in sets_of(key.params) for word in ("--set", each)]
    cell = [key.benchmark, "-v", key.variant, "-t", key.target, "-c", key.toolchain, *sets]
    return f"To find the commit: lab bisect {shlex.join([*cell, *commits])}"
