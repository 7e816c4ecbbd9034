"""The package, installed into an empty environment and used from another folder."""

import os
import platform
import shutil
import subprocess
import sys
import zipfile

import pytest

import retrobench
from tests.support.labs import rows_of, write
from tests.support.repositories import git
from tests.support.tools import LAB, ROOT, need

pytestmark = pytest.mark.packaging

PLUGIN = {
    "pyproject.toml": """
[project]
name = "dragon-driver"
version = "1"
entry-points."retrobench.drivers".dragon = "dragon:Dragon"
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[tool.hatch.build]
include = ["dragon.py"]
""",
    "dragon.py": """
from retrobench.targets.coco.drivers.simulator import SimulatedDriver

class Dragon(SimulatedDriver):
    machine = "simulated Dragon"
""",
    "lab.toml": '[targets.dragon]\ndriver = "dragon"\ntoolchains = ["builtin"]',
}


def run(*argv, cwd=None, env=None):
    done = subprocess.run(list(map(str, argv)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(venv, *requirements):
    run(venv / "bin/pip", "install", "--quiet", "--constraint", ROOT / "requirements.lock", *requirements)


def files_in(venv):
    (packages,) = venv.glob("lib/*/site-packages")
    own = (file for file in (packages / "retrobench").rglob("*") if "__pycache__" not in file.parts)
    return {file.relative_to(packages): file.stat().st_mtime_ns for file in own if file.is_file()}


def test_the_installed_package(tmp_path):
    need("qemu-ppc")
    source, venv, elsewhere = tmp_path / "source", tmp_path / "venv", tmp_path / "elsewhere"
    for folder in ("src", "harness", "targets", "benchmarks"):
        shutil.copytree(ROOT / folder, source / folder, symlinks=True)
    for file in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / file, source)
    for command in (["init"], ["add", "."], ["commit", "-m", "copy"]):
        git(source, *command)
    run(sys.executable, "-m", "build", "--outdir", tmp_path, source)
    run(sys.executable, "-m", "venv", venv)
    (wheel,) = tmp_path.glob("*.whl")  # which `build` makes from the sdist
    with zipfile.ZipFile(wheel) as archive:
        assert {name.split("/")[0] for name in archive.namelist() if ".dist-info/" not in name} == {
            "retrobench"
        }
    install(venv, wheel)
    installed = files_in(venv)

    elsewhere.mkdir()
    run(venv / "bin/lab", "run", cwd=elsewhere, env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")})
    run(venv / "bin/lab", "report", cwd=elsewhere)
    run(venv / "bin/lab", "init", tmp_path / "new")
    run(venv / "bin/lab", "run", "-t", "coco-sim", cwd=tmp_path / "new")
    ran = {
        name: {row["target"] for row in rows_of(elsewhere, name) if row["status"] == "ok"}
        for name in ("mnist", "names")
    }
    assert ran["mnist"] >= {"host", "qemu-604e", "coco-sim"}
    assert ran["names"] >= {"host", "qemu-604e", "coco-sim"}
    assert files_in(venv) == installed

    install(venv, "--force-reinstall", "--no-deps", f"git+{source.as_uri()}")
    assert files_in(venv).keys() == installed.keys()

    plugin = write(tmp_path / "plugin", PLUGIN)
    install(venv, plugin, "pytest")
    shown = run(
        venv / "bin/pytest", "--pyargs", "retrobench.targets.testing", "--lab-target=dragon", cwd=plugin
    )
    assert " 7 passed in " in shown


@pytest.mark.parametrize(
    ("helper", "pytest_command"), [("harness.py", "-m pytest"), ("tests/harness.py", "-Pm pytest")]
)
def test_another_project_may_have_its_own_harness_module(tmp_path, helper, pytest_command):
    test = "import harness\ndef test_mine():\n    assert harness.MINE\n"
    write(tmp_path, {helper: "MINE = True", "tests/test_mine.py": test})
    assert "1 passed" in run(sys.executable, *pytest_command.split(), cwd=tmp_path)


def test_a_users_targets_module_leaves_the_lab_its_targets(tmp_path):
    write(tmp_path, {"targets.py": "", "benchmarks.py": ""})
    assert "coco-sim" in run(LAB, "list", cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)})


def test_the_public_api_is_whole_and_lazy():
    assert all(getattr(retrobench, name) for name in retrobench.__all__)
    assert {"connect", "load_lab", "load_results", "Field", "Params", "UsageError"} < set(retrobench.__all__)
    assert run(sys.executable, "-c", "from retrobench import process; print(process.run)")
    loaded = run(sys.executable, "-c", "import sys; from retrobench import Workload; print(*sys.modules)")
    assert not {"numpy", "pandas", "pydantic", "retrobench.targets"} & set(loaded.split())


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it emulates an older x86-64")
def test_the_dependencies_run_without_avx2(tmp_path):
    jaguar = (need("qemu-x86_64"), "-cpu", "SandyBridge,+movbe,+f16c,+bmi1,+abm,+sse4a", sys.executable)
    code = """
import fabric, paramiko, serial, PIL.Image
from retrobench.harness.cli import lab
from retrobench import load_results
for command in ("run mnist -t qemu-604e -c ppc-gcc -v float32 --set images=20", "report"):
    assert not lab(command.split(), standalone_mode=False)
paramiko.ECDSAKey.generate().sign_ssh_data(b"test")
print(load_results().status[0])
"""
    env = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS")}
    assert run(*jaguar, "-c", code, cwd=tmp_path, env=env).splitlines()[-1] == "ok"
