"""One call in progress, up to whatever ends it."""

import contextlib
from functools import cached_property
from typing import TYPE_CHECKING, TextIO

from retrobench.harness.errors import Unreachable, UsageError
from retrobench.harness.model.job import Stop
from retrobench.targets.coco.machine import Registers, Return, Script
from retrobench.targets.coco.simulation import debugging
from retrobench.targets.coco.simulation.crashes import why_crashed
from retrobench.targets.coco.simulation.idling import IdleWatch, KeyWatch
from retrobench.targets.coco.simulation.pias import JOYSTICK
from retrobench.targets.coco.simulation.remarks import remarks
from retrobench.targets.coco.simulation.stand_ins import StandIns
from retrobench.targets.m6809.simulator import state
from retrobench.targets.m6809.simulator.state import AT_UNTIL, NO_CODE, NO_HANDLER, NOT_AN_INSTRUCTION

if TYPE_CHECKING:
    from retrobench.targets.coco.simulation.machine import SimulatedMachine

RETURN = 0xFFF0  # the call's return address: no code can stand there
FIELDS_BETWEEN_LOOKS = 4
SWI_VECTORS = (0xFFF2, 0xFFF4, 0xFFFA)
JOYSTICK_MOVES = [JOYSTICK | bit for bit in (1, 2, 4, 8, 0x80)]  # four buttons, and the comparator
MORE_REGISTERS = {"6809": ["s", "pc"], "6309": ["s", "pc", "e", "f", "w", "q", "v", "md"]}


class Running:
    def __init__(self, machine: "SimulatedMachine", script: Script, timeout: float) -> None:
        self.machine, self.cpu, self.hardware = machine, machine.cpu, machine.hardware
        self.script, self.timeout = script, timeout
        self.stand_ins = StandIns(machine, script.keys)
        self.first_cycle, self.first_instruction = self.cpu.cycles, self.cpu.instructions
        self.entry_s = self.cpu["s"]
        self.loop_began = 0  # the count of instructions from which it has been idle
        self.trace: TextIO | None = None

    @cached_property
    def idle_watch(self) -> IdleWatch:
        return IdleWatch(self.machine)

    @cached_property
    def key_watch(self) -> KeyWatch:
        return KeyWatch(self.machine, self.script.guess_waits)

    def finish(self) -> Return | None:
        """None if the program has overrun its stack, and should start again with another."""
        cpu, script = self.cpu, self.script
        cpu.until = -1 if script.until is None else script.until
        cpu.writes, cpu.write_count = [], 0
        cpu.take_notices()
        for watched in script.watch:
            cpu.mark(watched.start, len(watched), state.WATCHED)
        self.hardware.start(JOYSTICK_MOVES if script.joystick else self.stand_ins.matrix_keys)
        try:
            with script.trace.open("w") if script.trace else contextlib.nullcontext() as self.trace:
                stop = self._run()
        except OSError as error:
            raise UsageError(
                f"{script.trace}: {error.strerror}. Choose a place that can be written."
            ) from None
        return None if self.machine.stack_is_overrun() else self._result(stop)

    def _run(self) -> Stop:
        cpu, hardware = self.cpu, self.hardware
        last_tick = self.timeout * self.machine.ticks_a_second
        last_cycle = state.NEVER if self.script.most_cycles is None else cpu.cycles + self.script.most_cycles
        between_looks = FIELDS_BETWEEN_LOOKS * hardware.field // 4
        next_look = cpu.cycles + between_looks
        while True:
            allowed = cpu.cycles + int(last_tick - hardware.now()) // hardware.rate + 1
            limit = min(next_look, allowed, last_cycle)
            reason = (
                debugging.traced(self.machine, limit, self.trace, self.first_cycle)
                if self.trace
                else cpu.run(limit)
            )
            if hardware.now() > last_tick:
                return "timeout"
            stop = self._serve(reason) if reason else None
            if stop:
                return stop
            if cpu.cycles >= last_cycle:
                self.stand_ins.serve()  # it belongs to the JSR that was counted last
                return "until"
            if cpu.cycles >= next_look:
                next_look += between_looks * (1 + (cpu.cycles - next_look) // between_looks)
                if self.machine.closed:
                    raise Unreachable("The simulator was closed during a call.")
                if self.machine.stack_is_overrun():
                    return "crash"
                if self.idle_watch.repeats():
                    self.loop_began = self.idle_watch.since
                    return "key" if hardware.keyboard_seen >= self.loop_began else "idle"

    def _serve(self, reason: int) -> Stop | None:
        """The processor has stopped. None if it can go on."""
        cpu = self.cpu
        if reason == AT_UNTIL:
            return "until"
        if reason == NO_CODE and cpu.pc == RETURN:
            return "return"
        if reason == NO_HANDLER and cpu.vector in SWI_VECTORS:
            return "swi"
        if reason != NOT_AN_INSTRUCTION or not self.stand_ins.serve():
            self.loop_began = cpu.instructions
            return "key" if self.stand_ins.is_waiting else "crash"
        if self.stand_ins.found_no_key and self.key_watch.waits():
            self.loop_began = self.key_watch.since
            return "key"
        return None

    def _result(self, stop: Stop) -> Return:
        machine, cpu = self.machine, self.cpu
        cycles, instructions = cpu.cycles, cpu.instructions
        if stop in ("idle", "key"):  # the count ends where the loop was entered
            _, cycles, instructions = cpu.last_before(self.loop_began)
            cycles, instructions = max(cycles, self.first_cycle), max(instructions, self.first_instruction)
        ticks = self.hardware.now() - (cpu.cycles - cycles) * self.hardware.rate
        said = remarks(machine, cpu.take_notices())
        for guess in said.guesses:
            machine.guesses[guess] = None
        balanced = (self.entry_s + 2, machine.stack.stop)  # whoever removes the arguments
        if stop == "return" and cpu["s"] not in balanced:
            said.breaches.append(f"The program returns with S at ${cpu['s']:04X}, not ${balanced[0]:04X}.")
        if stop not in ("until", "crash") and self.script.until is not None:
            said.hints.append(f"The program never reached {machine.describe(self.script.until)}.")
        return Return(
            Registers(cpu["a"], cpu["b"], cpu["x"], cpu["y"], cpu["u"], cpu.dp, cpu["cc"]),
            cycles - self.first_cycle,
            instructions=instructions - self.first_instruction,
            breaches=[*said.breaches, *self.stand_ins.remarks()],
            stop=stop,
            console=self.stand_ins.console,
            seconds=ticks / machine.ticks_a_second,
            more_registers={name: cpu[name] for name in MORE_REGISTERS[machine.computer.cpu]},
            ending=self._ending(stop),
            report=debugging.report(machine, self.first_instruction) if stop == "crash" else "",
            hints=said.hints,
            spoiled=said.spoiled,
            rom_calls=dict(self.stand_ins.calls),
            rom_cycles=self.stand_ins.rom_cycles(instructions),
            writes=debugging.watched_writes(machine, self.first_cycle) if cpu.write_count else (),
        )

    def _ending(self, stop: Stop) -> str:
        if stop == "return":
            return ""
        if stop == "crash":
            return why_crashed(self.machine, self.first_instruction, self.stand_ins.refusal)
        where = "" if self.cpu.pc == RETURN else f" at {self.machine.describe(self.cpu.pc)}"
        return {
            "until": f"The program was stopped{where}.",
            "swi": f"The program ends with SWI{where}.",
            "idle": f"The program goes round for ever{where}.",
            "key": f"The program waits for a key{where}.",
            "timeout": f"The program was still running{where} after {self.timeout:g} s of a CoCo's time. "
            "Look for an endless loop there, or allow more with --timeout.",
        }[stop]
