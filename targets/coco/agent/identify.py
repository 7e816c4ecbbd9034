"""Asking a CoCo what it is."""

from typing import NamedTuple

from retrobench.harness.errors import Unreachable
from retrobench.targets.coco.agent import firmware, protocol
from retrobench.targets.coco.agent.protocol import AgentLink
from retrobench.targets.coco.agent.runner import ALL_RAM, GIME_AT_REST, ROM_MAP
from retrobench.targets.coco.machine import Computer
from retrobench.targets.coco.settings import CocoSettings
from retrobench.targets.coco.simulation import basic

# LDD #$FFFF, CLRD, STB to an address, RTS. A 6809 takes CLRD for CLRA, and so leaves B.
CPU_TEST = "ccffff 104f f7{:04x} 39"


class WrongAgent(Unreachable):
    """An agent answers, but its code is not the one expected."""


class Identity(NamedTuple):
    is_coco3: bool  # a CoCo 1 cannot be told from a CoCo 2
    cpu: str
    ram_kb: int

    def __str__(self) -> str:
        return f"{self.ram_kb}K CoCo {'3' if self.is_coco3 else '1 or 2'} with a {self.cpu}"


def find_agent(link: AgentLink, baud: int) -> int | None:
    """Its address, if it is this version's and for this rate. An earlier run may have moved it."""
    address = int.from_bytes(link.read(protocol.WHERE, 2))
    if address & 0xFF or not 0 < address <= 0xFE00 - firmware.SIZE:
        return None
    code = firmware.agent(baud, address).code
    return address if link.read(address, len(code)) == code else None


def identify(link: AgentLink, agent: int) -> Identity:
    """This leaves the memory map as the agent keeps it: all RAM, and on a CoCo 3 with the MMU on."""
    is_coco3 = link.read(0xFFFC, 1) == b"\xfe"  # only there does NMI lead to page $FE
    spare = agent + firmware.RUNNER
    link.write(spare, bytes.fromhex(CPU_TEST.format(spare)))
    link.call(spare)
    cpu = "6809" if link.read(spare, 1) == b"\xff" else "6309"
    return Identity(is_coco3, cpu, _coco3_ram(link, agent) if is_coco3 else _ram(link, agent))


def computer_of(found: Identity, keys: CocoSettings) -> Computer:
    """For the simulator. Refuses a machine that is too small, or is not what lab.toml says."""
    if found.ram_kb < 32:
        raise Unreachable("this CoCo has 16K of RAM, and the cable is sound. Use one with at least 32K.")
    wrong = {
        "model": "model" in keys.model_fields_set and found.is_coco3 != (keys.model == 3),
        "cpu": keys.cpu not in (None, found.cpu),
        "ram_kb": keys.ram_kb not in (None, found.ram_kb),
    }
    for key, differs in wrong.items():
        if differs:
            raise Unreachable(
                f"this is a {found}, but lab.toml gives it {key} = {getattr(keys, key)}. Correct that key."
            )
    model = 3 if found.is_coco3 else min(keys.model, 2)
    return Computer(model, found.cpu, max(found.ram_kb, 64), keys.fast)


def has_basic(link: AgentLink, found: Identity, agent: int) -> bool:
    """Or is its ROM the project's own? From upper RAM the agent cannot look, and takes it to be BASIC."""
    if agent >= 0x8000:
        return True
    link.poke(ROM_MAP, 0)
    polcat = link.read(basic.POLCAT, 3)
    link.poke(ALL_RAM if found.ram_kb >= 64 else ROM_MAP, 0)
    return polcat != b"\xbd" + firmware.POLL_HOOK.to_bytes(2)


def _ram(link: AgentLink, agent: int) -> int:
    """Memory that is absent holds nothing, or mirrors what is lower down. Each byte is put back."""
    if agent + firmware.SIZE > 0x8000:
        return 64
    if agent == firmware.HOME and not _apart(link, [0x3FFF, 0x7FFF]):  # else an earlier run has looked
        return 16
    link.poke(ALL_RAM, 0)
    if _apart(link, [0x03FF, 0x83FF]):
        return 64
    link.poke(ROM_MAP, 0)
    return 32


def _coco3_ram(link: AgentLink, agent: int) -> int:
    """With 128K, block $00 is block $30."""
    for port, value in [*GIME_AT_REST, (ALL_RAM, 0)]:
        link.poke(port, value)
    slots = (5, 6) if agent < 0x8000 else (1, 2)
    for slot, block in zip(slots, (0x00, 0x30), strict=True):
        link.poke(0xFFA0 + slot, block)
    large = _apart(link, [slot << 13 for slot in slots])
    for slot in slots:
        link.poke(0xFFA0 + slot, 0x38 + slot)
    return 512 if large else 128


def _apart(link: AgentLink, addresses: list[int]) -> bool:
    """Does each hold a byte of its own? One bad bit does not make it absent."""
    before = [link.read(address, 1)[0] for address in addresses]
    values = [0x0F, 0x33]
    for address, value in zip(addresses, values, strict=True):
        link.poke(address, value)
    after = [link.read(address, 1)[0] for address in addresses]
    for address, value in zip(addresses, before, strict=True):
        link.poke(address, value)
    return all((got ^ value).bit_count() <= 1 for got, value in zip(after, values, strict=True))
