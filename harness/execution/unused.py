"""Refusing a parameter that no variant uses, since its row would claim an effect that it never had."""

import threading
from collections.abc import Collection
from dataclasses import replace

from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import BuildFailed, LabError, UsageError
from retrobench.harness.execution.expected import job_for, workload_for
from retrobench.harness.execution.parameters import DEFINE
from retrobench.harness.execution.plan import Cell, fits


class UnusedParameters:
    """Goes by the macros that the builders report as unused."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._unused: dict[tuple[object, str], Collection[str]] = {}  # macros, by benchmark and variant
        self._asking = threading.Lock()  # a benchmark's Python need not be safe in threads

    def notes(self, cell: Cell, unused_defines: Collection[str], unread: Collection[str]) -> list[str]:
        """A note on each parameter that only other variants use. Raises `BuildFailed` if none does.

        `unread` are the parameters that no check.py has read.
        """
        if not unused_defines:
            return []
        config, notes = cell.benchmark.config, []
        others = [name for name in config.variants if name != cell.variant]
        with self._asking:
            for key in cell.params.values:
                macros = _macros_that_carry(key, cell, cell.variant)
                if not macros or not macros <= set(unused_defines):
                    continue
                if key in unread and not any(self._may_use(key, cell, name) for name in others):
                    raise BuildFailed(
                        f"no variant uses the parameter {key}, so it has no effect. "
                        f"Use the macro {min(macros)} in the source, or {{{key}}} in args or flags, "
                        "or remove it from bench.toml."
                    )
                notes.append(f"this variant does not use the parameter {key}.")
        return notes

    def _may_use(self, key: str, cell: Cell, variant: str) -> bool:
        macros = _macros_that_carry(key, cell, variant)
        if not macros:
            return True
        if (cell.benchmark, variant) not in self._unused:
            self._unused[cell.benchmark, variant] = self._build_to_ask(cell, variant)
        return not macros <= set(self._unused[cell.benchmark, variant])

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


def _macros_that_carry(key: str, cell: Cell, variant: str) -> set[str]:
    """The macros that are a parameter's only way into a variant. Empty if it has another."""
    recipe, placeholder = cell.benchmark.config.variants[variant], f"{{{key}}}"
    defines = [DEFINE.fullmatch(flag) for flag in recipe.flags if placeholder in flag]
    if None in defines or any(placeholder in word for word in recipe.args):
        return set()
    placed = {define[1] for define in defines if define}
    if not cell.benchmark.config.reference:
        return placed or {key.upper()}
    changed = _macros_from_reference(key, cell, variant)
    return set() if changed is None else placed | changed


def _macros_from_reference(key: str, cell: Cell, variant: str) -> set[str] | None:
    """Those that differ from the default's. None if the parameter changes more than macros, or may."""
    benchmark, values = cell.benchmark, cell.params.values
    if values[key] == benchmark.default(key):
        return None
    usual_params = replace(cell.params, values={**values, key: benchmark.default(key)})
    try:
        own, usual = (workload_for(benchmark, variant, each) for each in (cell.params, usual_params))
    except UsageError:
        return None
    if any(
        getattr(own, name) != getattr(usual, name) for name in ("expected", "input", "generated", "files")
    ):
        return None
    return {
        name for name in {*own.defines, *usual.defines} if own.defines.get(name) != usual.defines.get(name)
    }
