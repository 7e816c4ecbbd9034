"""Runs a command, and logs each file that it or a descendant reads or runs: tracer.py LOG PROGRAM ARG...

A seccomp filter stops only the calls that open files, and ptrace shows them. Where Linux does not allow that,
the command runs all the same, and no log is written. This is a program of its own, so it imports little.
"""

import contextlib
import ctypes
import errno
import os
import signal
import struct
import sys

UNTRACED = "RETROBENCH_UNTRACED"  # a process that starts with this variable is left out of the log
OPEN, OPENAT2 = 2, 437
OPENING_CALLS = {"x86_64": [OPEN, 257, OPENAT2], "aarch64": [56, OPENAT2], "riscv64": [56, OPENAT2]}
FRESH = os.O_TRUNC | os.O_EXCL
LONGEST_PATH, CURRENT_FOLDER = 4096, -100

# From linux/ptrace.h, wait.h, prctl.h, seccomp.h and filter.h.
CONTINUE, SEIZE, GET_CALL = 7, 0x4206, 0x420E
FORKED, VFORKED, CLONED, EXECUTED, FILTERED = 1, 2, 3, 4, 7
OPTIONS = sum(1 << event for event in (FORKED, VFORKED, CLONED, EXECUTED, FILTERED)) | 1 << 20  # and EXITKILL
THREADS_TOO = 0x40000000
NO_NEW_PRIVILEGES, SET_SECCOMP, BY_FILTER = 38, 22, 2
LOAD_NUMBER, JUMP_IF_EQUAL, GIVE, ALLOW, TRACE = 0x20, 0x15, 0x06, 0x7FFF0000, 0x7FF00000
CALL = struct.Struct("24x7Q")  # its number and arguments

libc = ctypes.CDLL(None, use_errno=True)
libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_long, ctypes.c_void_p]
libc.prctl.argtypes = [ctypes.c_int, ctypes.c_long, ctypes.c_void_p, ctypes.c_long, ctypes.c_long]


class Log:
    def __init__(self) -> None:
        self.opened: dict[str, bool] = {}  # could the first opening read what was there?
        self.is_whole = True
        self._untraced: dict[int, bool] = {}

    def note(self, task: int, event: int) -> None:
        if event == EXECUTED or task not in self._untraced:
            self._untraced[task] = f"\0{UNTRACED}=".encode() in b"\0" + _read(f"/proc/{task}/environ")
        if self._untraced[task]:
            return
        if event == EXECUTED:
            self.opened.setdefault(os.readlink(f"/proc/{task}/exe"), True)  # noqa: PTH115
        else:
            self._note_opening(task)

    def forget(self, task: int) -> None:
        self._untraced.pop(task, None)

    def _note_opening(self, task: int) -> None:
        call = ctypes.create_string_buffer(CALL.size)
        if libc.ptrace(GET_CALL, task, CALL.size, call) < 0:
            self.is_whole &= ctypes.get_errno() == errno.ESRCH  # it was killed; else Linux is before 5.3
            return
        number, *arguments = CALL.unpack(call.raw)
        folder, address, flags = [CURRENT_FOLDER, *arguments][:3] if number == OPEN else arguments[:3]
        name = os.fsdecode(_read(f"/proc/{task}/mem", address, LONGEST_PATH).partition(b"\0")[0])
        name = name.removeprefix("/proc/self/cwd/")  # which is a build's $PWD
        if not name.startswith("/"):
            start = "cwd" if ctypes.c_int(folder).value == CURRENT_FOLDER else f"fd/{folder}"
            name = f"{os.readlink(f'/proc/{task}/{start}')}/{name}"  # noqa: PTH115
        only_writes = number != OPENAT2 and (flags & os.O_ACCMODE == os.O_WRONLY or flags & FRESH)
        self.opened.setdefault(name, not only_writes)


def main(log_name: str, command: list[str]) -> int:
    calls = OPENING_CALLS.get(os.uname().machine) if sys.maxsize > 2**32 else None
    is_seized, seized = os.pipe()
    child = os.fork()
    if child == 0:
        os.close(seized)
        if calls and os.read(is_seized, 1):
            _stop_at(calls)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores
            signal.signal(number, signal.SIG_DFL)
        os.execv(command[0], command)
    if calls and libc.ptrace(SEIZE, child, 0, OPTIONS) == 0:
        os.write(seized, b"y")
    os.close(seized)
    log = Log()
    status = _follow(child, log)
    if log.is_whole and len(log.opened) > 1:  # one is the command itself, which is seen with no filter
        names = [name for name, was_read in log.opened.items() if was_read]
        with open(log_name, "wb") as file:  # noqa: PTH123
            file.write(os.fsencode("\0".join(names)))
    return os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)


def _stop_at(calls: list[int]) -> None:
    steps = [(LOAD_NUMBER, 0, 0, 0)]
    for number in calls:
        steps += [(JUMP_IF_EQUAL, 0, 1, number), (GIVE, 0, 0, TRACE)]
    steps.append((GIVE, 0, 0, ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    libc.prctl(NO_NEW_PRIVILEGES, 1, None, 0, 0)
    libc.prctl(SET_SECCOMP, BY_FILTER, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0)


def _follow(child: int, log: Log) -> int:
    """Until the command ends. Gives its wait status."""
    while True:
        task, status = os.waitpid(-1, THREADS_TOO)
        event = status >> 16
        if not os.WIFSTOPPED(status):
            if task == child:
                return status
            log.forget(task)
            continue
        if event in (EXECUTED, FILTERED):
            with contextlib.suppress(OSError, OverflowError):  # a bad call, or it was killed meanwhile
                log.note(task, event)
        libc.ptrace(CONTINUE, task, 0, None if event else os.WSTOPSIG(status))


def _read(name: str, start: int = 0, size: int = 1 << 18) -> bytes:
    file = os.open(name, os.O_RDONLY)
    try:
        return os.pread(file, size, start)
    finally:
        os.close(file)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
