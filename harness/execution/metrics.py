"""The figures that a program prints about itself. The lab keeps them, and does not vouch for them."""

import re
import statistics
from collections.abc import Mapping, Sequence

NUMBER = re.compile(r"((?<![\w-])[-+])?(\d{1,3}(,\d{3})+(?!\d)|\d+|(?=\.\d))(\.\d+)?([eE][-+]?\d+)?")
FIELD_COMMA = re.compile(r",\S")  # next to the number, or matched outside the group: the line is CSV


def find(patterns: Mapping[str, re.Pattern[str]], printed: str) -> dict[str, str]:
    """Each metric's number, from the last line that matches its pattern."""
    figures = {}
    for line in printed.splitlines():
        for name, pattern in patterns.items():
            match = pattern.search(line)
            numbers = _numbers_in(match) if match else []
            if len(numbers) == 1:  # 1:23.5 or 0x1F is no plain figure
                figures[name] = numbers[0].replace(",", "")
    return figures


def _numbers_in(match: re.Match[str]) -> list[str]:
    """Each is taken whole, though a pattern such as (\\d+) may have caught only a part of 12.5."""
    line, (start, end) = match.string, match.span(match.re.groups)
    around = f"{line[match.start() : start]}0{line[end : match.end()]}0"
    beside = [
        line[max(each.start() - 1, 0) : each.start()] + "0" + line[each.end() :][:2]
        for each in _touching(line, start, end)
    ]
    if any(map(FIELD_COMMA.search, [around, *beside])):
        line = line[:start].replace(",", " ") + line[start:end] + line[end:].replace(",", " ")
    numbers = [each[0] for each in _touching(line, start, end)]
    may_be_two_fields = numbers == [line.strip()] and line.count(",") > line[start:end].count(",")
    return [] if may_be_two_fields else numbers


def _touching(line: str, start: int, end: int) -> list[re.Match[str]]:
    return [each for each in NUMBER.finditer(line) if each.start() < end and start < each.end()]


def medians(samples: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """Each metric's middle value over the samples, as it was printed."""
    figures = {}
    for name in dict.fromkeys(name for sample in samples for name in sample):
        texts = {float(sample[name]): sample[name] for sample in samples if name in sample}
        figures[name] = texts[
            statistics.median_low(float(sample[name]) for sample in samples if name in sample)
        ]
    return figures
