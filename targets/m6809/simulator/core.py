"""The registers, and what an instruction may ask of the machine around them."""

from abc import ABC, abstractmethod
from operator import attrgetter
from typing import Any

from retrobench.targets.m6809.simulator.values import word

# Each variable's greatest value. A flag is kept in the form that is cheapest to make:
#   N and V are bit 7 of `n` and `v`; Z is set when `z` is 0; H is bit 4 of `h`; `efi` is CC's other bits.
VARIABLES = {
    "h": 0xFF, "v": 0xFF, "c": 1, "n": 0xFF, "z": 0xFFFF, "efi": 0xFF, "dp": 0xFF,
    "a": 0xFF, "b": 0xFF, "x": 0xFFFF, "y": 0xFFFF, "u": 0xFFFF, "s": 0xFFFF,
}  # fmt: skip
ENTIRE, FIRQ_MASK, IRQ_MASK = 0x80, 0x40, 0x10
MASKS = FIRQ_MASK | IRQ_MASK
INTERRUPT_FRAME = 12  # the bytes that an interrupt pushes
WAITS = ("sync", "cwai")

# An int in the simulator; an int or a `Value` in the tracer.
Num = Any
State = tuple[Num, ...]  # in the order of VARIABLES

_get_state = attrgetter(*VARIABLES)


class Core(ABC):
    def __init__(self) -> None:
        self.state = (0,) * len(VARIABLES)
        self.at = 0  # the address of the instruction in progress
        self.pc: Num = 0

    @abstractmethod
    def fetch(self, address: int) -> Num:
        """An operand byte of the instruction in progress."""

    @abstractmethod
    def read(self, address: Num) -> Num: ...

    @abstractmethod
    def write(self, address: Num, value: Num) -> None: ...

    @abstractmethod
    def branch(self, taken: Num, target: Num, extra_cycles: int) -> None: ...

    @property
    def state(self) -> State:
        return _get_state(self)

    @state.setter
    def state(self, state: State) -> None:
        (self.h, self.v, self.c, self.n, self.z, self.efi, self.dp,
         self.a, self.b, self.x, self.y, self.u, self.s) = state  # fmt: skip

    @property
    def d(self) -> Num:
        return word(self.a, self.b)

    @d.setter
    def d(self, value: Num) -> None:
        self.a, self.b = value >> 8, value & 0xFF

    @property
    def cc(self) -> Num:
        nz = (self.n > 127) * 8 | (self.z < 1) * 4
        return self.efi | (self.h & 16) * 2 | nz | (self.v > 127) * 2 | self.c

    @cc.setter
    def cc(self, value: Num) -> None:
        self.set_flags(value, 0xFF)

    def set_flags(self, value: Num, which: int) -> None:
        """Take the bits `which` of CC from `value`."""
        if efi := which & (ENTIRE | MASKS):
            self.efi = self.efi & (0xFF ^ efi) | value & efi
        if which & 0x20:
            self.h = value >> 1 & 16
        if which & 8:
            self.n = (value & 8) * 16
        if which & 4:
            self.z = value & 4 ^ 4
        if which & 2:
            self.v = (value & 2) * 64
        if which & 1:
            self.c = value & 1

    def read_word(self, address: Num) -> Num:
        return word(self.read(address), self.read(address + 1 & 0xFFFF))

    def write_word(self, address: Num, value: Num) -> None:
        self.write(address, value >> 8)
        self.write(address + 1 & 0xFFFF, value & 0xFF)
