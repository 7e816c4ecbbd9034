"""Changes of speed, in words."""

import shlex

from retrobench.harness.analysis.series import Edit, Measure, Series, Step
from retrobench.harness.config.params import sets_of
from retrobench.harness.display.formatting import figure
from retrobench.harness.model.cell import CellKey
from retrobench.harness.system.git import short


def describe(series: Series, step: Step) -> str:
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
