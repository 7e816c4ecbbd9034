"""From what the processor noticed to sentences."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from retrobench.targets.coco.simulation import basic, hardware
from retrobench.targets.coco.simulation.crashes import device_name
from retrobench.targets.m6809.simulator import state

if TYPE_CHECKING:
    from retrobench.targets.coco.simulation.machine import SimulatedMachine

MOST_OF_A_KIND = 3
_WORDS = {
    state.READ_UNSET: "reads {place}, which nothing has set",
    state.READ_UNKNOWN: "reads ${address:04X} in BASIC's ROM, which the simulator does not have",
    state.READ_EXPOSED: "reads {place}, which was below S, where interrupts overwrite data",
    state.WROTE_ROM: "writes ${address:04X} in the ROM, to no effect. For RAM there, write to $FFDF",
    state.BAD_STACK: "leaves S at ${address:04X}, where an interrupt cannot save the registers",
    state.WRONG_PAGE: "uses the direct page with DP at ${page:02X}, but setdp says ${assumed:02X}",
    hardware.READ_WRITE_ONLY: "reads ${address:04X}, which is write-only: a real CoCo gives another value",
    hardware.WROTE_NO_DEVICE: "writes ${address:04X}, in {device}, which this machine does not have",
    hardware.UNEVEN_CLOCK: "writes $FFD7, which sets the speed unevenly. That is not simulated",
    hardware.NO_VIDEO: "writes $FFD9, which sets the speed to 1.79 MHz: a CoCo 1 or 2 loses its picture",
    hardware.BASIC_GONE: "is interrupted with BASIC's handler mapped out, and under BASIC would crash",
}
_GUESSES = (state.READ_UNSET, state.READ_UNKNOWN, state.READ_EXPOSED, hardware.READ_WRITE_ONLY)
_ONCE = (state.WRONG_PAGE, hardware.BASIC_GONE)
_SPOILERS = (state.BAD_STACK, hardware.UNEVEN_CLOCK)


class Remarks(NamedTuple):
    """The first three are as in `Return`."""

    breaches: list[str]
    hints: list[str]
    spoiled: list[str]
    guesses: list[str]  # breaches that use a value which a real CoCo need not have


def remarks(machine: "SimulatedMachine", notices: Sequence[tuple[int, int, int]]) -> Remarks:
    said, program = Remarks([], [], [], []), machine.program
    if not notices:
        return said
    all_ram = bool(program and program.all_ram)
    counts: dict[tuple[int, bool], int] = defaultdict(int)
    for kind, at, address in notices:
        if (kind == hardware.BASIC_GONE and all_ram) or (
            kind == state.READ_UNKNOWN and _copied(machine, address)
        ):
            continue
        zeroed = basic.ZEROED <= address < (0xFE00 if all_ram else 0x8000)  # by the job contract
        hint = kind == state.WRONG_PAGE or (kind == state.READ_UNSET and zeroed)
        counts[kind, hint] += 1
        if counts[kind, hint] > (1 if kind in _ONCE else MOST_OF_A_KIND):
            continue
        words = _WORDS[kind].format(
            address=address,
            place=machine.describe(address) if program and program.holds(address) else f"${address:04X}",
            device=device_name(address),
            page=address >> 8,
            assumed=program.direct_pages.get(at, 0) if program else 0,
        )
        sentence = f"The instruction at {machine.describe(at)} {words}."
        (said.hints if hint else said.breaches).append(sentence)
        if kind in _SPOILERS:
            said.spoiled.append(sentence)
        elif kind in _GUESSES and not hint:
            said.guesses.append(sentence)
    return said


def _copied(machine: "SimulatedMachine", address: int) -> bool:
    """Has this byte of the ROM been copied to the RAM beneath it, as programs do to run BASIC in 64K?"""
    cell = machine.hardware.ram - 0x10000 + address
    used = machine.cpu.physical(cell, 1, 8)[0] << 8 & state.USED
    return bool(used) and machine.cpu.physical(cell, 1)[0] == basic.FILLER
