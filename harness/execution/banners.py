"""Output that every target would agree on, right or wrong, because the answer is not in it."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from retrobench.harness.execution import figures, ignored
from retrobench.harness.execution.plan import Cell
from retrobench.harness.model.job import Program, Sample
from retrobench.harness.model.variant import Variant

LONG_NUMBER = re.compile(r"\b\d{3,}")  # a shorter one would stand in most sources by chance
USAGE = re.compile(r"^[ \t]*usage ?:.*", re.IGNORECASE | re.MULTILINE)
COMPLAINT = re.compile(
    r"\b(can ?not|can't|could ?n[o']t|unable to|must be|no such|not found)\b", re.IGNORECASE
)
NAN = re.compile(r"\bnan\b", re.IGNORECASE)
STRING_OR_COMMENT = re.compile(r"""("(?:[^"\\\n]|\\.)*"|'\\?.')|/\*.*?\*/|//[^\n]*""", re.DOTALL)
WORD = re.compile(r"\w+")


class Banners:
    """Fixed text may well be a verdict, such as PASS. It is doubted only with a sign that there is more."""

    def __init__(self, cell: Cell, expected: bytes) -> None:
        self._cell, self._config = cell, cell.benchmark.config
        self._drops_a_figure = ignored.drops_a_figure(
            expected, self._config, words_given(cell, [cell.recipe])
        )

    def doubt(self, output: bytes, sample: Sample, program: Program) -> str:
        """Why this output, which is what was left to compare, may not be the answer."""
        text = os.fsdecode(output)
        shows_usage = self._config.agree_with and (USAGE.search(text) or USAGE.search(sample.log))
        if shows_usage and (USAGE.match(text.lstrip()) or self._is_fixed_text(USAGE.sub("", text), program)):
            return (
                "it printed how it is to be used, so its answer is unchecked. Give it args or, if that "
                "text is the answer, an expected file."
            )
        if self._config.agree_with and NAN.search(text) and not figures.FIGURE.search(text):
            return "its only figure is nan, which many a fault gives, so its answer is unchecked."
        sign = self._sign_of_more(text, sample)
        if sign and text.strip() and self._is_fixed_text(text, program):
            return f"only text that stands in its source was compared, so its answer is unchecked. {sign}"
        return ""

    def _sign_of_more(self, text: str, sample: Sample) -> str:
        if self._drops_a_figure:
            return (
                "More than timings are dropped. Name just those in ignore_text, as in: ignore_text = "
                "['took [0-9.]+']. Or, if the text is the answer, put it alone in an expected file."
            )
        if not self._config.agree_with:
            return ""
        if any(figures.tells_of_failure(line) or COMPLAINT.search(line) for line in text.splitlines()):
            return "It reads like a failure. If it is the answer, put it in an expected file."
        if self._config.ops and not figures.holds_a_verdict(text):
            return (
                "A compiler may drop work whose result is not used. Have it print a sum of its results; or, "
                "if it does compute this text, put that in an expected file."
            )
        if sample.files:
            return f"It left {', '.join(sample.files)} empty. If that is right, give it an expected file."
        if sample.outside_results:
            return (
                f"It wrote {Path(sample.outside_results[0]).name} outside its folder. Give that a name "
                "inside it, in outputs; or, if the text is the answer, put it in an expected file."
            )
        logged = ignored.without(sample.log.encode(errors="replace"), self._config)
        if any(map(figures.other_figures, os.fsdecode(logged).splitlines())):
            return (
                "It printed figures to its log, which nothing checks. Have it give its answer as its "
                "output, or name those lines in ignore_lines."
            )
        return ""

    def _is_fixed_text(self, output: str, program: Program) -> bool:
        """Does every word stand in the sources, apart from the settings and constants that it repeats?"""
        cell, recipe = self._cell, self._cell.recipe
        data = [cell.benchmark.file(name).resolve() for name in recipe.files]
        data += [value.resolve() for value in cell.params.values.values() if isinstance(value, Path)]
        used = {file.resolve() for file in (*program.inputs, *map(cell.benchmark.file, recipe.named_files))}
        sources = [file for file in used if file.is_file() and not any(map(file.is_relative_to, data))]
        text = "\n".join(map(_without_comments, sources))
        given = {*words_given(cell, [recipe]), *LONG_NUMBER.findall(text)}
        for line in output.splitlines():
            pieces = WORD.sub(lambda word: " " if word[0] in given else word[0], line).split()
            is_spelt_out = len(pieces) > 1 and line.strip() in text
            if not (is_spelt_out or all(_stands_in(text, piece) for piece in pieces)):
                return False
        return True


def _without_comments(source: Path) -> str:
    """One may well give the right answer."""
    text = os.fsdecode(source.read_bytes())
    return STRING_OR_COMMENT.sub(r"\1 ", text) if source.suffix.startswith((".c", ".h")) else text


def words_given(cell: Cell, variants: Iterable[Variant]) -> set[str]:
    """The words and numbers of its settings, which a program may repeat."""
    own = [word for each in variants for word in (*each.args, *each.defines.values())]
    return set(WORD.findall(" ".join(map(str, [*own, *cell.params.values.values()]))))


def _stands_in(text: str, piece: str) -> bool:
    """Whole or, since ignore_text may have cut something out of it, word by word."""
    words = WORD.findall(piece)
    if words and all(word.isalpha() and word in text for word in words):
        return True
    return piece in text and not piece.isdigit()
