"""Control runs, which show whether a benchmark's answer comes from the cycles that were counted.

They are made on a simulator of their own, whatever the target.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from retrobench.harness.errors import CellError
from retrobench.harness.model.job import Request
from retrobench.targets.coco.answer import answer_places, read_answer
from retrobench.targets.coco.machine import Computer, Registers, Return, Script
from retrobench.targets.coco.pieces import pieces
from retrobench.targets.coco.program import CocoProgram
from retrobench.targets.coco.simulation.machine import SimulatedMachine

SOME_KEYS = "1\r YS234567890ABCDEFGHIJKLMOPRTUVWXZNQ"  # those likeliest to start it come first
NOT_COMPUTED = (
    "the output is the same if the timed part is left out, so it is unchecked. Check that peek or "
    "bench_output names what that part works out, and that nothing else puts it there."
)
NOT_FINISHED = (
    "it waits for a key before most of its work, so its answer is unchecked. "
    "Take that wait out, or name the work bench_run."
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
        if done[0].timed.stop == "key" and self._goes_on_after_a_key(done[0]):
            return NOT_FINISHED
        if self._is_the_same_untimed(done) and not self._stores_what_was_loaded(done[0]):
            return NOT_COMPUTED
        return ""

    def is_ready_when_the_count_ends(self, piece: Piece) -> bool:
        """For a program that ends in an endless loop, where the count stops on the way in."""
        return self._first_piece(Script(most_cycles=piece.timed.cycles))[1] == piece.answer

    def _goes_on_after_a_key(self, piece: Piece) -> bool:
        """To more than it has done so far, and to something new: not to its start again."""
        timed, answer = self._first_piece(Script(keys=SOME_KEYS))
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

    def _first_piece(self, script: Script) -> tuple[Return, bytes]:
        calls = next(self._each_piece())
        timed = self._timed(script)
        return timed, self._answer([*calls, timed, *self._untimed(["bench_finish"], self._request.timeout)])

    def _each_piece(self, set_up: bool = True) -> Iterator[list[Return]]:
        """Yields the calls of the set-up, before the first, and then none."""
        machine, program = self._machine, self._program
        machine.clear(program)
        for address, data in program.image.segments:
            machine.write(address, data)
        for number, memory in enumerate(pieces(program.symbols, self._request.input)):
            for place, data in memory.items():
                machine.write(program.address(place, len(data)), data)
            yield self._untimed(program.set_up, self._request.timeout) if set_up and not number else []

    def _timed(self, script: Script) -> Return:
        return self._machine.call(self._program.timed_entry, Registers(), self._request.timeout, script)

    def _untimed(self, labels: Sequence[str], seconds: float) -> list[Return]:
        symbols = self._program.symbols
        return [self._machine.call(symbols[each], Registers(), seconds) for each in labels if each in symbols]

    def _answer(self, calls: Sequence[Return]) -> bytes:
        with contextlib.suppress(CellError):
            return read_answer(self._machine, self._program, "".join(each.console for each in calls))
        return b""
