import subprocess

import pytest

from retrobench.harness.errors import BuildFailed, Unreachable
from retrobench.harness.model.job import Request
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.system import process
from retrobench.targets.unix.builders.toolchain import CToolchain
from tests.support.labs import write
from tests.support.tools import need
from tests.support.unix import benchmark, plain, script

SHOW = 'printf("%d", VALUE);'


def reopen(machine):
    machine.driver.close()
    machine.driver.open()


def test_only_changed_units_are_compiled_again(host, monkeypatch):
    files = {"main.c": plain(SHOW, "extern int VALUE;"), "value.c": "int VALUE = 1;"}
    host.build(files, sources=list(files))
    commands, run = [], process.run
    monkeypatch.setattr(process, "run", lambda argv, **keys: commands.append(argv) or run(argv, **keys))
    assert host.run(files | {"value.c": "int VALUE = 2;"}, sources=list(files)).output == b"2"
    compiled = [argv[-1] for argv in commands if "-c" in argv[1:] and argv[0] != "sh"]
    assert "value.c" in compiled and "main.c" not in compiled


@pytest.mark.slow
def test_a_changed_compiler_behind_a_wrapper_is_noticed(anywhere, tmp_path):
    wrapped = anywhere.using(cc=script(tmp_path / "outer", f'exec "{tmp_path}/inner" "$@"'))
    source = plain("puts(__VERSION__);")
    for cc in ("gcc", "clang"):
        script(tmp_path / "inner", f'exec {need(cc)} "$@"')
        reopen(wrapped)
        assert (b"Clang" in wrapped.run(source).output) == (cc == "clang")
        assert wrapped.build(source).compiler_version.lower().startswith(cc)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("include", "header", "flags"),
    [
        ('#include "deep/outer.h"', "deep/inner.h", []),
        ('#  include "../common/value.h"', "../common/value.h", []),
        ("#include <value.h>", "../lib rary/value.h", ["-I", "../lib rary"]),
        ("#include <value.h>", "system/value.h", ["-isystem", "system"]),
        ("#include NAME", "port/value.h", ['-DNAME="port/value.h"']),
        ("", "forced.h", ["-include", "forced.h"]),
        ('#include "table.inc"', "table.inc", []),
        ('#if __has_include("v.h")\n#include "v.h"\n#endif', "late/v.h", ["-idirafter", "late"]),
    ],
)
def test_a_changed_header_is_noticed(anywhere, include, header, flags):
    files = {"main.c": plain(SHOW, include), "deep/outer.h": '#include "inner.h"\n'}
    for value in (1, 2):
        program = anywhere.build(files | {header: f"#define VALUE {value}\n"}, flags=flags)
        assert anywhere.driver.run(program, Request()).output == b"%d" % value
    assert (anywhere.folder / header).resolve() in program.inputs


def test_defines_and_generated_files_reach_the_source(host):
    source = plain('printf("%d %s %d", VALUE, WORD, MADE);', '#include "made.h"')
    for value in (1, 2):
        made = {"made.h": b"#define MADE %d\n" % value}
        sample = host.run(source, defines={"VALUE": 7, "WORD": '"it\'s $HOME"'}, generated=made)
        assert sample.output == b"7 it's $HOME %d" % value


def test_flags_are_recorded_without_paths(host):
    program = host.build(
        benchmark(top="int n = N;"), flags=["-g"], fusing=False, defines={"N": 3}, libs=["-lm"]
    )
    assert program.flags == "gcc -O2 -g -ffp-contract=off -DN=3 -lm"


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.slow
def test_builds_are_reproducible(host, cc, tmp_path, monkeypatch):
    def built(where):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / where / "cache"))
        host.folder = tmp_path / where / "sources"
        return host.using(cc=need(cc)).build(benchmark("puts(__FILE__);"), flags=["-g"]).sha256

    assert built("one") == built("another")


def test_sources_as_windows_saves_them(host):
    source = plain(SHOW, "#define VALUE \\\n 4")
    assert host.build("\ufeff" + source.replace("\n", "\r\n")).sha256 == host.build(source).sha256


def test_sources_by_absolute_path_and_like_an_option(host, tmp_path):
    write(tmp_path, {"elsewhere/value.c": "int VALUE = 5;"})
    sources = ["-main.c", str(tmp_path / "elsewhere/value.c")]
    assert host.run({"-main.c": plain(SHOW, "extern int VALUE;")}, sources=sources).output == b"5"


def test_a_compile_error_is_shown_past_pages_of_warnings(anywhere):
    with pytest.raises(BuildFailed, match=r"main\.c:\d+.*nowhere") as failure:
        anywhere.build("#warning noise\n" * 100 + plain("nowhere++;"))
    assert len(str(failure.value).splitlines()) < 20 < failure.value.log.count("noise")


def test_what_is_missing_is_named(host):
    with pytest.raises(BuildFailed, match=r"absent\.c: No such file"):
        host.build({}, sources=["absent.c"])
    with pytest.raises(BuildFailed, match="absent-cc is not on the target"):
        host.using(cc="absent-cc", builds_on="target").build(benchmark())
    with pytest.raises(BuildFailed, match="names no C compiler"):
        host.using(cc=None).build(benchmark())
    with pytest.raises(BuildFailed, match="its own main"):
        host.build(benchmark(), args=["1"])


def test_a_full_disk_is_not_the_programs_fault(host, tmp_path):
    full = script(tmp_path / "cc", "echo 'ld: There is not enough space in the file system.' >&2; exit 1")
    with pytest.raises(Unreachable, match="disk"):
        host.using(cc=full).build(benchmark())


def test_a_build_leaves_nothing_behind(anywhere):
    anywhere.build(benchmark(), flags=["-save-temps", "-Wl,-Map=it.map"])
    assert [path.name for path in anywhere.folder.iterdir()] == ["main.c"]
    assert not list(anywhere.driver.workspace.root.iterdir())


def test_inputs_are_the_users_files_that_were_read(anywhere):
    subprocess.run(
        ["ar", "rc", write(anywhere.folder, {"a.h": "", "unread.h": ""}) / "libmine.a"], check=True
    )
    program = anywhere.build(benchmark(top='#include "a.h"'), libs=["-L.", "-lmine"])
    assert {path.name for path in program.inputs} == {"main.c", "a.h", "libmine.a"}


def test_a_file_that_the_assembler_reads_is_noticed(host):
    top = 'extern char blob[]; __asm__(".data\\nblob: .inc" "bin \\"blob\\"\\n.byte 0\\n.text");'
    for word in ("one", "two"):
        assert host.run({"main.c": plain("puts(blob);", top), "blob": word}).output == f"{word}\n".encode()


@pytest.mark.slow
@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_c_and_cxx_and_assembly_together(anywhere, cc):
    files = {
        "main.c": plain('printf("%d %d", twice(three), VALUE);', "int twice(int); extern int three;"),
        "twice.cpp": '#include <string>\nextern "C" int twice(int n) { return std::string(2*n, 0).size(); }',
        "three.S": '.data\n.globl three\nthree: .long VALUE\n.section .note.GNU-stack,""\n',
    }
    keys = {"sources": list(files), "defines": {"VALUE": 3}, "flags": ["-std=c99", "-std=c++11", "-Werror"]}
    assert anywhere.using(cc=need(cc)).run(files, **keys).output == b"6 3"


def test_cxx_may_link_the_runtime(host):
    assert (
        host.run({"it.cc": benchmark(finish='bench_write_bytes("+", 1);')}, sources=["it.cc"]).output == b"+"
    )


@pytest.mark.parametrize(
    ("keys", "cxx"),
    [
        ({"cc": "none-linux-gcc-12"}, "none-linux-g++-12"),
        ({"cc": "/opt/gcc/clang"}, "/opt/gcc/clang++"),
        ({"cc": "/usr/vac/bin/xlc"}, "/usr/vac/bin/xlC"),
        ({"cc": "none-g++"}, "none-g++"),
        ({"cc": "odd", "cxx": "odder"}, "odder"),
    ],
)
def test_the_cxx_compiler_is_told_from_cc(keys, cxx):
    assert CToolchain(Toolchain(name="it", **keys)).cxx == cxx


def test_a_source_that_cannot_be_built_is_named(host):
    with pytest.raises(BuildFailed, match=r"work\.f90 is not C"):
        host.build({"main.c": plain(""), "work.f90": ""}, sources=["main.c", "work.f90"])
    with pytest.raises(BuildFailed, match=r"apt install g\+\+-none-linux"):
        host.using(cxx="none-linux-g++").build({"it.cc": ""}, sources=["it.cc"])


def test_only_what_the_build_may_need_goes_to_the_target(host, tmp_path):
    lister = script(tmp_path / "cc", f'ls -A >"{tmp_path}/sent"; exec gcc "$@"')
    files = {
        "main.c": plain("", '#include "big.inc"'),
        "big.inc": " " * 10**5,
        "data": " " * 10**5,
        ".token": "x",
    }
    host.using(cc=lister, builds_on="target").build(files)
    assert (tmp_path / "sent").read_text().split() == [".retrobench", "big.inc", "main.c"]


def test_a_build_needs_no_path_in_the_environment(host, monkeypatch):
    monkeypatch.delenv("PATH")
    assert host.using(cc="gcc").run(plain('printf("no path");')).output == b"no path"
