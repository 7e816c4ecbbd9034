"""A CoCo that is running the agent."""

import contextlib
from collections.abc import Callable, Iterator

from retrobench.harness.errors import CellError, Crashed, TimedOut, Unreachable, UsageError
from retrobench.targets.coco import contract
from retrobench.targets.coco.agent import counting, protocol
from retrobench.targets.coco.agent.counting import CallReport, Ending, Stopwatch
from retrobench.targets.coco.agent.firmware import Firmware
from retrobench.targets.coco.link.line import Upset
from retrobench.targets.coco.machine import Registers, Return

NTSC_LINES, PAL_LINES = range(260, 266), range(310, 316)
PORTS = range(0xFF00, 0xFFE0)

KNOWN_LOOPS, CHECKED_LOOPS = 12_000, 5_003  # of the routine `known`, to calibrate and then to check
CALIBRATION_FIELDS = 60  # their time-out
TOLERANCE = 2  # cycles by which that check may be off, for MAME's sake
SLOWNESS = 1.05  # how long a second of the CoCo's may last on the line's clock


class WrongAgent(Unreachable):
    """An agent answers, but its code is not the one expected."""


class AgentMachine:
    """Checks the agent and calibrates its count on creation. Once `lost`, it must be started afresh."""

    def __init__(self, link: protocol.AgentLink, firmware: Firmware) -> None:
        self.link = link
        self.lost = False
        self._firmware = firmware
        self._check_agent_and_ram()
        self.is_coco3 = link.read(0xFFFC, 1) == b"\xfe"  # only there does NMI lead to page $FE
        self._stopwatch, self.self_check_error = self._calibrate()
        self.cycles_error: Callable[[int], int | None] = lambda _: (
            TOLERANCE if self.self_check_error else None
        )
        self.clock_hz = contract.PAL_HZ if self.is_pal else contract.NTSC_HZ

    @property
    def field(self) -> int:
        return self._stopwatch.empty.field

    @property
    def is_pal(self) -> bool:
        return self.field // counting.LINE in PAL_LINES

    def clear(self) -> None:
        with self._lost_on_failure():
            self.link.clear()

    def write(self, address: int, data: bytes) -> None:
        with self._lost_on_failure():
            self.link.write(address, data)

    def read(self, address: int, length: int) -> bytes:
        for name, span in {"the agent's own memory": contract.AGENT, "the I/O page": PORTS}.items():
            if max(address, span.start) < min(address + length, span.stop):
                raise UsageError(
                    f"{length} bytes at ${address:04X} reach into {name}, "
                    f"${span.start:04X}-${span[-1]:04X}, which changes as it is read. Peek elsewhere."
                )
        with self._lost_on_failure():
            return self.link.read(address, length)

    def call(self, address: int, registers: Registers, timeout: float) -> Return:
        most_fields = self._stopwatch.fields(timeout * self.clock_hz)
        seconds = most_fields * self.field / self.clock_hz * SLOWNESS
        with self._lost_on_failure():
            report = self._report(address, registers, most_fields, seconds)
            if report is None:
                raise TimedOut(
                    f"The program had not returned after {timeout:g} s, and the agent could not stop it: "
                    "it crashed or hung with IRQ masked, or the line failed. "
                    "Run it on coco-sim to see, or allow more with --timeout."
                )
            if report.agent_crc != protocol.crc(self._firmware.code):
                raise Crashed("The program wrote over the agent. Run it on coco-sim to see where.")
        if report.ending == Ending.EXPIRED:
            raise TimedOut(
                f"The program had not returned after {timeout:g} s, and was stopped at ${report.pc:04X}. "
                "Look for an endless loop there, or allow more with --timeout."
            )
        if report.ending != Ending.RETURNED:
            raise Crashed(_trapped(report.pc - 1))
        spoilers = self._stopwatch.spoilers(report)
        if spoilers:
            breach = f"The routine at ${address:04X} spoiled its count: {', and '.join(spoilers)}."
            return Return(report.registers, None, breaches=[f"{breach} Use coco-sim for such code."])
        cycles = self._stopwatch.cycles(report)
        return Return(report.registers, cycles, self.cycles_error(cycles))

    def _report(
        self, address: int, registers: Registers, most_fields: int, seconds: float
    ) -> CallReport | None:
        """None if the agent was not heard from again."""
        symbols = self._firmware.symbols
        self.link.write(symbols["order"], counting.order(address, registers, most_fields))
        try:
            self.link.call(seconds)
        except protocol.Silence:
            return None
        except Upset as error:
            raise Crashed(
                "The program restarted the CoCo, upset the agent or crashed the emulator. "
                "Run it on coco-sim to see how.",
                log=error.log,
            ) from None
        return CallReport.parse(self.link.read(symbols["report"], counting.REPORT.size), most_fields)

    def _check_agent_and_ram(self) -> None:
        if not is_running(self.link, self._firmware):
            raise WrongAgent(
                "the agent on the CoCo is damaged, or from another version. Press reset to load it afresh; "
                "if it comes from an SD card, first write it again with `lab agent`."
            )
        places = [contract.RAM[-2], contract.RAM[-2] - 0x4000]  # with 16K, the first is empty or a mirror
        for address in places:
            self.link.write(address, address.to_bytes(2))
        if any(self.link.read(address, 2) != address.to_bytes(2) for address in places):
            raise Unreachable("this CoCo has no RAM of its own at $7FFF. Use one with at least 32K.")

    def _calibrate(self) -> tuple[Stopwatch, int]:
        """Also gives the cycles by which it then miscounts a routine of known length."""
        empty, known = self._own("empty", 0), self._own("known", KNOWN_LOOPS)
        stopwatch = Stopwatch.calibrate(empty, known, 8 * KNOWN_LOOPS + 5)
        checked = self._own("known", CHECKED_LOOPS)
        error = stopwatch.cycles(checked) - (8 * CHECKED_LOOPS + 5)
        usual = empty.field // counting.LINE in (*NTSC_LINES, *PAL_LINES)
        if abs(error) > TOLERANCE or not usual or stopwatch.spoilers(known) or stopwatch.spoilers(checked):
            raise Unreachable(
                f"the agent cannot count on this machine: a video field lasts {empty.field} cycles, and a "
                f"routine of known length came out {error:+} cycles off. Remove any accelerator, and any "
                "cartridge that interrupts; a 6309 must be in its 6809 mode."
            )
        return stopwatch, error

    def _own(self, routine: str, loops: int) -> CallReport:
        report = self._report(self._firmware.symbols[routine], Registers(x=loops), CALIBRATION_FIELDS, 0)
        if report is None:
            raise Unreachable("the agent fell silent while it timed the video field. Press reset and retry.")
        return report

    @contextlib.contextmanager
    def _lost_on_failure(self) -> Iterator[None]:
        try:
            yield
        except CellError:
            self.lost = True
            raise


def is_running(link: protocol.AgentLink, firmware: Firmware) -> bool:
    return link.read(contract.AGENT.start, len(firmware.code)) == firmware.code


def _trapped(address: int) -> str:
    if address in (contract.RAM.stop, contract.RAM.stop + 1):  # zeros are an instruction of two bytes
        return (
            f"The program ran off the end of RAM, to ${address:04X}. "
            "Look for a missing RTS, or run it on coco-sim to see where it was lost."
        )
    if address >= contract.RAM.stop:
        return (
            f"The program went into BASIC's ROM, at ${address:04X}, and no ROM is loaded here. "
            "Do without it, or name your own ROMs in lab.toml."
        )
    return (
        f"The program met a SWI, or an interrupt that it has no handler for, near ${address & 0xFFFF:04X}. "
        "End it with RTS."
    )
