"""A built 6809 program, and the names of the places in it."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from retrobench.harness.errors import UsageError
from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import Address, Program
from retrobench.harness.model.spelling import suggest
from retrobench.targets.coco.contract import RAM, SCREEN
from retrobench.targets.m6809 import decb
from retrobench.targets.m6809.decb import Image

Stretch = tuple[Address, int]  # where it starts, and its length
FARTHEST_LABEL = 0x2000


@dataclass(frozen=True)
class CocoProgram(Program):
    image: Image
    symbols: Mapping[str, int] = field(default_factory=dict)
    labels: Mapping[int, str] = field(default_factory=dict)  # by address
    lines: Mapping[int, str] = field(default_factory=dict)  # "file:line  text" by address
    has_entry: bool = True  # if not, the image's is its first byte
    peek: Sequence[Stretch] = ()  # the output, where no label says where it is

    @property
    def timed_entry(self) -> int:
        return self.symbols.get("bench_run", self.image.entry)

    def address(self, place: Address, length: int = 1) -> int:
        """Where `length` bytes at `place` start."""
        if isinstance(place, str):
            if place not in self.symbols:
                raise UsageError(f"The program has no symbol {place}. {suggest(place, self.symbols)}")
            place = self.symbols[place]
        if not 0 <= place <= place + length <= 0x10000:
            raise UsageError(
                f"{length} bytes at ${place:04X} do not fit in a 6809's memory. Keep within $0000-$FFFF."
            )
        return place


def program_of(binary: Binary, peek: Sequence[Stretch] = ()) -> CocoProgram:
    """Read a DECB binary. One that was assembled without `end LABEL` starts at its first byte."""
    image = decb.parse(binary.data)
    if not image.segments:
        raise UsageError("The program has no bytes. Check that this is its main file.")
    has_entry = bool(image.entry) or not image.segments[0].address
    return CocoProgram(
        compiler_version=binary.compiler_version,
        flags=binary.flags,
        sha256=hashlib.sha256(binary.data).hexdigest(),
        image=image if has_entry else image._replace(entry=image.segments[0].address),
        symbols=binary.symbols,
        labels=binary.labels,
        lines=binary.lines,
        has_entry=has_entry,
        peek=peek,
    )


def describe(labels: Mapping[int, str], address: int) -> str:
    """An address, with the nearest label before it."""
    start = max((each for each in labels if 0 <= address - each < FARTHEST_LABEL), default=None)
    if start is None:
        return f"${address:04X}"
    return f"${address:04X} ({labels[start]}{f'+{address - start}' if address > start else ''})"


def span(addresses: range) -> str:
    return f"${addresses.start:04X}-${addresses.stop - 1:04X}"


def misplaced(address: int, length: int) -> str | None:
    """Why a real CoCo cannot take these bytes, if it cannot."""
    if not length or any(address in area and address + length <= area.stop for area in (RAM, SCREEN)):
        return None
    harm = "overwrite the agent, its stack or BASIC's variables" if address < RAM.start else "run into ROM"
    how = "" if address else f": a source with no org starts at 0, so begin it with `org ${RAM.start:04X}`"
    return (
        f"loading {span(range(address, address + length))} would {harm}. "
        f"Keep the program and its data within {span(RAM)}{how}"
    )


def parse_stretch(text: str) -> Stretch:
    """ADDR:LEN, with a hexadecimal address or a symbol, and a decimal length."""
    match = re.fullmatch(r"\s*(?:(?:\$|0x|&h)?([0-9a-f]{1,4})|([a-z_.][\w.$]*)):([0-9]{1,5})\s*", text, re.I)
    if not match:
        raise UsageError(
            f"Cannot peek {text!r}. Give a hexadecimal address or a label, and a decimal length: 3F00:16."
        )
    return match[2] or int(match[1], 16), int(match[3])
