"""What a program prints beside its answer: the lines that are dropped, and its log.

A pattern may take more than its author meant. So all that is dropped is still compared, unless there is a
reason for it to differ: it is a timing, it describes the compiler, a pattern names it and nothing else, or it
changes from one run of the right answer to the next.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple, Self

from retrobench.harness.config.bench_file import BenchFile
from retrobench.harness.execution import ignored
from retrobench.harness.execution.figures import (
    FAILURE,
    FIGURE,
    FRACTION,
    OUTCOME,
    TIMING,
    VERDICT,
    other_figures,
    tells_of_failure,
    untimed,
)

ESCAPE_OR_SET = re.compile(r"(0x|\\.|\[(\\.|[^\]\\])*\])[*+]?|\(\?[a-z]+")
WORD = re.compile(r"(?<![^\W\d_])[^\W\d_]{2,}")
COMPILER = re.compile(r"(?i:\b(compiler|gcc|clang))|\s-O[\ds]\b")
DENIAL = re.compile("not?|true|false|bad", re.IGNORECASE)
LABEL = rf"\b([A-Za-z_]+ *(=|: )|(?!inf |nan )[a-z_]+ +-?\d|(?i:{OUTCOME.pattern}))"
TO_THE_NEXT_LABEL = re.compile(rf".*?[:=\d].*?(?={LABEL})|.*")


class _Drop(NamedTuple):
    line: str
    rest: str  # what of it has no reason to differ
    is_named: bool
    is_timed: bool  # the words that drop it drop a timing


@dataclass(frozen=True)
class Asides:
    dropped: Mapping[str, _Drop]  # each under its rest
    logged: Mapping[str, str]  # the lines that speak of an outcome, each under its untimed text
    unsteady: Mapping[str, set[int]] = field(default_factory=dict)  # by shape, the figures that vary
    variant: str = ""  # that printed them, if that is known

    @classmethod
    def of(cls, output: bytes, log: str, config: BenchFile) -> Self:
        kept = os.fsdecode(ignored.without(log.encode(errors="replace"), config)).splitlines()
        logged = filter(OUTCOME.search, kept if config.agree_with else [])
        dropped = {each.rest: each for each in _drops(output, config) if each.rest or each.is_timed}
        return cls(dropped, {untimed(line): line.strip() for line in logged})

    @property
    def has_bare_figures(self) -> bool:
        """Only another run can show that they are timings, addresses or the like."""
        return any(_may_vary(each) for each in self.dropped.values())

    def with_unsteady(self, output: bytes, others: Iterable[bytes], config: BenchFile) -> Self:
        """It learns which figures differ between its own output and that of other runs."""
        unsteady: dict[str, set[int]] = {}
        for same in zip(*(_drops(each, config) for each in (output, *others)), strict=False):
            if len({_shape(each.rest) for each in same}) == 1:
                may_vary = _may_vary(same[0])
                columns = list(zip(*(FIGURE.findall(each.rest) for each in same), strict=True))
                places = {place for place in may_vary if len(set(columns[place])) > 1}
                known = unsteady.setdefault(_shape(same[0].rest), places)
                if len(columns) > 1:  # a row of a table, where a brief time may well repeat
                    known |= places
                else:
                    known &= places
        return replace(self, unsteady=unsteady)

    @property
    def telling(self) -> list[str]:
        timed = (rest for rest, each in self.dropped.items() if each.is_timed and _tells(rest))
        return [*sorted(rest for rest in timed if not self.unsteady.get(_shape(rest))), *sorted(self.logged)]

    def without_labels(self, settings: Collection[str]) -> Self:
        """To compare two variants, each of which may put its own name and settings beside its timing."""
        dropped, unsteady = {}, dict(self.unsteady)
        for rest, each in self.dropped.items():
            bare = _outcome_in(rest, settings) if TIMING.search(each.line) else rest
            dropped[bare] = each
            if bare != rest and self.unsteady.get(_shape(rest)):
                varying = {FIGURE.findall(rest)[place] for place in self.unsteady[_shape(rest)]}
                figures = enumerate(FIGURE.findall(bare))
                unsteady[_shape(bare)] = {place for place, figure in figures if figure in varying}
        return replace(self, dropped=dropped, unsteady=unsteady)

    def difference_from(self, right: "Asides") -> str:
        """A line that only one side has, such as a rate that needs a tick of the clock, may say nothing."""
        unsteady = right.unsteady or self.unsteady
        ours, theirs = (
            {_blanked(rest, unsteady.get(_shape(rest))): each.line for rest, each in side.dropped.items()}
            for side in (self, right)
        )
        got, due = _only_in(ours, theirs), _only_in(theirs, ours)
        if theirs and ((got and due) or any(map(_tells, got | due))):
            return (
                f"more than a timing differs in what is dropped, so its answer is unchecked: "
                f"{_both(got, due)}. Name just what varies in ignore_text: by the words beside it, as in "
                "ignore_text = ['took [0-9.]+'], or by a look-around, as in '(?<=[ ,])[0-9.]+$'."
            )
        got, due = _only_in(self.logged, right.logged), _only_in(right.logged, self.logged)
        if got:
            return (
                f"its log tells of another outcome, so its answer is unchecked: {_both(got, due)}. "
                "If that is no part of the answer, name the line in ignore_lines."
            )
        return ""


def failure_in(output: bytes, log: str, config: BenchFile) -> str:
    """Why the program's own word, where nothing compares it, leaves its answer unchecked."""
    logged = log.encode(errors="replace")
    lines = os.fsdecode(ignored.without(logged, config)).splitlines()
    for part in (logged, output) if config.ignore_lines or config.ignore_text else ():
        if FAILURE.search(os.fsdecode(part)):  # far quicker than sorting out what is dropped
            lines += [each.line for each in _drops(part, config) if not each.is_named]
    for line in filter(tells_of_failure, lines):
        return (
            f"it printed {line.strip()[:80]!r}, so its answer is unchecked. If that tells of no failure, "
            "name those words in ignore_text."
        )
    return ""


def _may_vary(drop: _Drop) -> list[int]:
    """The places of those of its figures that could be timings. Beside a known one, only fractions could."""
    is_timed = TIMING.search(drop.line)
    figures = enumerate(FIGURE.findall(drop.rest))
    return [place for place, figure in figures if not is_timed or FRACTION.search(figure)]


def _drops(output: bytes, config: BenchFile) -> list[_Drop]:
    """The lines that `ignore_lines` or a loose pattern of `ignore_text` takes, in order."""
    loose = [each for each in config.ignore_text if _is_loose(each)]
    if not (config.ignore_lines or loose):
        return []
    lines = ignored.lines_of(output, [each for each in config.ignore_text if each not in loose])
    drops: dict[str, _Drop] = {}
    for pattern in [*config.ignore_lines, *loose]:
        for each in _drops_by(pattern, dict.fromkeys(lines)):
            if each.is_named or each.line not in drops:
                drops[each.line] = each
    return [drops[line]._replace(line=line.strip()) for line in lines if line in drops]


def _drops_by(pattern: re.Pattern[str], lines: Iterable[str]) -> Iterator[_Drop]:
    """It names a line if the words that it spells out there take no other kind of line.

    On a line with a timing they name only a failure that is among them.
    """
    spelt = ESCAPE_OR_SET.sub("", pattern.pattern).lower()
    groups: dict[tuple[str, ...], list[tuple[re.Match[str], list[re.Match[str]]]]] = {}
    for match in filter(None, map(pattern.search, lines)):
        words = [word for word in WORD.finditer(match.string, *match.span()) if word[0][1:].lower() in spelt]
        groups.setdefault(tuple(word[0].lower() for word in words), []).append((match, words))
    for group in groups.values():
        is_timed = any(TIMING.search(match.string) for match, _ in group)
        is_one_kind = len({_shape(match.string) for match, _ in group}) == 1
        for match, words in group:
            names_a_value = is_one_kind and not is_timed and (words or _takes_one_figure(match))
            rest = _unnamed_part(match, words) if names_a_value else untimed(match.string)
            is_of_the_compiler = COMPILER.search(match.string) and not OUTCOME.search(rest)
            is_named = is_one_kind and any(not is_timed or FAILURE.search(word[0]) for word in words)
            yield _Drop(match.string, "" if is_of_the_compiler else rest, is_named, is_timed)


def _takes_one_figure(match: re.Match[str]) -> bool:
    """Where a pattern with no words takes several of a line's, one of them may be a result."""
    return sum(len(FIGURE.findall(each[0])) for each in match.re.finditer(match.string)) <= 1


def _unnamed_part(match: re.Match[str], words: list[re.Match[str]]) -> str:
    """Words stand for the value beside them, and no further one. Other patterns, for what they match."""
    line = match.string
    if words:
        before = re.sub(r"(?<![\w.:=])[\d.]+ *$", "", line[: words[0].start()])
        after = TO_THE_NEXT_LABEL.sub("", line[words[-1].end() :], count=1)
    else:
        before, after = line[: match.start()].rstrip("0123456789."), line[match.end() :].lstrip("0123456789.")
    return " ".join(f"{before} {after}".split())


def _is_loose(pattern: re.Pattern[str]) -> bool:
    """It has a wildcard, or spells out nothing that stands beside a figure."""
    spelt = ESCAPE_OR_SET.sub("", pattern.pattern)
    beside = re.search(r"[^\W\deE]|%|\(\?<?=", spelt)  # a lone e is an exponent's
    return ".*" in spelt or ".+" in spelt or not beside


def _shape(line: str) -> str:
    return " ".join(FIGURE.sub("0", line).split())


def _blanked(line: str, places: set[int] | None) -> str:
    place = count()
    return FIGURE.sub(lambda figure: "#" if next(place) in places else figure[0], line) if places else line


def _tells(rest: str) -> bool:
    return bool(FIGURE.search(rest) or OUTCOME.search(rest))


def _outcome_in(rest: str, settings: Collection[str]) -> str:
    words = [word for word in re.findall(r"[a-z]+", rest, re.IGNORECASE) if word not in settings]
    outcomes = [
        word for word in words if OUTCOME.match(word) or VERDICT.match(word) or DENIAL.fullmatch(word)
    ]
    return " ".join([*map(str.lower, outcomes), *other_figures(rest, settings)])


def _only_in(one: Mapping[str, str], other: Mapping[str, str]) -> dict[str, str]:
    return {rest: line for rest, line in one.items() if rest and rest not in other}


def _both(*sides: Mapping[str, str]) -> str:
    got, due = (next((repr(line[:80]) for line in side.values()), "no such line") for side in sides)
    return f"got {got}, expected {due}"
