"""The simulator beside MAME and XRoar, step by step. docs/6809-jobs.md lists the differences."""

import re
from itertools import pairwise

import pytest

from retrobench.harness.system import process
from retrobench.targets.m6809.disassembler import opcode_of
from retrobench.targets.m6809.opcodes import INDEXED, OPCODES
from tests.support.departures import XROAR_EXTRA_CYCLES
from tests.support.exerciser import ROM, Exerciser
from tests.support.tools import need

pytestmark = pytest.mark.emulator

REGISTERS = ("cc", "a", "b", "dp", "x", "y", "u", "s")
XROAR_TICKS = 16  # in a cycle


@pytest.fixture(scope="module")
def exerciser():
    return Exerciser(rounds=16)


@pytest.fixture
def roms(exerciser, tmp_path):
    folder = tmp_path / "coco2b"
    folder.mkdir()
    (folder / "extbas11.rom").write_bytes(exerciser.rom[:0x2000])
    (folder / "bas13.rom").write_bytes(exerciser.rom[0x2000:])
    return folder


def mame_trace(exerciser, folder):
    """Each instruction's address, the registers after it, and its cycles."""
    log = f'tracelog "{"%X " * 10}",pc,totalcycles,{",".join(REGISTERS)}'
    commands = [f"trace trace.txt,maincpu,noloop,{{{log}}}", f"bp {exerciser.end:x},1,{{trace off;exit}}"]
    (folder / "trace.lua").write_text("\n".join(f"manager.machine.debugger:command('{c}')" for c in commands))
    options = (
        "coco2b -noreadconfig -rompath . -video none -sound none -nothrottle -skip_gameinfo -debug "
        "-debugger none -autoboot_script trace.lua -autoboot_delay 0 -seconds_to_run 5"
    )
    process.run(
        [need("mame"), *options.split(), "-ext", ""], cwd=folder, env={"HOME": str(folder)}, timeout=300
    )
    lines = (folder / "trace.txt").read_text().splitlines()
    rows = [[int(field, 16) for field in line.split()[:10]] for line in lines]
    return [(before[0], after[2:], after[1] - before[1]) for before, after in pairwise(rows)]


def xroar_trace(exerciser, folder):
    options = (
        "-no-c -ui null -ao null -no-ratelimit -machine coco2bus -bas ./bas13.rom -extbas ./extbas11.rom "
        "-no-machine-cart -trace -trace-timing -timeout 1.1"
    )
    done = process.run([need("xroar"), *options.split()], cwd=folder, env={"HOME": str(folder)}, timeout=300)
    trace = []
    for line in done.stdout.decode().splitlines():
        fields = dict(re.findall(r"(\w+)=(\w+)", line))
        if line.startswith(f"{exerciser.end:04x}|"):
            break
        cycles = int(fields.get("dt", 0)) // XROAR_TICKS
        if "cc" in fields:
            trace.append((int(line[:4], 16), [int(fields[name], 16) for name in REGISTERS], cycles))
        elif trace and "dt" in fields:  # the fetch of a vector has a line of its own
            trace[-1] = (*trace[-1][:2], trace[-1][2] + cycles)
    return trace


def differences(exerciser, trace):
    """What the judge does otherwise: (mnemonic, "cycles", how many more) or (mnemonic, register, bits)."""
    cpu, found, codes, postbytes = exerciser.simulator(), set(), set(), set()
    for address, registers, cycles in trace:
        assert cpu.pc == address
        before = cpu.cycles
        code = cpu.dump(address, 5)
        opcode = opcode_of(code)
        assert not cpu.step()
        cpu.waiting = 0  # the judge has an interrupt waiting
        name = opcode.mnemonic
        codes.add(opcode.code)
        if opcode.mode == "indexed":
            postbytes.add(code[opcode.size - 1])
        if extra := cycles - (cpu.cycles - before):
            found.add((name, "cycles", extra))
        for register, theirs in zip(REGISTERS, registers, strict=True):
            if bits := cpu[register] ^ theirs:
                # The boot code meets the registers of a reset; after CWAI the judge takes an interrupt.
                if address < ROM and name != "cwai":
                    found.add((name, register, bits))
                cpu[register] = theirs
    assert (cpu.pc, codes, postbytes) == (exerciser.end, set(OPCODES), set(INDEXED))
    return found


def test_mame_agrees(exerciser, roms):
    assert differences(exerciser, mame_trace(exerciser, roms.parent)) == {("sync", "cycles", -1)}


def test_xroar_agrees(exerciser, roms):
    found = differences(exerciser, xroar_trace(exerciser, roms))
    slower = {(name, "cycles", extra) for name, extra in XROAR_EXTRA_CYCLES.items()}
    undefined = {("daa", "cc", 0x02)}
    traced_early = {("swi", "cc", masks) for masks in (0x10, 0x40, 0x50)}  # before the masks are set
    assert found == slower | undefined | traced_early
