"""The simulator's speed on the `names` training beside XRoar's and MAME's, and `lab time`'s start.

Speeds are by CPU time, of the timed part alone, and the targets take their tries in turn. The simulator
translates afresh in every try. An emulator also runs the agent's interrupts, about a seventh more cycles.
"""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from retrobench.harness.api import connect
from retrobench.harness.config.lab import Lab, load_lab
from retrobench.harness.errors import Unreachable
from retrobench.harness.execution.expected import job_for, workload_for
from retrobench.harness.execution.plan import Cell, Selection, plan
from retrobench.harness.model.job import Request
from retrobench.targets.coco.contract import NTSC_HZ
from retrobench.targets.coco.drivers.base import CocoDriver
from retrobench.targets.m6809 import decb
from speed._stopwatch import seconds

TRIES = 5
CASES = [("plain", 20), ("tuned", 20), ("tuned", 200)]  # variant and epochs
PEERS = {"coco-xroar": "XRoar", "coco-mame": "MAME"}
WANTED_SPEED, WANTED_START = 40, 0.25


def cpu_time() -> float:
    """Of this process and its living children. An emulator stands still between requests."""
    children = [
        pid for file in Path("/proc/self/task").glob("*/children") for pid in file.read_text().split()
    ]
    stats = [Path("/proc", pid, "stat").read_text().rpartition(")")[2].split() for pid in children]
    ticks = sum(int(stat[11]) + int(stat[12]) for stat in stats)  # utime and stime
    return time.process_time() + ticks / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def trial(lab: Lab, target: str, cell: Cell) -> Iterator[Callable[[], float]]:
    """A function that tries the cell once, and gives its speed over a real CoCo's."""
    workload = workload_for(cell.benchmark, cell.variant, cell.params)
    request = Request(workload.input, timeout=600)
    with connect(target, lab=lab) as opened:
        driver = opened.driver
        assert isinstance(driver, CocoDriver)
        program = driver.build(job_for(cell.benchmark, cell.variant, workload), opened.toolchain)
        sample = driver.run(program, request)
        assert sample.output == workload.expected and sample.cycles
        real = sample.cycles / NTSC_HZ

        def times_real() -> float:
            next(driver.each_piece(program, request))
            return real / seconds(partial(driver.timed, program, request), cpu_time)

        yield times_real


def compare(lab: Lab, variant: str, epochs: int) -> None:
    (cell,) = plan(lab, Selection(["names"], ["coco-sim"], [variant], settings=[f"epochs={epochs}"]))
    with contextlib.ExitStack() as stack:
        trials = {"simulator": stack.enter_context(trial(lab, "coco-sim", cell))}
        for target, name in PEERS.items():
            with contextlib.suppress(Unreachable):  # not installed
                trials[name] = stack.enter_context(trial(lab, target, cell))
        rounds = [{name: each() for name, each in trials.items()} for _ in range(TRIES)]
    ours = statistics.median(each["simulator"] for each in rounds)
    print(
        f"names/{variant}, {epochs} epochs: {ours:.0f} times real time, "
        f"{ours / WANTED_SPEED:.2f} times the {WANTED_SPEED} wanted"
    )
    for name in list(trials)[1:]:
        ratios = [each["simulator"] / each[name] for each in rounds]
        print(
            f"  {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f}) times "
            f"{name}'s {statistics.median(each[name] for each in rounds):.0f}"
        )


def start_of_lab_time() -> float:
    with tempfile.TemporaryDirectory() as folder:
        count_down = bytes.fromhex("8e03e8 301f 26fc 39")  # LDX #1000, LEAX -1,X, BNE, RTS
        Path(folder, "a.bin").write_bytes(decb.dump(decb.Image([decb.Segment(0x3000, count_down)], 0x3000)))
        argv = [str(Path(sys.executable).with_name("lab")), "time", "a.bin", "--json"]
        run = partial(subprocess.run, argv, cwd=folder, check=True, capture_output=True)
        return min(seconds(run) for _ in range(2 * TRIES))


def main() -> None:
    lab = load_lab()
    for variant, epochs in CASES:
        compare(lab, variant, epochs)
    start = start_of_lab_time()
    print(f"lab time: {start * 1000:.0f} ms, {start / WANTED_START:.2f} of {WANTED_START * 1000:.0f} ms")


if __name__ == "__main__":
    main()
