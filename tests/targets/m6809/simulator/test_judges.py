"""The simulator beside MAME and XRoar, step by step. docs/simulator.md lists the differences."""

import re
from collections import deque
from itertools import pairwise

import pytest

from retrobench.harness.system import process
from retrobench.targets.m6809.disassembler import opcode_of
from retrobench.targets.m6809.opcodes import Opcode
from tests.support.departures import XROAR_EXTRA_CYCLES
from tests.support.exerciser import ROM, Exerciser, Exerciser6309
from tests.support.tools import need

pytestmark = pytest.mark.emulator

REGISTERS = ("cc", "a", "b", "dp", "x", "y", "u", "s")
TRAP = Opcode("illegal", "inherent", 0x15, 1, 0, 0)
XROAR_TICKS = 16  # in a cycle


@pytest.fixture(scope="module")
def exerciser():
    return Exerciser(rounds=16)


def registers_of(exerciser):
    return (*REGISTERS, "w") if exerciser.hitachi else REGISTERS


def write_roms(exerciser, folder):
    folder.mkdir()
    (folder / "extbas11.rom").write_bytes(exerciser.rom[:0x2000])
    (folder / "bas13.rom").write_bytes(exerciser.rom[0x2000:])
    return folder


def mame_trace(exerciser, folder):
    """Each instruction's address, the registers after it, and its cycles."""
    machine, fields = (
        "coco2bh" if exerciser.hitachi else "coco2b",
        ["pc", "totalcycles", *registers_of(exerciser)],
    )
    write_roms(exerciser, folder / machine)
    log = f'tracelog "{"%X " * len(fields)}",{",".join(fields)}'
    commands = [f"trace trace.txt,maincpu,noloop,{{{log}}}", f"bp {exerciser.end:x},1,{{trace off;exit}}"]
    (folder / "trace.lua").write_text("\n".join(f"manager.machine.debugger:command('{c}')" for c in commands))
    options = (
        f"{machine} -noreadconfig -rompath . -video none -sound none -nothrottle -skip_gameinfo -debug "
        "-debugger none -autoboot_script trace.lua -autoboot_delay 0 -seconds_to_run 2"
    )
    process.run(
        [need("mame"), *options.split(), "-ext", ""], cwd=folder, env={"HOME": str(folder)}, timeout=300
    )
    lines = (folder / "trace.txt").read_text().splitlines()
    lines = [line for line in lines if line.strip() and "(interrupted" not in line]
    rows = [[int(field, 16) for field in line.split()[: len(fields)]] for line in lines]
    return [(before[0], after[2:], after[1] - before[1]) for before, after in pairwise(rows)]


def xroar_trace(exerciser, folder):
    options = (
        "-no-c -ui null -ao null -no-ratelimit -machine coco2bus -bas ./bas13.rom -extbas ./extbas11.rom "
        "-no-machine-cart -trace -trace-timing "
        + ("-machine-cpu 6309 -timeout 1.5" if exerciser.hitachi else "-timeout 1.1")
    )
    done = process.run([need("xroar"), *options.split()], cwd=folder, env={"HOME": str(folder)}, timeout=300)
    trace = []
    for line in done.stdout.decode().splitlines():
        fields = dict(re.findall(r"(\w+)=(\w+)", line))
        if line.startswith(f"{exerciser.end:04x}|"):
            break
        cycles = int(fields.get("dt", 0)) // XROAR_TICKS
        if "cc" in fields:
            fields["w"] = fields.get("e", "") + fields.get("f", "")
            registers = [int(fields[name], 16) for name in registers_of(exerciser)]
            trace.append((int(line[:4], 16), registers, cycles))
        elif trace and "dt" in fields:  # the fetch of a vector has a line of its own
            trace[-1] = (*trace[-1][:2], trace[-1][2] + cycles)
    return trace


def differences(exerciser, trace):
    """What the judge does otherwise: (mnemonic, "cycles", how many more) or (mnemonic, register, bits)."""
    cpu, found, codes, postbytes = exerciser.simulator(), set(), {TRAP.code}, set()
    recent = deque(maxlen=4)
    for address, registers, cycles in trace:
        if cpu.pc != address:  # XRoar gives a trap no line of its own
            codes.add((opcode_of(cpu.dump(cpu.pc, 2)) or TRAP).code)
            cpu.step()
        assert cpu.pc == address
        before = cpu.cycles
        code = cpu.dump(address, 5)
        opcode = opcode_of(code) or TRAP
        assert not cpu.step()
        cpu.waiting = 0  # the judge has an interrupt waiting
        recent.append(opcode.mnemonic)
        name = "stbt" if recent[0] == "stbt" else opcode.mnemonic  # this loads what that one stored
        codes.add(opcode.code)
        if opcode.mode == "indexed":
            postbytes.add(code[opcode.size - 1])
        if extra := cycles - (cpu.cycles - before):
            found.add((name, "cycles", extra))
        for register, theirs in zip(registers_of(exerciser), registers, strict=True):
            if bits := cpu[register] ^ theirs:
                # The boot code meets the registers of a reset; after CWAI the judge takes an interrupt.
                if address < ROM and name != "cwai":
                    found.add((name, register, bits))
                cpu[register] = theirs
    assert (cpu.pc, codes, postbytes) == (
        exerciser.end,
        {TRAP.code, *exerciser.opcodes},
        set(exerciser.postbytes),
    )
    return found


def test_mame_agrees(exerciser, tmp_path):
    assert differences(exerciser, mame_trace(exerciser, tmp_path)) == {("sync", "cycles", -1)}


def test_xroar_agrees(exerciser, tmp_path):
    found = differences(exerciser, xroar_trace(exerciser, write_roms(exerciser, tmp_path / "roms")))
    slower = {(name, "cycles", extra) for name, extra in XROAR_EXTRA_CYCLES.items()}
    undefined = {("daa", "cc", 0x02)}
    traced_early = {("swi", "cc", masks) for masks in (0x10, 0x40, 0x50)}  # before the masks are set
    assert found == slower | undefined | traced_early


def registers_that_differ(found):
    return {(name, register) for name, register, _ in found if register != "cycles"}


@pytest.mark.parametrize("native", [0, 1])
def test_mame_agrees_on_the_6309s_registers(native, tmp_path):
    """MAME 0.251 cannot run indirection through W, nor the odd pairs. Its 6309's cycles are no guide."""
    exerciser = Exerciser6309(4, native, left_out=[0x90, 0xB0, 0xD0, 0xF0], odd_pairs=False)
    found = registers_that_differ(differences(exerciser, mame_trace(exerciser, tmp_path)))
    flags = "ldmd bitmd ldq stq muld divd divq rold rolw incd incw decd decw tfm andr orr eorr"
    overflows = {("divd", "a"), ("divd", "b"), ("divq", "a"), ("divq", "b"), ("divq", "w")}
    assert found <= {(name, "cc") for name in flags.split()} | overflows | {("stbt", "a"), ("stbt", "cc")}


@pytest.mark.parametrize("native", [0, 1])
def test_xroar_agrees_on_the_6309(native, tmp_path):
    exerciser = Exerciser6309(4, native, odd_pairs=False)
    found = differences(exerciser, xroar_trace(exerciser, write_roms(exerciser, tmp_path / "roms")))
    flags = "daa swi ldq stq addr adcr cmpr"
    assert registers_that_differ(found) <= {(name, "cc") for name in flags.split()}
    cycles = "tsta tstb tste tstf aim oim eim tim muld cwai puls" + " nop daa abx rts jsr" * native
    assert {name for name, register, _ in found if register == "cycles"} <= set(cycles.split())
