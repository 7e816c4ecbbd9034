"""The targets `coco-sim` and `coco3-sim`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from retrobench.harness.errors import CellError, Crashed, TimedOut, Unreachable
from retrobench.harness.model.job import Call, Finding, Request
from retrobench.harness.model.profile import Profile
from retrobench.harness.model.settings import Toolchain
from retrobench.targets.coco.calls import NO_SCRIPT
from retrobench.targets.coco.drivers.base import CocoDriver
from retrobench.targets.coco.machine import Script
from retrobench.targets.coco.program import CocoProgram
from retrobench.targets.coco.settings import CocoSettings
from retrobench.targets.coco.simulation.controls import Piece, is_ready_when_the_count_ends, why_unchecked
from retrobench.targets.coco.simulation.engine import engine
from retrobench.targets.coco.simulation.machine import NOISES, SimulatedMachine
from retrobench.targets.coco.simulation.profile import Tally, profile_of
from retrobench.targets.coco.simulation.rehearsal import Rehearsal
from retrobench.targets.coco.sweep import Caller

if TYPE_CHECKING:
    from retrobench.targets.coco.simulation.coverage import Coverage

VERSION = 3  # of the simulated machine: raise it when a program's count would change


class SimulatedDriver(CocoDriver[CocoSettings]):
    Settings = CocoSettings
    timing = "counted"
    parallel = True

    _machine: SimulatedMachine | None = None
    _coverage: "Coverage | None" = None

    @property
    def machine(self) -> str:
        return "simulated HD6309" if self.computer.cpu == "6309" else "simulated MC6809"

    @property
    def emulator(self) -> str:
        return f"coco-sim {VERSION}, {self.computer}"

    @property
    def opened(self) -> SimulatedMachine:
        if self._machine is None:
            raise Unreachable(f"{self.name} is not open. Open it first.")
        return self._machine

    def check(self, toolchains: Sequence[Toolchain]) -> Iterator[Finding]:
        yield Finding("simulator", True, engine().why_slow or f"built in: a {self.computer}")
        for toolchain in toolchains:
            reason = self.missing(toolchain)
            yield Finding(toolchain.name, not reason, reason or "ready")

    def open(self) -> None:
        clock_mhz = self.settings.clock_mhz
        self._machine = SimulatedMachine(self.computer, clock_mhz * 1e6 if clock_mhz else None)

    def close(self) -> None:
        machine, self._machine, self.loaded = self._machine, None, None
        if machine:
            machine.close()

    def clear(self, program: CocoProgram) -> None:
        self._note_coverage()
        self.opened.clear(program)

    def caller(self, program: CocoProgram, call: Call) -> Caller:
        from retrobench.targets.coco.simulation.quick_caller import QuickCaller  # `lab time` starts sooner

        self.load(program, call.memory, call.keep)
        return QuickCaller(self.opened, program, replace(call, memory={}, keep=True), self.call)

    def one_repeat(self, program: CocoProgram, request: Request) -> list[Piece]:
        """If the program used a value that a real CoCo need not have, see whether other values matter."""
        machine = self.opened
        done = super().one_repeat(program, request)
        guesses = list(machine.guesses)
        for noise in NOISES if guesses else ():
            machine.cpu.noise = noise
            try:
                same = _figures(super().one_repeat(program, request)) == _figures(done)
            except CellError:
                same = False
            finally:
                machine.cpu.noise = 0
            if not same:
                raise Crashed(f"A real CoCo could give another answer or count. {' '.join(guesses)}")
        return done

    def why_unchecked(self, program: CocoProgram, request: Request, done: Sequence[Piece]) -> str:
        """The agent stops a job where its count ends. Here it has run on, until it was seen to be idle."""
        trial, timed = Rehearsal(self.computer, program, request), done[0].timed
        if timed.stop in ("idle", "key") and not is_ready_when_the_count_ends(trial, done[0]):
            raise TimedOut(
                f"{timed.ending} Its output is made within that loop, so there is no end to count to. "
                "End it in RTS, or name the work bench_run."
            )
        return why_unchecked(trial, done)

    def profile(self, program: CocoProgram, request: Request) -> Profile:
        return profile_of(program, self.tally(program, request), self.opened)

    def tally(self, program: CocoProgram, request: Request, script: Script = NO_SCRIPT) -> Tally:
        """Where the timed part spends its cycles, however it ends."""
        machine, tally = self.opened, Tally()
        for _ in self.each_piece(program, request):
            machine.cpu.following = True
            returned = self.timed(program, request, script)
            tally.add(machine.cpu)
            if returned.stop in ("idle", "key") and script.most_cycles is None:  # again, without the waiting
                tally = self.tally(program, request, Script(most_cycles=returned.cycles))
            if returned.stop != "return":
                tally.notes = [returned.ending]
                break
            tally.notes = list(returned.breaches)
            self._untimed(program, "bench_finish", request.timeout)
        return tally

    def cover(self) -> Callable[[], Sequence[str]]:
        from retrobench.targets.coco.simulation.coverage import Coverage

        coverage = self._coverage = Coverage()

        def report() -> Sequence[str]:
            self._note_coverage()
            return coverage.report()

        self._note_coverage()
        return report

    def _note_coverage(self) -> None:
        if self._coverage:
            tally = Tally()
            tally.add(self.opened.cpu)
            if self.loaded:
                self._coverage.add(self.loaded, tally)
            self.opened.cpu.following = True


def _figures(done: Sequence[Piece]) -> list[tuple[bytes, int | None]]:
    return [(piece.answer, piece.timed.cycles) for piece in done]
