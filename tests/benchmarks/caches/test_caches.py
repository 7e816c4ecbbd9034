"""`caches` finds the sizes and costs that the model was given."""

import pytest

from retrobench import load_results
from tests.support.labs import write
from tests.support.tools import lab, need

LAB = "[targets.qemu-604e]\nl2_kb = 192\nl2_cycles = 21\nmemory_cycles = 77\n[targets.host]\n"


@pytest.mark.emulator
def test_the_model_shows_three_levels_at_the_sizes_and_costs_of_its_keys(tmp_path):
    need("qemu-ppc")
    write(tmp_path, {"lab.toml": LAB})
    ran = lab("run", "caches", "-t", "qemu-604e", "-c", "ppc-gcc", "--set", "kib=32,40,192,384", cwd=tmp_path)
    assert ran.returncode == 0, ran.stdout
    rows = load_results(tmp_path / "results")
    assert dict(zip(rows.params, rows.cycles / rows.ops, strict=True)) == pytest.approx(
        {"kib=32": 2, "kib=40": 21, "kib=192": 21, "kib=384": 77}, abs=0.05
    )


@pytest.mark.slow
def test_a_size_that_cannot_be_is_refused(tmp_path):
    write(tmp_path, {"lab.toml": LAB})
    ran = lab("run", "caches", "-t", "host", "--set", "kib=0", cwd=tmp_path)
    assert ran.returncode == 2 and "Give a whole number from 1 to" in ran.stdout + ran.stderr
