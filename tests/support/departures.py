"""Where XRoar's cycles depart from Motorola's data sheet."""

from retrobench.harness.model.job import Request
from retrobench.harness.model.settings import TargetSettings
from retrobench.targets.coco.drivers.simulator import SimulatedDriver

XROAR_EXTRA_CYCLES = {"tsta": 1, "tstb": 1, "cwai": 2}


def cycles_on_xroar(program, request=Request()):  # noqa: B008
    """What XRoar should count for the timed part: the simulator's cycles and XRoar's departures."""
    simulator = SimulatedDriver("coco-sim", TargetSettings(driver="coco-sim", toolchains=["builtin"]))
    tally = simulator.tally(program, request)
    return sum(
        (step.cycles + XROAR_EXTRA_CYCLES.get(step.opcode.mnemonic, 0)) * tally[step] for step in tally
    )
