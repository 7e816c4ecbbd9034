"""`agree_with`: the right answer is what one cell on a named target gives."""

from collections.abc import Sequence
from dataclasses import replace

from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import CellError, Skipped, Unreachable, UsageError
from retrobench.harness.execution.connection import opened, usable_toolchain
from retrobench.harness.execution.expected import job_for, request_for
from retrobench.harness.execution.plan import Cell, attached_elsewhere, fits
from retrobench.harness.execution.trial import Trial
from retrobench.harness.model.workload import Workload


def fetch_expected(lab: Lab, trials: Sequence[Trial]) -> None:
    """Give each trial that must agree with a target its right answer, or the reason that it has none."""
    followers: dict[Cell, list[Trial]] = {}
    for trial in trials:
        if not trial.error and (target := trial.cell.benchmark.config.agree_with):
            followers.setdefault(_reference_cell(lab, trial.cell, target), []).append(trial)
    for reference, own in followers.items():
        try:
            expected = _output_of(lab, reference, own[0].workload)
        except CellError as error:
            _share_failure(error, reference, own)
        else:
            for trial in own:
                trial.workload = replace(trial.workload, expected=expected)


def _reference_cell(lab: Lab, cell: Cell, target: str) -> Cell:
    """The baseline or first variant that fits the target, with its first usable toolchain."""
    config, driver = cell.benchmark.config, lab.driver(target)
    for name in (*config.baseline, *config.variants):
        fitting = [each for each in lab.toolchains(target) if fits(config.variants[name], driver, [each])]
        if fitting:
            toolchain = usable_toolchain(driver, fitting).name
            return replace(cell, variant=name, target=target, machine=driver.machine, toolchain=toolchain)
    raise UsageError(
        f"{cell.benchmark.folder / 'bench.toml'}: no variant runs on {target}. Change agree_with."
    )


def _output_of(lab: Lab, reference: Cell, workload: Workload) -> bytes:
    if reason := attached_elsewhere(lab.driver(reference.target)):
        raise Unreachable(reason)
    with opened(lab, reference.target, reference.toolchain) as (driver, toolchain):
        program = driver.build(job_for(reference.benchmark, reference.variant, workload), toolchain)
        return driver.run(program, request_for(workload)).output


def _share_failure(error: CellError, reference: Cell, trials: Sequence[Trial]) -> None:
    """The reference cell failed, so these have nothing to be compared with.

    If it has a row of its own in this run, that row reports the failure and these are skipped.
    """
    lacking = f"the right answer comes from {reference}, which gave none"
    in_the_run = any(trial.cell == reference for trial in trials)
    theirs = Skipped(f"{lacking}.") if in_the_run else type(error)(f"{lacking}: {error}", log=error.log)
    for trial in trials:
        trial.error = error if trial.cell == reference else theirs
