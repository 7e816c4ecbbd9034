"""The `xroar` driver."""

from pathlib import Path

from retrobench.targets.coco.agent.clocks import MARK_PORT
from retrobench.targets.coco.agent.protocol import OVERHEAD
from retrobench.targets.coco.drivers.emulator import LOOPBACK, EmulatorDriver, EmulatorSettings, Roms
from retrobench.targets.coco.link.emulator_clocks import XroarClock

MACHINES = {
    "ntsc": {1: "cocous", 2: "coco2bus", 3: "coco3"},
    "pal": {1: "coco", 2: "coco2b", 3: "coco3p"},
}


class XroarDriver(EmulatorDriver[EmulatorSettings]):
    Settings = EmulatorSettings
    title = "XRoar"
    version_option = "--version"
    how_to_get = "Build it from https://www.6809.org.uk/xroar/, or use coco-mame."
    largest_block = 256 - OVERHEAD  # version 1.5 hangs on longer bursts
    mistimes = ("6309",)

    def arguments(self, folder: Path, roms: Roms, port: int) -> list[str]:
        def rom(option: str, data: bytes) -> list[str]:
            (folder / f"{option}.rom").write_bytes(data)
            return [f"-{option}", f"./{option}.rom"]

        if self.settings.model == 3:
            basic = rom("extbas", roms.basic)
        else:
            basic = [*rom("bas", roms.basic), *rom("extbas", roms.extended)]
        return [
            *["-no-c", "-ui", "null", "-ao", "null", "-no-ratelimit"],
            *["-machine", MACHINES[self.settings.video][self.settings.model], *basic],
            *["-machine-cpu", self.computer.cpu, "-ram", str(self.computer.ram_kb)],
            *["-cart", "becker", "-cart-type", "rsdos", "-cart-becker"],
            *(rom("cart-rom", roms.cartridge) if roms.cartridge else []),
            *["-machine-cart", "becker", "-becker-ip", LOOPBACK, "-becker-port", str(port)],
        ]

    def _new_clock(self, folder: Path) -> tuple[XroarClock, list[str]]:
        clock = XroarClock(MARK_PORT)
        return clock, clock.arguments(LOOPBACK)
