"""Sorting rows out for display."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from retrobench.harness.results.row import Row

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


def grouped(rows: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def baseline_among(rows: list[Row], baseline: list[str]) -> str | None:
    """The first of these variants that has a row."""
    variants = {row.variant for row in rows}
    return next((name for name in baseline if name in variants), None)


def peer(rows: list[Row], variant: str | None, like: Row) -> Row | None:
    """That variant's row: from the same toolchain if there is one, else the first."""
    same = [row for row in rows if row.variant == variant]
    return min(same, key=lambda row: row.toolchain != like.toolchain, default=None)
