"""Dropping the output that a benchmark says will vary, and telling when an answer goes with it."""

import io
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, filterfalse
from typing import Self

from retrobench.harness.config.bench_file import BenchFile
from retrobench.harness.execution import figures

ESCAPE_OR_SET = re.compile(r"(\\.|\[(\\.|[^\]\\])*\])[*+]?")


def without(output: bytes, config: BenchFile) -> bytes:
    """Less its `ignore_text` and `ignore_lines`."""
    if not (config.ignore_lines or config.ignore_text):
        return output
    lines = _lines(output, config.ignore_text)
    return os.fsencode("".join(filterfalse(_dropped(lines, config).__contains__, lines)))


def _lines(output: bytes, cuts: Sequence[re.Pattern[str]]) -> list[str]:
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


def _dropped(lines: list[str], config: BenchFile) -> dict[str, str]:
    """Those that `ignore_lines` matches, each with the words that it matches."""
    matches = (filter(None, map(pattern.search, lines)) for pattern in reversed(config.ignore_lines))
    return {match.string: match[0] for match in chain.from_iterable(matches)}


@dataclass(frozen=True)
class Asides:
    """Lines that are no part of the answer, yet may hold some of it. Each is under its untimed text."""

    dropped: Mapping[str, str]  # with a timing
    logged: Mapping[str, str]  # those that speak of an outcome

    @classmethod
    def of(cls, output: bytes, log: str, config: BenchFile) -> Self:
        kept = os.fsdecode(without(log.encode(errors="replace"), config)).splitlines()
        dropped = [*_dropped_with_a_timing(output, config), *_cut_with_a_timing(output, config)]
        logged = filter(figures.OUTCOME.search, kept if config.agree_with else [])
        return cls(*({figures.untimed(line): line.strip() for line in each} for each in (dropped, logged)))

    @property
    def telling(self) -> list[str]:
        return [*sorted(filter(_tells, self.dropped)), *sorted(self.logged)]

    def difference_from(self, right: "Asides") -> str:
        """A line that only one side has, such as a rate that needs a tick of the clock, may say nothing."""
        got, due = _only_in(self.dropped, right.dropped), _only_in(right.dropped, self.dropped)
        if right.dropped and ((got and due) or any(map(_tells, got | due))):
            return (
                f"more than a timing differs in what is dropped, so its answer is unchecked: "
                f"{_both(got, due)}. Name just what varies in ignore_text, as in: ignore_text = "
                "['took [0-9.]+']."
            )
        got, due = _only_in(self.logged, right.logged), _only_in(right.logged, self.logged)
        if got:
            return (
                f"its log tells of another outcome, so its answer is unchecked: {_both(got, due)}. "
                "If that is no part of the answer, name the line in ignore_lines."
            )
        return ""


def _tells(untimed: str) -> bool:
    return bool(figures.FIGURE.search(untimed) or figures.OUTCOME.search(untimed))


def _only_in(one: Mapping[str, str], other: Mapping[str, str]) -> dict[str, str]:
    return {untimed: line for untimed, line in one.items() if untimed and untimed not in other}


def _both(*sides: Mapping[str, str]) -> str:
    got, due = (next((repr(line[:80]) for line in side.values()), "no such line") for side in sides)
    return f"got {got}, expected {due}"


def _dropped_with_a_timing(output: bytes, config: BenchFile) -> list[str]:
    """The lines that `ignore_lines` drops by the same words as it does a timing."""
    dropped = _dropped(_lines(output, config.ignore_text), config) if config.ignore_lines else {}
    words = {line: figures.FIGURE.sub("0", matched) for line, matched in dropped.items()}
    timed = {words[line] for line in dropped if figures.TIMING.search(line)}
    return [line for line in dropped if words[line] in timed]


def _cut_with_a_timing(output: bytes, config: BenchFile) -> list[str]:
    """The lines that `ignore_text` cuts by a pattern that takes a timing, and would take other figures."""
    loose = [each for each in config.ignore_text if _is_loose(each) and _takes_a_timing(each, output, config)]
    return _cut_by(loose, output, config) if loose else []


def _takes_a_timing(pattern: re.Pattern[str], output: bytes, config: BenchFile) -> bool:
    timings = figures.TIMING.findall
    return any(timings(line) != timings(pattern.sub("", line)) for line in _cut_by([pattern], output, config))


def _cut_by(patterns: Sequence[re.Pattern[str]], output: bytes, config: BenchFile) -> list[str]:
    """The lines that these patterns match, as the benchmark's other ones leave them."""
    lines = _lines(output, [each for each in config.ignore_text if each not in patterns])
    cut = [line for pattern in patterns for line in filter(pattern.search, lines)]
    return list(filterfalse(_dropped(cut, config).__contains__, cut))


def _is_loose(pattern: re.Pattern[str]) -> bool:
    """It has a wildcard, or spells out no letter."""
    literal = ESCAPE_OR_SET.sub("", pattern.pattern)
    return ".*" in literal or ".+" in literal or not any(map(str.isalpha, literal))


def drops_a_figure(output: bytes, config: BenchFile) -> bool:
    """One that does not read as a timing."""
    if not (config.ignore_lines or config.ignore_text):
        return False
    whole, left = (set(os.fsdecode(each).splitlines()) for each in (output, without(output, config)))
    return figures.count_untimed(whole - left) > figures.count_untimed(left - whole)
