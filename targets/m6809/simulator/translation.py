"""A region of 6809 code as a Python function."""

from collections.abc import Callable
from types import TracebackType
from typing import Any

from retrobench.targets.m6809.simulator.core import VARIABLES, State
from retrobench.targets.m6809.simulator.memory import CODE, Memory
from retrobench.targets.m6809.simulator.region import Node, Region
from retrobench.targets.m6809.simulator.tracer import Facts, Tracer
from retrobench.targets.m6809.simulator.tree import Checkpoint, duration
from retrobench.targets.m6809.simulator.values import Value, evaluate
from retrobench.targets.m6809.simulator.writer import TIMES_256, WRAP, Traced, Writer

Function = Callable[[State, float], tuple[int, float, State]]  # gives the next address, `t` and the state


class Translation:
    def __init__(self, memory: Memory, region: Region, registers: Facts, counting: bool) -> None:
        """The function may rely on `registers`, and then refuses to start with other values in them."""
        self.size = len(region.instructions)
        self._instructions = {node.address: op for node, op in region.instructions.items()}
        self.constant = region.constant_bytes()
        for address in self.constant:
            memory.watched[address] |= CODE
        layout = region.layout()
        trees: dict[Node, Traced] = {}
        facts, pending = {region.root: registers}, {region.root}
        while pending:  # a tree is traced again when a new way into it takes away a fact
            pending.remove(head := min(pending, key=region.order.index))
            tracer = Tracer(memory, region, self.constant, facts[head])
            trees[head] = Traced(tracer.trace(head), tracer.start, tracer.exposed)
            for target, arriving in tracer.arrivals:
                common = dict(facts.get(target, arriving).items() & arriving.items())
                if common != facts.get(target):
                    facts[target] = common
                    pending.add(target)
        self.expected = facts[region.root]
        writer = Writer(trees, counting)
        self.source = writer.function(layout, self.expected)
        self.paths, self.counts = writer.paths, [0] * len(writer.paths)
        self._checkpoints = writer.checkpoints
        self._root = region.root.address
        scope: dict[str, Any] = {"TIMES_256": TIMES_256, "WRAP": WRAP}
        scope.update(m=memory.bytes, w=memory.watched, k=self.counts)
        exec(self.source, scope)  # the source holds nothing of the user's but numbers
        self.function: Function = scope["region"]

    def operands_like(self, patched: int) -> list[int]:
        """Unrolled code that patches one operand soon patches those of the same instruction elsewhere."""
        operands = [(op, range(at + op.fixed, at + op.size)) for at, op in self._instructions.items()]
        kinds = {op for op, addresses in operands if patched in addresses}
        return [address for op, addresses in operands if op in kinds for address in addresses]

    def refused(self, stopped: TracebackType) -> bool:
        return stopped.tb_lineno not in self._checkpoints

    def recover(self, stopped: TracebackType) -> tuple[Checkpoint, float]:
        """Where the function stood, in plain numbers, and its `t`, when it raised IndexError."""
        variables = stopped.tb_frame.f_locals
        if self.refused(stopped):
            return Checkpoint(self._root, tuple(variables[name] for name in VARIABLES), ()), variables["t"]
        address, state, path = self._checkpoints[stopped.tb_lineno]
        done: dict[Value, int] = {}
        state = tuple(evaluate(number, variables, done) for number in state)
        return Checkpoint(address, state, path), variables["t"] + duration(path)
