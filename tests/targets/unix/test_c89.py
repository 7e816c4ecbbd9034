"""All C that runs on a target is C89, `long long` aside, whether char is signed or not."""

import subprocess

import pytest

from retrobench.harness.config.lab import load_lab
from retrobench.harness.config.params import sweep
from retrobench.harness.execution.expected import job_for, workload_for
from retrobench.targets.unix.builders.c import RUNTIME
from tests.support.tools import ROOT, need

STRICT = ["-ansi", "-pedantic", "-Werror", "-Wall", "-Wno-long-long", "-fsyntax-only", f"-I{RUNTIME}"]
NOT_FOR_A_TARGET = ["qemu/plugin/*.c", "testing/programs/broken.c"]


@pytest.fixture(scope="module")
def builds():
    """The sources of each variant, bundled or from `lab init`, with its macros; then all the other C."""
    lab = load_lab(ROOT / "targets/starter/lab.toml")
    builds = []
    for benchmark in lab.benchmarks.values():
        [defaults] = sweep(benchmark, {}, ROOT, ROOT)
        for name, variant in benchmark.config.variants.items():
            if sources := [benchmark.folder / each for each in variant.sources if each.endswith(".c")]:
                job = job_for(benchmark, name, workload_for(benchmark, name, defaults))
                builds.append((sources, [f"-D{key}={value}" for key, value in job.defines.items()]))
    everything = {path for folder in ("benchmarks", "targets") for path in (ROOT / folder).rglob("*.c")}
    rest = everything.difference(*(sources for sources, _ in builds))
    return [*builds, ([path for path in rest if not any(map(path.match, NOT_FOR_A_TARGET))], [])]


@pytest.mark.parametrize("compiler", ["gcc", "clang", "powerpc-linux-gnu-gcc"])
@pytest.mark.parametrize("char", ["-fsigned-char", "-funsigned-char"])
@pytest.mark.slow
def test_target_c_is_strict_c89(builds, compiler, char):
    names = {path.name for sources, _ in builds for path in sources}
    assert {"bench_main.c", "names.c", "mnist.c", "crc16.c"} <= names
    for sources, macros in builds:
        argv = [need(compiler), *STRICT, char, *macros, *sources]
        result = subprocess.run(argv, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
