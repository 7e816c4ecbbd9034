"""Finding the flags that give the fastest build with the right answer."""

import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from retrobench.harness.analysis.tune_search import Chosen, FlagSearch, flags_of
from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import BuildFailed, CellError, Mismatch, UsageError
from retrobench.harness.execution.plan import Cell
from retrobench.harness.execution.rebuilds import Rebuilder, rebuilding, right_answer
from retrobench.harness.execution.record import NOTHING_COMPARED
from retrobench.harness.execution.sampling import SAMPLES, Sampler, median_interval
from retrobench.harness.execution.trial import Trial
from retrobench.harness.model.dialect import Dialect
from retrobench.harness.model.job import Program

LEAST_COUNTED_GAIN = 0.002  # a flag that gives less is not worth its place in lab.toml
LEAST_MEASURED_GAIN = 0.02  # a new binary's layout alone can move its time by about this much
GLANCE = 2  # samples that decide whether a build deserves more
CONFIRMING = 15  # fresh samples of the winner: their median's interval then ignores three at each end
PATIENCE = 10  # a build that takes this many times as long as the untuned one is stopped


@dataclass(frozen=True)
class Standing:
    """How the search is going."""

    builds: int
    flags: Sequence[str]  # the best so far
    speedup: float


@dataclass(frozen=True)
class Tuned:
    flags: Sequence[str]  # to add after the toolchain's own; none, if nothing is faster
    speedup: float  # over the untuned build
    interval: tuple[float, float] | None  # of the speed-up, at 95%, where it is measured
    measure: str  # "modelled cycles", "measured seconds", ...
    answer: str  # as in a row
    usual_flags: Sequence[str]
    usual_speedup: float | None  # None if that build failed, or the budget did not reach it
    builds: int
    rejected: dict[str, int]  # builds, by status


def tune(lab: Lab, cell: Cell, budget: int, report: Callable[[Standing], None] = lambda _: None) -> Tuned:
    """`budget` counts every build, the untuned one too."""
    if cell.recipe.ready_built:
        raise UsageError(f"{cell} is ready-built, so flags cannot change it. Give the variant its sources.")
    with rebuilding(lab, cell, right_answer(lab, cell)) as rebuilder:
        dialect = rebuilder.driver.dialect(cell.tools)
        if not dialect:
            raise UsageError(
                f"{cell}: the flags of {cell.toolchain} are not known. `lab tune` needs a Unix target with "
                "GCC, clang or XL C. If it takes the flags of one of them, set the toolchain's family."
            )
        return _Tuner(rebuilder, report).tune(dialect, budget)


class _Tuner:
    def __init__(self, rebuilder: Rebuilder, report: Callable[[Standing], None]) -> None:
        self._rebuilder, self._report, self._exact = rebuilder, report, rebuilder.driver.exact
        self._programs: dict[Chosen, Program | BuildFailed] = {}
        self._speedups: dict[Chosen, float] = {(): 1}
        # By the binary's hash, since many flags change nothing in a given program.
        self._costs: dict[str, list[float]] = {}  # for each op, in the latest samples
        self._failures: dict[str, CellError] = {}
        self._answers: dict[str, str] = {}
        self._repeats: dict[str, int] = {}

    def tune(self, dialect: Dialect, budget: int) -> Tuned:
        self._start()
        tolerant = bool(self._rebuilder.cell.recipe.tolerance)
        choices = [each for each in dialect.choices if tolerant or not each.rounds_differently]
        least_gain = LEAST_COUNTED_GAIN if self._exact else LEAST_MEASURED_GAIN
        usual = tuple(dialect.usual)
        found = FlagSearch(choices, self._race, budget, least_gain).run(usual)

        finalists = [each for each in dict.fromkeys([found, usual]) if each in self._programs]
        gains = self._confirm(finalists)
        margin = 1 if self._exact else 1 + LEAST_MEASURED_GAIN
        winner: Chosen = ()
        for each, own in gains.items():
            is_sure = median_interval(own)[0] > 1
            if is_sure and statistics.median(own) > margin * statistics.median(gains[winner]):
                winner = each
        return Tuned(
            flags=flags_of(winner),
            speedup=statistics.median(gains[winner]),
            interval=median_interval(gains[winner]) if winner and not self._exact else None,
            measure=f"{self._rebuilder.driver.timing} {self._measure}",
            answer=self._answers[self._hash(winner)],
            usual_flags=flags_of(usual),
            usual_speedup=statistics.median(gains[usual]) if usual in gains else None,
            builds=len(self._programs),
            rejected=dict(Counter(error.status for error in map(self._failure, self._programs) if error)),
        )

    def _start(self) -> None:
        """Only a build that is known to be right can be improved on."""
        cell = self._rebuilder.cell
        self._build([()])
        program = self._programs[()]
        if isinstance(program, BuildFailed):
            raise self._untuned_fails(program)
        trial = self._rebuilder.run_first(program, Sampler(1, self._exact), PATIENCE)
        if trial.error or not trial.produced:
            raise self._untuned_fails(trial.error or Mismatch("it gave no answer."))
        if trial.answer == "unchecked":
            raise UsageError(
                f"{cell}: a wrong build could not be told from a right one: {trial.doubt or NOTHING_COMPARED}"
            )
        measures = ("cycles", "seconds", "instructions") if self._exact else ("seconds",)
        self._measure = next((name for name in measures if getattr(trial.last, name)), "")
        if not self._measure:
            raise UsageError(f"{cell} gives no time or count to improve on. `lab run` says why.")
        self._note(program, trial)

    def _untuned_fails(self, error: CellError) -> CellError:
        hint = "`lab explain` may say why." if isinstance(error, Mismatch) else "Fix that first."
        return type(error)(f"{self._rebuilder.cell} fails before any tuning: {error}\n{hint}")

    def _race(self, leader: Chosen, rivals: Sequence[Chosen]) -> list[float | None] | None:
        self._report(Standing(len(self._programs), flags_of(leader), self._speedups[leader]))
        self._build(rivals)
        self._sample([leader, *rivals], GLANCE)
        gains = {rival: self._gain(rival, leader, min) for rival in rivals}
        if not self._exact:
            # A glance picks out lucky builds too, so whatever may be kept is measured afresh.
            size = len(flags_of(leader))
            close = [each for each in rivals if len(flags_of(each)) < size or (gains[each] or 0) > 1.01]
            if close:
                self._sample([leader, *close], SAMPLES)
                gains |= {rival: self._gain(rival, leader, statistics.median) for rival in close}
        if self._failure(leader):
            return None
        self._speedups |= {each: self._speedups[leader] * gain for each, gain in gains.items() if gain}
        return list(gains.values())

    def _confirm(self, finalists: Sequence[Chosen]) -> dict[Chosen, list[float]]:
        """Each one's speed-ups over the untuned build, turn by turn, in samples that did not choose it."""
        self._report(Standing(len(self._programs), flags_of(finalists[0]), self._speedups[finalists[0]]))
        self._sample([(), *finalists], CONFIRMING)
        gains = {}
        for each in [(), *finalists]:
            if not self._failure(each):
                pairs = zip(self._costs[self._hash(())], self._costs[self._hash(each)], strict=False)
                gains[each] = [before / after for before, after in pairs]
        return gains

    def _build(self, sets: Sequence[Chosen]) -> None:
        """The flags go before the variant's own, just where they will be once they are in lab.toml."""
        new = [each for each in sets if each not in self._programs]
        jobs = [self._rebuilder.job.with_flags(before=flags_of(each)) for each in new]
        self._programs.update(zip(new, self._rebuilder.build(jobs), strict=True))

    def _sample(self, sets: Sequence[Chosen], samples: int) -> None:
        """A count is taken once. A time is taken again whenever it is compared."""
        programs = {}
        for each in sets:
            program = self._programs[each]
            if isinstance(program, Program) and not self._failure(each):
                programs[program.sha256] = program
        if self._exact:
            programs = {key: program for key, program in programs.items() if key not in self._costs}
        guess = self._repeats[self._hash(sets[0])]
        samplers = [Sampler(samples, self._exact, self._repeats.get(key, guess)) for key in programs]
        trials = self._rebuilder.run(list(programs.values()), samplers)
        for program, trial in zip(programs.values(), trials, strict=True):
            self._note(program, trial)
        error = self._failure(())
        if error:
            raise self._untuned_fails(error)

    def _note(self, program: Program, trial: Trial) -> None:
        key, samples, repeats = program.sha256, trial.sampler.kept, trial.sampler.repeats
        amounts = [getattr(sample, self._measure) for sample in samples]
        if trial.error or not trial.produced or not all(amounts):
            self._failures[key] = trial.error or Mismatch("it gave no count.")
            return
        if trial.doubt:
            self._failures[key] = Mismatch(trial.doubt)
            return
        self._costs[key] = [amount / repeats for amount in amounts]
        self._answers[key] = trial.answer
        self._repeats[key] = repeats

    def _gain(self, rival: Chosen, leader: Chosen, middle: Callable[[list[float]], float]) -> float | None:
        if self._failure(rival) or self._failure(leader):
            return None
        return middle(self._costs[self._hash(leader)]) / middle(self._costs[self._hash(rival)])

    def _failure(self, chosen: Chosen) -> CellError | None:
        program = self._programs[chosen]
        return program if isinstance(program, BuildFailed) else self._failures.get(program.sha256)

    def _hash(self, chosen: Chosen) -> str:
        program = self._programs[chosen]
        return program.sha256 if isinstance(program, Program) else ""
