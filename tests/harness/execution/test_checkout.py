"""What a row claims about its commit."""

import py_compile

import pytest

from retrobench import UsageError, load_lab
from retrobench.harness.execution.pipeline import execute, measure
from retrobench.harness.execution.plan import Selection, plan
from retrobench.harness.execution.scratch_tree import scratch_tree
from retrobench.harness.system import git as lab_git
from tests.support.labs import write
from tests.support.python_target import LAB, python_lab
from tests.support.repositories import commit, git
from tests.support.tools import need


def edit_while_running(top):
    write(
        top, {"lab/src/main.py": "import pathlib; pathlib.Path(__file__).write_text('print(42)'); print(42)"}
    )
    commit(top, "Edit itself")


def overlooked_edit(top):
    git(top, "update-index", "--assume-unchanged", "lab/src/main.py")
    write(top, {"lab/src/main.py": "print(40 + 2)"})


def never_added(top):
    git(top, "rm", "--cached", "lab/src/main.py")
    git(top, "commit", "-m", "Forget")


def link_out_of_the_repository(top):
    (top / "lab/src/main.py").unlink()
    (top / "lab/src/main.py").symlink_to(write(top.parent, {"main.py": "print(42)"}) / "main.py")
    commit(top, "Link")


def edit_elsewhere(top):
    write(top, {"lab/notes": "changed"})


def link_that_git_ignores(top):
    git(top, "mv", "lab/src/main.py", "lab/src/fast.py")
    commit(top, "Choose by hand", {".gitignore": "main.py"})
    (top / "lab/src/main.py").symlink_to("fast.py")


def edit_in_a_submodule_that_git_overlooks(top):
    git(top, "rm", "-r", "--cached", "lab/src")
    commit(top / "lab/src", "Theirs")
    commit(top, "Borrow", {".gitmodules": '[submodule "s"]\npath = lab/src\nurl = x\nignore = dirty'})
    git(top, "submodule", "init")
    write(top, {"lab/src/main.py": "print(40 + 2)"})


@pytest.mark.parametrize(
    "change",
    [
        None,
        edit_while_running,
        overlooked_edit,
        never_added,
        link_out_of_the_repository,
        edit_elsewhere,
        link_that_git_ignores,
        edit_in_a_submodule_that_git_overlooks,
    ],
)
def test_a_commit_is_clean_only_if_it_holds_what_ran(tmp_path, monkeypatch, change):
    top, bench = tmp_path / "top", 'expected = "out"\nvariants.v.sources = ["../../src/main.py"]'
    write(top, {"lab/src/main.py": "print(42)", "lab/notes": ""})
    python_lab(top / "lab", monkeypatch, bench, "", {"out": "42\n"})
    lab = load_lab(top / "lab/lab.toml", results=top / "lab")
    execute(lab, plan(lab, Selection()))
    commit(top, "Start, with results")
    execute(lab, plan(lab, Selection()))
    if change:
        change(top)
    row, *_ = execute(lab, plan(lab, Selection(targets=["one"])))
    assert row.commit == git(top, "rev-parse", "HEAD") + ("-dirty" if change else "")


@pytest.mark.parametrize(("data", "mark"), [("kept", ""), ("results/ignored", "-dirty")])
def test_what_the_reference_reads_must_be_in_the_commit(tmp_path, monkeypatch, data, mark):
    reference = f"""import decimal, retrobench
def prepare(*_):
    open({str(tmp_path / "results/own")!r}, "w").close()
    return retrobench.Workload(open({str(tmp_path / data)!r}, "rb").read())"""
    lab = python_lab(tmp_path, monkeypatch, 'reference = "reference.py"', "", {"reference.py": reference})
    head = commit(tmp_path, "Start", {"kept": "", "results/ignored": ""})
    assert execute(lab, plan(lab, Selection()))[0].commit == head + mark


def test_a_module_from_elsewhere_counts_even_when_its_bytecode_is_read(tmp_path, monkeypatch):
    py_compile.compile(write(tmp_path, {"lib/far_helper.py": "RIGHT = b''"}) / "lib/far_helper.py")
    monkeypatch.syspath_prepend(tmp_path / "lib")
    reference = "import far_helper, retrobench\ndef prepare(*_): return retrobench.Workload(far_helper.RIGHT)"
    files = {"reference.py": reference}
    lab = python_lab(tmp_path / "lab", monkeypatch, 'reference = "reference.py"', "", files)
    commit(lab.folder, "Start")
    assert execute(lab, plan(lab, Selection()))[0].commit.endswith("-dirty")


@pytest.mark.parametrize(
    "reading",
    [
        "numpy.memmap(DATA).tobytes()",
        "subprocess.check_output(['cat', DATA])",
        "subprocess.check_output('cat *.dat', shell=True, cwd=DATA.parent)",
    ],
)
def test_an_ignored_file_counts_however_the_reference_reads_it(tmp_path, monkeypatch, reading):
    reference = f"""import numpy, pathlib, subprocess, retrobench
DATA = pathlib.Path(__file__).with_name("d.dat")
def prepare(*_): return retrobench.Workload({reading})"""
    files = {"reference.py": reference, "d.dat": "42\n", ".gitignore": "*.dat"}
    lab = python_lab(tmp_path, monkeypatch, 'reference = "reference.py"', "print(42)", files)
    head = commit(tmp_path, "Start")
    row, _ = measure(lab, plan(lab, Selection()))
    assert (row.status, row.commit) == ("ok", f"{head}-dirty")


@pytest.mark.parametrize(("data", "mark"), [("top/data", ""), ("data", "-dirty"), ("/dev/null", "")])
def test_a_file_that_an_argument_names_must_be_in_the_commit(tmp_path, monkeypatch, data, mark):
    top = write(tmp_path, {"top/data": "1", "data": "2"}) / "top"
    bench = f'expected = "out"\nvariants.v = {{ sources = ["main.py"], args = ["--in={tmp_path / data}"] }}'
    lab = python_lab(top, monkeypatch, bench, "print(42)", {"out": "42\n"})
    commit(top, "Start")
    row, _ = measure(lab, plan(lab, Selection()))
    assert row.commit == git(top, "rev-parse", "HEAD") + mark


@pytest.mark.emulator
@pytest.mark.parametrize(("data", "mark"), [("top/data", ""), ("data", "-dirty"), ("top/absent", "")])
def test_a_file_that_a_program_reads_must_be_in_the_commit(tmp_path, data, mark):
    need("powerpc-linux-gnu-gcc")
    source = f"""#include <stdio.h>
    int main(void) {{
        char path[999];
        sprintf(path, "%s/%s", "{tmp_path}", "{data}");
        fopen(path, "r");
        fopen("{tmp_path}/log", "a+");
        return puts("42") < 0;
    }}"""
    files = {"lab.toml": "", "data": "1", "benchmarks/b/main.c": source, "benchmarks/b/out": "42\n"}
    files["benchmarks/b/bench.toml"] = 'expected = "out"\nvariants.v.sources = ["main.c"]'
    top = write(write(tmp_path, {"data": "2"}) / "top", files)
    head, lab = commit(top, "Start"), load_lab(top / "lab.toml")
    chosen = Selection(["b"], ["host", "qemu-604e"], toolchains=["gcc", "ppc-gcc"])
    assert [(row.status, row.commit) for row in measure(lab, plan(lab, chosen))] == [("ok", head + mark)] * 2


@pytest.mark.parametrize(("ignored", "mark"), [("", ""), ("cc", "-dirty")])
def test_a_script_that_stands_for_a_compiler_must_be_in_the_commit(tmp_path, monkeypatch, ignored, mark):
    python_lab(tmp_path / "lab", monkeypatch, 'expected = "out"', "print(42)", {"out": "42\n"})
    write(tmp_path, {"cc": "#!/bin/sh", "lab/lab.toml": f'{LAB}toolchains.builtin.cc = "{tmp_path}/cc"'})
    (tmp_path / "cc").chmod(0o755)
    head, lab = commit(tmp_path, "Start", {".gitignore": ignored}), load_lab(tmp_path / "lab/lab.toml")
    assert execute(lab, plan(lab, Selection()))[0].commit == head + mark


def test_git_gives_the_remedy_for_another_users_checkout(tmp_path, monkeypatch, caplog):
    lab = python_lab(tmp_path, monkeypatch, 'expected = "out"', "print(42)", {"out": "42\n"})
    commit(tmp_path, "Start")
    monkeypatch.setattr(lab_git, "HARMLESS", ("GIT_TEST_", "GIT_CONFIG_"))
    for name, value in {
        "TEST_ASSUME_DIFFERENT_OWNER": "1",
        "CONFIG_GLOBAL": "",
        "CONFIG_NOSYSTEM": "1",
    }.items():
        monkeypatch.setenv(f"GIT_{name}", value)
    assert execute(lab, plan(lab, Selection()))[0].commit == ""
    assert "safe.directory" in caplog.text
    with pytest.raises(UsageError, match=r"safe\.directory"), scratch_tree(lab):
        pass
