"""A simulator that notices breaches of the job contract."""

from collections.abc import Iterable, Mapping

from retrobench.targets.coco.contract import RAM, SCREEN, STACK
from retrobench.targets.coco.program import describe, span
from retrobench.targets.m6809.simulator.core import INTERRUPT_FRAME, MASKS, WAITS
from retrobench.targets.m6809.simulator.memory import CODE, END, FENCED, IO_PAGE
from retrobench.targets.m6809.simulator.operands import Instruction
from retrobench.targets.m6809.simulator.simulator import HOT, Simulator

ROM = range(0x8000, IO_PAGE)
PIA_0 = range(0xFF00, 0xFF20)  # with its mirrors
SPEED = range(0xFFD6, 0xFFDA)
FORBIDDEN = (range(SCREEN.start), range(SCREEN.stop, STACK.start), ROM)
OUTSIDE = FENCED << 1  # a further bit of `Memory.watched`: a write here needs a look
ENOUGH = 100  # breaches in one call, after which the fence is taken down so that such code runs fast


class ContractChecker(Simulator):
    def __init__(self, hot: float = HOT) -> None:
        super().__init__(hot)
        self.labels: Mapping[int, str] = {}
        self.loaded: dict[int, int] = {}  # what the host put at each address
        self.breaches: dict[str, str] = {}  # the first of each kind
        self.rom_reads: dict[int, int] = {}  # the first address of the ROM that each instruction read
        self.stack = STACK
        self._below_stack: set[int] = set()  # an interrupt may have overwritten these since the job did
        self._watched_before = False
        self._times_breached = 0

    def begin(self, stack: range) -> None:
        """Start a new call, in which every breach is news again."""
        if self.breaches or not self._watched_before:
            self.move_fence(ROM.start if max(self.loaded, default=0) < ROM.start else IO_PAGE)
            self._watch(FORBIDDEN, OUTSIDE)
            self._watch([STACK[:INTERRUPT_FRAME]], OUTSIDE)  # a push here leaves no room for an interrupt
        self._watched_before, self.breaches, self.stack = True, {}, stack
        self._times_breached = 0
        self._below_stack.clear()

    def breach(self, kind: str, what: str) -> None:
        if kind not in self.breaches:
            self.breaches[kind] = f"the instruction at {describe(self.labels, self.at)} {what}"
        self._times_breached += 1
        if self._times_breached == ENOUGH:
            self.move_fence(END)

    def step(self) -> Instruction:
        s, efi = self.s, self.efi
        op = super().step()
        if self.s != s:
            self._judge_stack()
        if (self.efi ^ efi) & MASKS:
            self.breach("mask", "changes the interrupt mask, and a real CoCo counts cycles by interrupts")
        if op.opcode.mnemonic in WAITS:
            self.breach("wait", "waits for an interrupt, and this count leaves out the wait")
        return op

    def translated_code_ran(self) -> None:
        self._below_stack = set(range(self.s - INTERRUPT_FRAME, self.s))

    def read(self, address: int) -> int:
        if address in self._below_stack:
            self.breach("below", f"reads ${address:04X}, which was below S, where interrupts overwrite data")
        if address >= IO_PAGE:
            self._touch_hardware(address, "reads")
        elif address in ROM and address not in self.loaded:
            self.breach("rom", f"reads ${address:04X} in BASIC's ROM, which the simulator does not have")
            self.rom_reads.setdefault(self.at, address)
        return super().read(address)

    def write(self, address: int, value: int) -> None:
        if not 0 < self.s - address <= INTERRUPT_FRAME:
            self._below_stack.discard(address)
        if address >= IO_PAGE:
            self._touch_hardware(address, "writes")
        elif self.memory.watched[address] & OUTSIDE and address not in STACK:
            self._watch(FORBIDDEN, 0)  # once is enough, and translated code stays fast
            if address not in self.stack:
                self.breach("outside", f"writes ${address:04X}, outside the job's RAM, {span(RAM)}")
        super().write(address, value)

    def _watch(self, areas: Iterable[range], bit: int) -> None:
        watched = self.memory.watched
        for area in areas:
            watched[area.start : area.stop] = [watched[address] & ~OUTSIDE | bit for address in area]

    def _touch_hardware(self, address: int, verb: str) -> None:
        if address in PIA_0:
            self.breach("pia", f"{verb} ${address:04X} in PIA 0, which a real CoCo needs to count cycles")
        elif address in SPEED and verb == "writes":
            self.breach("speed", f"writes ${address:04X}, which sets the speed, and so spoils a real count")
        else:
            self.breach("io", f"{verb} ${address:04X}, in hardware that the simulator does not have")

    def _judge_stack(self) -> None:
        frame = range(self.s - INTERRUPT_FRAME, self.s)
        self._below_stack.update(frame)
        if frame.start in self.stack and self.s <= self.stack.stop:
            return
        if not STACK.start <= frame.start <= RAM.stop - INTERRUPT_FRAME:
            self.breach(
                "stack", f"sets S to ${self.s:04X}, so an interrupt would write outside the job's RAM"
            )
        elif any(self.loaded.get(each) or self.memory.watched[each] & CODE for each in frame):
            self.breach("stack", f"sets S to ${self.s:04X}, so an interrupt would overwrite the program")
