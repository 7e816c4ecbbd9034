import subprocess
import sys

import pytest

from retrobench.harness.api import WrongTarget, connect
from retrobench.harness.config.lab import load_lab
from retrobench.harness.errors import UsageError
from tests.support.labs import GREETING, write
from tests.support.tools import lab, need

MULTIPLY = """
def test_mul(target):
    outcome = target.assemble(" org $3000\\nstart mul\\n rts").call("start", a=6, b=7)
    assert (outcome.registers["d"], outcome.cycles) == (42, 16)
"""


def run_pytest(folder, *args):
    argv = [sys.executable, "-m", "pytest", "-rs", *args]
    return subprocess.run(argv, cwd=folder, capture_output=True, text=True).stdout


@pytest.mark.slow
def test_the_starter_labs_tests_pass_on_each_family(tmp_path):
    need("qemu-ppc")
    lab("init", tmp_path)
    chosen = [f"--lab-target={name}" for name in ("coco-sim", "host", "qemu-604e:ppc-gcc")]
    assert " 3 passed in " in run_pytest(tmp_path, *chosen)


@pytest.mark.slow
def test_an_absent_or_unfitting_target_skips_with_the_reason(tmp_path):
    targets = """[targets]
        coco-sim = {}
        host = {}
        qemu-604e.qemu = "no-such-qemu"
        coco-mame.attached_to = "elsewhere" """
    shown = run_pytest(write(tmp_path, {"test_mul.py": MULTIPLY, "lab.toml": targets}))
    assert "1 passed, 3 skipped" in shown
    for reason in ("host does not run routine.asm", "no-such-qemu", "attached to elsewhere"):
        assert reason in shown


def test_a_mistyped_target_is_an_error(tmp_path):
    assert "Did you mean host?" in run_pytest(write(tmp_path, {"test_mul.py": MULTIPLY}), "--lab-target=hots")


@pytest.mark.slow
def test_a_mistyped_family_is_an_error(tmp_path):
    marked = 'import pytest\n@pytest.mark.lab_family("cocoa")' + MULTIPLY
    shown = run_pytest(write(tmp_path, {"test_mul.py": marked}))
    assert "Did you mean coco?" in shown
    assert "pluggy/" not in shown


def test_unused_it_loads_nothing_and_leaves_the_name_alone(tmp_path):
    unrelated = """
import sys, pytest

@pytest.mark.parametrize("target", [1])
def test_own_parameter(target):
    loaded = [name for name in sys.modules if name.startswith("retrobench.harness.")]
    assert loaded == ["retrobench.harness.pytest_plugin"]

class TestOwnFixture:
    @pytest.fixture
    def target(self):
        return 2

    def test_it(self, target):
        assert target == 2
"""
    assert " 2 passed in " in run_pytest(write(tmp_path, {"test_other.py": unrelated}))


def test_the_api_without_pytest(tmp_path):
    need("gcc")
    with connect("host", lab=load_lab(write(tmp_path, {"lab.toml": ""}) / "lab.toml")) as host:
        routine = host.compile(GREETING)
        assert routine.run().output == b"hello\n"
        with pytest.raises(UsageError, match="cannot set registers"):
            routine.call(a=1)
        with pytest.raises(WrongTarget):
            host.assemble(" rts")


@pytest.mark.slow
def test_a_family_may_be_given_by_keyword(tmp_path):
    marked = f"import pytest\n@pytest.mark.lab_family(name='coco'){MULTIPLY}"
    assert " 1 passed in " in run_pytest(write(tmp_path, {"test_mul.py": marked}), "--lab-target=coco-sim")
