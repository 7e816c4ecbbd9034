"""A built 6809 program, and the names of the places in it."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from retrobench.harness.errors import UsageError
from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import Address, Program
from retrobench.harness.model.spelling import suggest
from retrobench.targets.coco.builders.binary import CocoBinary
from retrobench.targets.coco.cmoc_runtime import Runtime, runtime_of
from retrobench.targets.coco.contract import ALL_RAM, NAMES, PLACES, RAM, ROUTINES
from retrobench.targets.m6809 import decb
from retrobench.targets.m6809.decb import Image
from retrobench.targets.m6809.disassembler import LONGEST, size_of

Stretch = tuple[Address, int]  # where it starts, and its length
FARTHEST_LABEL = 0x2000
CONTRACT_LABELS = {*ROUTINES, *PLACES} - {"bench_run"}
_NUMBER = r"(?:\$|0x|&h)([0-9a-f]+)|([0-9]+)"


@dataclass(frozen=True)
class CocoProgram(Program):
    image: Image
    symbols: Mapping[str, int] = field(default_factory=dict)
    labels: Mapping[int, str] = field(default_factory=dict)  # by address
    lines: Mapping[int, str] = field(default_factory=dict)  # "file:line  text" by address
    has_entry: bool = True  # if not, the image's is its first byte
    peek: Sequence[Stretch] = ()  # the output, where no label says where it is
    all_ram: bool = False  # it starts with RAM in place of the ROM
    warnings: Sequence[str] = ()  # these six as in `CocoBinary`
    direct_pages: Mapping[int, int] = field(default_factory=dict)
    instructions: Mapping[int, tuple[Path, int]] = field(default_factory=dict)
    reserved: Sequence[range] = ()
    section_starts: Sequence[int] = ()
    doubt: str = ""

    @property
    def timed_entry(self) -> int:
        return self.image.entry if self.owns_bench_run else self.symbols.get("bench_run", self.image.entry)

    @cached_property
    def c_runtime(self) -> Runtime | None:
        if {"program_start", "_main", "_exit"} <= self.symbols.keys():
            has_heap = "_sbrk" in self.symbols or "_sbrkmax" in self.symbols
            return Runtime(self.symbols["_main"], self.symbols["_exit"], has_heap)
        return runtime_of(self.image, self.memory())

    @property
    def is_c(self) -> bool:
        return self.c_runtime is not None

    @property
    def has_heap(self) -> bool:
        """CMOC's lies between the program's end and the stack, so the stack must be above the program."""
        return self.c_runtime is not None and self.c_runtime.has_heap

    @property
    def set_up(self) -> list[str]:
        """The labels to call before the timed one. A C function needs the compiler's start-up first."""
        is_c_function = self.is_c and "bench_run" in self.symbols
        labels = ["program_start", "bench_setup"] if is_c_function else ["bench_setup"]
        return [label for label in labels if label in self.symbols]

    @property
    def is_routine(self) -> bool:
        """Must it return? A whole program may end by waiting for ever."""
        return "bench_run" in self.symbols and not self.owns_bench_run

    @property
    def owns_bench_run(self) -> bool:
        """Is `bench_run` just one of its routines? So if it has another entry, and no other such label."""
        elsewhere = self.has_entry and self.symbols.get("bench_run") not in (None, self.image.entry)
        return elsewhere and not (self.peek or self.set_up) and not CONTRACT_LABELS & self.symbols.keys()

    @property
    def needs_symbols(self) -> bool:
        """Does a benchmark call, write or read any place by name?"""
        named = any(self.names(place) for place, _ in self.peek)
        return named or bool({"bench_run", *CONTRACT_LABELS} & self.symbols.keys())

    def address(self, place: Address, length: int = 1) -> int:
        """Where `length` bytes at `place` start."""
        if isinstance(place, str):
            place = self._value(place)
        if not 0 <= place <= place + length <= 0x10000:
            raise UsageError(
                f"{length} bytes at ${place:04X} do not fit in a 6809's memory. Keep within $0000-$FFFF."
            )
        return place

    def require_names_once(self) -> None:
        """A name with several values has none, and the lab would go on as if the program lacked it."""
        for name in NAMES:
            places = [f"${self.symbols[each]:04X}" for each in self._several(name)]
            if places:
                raise UsageError(
                    f"The program has more than one {name}, at {' and '.join(places)}, so the lab cannot "
                    "tell which is meant. Rename all but one."
                )

    def _several(self, name: str) -> list[str]:
        return [each for each in self.symbols if each.startswith(f"{name}#")]

    def names(self, place: Address) -> bool:
        """Does it start with one of the program's symbols?"""
        return isinstance(place, str) and self._symbol(re.split(r"[-+]", place)[0].strip()) is not None

    def _symbol(self, name: str) -> int | None:
        return self.symbols.get(name, self.symbols.get(f"_{name}"))  # as a C compiler names it

    def _value(self, place: str) -> int:
        """A symbol or else a hexadecimal address, with or without an offset such as +1."""
        if place in self.symbols:
            return self.symbols[place]
        name, sign, offset = (each.strip() for each in [*re.split(r"([-+])", place, maxsplit=1), "", ""][:3])
        value, alike = self._symbol(name), self._several(name)
        if alike:
            raise UsageError(f"The program has more than one {name}. Choose, by address: {', '.join(alike)}.")
        digits = re.fullmatch(r"(\$|0x|&h)?([0-9a-f]{1,4})", name, re.I)
        if value is None and digits and name.lower() not in map(str.lower, self.symbols):
            value = int(digits[2], 16)
        if value is None:
            advice = f"For the address, write ${name}. " if digits else ""
            advice += suggest(name, self.symbols) if self.symbols else "A binary has none without its map."
            raise UsageError(f"The program has no symbol {name}. {advice}")
        number = re.fullmatch(_NUMBER, offset, re.I)
        if sign and not number:
            raise UsageError(f"Cannot read the place {place!r}. After a label, give a number: {name}+1.")
        distance = 0 if not number else int(number[1], 16) if number[1] else int(number[2])
        return value - distance if sign == "-" else value + distance

    def loads(self, address: int) -> bool:
        return any(0 <= address - start < len(data) for start, data in self.image.segments)

    def holds(self, address: int) -> bool:
        """Is it in what the program loads or reserves, or at a label?"""
        return address in self.labels or self.loads(address) or any(address in each for each in self.reserved)

    def loaded_addresses(self) -> Iterable[int]:
        return (at for start, data in self.image.segments for at in range(start, start + len(data)))

    def memory(self) -> bytes:
        return _memory(self.image)

    def input_space(self) -> int:
        """Bytes at bench_input: up to bench_input_end, or else up to whatever the program has there next."""
        start = self.symbols["bench_input"]
        if "bench_input_end" in self.symbols:
            return self.symbols["bench_input_end"] - start
        ends = [
            (ALL_RAM if self.all_ram or start >= RAM.stop else RAM).stop,
            *self.labels,
            *(self.instructions or self.symbols.values()),  # from a map, any symbol may be a label
        ]
        ends += [self.symbols[name] for name in CONTRACT_LABELS & self.symbols.keys()]
        ends += [segment.address for segment in self.image.segments]
        starts = {each.start for each in self.reserved}
        ends += [each.stop for each in self.reserved if each.stop not in starts]
        return min((end for end in ends if end > start), default=start) - start


def program_of(binary: Binary, peek: Sequence[Stretch] = (), all_ram: bool = False) -> CocoProgram:
    """Read a DECB binary. One that was assembled without `end LABEL` starts at its first byte."""
    image = decb.parse(binary.data)
    if not image.segments:
        raise UsageError("The program has no bytes. Check that this is its main file.")
    has_entry = bool(image.entry) or not image.segments[0].address
    known = binary if isinstance(binary, CocoBinary) else CocoBinary(b"", "", "")
    loaded = sum(len(segment.data) for segment in image.segments)
    code = _code_bytes(image, known.instructions) if known.instructions else loaded
    return CocoProgram(
        compiler_version=binary.compiler_version,
        flags=binary.flags,
        sha256=hashlib.sha256(binary.data).hexdigest(),
        inputs=binary.inputs,
        unused_defines=binary.unused_defines,
        code_bytes=code,
        data_bytes=loaded - code + sum(map(len, known.reserved)) if known.instructions else None,
        image=image if has_entry else image._replace(entry=image.segments[0].address),
        symbols=binary.symbols,
        labels=binary.labels,
        lines=binary.lines,
        has_entry=has_entry,
        peek=peek,
        all_ram=all_ram,
        warnings=known.warnings,
        direct_pages=known.direct_pages,
        instructions=known.instructions,
        reserved=known.reserved,
        section_starts=known.section_starts,
        doubt=known.doubt,
    )


def _memory(image: Image) -> bytes:
    """All 64K, as loaded into zeros."""
    memory = bytearray(0x10000)
    for address, data in image.segments:
        memory[address : address + len(data)] = data
    return bytes(memory)


def _code_bytes(image: Image, instructions: Iterable[int]) -> int:
    memory = _memory(image)
    return sum(size_of(memory[address : address + LONGEST]) for address in instructions)


def describe(labels: Mapping[int, str], address: int) -> str:
    """An address, with the nearest label before it."""
    start = max((each for each in labels if 0 <= address - each < FARTHEST_LABEL), default=None)
    if start is None:
        return f"${address:04X}"
    return f"${address:04X} ({labels[start]}{f'+{address - start}' if address > start else ''})"


def span(addresses: range) -> str:
    return f"${addresses.start:04X}-${addresses.stop - 1:04X}"


def parse_stretch(text: str) -> Stretch:
    """PLACE:LEN, with a decimal length. Only the program can say whether a place such as `acc` is a label."""
    match = re.fullmatch(r"\s*([^:\s][^:]*?)\s*:\s*([0-9]{1,5})\s*", text)
    if not match:
        raise UsageError(
            f"{text!r} is not PLACE:LEN. Give a label or a hexadecimal address, and a length: 3F00:16."
        )
    return match[1], int(match[2])
