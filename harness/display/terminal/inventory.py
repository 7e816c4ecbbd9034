"""What a lab holds."""

from rich.console import Console
from rich.table import Table

from retrobench.harness.config.lab import Lab
from retrobench.harness.execution.plan import attached_elsewhere, fits


def show_inventory(console: Console, lab: Lab) -> None:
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
    for name, benchmark in lab.benchmarks.items():
        config = benchmark.config
        console.print(f"\n{name}: {config.description}".removesuffix(": "), style="bold")
        if config.params:
            console.print("--set " + " ".join(f"{key}={value}" for key, value in config.params.items()))
        variants = Table("variant", "runs on", "", box=None, pad_edge=False)
        for key, variant in config.variants.items():
            fitting = ", ".join(
                driver.name for driver in drivers if fits(variant, driver, lab.toolchains(driver.name))
            )
            variants.add_row(key, fitting or "no target here", variant.description)
        console.print(variants)
