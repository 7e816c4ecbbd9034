"""Reading a program file's headers: ELF, and AIX's XCOFF. A file of any other kind gives no answers."""

import os
import struct
from typing import NamedTuple

ELF = b"\x7fELF"
XCOFF_32, XCOFF_64 = b"\x01\xdf", (b"\x01\xf7", b"\x01\xef")
PT_LOAD, PT_DYNAMIC, PT_INTERP = 1, 2, 3
DT_NEEDED, DT_STRTAB = 1, 5
SHF_ALLOC, SHF_EXECINSTR = 2, 4
WIDER_MACHINES = {
    3: 62,
    40: 183,
    20: 21,
    2: 43,
    18: 43,
}  # x86, ARM, PowerPC and SPARC run their 32-bit programs
STYP_TEXT, STYP_DATA, STYP_BSS = 0x20, 0x40, 0x80


class Sizes(NamedTuple):
    code: int | None  # machine instructions
    data: int | None  # all else that is loaded: constants, variables, and those that start at zero


class ElfSegment(NamedTuple):
    kind: int
    offset: int
    address: int
    size: int


def sizes(file: bytes) -> Sizes:
    try:
        sections = _elf_sections(file) if file.startswith(ELF) else _xcoff_sections(file)
    except (struct.error, OverflowError):
        sections = []
    if not sections:
        return Sizes(None, None)
    code = sum(size for is_code, size in sections if is_code)
    return Sizes(code, sum(size for _, size in sections) - code)


def loader_of(file: bytes) -> str | None:
    """The program that loads a dynamically linked one."""
    for segment in _segments(file):
        if segment.kind == PT_INTERP:
            return _string(file, segment.offset)
    return None


def needed_by(file: bytes) -> list[str]:
    """The shared libraries that it asks for."""
    return dynamic_strings(file, DT_NEEDED)


def dynamic_strings(file: bytes, wanted: int) -> list[str]:
    segments = _segments(file)
    entries: list[tuple[int, int]] = []
    for segment in segments:
        if segment.kind == PT_DYNAMIC:
            entry, table = struct.Struct(_layout(file, "WW")), file[segment.offset :][: segment.size]
            entries += entry.iter_unpack(table[: len(table) - len(table) % entry.size])
    names = dict(entries).get(DT_STRTAB, -1)
    for segment in segments:
        if segment.kind == PT_LOAD and 0 <= names - segment.address < segment.size:
            start = segment.offset + names - segment.address
            return [_string(file, start + value) for tag, value in entries if tag == wanted]
    return []


def same_machine(one: bytes, other: bytes) -> bool:
    """Are both ELF files of one width, byte order and processor?"""
    return (one[:6], one[18:20]) == (other[:6], other[18:20])


def is_foreign(file: bytes, native: bytes) -> bool:
    """Are both ELF files, for processors of different families?"""
    return file.startswith(ELF) and native.startswith(ELF) and _family(file) != _family(native)


def _family(file: bytes) -> tuple[bytes, int]:
    machine = int.from_bytes(file[18:20], "little" if file[5:6] == b"\1" else "big")
    return file[5:6], WIDER_MACHINES.get(machine, machine)


def _layout(file: bytes, fields: str) -> str:
    """A `struct` format for this ELF file, where W stands for a field as wide as an address."""
    return ("<" if file[5:6] == b"\1" else ">") + fields.replace("W", "I" if file[4:5] == b"\1" else "Q")


def _segments(file: bytes) -> list[ElfSegment]:
    if not file.startswith(ELF):
        return []
    segments = []
    try:
        _, start, _, _, _, step, count = struct.unpack_from(_layout(file, "WWWIHHH"), file, 24)
        fields = _layout(file, "IWWWW" if file[4:5] == b"\1" else "I4xWWWW")
        for number in range(count):
            kind, offset, address, _, size = struct.unpack_from(fields, file, start + number * step)
            segments.append(ElfSegment(kind, offset, address, size))
    except (struct.error, OverflowError):
        return []
    return segments


def _elf_sections(file: bytes) -> list[tuple[bool, int]]:
    """For each that is loaded: whether it is code, and its size."""
    _, _, start, step, count = struct.unpack_from(_layout(file, "WWW10xHH"), file, 24)
    sections = []
    for number in range(count):
        flags, _, _, size = struct.unpack_from(_layout(file, "8xWWWW"), file, start + number * step)
        if flags & SHF_ALLOC:
            sections.append((bool(flags & SHF_EXECINSTR), size))
    return sections


def _xcoff_sections(file: bytes) -> list[tuple[bool, int]]:
    """XCOFF keeps constants in its text section, so there they count as code."""
    if file.startswith(XCOFF_32):
        start, section = 20, struct.Struct(">16xI16xI")
    elif file.startswith(XCOFF_64):
        start, section = 24, struct.Struct(">24xQ32xI4x")
    else:
        return []
    count, auxiliary = struct.unpack_from(">2xH12xH", file)
    sections = []
    for number in range(count):
        size, flags = section.unpack_from(file, start + auxiliary + number * section.size)
        if flags & (STYP_TEXT | STYP_DATA | STYP_BSS):
            sections.append((bool(flags & STYP_TEXT), size))
    return sections


def _string(file: bytes, start: int) -> str:
    return os.fsdecode(file[start : file.find(b"\0", start)])
