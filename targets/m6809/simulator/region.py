"""Choosing the code to translate as one function, and the order of its parts."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from retrobench.targets.m6809.simulator import semantics
from retrobench.targets.m6809.simulator.decoder import Illegal, decode, transfers_to
from retrobench.targets.m6809.simulator.memory import RESTLESS, Memory
from retrobench.targets.m6809.simulator.operands import Instruction

LARGEST = 300  # instructions in a region
LARGEST_INLINED = 100  # instructions in a subroutine that is copied into this one
LARGEST_COPIED = 10  # instructions in another region that is
LONGEST_PATH = 64  # instructions in a row through one tree: it bounds Python's indentation and recursion
DEEPEST = 16  # Python allows 20 nested loops
UNTRANSLATED = {"swi", "swi2", "swi3", "rti"}


class Node(NamedTuple):
    address: int
    returns: tuple[int, ...] = ()  # of the inlined calls that lead here


class Loop(NamedTuple):
    head: Node
    rest: Sequence["Node | Loop"]


class Region:
    """Instructions that have run before and can follow `root`, cut into trees wherever paths join.

    The edges are only guesses: the tracer leaves the region when an instruction goes anywhere else."""

    def __init__(self, memory: Memory, root: int, elsewhere: Container[int]) -> None:
        """Outside inlined calls, it stops at the addresses `elsewhere`, where other translations start."""
        self._memory, self._elsewhere = memory, elsewhere
        self._small: dict[int, bool] = {}
        self.root = Node(root)
        self.instructions = self._walk(self.root, LARGEST, inline_all=False)
        self.edges = {
            node: [each for each in self._following(node, op, False) if each in self.instructions]
            for node, op in self.instructions.items()
        }
        arrivals = Counter(each for edges in self.edges.values() for each in edges)
        self._joins = {self.root} | {node for node, count in arrivals.items() if count > 1}
        self.heads: dict[Node, list[Node]] = {}  # the first node of each tree, and the trees that follow it
        self.order: list[Node] = []

    def constant_bytes(self) -> set[int]:
        """The addresses whose content the translation may rely on."""
        patches = self._memory.patches
        return {
            address
            for (start, _), op in self.instructions.items()
            for address in range(start, start + op.size)
            if address < start + op.fixed or not patches[address]
        }

    def layout(self) -> Sequence[Node | Loop]:
        """Fill `heads`, and order them so that every jump goes forward or to the head of a loop around it."""
        finished: list[Node] = []

        def visit(head: Node) -> None:
            self.heads[head] = list(self._next_heads(head, 1))
            for each in self.heads[head]:
                if each not in self.heads:
                    visit(each)
            finished.append(head)

        visit(self.root)
        self.order = finished[::-1]
        return self._nest(self.order, 0)

    def _next_heads(self, node: Node, length: int) -> Iterator[Node]:
        for each in self.edges[node]:
            if each in self._joins or length == LONGEST_PATH:
                yield each
            else:
                yield from self._next_heads(each, length + 1)

    def _nest(self, heads: list[Node], depth: int) -> Sequence[Node | Loop]:
        parts: list[Node | Loop] = []
        while heads:
            first, *heads = heads
            looping = {first}  # grows to all that can come back to `first`
            while more := {h for h in heads if h not in looping and not looping.isdisjoint(self.heads[h])}:
                looping |= more
            if looping.isdisjoint(self.heads[first]) or depth == DEEPEST:
                parts.append(first)
            else:
                parts.append(Loop(first, self._nest([h for h in heads if h in looping], depth + 1)))
                heads = [head for head in heads if head not in looping]
        return parts

    def _walk(self, start: Node, limit: int, inline_all: bool) -> dict[Node, Instruction]:
        found: dict[Node, Instruction] = {}
        queue = [start]
        for node in queue:
            if node.address in self._elsewhere and not (node.returns or inline_all):
                continue
            if len(found) < limit and node not in found and (op := self._translatable(node.address)):
                found[node] = op
                queue += self._following(node, op, inline_all)
        return found

    def _translatable(self, address: int) -> Instruction | None:
        if not self._memory.heat[address]:
            return None
        try:
            op = decode(self._memory.bytes, address)
        except Illegal:
            return None
        restless = max(self._memory.patches[address : address + op.fixed]) >= RESTLESS
        return None if restless or op.opcode.mnemonic in UNTRANSLATED else op

    def _following(self, node: Node, op: Instruction, inline_all: bool) -> list[Node]:
        address, returns = node
        after = address + op.size
        if op.opcode.mnemonic == "rts" or transfers_to(op, "pc"):
            return [Node(returns[-1], returns[:-1])] if returns else []
        targets = [self._memory.jumps[address]] if address in self._memory.jumps else []
        if op.meaning is semantics.conditional_branch:
            return [Node(each, returns) for each in (*targets, after)]
        if op.meaning is semantics.jump:
            return [Node(each, returns) for each in targets or [after]]
        if op.meaning is semantics.call:
            return [Node(each, (*returns, after)) for each in targets if inline_all or self._is_small(each)]
        return [Node(after, returns)]

    def _is_small(self, routine: int) -> bool:
        if routine not in self._small:
            self._small[routine] = len(self._walk(Node(routine), LARGEST_INLINED, True)) < LARGEST_INLINED
        return self._small[routine]
