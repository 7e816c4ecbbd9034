"""From a PowerPC program's addresses to its functions, source lines and disassembly, by GNU binutils."""

import bisect
import io
import linecache
import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from retrobench.harness.errors import UsageError
from retrobench.harness.model.profile import Site
from retrobench.harness.system import process

PREFIXES = ("powerpc-linux-gnu-", "powerpc-unknown-linux-gnu-", "powerpc64-linux-gnu-", "powerpc-linux-")
ELSEWHERE = "(shared libraries)"
CODE = 4  # a section's flag


def code_of(binary: bytes) -> dict[int, bytes]:
    """The sections of code, by address."""
    from elftools.elf.elffile import ELFFile

    sections = ELFFile(io.BytesIO(binary)).iter_sections()
    return {each["sh_addr"]: each.data() for each in sections if each["sh_flags"] & CODE}


def sites_of(
    program: Path, addresses: Collection[int], sources: Path, callees: Collection[int] = ()
) -> dict[int, Site]:
    """`sources` is the folder that it was built from, and `callees` the addresses that it called."""
    code = code_of(program.read_bytes())
    own = sorted(each for each in addresses if any(0 <= each - start < len(code[start]) for start in code))
    sites = {address: Site(address % 2**32, ELSEWHERE) for address in addresses}
    if not own:
        return sites
    starts, names = _routines(program, callees)
    span = [f"--start-address={own[0]}", f"--stop-address={own[-1] + 4}"]
    listing = _tool("objdump", "-d", "-C", "--no-show-raw-insn", *span, program)
    instructions = dict(re.findall(r"^ *([0-9a-f]+):\t(.*)$", listing, re.MULTILINE))
    places = _tool("addr2line", "-e", program, input="\n".join(map(hex, own))).splitlines()
    files: dict[str, str] = {}
    for address, place in zip(own, places, strict=True):
        function = names[bisect.bisect_right(starts, address) - 1]
        instruction = " ".join(instructions.get(f"{address:x}", "").split())
        found = re.match(r"(.+):([1-9]\d*)", place)
        if not found:
            sites[address] = Site(address, function, instruction=instruction)
            continue
        if found[1] not in files:
            files[found[1]] = _on_this_machine(Path(found[1]), sources)
        file, line = files[found[1]], int(found[2])
        sites[address] = Site(address, function, file, line, _text_of(file, line), instruction)
    return sites


def _routines(program: Path, callees: Collection[int]) -> tuple[list[int], list[str]]:
    """Where each starts, and its name. A label with no size starts one if it is global or was called."""
    names = {0: "(no symbol)"}
    listing = _tool("nm", "-C", "-S", "--defined-only", program)
    for start, size, kind, name in re.findall(r"^(\w{8}) (\w{8} )?([TtWwi]) (.*)$", listing, re.MULTILINE):
        address = int(start, 16)
        if size or kind != "t" or address in callees or "plt_" in name:
            names[address] = min(names.get(address, name), name, key=_oddness)
    starts = sorted(names)
    return starts, [names[start] for start in starts]


def _oddness(name: str) -> tuple[bool, int]:
    """Of several names for one routine, `puts` is better known than `_IO_puts`."""
    return name.startswith(("_", "gcc2_compiled")), len(name)


def _on_this_machine(path: Path, sources: Path) -> str:
    """The build may have been in a copy of the sources, which is gone."""
    return str(next((each.resolve() for each in _candidates(path, sources) if each.is_file()), path))


def _candidates(path: Path, sources: Path) -> Iterator[Path]:
    if path.is_absolute() and not path.is_relative_to("/proc"):
        yield path
    for first in range(path.is_absolute(), len(path.parts)):
        yield sources.joinpath(*path.parts[first:])


def _text_of(file: str, line: int) -> str:
    linecache.checkcache(file)
    text = " ".join(linecache.getline(file, line).split())
    return "".join(character if character.isprintable() else "?" for character in text)


def _tool(name: str, *arguments: str | Path, input: str = "") -> str:
    path = next(filter(None, (shutil.which(prefix + name) for prefix in PREFIXES)), None)
    if not path:
        raise UsageError(
            f"{PREFIXES[0]}{name} is missing. Get it with: sudo apt install binutils-powerpc-linux-gnu"
        )
    return process.run([path, *arguments], input=input.encode(), timeout=600).stdout.decode(errors="replace")
