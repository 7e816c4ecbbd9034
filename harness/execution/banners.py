"""Output that every target would agree on, right or wrong, because the answer is not in it."""

import os
import re
from collections import Counter
from pathlib import Path

from retrobench.harness.config.bench_file import BenchFile
from retrobench.harness.execution import ignored
from retrobench.harness.execution.plan import Cell
from retrobench.harness.model.job import Program

FIGURE = re.compile(r"\b[a-f]*\d[\w.:,]*", re.IGNORECASE)  # 12.5, 3ms, 1:23 or c0de
TIMING = re.compile(
    r"(time\w*|took|elapsed)\W+\d[\d.:,]*|\d[\d.:,]* ?([mµun]?s(ec\w*)?|ticks|cycles|\w*/s\w*|\w*flops)\b",
    re.IGNORECASE,
)
LONG_NUMBER = re.compile(r"\b\d{3,}")  # a shorter one would stand in most sources by chance
USAGE = re.compile(rb"\s*usage ?:", re.IGNORECASE)
WORD = re.compile(r"\w+")


class Banners:
    """Fixed text may well be a verdict, such as PASS. It is doubted only where a figure goes uncompared."""

    def __init__(self, cell: Cell, expected: bytes) -> None:
        self._cell, self._config = cell, cell.benchmark.config
        self._crowded_line = _crowded_line(expected, self._config)

    def doubt(self, output: bytes, log: str, program: Program) -> str:
        """Why this output, which is what was left to compare, may not be the answer."""
        if self._config.agree_with and USAGE.match(output):
            return (
                "it printed how it is to be used, so its answer is unchecked. Give it args or, if that "
                "text is the answer, an expected file."
            )
        elsewhere = self._figure_elsewhere(log)
        if elsewhere and output.strip() and self._is_fixed_text(output, program):
            return (
                f"only text that stands in its source was compared, so its answer is unchecked. {elsewhere}"
            )
        return ""

    def _figure_elsewhere(self, log: str) -> str:
        if self._crowded_line:
            return (
                f"ignore_lines drops more than one figure, as in {self._crowded_line[:80]!r}. Name just "
                "what varies in ignore_text instead, as in: ignore_text = ['took [0-9.]+']."
            )
        logged = ignored.without(log.encode(errors="replace"), self._config)
        if self._config.agree_with and FIGURE.search(TIMING.sub("", os.fsdecode(logged))):
            return (
                "It printed figures to its log, which nothing checks. Have it give its answer as its "
                "output, or name those lines in ignore_lines."
            )
        return ""

    def _is_fixed_text(self, output: bytes, program: Program) -> bool:
        """Does every line stand in the sources, apart from the settings and constants that it repeats?"""
        cell, recipe = self._cell, self._cell.recipe
        data = [cell.benchmark.file(name).resolve() for name in recipe.files]
        data += [value.resolve() for value in cell.params.values.values() if isinstance(value, Path)]
        used = {file.resolve() for file in (*program.inputs, *map(cell.benchmark.file, recipe.named_files))}
        sources = [file for file in used if file.is_file() and not any(map(file.is_relative_to, data))]
        text = "\n".join(os.fsdecode(file.read_bytes()) for file in sources)
        settings = [*recipe.args, *recipe.defines.values(), *cell.params.values.values()]
        given = {*WORD.findall(" ".join(map(str, settings))), *LONG_NUMBER.findall(text)}
        for line in os.fsdecode(output).splitlines():
            pieces = WORD.sub(lambda word: "\n" if word[0] in given else word[0], line).splitlines()
            if any(piece not in text or piece.isdigit() for piece in map(str.strip, pieces)):
                return False
        return True


def _crowded_line(output: bytes, config: BenchFile) -> str:
    """A line that drops a second figure under one name, unless they all read as timings."""
    figures: Counter[str] = Counter()
    untimed = set()
    for line, match in ignored.lines(output, config) if config.ignore_lines else ():
        if match:
            figures[match[0]] += len(FIGURE.findall(line))
            if FIGURE.search(TIMING.sub("", line)):
                untimed.add(match[0])
            if figures[match[0]] > 1 and match[0] in untimed:
                return line.strip()
    return ""
