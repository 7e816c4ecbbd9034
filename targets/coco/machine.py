"""What the simulator and the resident agent both offer: memory, and counted calls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from retrobench.harness.model.job import Stop
from retrobench.targets.coco.contract import ENTRY_CC
from retrobench.targets.coco.program import CocoProgram


class Computer(NamedTuple):
    model: int = 2
    cpu: str = "6809"
    ram_kb: int = 64
    fast: bool = False

    def __str__(self) -> str:
        return f"{self.ram_kb}K CoCo {self.model} with a {self.cpu}{' at 1.79 MHz' if self.fast else ''}"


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
class Script:
    """What a call may ask for beyond `Registers`. Not every machine can do each."""

    until: int | None = None  # stop before the instruction here
    keys: str = ""  # typed when the program looks for a key: \r is ENTER, and \n the down arrow
    joystick: bool = False  # in place of keys, each fire button is pressed in turn, and the sticks are moved
    stack: bytes = b""  # arguments, just above the return address
    registers: Mapping[str, int] = field(default_factory=dict)  # the 6309's own
    trace: Path | None = None  # gets a line for each instruction
    watch: Sequence[range] = ()  # writes here are reported
    most_cycles: int | None = None  # stop here, as at `until`
    guess_waits: bool = True  # take a long, tight loop round POLCAT for a wait, even if it changes something


@dataclass  # not frozen, which slows every call
class Return:
    registers: Registers
    cycles: int | None  # from the first instruction to the RTS inclusive; None if the job spoiled the count
    cycles_error: int | None = None
    instructions: int | None = None
    breaches: Sequence[str] = ()  # what bears on the count or the answer: for a row's `detail`
    stop: Stop = "return"
    console: str = ""  # what it printed
    seconds: float | None = None  # where that is not just the cycles over the machine's clock
    more_registers: Mapping[str, int] = field(default_factory=dict)
    ending: str = ""  # where and why it stopped, unless it returned
    report: str = ""  # for a crash: the instruction, the call stack and the last instructions
    hints: Sequence[str] = ()  # likely mistakes, for whoever is testing the code
    spoiled: Sequence[str] = ()  # those breaches after which a real CoCo's figures would differ
    writes: Sequence[str] = ()  # to what is watched
    rom_calls: Mapping[str, int] = field(default_factory=dict)  # how often each stand-in was called
    rom_cycles: int = 0  # roughly what BASIC would have spent in their place
    simulated_cycles: int | None = None  # where another machine made the count
    unfollowed: str = ""  # why the simulator could not follow that machine


class Machine(Protocol):
    @property
    def clock_hz(self) -> float: ...

    def clear(self, program: CocoProgram) -> None:
        """Zero the job's RAM and stack and blank the screen, so that no job sees what the last one left."""

    def write(self, address: int, data: bytes) -> None: ...

    def read(self, address: int, length: int) -> bytes: ...

    def has_run(self, address: int) -> bool:
        """The instruction there, in the last call, as far as the simulator could follow that."""

    def call(self, address: int, registers: Registers, timeout: float, script: Script) -> Return:
        """Call a subroutine for up to `timeout` seconds of a real CoCo. A failure may raise a `CellError`."""
