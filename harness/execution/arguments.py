"""Refusing a parameter in `args` that the program never reads, or a number that it reads and drops."""

import os
from dataclasses import replace

from retrobench.harness.config.params import spell
from retrobench.harness.errors import BuildFailed, Crashed, TimedOut
from retrobench.harness.execution.effects import Effects
from retrobench.harness.execution.expected import request_for
from retrobench.harness.execution.judge import Judge
from retrobench.harness.execution.other_runs import OtherRuns, little_longer_than
from retrobench.harness.execution.parameters import filled_in, names_in, placeholders
from retrobench.harness.execution.plan import Cell
from retrobench.harness.model.job import ArgumentTail, Sample

REMEDY = "Check how the program reads it. Each item of args is one word."


def account_for_arguments(runs: OtherRuns, own: Sample, judge: Judge, effects: Effects) -> list[str]:
    """An unread default gets only a note if it may be waiting, as a block size does for its method."""
    cell, values = runs.cell, runs.cell.params.values
    given = sorted(names_in(cell.recipe.args) & values.keys())
    unread = [
        key
        for key in given
        if isinstance(values[key], int | float | str)  # a file must be opened, which the driver sees to
        and all(_runs_without(runs, tail, own, judge) for tail in _tails(cell, key))
        and effects.is_only_in_arguments(cell, key, runs.own_workload)
    ]
    has_a_method = any(isinstance(values[key], str | bool) for key in given if key not in unread)
    for key in unread:
        if not has_a_method or values[key] != cell.benchmark.default(key):
            raise BuildFailed(
                f"the program never reads the parameter {key} in its args, so it has no effect. {REMEDY} "
                "If this variant does not need it, take it out of its args."
            )
    for key in sorted(names_in([*cell.recipe.args, *cell.recipe.env.values()]) & values.keys()):
        _refuse_dropped_number(runs, key, own)
    return [f"with these parameters the program does not read {key}." for key in unread]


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


def _refuse_dropped_number(runs: OtherRuns, key: str, own: Sample) -> None:
    """Only exact counts show that. The words in its place are as long, since where words lie changes them."""
    cell, value = runs.cell, runs.cell.params.values[key]
    if cell.benchmark.config.reference or not (runs.driver.exact and own.instructions):
        return
    is_built_in = key in placeholders(cell.recipe.model_copy(update={"args": [], "env": {}}))
    is_spared = (
        is_built_in and value == cell.benchmark.default(key) and not cell.recipe.sources
    )  # whole builds
    if type(value) not in (int, float) or is_spared:
        return
    workload, text = replace(runs.own_workload, timeout=little_longer_than(own)), spell(value)
    words = ["x" * len(text), ("2" if text[0] == "1" else "1") + text[1:]]
    if all(_is_alike(runs.sample(key, word, workload), own) for word in words):
        raise BuildFailed(
            f"it gives the very same counts and answer with {key}={words[1]}, "
            f"so {key} has no effect. {REMEDY}"
        )


def _is_alike(other: Sample | None, own: Sample) -> bool:
    facts = [each and (each.instructions, each.cycles, each.output, each.files) for each in (other, own)]
    return facts[0] == facts[1]
