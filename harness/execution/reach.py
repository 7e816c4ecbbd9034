"""How one parameter gets into one variant's program, and whether the ops depend on it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from retrobench.harness.config.benchmark import Benchmark
from retrobench.harness.config.params import Setting
from retrobench.harness.errors import UsageError
from retrobench.harness.execution.expected import workload_for
from retrobench.harness.execution.parameters import names_in, split_defines
from retrobench.harness.execution.plan import Cell
from retrobench.harness.model.workload import Params, Value, Workload
from retrobench.harness.system.cache import digest


@dataclass(frozen=True)
class Reach:
    macros: frozenset[str] = frozenset()  # those that carry it
    as_flag: bool = False  # it is elsewhere in the build, as in -O{level}
    as_data: bool = False  # it is in the arguments, the environment or the reference's data, or may be
    sets_ops: bool = False
    inert: bool = False  # the reference gives the very same workload for other values

    def arrives(self, unused_defines: Collection[str]) -> bool:
        return self.as_flag or self.as_data or not self.macros <= set(unused_defines)


@dataclass(frozen=True)
class _Outline:
    """What a reference gave for one setting, without the bulk."""

    defines: dict[str, int | str]
    ops: int | None
    data: str  # a hash
    rest: tuple[object, ...]  # what it means for the lab alone


class Tracer:
    """It remembers what each reference gave, since the cells of a sweep ask about the same settings."""

    def __init__(self) -> None:
        self._known: dict[tuple[object, ...], _Outline] = {}

    def learn(self, cell: Cell, workload: Workload) -> None:
        """Spares the reference a call."""
        self._known[cell.benchmark, cell.variant, *cell.params.values.items()] = _outline_of(workload)

    def _outline(self, benchmark: Benchmark, variant: str, values: Params) -> _Outline:
        name = (benchmark, variant, *values.items())
        if name not in self._known:
            self._known[name] = _outline_of(workload_for(benchmark, variant, Setting("", values)))
        return self._known[name]

    def reach(self, key: str, cell: Cell, variant: str, unused_defines: Collection[str]) -> Reach:
        config, placeholder = cell.benchmark.config, f"{{{key}}}"
        recipe = config.variants[variant]
        flags, placed = split_defines(recipe, cell.params.values)
        reach = Reach(
            frozenset(name for name, text in placed if placeholder in text),
            as_flag=key in names_in([*flags, *recipe.libs, *(recipe.make or []), *recipe.build]),
            as_data=key in names_in([*recipe.args, *recipe.env.values()]),
            sets_ops=placeholder in str(config.ops),
        )
        if config.reference:
            return self._through_reference(reach, key, cell, variant, unused_defines)
        if reach.macros or reach.as_flag or reach.as_data:
            return reach
        if cell.params.values[key] is None:  # a file parameter that was left empty has nothing to bring
            return replace(reach, as_data=True)
        return replace(reach, macros=frozenset([key.upper()]))

    def _through_reference(
        self, placed: Reach, key: str, cell: Cell, variant: str, unused: Collection[str]
    ) -> Reach:
        """Ask the reference about another value, and see what changes."""
        benchmark, values = cell.benchmark, cell.params.values
        try:
            own = self._outline(benchmark, variant, values)
            other_value = benchmark.default(key)
            if other_value == values[key]:
                other_value = neighbour(other_value)
                if other_value is None or not (placed.macros or _in_doubt(key, values[key], own, unused)):
                    return replace(placed, as_data=True)
            other = self._outline(benchmark, variant, {**values, key: other_value})
            inert = own == other and not isinstance(values[key], Path)
            if inert and type(other_value) in (int, float):  # both may lie beyond a limit
                inert = own == self._outline(
                    benchmark, variant, {**values, key: _below(values[key], other_value)}
                )
        except UsageError:
            return replace(placed, as_data=True)
        changed = {name for name, _ in own.defines.items() ^ other.defines.items()}
        return replace(
            placed,
            macros=placed.macros | changed,
            as_data=placed.as_data or own.data != other.data,
            sets_ops=own.ops != other.ops,
            inert=inert and not (placed.macros or placed.as_flag or placed.as_data),
        )


def _in_doubt(key: str, value: Value, own: _Outline, unused: Collection[str]) -> bool:
    """Is a parameter at its default worth a second call of the reference, which may be slow?"""
    for name in unused:
        if name.upper() == key.upper() or own.defines.get(name) in (value, str(value)):
            return True
    if not own.ops or not isinstance(value, int) or value in own.defines.values():
        return False
    return value > 0 and own.ops % value == 0


def neighbour(value: Value) -> Value:
    """Another value that is likely to be allowed. There is none for text or a file."""
    if value is None or isinstance(value, str | Path):
        return None
    return not value if isinstance(value, bool) else value * 2 or value + 1


def _below(one: Any, other: Any) -> Value:
    least: int | float = min(one, other)
    return least // 2 if isinstance(least, int) else least / 2


def _outline_of(workload: Workload) -> _Outline:
    files = sorted([*workload.generated.items(), *workload.files.items()])
    data = digest(
        [
            workload.expected,
            bytes(workload.input),
            *(part for name, data in files for part in (name, bytes(data))),
        ]
    )
    accuracy = object() if workload.accuracy else None  # two functions cannot be compared, and so may differ
    return _Outline(dict(workload.defines), workload.ops, data, (workload.unit, workload.timeout, accuracy))
