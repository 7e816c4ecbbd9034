"""The tables of `lab profile`."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Column, Table

from retrobench.harness.model.job import Profile


def show_profile(console: Console, title: str, profiles: Sequence[Profile], top: int) -> None:
    console.print(title, style="bold", soft_wrap=True)
    for profile in profiles:
        console.print(_table(profile, top), "")


def _table(profile: Profile, top: int) -> Table:
    ranked = sorted(profile.counts.items(), key=lambda item: item[1][0], reverse=True)
    total = _summed(ranked)
    rest = [(f"({len(ranked) - top} more)", _summed(ranked[top:]))] if ranked[top:] else []
    figures = (Column(name, justify="right", no_wrap=True) for name in (*profile.columns, "share"))
    table = Table(*figures, profile.place, box=None, pad_edge=False)
    for place, counts in [*ranked[:top], *rest, ("total", total)] if ranked else []:
        table.add_row(*(f"{count:,}" for count in counts), f"{counts[0] / (total[0] or 1):.1%}", place)
    return table


def _summed(places: Sequence[tuple[str, Sequence[int]]]) -> Sequence[int]:
    return [sum(column) for column in zip(*(counts for _, counts in places), strict=True)]
