"""What a driver knows of a compiler's flags, for `lab tune` and `lab explain`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from retrobench.harness.model.job import Job, Program


@dataclass(frozen=True)
class Choice:
    """Flags that may make a program faster."""

    flags: tuple[str, ...]  # one may be two words, as in "-mllvm -disable-lsr"
    group: str  # a build has at most one choice from each group
    rounds_differently: bool = False  # tried only for a variant with a tolerance
    guards: tuple[
        str, ...
    ] = ()  # flags that keep the others from rounding differently, and are never dropped


@dataclass(frozen=True)
class Change:
    """One thing to change in a build, to see whether the answer depends on it."""

    cause: str  # "fusing"
    how: str  # "-ffp-contract=off"
    advice: str  # what it means if this makes two answers agree, and what to do
    apply: Callable[[Job, Program], Job]  # given a job and its unchanged build
    neutral: bool = False  # neither way is the more right, as with the sign of char


@dataclass(frozen=True)
class Sanitizer:
    """A build that reports undefined behaviour as it runs."""

    flags: Sequence[str]
    findings: Callable[[str], list[str] | None]  # from the run's log; None if it says nothing of them


@dataclass(frozen=True)
class Dialect:
    choices: Sequence[Choice]  # the most promising first
    usual: Sequence[Choice]  # what one would try by hand; the search starts there
    changes: Sequence[Change]  # the narrowest first
    traits: Job  # a program that prints a "name: value" line for each way in which machines differ
    sanitizer: Sanitizer | None = None
