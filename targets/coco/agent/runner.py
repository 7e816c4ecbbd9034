"""The host's side of runner.asm: the shapes that it is assembled in, what it is told, and what it reports."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache

from retrobench.targets.coco.agent import clocks, counting, firmware
from retrobench.targets.coco.agent.counting import Polls
from retrobench.targets.coco.agent.firmware import Firmware
from retrobench.targets.coco.machine import Registers

Poke = tuple[int, int]  # a port, and the byte for it

MOST_FIELDS = 0xFFFFFF  # 77 hours
SETTINGS = 23  # ports that an order sets; it always takes as long over them
CALLS = 100  # of a stand-in, to learn its cost. There is always room for so much text.
IDLE_PORT = 0xFF01, 0x34  # fills the rest
ROM_MAP, ALL_RAM = 0xFFDE, 0xFFDF
GIME_AT_REST = [
    *((0xFFA0 + slot, 0x38 + slot) for slot in range(8)),
    *((0xFF91, 0), (0xFF90, 0xCC), (0xFF92, 0), (0xFF93, 0)),
]

ORDER = struct.Struct(f">BBBBHHHHHHBHBBHB{3 * SETTINGS}sHH3sHHH")
REPORT = struct.Struct(f">3sHHHB14sHHH{2 * counting.EDGES}sH")


class Ending(IntEnum):
    RETURNED = 0
    EXPIRED = 1
    TRAPPED = 2


@dataclass(frozen=True)
class Shape:
    """All that changes how long the runner itself takes."""

    blind: bool = False  # the simulator could not follow the job
    keep_timer: bool = False
    console: bool = False
    entry_fast: bool = False
    count_fast: bool = False  # the clock at which it polls
    entry_native: bool = False
    end_native: bool = False
    end_fast: bool = False
    end_swi: int = 0  # 1 for SWI, 2 for SWI2 and 3 for SWI3
    tidy: tuple[Poke, ...] = ()  # afterwards

    def weight(self, fast: bool) -> int:
        """The counted cycles in one of the job's, at this clock."""
        return 2 if self.count_fast and not fast else 1


@dataclass(frozen=True)
class Order:
    address: int
    s: int  # at the return address
    registers: Registers = field(default_factory=Registers)
    w: int = 0
    v: int = 0
    md: int = 0
    control: tuple[int, int] = (0x34, 0x35)  # PIA 0's: only the field interrupts
    settings: Sequence[Poke] = ()
    most_fields: int = MOST_FIELDS
    keys: bytes = b""
    idle_polls: int = 0xFFFF  # calls of POLCAT that may find no key, after which the job is stopped
    room_for_text: int = 0


@dataclass(frozen=True)
class CallReport:
    ending: int
    registers: Registers
    w: int
    v: int
    pc: int
    s: int  # as the job left it
    interrupts: int
    printed: int  # characters
    key_calls: int  # of POLCAT
    polls: Polls
    intact: bool  # the agent and the runner


@lru_cache(maxsize=64)
def assembled(
    baud: int, address: int, model: int, hitachi: bool, marks: int, port: int, shape: Shape
) -> Firmware:
    agent = firmware.agent(baud, address)
    shared = "AGENT GLOBALS OWN_STACK BAUD globals_end code_end called link_speed send new_crc crc"
    defines = {name: agent.symbols[name] for name in shared.split()}
    defines |= {name.upper(): int(value) for name, value in vars(shape).items() if name != "tidy"}
    defines |= {"RUNNER": address + firmware.RUNNER, "MODEL": model, "HITACHI": int(hitachi)}
    defines |= {"MARKS": marks, "MARK_PORT": port, "FIRST_MARK": clocks.FIRST_MARK}
    defines |= {"EDGES": counting.EDGES, "SETTINGS": SETTINGS}
    tidy = _packed([(0xFF01, 0x34), (0xFF03, 0x35), *shape.tidy])
    return firmware.assembled("runner.asm", defines, {"tidy.raw": tidy})


def pack(order: Order, delay: int, buffers: int) -> bytes:
    """`buffers` is where the keys are, with the room for text after them."""
    given, text = order.registers, buffers + len(order.keys)
    settings = _packed([*order.settings, *[IDLE_PORT] * (SETTINGS - len(order.settings))])
    return ORDER.pack(
        *(given.cc, given.dp, given.a, given.b, given.x, given.y, given.u, order.s),
        *(order.w, order.v, order.md, order.address, *order.control),
        *(1 + delay // 8, delay % 8, settings, text, text + order.room_for_text),
        *(order.most_fields.to_bytes(3), buffers, text, order.idle_polls),
    )


def parse(data: bytes, order: Order, buffers: int, native: bool, crc: int) -> CallReport:
    """`native` is the mode that the job is expected to end in, where an interrupt stacks E and F too."""
    left, key, text, idle, ending, frame, s, w, v, polls, own_crc = REPORT.unpack(data)
    if ending == Ending.RETURNED:
        s += 1  # for CC
    elif native:
        frame, s = frame[:3] + frame[5:], s + 14
    else:
        s += 12
    cc, a, b, dp, x, y, u, pc = struct.unpack_from(">4B4H", frame)
    return CallReport(
        ending=ending,
        registers=Registers(a=a, b=b, x=x, y=y, u=u, dp=dp, cc=cc),
        w=w,
        v=v,
        pc=pc,
        s=s & 0xFFFF,
        interrupts=order.most_fields - int.from_bytes(left),
        printed=text - buffers - len(order.keys),
        key_calls=key - buffers + order.idle_polls - idle,
        polls=Polls(struct.unpack(f">{counting.EDGES}H", polls)),
        intact=own_crc == crc,
    )


def _packed(pokes: Sequence[Poke]) -> bytes:
    return b"".join(struct.pack(">HB", *poke) for poke in pokes)
