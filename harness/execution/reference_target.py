"""`agree_with`: the right answer is what one cell on a named target gives."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from retrobench.harness.config.bench_file import BenchFile
from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import (
    BuildFailed,
    CellError,
    Crashed,
    Mismatch,
    Skipped,
    TimedOut,
    Unreachable,
    UsageError,
)
from retrobench.harness.execution.asides import Asides
from retrobench.harness.execution.connection import opened, usable_toolchain
from retrobench.harness.execution.expected import job_for, request_for, workload_for
from retrobench.harness.execution.judge import Produced
from retrobench.harness.execution.other_runs import little_longer_than
from retrobench.harness.execution.plan import Cell, attached_elsewhere, fits
from retrobench.harness.execution.spool import Spool
from retrobench.harness.execution.trial import Waiting
from retrobench.harness.model.driver import Driver
from retrobench.harness.model.job import Program, Request, Sample

MOST_KEPT = 4  # programs that wait in memory for their cells
FURTHER_RUNS = 2  # to see which figures vary. With one, a timing would too often come out the same.
INPUT_UNUSED = (
    "it gives the same answer with no input, so its answer is unchecked. If it takes its data from a file, "
    "name that in args and files. If it needs none, remove input from bench.toml."
)


class _Answer(NamedTuple):
    sample: Sample
    asides: Asides
    doubt: str
    program: Program


def fetch_expected(lab: Lab, cells: Sequence[Waiting], spool: Spool) -> None:
    """Give each cell that must agree with a target its right answer, or the reason that it has none."""
    followers: dict[tuple[Cell, ...], list[Waiting]] = {}
    named = list({each.cell.toolchain for each in cells})
    for each in cells:
        target = each.cell.benchmark.config.agree_with
        if target and not each.error:
            followers.setdefault(_candidates(lab, each.cell, target, named), []).append(each)
    for number, (candidates, own) in enumerate(followers.items()):
        reference, answer = _first_that_builds(lab, candidates, own[0].workload.rest.timeout)
        for each in own:
            each.is_reference = each.cell == reference
        if isinstance(answer, CellError):
            _share_failure(answer, reference, own)
            continue
        program, sample = answer.program, answer.sample
        is_worth_keeping = number < MOST_KEPT and not reference.recipe.sources
        for each in own:
            each.built = program if each.is_reference and is_worth_keeping else None
            each.asides, each.doubt = replace(answer.asides, variant=reference.variant), answer.doubt
            each.reference = reference, [*program.inputs, *sample.outside_data]
            each.twin_binary = program.sha256 if _setting_of(each.cell) == _setting_of(reference) else ""
            each.workload = spool.put(
                replace(each.workload.load(), expected=sample.output, files=sample.files)
            )


def reference_cell(lab: Lab, cell: Cell, target: str) -> Cell:
    """The baseline or first variant that fits the target, with its first usable toolchain.

    A spare one serves only if nothing else does, so that all cells have the same reference.
    """
    config, driver = cell.benchmark.config, lab.driver(target)
    usual, with_the_cells = lab.toolchains(target), lab.toolchains(target, named=[cell.toolchain])
    for toolchains, name in product([usual, with_the_cells], [*config.baseline, *config.variants]):
        fitting = [each for each in toolchains if fits(config.variants[name], driver, [each])]
        if fitting:
            tools = usable_toolchain(driver, fitting)
            tools = cell.old_toolchain(tools) if cell.old_toolchain else tools
            return replace(
                cell, variant=name, target=target, machine=driver.machine, toolchain=tools.name, tools=tools
            )
    raise UsageError(
        f"{cell.benchmark.folder / 'bench.toml'}: no variant runs on {target}. Change agree_with."
    )


def _candidates(lab: Lab, cell: Cell, target: str, named: Sequence[str]) -> tuple[Cell, ...]:
    """A project's own build seems to fit any toolchain, but may need a spare one that the run names."""
    usual = reference_cell(lab, cell, target)
    if usual.recipe.sources:
        return (usual,)
    spare = lab.toolchains(target, named)[len(lab.toolchains(target)) :]
    spare = list(map(cell.old_toolchain, spare)) if cell.old_toolchain else spare
    return usual, *(replace(usual, toolchain=tools.name, tools=tools) for tools in spare)


def _first_that_builds(
    lab: Lab, candidates: Sequence[Cell], timeout: float | None
) -> tuple[Cell, _Answer | CellError]:
    reference, *others = candidates
    try:
        return reference, _run(lab, reference, timeout)
    except CellError as error:
        if others and isinstance(error, BuildFailed):
            return _first_that_builds(lab, others, timeout)
        return reference, error


def _setting_of(cell: Cell) -> tuple[object, ...]:
    """All that a run depends on, but for the binary."""
    return cell.target, cell.recipe.args, cell.recipe.env, cell.recipe.files, cell.recipe.peek


def _run(lab: Lab, reference: Cell, timeout: float | None) -> _Answer:
    elsewhere = attached_elsewhere(lab.driver(reference.target))
    if elsewhere:
        raise Unreachable(elsewhere)
    benchmark, variant, params = reference.benchmark, reference.variant, reference.params
    workload = replace(workload_for(benchmark, variant, params), timeout=timeout)
    with opened(lab, reference.target, reference.toolchain) as (driver, _):
        program = driver.build(job_for(benchmark, variant, workload, params.values), reference.tools)
        request = request_for(workload, benchmark.config.outputs)
        sample = driver.run(program, request)
        asides = Asides.of(sample.output, sample.log, benchmark.config)
        if asides.has_bare_figures and not driver.exact:
            others = [driver.run(program, request).output for _ in range(FURTHER_RUNS)]
            asides = asides.with_unsteady(sample.output, others, benchmark.config)
        overlooks_it = request.input and _is_same_without_input(
            driver, program, request, sample, benchmark.config
        )
        return _Answer(sample, asides, INPUT_UNUSED if overlooks_it else "", program)


def _is_same_without_input(
    driver: Driver[Any, Any], program: Program, request: Request, sample: Sample, config: BenchFile
) -> bool:
    """A program may never end without it, so this run gets little more time than the first took."""
    timeout = min(request.timeout, little_longer_than(sample) or request.timeout)
    try:
        without = driver.run(program, replace(request, input=b"", timeout=timeout))
    except (Crashed, Mismatch, TimedOut):
        return False
    ours, theirs = (Produced.of(each.output, each.files, config) for each in (without, sample))
    return ours == theirs and bool(ours.joined.strip())


def _share_failure(error: CellError, reference: Cell, cells: Sequence[Waiting]) -> None:
    """The reference cell failed, so these have nothing to be compared with.

    If it has a row of its own in this run, that row reports the failure and these are skipped.
    """
    lacking = f"the right answer comes from {reference}, which gave none"
    in_the_run = any(each.is_reference for each in cells)
    theirs = Skipped(f"{lacking}.") if in_the_run else type(error)(f"{lacking}: {error}", log=error.log)
    for each in cells:
        each.error = error if each.is_reference else theirs
