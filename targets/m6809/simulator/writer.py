"""Writing a region's trees as the source of one Python function.

Registers are local variables, `m` is memory, `w` is `Memory.watched` and `t` is the time spent. Each
tree stands under a test of the label `at`. A leaf sets `at`, and falls through to the tree of that label.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from retrobench.targets.m6809.simulator.core import VARIABLES, State
from retrobench.targets.m6809.simulator.region import Loop, Node
from retrobench.targets.m6809.simulator.tree import (
    BURST,
    Checkpoint,
    Guard,
    Leaf,
    Load,
    Path,
    Statement,
    Store,
    Tree,
    duration,
    statements,
)
from retrobench.targets.m6809.simulator.values import OPERATORS, Number, Value, inputs

LONGEST_EXPRESSION = 120
ALL = (1 << len(VARIABLES)) - 1
_NAMES = ", ".join(VARIABLES)

TIMES_256 = [*range(0, 0x10000, 0x100)]
WRAP = [*range(0x10000)] * 3


class Traced(NamedTuple):
    tree: Tree
    start: State
    exposed: int


def fits_wrap(number: Number) -> bool:
    return isinstance(number, Value) and -len(WRAP) <= number.low and number.high < len(WRAP)


class Writer:
    def __init__(self, trees: Mapping[Node, Traced], counting: bool) -> None:
        self.lines: list[str] = []
        self.checkpoints: dict[int, Checkpoint] = {}  # by line number
        self.paths: list[Path] = []  # when counting, k[i] says how often paths[i] was taken
        self._trees, self._counting = trees, counting
        self._labels = {node: label for label, node in enumerate(trees)}
        self._live = self._liveness()
        self._depth = 0
        # Of the tree in progress:
        self._head = Node(0)
        self._uses: Counter[Value] = Counter()
        self._names: dict[Value, str] = {}

    def function(self, layout: Sequence[Node | Loop], expected: Mapping[str | int, int]) -> str:
        self._line("def region(state, t, m=m, w=w):")
        self._depth = 1
        self._line(f"{_NAMES} = state; at = 0")
        for name, value in expected.items():
            self._line(f"if {name} != {value}: raise IndexError")
        self._parts(layout, None)
        self._line(f"return {tuple(node.address for node in self._trees)}[at], t, ({_NAMES})")
        return "\n".join(self.lines)

    def _liveness(self) -> dict[Node, int]:
        """The variables that each tree needs up to date. The others are left stale."""
        live, leaves = {}, []
        for head, (tree, start, exposed) in self._trees.items():
            fixed = sum(1 << bit for bit, number in enumerate(start) if isinstance(number, int))
            live[head] = exposed | fixed
            for statement in statements(tree):
                for number in self._operands(statement):
                    live[head] |= inputs(number)
                if isinstance(statement, Leaf):
                    leaves.append((head, statement))
        before = None
        while live != before:
            before = dict(live)
            for head, (target, state, _) in reversed(leaves):
                needed = live[target] if isinstance(target, Node) else ALL
                for bit, number in enumerate(state):
                    if needed >> bit & 1:
                        live[head] |= inputs(number)
        return live

    @staticmethod
    def _operands(statement: Statement) -> Sequence[Number]:
        if isinstance(statement, Load):
            return (statement.place,)
        if isinstance(statement, Store):
            return statement
        first = statement[0]
        return () if isinstance(first, Node) else (first,)

    def _parts(self, parts: Sequence[Node | Loop], loop: Node | None) -> None:
        for part in parts:
            head = part.head if isinstance(part, Loop) else part
            if head not in self._trees:  # no path leads there after all
                if isinstance(part, Loop):
                    self._parts(part.rest, loop)
                continue
            test = f"at == {self._labels[head]}"
            self._line(f"while {test} and t < {BURST}:" if isinstance(part, Loop) else f"if {test}:")
            self._depth += 1
            self._head, self._names = head, {}
            self._count_uses()
            self._tree(self._trees[head].tree, head if isinstance(part, Loop) else loop)
            if isinstance(part, Loop):
                self._parts(part.rest, head)
            self._depth -= 1

    def _count_uses(self) -> None:
        uses = self._uses
        uses.clear()
        pending: list[Number] = []
        for statement in statements(self._trees[self._head].tree):
            pending += self._operands(statement)
            if isinstance(statement, Leaf):
                pending += (number for _, _, number in self._changes(statement))
        for number in pending:
            if isinstance(number, Value):
                uses[number] += 1
                if uses[number] == 1:
                    pending += (number.left, number.right)

    def _changes(self, leaf: Leaf) -> Iterator[tuple[int, str, Number]]:
        needed = self._live[leaf.target] if isinstance(leaf.target, Node) else ALL
        start = self._trees[self._head].start
        for bit, (name, number) in enumerate(zip(VARIABLES, leaf.state, strict=True)):
            if needed >> bit & 1 and number != start[bit]:
                yield 1 << bit, name, number

    def _tree(self, tree: Tree, loop: Node | None) -> None:
        for each in tree:
            if isinstance(each, Load):
                self._line(f"{each.result.op} = m[{self._text(each.place)}]", each.checkpoint)
            elif isinstance(each, Store):
                self._line(f"m[{self._text(each.place)}] = {self._text(each.value)}")
            elif isinstance(each, Guard):
                test = f"w[{self._text(each.value)}]" if each.watched else self._text(each.value)
                self._line(f"if {test}: raise IndexError", each.checkpoint)
            elif isinstance(each, Leaf):
                self._leaf(each, loop)
            else:
                test = self._test(each.condition)
                names = self._names
                for line, branch in ((f"if {test}:", each.yes), ("else:", each.no)):
                    self._line(line)
                    self._depth, self._names = self._depth + 1, dict(names)
                    self._tree(branch, loop)
                    self._depth -= 1

    def _leaf(self, leaf: Leaf, loop: Node | None) -> None:
        if self._counting:
            self._line(f"k[{len(self.paths)}] += 1")
            self.paths.append(leaf.path)
        changes = list(self._changes(leaf))
        texts = {name: self._text(number) for _, name, number in changes}
        time = f"t + {duration(leaf.path)}.0"
        if not isinstance(leaf.target, Node):
            state = ", ".join(texts.get(name, name) for name in VARIABLES)
            self._line(f"return {self._text(leaf.target)}, {time}, ({state})")
            return
        # A variable that a later expression still reads is set last, by way of a copy.
        first, last, read_later = [f"t = {time}"], [], 0
        for bit, name, number in reversed(changes):
            first.insert(0, f"{name}_ = {texts[name]}" if bit & read_later else f"{name} = {texts[name]}")
            if bit & read_later:
                last.append(f"{name} = {name}_")
            read_later |= inputs(number)
        if leaf.target != self._head:
            last.append(f"at = {self._labels[leaf.target]}")
        if leaf.target == loop:
            last.append("continue")
        self._line("; ".join(first + last))

    def _test(self, value: Number) -> str:
        """A value that is 0 or 1, as a condition: Python is quickest at a comparison that it jumps on."""
        if isinstance(value, Value) and value.high == 1 and value.low == 0 and value not in self._names:
            word, constant = value.left, value.right
            if (
                value.op == "=="
                and isinstance(word, Value)
                and word.op == "word"
                and isinstance(constant, int)
            ):
                high, low = divmod(constant, 0x100)
                return f"({self._text(word.left)} == {high} and {self._text(word.right)} == {low})"
            if value.op in ("<", "=="):
                return f"{self._text(value.left)} {value.op} {self._text(value.right)}"
            if value.op == "^" and value.right == 1:
                return f"not ({self._test(value.left)})"
            if value.op == "|":
                return f"{self._test(value.left)} or {self._test(value.right)}"
        return self._text(value)

    def _text(self, value: Number) -> str:
        """An expression. Any part of it that is used again is first given a line and a name."""
        if isinstance(value, int):
            return f"{value:d}"
        if value.op not in OPERATORS:
            return value.op
        if value in self._names:
            return self._names[value]
        left, right = self._text(value.left), self._text(value.right)
        if value.op in ("<", "=="):
            text = f"(1 if {left} {value.op} {right} else 0)"
        elif value.op == "word":  # here and below, a table saves Python from allocating an int
            high = f"{value.left << 8}" if isinstance(value.left, int) else f"TIMES_256[{left}]"
            text = high if value.right == 0 else f"({high} + {right})"
        elif value.op == "&" and value.right == 0xFFFF and fits_wrap(value.left):
            text = f"WRAP[{left}]"
        else:
            text = f"({left} {value.op} {right})"
        if self._uses[value] > 1 or len(text) > LONGEST_EXPRESSION:
            name = self._names[value] = f"e{len(self._names)}"
            self._line(f"{name} = {text}")
            return name
        return text

    def _line(self, text: str, checkpoint: Checkpoint | None = None) -> None:
        self.lines.append(" " * self._depth + text)
        if checkpoint:
            self.checkpoints[len(self.lines)] = checkpoint
