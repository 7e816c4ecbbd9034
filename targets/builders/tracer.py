"""Runs a command, and logs each file that it or a descendant uses: tracer.py LOG PROGRAM ARG...

A seccomp filter stops only the calls that open a file or ask about one, and ptrace shows them. Where Linux
does not allow that, the command runs all the same, and no log is written. This is a program of its own, so it
imports little.
"""

# ruff: noqa: PTH115, PTH123

import contextlib
import ctypes
import os
import signal
import struct
import sys

IN_THE_TOOLCHAIN = "RETROBENCH_IN_THE_TOOLCHAIN"  # a variable that marks such a process
# Each entry of the log is one of these letters, then a name.
READ, READ_BY_THE_TOOLCHAIN, LOOKED_AT, SEEN_BY_GIT, LISTED = "RTLGD"

OPEN, OPENAT, OPENAT2, STAT, STATAT, FSTATAT = range(6)  # kinds of call; those that end in AT take a folder
EVERYWHERE = {437: OPENAT2, 439: STATAT}
GENERIC = EVERYWHERE | {56: OPENAT, 48: STATAT, 79: FSTATAT, 291: STATAT}
X86_64 = EVERYWHERE | {
    2: OPEN,
    257: OPENAT,
    4: STAT,
    6: STAT,
    21: STAT,
    262: FSTATAT,
    269: STATAT,
    332: STATAT,
}
CALLS = {"x86_64": X86_64, "aarch64": GENERIC, "riscv64": GENERIC}.get(os.uname().machine, {})
LONGEST_PATH, CURRENT_FOLDER, EMPTY_PATH = 4096, -100, 0x1000

# From linux/ptrace.h, wait.h, prctl.h, seccomp.h and filter.h.
CONTINUE, SEIZE, GET_CALL = 7, 0x4206, 0x420E
FORKED, VFORKED, CLONED, EXECUTED, FILTERED = 1, 2, 3, 4, 7
OPTIONS = sum(1 << event for event in (FORKED, VFORKED, CLONED, EXECUTED, FILTERED)) | 1 << 20  # and EXITKILL
THREADS_TOO = 0x40000000
NO_NEW_PRIVILEGES, SET_SECCOMP, BY_FILTER = 38, 22, 2
LOAD, JUMP_IF_EQUAL, JUMP_IF_SET, GIVE, ALLOW, TRACE = 0x20, 0x15, 0x45, 0x06, 0x7FFF0000, 0x7FF00000
NUMBER, FOURTH_ARGUMENT = 0, 40  # where a filter finds them
CALL = struct.Struct("24x4Q")  # its number and first arguments

libc = ctypes.CDLL(None)
libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_long, ctypes.c_void_p]
libc.prctl.argtypes = [ctypes.c_int, ctypes.c_long, ctypes.c_void_p, ctypes.c_long, ctypes.c_long]


class Log:
    def __init__(self) -> None:
        self.entries: set[str] = set()
        self.has_calls = False  # not if there is no filter, or Linux is before 5.3
        self._written: set[str] = set()  # afresh, so that what they held before is no matter
        self._readers: dict[int, str] = {}  # the letter for each task's reading

    def note(self, task: int, event: int) -> None:
        if event == EXECUTED or task not in self._readers:
            program = os.readlink(f"/proc/{task}/exe")
            is_marked = f"\0{IN_THE_TOOLCHAIN}=".encode() in b"\0" + _read(f"/proc/{task}/environ")
            own = SEEN_BY_GIT if program.endswith("/git") else READ
            self._readers[task] = READ_BY_THE_TOOLCHAIN if is_marked else own
            self.entries.add(self._readers[task] + program)
        if event == FILTERED:
            self._note_call(task, self._readers[task])

    def forget(self, task: int) -> None:
        self._readers.pop(task, None)

    def _note_call(self, task: int, reading: str) -> None:
        call = ctypes.create_string_buffer(CALL.size)
        if libc.ptrace(GET_CALL, task, CALL.size, call) < 0:
            return
        self.has_calls = True
        number, *arguments = CALL.unpack(call.raw)
        kind = CALLS[number]
        if kind >= STAT and reading == READ_BY_THE_TOOLCHAIN:
            return
        folder, address, flags = [CURRENT_FOLDER, *arguments[:2]] if kind in (OPEN, STAT) else arguments
        name, flags = _name_at(task, folder, address), 0 if kind == OPENAT2 else flags
        if kind >= STAT:
            self.entries.add((LOOKED_AT if reading == READ else reading) + name)
        elif flags & os.O_DIRECTORY:
            self.entries.add(LISTED + name)
        elif flags & (os.O_TRUNC | os.O_EXCL):
            self._written.add(name)
        elif flags & os.O_ACCMODE != os.O_WRONLY and name not in self._written:
            self.entries.add(reading + name)


def main(log_name: str, command: list[str]) -> int:
    is_seized, seized = os.pipe()
    child = os.fork()
    if child == 0:
        os.close(seized)
        if os.read(is_seized, 1):
            _stop_at_calls()
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores
            signal.signal(number, signal.SIG_DFL)
        os.execv(command[0], command)
    if CALLS and sys.maxsize > 2**32 and libc.ptrace(SEIZE, child, 0, OPTIONS) == 0:
        os.write(seized, b"y")
    os.close(seized)
    log = Log()
    status = _follow(child, log)
    if log.has_calls:
        with open(log_name, "wb") as file:
            file.write(os.fsencode("\0".join(log.entries)))
    return os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)


def _stop_at_calls() -> None:
    steps = [(LOAD, 0, 0, NUMBER)]
    for number, kind in CALLS.items():
        body = [(GIVE, 0, 0, TRACE)]
        if kind == FSTATAT:  # which is also how a program asks about a file that it has open
            body = [
                (LOAD, 0, 0, FOURTH_ARGUMENT),
                (JUMP_IF_SET, 1, 0, EMPTY_PATH),
                *body,
                (GIVE, 0, 0, ALLOW),
            ]
        steps += [(JUMP_IF_EQUAL, 0, len(body), number), *body]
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


def _name_at(task: int, folder: int, address: int) -> str:
    """In full."""
    name = os.fsdecode(_read(f"/proc/{task}/mem", address, LONGEST_PATH).partition(b"\0")[0])
    name = name.removeprefix("/proc/self/cwd/")  # which is a build's $PWD
    if name.startswith("/"):
        return name
    start = "cwd" if ctypes.c_int(folder).value == CURRENT_FOLDER else f"fd/{folder}"
    return f"{os.readlink(f'/proc/{task}/{start}')}/{name}"


def _read(name: str, start: int = 0, size: int = 1 << 18) -> bytes:
    file = os.open(name, os.O_RDONLY)
    try:
        return os.pread(file, size, start)
    finally:
        os.close(file)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
