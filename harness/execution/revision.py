"""Measuring the working tree beside another revision, for `lab compare --run`."""

import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from retrobench.harness.config.bench_file import BenchFile
from retrobench.harness.config.benchmark import Benchmark, load_benchmark
from retrobench.harness.config.lab import Lab, load_lab
from retrobench.harness.config.params import spell
from retrobench.harness.errors import UsageError
from retrobench.harness.execution import verify
from retrobench.harness.execution.asides import Asides
from retrobench.harness.execution.pipeline import Watcher, lone_references, measure
from retrobench.harness.execution.plan import Cell
from retrobench.harness.execution.reference_target import reference_cell
from retrobench.harness.execution.scratch_tree import ScratchTree, scratch_tree
from retrobench.harness.execution.shared_files import SharedFiles
from retrobench.harness.execution.trial import Trial
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.model.workload import Value
from retrobench.harness.results.row import Row


class Sides(NamedTuple):
    old: list[Row]
    new: list[Row]
    unmeasured: list[str]  # edits that the comparison says nothing of
    lone_references: list[Row]  # compared neither with another cell nor with the revision
    remarks: list[str]


class _Answer(NamedTuple):
    compared: bytes
    printed: bytes  # with the lines to ignore
    asides: Asides | None
    config: BenchFile


class _Evidence(Watcher):
    """What the rows do not hold, by each cell's number."""

    def __init__(self, agreeing: Collection[str]) -> None:
        self._agreeing = agreeing  # the benchmarks that have `agree_with` today
        self.inputs: dict[int, list[Path]] = {}
        self.data: dict[int, Collection[Path]] = {}
        self.answers: dict[int, _Answer] = {}

    def judged(self, trial: Trial) -> None:
        self.inputs[trial.number] = list(trial.program.inputs) if trial.program else []
        self.data[trial.number] = trial.last.outside_data if trial.last else ()
        config = trial.cell.benchmark.config
        if trial.cell.benchmark.name in self._agreeing and not (trial.error or config.check):
            compared, printed = trial.judge.expected.joined, trial.workload.expected
            self.answers[trial.number] = _Answer(compared, printed, trial.asides, config)


def measure_beside(lab: Lab, cells: Sequence[Cell], revision: str, settings: Sequence[str] = ()) -> Sides:
    """The rows at that revision, and the working tree's. A cell's two sides take their samples in turn."""
    with scratch_tree(lab) as copy, _blaming_the_revision(copy, revision):
        commit = copy.commit_named(revision)
        copy.check_out(commit)
        past = _Revision(lab, copy, revision, settings)
        evidence = _Evidence({cell.benchmark.name for cell in cells if cell.benchmark.config.agree_with})
        old_cells = list(dict.fromkeys(filter(None, map(past.as_it_was, cells))))
        if not old_cells:
            nothing = (
                f"None of the chosen cells is in {revision}, so there is nothing to compare. Commit it first."
            )
            raise UsageError("\n".join(dict.fromkeys(past.unmeasured)) or nothing)
        rows = measure(lab, [*old_cells, *cells], watcher=evidence)
        todays_binaries = {row.key: row.binary_sha256 for row in rows[len(old_cells) :]}
        shared = SharedFiles(copy, commit)
        for number, cell in enumerate(old_cells):
            unchanged = rows[number].binary_sha256 == todays_binaries.get(cell.key) != ""
            shared.refuse(cell, evidence.inputs[number], evidence.data[number], unchanged)
    old = [
        replace(row, commit=commit, variant=past.new_names.get((row.benchmark, row.variant), row.variant))
        for row in rows[: len(old_cells)]
    ]
    old_answers = {
        _job_of(old[number]): answer for number, answer in evidence.answers.items() if number < len(old)
    }
    new = []
    for number, row in enumerate(rows[len(old) :], len(old)):
        new.append(_held_to(row, evidence.answers.get(number), old_answers.get(_job_of(row)), revision))
    lone = [row for row in lone_references(new) if _job_of(row) not in old_answers]
    return Sides(old, new, list(dict.fromkeys(past.unmeasured)), lone, list(dict.fromkeys(past.remarks)))


@contextmanager
def _blaming_the_revision(copy: ScratchTree, revision: str) -> Iterator[None]:
    """A fault in one of the copy's files is not one that the user can fix there."""
    try:
        yield
    except UsageError as error:
        if not str(error).startswith(f"{copy.tree}/"):
            raise
        cause = str(error).splitlines()[0].removeprefix(f"{copy.tree}/")
        raise UsageError(
            f"At {revision}: {cause}\nCompare with a revision where that works, or choose others with -b."
        ) from None


class _Revision:
    """The copy, checked out. It notes where it cannot match today's cells."""

    def __init__(self, lab: Lab, copy: ScratchTree, name: str, settings: Sequence[str]) -> None:
        self._lab, self._copy, self._name, self._settings = lab, copy, name, settings
        self._old_lab, self._benchmark = load_lab(copy.lab_file()), cache(self._load)
        self.unmeasured: list[str] = []
        self.remarks: list[str] = []
        self.new_names: dict[tuple[str, str], str] = {}  # by benchmark and old name, of the renamed variants
        if lab.file and not copy.place_of(lab.file).exists():
            self.remarks.append(
                f"{lab.file.name} is not in {name}, so both sides had today's toolchains and flags. "
                "Commit it to have edits to them measured."
            )

    def as_it_was(self, cell: Cell) -> Cell | None:
        """With the revision's benchmark and toolchain, and today's target and parameters.

        For a variant that is new, it is the cell that gave the right answer then, if one did.
        """
        benchmark = self._benchmark(cell.benchmark)
        if not benchmark:
            gone = set(self._old_lab.benchmark_folders) - set(self._lab.benchmark_folders)
            self._note_replacement("benchmark", cell.benchmark.name, gone)
        if not benchmark or not self._can_take_the_parameters(cell, benchmark):
            return None
        if cell.target in self._old_lab.names("target"):
            then, now = (lab.driver(cell.target).settings.toolchains for lab in (self._old_lab, self._lab))
            if cell.toolchain in now and cell.toolchain not in then:
                self._note_replacement("toolchain", cell.toolchain, set(then) - set(now))
        values = {key: benchmark.default(key) for key in benchmark.config.params}
        values |= {key: self._own_copy(value) for key, value in cell.params.values.items() if key in values}
        old = replace(
            cell,
            benchmark=benchmark,
            params=replace(cell.params, values=values),
            tools=self._toolchain(cell.tools),
            old_toolchain=self._toolchain,
        )
        self.unmeasured += self._changed_defaults(cell, benchmark)
        if cell.variant in benchmark.config.variants:
            return old
        for name, recipe in benchmark.config.variants.items():
            is_renamed = recipe == cell.recipe and name not in cell.benchmark.config.variants
            if is_renamed and self.new_names.setdefault((benchmark.name, name), cell.variant) == cell.variant:
                return replace(old, variant=name)
        todays = cell.benchmark.config.variants
        gone = {
            name
            for name, was in benchmark.config.variants.items()
            if name not in todays and was not in todays.values()
        }
        self._note_replacement("variant", f"{benchmark.name}/{cell.variant}", gone)
        target = benchmark.config.agree_with
        return reference_cell(self._lab, old, target) if target and not cell.obstacle else None

    def _note_replacement(self, kind: str, new: str, gone: Iterable[str]) -> None:
        """What is new while another has gone may be that one, made slower."""
        names = " or ".join(sorted(gone))
        if names:
            self.unmeasured.append(
                f"The {kind} {new} may have replaced {names}, so there is nothing to compare it with at "
                f"{self._name}. Keep the old name until the edit has been measured, or keep both."
            )

    def _load(self, todays: Benchmark) -> Benchmark | None:
        """Its folder may be a link, which may have led elsewhere then."""
        folder = (self._copy.place_of(todays.folder.parent) / todays.name).resolve()
        if not folder.is_relative_to(self._copy.tree) or not folder.exists():
            folder = self._copy.place_of(todays.folder)
        return (
            replace(load_benchmark(folder), alias=todays.name) if (folder / "bench.toml").exists() else None
        )

    def _toolchain(self, todays: Toolchain) -> Toolchain:
        return (
            self._old_lab.toolchain(todays.name)
            if todays.name in self._old_lab.names("toolchain")
            else todays
        )

    def _own_copy(self, value: Value) -> Value:
        if isinstance(value, Path) and self._copy.place_of(value).exists():
            return self._copy.place_of(value)
        return value

    def _can_take_the_parameters(self, cell: Cell, old: Benchmark) -> bool:
        """One that it lacks must be new and at its default, or else renamed and at the value that it had."""
        values = cell.params.values
        added = [key for key in values if key not in old.config.params]
        gone = {key: was for key, was in old.config.params.items() if key not in values}
        is_set = {key: values[key] != cell.benchmark.default(key) for key in added}
        now = [values[key] if is_set[key] else cell.benchmark.config.params[key] for key in added]
        if gone and added:
            can = sorted(map(spell, now)) == sorted(map(spell, gone.values()))
        else:
            can = not any(is_set.values())
        if not can:
            own = " ".join(f"{key}={spell(was)}" for key, was in gone.items())
            self.unmeasured.append(
                f"{old.name}: {self._name} has no parameter {' or '.join(added)}, so it cannot run "
                f"{cell.params.text}, and that was not compared. "
                + (f"It runs only with {own}." if gone else "Leave it at its default, or commit it first.")
            )
        return can

    def _changed_defaults(self, cell: Cell, old: Benchmark) -> Iterator[str]:
        """Both sides run with today's parameters, so such an edit is not measured."""
        todays, driver = cell.benchmark, self._lab.driver(cell.target).settings.driver
        defaults = todays.config.params | todays.config.params_on.get(driver, {})
        for key, was in (old.config.params | old.config.params_on.get(driver, {})).items():
            now = defaults.get(key, was)
            if now != was and not any(each.startswith(f"{key}=") for each in self._settings):
                value = spell(now)
                if value and key in todays.config.path_params:
                    value = str(todays.file(value))
                option = shlex.quote(f"{key}={value}".replace(",", "\\,"))
                yield (
                    f"{old.name}: the default of {key} went from {spell(was)} to {spell(now)}, and both "
                    f"sides ran with {spell(now)}, so that edit was not measured. "
                    f"To compare the rest, add --set {option}"
                )


def _job_of(row: Row) -> tuple[str, str]:
    """With `agree_with`, all its cells have one right answer."""
    return row.benchmark, row.params


def _held_to(row: Row, answer: _Answer | None, old_answer: _Answer | None, revision: str) -> Row:
    """With `agree_with`, an edit that is wrong on every target would agree with itself."""
    if answer is None or old_answer is None:
        return row
    wrong = verify.difference(answer.compared, old_answer.compared)
    why = wrong
    if not wrong and answer.asides and old_answer.asides:
        old_log = "\n".join(old_answer.asides.logged.values())
        why = answer.asides.difference_from(Asides.of(old_answer.printed, old_log, answer.config))
    if not why:
        return row
    row = replace(row, reference_sha256="", detail=f"with the answer at {revision} as the reference, {why}")
    if wrong:
        return replace(row, status="mismatch", answer=None, bit_exact=False)
    return replace(row, answer="unchecked", bit_exact=None)
