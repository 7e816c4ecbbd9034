"""Building for any CoCo target."""

from functools import partial

import pytest

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.harness.model.settings import TargetSettings, Toolchain
from retrobench.harness.model.variant import Variant
from retrobench.targets.coco.drivers.simulator import SimulatedDriver
from tests.support.coco_jobs import build
from tests.support.tools import need

MAIN = ' org $3000\nstart fcb GIVEN\n include "made.inc"\n include "part é.inc"\n end start\n'
SETTINGS = TargetSettings(driver="coco-sim", toolchains=["builtin"])


@pytest.fixture(params=["builtin", "lwasm"])
def toolchain(request):
    return Toolchain(name=request.param, cc=need("lwasm") if request.param == "lwasm" else None)


def built(folder, toolchain, given=1, made=2):
    job = Job(folder, Variant(sources=["main.asm"]), {"GIVEN": given}, {"made.inc": b" fcb %d\n" % made})
    program = build(job, toolchain)
    assert program.symbols["start"] == program.image.entry == 0x3000
    return list(program.image.segments[0].data)


def test_every_change_reaches_the_program(tmp_path, toolchain):
    (tmp_path / "main.asm").write_text(MAIN)
    part, inner = tmp_path / "part é.inc", tmp_path / "inner.bin"
    part.write_text(" fcb 3\n")
    assert built(tmp_path, toolchain) == [1, 2, 3]
    assert built(tmp_path, toolchain, given=4, made=5) == [4, 5, 3]
    part.write_text(' includebin "inner.bin"\n')
    for byte in (6, 7, 6):
        inner.write_bytes(bytes([byte]))
        assert built(tmp_path, toolchain) == [1, 2, byte]
    inner.unlink()
    with pytest.raises(BuildFailed):
        built(tmp_path, toolchain)


def test_an_unchanged_program_is_not_assembled_again(tmp_path, monkeypatch):
    (tmp_path / "main.asm").write_text(MAIN)
    (tmp_path / "part é.inc").touch()
    first = built(tmp_path, Toolchain(name="builtin"))
    monkeypatch.delattr("retrobench.targets.m6809.assembler.assemble")
    assert built(tmp_path, Toolchain(name="builtin")) == first


def test_an_error_names_its_line(tmp_path, toolchain):
    (tmp_path / "main.asm").write_text(" org $3000\n frob\n")
    with pytest.raises(BuildFailed, match=r"main\.asm\D{1,7}2"):
        built(tmp_path, toolchain)


def test_a_target_with_an_agent_refuses_to_overwrite_it(tmp_path):
    (tmp_path / "low.asm").write_text(" org $0e00\n rts\n")
    driver = SimulatedDriver("coco", SETTINGS)
    driver.loads_anywhere = False
    with pytest.raises(BuildFailed, match=r"\$0E00-\$0E00 would overwrite the agent"):
        driver.build(Job(tmp_path, Variant(sources=["low.asm"])), Toolchain(name="builtin"))


def test_it_accepts_assembly_and_decb_binaries():
    accepts = partial(SimulatedDriver("coco-sim", SETTINGS).accepts, toolchain=Toolchain(name="builtin"))
    assert all(map(accepts, [Variant(sources=["A.ASM", "b.a09"]), Variant(binary="GAME.BIN")]))
    assert not any(map(accepts, [Variant(sources=["a.c", "b.s"]), Variant(binary="a.out")]))
