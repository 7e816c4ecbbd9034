"""Decoding the program's code into the core's blocks, as it is reached."""

from collections import namedtuple
from typing import Any

from . import kinds
from .constants import EXECUTABLE, LONGEST_BLOCK, PAGE, STARTS_TIMING, STOPS_TIMING
from .instructions import Action, decode
from .memory import AddressSpace

# `actions` are each paired with their instruction's number, and `handle` is the core's name for the block.
DecodedBlock = namedtuple("DecodedBlock", "address number count traits actions code handle")


class Blocks:
    def __init__(self, core: Any, memory: AddressSpace) -> None:
        self._core, self._memory = core, memory
        self.starts_timing = self.stops_timing = range(0)
        self.made: list[DecodedBlock] = []
        self.in_use: dict[int, DecodedBlock] = {}  # by address
        self._pages: set[int] = set()  # those that have held code

    def add(self, address: int) -> None:
        """Raises OSError if there is no code there."""
        self._memory.check(address, 4, EXECUTABLE)
        room = min(LONGEST_BLOCK, (PAGE - address % PAGE) // 4)
        actions: list[tuple[Action, int]] = []
        needs, ending = [], 0
        for number, word in enumerate(self._memory.words(address, room)):
            instruction = decode(word)
            for action in instruction.actions:
                if instruction.relative:
                    action = action._replace(value=action.value + address + 4 * number)
                actions.append((action, number))
            needs.append(instruction.needs)
            ending = instruction.ending
            if ending:
                break
        else:
            actions.append((Action(kinds.BRANCH, value=address + 4 * room), room - 1))
        traits = ending | STARTS_TIMING * (address in self.starts_timing)
        traits |= STOPS_TIMING * (address in self.stops_timing)
        serial = len(self.made) + 1
        handle = self._core.add_block(address, serial, traits, actions, needs)
        code = self._memory.read(address, 4 * len(needs))
        self.in_use[address] = DecodedBlock(address, serial, len(needs), traits, actions, code, handle)
        self.made.append(self.in_use[address])
        self._pages.add(address // PAGE)

    def recheck(self, start: int, size: int) -> None:
        """Drop the blocks here whose code has changed or gone."""
        for page in self._pages.intersection(range(start // PAGE, (start + size - 1) // PAGE + 1)):
            first = max(page * PAGE, start - 4 * LONGEST_BLOCK)
            for address in range(first, min((page + 1) * PAGE, start + size), 4):
                block = self.in_use.get(address)
                if block and self._memory.bytes[address : address + len(block.code)] != block.code:
                    self._core.drop_block(address)
                    del self.in_use[address]
