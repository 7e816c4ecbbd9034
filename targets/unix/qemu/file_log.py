"""Logging the files that an emulated program uses, as runtime/bench_files.c does. watch.py reads the log.

It runs in the emulator's process, which has only the standard library.
"""

# ruff: noqa: PTH100, PTH110, PTH112, PTH114, PTH116, PTH123 (pathlib would slow the start of every run)

import contextlib
import os
import stat

MARKS, READS_LINK = -2, -3  # in place of the flags of `open`


class FileLog:
    """Make it in the folder where the program starts. The file `hidden` there asks for a log."""

    def __init__(self) -> None:
        self._own = os.path.abspath("retrobench")
        self._entries: dict[bytes, None] = {}
        self._claimed: dict[bytes, None] = {}  # made with O_EXCL, as locks and temporary files are
        self._hidden = b""
        if os.path.exists(f"{self._own}/hidden"):
            with open(f"{self._own}/hidden", "rb") as file:
                self._hidden = file.read()

    def note(self, path: bytes, flags: int) -> None:
        """Takes a full path and the flags of `open`."""
        if flags == MARKS:
            self._entries[b"M" + path] = None
        elif flags == READS_LINK and os.path.islink(path):
            self._entries[_kind_of(path) + path] = None
        if flags < 0:
            return
        if flags & os.O_CREAT and not flags & os.O_EXCL:
            self._claimed.pop(path, None)  # a rename may bring the user's data here
        elif flags & os.O_CREAT and not os.path.lexists(path):
            self._claimed[path] = None
        looks = flags & os.O_CREAT if flags & os.O_EXCL else not flags & os.O_TRUNC
        if looks:  # even a writer sees a file's length
            self._entries[_kind_of(path) + path] = None
        if flags & os.O_ACCMODE != os.O_RDONLY:
            self._entries[(b"C" if flags & os.O_CREAT else b"W") + path] = None

    def note_key(self, table: bytes, key: int) -> None:
        if key:  # 0 is IPC_PRIVATE
            self._entries[b"K%s %d" % (table, key)] = None

    def note_unknown_call(self, number: int) -> None:
        self._entries[b"U%d" % number] = None

    def stand_in(self, path: bytes) -> bytes | None:
        """What to use for a full path that is hidden: a file that starts out absent.

        A folder's contents are hidden with it, and so are a database's companions, such as NAME-journal.
        """
        rest = path[len(self._hidden) :]
        if self._hidden and path.startswith(self._hidden) and rest[:1] in (b"", b"/", b"-"):
            return os.fsencode(f"{self._own}/stand-in") + rest
        return None

    def remove_claimed(self) -> None:
        """For a run that is given up halfway, so that the program cannot clear them away itself."""
        for path in reversed(self._claimed):
            with contextlib.suppress(OSError):
                (os.rmdir if os.path.isdir(path) else os.unlink)(path)

    def save(self) -> None:
        if os.path.exists(f"{self._own}/hidden"):
            with open(f"{self._own}/log", "wb") as file:
                file.writelines(entry + b"\0" for entry in self._entries)


def _kind_of(path: bytes) -> bytes:
    try:
        kind = stat.S_IFMT(os.stat(path).st_mode)
    except OSError:
        return b"F" if os.path.islink(path) else b"N"
    return {stat.S_IFREG: b"F", stat.S_IFDIR: b"D", stat.S_IFIFO: b"M"}.get(kind, b"N")
