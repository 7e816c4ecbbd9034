"""What the simulator and the resident agent both offer: memory, and counted calls."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from retrobench.targets.coco.contract import ENTRY_CC


@dataclass(frozen=True)
class Registers:
    """The defaults are a job's registers at entry."""

    a: int = 0
    b: int = 0
    x: int = 0
    y: int = 0
    u: int = 0
    dp: int = 0
    cc: int = ENTRY_CC


@dataclass(frozen=True)
class Return:
    registers: Registers
    cycles: int | None  # from the first instruction to the RTS inclusive; None if the job spoiled the count
    cycles_error: int | None = None
    instructions: int | None = None
    breaches: Sequence[str] = ()  # of the job contract


class Machine(Protocol):
    @property
    def clock_hz(self) -> float: ...

    def clear(self) -> None:
        """Zero the job's RAM and stack and blank the screen, so that no job sees what the last one left."""

    def write(self, address: int, data: bytes) -> None: ...

    def read(self, address: int, length: int) -> bytes: ...

    def call(self, address: int, registers: Registers, timeout: float) -> Return:
        """Call a subroutine. `timeout` is in seconds of a real CoCo. Raises a `CellError` on failure."""
