"""The other system calls. Whatever would differ from run to run is made up, the same way every time."""

import errno
import os

from .machine import PowerMachine
from .memory import failure
from .serving import EPOCH, PID, serves
from .stops import SPAWNS, Exited, Unserved

RAM = 384 << 20  # obsidian's
CPU_CLOCKS = (2, 3, 2**32 - 6)  # of the process and the thread, and the runtime's name for the first
STACK_LIMIT, FILES_LIMIT = 3, 7
FUTEX_WAKE = 1


class Kernel:
    def __init__(self, machine: PowerMachine, stack_size: int) -> None:
        self._machine, self._memory = machine, machine.memory
        self._limits = {STACK_LIMIT: stack_size, FILES_LIMIT: 1024}
        self._seed = 1

    def random(self, size: int) -> bytes:
        """From Knuth's MMIX generator."""
        made = bytearray()
        while len(made) < size:
            self._seed = (self._seed * 6364136223846793005 + 1442695040888963407) % 2**64
            made += self._seed.to_bytes(8)[:4]
        return bytes(made[:size])

    @serves(1, 234)
    def exit(self, status: int) -> None:
        raise Exited(status & 255)

    @serves(2, 11, 120, 189, 362, 435)
    def spawn(self) -> None:
        raise Unserved(SPAWNS)

    @serves(7, 114, 272)
    def wait(self) -> None:
        raise failure(errno.ECHILD)

    @serves(300, 387)
    def lack(self) -> None:
        """set_robust_list and rseq, which QEMU lacks too."""
        raise failure(errno.ENOSYS)

    @serves(158, 185, 97, 222, 150, 151, 152, 153)
    def accept(self) -> None:
        """sched_yield, sigaltstack, setpriority, sched_setaffinity, and mlock and its kin."""

    @serves(221, 422)
    def futex(self, _: int, operation: int) -> None:
        if operation & 127 != FUTEX_WAKE:
            raise Unserved("waits on a lock")

    @serves(20, 65, 207, 232)
    def getpid(self) -> int:
        return PID

    @serves(64)
    def getppid(self) -> int:
        return PID + 1

    @serves(24, 49)
    def getuid(self) -> int:
        return os.getuid()

    @serves(47, 50)
    def getgid(self) -> int:
        return os.getgid()

    @serves(359)
    def getrandom(self, address: int, size: int) -> int:
        return self._memory.give(address, self.random(size))

    @serves(122)
    def uname(self, address: int) -> None:
        self._memory.pack(address, "65s" * 6, b"Linux", b"604e", b"6.1.0", b"#1", b"ppc", b"")

    @serves(116)
    def sysinfo(self, address: int) -> None:
        self._memory.pack(address, "I12xII16xH10xI8x", self._machine.nanoseconds() // 10**9, RAM, RAM, 1, 1)

    @serves(223)
    def sched_getaffinity(self, _: int, size: int, address: int) -> int:
        self._memory.pack(address, "I", 1)  # one processor
        return 4

    @serves(190)
    def getrlimit(self, resource: int, address: int) -> None:
        self._memory.pack(address, "2I", *[self._limits.get(resource, 2**32 - 1)] * 2)

    @serves(325)
    def prlimit(self, _: int, resource: int, new: int, address: int) -> None:
        self._memory.pack(address, "2Q", *[self._limits.get(resource, 2**64 - 1)] * 2)

    @serves(13)
    def time(self, address: int) -> int:
        seconds, _ = self._now(0)
        self._memory.pack(address, "I", seconds)
        return seconds

    @serves(78)
    def gettimeofday(self, address: int, zone: int) -> None:
        seconds, nanoseconds = self._now(0)
        self._memory.pack(address, "2I", seconds, nanoseconds // 1000)
        self._memory.pack(zone, "8x")

    @serves(246)
    def clock_gettime(self, clock: int, address: int) -> None:
        self._memory.pack(address, "2I", *self._now(clock))

    @serves(403)
    def clock_gettime64(self, clock: int, address: int) -> None:
        self._memory.pack(address, "2Q", *self._now(clock))

    @serves(406)
    def clock_getres64(self, _: int, address: int) -> None:
        self._memory.pack(address, "2Q", 0, 1)

    @serves(43)
    def times(self, address: int) -> int:
        self._memory.pack(address, "I12x", self._machine.cpu_nanoseconds() // 10**7)
        return self._machine.nanoseconds() // 10**7 + 1

    @serves(77)
    def getrusage(self, of_children: int, address: int) -> None:
        if of_children == 2**32 - 1:
            self._memory.pack(address, "72x")
            return
        seconds, microseconds = divmod(self._machine.cpu_nanoseconds() // 1000, 10**6)
        self._memory.pack(address, "2I8xI52x", seconds, microseconds, self._memory.peak() // 1024)

    def _now(self, clock: int) -> tuple[int, int]:
        if clock in CPU_CLOCKS:
            return divmod(self._machine.cpu_nanoseconds(), 10**9)
        return divmod(EPOCH * 10**9 + self._machine.nanoseconds(), 10**9)
