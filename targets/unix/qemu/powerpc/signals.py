"""Signals: those that a program sends itself, its faults, and its alarm."""

import signal
import time

from .constants import LR, NEVER, PC
from .machine import PowerMachine
from .serving import PID, serves
from .stops import Killed, Unserved

DEFAULT, IGNORE = 0, 1
WANTS_DETAILS, ONE_SHOT = 4, 0x80000000
HARMLESS = (0, signal.SIGCHLD, signal.SIGCONT, signal.SIGURG, signal.SIGWINCH)
RETURN_ADDRESS = 0xFFFFF000  # where no code can be: a handler that arrives here has returned


class Signals:
    def __init__(self, machine: PowerMachine) -> None:
        self._machine, self._memory = machine, machine.memory
        self._actions: dict[int, tuple[int, ...]] = {}  # a handler, flags, a restorer and a mask of two words
        self._blocked = 0  # bit 0 is signal 1
        self._interrupted: dict[int, tuple[bytes, int]] = {}  # registers and mask, by the handler's stack
        self.pending: list[int] = []
        self._alarm = NEVER  # the cycle at which the alarm goes off
        self._interval = 0

    @property
    def deadline(self) -> int:
        """When the core must stop for the alarm. One with no handler goes off in real time, as a time-out."""
        return self._alarm if self._handler(signal.SIGALRM) > IGNORE else NEVER

    def fault(self, number: int) -> None:
        if self._handler(number) > IGNORE:
            raise Unserved(f"handles {signal.Signals(number).name}")
        raise Killed(number)

    def deliver(self) -> None:
        """Act on the first signal that is pending and not blocked."""
        number = next((each for each in self.pending if not self._blocked >> each - 1 & 1), None)
        if number is None:
            return
        self.pending.remove(number)
        if self._handler(number) == DEFAULT:
            raise Killed(number)
        if self._handler(number) == IGNORE:
            return
        handler, flags, _, low, high = self._actions[number]
        if flags & WANTS_DETAILS:
            raise Unserved("handles a signal with SA_SIGINFO")
        if flags & ONE_SHOT:
            del self._actions[number]
        r = self._machine.r
        stack = (r[1] - 256) // 16 * 16
        self._interrupted[stack] = bytes(self._machine.state), self._blocked
        self._blocked |= high << 32 | low | 1 << number - 1
        self._memory.pack(stack, "I", r[1])
        r[1], r[3], r[LR], r[PC] = stack, number, RETURN_ADDRESS, handler

    def resume(self) -> bool:
        """If a handler has just returned, go back to what it interrupted."""
        r = self._machine.r
        if r[PC] != RETURN_ADDRESS or r[1] not in self._interrupted:
            return False
        self._machine.state[:], self._blocked = self._interrupted.pop(r[1])
        return True

    def ring(self) -> None:
        self._machine.clock_uses += 3  # as good as watching it
        self._alarm = self._alarm + self._interval if self._interval else NEVER
        if signal.SIGALRM not in self.pending:
            self.pending.append(signal.SIGALRM)

    @serves(173)
    def sigaction(self, number: int, new: int, old: int) -> None:
        before = self._actions.get(number, (DEFAULT, 0, 0, 0, 0))
        if new:
            self._actions[number] = self._memory.words(new, 5)
        if number in (signal.SIGALRM, signal.SIGPIPE):  # the two that this process may really get
            signal.signal(number, signal.SIG_DFL if self._handler(number) == DEFAULT else signal.SIG_IGN)
        self._memory.pack(old, "5I", *before)

    @serves(174)
    def sigprocmask(self, how: int, new: int, old: int) -> None:
        before = self._blocked
        if new:
            low, high = self._memory.words(new, 2)
            mask = high << 32 | low
            self._blocked = {0: before | mask, 1: before & ~mask}.get(how, mask)
        self._memory.pack(old, "2I", before % 2**32, before >> 32)

    @serves(37, 208)
    def kill(self, process: int, number: int) -> None:
        if process != PID:
            raise Unserved("signals another process")
        if number not in HARMLESS or self._handler(number) > IGNORE:
            self.pending.append(number)

    @serves(250)
    def tgkill(self, _: int, thread: int, number: int) -> None:
        self.kill(thread, number)

    @serves(27)
    def alarm(self, seconds: int) -> int:
        left = self._set_alarm(seconds * 10**6, 0)
        return -(-left // 10**6)

    @serves(104)
    def setitimer(self, which: int, new: int, old: int) -> None:
        if which != signal.ITIMER_REAL:
            raise Unserved("sets a timer of CPU time")
        interval_seconds, interval, seconds, micro = self._memory.words(new, 4)
        left = self._set_alarm(seconds * 10**6 + micro, interval_seconds * 10**6 + interval)
        self._memory.pack(old, "8x2I", *divmod(left, 10**6))

    @serves(29)
    def pause(self) -> None:
        self._refuse_to_be_woken()
        signal.pause()

    @serves(162)
    def nanosleep(self, address: int) -> None:
        self._sleep(self._memory.words(address, 2))

    @serves(248)
    def clock_nanosleep(self, _: int, absolute: int, address: int) -> None:
        self._sleep(self._memory.words(address, 2), absolute)

    @serves(407)
    def clock_nanosleep64(self, _: int, absolute: int, address: int) -> None:
        self._sleep(self._memory.words(address, 4)[1::2], absolute)

    def _sleep(self, length: tuple[int, ...], absolute: int = 0) -> None:
        seconds, nanoseconds = length
        if absolute:
            raise Unserved("sleeps until a set time")
        self._refuse_to_be_woken()
        time.sleep(seconds + nanoseconds / 1e9)
        self._machine.sleep(seconds * 10**9 + nanoseconds)

    def _refuse_to_be_woken(self) -> None:
        if self.deadline != NEVER:
            raise Unserved("waits for its alarm")

    def _set_alarm(self, microseconds: int, interval: int) -> int:
        """Gives the microseconds that the last one had left."""
        now, hertz = self._machine.cycles(), self._machine.hertz
        left = 0 if self._alarm == NEVER else max(0, self._alarm - now) * 10**6 // hertz
        self._alarm = now + microseconds * hertz // 10**6 if microseconds else NEVER
        self._interval = interval * hertz // 10**6
        signal.setitimer(signal.ITIMER_REAL, microseconds / 1e6)
        return left

    def _handler(self, number: int) -> int:
        return self._actions[number][0] if number in self._actions else DEFAULT
