"""What all CoCo targets share: building a job, loading it, and calling its routines."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import PurePath

from retrobench.harness.errors import BuildFailed, Crashed, UsageError
from retrobench.harness.model.builder import Binary, Builder
from retrobench.harness.model.driver import Driver, S
from retrobench.harness.model.job import Address, Call, Job, Outcome, Request, Sample
from retrobench.harness.model.settings import Toolchain
from retrobench.targets.coco import builders
from retrobench.targets.coco.machine import Machine, Registers, Return
from retrobench.targets.coco.program import CocoProgram, misplaced, parse_stretch, program_of
from retrobench.targets.ready_built import ReadyBuilt

ENTRY = Registers()
REGISTER_BITS = {"a": 8, "b": 8, "d": 16, "x": 16, "y": 16, "u": 16, "dp": 8, "cc": 8}


class CocoDriver(Driver[S, CocoProgram]):
    """A subclass supplies `opened`, and `machine`, `check`, `open` and `close`."""

    family = "coco"
    exact = True
    loads_anywhere = False  # there is no agent to overwrite

    @property
    @abstractmethod
    def opened(self) -> Machine:
        """The machine, between `open` and `close`."""

    def builders(self, toolchain: Toolchain) -> Sequence[Builder]:
        return [ReadyBuilt(), builders.Assembler(toolchain)]

    def runs_file(self, name: str) -> bool:
        return PurePath(name).suffix.lower() == ".bin"

    def missing(self, toolchain: Toolchain) -> str | None:
        return builders.missing(toolchain)

    def prepare(self, job: Job, toolchain: Toolchain, binary: Binary) -> CocoProgram:
        peek = [parse_stretch(text) for text in job.variant.peek]
        try:
            program = program_of(binary, peek)
        except UsageError as error:
            raise BuildFailed(f"{job.variant.binary or job.variant.sources[0]}: {error}") from None
        self._admit(program.image.segments)
        return program

    def load(self, program: CocoProgram, memory: Mapping[Address, bytes]) -> Sequence[str]:
        """Put the program, and then `memory`, into a cleared machine. Gives any breach of the contract."""
        extra = [(program.address(place, len(data)), data) for place, data in memory.items()]
        segments = [*program.image.segments, *extra]
        notes = self._admit(segments)
        self.opened.clear()
        for address, data in segments:
            self.opened.write(address, data)
        return notes

    def call(self, program: CocoProgram, call: Call) -> Outcome:
        """Call one routine on freshly loaded memory: by default the timed one, between the untimed ones."""
        address = program.timed_entry if call.entry is None else program.address(call.entry)
        registers = _registers(call.registers)
        stretches = [(program.address(place, length), length) for place, length in call.peek]
        notes = [*self.load(program, call.memory)]
        if call.entry is None:
            notes += self._untimed(program, "bench_setup", call.timeout)
        returned = self.opened.call(address, registers, call.timeout)
        notes += returned.breaches
        if call.entry is None:
            notes += self._untimed(program, "bench_finish", call.timeout)
        return Outcome(
            registers=asdict(returned.registers) | {"d": returned.registers.a << 8 | returned.registers.b},
            peeked=[self.opened.read(*stretch) for stretch in stretches],
            cycles=returned.cycles,
            cycles_error=returned.cycles_error,
            instructions=returned.instructions,
            notes=[*dict.fromkeys(notes)],
        )

    def run(self, program: CocoProgram, request: Request) -> Sample:
        passes = [self._one_pass(program, request) for _ in range(request.repeats)]
        timed = _total([each.cycles for each in passes])
        return Sample(
            output=self._output(program),
            seconds=None if timed is None else timed / self.opened.clock_hz,
            cycles=timed,
            cycles_error=_total([each.cycles_error for each in passes]),
            instructions=_total([each.instructions for each in passes]),
            notes=passes[-1].breaches,
        )

    def set_up(self, program: CocoProgram, request: Request) -> Sequence[str]:
        """All that comes before the timed part. Gives its breaches of the contract."""
        takes_input = "bench_input" in program.symbols
        if request.input and not takes_input:
            raise BuildFailed("The benchmark has an input but no label bench_input. Put one where it goes.")
        notes = self.load(program, {"bench_input": request.input} if takes_input else {})
        return [*notes, *self._untimed(program, "bench_setup", request.timeout)]

    def timed(self, program: CocoProgram, request: Request) -> Return:
        return self.opened.call(program.timed_entry, ENTRY, request.timeout)

    def _admit(self, segments: Sequence[tuple[int, bytes]]) -> Sequence[str]:
        reason = next(filter(None, (misplaced(address, len(data)) for address, data in segments)), None)
        if reason and not self.loads_anywhere:
            raise BuildFailed(f"The program was not sent: {reason}.")
        return [f"A real CoCo could not run this: {reason}."] if reason else []

    def _one_pass(self, program: CocoProgram, request: Request) -> Return:
        before = self.set_up(program, request)
        timed = self.timed(program, request)
        after = self._untimed(program, "bench_finish", request.timeout)
        return replace(timed, breaches=tuple(dict.fromkeys([*before, *timed.breaches, *after])))

    def _untimed(self, program: CocoProgram, label: str, timeout: float) -> Sequence[str]:
        if label not in program.symbols:
            return ()
        return self.opened.call(program.symbols[label], ENTRY, timeout).breaches

    def _output(self, program: CocoProgram) -> bytes:
        read, symbols = self.opened.read, program.symbols
        if program.peek:
            return b"".join(read(program.address(place, length), length) for place, length in program.peek)
        if "bench_output" not in symbols or not {"bench_output_end", "bench_output_size"} & symbols.keys():
            raise BuildFailed(
                "The program does not say where its output is. Add the label bench_output with "
                'bench_output_end or bench_output_size, or put peek = ["ADDR:LEN"] in its variant.'
            )
        start = symbols["bench_output"]
        if "bench_output_end" in symbols:
            length = symbols["bench_output_end"] - start
        else:
            length = int.from_bytes(read(symbols["bench_output_size"], 2))
        if not 0 <= length <= 0x10000 - start:
            raise Crashed(
                f"An output of {length} bytes at ${start:04X} does not fit in memory. "
                "Check bench_output_end or bench_output_size."
            )
        return read(start, length)


def _registers(given: Mapping[str, int]) -> Registers:
    values = {}
    for name, value in given.items():
        if name not in REGISTER_BITS:
            raise UsageError(f"There is no register {name} to set. Choose from: {', '.join(REGISTER_BITS)}.")
        size = 1 << REGISTER_BITS[name]
        if not isinstance(value, int) or not -size // 2 <= value < size:
            raise UsageError(
                f"{name} cannot hold {value!r}. Give an integer from {-size // 2} to {size - 1}."
            )
        values[name] = value % size
    if "d" in values:
        if "a" in values or "b" in values:
            raise UsageError("d is a and b together. Set either d, or a and b.")
        values["a"], values["b"] = divmod(values.pop("d"), 0x100)
    if "cc" in values:  # the contract fixes E and the interrupt masks
        values["cc"] = values["cc"] & 0x2F | ENTRY.cc
    return Registers(**values)


def _total(counts: Sequence[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))
