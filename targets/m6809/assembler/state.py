"""Everything that one line can leave behind for the next."""

from collections.abc import Callable
from typing import NamedTuple

from retrobench.targets.m6809.assembler.errors import AssemblyError, Fatal, Problem, SourceLine
from retrobench.targets.m6809.assembler.layout import Layout
from retrobench.targets.m6809.assembler.pragmas import Pragmas
from retrobench.targets.m6809.assembler.source import Source
from retrobench.targets.m6809.assembler.symbols import Symbol, SymbolKind, Symbols
from retrobench.targets.m6809.assembler.values import Expression

MAX_FAULTS = 20
MAX_WARNINGS = 100


class Macro(NamedTuple):
    name: str
    body: list[SourceLine]


class Struct:
    def __init__(self, name: str) -> None:
        self.name = name
        self.size = 0
        self.fields: list[tuple[str, int, Struct | None]] = []  # name, offset, and its type if a struct


class AssemblerState:
    def __init__(self, source: Source, statement: SourceLine) -> None:
        self.source = source
        self.statement = statement
        self.sketching = False  # a faulty line is then left out, if the rest can do without it
        self.label = ""  # this line's, until something claims it
        self.pragmas = Pragmas()
        self.symbols = Symbols(self.pragmas)
        self.layout = Layout()
        self.direct_page = 0
        self.before_org: Expression | None = None
        self.last_return: Expression | None = None  # the address of the latest RTS
        self.end: tuple[SourceLine, Expression] | None = None
        self.macros: dict[str, Macro] = {}
        self.structs: dict[str, Struct] = {}
        self.open_struct: Struct | None = None
        self.strings: dict[str, str] = {}
        self.faults: list[tuple[SourceLine, str]] = []
        self.warnings: list[tuple[SourceLine, str]] = []

    def claim_label(self) -> str:
        label, self.label = self.label, ""
        if not label:
            raise Problem(f"{self.layout.entries[-1].operation} needs a name before it, in column 1.")
        return label

    def define(self, name: str, value: Expression, kind: SymbolKind = "constant") -> None:
        self.symbols.define(self.symbols.key(name), Symbol(value, kind, self.statement))

    def warn(self, message: str) -> None:
        if len(self.warnings) < MAX_WARNINGS:
            self.warnings.append((self.statement, message))

    def report(self, statement: SourceLine, problem: Problem) -> None:
        if self.sketching and not isinstance(problem, Fatal):
            return
        self.faults.append((statement, str(problem)))
        if isinstance(problem, Fatal) or len(self.faults) == MAX_FAULTS:
            self.stop_if_faulty()

    def stop_if_faulty(self) -> None:
        if self.faults:
            raise AssemblyError(self.faults) from None


Handler = Callable[[AssemblerState, str], None]  # carries out one operation, given the rest of its line
