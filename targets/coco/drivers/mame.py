"""The `mame` driver."""

import errno
import logging
import socket
import time
from functools import cache
from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from retrobench.harness.errors import Unreachable
from retrobench.harness.system import process
from retrobench.targets.coco.agent import firmware
from retrobench.targets.coco.agent.clocks import MARK_PORT
from retrobench.targets.coco.agent.counting import LINE
from retrobench.targets.coco.agent.machine import AgentMachine
from retrobench.targets.coco.agent.scout import Scouted
from retrobench.targets.coco.drivers.emulator import LOOPBACK, EmulatorDriver, EmulatorSettings, Roms
from retrobench.targets.coco.link.emulator_clocks import MameClock
from retrobench.targets.coco.link.emulator_process import START_UP

log = logging.getLogger(__name__)

BECKER_PORT = 65504  # MAME calls it before it reads any setting
QUEUE_TIMEOUT, QUEUE_NOTICE = 120, 5  # seconds

# Its name, then the files of BASIC and Extended BASIC. A wrong checksum only draws a warning.
MACHINES = {
    (1, "ntsc"): ("cocoe", "bas11.rom", "extbas10.rom"),
    (2, "ntsc"): ("coco2b", "bas13.rom", "extbas11.rom"),
    (3, "ntsc"): ("coco3", "coco3.rom"),
    (3, "pal"): ("coco3p", "coco3p.rom"),
}
MERGED_COCO_1 = ("coco", "bas12.rom", "extbas11.rom")  # where there is no cocoe, as in 0.276
DISK_ROMS = ("disk10.rom", "disk11.rom")  # which one the controller reads depends on MAME's version
WITH_6309 = "h"  # after the name of an NTSC one
USUAL_BAUD = {1: 38400, 2: 57600, 3: 115200}
BAUD_CODES = {38400: 11, 57600: 12, 115200: 13}

CONFIG = '<mameconfig version="10"><system name="{}"><input>{}</input></system></mameconfig>'
PORT = '<port tag="{}" type="CONFIG" mask="{}" defvalue="{}" value="{}"/>'


class MameSettings(EmulatorSettings):
    link: Literal["becker", "serial"] = "becker"
    baud: firmware.Baud | None = None  # left out, the model's usual rate

    @model_validator(mode="after")
    def _exists_in_mame(self) -> Self:
        if (self.model, self.video) not in MACHINES:
            raise ValueError("MAME's only PAL CoCo is the CoCo 3. Set model = 3, or use XRoar.")
        if self.cpu == "6309" and self.video == "pal":
            raise ValueError("MAME has no PAL CoCo with a 6309. Remove video, or use XRoar.")
        if self.baud and self.link != "serial":
            raise ValueError('the Becker port has no baud rate. Set link = "serial", or remove baud.')
        if self.baud == 115200 and self.model != 3:
            raise ValueError("115200 baud needs a CoCo 3's fast clock. Set model = 3, or a lower rate.")
        return self


class MameDriver(EmulatorDriver[MameSettings]):
    Settings = MameSettings
    title = "MAME"
    mistimes = ("6309",)
    version_option = "-version"
    how_to_get = "Get it with: sudo apt install mame"

    @property
    def baud(self) -> int:
        if self.settings.link == "becker":
            return firmware.BECKER
        return self.settings.baud or USUAL_BAUD[self.settings.model]

    def arguments(self, folder: Path, roms: Roms, port: int) -> list[str]:
        name, *files = MACHINES[self.settings.model, self.settings.video]
        if name == "cocoe" and not _has_machine(str(self.program), name):
            name, *files = MERGED_COCO_1
        name += WITH_6309 if self.computer.cpu == "6309" else ""
        (folder / name).mkdir()
        for file, data in zip(files, (roms.basic, roms.extended), strict=False):
            (folder / name / file).write_bytes(data)
        if roms.cartridge:
            for file in DISK_ROMS:
                (folder / name / file).write_bytes(roms.cartridge)
        if self.settings.link == "becker":
            ports, link = [PORT.format(":beckerport", 1, 0, 1)], []
        else:
            tags = [f":rs232:null_modem:RS232_{way}BAUD" for way in ("TX", "RX")]
            ports = [PORT.format(tag, 255, 7, BAUD_CODES[self.baud]) for tag in tags]
            link = ["-rs232", "null_modem", "-bitb", f"socket.{LOOPBACK}:{port}"]
        (folder / f"{name}.cfg").write_text(CONFIG.format(name, "".join(ports)))
        return [
            *[name, "-noreadconfig", "-rompath", ".", "-cfg_directory", ".", "-skip_gameinfo"],
            *["-video", "none", "-sound", "none", "-nothrottle", "-ext", "fdc" if roms.cartridge else ""],
            *["-ramsize", f"{self.computer.ram_kb}K", *link],
        ]

    def _new_clock(self, folder: Path) -> tuple[MameClock, list[str]]:
        clock = MameClock(MARK_PORT)
        return clock, clock.arguments(folder, self._held)

    def _connect(self) -> AgentMachine:
        agent = super()._connect()
        agent.drift = drift
        return agent

    def _listen(self) -> socket.socket:
        return _queue_for(BECKER_PORT) if self.settings.link == "becker" else super()._listen()


@cache
def _has_machine(program: str, name: str) -> bool:
    listed = process.run([program, "-noreadconfig", "-listfull", name], timeout=START_UP)
    return name.encode() in listed.stdout.split()


def drift(cycles: int, seen: Scouted) -> int:
    """MAME rounds the video's clock and the processor's apart, so a field's edge slips a cycle every 4 s.

    A loop that waits for the edge then turns once more or less. A change of clock may be two lines out.
    """
    return cycles // 1_000_000 + 2 + LINE * seen.waits + 2 * LINE * seen.clock_changes


def _queue_for(port: int) -> socket.socket:
    """Listening is itself the lock that all users share, and is needed only until MAME has called."""
    began, warned = time.monotonic(), False
    while True:
        try:
            return socket.create_server((LOOPBACK, port))
        except OSError as error:
            waited = time.monotonic() - began
            if error.errno != errno.EADDRINUSE or waited > QUEUE_TIMEOUT:
                raise Unreachable(
                    f"MAME's Becker port needs {LOOPBACK}:{port}, which is taken, perhaps by a DriveWire "
                    'server. Stop that, or set link = "serial" for this target in lab.toml.'
                ) from None
        if waited > QUEUE_NOTICE and not warned:
            log.warning("Waiting for port %d, which MAME needs.", port)
            warned = True
        time.sleep(0.02)
