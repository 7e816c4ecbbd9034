"""System calls on open files. The program's descriptors are this process's own."""

import errno
import fcntl
import os
import struct
from collections.abc import Callable

from .constants import WRITABLE
from .instructions import signed
from .memory import AddressSpace, failure
from .paths import HERE, Paths
from .serving import serves
from .stops import Unserved

SHARED_OPEN_FLAGS = 0o7777  # these are the same on every processor that the lab runs on
OPEN_FLAGS = {0o40000: os.O_DIRECTORY, 0o100000: os.O_NOFOLLOW, 0o20000000: os.O_TMPFILE}


class Files:
    def __init__(self, memory: AddressSpace, paths: Paths, random: Callable[[int], bytes]) -> None:
        self._memory, self._paths, self._random = memory, paths, random
        self._random_files: set[int] = set()

    @serves(286)
    def openat(self, folder: int, address: int, flags: int, mode: int) -> int:
        path = self._paths.used(address, folder, flags & SHARED_OPEN_FLAGS)
        own_flags = flags & SHARED_OPEN_FLAGS
        for flag, own in OPEN_FLAGS.items():
            own_flags |= own if flags & flag else 0
        file = os.open(path, own_flags, mode & 0o7777)
        if path in (b"/dev/random", b"/dev/urandom"):
            self._random_files.add(file)
        return file

    @serves(5)
    def open(self, address: int, flags: int, mode: int) -> int:
        return self.openat(HERE, address, flags, mode)

    @serves(8)
    def creat(self, address: int, mode: int) -> int:
        return self.open(address, os.O_CREAT | os.O_WRONLY | os.O_TRUNC, mode)

    @serves(6)
    def close(self, file: int) -> None:
        self._random_files.discard(file)
        self._paths.listed.pop(file, None)
        os.close(signed(file))

    @serves(3)
    def read(self, file: int, address: int, size: int) -> int:
        self._memory.check(address, size, WRITABLE)
        content = self._random(size) if file in self._random_files else os.read(signed(file), size)
        return self._memory.give(address, content)

    @serves(4)
    def write(self, file: int, address: int, size: int) -> int:
        return os.write(signed(file), self._memory.read(address, size))

    @serves(145)
    def readv(self, file: int, address: int, count: int) -> int:
        total = 0
        for start, size in struct.iter_unpack(">II", self._memory.read(address, 8 * count)):
            got = self.read(file, start, size)
            total += got
            if got < size:
                break
        return total

    @serves(146)
    def writev(self, file: int, address: int, count: int) -> int:
        pieces = struct.iter_unpack(">II", self._memory.read(address, 8 * count))
        return os.write(signed(file), b"".join(self._memory.read(*piece) for piece in pieces))

    @serves(179)
    def pread(self, file: int, address: int, size: int, _: int, high: int, low: int) -> int:
        return self._memory.give(address, os.pread(signed(file), size, signed(high) << 32 | low))

    @serves(180)
    def pwrite(self, file: int, address: int, size: int, _: int, high: int, low: int) -> int:
        return os.pwrite(signed(file), self._memory.read(address, size), signed(high) << 32 | low)

    @serves(140)
    def llseek(self, file: int, high: int, low: int, address: int, whence: int) -> None:
        if file in self._paths.listed:
            self._paths.listed[file] = low
        self._memory.pack(address, "q", os.lseek(signed(file), signed(high) << 32 | low, whence))

    @serves(55, 204)
    def fcntl(self, file: int, command: int, argument: int) -> int:
        if command in (fcntl.F_GETFL, fcntl.F_SETFL):
            return fcntl.fcntl(signed(file), command, argument & SHARED_OPEN_FLAGS) & SHARED_OPEN_FLAGS
        if command in (fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD):
            return fcntl.fcntl(signed(file), command, argument)
        raise Unserved(f"uses fcntl's command {command}")

    @serves(54)
    def ioctl(self) -> None:
        raise failure(errno.ENOTTY)  # a cell has no terminal

    @serves(41)
    def dup(self, file: int) -> int:
        return os.dup(signed(file))

    @serves(63, 316)
    def dup2(self, file: int, copy: int) -> int:
        return os.dup2(signed(file), signed(copy))

    @serves(42, 317)
    def pipe(self, address: int) -> None:
        self._memory.pack(address, "2i", *os.pipe())

    @serves(93)
    def ftruncate(self, file: int, size: int) -> None:
        os.ftruncate(signed(file), signed(size))

    @serves(194)
    def ftruncate64(self, file: int, _: int, high: int, low: int) -> None:
        os.ftruncate(signed(file), signed(high) << 32 | low)

    @serves(94)
    def fchmod(self, file: int, mode: int) -> None:
        os.chmod(signed(file), mode & 0o7777)
        self._paths.note_marked(file)
