"""Attaching to a GDB stub like XRoar's."""

import contextlib
import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

from retrobench.targets.coco.link.emulator_clocks import XroarClock


def test_the_emulator_is_on_one_processor_only_until_its_stub_answers():
    def answer(listener):
        with listener.accept()[0] as line:
            line.recv(100)
            processors = os.sched_getaffinity(emulator.pid)
            line.sendall(b"+$OK#9a")
            line.recv(100)
        return processors

    clock = XroarClock(0xFF00)
    port = int(clock.arguments("127.0.0.1")[-1])
    with contextlib.ExitStack() as held:
        emulator = held.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE))
        listener = held.enter_context(socket.create_server(("127.0.0.1", port)))
        while_asked = held.enter_context(ThreadPoolExecutor()).submit(answer, listener)
        clock.attach(emulator.pid, held)
        assert len(while_asked.result()) == 1
        assert os.sched_getaffinity(emulator.pid) == os.sched_getaffinity(0)
