"""What a lab holds."""

from typing import Any

from rich.console import Console
from rich.table import Table

from retrobench.harness.config.benchmark import Benchmark
from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import UsageError
from retrobench.harness.execution.plan import attached_elsewhere, fits, why_it_runs_nowhere
from retrobench.harness.model.driver import Driver


def show_inventory(console: Console, lab: Lab) -> bool:
    """False if some bench.toml cannot be read."""
    drivers = [lab.driver(name) for name in lab.targets]
    console.print(f"Lab: {lab.file or 'built-in'}\nResults: {lab.results}\n", soft_wrap=True)
    targets = Table("target", "timing", "toolchains", "here", box=None, pad_edge=False)
    for driver in drivers:
        toolchains = lab.toolchains(driver.name)
        absent = [attached_elsewhere(driver) or driver.missing(each) for each in toolchains]
        state = " ".join(dict.fromkeys(filter(None, absent)))
        state = f"{'skipped' if all(absent) else 'in part'}: {state}" if state else "used"
        targets.add_row(driver.name, driver.timing, ", ".join(each.name for each in toolchains), state)
    console.print(targets)
    readable = True
    for name in lab.benchmark_folders:
        try:
            _show_benchmark(console, lab, lab.benchmark(name), drivers)
        except UsageError as error:
            console.print(f"\n{name}: cannot be read", style="bold red")
            console.print(str(error), soft_wrap=True)
            readable = False
    return readable


def _show_benchmark(
    console: Console, lab: Lab, benchmark: Benchmark, drivers: list[Driver[Any, Any]]
) -> None:
    config = benchmark.config
    console.print(f"\n{benchmark.name}: {config.description}".removesuffix(": "), style="bold")
    if config.params:
        console.print("--set " + " ".join(f"{key}={value}" for key, value in config.params.items()))
    variants = Table("variant", "runs on", "", box=None, pad_edge=False)
    for key, variant in config.variants.items():
        fitting = [driver.name for driver in drivers if fits(variant, driver, lab.toolchains(driver.name))]
        where = ", ".join(fitting) or f"no target here: {why_it_runs_nowhere(lab, variant, lab.targets)}"
        variants.add_row(key, where, variant.description)
    console.print(variants)
