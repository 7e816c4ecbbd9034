"""Measuring the working tree beside another revision, for `lab compare --run`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from retrobench.harness.config.benchmark import load_benchmark
from retrobench.harness.config.lab import Lab, load_lab
from retrobench.harness.errors import UsageError
from retrobench.harness.execution.pipeline import Watcher, measure
from retrobench.harness.execution.plan import Cell
from retrobench.harness.execution.scratch_tree import ScratchTree, scratch_tree
from retrobench.harness.model.job import Program
from retrobench.harness.results.row import Row
from retrobench.harness.system.git import short


class _Inputs(Watcher):
    def __init__(self) -> None:
        self.files: dict[Cell, list[Path]] = {}

    def built(self, cell: Cell, program: Program) -> None:
        self.files[cell] = list(program.inputs)


def measure_beside(lab: Lab, cells: Sequence[Cell], revision: str) -> tuple[list[Row], list[Row]]:
    """The rows at that revision, and the working tree's. A cell's two sides take their samples in turn."""
    with scratch_tree(lab) as copy:
        commit = copy.commit_named(revision)
        copy.check_out(commit)
        old_lab, inputs = load_lab(copy.lab_file()), _Inputs()
        old_cells = list(filter(None, (_as_it_was(cell, old_lab, copy) for cell in cells)))
        if not old_cells:
            raise UsageError(
                f"None of the chosen cells is in {revision}, so there is nothing to compare. Commit it first."
            )
        rows = measure(lab, [*old_cells, *cells], watcher=inputs)
        for cell in old_cells:
            _refuse_shared_files(cell, inputs.files.get(cell, []), copy)
    old = {row.key: replace(row, commit=commit) for row in rows[: len(old_cells)]}
    new = [
        _held_to(old.get(row.key), row, cell) for row, cell in zip(rows[len(old_cells) :], cells, strict=True)
    ]
    return list(old.values()), new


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


def _refuse_shared_files(cell: Cell, inputs: list[Path], copy: ScratchTree) -> None:
    for file in (*inputs, *(cell.benchmark.folder / name for name in cell.recipe.named_files)):
        if file.resolve().is_relative_to(copy.top) and not file.resolve().is_relative_to(copy.scratch):
            raise UsageError(
                f"{cell} reaches {file.resolve()} by its full path, so both sides were built from "
                "today's copy. Name it from the benchmark's folder, and commit that."
            )


def _held_to(old: Row | None, new: Row, cell: Cell) -> Row:
    """With `agree_with`, an edit that is wrong on every target would agree with itself."""
    if not (old and cell.benchmark.config.agree_with):
        return new
    if old.status == new.status == "ok" and old.reference_sha256 != new.reference_sha256:
        detail = f"its answer is not the one that it gave at {short(old.commit)}."
        return replace(new, status="mismatch", answer=None, bit_exact=False, detail=detail)
    return new
