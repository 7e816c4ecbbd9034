"""Running a cell's program with another value of one parameter, to see what that changes."""

from dataclasses import dataclass, replace
from typing import Any

from retrobench.harness.errors import BuildFailed, Crashed, Mismatch, TimedOut, UsageError
from retrobench.harness.execution.expected import job_for, request_for
from retrobench.harness.execution.plan import Cell
from retrobench.harness.execution.sampling import Sampler
from retrobench.harness.model.driver import Driver
from retrobench.harness.model.job import Job, Program, Sample
from retrobench.harness.model.workload import Value, Workload

FAR = 16  # times the value. Work that is a twentieth of the run then shows, beyond `ALIKE`.
ALIKE = 1.5  # as a ratio of two costs: wide enough for one sample on a busy machine
TO_READ_A_WORD = 300  # instructions, as strtol or a few calls of strcmp take
TRIES = 3  # on a measured target, of a run whose time may be noise


@dataclass(frozen=True)
class OtherRuns:
    """Of a cell that has been measured."""

    cell: Cell
    own_workload: Workload
    program: Program
    driver: Driver[Any, Any]
    sampler: Sampler

    def sample(self, key: str, value: Value, workload: Workload) -> Sample | None:
        """None if it does not build, or fails."""
        cell = self.cell
        request = request_for(workload, cell.benchmark.config.outputs)
        timeout = (workload.timeout or request.timeout) + 4 * self.sampler.expected_wall
        try:
            job = job_for(cell.benchmark, cell.variant, workload, {**cell.params.values, key: value})
            program = self._reused_for(job) or self.driver.build(replace(job, is_a_probe=True), cell.tools)
            return self.driver.run(program, replace(request, repeats=self.sampler.repeats, timeout=timeout))
        except (UsageError, BuildFailed, Crashed, Mismatch, TimedOut):
            return None

    def _reused_for(self, job: Job) -> Program | None:
        """The cell's own program, if the job differs only in how it is started."""
        cell = self.cell
        own = job_for(cell.benchmark, cell.variant, self.own_workload, cell.params.values)
        args, env = job.variant.args, job.variant.env
        if job != replace(own, variant=own.variant.model_copy(update={"args": args, "env": env})):
            return None
        return self.driver.with_arguments(self.program, args, env)


def little_longer_than(sample: Sample, times: int = 4) -> float | None:
    """The time-out for a run that may never end, and is of interest only if it is like this one."""
    took = max(sample.seconds or 0, sample.wall_seconds or 0)
    return 3 + times * took if took else None


def cost_of(sample: Sample) -> float:
    return sample.cycles or sample.seconds or sample.instructions or 0


def are_alike(cost: float, other: float) -> bool:
    return other / ALIKE < cost < other * ALIKE
