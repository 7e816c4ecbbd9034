"""Dropping the output that a benchmark says will vary."""

import os
import re
from collections.abc import Iterator

from retrobench.harness.config.bench_file import BenchFile


def without(output: bytes, config: BenchFile) -> bytes:
    """Less its `ignore_text` and `ignore_lines`."""
    if not (config.ignore_lines or config.ignore_text):
        return output
    return os.fsencode("".join(line for line, match in lines(output, config) if not match))


def lines(output: bytes, config: BenchFile) -> Iterator[tuple[str, re.Match[str] | None]]:
    """What `ignore_text` leaves of each line, if anything, and where `ignore_lines` matches that."""
    for whole in map(os.fsdecode, output.splitlines(keepends=True)):
        line = text = whole.rstrip("\r\n")
        for pattern in config.ignore_text:
            line = pattern.sub("", line)
        if line == text or line.strip():
            line += whole[len(text) :]
            yield line, next(filter(None, (each.search(line) for each in config.ignore_lines)), None)
