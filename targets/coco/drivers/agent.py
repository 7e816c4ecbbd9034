"""What the drivers that go through the agent share."""

import contextlib
import random
import threading
from abc import abstractmethod
from collections.abc import Iterator, Sequence

from retrobench.harness.errors import Unreachable
from retrobench.harness.model.driver import S
from retrobench.harness.model.job import Finding
from retrobench.harness.model.settings import Toolchain
from retrobench.targets.coco.agent.machine import AgentMachine
from retrobench.targets.coco.drivers.base import CocoDriver
from retrobench.targets.coco.machine import Computer

TRIAL_BYTES = 4096


class AgentDriver(CocoDriver[S]):
    def __init__(self, name: str, settings: S) -> None:
        super().__init__(name, settings)
        self._held = contextlib.ExitStack()
        self._closing = threading.Lock()
        self._agent: AgentMachine | None = None

    @abstractmethod
    def _connect(self) -> AgentMachine:
        """Whatever `close` must end goes on `_held`."""

    @abstractmethod
    def _recover(self) -> AgentMachine:
        """Get the agent back after it was lost, or fail quickly."""

    @property
    def computer(self) -> Computer:
        """Once it is open, what the machine says it is."""
        return self._agent.computer if self._agent else super().computer

    @property
    def opened(self) -> AgentMachine:
        if self._agent is None:
            raise Unreachable(f"{self.name} is not open. Open it first.")
        if self._agent.lost:
            self._adopt(self._recover())
        return self._agent

    def open(self) -> None:
        try:
            self._adopt(self._connect())
        except BaseException:
            self.close()
            raise

    def _adopt(self, agent: AgentMachine) -> None:
        if self.settings.clock_mhz:
            agent.clock_hz = self.settings.clock_mhz * 1e6
        self._agent, self.loaded = agent, None

    def close(self) -> None:
        with self._closing:
            self._agent = None
            self._held.close()

    def check(self, toolchains: Sequence[Toolchain]) -> Iterator[Finding]:
        try:
            self.open()
            yield from _findings(self.opened)
        finally:
            self.close()


def _findings(agent: AgentMachine) -> Iterator[Finding]:
    stopwatch, resident = agent.stopwatch, agent.resident
    video = "PAL" if stopwatch.is_pal else "NTSC"
    yield Finding("agent", True, f"answers on a {agent.identity}, {video}, at {agent.clock_hz / 1e6:.3f} MHz")
    verdict = f"{stopwatch.self_check_error:+} off" if stopwatch.self_check_error else "exactly"
    yield Finding(
        "cycles", True, f"{stopwatch.field:,} in a video field; a known routine was counted {verdict}"
    )
    if stopwatch.rate.works:
        yield Finding("second clock", True, "steady, so jobs that mask interrupts can be counted")
    else:
        yield Finding(
            "second clock",
            True,
            "unsteady, so only jobs that leave interrupts alone can be counted. For the others, put the "
            "serial adapter in low-latency mode, on a port of this computer.",
        )
    pattern = random.randbytes(TRIAL_BYTES)
    start = resident.base + (0x4000 if resident.address not in range(0x3000, 0x5000) else 0x6000)
    resident.write(start, pattern)
    if resident.read(start, TRIAL_BYTES) == pattern:
        yield Finding("link", True, f"{TRIAL_BYTES:,} bytes there and back, {agent.link.retries} retries")
    else:
        yield Finding("link", False, "bytes that arrived intact were read back changed. Test the CoCo's RAM.")
