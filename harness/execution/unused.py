"""Refusing a parameter that no variant uses, since its row would claim an effect that it never had."""

import threading
from collections.abc import Collection

from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import BuildFailed, LabError
from retrobench.harness.execution.expected import job_for, workload_for
from retrobench.harness.execution.parameters import placeholders
from retrobench.harness.execution.plan import Cell, fits


class UnusedParameters:
    """Goes by what the builders report. Where a reference takes the parameters, expected.py watches it."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._ignored: dict[tuple[object, str], set[str]] = {}  # by benchmark and variant
        self._building = threading.Lock()

    def notes(self, cell: Cell, unused_defines: Collection[str]) -> list[str]:
        """A note on each parameter that only other variants use. Raises `BuildFailed` if none does."""
        config = cell.benchmark.config
        ignored = [] if config.reference else sorted(_ignored_keys(cell, cell.variant, unused_defines))
        others = [name for name in config.variants if name != cell.variant]
        for key in ignored:
            for_the_check = config.check and cell.params.values[key] == cell.benchmark.default(key)
            if not for_the_check and all(key in self._ignored_by(cell, name) for name in others):
                raise BuildFailed(
                    f"no variant uses the parameter {key}, so it has no effect. Use the macro {key.upper()} "
                    f"in the source, or {{{key}}} in args or flags, or remove it from bench.toml."
                )
        return [f"this variant does not use the parameter {key}." for key in ignored]

    def _ignored_by(self, cell: Cell, variant: str) -> set[str]:
        with self._building:
            if (cell.benchmark, variant) not in self._ignored:
                unused = self._build_to_ask(cell, variant)
                self._ignored[cell.benchmark, variant] = _ignored_keys(cell, variant, unused)
            return self._ignored[cell.benchmark, variant]

    def _build_to_ask(self, cell: Cell, variant: str) -> Collection[str]:
        """With the first toolchain that builds it here. If none does, it may well use them all."""
        workload = workload_for(cell.benchmark, variant, cell.params)
        job = job_for(cell.benchmark, variant, workload, cell.params.values)
        for target in dict.fromkeys([cell.target, *self._lab.names("target")]):
            try:
                driver = self._lab.driver(target)
                for toolchain in self._lab.toolchains(target):
                    usable = toolchain.builds_on == "host" and not driver.missing(toolchain)
                    if usable and fits(job.variant, driver, [toolchain]):
                        return set(driver.build(job, toolchain).unused_defines)
            except LabError:
                continue
        return ()


def _ignored_keys(cell: Cell, variant: str, unused_defines: Collection[str]) -> set[str]:
    placed = placeholders(cell.benchmark.config.variants[variant])
    return {key for key in cell.params.values if key.upper() in unused_defines and key not in placed}
