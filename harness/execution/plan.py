"""Which cells a run consists of."""

import socket
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from retrobench.harness.config.benchmark import Benchmark
from retrobench.harness.config.lab import Lab
from retrobench.harness.config.params import Setting, parse_sets, sweep
from retrobench.harness.errors import CellError, Skipped, Unreachable, UsageError
from retrobench.harness.model.cell import CellKey
from retrobench.harness.model.driver import Driver
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.model.spelling import pick
from retrobench.harness.model.variant import Variant


@dataclass(frozen=True)
class Selection:
    """What the user asked for. An empty list means all."""

    benchmarks: Sequence[str] = ()
    targets: Sequence[str] = ()
    variants: Sequence[str] = ()
    toolchains: Sequence[str] = ()
    settings: Sequence[str] = ()  # KEY=VALUE, as after --set
    family: str | None = None
    cwd: str = ""  # where the paths in `settings` start; empty, the lab's folder


@dataclass(frozen=True)
class Cell:
    """One variant of a benchmark, with one setting of its parameters, on one target with one toolchain."""

    benchmark: Benchmark
    variant: str
    params: Setting
    target: str
    machine: str
    toolchain: str
    obstacle: CellError | None = field(default=None, compare=False)  # why it will not be tried

    @property
    def recipe(self) -> Variant:
        return self.benchmark.config.variants[self.variant]

    @property
    def key(self) -> CellKey:
        return CellKey(
            self.benchmark.name, self.variant, self.params.text, self.target, self.machine, self.toolchain
        )

    def __str__(self) -> str:
        return str(self.key)


def plan(lab: Lab, selection: Selection) -> list[Cell]:
    """One cell for each benchmark, setting, target, variant and toolchain that fit together."""
    benchmarks = [
        lab.benchmark(name) for name in dict.fromkeys(selection.benchmarks or lab.default_benchmarks)
    ]
    drivers = [lab.driver(name) for name in dict.fromkeys(selection.targets or lab.targets)]
    wanted = parse_sets(selection.settings)
    _check_names(lab, selection, benchmarks, list(wanted))
    if selection.family:
        pick("target of the family", selection.family, {driver.family: None for driver in drivers})
        drivers = [driver for driver in drivers if driver.family == selection.family]
    obstacles = {driver.name: list(_obstacles(lab, driver, selection)) for driver in drivers}
    cells = [
        Cell(benchmark, name, params, driver.name, driver.machine, toolchain.name, obstacle)
        for benchmark in benchmarks
        for params in sweep(benchmark, wanted, lab.folder / selection.cwd, lab.folder)
        for driver in drivers
        for name, variant in benchmark.config.variants.items()
        if _among(name, selection.variants)
        for toolchain, obstacle in obstacles[driver.name]
        if fits(variant, driver, [toolchain])
    ]
    if not cells:
        raise UsageError(_nothing_to_run(benchmarks, drivers, selection, any(obstacles.values())))
    return cells


def fits(variant: Variant, driver: Driver[Any, Any], toolchains: Sequence[Toolchain]) -> bool:
    """Does the variant run on this target, with one of these toolchains?"""
    if not _among(driver.name, variant.targets) or driver.lacks(variant):
        return False
    return any(driver.accepts(variant, each) for each in toolchains)


def attached_elsewhere(driver: Driver[Any, Any]) -> str | None:
    home, here = driver.settings.attached_to, socket.gethostname()
    if home is None or home.lower() in (here.lower(), here.lower().partition(".")[0]):
        return None
    return f"it is attached to {home}. To try it from here, name it with -t {driver.name}."


def _obstacles(
    lab: Lab, driver: Driver[Any, Any], selection: Selection
) -> Iterator[tuple[Toolchain, CellError | None]]:
    """Each chosen toolchain, and why it cannot be used. A missing one is an error only if named."""
    toolchains = [
        each
        for each in lab.toolchains(driver.name, selection.toolchains)
        if _among(each.name, selection.toolchains)
    ]
    reason = attached_elsewhere(driver)
    if reason and not selection.targets:
        yield from ((each, Skipped(reason)) for each in toolchains)
        return
    missing = {each.name: driver.missing(each) for each in toolchains}
    insisted = selection.toolchains or (selection.targets and all(missing.values()))
    obstacle = Unreachable if insisted else Skipped
    for toolchain in toolchains:
        reason = missing[toolchain.name]
        yield toolchain, obstacle(reason) if reason else None


def _check_names(lab: Lab, selection: Selection, benchmarks: list[Benchmark], keys: list[str]) -> None:
    for name in selection.toolchains:
        lab.toolchain(name)
    for name in selection.variants:
        pick("variant", name, {each: None for benchmark in benchmarks for each in benchmark.config.variants})
    for key in keys:
        pick("parameter", key, {each: None for benchmark in benchmarks for each in benchmark.config.params})
    for benchmark in benchmarks:
        named = [target for variant in benchmark.config.variants.values() for target in variant.targets]
        for target in filter(None, [benchmark.config.agree_with, *named]):
            pick("target", target, dict.fromkeys(lab.names("target")), benchmark.folder / "bench.toml")


def _nothing_to_run(
    benchmarks: list[Benchmark], drivers: list[Driver[Any, Any]], selection: Selection, has_toolchain: bool
) -> str:
    targets = " or ".join(driver.name for driver in drivers)
    if not has_toolchain:
        lacking = " or ".join(selection.toolchains)
        return f"Nothing to run: {lacking} is not a toolchain of {targets}. Add it to the target in lab.toml."
    names = " or ".join(benchmark.name for benchmark in benchmarks)
    return (
        f"Nothing to run: no chosen variant of {names} runs on {targets}. `lab list` shows what runs where."
    )


def _among(name: str, chosen: Sequence[str]) -> bool:
    return not chosen or name in chosen
