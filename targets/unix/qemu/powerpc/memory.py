"""The program's 4 GiB of addresses."""

import errno
import mmap
import struct

from .constants import MAPPED, PAGE, READABLE, WRITABLE

SIZE = 1 << 32
STACK_TOP = 0xC0000000
LOWEST_MAP = 0x10000
MAP_NORESERVE = 0x4000  # the mmap module names it only from Python 3.13


def whole_pages(size: int) -> int:
    return -(-size // PAGE) * PAGE


def failure(number: int) -> OSError:
    return OSError(number, "")


class AddressSpace:
    def __init__(self) -> None:
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_NORESERVE
        self.bytes = mmap.mmap(-1, SIZE + PAGE, flags)  # an access may run over the last page's end
        self.pages = bytearray(SIZE // PAGE)  # the rights of each
        self.touched = bytearray(SIZE // PAGE)
        self._peak = 0

    def peak(self) -> int:
        """The most bytes that were ever in use at once, in whole pages."""
        self._peak = max(self._peak, self.touched.count(1) * PAGE)
        return self._peak

    def protect(self, start: int, size: int, rights: int) -> None:
        if rights:
            rights |= READABLE  # the processor has no page that can be written or run but not read
        _fill(self.pages, start, size, rights | MAPPED)

    def unmap(self, start: int, size: int) -> None:
        _fill(self.pages, start, size, 0)
        self.clear(start, size)

    def clear(self, start: int, size: int) -> None:
        """Make whole pages zero, and give them back to this machine, whose own pages may be larger."""
        if 1 in self.touched[_pages(start, size)]:
            self.peak()
        _fill(self.touched, start, size, 0)
        end = start + whole_pages(size)
        first = min(end, start + -start % mmap.PAGESIZE)
        last = max(first, end - end % mmap.PAGESIZE)
        self.bytes[start:first] = bytes(first - start)
        self.bytes[last:end] = bytes(end - last)
        if last > first:
            self.bytes.madvise(mmap.MADV_DONTNEED, first, last - first)

    def is_free(self, start: int, size: int) -> bool:
        pages = self.pages[_pages(start, size)]
        return start + size <= STACK_TOP and pages.count(0) == len(pages)

    def find_room(self, size: int) -> int:
        """The highest free place."""
        page = self.pages.rfind(bytes(whole_pages(size) // PAGE), LOWEST_MAP // PAGE, STACK_TOP // PAGE)
        if page < 0:
            raise failure(errno.ENOMEM)
        return page * PAGE

    def read(self, address: int, size: int) -> bytes:
        self.check(address, size, READABLE)
        return self.bytes[address : address + size]

    def write(self, address: int, content: bytes) -> None:
        self.check(address, len(content), WRITABLE)
        self.place(address, content)

    def give(self, address: int, content: bytes) -> int:
        """Write, and give the length, as `read` and its like do."""
        self.write(address, content)
        return len(content)

    def place(self, address: int, content: bytes) -> None:
        """Write, whatever the pages' rights."""
        self.bytes[address : address + len(content)] = content
        _fill(self.touched, address, len(content), 1)

    def words(self, address: int, count: int) -> tuple[int, ...]:
        return struct.unpack(f">{count}I", self.read(address, 4 * count))

    def pack(self, address: int, layout: str, *values: int | bytes) -> None:
        """Write big-endian values, unless the pointer is null."""
        if address:
            self.write(address, struct.pack(f">{layout}", *values))

    def string(self, address: int) -> bytes:
        return self.read(address, self.bytes.find(b"\0", address) - address + 1)[:-1]

    def check(self, address: int, size: int, right: int) -> None:
        if address + size > SIZE or not all(each & right for each in set(self.pages[_pages(address, size)])):
            raise failure(errno.EFAULT)


def _pages(start: int, size: int) -> slice:
    return slice(start // PAGE, whole_pages(start + size) // PAGE) if size else slice(0, 0)


def _fill(table: bytearray, start: int, size: int, value: int) -> None:
    pages = _pages(start, size)
    table[pages] = bytes([value]) * len(table[pages])
