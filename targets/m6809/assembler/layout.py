"""Where each line goes, and the bytes it holds.

Most lines get their size as they are read, and leave at most a `Hole` for a value defined further down. A
line whose size must wait (`rmb later`, or an operand under `noforwardrefmax`) leaves a `Gap`, and the
addresses after it are offsets from the gap's end until it is closed.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from retrobench.targets.m6809.assembler.errors import Fatal, Problem, SourceLine
from retrobench.targets.m6809.assembler.values import Expression, Offset, Unknown, add, reduce, simplify

MAX_OUTPUT = 4_000_000  # more than 64K, because a banked ROM uses the same addresses again


class NumberFormat(NamedTuple):
    """How a number is stored. Outside `low` to `high` it is refused, with the complaint."""

    size: int
    low: int = -(1 << 32)
    high: int = 1 << 32
    complaint: str = ""

    def pack(self, number: int) -> bytes:
        if not self.low <= number <= self.high:
            raise Problem(self.complaint.format(number))
        return (number & (1 << 8 * self.size) - 1).to_bytes(self.size)


BYTE, WORD, LONG = NumberFormat(1), NumberFormat(2), NumberFormat(4)


class Hole(NamedTuple):
    size: int
    pack: Callable[[int], bytes]
    value: Expression
    whole: bool = False  # it is meant to hold all of the value


Piece = bytes | Hole
SizeChooser = Callable[
    [bool], Sequence[Piece] | None
]  # told whether it must choose now; None if it cannot yet


def fits(number: int, size: int) -> bool:
    """256 fits in a byte, since a count of 0 goes round that many times."""
    return abs(number) <= 1 << 8 * size


def store(field: NumberFormat, value: Expression) -> Piece:
    if isinstance(value, int) and fits(value, field.size):
        return field.pack(value)
    return Hole(field.size, field.pack, value, whole=True)


class Placement:
    """One line's place in the program."""

    cpu = ""  # for an instruction, the processor that it is assembled for
    direct_page: int | None = None  # the page that its direct address counts on
    mask: Expression | None = None  # the second byte of AIM, OIM, EIM and TIM
    checks: tuple[Piece, ...] = ()  # values that must fit, though they have no byte to themselves

    def __init__(self, statement: SourceLine, operation: str, address: Expression, loaded: bool) -> None:
        self.statement = statement
        self.operation = operation
        self.address = address
        self.loaded = loaded  # false where the line only reserves its room
        self.pieces: Sequence[Piece] = ()
        self.size = 0


class Gap(Unknown):
    """The address after a line of unknown size. `sizes` bounds that size; (0, 0) where nothing does."""

    def __init__(self, entry: Placement, choose: SizeChooser, sizes: tuple[int, int]) -> None:
        super().__init__()
        self.entry, self.choose, self.sizes = entry, choose, sizes
        self.bounds: tuple[int, int] | None = None
        self.update_bounds()

    def update_bounds(self) -> None:
        start = bounds(reduce(self.entry.address))
        if start:
            self.bounds = start[0] + self.sizes[0], start[1] + self.sizes[1]


class Layout:
    def __init__(self) -> None:
        self.entries: list[Placement] = []
        self.gaps: list[Gap] = []
        self.address: Expression = 0
        self.room = MAX_OUTPUT

    def emit(self, *pieces: Piece) -> None:
        self.address = add(self.address, self._fill(self.entries[-1], pieces))

    def emit_choice(self, choose: SizeChooser, *, now: bool = False, sizes: tuple[int, int] = (0, 0)) -> None:
        pieces = choose(now)
        if pieces is None:
            self.gaps.append(Gap(self.entries[-1], choose, sizes))
            self.address = Offset(self.gaps[-1])
        else:
            self.emit(*pieces)

    def try_to_close(self, gap: Gap, force: bool) -> None:
        pieces = gap.choose(force)
        if pieces is None:
            gap.update_bounds()
        else:
            gap.value = add(reduce(gap.entry.address), self._fill(gap.entry, pieces))

    def _fill(self, entry: Placement, pieces: Sequence[Piece]) -> int:
        entry.pieces = pieces
        for piece in pieces:
            entry.size += len(piece) if isinstance(piece, bytes) else piece.size
        self.room -= entry.size
        if self.room < 0:
            raise Fatal(f"the program passes {MAX_OUTPUT:,} bytes. Look for a fill or macro that ran away.")
        return entry.size


def bounds(value: Expression) -> tuple[int, int] | None:
    """The least and the most that a reduced value can turn out to be."""
    if isinstance(value, int):
        return value, value
    if isinstance(value.unknown, Gap) and value.unknown.bounds:
        return value.unknown.bounds[0] + value.plus, value.unknown.bounds[1] + value.plus
    return None


def reach(entry: Placement, size: int, target: Expression) -> tuple[int, bool] | None:
    """How far the target is at worst from the end of a line of this size, and whether that is exact."""
    start, target = reduce(entry.address), reduce(target)
    ahead = _span(start, target, entry, size)
    if ahead:
        return ahead[0] - size, ahead[1]
    behind = _span(target, start, entry, size)
    if behind:
        return -behind[0] - size, behind[1]
    return None


def _span(first: Expression, last: Expression, entry: Placement, size: int) -> tuple[int, bool] | None:
    """Walk back over the gaps from `last` to `first`, giving up once no short form could reach."""
    total, exact = 0, True
    while exact or total < 256:
        rest = simplify("-", last, first)
        if isinstance(rest, int):
            return total + rest, exact
        if isinstance(last, int) or not isinstance(last.unknown, Gap):
            break
        gap = last.unknown
        if gap.entry is not entry and not gap.sizes[1]:
            break
        total += last.plus + (size if gap.entry is entry else gap.sizes[1])
        exact = exact and gap.entry is entry
        last = reduce(gap.entry.address)
    return None
