"""Which cells a run consists of."""

import socket
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from retrobench.harness.config.benchmark import Benchmark
from retrobench.harness.config.lab import Lab
from retrobench.harness.config.params import Setting, parse_sets, sweep_on
from retrobench.harness.errors import BuildFailed, CellError, Skipped, Unreachable, UsageError
from retrobench.harness.execution.connection import usable_toolchain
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

    @property
    def is_narrowed(self) -> bool:
        return bool(self.targets or self.variants or self.toolchains or self.family)


@dataclass(frozen=True)
class Cell:
    """One variant of a benchmark, with one setting of its parameters, on one target with one toolchain."""

    benchmark: Benchmark
    variant: str
    params: Setting
    target: str
    machine: str
    toolchain: str
    tools: Toolchain = field(compare=False)  # the toolchain's table
    obstacle: CellError | None = field(default=None, compare=False)  # why it will not be tried
    old_toolchain: Callable[[Toolchain], Toolchain] | None = None  # for a cell of another revision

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
    obstacles = _obstacles(lab, drivers, selection)
    cells = [
        Cell(benchmark, name, params, driver.name, driver.machine, toolchain.name, toolchain, obstacle)
        for benchmark in benchmarks
        for params, driver in _settings(lab, benchmark, drivers, selection)
        for name, variant in benchmark.config.variants.items()
        if _among(name, selection.variants)
        for toolchain, obstacle in obstacles[driver.name]
        if toolchain in toolchains_for(variant, driver, [each for each, _ in obstacles[driver.name]])
    ]
    if not cells:
        raise UsageError(_nothing_to_run(lab, benchmarks, drivers, selection, any(obstacles.values())))
    for benchmark in benchmarks:
        if all(cell.benchmark is not benchmark for cell in cells):
            check_runs_somewhere(lab, benchmark)
            if selection.benchmarks and not selection.is_narrowed:
                raise UsageError(_nothing_to_run(lab, [benchmark], drivers, selection, True))
    return cells


def _settings(
    lab: Lab, benchmark: Benchmark, drivers: Sequence[Driver[Any, Any]], selection: Selection
) -> list[tuple[Setting, Driver[Any, Any]]]:
    """Each setting of the parameters, with each target that is to run it."""
    wanted, cwd = parse_sets(selection.settings), lab.folder / selection.cwd
    takers: dict[Setting, list[Driver[Any, Any]]] = {}
    for driver in drivers:
        for setting in sweep_on(driver.settings.driver, benchmark, wanted, cwd, lab.folder):
            takers.setdefault(setting, []).append(driver)
    return [(setting, driver) for setting, each in takers.items() for driver in each]


def fits(variant: Variant, driver: Driver[Any, Any], toolchains: Sequence[Toolchain]) -> bool:
    """Does the variant run on this target, with one of these toolchains?"""
    if not _among(driver.name, variant.targets) or driver.lacks(variant):
        return False
    return any(driver.accepts(variant, each) for each in toolchains)


def toolchains_for(
    variant: Variant, driver: Driver[Any, Any], toolchains: Sequence[Toolchain]
) -> list[Toolchain]:
    """Those that give it a cell. None of them makes a ready-built program, so that gets only one."""
    fitting = [each for each in toolchains if fits(variant, driver, [each])]
    return [usable_toolchain(driver, fitting)] if fitting and variant.ready_built else fitting


def left_out(lab: Lab, selection: Selection, cells: Sequence[Cell]) -> Iterator[str]:
    """A line on each chosen benchmark that has no cell, and each variant that no target can take."""
    chosen = selection.benchmarks or ([] if selection.is_narrowed else lab.default_benchmarks)
    for name in sorted(set(chosen) - {cell.benchmark.name for cell in cells}):
        yield f"{name} did not run: no chosen variant of it fits a chosen target. See `lab list`."
    planned = {(cell.benchmark, cell.variant) for cell in cells}
    for benchmark in dict.fromkeys(cell.benchmark for cell in cells):
        for name, variant in benchmark.config.variants.items():
            why = (benchmark, name) not in planned and why_it_runs_nowhere(lab, variant, lab.names("target"))
            if why:
                yield f"{benchmark.name}/{name} did not run: {why}"


def why_it_runs_nowhere(lab: Lab, variant: Variant, targets: Sequence[str]) -> str | None:
    """Why none of these targets takes the variant with its usual toolchains, if none does."""
    if any(fits(variant, lab.driver(name), lab.toolchains(name)) for name in targets):
        return None
    for name in lab.names("target"):
        driver = lab.driver(name)
        for toolchain in lab.toolchains(name, driver.settings.spare_toolchains):
            if fits(variant, driver, [toolchain]):
                return f"it runs with -t {name} -c {toolchain.name}."
    for driver in map(lab.driver, targets):
        if driver.lacks(variant) and any(
            driver.accepts(variant, each) for each in lab.toolchains(driver.name)
        ):
            return f"{driver.lacks(variant)}. Add one to lab.toml."
    files = ", ".join(variant.sources or [str(variant.binary)])
    if variant.targets:
        return f"its targets are {', '.join(variant.targets)}, and none of their toolchains builds {files}."
    return f"no toolchain builds {files}. docs/configuration.md lists the kinds of file that each one takes."


def attached_elsewhere(driver: Driver[Any, Any]) -> str | None:
    home, here = driver.settings.attached_to, socket.gethostname()
    if home is None or home.lower() in (here.lower(), here.lower().partition(".")[0]):
        return None
    return f"it is attached to {home}. To try it from here, name it with -t {driver.name}."


def _obstacles(
    lab: Lab, drivers: list[Driver[Any, Any]], selection: Selection
) -> dict[str, list[tuple[Toolchain, CellError | None]]]:
    """Each target's chosen toolchains, and why each cannot be used.

    What is not installed is skipped. It is an error only if it leaves a named target or toolchain unused.
    """
    obstacles: dict[str, list[tuple[Toolchain, CellError | None]]] = {driver.name: [] for driver in drivers}
    tried = []
    for driver in drivers:
        elsewhere = None if selection.targets else attached_elsewhere(driver)
        for toolchain in lab.toolchains(driver.name, selection.toolchains):
            if not _among(toolchain.name, selection.toolchains):
                continue
            if elsewhere:
                obstacles[driver.name].append((toolchain, Skipped(elsewhere)))
            else:
                tried.append((driver.name, toolchain, driver.missing(toolchain)))
    used_targets = {target for target, _, missing in tried if not missing}
    used_toolchains = {toolchain.name for _, toolchain, missing in tried if not missing}
    for target, toolchain, missing in tried:
        named_in_vain = selection.targets and (selection.toolchains or target not in used_targets)
        named_in_vain = named_in_vain or (selection.toolchains and toolchain.name not in used_toolchains)
        obstacle = _obstacle(lab.driver(target), missing, bool(named_in_vain)) if missing else None
        obstacles[target].append((toolchain, obstacle))
    return obstacles


def _obstacle(driver: Driver[Any, Any], missing: str, named: bool) -> CellError:
    if not named:
        return Skipped(missing)
    no_tools = Toolchain(name="")  # what is missing even then is the target's own, such as its emulator
    return Unreachable(missing) if driver.missing(no_tools) else BuildFailed(missing)


def _check_names(lab: Lab, selection: Selection, benchmarks: list[Benchmark], keys: list[str]) -> None:
    for name in selection.toolchains:
        lab.toolchain(name)
    for name in selection.variants:
        pick("variant", name, {each: None for benchmark in benchmarks for each in benchmark.config.variants})
    for key in keys:
        pick("parameter", key, {each: None for benchmark in benchmarks for each in benchmark.config.params})
    for benchmark in benchmarks:
        check_targets(lab, benchmark)


def check_targets(lab: Lab, benchmark: Benchmark) -> None:
    """Refuse a bench.toml that names a target which the lab does not have."""
    named = [target for variant in benchmark.config.variants.values() for target in variant.targets]
    for target in filter(None, [benchmark.config.agree_with, *named]):
        pick("target", target, dict.fromkeys(lab.names("target")), benchmark.folder / "bench.toml")


def check_runs_somewhere(lab: Lab, benchmark: Benchmark) -> None:
    """Refuse a benchmark that no choice of target and toolchain would run, lest it pass unseen."""
    variants = benchmark.config.variants
    for name in lab.names("target"):
        driver = lab.driver(name)
        toolchains = lab.toolchains(name, driver.settings.spare_toolchains)
        if any(fits(variant, driver, toolchains) for variant in variants.values()):
            return
    lines = [f"{benchmark.folder / 'bench.toml'}: none of its variants runs on any target."]
    lines += [f"{name}: {why_it_runs_nowhere(lab, each, lab.targets)}" for name, each in variants.items()]
    raise UsageError("\n".join(lines))


def _nothing_to_run(
    lab: Lab,
    benchmarks: list[Benchmark],
    drivers: list[Driver[Any, Any]],
    selection: Selection,
    has_toolchain: bool,
) -> str:
    targets = [driver.name for driver in drivers]
    either = " or ".join(targets)
    if not has_toolchain:
        lacking = " or ".join(selection.toolchains)
        return f"Nothing to run: {lacking} is not a toolchain of {either}. Add it to the target in lab.toml."
    names = " or ".join(benchmark.name for benchmark in benchmarks)
    lines = [f"Nothing to run: no chosen variant of {names} runs on {either}."]
    for benchmark in benchmarks:
        for name, variant in benchmark.config.variants.items():
            why = _among(name, selection.variants) and why_it_runs_nowhere(lab, variant, targets)
            lines += [f"{benchmark.name}/{name}: {why}"] if why else []
    return "\n".join([*lines, "`lab list` shows what runs where."])


def _among(name: str, chosen: Sequence[str]) -> bool:
    return not chosen or name in chosen
