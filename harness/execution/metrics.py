"""The figures that a program prints about itself. The lab keeps them, and does not vouch for them."""

import re
import statistics
from collections.abc import Mapping, Sequence

NUMBER = re.compile(r"[-+]?(\d{1,3}(,\d{3})+(?!\d)|\d+|(?=\.\d))(\.\d+)?([eE][-+]?\d+)?")


def find(patterns: Mapping[str, re.Pattern[str]], printed: str) -> dict[str, str]:
    """Each metric's number, from the last line that matches its pattern."""
    figures = {}
    for line in printed.splitlines():
        for name, pattern in patterns.items():
            match = pattern.search(line)
            numbers = [each[0] for each in NUMBER.finditer(match[pattern.groups] or "")] if match else []
            if len(numbers) == 1:  # 1:23.5 or 0x1F is no plain figure
                figures[name] = numbers[0].replace(",", "")
    return figures


def medians(samples: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """Each metric's middle value over the samples, as it was printed."""
    figures = {}
    for name in dict.fromkeys(name for sample in samples for name in sample):
        texts = {float(sample[name]): sample[name] for sample in samples if name in sample}
        figures[name] = texts[
            statistics.median_low(float(sample[name]) for sample in samples if name in sample)
        ]
    return figures
