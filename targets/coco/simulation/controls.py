"""Control runs, which show whether a benchmark's answer comes from the cycles that were counted.

They are made on a simulator of their own, whatever the target.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from retrobench.harness.errors import CellError
from retrobench.harness.model.job import Address, Request
from retrobench.targets.coco.answer import answer_places, read_answer
from retrobench.targets.coco.machine import Computer, Registers, Return, Script
from retrobench.targets.coco.pieces import pieces
from retrobench.targets.coco.program import CocoProgram, describe
from retrobench.targets.coco.simulation.machine import SimulatedMachine
from retrobench.targets.m6809.disassembler import LONGEST

# Those likeliest to start a program come first, and those likeliest to end it last.
EVERY_KEY = (
    "1\r YS234567890ABCDEFGHIJKLMOPRTUVWXZ^\n\b\t@:;,-./!\"#$%&'()*+<=>?abcdefghijklmoprstuvwxyz\fNnQq\x03"
)
RETURNS = (0x39, 0x35)  # RTS, and PULS with PC
MOST_SAVED = 0.1  # of the timed part's instructions, by a set-up that runs the same routine
NOT_COMPUTED = (
    "the output is the same if the timed part is left out, so it is unchecked. Check that peek or "
    "bench_output names what that part works out, and that nothing else puts it there."
)
NOT_FINISHED = (
    "it waits for a key or a joystick before most of its work, so its answer is unchecked. "
    "Take that wait out, or name the work bench_run."
)
START_SKIPPED = (
    "bench_run does other work after the start-up at {entry}, which the lab does not run, so its answer is "
    "unchecked. Move what it prepares into bench_setup, or rename bench_run to time all of it."
)
WARMED = (
    "the set-up runs {routine}, which leaves bench_run less to do for the same answer, so that is "
    "unchecked. Let the set-up only prepare, or rename bench_run to time all of it."
)


class Piece(NamedTuple):
    """What came of one call of the timed routine."""

    timed: Return
    untimed: Sequence[Return]
    answer: bytes


class Controls:
    def __init__(self, computer: Computer, program: CocoProgram, request: Request) -> None:
        self._machine, self._program, self._request = SimulatedMachine(computer), program, request

    def why_unchecked(self, done: Sequence[Piece]) -> str:
        """Nothing, if a right answer would vouch for the timed part."""
        program = self._program
        if program.doubt and program.needs_symbols:
            return program.doubt
        if self._waits_before_its_work(done[0]):
            return NOT_FINISHED
        if self._is_the_same_untimed(done) and not self._stores_what_was_loaded(done[0]):
            return NOT_COMPUTED
        if self._needs_its_start_up():
            return START_SKIPPED.format(entry=describe(program.labels, program.image.entry))
        routine = self._routine_run_too_soon()
        return "" if routine is None else WARMED.format(routine=describe(program.labels, routine))

    def is_ready_when_the_count_ends(self, piece: Piece) -> bool:
        """For a program that ends in an endless loop, where the count stops on the way in."""
        return self._first_piece(Script(most_cycles=piece.timed.cycles))[1] == piece.answer

    def _waits_before_its_work(self, piece: Piece) -> bool:
        inputs = {"key": [Script(keys=EVERY_KEY), Script(joystick=True)], "idle": [Script(joystick=True)]}
        return any(self._goes_on(piece, script) for script in inputs.get(piece.timed.stop, []))

    def _goes_on(self, piece: Piece, script: Script) -> bool:
        """To more than it has done so far, and to something new: not to its start again."""
        timed, answer = self._first_piece(script)
        is_new = bool(answer.replace(piece.answer, b"").strip(b"\n"))
        return is_new and (timed.cycles or 0) > 2 * (piece.timed.cycles or 0)

    def _is_the_same_untimed(self, done: Sequence[Piece]) -> bool:
        # Without the timed part, bench_finish may never end.
        seconds = 1 + 2 * max(sum(each.seconds or 0 for each in piece.untimed) for piece in done)
        for calls, piece in zip(self._each_piece(), done, strict=True):
            if self._answer([*calls, *self._untimed(["bench_finish"], seconds)]) != piece.answer:
                return False
        return any(piece.answer for piece in done)

    def _stores_what_was_loaded(self, first: Piece) -> bool:
        """As when the answer is 0. That is also what comes of a routine whose data was never made."""
        machine, program = self._machine, self._program
        skips_start = program.has_entry and program.timed_entry != program.image.entry
        if skips_start and not (program.set_up or self._request.input):
            return False
        next(self._each_piece(set_up=False))
        if self._answer([]) != first.answer:
            return False
        places = answer_places(machine, program)
        return any(self._timed(Script(watch=places)).writes for _ in self._each_piece())

    def _needs_its_start_up(self) -> bool:
        """Does bench_run do other work when the program's own entry leads to it?"""
        machine, program, timeout = self._machine, self._program, self._request.timeout
        called = [program.timed_entry, *(program.symbols[label] for label in program.set_up)]
        if not program.has_entry or program.image.entry in called:
            return False
        alone = self._first_piece(Script())[0]
        next(self._each_piece(set_up=False))
        script = Script(until=program.timed_entry, keys=EVERY_KEY)
        start_up = machine.call(program.image.entry, Registers(), timeout, script)
        self._untimed(
            [each for each in program.set_up if not machine.has_run(program.symbols[each])], timeout
        )
        if self._request.input and not program.set_up:  # the start-up may have put a sample of its own there
            self._write(next(pieces(program.symbols, self._request.input)))
        registers = start_up.registers if start_up.stop == "until" else Registers()
        return machine.call(program.timed_entry, registers, timeout).instructions != alone.instructions

    def _routine_run_too_soon(self) -> int | None:
        """One that both run, where a set-up that stops short of it leaves more work and the same answer."""
        machine, program = self._machine, self._program
        if not program.set_up:
            return None
        first = machine.cpu.instructions
        calls = next(self._each_piece())
        loaded = (at for start, data in program.image.segments for at in range(start, start + len(data)))
        in_set_up = sorted(at for at in loaded if machine.cpu.last_ran(at) > first)
        usual = self._timed(Script())
        shared = self._starts_among([at for at in in_set_up if machine.has_run(at)])
        answer = self._finished([*calls, usual])
        for routine in shared:
            next(self._each_piece(set_up=False))
            for label in program.set_up:
                machine.call(
                    program.symbols[label], Registers(), self._request.timeout, Script(until=routine)
                )
            timed = self._timed(Script())
            is_longer = (usual.instructions or 0) < (1 - MOST_SAVED) * (timed.instructions or 0)
            if is_longer and timed.stop == usual.stop and self._finished([*calls, timed]) == answer:
                return routine
        return None

    def _starts_among(self, instructions: Sequence[int]) -> list[int]:
        """Those that follow a gap or a return."""
        return [
            at
            for before, at in zip([-0x100, *instructions], instructions, strict=False)
            if at - before > LONGEST or self._machine.cpu.dump(before, 1)[0] in RETURNS
        ]

    def _first_piece(self, script: Script) -> tuple[Return, bytes]:
        calls = next(self._each_piece())
        timed = self._timed(script)
        return timed, self._finished([*calls, timed])

    def _finished(self, calls: Sequence[Return]) -> bytes:
        return self._answer([*calls, *self._untimed(["bench_finish"], self._request.timeout)])

    def _each_piece(self, set_up: bool = True) -> Iterator[list[Return]]:
        """Yields the calls of the set-up, before the first, and then none."""
        machine, program = self._machine, self._program
        machine.clear(program)
        for address, data in program.image.segments:
            machine.write(address, data)
        for number, memory in enumerate(pieces(program.symbols, self._request.input)):
            self._write(memory)
            yield self._untimed(program.set_up, self._request.timeout) if set_up and not number else []

    def _write(self, memory: Mapping[Address, bytes]) -> None:
        for place, data in memory.items():
            self._machine.write(self._program.address(place, len(data)), data)

    def _timed(self, script: Script) -> Return:
        return self._machine.call(self._program.timed_entry, Registers(), self._request.timeout, script)

    def _untimed(self, labels: Sequence[str], seconds: float) -> list[Return]:
        symbols = self._program.symbols
        return [self._machine.call(symbols[each], Registers(), seconds) for each in labels if each in symbols]

    def _answer(self, calls: Sequence[Return]) -> bytes:
        with contextlib.suppress(CellError):
            return read_answer(self._machine, self._program, "".join(each.console for each in calls))
        return b""
