"""What `lab explain` prints."""

from collections.abc import Iterable, Iterator

from retrobench.harness.analysis.explain import Experiment, Explanation, Fact, Judged
from retrobench.harness.display.terminal.console import terminal
from retrobench.harness.execution.plan import Cell

EFFECTS = {
    "this side": "AGREE, once this side is changed",
    "reference side": "AGREE, once the reference is changed",
    "both sides": "AGREE, once both are changed",
    "still differs": "changes an answer, but they still differ",
    "no effect": "no effect",
    "failed": "did not build or run",
}
SIDES = {"this side": "The same answer", "reference side": "The right answer", "neither": "Neither answer"}
FINDINGS = 5


def show_facts(facts: Iterable[Fact]) -> None:
    console = terminal()
    for line in _lines(facts):
        console.print(line, soft_wrap=True)


def _lines(facts: Iterable[Fact]) -> Iterator[str]:
    experiments: list[Experiment] = []
    for fact in facts:
        match fact:
            case Judged(cell, "reference", None):
                yield f"{_title(cell)} is the reference, so there is nothing to explain."
            case Judged(cell, answer, None):
                yield f"{_title(cell)}: {answer}, so there is nothing to explain."
            case Judged(cell, answer, difference):
                yield f"{_title(cell)}: {f'{answer}, but ' if answer else ''}{difference}"
            case Experiment():
                experiments.append(fact)
            case Explanation():
                yield from _table(experiments)
                yield from _evidence(fact)
                yield from _conclusion(fact, bool(experiments))
                yield ""


def _table(experiments: list[Experiment]) -> Iterator[str]:
    """A line that combines several changes is long, and is left to stick out."""
    yield ""
    single = [each for each in experiments if " and " not in each.cause]
    for each in experiments:
        cause = each.cause.ljust(max(len(other.cause) for other in single))
        how = each.how.ljust(max(len(other.how) for other in single))
        yield f"  {cause}  {how}  {EFFECTS[each.effect]}"
    if experiments:
        yield ""


def _evidence(explanation: Explanation) -> Iterator[str]:
    if explanation.reference_side:
        yield f"The reference's side was built on {_where(explanation.reference_side)}."
    for side, label in SIDES.items():
        if side in explanation.siding:
            yield f"{label} comes from {', '.join(map(_where, explanation.siding[side]))}."
    findings = explanation.findings
    if not explanation.sanitized:
        yield "The sanitizers were not tried: they need a build of this variant by GCC or clang on host."
    elif not findings:
        yield f"The sanitizers found nothing on {_where(explanation.sanitized)}."
    else:
        yield f"The sanitizers found undefined behaviour on {_where(explanation.sanitized)}:"
        yield from (f"  {finding}" for finding in findings[:FINDINGS])
        if len(findings) > FINDINGS:
            yield f"  and {len(findings) - FINDINGS:,} more"


def _conclusion(explanation: Explanation, rebuilt: bool) -> Iterator[str]:
    yield ""
    if explanation.causes:
        yield f"Cause: {' and '.join(explanation.causes)}. {' '.join(explanation.causes.values())}"
    else:
        yield "No change made them agree." if rebuilt else "No flags are known that could change this build."
        if explanation.findings:
            yield "Likely cause: undefined behaviour. Fix what the sanitizers found, and try again."
        elif explanation.unlike:
            yield "Suspect the maths library, or one of these differences, which no flag changes:"
            for name, (here, there) in explanation.unlike.items():
                yield f"  {name}: {here} here, {there} for the reference"
    if explanation.reference_is_outlier and explanation.causes:
        yield "The reference is the outlier: with that change it gives this side's answer."
    elif explanation.reference_is_outlier:
        yield "The reference is the outlier: several targets give this side's answer, and none gives its."
        if not explanation.reference_side:
            yield "So the machine is not the cause. The source has a bug, or the right answer is out of date."


def _title(cell: Cell) -> str:
    return f"{cell} with {cell.params.text}" if cell.params.values else str(cell)


def _where(cell: Cell) -> str:
    return f"{cell.target} ({cell.toolchain})"
