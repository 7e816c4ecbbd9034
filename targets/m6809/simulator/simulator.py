"""Running a program: an instruction at a time where it is cold, and translated where it is hot."""

from collections import Counter
from typing import TYPE_CHECKING

from retrobench.targets.m6809.opcodes import RTI_ENTIRE
from retrobench.targets.m6809.simulator.core import ENTIRE, Core, State
from retrobench.targets.m6809.simulator.decoder import decode
from retrobench.targets.m6809.simulator.memory import CODE, IO_PAGE, RESTLESS, Memory
from retrobench.targets.m6809.simulator.operands import Instruction
from retrobench.targets.m6809.simulator.region import LARGEST_COPIED, Region
from retrobench.targets.m6809.simulator.tracer import FIXED_REGISTERS, Facts
from retrobench.targets.m6809.simulator.tree import BURST, CYCLE, Path, Step

if TYPE_CHECKING:
    from retrobench.targets.m6809.simulator.translation import Function, Translation

HOT = 8  # translating costs about twice as many passes, but code that has run this often mostly runs on
OFTEN = 1000  # times that translated code may hand back one instruction
BETWEEN_LOOKS = 100_000  # cycles, for an endless loop


class Endless(Exception):
    """The machine came back to exactly an earlier state."""


class Simulator(Core):
    """A 6809 with 64K of memory and no interrupts.

    A subclass can watch the program through `step`, `read` and `write`. Translated code goes round them,
    except for an instruction that writes a watched byte or, while there is a fence, one that reaches beyond
    it, sets S to stand just above a watched byte, changes an interrupt mask or waits for an interrupt."""

    def __init__(self, hot: float = HOT) -> None:
        super().__init__()
        self.memory = Memory()
        self.cycles = self.instructions = 0
        self._hot = hot
        self._limit = 0.0
        self._bytes = self.memory.bytes
        self._translations: dict[int, Translation] = {}
        self._functions: dict[int, Function] = {}
        self._varying: set[tuple[int, str | int]] = set()  # registers that differ between a region's starts
        self._first_s: dict[int, int] = {}  # by instruction
        self._handed_back: Counter[int] = Counter()
        self._tally: Counter[Step] | None = None

    def load(self, address: int, data: bytes) -> None:
        below = data[: max(0, len(self._bytes) - address)]
        self._bytes[address : address + len(below)] = below
        for place, byte in enumerate(data[len(below) :], address + len(below)):
            self.memory[place] = byte
        self.forget()

    def dump(self, address: int, length: int) -> bytes:
        return bytes(self.memory[place] for place in range(address, address + length))

    def move_fence(self, fence: int) -> None:
        self.forget()
        self.memory.move_fence(fence)

    def forget(self) -> None:
        """Drop every translation."""
        for root in list(self._translations):
            self._drop(root)

    def start_tally(self) -> None:
        self.forget()
        self._tally = Counter()

    def end_tally(self) -> Counter[Step]:
        """How often each instruction ran since `start_tally`."""
        self.forget()
        tally, self._tally = self._tally, None
        return tally or Counter()

    def run(self, until: int, limit: float) -> None:
        """Run until PC is `until`, an address in the I/O page, or `cycles` has passed `limit`."""
        heat = self.memory.heat
        looks, earlier_bytes = 0, self._bytes
        earlier: State = ()
        self._limit = limit
        while self.pc != until and self.cycles <= self._limit:
            pause = min(limit, self.cycles + BETWEEN_LOOKS)
            while self.pc != until and self.cycles <= pause:
                if self.pc in self._functions:
                    self._burst()
                elif heat[self.pc] > self._hot:
                    self._translate(self.pc)
                else:
                    self.step()
            # Brent's method: compare with the machine at the last look whose number was a power of two.
            now = (self.pc, *self.state)
            if now == earlier and self._bytes + self.memory.beyond == earlier_bytes:
                raise Endless
            looks += 1
            if looks.bit_count() == 1:
                earlier, earlier_bytes = now, self._bytes + self.memory.beyond

    def stop(self) -> None:
        """From another thread: make `run` return soon."""
        self._limit = 0

    def step(self) -> Instruction:
        """Run one instruction, or raise `Illegal`."""
        at = self.at = self.pc
        op = decode(self._bytes, at)
        after = self.pc = at + op.size
        if not self.memory.heat[at]:
            for address in range(at, after):
                self.memory.watched[address] |= CODE
        self.memory.heat[at] += 1
        if self._first_s.setdefault(at, self.s) != self.s:
            self._varying.add((at, "s"))
        before = self.cycles
        op.meaning(self, op)
        if self.pc != after:
            self.memory.jumps[at] = self.pc
        self.cycles += op.cycles
        self.instructions += 1
        if op.opcode.mnemonic == "rti" and self.efi & ENTIRE:
            self.cycles += RTI_ENTIRE
        if self._tally is not None:
            self._tally[Step(at, op.opcode, self.cycles - before)] += 1
        return op

    def translated_code_ran(self) -> None:
        """For a subclass: `step`, `read` and `write` have missed some instructions."""

    def fetch(self, address: int) -> int:
        return self._bytes[address]

    def read(self, address: int) -> int:
        return self.memory[address]

    def write(self, address: int, value: int) -> None:
        if address >= IO_PAGE:
            return
        self.memory[address] = value
        if self.memory.watched[address] & CODE:
            self.memory.watched[address] ^= CODE
            self.memory.patches[address] += 1
            for root in [root for root, each in self._translations.items() if address in each.constant]:
                for likely in self._translations[root].operands_like(address):
                    self.memory.patches[likely] = self.memory.patches[likely] or 1
                self._drop(root)

    def branch(self, taken: int, target: int, extra_cycles: int) -> None:
        if taken:
            self.pc = target
            self.cycles += extra_cycles

    def _burst(self) -> None:
        """Go from one translation to the next."""
        functions, pc, state, t = self._functions, self.pc, self.state, 0.0
        stopped = None
        try:
            while t < BURST and pc in functions:
                pc, t, state = functions[pc](state, t)
        except IndexError as error:
            stopped = error.__traceback__ and error.__traceback__.tb_next
        root = pc
        if stopped:
            (pc, state, path), t = self._translations[root].recover(stopped)
            self._count(path, 1)
        self.pc, self.state = pc, state
        cycles, instructions = divmod(int(t), CYCLE)
        self.cycles += cycles
        self.instructions += instructions
        self.translated_code_ran()
        if stopped:
            self._take_over(root, self._translations[root].refused(stopped))

    def _take_over(self, root: int, refused: bool) -> None:
        """The translation at `root` refused to start, or handed back the instruction at PC."""
        if refused:
            expected = self._translations[root].expected
            self._varying |= {(root, name) for name in expected if getattr(self, str(name)) != expected[name]}
            self._drop(root)
            return
        self._handed_back[self.pc] += 1
        if self._handed_back[self.pc] > OFTEN:  # it is quicker to leave the instruction out
            self.memory.patches[self.pc] = RESTLESS
            self._drop(root)
        self.step()

    def _translate(self, root: int) -> None:
        from retrobench.targets.m6809.simulator.translation import (
            Translation,  # a short run starts sooner without it
        )

        large = {start for start, each in self._translations.items() if each.size > LARGEST_COPIED}
        region = Region(self.memory, root, large)
        if not region.instructions:
            self.memory.heat[root] = -OFTEN  # so as not to try again soon
            return
        for node in region.instructions:
            self.memory.heat[node.address] = 1
        fixed: Facts = {
            name: getattr(self, name) for name in FIXED_REGISTERS if (root, name) not in self._varying
        }
        self._translations[root] = Translation(self.memory, region, fixed, self._tally is not None)
        self._functions[root] = self._translations[root].function

    def _drop(self, root: int) -> None:
        translation = self._translations.pop(root)
        del self._functions[root]
        for path, count in zip(translation.paths, translation.counts, strict=True):
            self._count(path, count)

    def _count(self, path: Path, times: int) -> None:
        if self._tally is not None and times:
            for step in path:
                self._tally[step] += times
