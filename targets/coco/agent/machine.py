"""A CoCo that is running the agent: each call is scouted, given what it needs, run and counted."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

from retrobench.harness.errors import BuildFailed, Crashed, TimedOut, Unreachable, UsageError
from retrobench.targets.coco import contract
from retrobench.targets.coco.agent import ending, firmware, hooks, hosting, protocol, runner
from retrobench.targets.coco.agent.clocks import SecondClock
from retrobench.targets.coco.agent.counting import NoCount
from retrobench.targets.coco.agent.hosting import Hosting
from retrobench.targets.coco.agent.identify import computer_of, has_basic
from retrobench.targets.coco.agent.memory import JobMemory, pages_of
from retrobench.targets.coco.agent.resident import Resident
from retrobench.targets.coco.agent.runner import CallReport, Order
from retrobench.targets.coco.agent.scout import Scout, Scouted, cannot
from retrobench.targets.coco.agent.stopwatch import TOLERANCE, Stopwatch
from retrobench.targets.coco.calls import NO_SCRIPT
from retrobench.targets.coco.link.line import Upset
from retrobench.targets.coco.machine import Registers, Return, Script
from retrobench.targets.coco.program import CocoProgram, span
from retrobench.targets.coco.settings import CocoSettings
from retrobench.targets.coco.simulation import basic

IO_PAGE = range(0xFF00, 0xFFE0)
SLOWNESS = 1.05  # how long a second of the CoCo's may last on the line's clock
# On the Becker port the agent's interrupt is heard throughout a job, unless the job masks it. If the
# simulator could not follow a job, it may be silent for this share of its time-out.
SILENT_SHARE = 0.08


class AgentMachine:
    """Checks the agent and calibrates its count on creation. Once `lost`, it must be started afresh."""

    def __init__(self, link: protocol.AgentLink, baud: int, clock: SecondClock, keys: CocoSettings) -> None:
        self.link, self.lost = link, False
        self.resident = Resident(link, baud, clock)
        self.identity = self.resident.identity
        self.computer = computer_of(self.identity, keys)
        self._has_basic = has_basic(link, self.identity, self.resident.address)
        self._memory = JobMemory(self.resident)
        self._scout = Scout(self.computer, self._has_basic)
        self.stopwatch = Stopwatch(self.resident, hosting.tidy(self.identity), self._scout.phase)
        hertz = contract.PAL_HZ if self.stopwatch.is_pal else contract.NTSC_HZ
        self.clock_hz = hertz * (2 if keys.fast else 1)
        unsure = TOLERANCE if self.stopwatch.self_check_error else 0
        self.drift: Callable[[int, Scouted], int] = lambda _cycles, _seen: unsure
        for address, data in basic.variables(self.computer.model).items():  # the boot ROM sets none of them
            if address < contract.SCREEN.start and address != basic.IRQ_JUMP:
                self.resident.write(self.resident.base + address, data)
        self.clear()

    def clear(self, program: CocoProgram | None = None) -> None:
        self._scout.clear(program)
        self._under_swi = range(0)
        with self._lost_on_failure():
            self._memory.clear()

    def write(self, address: int, data: bytes) -> None:
        self._scout.write(address, data)
        with self._lost_on_failure():
            for start, offsets in self._scout.physical(address, len(data)):
                if start is not None:  # what it writes to the chips is set before each call
                    self._memory.write(start, data[offsets.start : offsets.stop])

    def read(self, address: int, length: int) -> bytes:
        forbidden = {"the I/O page": IO_PAGE, "the registers that the closing SWI stacked": self._under_swi}
        if self._scout.is_blind:
            forbidden["the agent's own memory"] = firmware.extent(self.resident.address)
        for name, area in forbidden.items():
            if max(address, area.start) < min(address + length, area.stop):
                raise UsageError(
                    f"{length} bytes at ${address:04X} reach into {name}, {span(area)}. Peek elsewhere."
                )
        data = b""
        with self._lost_on_failure():
            for start, offsets in self._scout.physical(address, length):
                if start is None:
                    data += self.resident.read_rom(address + offsets.start, len(offsets))
                    continue
                for held, piece in self._memory.pieces(start, len(offsets)):
                    if held:
                        data += self.resident.read(piece.start, len(piece))
                    elif self._scout.is_blind:
                        raise BuildFailed(
                            f"{length} bytes at ${address:04X} may hold what an earlier job left, since this "
                            f"one could not be tried first. Keep its output within {span(contract.RAM)}."
                        )
                    else:  # the job has never touched it
                        data += self._scout.simulator.cpu.physical(piece.start, len(piece))
        return data

    def has_run(self, address: int) -> bool:
        return self._scout.simulator.has_run(address)

    def call(self, address: int, registers: Registers, timeout: float, script: Script = NO_SCRIPT) -> Return:
        if script.trace or script.watch or script.most_cycles is not None:
            raise UsageError("Only the simulator can trace a program or watch its memory. Use -t coco-sim.")
        seen = self._scout.run(address, registers, timeout, script)
        how = hosting.plan(seen, script, self.resident, self._has_basic, self.stopwatch.is_pal)
        order = self._order(address, registers, timeout, script, seen, how)
        with self._lost_on_failure():
            self._memory.arrange(how.agent, seen.pages | self._open_to(seen), seen.image)
            self._memory.write(self._scout.simulator.cpu.cell(seen.s + 2), script.stack)
            report, clock_span = self._run(seen, how, order, timeout)
        failure = ending.failure_of(report, seen, timeout)
        if failure:
            raise failure
        self._under_swi = range(report.s - 14, report.s) if seen.swi else range(0)
        with self._lost_on_failure():
            printed = self.link.read(self.resident.buffers + len(order.keys), report.printed)
            result = ending.uncounted(report, seen, printed, self.identity.cpu)
            return self._counted(result, seen, how, order, report, clock_span)

    def _open_to(self, seen: Scouted) -> set[int]:
        """The pages that a job may use unseen: BASIC's variables, and upper RAM if it was promised that."""
        program, base = self._scout.simulator.program, self.resident.base
        areas = [range(contract.SCREEN.start), *([contract.ALL_RAM] if program and program.all_ram else [])]
        return {page for area in areas for page in pages_of(base + area.start, len(area)) if seen.blind}

    def _order(
        self, address: int, registers: Registers, timeout: float, script: Script, seen: Scouted, how: Hosting
    ) -> Order:
        more = script.registers
        polls = seen.returned.rom_calls.get("POLCAT", 0) - self._scout.simulator.hardware.typed
        if polls > 0xFFFF and not seen.blind:
            raise cannot("count more than 65,535 calls of POLCAT that find no key")
        return Order(
            address=address,
            s=seen.s,
            registers=registers,
            w=more.get("w", more.get("e", 0) << 8 | more.get("f", 0)),
            v=more.get("v", 0),
            md=seen.before.md & 3,
            control=how.control,
            settings=how.settings,
            most_fields=int(min(timeout * SLOWNESS / self.stopwatch.rate.field + 2, runner.MOST_FIELDS)),
            keys=how.keys,
            room_for_text=how.room_for_text,
            idle_polls=polls if seen.stops_in_polcat else 0xFFFF,
        )

    def _run(
        self, seen: Scouted, how: Hosting, order: Order, timeout: float
    ) -> tuple[CallReport, float | None]:
        resident, stopwatch = self.resident, self.stopwatch
        expected = seen.returned.seconds or 0
        if seen.blind:
            seconds = timeout * SLOWNESS
            silence = seconds * (SILENT_SHARE if resident.baud == firmware.BECKER else 1)
        else:
            seconds = silence = 2 * expected + 1  # an emulator's instructions may take longer
        delay = stopwatch.delay(how.shape)
        if seen.uses_timer:
            self._memory.write(resident.base + basic.TIMER, seen.image[resident.base + basic.TIMER :][:2])
        try:
            with resident.patched(hooks.for_job(resident, seen, how, self._scout.fresh)):
                report, arrivals = resident.run(how.shape, order, delay, max(seconds, timeout), silence)
        except protocol.Silence:
            raise TimedOut(
                "The program did not return in its time, and the agent could not stop it: it crashed or "
                "hung with IRQ masked, or the line failed. Look for a wait on a device that is not there, "
                "or allow more with --timeout."
            ) from None
        except Upset as error:
            raise Crashed(
                "The program restarted the CoCo, upset the agent or crashed the emulator; or reset was "
                "pressed. Run it on coco-sim to see what it does.",
                log=error.log,
            ) from None
        return report, stopwatch.span(arrivals, report.interrupts / 60 if seen.blind else expected)

    def _counted(
        self,
        result: Return,
        seen: Scouted,
        how: Hosting,
        order: Order,
        report: CallReport,
        span: float | None,
    ) -> Return:
        try:
            hosting.require_steady_video(seen, self.stopwatch.is_pal)
            count = self.stopwatch.count(how.shape, order, report, span, how.expected)
        except NoCount as cause:
            refusal = f"The routine at ${order.address:04X} gets no count: {cause}."
            return replace(result, breaches=[refusal, *result.breaches])
        like_the_simulator = not seen.blind and not (seen.waits and self.stopwatch.is_pal)
        return replace(
            result,
            cycles=count.cycles,
            cycles_error=count.error + self.drift(count.cycles, seen) or None,
            simulated_cycles=seen.returned.cycles if like_the_simulator else None,
            seconds=count.duration / self.clock_hz * (2 if self.computer.fast else 1),
        )

    @contextlib.contextmanager
    def _lost_on_failure(self) -> Iterator[None]:
        try:
            yield
        except (Unreachable, Crashed, TimedOut):
            self.lost = True
            raise
