"""The output that a benchmark says will vary, and whether the answer may be among it."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from retrobench.harness.config.bench_file import BenchFile

FIGURE = re.compile(r"\b[a-f]*\d[\w.:,]*", re.IGNORECASE)  # 12.5, 3ms, 1:23 or c0de
WORD = re.compile(r"\w+")
LONG_NUMBER = re.compile(r"\b\d{3,}")  # a shorter one would stand in most sources by chance


def without(output: bytes, config: BenchFile) -> bytes:
    """Less its `ignore_text` and `ignore_lines`."""
    if not (config.ignore_lines or config.ignore_text):
        return output
    return os.fsencode("".join(line for line, match in _lines(output, config) if not match))


def crowded_line(output: bytes, config: BenchFile) -> str | None:
    """A line that drops a second figure under one name. The first may be a time, but what is that one?"""
    figures: Counter[str] = Counter()
    for line, match in _lines(output, config) if config.ignore_lines else ():
        if match:
            figures[match[0]] += len(FIGURE.findall(line))
            if figures[match[0]] > 1:
                return line.strip()
    return None


def is_fixed_text(output: bytes, sources: Iterable[Path], settings: Iterable[object]) -> bool:
    """Does every line stand in the sources, apart from the settings and constants that it repeats?"""
    text = "\n".join(os.fsdecode(file.read_bytes()) for file in set(sources) if file.is_file())
    given = {*WORD.findall(" ".join(map(str, settings))), *LONG_NUMBER.findall(text)}
    for line in os.fsdecode(output).splitlines():
        pieces = WORD.sub(lambda word: "\n" if word[0] in given else word[0], line).splitlines()
        if any(piece not in text or piece.isdigit() for piece in map(str.strip, pieces)):
            return False
    return True


def _lines(output: bytes, config: BenchFile) -> Iterator[tuple[str, re.Match[str] | None]]:
    """What `ignore_text` leaves of each line, if anything, and where `ignore_lines` matches that."""
    for whole in map(os.fsdecode, output.splitlines(keepends=True)):
        line = text = whole.rstrip("\r\n")
        for pattern in config.ignore_text:
            line = pattern.sub("", line)
        if line == text or line.strip():
            line += whole[len(text) :]
            yield line, next(filter(None, (each.search(line) for each in config.ignore_lines)), None)
