"""Compiling on first use: never a stale module, and never a failure for want of a compiler."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from retrobench.targets import compiled
from retrobench.targets.coco.machine import Registers
from retrobench.targets.coco.simulation.engine import engine
from retrobench.targets.coco.simulation.machine import SimulatedMachine


@pytest.fixture
def source(tmp_path, monkeypatch):
    """A stand-in compiler copies this file."""

    def copy(name, files, constants, folder):
        (folder / "built").write_bytes(files[0].read_bytes())
        return folder / "built"

    monkeypatch.setattr(compiled, "HERE", tmp_path)
    monkeypatch.setattr(compiled, "_compile", copy)
    (tmp_path / "hot.py").write_text("first")
    return tmp_path / "hot.py"


def test_each_version_of_the_sources_has_its_own_file(source):
    paths = []
    for text in ("first", "other", "first"):
        source.write_text(text)
        paths.append(compiled.compiled("hot", [source]))
        assert paths[-1].read_text() == text
    assert paths[0] == paths[2] != compiled.compiled("hot", [source], constants={"N": 1})


def test_an_edit_while_compiling_is_not_kept(source, monkeypatch):
    copy = compiled._compile
    monkeypatch.setattr(compiled, "_compile", lambda *all: (source.write_text("edited"), copy(*all))[1])
    with pytest.raises(compiled.CannotCompile, match="changed"):
        compiled.compiled("hot", [source])
    assert not list(source.parent.glob("__pycache__/*.so"))


def test_a_read_only_installation_uses_the_cache(source, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(compiled.os, "access", lambda *_: False)
    assert compiled.compiled("hot", [source]).is_relative_to(tmp_path / "cache")


def test_with_no_compiler_it_works_and_says_why_it_is_slow(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(compiled, "HERE", tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", "")
    machine = SimulatedMachine(parts=engine.__wrapped__())
    machine.write(0x3000, bytes([0x3D, 0x39]))
    assert machine.call(0x3000, Registers(a=6, b=7), 1).registers.b == 42
    assert "apt install gcc" in caplog.text


def test_threads_that_ask_together_load_a_module_once(tmp_path):
    path = tmp_path / "slow.py"
    path.write_text("import time\ntime.sleep(0.05)\n")
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: compiled.load("slow", path), range(4)))) == 1
