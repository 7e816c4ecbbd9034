"""The `coco` driver: a real CoCo on a serial cable."""

import logging
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from typing import get_args

from pydantic import Field, PositiveFloat

from retrobench.harness.errors import Unreachable
from retrobench.harness.model.job import Request, Sample
from retrobench.harness.system import process
from retrobench.harness.system.locks import lock_machine
from retrobench.targets.coco.agent import firmware
from retrobench.targets.coco.agent.clocks import HostClock
from retrobench.targets.coco.agent.contact import Listener
from retrobench.targets.coco.agent.identify import WrongAgent, find_agent
from retrobench.targets.coco.agent.machine import AgentMachine
from retrobench.targets.coco.agent.protocol import AgentLink
from retrobench.targets.coco.drivers.agent import AgentDriver
from retrobench.targets.coco.link.line import SerialLine, last_words
from retrobench.targets.coco.program import CocoProgram
from retrobench.targets.coco.settings import CocoSettings

log = logging.getLogger(__name__)

BAUDS = get_args(firmware.Baud)
GLANCE = 1  # seconds, in which a running agent sends three beacons
POWER_CYCLE_TIMEOUT = 120
START_IT = "Switch the CoCo off and on, or type DOS at its prompt"


class HardwareSettings(CocoSettings):
    toolchains: list[str] = ["builtin"]
    port: str = Field(min_length=1)  # a device, or a pyserial URL
    baud: firmware.Baud = 57600
    wait: PositiveFloat = 30  # seconds for the agent to turn up
    power_cycle: str | list[str] | None = None  # a shell command, or a program and its arguments
    machine: str | None = None  # its name in the results, where that is not the target's


class HardwareDriver(AgentDriver[HardwareSettings]):
    Settings = HardwareSettings
    timing = "measured"
    remote = True

    _line: SerialLine
    _given_up: str | None = None  # why waiting, or a power cycle, did not bring the agent back

    @property
    def machine(self) -> str:
        return self.settings.machine or self.name

    def run(self, program: CocoProgram, request: Request) -> Sample:
        sample, agent = super().run(program, request), self.opened
        found = f"It ran on a {agent.identity}, at {agent.clock_hz / 1e6:.3f} MHz."
        return replace(sample, notes=[*sample.notes, found])

    def _connect(self) -> AgentMachine:
        port = self.settings.port
        self._held.callback(lock_machine(port if "://" in port else os.path.realpath(port)).release)
        self._line = SerialLine(port, self.settings.baud)
        self._held.callback(self._line.close)
        self._given_up = None
        listener = self._listener()
        if self.settings.power_cycle:
            return self._answering(listener) or self._power_cycled(listener)
        number = listener.beacon(GLANCE)
        if number is None and not listener.server.sectors_read:
            log.warning("%s: waiting %g s for the agent. %s.", self.name, self.settings.wait, START_IT)
        return self._await(listener) if number is None else self._attach(number)

    def _recover(self) -> AgentMachine:
        listener = self._listener()
        agent = self._answering(listener)
        if agent:
            return agent
        if self._given_up:
            raise Unreachable(self._given_up)
        try:
            return self._power_cycled(listener) if self.settings.power_cycle else self._after_reset(listener)
        except Unreachable as error:
            self._given_up = str(error)
            raise

    def _after_reset(self, listener: Listener) -> AgentMachine:
        log.warning("%s: waiting %g s for the agent. Press the CoCo's reset.", self.name, self.settings.wait)
        number = listener.beacon(self.settings.wait)
        if number is None:
            raise Unreachable(
                "the agent has been gone since an earlier job. Press the CoCo's reset during the next "
                "run, or set power_cycle in lab.toml to have that done for you."
            )
        return self._attach(number)

    def _listener(self) -> Listener:
        while self._line.read(0):  # what has piled up since the last conversation
            pass
        return Listener(self._line, firmware.agent_disk(self.settings.baud))

    def _attach(self, number: int) -> AgentMachine:
        link = AgentLink(self._line, number)
        link.serve_disk = self._serve_after_reset
        try:
            return AgentMachine(link, self.settings.baud, HostClock(), self.settings)
        except WrongAgent:  # behind socket://, the far end sets the rate, so any agent is heard
            advice = self._wrong_baud(lambda baud: find_agent(link, baud) is not None)
            if advice:
                raise Unreachable(advice) from None
            raise

    def _serve_after_reset(self, request: bytes) -> None:
        """The job is lost, but the next one finds the agent."""
        Listener(self._line, firmware.agent_disk(self.settings.baud)).beacon(self.settings.wait, request)

    def _answering(self, listener: Listener) -> AgentMachine | None:
        """The agent, if a sound one is running already."""
        number = listener.beacon(GLANCE)
        try:
            return None if number is None else self._attach(number)
        except Unreachable as error:
            log.warning("%s: %s", self.name, error)
            return None

    def _await(self, listener: Listener) -> AgentMachine:
        number = listener.beacon(self.settings.wait)
        if number is None:
            raise Unreachable(self._why_no_agent(listener))
        return self._attach(number)

    def _power_cycled(self, listener: Listener) -> AgentMachine:
        """Serves the disk while the command runs, since the CoCo may start before it ends."""
        log.warning("%s: no agent is answering, so running power_cycle.", self.name)
        command = self.settings.power_cycle or ""
        argv = ["sh", "-c", command] if isinstance(command, str) else ["env", "--", *command]
        deadline = time.monotonic() + POWER_CYCLE_TIMEOUT
        with (
            tempfile.TemporaryFile("w+", errors="replace") as said,
            process.started(argv, stdin=subprocess.DEVNULL, stdout=said, stderr=said) as child,
        ):
            while child.poll() is None and time.monotonic() < deadline:
                listener.beacon(0.1)
            if child.returncode == 0:
                return self._await(listener)
            said.seek(0)
            ending = "did not end" if child.returncode is None else f"ended with status {child.returncode}"
            words = said.read()
            raise Unreachable(f"power_cycle {ending}.{last_words(words)}\nTry it by hand.", log=words)

    def _why_no_agent(self, listener: Listener) -> str:
        port, baud = self.settings.port, self.settings.baud
        if listener.server.absent:
            drive, sector = listener.server.absent
            return (
                f"the cable works, but the CoCo asks for sector {sector} of DriveWire's drive {drive}, "
                "and only the first disk of drive 0 is here. Type DRIVE #0, DRIVE 0 and DOS, under an "
                "HDB-DOS that has no sector offset."
            )
        if listener.server.sectors_read:
            return (
                f"the CoCo read {listener.server.sectors_read} sectors of the disk, but the agent did not "
                'answer. Look for an error on its screen, and try RUN"AUTOEXEC" there.'
            )
        if listener.server.sectors_sent:
            return "the CoCo asks for the disk, but does not get it intact. Check the wire to its pin 2."
        if not listener.heard_more_than_glitches:
            return (
                f"the CoCo is silent: nothing came from {port} in {self.settings.wait:g} s. If its screen "
                "says RUNNING, an earlier job has not ended. If not, check the cable and that HDB-DOS is in "
                f"its slot. {START_IT}, while this is waiting."
            )
        return self._wrong_baud(self._is_heard_at) or (
            f"what comes from {port} makes no sense at {baud} baud, so the baud rate is probably wrong. "
            "Set baud in lab.toml to that of the HDB-DOS ROM: 38400 (CoCo 1), 57600 (2) or 115200 (3)."
        )

    def _wrong_baud(self, agent_is_at: Callable[[int], bool]) -> str | None:
        baud = self.settings.baud
        right = next((other for other in BAUDS if other != baud and agent_is_at(other)), None)
        if right is None:
            return None
        return f"wrong baud rate: the agent is at {right}, not {baud}. Set baud = {right} in lab.toml."

    def _is_heard_at(self, baud: int) -> bool:
        self._line.set_baud(baud)
        try:
            return self._listener().beacon(GLANCE) is not None
        finally:
            self._line.set_baud(self.settings.baud)
