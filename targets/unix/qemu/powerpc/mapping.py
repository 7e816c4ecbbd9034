"""System calls that map memory."""

import errno
import os

from .constants import MAPPED, PAGE, READABLE, WRITABLE
from .instructions import signed
from .machine import PowerMachine
from .memory import STACK_TOP, failure, whole_pages
from .serving import serves
from .stops import Unserved

SHARED, FIXED, ANONYMOUS = 1, 0x10, 0x20
MAY_MOVE, DONT_NEED = 1, 4


class Mappings:
    def __init__(self, machine: PowerMachine, heap: int) -> None:
        self._machine, self._memory = machine, machine.memory
        self._heap = self._break = heap

    @serves(45)
    def brk(self, wanted: int) -> int:
        old, new = whole_pages(self._break), whole_pages(wanted)
        if wanted < self._heap or (new > old and not self._memory.is_free(old, new - old)):
            return self._break
        if new > old:
            self._memory.protect(old, new - old, READABLE | WRITABLE)
        elif new < old:
            self.munmap(new, old - new)
        self._break = wanted
        return wanted

    @serves(192)
    def mmap(self, start: int, size: int, rights: int, flags: int, file: int, page: int) -> int:
        if not size:
            raise failure(errno.EINVAL)
        content = b""
        if not flags & ANONYMOUS:
            if flags & SHARED and rights & WRITABLE:
                raise Unserved("writes a file through mmap")
            content = os.pread(signed(file), whole_pages(size), page * PAGE)
        if not flags & FIXED:
            start = self._memory.find_room(size)
        else:
            self.munmap(start, size)
        self._memory.bytes[start : start + len(content)] = content
        self._memory.protect(start, size, rights & 7)
        return start

    @serves(91)
    def munmap(self, start: int, size: int) -> None:
        _check(start, size)
        self._memory.unmap(start, size)
        self._machine.note_change(start, size)

    @serves(125)
    def mprotect(self, start: int, size: int, rights: int) -> None:
        _check(start, size)
        self._memory.protect(start, size, rights & 7)
        self._machine.note_change(start, size)

    @serves(163)
    def mremap(self, start: int, old: int, new: int, flags: int) -> int:
        _check(start, old)
        old, new = whole_pages(old), whole_pages(new)
        rights = self._memory.pages[start // PAGE] & ~MAPPED
        if new <= old:
            self.munmap(start + new, old - new)
            return start
        if self._memory.is_free(start + old, new - old):
            self._memory.protect(start + old, new - old, rights)
            return start
        if flags != MAY_MOVE:
            raise failure(errno.ENOMEM)
        moved, content = self._memory.find_room(new), self._memory.read(start, old)
        self.munmap(start, old)
        self._memory.protect(moved, new, rights)
        self._memory.place(moved, content)
        return moved

    @serves(205)
    def madvise(self, start: int, size: int, advice: int) -> None:
        _check(start, size)
        if advice == DONT_NEED:
            self._memory.clear(start, size)


def _check(start: int, size: int) -> None:
    if start % PAGE or start + size > STACK_TOP:
        raise failure(errno.EINVAL)
