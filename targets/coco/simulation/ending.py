"""Control runs, which show whether a program ended where its author meant it to."""

from collections.abc import Iterator, Sequence

from retrobench.targets.coco.machine import Return, Script
from retrobench.targets.coco.program import describe
from retrobench.targets.coco.simulation.rehearsal import Rehearsal
from retrobench.targets.m6809.disassembler import LONGEST, disassemble, size_of

NOP = b"\x12"
MOST_AFTER_A_STOP = 0.25  # of the cycles before it
JUMPS = ("bra", "lbra")
LEAVING = ("rts", "puls", "leas", "clra", *JUMPS)  # what may follow the load of main's result
GAVE_UP = (
    "it ends with {how}, as after a failed assert or sbrk, so its answer is unchecked. "
    "See what it prints with `lab time`; if all is well, end it with a status of 0."
)
STOPS_SHORT = (
    "it never gets past `{instruction}` at {place}, and much of its work comes after that, so its answer is "
    "unchecked. Take out that breakpoint or wait or, if it is the end, the code that follows it."
)


def why_cut_short(trial: Rehearsal, first: Return, calls: Sequence[Return]) -> str:
    """`first` is the first timed call, and `calls` are all of them, timed or not."""
    for how in _ways_it_gave_up(trial, calls):
        return GAVE_UP.format(how=how)
    for at in _stops_before_more_work(trial, first):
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
    if usual.stop not in ("swi", "idle") or not program.instructions:
        return
    memory = program.memory()
    after = {at: at + size_of(memory[at : at + LONGEST]) for at in program.instructions}
    trial.start()
    first = cpu.instructions
    trial.timed()
    ran = {at for at in after if cpu.last_ran(at) > first} | ({cpu.pc} if usual.stop == "swi" else set())
    in_loop = [at for at in ran if cpu.last_ran(at) >= first + (usual.instructions or 0)]
    for at in [cpu.pc] if usual.stop == "swi" else sorted(in_loop):
        if after.get(at) not in after or after[at] in ran or after[at] in program.labels:
            continue  # what has a label may be a subroutine
        trial.start()
        trial.machine.write(at, NOP * (after[at] - at))
        timed = trial.timed()
        ends_elsewhere = timed.stop not in ("timeout", "crash") and cpu.pc not in ran
        if ends_elsewhere and (timed.cycles or 0) > (1 + MOST_AFTER_A_STOP) * (usual.cycles or 0):
            yield at


def _instruction(memory: bytes, at: int) -> str:
    return disassemble(memory[at : at + LONGEST], at)
