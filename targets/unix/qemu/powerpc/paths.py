"""System calls that ask about, list and change the names of files."""

import errno
import os
import stat
import struct
from collections.abc import Callable
from typing import TYPE_CHECKING

from .instructions import signed
from .memory import AddressSpace, failure
from .serving import EPOCH, serves

if TYPE_CHECKING:
    from retrobench.targets.unix.qemu.file_log import MARKS, READS_LINK
else:
    from file_log import MARKS, READS_LINK  # this process knows only the folder above

HERE = -100 % 2**32  # AT_FDCWD
NO_FOLLOW, REMOVE_FOLDER, EMPTY_PATH = 0x100, 0x200, 0x1000
BLOCK = 4096  # stdio sizes its buffers by it, so it must not depend on this machine's disks


class Paths:
    def __init__(
        self,
        memory: AddressSpace,
        program: bytes,
        root: bytes,
        note: Callable[[bytes, int], None],
        stand_in: Callable[[bytes], bytes | None],
    ) -> None:
        self._memory, self._root, self._note, self._stand_in = memory, root, note, stand_in
        self._program = os.path.realpath(program)
        self._inodes: dict[tuple[int, int], int] = {}  # numbered as they are met
        self.listed: dict[int, int] = {}  # how many entries each open folder has given

    def find(self, path: bytes) -> bytes:
        """Files under the root of the shared libraries come first, as with QEMU's -L."""
        if path == b"/proc/self/exe":
            return self._program
        if path.startswith((b"/proc/", b"/sys/")) and not path.startswith(b"/proc/self/fd/"):
            raise failure(errno.ENOENT)  # they describe another machine, and change from run to run
        if self._root and path.startswith(b"/") and os.path.exists(self._root + path):
            return self._root + path
        return path

    def at(self, address: int, folder: int = HERE) -> bytes:
        """The path that a call's argument names, from the open folder that another names."""
        stand_in = self._stand_in(self._full(address, folder))
        if stand_in:
            return stand_in
        path = self.find(self._memory.string(address))
        return path if folder == HERE or not path else os.path.join(b"/proc/self/fd/%d" % folder, path)

    def used(self, address: int, folder: int, flags: int = os.O_RDONLY) -> bytes:
        """The same, for a call that looks at the file or writes it, as `open` would with these flags."""
        self._note(self._full(address, folder), flags)
        return self.at(address, folder)

    def note_marked(self, file: int) -> None:
        self._note(os.readlink(b"/proc/self/fd/%d" % file), MARKS)

    @serves(383)
    def statx(self, folder: int, path: int, flags: int, _: int, address: int) -> None:
        found = self._about(folder, path, flags)
        self._memory.pack(
            address,
            "IIQIIIH2xQQQ8xq8xq8xq8xq8xII120x",
            *(0x7FF, BLOCK, 0, found.st_nlink, found.st_uid, found.st_gid, found.st_mode),
            *(self._inode(found), found.st_size, -(-found.st_size // BLOCK) * 8, *[EPOCH] * 4),
            *(os.major(found.st_rdev), os.minor(found.st_rdev)),
        )

    @serves(291)
    def fstatat(self, folder: int, path: int, address: int, flags: int) -> None:
        """This and the next three are for C libraries that are older than statx."""
        self._give_stat(self._about(folder, path, flags), address)

    @serves(195)
    def stat(self, path: int, address: int) -> None:
        self.fstatat(HERE, path, address, 0)

    @serves(196)
    def lstat(self, path: int, address: int) -> None:
        self.fstatat(HERE, path, address, NO_FOLLOW)

    @serves(197)
    def fstat(self, file: int, address: int) -> None:
        self._give_stat(os.stat(signed(file)), address)

    @serves(202)
    def getdents(self, folder: int, address: int, size: int) -> int:
        """In order of name."""
        names = [b".", b"..", *sorted(map(os.fsencode, os.listdir(signed(folder))))]
        entries = b""
        for number in range(self.listed.get(folder, 0), len(names)):
            name, found = names[number], os.lstat(names[number], dir_fd=folder)
            length = (19 + len(name) + 8) // 8 * 8
            if len(entries) + length > size:
                break
            kind = stat.S_IFMT(found.st_mode) >> 12
            entries += struct.pack(f">QqHB{length - 19}s", self._inode(found), number + 1, length, kind, name)
            self.listed[folder] = number + 1
        return self._memory.give(address, entries)

    @serves(85)
    def readlink(self, path: int, address: int, size: int) -> int:
        return self.readlinkat(HERE, path, address, size)

    @serves(296)
    def readlinkat(self, folder: int, path: int, address: int, size: int) -> int:
        own = self._memory.string(path) == b"/proc/self/exe"
        return self._memory.give(
            address, (self._program if own else os.readlink(self.used(path, folder, READS_LINK)))[:size]
        )

    @serves(182)
    def getcwd(self, address: int, size: int) -> int:
        if len(os.getcwdb()) >= size:
            raise failure(errno.ERANGE)
        return self._memory.give(address, os.getcwdb() + b"\0")

    @serves(298, 439)
    def faccessat(self, folder: int, path: int, mode: int) -> None:
        os.stat(self.used(path, folder))
        if not os.access(self.at(path, folder), mode):
            raise failure(errno.EACCES)

    @serves(33)
    def access(self, path: int, mode: int) -> None:
        self.faccessat(HERE, path, mode)

    @serves(10)
    def unlink(self, path: int) -> None:
        os.unlink(self.at(path))

    @serves(292)
    def unlinkat(self, folder: int, path: int, flags: int) -> None:
        (os.rmdir if flags & REMOVE_FOLDER else os.unlink)(self.at(path, folder))

    @serves(38)
    def rename(self, old: int, new: int) -> None:
        os.rename(self.at(old), self.used(new, HERE, os.O_WRONLY | os.O_CREAT))

    @serves(39)
    def mkdir(self, path: int, mode: int) -> None:
        os.mkdir(self.used(path, HERE, os.O_WRONLY | os.O_CREAT | os.O_EXCL), mode & 0o7777)

    @serves(40)
    def rmdir(self, path: int) -> None:
        os.rmdir(self.at(path))

    @serves(12)
    def chdir(self, path: int) -> None:
        os.chdir(self.used(path, HERE))

    @serves(15)
    def chmod(self, path: int, mode: int) -> None:
        os.chmod(self.used(path, HERE, MARKS), mode & 0o7777)

    @serves(60)
    def umask(self, mask: int) -> int:
        return os.umask(mask & 0o777)

    @serves(30, 251, 304, 412, 95, 181, 36, 118, 148, 233, 254)
    def accept(self) -> None:
        """Setting a file's times or owner, syncing and advising change nothing that a cell keeps."""

    def _full(self, address: int, folder: int) -> bytes:
        base = os.getcwdb() if folder == HERE else os.path.realpath(b"/proc/self/fd/%d" % folder)
        return os.path.join(base, self._memory.string(address))

    def _about(self, folder: int, path: int, flags: int) -> os.stat_result:
        if flags & EMPTY_PATH and not self._memory.string(path):
            return os.stat(signed(folder))
        return os.stat(self.used(path, folder), follow_symlinks=not flags & NO_FOLLOW)

    def _give_stat(self, found: os.stat_result, address: int) -> None:
        self._memory.pack(
            address,
            "8xQIIIIQ8xqi4xqi4xi4xi12x",
            *(self._inode(found), found.st_mode, found.st_nlink, found.st_uid, found.st_gid, found.st_rdev),
            *(found.st_size, BLOCK, -(-found.st_size // BLOCK) * 8, *[EPOCH] * 3),
        )

    def _inode(self, found: os.stat_result) -> int:
        return self._inodes.setdefault((found.st_dev, found.st_ino), len(self._inodes) + 1)
