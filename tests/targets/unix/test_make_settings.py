"""What a variant sets in `make` or `build` must have its effect."""

import shlex

import pytest

from retrobench.harness.errors import BuildFailed
from tests.support.unix import MAKE, PARTS

pytestmark = pytest.mark.slow


HALF = "it: main.c work.o\n\t$(CC) $(CFLAGS) -o it main.c work.o\nwork.o:\n\t$(CC) -c work.c"
ALWAYS = "all:\n\t$(CC) $(CFLAGS) -o it main.c work.c"


@pytest.mark.parametrize(
    ("makefile", "keys"),
    [
        (HALF, {"make": ["CFLAGS=-DLAB=2"]}),
        (HALF, {"build": ["CFLAGS='-std=c99 -DLAB=2' make"]}),
        (ALWAYS, {"build": ["make CFLAGS=-DLAB=2", "make"]}),
    ],
)
def test_an_option_must_reach_the_code_that_it_concerns(anywhere, makefile, keys):
    files = PARTS | {"Makefile": makefile}
    with pytest.raises(
        BuildFailed, match=r"it is the same without -DLAB=2.*Put -DLAB=2 in the variant's flags"
    ):
        anywhere.build(files, binary="it", **keys)
    assert anywhere.run(files, binary="it", flags=["-DLAB=2"], **keys).output == b"2"


@pytest.mark.parametrize(
    ("commands", "output"),
    [
        (["$CC -DLAB=2 -c work.c", "$CC -o it main.c work.o"], b"2"),
        (["make CFLAGS=-fno-common"], b"0"),
        (
            ["$CC -fprofile-generate -o it main.c work.c", "./it", "$CC -fprofile-use -o it main.c work.c"],
            b"0",
        ),
    ],
)
def test_it_need_not_reach_the_rest(host, commands, output):
    assert host.run(PARTS | {"Makefile": HALF}, binary="it", build=commands).output == output


OWN_FLAGS = PARTS | {"Makefile": "CFLAGS = -Wall\nit:\n\t$(CC) $(CFLAGS) $(CPPFLAGS) -o it main.c work.c"}


def test_the_row_has_only_so_much_of_the_environment_as_applied(host, monkeypatch):
    monkeypatch.setenv("CFLAGS", "-funroll-loops")
    monkeypatch.setenv("CPPFLAGS", "-DLAB='3'")
    assert host.build(OWN_FLAGS, **MAKE).flags == shlex.join(["CPPFLAGS=-DLAB='3'"]) + " gcc -O2 (make)"


@pytest.mark.parametrize(
    "keys",
    [
        {"make": ["CXXFLAGS=-Wall -funroll-loops"]},
        {"make": ["OPT=-O0"]},
        {"make": ["LDLIBS=-lz"]},
        {"build": ["CFLAGS='-DLAB=2' make;true"]},
    ],
    ids=str,
)
def test_an_option_that_never_gets_to_the_compiler_is_refused(host, keys):
    with pytest.raises(BuildFailed, match="never gets to the compiler"):
        host.build(OWN_FLAGS, binary="it", **keys)


@pytest.mark.parametrize(
    "word", ["CXXFLAGS=-O2", "YFLAGS=-Dx", "CROSS_COMPILE=", "LIBS=-lm", "CFLAGS=-DLAB='1 - 1' -fwrapv"]
)
def test_other_settings_are_not(host, word):
    assert host.run(OWN_FLAGS, make=[word], binary="it").output == b"0"


@pytest.mark.parametrize("word", ["LAB=2", "CFLAGS=-DLAB=2"])
def test_a_source_may_not_override_a_macro_that_make_is_given(host, word):
    makefile = "CFLAGS = -DLAB=$(LAB)\nit:\n\techo work.c >list; $(CC) $(CFLAGS) -o it main.c @list"
    assert host.run(PARTS | {"Makefile": makefile}, make=[word], binary="it").output == b"2"
    with pytest.raises(BuildFailed, match="#ifndef LAB"):
        host.build({"work.c": "#define LAB 1\n" + PARTS["work.c"]}, make=[word], binary="it")


SWITCHED = "ifdef USE_SIMD\nCFLAGS = -DLAB=1\nendif\nit: main.o work.o\n\t$(CC) -o it $^"


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"make": ["USE_SMID=1"]}, "USE_SMID=1 has no effect.* Did you mean USE_SIMD"),
        ({"build": ["make USE_SMID=1"]}, "USE_SMID=1 has no effect"),
        ({"make": ["argc=1"]}, "argc=1 has no effect.* Remove it. If it is a macro"),
    ],
)
def test_a_variable_that_nothing_reads_is_refused(anywhere, keys, advice):
    with pytest.raises(BuildFailed, match=advice):
        anywhere.build(PARTS | {"Makefile": SWITCHED}, binary="it", **keys)


@pytest.mark.parametrize("option", ["-DLAB_SMID", "-DLAB_SMID=$(USE_SIMD)", "-DUSE_SIMD=$(USE_SIMD)"])
def test_nor_may_it_only_add_a_macro_that_no_source_reads(anywhere, option):
    files = PARTS | {"Makefile": SWITCHED.replace("-DLAB=1", option)}
    with pytest.raises(BuildFailed, match=r"USE_SIMD=1 has no effect.* No source uses the macro \w+_S"):
        anywhere.build(files, binary="it", make=["USE_SIMD=1"])


@pytest.mark.parametrize(
    ("options", "source"),
    [
        ("-DLAB_SMID -DLAB=1", ""),
        ("-DNDEBUG", ""),
        ("-DLAB_SMID=3", "#define JOIN(a, b) a##b\n#if JOIN(LAB_, SMID)\nint more = 1;\n#endif\n"),
    ],
)
def test_but_it_may_add_one_beside_another_or_that_is_read_unnamed(host, options, source):
    files = PARTS | {"Makefile": SWITCHED.replace("-DLAB=1", options), "work.c": source + PARTS["work.c"]}
    assert "USE_SIMD=1" in host.build(files, binary="it", make=["USE_SIMD=1"]).flags


@pytest.mark.parametrize(
    ("start", "word", "output"),
    [
        ("", "USE_SIMD=1", b"1"),
        ("", "USE_SIMD=", b"0"),
        ("", "LC_ALL=C", b"0"),
        ("", "TARGET_ARCH=-DLAB=2", b"2"),
        ("CPU = x86\nCFLAGS = $(FOR_$(CPU))", "FOR_x86=-DLAB=3", b"3"),
        ("main.o: rows.h\nrows.h:\n\tsh count\n.DEFAULT_GOAL = it", "ROWS=4", b"0"),
    ],
)
def test_one_that_a_rule_or_a_script_reads_is_not(host, start, word, output):
    files = PARTS | {"Makefile": f"{start}\n{SWITCHED}", "count": "#!/bin/sh\necho $ROWS >rows.h"}
    assert host.run(files, make=[word], binary="it").output == output


IF_FAST = "ifeq ($(FAST),1)\nCFLAGS = -DLAB=3\nendif\nit:\n\t$(CC) $(CFLAGS) -o it main.c work.c"


@pytest.mark.parametrize(
    "commands", [["FAST=1 make"], ["export FAST=1", "make"], ["cd . && FAST='1' make it"]]
)
def test_a_setting_in_the_environment_may_not_lose_to_the_makefiles_own(host, commands):
    with pytest.raises(BuildFailed, match="put it after make, as in `make FAST=1`"):
        host.build(PARTS | {"Makefile": f"FAST = 0\n{IF_FAST}"}, build=commands, binary="it")
    for start in ("FAST ?= 0", "FAST ?= 1", "FAST = 1"):
        assert host.run({"Makefile": f"{start}\n{IF_FAST}"}, build=commands, binary="it").output == b"3"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("FSAT=1 make", "Did you mean FAST"),
        ("FAST=1; make", "make FAST=1"),
        ("cd . && FAST=1\nmake", "make FAST=1"),
        ("make QUICK=1", "QUICK=1 has no effect"),
        ("export FSAT=1; make", "Did you mean FAST"),
        ("make FAST=yes", "FAST=yes has no effect"),
        ("make CPPFLAGS=-Ifast", "-Ifast has no effect"),
        ("make LDFLAGS=-static", "-static never gets"),
        ("make XCFLAGS=-fsanitize=undefined", "undefined never gets"),
        ("make CXXFLAGS=-DLAB=3", "-DLAB=3 never gets"),
    ],
)
def test_a_setting_that_only_looks_right_is_refused(host, command, cause):
    with pytest.raises(BuildFailed, match=cause):
        host.build(PARTS | {"Makefile": f"# Once QUICK=1.\n{IF_FAST}"}, build=[command], binary="it")


@pytest.mark.parametrize(
    "command",
    [
        "make CFLAGS=-DLAB=3 CXXFLAGS=-std=c++11",
        "make FAST=1 PREFIX=/usr DESTDIR=out HOSTCC=cc REBUILD=1",
        r'echo SIZE=12; export LC_NAME="12\" disk"; make FAST=1  # or FAST=0',
        "make FAST=1 CROSS_COMPILE= LIBS='-lm -lrt' LDFLAGS=",
        "N=1; LC_ALL=C make FAST=$N",
        "FAST=1; export FAST; make",
        "set -a; FAST=1; make",
        "FAST=1 \\\n make",
    ],
)
def test_habitual_settings_may_go_unused(host, command):
    assert host.run(PARTS | {"Makefile": IF_FAST}, build=[command], binary="it").output == b"3"


def test_nor_may_it_lose_to_what_a_makefile_finds_by_a_trial(host):
    makefile = f"ifeq ($(shell echo yes),yes)\nFAST := 1\n{IF_FAST}\nendif"
    with pytest.raises(BuildFailed, match="make FAST=0"):
        host.build(PARTS | {"Makefile": makefile}, build=["FAST=0 make"], binary="it")


MODES = "ifeq ($(MODE),fast)\nCFLAGS = -DLAB=3\nendif\n"
PROBE = "ifeq ($(FAST),1)\nCFLAGS := $(shell $(CC) -fno-such -o probe work.c && echo -DLAB=3)\nendif\n"
LINK = "it:\n\t$(CC) $(CFLAGS) -o it main.c work.c"


@pytest.mark.parametrize(
    ("makefile", "word"),
    [
        (f"override FAST = 0\n{IF_FAST}", "FAST=1"),
        (f"override FAST := 1\n{IF_FAST}", "FAST="),
        (f"ifndef INNER\nall:\n\t$(MAKE) INNER=1 FAST=0\nelse\n{IF_FAST}\nendif", "FAST=1"),
        (f"override N = 4\nCFLAGS = -DLAB=$(N)\n{LINK}", "N=8"),
        (SWITCHED, "USE_SIMD=0"),
        (MODES + LINK, "MODE=fsat"),
        (PROBE + LINK, "FAST=1"),
        (f"CC = $(CROSS_COMPILE)gcc\n{LINK}", "CROSS_COMPILE=m68k-linux-gnu-"),
    ],
)
def test_a_setting_must_make_a_difference(anywhere, makefile, word):
    with pytest.raises(BuildFailed, match=f"{word} has no effect"):
        anywhere.build(PARTS | {"Makefile": makefile}, make=[word], binary="it")


@pytest.mark.parametrize(
    ("makefile", "word", "output"),
    [
        (f"override FAST = 1\n{IF_FAST}", "FAST=1", b"3"),
        (IF_FAST, "FAST=no", b"0"),
        (SWITCHED, "USE_SIMD=YesPlease", b"1"),
        (MODES + LINK, "MODE=plain", b"0"),
        (f"FOR_fast = -DLAB=3\nCFLAGS = $(FOR_$(MODE))\n{LINK}", "MODE=plain", b"0"),
        (f"{LINK} -include n.h\nit: n.h\nn.h:\n\techo '#define LAB $(N)' >$@", "N=8", b"8"),
        (f"CC = $(CROSS_COMPILE)gcc\n{LINK}", "CROSS_COMPILE=", b"0"),
    ],
)
def test_one_that_holds_is_taken_even_if_it_is_the_default(host, makefile, word, output):
    assert host.run(PARTS | {"Makefile": makefile}, make=[word], binary="it").output == output


def test_a_program_that_differs_in_every_build_does_not_hide_a_lost_setting(host):
    stamp = "override FAST = 0\nit: id.h\nid.h:\n\techo int id = $$$$\\; >$@\n"
    files = PARTS | {"Makefile": stamp + IF_FAST, "work.c": '#include "id.h"\n' + PARTS["work.c"]}
    with pytest.raises(BuildFailed, match="FAST=1 has no effect"):
        host.build(files, make=["FAST=1"], binary="it")


def test_a_folders_name_is_never_tried_empty(host, tmp_path):
    makefile = f"{LINK}\n\techo '[$(OUT)]' >>{tmp_path}/seen"
    with pytest.raises(BuildFailed, match="OUT=out has no effect"):
        host.build(PARTS | {"Makefile": makefile}, make=["OUT=out"], binary="it")
    assert "[]" not in (tmp_path / "seen").read_text()


def test_a_macro_that_only_the_link_is_given_is_refused(host):
    makefile = "it:\n\t$(CC) -c main.c work.c\n\t$(CC) $(CFLAGS) -o it main.o work.o"
    with pytest.raises(BuildFailed, match="never gets to the compiler"):
        host.build(PARTS | {"Makefile": makefile}, make=["CFLAGS=-DLAB=3"], binary="it")


@pytest.mark.parametrize(
    ("asked", "later"),
    [("-DLAB=8", "-DLAB=1"), ("-DLAB=8", "-ULAB"), ("-fwrapv", "-fno-wrapv"), ("-O0", "-O2")],
)
def test_an_option_may_not_be_undone_by_a_later_one_of_the_projects(host, asked, later):
    with pytest.raises(BuildFailed, match="a later option undoes it"):
        host.build(PARTS | {"Makefile": f"{LINK} {later}"}, make=[f"CFLAGS={asked}"], binary="it")
    host.build({"Makefile": LINK}, make=[f"CFLAGS={asked} {later}"], binary="it")


@pytest.mark.parametrize(
    ("word", "start", "cause"),
    [("N=8", "#define LAB 1\n", "#ifndef LAB"), ("N=0", "#ifdef LAB\nint on;\n#endif\n", "switch it on")],
)
def test_a_macro_that_a_makefile_passes_on_must_have_its_effect(host, word, start, cause):
    files = PARTS | {"Makefile": f"{LINK} -DLAB=$(N)", "work.c": start + "int work(void) { return 1; }"}
    with pytest.raises(BuildFailed, match=cause):
        host.build(files, make=[word], binary="it")


def test_a_configure_scripts_trial_costs_no_further_build(host, tmp_path_factory):
    builds = tmp_path_factory.mktemp("elsewhere") / "builds"
    configure = f"echo >>{builds}; echo 'int i;' >trial.c; $CC -c trial.c && rm trial.c trial.o"
    files = PARTS | {"Makefile": ALWAYS, "configure.sh": configure}
    host.build(files, build=["sh configure.sh", "make CFLAGS=-DLAB=2"], binary="it")
    assert builds.read_text() == "\n"
