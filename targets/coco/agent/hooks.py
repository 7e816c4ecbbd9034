"""The jumps that lead from a CoCo's interrupts, and from two of BASIC's routines, into the runner."""

from collections.abc import Mapping

from retrobench.targets.coco.agent.firmware import POLL_HOOK, PRINT_HOOK, SWI
from retrobench.targets.coco.agent.hosting import Hosting
from retrobench.targets.coco.agent.memory import PAGE
from retrobench.targets.coco.agent.resident import Resident
from retrobench.targets.coco.agent.scout import Scouted
from retrobench.targets.coco.contract import SCREEN
from retrobench.targets.coco.simulation import basic

JMP, JSR = b"\x7e", b"\xbd"
VECTORS = range(0x0100, 0x0112, 3)  # for SWI3, SWI2, SWI, NMI, IRQ and FIRQ
SWI_VECTOR, IRQ_VECTOR = 0x0106, 0x010C
COCO_3_VECTORS = range(0xFEEE, 0xFF00, 3)  # which lead on to those


def vectors(symbols: Mapping[str, int], is_coco3: bool) -> dict[int, bytes]:
    jumps = {address: JMP + symbols["on_trap"].to_bytes(2) for address in VECTORS}
    jumps[IRQ_VECTOR] = JMP + symbols["on_irq"].to_bytes(2)
    if is_coco3:
        jumps |= {address: basic.tables(3)[address] for address in COCO_3_VECTORS}
    return jumps


def console(symbols: Mapping[str, int], in_ram: bool) -> dict[int, bytes]:
    """With `in_ram`, also the entries of CHROUT and POLCAT, for when RAM is mapped in place of the ROM."""
    jumps = {PRINT_HOOK: JMP + symbols["on_print"].to_bytes(2) + JMP + symbols["on_poll"].to_bytes(2)}
    if in_ram:
        jumps[0xA000] = basic.words(basic.POLCAT, basic.CHROUT)
        jumps[basic.CHROUT] = JSR + PRINT_HOOK.to_bytes(2)
        jumps[basic.POLCAT] = jumps[basic.OLD_POLCAT] = JSR + POLL_HOOK.to_bytes(2)
    return jumps


def for_job(resident: Resident, seen: Scouted, how: Hosting, fresh: bytes) -> dict[int, bytes]:
    """A vector that the job has set for itself, and that so differs from `fresh` memory, stays as it is."""
    base, symbols = resident.base, resident.runner(how.shape).symbols
    jumps = vectors(symbols, resident.identity.is_coco3)
    trap_is_free = resident.trap < SCREEN.start and (base + resident.trap) // PAGE not in seen.pages
    if resident.identity.cpu == "6309" and trap_is_free:
        jumps[resident.trap] = jumps[SWI_VECTOR]
    for address in list(jumps):
        vector = slice(base + address, base + address + 3)
        if seen.image[vector] != fresh[vector]:
            del jumps[address]
    if how.shape.console:
        jumps |= console(symbols, in_ram=how.all_ram)
    patches = joined(jumps, base)
    if seen.breakpoint is not None:
        patches[seen.breakpoint] = bytes([SWI])
    return patches


def joined(patches: Mapping[int, bytes], base: int) -> dict[int, bytes]:
    """By physical address, with neighbours made one, which saves requests."""
    runs: dict[int, bytes] = {}
    start = end = -1
    for address, data in sorted(patches.items()):
        if address != end:
            start = base + address
        runs[start] = runs.get(start, b"") + data
        end = address + len(data)
    return runs
