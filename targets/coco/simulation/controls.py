"""Control runs, which show whether a benchmark's answer comes from the cycles that were counted.

They are made on a simulator of their own, whatever the target.
"""

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from retrobench.harness.errors import CellError
from retrobench.harness.model.job import Address, Request
from retrobench.targets.coco.answer import answer_places, read_answer
from retrobench.targets.coco.contract import ALL_RAM, SCREEN
from retrobench.targets.coco.machine import Computer, Registers, Return, Script
from retrobench.targets.coco.pieces import pieces
from retrobench.targets.coco.program import CONTRACT_LABELS, CocoProgram, describe
from retrobench.targets.coco.simulation.machine import SimulatedMachine
from retrobench.targets.coco.simulation.profile import Tally
from retrobench.targets.m6809.disassembler import LONGEST, disassemble

# Those likeliest to start a program come first, and those likeliest to end it last.
EVERY_KEY = (
    "1\r YS234567890ABCDEFGHIJKLMOPRTUVWXZ^\n\b\t@:;,-./!\"#$%&'()*+<=>?abcdefghijklmoprstuvwxyz\fNnQq\x03"
)
RETURNS = (0x39, 0x35)  # RTS, and PULS with PC
CALLS = {0x8D: "bsr", 0x17: "lbsr", 0xBD: "jsr"}
NO_STRAYS = {"bench_run", "bench_input_end", "bench_output_end", *CONTRACT_LABELS}
MOST_AFTER_A_WAIT = 0.25  # of the cycles before it
MOST_SAVED = 0.1  # of the timed part's instructions, by a set-up that runs the same routine
NOT_COMPUTED = (
    "the output is the same if the timed part is left out, so it is unchecked. Check that peek or "
    "bench_output names what that part works out, and that nothing else puts it there."
)
NOT_FINISHED = (
    "it waits for a key or a joystick before much of its work, so its answer is unchecked. "
    "Take that wait out, or name the work bench_run."
)
START_SKIPPED = (
    "bench_run does other work after the start-up at {entry}, which the lab does not run, so its answer is "
    "unchecked. Move what it prepares into bench_setup, or rename bench_run to time all of it."
)
NEVER_CALLED = (
    "nothing calls {routine}, which changes the work that is timed, so its answer is unchecked. "
    "The lab calls only bench_setup, bench_run and bench_finish, spelt so and defined once. Rename it."
)
NO_ENTRY = (
    "it names no entry, and its first byte is a subroutine of the code at {caller}, which never runs, so its "
    "answer is unchecked. Name the entry with `end LABEL`."
)
GAVE_UP = (
    "it ends with exit({status}), as after a failed assert, so its answer is unchecked. "
    "See what it prints with `lab time`; if all is well, end it with exit(0)."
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
        status = self._exit_status(done)
        if status:
            return GAVE_UP.format(status=status)
        caller = self._caller_of_the_first_byte()
        if caller is not None:
            return NO_ENTRY.format(caller=describe(program.labels, caller))
        if self._needs_its_start_up():
            return START_SKIPPED.format(entry=describe(program.labels, program.image.entry))
        for name in self._set_ups_never_called():
            return NEVER_CALLED.format(routine=name)
        routine = self._routine_run_too_soon()
        return "" if routine is None else WARMED.format(routine=describe(program.labels, routine))

    def is_ready_when_the_count_ends(self, piece: Piece) -> bool:
        """For a program that ends in an endless loop, where the count stops on the way in."""
        return self._first_piece(Script(most_cycles=piece.timed.cycles))[1] == piece.answer

    def _waits_before_its_work(self, piece: Piece) -> bool:
        inputs = {"key": [Script(keys=EVERY_KEY), Script(joystick=True)], "idle": [Script(joystick=True)]}
        return any(self._goes_on(piece, script) for script in inputs.get(piece.timed.stop, []))

    def _goes_on(self, piece: Piece, script: Script) -> bool:
        """To much more work, and to something new: not to its start again, nor to a further wait."""
        timed, answer = self._first_piece(script)
        if (timed.cycles or 0) <= (1 + MOST_AFTER_A_WAIT) * (piece.timed.cycles or 0):
            return False
        if answer.replace(piece.answer, b"").strip(b"\n"):
            return True
        before, memory_before = self._followed(Script(most_cycles=piece.timed.cycles))
        after, memory_after = self._followed(replace(script, most_cycles=timed.cycles))
        in_old_code = sum(after[at] for at in before)
        return after.total() > (1 + MOST_AFTER_A_WAIT) * in_old_code and memory_after != memory_before

    def _followed(self, script: Script) -> tuple[Counter[int], bytes]:
        """The timed part's cycles by instruction, and the memory that it leaves, less the stack."""
        machine, tally, spent = self._machine, Tally(), Counter[int]()
        next(self._each_piece())
        machine.cpu.following = True
        self._timed(script)
        tally.add(machine.cpu)
        for (_, at), (cycles, _, _) in tally.spent.items():
            spent[at] += cycles
        memory = machine.cpu.dump(0, ALL_RAM.stop)
        return spent, memory[SCREEN.start : machine.stack.start] + memory[machine.stack.stop :]

    def _exit_status(self, done: Sequence[Piece]) -> int:
        """Of a C program that calls `exit` itself. What `main` returns is no status, as it may be void."""
        machine, program, symbols = self._machine, self._program, self._program.symbols
        left = [call.registers for piece in done for call in (piece.timed, *piece.untimed)]
        if not (program.is_c and "_exit" in symbols and any(each.a or each.b for each in left)):
            return 0  # `exit` leaves its status in D
        set_up = [symbols[label] for label in program.set_up]
        finish = [symbols["bench_finish"]] if "bench_finish" in symbols else []
        script = Script(until=symbols["_exit"])
        for number, _ in enumerate(self._each_piece(set_up=False)):
            for entry in [*([] if number else set_up), program.timed_entry, *finish]:
                if machine.call(entry, Registers(), self._request.timeout, script).stop != "until":
                    continue
                callers = [routine for routine, _ in machine.cpu.call_stack()[1:]]
                status = int.from_bytes(machine.cpu.dump(machine.cpu["s"] + 2, 2), signed=True)
                if status and callers != [symbols["program_start"]]:
                    return status
        return 0

    def _caller_of_the_first_byte(self) -> int | None:
        """In a program that starts there for want of an entry: a call of it that is never reached."""
        program = self._program
        if program.has_entry or "bench_run" in program.symbols:
            return None
        memory, entry = program.memory(), program.image.entry
        calls = [
            at
            for at in program.instructions or self._loaded()
            if memory[at] in CALLS
            and disassemble(memory[at : at + LONGEST], at) == f"{CALLS[memory[at]]} ${entry:04X}"
        ]
        return min(self._never_run(calls), default=None)

    def _set_ups_never_called(self) -> Iterator[str]:
        """Routines that are named much as the contract's are, and would change the timed part's work."""
        machine, program, timeout = self._machine, self._program, self._request.timeout
        named = {
            at: name.lstrip("_")
            for name, at in program.symbols.items()
            if name.lower().lstrip("_").startswith("bench")
            and at in (program.instructions or program.labels)
            and not any(program.symbols.get(label) == at for label in NO_STRAYS)
        }
        for at in self._never_run(list(named)):
            usual, answer = self._first_piece(Script())
            next(self._each_piece())
            stray = machine.call(at, Registers(), timeout)
            if stray.stop != "return" or self._timed(Script()).instructions == usual.instructions:
                continue
            calls = [*next(self._each_piece()), machine.call(at, Registers(), timeout)]
            if self._finished(calls) != answer:  # else it is another way to do the timed part
                yield named[at]

    def _never_run(self, addresses: Sequence[int]) -> list[int]:
        first = self._machine.cpu.instructions
        for calls in self._each_piece() if addresses else ():
            self._finished([*calls, self._timed(Script())])
        return [at for at in addresses if self._machine.cpu.last_ran(at) <= first]

    def _loaded(self) -> Iterator[int]:
        return (at for start, data in self._program.image.segments for at in range(start, start + len(data)))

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
        in_set_up = sorted(at for at in self._loaded() if machine.cpu.last_ran(at) > first)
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
