"""The bit timing of serial.inc, cycle by cycle on the simulator, against a line whose rate is off."""

import binascii
import bisect
import random

import pytest

from retrobench.targets.coco.agent import firmware, protocol
from retrobench.targets.coco.contract import NTSC_HZ, PAL_HZ
from retrobench.targets.coco.simulation.engine import engine

BUFFER, RETURN = 0x3000, 0x2000
TXD, RXD = 0xFF20, 0xFF22
DATA = bytes([0x00, 0xFF, 0x55, 0xAA, 0x80, 0x7F, 0x01, 0xFE]) + random.Random(1).randbytes(150)
SKEW = 1  # cycles by which a slow line driver may move any edge, either way

rates = pytest.mark.parametrize("baud", [38400, 57600, 115200])
clocks = pytest.mark.parametrize("clock", [NTSC_HZ, PAL_HZ], ids=["ntsc", "pal"])


def cycles_a_bit(baud, clock, error):
    return clock * (2 if baud == 115200 else 1) / (baud * (1 + error))


def steps(baud, routine, data=DATA):
    """Gives the CPU before each instruction of the routine, and after the last."""
    agent, cpu = firmware.agent(baud), engine().simulator()  # the ports are plain memory
    cpu.load(TXD, bytes([2]))
    cpu.load(agent.image.entry, agent.code)
    cpu.load(BUFFER, data)
    cpu.load(0x1FFE, RETURN.to_bytes(2))
    cpu.pc, cpu["s"], cpu.dp = agent.symbols[routine], 0x1FFE, agent.symbols["GLOBALS"] >> 8
    cpu["x"], cpu["y"] = BUFFER, len(data)
    while cpu.pc != RETURN:
        yield cpu
        cpu.step()
    yield cpu


def waveform(data, bit, rng, longest_gap):
    """The times at which the line changes, and its level from each on."""
    times, levels, start = [0], [1], 100 + rng.random() * bit
    for byte in data:
        for index in range(10):
            times.append(start + index * bit + rng.uniform(-SKEW, SKEW))
            levels.append((0x200 | byte << 1) >> index & 1)
        start += 10 * bit + rng.random() * longest_gap
    return times, levels


@rates
@clocks
@pytest.mark.parametrize("error", [-0.01, 0.01])
@pytest.mark.parametrize("longest_gap", [0, 60])
def test_receiving(baud, clock, error, longest_gap):
    times, levels = waveform(
        protocol.LEAD + DATA, cycles_a_bit(baud, clock, error), random.Random(2), longest_gap
    )
    for cpu in steps(baud, "receive_frame", bytes(len(DATA))):
        cpu.load(RXD, bytes([levels[bisect.bisect(times, cpu.cycles + 4) - 1]]))  # a read takes 4 cycles
    assert cpu.dump(BUFFER, len(DATA)) == DATA
    assert not cpu["cc"] & 1


@rates
@clocks
@pytest.mark.parametrize("error", [-0.03, 0.03])
def test_sending(baud, clock, error):
    """To a UART that samples the middle of each bit."""
    times, levels = [-1], [1]
    for cpu in steps(baud, "send"):
        if (level := cpu.dump(TXD, 1)[0] >> 1 & 1) != levels[-1]:
            times.append(cpu.cycles)
            levels.append(level)
    bit, heard, after = cycles_a_bit(baud, clock, error), [], 0
    for start, level in zip(times, levels, strict=True):
        if not level and start > after:
            bits = [levels[bisect.bisect(times, start + (index + 0.5) * bit) - 1] for index in range(10)]
            heard.append(sum(each << index for index, each in enumerate(bits)))
            after = start + 9.5 * bit
    assert heard == [0x200 | byte << 1 for byte in DATA]


def test_a_silence_ends_the_wait_after_longer_than_drivewires():
    for cpu in steps(57600, "receive_frame"):
        cpu.load(RXD, bytes([1]))
    assert cpu["cc"] & 1
    assert 0.25 < cpu.cycles / NTSC_HZ < 0.35


@pytest.mark.parametrize("length", [0, 1, 7, 8, 9, 150])
def test_the_crc(length):
    *_, cpu = steps(57600, "new_crc", DATA[:length])
    assert cpu["a"] << 8 | cpu["b"] == binascii.crc_hqx(DATA[:length], 0xFFFF)


def test_the_agent_first_stops_what_basic_left_running():
    """A floppy's motor, and the PIAs' FIRQ from the cartridge and the serial socket."""
    set_up_done = firmware.agent(57600).symbols["ready"]
    for cpu in steps(57600, "start"):
        if not cpu.instructions:
            cpu.load(0xFF20, b"\xff" * 0x21)
        if cpu.pc == set_up_done:
            break
    assert (cpu.dump(0xFF40, 1)[0], cpu.dump(0xFF21, 1)[0] & 1, cpu.dump(0xFF23, 1)[0] & 1) == (0, 0, 0)
