"""The agent on one machine: where it lives, the machine's physical memory, and running one order."""

import contextlib
from collections.abc import Iterator, Mapping

from retrobench.harness.errors import Crashed, Unreachable, UsageError
from retrobench.targets.coco.agent import firmware, protocol, runner
from retrobench.targets.coco.agent.clocks import Arrivals, SecondClock
from retrobench.targets.coco.agent.firmware import Firmware
from retrobench.targets.coco.agent.identify import WrongAgent, find_agent, identify
from retrobench.targets.coco.agent.protocol import AgentLink
from retrobench.targets.coco.agent.runner import CallReport, Order, Shape

BLOCK = 0x2000  # of a CoCo 3's MMU
IO_PAGE = 0xFF00


class Resident:
    """Addresses here are physical, from 0 to the size of the RAM. At rest the processor sees the last 64K."""

    def __init__(self, link: AgentLink, baud: int, clock: SecondClock) -> None:
        address = find_agent(link, baud)
        if address is None:
            raise WrongAgent(
                "the agent on the CoCo is damaged, or from another version. Press reset to load it afresh; "
                "if it comes from an SD card, first write it again with `lab agent`."
            )
        self.link, self.baud, self.clock, self.address = link, baud, clock, address
        self.identity = identify(link, address)
        self.base = max(self.identity.ram_kb - 64, 0) * 1024  # of what the processor sees at rest
        self.trap = int.from_bytes(link.read(0xFFF0, 2))  # where a 6309 goes on an illegal instruction
        self._sent: Firmware | None = None

    @property
    def buffers(self) -> int:
        """Where a job's keys and text go."""
        return self.address + firmware.SIZE

    def move(self, address: int) -> None:
        """The new place must not overlap the old."""
        agent = firmware.agent(self.baud, address)
        self._write(address, agent.code)
        self.link.call(agent.symbols["moved"])
        self.address, self._sent = address, None

    def runner(self, shape: Shape) -> Firmware:
        model, hitachi = 3 if self.identity.is_coco3 else 2, self.identity.cpu == "6309"
        clock = self.clock
        return runner.assembled(self.baud, self.address, model, hitachi, clock.marks, clock.port, shape)

    def run(
        self, shape: Shape, order: Order, delay: int, seconds: float, silence: float
    ) -> tuple[CallReport, Arrivals]:
        code = self.runner(shape)
        if code != self._sent:
            self._write(self.address + firmware.RUNNER, code.code)
            self._sent = code
        self._write(self.buffers, order.keys)
        self._write(code.symbols["order"], runner.pack(order, delay, self.buffers))
        arrivals = self.link.call(code.symbols["launch"], seconds, silence)
        data = self.link.read(code.symbols["report"], runner.REPORT.size)
        crc = protocol.crc(firmware.agent(self.baud, self.address).code + code.code)
        report = runner.parse(data, order, self.buffers, shape.end_native, crc)
        if not report.intact:
            raise Crashed("The program wrote over the agent. Run it on coco-sim to see where.")
        return report, arrivals

    def read(self, start: int, length: int) -> bytes:
        data = b""
        while len(data) < length:
            with self._visible(start + len(data), length - len(data)) as (address, size):
                data += self.link.read(address, size)
        return data

    def read_rom(self, address: int, length: int) -> bytes:
        if self.address >= 0x8000:
            raise UsageError("The agent has had to move under the ROM, so it cannot read it. Peek elsewhere.")
        self.link.poke(runner.ROM_MAP, 0)
        data = self.link.read(address, length)
        self.link.poke(runner.ALL_RAM if self.identity.ram_kb >= 64 else runner.ROM_MAP, 0)
        return data

    def write(self, start: int, data: bytes) -> None:
        while data:
            with self._visible(start, len(data)) as (address, size):
                if size % 8 == 0 and size >= 64 and data.count(data[0], 0, size) == size:
                    self.link.fill(address, size, data[0])
                else:
                    self._write(address, data[:size])
            start, data = start + size, data[size:]

    @contextlib.contextmanager
    def patched(self, patches: Mapping[int, bytes]) -> Iterator[None]:
        """Afterwards each is taken out again, unless something else has been written over it."""
        before = {start: self.read(start, len(patch)) for start, patch in patches.items()}
        changed = [start for start, patch in patches.items() if patch != before[start]]
        for start in changed:
            self.write(start, patches[start])
        yield
        for start in changed:
            if self.read(start, len(patches[start])) == patches[start]:
                self.write(start, before[start])

    @contextlib.contextmanager
    def _visible(self, start: int, length: int) -> Iterator[tuple[int, int]]:
        """Gives the processor's address for `start`, and how many of the bytes follow it there."""
        if 0 <= start - self.base < IO_PAGE:
            yield start - self.base, min(length, self.base + IO_PAGE - start)
            return
        slot = 5 if self.address < 0x8000 else 1
        self.link.poke(0xFFA0 + slot, 0x38 + (start - self.base) // BLOCK)
        yield slot * BLOCK + start % BLOCK, min(length, BLOCK - start % BLOCK)
        self.link.poke(0xFFA0 + slot, 0x38 + slot)

    def _write(self, address: int, data: bytes) -> None:
        """The agent checks a block where it has put it, so bad RAM looks at first like a bad line."""
        try:
            self.link.write(address, data)
        except protocol.Refused:
            fault = self._bad_byte(address, data)
            if fault:
                raise Unreachable(fault) from None
            raise

    def _bad_byte(self, address: int, data: bytes) -> str | None:
        held = self.link.read(address, len(data))
        for offset, byte in enumerate(data):
            if held[offset] != byte:
                self.link.poke(address + offset, byte)
                found = self.link.read(address + offset, 1)[0]
                if found == byte:
                    return None
                return (
                    f"the CoCo's RAM at ${address + offset:04X} was given ${byte:02X} and holds "
                    f"${found:02X}. The cable is sound. Test the RAM chips."
                )
        return None
