"""Dropping the output that a benchmark says will vary."""

import io
import os
import re
from collections.abc import Collection, Sequence
from itertools import chain, filterfalse

from retrobench.harness.config.bench_file import BenchFile
from retrobench.harness.execution import figures


def without(output: bytes, config: BenchFile) -> bytes:
    """Less its `ignore_text` and `ignore_lines`."""
    if not (config.ignore_lines or config.ignore_text):
        return output
    lines = lines_of(output, config.ignore_text)
    dropped = set(chain.from_iterable(filter(pattern.search, lines) for pattern in config.ignore_lines))
    return os.fsencode("".join(filterfalse(dropped.__contains__, lines)))


def lines_of(output: bytes, cuts: Sequence[re.Pattern[str]]) -> list[str]:
    """What cutting out these patterns leaves of each line, if anything."""
    lines = io.StringIO(os.fsdecode(output), newline="").readlines()
    if not cuts:
        return lines
    left = []
    for whole in lines:
        line = text = whole.rstrip("\r\n")
        for pattern in cuts:
            line = pattern.sub("", line)
        if line == text or line.strip():
            left.append(line + whole[len(text) :])
    return left


def drops_a_figure(output: bytes, config: BenchFile, settings: Collection[str]) -> bool:
    """One that could be a result."""
    if not (config.ignore_lines or config.ignore_text):
        return False
    whole, left = (set(os.fsdecode(each).splitlines()) for each in (output, without(output, config)))
    before, after = (
        sum(len(figures.other_figures(line, settings)) for line in lines)
        for lines in (whole - left, left - whole)
    )
    return before > after
