"""Exact instruction counts from QEMU's own log, for a QEMU that cannot load the plugin."""

import contextlib
import fcntl
import io
import os
import re
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# `op` lists each new block with a mark for each instruction. `in_asm` would need a disassembler, which many
# builds lack. `exec` with `nochain` gives a line each time a block runs, and `strace` shows a fork.
LOG_ITEMS = "op,exec,nochain,strace"
SLOWDOWN = 2000  # for time-outs: well above what a loop of one short block suffers
PIPE_BYTES = 1 << 20
SPAWN = re.compile(rb"\d+ (clone|v?fork|execve)")
SWITCHES = {b"bench_passes": True, b"main": False}  # as in plugin/count.c


class Trace:
    """Takes the log piece by piece. A block is known by its line: Trace 0: ADDRESS [STATE] FUNCTION."""

    def __init__(self, whole: bool) -> None:
        self._switches = {} if whole else SWITCHES
        self._counting = whole
        self._alone = True
        self._sizes: dict[bytes, int] = {}  # of every block but the switches
        self._runs: Counter[bytes] = Counter()
        self._marks = 0  # in the listing of a block that has yet to run
        self._last = b""  # the line before
        self._rest = b""  # of a line that has not ended

    def feed(self, piece: bytes) -> None:
        *lines, self._rest = (self._rest + piece).split(b"\n")
        runs = Counter(lines)
        if self._marks or not runs.keys() <= self._sizes.keys():
            for line in lines:
                self._read(line)
        elif lines:  # nearly always: known blocks and nothing else, so their order does not matter
            self._last = lines[-1]
            if self._counting:
                self._runs.update(runs)

    def log(self) -> str:
        """What the plugin would have logged."""
        blocks = (
            f"block {runs * self._sizes[line]} {_function(line).decode(errors='replace')}\n"
            for line, runs in (+self._runs).items()
        )
        return "".join(blocks) + "end\n" if self._alone else ""

    def _read(self, line: bytes) -> None:
        if line in self._sizes and not self._marks:
            self._runs[line] += self._counting
        elif line.startswith(b"Trace "):
            self._enter(line)
        elif line.startswith(b" ---- "):
            self._marks += 1
        elif line == b"OP:":  # a block that came out too large is listed again, shorter
            self._marks = 0
        elif line.startswith(b"Stopped execution") and self._last in self._sizes:  # a signal came first
            self._runs[self._last] -= self._counting
        elif SPAWN.match(line):
            self._alone = False
        self._last = line

    def _enter(self, line: bytes) -> None:
        if (function := _function(line)) in self._switches:
            self._counting = self._switches[function]
        else:
            self._sizes[line] = self._marks
            self._runs[line] += self._counting
        self._marks = 0


def _function(line: bytes) -> bytes:
    return line.partition(b"] ")[2]


@contextlib.contextmanager
def following(path: Path, trace: Trace) -> Iterator[None]:
    """Make a named pipe, and feed the trace all that is written to it meanwhile."""
    ended = threading.Event()

    def drain() -> None:
        while True:
            last_turn = ended.wait(0.002)  # a reader that waited in `read` would be woken for every line
            trace.feed(pipe.read(PIPE_BYTES) or b"")
            if last_turn:
                trace.feed(b"\n")  # an execve that works never ends its line
                return

    os.mkfifo(path)
    with io.FileIO(os.open(path, os.O_RDONLY | os.O_NONBLOCK)) as pipe, ThreadPoolExecutor(1) as reader:
        with contextlib.suppress(PermissionError):  # a smaller pipe is only slower
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        draining = reader.submit(drain)
        try:
            yield
        finally:
            ended.set()
        draining.result()
