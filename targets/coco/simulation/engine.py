"""The processor and the CoCo's chips, compiled if that can be done here."""

import logging
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from retrobench.targets import compiled
from retrobench.targets.m6809 import simulator

if TYPE_CHECKING:
    from retrobench.targets.coco.simulation.hardware import Hardware
    from retrobench.targets.m6809.simulator.simulator import Simulator

HERE = Path(__file__).parent
NAME = "coco_engine"


class Engine(NamedTuple):
    simulator: "type[Simulator]"
    hardware: "type[Hardware]"
    why_slow: str = ""


@cache
def engine() -> Engine:
    files = [*simulator.COMPILED, HERE / "timers.py", HERE / "pias.py", HERE / "hardware.py"]
    constants = [*simulator.TABLES, HERE / "basic.py", HERE.parent / "contract.py"]
    try:
        module = compiled.load(NAME, compiled.compiled(NAME, files, constants))
    except (compiled.CannotCompile, ImportError) as error:
        why = f"The 6809 simulator is hundreds of times slower, as it could not be compiled: {error}"
        logging.getLogger(__name__).warning("%s", why)
        return uncompiled(why)
    return Engine(module.Simulator, module.Hardware)


def uncompiled(why: str = "") -> Engine:
    from retrobench.targets.coco.simulation.hardware import Hardware
    from retrobench.targets.m6809.simulator.simulator import Simulator

    return Engine(Simulator, Hardware, why)
