"""Refusing a parameter that `make` or `build` is given in vain: an unknown variable is no error to make."""

from typing import Any

from retrobench.harness.errors import BuildFailed, UsageError
from retrobench.harness.execution.expected import job_for
from retrobench.harness.execution.parameters import names_in
from retrobench.harness.execution.plan import Cell
from retrobench.harness.execution.reach import neighbour
from retrobench.harness.model.driver import Driver
from retrobench.harness.model.job import Program
from retrobench.harness.model.workload import Value, Workload


def refuse_ignored(cell: Cell, workload: Workload, program: Program, driver: Driver[Any, Any]) -> None:
    """It builds again with other values. Two, since any one might rightly give the same binary."""
    recipe, values = cell.recipe, cell.params.values

    def is_same_with(key: str, value: Value) -> bool:
        try:
            job = job_for(cell.benchmark, cell.variant, workload, {**values, key: value})
            return bool(driver.build(job, cell.tools).sha256 == program.sha256)
        except (BuildFailed, UsageError):
            return False

    if recipe.files:  # the build may make them, and the parameter be in those
        return
    given = names_in([*(recipe.make or []), *recipe.build]) - names_in([*recipe.args, *recipe.env.values()])
    for key in sorted(given & values.keys()):
        default = cell.benchmark.default(key)
        other = neighbour(default) if default == values[key] else default
        if other is not None and is_same_with(key, other) and is_same_with(key, 0):
            raise BuildFailed(
                f"the build gives the same binary for other values of {key}, so it has no effect. "
                "Check the name that it has in make or build."
            )
