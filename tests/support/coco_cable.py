"""MAME's emulated serial socket behind a pty: to the `coco` driver, a USB adapter with a CoCo on it.

A busy machine may hold MAME up at any moment, which no real CoCo does. So the driver's time-outs go by the
cable's clock, which runs only while MAME does and the cable listens.
"""

import contextlib
import os
import random
import select
import socket
import subprocess
import tempfile
import threading
import time
import tty
from pathlib import Path
from unittest import mock

from retrobench.targets.coco.drivers.emulator import LOOPBACK
from retrobench.targets.coco.drivers.mame import USUAL_BAUD, MameDriver, MameSettings
from retrobench.targets.coco.link.emulator_process import cpu_time_of, running
from retrobench.targets.coco.link.line import SerialLine
from tests.support.tools import need

MODELS = {baud: model for model, baud in USUAL_BAUD.items()}
LOOK = 0.05  # seconds between looks at MAME, at the most
WALL_SHARE = 0.05  # of the wall clock in the cable's, so that a dead MAME times out too
TURNAROUND = 0.01  # seconds of MAME's CPU time, in which its CoCo surely gets from sending to listening


class Cable:
    """`to_coco` and `to_host` may be replaced by functions that damage the bytes.

    Creating the file `switch` turns the CoCo off and on."""

    def __init__(self, folder, baud, rom, real_time):
        self.to_coco = self.to_host = lambda data: data
        self.switch = folder / "switch"
        self.starts = 0
        self._listened = 0.0
        self.stopping = threading.Event()
        self._folder, self._rom, self._real_time = folder, rom, real_time
        self._mame = MameDriver("mame", MameSettings(driver="mame", model=MODELS[baud], link="serial"))
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.port = os.ttyname(self._slave)

    def now(self):
        return self._listened + WALL_SHARE * time.monotonic()

    def after_turnaround(self, data):
        """For `to_coco`. If MAME is held up just after a byte, a reply would come in no time at all."""
        until = self._cpu_time() + TURNAROUND
        while self._cpu_time() < until and self._child.poll() is None:
            time.sleep(0.002)
        return data

    def _cpu_time(self):
        return cpu_time_of(self._child.pid)

    def run(self, ready):
        try:
            while not self.stopping.is_set():
                with self._switched_on() as coco:
                    self.starts += 1
                    self.switch.unlink(missing_ok=True)
                    self._relay(coco, ready)
        finally:
            os.close(self._master)
            os.close(self._slave)

    @contextlib.contextmanager
    def _switched_on(self):
        home = Path(tempfile.mkdtemp(dir=self._folder))
        roms = self._mame.roms()
        with socket.create_server((LOOPBACK, 0)) as listener:
            roms = roms._replace(basic=self._rom or roms.basic)
            argv = [self._mame.program, *self._mame.arguments(home, roms, listener.getsockname()[1])]
            if self._real_time:
                # Else MAME runs four fields at a time while the picture stands still.
                argv[argv.index("-nothrottle")] = "-autoframeskip"
            listener.settimeout(120)
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            with running(argv, home, **quiet) as self._child, listener.accept()[0] as coco:
                coco.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                yield coco

    def _relay(self, coco, ready):
        while not (self.stopping.is_set() or self.switch.exists()):
            before = self._cpu_time()
            readable = select.select([coco, self._master], [], [], LOOK)[0]
            self._listened += min(self._cpu_time() - before, LOOK)
            if self._master in readable:
                coco.sendall(self.to_coco(os.read(self._master, 4096)))
            if coco in readable:
                with contextlib.suppress(BlockingIOError):  # nobody is reading, so the bytes are lost
                    os.write(self._master, self.to_host(coco.recv(4096)))
                ready.set()


@contextlib.contextmanager
def mame_on_a_pty(baud=57600, rom=None, real_time=False):
    """Without `rom`, the CoCo starts the agent by itself."""
    need("mame")
    with tempfile.TemporaryDirectory() as folder:
        cable, ready = Cable(Path(folder), baud, rom, real_time), threading.Event()
        thread = threading.Thread(target=cable.run, args=[ready], daemon=True)
        thread.start()
        try:
            assert ready.wait(120), "MAME's CoCo said nothing"
            with mock.patch.object(SerialLine, "now", cable.now):
                yield cable
        finally:
            cable.stopping.set()
            thread.join()


def noise(seed, rate):
    """A function that drops, changes or adds a byte at about this share of the bytes."""
    rng = random.Random(seed)

    def damage(byte):
        return rng.choice([[], [byte ^ rng.randrange(1, 256)], [rng.randrange(256), byte]])

    return lambda data: bytes(
        out for byte in data for out in (damage(byte) if rng.random() < rate else [byte])
    )
