"""Keeping a job's memory on the machine. A page is sent only when a call is about to need it.

Until then the simulator's copy is the only one, so the agent can live in a page that the job has yet to use.
BASIC's variables, below the screen, stay the machine's: only the job's own bytes go in, until the next job.
"""

import itertools
from collections.abc import Collection, Iterator

from retrobench.harness.errors import BuildFailed
from retrobench.targets.coco import contract
from retrobench.targets.coco.agent import firmware
from retrobench.targets.coco.agent.resident import Resident

PAGE = 0x100


def pages_of(start: int, length: int) -> range:
    return range(start // PAGE, (start + length + PAGE - 1) // PAGE)


def _apart(first: range, second: range) -> bool:
    return first.stop <= second.start or second.stop <= first.start


class JobMemory:
    """Addresses are physical."""

    def __init__(self, resident: Resident) -> None:
        self._resident = resident
        self._basics = pages_of(resident.base, contract.SCREEN.start)
        self._sent: set[int] = set()
        self._borrowed: dict[int, bytes] = {}  # pages of BASIC's variables, as they were

    def clear(self) -> None:
        for page, data in self._borrowed.items():
            self._resident.write(page * PAGE, data)
        self._borrowed.clear()
        self._sent.clear()

    def holds(self, address: int) -> bool:
        """Is the machine's copy the true one?"""
        return address // PAGE in self._sent or address // PAGE in self._basics

    def write(self, start: int, data: bytes) -> None:
        """Bring the machine's copy up to date, if it has one."""
        self._borrow(pages_of(start, len(data)))
        for held, piece in self.pieces(start, len(data)):
            if held:
                self._resident.write(piece.start, data[piece.start - start : piece.stop - start])

    def pieces(self, start: int, length: int) -> Iterator[tuple[bool, range]]:
        """The stretches that the machine holds and that it does not."""
        for held, group in itertools.groupby(pages_of(start, length), lambda page: self.holds(page * PAGE)):
            pages = list(group)
            yield held, range(max(pages[0] * PAGE, start), min((pages[-1] + 1) * PAGE, start + length))

    def arrange(self, agent: range, used: Collection[int], image: bytes) -> None:
        """Put the agent at these addresses, and round it the job's pages, from an image of all the RAM."""
        for step in self._way_to(agent):
            self._sent.difference_update(self._pages(step))  # the job has never used them
            if step.start != self._resident.address:
                self._resident.move(step.start)
        promised = [*self._pages(contract.SCREEN), *self._pages(contract.STACK), *self._pages(contract.RAM)]
        self._send({*used, *promised}.difference(self._pages(agent)), image)

    def _way_to(self, agent: range) -> list[range]:
        """By way of a third place, if the new one overlaps the old."""
        now = firmware.extent(self._resident.address)
        if agent.start == now.start or _apart(agent, now):
            return [agent]
        for address in range(contract.RAM.start, contract.RAM.stop - firmware.SIZE, PAGE):
            between = firmware.extent(address)
            if (
                _apart(between, now)
                and _apart(between, agent)
                and self._sent.isdisjoint(self._pages(between))
            ):
                return [between, agent]
        raise BuildFailed("The agent cannot move out of the program's way between two of its calls.")

    def _pages(self, addresses: range) -> range:
        return pages_of(self._resident.base + addresses.start, len(addresses))

    def _send(self, pages: Collection[int], image: bytes) -> None:
        """Those that it lacks. A run of pages with one byte in them is only filled."""
        self._borrow(pages)
        new = sorted(page for page in pages if not self.holds(page * PAGE))

        def run_of(numbered: tuple[int, int]) -> tuple[int, int | None]:
            index, page = numbered
            values = set(image[page * PAGE : (page + 1) * PAGE])
            return page - index, values.pop() if len(values) == 1 else None

        for _, group in itertools.groupby(enumerate(new), run_of):
            run = [page for _, page in group]
            self._resident.write(run[0] * PAGE, image[run[0] * PAGE : (run[-1] + 1) * PAGE])
        self._sent.update(new)

    def _borrow(self, pages: Collection[int]) -> None:
        for page in self._basics:
            if page in pages and page not in self._borrowed:
                self._borrowed[page] = self._resident.read(page * PAGE, PAGE)
