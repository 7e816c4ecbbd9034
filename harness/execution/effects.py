"""Refusing a row that would claim an effect, or a number of ops, that its parameters never had."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from retrobench.harness.config.lab import Lab
from retrobench.harness.config.params import spell
from retrobench.harness.errors import BuildFailed, LabError
from retrobench.harness.execution.parameters import names_in, placeholders, split_defines
from retrobench.harness.execution.plan import Cell, fits
from retrobench.harness.execution.probes import Outline, Probes, changed_defines
from retrobench.harness.model.driver import Driver
from retrobench.harness.model.job import Program
from retrobench.harness.model.workload import Params, Value, Workload

ANOTHER_WORD = "other"


class Effects:
    """Each refusal is a `BuildFailed`. The `driver` is the cell's own, open."""

    def __init__(self, lab: Lab, cells: Sequence[Cell]) -> None:
        self._lab, self._probes = lab, Probes()
        self._swept: dict[tuple[object, str], list[Value]] = {}  # each parameter's first and last value
        for cell in cells:
            for key, value in cell.params.values.items():
                self._swept.setdefault((cell.benchmark, key), [value, value])[1] = value
        self._effective: set[tuple[object, ...]] = set()
        self._vouched: set[tuple[object, ...]] = set()
        self._used: set[tuple[object, str]] = set()  # by some variant
        self._ops: dict[tuple[object, ...], tuple[int, str]] = {}  # of each program so far, and its `params`

    def notes(
        self,
        cell: Cell,
        workload: Workload,
        program: Program,
        driver: Driver[Any, Any],
        unread: Collection[str],
    ) -> list[str]:
        """A note on each parameter that only other variants use. One that none uses is refused.

        `unread` are the parameters that no check.py has read.
        """
        own, notes = self._probes.learn(cell, workload, program), []
        self._refuse_unread_variables(cell, program, driver)
        for key in cell.params.values:
            if _question(cell, key) in self._effective or not _in_doubt(cell, key, own, program):
                continue
            if self._has_effect(cell, key, driver):
                self._effective.add(_question(cell, key))
            elif key in _in_commands(cell):
                raise BuildFailed(
                    f"the build gives the same binary for other values of {key}, so it has no effect. "
                    "Check the name that it has in make or build."
                )
            elif key in unread and not self._another_variant_uses(cell, key):
                remedy = self._remedy(cell, key, own)
                raise BuildFailed(f"no variant uses the parameter {key}, so it has no effect. {remedy}")
            else:
                notes.append(f"this variant does not use the parameter {key}.")
        return notes

    def vouch_for_ops(
        self, cell: Cell, workload: Workload, program: Program, driver: Driver[Any, Any]
    ) -> None:
        """For a program that does not count its own: the stated ops must follow the work that it does."""
        own, ops = self._probes.learn(cell, workload, program), workload.ops or 1
        for key in cell.params.values:
            if _question(cell, key) not in self._vouched and not _plainly_arrives(cell, key, own, program):
                self._refuse_two_ops_for_one_program(cell, key, ops, driver)
                self._refuse_one_ops_for_two_programs(cell, key, ops, driver)
                self._vouched.add(_question(cell, key))
        given = program.sha256, program.files_digest, own.args, own.input, own.env
        name = (cell.benchmark, cell.variant, cell.target, *given)
        earlier_ops, earlier = self._ops.setdefault(name, (ops, cell.params.text))
        if earlier_ops != ops:
            raise BuildFailed(
                f"this is the very program of {earlier}, with {ops:,} ops for {earlier_ops:,}, so a speed "
                "would be wrong. Pass the parameters on to it, or correct ops."
            )

    def is_only_in_arguments(self, cell: Cell, key: str, workload: Workload) -> bool:
        """Has the parameter no other way to the program than `args`?"""
        if key in placeholders(cell.recipe.model_copy(update={"args": []})):
            return False
        if not (
            cell.benchmark.config.reference and (workload.input or workload.defines or workload.generated)
        ):
            return True
        settings = [cell.params.values, *self._settings_to_try(cell, key)]
        outlines = filter(None, (self._probes.outline(cell, values) for values in settings))
        passed_on = [(each.input, each.recipe, each.defines) for each in outlines]
        return len(passed_on) > 1 and all(each == passed_on[0] for each in passed_on)

    def _refuse_unread_variables(self, cell: Cell, program: Program, driver: Driver[Any, Any]) -> None:
        """One that is like no other and holds no parameter is let be: it may be for another machine."""
        for name, meant in sorted(self._probes.unread_variables(cell, program, driver).items()):
            cause = f"neither the program nor its libraries hold the name {name}"
            if meant:
                raise BuildFailed(f"{cause}, so it has no effect. Did you mean {meant}? If not, remove it.")
            for key in sorted(names_in([cell.recipe.env[name]]) & cell.params.values.keys()):
                if not self._has_effect(cell, key, driver):
                    raise BuildFailed(
                        f"{cause}, so the parameter {key} has no effect. Check its spelling in env. If the "
                        "name is read some other way, give each value a variant of its own."
                    )

    def _refuse_two_ops_for_one_program(
        self, cell: Cell, key: str, ops: int, driver: Driver[Any, Any]
    ) -> None:
        """A word in the build may be one that the source does not know, and so be just like the next."""
        is_a_word = key in _in_commands(cell) | names_in(split_defines(cell.recipe, cell.params.values)[0])
        for values in _other_settings(cell, key)[: 2 if is_a_word else 1]:
            other = self._probes.outline(cell, values)
            if other and other.ops != ops and self._probes.same_program(cell, values, driver):
                raise BuildFailed(
                    f"the ops depend on the parameter {key}, which never gets to this program: it is the "
                    f"same with {key}={spell(values[key])}. Its speed would be wrong. Pass it on, say as "
                    f"{{{key}}} in args, or as a macro that the source uses."
                )

    def _refuse_one_ops_for_two_programs(
        self, cell: Cell, key: str, ops: int, driver: Driver[Any, Any]
    ) -> None:
        default = cell.benchmark.default(key)
        if ops == 1 or ops != cell.benchmark.config.ops or cell.params.values[key] == default:
            return
        if not self._probes.same_program(cell, {**cell.params.values, key: default}, driver):
            remedies = [f'If it still does {ops} of them, however fast, write ops = "{ops}" in bench.toml.']
            if type(default) is int and default > 0:
                formula = f"{ops} * {{{key}}} // {default}"
                remedies.append(
                    f'Only if twice the {key} means twice as many, write a formula: ops = "{formula}".'
                )
            raise BuildFailed(
                f"ops = {ops} was written for the default of {key}, and this value gives another program. "
                f"{' '.join(remedies)} Or remove ops, to time whole runs."
            )

    def _has_effect(self, cell: Cell, key: str, driver: Driver[Any, Any] | None) -> bool:
        """Several values are tried, since any one might rightly give the same program."""
        own, settings = self._probes.outline(cell, cell.params.values), self._settings_to_try(cell, key)
        for values in settings:
            other = self._probes.outline(cell, values)
            if not (own and other) or (own.judged, own.options) != (other.judged, other.options):
                return True
            if not self._probes.same_program(cell, values, driver):
                return True
        return not settings

    def _settings_to_try(self, cell: Cell, key: str) -> list[Params]:
        values = cell.params.values
        swept = [value for value in self._swept.get((cell.benchmark, key), []) if value != values[key]]
        return [*_other_settings(cell, key), *({**values, key: value} for value in swept)]

    def _another_variant_uses(self, cell: Cell, key: str) -> bool:
        if (cell.benchmark, key) not in self._used:
            others = (
                replace(cell, variant=name) for name in cell.benchmark.config.variants if name != cell.variant
            )
            if not any(self._has_effect(other, key, driver) for other, driver in map(self._placed, others)):
                return False
            self._used.add((cell.benchmark, key))
        return True

    def _placed(self, cell: Cell) -> tuple[Cell, Driver[Any, Any] | None]:
        """On the first target whose toolchain builds it here, if there is one."""
        for target in dict.fromkeys([cell.target, *self._lab.names("target")]):
            try:
                driver = self._lab.driver(target)
                for tools in self._lab.toolchains(target):
                    if (
                        tools.builds_on == "host"
                        and fits(cell.recipe, driver, [tools])
                        and not driver.missing(tools)
                    ):
                        return replace(cell, target=target, toolchain=tools.name, tools=tools), driver
            except LabError:
                continue
        return cell, None

    def _remedy(self, cell: Cell, key: str, own: Outline) -> str:
        other = self._probes.outline(cell, self._settings_to_try(cell, key)[0]) or own
        if changed_defines(own, other):
            return (
                f"Use the macro {min(changed_defines(own, other))} in the program's code, by value and not "
                f"just by ifdef; or {{{key}}} in args or flags; or remove it from bench.toml."
            )
        if other.recipe != own.recipe:
            return "Other values give the same binary. Check that the source uses the flag or generated file."
        return "Pass it on in the workload's input or defines, or remove it."


def _question(cell: Cell, key: str) -> tuple[object, ...]:
    """The cells that share an answer: those that differ only in other parameters' numbers."""
    values = cell.params.values
    methods = (value for value in values.values() if isinstance(value, str | bool))
    return cell.benchmark, cell.variant, cell.target, cell.toolchain, key, values[key], *methods


def _in_commands(cell: Cell) -> set[str]:
    """An unknown variable is no error to make."""
    return names_in([*(cell.recipe.make or []), *cell.recipe.build])


def _in_doubt(cell: Cell, key: str, own: Outline, program: Program) -> bool:
    """A default is spared the further builds, unless there is a sign that it goes nowhere."""
    value = cell.params.values[key]
    if isinstance(value, Path) and cell.benchmark.config.reference:
        return False  # two files may well hold the same
    if value != cell.benchmark.default(key):
        return True
    if key in _in_commands(cell):
        return not isinstance(value, str | Path)
    placed = [
        name for name, text in split_defines(cell.recipe, cell.params.values)[1] if f"{{{key}}}" in text
    ]
    return any(
        name in placed
        or name.upper() == key.upper()
        or (cell.benchmark.config.reference and own.defines.get(name) in (value, str(value)))
        for name in program.unused_defines
    )


def _plainly_arrives(cell: Cell, key: str, own: Outline, program: Program) -> bool:
    """A default that the source uses under its own name is spared a slow call of the reference."""
    value, macro = cell.params.values[key], key.upper()
    is_used = macro in own.defines and own.defines[macro] == value and macro not in program.unused_defines
    return is_used and value == cell.benchmark.default(key) and bool(cell.benchmark.config.reference)


def _other_settings(cell: Cell, key: str) -> list[Params]:
    values = cell.params.values
    others = dict.fromkeys(_other_values(cell, key))
    return [{**values, key: other} for other in others if other != values[key]]


def _other_values(cell: Cell, key: str) -> Iterator[Value]:
    """The default, then some that are likely to be allowed."""
    value, default = cell.params.values[key], cell.benchmark.default(key)
    yield default
    if isinstance(value, bool):
        yield not value
    elif isinstance(value, int | float):
        least, most = sorted([value, default if isinstance(default, int | float) else value])
        half = least // 2 if isinstance(least, int) else least / 2
        yield from [half, most * 2] if half else [most * 2 or most + 1]
        if key in _in_commands(cell):
            yield 0
    elif value is not None and (value != default or not cell.benchmark.config.reference):
        yield ANOTHER_WORD
