import subprocess
import sys

import pytest

from tests.support.tools import lab


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/done.asm").write_text(" rts\n")
    (tmp_path / "mon été.asm").write_text(" org $3000\ngo ldd #N+ONE\n include done.asm\n end go\n")
    return tmp_path


def asm(folder, *options):
    return lab("asm", "mon été.asm", "-DN=$20", "-D", "ONE", "-I", "lib", *options, cwd=folder)


def test_it_writes_a_decb_binary_beside_the_source(folder):
    done = asm(folder)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert (folder / "mon été.bin").read_bytes() == bytes.fromhex("00 0004 3000 cc0021 39 ff 0000 3000")


def test_raw_output_and_listings(folder):
    shown = asm(folder, "-o", "a.rom", "--format", "raw", "--list", "-").stdout
    asm(folder, "--list", "a.lst")
    assert (folder / "a.rom").read_bytes() == bytes.fromhex("cc0021 39")
    assert "3000  CC0021              3" in shown
    assert (folder / "a.lst").read_text() == shown


def test_a_fault_exits_1_and_writes_nothing(folder):
    done = lab("asm", "mon été.asm", "-I", "lib", "-o", "a.bin", cwd=folder)
    assert done.returncode == 1
    assert done.stderr.startswith("mon été.asm, line 2: N is not defined")
    assert not (folder / "a.bin").exists()


@pytest.mark.parametrize(
    ("output", "cause"),
    [("mon été.asm", "is a source"), ("lib/done.asm", "is a source"), ("absent/a.bin", "No such file")],
)
def test_a_bad_output_exits_2(folder, output, cause):
    done = asm(folder, "-o", output)
    assert done.returncode == 2
    assert cause in done.stderr


def test_a_missing_entry_address_gets_a_warning(folder):
    assert "end LABEL" in lab("asm", "lib/done.asm", cwd=folder).stderr


def test_an_empty_source_gets_a_warning(folder):
    (folder / "empty.asm").touch()
    assert "no code or data" in lab("asm", "empty.asm", cwd=folder).stderr


def test_the_assembler_loads_no_heavy_library():
    code = "import sys, retrobench.targets.m6809.assembler.listing; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pydantic", "pandas", "rich"} & set(loaded)
