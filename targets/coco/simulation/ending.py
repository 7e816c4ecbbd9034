"""Control runs, which show whether a program ended where its author meant it to."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

from retrobench.targets.coco.machine import Return, Script
from retrobench.targets.coco.program import CocoProgram, describe
from retrobench.targets.coco.simulation.coverage import CONDITIONAL
from retrobench.targets.coco.simulation.rehearsal import Rehearsal
from retrobench.targets.coco.simulation.stand_ins import is_rom
from retrobench.targets.m6809.disassembler import LONGEST, disassemble, size_of

NOP, BRA, LBRA = b"\x12", b"\x20", b"\x16"
AWAIT_INTERRUPT = (0x13, 0x3C)  # SYNC and CWAI
LONGEST_WAIT = 32  # instructions: a longer idle loop is a program's main loop, with many branches to try
MOST_AFTER_A_STOP = 0.25  # of the cycles before it
JUMPS = ("bra", "lbra")
CALLS = (0x8D, 0x17, 0xAD, 0xBD)  # BSR, LBSR, and JSR indexed or extended
LEAVING = ("rts", "puls", "leas", "clra", *JUMPS)  # what may follow the load of main's result
GAVE_UP = (
    "it ends with {how}, as after a failed assert or sbrk, so its answer is unchecked. "
    "See what it prints with `lab time`; if all is well, end it with a status of 0."
)
STOPS_SHORT = (
    "it never gets past `{instruction}` at {place}, and much of its work comes after that, so its answer is "
    "unchecked. Take out that breakpoint or wait or, if it is the end, put RTS there."
)


class WayOn(NamedTuple):
    at: int
    leads_to: int
    patch: bytes  # which makes the instruction go there
    to: Literal["the rest", "a spare routine", "another part"] = "the rest"


def why_cut_short(trial: Rehearsal, first: Return, calls: Sequence[Return]) -> str:
    """`first` is the first timed call, and `calls` are all of them, timed or not."""
    for how in _ways_it_gave_up(trial, calls):
        return GAVE_UP.format(how=how)
    for at in _stops_before_more_work(trial, first):
        if first.stop == "idle" and trial.first_piece(Script(joystick=True))[0].cycles != first.cycles:
            break  # a player can end this wait
        instruction = _instruction(trial.program.memory(), at)
        return STOPS_SHORT.format(instruction=instruction, place=describe(trial.program.labels, at))
    return ""


def _ways_it_gave_up(trial: Rehearsal, calls: Sequence[Return]) -> Iterator[str]:
    """A C program's statuses other than 0."""
    cpu, program, symbols = trial.machine.cpu, trial.program, trial.program.symbols
    if not (program.c_runtime and any(each.registers.a or each.registers.b for each in calls)):
        return  # `exit` leaves its status in D
    set_up = [symbols[label] for label in program.set_up]
    finish = [symbols["bench_finish"]] if "bench_finish" in symbols else []
    for number, _ in enumerate(trial.each_piece(set_up=False)):
        for entry in [*([] if number else set_up), program.timed_entry, *finish]:
            if trial.call(entry, Script(until=program.c_runtime.exit)).stop != "until":
                continue
            callers = [routine for routine, _ in cpu.call_stack()[1:]]
            status = int.from_bytes(cpu.dump(cpu["s"] + 2, 2), signed=True)
            if status and callers != [symbols.get("program_start", program.image.entry)]:
                yield f"exit({status})"
            elif status and _chose_a_constant(trial, program.c_runtime.main):
                yield f"`return {status}` in main"


def _chose_a_constant(trial: Rehearsal, main: int) -> bool:
    """Has main just returned one, by one of several `return`s? Any other result may be a sum, or void."""
    cpu, memory = trial.machine.cpu, trial.program.memory()
    way_out: list[int] = []
    count = cpu.instructions - 2  # before the start-up's PSHS and LBSR
    while True:
        at, _, count = cpu.last_before(count)
        mnemonic, _, operand = _instruction(memory, at).partition(" ")
        if mnemonic not in LEAVING or (way_out and mnemonic == "rts"):
            break
        way_out.append(at)
        count -= 1
    if mnemonic not in ("ldb", "ldd") or not operand.startswith("#"):
        return False
    returns = {f"{jump} ${each:04X}" for jump in JUMPS for each in way_out}
    return any(_instruction(memory, each) in returns for each in range(main, max(way_out)))


def _stops_before_more_work(trial: Rehearsal, usual: Return) -> Iterator[int]:
    """A SWI, or the turn of an idle loop, without which it would go on to another end."""
    cpu, program = trial.machine.cpu, trial.program
    if usual.stop not in ("swi", "idle"):
        return
    trial.start()
    first = cpu.instructions
    trial.timed()
    ran = {at for at in program.instructions or program.loaded_addresses() if cpu.last_ran(at) > first}
    before_loop = min(first + (usual.instructions or 0), cpu.instructions - 1)  # SYNC is a loop by itself
    stops = sorted(at for at in ran if cpu.last_ran(at) > before_loop)
    if usual.stop == "swi":
        stops = [cpu.pc]
    ran.update(stops)
    enough = (1 + MOST_AFTER_A_STOP) * (usual.cycles or 0)
    for way in _ways_on(program, stops, ran):
        if way.leads_to in ran:
            continue
        calls = _going_on(trial, way, ran, enough)
        ends = calls[-1].stop not in ("timeout", "crash") or is_rom(trial.machine, cpu.pc)  # as for a reset
        if not ends or cpu.pc in ran or (calls[-1].cycles or 0) <= enough:
            continue
        stopped_at = cpu.instructions - (calls[-1].instructions or 0) + (usual.instructions or 0)
        came_round = usual.stop == "swi" and cpu.last_ran(way.at) > stopped_at + 1  # so it stands in a loop
        if _is_missed(trial, way, calls, came_round):
            yield way.at


def _is_missed(trial: Rehearsal, way: WayOn, calls: Sequence[Return], came_round: bool) -> bool:
    if way.to == "the rest":
        return True
    is_the_same_answer = trial.finish(calls) == trial.first_piece()[1]
    if way.to == "a spare routine":
        return came_round or not is_the_same_answer
    return came_round and is_the_same_answer  # a search that stops at its first find would give another


def _going_on(trial: Rehearsal, first: WayOn, ran: Collection[int], enough: float) -> list[Return]:
    """Its calls, up to the timed one. That passes further breakpoints too, until it has taken `enough`."""
    ways = [first]
    while True:
        calls = trial.start()
        for way in ways:
            trial.machine.write(way.at, way.patch)
        timed = trial.timed()
        stops = [trial.machine.cpu.pc] if timed.stop == "swi" and (timed.cycles or 0) <= enough else []
        more = [
            way for way in _ways_on(trial.program, stops, ran) if way.to == "the rest" and way not in ways
        ]
        if not more:
            return [*calls, timed]
        ways += more


def _ways_on(program: CocoProgram, stops: Sequence[int], ran: Collection[int]) -> Iterator[WayOn]:
    memory, is_a_wait = program.memory(), len(stops) <= LONGEST_WAIT
    for at in stops:
        code = memory[at : at + size_of(memory[at : at + LONGEST])]
        after, is_long = at + len(code), code[0] == 0x10
        branches = is_a_wait and code[1 if is_long else 0] in CONDITIONAL
        if branches or code[0] in AWAIT_INTERRUPT:
            yield WayOn(at, after, NOP * len(code))
        elif after not in ran:
            yield from _ways_past(program, at, after, ran)
        if branches:
            jump, offset = (NOP + LBRA, code[2:]) if is_long else (BRA, code[1:])
            yield WayOn(at, (after + int.from_bytes(offset, signed=True)) & 0xFFFF, jump + offset)


def _ways_past(program: CocoProgram, at: int, after: int, ran: Collection[int]) -> Iterator[WayOn]:
    """For a SWI or a jump. A monitor's SWI is followed by a byte that names the service."""
    places, is_swi = program.instructions, _instruction(program.memory(), at).startswith("swi")
    may_have_a_byte = is_swi and after not in places and after not in program.labels
    for onward in [after, after + 1] if may_have_a_byte else [after]:
        patch = NOP * (onward - at)
        if (places or onward == after) and _is_the_only_way_to(program, at, onward, ran):
            may_be_spare = onward in program.labels or not (program.labels or places)
            yield WayOn(at, onward, patch, "a spare routine" if may_be_spare else "the rest")
        elif is_swi and (onward in places or not places):
            yield WayOn(at, onward, patch, "another part")


def _is_the_only_way_to(program: CocoProgram, at: int, after: int, ran: Collection[int]) -> bool:
    """Not if that is data, a library's routine, or code that is called or that an earlier line names."""
    places, memory = program.instructions, program.memory()
    if not places:
        return _seems_the_only_way_to(program, at, after, ran)
    if after not in places or after not in program.labels:
        return after in places
    named_by = _naming(memory, after, places)
    has_another_way = any(each < at or memory[each] in CALLS for each in named_by)
    return at in places and places[at][0] == places[after][0] and not has_another_way


def _seems_the_only_way_to(program: CocoProgram, at: int, after: int, ran: Collection[int]) -> bool:
    """With no source lines: data is 0, or is named by what ran, and a library starts a section."""
    memory = program.memory()
    if program.is_c and not _instruction(memory, at).startswith("swi"):
        return False  # CMOC keeps the code after a closing `for (;;);`
    if not memory[after] or after in program.section_starts:
        return False
    calls = [each for each in program.loaded_addresses() if memory[each] in CALLS]
    return not _naming(memory, after, [*ran, *calls])


def _naming(memory: bytes, address: int, instructions: Collection[int]) -> list[int]:
    return [each for each in instructions if f"${address:04X}" in _instruction(memory, each)]


def _instruction(memory: bytes, at: int) -> str:
    return disassemble(memory[at : at + LONGEST], at)
