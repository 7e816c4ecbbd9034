"""The agent, assembled: as a program, on a disk, and in the ROM that boots an emulator."""

import binascii
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from retrobench.harness.system import cache
from retrobench.targets import m6809
from retrobench.targets.coco import agent as agent_package
from retrobench.targets.coco import contract
from retrobench.targets.coco.agent import counting, protocol
from retrobench.targets.coco.link import disk
from retrobench.targets.m6809 import decb

HERE = Path(__file__).parent
Baud = Literal[38400, 57600, 115200]
BECKER = 0  # in place of a baud rate
AUTOEXEC = b'10 LOADM"AGENT":EXEC\r'

ROM = range(0x8000, 0x10000)
SWI = 0x3F

CONSTANTS = {
    "AGENT": contract.AGENT.start,
    "AGENT_END": contract.AGENT.stop,
    "RAM": contract.RAM.start,
    "RAM_END": contract.RAM.stop,
    "SCREEN": contract.SCREEN.start,
    "EDGES": counting.EDGES,
    "MARK": protocol.MARK,
    "READ": protocol.READ,
    "WRITE": protocol.WRITE,
    "CLEAR": protocol.CLEAR,
    "CALL": protocol.CALL,
}


class Firmware(NamedTuple):
    image: decb.Image
    symbols: Mapping[str, int]

    @property
    def code(self) -> bytes:
        """The agent is one segment, at the start of its range."""
        return self.image.segments[0].data


def agent(baud: int) -> Firmware:
    table = [binascii.crc_hqx(bytes([index & 0xFF]), 0) for index in range(-128, 128)]
    generated = {
        "crc_high.raw": bytes(value >> 8 for value in table),
        "crc_low.raw": bytes(value & 0xFF for value in table),
    }
    return _assembled("agent.asm", {"BAUD": baud // 100}, generated)


def agent_bin(baud: int) -> bytes:
    return decb.dump(agent(baud).image)


def agent_disk(baud: int) -> bytes:
    """HDB-DOS runs AUTOEXEC.BAS at power-on."""
    return disk.write(
        [
            disk.File("AUTOEXEC.BAS", AUTOEXEC, disk.BASIC, text=True),
            disk.File("AGENT.BIN", agent_bin(baud), disk.MACHINE_CODE),
        ]
    )


def boot_rom(baud: int, *, model: int, pal: bool, cartridge: bool) -> bytes:
    """All of $8000-$FFFF, from which each machine's ROM files are cut."""
    defines = {"MODEL": model, "PAL": int(pal), "CARTRIDGE": int(cartridge)}
    return as_rom(_assembled("boot.asm", defines, {"agent.raw": agent(baud).code}).image)


def as_rom(image: decb.Image) -> bytes:
    rom = bytearray([SWI]) * len(ROM)
    for address, data in image.segments:
        rom[address - ROM.start : address - ROM.start + len(data)] = data
    return bytes(rom)


def _assembled(name: str, defines: Mapping[str, int], generated: Mapping[str, bytes]) -> Firmware:
    defines = {**CONSTANTS, **defines}

    def fill(folder: Path) -> None:
        from retrobench.targets.m6809.assembler import assemble  # most runs start sooner without it

        assembly = assemble(HERE / name, defines=defines, generated=generated)
        (folder / "built").write_bytes(pickle.dumps(Firmware(assembly.image, dict(assembly.symbols))))

    key = [name, repr((defines, generated)), cache.code_of(agent_package), cache.code_of(m6809)]
    firmware: Firmware = pickle.loads((cache.cached(key, fill) / "built").read_bytes())
    return firmware
