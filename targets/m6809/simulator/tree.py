"""What the tracer makes and the writer reads: statements that end in a fork or a leaf."""

from collections.abc import Iterator
from typing import NamedTuple

from retrobench.targets.m6809.opcodes import Opcode
from retrobench.targets.m6809.simulator.core import State
from retrobench.targets.m6809.simulator.region import Node
from retrobench.targets.m6809.simulator.values import Number, Value

# In translated code, time is cycles * CYCLE + instructions, so one addition counts both.
# It is a float, which Python adds faster than a large int, and exact far beyond a burst.
CYCLE = 1 << 20
BURST = float(CYCLE << 18)  # translated code returns after about this long


class Step(NamedTuple):
    address: int
    opcode: Opcode
    cycles: int


Path = tuple[Step, ...]  # from the head of a tree


def duration(path: Path) -> int:
    return sum(step.cycles for step in path) * CYCLE + len(path)


class Checkpoint(NamedTuple):
    """The machine just before an instruction, from where the simulator can take over."""

    address: int
    state: State
    path: Path


class Load(NamedTuple):
    result: Value
    place: Number
    checkpoint: Checkpoint


class Store(NamedTuple):
    place: Number
    value: Number


class Guard(NamedTuple):
    """Go back to the checkpoint if `value` is true or, with `watched`, is a watched address."""

    value: Number
    watched: bool
    checkpoint: Checkpoint


class Leaf(NamedTuple):
    target: Node | Number  # another tree, or the address at which to leave the region
    state: State
    path: Path


class Fork(NamedTuple):
    condition: Value
    yes: "Tree"
    no: "Tree"


Statement = Load | Store | Guard | Leaf | Fork
Tree = list[Statement]


def statements(tree: Tree) -> Iterator[Statement]:
    pending = [tree]
    for each in pending:
        yield from each
        if isinstance(each[-1], Fork):
            pending += (each[-1].yes, each[-1].no)
