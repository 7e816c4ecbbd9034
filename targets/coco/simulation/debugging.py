"""Showing what a program did: the trace, watched writes, and the report of a crash."""

from typing import TYPE_CHECKING, TextIO

from retrobench.harness.errors import UsageError
from retrobench.targets.coco.simulation.stand_ins import is_rom
from retrobench.targets.m6809.disassembler import LONGEST, disassemble

if TYPE_CHECKING:
    from retrobench.targets.coco.simulation.machine import SimulatedMachine

LAST_INSTRUCTIONS = 8
MOST_FRAMES = 12
LARGEST_TRACE = 4 << 30  # bytes


def instruction_at(machine: "SimulatedMachine", address: int) -> str:
    def name(target: int) -> str:
        return machine.labels.get(target) or f"${target:04X}"

    return disassemble(machine.cpu.dump(address, LONGEST), address, name)


def traced(machine: "SimulatedMachine", limit: int, file: TextIO, first_cycle: int) -> int:
    """As `cpu.run`, with a line for each instruction: the cycles before it, and the registers after it."""
    cpu, texts = machine.cpu, dict[tuple[int, bytes], str]()
    reason = 0
    while not reason and cpu.cycles < limit:
        at, cycles, count = cpu.pc, cpu.cycles, cpu.instructions
        key = (at, cpu.dump(at, LONGEST))
        if key not in texts:
            texts[key] = f"{machine.labels.get(at, ''):<16} {instruction_at(machine, at):<24}"
        reason = cpu.step()
        if cpu.cycles == cycles:
            continue
        text = (
            texts[key]
            if cpu.instructions > count
            else f"{'':<16} {'(waits)' if cpu.pc == at else '(interrupt)':<24}"
        )
        more = f" W={cpu['w']:04X}" if cpu.hitachi else ""
        file.write(
            f"{cycles - first_cycle:>10} {at:04X} {text} A={cpu['a']:02X} B={cpu['b']:02X} X={cpu['x']:04X} "
            f"Y={cpu['y']:04X} U={cpu['u']:04X} S={cpu['s']:04X} DP={cpu.dp:02X} CC={cpu['cc']:02X}{more}\n"
        )
    if file.seekable() and file.tell() > LARGEST_TRACE:
        raise UsageError("The trace has passed 4 GB. Trace less, with --call, --until or --timeout.")
    return reason


def watched_writes(machine: "SimulatedMachine", first_cycle: int) -> list[str]:
    cpu = machine.cpu
    places = {
        address: machine.describe(address)
        for address in {each for write in cpu.writes for each in write[1:3]}
    }
    lines = [
        f"cycle {cycles - first_cycle:,}: {places[at]} writes ${new:02X} to {places[address]}, "
        f"which held ${old:02X}"
        for cycles, at, address, old, new in cpu.writes
    ]
    if cpu.write_count > len(lines):
        lines.append(f"and {cpu.write_count - len(lines):,} more writes")
    return lines


def report(machine: "SimulatedMachine", first_instruction: int) -> str:
    cpu = machine.cpu

    def line(address: int) -> str:
        source = machine.program.lines.get(address, "") if machine.program else ""
        return f"  {machine.describe(address):<28} {instruction_at(machine, address):<24} {source}".rstrip()

    lines = ["Call stack, innermost first:"]
    frames = cpu.call_stack()
    for routine, site in frames[:-1][:MOST_FRAMES]:
        lines.append(f"  {machine.describe(routine)}, called from {machine.describe(site)}")
    if len(frames) > MOST_FRAMES + 1:
        lines.append(f"  ({len(frames) - MOST_FRAMES - 1} more)")
    lines.append(f"  {machine.describe(frames[-1][0])}")
    recent, count = [], cpu.instructions + 1
    for _ in range(LAST_INSTRUCTIONS):
        address, _, earlier = cpu.last_before(count - 1)
        if not first_instruction < earlier < count:
            break
        recent.append(line(address))
        count = earlier
    if recent:
        lines += ["Last instructions run, each shown once:", *reversed(recent)]
    if not is_rom(machine, cpu.pc):
        lines += ["Stopped at:", line(cpu.pc)]
    return "\n".join(lines)
