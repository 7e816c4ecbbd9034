"""Finding why a cell's answer differs from the right one, by changing one thing at a time on both sides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from retrobench.harness.analysis.explain_builds import Contestant, Result, witnesses
from retrobench.harness.analysis.explain_patterns import pattern
from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import TimedOut
from retrobench.harness.execution import verify
from retrobench.harness.execution.judge import Judge, Produced
from retrobench.harness.execution.plan import Cell
from retrobench.harness.execution.rebuilds import RightAnswer, right_answer
from retrobench.harness.execution.reference_target import reference_cell
from retrobench.harness.model.dialect import Change

# Of a change: which side it had to be made on for the two to agree, or else what it did.
Effect = Literal["this side", "reference side", "both sides", "still differs", "no effect", "failed"]
AGREEING = ("this side", "reference side", "both sides")

UNSTEADY = (
    "The same build of {cell} gives another answer each time. If it prints a time or the like, name that "
    "line in ignore_lines. Otherwise look for a seed from the clock, an address, or memory that is never set."
)


@dataclass(frozen=True)
class Judged:
    """The cell as it stands."""

    cell: Cell
    answer: str | None  # as in a row, if it is right
    difference: str | None  # also for an answer that is in tolerance


@dataclass(frozen=True)
class Experiment:
    cause: str
    how: str
    effect: Effect


@dataclass(frozen=True)
class Explanation:
    causes: dict[str, str]  # with the advice on each; several, if no one change was enough
    reference_is_outlier: bool = False
    reference_side: Cell | None = None  # the build that was changed for the reference
    siding: dict[str, list[Cell]] = field(default_factory=dict)  # by "this side", "reference side", "neither"
    sanitized: Cell | None = None  # the cell that the sanitizers ran
    findings: Sequence[str] = ()  # theirs
    unlike: dict[str, tuple[str, str]] = field(default_factory=dict)  # traits: here, then the reference's


Fact = Judged | Experiment | Explanation


def explain(lab: Lab, cell: Cell) -> Iterator[Fact]:
    """A cell with the very bits of the right answer gives `Judged` alone."""
    due = right_answer(lab, cell)
    subject = Contestant(lab, cell, due)
    trial, result = subject.trial, subject.result
    if isinstance(result, TimedOut):  # each of a dozen more builds might take as long
        raise result
    if trial.error and isinstance(result, Produced):
        lacks_a_file = len(result.files) < len(cell.benchmark.config.outputs)
        if lacks_a_file or not trial.judge.fault(result):  # the mismatch is not in the answer's values
            raise trial.error
    answer, difference = None, str(trial.error) if trial.error else None
    if not trial.error and isinstance(result, Produced):
        answer = trial.answer
        agree_with = cell.benchmark.config.agree_with
        if answer == "bit-exact" and agree_with and cell == reference_cell(lab, cell, agree_with):
            answer = "reference"
        if answer == "in tolerance":
            difference = verify.difference(result.joined, trial.judge.expected.joined, due.workload.layout)
    yield Judged(cell, answer, difference)
    if difference:
        yield from _Inquiry(lab, subject, due, to_the_bit=answer is not None).facts()


class _Inquiry:
    def __init__(self, lab: Lab, subject: Contestant, due: RightAnswer, to_the_bit: bool) -> None:
        self._lab, self._subject, self._due, self._to_the_bit = lab, subject, due, to_the_bit
        self._right = subject.trial.judge.expected
        self._witnesses = witnesses(lab, subject.cell, due)
        self._reference = self._reference_side()

    def facts(self) -> Iterator[Fact]:
        subject, reference = self._subject, self._reference
        unsteady = None if subject.is_steady() else subject
        if reference and not self._agree(reference.result, self._right):
            unsteady = reference
        if unsteady:
            causes = {"an answer that changes from run to run": UNSTEADY.format(cell=unsteady.cell)}
            yield self._with_sanitizers(Explanation(causes))
            return
        changes = self._changes()
        effects = self._try([[change] for change in changes])
        for change, effect in zip(changes, effects, strict=True):
            yield Experiment(change.cause, self._as_made(change, effect).how, effect)
        helped = [
            ([each], effect) for each, effect in zip(changes, effects, strict=True) if effect in AGREEING
        ]
        if not helped:
            usable = [each for each, effect in zip(changes, effects, strict=True) if effect != "failed"]
            helped = self._combine(usable)
            for together, effect in helped:
                hows = " ".join(self._as_made(each, effect).how for each in together)
                yield Experiment(" and ".join(each.cause for each in together), hows, effect)
        yield self._with_sanitizers(self._conclude(*helped[0]) if helped else self._conclude([], "no effect"))

    def _reference_side(self) -> Contestant | None:
        """The reference cell. For an answer from a file or from Python, a build that gives it stands in."""
        cell = self._subject.cell
        config = cell.benchmark.config
        if config.agree_with:
            reference = reference_cell(self._lab, cell, config.agree_with)
            known = [each for each in (self._subject, *self._witnesses) if each.cell == reference]
            return known[0] if known else Contestant(self._lab, reference, self._due)
        right = [each for each in self._witnesses if self._agree(each.result, self._right)]
        return right[0] if right and not config.check else None

    def _changes(self) -> list[Change]:
        """This side's, and among them those that only the other's compiler has."""
        own = list(self._subject.changes)
        theirs = self._reference.changes if self._reference and own else ()
        for at, change in enumerate(theirs):
            if all(each.cause != change.cause for each in own):
                own.insert(at, change)
        return own

    def _try(self, sets: Sequence[Sequence[Change]]) -> list[Effect]:
        ours = self._results(self._subject, sets)
        theirs = self._results(self._reference, sets) if self._reference else [self._right] * len(sets)
        return [self._effect(*pair) for pair in zip(ours, theirs, strict=True)]

    def _results(self, side: Contestant, sets: Sequence[Sequence[Change]]) -> list[Result]:
        translated = [[self._for_side(side, change) for change in changes] for changes in sets]
        return side.results_with([list(filter(None, changes)) for changes in translated]) if sets else []

    def _for_side(self, side: Contestant, change: Change) -> Change | None:
        """The same change in that side's dialect. A cause may have several, as char has two signs."""
        if change in side.changes:
            return change
        rivals = [each for each in self._subject.changes if each.cause == change.cause] or [change]
        own = [each for each in side.changes if each.cause == change.cause]
        return own[rivals.index(change)] if own else None

    def _as_made(self, change: Change, effect: Effect) -> Change:
        """With the flags of the side that needed it."""
        if effect == "reference side" and self._reference:
            return self._for_side(self._reference, change) or change
        return change

    def _effect(self, ours: Result, theirs: Result) -> Effect:
        before = self._subject.result
        if self._agree(ours, self._right):
            return "this side"
        if self._reference and self._agree(before, theirs):
            return "reference side"
        if self._reference and self._agree(ours, theirs):
            return "both sides"
        if not isinstance(ours, Produced):
            return "no effect" if type(ours) is type(before) else "failed"
        if not isinstance(theirs, Produced):
            return "failed"
        theirs_before = self._reference.result if self._reference else self._right
        return "no effect" if (ours, theirs) == (before, theirs_before) else "still differs"

    def _combine(self, changes: Sequence[Change]) -> list[tuple[list[Change], Effect]]:
        """Make every change at once. If that is enough, take back each one that is not needed."""
        firsts = {change.cause: change for change in reversed(changes)}
        needed = [change for change in changes if firsts[change.cause] is change]
        if len(needed) < 2:
            return []
        (effect,) = self._try([needed])
        if effect not in AGREEING:
            return []
        for change in reversed(needed):
            rest = [each for each in needed if each is not change]
            (without,) = self._try([rest])
            if without in AGREEING:
                needed, effect = rest, without
        return [(needed, effect)]

    def _conclude(self, changes: Sequence[Change], effect: Effect) -> Explanation:
        subject, reference = self._subject, self._reference
        causes = {change.cause: self._as_made(change, effect).advice for change in changes}
        if not causes and isinstance(subject.result, Produced) and not subject.cell.benchmark.config.check:
            causes = dict(filter(None, [pattern(subject.result, self._right)]))
        siding = self._siding()
        if causes:
            outlier = effect == "reference side" and not all(change.neutral for change in changes)
        else:
            targets = {each.target for each in [subject.cell, *siding.get("this side", [])]}
            on_its_own_target = not reference or reference.cell.target in targets
            outlier = len(targets) > 1 and on_its_own_target and "reference side" not in siding
        unlike = {}
        if reference and not causes:
            pairs = {name: (own, reference.traits.get(name, own)) for name, own in subject.traits.items()}
            unlike = {name: (own, other) for name, (own, other) in pairs.items() if own != other}
        outlier = outlier and not subject.cell.benchmark.config.check
        return Explanation(causes, outlier, reference.cell if reference else None, siding, unlike=unlike)

    def _siding(self) -> dict[str, list[Cell]]:
        """Whose answer each of the other builds gives. The reference cell is no witness for itself."""
        siding: dict[str, list[Cell]] = {}
        for each in self._witnesses:
            if each is self._reference and self._subject.cell.benchmark.config.agree_with:
                continue
            if self._agree(each.result, self._right):
                side = "reference side"
            else:
                same = isinstance(each.result, Produced) and each.result == self._subject.result
                side = "this side" if same else "neither"
            siding.setdefault(side, []).append(each.cell)
        return siding

    def _with_sanitizers(self, explanation: Explanation) -> Explanation:
        """With the first build on this machine that can run them."""
        for each in (self._subject, *self._witnesses):
            driver = self._lab.driver(each.cell.target)
            findings = each.sanitized() if driver.timing == "measured" and not driver.remote else None
            if findings is not None:
                return replace(explanation, sanitized=each.cell, findings=findings)
        return explanation

    def _agree(self, got: Result, right: Result) -> bool:
        if not (isinstance(got, Produced) and isinstance(right, Produced)):
            return False
        if self._to_the_bit:
            return got.joined == right.joined
        workload = replace(self._due.workload, expected=right.output, files=right.files)
        return Judge(self._subject.cell, workload, is_reference=False).fault(got) is None
