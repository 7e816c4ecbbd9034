"""What a project's own build reads outside its private copy is an input, however it gets there."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from retrobench.targets.builders import outside_inputs, tracer
from tests.support.labs import write
from tests.support.tools import need
from tests.support.unix import MAKE, plain

pytestmark = pytest.mark.slow

HEADER = "int v;\n"


@pytest.fixture
def elsewhere(tmp_path_factory):
    folder = tmp_path_factory.mktemp("elsewhere").resolve()
    write(folder, {"generate.sh": "echo 'int v;'", "table.txt": HEADER, "helper.py": "TEXT = 'int v;'"})
    shutil.copy("/bin/echo", folder / "compiled")
    return folder


def inputs_with(host, rule, files=(), **keys):
    files = {"Makefile": f"it: v.h\n\t$(CC) -o it main.c\n{rule}", "main.c": plain(""), **dict(files)}
    inputs = host.build(files, **(keys or MAKE)).inputs
    return {path for path in inputs if path.name not in files}


@pytest.mark.parametrize(
    ("rule", "read"),
    [
        ("v.h: {0}/table.txt\n\ttouch $@; echo >$@", "table.txt"),
        ("v.h:\n\t/bin/sh {0}/generate.sh >$@", "generate.sh"),
        ("v.h:\n\t{0}/compiled 'int v;' >$@", "compiled"),
        ("v.h:\n\tPATH={0}:$$PATH; compiled 'int v;' >$@", "compiled"),
        ("TEXT := $(shell cat {0}/table.txt)\nv.h:\n\techo '$(TEXT)' >$@", "table.txt"),
        ("v.h:\n\t(cd {0} && cat tab*) >$@", "table.txt"),
        ("v.h:\n\tln -s {0}/table.txt link && cp link $@", "table.txt"),
        ("v.h:\n\tPYTHONPATH={0} {1} -c 'import helper; print(helper.TEXT)' >$@", "helper.py"),
        ("v.h:\n\t$(CC) -E -P -x c {0}/table.txt >$@", "table.txt"),
    ],
)
def test_a_file_outside_the_copy_is_an_input(host, elsewhere, rule, read):
    assert inputs_with(host, rule.format(elsewhere, sys.executable)) == {elsewhere / read}


def test_so_is_one_that_a_script_reads(host, elsewhere):
    files = {"inner.sh": f"cat {elsewhere}/table.txt"}
    inputs = inputs_with(host, "", files, build=["sh inner.sh >v.h", "make"], binary="it")
    assert inputs == {elsewhere / "table.txt"}


def test_so_is_one_that_cmake_runs(host, elsewhere):
    need("cmake")
    recipe = f"project(it C)\nexecute_process(COMMAND {elsewhere}/compiled)\nadd_executable(it main.c)"
    keys = {"build": ["cmake -B out", "cmake --build out"], "binary": "out/it"}
    assert inputs_with(host, "", {"CMakeLists.txt": recipe}, **keys) == {elsewhere / "compiled"}


def test_a_scratch_file_that_the_build_wrote_is_not(host, elsewhere):
    assert not inputs_with(host, f"v.h:\n\techo >{elsewhere}/scratch && cp {elsewhere}/scratch $@")


@pytest.mark.parametrize(("mark", "counts"), [("README", False), ("Makefile", True), (".git/HEAD", True)])
def test_installed_software_is_not_but_a_project_with_the_same_folders_is(host, elsewhere, mark, counts):
    write(elsewhere, {"bin/tool": f"cat {elsewhere}/share/text", "share/text": HEADER, mark: ""})
    expected = {elsewhere / "bin/tool", elsewhere / "share/text"} if counts else set()
    assert inputs_with(host, f"v.h:\n\tsh {elsewhere}/bin/tool >$@") == expected


def test_nor_are_the_hidden_files_of_the_home_folder(host, elsewhere, monkeypatch):
    write(elsewhere, {".pyenv/shims/tool": "cat ~/.toolrc ~/table.txt", ".toolrc": ""})
    monkeypatch.setenv("HOME", str(elsewhere))
    assert inputs_with(host, "v.h:\n\tsh ~/.pyenv/shims/tool >$@") == {elsewhere / "table.txt"}


def test_a_build_that_cannot_be_traced_has_an_input_that_no_commit_holds(host, monkeypatch):
    monkeypatch.setattr("retrobench.targets.builders.commands.traced", lambda argv, folder: argv)
    assert inputs_with(host, "v.h:\n\techo >$@") == {outside_inputs.UNSEEN}


def test_a_generator_with_a_sanitizer_runs_under_the_tracer(host):
    assert not inputs_with(host, "v.h:\n\t$(CC) -fsanitize=address -o gen main.c && ./gen >$@")


def traced(log, script, *before):
    argv = [*before, sys.executable, "-I", "-S", tracer.__file__, log, "/bin/sh", "-c", script]
    return subprocess.run(argv, capture_output=True, timeout=60, check=False)


@pytest.mark.parametrize(
    ("script", "status", "printed"),
    [
        ("echo a; exit 3", 3, b"a\n"),
        ("kill -TERM $$", 143, b""),
        ("trap 'echo caught' USR1; kill -USR1 $$", 0, b"caught\n"),
        ("yes | head -n 1", 0, b"y\n"),
        ("setsid sleep 600 >/dev/null 2>&1 &", 0, b""),
    ],
)
def test_the_tracer_leaves_a_command_as_it_is(tmp_path, script, status, printed):
    result = traced(tmp_path / "log", script)
    assert (result.returncode, result.stdout, result.stderr) == (status, printed, b"")
    assert str(Path("/bin/sh").resolve()) in (tmp_path / "log").read_text().split("\0")


def test_a_command_that_another_tracer_holds_runs_with_no_log(tmp_path):
    outer = [sys.executable, tracer.__file__, tmp_path / "outer"]
    assert traced(tmp_path / "log", "echo a", *outer).stdout == b"a\n"
    assert not (tmp_path / "log").exists()
