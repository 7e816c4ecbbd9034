"""Refusing a number in `args` or `env` that the program never reads. Only an exact count can show that."""

from dataclasses import replace

from retrobench.harness.config.params import spell
from retrobench.harness.errors import BuildFailed
from retrobench.harness.execution.other_runs import OtherRuns, little_longer_than
from retrobench.harness.execution.parameters import names_in
from retrobench.harness.model.job import Sample


def refuse_unread_arguments(runs: OtherRuns, own: Sample) -> None:
    """Other words take its place: of the same length, since where the words lie changes the count."""
    cell = runs.cell
    if cell.benchmark.config.reference or not (runs.driver.exact and own.instructions):
        return
    workload = replace(runs.own_workload, timeout=little_longer_than(own))
    for key in sorted(names_in([*cell.recipe.args, *cell.recipe.env.values()]) & cell.params.values.keys()):
        value = cell.params.values[key]
        is_spared = value == cell.benchmark.default(key) and not cell.recipe.sources  # further whole builds
        if type(value) not in (int, float) or is_spared:
            continue
        text = spell(value)
        words = ["x" * len(text), ("2" if text[0] == "1" else "1") + text[1:]]
        if all(_is_alike(runs.sample(key, word, workload), own) for word in words):
            raise BuildFailed(
                f"it gives the very same counts and answer with {key}={words[1]}, so {key} "
                "has no effect. Check how the program reads it. Each item of args is one word."
            )


def _is_alike(other: Sample | None, own: Sample) -> bool:
    facts = [each and (each.instructions, each.cycles, each.output, each.files) for each in (other, own)]
    return facts[0] == facts[1]
