"""Control runs, which show whether the timed part starts where, and in the state that, its author meant."""

import math
import re
from collections.abc import Iterator, Sequence

from retrobench.targets.coco.contract import ENDS, PLACES, ROUTINES
from retrobench.targets.coco.machine import Registers, Return, Script
from retrobench.targets.coco.pieces import pieces
from retrobench.targets.coco.program import describe
from retrobench.targets.coco.simulation.rehearsal import EVERY_KEY, Rehearsal
from retrobench.targets.m6809.disassembler import LONGEST, disassemble

RETURNS = (0x39, 0x35)  # RTS, and PULS with PC
CALLS = {0x8D: "bsr", 0x17: "lbsr", 0xBD: "jsr"}
NO_STRAYS = (*ROUTINES, *PLACES)
LWLINKS_ENTRY = 0x2000  # its first byte, unless it is told another: it passes over `end LABEL`
MOST_DIFFERENCE = 0.1  # in the timed part's time, made by a preparation that the lab does not run
MOST_SAVED = 0.1  # of the timed part's instructions, by a set-up that runs the same routine
MOST_AROUND = 0.25  # of the cycles of a routine that seems meant to be timed alone
NO_ENTRY = (
    "it names no entry, and its first byte is a subroutine of the code at {caller}, which never runs, so its "
    "answer is unchecked. Name the entry with `end LABEL`, or for lwlink with --entry=LABEL."
)
START_SKIPPED = (
    "bench_run does other work after the start-up at {entry}, which the lab does not run, so its answer is "
    "unchecked. Move what it prepares into bench_setup, or rename bench_run to time all of it."
)
NEVER_CALLED = (
    "nothing calls {routine}, which changes the work that is timed, so its answer is unchecked. "
    "The lab calls only bench_setup, bench_run and bench_finish, spelt so. Rename it."
)
WARMED = (
    "the set-up runs {routine}, which leaves bench_run less to do for the same answer, so that is "
    "unchecked. Let the set-up only prepare, or rename bench_run to time all of it."
)
REGISTERS_LOST = (
    "bench_run does other work with the registers that bench_setup leaves, and the lab starts it with fresh "
    "ones, so its answer is unchecked. Set them in bench_run: DP and the interrupt masks too."
)
NOT_TIMED_ALONE = (
    "the whole program is timed, which is much more than {routine}, so its answer is unchecked. To time that "
    "alone, spell it bench_run, and prepare in bench_setup. To time it all, give it another name."
)


def why_ill_prepared(trial: Rehearsal) -> str:
    labels = trial.program.labels
    caller = _caller_of_the_first_byte(trial)
    if caller is not None:
        return NO_ENTRY.format(caller=describe(labels, caller))
    if _needs_its_start_up(trial):
        return START_SKIPPED.format(entry=describe(labels, trial.program.image.entry))
    for name in _set_ups_never_called(trial):
        return NEVER_CALLED.format(routine=name)
    for name in _meant_to_be_timed_alone(trial):
        return NOT_TIMED_ALONE.format(routine=name)
    if _needs_the_set_ups_registers(trial):
        return REGISTERS_LOST
    routine = _routine_run_too_soon(trial)
    return "" if routine is None else WARMED.format(routine=describe(labels, routine))


def _caller_of_the_first_byte(trial: Rehearsal) -> int | None:
    """In a program that starts there for want of an entry: a call of it that is never reached."""
    program = trial.program
    memory, entry = program.memory(), program.image.entry
    may_be_lwlinks = entry == LWLINKS_ENTRY and not program.instructions
    if (program.has_entry and not may_be_lwlinks) or "bench_run" in program.symbols:
        return None
    calls = [
        at
        for at in program.instructions or program.loaded_addresses()
        if memory[at] in CALLS
        and disassemble(memory[at : at + LONGEST], at) == f"{CALLS[memory[at]]} ${entry:04X}"
    ]
    return min(_never_run(trial, calls), default=None)


def _needs_its_start_up(trial: Rehearsal) -> bool:
    """Does bench_run do other work when the program's own entry leads to it?"""
    machine, program, request = trial.machine, trial.program, trial.request
    called = [program.timed_entry, *(program.symbols[label] for label in program.set_up)]
    is_data = not program.has_entry and program.image.entry not in (program.instructions or program.labels)
    if is_data or program.image.entry in called:
        return False
    alone = trial.first_piece()[0]
    trial.start(set_up=False)
    start_up = trial.call(program.image.entry, Script(until=program.timed_entry, keys=EVERY_KEY))
    if not program.has_entry and start_up.stop != "until":  # its first byte is just a subroutine
        return False
    trial.untimed([label for label in program.set_up if not machine.has_run(program.symbols[label])])
    if request.input and not program.set_up:  # the start-up may have put a sample of its own there
        trial.write(next(pieces(program.symbols, request.input)))
    registers = start_up.registers if start_up.stop == "until" else Registers()
    return not _is_the_same_work(machine.call(program.timed_entry, registers, request.timeout), alone)


def _needs_the_set_ups_registers(trial: Rehearsal) -> bool:
    """Would they give the same answer for other work? Another answer is for the comparison to judge."""
    program = trial.program
    if "bench_setup" not in program.symbols:
        return False
    calls = trial.start()
    left = calls[-1]
    more = {name: value for name, value in left.more_registers.items() if name in ("w", "v")}
    timed = trial.machine.call(
        program.timed_entry, left.registers, trial.request.timeout, Script(registers=more)
    )
    if timed.stop in ("crash", "timeout"):
        return False
    answer = trial.finish([*calls, timed])
    usual, usual_answer = trial.first_piece()
    return answer == usual_answer and not _is_the_same_work(timed, usual)


def _meant_to_be_timed_alone(trial: Rehearsal) -> Iterator[str]:
    """In a program that is timed whole: a BENCH_RUN, a benchRun, or a bench_run of its own."""
    cpu, program = trial.machine.cpu, trial.program
    for name, at in () if program.is_routine else program.symbols.items():
        is_alike = re.fullmatch(r"_?bench[_.]?run(#\d+)?", name, re.IGNORECASE)
        if not is_alike or at == program.timed_entry or at not in (program.instructions or program.labels):
            continue
        trial.start()
        before = trial.timed(Script(until=at))
        back = int.from_bytes(cpu.dump(cpu["s"], 2))
        trial.start()
        inside = (trial.timed(Script(until=back)).cycles or 0) - (before.cycles or 0)
        if (trial.first_piece()[0].cycles or 0) > (1 + MOST_AROUND) * inside:
            yield name.lstrip("_")


def _set_ups_never_called(trial: Rehearsal) -> Iterator[str]:
    """Routines that are named much as the contract's are, and would change the timed part's work."""
    program = trial.program
    named = {
        at: name.lstrip("_")
        for name, at in program.symbols.items()
        if name.lower().lstrip("_").startswith("bench")
        and name.lstrip("_") not in ENDS  # a routine may well start at one
        and at in (program.instructions or program.labels)
        and not any(program.symbols.get(label) == at for label in NO_STRAYS)
    }
    for at in _never_run(trial, list(named)):
        usual, answer = trial.first_piece()
        trial.start()
        if trial.call(at).stop != "return" or _is_the_same_work(trial.timed(), usual):
            continue
        if (
            trial.finish([*trial.start(), trial.call(at)]) != answer
        ):  # else it does the timed part another way
            yield named[at]


def _routine_run_too_soon(trial: Rehearsal) -> int | None:
    """One that both run, where a set-up that stops short of it leaves more work and the same answer."""
    machine, program = trial.machine, trial.program
    if not program.set_up:
        return None
    first = machine.cpu.instructions
    calls = trial.start()
    in_set_up = sorted(at for at in program.loaded_addresses() if machine.cpu.last_ran(at) > first)
    usual = trial.timed()
    shared = _starts_among(trial, [at for at in in_set_up if machine.has_run(at)])
    answer = trial.finish([*calls, usual])
    for routine in shared:
        trial.start(set_up=False)
        trial.untimed(program.set_up, Script(until=routine))
        timed = trial.timed()
        is_longer = (usual.instructions or 0) < (1 - MOST_SAVED) * (timed.instructions or 0)
        if is_longer and timed.stop == usual.stop and trial.finish([*calls, timed]) == answer:
            return routine
    return None


def _is_the_same_work(one: Return, other: Return) -> bool:
    """The same instructions take longer with another clock, mode or length for TFM."""
    is_as_long = math.isclose(one.seconds or 0, other.seconds or 0, rel_tol=MOST_DIFFERENCE)
    return is_as_long and one.instructions == other.instructions


def _never_run(trial: Rehearsal, addresses: Sequence[int]) -> list[int]:
    cpu = trial.machine.cpu
    first = cpu.instructions
    for calls in trial.each_piece() if addresses else ():
        trial.finish([*calls, trial.timed()])
    return [at for at in addresses if cpu.last_ran(at) <= first]


def _starts_among(trial: Rehearsal, instructions: Sequence[int]) -> list[int]:
    """Those that follow a gap or a return."""
    return [
        at
        for before, at in zip([-0x100, *instructions], instructions, strict=False)
        if at - before > LONGEST or trial.machine.cpu.dump(before, 1)[0] in RETURNS
    ]
