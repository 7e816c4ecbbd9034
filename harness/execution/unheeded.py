"""Refusing a parameter in `args` or `env` that the sources show no way to act on.

Noise hides a small effect, so a time that stays the same proves nothing by itself. With such a sign, it does.
"""

import os
import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from retrobench.harness.errors import BuildFailed
from retrobench.harness.execution.judge import Judge
from retrobench.harness.execution.other_runs import (
    FAR,
    TO_READ_A_WORD,
    TRIES,
    OtherRuns,
    are_alike,
    cost_of,
    little_longer_than,
)
from retrobench.harness.model.job import Sample
from retrobench.harness.model.workload import Value

KNOWS_BOOLEANS = rb"""(?i)["=|](true|false)["|]|'[tf]'"""
USES_OPENMP = rb"#\s*pragma\s+omp\b|\b_OPENMP\b"
STARTS_THREADS = rb"pthread_create|::thread"
LONG_OPTION = re.compile(r"--?([A-Za-z][\w-]{2,})")


def refuse_unheeded(runs: OtherRuns, key: str, own: Sample, judge: Judge) -> None:
    sign = _unknown_boolean(runs, key) or _unknown_option(runs, key) or _missing_openmp(runs, key)
    others = _very_different(runs.cell.params.values[key])
    if sign and all(_does_the_same(runs, key, value, own, judge) for value in others):
        raise BuildFailed(sign)


def _does_the_same(runs: OtherRuns, key: str, value: Value, own: Sample, judge: Judge) -> bool:
    workload = replace(runs.own_workload, timeout=little_longer_than(own))
    answer = judge.produced(own.output, own.files)
    for _ in range(1 if runs.driver.exact else TRIES):
        other = runs.sample(key, value, workload)
        if not other or judge.produced(other.output, other.files) != answer:
            return False
        if other.instructions and own.instructions:
            return abs(other.instructions - own.instructions) <= TO_READ_A_WORD * runs.sampler.repeats
        if any(are_alike(cost_of(other), cost_of(each)) for each in runs.sampler.kept):
            return True
    return False


def _very_different(value: Value) -> list[Value]:
    if isinstance(value, bool):
        return [not value]
    return ["x", 1, FAR * value + 100] if isinstance(value, int | float) else ["x"]


def _unknown_boolean(runs: OtherRuns, key: str) -> str:
    """To atoi both words are 0."""
    if not isinstance(runs.cell.params.values[key], bool) or _is_in_sources(runs, KNOWS_BOOLEANS):
        return ""
    return (
        f"it gets {key} as the word true or false, which its sources lack, and does the same with both. "
        f"Give {key} the values 1 and 0."
    )


def _unknown_option(runs: OtherRuns, key: str) -> str:
    """A program that compares each argument with its options reads them all, and may pass over the rest."""
    mark = f"{{{key}}}"
    for before, word in pairwise(["", *runs.cell.recipe.args]):
        option = LONG_OPTION.fullmatch(before if word == mark else word.removesuffix(f"={mark}"))
        if mark in word and option and not _is_in_sources(runs, _as_an_option(option[1])):
            return (
                f"its sources lack the option {option[0]}, and it does the same whatever follows that, so "
                f"{key} has no effect. Check the option's spelling in args."
            )
    return ""


def _as_an_option(name: str) -> bytes:
    """It starts a string or follows a dash, since a name such as `size` is in most code for other reasons.

    Or the program may go by the first letter, or put its options together from "--" and a name.
    """
    spelt = re.sub("[-_]", "[-_]", name)
    return os.fsencode("|".join([rf"""["'\0-]{spelt}""", f"'{name[0]}'", '"--?(%s)?"']))


def _missing_openmp(runs: OtherRuns, key: str) -> str:
    """A compiler passes over OpenMP's pragmas unless it is told to obey them."""
    value = runs.cell.params.values[key]
    is_threads = "thread" in key.lower() and isinstance(value, int) and value > 1
    if not (is_threads and _is_in_sources(runs, USES_OPENMP)) or _is_in_sources(runs, STARTS_THREADS):
        return ""
    if not runs.driver.unread_variables(runs.program, ["OMP_NUM_THREADS"]):
        return ""
    return (
        f"it was built without OpenMP, and does the same for other values of {key}, so that has no effect. "
        "Add -fopenmp, or for XL C -qsmp=omp, to the variant's flags."
    )


def _is_in_sources(runs: OtherRuns, pattern: bytes) -> bool:
    """A ready-built program and a script among the `files` count as sources."""
    cell = runs.cell
    named = map(cell.benchmark.file, [*cell.recipe.named_files, *cell.recipe.files])
    return any(
        re.search(pattern, file.read_bytes()) for file in filter(Path.is_file, {*runs.program.inputs, *named})
    )
