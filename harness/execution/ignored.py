"""Dropping the output that a benchmark says will vary, and telling when an answer goes with it."""

import io
import os
from collections.abc import Mapping
from itertools import chain, filterfalse

from retrobench.harness.config.bench_file import BenchFile
from retrobench.harness.execution import figures


def without(output: bytes, config: BenchFile) -> bytes:
    """Less its `ignore_text` and `ignore_lines`."""
    if not (config.ignore_lines or config.ignore_text):
        return output
    lines = _lines(output, config)
    return os.fsencode("".join(filterfalse(_dropped(lines, config).__contains__, lines)))


def _lines(output: bytes, config: BenchFile) -> list[str]:
    """What `ignore_text` leaves of each line, if anything."""
    lines = io.StringIO(os.fsdecode(output), newline="").readlines()
    if not config.ignore_text:
        return lines
    left = []
    for whole in lines:
        line = text = whole.rstrip("\r\n")
        for pattern in config.ignore_text:
            line = pattern.sub("", line)
        if line == text or line.strip():
            left.append(line + whole[len(text) :])
    return left


def _dropped(lines: list[str], config: BenchFile) -> dict[str, str]:
    """Those that `ignore_lines` matches, each with the words that it matches."""
    matches = (filter(None, map(pattern.search, lines)) for pattern in reversed(config.ignore_lines))
    return {match.string: match[0] for match in chain.from_iterable(matches)}


def hidden_difference(output: bytes, theirs: Mapping[str, str], config: BenchFile) -> str:
    """A line that is dropped for its timing may hold the answer too, so the rest of it should be the same.

    `theirs` is `beside_timings` of the right answer.
    """
    ours = beside_timings(output, config) if theirs else {}
    if ours.keys() == theirs.keys():
        return ""
    got, right = (
        next((repr(line[:80]) for rest, line in one.items() if rest not in other), "no such line")
        for one, other in ((ours, theirs), (theirs, ours))
    )
    return (
        f"ignore_lines drops a difference in more than a timing, so its answer is unchecked: got {got}, "
        f"expected {right}. Name just what varies in ignore_text, as in: ignore_text = ['took [0-9.]+']."
    )


def beside_timings(output: bytes, config: BenchFile) -> dict[str, str]:
    """The lines that are dropped by the same words as a timing is, each under what else it says."""
    dropped = _dropped(_lines(output, config), config) if config.ignore_lines else {}
    timed = {words for line, words in dropped.items() if figures.TIMING.search(line)}
    return {figures.untimed(line): line.strip() for line, words in dropped.items() if words in timed}


def drops_a_figure(output: bytes, config: BenchFile) -> bool:
    """One that does not read as a timing."""
    if not (config.ignore_lines or config.ignore_text):
        return False
    whole, left = (set(os.fsdecode(each).splitlines()) for each in (output, without(output, config)))
    return figures.count_untimed(whole - left) > figures.count_untimed(left - whole)
