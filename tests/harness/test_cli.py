import os
import subprocess
import sys

import click
import pytest

from retrobench import read_results
from retrobench.harness.cli import lab as group
from tests.support.labs import ADDER, adder_lab, rows_of, write
from tests.support.repositories import git
from tests.support.tools import lab, need

COMMANDS = group.list_commands(click.Context(group))


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example(name):
    assert f"lab {name}" in group.get_command(click.Context(group), name).help


def test_help_loads_no_heavy_library():
    code = "from retrobench.harness.cli import lab; lab(['-h'], standalone_mode=False)"
    code += "; import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "pandas", "pydantic", "rich", "fabric", "jinja2"} & set(loaded.split())


def test_help_names_the_benchmarks_commands():
    assert "lab mnist --help" in lab("--help").stdout


@pytest.mark.parametrize("seconds", ["nan", "inf", "0", "-1"])
def test_a_senseless_timeout_is_refused(tmp_path, seconds):
    assert lab("run", f"--timeout={seconds}", cwd=adder_lab(tmp_path)).returncode == 2


def test_version_and_a_mistyped_command(tmp_path):
    assert lab("--version").stdout.startswith("retrobench, version ")
    done = lab("rnu", cwd=tmp_path)
    assert (done.returncode, "Did you mean run?" in done.stderr) == (2, True)


@pytest.mark.parametrize(("typed", "offered"), [("lab run -t coco-s", "coco-sim"), ("lab run mn", "mnist")])
def test_shell_completion(tmp_path, typed, offered):
    asking = {"_LAB_COMPLETE": "bash_complete", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    assert lab(cwd=tmp_path, env=os.environ | asking).stdout == f"plain,{offered}\n"


def test_list_says_what_runs_where(tmp_path):
    shown = lab("list", cwd=adder_lab(tmp_path, '[targets.coco-sim]\nattached_to = "elsewhere"')).stdout
    assert "skipped: it is attached to elsewhere" in shown
    assert ["asm", "coco-sim"] in [line.split() for line in shown.splitlines()]


def test_profile_adds_up_to_the_count(tmp_path):
    adder_lab(tmp_path)
    for subject in ("demo", "benchmarks/demo/add.asm"):
        lines = [
            line.split()
            for line in lab("profile", subject, "-t", "coco-sim", cwd=tmp_path).stdout.splitlines()
        ]
        assert [line[0] for line in lines if line[-1:] == ["total"]] == ["20", "20"]


@pytest.mark.slow
def test_a_new_lab_works_and_init_overwrites_nothing(tmp_path):
    need("qemu-ppc")
    folder = tmp_path / "my lab"
    assert lab("init", folder).returncode == 0
    assert lab("run", "-c", "ppc-gcc", "-t", "qemu-604e", cwd=folder).returncode == 0
    assert lab("run", "-t", "coco-sim", cwd=folder).returncode == 0
    rows = rows_of(folder, "crc16") + rows_of(folder, "primes")
    assert [(row["variant"], row["bit_exact"]) for row in rows] == [
        ("c", "true"),
        ("6809", "true"),
        ("sieve", "true"),
    ]
    (folder / "lab.toml").write_text("# mine")
    lab("init", folder)
    assert (folder / "lab.toml").read_text() == "# mine"


def test_a_tool_in_an_unknown_users_home_is_just_missing(tmp_path):
    tools = """toolchains.gcc.cc = "~no-such-user/gcc"
        targets.qemu-604e.qemu = "~no-such-user/qemu"
        targets.coco-mame.program = "~no-such-user/mame"
        targets.host.toolchains = ["gcc"]"""
    done = lab("list", cwd=adder_lab(tmp_path, tools))
    assert (done.returncode, done.stdout.count("skipped: ")) == (0, 3)


@pytest.mark.slow
def test_the_rows_of_two_clones_merge(tmp_path):
    def night(folder):
        assert lab("run", "-t", "coco-sim", cwd=folder).returncode == 0
        git(folder, "add", "--all")
        git(folder, "commit", "--message", "Rows")

    one, two = tmp_path / "one", tmp_path / "two"
    lab("init", one)
    git(one, "init")
    night(one)
    git(tmp_path, "clone", one, two)
    night(two)
    night(one)
    git(one, "pull", "--no-rebase", "--no-edit", two)
    assert len({row.run_id for row in read_results(one / "results")}) == 3
    assert git(one / "results", "ls-files").split() == [".gitattributes", ".gitignore", "crc16.csv"]


def test_one_broken_benchmark_leaves_the_others_listed(tmp_path):
    done = lab("list", cwd=write(adder_lab(tmp_path), {"benchmarks/broken/bench.toml": "["}))
    assert (done.returncode, "broken: cannot be read" in done.stdout) == (2, True)
    assert ["asm", "coco-sim"] in [line.split() for line in done.stdout.splitlines()]


def test_naming_a_toolchain_does_not_ask_for_every_emulator(tmp_path):
    adder_lab(tmp_path, '[targets.coco-sim]\n[targets.coco-xroar]\nprogram = "no-such-xroar"')
    assert lab("run", "-c", "builtin", cwd=tmp_path).returncode == 0
    assert [row["status"] for row in rows_of(tmp_path)] == ["skipped", "ok"]


@pytest.mark.slow
def test_a_variant_that_no_target_takes_says_why(tmp_path):
    bench = 'expected = "out.hex"\ninput = "in.hex"\nvariants.asm.sources = ["add.asm"]\n'
    bench += 'variants.rust.sources = ["add.rs"]\nvariants.z80 = { sources = ["add.asm"], cpu = "z80" }'
    write(adder_lab(tmp_path) / "benchmarks/demo", {"bench.toml": bench, "add.rs": ""})
    assert "demo/rust did not run: no toolchain builds add.rs" in lab("run", cwd=tmp_path).stdout
    assert "demo/z80: it needs a" in lab("run", "-v", "z80", cwd=tmp_path).stderr


def test_a_sweep_closes_with_one_table_in_order(tmp_path):
    bench = 'expected = "out.hex"\ninput = "in.hex"\nparams.n = 1\nvariants.asm.sources = ["add.asm"]'
    write(adder_lab(tmp_path) / "benchmarks/demo", {"bench.toml": bench})
    write(tmp_path, {"benchmarks/demo/add.asm": ADDER.replace("        rts", " ldb #N\n rts")})
    shown = lab("run", "--set", "n=10,9,100", cwd=tmp_path).stdout
    assert shown.count(" variant ") == 1
    assert [line.split()[0] for line in shown.splitlines() if " builtin " in line] == ["9", "10", "100"]


def test_a_missing_assembler_is_not_an_unreachable_machine(tmp_path):
    adder_lab(tmp_path, 'toolchains.lwasm.cc = "no-such-lwasm"\n[targets.coco-sim]')
    assert lab("run", "-c", "lwasm", cwd=tmp_path).returncode == 1
    (row,) = rows_of(tmp_path)
    assert (row["status"], "no-such-lwasm is not installed" in row["detail"]) == ("build-failed", True)
