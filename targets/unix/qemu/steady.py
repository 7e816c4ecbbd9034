"""Runs QEMU with a made-up clock, pid and random bytes, so that its program counts alike in every run.

Run as: python steady.py FOLDER QEMU ARGUMENT...
It traces the few system calls that differ from run to run. That works on a static QEMU too, and for any
architecture, since QEMU passes the program's calls on to this machine. If it cannot trace, it leaves the
file `untraced` in the folder, and if the program's timer goes off, `interrupted`.
It also logs the files that the program uses, and with an empty FOLDER it does only that.
"""

import contextlib
import ctypes
import errno
import os
import random
import signal
import struct
import sys
from collections import Counter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from retrobench.targets.unix.qemu.file_facts import BUFFERS, FileFacts
    from retrobench.targets.unix.qemu.file_log import MARKS, READS_LINK, FileLog
else:
    sys.path.append(os.path.dirname(__file__))
    from file_facts import BUFFERS, FileFacts
    from file_log import MARKS, READS_LINK, FileLog

PID = 4_242_424  # above any that Linux gives out, so that it can never name another process
EPOCH = 1_000_000_000
STEP = 1_000_000  # nanoseconds, by which the clock moves at each reading
RANDOM_FILE_BYTES = 16 << 20
TIMERS = (signal.SIGALRM, signal.SIGVTALRM, signal.SIGPROF)
WALL_CLOCKS = (0, 5)
THIS_MACHINE = (b"/proc/", b"/sys/")  # these change from run to run, so they seem absent
QEMU_NEEDS = (b"/proc/self/exe", b"/proc/self/fd", b"/proc/self/maps", b"/proc/sys/vm/")

# Linux on x86-64: its system calls, and the places of its registers.
NANOSLEEP, GETPID, KILL, GETTIMEOFDAY, GETRUSAGE, TIMES, GETPPID = 35, 39, 62, 96, 98, 100, 110
GETTID, TKILL, TIME, CLOCK_GETTIME, CLOCK_NANOSLEEP, TGKILL = 186, 200, 201, 228, 230, 234
OPEN, CREAT, OPENAT, TIMERFD_SETTIME, GETRANDOM = 2, 85, 257, 286, 318
MADE_UP = {NANOSLEEP, GETPID, KILL, GETTIMEOFDAY, GETRUSAGE, TIMES, GETPPID, GETTID, TKILL, TIME}
MADE_UP |= {CLOCK_GETTIME, CLOCK_NANOSLEEP, TGKILL, GETRANDOM, TIMERFD_SETTIME, *BUFFERS}
# Those of runtime/bench_calls.c, and the two that end a task.
HARMLESS_RANGES = """\
0-1 3 5 7-20 22-28 30-58 60-63 65-67 69-75 77-79 81 95-102 104-112 115 117-121 124-125 127-131 135 137-138
140-152 157-158 160 162 186-187 200-205 211 213 217-226 228-234 237-239 247 270-271 273-279 281-293 295-299
302 306-307 309 314-315 318-319 324-328 334 434-436 441 449"""
HARMLESS = {
    number
    for ends in (each.split("-") for each in HARMLESS_RANGES.split())
    for number in range(int(ends[0]), int(ends[-1]) + 1)
}
FOURTH, FIFTH, RESULT, THIRD, SECOND, FIRST, NUMBER, PLACE, STACK = 7, 9, 10, 12, 13, 14, 15, 16, 19
LOOKS, REPLACES, REMOVES, HERE = os.O_RDONLY, os.O_WRONLY | os.O_CREAT, -1, -100
MAKES_NEW = REPLACES | os.O_EXCL
SYSTEM_V = {29: b"shm", 64: b"sem", 68: b"msg"}  # the calls that find an object by its key
# The calls that name a file: the registers of its open folder and its path, and the flags of a like `open`.
FILE_CALLS: dict[int, tuple[int | None, int | None, int | None]] = {
    OPEN: (None, FIRST, None),
    OPENAT: (FIRST, SECOND, None),
    CREAT: (None, FIRST, REPLACES),
    **dict.fromkeys((4, 6, 21, 59, 80), (None, FIRST, LOOKS)),  # stat, lstat, access, execve, chdir
    **dict.fromkeys((262, 269, 322, 332, 439), (FIRST, SECOND, LOOKS)),  # their later forms
    82: (None, SECOND, REPLACES),  # rename
    **dict.fromkeys((264, 316), (THIRD, FOURTH, REPLACES)),
    83: (None, FIRST, MAKES_NEW),  # mkdir
    258: (FIRST, SECOND, MAKES_NEW),
    **dict.fromkeys((84, 87), (None, FIRST, REMOVES)),  # rmdir, unlink
    263: (FIRST, SECOND, REMOVES),
    89: (None, FIRST, READS_LINK),
    267: (FIRST, SECOND, READS_LINK),
    **dict.fromkeys((86, 88), (None, SECOND, MARKS)),  # link, symlink
    265: (THIRD, FOURTH, MARKS),
    266: (SECOND, THIRD, MARKS),
    **dict.fromkeys((76, 90, 92, 94, 132, 133, 235), (None, FIRST, MARKS)),  # truncate, chmod, mknod...
    **dict.fromkeys((259, 260, 268, 280), (FIRST, SECOND, MARKS)),
    **dict.fromkeys((91, 93), (FIRST, None, MARKS)),  # fchmod, fchown
}
# Where a call that names two files has the first one's open folder and path.
SOURCES = {**dict.fromkeys((82, 86), (None, FIRST)), **dict.fromkeys((264, 265, 316), (FIRST, SECOND))}
TRACE_ME, CONTINUE, GET_REGISTERS, SET_REGISTERS, SET_OPTIONS = 0, 7, 12, 13, 0x4200
FINISH_CALL, CALL_FINISHED = 24, signal.SIGTRAP | 0x80
FOLLOW_ALL = 0x10009F  # forks, threads, execs, calls and the filter's stops; and they die with this process
EXEC_EVENT, FILTER_EVENT, EVERY_CHILD = 4, 7, 0x40000000
VDSO_FACT, IGNORED_FACT = 33, 1
READ_COUNTER, READ_COUNTER_AND_CORE = b"\x0f\x31", b"\x0f\x01\xf9"  # rdtsc, rdtscp
CORE = 11  # the register that the second sets

libc = ctypes.CDLL(None)
libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]
libc.prctl.argtypes = [ctypes.c_int, ctypes.c_ulong, ctypes.c_void_p, ctypes.c_ulong, ctypes.c_ulong]


def trace_me(steady: bool) -> bool:
    """Have the parent stop this process, and all that it starts, at each call that concerns it."""
    if os.uname().machine != "x86_64" or libc.ptrace(TRACE_ME, 0, None, None) != 0:
        return False
    signal.raise_signal(signal.SIGSTOP)
    load_number, jump_if_equal, give, allow, stop = 0x20, 0x15, 0x06, 0x7FFF0000, 0x7FF00000
    steps = [(load_number, 0, 0, 0)]
    for number in sorted(HARMLESS - MADE_UP if steady else HARMLESS):
        steps += [(jump_if_equal, 0, 1, number), (give, 0, 0, allow)]
    steps += [(give, 0, 0, stop)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    no_new_privileges, set_filter, set_counter, faults = 38, 22, 26, 2
    if steady:  # QEMU gives its program this machine's cycle counter, as the PowerPC's time base for one
        libc.prctl(set_counter, faults, None, 0, 0)
    libc.prctl(no_new_privileges, 1, None, 0, 0)
    return bool(libc.prctl(set_filter, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0)


class Tracer:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._tasks: list[int] = []  # in the order in which they asked who they are
        self._clocks: Counter[int] = Counter()  # one for each task, so that QEMU's own thread moves no other
        self._random = random.Random(1)
        self._files = FileLog()
        self._facts = FileFacts()
        self._has_traced = False

    def follow(self, child: int) -> int:
        """Gives the child's wait status."""
        while True:
            task, status = os.waitpid(-1, EVERY_CHILD)
            if not os.WIFSTOPPED(status):
                if task == child:
                    if self._has_traced:
                        self._files.save()
                    return status
                continue
            number, event = os.WSTOPSIG(status), status >> 16
            is_ours, resume = event or number in (signal.SIGSTOP, CALL_FINISHED), CONTINUE
            with contextlib.suppress(OSError, ValueError):  # it has died, or gave a bad pointer
                if number == signal.SIGSTOP:  # as each task starts
                    libc.ptrace(SET_OPTIONS, task, None, FOLLOW_ALL)
                elif event in (EXEC_EVENT, FILTER_EVENT) or number == CALL_FINISHED:
                    resume = self._handle(task, event)
                elif number == signal.SIGSEGV:
                    is_ours = self._tell_cycles(task)
                elif number in TIMERS:
                    self._note_timer()
            libc.ptrace(resume, task, None, 0 if is_ours else number)

    def _handle(self, task: int, event: int) -> int:
        """Gives the request with which the task is to go on."""
        registers = (ctypes.c_int64 * 27)()
        if libc.ptrace(GET_REGISTERS, task, None, registers) != 0:
            return CONTINUE  # another of its threads has just ended the process
        with open(f"/proc/{task}/mem", "r+b", buffering=0) as memory:
            if event == EXEC_EVENT:
                self._has_traced = True
                if self._folder:
                    _hide_vdso(memory.fileno(), registers[STACK])
                return CONTINUE
            if not event:  # a call has finished
                if registers[RESULT] >= 0:
                    arguments = [registers[place] for place in (FIRST, SECOND, THIRD, FOURTH, FIFTH)]
                    self._facts.settle(task, registers[NUMBER], arguments, registers[RESULT], memory.fileno())
                return CONTINUE
            result = self._answer(task, registers, memory.fileno())
        if result is not None:
            registers[NUMBER], registers[RESULT] = -1, result  # the kernel skips the call
        libc.ptrace(SET_REGISTERS, task, None, registers)
        return FINISH_CALL if self._folder and registers[NUMBER] in BUFFERS else CONTINUE

    def _answer(self, task: int, registers: "ctypes.Array[ctypes.c_int64]", memory: int) -> int | None:
        """The call's result, or None to have the kernel make the call."""
        number, first, second = registers[NUMBER], registers[FIRST], registers[SECOND]
        if number in (GETPID, GETTID):
            return self._made_up_id(task if number == GETTID else _process_of(task))
        if number == GETPPID:
            return PID - 1
        if number == GETRANDOM:
            return os.pwrite(memory, self._random.randbytes(second), first)
        if number in (KILL, TKILL, TGKILL):
            for place in (FIRST, SECOND) if number == TGKILL else (FIRST,):
                if 0 <= registers[place] - PID < len(self._tasks):
                    registers[place] = self._tasks[registers[place] - PID]
        elif number in SYSTEM_V:
            self._files.note_key(SYSTEM_V[number], ctypes.c_int(first).value)
        elif number in FILE_CALLS:
            return self._use_file(task, registers, memory)
        elif number not in MADE_UP:
            self._files.note_unknown_call(number)
        elif number == TIMERFD_SETTIME:
            self._note_timer()
        elif number == NANOSLEEP or (number == CLOCK_NANOSLEEP and not second & 1):
            length = os.pread(memory, 16, first if number == NANOSLEEP else registers[THIRD])
            seconds, nanoseconds = struct.unpack("2q", length)
            self._clocks[task] += seconds * 10**9 + nanoseconds
        elif number not in (CLOCK_NANOSLEEP, *BUFFERS):
            return self._tell_time(task, number, first, second, memory)
        return None

    def _use_file(self, task: int, registers: "ctypes.Array[ctypes.c_int64]", memory: int) -> int | None:
        folder_at, path_at, flags = FILE_CALLS[registers[NUMBER]]
        if path_at is None or not registers[path_at]:  # it names an open file
            self._files.note(os.readlink(b"/proc/%d/fd/%d" % (task, registers[FIRST])), flags or LOOKS)
            return None
        path = os.pread(memory, 4096, registers[path_at]).partition(b"\0")[0]
        if self._folder and registers[NUMBER] == OPENAT and path in (b"/dev/random", b"/dev/urandom"):
            _give_path(registers, memory, SECOND, self._random_file())
            return None
        if self._folder and path.startswith(THIS_MACHINE) and not path.startswith(QEMU_NEEDS):
            return -errno.ENOENT
        if not path and flags != MARKS:  # a question about an open file
            return None
        if self._folder and path.startswith(os.fsencode(f"{self._folder}/")):  # QEMU's own log
            return None
        if flags is None:
            flags = ctypes.c_int(registers[SECOND if folder_at is None else THIRD]).value
        self._files.note(self._redirect(task, registers, memory, folder_at, path_at), flags)
        if registers[NUMBER] in SOURCES:
            self._redirect(task, registers, memory, *SOURCES[registers[NUMBER]])
        return None

    def _redirect(
        self,
        task: int,
        registers: "ctypes.Array[ctypes.c_int64]",
        memory: int,
        folder_at: int | None,
        path_at: int,
    ) -> bytes:
        """Gives the full path that a call names. If that is hidden, the call gets its stand-in."""
        folder = HERE if folder_at is None else ctypes.c_int(registers[folder_at]).value
        base = os.readlink(b"/proc/%d/" % task + (b"cwd" if folder == HERE else b"fd/%d" % folder))
        path = os.path.join(base, os.pread(memory, 4096, registers[path_at]).partition(b"\0")[0])
        stand_in = self._files.stand_in(path)
        if stand_in:
            _give_path(registers, memory, path_at, stand_in)
        return path

    def _tell_time(self, task: int, number: int, first: int, second: int, memory: int) -> int:
        self._clocks[task] += STEP
        seconds, nanoseconds = divmod(self._clocks[task], 10**9)
        ticks = self._clocks[task] // 10**7
        address, layout, values, result = {
            CLOCK_GETTIME: (second, "2q", (seconds + EPOCH * (first in WALL_CLOCKS), nanoseconds), 0),
            GETTIMEOFDAY: (first, "2q", (seconds + EPOCH, nanoseconds // 1000), 0),
            TIME: (first, "q", (seconds + EPOCH,), seconds + EPOCH),
            TIMES: (first, "q24x", (ticks,), ticks + 1),
            GETRUSAGE: (second, "2q128x", (0, 0) if first & 2**31 else (seconds, nanoseconds // 1000), 0),
        }[number]
        if address:
            os.pwrite(memory, struct.pack(layout, *values), address)
        return result

    def _tell_cycles(self, task: int) -> bool:
        """Takes a task that has had a fault. If it was reading the cycle counter, answers it."""
        registers = (ctypes.c_int64 * 27)()
        libc.ptrace(GET_REGISTERS, task, None, registers)
        with open(f"/proc/{task}/mem", "rb", buffering=0) as memory:
            code = os.pread(memory.fileno(), 3, registers[PLACE])
        if code == READ_COUNTER_AND_CORE:
            registers[CORE] = 0
        elif code.startswith(READ_COUNTER):
            code = READ_COUNTER
        else:
            return False
        self._clocks[task] += STEP
        registers[THIRD], registers[RESULT] = divmod(self._clocks[task], 2**32)
        registers[PLACE] += len(code)
        libc.ptrace(SET_REGISTERS, task, None, registers)
        return True

    def _note_timer(self) -> None:
        if self._folder:
            open(f"{self._folder}/interrupted", "w").close()

    def _made_up_id(self, task: int) -> int:
        if task not in self._tasks:
            self._tasks.append(task)
        return PID + self._tasks.index(task)

    def _random_file(self) -> bytes:
        path = f"{self._folder}/random"
        if not os.path.exists(path):
            with open(path, "wb") as file:
                file.write(self._random.randbytes(RANDOM_FILE_BYTES))
        return os.fsencode(path)


def _give_path(registers: "ctypes.Array[ctypes.c_int64]", memory: int, place: int, path: bytes) -> None:
    """Has a call name another file. Each register has its own room, well below the stack."""
    registers[place] = registers[STACK] - 1024 * place
    os.pwrite(memory, path + b"\0", registers[place])


def _process_of(task: int) -> int:
    with open(f"/proc/{task}/status") as status:
        return int(status.read().partition("Tgid:")[2].split()[0])


def _hide_vdso(memory: int, stack: int) -> None:
    """Without it, the C library reads the clock by a system call."""

    def word(address: int) -> int:
        return int.from_bytes(os.pread(memory, 8, address), "little")

    address = stack + 8 * (word(stack) + 2)  # past the arguments
    while word(address):  # and the environment
        address += 8
    address += 8
    while word(address):
        if word(address) == VDSO_FACT:
            os.pwrite(memory, IGNORED_FACT.to_bytes(8, "little"), address)
        address += 16


def main() -> None:
    folder, *argv = sys.argv[1:]
    with open("/proc/self/environ", "rb") as file:  # as it was before Python added to it
        settings = [entry.partition(b"=") for entry in file.read().split(b"\0")[:-1]]
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    for parent, _, names in os.walk("."):
        for name in names:
            os.utime(f"{parent}/{name}", (EPOCH, EPOCH))
    child = os.fork()
    if child == 0:
        if not trace_me(steady=bool(folder)) and folder:
            open(f"{folder}/untraced", "w").close()
        os.execve(argv[0], argv, {name: value for name, _, value in settings})
    status = os.waitstatus_to_exitcode(Tracer(folder).follow(child))
    if status < 0:
        signal.raise_signal(-status)
    os._exit(status)


if __name__ == "__main__":
    main()
