"""Choosing some of the recorded cells, and reading their `params`."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from retrobench.harness.config.params import parse_sets
from retrobench.harness.errors import UsageError
from retrobench.harness.model.cell import CellKey
from retrobench.harness.model.spelling import pick

NAMES = ("benchmark", "variant", "target", "toolchain")


@dataclass(frozen=True)
class Filter:
    """What -b, -v, -t, -c and --set gave. An empty list means all."""

    benchmark: Sequence[str] = ()
    variant: Sequence[str] = ()
    target: Sequence[str] = ()
    toolchain: Sequence[str] = ()
    settings: Sequence[str] = ()

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def takes(self, key: CellKey) -> bool:
        for field in NAMES:
            if getattr(self, field) and getattr(key, field) not in getattr(self, field):
                return False
        values = values_of(key.params)
        return all(values.get(name) in wanted for name, wanted in parse_sets(self.settings).items())

    def check(self, keys: Sequence[CellKey], results: Path) -> None:
        """Refuse a name that no result has, and a choice that leaves nothing."""
        for field in NAMES:
            for name in getattr(self, field):
                pick(field, name, dict.fromkeys(getattr(key, field) for key in keys), results)
        for name, wanted in parse_sets(self.settings).items():
            pick("parameter", name, {each: None for key in keys for each in values_of(key.params)}, results)
            known = [values_of(key.params)[name] for key in keys if name in values_of(key.params)]
            for value in wanted:
                pick(f"{name} of", value, dict.fromkeys(known), results)
        if self and not any(map(self.takes, keys)):
            raise UsageError(f"No result in {results} fits all of those names. `lab report` lists the cells.")


@cache
def values_of(params: str) -> dict[str, str]:
    """Each parameter of a row, and its value as text."""
    try:
        words = shlex.split(params)
    except ValueError:  # retyped in a spreadsheet
        words = params.split()
    return dict(word.split("=", 1) for word in words if "=" in word)


def settings_of(params: str) -> list[str]:
    return [f"{name}={value}" for name, value in values_of(params).items()]


def number_in(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def value_order(text: str) -> tuple[float, str]:
    """Numbers by size, and then words by the alphabet."""
    number = number_in(text)
    return math.inf if number is None else number, text


def params_order(params: str) -> list[tuple[str, tuple[float, str]]]:
    return [(name, value_order(text)) for name, text in values_of(params).items()]
