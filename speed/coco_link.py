"""How much of the serial line's rate a transfer reaches, and how long a short `lab time` takes.

The line is MAME's emulated serial socket, held to real time. The line's rate is a byte for every ten bits,
but MAME leaves an idle bit after each byte that it sends to the CoCo, which a UART does not.
"""

import contextlib
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from retrobench.harness.config.lab import load_lab
from retrobench.targets.coco import contract
from retrobench.targets.coco.drivers.emulator import Roms
from retrobench.targets.coco.drivers.mame import USUAL_BAUD, MameDriver, MameSettings
from speed._stopwatch import seconds

SIZE = 20_000
MAME_BITS = 11
SHARE_WANTED, SECONDS_ALLOWED = 0.8, 3
RTS = bytes.fromhex("0000013000 39 ff00003000")


class RealTimeMame(MameDriver):
    def arguments(self, folder: Path, roms: Roms, port: int) -> list[str]:
        return [each for each in super().arguments(folder, roms, port) if each != "-nothrottle"]


def transfer(model: int, baud: int) -> None:
    data, line_rate = random.randbytes(SIZE), baud / 10
    settings = MameSettings.model_validate({"driver": "mame", "model": model, "link": "serial"})
    with contextlib.closing(RealTimeMame("mame", settings)) as driver:
        driver.open()
        coco = driver.opened.link
        there = SIZE / seconds(lambda: coco.write(contract.RAM.start, data))
        back = SIZE / seconds(lambda: coco.read(contract.RAM.start, SIZE))
    print(
        f"{baud:6} baud: {there:6,.0f} bytes/s to the CoCo ({there / line_rate:.0%} of the line's rate, "
        f"{there / (baud / MAME_BITS):.0%} of what MAME can send), "
        f"{back:6,.0f} back ({back / line_rate:.0%}); wanted: {SHARE_WANTED:.0%}",
        flush=True,
    )


def short_job(target: str) -> None:
    lab = load_lab()
    missing = lab.driver(target).missing(lab.toolchains(target)[0])
    if missing:
        print(f"lab time on {target}: not timed. {missing}", flush=True)
        return
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rts.bin").write_bytes(RTS)
        argv = [str(Path(sys.executable).with_name("lab")), "time", "rts.bin", "-t", target]
        took = statistics.median(
            seconds(lambda: subprocess.run(argv, cwd=folder, check=True, capture_output=True))
            for _ in range(5)
        )
    share = took / SECONDS_ALLOWED
    print(f"lab time on {target}: {took:.2f} s, {share:.0%} of the {SECONDS_ALLOWED} s allowed", flush=True)


if __name__ == "__main__":
    short_job("coco-mame")
    short_job("coco-xroar")
    for model, baud in USUAL_BAUD.items():  # in real time: half a minute in all
        transfer(model, baud)
