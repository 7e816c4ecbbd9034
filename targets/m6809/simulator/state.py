"""All that the processor holds, and what it asks of the computer around it."""

from array import array
from collections.abc import Sequence

from retrobench.targets.compiled import inline
from retrobench.targets.m6809.simulator.decoding import NATIVE, ROWS

# Registers, by their codes in TFR.
D, X, Y, U, S, PC, W, V, A, B, CC, DP = range(12)
ENTIRE, FIRQ, HALF, IRQ = 0x80, 0x40, 0x20, 0x10  # bits of CC; FIRQ and IRQ also name the lines
NATIVE_MODE, FIRQ_STACKS_ALL, WAS_ILLEGAL, WAS_DIVISION = 0x01, 0x02, 0x40, 0x80  # bits of MD
TRAP_VECTOR, FIRQ_VECTOR, IRQ_VECTOR, SWI_VECTOR = 0xFFF0, 0xFFF6, 0xFFF8, 0xFFFA

# A cell of memory holds a byte and, above it, these marks. A cell with none is the quick case.
UNSET = 0x0100  # nothing has written it
UNKNOWN = 0x0200  # a real machine has some other value here
EXPOSED = 0x0400  # it has been just below S, where an interrupt may have overwritten it
DEVICE = 0x0800
READ_ONLY = 0x1000
WATCHED = 0x2000  # writes are logged
CLOCK = 0x4000  # its value tells the time
USED = 0x8000  # loaded, written, or read while unset
CELLS = 0x88100  # the most that a computer may have
PAGES = CELLS >> 8

# Why a run stopped.
RUNNING, AT_UNTIL, NO_CODE, NOT_AN_INSTRUCTION, NO_HANDLER, REFUSED = range(6)
# What is noticed on the way. A computer adds kinds of its own.
READ_UNSET, READ_UNKNOWN, READ_EXPOSED, WROTE_ROM, BAD_STACK, WRONG_PAGE, FIRST_FREE_NOTICE = range(7)

DEEPEST = 256  # calls that are followed
LONGEST_LOG = 100_000  # watched writes
NEVER = 1 << 62


class Devices:
    """The computer's side. This one has no devices, and a handler behind every vector."""

    def on_read(self, address: int, used: bool) -> int:
        """CLR reads a byte that it does not use."""
        return 0

    def on_write(self, address: int, value: int) -> None:
        pass

    def on_time(self) -> None:
        """Catch up with the processor's `cycles`, and set its `lines`, `armed` and `next_event`."""

    def on_irq(self) -> bool:
        """Serve this IRQ in no time, if its handler is not the program's. Was it served?"""
        return False

    def on_vector(self, vector: int) -> bool:
        """Does this vector lead to a handler?"""
        return True


class Cpu:
    """The state alone. The functions of the other modules act on it, and `Simulator` is its face."""

    def __init__(self) -> None:
        self.r = array("q", [0] * 8)  # the 16-bit registers; A and B are in D, and E and F in W
        self.pc = 0
        self.dp = 0
        self.md = 0
        self.masks = 0  # E, F and I of CC
        self.half = 0  # H, N and V are set if these are not 0
        self.negative = 0
        self.overflow = 0
        self.nonzero = 1
        self.carry = 0  # 0 or 1

        self.at = 0  # the instruction in progress, or the last
        self.cycles = 0
        self.instructions = 0
        self.deadline = 0  # when to look up from running instructions
        self.until = -1
        self.stop = RUNNING
        self.vector = 0  # the one that had NO_HANDLER

        self.devices: Devices = Devices()
        self.lines = 0  # the interrupts that are asserted
        self.armed = 0  # those that may come
        self.next_event = NEVER
        self.waiting = 0  # the action SYNC or CWAI, or 0
        self.time_seen = -1  # `instructions` when the time last made a difference
        self.clock_seen = -1  # and when a CLOCK cell was last read
        self.masks_seen = 0  # every mask that has been set
        self.actions_seen = 0  # a bit for each of SYNC, CWAI, TFM and LDMD that has run

        self.hitachi = False
        self.timing = 0  # 0 or NATIVE
        self.modes = array("B", [0] * ROWS)  # as in `Decoded`
        self.actions = array("B", [0] * ROWS)
        self.kinds = array("B", [0] * ROWS)
        self.registers = array("B", [0] * ROWS)
        self.costs = array("B", [0] * 2 * NATIVE)
        self.forms = array("B", [0] * 0x100)
        self.bases = array("B", [0] * 0x100)
        self.amounts = array("B", [0] * 0x100)

        self.pages = array("q", [0] * 0x100)  # added to an address, these give its cell
        self.cells = array("H", bytes(2 * CELLS))
        self.saved = array("H", bytes(2 * CELLS))  # at the checkpoint
        self.dirty = array("B", bytes(PAGES))  # changed since then
        self.size = 0x10000  # cells in use
        self.noise = 0  # changes every value that a real machine need not have

        self.exposed_s = 0  # S when the bytes below it were last marked
        self.exposed_depth = 0
        self.direct_pages = array("H", bytes(2 * 0x10000))  # by instruction: 1 + the page that it assumes
        self.noticed = array("H", bytes(2 * 0x10000))  # by instruction: a bit for each kind
        self.notices: list[tuple[int, int, int]] = []  # kind, instruction, address
        self.writes: list[tuple[int, int, int, int, int]] = []  # cycles, instruction, address, old, new
        self.write_count = 0
        self.last_run = array("q", bytes(16 * 0x10000))  # by instruction: cycles and instructions after it

        self.depth = 0  # frame 0 is the outermost routine
        self.frame_s = array("q", [0] * DEEPEST)  # S just after the call
        self.frame_site = array("q", [0] * DEEPEST)
        self.frame_return = array("q", [0] * DEEPEST)
        self.frame_routine = array("q", [0] * DEEPEST)
        self.frame_cycles = array("q", [0] * DEEPEST)
        self.frame_instructions = array("q", [0] * DEEPEST)

        self.following = False  # if so, the next three are kept
        self.tally = array("q", bytes(32 * 0x10000))  # by instruction: routine, cycles, runs, branches taken
        self.spent: dict[tuple[int, int], Sequence[int]] = {}  # the same, by routine and instruction
        self.calls: dict[tuple[int, int, int], Sequence[int]] = {}  # by caller, site and callee


@inline
def get(cpu: Cpu, register: int, bits: int) -> int:
    """A 16-bit register but PC, or one of A, B, E and F. Of each pair, the even code is the high byte."""
    if bits == 16:
        return cpu.r[register]
    return cpu.r[register & 6] >> ((~register & 1) << 3) & 0xFF


@inline
def put(cpu: Cpu, register: int, bits: int, value: int) -> None:
    if bits == 16:
        cpu.r[register] = value
    else:
        shift = (~register & 1) << 3
        cpu.r[register & 6] = cpu.r[register & 6] & (0xFF00 >> shift) | value << shift


def get_cc(cpu: Cpu) -> int:
    cc = cpu.masks | cpu.carry | (HALF if cpu.half else 0)
    return cc | (8 if cpu.negative else 0) | (0 if cpu.nonzero else 4) | (2 if cpu.overflow else 0)


def put_cc(cpu: Cpu, cc: int) -> None:
    if (cpu.masks ^ cc) & (IRQ | FIRQ):
        cpu.deadline = 0  # an interrupt may be waiting
        cpu.masks_seen |= cc
    cpu.masks = cc & (ENTIRE | FIRQ | IRQ)
    cpu.half = cc & HALF
    cpu.negative = cc & 8
    cpu.nonzero = ~cc & 4
    cpu.overflow = cc & 2
    cpu.carry = cc & 1


def put_md(cpu: Cpu, md: int) -> None:
    cpu.md = md
    cpu.timing = NATIVE if md & NATIVE_MODE else 0
    cpu.deadline = 0  # an interrupt's frame changes size


def halt(cpu: Cpu, why: int) -> None:
    cpu.stop = why
    cpu.deadline = 0


def notice(cpu: Cpu, kind: int, address: int) -> None:
    """Once for each instruction and kind."""
    if not cpu.noticed[cpu.at] >> kind & 1:
        cpu.noticed[cpu.at] |= 1 << kind
        cpu.notices.append((kind, cpu.at, address))


@inline
def signed(value: int, bits: int) -> int:
    return (value ^ 1 << bits - 1) - (1 << bits - 1)
