import contextlib
import json
import os
import signal
import socket
import subprocess
import threading
from pathlib import Path

import pytest
from pydantic import ValidationError

from retrobench.benchmarks.names import reference
from retrobench.harness.config.lab import load_lab
from retrobench.harness.errors import TimedOut, Unreachable
from retrobench.harness.model.job import Job, Request
from retrobench.harness.model.settings import Toolchain
from retrobench.targets.coco.agent import firmware, protocol
from retrobench.targets.coco.drivers import mame
from retrobench.targets.coco.drivers.mame import MameDriver, MameSettings
from retrobench.targets.m6809.assembler import assemble
from tests.support.coco_jobs import EMULATORS, build, emulator, loader_rom, make, run
from tests.support.departures import cycles_on_xroar
from tests.support.labs import rows_of, wait_until
from tests.support.tools import LAB, ROOT, lab, need

pytestmark = pytest.mark.emulator

both = pytest.mark.parametrize("name", EMULATORS)
HANG = "lda $FF68;orcc #$50;bra *"  # the simulator stops at that device, so the job is sent


def children_of(pid):
    children = set()
    for file in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):  # that thread has ended
            children |= set(map(int, file.read_text().split()))
    return children


def name_of(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/comm").read_text().strip()


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return "gone"


def works(driver):
    outcome = run(driver, "ldd #$0607;mul;rts")
    return outcome.registers["d"] == 42 and abs(outcome.cycles - 19) <= 2


@both
def test_lab_time_leaves_nothing_behind(name, tmp_path):
    need(name)
    (tmp_path / "job.bin").write_bytes(bytes.fromhex("0000073000 cc1234fd3f0039 ff00003000"))
    env = os.environ | {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    done = lab("time", "job.bin", "-t", f"coco-{name}", "--peek", "3F00:2", "--json", cwd=tmp_path, env=env)
    result = json.loads(done.stdout)
    assert abs(result["cycles"] - 14) <= (result["cycles_error"] or 0)
    assert (result["peek"], result["timing"]) == ({"3F00": "1234"}, "counted")
    assert [file.name for file in tmp_path.iterdir()] == ["job.bin"]


@both
@pytest.mark.parametrize("variant", ["plain", "tuned"])
def test_names_is_bit_exact_and_counted_as_on_the_simulator(name, variant, tmp_path):
    need(name)
    targets = ["-t", "coco-sim", "-t", f"coco-{name}"]
    done = lab(
        "run", "names", *targets, "-v", variant, "--set", "epochs=2", "--results", "results", cwd=tmp_path
    )
    assert done.returncode == 0
    rows = {row["target"]: row for row in rows_of(tmp_path, "names")}
    simulated, emulated = rows["coco-sim"], rows[f"coco-{name}"]
    assert (emulated["bit_exact"], emulated["timing"]) == ("true", "counted")
    assert emulated["emulator"].lower().startswith(f"{name} {'0' if name == 'mame' else '1'}.")
    if name == "mame":
        assert abs(int(emulated["cycles"]) - int(simulated["cycles"])) <= int(emulated["cycles_error"])
    else:
        assert int(emulated["cycles"]) == names_on_xroar(variant, epochs=2)


def names_on_xroar(variant, **params):
    config = load_lab().benchmarks["names"].config
    workload = reference.prepare(config.params | {"corpus": None} | params, variant)
    source = config.variants[variant]
    job = Job(ROOT / "benchmarks/names", source, source.defines | workload.defines, workload.generated)
    return cycles_on_xroar(build(job, Toolchain(name="builtin")), Request(workload.input))


@both
def test_lab_check(name, tmp_path):
    need(name)
    done = lab("check", "-t", f"coco-{name}", cwd=tmp_path)
    assert done.returncode == 0
    assert "64K CoCo 1 or 2 with a 6809, NTSC, at 0.895 MHz" in done.stdout


@both
def test_it_dies_with_a_killed_lab(name, tmp_path):
    need(name)
    (tmp_path / "hang.asm").write_text(" org $3000\nstart lda $FF68\n orcc #$50\n bra *\n end start\n")
    with subprocess.Popen([LAB, "time", "hang.asm", "-t", f"coco-{name}"], cwd=tmp_path) as parent:
        try:
            wait_until(lambda: name in map(name_of, children_of(parent.pid)))
            (child,) = (each for each in children_of(parent.pid) if name_of(each) == name)
        finally:
            parent.kill()
    wait_until(lambda: state_of(child) in ("gone", "Z"))


@both
def test_it_rests_between_jobs_and_comes_back_after_dying(name):
    before = children_of(os.getpid())
    with emulator(name) as driver:
        (child,) = children_of(os.getpid()) - before
        wait_until(lambda: state_of(child) == "T")
        os.kill(child, signal.SIGKILL)
        with pytest.raises(Unreachable, match=name):
            works(driver)
        assert works(driver)
    assert children_of(os.getpid()) <= before


def test_a_job_that_hangs_with_irq_masked_costs_only_its_own_cell():
    with emulator("mame") as driver:
        with pytest.raises(TimedOut, match="could not stop it"):
            run(driver, HANG, timeout=0.1)
        assert works(driver)


@both
def test_only_a_job_that_masks_irq_is_given_up_for_its_silence(name, monkeypatch):
    monkeypatch.setattr("retrobench.targets.coco.agent.machine.SILENT_SHARE", 0)
    long = "lda $FF68;ldy #80;wait: leax -1,x;bne wait;leay -1,y;bne wait;rts"  # 47 s of a CoCo
    with emulator(name) as driver:
        monkeypatch.setattr(protocol, "PATIENCE", 0.5)
        assert run(driver, long, timeout=1000).cycles > 40_000_000
        with pytest.raises(TimedOut, match="--timeout"):
            run(driver, HANG, timeout=1e5)


def test_it_outlives_the_thread_that_opened_it():
    need("mame")
    driver = make(MameDriver)
    thread = threading.Thread(target=driver.open)
    thread.start()
    thread.join()
    try:
        assert works(driver)
    finally:
        driver.close()


def test_two_mames_share_the_becker_port():
    with emulator("mame") as first, emulator("mame") as second:
        assert works(first)
        assert works(second)


def test_a_becker_port_that_stays_taken(monkeypatch):
    need("mame")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setattr(mame, "BECKER_PORT", taken.getsockname()[1])
        monkeypatch.setattr(mame, "QUEUE_TIMEOUT", 0.1)
        with pytest.raises(Unreachable, match='link = "serial"'):
            make(MameDriver).open()


def stand_in_roms(folder):
    """Of BASIC, it has only the start of a "DK" cartridge, and a routine to call."""
    reset = (firmware.HERE / "reset.inc").read_text()
    code = " ldd $C000\n cmpd #$444B\n lbeq $C002\n bra *\n org $8000\n lda #77\n rts\n"
    (folder / "basic.asm").write_text(reset + code)
    rom = firmware.as_rom(
        assemble(folder / "basic.asm", defines={"MODEL": 2, "PRINT_HOOK": 0x0167, "POLL_HOOK": 0x8000}).image
    )
    (folder / "extended.rom").write_bytes(rom[:8192])
    (folder / "basic.rom").write_bytes(rom[8192:16384])
    return {"rom": folder / "basic.rom", "extended_rom": folder / "extended.rom"}


@both
def test_the_owners_roms_are_used(name, tmp_path):
    with emulator(name, **stand_in_roms(tmp_path)) as driver:
        assert run(driver, "jmp $8000").registers["a"] == 77
        echo = "jsr [$A000];jsr [$A002];rts"  # their POLCAT would give 77
        assert run(driver, echo, keys="Z").console == "Z"


@both
def test_a_cartridge_that_loads_the_agent_is_served_the_disk(name, tmp_path):
    (tmp_path / "dos.rom").write_bytes(loader_rom(firmware.BECKER)[16384:24576])
    with emulator(name, cartridge_rom=tmp_path / "dos.rom", **stand_in_roms(tmp_path)) as driver:
        assert works(driver)


@pytest.mark.parametrize(("data", "cause"), [(None, "No such file"), (bytes(8192), "not a ROM of 32768")])
def test_a_wrong_rom_is_named(tmp_path, data, cause):
    if data:
        (tmp_path / "coco3.rom").write_bytes(data)
    with pytest.raises(Unreachable, match=cause), emulator("mame", model=3, rom=tmp_path / "coco3.rom"):
        pass


@both
def test_an_emulator_that_is_missing_or_broken(name, tmp_path):
    program = tmp_path / "emulator"
    assert "is not installed" in make(EMULATORS[name], program=str(program)).missing(
        Toolchain(name="builtin")
    )
    program.write_text("#!/bin/sh\necho no video\nexit 4\n")
    program.chmod(0o755)
    with pytest.raises(Unreachable, match=r"status 4\. It said: no video"):
        make(EMULATORS[name], program=str(program)).open()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"video": "pal"}, "only PAL"),
        ({"model": 3, "video": "pal", "cpu": "6309"}, "no PAL CoCo with a 6309"),
        ({"baud": 57600}, "no baud rate"),
        ({"link": "serial", "baud": 115200}, "fast clock"),
        ({"rom": "a"}, "Extended BASIC"),
        ({"cartridge_rom": "a"}, "needs BASIC"),
        ({"model": 3, "extended_rom": "a"}, "one ROM"),
    ],
)
def test_settings_that_do_not_go_together(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        MameSettings(driver="mame", **settings)
