"""A sweep's calls on the simulator, at a few microseconds each."""

from collections.abc import Callable
from functools import cache

from retrobench.harness.model.job import Call, Outcome
from retrobench.targets.coco.calls import register_bits, register_value
from retrobench.targets.coco.program import CocoProgram
from retrobench.targets.coco.simulation.machine import SimulatedMachine
from retrobench.targets.coco.simulation.running import RETURN
from retrobench.targets.coco.sweep import Caller, Values
from retrobench.targets.m6809.simulator.state import NO_CODE

SHORT = 50_000  # cycles
NO_KEYS: list[int] = []


class QuickCaller(Caller):
    """Undoes each case in place of loading again. A case that does anything of note is an ordinary call."""

    def __init__(
        self,
        machine: SimulatedMachine,
        program: CocoProgram,
        call: Call,
        make: Callable[[CocoProgram, Call], Outcome],
    ) -> None:
        super().__init__(program, call, make)
        assert call.entry is not None
        self.machine, self.entry = machine, program.address(call.entry)
        self.bits = register_bits(machine.computer.cpu)
        self.address = cache(program.address)
        self.limit = min(SHORT, int(call.timeout * machine.clock_hz))
        self.shapes: set[object] = set()  # the names in cases that an ordinary call has checked
        self.noticed: set[tuple[int, int]] = set()  # kinds and instructions that are in the notes
        machine.cpu.until = -1
        machine.checkpoint()

    def __call__(self, inputs: Values, wanted: Values) -> tuple[int | None, Values]:
        machine, shape = self.machine, (*inputs, None, *wanted)
        machine.undo()
        if shape in self.shapes:
            result = self._quickly(inputs, wanted)
            if result:
                return result
            machine.undo()
        # The call makes a checkpoint of its own, which takes in this case's inputs.
        places = [
            (self.address(name, len(data)), len(data))
            for name, data in inputs.items()
            if isinstance(data, bytes) and name != "stack"
        ]
        cells = [(address, machine.cpu.cells_at(address, length)) for address, length in places]
        try:
            result = super().__call__(inputs, wanted)
        finally:
            machine.undo()
            for address, old in cells:
                machine.cpu.restore_cells(address, old)
            machine.checkpoint()
        self.shapes.add(shape)
        return result

    def _quickly(self, inputs: Values, wanted: Values) -> tuple[int | None, Values] | None:
        machine, cpu = self.machine, self.machine.cpu
        machine.start(self.entry, inputs.get("stack", b""))
        for name, value in inputs.items():
            if not isinstance(value, bytes):
                cpu[name] = register_value(name, value, self.bits[name])
            elif name != "stack":
                machine.write(self.address(name, len(value)), value)
        s, first = cpu["s"], cpu.cycles
        machine.hardware.start(NO_KEYS)
        if cpu.run(first + self.limit) != NO_CODE or cpu.pc != RETURN or cpu["s"] != s + 2:
            return None
        if cpu.notices:
            noticed = {each[:2] for each in cpu.take_notices()}
            if not noticed <= self.noticed:
                self.noticed |= noticed
                return None
        results = {
            name: cpu.dump(self.address(name, len(value)), len(value))
            if isinstance(value, bytes)
            else cpu[name]
            for name, value in wanted.items()
        }
        return cpu.cycles - first, results
