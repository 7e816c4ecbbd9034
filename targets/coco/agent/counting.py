"""From the agent's report of a call to its exact cycles. count.inc is the other half.

A job starts at a fixed point in a video field. Interrupts count the whole fields, and afterwards the agent
polls every POLL cycles up to each of the next EDGES edges. POLL shares no factor with the field's length, so
POLL edges in a row each fall at another place in the loop, and the sum of their counts moves by exactly one
for each cycle that the job ends later. The first edge may have come before the polls began, and is not used.
"""

import struct
from dataclasses import astuple, dataclass
from enum import IntEnum

from retrobench.targets.coco.machine import Registers

POLL, PER_EDGE, EDGES = 11, 22, 13
LINE = 57  # cycles in a scan line
MOST_FIELDS = 0xFFFFFF  # 77 hours
IRQ_MASK = 0x10

STACKED = struct.Struct(">4B4H")  # CC, A, B, DP, X, Y, U, PC
REPORT = struct.Struct(f">3s{STACKED.size}sBB2s3s{2 * EDGES}sH")


class Ending(IntEnum):
    RETURNED = 0
    EXPIRED = 1
    TRAPPED = 2


def order(address: int, registers: Registers, most_fields: int) -> bytes:
    a, b, x, y, u, dp, cc = astuple(registers)
    return STACKED.pack(cc, a, b, dp, x, y, u, address) + most_fields.to_bytes(3)


@dataclass(frozen=True)
class CallReport:
    ending: int
    registers: Registers
    pc: int
    fields: int  # interrupts taken
    late: bool  # one of them came at the wrong time
    pia: bytes  # PIA 0's control registers, without their flags
    vector: bytes  # the jump at $010C
    polls: tuple[int, ...]
    agent_crc: int

    @classmethod
    def parse(cls, data: bytes, most_fields: int) -> "CallReport":
        left, stacked, ending, late, pia, vector, polls, agent_crc = REPORT.unpack(data)
        cc, a, b, dp, x, y, u, pc = STACKED.unpack(stacked)
        return cls(
            ending=ending,
            registers=Registers(a=a, b=b, x=x, y=y, u=u, dp=dp, cc=cc),
            pc=pc,
            fields=most_fields - int.from_bytes(left),
            late=bool(late),
            pia=bytes(each & 0x3F for each in pia),
            vector=vector,
            polls=struct.unpack(f">{EDGES}H", polls),
            agent_crc=agent_crc,
        )

    @property
    def field(self) -> int:
        """Its length in cycles. POLL fields take as many polls as one field takes cycles."""
        return round((self.polls[-1] - self.polls[1] + PER_EDGE) / LINE) * LINE

    @property
    def elapsed(self) -> int:
        """The cycles of the job and its interrupts, less a constant."""
        return self.fields * self.field - sum(self.polls[1:-1])


@dataclass(frozen=True)
class Stopwatch:
    empty: CallReport  # of a routine that is only an RTS
    interrupt: int  # what each one costs

    @classmethod
    def calibrate(cls, empty: CallReport, known: CallReport, known_cycles: int) -> "Stopwatch":
        excess = cls(empty, 0).cycles(known) - known_cycles
        return cls(empty, round(excess / max(known.fields, 1)))

    def cycles(self, report: CallReport) -> int:
        rts = 5
        return report.elapsed - self.empty.elapsed - report.fields * self.interrupt + rts

    def fields(self, cycles: float) -> int:
        """Enough interrupts for a job of this length."""
        return int(min(cycles / (self.empty.field - self.interrupt) + 1, MOST_FIELDS))

    def spoilers(self, report: CallReport) -> list[str]:
        """What the job did that makes its count untrustworthy."""
        causes = {
            "it returned with IRQ masked": bool(report.registers.cc & IRQ_MASK),
            "it changed PIA 0's control registers": report.pia != self.empty.pia,
            "it changed the IRQ vector at $010C": report.vector != self.empty.vector,
            "it changed the CPU's clock or the video's timing": report.field != self.empty.field,
        }
        found = [cause for cause, holds in causes.items() if holds]
        if report.late and not found:
            return ["it held up or disturbed an interrupt, by way of the IRQ mask, PIA 0 or the CPU's clock"]
        return found
