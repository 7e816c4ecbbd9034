"""The `coco` driver itself, with pyserial on a pty, and MAME's serial socket at the other end."""

import contextlib
import random
import shlex
import threading
import time
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from retrobench.harness.api import connect
from retrobench.harness.config.lab import load_lab
from retrobench.harness.errors import Crashed, TimedOut, Unreachable
from retrobench.targets.coco.agent import protocol
from retrobench.targets.coco.drivers.hardware import BAUDS, HardwareDriver
from retrobench.targets.coco.drivers.mame import drift
from retrobench.targets.testing.test_driver import TestDriver  # noqa: F401
from tests.support.coco_cable import MODELS, mame_on_a_pty, noise
from tests.support.coco_jobs import loader_rom, make, opened, run
from tests.support.labs import adder_lab, rows_of, wait_until
from tests.support.tools import lab
from tests.targets.coco.test_first_contact import refusal

pytestmark = pytest.mark.emulator

# Counts its runs, and adds up the X bytes at $4000.
SUM = "inc $3F00;ldu #$4000;next: addb ,u+;adca #0;leax -1,x;bne next;rts"
BLIND = "lda $FF68"  # the simulator stops at this device, so whatever follows is sent
HANG, VANDAL = f"{BLIND};orcc #$50;bra *", f"{BLIND};com $0E00;rts"
MASKED = "orcc #$50;ldy #3;wait: leax -1,x;bne wait;leay -1,y;bne wait;rts"
MASKED_CYCLES = 12 + 3 * (8 * 0x10000 + 8)


def table(cable):
    return f'[targets.coco]\ndriver = "coco"\nport = "{cable.port}"\n'


def switching(cable):
    switch = shlex.quote(str(cable.switch))
    return f"touch {switch}; while test -e {switch}; do sleep 0.1; done"


def run_a_job(driver, rng, most=600):
    data = rng.randbytes(rng.randint(1, most))
    peek = [(0x3F00, 1), (0x4000, len(data))]
    outcome = run(driver, SUM, registers={"x": len(data)}, memory={0x4000: data}, peek=peek)
    assert (outcome.registers["d"], outcome.peeked) == (sum(data) & 0xFFFF, [b"\1", data])
    assert abs(outcome.cycles - (15 + 16 * len(data))) <= 2


@pytest.fixture(scope="class")
def target(tmp_path_factory):
    """The driver takes MAME for a real CoCo, so it is told that MAME's fields may slip by a cycle."""
    file, adopt = tmp_path_factory.mktemp("lab") / "lab.toml", HardwareDriver._adopt

    def adopt_with_drift(driver, agent):
        agent.drift = drift
        adopt(driver, agent)

    with mame_on_a_pty() as cable, patch.object(HardwareDriver, "_adopt", adopt_with_drift):
        file.write_text(table(cable))
        with connect("coco", lab=load_lab(file)) as connected:
            yield connected


@pytest.mark.parametrize("baud", BAUDS)
def test_five_jobs_in_a_row(baud):
    rng = random.Random(baud)
    with mame_on_a_pty(baud) as cable, opened(HardwareDriver, port=cable.port, baud=baud) as driver:
        for _ in range(5):
            run_a_job(driver, rng, 1500)


@pytest.mark.parametrize("baud", BAUDS)
def test_a_coco_is_served_the_agent_at_power_on_and_after_a_reset_during_a_job(baud, caplog):
    rom = loader_rom(baud, MODELS[baud])
    with mame_on_a_pty(baud, rom if MODELS[baud] == 3 else rom[8192:16384]) as cable:
        cable.to_coco = cable.after_turnaround
        cable.to_host = lambda data: data if cable.starts > 1 else b""  # its first call was long ago
        with opened(HardwareDriver, port=cable.port, baud=baud, power_cycle=switching(cable)) as driver:
            if baud == 57600:
                with pytest.raises(Crashed, match="reset was pressed"):
                    run(driver, f"{BLIND};jmp [$FFFE]")
                caplog.clear()
            run_a_job(driver, random.Random(baud))
    assert ("power_cycle" in caplog.text) == (baud != 57600)


@pytest.mark.parametrize(("rate", "jobs", "may_fail"), [(0.002, 6, False), (0.02, 1, True)])
def test_on_a_noisy_line_a_job_is_right_or_fails_clearly(rate, jobs, may_fail):
    rng, failures = random.Random(1), []
    with mame_on_a_pty() as cable, opened(HardwareDriver, port=cable.port) as driver:
        cable.to_coco, cable.to_host = noise(1, rate), noise(2, rate)
        link = driver.opened.link
        for _ in range(jobs):
            try:
                run_a_job(driver, rng)
            except Unreachable as error:
                failures.append(str(error))
        retries = link.retries
        cable.to_coco = cable.to_host = bytes
        run_a_job(driver, rng)
    assert retries > 0, "the noise never reached a request"
    assert may_fail or not failures
    assert all("Check" in message or "Press reset" in message for message in failures)


def test_a_request_that_comes_twice_runs_once():
    with mame_on_a_pty() as cable, opened(HardwareDriver, port=cable.port) as driver:
        cable.to_coco = lambda data: data + b"\xff" * 2000 + data  # the second comes after the reply
        run_a_job(driver, random.Random(2), 10)


def test_lab_check_and_run_find_the_agent_that_the_last_run_left(tmp_path):
    with mame_on_a_pty() as cable:
        adder_lab(tmp_path, table(cable))
        assert "14,934 in a video field" in lab("check", "-t", "coco", cwd=tmp_path).stdout
        assert lab("run", "demo", "-t", "coco", cwd=tmp_path).returncode == 0
    (row,) = rows_of(tmp_path)
    assert (row["status"], row["timing"], row["machine"], row["samples"]) == ("ok", "measured", "coco", "1")
    assert "64K CoCo 1 or 2 with a 6809" in row["detail"]


def test_a_later_run_finds_an_agent_that_has_moved_and_holds_the_machine_to_its_keys():
    with mame_on_a_pty() as cable:
        with opened(HardwareDriver, port=cable.port) as driver:
            run(driver, "clr $0E00;rts")
        assert "lab.toml gives it cpu = 6309" in refusal(cable.port, cpu="6309")
        assert "lab.toml gives it model = 3" in refusal(cable.port, model=3)
        with opened(HardwareDriver, port=cable.port, model=1, cpu="6809", ram_kb=64) as driver:
            assert driver.opened.resident.address != 0x0E00
            run_a_job(driver, random.Random(6))


def test_without_a_second_clock_a_masked_job_gets_no_count():
    with mame_on_a_pty() as cable, opened(HardwareDriver, port=cable.port) as driver:
        outcome = run(driver, MASKED)
    assert outcome.cycles is None
    assert "low-latency" in outcome.notes[0]


def test_in_real_time_a_masked_job_gets_the_right_count_or_none(monkeypatch):
    """The host's clock is 500 ppm off throughout. A busy machine may make any one try unsteady."""

    def counts(to_host, tries):
        cable.to_host = to_host
        for _ in range(tries):
            cycles = run(driver, MASKED).cycles
            assert cycles is None or abs(cycles - MASKED_CYCLES) <= 4
            if cycles:
                return True
        return False

    def steady_delay(data):
        time.sleep(0.016)
        return data

    def adapters_timer(data):
        time.sleep(-time.monotonic() % 0.016)
        return data

    off = SimpleNamespace(CLOCK_MONOTONIC_RAW=None, clock_gettime=lambda _: time.monotonic() * 1.0005)
    monkeypatch.setattr(protocol, "time", off)
    with mame_on_a_pty(real_time=True) as cable, opened(HardwareDriver, port=cable.port) as driver:
        counted = counts(bytes, 6)
        counts(steady_delay, 1)
        counts(adapters_timer, 1)
    if not counted:
        pytest.skip("MAME did not keep real time well enough for any count")


def test_a_bad_bit_of_ram_is_not_put_down_to_the_cable():
    """The ROM stands in for a chip that keeps its own value."""
    with mame_on_a_pty() as cable, opened(HardwareDriver, port=cable.port) as driver:
        resident = driver.opened.resident
        resident.link.poke(0xFFDE, 0)
        with pytest.raises(Unreachable, match=r"RAM at \$9001 was given \$3E and holds \$3F"):
            resident.write(0x9000, b"\x3f\x3e\x3f")


def test_the_agent_stops_an_endless_loop_and_a_real_hang_fails_the_rest():
    with mame_on_a_pty() as cable, opened(HardwareDriver, port=cable.port, wait=2) as driver:
        with pytest.raises(TimedOut, match="was stopped"):
            run(driver, f"{BLIND};bra *", timeout=0.2)
        run_a_job(driver, random.Random(3))
        with pytest.raises(TimedOut, match="could not stop it"):
            run(driver, HANG, timeout=0.2)
        with pytest.raises(Unreachable, match="set power_cycle"):
            run(driver, "rts")


@pytest.mark.parametrize(("code", "error"), [(HANG, TimedOut), (VANDAL, Crashed)])
def test_power_cycle_brings_the_machine_back(code, error):
    with (
        mame_on_a_pty() as cable,
        opened(HardwareDriver, port=cable.port, power_cycle=switching(cable), wait=120) as driver,
    ):
        with pytest.raises(error):
            run(driver, code, timeout=0.2)
        run_a_job(driver, random.Random(4))


def test_a_power_cycle_that_fails_is_tried_once(tmp_path):
    command = ["sh", "-c", 'echo tried >> "$0"; exit 7', str(tmp_path / "log")]
    with mame_on_a_pty() as cable, opened(HardwareDriver, port=cable.port, power_cycle=command) as driver:
        with pytest.raises(Crashed):
            run(driver, VANDAL)
        for _ in range(2):
            with pytest.raises(Unreachable, match="power_cycle ended with status 7"):
                run(driver, "rts")
    assert (tmp_path / "log").read_text() == "tried\n"


def test_the_right_baud_rate_is_found_where_the_far_end_sets_it():
    with mame_on_a_pty(57600) as cable:
        assert "Set baud = 57600" in refusal(cable.port, baud=38400)


def test_a_second_run_waits_its_turn(caplog):
    with mame_on_a_pty() as cable, contextlib.closing(make(HardwareDriver, port=cable.port)) as second:
        with opened(HardwareDriver, port=cable.port):
            thread = threading.Thread(target=second.open)
            thread.start()
            wait_until(lambda: "waiting for another run" in caplog.text)
        thread.join()
        run_a_job(second, random.Random(5))
