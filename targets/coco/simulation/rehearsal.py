"""A benchmark's calls, made one by one on a simulator of their own, so that a control run can vary them."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence

from retrobench.harness.errors import CellError
from retrobench.harness.model.job import Address, Request
from retrobench.targets.coco.answer import read_answer
from retrobench.targets.coco.calls import NO_SCRIPT
from retrobench.targets.coco.machine import Computer, Registers, Return, Script
from retrobench.targets.coco.pieces import pieces
from retrobench.targets.coco.program import CocoProgram
from retrobench.targets.coco.simulation.machine import SimulatedMachine

# Those likeliest to start a program come first, and those likeliest to end it last.
EVERY_KEY = (
    "1\r YS234567890ABCDEFGHIJKLMOPRTUVWXZ^\n\b\t@:;,-./!\"#$%&'()*+<=>?abcdefghijklmoprstuvwxyz\fNnQq\x03"
)


class Rehearsal:
    def __init__(self, computer: Computer, program: CocoProgram, request: Request) -> None:
        self.machine, self.program, self.request = SimulatedMachine(computer), program, request

    def each_piece(self, set_up: bool = True) -> Iterator[list[Return]]:
        """Loads afresh, and writes each piece of input. Yields the set-up's calls, and then none."""
        self.machine.clear(self.program)
        for address, data in self.program.image.segments:
            self.machine.write(address, data)
        for number, memory in enumerate(pieces(self.program.symbols, self.request.input)):
            self.write(memory)
            yield self.untimed(self.program.set_up) if set_up and not number else []

    def start(self, set_up: bool = True) -> list[Return]:
        """Gets ready for the first piece."""
        return next(self.each_piece(set_up))

    def first_piece(self, script: Script = NO_SCRIPT) -> tuple[Return, bytes]:
        """Its timed call, and its answer."""
        calls = self.start()
        timed = self.timed(script)
        return timed, self.finish([*calls, timed])

    def write(self, memory: Mapping[Address, bytes]) -> None:
        for place, data in memory.items():
            self.machine.write(self.program.address(place, len(data)), data)

    def call(self, address: int, script: Script = NO_SCRIPT, seconds: float | None = None) -> Return:
        return self.machine.call(address, Registers(), seconds or self.request.timeout, script)

    def timed(self, script: Script = NO_SCRIPT) -> Return:
        return self.call(self.program.timed_entry, script)

    def untimed(
        self, labels: Sequence[str], script: Script = NO_SCRIPT, seconds: float | None = None
    ) -> list[Return]:
        """Calls those that the program has."""
        symbols = self.program.symbols
        return [self.call(symbols[label], script, seconds) for label in labels if label in symbols]

    def finish(self, calls: Sequence[Return], seconds: float | None = None) -> bytes:
        """Calls any bench_finish, and gives the answer."""
        return self.answer([*calls, *self.untimed(["bench_finish"], seconds=seconds)])

    def answer(self, calls: Sequence[Return]) -> bytes:
        with contextlib.suppress(CellError):
            return read_answer(self.machine, self.program, "".join(each.console for each in calls))
        return b""
