"""Where a program's timed part went, as a driver gives it to `lab profile`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Site:
    """One instruction. What the target cannot tell is left out."""

    address: int
    function: str
    file: str = ""  # a path that opens, if the file is on this machine
    line: int = 0
    source: str = ""  # the text of that line
    instruction: str = ""  # its disassembly


@dataclass(frozen=True)
class Calls:
    """All the calls from one instruction to one routine."""

    site: Site
    callee: Site  # its first instruction
    count: int
    costs: Sequence[int]  # of all that ran inside the calls


@dataclass(frozen=True)
class Profile:
    """Costs have a figure for each column, then one for each cause. They add up to the row's totals."""

    columns: Sequence[str]  # such as "cycles" and "instructions"; places are ranked by the first
    costs: Mapping[Site, Sequence[int]]
    calls: Sequence[Calls] = ()
    causes: Sequence[str] = ()  # the parts of the first column
    # By function, the first column over all its calls, with a recursion counted once. Left out, it is taken
    # as the function's own costs and those of its calls to others.
    totals: Mapping[str, int] = field(default_factory=dict)
    notes: Sequence[str] = ()
