import pytest

from retrobench.harness.errors import BuildFailed, Unreachable
from retrobench.targets.unix.builders.c import REDEFINED
from tests.support.labs import write
from tests.support.tools import need
from tests.support.unix import benchmark, plain, script

SHOW = 'printf("%d", VALUE);'


@pytest.fixture(params=["host", "target"])
def counted(request, host, tmp_path):
    """A machine whose compiler notes each of its runs in tmp_path/runs."""
    cc = script(tmp_path / "noting-cc", f'echo >>"{tmp_path}/runs"; exec gcc "$@"')
    return host.using(cc=cc, builds_on=request.param)


def reopen(machine):
    machine.driver.close()
    machine.driver.open()


def test_a_cached_build_runs_no_compiler(counted, tmp_path):
    first = counted.build(benchmark())
    (tmp_path / "runs").unlink()
    reopen(counted)
    write(counted.folder, {"notes.txt": "not a source", "unused.h": ""})
    assert counted.build(benchmark()) == first
    assert not (tmp_path / "runs").exists()


def test_a_changed_compiler_is_noticed(counted, tmp_path):
    source = plain(SHOW, "#ifndef VALUE\n#define VALUE 1\n#endif")
    assert counted.run(source).output == b"1"
    script(tmp_path / "noting-cc", 'exec gcc -DVALUE=2 "$@"')
    reopen(counted)
    assert counted.run(source).output == b"2"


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
    ],
)
def test_a_changed_header_is_noticed(host, include, header, flags):
    files = {"main.c": plain(SHOW, include), "deep/outer.h": '#include "inner.h"\n'}
    for value in (1, 2):
        assert host.run(files | {header: f"#define VALUE {value}\n"}, flags=flags).output == b"%d" % value


def test_defines_and_generated_files_reach_the_source(host):
    source = plain('printf("%d %s %d", VALUE, WORD, MADE);', '#include "made.h"')
    for value in (1, 2):
        made = {"made.h": b"#define MADE %d\n" % value}
        sample = host.run(source, defines={"VALUE": 7, "WORD": '"it\'s $HOME"'}, generated=made)
        assert sample.output == b"7 it's $HOME %d" % value


def test_flags_are_recorded_without_paths(host):
    program = host.build(benchmark(), flags=["-g"], fusing=False, defines={"N": 3}, libs=["-lm"])
    assert program.flags == "gcc -O2 -g -ffp-contract=off -DN=3 -lm"


@pytest.mark.parametrize("cc", ["gcc", "clang"])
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


def test_a_compile_error_is_shown_past_pages_of_warnings(counted):
    with pytest.raises(BuildFailed, match=r"main\.c:\d+.*nowhere") as failure:
        counted.build("#warning noise\n" * 100 + plain("nowhere++;"))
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


def test_a_build_leaves_nothing_behind(counted):
    counted.build(benchmark())
    assert [path.name for path in counted.folder.iterdir()] == ["main.c"]
    assert not list(counted.driver.workspace.root.iterdir())


@pytest.mark.parametrize(
    "makefile",
    [
        "it:\n\tgcc -o it main.c",
        "override CC = gcc\nit:\n\t$(CC) -o it main.c",
        "it:\n\tgcc -c main.c\n\t$(CC) -o it main.o",
        "it:\n\tcp /bin/true it",
    ],
    ids=["named", "override", "only-links", "ready-built"],
)
def test_a_makefile_must_compile_with_the_toolchain(host, makefile):
    with pytest.raises(BuildFailed, match=r"never called \$\(CC\)"):
        host.build({"main.c": plain(""), "Makefile": makefile}, make=[], binary="it")


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("how", [{"sources": ["main.c"]}, {"make": [], "binary": "it"}], ids=["cc", "make"])
def test_sources_may_not_redefine_what_the_lab_passes(host, cc, how):
    def run(top):
        files = {"main.c": plain('printf("%d", N);', top), "Makefile": "it:\n\t$(CC) -DN=5 -o it main.c"}
        return host.using(cc=need(cc)).run(files, defines={"N": 10}, **how).output

    with pytest.raises(BuildFailed, match="#ifndef N "):
        run("#define N 1000")
    assert run("#ifndef N\n#define N 1000\n#endif\n#define OWN 1\n#define OWN 2") == b"10"


@pytest.mark.parametrize(
    "warning",
    ['"a.c", line 3.9: 1506-236 (W) Macro name N has been redefined.', "a.h:3: warning: `N' redefined"],
)
def test_old_compilers_words_for_a_redefinition_are_known(warning):
    assert REDEFINED.findall(warning) == ["N"]


def test_a_build_needs_no_path_in_the_environment(host, monkeypatch):
    monkeypatch.delenv("PATH")
    assert host.using(cc="gcc").run(plain('printf("no path");')).output == b"no path"
