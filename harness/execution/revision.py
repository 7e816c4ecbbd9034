"""Measuring the working tree beside another revision, for `lab compare --run`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from retrobench.harness.config.benchmark import load_benchmark
from retrobench.harness.config.lab import Lab, load_lab
from retrobench.harness.config.plugins import BUNDLED
from retrobench.harness.errors import UsageError
from retrobench.harness.execution import verify
from retrobench.harness.execution.pipeline import Watcher, measure
from retrobench.harness.execution.plan import Cell
from retrobench.harness.execution.scratch_tree import ScratchTree, scratch_tree
from retrobench.harness.execution.trial import Trial
from retrobench.harness.results.row import Row
from retrobench.harness.system import git


class Sides(NamedTuple):
    old: list[Row]
    new: list[Row]
    unmeasured: list[str]


class _Evidence(Watcher):
    """What the rows do not hold, by each cell's number."""

    def __init__(self) -> None:
        self.inputs: dict[int, list[Path]] = {}
        self.answers: dict[int, bytes] = {}  # only those that came from `agree_with`

    def judged(self, trial: Trial) -> None:
        self.inputs[trial.number] = list(trial.program.inputs) if trial.program else []
        if trial.cell.benchmark.config.agree_with and not trial.error:
            self.answers[trial.number] = trial.judge.expected.joined


def measure_beside(lab: Lab, cells: Sequence[Cell], revision: str, settings: Sequence[str] = ()) -> Sides:
    """The rows at that revision, and the working tree's. A cell's two sides take their samples in turn."""
    with scratch_tree(lab) as copy:
        commit = copy.commit_named(revision)
        copy.check_out(commit)
        old_lab, evidence = load_lab(copy.lab_file()), _Evidence()
        old_cells = list(filter(None, (_as_it_was(cell, old_lab, copy) for cell in cells)))
        if not old_cells:
            raise UsageError(
                f"None of the chosen cells is in {revision}, so there is nothing to compare. Commit it first."
            )
        rows = measure(lab, [*old_cells, *cells], watcher=evidence)
        todays_binaries = {row.key: row.binary_sha256 for row in rows[len(old_cells) :]}
        for number, cell in enumerate(old_cells):
            unchanged = rows[number].binary_sha256 == todays_binaries[cell.key] != ""
            _refuse_shared_files(cell, evidence.inputs[number], copy, unchanged)
    old = [replace(row, commit=commit) for row in rows[: len(old_cells)]]
    old_answers = {row.key: evidence.answers.get(number) for number, row in enumerate(old)}
    new = []
    for number, row in enumerate(rows[len(old) :], len(old)):
        new.append(_held_to(row, evidence.answers.get(number), old_answers.get(row.key), revision))
    todays = {cell.key: cell for cell in cells}
    unmeasured = [text for each in old_cells for text in _changed_defaults(todays[each.key], each, settings)]
    return Sides(old, new, list(dict.fromkeys(unmeasured)))


def _as_it_was(cell: Cell, old_lab: Lab, copy: ScratchTree) -> Cell | None:
    """With the revision's benchmark and toolchain, and today's target and parameters."""
    folder = copy.place_of(cell.benchmark.folder)
    if not (folder / "bench.toml").exists():
        return None
    benchmark = load_benchmark(folder)
    if cell.variant not in benchmark.config.variants:
        return None
    values = {key: benchmark.default(key) for key in benchmark.config.params}
    for key, value in cell.params.values.items():
        if key in values:
            values[key] = (
                copy.place_of(value) if isinstance(value, Path) and copy.place_of(value).exists() else value
            )
    tools = old_lab.toolchain(cell.toolchain) if cell.toolchain in old_lab.names("toolchain") else cell.tools
    return replace(cell, benchmark=benchmark, params=replace(cell.params, values=values), tools=tools)


def _refuse_shared_files(cell: Cell, inputs: list[Path], copy: ScratchTree, same_binary: bool) -> None:
    """An edit cannot show in a file that both sides use."""
    files = {file.resolve() for file in (*inputs, *map(cell.benchmark.file, cell.recipe.named_files))}
    shared = sorted(file for file in files if not file.is_relative_to(copy.scratch))
    for file in shared:
        if file.is_relative_to(BUNDLED) and BUNDLED.parent != copy.top:
            continue
        if file.is_relative_to(copy.top):
            raise UsageError(
                f"{cell} reaches {file} by its full path, so both sides were built from "
                "today's copy. Name it from the benchmark's folder, and commit that."
            )
        if (same_binary and len(shared) == len(files)) or git.is_edited(file):
            raise UsageError(
                f"{cell} uses {file}, which is outside {copy.top}, so both sides were built from today's "
                "copy. Keep the lab in that file's repository, or add that repository here as a submodule."
            )


def _held_to(row: Row, answer: bytes | None, old_answer: bytes | None, revision: str) -> Row:
    """With `agree_with`, an edit that is wrong on every target would agree with itself."""
    if answer is None or old_answer is None or answer == old_answer:
        return row
    detail = f"with the answer at {revision} as the reference, {verify.difference(answer, old_answer)}"
    return replace(row, status="mismatch", answer=None, bit_exact=False, reference_sha256="", detail=detail)


def _changed_defaults(cell: Cell, old_cell: Cell, settings: Sequence[str]) -> Iterator[str]:
    """Both sides run with today's parameters, so such an edit is not measured."""
    for key, was in old_cell.benchmark.config.params.items():
        now = cell.benchmark.config.params.get(key, was)
        if now != was and not any(each.startswith(f"{key}=") for each in settings):
            yield (
                f"{cell.benchmark.name}: the default of {key} went from {was} to {now}, and both sides ran "
                f"with {now}, so that edit was not measured. To compare the rest, add --set {key}={now}."
            )
