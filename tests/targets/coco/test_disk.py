import random
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retrobench.targets.coco import contract
from retrobench.targets.coco.agent import firmware
from retrobench.targets.coco.link import disk
from retrobench.targets.m6809 import decb
from tests.support.tools import lab, need

EDGES = [1, 255, 256, 257, disk.GRANULE - 1, disk.GRANULE, disk.GRANULE + 1, 34 * disk.GRANULE + 1]


def imgtool(verb, image, *more):
    argv = [need("imgtool"), verb, "coco_jvc_rsdos", image, *more]
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout


def read_back(image, name):
    imgtool("get", image, name, image.with_name("read"))
    return image.with_name("read").read_bytes()


@settings(max_examples=25)
@given(first=st.sampled_from(EDGES), others=st.lists(st.integers(1, 6000), max_size=10))
@pytest.mark.slow
def test_imgtool_reads_back_every_file(tmp_path, first, others):
    data = [random.Random(size).randbytes(size) for size in (first, *others)]
    files = [disk.File(f"FILE{index}.BIN", each, disk.MACHINE_CODE) for index, each in enumerate(data)]
    image = tmp_path / "files.dsk"
    image.write_bytes(disk.write(files))
    assert [read_back(image, file.name) for file in files] == data


def test_a_full_disk_is_refused():
    assert len(disk.write([disk.File("A.BIN", bytes(68 * disk.GRANULE), 2)])) == 161_280
    with pytest.raises(ValueError, match="full"):
        disk.write([disk.File("A.BIN", bytes(68 * disk.GRANULE + 1), 2)])


def test_lab_agent_writes_a_disk_that_holds_the_binary(tmp_path):
    image, binary = tmp_path / "my é.dsk", tmp_path / "AGENT.BIN"
    for file in (image, binary):
        assert lab("agent", "-o", file, "--baud", 38400).returncode == 0
    assert read_back(image, "AGENT.BIN") == binary.read_bytes() == firmware.agent_bin(38400)
    assert read_back(image, "AUTOEXEC.BAS") == b'10 LOADM"AGENT":EXEC\r'
    kinds = [line.split()[2:4] for line in imgtool("dir", image).splitlines() if line.startswith("A")]
    assert kinds == [["0", "A"], ["2", "B"]]  # LOADM insists on the second


@pytest.mark.parametrize(("name", "cause"), [("agent.cas", ".dsk or .bin"), ("no/agent.dsk", "No such file")])
def test_lab_agent_says_what_is_wrong_with_the_name(tmp_path, name, cause):
    done = lab("agent", "-o", tmp_path / name)
    assert done.returncode == 2
    assert cause in done.stderr


@pytest.mark.parametrize("baud", [firmware.BECKER, 38400, 57600, 115200])
def test_the_agent_and_its_boot_code_keep_clear_of_basics_well_known_routines(baud):
    rom = firmware.boot_rom(baud, model=3, pal=True, cartridge=False)
    for address in (0xA928, 0xB4F4, 0xB99C, 0xBDCC):  # POLCAT and CHROUT have stand-ins
        assert rom[address - firmware.ROM.start] == firmware.SWI


def test_the_dos_command_falls_through_to_autoexec():
    assert not firmware.agent_disk(57600)[34 * disk.TRACK :].startswith(b"OS")


@pytest.mark.parametrize("baud", [firmware.BECKER, 38400, 57600, 115200])
def test_the_agent_loads_between_basics_buffers_and_its_own_screen(baud):
    ((address, code),), entry = decb.parse(firmware.agent_bin(baud))
    assert address == entry == contract.AGENT.start == 0x0E00
    assert address + len(code) <= firmware.agent(baud).symbols["DISPLAY"] < 0x2600
