"""After the source is read: close the gaps, fill the holes, and gather the result."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from retrobench.targets.m6809.assembler.errors import Fatal, Problem, SourceLine, describe, readable
from retrobench.targets.m6809.assembler.layout import BYTE, Hole, Piece, Placement, fits
from retrobench.targets.m6809.assembler.state import AssemblerState
from retrobench.targets.m6809.assembler.symbols import GLOBAL
from retrobench.targets.m6809.assembler.values import Expression, awaited, reduce
from retrobench.targets.m6809.decb import Image, Segment

PATIENT_SWEEPS = 10  # after these, undecided operands take their long form
MAX_SWEEPS = 20


class AssembledLine(NamedTuple):
    address: int
    data: bytes
    file: str
    number: int  # for a macro's line, its place in the definition
    text: str  # with the macro's arguments filled in
    operation: str  # in lower case
    size: int  # len(data), or the room that the line reserves
    caller: SourceLine | None  # the macro call that produced the line, which has a caller in turn
    cpu: str  # for an instruction, "6809" or "6309": what it was assembled for. Else empty.
    direct_page: int | None  # what DP must hold for its direct address to be the one written
    too_wide: Sequence[tuple[int, int]] = ()  # numbers, each with how many low bytes were kept, as lwasm does


class Assembly(NamedTuple):
    image: Image
    symbols: dict[str, int]  # every global symbol
    labels: dict[str, int]  # those that name a place in the program
    lines: list[AssembledLine]
    files: list[Path]  # every file read from disk
    warnings: list[str]
    unused_defines: list[str]  # those whose values make no difference
    after_end: Mapping[str, SourceLine] = {}  # symbols that are not defined only because `end` comes first

    def raw(self) -> bytes:
        """The bytes in source order, with zeros for reserved room, from the last org before any data."""
        start = 0
        for index, line in enumerate(self.lines):
            if line.data:
                break
            if line.operation == "org":
                start = index
        return b"".join(line.data or bytes(line.size) for line in self.lines[start:])


def resolve(state: AssemblerState) -> Assembly:
    _close_gaps(state)
    lines = list(_lines(state))
    entry = 0
    if state.end:
        try:
            entry = _number(state, state.end[1]) & 0xFFFF
        except Problem as problem:
            state.report(state.end[0], problem)
    state.stop_if_faulty()
    symbols = dict(_global_symbols(state))
    state.stop_if_faulty()
    defined = state.symbols.defined
    labels = {name: value for name, value in symbols.items() if defined[name, GLOBAL].kind == "label"}
    warnings = [describe(statement, f"warning: {message}") for statement, message in state.warnings]
    files = list(dict.fromkeys(state.source.files))
    unused = state.symbols.unused_defines()
    return Assembly(Image(_segments(lines), entry), symbols, labels, lines, files, warnings, unused)


def _close_gaps(state: AssemblerState) -> None:
    """Decide every size that can be known; when none can, take the long forms from the top down."""
    gaps, stuck = state.layout.gaps, False
    for sweep in range(MAX_SWEEPS):
        force = stuck or sweep >= PATIENT_SWEEPS
        before = [gap.bounds for gap in gaps]
        for gap in gaps:
            try:
                state.layout.try_to_close(gap, force)
            except Problem as problem:
                state.report(gap.entry.statement, Fatal(problem))
        gaps = [gap for gap in gaps if gap.value is None]
        if not gaps:
            return
        stuck = [gap.bounds for gap in gaps] == before
        if stuck and force:
            state.report(gaps[0].entry.statement, Fatal(state.symbols.why_unknown("")))
    cause = f"this size waits on a chain of over {MAX_SWEEPS} later ones. Define the values further up."
    state.report(gaps[0].entry.statement, Fatal(cause))


def _number(state: AssemblerState, value: Expression) -> int:
    value = reduce(value)
    if isinstance(value, int):
        return value
    raise Problem(state.symbols.why_unknown(awaited(value)))


def _lines(state: AssemblerState) -> Iterator[AssembledLine]:
    for entry in state.layout.entries:
        try:
            yield _line(state, entry)
        except Problem as problem:
            state.report(entry.statement, problem)


def _line(state: AssemblerState, entry: Placement) -> AssembledLine:
    try:
        address = _number(state, entry.address)
    except Problem as problem:
        raise Fatal(problem) from None  # the lines below would all repeat it
    data = b""
    too_wide: tuple[tuple[int, int], ...] = ()
    if entry.pieces and entry.loaded:
        if entry.checks:
            _packed(state, entry.checks)
        data = _packed(state, entry.pieces)
        for piece in entry.pieces:
            if isinstance(piece, Hole) and piece.whole and not fits(_number(state, piece.value), piece.size):
                too_wide += ((_number(state, piece.value), piece.size),)
        if entry.mask is not None:
            data = data[:1] + BYTE.pack(_number(state, entry.mask)) + data[2:]
        if data and not 0 <= address <= 0x10000 - len(data):
            raise Fatal(f"this line, at ${address:04X}, lies outside $0000 to $FFFF. Check the org above it.")
    file, number, text, caller = entry.statement
    return AssembledLine(
        address,
        data,
        file,
        number,
        readable(text),
        entry.operation,
        entry.size,
        caller,
        entry.cpu,
        entry.direct_page,
        too_wide,
    )


def _packed(state: AssemblerState, pieces: Sequence[Piece]) -> bytes:
    return b"".join(
        [each if isinstance(each, bytes) else each.pack(_number(state, each.value)) for each in pieces]
    )


def _global_symbols(state: AssemblerState) -> Iterator[tuple[str, int]]:
    """A symbol that rests on an undefined one is no fault, as long as nothing uses it."""
    for (name, scope), symbol in state.symbols.defined.items():
        if scope != GLOBAL:
            continue
        try:
            value = reduce(symbol.value)
            if isinstance(value, int):
                yield name, value
        except Problem as problem:
            state.report(symbol.statement, problem)


def _segments(lines: Sequence[AssembledLine]) -> tuple[Segment, ...]:
    runs: list[tuple[int, bytearray]] = []
    following = None
    for line in lines:
        if line.data:
            if line.address != following:
                runs.append((line.address, bytearray()))
            runs[-1][1].extend(line.data)
            following = line.address + line.size
    return tuple(Segment(address, bytes(data)) for address, data in runs)
