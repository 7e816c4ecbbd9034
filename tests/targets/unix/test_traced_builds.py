"""What a build uses is an input, however it gets there."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from retrobench.harness.errors import BuildFailed
from retrobench.targets.builders import trace, tracer
from tests.support.labs import make_lab, rows_of, write
from tests.support.tools import lab, need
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
        ("v.h: {0}/table.txt\n\tcp $< $@", "table.txt"),
        ("v.h:\n\ttouch {0}/table.txt; cp {0}/table.txt $@", "table.txt"),
        ("v.h:\n\techo '.incbin \"table.txt\"' | $(CC) -Wa,-I{0} -x assembler -c -o $@ -", "table.txt"),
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
    monkeypatch.setattr("retrobench.targets.builders.local_folder.traced", lambda argv, log: argv)
    assert inputs_with(host, "v.h:\n\techo >$@") == {trace.UNSEEN}


def test_a_generator_with_a_sanitizer_runs_under_the_tracer(host):
    assert not inputs_with(host, "v.h:\n\t$(CC) -fsanitize=address -o gen main.c && ./gen >$@")


@pytest.mark.parametrize("test", ["$(wildcard .slow)", "$(shell test -f .slow && echo yes)"])
def test_a_file_that_is_only_looked_for_is_an_input(host, test):
    files = {
        "Makefile": f"it:\n\t$(CC) -DSLOW={test} -o it main.c",
        "main.c": plain(""),
        ".slow": "",
        "x": "",
    }
    assert {path.name for path in host.build(files, **MAKE).inputs} == {"Makefile", "main.c", ".slow"}


@pytest.mark.parametrize(
    ("top", "keys", "read"),
    [
        ('#define IN(f) __asm__(".incbin \\"" f "\\"")\nIN("{0}/table.txt");', {}, "table.txt"),
        ("", {"flags": ["@{0}/local.flags"]}, "local.flags"),
        ("", {"libs": ["-L{0}", "-Wl,--whole-archive,-lnone,--no-whole-archive"]}, "libnone.a"),
    ],
)
def test_what_the_assembler_or_linker_reads_for_sources_is_an_input(host, elsewhere, top, keys, read):
    write(elsewhere, {"local.flags": "-O1", "libnone.a": "!<arch>\n"})
    keys = {key: [word.format(elsewhere) for word in words] for key, words in keys.items()}
    inputs = host.build(plain("", top.format(elsewhere)), **keys).inputs
    assert [path for path in inputs if path.name != "main.c"] == [elsewhere / read]


@pytest.mark.parametrize("keys", [{"sources": ["main.c"]}, MAKE])
@pytest.mark.parametrize(
    ("link", "to", "name"), [("c.h", "fast/c.h", "c.h"), ("chosen", "fast", "chosen/c.h")]
)
def test_so_is_a_link_that_it_follows(host, keys, link, to, name):
    files = {
        "Makefile": "it:\n\t$(CC) -o it main.c",
        "main.c": plain("", f'#include "{name}"'),
        "fast/c.h": "",
    }
    write(host.folder, files)
    (host.folder / link).symlink_to(to)
    (host.folder / "spare").symlink_to(to)
    inputs = {str(path.relative_to(host.folder.resolve())) for path in host.build({}, **keys).inputs}
    assert inputs - {"Makefile"} == {"main.c", "fast/c.h", name}


def test_a_generator_never_shares_the_users_bytecode(host):
    recipe = f"echo N=$(N) >n.py; touch -d 2020-01-01 n.py; {sys.executable} -c 'import n; print(n.N)' >v.h"
    files = {
        "Makefile": f"it:\n\t{recipe}\n\t$(CC) -o it main.c",
        "main.c": plain('printf("%d",\n#include "v.h"\n);'),
    }
    write(host.folder, files)
    subprocess.run(["env", "-u", "PYTHONDONTWRITEBYTECODE", "make", "-s", "N=1"], cwd=host.folder, check=True)
    for name in ("it", "v.h", "n.py"):
        (host.folder / name).unlink()
    assert list(host.folder.glob("__pycache__/n.*"))
    assert host.run({}, make=["N=2"], binary="it").output == b"2"


def in_a_checkout(host, files):
    top = host.folder.parent
    write(top, {"extra/deep/tuned.c": "int speed = 2;", "README": "", "results/.gitignore": ""})
    write(host.folder, files)
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"], ["tag", "v1"]):
        subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@b", *words], cwd=top, check=True)


@pytest.mark.parametrize("start", ["$(dir $(CURDIR))extra", "$(dir $(CURDIR))"])
def test_find_sees_the_neighbours_that_it_would_by_hand(host, start):
    main = plain('printf("%d", speed);', "__attribute__((weak)) int speed = 1;")
    in_a_checkout(
        host, {"Makefile": f"it:\n\t$(CC) -o it main.c $(shell find {start} -name 't*.c')", "main.c": main}
    )
    assert host.run({}, **MAKE).output == b"2"


def test_git_finds_a_clean_checkout_clean_and_reads_no_input(host):
    makefile = 'it:\n\t$(CC) -DV=\\"$(shell git describe --tags --dirty)\\" -o it main.c'
    in_a_checkout(host, {"Makefile": makefile, "main.c": plain("puts(V);")})
    assert host.run({}, **MAKE).output == b"v1\n"
    assert {path.name for path in host.build({}, **MAKE).inputs} == {"Makefile", "main.c"}


def test_a_file_that_goes_between_two_tries_is_done_without(host):
    makefile = f"it:\n\trm -f {host.folder}/lock; ls $(dir $(CURDIR))\n\t$(CC) -o it main.c"
    in_a_checkout(host, {"Makefile": makefile, "main.c": plain('puts("a");'), "lock": ""})
    assert host.run({}, **MAKE).output == b"a\n"


@pytest.mark.parametrize("ending", [">&2", "| grep TOKEN"])
def test_a_make_past_the_stand_in_leaks_no_variable(host, monkeypatch, ending):
    monkeypatch.setenv("A_TOKEN", "hush-hush")
    with pytest.raises(BuildFailed) as caught:
        host.build(
            {"Makefile": "it:\n\tfalse"}, build=[f"{shutil.which('make')} {ending}; false"], binary="it"
        )
    assert "hush-hush" not in f"{caught.value}{caught.value.log}"


def test_the_row_names_a_makefiles_switch_that_the_environment_sets(host, monkeypatch):
    for name, value in {"M": "900", "KEY": "hush-hush", "PIN": "4711", "OTHER": "1"}.items():
        monkeypatch.setenv(name, value)
    makefile = "M ?= 1\nPIN ?=\nifdef KEY\nendif\nit:\n\t$(CC) -DM=$(M) -o it main.c"
    files = {"Makefile": makefile, "main.c": plain("")}
    assert host.build(files, **MAKE).flags == "KEY=... M=900 PIN=... gcc -O2 (make)"


def test_so_it_does_a_number_that_gets_there_through_a_header(host, monkeypatch):
    monkeypatch.setenv("ROUNDS", "5000")
    makefile = "ROUNDS ?= 1\nit:\n\techo 'int rounds = $(ROUNDS);' >v.h; $(CC) -o it main.c"
    files = {"Makefile": makefile, "main.c": plain("", '#include "v.h"')}
    assert host.build(files, **MAKE).flags == "ROUNDS=5000 gcc -O2 (make)"


def test_a_library_or_object_beside_sources_is_what_the_row_says(host):
    write(
        host.folder,
        {"main.c": plain('printf("%d", f());', "int f(void);"), "f.c": "int f(void) { return 1; }"},
    )
    subprocess.run("gcc -c f.c && ar rc libf.a f.o", shell=True, cwd=host.folder, check=True)
    assert host.run({}, sources=["main.c"], libs=["-L.", "-lf"]).output == b"1"
    assert host.build({}, sources=["main.c", "f.o"]).flags.endswith("(with ready-built f.o)")
    with pytest.raises(BuildFailed, match="nothing would come from -lf"):
        host.build({}, sources=["main.c", "f.c"], libs=["-L.", "-lf"])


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
    assert f"R{Path('/bin/sh').resolve()}" in (tmp_path / "log").read_text().split("\0")


def test_a_command_that_another_tracer_holds_runs_with_no_log(tmp_path):
    outer = [sys.executable, tracer.__file__, tmp_path / "outer"]
    assert traced(tmp_path / "log", "echo a", *outer).stdout == b"a\n"
    assert not (tmp_path / "log").exists()


def test_the_reference_cell_of_a_project_is_built_once(tmp_path):
    need("gcc")
    bench = f"""agree_with = "host"
    variants.v = {{ build = ["echo >>{tmp_path}/builds", "$CC -o it main.c"], binary = "it" }}"""
    lab(
        "run",
        "-t",
        "host",
        "-c",
        "gcc",
        cwd=make_lab(tmp_path, {"bench.toml": bench, "main.c": plain('puts("4");')}),
    )
    assert (rows_of(tmp_path)[0]["answer"], (tmp_path / "builds").read_text()) == ("reference", "\n")
