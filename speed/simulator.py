"""The simulator's speed beside MAME's and XRoar's; a sweep's; and `lab time`'s start.

Speeds are multiples of a real CoCo's, by CPU time. The simulator's figure is for whole calls, with every
check on. An emulator runs the same program over and over from a bare ROM, unthrottled, with no video or
sound and with interrupts masked; its start-up is measured by a shorter run, and taken off.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from retrobench.harness.api import Target, connect
from retrobench.harness.config.lab import Lab, load_lab
from retrobench.harness.execution.expected import job_for, workload_for
from retrobench.harness.execution.plan import Selection, plan
from retrobench.harness.model.job import Request
from retrobench.targets.coco.contract import NTSC_HZ
from retrobench.targets.coco.drivers.base import CocoDriver
from retrobench.targets.coco.program import CocoProgram
from retrobench.targets.m6809 import decb
from retrobench.targets.m6809.assembler import assemble
from speed._stopwatch import seconds

TRIES = 3
SHORT_RUN, LONG_RUN = 1, 41  # emulated seconds
ROM_SIZE = 0x4000
PROGRAMS = {
    "tight loop": "ldy #20|outer ldx #0|loop leax -1,x| bne loop| leay -1,y| bne outer",
    "short": "ldx #$4000|loop clr ,x+| cmpx #$4400| bne loop",
    "unrolled": "ldy #200|loop ldx #$6000| ldd #0|"
    + "".join(
        f" addd #{step}| std {step % 97},x| lsra| rorb| eora {step % 89},x|" for step in range(0, 3000, 5)
    )
    + " leay -1,y| lbne loop",
    "self-modifying": "ldy #4|outer ldx #0|loop lda it| eora #6| sta it|it inca| leax -1,x| bne loop"
    "| leay -1,y| bne outer",
    "stack blast": "ldy #500|outer ldu #$6000|loop pshu d,x,y| pshu d,x,y| cmpu #$4800| bhi loop"
    "| leay -1,y| bne outer",
    "field polling": "pshs cc| orcc #$50| ldb #240|field lda $ff02|wait tst $ff03| bpl wait| decb| bne field"
    "| puls cc",
}
BOOT = """
        org     $8000
reset   sta     $FFDD
        lds     #$2000
        lda     #$34
        sta     $FF03
        ldx     #$2000
copy    lda     $6100,x         ; half of the RAM's image follows this code
        sta     ,x
        lda     $A000,x         ; and half is in a cartridge
        sta     $3000,x
        leax    1,x
        cmpx    #$5000
        bne     copy
again
        ifdef   SETUP
        jsr     SETUP
        endc
        jsr     RUN
        bra     again
"""
PEERS = {
    "MAME": "mame coco2b -noreadconfig -rompath . -video none -sound none -nothrottle -skip_gameinfo "
    "-cart cart.rom -seconds_to_run",
    "XRoar": "xroar -no-c -ui null -ao null -no-ratelimit -machine coco2bus -cart-rom ./cart.rom "
    "-bas ./coco2b/bas13.rom -extbas ./coco2b/extbas11.rom -timeout",
}


def programs(lab: Lab, target: Target) -> Iterator[tuple[str, CocoProgram, bytes]]:
    """Each with its name and its input."""
    for variant in ("plain", "tuned"):
        (cell,) = plan(lab, Selection(["names"], ["coco-sim"], [variant]))
        workload = workload_for(cell.benchmark, cell.variant, cell.params)
        job = job_for(cell.benchmark, cell.variant, workload)
        yield f"names/{variant}", target.driver.build(job, target.toolchain), workload.input
    for name, lines in PROGRAMS.items():
        program = target.assemble(f" org $2000\n {lines}| rts".replace("|", "\n")).program
        assert isinstance(program, CocoProgram)
        yield name, program, b""


def on_simulator(target: Target, program: CocoProgram, request: Request) -> tuple[int, float]:
    """Cycles, and the least CPU time."""
    driver, times = target.driver, []
    assert isinstance(driver, CocoDriver)
    for _ in range(3 * TRIES):
        next(driver.each_piece(program, request))
        start = time.process_time()
        returned = driver.timed(program, request)
        times.append(time.process_time() - start)
    assert returned.stop == "return" and returned.cycles
    return returned.cycles, min(times)


def write_roms(program: CocoProgram, data: bytes, folder: Path) -> None:
    memory = bytearray(program.memory())
    if data:
        start = program.address("bench_input")
        memory[start : start + len(data)] = data
    defines = {"RUN": program.timed_entry}
    if "bench_setup" in program.symbols:
        defines["SETUP"] = program.symbols["bench_setup"]
    boot = assemble(Path("boot.asm"), defines=defines, generated={"boot.asm": BOOT.encode()})
    rom = boot.image.segments[0].data.ljust(0x100) + memory[0x2000:0x5000]
    rom = rom.ljust(ROM_SIZE - 2) + (0x8000).to_bytes(2)
    (folder / "coco2b").mkdir()
    (folder / "coco2b/extbas11.rom").write_bytes(rom[:0x2000])
    (folder / "coco2b/bas13.rom").write_bytes(rom[0x2000:])
    (folder / "cart.rom").write_bytes(memory[0x5000:0x9000])


def children_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def peer_speeds(program: CocoProgram, data: bytes) -> dict[str, float]:
    speeds = {}
    with tempfile.TemporaryDirectory() as folder:
        write_roms(program, data, Path(folder))
        for name, command in PEERS.items():
            tool, *options = command.split()
            path = shutil.which(tool) or shutil.which(tool, path="/usr/games")
            if path:
                run = partial(
                    subprocess.run, cwd=folder, env={"HOME": folder}, capture_output=True, check=True
                )
                short, long = (
                    min(
                        seconds(partial(run, [path, *options, str(length)]), children_time)
                        for _ in range(TRIES)
                    )
                    for length in (SHORT_RUN, LONG_RUN)
                )
                speeds[name] = (LONG_RUN - SHORT_RUN) / (long - short)
    return speeds


def sweep_time(target: Target) -> float:
    routine = target.assemble(" org $3000\nmultiply mul\n rts")
    start = time.perf_counter()
    result = routine.sweep("multiply", lambda a, b: {"d": a * b}, a=range(256), b=range(256))
    assert (result.wrong, result.cases) == (None, 65536)
    return time.perf_counter() - start


def start_of_lab_time() -> float:
    with tempfile.TemporaryDirectory() as folder:
        count_down = bytes.fromhex("8e03e8 301f 26fc 39")  # LDX #1000, LEAX -1,X, BNE, RTS
        Path(folder, "a.bin").write_bytes(decb.dump(decb.Image([decb.Segment(0x3000, count_down)], 0x3000)))
        argv = [str(Path(sys.executable).with_name("lab")), "time", "a.bin", "--json"]
        run = partial(subprocess.run, argv, cwd=folder, check=True, capture_output=True)
        return min(seconds(run) for _ in range(3 * TRIES))


def main() -> None:
    lab = load_lab()
    with connect("coco-sim", lab=lab) as target:
        for name, program, data in programs(lab, target):
            cycles, spent = on_simulator(target, program, Request(data, timeout=600))
            ours = cycles / NTSC_HZ / spent
            figures = [f"{name}: {cycles:,} cycles in {spent * 1000:.2f} ms, {ours:.0f} times real time"]
            peers = {} if "--alone" in sys.argv else peer_speeds(program, data)
            figures += [f"{peer} {speed:.0f}" for peer, speed in peers.items()]
            if peers:
                figures.append(f"{ours / max(peers.values()):.1f} times the faster")
            print("; ".join(figures), flush=True)
        print(f"a sweep of 65,536 multiplies: {sweep_time(target):.2f} s")
    print(f"lab time: {start_of_lab_time() * 1000:.0f} ms")


if __name__ == "__main__":
    main()
