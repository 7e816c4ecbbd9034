"""What a parameter does, found by trying another value: does the target get another program?"""

import contextlib
import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from retrobench.harness.config.params import Setting
from retrobench.harness.errors import BuildFailed, UsageError
from retrobench.harness.execution.expected import job_for, workload_for
from retrobench.harness.execution.plan import Cell
from retrobench.harness.model.driver import Driver
from retrobench.harness.model.job import Program
from retrobench.harness.model.workload import Params, Workload
from retrobench.harness.system.cache import digest

CODE_OPTION = re.compile(r"-[Ofmgq]\S*")  # it chooses how to compile, and not what


@dataclass(frozen=True)
class Outline:
    """What one setting comes to before it is built. The texts are hashes."""

    args: tuple[str, ...]
    input: str
    env: frozenset[tuple[str, str]]
    recipe: str  # all that the build gets, but for the next two
    defines: dict[str, int | str]
    options: list[str]
    ops: int | None
    judged: str  # what it means for the lab alone


class Built(NamedTuple):
    identity: str  # of the binary and its files
    unused_defines: frozenset[str]

    @classmethod
    def of(cls, program: Program) -> "Built":
        return cls(program.sha256 + program.files_digest, frozenset(program.unused_defines))


class Probes:
    """It remembers all that it finds, since the cells of a sweep ask about the same settings."""

    def __init__(self) -> None:
        self._outlines: dict[tuple[object, ...], Outline | None] = {}
        self._unread: dict[tuple[object, ...], set[str]] = {}  # by build
        self._builds: dict[tuple[object, ...], Built | None] = {}

    def learn(self, cell: Cell, workload: Workload, program: Program) -> Outline:
        values = cell.params.values
        outline = self._outlines[_job_name(cell, values)] = _outline_of(cell, values, workload)
        self._builds[_build_name(cell, values)] = Built.of(program)
        return outline

    def unread_variables(
        self, cell: Cell, program: Program, driver: Driver[Any, Any]
    ) -> dict[str, str | None]:
        """As the driver gives them. From now on `same_program` overlooks them."""
        unread = driver.unread_variables(program, list(cell.recipe.env))
        if unread:
            self._unread[_build_name(cell, cell.params.values)] = set(unread)
        return unread

    def outline(self, cell: Cell, values: Params) -> Outline | None:
        """None if the benchmark refuses these values."""
        name = _job_name(cell, values)
        if name not in self._outlines:
            try:
                self._outlines[name] = _outline_of(cell, values, _workload(cell, values))
            except UsageError:
                self._outlines[name] = None
        return self._outlines[name]

    def built(self, cell: Cell, values: Params, driver: Driver[Any, Any] | None) -> Built | None:
        """None if it does not build."""
        name = _build_name(cell, values)
        if driver and name not in self._builds:
            try:
                job = job_for(cell.benchmark, cell.variant, _workload(cell, values), values)
                self._builds[name] = Built.of(driver.build(replace(job, is_a_probe=True), cell.tools))
            except (BuildFailed, UsageError):
                self._builds[name] = None
        return self._builds.get(name) if driver else None

    def same_program(self, cell: Cell, values: Params, driver: Driver[Any, Any] | None) -> bool:
        """Would the target get the cell's own binary, files, arguments, environment and input?

        Options such as -O3 are overlooked. Nothing is built unless the outlines leave it open.
        """
        own, other = self.outline(cell, cell.params.values), self.outline(cell, values)
        if not (own and other) or (own.args, own.input) != (other.args, other.input):
            return False
        if {name for name, _ in own.env ^ other.env} - self._unread.get(
            _build_name(cell, cell.params.values), set()
        ):
            return False
        only_defines = own.recipe == other.recipe and own.defines.keys() == other.defines.keys()
        if only_defines and own.defines == other.defines:
            return True
        built = self.built(cell, cell.params.values, driver)
        if built and only_defines and changed_defines(own, other) <= built.unused_defines:
            return True
        rebuilt = built and self.built(cell, values, driver)
        return bool(built and rebuilt and built.identity == rebuilt.identity)


def changed_defines(one: Outline, other: Outline) -> set[str]:
    return {name for name, _ in one.defines.items() ^ other.defines.items()}


def _job_name(cell: Cell, values: Params) -> tuple[object, ...]:
    return cell.benchmark, cell.variant, *sorted(values.items())


def _build_name(cell: Cell, values: Params) -> tuple[object, ...]:
    return cell.target, cell.toolchain, cell.old_toolchain, *_job_name(cell, values)


def _workload(cell: Cell, values: Params) -> Workload:
    return workload_for(cell.benchmark, cell.variant, Setting("", values))


def _outline_of(cell: Cell, values: Params, workload: Workload) -> Outline:
    job = job_for(cell.benchmark, cell.variant, workload, values)
    recipe = job.variant
    options = [flag for flag in recipe.flags if CODE_OPTION.fullmatch(flag)]
    flags = [flag for flag in recipe.flags if flag not in options]
    words = repr([flags, recipe.libs, recipe.make, recipe.build])
    generated = (part for name, data in sorted(workload.generated.items()) for part in (name, bytes(data)))
    return Outline(
        args=tuple(recipe.args),
        input=digest([bytes(workload.input)]),
        env=frozenset(recipe.env.items()),
        recipe=digest([words, *generated]),
        defines=dict(job.defines),
        options=options,
        ops=workload.ops,
        judged=_judged(cell, workload) if cell.benchmark.config.reference else "",
    )


def _judged(cell: Cell, workload: Workload) -> str:
    """Two accuracy functions are told apart by what they make of the right answer."""
    accuracy = None
    with contextlib.suppress(UsageError), cell.benchmark.own_code():
        accuracy = workload.accuracy(workload.expected) if workload.accuracy else None
    files = (bytes(data) for _, data in sorted(workload.files.items()))
    return digest(
        [repr([workload.ops, workload.unit, workload.timeout, accuracy]), workload.expected, *files]
    )
