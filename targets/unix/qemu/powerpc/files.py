"""System calls on files. The program's descriptors are this process's own."""

import errno
import fcntl
import os
import stat
import struct
from collections.abc import Callable

from .constants import WRITABLE
from .instructions import signed
from .memory import Memory, failure
from .serving import EPOCH, serves
from .stops import Unserved

HERE = -100 % 2**32  # AT_FDCWD
NO_FOLLOW, REMOVE_FOLDER, EMPTY_PATH = 0x100, 0x200, 0x1000
SHARED_OPEN_FLAGS = 0o7777  # these are the same on every processor that the lab runs on
OPEN_FLAGS = {0o40000: os.O_DIRECTORY, 0o100000: os.O_NOFOLLOW, 0o20000000: os.O_TMPFILE}
BLOCK = 4096  # stdio sizes its buffers by it, so it must not depend on this machine's disks


class Files:
    def __init__(self, memory: Memory, program: bytes, root: bytes, random: Callable[[int], bytes]) -> None:
        self._memory, self._root, self._random = memory, root, random
        self._program = os.path.realpath(program)
        self._inodes: dict[tuple[int, int], int] = {}  # numbered as they are met
        self._listed: dict[int, int] = {}  # how many entries each open folder has given
        self._random_files: set[int] = set()

    def find(self, path: bytes) -> bytes:
        """Files under the root of the shared libraries come first, as with QEMU's -L."""
        if path == b"/proc/self/exe":
            return self._program
        if path.startswith((b"/proc/", b"/sys/")) and not path.startswith(b"/proc/self/fd/"):
            raise failure(errno.ENOENT)  # they describe another machine, and change from run to run
        if self._root and path.startswith(b"/") and os.path.exists(self._root + path):
            return self._root + path
        return path

    def _path(self, address: int, folder: int = HERE) -> bytes:
        path = self.find(self._memory.string(address))
        return path if folder == HERE or not path else os.path.join(b"/proc/self/fd/%d" % folder, path)

    @serves(286)
    def openat(self, folder: int, address: int, flags: int, mode: int) -> int:
        path = self._path(address, folder)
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
        self._listed.pop(file, None)
        os.close(signed(file))

    @serves(3)
    def read(self, file: int, address: int, size: int) -> int:
        self._memory.check(address, size, WRITABLE)
        content = self._random(size) if file in self._random_files else os.read(signed(file), size)
        return self._give(address, content)

    @serves(4)
    def write(self, file: int, address: int, size: int) -> int:
        return os.write(signed(file), self._memory.read(address, size))

    @serves(146)
    def writev(self, file: int, address: int, count: int) -> int:
        pieces = struct.iter_unpack(">II", self._memory.read(address, 8 * count))
        return os.write(signed(file), b"".join(self._memory.read(*piece) for piece in pieces))

    @serves(179)
    def pread(self, file: int, address: int, size: int, _: int, high: int, low: int) -> int:
        return self._give(address, os.pread(signed(file), size, signed(high) << 32 | low))

    @serves(180)
    def pwrite(self, file: int, address: int, size: int, _: int, high: int, low: int) -> int:
        return os.pwrite(signed(file), self._memory.read(address, size), signed(high) << 32 | low)

    @serves(140)
    def llseek(self, file: int, high: int, low: int, address: int, whence: int) -> None:
        if file in self._listed:
            self._listed[file] = low
        self._memory.pack(address, "q", os.lseek(signed(file), signed(high) << 32 | low, whence))

    @serves(383)
    def statx(self, folder: int, path: int, flags: int, _: int, address: int) -> None:
        if flags & EMPTY_PATH and not self._memory.string(path):
            found = os.stat(signed(folder))
        else:
            found = os.stat(self._path(path, folder), follow_symlinks=not flags & NO_FOLLOW)
        self._memory.pack(
            address,
            "IIQIIIH2xQQQ8xq8xq8xq8xq8xII120x",
            *(0x7FF, BLOCK, 0, found.st_nlink, found.st_uid, found.st_gid, found.st_mode),
            *(self._inode(found), found.st_size, -(-found.st_size // BLOCK) * 8, *[EPOCH] * 4),
            *(os.major(found.st_rdev), os.minor(found.st_rdev)),
        )

    @serves(202)
    def getdents(self, folder: int, address: int, size: int) -> int:
        """In order of name."""
        names = [b".", b"..", *sorted(map(os.fsencode, os.listdir(signed(folder))))]
        entries = b""
        for number in range(self._listed.get(folder, 0), len(names)):
            name, found = names[number], os.lstat(names[number], dir_fd=folder)
            length = (19 + len(name) + 8) // 8 * 8
            if len(entries) + length > size:
                break
            kind = stat.S_IFMT(found.st_mode) >> 12
            entries += struct.pack(f">QqHB{length - 19}s", self._inode(found), number + 1, length, kind, name)
            self._listed[folder] = number + 1
        return self._give(address, entries)

    @serves(85)
    def readlink(self, path: int, address: int, size: int) -> int:
        own = self._memory.string(path) == b"/proc/self/exe"
        return self._give(address, (self._program if own else os.readlink(self._path(path)))[:size])

    @serves(182)
    def getcwd(self, address: int, size: int) -> int:
        if len(os.getcwdb()) >= size:
            raise failure(errno.ERANGE)
        return self._give(address, os.getcwdb() + b"\0")

    @serves(298, 439)
    def faccessat(self, folder: int, path: int, mode: int) -> None:
        os.stat(self._path(path, folder))
        if not os.access(self._path(path, folder), mode):
            raise failure(errno.EACCES)

    @serves(33)
    def access(self, path: int, mode: int) -> None:
        self.faccessat(HERE, path, mode)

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

    @serves(10)
    def unlink(self, path: int) -> None:
        os.unlink(self._path(path))

    @serves(292)
    def unlinkat(self, folder: int, path: int, flags: int) -> None:
        (os.rmdir if flags & REMOVE_FOLDER else os.unlink)(self._path(path, folder))

    @serves(38)
    def rename(self, old: int, new: int) -> None:
        os.rename(self._path(old), self._path(new))

    @serves(39)
    def mkdir(self, path: int, mode: int) -> None:
        os.mkdir(self._path(path), mode & 0o7777)

    @serves(40)
    def rmdir(self, path: int) -> None:
        os.rmdir(self._path(path))

    @serves(12)
    def chdir(self, path: int) -> None:
        os.chdir(self._path(path))

    @serves(15)
    def chmod(self, path: int, mode: int) -> None:
        os.chmod(self._path(path), mode & 0o7777)

    @serves(94)
    def fchmod(self, file: int, mode: int) -> None:
        os.chmod(signed(file), mode & 0o7777)

    @serves(60)
    def umask(self, mask: int) -> int:
        return os.umask(mask & 0o777)

    @serves(30, 251, 304, 412, 95, 181, 36, 118, 148, 233, 254)
    def accept(self) -> None:
        """Setting a file's times or owner, syncing and advising change nothing that a cell keeps."""

    def _give(self, address: int, content: bytes) -> int:
        self._memory.write(address, content)
        return len(content)

    def _inode(self, found: os.stat_result) -> int:
        return self._inodes.setdefault((found.st_dev, found.st_ino), len(self._inodes) + 1)
