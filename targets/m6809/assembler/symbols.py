"""The symbol table: global and local names, and the anonymous branch points."""

import itertools
from typing import Literal, NamedTuple

from retrobench.targets.m6809.assembler.errors import FOR_6309, Problem, SourceLine, as_source
from retrobench.targets.m6809.assembler.pragmas import Pragmas
from retrobench.targets.m6809.assembler.values import Expression, Offset, Unknown, reduce

GLOBAL = 0
SymbolKey = tuple[str, int]  # a name, and GLOBAL or the scope it is local to
SymbolKind = Literal["label", "constant", "variable"]


class Symbol(NamedTuple):
    value: Expression
    kind: SymbolKind
    statement: SourceLine

    @property
    def given(self) -> bool:
        """It comes from a define, not from a line of the source."""
        return not self.statement.number


class Symbols:
    def __init__(self, pragmas: Pragmas) -> None:
        self.pragmas = pragmas
        self.defined: dict[SymbolKey, Symbol] = {}
        self.caseless: dict[SymbolKey, Symbol] = {}  # those defined under symbolnocase, in lower case
        self.awaited: dict[SymbolKey, Unknown] = {}
        self.read: set[SourceLine] = set()  # the defines whose values some line has used
        self.tested: set[SourceLine] = set()  # and those that some line has looked for
        self.fixed_defines: set[str] = set()
        self.scopes = itertools.count(GLOBAL + 1)
        self.scope = next(self.scopes)
        self.previous_point: Expression | None = None
        self.next_point = Unknown(">")

    def new_scope(self) -> None:
        self.scope = next(self.scopes)

    def key(self, name: str) -> SymbolKey:
        local = "@" in name or "?" in name or ("$" in name and "dollarlocal" in self.pragmas)
        return name, self.scope if local else GLOBAL

    def find(self, key: SymbolKey) -> Symbol | None:
        symbol = self.defined.get(key) or self.caseless.get((key[0].lower(), key[1]))
        if symbol and symbol.given:
            self.tested.add(symbol.statement)
        return symbol

    def value(self, name: str) -> Expression:
        key = self.key(name)
        symbol = self.find(key)
        if symbol:
            if symbol.given:
                self.read.add(symbol.statement)
            return reduce(symbol.value)
        if key not in self.awaited:
            self.awaited[key] = Unknown(name)
        return Offset(self.awaited[key])

    def define(self, key: SymbolKey, symbol: Symbol) -> None:
        earlier = self.find(key)
        if earlier and earlier.given and (key[0] in self.fixed_defines or symbol.kind != "variable"):
            raise Problem(
                f"this would override {as_source(str(earlier.statement))}. "
                f"To make it a default, put it between ifndef {key[0]} and endc."
            )
        if earlier and not earlier.kind == symbol.kind == "variable":
            place = as_source(str(earlier.statement))
            raise Problem(f"{key[0]} is already defined at {place}. Rename one of them.")
        if "symbolnocase" in self.pragmas:
            self.caseless[key[0].lower(), key[1]] = symbol
        self.defined[key] = symbol
        if key in self.awaited:
            self.awaited[key].value = symbol.value

    def unused_defines(self) -> list[str]:
        """`ifdef` cannot tell one value from another, so it uses a define only if that is 1."""
        return [
            name
            for (name, _), symbol in self.defined.items()
            if symbol.given and symbol.statement not in (self.tested if symbol.value == 1 else self.read)
        ]

    def pass_point(self) -> Unknown:
        """Enter a line labelled `!`, and give the unknown for its address. `>` now means the one after."""
        unknown, self.next_point = self.next_point, Unknown(">")
        return unknown

    def close(self) -> None:
        """Answer the references that differ in case from their later definition."""
        for key, unknown in self.awaited.items():
            symbol = self.find(key)
            if symbol and unknown.value is None:
                unknown.value = symbol.value

    def why_unknown(self, name: str) -> str:
        if not name:
            return "this depends on an address that depends on it in turn. Define the value further up."
        if name == ">":
            return "there is no ! label below this line for > to refer to."
        if len(name.split()) > 1:
            return f"this uses a define whose value is {name!r}. Give it one number, with no spaces."
        names = {known for known, _ in self.defined}
        if name in names:
            return (
                f"{name} is not defined in this scope. "
                "A local label ends at a blank line and at the edge of a macro."
            )
        if name.lower() in ("e", "f", "w"):
            return f"{name} is not defined. As a register it belongs to the 6309. {FOR_6309}"
        for known in sorted(names):
            if known.lower() == name.lower():
                return f"{name} is not defined. Did you mean {known}? Case matters."
        return f"{name} is not defined. Check its spelling, or define it with equ or -D."
