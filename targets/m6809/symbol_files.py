"""Reading symbols from the files that assemblers and linkers write."""

import hashlib
import re
from pathlib import Path

from retrobench.harness.errors import UsageError
from retrobench.harness.system.files import read_bytes
from retrobench.targets.m6809 import decb

NAME = r"(?P<name>[A-Za-z_.][\w.]*)"
FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"Symbol: {NAME} \((?!<synthetic>).*\) = (?P<hex>[0-9a-f]+)",  # a map of lwasm, lwlink or CMOC
        rf"{NAME}:?\s+(?:equ|set|=)\s+(?:(?:\$|0x)(?P<hex>[0-9a-f]+)|(?P<decimal>\d+))",  # a symbol dump
        rf"\[.G\] {NAME}\s+(?P<hex>[0-9a-f]+)",  # the end of lwasm's listing
        rf"(?P<hex>[0-9a-f]{{4}})  {NAME}",  # the end of ours
    )
]
SECTION = re.compile(rb"(?m)^Section: .* load at ([0-9A-F]+), length ([0-9A-F]+)")  # of lwlink or CMOC
CHECKSUM = re.compile(rb"(?m)^[0-9a-f]{64}\b")  # a line of sha256sum's
CMOC_BOOKKEEPING = ("funcend_", "funcsize_", ".global.static.", ".static.function.")
CMOC_LOCAL = ".local.static."  # and then FUNCTION.VARIABLE


def read_symbols(path: Path, binary: bytes) -> dict[str, int]:
    data = read_bytes(path)
    require_same_build(path, data, binary)
    symbols = parse_symbols(data)
    if not symbols:
        raise UsageError(
            f"{path} holds no symbols. Give a map of lwasm, lwlink or CMOC, a listing that ends with its "
            "symbols, or lines such as: start equ $3000"
        )
    return symbols


def parse_symbols(data: bytes) -> dict[str, int]:
    """A name that has several values is left out. Those of a map's modules become NAME#1, NAME#2, ..."""
    values: dict[str, set[int]] = {}
    for line in data.decode("utf-8-sig", "replace").splitlines():
        for form in FORMS:
            match = form.fullmatch(line.partition(";")[0].strip())
            if match:
                value = int(match["hex"], 16) if match["hex"] else int(match["decimal"])
                values.setdefault(match["name"], set()).add(value)
    if {"_main", "program_start"} <= values.keys():
        values = _with_c_names(values)
    symbols = {name: min(found) for name, found in values.items() if len(found) == 1}
    for name, found in values.items() if SECTION.search(data) else ():
        if len(found) > 1:
            symbols |= {f"{name}#{number}": value for number, value in enumerate(sorted(found), 1)}
    return symbols


def section_starts(data: bytes) -> list[int]:
    return [int(start, 16) for start, _ in SECTION.findall(data)]


def has_checksum(data: bytes) -> bool:
    """Nothing else in a map can show that it is of one particular binary."""
    return bool(CHECKSUM.search(data))


def require_same_build(path: Path, data: bytes, binary: bytes) -> None:
    """A linker's map lists sections. A segment that starts where one of them does must end where one does."""
    if set(CHECKSUM.findall(data)) - {hashlib.sha256(binary).hexdigest().encode()}:
        raise UsageError(
            f"{path.name} is the map of another build: it holds a checksum that is not the binary's. "
            "Build again, with a map."
        )
    sections = [(int(start, 16), int(length, 16)) for start, length in SECTION.findall(data)]
    starts = {start for start, _ in sections}
    ends = {start + length for start, length in sections}
    for start, loaded in decb.parse(binary).segments:
        if start in starts and start + len(loaded) not in ends:
            raise UsageError(
                f"{path.name} is the map of another build: its sections do not add up to the {len(loaded):,} "
                f"bytes that the binary loads at ${start:04X}. Link again, with a map."
            )


def _with_c_names(values: dict[str, set[int]]) -> dict[str, set[int]]:
    """CMOC puts _ before each name. A function's static is FUNCTION.NAME, and NAME if no global is.

    Such a name has several values if a label of the assembly is spelt so too.
    """
    kept = {name: found for name, found in values.items() if not name.startswith(CMOC_BOOKKEEPING)}
    named: dict[str, set[int]] = {}
    for name, found in kept.items():
        spellings = [name]
        if name.startswith("_") and not (name.startswith("__") and name[1:] in kept):  # _x stays C's x
            spellings.append(name[1:])
        elif name.startswith(CMOC_LOCAL):
            variable = name.rpartition(".")[2]
            spellings += [name.removeprefix(CMOC_LOCAL), *([] if f"_{variable}" in kept else [variable])]
        for spelling in spellings:
            named.setdefault(spelling, set()).update(found)
    return named
