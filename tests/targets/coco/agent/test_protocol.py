"""The host's side, against a model of the agent on a line with its own clock."""

import contextlib
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrobench.harness.errors import Unreachable
from retrobench.targets.coco.agent import protocol
from retrobench.targets.coco.agent.protocol import CALL, MARK, READ, REQUEST, WRITE, AgentLink, crc, reply
from retrobench.targets.coco.link.line import Upset
from tests.support.coco_cable import noise


class Model:
    def __init__(self, number=0, to_coco=bytes, to_host=bytes):
        self.number, self.to_coco, self.to_host = number, to_coco, to_host
        self.memory, self.calls, self.clock, self.pending = bytearray(0x10000), 0, 0, b""

    def now(self):
        return self.clock

    def in_use(self):
        return contextlib.nullcontext()

    def read(self, timeout):
        if timeout and not self.pending:
            self.clock += 0.3
            self.pending = self.to_host(reply(self.number))
        data, self.pending = self.pending[:100], self.pending[100:]
        return data

    def write(self, frame):
        heard = self.to_coco(frame).partition(bytes([MARK]))[2]
        header, rest = heard[: REQUEST.size + 2], heard[REQUEST.size + 2 :]
        if len(header) < REQUEST.size + 2 or crc(header):
            return
        number, operation, address, size, data_crc = REQUEST.unpack_from(header)
        if (number - self.number) & 0xFFFF not in ((0, 1) if operation == READ else (1,)):
            return
        if operation == WRITE:
            data = rest.partition(bytes([MARK]))[2][:size]
            self.memory[address : address + len(data)] = data
            if len(data) < size or crc(data) != data_crc:
                return
        self.calls += operation == CALL
        self.number = number
        answer = bytes(self.memory[address : address + size]) if operation == READ else b""
        self.pending += self.to_host(reply(number, answer))


@given(st.integers(), st.sampled_from([0, 0.001, 0.01, 0.05]), st.sampled_from([0, 0xB5, 0xFFFA]))
def test_noise_gives_the_right_bytes_or_an_error_and_no_second_call(seed, rate, number):
    model = Model(number, noise(seed, rate), noise(seed + 1, rate))
    link, data = AgentLink(model, number), random.Random(seed).randbytes(1500)
    try:
        link.write(0x3000, data)
        assert model.memory[0x3000:][:1500] == data
        link.call(0x3000, 1)
        assert model.calls == 1
        assert link.read(0x3000, 1500) == data
    except Unreachable:
        assert rate > 0.001
        assert model.calls <= 1


def test_an_agent_that_does_not_hear_is_told_from_one_that_is_silent():
    with pytest.raises(Unreachable, match="pin 2"):
        AgentLink(Model(to_coco=lambda data: b""), 0).poke(0, 0)
    with pytest.raises(protocol.Silence):
        AgentLink(Model(to_host=lambda data: b""), 0).poke(0, 0)


def test_a_restarted_agent_is_not_given_the_rest_of_a_job():
    model = Model(0)
    with pytest.raises(Upset):
        AgentLink(model, 7).call(0x3000, 1)
    assert model.calls == 0


def test_a_reset_during_a_job_is_served_its_sector():
    model, served = Model(to_host=lambda data: b"\xfc\xd2\0\0\1\x33"), []
    link = AgentLink(model, 0)
    link.serve_disk = served.append
    with pytest.raises(Upset):
        link.call(0x3000, 1)
    assert served == [b"\xd2\0\0\1\x33"]


@given(st.binary(max_size=40), st.integers(0, 0xFFFF), st.binary(max_size=5))
def test_a_beacon_is_found_among_other_bytes(before, number, after):
    assert protocol.find_beacon(before) is None
    assert protocol.find_beacon(before + reply(number) + after) == number
