"""The agent, assembled: as a program, on a disk, and in the ROM that boots an emulator."""

import binascii
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from retrobench.targets.coco import contract
from retrobench.targets.coco.agent import protocol
from retrobench.targets.coco.link import disk
from retrobench.targets.m6809 import decb

HERE = Path(__file__).parent
Baud = Literal[38400, 57600, 115200]
BECKER = 0  # in place of a baud rate
AUTOEXEC = b'10 LOADM"AGENT":EXEC\r'

ROM = range(0x8000, 0x10000)
SWI = 0x3F

HOME = contract.AGENT.start  # where it is loaded, and returns to whenever the job allows
GLOBALS, RUNNER, SIZE = 0x600, 0x700, 0xA00  # its parts, counted from its address
DISPLAY = contract.AGENT.stop - len(contract.SCREEN)  # at home it has a screen of its own

# BASIC's CHROUT begins by calling the first. The boot ROM's POLCAT calls the second likewise.
PRINT_HOOK, POLL_HOOK = 0x0167, 0x016A

CONSTANTS = {
    "AGENT": HOME,
    "SCREEN": contract.SCREEN.start,
    "PRINT_HOOK": PRINT_HOOK,
    "POLL_HOOK": POLL_HOOK,
    **{name: getattr(protocol, name) for name in ("MARK", "READ", "WRITE", "FILL", "CALL", "POKE", "WHERE")},
}


class Firmware(NamedTuple):
    image: decb.Image
    symbols: Mapping[str, int]

    @property
    def code(self) -> bytes:
        """The agent is one segment, and so is the runner."""
        return self.image.segments[0].data


@lru_cache(maxsize=16)
def agent(baud: int, address: int = HOME) -> Firmware:
    table = [binascii.crc_hqx(bytes([index & 0xFF]), 0) for index in range(-128, 128)]
    generated = {
        "crc_high.raw": bytes(value >> 8 for value in table),
        "crc_low.raw": bytes(value & 0xFF for value in table),
    }
    defines = {
        "BAUD": baud // 100,
        "AGENT": address,
        "GLOBALS": address + GLOBALS,
        "DISPLAY": DISPLAY if address == HOME else contract.SCREEN.start,
    }
    return assembled("agent.asm", defines, generated)


def extent(address: int, size: int = SIZE) -> range:
    """The addresses that it takes up. At home they include its screen."""
    return contract.AGENT if address == HOME else range(address, address + size)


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
    return as_rom(assembled("boot.asm", defines, {"agent.raw": agent(baud).code}).image)


def as_rom(image: decb.Image) -> bytes:
    rom = bytearray([SWI]) * len(ROM)
    for address, data in image.segments:
        rom[address - ROM.start : address - ROM.start + len(data)] = data
    return bytes(rom)


def assembled(name: str, defines: Mapping[str, int], generated: Mapping[str, bytes]) -> Firmware:
    from retrobench.targets.m6809.assembler import assemble  # a lab that only lists its targets does without

    assembly = assemble(HERE / name, defines={**CONSTANTS, **defines}, generated=generated)
    return Firmware(assembly.image, assembly.symbols)
