"""Running one tree of a region on symbolic values."""

from collections.abc import Mapping

from retrobench.targets.m6809.simulator import semantics
from retrobench.targets.m6809.simulator.core import INTERRUPT_FRAME, MASKS, VARIABLES, WAITS, Core, State
from retrobench.targets.m6809.simulator.memory import IO_PAGE, NEAR, RESTLESS, Memory
from retrobench.targets.m6809.simulator.operands import Instruction
from retrobench.targets.m6809.simulator.region import Node, Region
from retrobench.targets.m6809.simulator.tree import (
    Checkpoint,
    Fork,
    Guard,
    Leaf,
    Load,
    Path,
    Step,
    Store,
    Tree,
)
from retrobench.targets.m6809.simulator.values import Number, Value, equal, inputs, split

MOST_REMEMBERED = 24  # bytes of memory; each store searches them

# Facts are what is the same whenever a tree starts: the registers below, which most code keeps fixed, by
# name; and bytes at the top of the stack, such as return addresses, by address.
Facts = Mapping[str | int, int]
FIXED_REGISTERS = ("dp", "s")
STACK_TOP = 8


class Tracer(Core):
    def __init__(self, memory: Memory, region: Region, constant: set[int], facts: Facts) -> None:
        super().__init__()
        self._memory, self._region, self._constant = memory, region, constant
        self._table: dict[tuple[str, Number, Number], Value] = {}
        self.state = tuple(
            Value(name, 0, 0, 0, high, 1 << bit, self._table)
            for bit, (name, high) in enumerate(VARIABLES.items())
        )
        for name in FIXED_REGISTERS:
            setattr(self, name, facts.get(name, getattr(self, name)))
        self.start = self.state
        self.exposed = 0  # the inputs that would matter if a store changed the code that follows it
        self._loads = 0
        # What is at each address, along the path being traced.
        self._known: dict[Number, Number] = {key: facts[key] for key in facts if isinstance(key, int)}
        self.arrivals: list[tuple[Node, Facts]] = []
        self._guarded: set[Number] = set()
        # Of the instruction in progress:
        self._tree: Tree = []
        self._checkpoint = Checkpoint(0, (), ())
        self._writes: list[tuple[Number, Number]] = []
        self._branch: tuple[Number, Number, int] = (0, 0, 0)

    def trace(self, node: Node, path: Path = ()) -> Tree:
        tree: Tree = []
        while True:
            op = self._region.instructions[node]
            self._execute(node.address, op, path, tree)
            step = Step(node.address, op.opcode, op.cycles)
            condition, target, extra = self._branch
            taken = (*path, step._replace(cycles=op.cycles + extra) if extra else step)
            path = (*path, step)
            edges = self._region.edges[node]
            if isinstance(self.pc, Value) and edges:  # a return, or a patched jump: try the guess
                target = edges[0].address
                condition = equal(self.pc, target)
            if isinstance(condition, Value):
                state, known, guarded = self.state, dict(self._known), set(self._guarded)
                otherwise = self.pc
                yes = self._go(edges, target, taken)
                self.state, self._known, self._guarded = state, known, guarded
                return [*tree, Fork(condition, yes, self._go(edges, otherwise, path))]
            address, path = (target, taken) if condition else (self.pc, path)
            following = self._find(edges, address)
            if following is None or following in self._region.heads:
                return tree + self._go(edges, address, path)
            node = following

    def fetch(self, address: int) -> Number:
        return self._memory.bytes[address] if address in self._constant else self.read(address)

    def read(self, address: Number) -> Number:
        if address not in self._known:
            self._loads += 1
            result = Value(f"r{self._loads}", 0, 0, 0, 0xFF, 0, self._table)
            self._tree.append(Load(result, self._index(address, writing=False), self._checkpoint))
            self._remember(address, result)
        return self._known[address]

    def write(self, address: Number, value: Number) -> None:
        if not self._memory.fenced and (lost := address > IO_PAGE - 1) != 0:
            value ^= (value ^ self.read(address)) * lost  # the I/O page is given back what it held
        self._writes.append((address, value))

    def branch(self, taken: Number, target: Number, extra_cycles: int) -> None:
        self._branch = (taken, target, extra_cycles)

    def _go(self, edges: list[Node], address: Number, path: Path) -> Tree:
        node = self._find(edges, address)
        if node is None or node in self._region.heads:
            if node:
                self.arrivals.append((node, self._facts()))
            return [Leaf(node or address, self.state, path)]
        return self.trace(node, path)

    def _facts(self) -> Facts:
        values: dict[str | int, Number] = {name: getattr(self, name) for name in FIXED_REGISTERS}
        if isinstance(self.s, int):
            values |= {
                each: self._known[each] for each in range(self.s, self.s + STACK_TOP) if each in self._known
            }
        return {key: value for key, value in values.items() if isinstance(value, int)}

    @staticmethod
    def _find(edges: list[Node], address: Number) -> Node | None:
        return next((node for node in edges if node.address == address), None)

    def _execute(self, address: int, op: Instruction, path: Path, tree: Tree) -> None:
        """All of its guards come before any of its stores, so the simulator can run it from the start."""
        self._tree, self._checkpoint = tree, Checkpoint(address, self.state, path)
        self._writes, self._branch = [], (0, 0, 0)
        self.at, self.pc = address, address + op.size
        efi, s = self.efi, self.s
        op.meaning(self, op)
        if self._memory.fenced:
            self._guard_interrupts(op, efi, s)
        if sum(self._guard_write(place) for place, _ in self._writes):
            self.exposed |= all_inputs((*self.state, self.pc))
        for place, value in self._writes:
            tree.append(Store(self._index(place, writing=True), value))
            self._known = {each: known for each, known in self._known.items() if _distinct(each, place)}
            self._remember(place, value)

    def _guard_interrupts(self, op: Instruction, efi: Number, s: Number) -> None:
        if op.opcode.mnemonic in WAITS:
            self._tree.append(Guard(1, False, self._checkpoint))
        if self.efi != efi and (changed := (self.efi ^ efi) & MASKS) != 0:
            self._tree.append(Guard(changed, False, self._checkpoint))
        if self.s != s and op.meaning is not semantics.call and op.opcode.mnemonic != "pshs":
            self._guard_stack(s)

    def _guard_stack(self, before: Number) -> None:
        """Let the simulator see S move to where an interrupt would write on watched bytes."""
        (base, offset), (old_base, old_offset) = _split(self.s), _split(before)
        moved = offset - old_offset if base is old_base else NEAR
        if not 0 <= moved < NEAR:
            self._guard_write(self.s - INTERRUPT_FRAME & 0xFFFF)
        if abs(moved) >= NEAR:
            self._guard_write(self.s - 1 & 0xFFFF)

    def _guard_write(self, address: Number) -> bool:
        if isinstance(address, int) and not self._memory.watched[address]:
            self._memory.patches[address] = RESTLESS  # so no later translation takes it to be constant
            return False
        if address not in self._guarded:
            self._guarded.add(address)
            self._tree.append(Guard(self._index(address, writing=True), True, self._checkpoint))
        return True

    def _remember(self, address: Number, value: Number) -> None:
        self._known[address] = value
        if len(self._known) > MOST_REMEMBERED:
            del self._known[next(iter(self._known))]

    def _index(self, address: Number, writing: bool) -> Number:
        """An address need not wrap where the index would raise IndexError or, below 0, meet a guard."""
        least = -NEAR if writing and self._memory.fenced else 0
        if isinstance(address, Value) and address.op == "&" and address.right == 0xFFFF:
            unwrapped = address.left
            if isinstance(unwrapped, Value) and unwrapped.low >= least and unwrapped.high < 0x10000 + NEAR:
                return unwrapped
        return address


def all_inputs(state: State) -> int:
    found = 0
    for each in state:
        found |= inputs(each)
    return found


def _split(address: Number) -> tuple[Value | None, int]:
    """As a base and an offset, modulo 65,536."""
    if isinstance(address, int):
        return None, address
    return split(address.left if address.op == "&" and address.right == 0xFFFF else address)


def _distinct(one: Number, other: Number) -> bool:
    (base, offset), (other_base, other_offset) = _split(one), _split(other)
    return base is other_base and (offset - other_offset) & 0xFFFF != 0
