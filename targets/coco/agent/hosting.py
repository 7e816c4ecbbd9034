"""From what the scout saw: where the agent can live, and how the runner must treat the job."""

from collections.abc import Iterator
from typing import NamedTuple

from retrobench.targets.coco.agent import firmware, runner
from retrobench.targets.coco.agent.counting import Expected, NoCount
from retrobench.targets.coco.agent.identify import Identity
from retrobench.targets.coco.agent.memory import PAGE, pages_of
from retrobench.targets.coco.agent.resident import BLOCK, Resident
from retrobench.targets.coco.agent.runner import ALL_RAM, CALLS, ROM_MAP, Poke, Shape
from retrobench.targets.coco.agent.scout import Scouted, cannot
from retrobench.targets.coco.machine import Script

LOW_RAM = range(0x0600, 0x8000)
UPPER_RAM = (range(0xC100, 0xFE00), range(0x8000, 0xA000))  # clear of the ROM's entries, which it patches
INTERRUPT_PORTS = (*range(0xFF00, 0xFF20), *range(0xFF92, 0xFF96))  # PIA 0's and the GIME's
VIDEO_PORTS = (0xFF90, *range(0xFF98, 0xFFA0), *range(0xFFB0, 0xFFC0))
FIELD_IRQ = 0x01  # in PIA 0's control register B
FIFTY_HERTZ = 0x08  # in $FF98


class Hosting(NamedTuple):
    agent: range  # where it lives, with the keys and the text
    shape: Shape
    settings: list[Poke]  # before the job
    control: tuple[int, int]  # PIA 0's registers at entry
    all_ram: bool
    keys: bytes
    room_for_text: int
    expected: Expected | None


def plan(seen: Scouted, script: Script, resident: Resident, has_basic: bool, is_pal: bool) -> Hosting:
    """Raises if the agent cannot host the job."""
    identity, before, after = resident.identity, seen.before, seen.after
    calls = {} if seen.blind else seen.returned.rom_calls
    covers_rom = has_basic and "POLCAT" in calls  # BASIC's POLCAT has no hook, so RAM must take its place
    _refuse_the_impossible(seen, script, identity, covers_rom)
    keys = script.keys.replace("\r\n", "\r").replace("\n", "\r").encode() if calls else b""
    room = max(calls.get("CHROUT", 0), CALLS) if calls else 0
    agent = _choose_place(seen, firmware.SIZE + len(keys) + room, resident)
    all_ram = before.all_ram or covers_rom or agent.stop > LOW_RAM.stop
    if seen.blind and not _uses_upper_ram(seen, resident.base):
        all_ram = False  # an earlier job may have overwritten a copy of BASIC in RAM

    needs_interrupts = seen.waits or any(port in seen.ports for port in INTERRUPT_PORTS)
    in_the_way = seen.uses_6309 or seen.clock_changes or _remaps(seen, agent) or _remaps(seen, range(1))
    handler = bool(seen.blind) or needs_interrupts or not in_the_way
    expected = Expected(
        slow=(seen.returned.cycles or 0) - seen.fast_cycles,
        fast=seen.fast_cycles,
        all_taken=handler and not (seen.masks_irq or needs_interrupts) and before.control == (0x34, 0x35),
        waits=seen.waits,
        native=seen.uses_6309,
        stops_in_polcat=seen.stops_in_polcat,
    )
    shape = Shape(
        blind=bool(seen.blind),
        keep_timer=seen.uses_timer,
        console=bool(calls),
        entry_fast=before.fast,
        count_fast=before.fast or seen.clock_changes > 0,
        entry_native=before.native,
        end_native=after.native,
        end_fast=after.fast,
        end_swi=seen.swi,
        tidy=tidy(identity, is_pal if seen.blind or seen.wrote(*VIDEO_PORTS) else None),
    )
    return Hosting(
        agent,
        shape,
        settings=[*(before.gime() if identity.is_coco3 else []), (ALL_RAM if all_ram else ROM_MAP, 0)],
        control=(before.control[0], before.control[1] & (0xFF if handler else ~FIELD_IRQ)),
        all_ram=all_ram,
        keys=keys,
        room_for_text=room,
        expected=None if seen.blind else expected,
    )


def _refuse_the_impossible(seen: Scouted, script: Script, identity: Identity, covers_rom: bool) -> None:
    if seen.blind and (script.keys or script.until is not None):
        raise cannot(f"type keys or stop part-way in a program that cannot be tried first: {seen.blind}")
    if seen.blind and seen.clock_changes:
        raise cannot(f"count a program that changes the clock and cannot be tried first: {seen.blind}")
    if script.keys and 0xFF00 in seen.ports:
        raise cannot("press the keys of a program that scans the keyboard itself")
    if identity.ram_kb < 64 and _uses_upper_ram(seen, 0):
        raise cannot("give it RAM above $7FFF, since this CoCo has only 32K")
    if not identity.is_coco3 and (seen.wrote(0xFFD9) or seen.after.fast):
        raise cannot("count at a CoCo 1 or 2's fast clock, which stops the video that it counts by")
    if (seen.swi or seen.returned.rom_calls) and not seen.after.shows_usual_ram(0):
        raise cannot("reach its vectors, since the program maps out the first 8K")
    if covers_rom and (identity.ram_kb < 64 or seen.wrote(ROM_MAP)):
        raise cannot("stand in for POLCAT while BASIC's ROM is mapped in")


def _uses_upper_ram(seen: Scouted, base: int) -> bool:
    return any(page * PAGE >= base + LOW_RAM.stop for page in seen.pages)


def _places(size: int, upper: bool) -> Iterator[range]:
    """Home, and then from the top down, which is where programs are least likely to grow."""
    if firmware.HOME + size <= firmware.DISPLAY:
        yield firmware.extent(firmware.HOME)
    for area in (LOW_RAM, *(UPPER_RAM if upper else ())):
        for address in range((area.stop - size) // PAGE * PAGE, area.start - 1, -PAGE):
            if address != firmware.HOME:
                yield firmware.extent(address, size)


def _choose_place(seen: Scouted, size: int, resident: Resident) -> range:
    """Best is one that the job never maps out, so that interrupts can reach it; then home; then to stay."""
    upper = resident.identity.ram_kb >= 64 and not seen.blind and not seen.wrote(ROM_MAP)
    choices = []
    for span in _places(size, upper):
        free = seen.pages.isdisjoint(pages_of(resident.base + span.start, len(span)))
        slots = _slots(span)
        if free and all(chips.shows_usual_ram(slot) for chips in (seen.before, seen.after) for slot in slots):
            choices.append(span)
    if not choices:
        raise cannot(f"host it, for want of {size:,} bytes in a row that it leaves alone and mapped in")
    return min(
        choices,
        key=lambda span: (_remaps(seen, span), span.start != firmware.HOME, span.start != resident.address),
    )


def tidy(identity: Identity, is_pal: bool | None = None) -> tuple[Poke, ...]:
    """What puts the machine back in order: given `is_pal`, a CoCo 3's video too."""
    if not identity.is_coco3:
        return (0xFFD6, 0), (0xFFD8, 0), (ALL_RAM if identity.ram_kb >= 64 else ROM_MAP, 0)
    video = []
    if is_pal is not None:  # as BASIC has it for 32 columns, with dark letters on green
        video = [
            *enumerate([FIFTY_HERTZ * is_pal, 0, 0, 0, 0x0F, 0xE0, 0, 0], 0xFF98),
            (0xFFBC, 0),
            (0xFFBD, 18),
        ]
    return *runner.GIME_AT_REST, (ALL_RAM, 0), *video


def require_steady_video(seen: Scouted, is_pal: bool) -> None:
    if seen.wrote(0xFF98) and bool(seen.after.registers[0x98] & FIFTY_HERTZ) != is_pal:
        raise NoCount("it changes between 50 and 60 fields a second")
    if seen.may_change_clock:
        raise NoCount(f"it names a port that sets the clock, and could not be tried first: {seen.blind}")
    if seen.returned.spoiled:
        raise NoCount("the simulator finds that no count of it would hold")


def _slots(span: range) -> range:
    return range(span.start // BLOCK, (span.stop - 1) // BLOCK + 1)


def _remaps(seen: Scouted, span: range) -> bool:
    """Might the job map these addresses out for a while?"""
    registers = [0xFFA0 + task + slot for slot in _slots(span) for task in (0, 8)]
    return seen.wrote(*registers) or (seen.wrote(0xFF91) and span.stop > BLOCK)
