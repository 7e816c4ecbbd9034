"""The axes of charts. A place on one is a percentage, so a chart fits any width."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

PREFIXES = {-3: "n", -2: "µ", -1: "m", 0: "", 1: "k", 2: "M", 3: "G", 4: "T"}
LABEL_ROOM = 13  # percent between two labels: enough for five characters on a phone


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    labels: dict[float, str]
    log: bool = False

    def at(self, value: float) -> float:
        value = min(max(value, self.low), self.high)
        low, high = self.low, self.high
        if self.log:
            value, low, high = math.log(value), math.log(low), math.log(high)
        return round(100 * (value - low) / (high - low), 2) if high > low else 50

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The labels that there is room for, and their places."""
        ticks: list[tuple[float, str]] = []
        for value, label in sorted(self.labels.items()):
            if not ticks or self.at(value) - ticks[-1][0] >= max(LABEL_ROOM, 2.5 * len(label)):
                ticks.append((self.at(value), label))
        return ticks


def log_axis(values: Iterable[float | None], unit: str = "") -> Axis:
    """From one power of ten to another."""
    powers = [math.log10(value) for value in values if value] or [0]
    tens = [10.0**power for power in range(math.floor(min(powers)), math.floor(max(powers)) + 2)]
    return Axis(tens[0], tens[-1], {each: brief(each, unit) for each in tens}, log=True)


def linear_axis(values: Sequence[float], unit: str = "", from_zero: bool = True) -> Axis:
    """In round steps."""
    low, high = 0 if from_zero else min(values), max(values)
    rough = (high - low or high) / 5
    ten = 10.0 ** math.floor(math.log10(rough))
    step = next(times * ten for times in (1, 2, 5, 10) if times * ten >= rough)
    marks = [step * count for count in range(math.floor(low / step), math.floor(high / step) + 2)]
    return Axis(marks[0], marks[-1], {each: brief(each, unit) for each in marks})


def cost_axis(costs: Sequence[float], unit: str) -> Axis:
    """From zero, so that heights compare, unless that would flatten the smaller costs."""
    return log_axis(costs, unit) if max(costs) > 50 * min(costs) else linear_axis(costs, unit)


def values_axis(labels: dict[float, str]) -> Axis:
    """For a swept parameter, labelled at its own values. One that doubles again and again is logarithmic."""
    values = sorted(labels)
    log = values[0] > 0 and values[-1] >= 16 * values[0] and values[(len(values) - 1) // 2] < values[-1] / 3
    return Axis(values[0], values[-1], labels, log)


def brief(value: float, unit: str = "") -> str:
    """For example 1.5k, or with a unit, 20 ms."""
    if not value:
        return "0"
    thousands = math.floor(math.log10(value) / 3 + 1e-9)
    if thousands not in PREFIXES or (thousands < 0 and not unit):
        return f"{value:g} {unit}".strip()
    return f"{value / 1000.0**thousands:.7g}{' ' * bool(unit)}{PREFIXES[thousands]}{unit}"
