"""From the 604e model's report to a profile, or to the place of a crash."""

from collections.abc import Sequence
from pathlib import Path

from retrobench.harness.model.profile import Calls, Profile, Site
from retrobench.targets.unix.qemu.model import ModelReport
from retrobench.targets.unix.qemu.powerpc.constants import COLUMNS
from retrobench.targets.unix.qemu.sites import ELSEWHERE, sites_of

# In the order of the columns in powerpc/constants.py.
CAUSES = ["L1 miss", "L2 miss", "code miss", "wrong branch", "divide", "operand wait", "unit wait", "no wait"]


def profile_of(report: ModelReport, program: Path, sources: Path, notes: Sequence[str]) -> Profile:
    costs: dict[int, list[int]] = {}
    edges = []
    for start, figures, calls in report.blocks:
        count = len(figures) // COLUMNS
        for number in range(count):  # a jump into the middle of a block makes another that overlaps it
            total = costs.setdefault(start + 4 * number, [0] * COLUMNS)
            for column in range(COLUMNS):
                total[column] += figures[number * COLUMNS + column]
        edges += [(start + 4 * (count - 1), *each) for each in calls]
    callees = {callee: total for _, callee, total, _, _ in edges}
    sites = sites_of(program, costs.keys() | callees.keys(), sources, callees)
    return Profile(
        ["modelled cycles", "instructions"],
        {sites[address]: figures for address, figures in costs.items()},
        [Calls(sites[site], sites[callee], count, inside) for site, callee, _, count, inside in edges],
        CAUSES,
        {sites[callee].function: total for callee, total in callees.items() if sites[callee].instruction},
        notes,
    )


def place_of_crash(trace: Sequence[int], program: Path, sources: Path) -> str:
    """Such as "in strlen, called from main at a.c:3"."""
    sites = sites_of(program, trace, sources)
    here, *callers = (sites[address] for address in trace)
    words = (
        f"in {_name(here)}" if here.function != ELSEWHERE else f"at {here.address:#x}, outside its own code"
    )
    for caller in callers:
        if caller.line and caller.function != here.function:
            return f"{words}, called from {_name(caller)}"
    return words


def _name(site: Site) -> str:
    return f"{site.function} at {Path(site.file).name}:{site.line}" if site.line else site.function
