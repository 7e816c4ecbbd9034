"""Where the emulators' cycles depart from the simulator's."""

from retrobench.harness.model.job import Request
from retrobench.targets.coco.drivers.simulator import SimulatedDriver
from retrobench.targets.m6809.disassembler import opcode_of
from tests.support.coco_jobs import opened

XROAR_EXTRA_CYCLES = {"tsta": 1, "tstb": 1, "cwai": 2}


def coco_3_lines_short(driver):
    """How many lines a CoCo 3's field has fewer than the simulator's 263. MAME 0.276 gives it 262."""
    return int(driver.title == "MAME" and not driver.emulator.startswith("MAME 0.251,"))


def cycles_on_xroar(program, request=Request()):  # noqa: B008
    """What XRoar should count for the timed part: the simulator's cycles and XRoar's departures."""
    with opened(SimulatedDriver, toolchains=["builtin"]) as simulator:
        total = 0
        for (_, at), (cycles, runs, _) in simulator.tally(program, request).spent.items():
            opcode = opcode_of(simulator.opened.read(at, 2))
            total += cycles + runs * XROAR_EXTRA_CYCLES.get(opcode.mnemonic if opcode else "", 0)
    return total
