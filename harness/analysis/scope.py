"""What the lab is set to run today, and so which series the verdict rests on.

This reads lab.toml and each bench.toml. It builds nothing and contacts no machine.
"""

import socket
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from retrobench.harness.analysis import stopped
from retrobench.harness.analysis.series import Series
from retrobench.harness.config.lab import Lab
from retrobench.harness.config.params import sweep_on
from retrobench.harness.errors import LabError
from retrobench.harness.execution.plan import (
    attached_elsewhere,
    check_runs_somewhere,
    check_targets,
    fits,
    toolchains_for,
)
from retrobench.harness.model.cell import CellKey
from retrobench.harness.model.driver import Driver
from retrobench.harness.model.settings import Toolchain

Role = Literal[
    "required",  # `lab nightly` runs it, so it must have run, lately, and be right
    "optional",  # only a plain `lab run` does: if it has run, it must be right
    "trial",  # run by hand, with --set or by name: the same, until the lab's own cells run again
    "past trial",
    "removed",
]
COUNTED: tuple[Role, ...] = ("required", "optional", "trial")


@dataclass
class Scope:
    lab: Lab
    required: set[CellKey] = field(default_factory=set)
    optional: set[CellKey] = field(default_factory=set)
    broken: dict[str, str] = field(default_factory=dict)  # benchmarks and targets that do not load, and why
    drivers: dict[str, Driver[Any, Any]] = field(default_factory=dict)
    toolchains: dict[str, list[Toolchain]] = field(default_factory=dict)  # by target, spare ones too
    nameable: set[tuple[str, str, str, str]] = field(default_factory=set)  # see `_build_of`
    accepted_targets: set[str] = field(default_factory=set)  # the lab's, and those last named with -t
    agreeing: set[str] = field(default_factory=set)  # benchmarks whose right answer comes from a target

    def attached_to(self, target: str) -> str | None:
        return self.drivers[target].settings.attached_to if target in self.drivers else None

    def is_elsewhere(self, target: str) -> bool:
        return target in self.drivers and bool(attached_elsewhere(self.drivers[target]))

    def insists_on(self, key: CellKey, target_answers: bool) -> bool:
        """Does lab.toml ask for this cell by name? If not, being skipped from the start is no fault."""
        if self.is_elsewhere(key.target):
            return False
        if key.toolchain in self.lab.config.targets.get(key.target, {}).get("toolchains", ()):
            return True
        return not target_answers and key.target in (*self.lab.config.targets, *self.lab.nightly.targets)


def scope_of(lab: Lab, history: Sequence[Series]) -> Scope:
    scope = Scope(lab)
    try:
        benchmarks = [*lab.default_benchmarks, *lab.nightly.benchmarks]
    except LabError as error:
        return Scope(lab, broken={"the lab": str(error)})
    targets = [*lab.targets, *lab.nightly.targets]
    scope.accepted_targets = {*targets, *stopped.load(lab.results).by_hand}
    past_benchmarks = [series.key.benchmark for series in history]
    for name in dict.fromkeys([*targets, *(series.key.target for series in history)]):
        try:
            driver = lab.driver(name)
            scope.toolchains[name] = lab.toolchains(name, driver.settings.spare_toolchains)
            scope.drivers[name] = driver
        except LabError as error:
            if name in targets:
                scope.broken[name] = str(error)
    for name in dict.fromkeys([*benchmarks, *past_benchmarks]):
        try:
            _add_benchmark(scope, name, targets if name in benchmarks else [])
        except LabError as error:
            if name in benchmarks:
                scope.broken[name] = str(error)
    if not lab.file and any(_build_of(series.key) not in scope.nameable for series in history):
        # Nothing can have left the built-in lab. These are another lab's results, and only they can tell.
        return Scope(
            lab, required={series.key for series in history}, broken=scope.broken, agreeing=scope.agreeing
        )
    return scope


def _add_benchmark(scope: Scope, name: str, targets: Sequence[str]) -> None:
    lab, benchmark = scope.lab, scope.lab.benchmark(name)
    check_targets(lab, benchmark)
    if benchmark.config.agree_with:
        scope.agreeing.add(name)
    for target, driver in scope.drivers.items():
        (setting,) = sweep_on(driver.settings.driver, benchmark, {}, lab.folder, lab.folder)
        nightly = name in (lab.nightly.benchmarks or lab.default_benchmarks)
        nightly &= target in (lab.nightly.targets or lab.targets)
        usual = [each for each in scope.toolchains[target] if each.name in driver.settings.toolchains]
        for toolchain in scope.toolchains[target]:
            for variant, recipe in benchmark.config.variants.items():
                if not fits(recipe, driver, [toolchain]):
                    continue
                key = CellKey(name, variant, setting.text, target, driver.machine, toolchain.name)
                scope.nameable.add(_build_of(key))
                if target in targets and toolchain in toolchains_for(recipe, driver, usual):
                    (scope.required if nightly else scope.optional).add(key)
    if all(build[0] != name for build in scope.nameable):
        check_runs_somewhere(lab, benchmark)


def roles(scope: Scope, history: Sequence[Series]) -> dict[CellKey, Role]:
    """Each series' part in the verdict. The order of rows decides, and never their age."""
    planned: dict[CellKey, Role] = dict.fromkeys(scope.optional, "optional")
    planned |= dict.fromkeys(scope.required, "required")
    planned |= _stand_ins(planned, history)
    latest: dict[tuple[str, ...], Series | None] = {}  # of the lab's own cells, by `_likenesses`
    for key in planned:
        latest |= dict.fromkeys(_likenesses(key))
    for series in sorted(history, key=_last_row):
        if series.key in planned and len(series.answers):
            latest |= dict.fromkeys(_likenesses(series.key), series)

    found: dict[CellKey, Role] = {}
    for series in history:
        key = series.key
        if key in planned:
            found[key] = planned[key]
        elif key.target in scope.broken or (key.benchmark in scope.broken and key.target in scope.drivers):
            found[key] = (
                "optional"  # its place in the lab cannot be known, and the verdict is red in any case
            )
        elif _build_of(key) in scope.nameable and _same_machine(scope, key):
            found[key] = _by_hand(series, latest, key.target in scope.accepted_targets)
        else:
            found[key] = "removed"
    return found


def _by_hand(series: Series, latest: dict[tuple[str, ...], Series | None], target_accepted: bool) -> Role:
    """A cell that was run by hand counts until the most similar of the lab's own cells has run again."""
    likeness = next((each for each in _likenesses(series.key) if each in latest), ())
    own = latest.get(likeness)
    if own is None:
        return "trial"
    if _one_run(own, series):  # so its target was either named by hand, or has been taken out since
        return "trial" if target_accepted else "removed"
    return "past trial" if _last_row(own) > _last_row(series) else "trial"


def _stand_ins(planned: dict[CellKey, Role], history: Sequence[Series]) -> dict[CellKey, Role]:
    """A local target is whichever computer ran it last, until this one has."""
    here, known = socket.gethostname(), {series.key for series in history}
    chosen = {}
    for series in sorted(history, key=_last_row):
        own = series.key._replace(machine=here)
        if own in planned and own not in known:
            chosen[own] = series.key
    return {key: planned[own] for own, key in chosen.items()}


def _same_machine(scope: Scope, key: CellKey) -> bool:
    return scope.drivers[key.target].machine in (key.machine, socket.gethostname())


def _build_of(key: CellKey) -> tuple[str, str, str, str]:
    return key.benchmark, key.variant, key.target, key.toolchain


def _likenesses(key: CellKey) -> list[tuple[str, ...]]:
    """What it has in common with cells of other parameters, of other toolchains too, and of anything."""
    return [_build_of(key), (key.benchmark, key.variant, key.target), ()]


def _last_row(series: Series) -> int:
    return int(series.rows[-1]) if series.last_answer is None else series.last_answer


def _one_run(first: Series, second: Series) -> bool:
    return first.text("run_id", _last_row(first)) == second.text("run_id", _last_row(second))
