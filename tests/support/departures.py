"""Where XRoar's cycles depart from Motorola's data sheet."""

from retrobench.harness.model.job import Request
from retrobench.targets.coco.drivers.simulator import SimulatedDriver
from retrobench.targets.m6809.disassembler import opcode_of
from tests.support.coco_jobs import opened

XROAR_EXTRA_CYCLES = {"tsta": 1, "tstb": 1, "cwai": 2}


def cycles_on_xroar(program, request=Request()):  # noqa: B008
    """What XRoar should count for the timed part: the simulator's cycles and XRoar's departures."""
    with opened(SimulatedDriver, toolchains=["builtin"]) as simulator:
        total = 0
        for (_, at), (cycles, runs, _) in simulator.tally(program, request).spent.items():
            opcode = opcode_of(simulator.opened.read(at, 2))
            total += cycles + runs * XROAR_EXTRA_CYCLES.get(opcode.mnemonic if opcode else "", 0)
    return total
