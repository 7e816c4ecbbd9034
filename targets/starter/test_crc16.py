"""After `pip install pytest`, run `pytest`, or on one target `pytest --lab-target coco-sim`."""

from pathlib import Path

import pytest

from retrobench import Target

FOLDER = Path(__file__).parent / "benchmarks" / "crc16"


@pytest.mark.lab_family("coco")
def test_the_6809_routine(target: Target) -> None:
    routine = target.build(FOLDER / "crc16.asm", defines={"LENGTH": 9})
    outcome = routine.call("crc16", x=0x4000, y=9, memory={0x4000: b"123456789"})
    assert outcome.registers["d"] == 0x31C3
    assert outcome.cycles and outcome.cycles < 2000


@pytest.mark.lab_family("unix")
def test_the_c_version(target: Target) -> None:
    routine = target.build(FOLDER / "crc16.c", defines={"LENGTH": 9})
    assert routine.run(b"123456789").output == b"\x31\xc3"
