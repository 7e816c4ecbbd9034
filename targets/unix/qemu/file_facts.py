"""Making what Linux on x86-64 says of a file the same on every disk and in every copy of a folder.

It runs in steady.py's process, which has only the standard library.
"""

import os
import struct

BLOCK = 4096  # stdio sizes its buffers by it
STATX, GETDENTS = 332, 217
# The calls, and which of its arguments each one fills in.
BUFFERS = {4: 1, 5: 1, 6: 1, 262: 2, STATX: 4, GETDENTS: 1}  # stat, fstat, lstat, fstatat
ENTRY = struct.Struct("QqH")  # how a folder's entry starts: its inode, the place of the next, and its length


class FileFacts:
    def __init__(self) -> None:
        self._inodes: dict[tuple[int, int], int] = {}  # numbered as they are met

    def settle(self, task: int, call: int, arguments: list[int], result: int, memory: int) -> None:
        """Rewrites the buffer of a call that has succeeded."""
        address = arguments[BUFFERS[call]]
        if call == GETDENTS:
            folder = f"/proc/{task}/fd/{arguments[0] & 0xFFFFFFFF}"
            entries = self._in_order(os.pread(memory, result, address), os.stat(folder).st_dev)  # noqa: PTH116
            os.pwrite(memory, entries, address)
            return
        found = os.pread(memory, 144, address)
        if call == STATX:
            inode_at, block_at, device = 32, 4, os.makedev(*struct.unpack_from("2I", found, 136))
        else:
            inode_at, block_at, device = 8, 56, struct.unpack_from("Q", found)[0]
        inode = self._inode(device, struct.unpack_from("Q", found, inode_at)[0])
        os.pwrite(memory, struct.pack("Q", inode), address + inode_at)
        os.pwrite(memory, struct.pack("I", BLOCK), address + block_at)

    def _in_order(self, listing: bytes, device: int) -> bytes:
        """By name. The places keep their order, so that the last one still says where to go on."""
        entries, places, at = [], [], 0
        while at < len(listing):
            inode, place, length = ENTRY.unpack_from(listing, at)
            kind_and_name = listing[at + ENTRY.size : at + length]
            entries.append((kind_and_name[1:].partition(b"\0")[0], inode, kind_and_name))
            places.append(place)
            at += length
        return b"".join(
            ENTRY.pack(self._inode(device, inode), place, ENTRY.size + len(rest)) + rest
            for (_, inode, rest), place in zip(sorted(entries), places, strict=True)
        )

    def _inode(self, device: int, inode: int) -> int:
        return self._inodes.setdefault((device, inode), len(self._inodes) + 1)
