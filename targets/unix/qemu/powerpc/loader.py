"""Loading an ELF program, and laying out its stack as QEMU does.

This reads three kinds of table with `struct`: pyelftools would take longer to start than most programs run.
"""

import os
import struct
from collections.abc import Iterator, Sequence

from .constants import EXECUTABLE, LINE, PAGE, READABLE, WRITABLE
from .memory import STACK_TOP, AddressSpace, whole_pages
from .stops import Unserved

HEADER = struct.Struct(">16sHHIIIIIHHHHHH")
SEGMENT, SECTION, SYMBOL = struct.Struct(">8I"), struct.Struct(">10I"), struct.Struct(">IIIBBH")
POWERPC, SHARED_OBJECT, LOADABLE, INTERPRETER, SYMBOL_TABLE = 20, 3, 1, 3, 2
PROGRAM_BASE, INTERPRETER_BASE = 0x00400000, 0x40000000  # for those that can be anywhere
STACK_GAP = 128 << 20  # below the stack, so that an overflow is a crash even with a large frame
SPARE_AT_TOP = 24  # bytes of the stack that hold only zeros and a copy of the program's name
HAS_FPU = 0x08000000


class ElfImage:
    """A program or its dynamic loader, once it is in memory."""

    def __init__(self, memory: AddressSpace, path: bytes, base: int) -> None:
        try:
            with open(path, "rb") as file:
                self._file = file.read()
        except OSError as error:
            raise Unserved(f"needs {os.fsdecode(path)} ({error.strerror})") from None
        header = HEADER.unpack_from(self._file.ljust(HEADER.size, b"\0"))
        magic, kind, machine, _, entry, segments_at, self._sections_at = header[:7]
        if not magic.startswith(b"\x7fELF\1\2") or machine != POWERPC:
            raise Unserved("is not a 32-bit, big-endian PowerPC program")
        self.segment_count, self._section_count = header[10], header[12]
        self.bias = base if kind == SHARED_OBJECT else 0
        self.entry = entry + self.bias
        self.interpreter = b""
        self.end = self.segments_address = 0
        segments = self._table(SEGMENT, segments_at, self.segment_count * SEGMENT.size)
        for kind, offset, address, _, file_size, size, flags, _ in segments:
            content = self._file[offset : offset + file_size]
            if kind == INTERPRETER:
                self.interpreter = content.rstrip(b"\0")
            if kind == LOADABLE:
                address += self.bias
                rights = READABLE | WRITABLE * (flags >> 1 & 1) | EXECUTABLE * (flags & 1)
                memory.protect(address, size, rights)
                memory.bytes[address : address + file_size] = content
                self.segments_address = self.segments_address or address - offset + segments_at
                self.end = whole_pages(address + size)

    def function(self, name: bytes) -> range:
        """Its addresses, which are none if the program has no such symbol."""
        sections = list(self._table(SECTION, self._sections_at, self._section_count * SECTION.size))
        for _, kind, _, _, offset, size, link, *_ in sections:
            if kind != SYMBOL_TABLE:
                continue
            for name_at, address, length, *_ in self._table(SYMBOL, offset, size):
                if self._file.startswith(name + b"\0", sections[link][4] + name_at):
                    return range(address + self.bias, address + self.bias + length)
        return range(0)

    def _table(self, entry: struct.Struct, offset: int, size: int) -> Iterator[tuple[int, ...]]:
        return entry.iter_unpack(self._file[offset : offset + size])


def build_stack(
    memory: AddressSpace,
    program: ElfImage,
    interpreter: ElfImage | None,
    argv: Sequence[bytes],
    environment: Sequence[bytes],
    size: int,
) -> int:
    """Gives the stack pointer."""
    memory.protect(STACK_TOP - size - STACK_GAP, STACK_GAP, 0)
    memory.protect(STACK_TOP - size, size, READABLE | WRITABLE | EXECUTABLE)
    top = STACK_TOP - 8
    pointers: list[int] = []
    for string in [argv[0], *environment, *reversed(argv)]:
        top -= len(string) + 1
        memory.write(top, string + b"\0")
        pointers.insert(0, top)
    random_bytes = top // 16 * 16 - 16
    memory.write(random_bytes, bytes(range(1, 17)))
    facts = [
        *[(22, 22)] * 2,  # to be ignored
        *[(19, LINE), (20, LINE), (21, 0)],  # the caches' lines
        *[(3, program.segments_address), (4, SEGMENT.size), (5, program.segment_count), (6, PAGE)],
        *[(7, interpreter.bias if interpreter else 0), (8, 0), (9, program.entry)],
        *[(11, os.getuid()), (12, os.geteuid()), (13, os.getgid()), (14, os.getegid())],
        *[(16, HAS_FPU), (17, 100), (25, random_bytes), (23, 0), (31, pointers[-1]), (26, 0), (0, 0)],
    ]
    words = [len(argv), *pointers[: len(argv)], 0, *pointers[len(argv) : -1], 0]
    for fact in facts:
        words += fact
    stack_pointer = (random_bytes - 4 * len(words)) // 16 * 16
    memory.pack(stack_pointer, f"{len(words)}I", *words)
    return stack_pointer


def make_unreadable(memory: AddressSpace, stack_pointer: int, argument: int, start: int) -> None:
    """As runtime/bench_unreadable.c does. Argument 0 is the one after the program's name."""
    slot = stack_pointer + 4 * (argument + 2)
    head = memory.read(memory.words(slot, 1)[0], min(start, SPARE_AT_TOP))
    memory.write(STACK_TOP - len(head), head)
    memory.pack(slot, "I", STACK_TOP - len(head))
