"""A benchmark's parameters: `--set`, sweeps, and the `params` column."""

import itertools
import math
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from retrobench.harness.config.benchmark import Benchmark
from retrobench.harness.errors import UsageError
from retrobench.harness.model.workload import Params, Value
from retrobench.harness.system.files import expand_home

MOST_COMBINATIONS = 1000
NO_PARAMS = "default"


@dataclass(frozen=True)
class Setting:
    """One value for each parameter."""

    text: str  # for the `params` column
    values: Params = field(compare=False)


def parse_sets(sets: Sequence[str]) -> dict[str, list[str]]:
    """Turn KEY=VALUE,VALUE into each key's values. A comma within a value is written `\\,`."""
    wanted: dict[str, list[str]] = {}
    for each in sets:
        key, equals, values = each.partition("=")
        if not equals:
            raise UsageError(f"--set {each}: there is no value. Write --set KEY=VALUE.")
        parts = [values] if os.path.lexists(values) else re.split(r"(?<!\\),", values)
        wanted.setdefault(key.strip(), []).extend(part.replace("\\,", ",") for part in parts)
    return wanted


def sets_of(params: str) -> list[str]:
    """The `--set`s that give a row's `params`."""
    return [each.replace(",", "\\,") for each in shlex.split(params) if each != NO_PARAMS]


def sweep(benchmark: Benchmark, wanted: Mapping[str, list[str]], cwd: Path, lab: Path) -> list[Setting]:
    """Every combination of the wanted values. Paths are typed from `cwd` and recorded from `lab`."""
    choices = [
        _paths(benchmark, key, wanted.get(key), cwd, lab)
        if key in benchmark.config.path_params
        else _values(key, default, wanted.get(key))
        for key, default in sorted(benchmark.config.params.items())
    ]
    if math.prod(map(len, choices)) > MOST_COMBINATIONS:
        raise UsageError(f"--set gives over {MOST_COMBINATIONS:,} combinations. Split the sweep.")
    return list(dict.fromkeys(map(_setting, itertools.product(*choices))))


def sweep_on(
    driver: str, benchmark: Benchmark, wanted: Mapping[str, list[str]], cwd: Path, lab: Path
) -> list[Setting]:
    """The same for one kind of target, on which the benchmark may have other defaults."""
    defaults = {}
    for key, value in benchmark.config.params_on.get(driver, {}).items():
        is_path = key in benchmark.config.path_params and value != ""
        defaults[key] = [str(benchmark.file(str(value))) if is_path else spell(value)]
    return sweep(benchmark, {**defaults, **wanted}, cwd, lab)


ChosenValue = tuple[str, Value, str | None]  # key, value, and its text in `params`, if it has one


def _setting(chosen: Sequence[ChosenValue]) -> Setting:
    words = [f"{key}={shlex.quote(text)}" for key, _, text in chosen if text is not None]
    return Setting(" ".join(words) or NO_PARAMS, {key: value for key, value, _ in chosen})


def _values(key: str, default: Value, typed: list[str] | None) -> list[ChosenValue]:
    values = [_convert(key, text, default) for text in typed] if typed else [default]
    return [(key, value, spell(value)) for value in values]


def _paths(
    benchmark: Benchmark, key: str, typed: list[str] | None, cwd: Path, lab: Path
) -> list[ChosenValue]:
    """The default has no text: where it lies depends on where the benchmark is installed."""
    default = benchmark.default(key)
    choices: list[ChosenValue] = []
    for text in typed or [""]:
        expanded = expand_home(text)
        path = Path(os.path.normpath(cwd / expanded))
        if not text or path == default:
            choices.append((key, default, None))
        elif path.exists():
            choices.append((key, path, str(path.relative_to(lab) if path.is_relative_to(lab) else path)))
        else:
            raise UsageError(f"--set {key}: {path} does not exist. Check the path.")
    return choices


def _convert(key: str, text: str, default: Value) -> Value:
    try:
        match default:
            case bool():
                wanted = "true or false"
                return bool(["false", "true"].index(text.strip().lower()))
            case int():
                wanted = "a whole number"
                return int(text, 16 if text.lower().startswith("0x") else 10)
            case float():
                wanted = "a number"
                return float(text)
            case _:
                return text
    except ValueError:
        raise UsageError(f"--set {key}={text}: give {wanted}, such as {key}={spell(default)}.") from None


def spell(value: Value) -> str:
    return value if isinstance(value, str) else str(value).lower().removesuffix(".0")
