"""Profiling a benchmark's cells, or one file."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import Unreachable, UsageError
from retrobench.harness.execution.connection import job_of, opened
from retrobench.harness.execution.expected import job_for, request_for, workload_for
from retrobench.harness.execution.plan import Selection, fits, plan
from retrobench.harness.model.driver import Driver
from retrobench.harness.model.job import Job, Request
from retrobench.harness.model.profile import Profile

ONE_CELL = "--callgrind takes one cell, and this is {}. Choose one with -t, -v, -c and --set."

Titled = tuple[str, Profile]


def profiles(lab: Lab, selection: Selection, only_one: bool = False) -> Iterator[Titled]:
    """Without -t, on each target that can profile. With `only_one`, a choice of several is refused."""
    targets = selection.targets or [
        name for name in lab.names("target") if type(lab.driver(name)).profile is not Driver.profile
    ]
    (subject,) = selection.benchmarks
    if subject not in lab.benchmark_folders and Path(subject).suffix:
        job = job_of([Path(subject)])
        fitting = [name for name in targets if fits(job.variant, lab.driver(name), lab.toolchains(name))]
        if not fitting:
            raise UsageError(f"No chosen target can profile {subject}. See `lab list`.")
        if only_one and len(selection.toolchains) > 1:
            raise UsageError(ONE_CELL.format(len(selection.toolchains)))
        for toolchain in selection.toolchains or [""]:
            yield _profile(lab, subject, fitting[0], toolchain, job, Request(timeout=600))
        return
    cells = plan(lab, replace(selection, targets=targets))
    if all(cell.obstacle for cell in cells):
        raise Unreachable(str(cells[0].obstacle))
    cells = [cell for cell in cells if not cell.obstacle]
    if only_one and len(cells) > 1:
        raise UsageError(ONE_CELL.format(len(cells)))
    for cell in cells:
        workload = workload_for(cell.benchmark, cell.variant, cell.params)
        job = job_for(cell.benchmark, cell.variant, workload, cell.params.values)
        title = f"{subject}/{cell.variant} [{cell.params.text}]"
        yield _profile(lab, title, cell.target, cell.toolchain, job, request_for(workload))


def _profile(lab: Lab, title: str, name: str, toolchain: str, job: Job, request: Request) -> Titled:
    with opened(lab, name, toolchain) as (driver, chosen):
        profile = driver.profile(driver.build(job, chosen), request)
        return f"{title} on {name} ({chosen.name}): {driver.timing}", profile
