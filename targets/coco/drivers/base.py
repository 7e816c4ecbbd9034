"""What all CoCo targets share: building a job, loading it, and calling its routines."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from retrobench.harness.errors import BuildFailed, Crashed, UsageError
from retrobench.harness.model.builder import Binary, Builder
from retrobench.harness.model.driver import Driver, S
from retrobench.harness.model.job import Address, Call, Job, Outcome, Request, Sample, Sweep
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.model.variant import Variant
from retrobench.targets.builders.macros import refuse_unknown_macros
from retrobench.targets.coco import builders
from retrobench.targets.coco.answer import read_answer
from retrobench.targets.coco.calls import NO_SCRIPT, failure, outcome_of, registers_of
from retrobench.targets.coco.machine import Computer, Machine, Registers, Return, Script
from retrobench.targets.coco.pieces import pieces, require_room
from retrobench.targets.coco.program import CocoProgram, parse_stretch, program_of
from retrobench.targets.coco.settings import CocoSettings
from retrobench.targets.coco.simulation.controls import Piece, why_unchecked
from retrobench.targets.coco.simulation.rehearsal import Rehearsal
from retrobench.targets.coco.sweep import Caller, sweep
from retrobench.targets.coco.withholding import why_withheld

ENTRY = Registers()
WHOLE_JOB = Script(guess_waits=False)


class CocoDriver(Driver[S, CocoProgram]):
    """A subclass supplies `opened`, and `machine`, `check`, `open` and `close`."""

    family = "coco"
    exact = True
    mistimes: Sequence[str] = ()  # the processors whose cycles it may get far wrong
    loaded: CocoProgram | None = None  # the program that is in memory

    @property
    @abstractmethod
    def opened(self) -> Machine:
        """The machine, between `open` and `close`."""

    @property
    def computer(self) -> Computer:
        return self.settings.computer if isinstance(self.settings, CocoSettings) else Computer()

    @property
    def emulator(self) -> str:
        """For the results' column."""
        return ""

    def builders(self, toolchain: Toolchain) -> Sequence[Builder]:
        return builders.for_toolchain(toolchain, self.computer.cpu)

    def runs_file(self, name: str) -> bool:
        return PurePath(name).suffix.lower() == ".bin"

    def missing(self, toolchain: Toolchain) -> str | None:
        return builders.missing(toolchain)

    def lacks(self, variant: Variant) -> str | None:
        if variant.cpu not in (None, "6809", self.computer.cpu):  # a 6309 runs a 6809's code
            return f'it needs a target with cpu = "{variant.cpu}"'
        if (variant.ram_kb or 0) > self.computer.ram_kb:
            return f"it needs a target with ram_kb = {variant.ram_kb} or more"
        return None

    def prepare(self, job: Job, toolchain: Toolchain, binary: Binary) -> CocoProgram:
        if job.variant.args or job.variant.env:
            raise BuildFailed(
                "A CoCo program has no command line or environment. Remove args and env from the variant: "
                "a parameter reaches the source as a symbol, in upper case."
            )
        for name, value in job.defines.items():
            if isinstance(value, int) and not -(1 << 31) <= value < 1 << 32:
                raise BuildFailed(f"The define {name} is too large for 32 bits. Give a smaller value.")
        if job.variant.make is None and not job.variant.build:  # a project's own build has been asked
            refuse_unknown_macros(job.variant, binary.inputs, lambda name: name in binary.unused_defines)
        peek = [parse_stretch(text) for text in job.variant.peek]
        try:
            program = program_of(binary, peek, all_ram=job.variant.ram_kb == 64)
            program.require_names_once()
            for place, length in peek:
                program.address(place, length)
        except UsageError as error:
            raise BuildFailed(f"{job.variant.binary or job.variant.sources[0]}: {error}") from None
        return program

    def with_arguments(
        self, program: CocoProgram, args: Sequence[str], env: Mapping[str, str]
    ) -> CocoProgram:
        """It has none, or `prepare` would have refused it."""
        return program

    def clear(self, program: CocoProgram) -> None:
        """Get the machine ready to take this program."""
        self.opened.clear(program)

    def enter(self, address: int, registers: Registers, timeout: float, script: Script = NO_SCRIPT) -> Return:
        return self.opened.call(address, registers, timeout, script)

    def caller(self, program: CocoProgram, call: Call) -> Caller:
        """For a sweep."""
        if call.keep:
            raise UsageError(f"{self.name} loads the program afresh for each case. Use coco-sim for keep.")
        return Caller(program, call, self.call)

    def load(self, program: CocoProgram, memory: Mapping[Address, bytes], keep: bool = False) -> None:
        """Put the program into a cleared machine, unless it is to be kept as it is; and then `memory`."""
        segments = [(program.address(place, len(data)), data) for place, data in memory.items()]
        if keep and self.loaded is not program:
            raise UsageError(
                "This program is not in memory, so there is nothing to keep. Call it without keep."
            )
        if not keep:
            segments[:0] = program.image.segments
        if not keep:
            self.clear(program)
            self.loaded = program
        for address, data in segments:
            self.opened.write(address, data)

    def call(self, program: CocoProgram, call: Call) -> Outcome:
        outcome, returned = self.attempt(program, call)
        error = failure(returned, must_return=call.entry is not None or program.is_routine)
        if error:
            raise error
        return outcome

    def attempt(self, program: CocoProgram, call: Call, script: Script = NO_SCRIPT) -> tuple[Outcome, Return]:
        """Call one routine, however it ends: by default the timed one, between the untimed ones."""
        address = program.timed_entry if call.entry is None else program.address(call.entry)
        registers, more = registers_of(call.registers, self.computer.cpu)
        until = None if call.until is None else program.address(call.until)
        keys = call.keys.replace("\r\n", "\r").replace("\n", "\r")
        script = replace(script, until=until, keys=keys, stack=bytes(call.stack), registers=more)
        stretches = [(program.address(place, length), length) for place, length in call.peek]
        self.load(program, call.memory, call.keep)
        whole = call.entry is None
        calls = self._set_up(program, call.timeout) if whole else []
        if not any(map(failure, calls)):
            calls.append(self.enter(address, registers, call.timeout, script))
        returned = calls[-1]
        if whole and returned.stop == "return":
            calls += self._untimed(program, "bench_finish", call.timeout)
            returned = calls[-1] if failure(calls[-1]) else returned
        peeked = [self.opened.read(*stretch) for stretch in stretches]
        return outcome_of(returned, calls, peeked, program.warnings), returned

    def sweep(
        self,
        program: CocoProgram,
        call: Call,
        cases: Iterable[Mapping[str, Any]],
        expected: Callable[..., Any],
    ) -> Sweep:
        return sweep(self.caller(program, call), cases, expected)

    def run(self, program: CocoProgram, request: Request) -> Sample:
        """Each repeat starts from a fresh load, so each does the same work."""
        repeats = [self.one_repeat(program, request) for _ in range(request.repeats)]
        outputs = [b"".join(piece.answer for piece in repeat) for repeat in repeats]
        timed = [piece.timed for repeat in repeats for piece in repeat]
        calls = [call for piece in repeats[-1] for call in (piece.timed, *piece.untimed)]
        cycles = _total([each.cycles for each in timed])
        is_unreliable = self.computer.cpu in self.mistimes
        withheld = "" if cycles is None else why_withheld(timed, self.timing == "counted", is_unreliable)
        notes = [withheld, *program.warnings]
        notes += [note for each in calls for note in (*each.breaches, each.ending)]
        sample = Sample(
            output=outputs[-1],
            other_outputs=[each for each in dict.fromkeys(outputs) if each != outputs[-1]],
            unchecked=self.why_unchecked(program, request, repeats[-1]),
            notes=list(filter(None, dict.fromkeys(notes))),
            emulator=self.emulator,
        )
        if cycles is None or withheld:
            return sample
        return replace(
            sample,
            seconds=sum(self.seconds(each) or 0 for each in timed),
            cycles=cycles,
            cycles_error=_total([each.cycles_error for each in timed]),
            instructions=_total([each.instructions for each in timed]),
        )

    def one_repeat(self, program: CocoProgram, request: Request) -> list[Piece]:
        done = []
        for before in self.each_piece(program, request):
            timed = _ended(self.timed(program, request, WHOLE_JOB), program.is_routine)
            after = [_ended(each) for each in self._untimed(program, "bench_finish", request.timeout)]
            console = "".join(each.console for each in (*before, timed, *after))
            done.append(Piece(timed, [*before, *after], read_answer(self.opened, program, console)))
        return done

    def why_unchecked(self, program: CocoProgram, request: Request, done: Sequence[Piece]) -> str:
        return why_unchecked(Rehearsal(self.computer, program, request), done)

    def each_piece(self, program: CocoProgram, request: Request) -> Iterator[list[Return]]:
        """Do all that comes before each call of the timed routine. Yields the untimed calls that it made."""
        first, *rest = pieces(program.symbols, request.input)
        require_room(program, first)
        self.load(program, first)
        yield [_ended(each) for each in self._set_up(program, request.timeout)]
        for memory in rest:
            self.load(program, memory, keep=True)
            yield []

    def timed(self, program: CocoProgram, request: Request, script: Script = NO_SCRIPT) -> Return:
        return self.enter(program.timed_entry, ENTRY, request.timeout, script)

    def seconds(self, returned: Return) -> float | None:
        if returned.seconds is None and returned.cycles is not None:
            return returned.cycles / self.opened.clock_hz
        return returned.seconds

    def _untimed(self, program: CocoProgram, label: str, timeout: float) -> list[Return]:
        return [self.enter(program.symbols[label], ENTRY, timeout)] if label in program.symbols else []

    def _set_up(self, program: CocoProgram, timeout: float) -> list[Return]:
        calls: list[Return] = []
        for label in program.set_up:
            calls += self._untimed(program, label, timeout)
            if failure(calls[-1]):
                break
            if self.opened.has_run(program.timed_entry):
                caller = "main" if label == "program_start" else label
                raise BuildFailed(
                    f"{caller} runs bench_run before the lab does, so the timed call need not do the same "
                    f"work. Let {caller} only prepare, and return; or rename bench_run to time all of it."
                )
        return calls


def _ended(returned: Return, must_return: bool = True) -> Return:
    """Raises unless its figures may stand in a row."""
    error = failure(returned, must_return)
    if error:
        raise error
    if returned.spoiled:
        raise Crashed(returned.spoiled[0])
    return returned


def _total(counts: Sequence[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))
