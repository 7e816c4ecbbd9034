"""Control runs, which show whether a benchmark's answer comes from the cycles that were counted."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from retrobench.targets.coco.answer import answer_places
from retrobench.targets.coco.contract import ALL_RAM, SCREEN
from retrobench.targets.coco.machine import Return, Script
from retrobench.targets.coco.simulation.basic import BLANK
from retrobench.targets.coco.simulation.ending import why_cut_short
from retrobench.targets.coco.simulation.preparation import why_ill_prepared
from retrobench.targets.coco.simulation.profile import Tally
from retrobench.targets.coco.simulation.rehearsal import EVERY_KEY, Rehearsal

MOST_AFTER_A_WAIT = 0.25  # of the cycles before it
ONE_KEY = " " * len(EVERY_KEY)
BLANK_SCREEN = bytes([BLANK]) * len(SCREEN)
NOT_COMPUTED = (
    "the output is the same if the timed part is left out, so it is unchecked. Check that peek or "
    "bench_output names what that part works out, and that nothing else puts it there."
)
NOT_FINISHED = (
    "it waits for a key or a joystick before much of its work, so its answer is unchecked. "
    "Take that wait out, or name the work bench_run."
)
NOT_FOLLOWED = (
    "the simulator cannot tell what the timed part does and what the rest, since {cause}, so its answer is "
    "unchecked. Take that out, or make it one routine that starts at its `end LABEL`."
)


class Piece(NamedTuple):
    """What came of one call of the timed routine."""

    timed: Return
    untimed: Sequence[Return]
    answer: bytes


def why_unchecked(trial: Rehearsal, done: Sequence[Piece]) -> str:
    """Nothing, if a right answer would vouch for the timed part."""
    if trial.program.doubt and trial.program.needs_symbols:
        return trial.program.doubt
    calls = [call for piece in done for call in (piece.timed, *piece.untimed)]
    is_all_timed = not done[0].untimed and trial.program.timed_entry == trial.program.image.entry
    for call in calls:
        if call.unfollowed and not is_all_timed:
            return NOT_FOLLOWED.format(cause=call.unfollowed)
    if _waits_before_its_work(trial, done[0]):
        return NOT_FINISHED
    if _is_the_same_untimed(trial, done) and not _stores_what_was_loaded(trial, done[0]):
        return NOT_COMPUTED
    return why_cut_short(trial, done[0].timed, calls) or why_ill_prepared(trial)


def is_ready_when_the_count_ends(trial: Rehearsal, piece: Piece) -> bool:
    """For a program that ends in an endless loop, where the count stops on the way in."""
    return trial.first_piece(Script(most_cycles=piece.timed.cycles))[1] == piece.answer


def _waits_before_its_work(trial: Rehearsal, piece: Piece) -> bool:
    inputs = {"key": [Script(keys=EVERY_KEY), Script(joystick=True)], "idle": [Script(joystick=True)]}
    if any(_goes_on(trial, piece, script) for script in inputs.get(piece.timed.stop, [])):
        return True
    return piece.timed.stop == "key" and _waits_in_each_pass(trial, piece)


def _waits_in_each_pass(trial: Rehearsal, piece: Piece) -> bool:
    """Given one key over and over, it repeats its work and then ends. A menu would never end."""
    script, enough = Script(keys=ONE_KEY), (1 + MOST_AFTER_A_WAIT) * (piece.timed.cycles or 0)
    timed, _ = trial.first_piece(script)
    if timed.stop not in ("return", "swi") or (timed.cycles or 0) <= enough:
        return False
    before, _ = _followed(trial, Script(most_cycles=piece.timed.cycles))
    after, _ = _followed(trial, replace(script, most_cycles=timed.cycles))
    return sum(after[at] for at in before) > enough


def _goes_on(trial: Rehearsal, piece: Piece, script: Script) -> bool:
    """To much more work, and to something new: not to its start again, a further wait or a blank screen."""
    timed, answer = trial.first_piece(script)
    if (timed.cycles or 0) <= (1 + MOST_AFTER_A_WAIT) * (piece.timed.cycles or 0):
        return False
    if answer.replace(piece.answer, b"").strip(b"\n"):
        return True
    before, memory_before = _followed(trial, Script(most_cycles=piece.timed.cycles))
    after, memory_after = _followed(trial, replace(script, most_cycles=timed.cycles))
    changes_memory = memory_after not in (memory_before, BLANK_SCREEN + memory_before[len(SCREEN) :])
    in_old_code = sum(after[at] for at in before)
    return after.total() > (1 + MOST_AFTER_A_WAIT) * in_old_code and changes_memory


def _followed(trial: Rehearsal, script: Script) -> tuple[Counter[int], bytes]:
    """The timed part's cycles by instruction, and the memory that it leaves, less the stack."""
    machine, tally, spent = trial.machine, Tally(), Counter[int]()
    trial.start()
    machine.cpu.following = True
    trial.timed(script)
    tally.add(machine.cpu)
    for (_, at), (cycles, _, _) in tally.spent.items():
        spent[at] += cycles
    memory = machine.cpu.dump(0, ALL_RAM.stop)
    return spent, memory[SCREEN.start : machine.stack.start] + memory[machine.stack.stop :]


def _is_the_same_untimed(trial: Rehearsal, done: Sequence[Piece]) -> bool:
    # Without the timed part, bench_finish may never end.
    seconds = 1 + 2 * max(sum(each.seconds or 0 for each in piece.untimed) for piece in done)
    for calls, piece in zip(trial.each_piece(), done, strict=True):
        if trial.finish(calls, seconds) != piece.answer:
            return False
    return any(piece.answer for piece in done)


def _stores_what_was_loaded(trial: Rehearsal, first: Piece) -> bool:
    """As when the answer is 0. That is also what comes of a routine whose data was never made."""
    program = trial.program
    skips_start = program.has_entry and program.timed_entry != program.image.entry
    if skips_start and not (program.set_up or trial.request.input):
        return False
    trial.start(set_up=False)
    if trial.answer([]) != first.answer:
        return False
    places = answer_places(trial.machine, program)
    return any(trial.timed(Script(watch=places)).writes for _ in trial.each_piece())
