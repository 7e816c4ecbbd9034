"""Refusing a parameter in `args` that the program never reads, or that it reads and drops."""

import os
from dataclasses import replace
from functools import cache

from retrobench.harness.config.params import spell
from retrobench.harness.errors import BuildFailed, Crashed, TimedOut
from retrobench.harness.execution.effects import Effects
from retrobench.harness.execution.expected import request_for
from retrobench.harness.execution.judge import Judge
from retrobench.harness.execution.other_runs import FAR, TO_READ_A_WORD, OtherRuns, little_longer_than
from retrobench.harness.execution.parameters import filled_in, names_in, placeholders
from retrobench.harness.execution.plan import Cell
from retrobench.harness.execution.unheeded import refuse_unheeded
from retrobench.harness.model.job import ArgumentTail, Sample
from retrobench.harness.model.workload import Value

REMEDY = "Check how the program reads it. Each item of args is one word."
METHOD_NUMBERS = range(5)  # and so booleans too
CYCLES_TO_READ_A_WORD = 1500  # with cold caches


def account_for_arguments(runs: OtherRuns, own: Sample, judge: Judge, effects: Effects) -> list[str]:
    """An unread default gets only a note if it may be waiting, as a block size does for its method."""
    cell, values = runs.cell, runs.cell.params.values
    given = sorted(names_in(cell.recipe.args) & values.keys())
    # A file must be opened, which the driver sees to.
    plain = {key for key, value in values.items() if isinstance(value, int | float | str)}
    is_only_in_arguments = cache(lambda key: effects.is_only_in_arguments(cell, key, runs.own_workload))
    unread = [
        key
        for key in given
        if key in plain
        and all(_runs_without(runs, tail, own, judge) for tail in _tails(cell, key))
        and is_only_in_arguments(key)
    ]
    has_a_method = any(_may_be_a_method(values[key]) for key in given if key not in unread)
    for key in unread:
        if not has_a_method or values[key] != cell.benchmark.default(key):
            raise BuildFailed(
                f"the program never reads the parameter {key} in its args, so it has no effect. {REMEDY} "
                "If this variant does not need it, take it out of its args."
            )
    for key in sorted(names_in([*cell.recipe.args, *cell.recipe.env.values()]) & plain - {*unread}):
        if not cell.benchmark.config.reference or is_only_in_arguments(key):
            refuse_unheeded(runs, key, own, judge)
            _refuse_dropped_value(runs, key, own)
    return [f"with these parameters the program does not read {key}." for key in unread]


def _may_be_a_method(value: Value) -> bool:
    return isinstance(value, str) or value in METHOD_NUMBERS


def _tails(cell: Cell, key: str) -> list[ArgumentTail]:
    """Where its value starts in each argument that holds it."""
    mark = f"{{{key}}}"
    heads = cell.recipe.model_copy(update={"args": [word.partition(mark)[0] for word in cell.recipe.args]})
    filled = filled_in(cell.benchmark, heads, cell.params.values).args
    places = [place for place, word in enumerate(cell.recipe.args) if key in names_in([word])]
    return [ArgumentTail(place, len(os.fsencode(filled[place]))) for place in places]


def _runs_without(runs: OtherRuns, tail: ArgumentTail, own: Sample, judge: Judge) -> bool:
    """A program that reads it dies there and then, so this seldom takes a whole run."""
    request = request_for(runs.own_workload, runs.cell.benchmark.config.outputs)
    request = replace(request, timeout=little_longer_than(own) or request.timeout)
    try:
        other = runs.driver.run_without(runs.program, request, tail)
    except (Crashed, TimedOut):
        return False
    return other is not None and not judge.fault(judge.produced(other.output, other.files))


def _refuse_dropped_value(runs: OtherRuns, key: str, own: Sample) -> None:
    """Only exact counts show that. A default must give the very same ones; another value, nearly."""
    cell, value, default = runs.cell, runs.cell.params.values[key], runs.cell.benchmark.default(key)
    if not (runs.driver.exact and own.instructions):
        return
    is_built_in = key in placeholders(cell.recipe.model_copy(update={"args": [], "env": {}}))
    is_number, text = type(value) in (int, float), spell(value)
    if value == default and (not is_number or (is_built_in and not cell.recipe.sources)):  # whole builds
        return
    # These are as long as its own, since where the words lie changes the counts.
    others: list[Value] = ["x" * len(text)]
    if is_number:
        others = [("2" if text[0] == "1" else "1") + text[1:], "0" * len(text), *others]
    is_nearly = value != default and bool(own.cycles)
    if is_nearly:
        others = [
            default,
            *others,
            *([FAR * value + 100] if isinstance(value, int | float) and is_number else []),
        ]
    workload = replace(runs.own_workload, timeout=little_longer_than(own))
    if all(_is_alike(runs.sample(key, other, workload), own, is_nearly) for other in others):
        raise BuildFailed(
            f"it gives the same counts and answer with {key}={spell(others[0])}, "
            f"so {key} has no effect. {REMEDY}"
        )


def _is_alike(other: Sample | None, own: Sample, nearly: bool) -> bool:
    if not other or (other.output, other.files) != (own.output, own.files):
        return False
    instructions = abs((other.instructions or 0) - (own.instructions or 0))
    cycles = abs((other.cycles or 0) - (own.cycles or 0))
    if nearly:
        return instructions <= TO_READ_A_WORD and cycles <= CYCLES_TO_READ_A_WORD
    return not (instructions or cycles)
