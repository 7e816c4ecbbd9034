"""Saying why a program crashed."""

from typing import TYPE_CHECKING

from retrobench.targets.coco.simulation import basic
from retrobench.targets.coco.simulation.stand_ins import is_rom
from retrobench.targets.m6809.disassembler import LONGEST, disassemble, opcode_of
from retrobench.targets.m6809.opcodes import INDEXED_6309
from retrobench.targets.m6809.simulator import state

if TYPE_CHECKING:
    from retrobench.targets.coco.simulation.machine import SimulatedMachine

_DEVICES = [
    (range(0xFF41, 0xFF43), "the Becker port"),
    (range(0xFF40, 0xFF60), "the disk controller"),
    (range(0xFF68, 0xFF6C), "an RS-232 Pak"),
    (range(0xFF7F, 0xFF80), "a Multi-Pak"),
    (range(0xFF90, 0xFF98), "a CoCo 3's GIME"),
    (range(0xFF98, 0xFFA0), "a CoCo 3's video"),
    (range(0xFFA0, 0xFFB0), "a CoCo 3's MMU"),
    (range(0xFFB0, 0xFFC0), "a CoCo 3's palette"),
]
_LOST = "Look for a missing RTS, an unbalanced stack or a jump into data."


def device_name(address: int) -> str:
    return next((name for places, name in _DEVICES if address in places), "a cartridge's hardware")


def why_crashed(machine: "SimulatedMachine", first_instruction: int, refusal: str) -> str:
    cpu = machine.cpu
    last, _, count = cpu.last_before(cpu.instructions)
    after = f" after the instruction at {machine.describe(last)}" if count > first_instruction else ""
    if refusal:
        return f"The program {refusal}{after.replace('after', 'in', 1)}. Clear BASIC's device number at $6F."
    if cpu.stop == state.REFUSED:
        address = machine.hardware.refused
        advice = "Use coco3-sim." if address >= 0xFF90 else "Stop before it with --until, or use a real CoCo."
        return (
            f"The instruction at {machine.describe(cpu.at)} uses ${address:04X}, in {device_name(address)}, "
            f"which this machine does not have. {advice}"
        )
    if cpu.stop == state.NO_HANDLER and cpu.vector == state.TRAP_VECTOR:
        return f"The program divides by zero at {machine.describe(cpu.pc)}. Check the divisor first."
    if cpu.stop == state.NO_HANDLER:
        name, jump = ("IRQ", 0x010C) if cpu.vector == state.IRQ_VECTOR else ("FIRQ", 0x010F)
        return (
            f"An {name} comes at {machine.describe(cpu.pc)}, and its vector leads to no handler. "
            f"Keep a jump to one at ${jump:04X}, or mask interrupts with ORCC #$50."
        )
    if is_rom(machine, cpu.pc):
        routine = f" ({basic.ROUTINES[cpu.pc]})" if cpu.pc in basic.ROUTINES else ""
        return (
            f"The program enters BASIC's ROM at ${cpu.pc:04X}{routine}{after}. This target has no stand-in "
            "for that: print with CHROUT and end in RTS, or stop `lab time` before it with --until."
        )
    return f"The program stopped at {machine.describe(cpu.pc)}{after}: {_why_no_instruction(machine)}"


def _why_no_instruction(machine: "SimulatedMachine") -> str:
    cpu = machine.cpu
    if cpu.stop == state.NO_CODE:
        return f"{'that is in the I/O page' if cpu.pc >= 0xFF00 else 'nothing was loaded there'}. {_LOST}"
    code = cpu.dump(cpu.pc, LONGEST)
    opcode, on_6309 = opcode_of(code, cpu.hitachi), opcode_of(code)
    if opcode is None:
        cause = f"illegal opcode ${code[: 2 if code[0] in (0x10, 0x11) else 1].hex().upper()}"
    else:
        postbyte = code[opcode.size - (2 if opcode.mode == "bit" else 1)]
        cause = f"illegal postbyte ${postbyte:02X} after {opcode.mnemonic.upper()}"
        if opcode.mode == "indexed" and postbyte not in INDEXED_6309:
            on_6309 = None
    if on_6309 and not cpu.hitachi:
        cause += f". On a 6309 it is `{disassemble(code, cpu.pc)}`: if that is meant, use coco3-sim"
    return f"{cause}. {_LOST}"
