"""The tables of `lab profile`."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from retrobench.harness.model.profile import Profile, Site

Place = tuple[str, ...]  # the words that name it, one for each heading
MOST_CALLERS = 3  # of one function; --callgrind has them all
LEAST_CAUSE = 0.1  # of a place's cycles, for a cause to be named beside it


def show_profile(console: Console, title: str, profile: Profile, by: Sequence[str], top: int) -> None:
    """With nothing in `by`, it is by function and by line, as far as the target can tell."""
    console.print(Text(title), style="bold", soft_wrap=True)
    known = {
        "function": True,
        "line": any(site.line or site.instruction for site in profile.costs),
        "instruction": any(site.instruction for site in profile.costs),
    }
    tables = [_causes(profile)] if profile.causes else []
    for view in by or ("function", "line"):
        if known[view]:
            tables.append(_places(profile, view, top))
        elif by:
            console.print(f"This target cannot profile by {view}.")
        if view == "function" and profile.calls:
            tables.append(_callers(profile, top))
    for table in tables:
        _print_whole(console, table)
    for note in profile.notes:
        console.print(Text(note), soft_wrap=True)


def _line(site: Site) -> str:
    return f"{Path(site.file).name}:{site.line}" if site.line else ""


def _line_place(site: Site) -> Place:
    return (_line(site), site.source) if site.line else (f"({site.function})", "")


def _instruction_place(site: Site) -> Place:
    return f"{site.address:04x}", site.instruction, site.function, _line(site)


VIEWS: dict[str, tuple[Place, Callable[[Site], Place]]] = {
    "function": (("function",), lambda site: (site.function,)),
    "line": (("line", "source"), _line_place),
    "instruction": (("address", "instruction", "function", "line"), _instruction_place),
}


def _places(profile: Profile, view: str, top: int) -> Table:
    headings, place_of = VIEWS[view]
    totals = _totals(profile) if view == "function" and profile.calls else {}
    ranked = _ranked((place_of(site), costs) for site, costs in profile.costs.items())
    total = _summed(costs for _, costs in ranked)
    rows = ranked[:top]
    if ranked[top:]:
        rows.append(((f"({len(ranked) - top} more)",), _summed(costs for _, costs in ranked[top:])))
    if ranked:
        rows.append((("total",), total))
    table = _table(
        [*profile.columns, "share", *["with calls"] * bool(totals)],
        [*["mostly"] * bool(profile.causes), *headings],
    )
    for place, costs in rows:
        figures = [f"{each:,}" for each in costs[: len(profile.columns)]]
        why = [_main_causes(profile, costs)] if profile.causes else []
        figures.append(_share(costs[0], total[0]))
        if totals:
            figures.append(f"{totals[place[0]]:,}" if place[0] in totals else "")
        table.add_row(*figures, *why, *map(Text, place))
    return table


def _own_costs(profile: Profile) -> Counter[str]:
    own: Counter[str] = Counter()
    for site, costs in profile.costs.items():
        own[site.function] += costs[0]
    return own


def _totals(profile: Profile) -> dict[str, int]:
    """Each function's cost with that of all that it calls."""
    own = _own_costs(profile)
    totals = Counter(own)
    for calls in profile.calls:
        if calls.site.function != calls.callee.function:
            totals[calls.site.function] += calls.costs[0]
    # A function that is also reached by a jump spends more than its calls show.
    return dict(totals) | {name: total for name, total in profile.totals.items() if total >= own[name]}


def _main_causes(profile: Profile, costs: Sequence[int]) -> str:
    parts = sorted(zip(costs[len(profile.columns) :], profile.causes, strict=True), reverse=True)
    named = [(part, cause) for part, cause in parts[:2] if part > LEAST_CAUSE * costs[0]]
    return ", ".join(f"{cause} {part / costs[0]:.0%}" for part, cause in named)


def _causes(profile: Profile) -> Table:
    total = _summed(profile.costs.values())
    table = _table([profile.columns[0], "share"], ["cause"])
    for part, cause in sorted(zip(total[len(profile.columns) :], profile.causes, strict=True), reverse=True):
        table.add_row(f"{part:,}", _share(part, total[0]), cause)
    return table


def _callers(profile: Profile, top: int) -> Table:
    """The main callers of each function, in the order of the functions' own costs."""
    own = _own_costs(profile)
    ranked = _ranked(
        ((calls.callee.function, calls.site.function, _line(calls.site)), (calls.costs[0], calls.count))
        for calls in profile.calls
    )
    table = _table([f"{profile.columns[0]} inside", "calls", "share"], ["function", "called by", "at"])
    shown: Counter[str] = Counter()
    for place, (inside, count) in sorted(ranked, key=lambda row: -own[row[0][0]]):
        shown[place[0]] += 1
        if shown[place[0]] <= MOST_CALLERS and table.row_count < top:
            table.add_row(f"{inside:,}", f"{count:,}", _share(inside, own.total()), *map(Text, place))
    return table


def _table(figures: Sequence[str], words: Sequence[str]) -> Table:
    columns = [Column(name, justify="right") for name in figures]
    columns += [Column(name, no_wrap=True, max_width=60, overflow="ellipsis") for name in words]
    return Table(*columns, box=None, pad_edge=False)


def _print_whole(console: Console, table: Table) -> None:
    """One row to a line, however narrow the terminal: a squeezed table would lose figures."""
    for segments in console.render_lines(table, console.options.update_width(1000), pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        console.print(line, soft_wrap=True)
    console.print()


def _ranked(rows: Iterable[tuple[Place, Sequence[int]]]) -> list[tuple[Place, Sequence[int]]]:
    groups: dict[Place, list[Sequence[int]]] = {}
    for place, costs in rows:
        groups.setdefault(place, []).append(costs)
    return sorted(((place, _summed(group)) for place, group in groups.items()), key=lambda row: -row[1][0])


def _summed(rows: Iterable[Sequence[int]]) -> Sequence[int]:
    return [sum(column) for column in zip(*rows, strict=True)]


def _share(part: int, whole: int) -> str:
    return f"{part / (whole or 1):.1%}"
