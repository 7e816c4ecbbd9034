"""What the `coco` driver says of a port with no working CoCo on it."""

import contextlib
import errno
import os
import socket
import termios
import threading
import time
from unittest import mock

import pytest
import serial

from retrobench.harness.errors import Unreachable
from retrobench.targets.coco.agent import protocol
from retrobench.targets.coco.agent.contact import Listener
from retrobench.targets.coco.drivers.hardware import HardwareDriver
from retrobench.targets.coco.link import drivewire
from retrobench.targets.coco.link.line import SerialLine
from tests.support.coco_jobs import make

pytestmark = pytest.mark.slow


@pytest.fixture
def pty():
    """One with nothing behind it."""
    master, slave = os.openpty()
    yield master, os.ttyname(slave)
    os.close(slave)
    with contextlib.suppress(OSError):
        os.close(master)


@contextlib.contextmanager
def repeating(action):
    """Twenty times a second of the line's clock, which stands still if this thread is held up."""
    stopping, ticks = threading.Event(), []

    def loop():
        while not stopping.wait(0.05):
            ticks.append(0.05)
            action()

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        with mock.patch.object(SerialLine, "now", lambda _: sum(ticks)):
            yield
    finally:
        stopping.set()
        thread.join()


def refusal(port, **settings):
    with pytest.raises(Unreachable) as caught:
        make(HardwareDriver, port=port, wait=0.5, **settings).open()
    return str(caught.value)


def test_no_adapter(tmp_path):
    assert "no serial adapter" in refusal(str(tmp_path / "ttyUSB0"))


def test_no_permission(monkeypatch):
    def denied(*args, **options):
        raise serial.SerialException(errno.EACCES, "denied")

    monkeypatch.setattr(serial, "serial_for_url", denied)  # root may open any file
    assert "dialout" in refusal("adapter")


def test_a_port_in_use(pty):
    with serial.Serial(pty[1], exclusive=True):
        assert "in use by another program" in refusal(pty[1])


def test_something_that_is_no_port(tmp_path):
    (tmp_path / "file").touch()
    assert "could not be opened as a serial port" in refusal(str(tmp_path / "file"))
    assert "could not be opened as a serial port" in refusal("nonsense://")


def test_a_silent_coco_is_sent_nothing(pty):
    assert "the CoCo is silent" in refusal(pty[1])
    os.set_blocking(pty[0], False)
    with pytest.raises(BlockingIOError):
        os.read(pty[0], 1)


def test_a_silent_coco_behind_a_socket():
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert "the CoCo is silent" in refusal(f"socket://127.0.0.1:{server.getsockname()[1]}")


def test_nonsense_is_put_down_to_the_baud_rate(pty):
    with repeating(lambda: os.write(pty[0], b"\x1c\xe0\xfc\x00")):
        assert "baud rate is probably wrong" in refusal(pty[1])


def test_a_pulse_at_power_on_is_not(pty):
    pulse = threading.Timer(0.3, os.write, [pty[0], b"\xe0"])
    pulse.start()
    assert "the CoCo is silent" in refusal(pty[1])
    pulse.join()


def test_nor_is_a_request_for_another_drive(pty):
    request = bytes([drivewire.READEX, 1, 0, 0, 100, 0, 0])
    with repeating(lambda: os.write(pty[0], request) and termios.tcflush(pty[0], termios.TCIFLUSH)):
        assert "sector 100 of DriveWire's drive 1" in refusal(pty[1])


def test_each_new_sector_extends_the_wait(pty):
    sectors = list(range(100, 150))

    def read_on():
        if sectors:
            os.write(
                pty[0], bytes([drivewire.READEX, 0, 0, 0, sectors.pop()]) + drivewire.checksum(b"\xff" * 256)
            )
            termios.tcflush(pty[0], termios.TCIFLUSH)

    with repeating(read_on):
        refusal(pty[1])
    assert not sectors


def test_the_right_baud_rate_is_found(pty):
    def speak():
        in_step = termios.tcgetattr(pty[0])[4] == termios.B38400
        os.write(pty[0], protocol.reply(3) if in_step else b"\x1c\xe0\xfc")

    with repeating(speak):
        assert "Set baud = 38400" in refusal(pty[1])


def test_a_failed_power_cycle_shows_its_own_words(pty):
    said = refusal(pty[1], power_cycle="echo looking; echo no such hub >&2; exit 1")
    assert "status 1. It said: no such hub" in said


def test_after_an_interrupted_job_silence_is_not_put_down_to_the_cable_alone(pty):
    assert "says RUNNING, an earlier job" in refusal(pty[1])


def test_a_disk_that_is_read_but_starts_no_agent(pty):
    empty_sector = bytes([drivewire.READEX, 0, 0, 0, 100]) + drivewire.checksum(b"\xff" * 256)
    with repeating(lambda: os.write(pty[0], empty_sector) and termios.tcflush(pty[0], termios.TCIFLUSH)):
        assert "sectors of the disk, but the agent did not answer" in refusal(pty[1])


def test_a_coco_that_asks_for_the_disk_in_vain(pty):
    request = bytes([drivewire.READEX, 0, 0, 0, 100, 0, 0])
    with repeating(lambda: os.write(pty[0], request) and termios.tcflush(pty[0], termios.TCIFLUSH)):
        assert "pin 2" in refusal(pty[1])


def test_an_adapter_that_is_pulled_out(pty):
    with contextlib.closing(SerialLine(pty[1], 57600)) as line:
        os.close(pty[0])
        with pytest.raises(Unreachable, match="still plugged in"):
            line.read(1)


def test_a_coco_is_given_time_to_start_listening(pty):
    with contextlib.closing(SerialLine(pty[1], 57600)) as line:
        listener, written = Listener(line, bytes(256)), []
        line.write = lambda data: written.append(time.monotonic())
        asked = time.monotonic()
        listener.beacon(0, bytes([drivewire.READEX, 0, 0, 0, 0]))
    assert written[0] - asked >= drivewire.TURNAROUND
