"""Refusing a row that would claim an effect for a parameter that never had it."""

import threading
from collections.abc import Collection

from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import BuildFailed, LabError
from retrobench.harness.execution.expected import job_for, workload_for
from retrobench.harness.execution.parameters import names_in
from retrobench.harness.execution.plan import Cell, fits
from retrobench.harness.execution.reach import Tracer
from retrobench.harness.model.workload import Workload


class UnusedParameters:
    """Goes by the macros that the builders report as unused. Each refusal is a `BuildFailed`."""

    def __init__(self, lab: Lab) -> None:
        self._lab, self._tracer = lab, Tracer()
        self._unused: dict[tuple[object, str], Collection[str]] = {}  # macros, by benchmark and variant
        self._asking = threading.Lock()

    def notes(
        self, cell: Cell, workload: Workload, unused_defines: Collection[str], unread: Collection[str]
    ) -> list[str]:
        """A note on each parameter that only other variants use. One that none uses is refused.

        `unread` are the parameters that no check.py has read.
        """
        config, notes = cell.benchmark.config, []
        others = [name for name in config.variants if name != cell.variant]
        with self._asking:
            if config.reference:
                self._tracer.learn(cell, workload)
            for key in cell.params.values:
                reach = self._tracer.reach(key, cell, cell.variant, unused_defines)
                if reach.inert and all(self._tracer.reach(key, cell, name, ()).inert for name in others):
                    raise BuildFailed(
                        f"{config.reference} gives the same workload for other values of {key}, so it has no "
                        "effect. Pass it on in the workload's input or defines, or remove it."
                    )
                if not reach.macros or reach.arrives(unused_defines):
                    continue
                if key in unread and not any(self._may_use(key, cell, name, reach.macros) for name in others):
                    raise BuildFailed(
                        f"no variant uses the parameter {key}, so it has no effect. "
                        f"Use the macro {min(reach.macros)} in the source, by value and not just by ifdef; "
                        f"or {{{key}}} in args or flags; or remove it from bench.toml."
                    )
                notes.append(f"this variant does not use the parameter {key}.")
        return notes

    def vouch_for_ops(self, cell: Cell, unused_defines: Collection[str], ops: int) -> None:
        """For a program that does not count its own: the stated ops must follow the work that it does."""
        benchmark = cell.benchmark
        with self._asking:
            for key, value in cell.params.values.items():
                reach = self._tracer.reach(key, cell, cell.variant, unused_defines)
                if reach.sets_ops and not reach.arrives(unused_defines):
                    raise BuildFailed(
                        f"the ops depend on the parameter {key}, which never gets to this program, so its "
                        f"speed would be wrong. Pass it on, say as {{{key}}} in args or defines."
                    )
                may_size_the_job = reach.as_data or not reach.macros <= set(unused_defines)
                may_size_the_job |= key in names_in([*(cell.recipe.make or []), *cell.recipe.build])
                # With one right answer for every value, a word picks a method, as a switch does.
                is_method = isinstance(value, bool) or (isinstance(value, str) and benchmark.config.expected)
                is_resized = may_size_the_job and value != benchmark.default(key) and not is_method
                if is_resized and ops == benchmark.config.ops != 1:
                    raise BuildFailed(
                        f"ops = {ops} was written for the default of {key}, and another value may change the "
                        f'work. In bench.toml write a formula such as ops = "2 * {{{key}}}", or '
                        f'ops = "{ops}" if it never changes.'
                    )

    def _may_use(self, key: str, cell: Cell, variant: str, suspects: Collection[str]) -> bool:
        reach = self._tracer.reach(key, cell, variant, suspects)
        if reach.as_flag or reach.as_data:
            return True
        if (cell.benchmark, variant) not in self._unused:
            self._unused[cell.benchmark, variant] = self._build_to_ask(cell, variant)
        return reach.arrives(self._unused[cell.benchmark, variant])

    def _build_to_ask(self, cell: Cell, variant: str) -> Collection[str]:
        """With the first toolchain that builds it here. If none does, it may well use them all."""
        workload = workload_for(cell.benchmark, variant, cell.params)
        job = job_for(cell.benchmark, variant, workload, cell.params.values)
        for target in dict.fromkeys([cell.target, *self._lab.names("target")]):
            try:
                driver = self._lab.driver(target)
                for toolchain in self._lab.toolchains(target):
                    here = toolchain.builds_on == "host" and fits(job.variant, driver, [toolchain])
                    if here and not driver.missing(toolchain):
                        return set(driver.build(job, toolchain).unused_defines)
            except LabError:
                continue
        return ()
