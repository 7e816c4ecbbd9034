"""What the XRoar and MAME drivers share."""

import contextlib
import os
import re
import shutil
import socket
import tempfile
from abc import abstractmethod
from functools import cache
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple, Self, TypeVar

from pydantic import model_validator

from retrobench.harness.errors import Unreachable
from retrobench.harness.model.settings import FilePath, Toolchain
from retrobench.harness.system import process
from retrobench.harness.system.files import expand_home
from retrobench.targets.coco import contract
from retrobench.targets.coco.agent import firmware
from retrobench.targets.coco.agent.contact import Listener
from retrobench.targets.coco.agent.machine import AgentMachine
from retrobench.targets.coco.agent.protocol import LARGEST_BLOCK, AgentLink
from retrobench.targets.coco.drivers.agent import AgentDriver
from retrobench.targets.coco.link.emulator_clocks import EmulatorClock
from retrobench.targets.coco.link.emulator_process import START_UP, EmulatorLine
from retrobench.targets.coco.settings import CocoSettings

K8 = 8192
LOOPBACK = "127.0.0.1"


class EmulatorSettings(CocoSettings):
    toolchains: list[str] = ["builtin"]
    program: str | None = None  # the emulator, where it is not on PATH under its usual name
    video: Literal["ntsc", "pal"] = "ntsc"
    rom: FilePath | None = None  # Color BASIC, or all of a CoCo 3's
    extended_rom: FilePath | None = None
    cartridge_rom: FilePath | None = None  # HDB-DOS

    @model_validator(mode="after")
    def _roms_go_together(self) -> Self:
        if self.model == 3 and self.extended_rom:
            raise ValueError("a CoCo 3 has one ROM of 32K. Give it as rom, and remove extended_rom.")
        if self.model != 3 and bool(self.rom) != bool(self.extended_rom):
            raise ValueError(
                "the agent needs Extended BASIC too. Give both rom and extended_rom, or neither."
            )
        if self.cartridge_rom and not self.rom:
            raise ValueError("cartridge_rom needs BASIC to run. Give rom too.")
        return self


E = TypeVar("E", bound=EmulatorSettings)


class Roms(NamedTuple):
    basic: bytes  # 8K at $A000, or a CoCo 3's 32K
    extended: bytes  # 8K at $8000, which a CoCo 3 ignores
    cartridge: bytes | None


class EmulatorDriver(AgentDriver[E]):
    timing = "counted"
    parallel = True

    title: ClassVar[str]  # in lower case, the program's name
    how_to_get: ClassVar[str]
    version_option: ClassVar[str]
    largest_block: ClassVar[int] = LARGEST_BLOCK

    @property
    def baud(self) -> int:
        return firmware.BECKER

    @abstractmethod
    def arguments(self, folder: Path, roms: Roms, port: int) -> list[str]:
        """Write its files into `folder`, where it will run. It must connect to `port` on this machine."""

    @abstractmethod
    def _new_clock(self, folder: Path) -> tuple[EmulatorClock, list[str]]:
        """The emulator's own clock, and the arguments that it needs."""

    def _listen(self) -> socket.socket:
        return socket.create_server((LOOPBACK, 0))

    @property
    def machine(self) -> str:
        """The keys that differ from the model's usual ones come after its name."""
        kind = self.computer
        extras = ["6309"] if kind.cpu == "6309" else []
        extras += [f"{kind.ram_kb}K"] if kind.ram_kb not in (64, 512) else []
        extras += ["1.79 MHz"] if kind.fast else []
        return " ".join([f"CoCo {kind.model}", self.settings.video.upper(), *extras, "on", self.title])

    @property
    def emulator(self) -> str:
        return f"{self.title} {_version(str(self.program), self.version_option)}, {self.computer}"

    @property
    def program(self) -> str | None:
        name = expand_home(self.settings.program or self.title.lower())
        found = shutil.which(name, path=f"{os.environ.get('PATH', os.defpath)}:/usr/games")
        return found and str(Path(found).absolute())

    def missing(self, toolchain: Toolchain) -> str | None:
        return self._not_installed() or super().missing(toolchain)

    def roms(self) -> Roms:
        """With the owner's BASIC and no HDB-DOS, the agent comes in a cartridge of its own."""
        settings = self.settings
        ours = firmware.boot_rom(
            self.baud, model=settings.model, pal=settings.video == "pal", cartridge=bool(settings.rom)
        )
        extended, basic, cartridge = ours[:K8], ours[K8 : 2 * K8], ours[2 * K8 : 3 * K8]
        if not settings.rom:
            return Roms(ours if settings.model == 3 else basic, extended, None)
        return Roms(
            _owners(settings.rom, 4 * K8 if settings.model == 3 else K8),
            _owners(settings.extended_rom, K8) if settings.extended_rom else extended,
            _owners(settings.cartridge_rom, K8) if settings.cartridge_rom else cartridge,
        )

    def _not_installed(self) -> str | None:
        if not self.program:
            return f"{self.settings.program or self.title} is not installed. {self.how_to_get}"
        if not shutil.which("setpriv"):
            return "setpriv is not installed. Get it with: sudo apt install util-linux"
        return None

    def _connect(self) -> AgentMachine:
        reason = self._not_installed()
        if reason:
            raise Unreachable(reason)
        roms = self.roms()
        # The folder can go once the CoCo is running: then not even SIGKILL leaves it behind.
        with self._listen() as listener, tempfile.TemporaryDirectory(prefix="retrobench-") as folder:
            arguments = self.arguments(Path(folder), roms, listener.getsockname()[1])
            clock, for_clock = self._new_clock(Path(folder))
            line = EmulatorLine([str(self.program), *arguments, *for_clock], Path(folder), listener)
            self._held.enter_context(contextlib.closing(line))
            clock.attach(line.pid, self._held)
        number = Listener(line, firmware.agent_disk(self.baud)).beacon(START_UP)
        if number is None:
            raise Unreachable(
                f"{self.title} started, but the agent did not. "
                "Check that cartridge_rom is HDB-DOS for this link and baud rate, or remove it."
            )
        agent = AgentMachine(AgentLink(line, number, self.largest_block), self.baud, clock, self.settings)
        if self.settings.video == "pal":  # MAME 0.251 gives its PAL CoCo 3 the field of an NTSC one
            agent.clock_hz = contract.PAL_HZ * (2 if self.settings.fast else 1)
        return agent

    def _recover(self) -> AgentMachine:
        self._held.close()
        return self._connect()


@cache
def _version(program: str, option: str) -> str:
    said = process.run([program, option], timeout=START_UP).stdout.decode(errors="replace")
    found = re.search(r"\d+\.\d[\w.]*", said)
    return found[0] if found else "of an unknown version"


def _owners(path: Path, size: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(size + 1)
    except OSError as error:
        raise Unreachable(f"{path}: {error.strerror}. Check the ROM's path in lab.toml.") from None
    if len(data) != size:
        raise Unreachable(f"{path} is not a ROM of {size} bytes. Check its key in lab.toml, and the model.")
    return data
