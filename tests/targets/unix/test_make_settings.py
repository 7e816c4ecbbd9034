"""The lab's compiler, flags and macros beside those of a project's own Makefile."""

import shlex

import pytest

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Request
from tests.support.labs import write
from tests.support.tools import need
from tests.support.unix import MAKE, PARTS, by_hand, plain

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("setting", ["CFLAGS=-O0", "LAB=2", "CFLAGS=-DLAB=2"])
def test_bench_toml_may_not_ask_make_for_what_the_lab_overrides(host, setting):
    with pytest.raises(BuildFailed, match="would override"):
        files = PARTS | {"Makefile": "it:\n\t$(CC) $(CFLAGS) -o it main.c work.c"}
        host.build(files, make=[setting], binary="it", defines={"LAB": 1})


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


def test_a_source_that_make_removes_may_not_override_a_define(anywhere):
    files = {"work.in": "#undef LAB\n" + PARTS["work.c"], "main.c": PARTS["main.c"]}
    files["Makefile"] = "it: work.o\n\t$(CC) -o it main.c work.o\n%.c: %.in\n\tcp $< $@"
    with pytest.raises(BuildFailed, match="#ifndef LAB"):
        anywhere.build(files, defines={"LAB": 7}, **MAKE)


def test_the_environment_applies_and_is_recorded(host, monkeypatch):
    monkeypatch.setenv("CFLAGS", "-DLAB=3")
    program = host.build(PARTS | {"Makefile": "it:\n\t$(CC) $(CFLAGS) -o it main.c work.c"}, **MAKE)
    assert host.driver.run(program, Request()).output == b"3"
    assert program.flags == "CFLAGS=-DLAB=3 gcc -O2 (make)"


@pytest.mark.parametrize("compiler", ["gcc", "$(CROSS)gcc", "/usr/bin/gcc", "absent-cc", "ccache gcc"])
def test_the_options_in_a_makefiles_compiler_apply(anywhere, compiler):
    makefile = f"CC = {compiler} -DLAB=$(N)\nN = 3\nLINK := $(CC)\nit: main.o work.o\n\t$(LINK) -o it $^"
    assert anywhere.run(PARTS | {"Makefile": makefile}, **MAKE).output == b"3"


def test_a_makefile_may_call_its_cxx_compiler_cc(host):
    files = {"it.cc": "#include <iostream>\nint main() { std::cout << 4; }"}
    for name in ("g++", need("g++")):
        makefile = f"CC = {name}\nit: it.cc\n\t$(CC) -o it it.cc"
        assert host.run(files | {"Makefile": makefile}, **MAKE).output == b"4"


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"make": ["debug"]}, "its -O0"),
        ({"make": ["OPT=3"]}, "its -O3"),
        ({"make": ["CC=clang"]}, "asks for clang"),
        ({"build": ["clang -o it main.c work.c"]}, "asks for clang"),
        ({"make": ["CFLAGS=-mtune=core2"], "flags": ["-mtune=generic"]}, "its -mtune=core2"),
        ({"build": ["make debug"]}, "its -O0"),
    ],
)
def test_nor_may_it_ask_in_the_projects_own_words(host, keys, cause):
    makefile = "OPT = 1\nit:\n\t$(CC) -O$(OPT) $(CFLAGS) -o it main.c work.c\ndebug: OPT = 0\ndebug: it"
    with pytest.raises(BuildFailed, match=cause):
        host.build(PARTS | {"Makefile": makefile}, binary="it", **keys)
    assert host.build({}, make=["debug"], flags=["-O0"], binary="it").flags == "gcc -O2 -O0 (make debug)"
    assert host.build({}, make=["it"], binary="it").flags == "gcc -O2 (make it; in place of its -O1)"


@pytest.mark.parametrize(
    ("makefile", "cc"),
    [
        ("ifneq (,$(findstring gcc,$(CC)))\nCFLAGS = -DLAB=3\nendif\nit: main.o work.o", "gcc"),
        ("CC = gcc\nifeq ($(CC),clang)\nCFLAGS = -DLAB=3\nendif\nit: main.o work.o", "clang"),
        ("CC = gcc\nifeq ($(CC),x)\nendif\nit: CC += -DLAB=3\nit: main.o work.o", "clang"),
        ("CC = /usr/bin/gcc $(OPTS)\nall: OPTS = -DLAB=3\nall: it\nit: main.o work.o", "gcc"),
    ],
)
def test_a_makefile_sees_the_compiler_as_it_would_by_hand(host, makefile, cc):
    files = PARTS | {"Makefile": f"{makefile}\n\t$(CC) -o it $^"}
    assert host.using(cc=need(cc)).run(files, **MAKE).output == b"3"


@pytest.mark.parametrize(
    ("recipe", "flags", "output"),
    [
        ("c99 -c m.c", [], b"199901"),
        ("$(CC) -c m.cc", ["-std=c++11"], b"201103"),
        (": >x.cc && $(CC) -c m.c x.cc", ["-std=c99"], b"199901"),
    ],
)
def test_the_standard_applies(host, recipe, flags, output):
    files = {"m.c": plain('printf("%ld", __STDC_VERSION__);'), "m.cc": plain('printf("%ld", __cplusplus);')}
    files["Makefile"] = f"it:\n\t{recipe} && $(CC) -o it m.o"
    assert host.run(files, flags=flags, **MAKE).output == output


def test_names_in_the_flags_start_at_the_benchmarks_folder(anywhere):
    files = {"src/it.c": plain('printf("%d %g", V, cbrt(argc));', "#include <v.h>\ndouble cbrt(double);")}
    files |= {
        "src/Makefile": "it:",
        "mine/v.h": "#define V 4\n",
        "q.c": "double cbrt(double x) { return 9; }",
    }
    write(anywhere.folder, files)
    by_hand(anywhere, "gcc -c q.c && ar rc mine/libm.a q.o && rm q.?")
    keys = {"make": ["-C", "src"], "binary": "src/it", "flags": ["-I", "mine"], "libs": ["-Lmine", "-lm"]}
    assert anywhere.run({}, **keys).output == b"4 9"


@pytest.mark.parametrize("text", ["$(SIZE)", '"${SIZE}"'])
@pytest.mark.parametrize("keys", [{"defines": {"N": 8}}, {"flags": ["-DN=8"]}])
def test_a_makefiles_own_variable_follows_the_macro(host, text, keys):
    recipe = f'echo "#define TABLE $(SIZE)" >t.h; $(CC) -DN={text} -DBLOCK=$(BLOCK_SIZE) -o it main.c'
    makefile = f"SIZE = 4\nBLOCK_SIZE = 2\nit:\n\t{recipe}"
    files = {"Makefile": makefile, "main.c": plain('printf("%d %d", N, TABLE);', '#include "t.h"')}
    assert host.run(files, make=["BLOCK_SIZE=1"], binary="it", **keys).output == b"8 8"
    with pytest.raises(BuildFailed, match="from SIZE, which its other rules use"):
        host.build({}, build=["make"], binary="it", **keys)


def test_a_variable_that_is_only_part_of_the_macro_must_already_agree(host):
    makefile = 'K = 4\nit:\n\techo "#define TABLE $(K)000" >t.h; $(CC) -DN=$(K)000 -o it main.c'
    files = {"Makefile": makefile, "main.c": plain('printf("%d %d", N, TABLE);', '#include "t.h"')}
    assert host.run(files, defines={"N": 4000}, **MAKE).output == b"4000 4000"
    with pytest.raises(BuildFailed, match="from K, which"):
        host.build({}, defines={"N": 8000}, **MAKE)


@pytest.mark.parametrize("word", ["-O", "HOSTFLAGS=-O1", "CFLAGS=-g"])
def test_a_level_that_is_not_asked_of_the_program_is_no_conflict(host, word):
    recipe = "cc $(HOSTFLAGS) -o gen main.c work.c && ./gen\n\t$(CC) $(CFLAGS) -o it main.c work.c"
    files = PARTS | {"Makefile": f"CFLAGS = -O2\nit:\n\t{recipe}"}
    assert host.run(files, make=[word], binary="it").output == b"0"


@pytest.mark.parametrize(("rule", "unused"), [("", ["LAB"]), ("it: n\nn: other\n\t./other >n", [])])
def test_a_macro_that_only_another_program_uses_is_unused(host, rule, unused):
    makefile = f"all: it other\nit:\n\t$(CC) -o it it.c\nother: main.o work.o\n\t$(CC) -o $@ $^\n{rule}"
    files = PARTS | {"Makefile": makefile, "it.c": plain("")}
    assert host.build(files, defines={"LAB": 7}, **MAKE).unused_defines == unused


def test_the_row_names_all_that_the_project_asked_for_in_vain(host):
    makefile = "it:\n\tclang -O3 -std=c99 -fno-inline -fwrapv -o it main.c work.c"
    program = host.build(PARTS | {"Makefile": makefile}, flags=["-std=c11", "-finline", "-fwrapv"], **MAKE)
    assert program.flags.endswith("(make; in place of its -O3 -fno-inline -std=c99 clang)")


def test_a_flags_value_is_not_taken_for_a_folder_of_that_name(host):
    files = PARTS | {"Makefile": "it:\n\t$(CC) -o it main.c work.c", "fast/none": "", "LAB/none": ""}
    assert host.run(files, fusing=True, flags=["-D", "LAB"], **MAKE).output == b"1"


@pytest.mark.parametrize("keys", [{"make": []}, {"build": ["make"]}])
def test_a_makefiles_default_gives_way_even_under_werror(host, keys):
    makefile = "N ?= 16\nit:\n\t@echo with $(N)\n\t$(CC) -Wall -Werror -DLAB=$(N) -o it main.c work.c"
    program = host.build(PARTS | {"Makefile": makefile}, defines={"LAB": 7}, binary="it", **keys)
    assert (host.driver.run(program, Request()).output, program.unused_defines) == (b"7", [])


@pytest.mark.parametrize("name", ["clang-99", "mpicc"])
def test_a_compiler_that_is_overridden_is_named_and_may_not_be_asked_for(host, name):
    files = PARTS | {"Makefile": f"USE = {name}\nCC = $(USE)\nit:\n\t$(CC) -o it main.c work.c"}
    assert host.build(files, **MAKE).flags == f"gcc -O2 (make; in place of its {name})"
    with pytest.raises(BuildFailed, match=f"asks for {name}"):
        host.build({}, make=[f"USE={name}"], binary="it")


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


@pytest.mark.parametrize("recipe", ["$(CC) -Islow -o it it.c", "$(CC) -Islow -c it.c && $(CC) -o it it.o"])
def test_the_variants_headers_come_before_the_projects(anywhere, recipe):
    files = {"slow/v.h": "#define V 1", "fast/v.h": "#define V 2", "Makefile": f"it:\n\t{recipe}"}
    files["it.c"] = plain('printf("%d", V);', "#include <v.h>")
    assert anywhere.run(files, flags=["-Ifast"], **MAKE).output == b"2"


@pytest.mark.parametrize(
    ("link", "cause"), [("$(CC) -o it -L. -lall", "no-such"), ("$(LD) -r -o it main.o", "is not a file that")]
)
def test_no_link_goes_without_the_variants_flags(host, link, cause):
    files = PARTS | {"Makefile": f"it: main.o work.o\n\tar rc liball.a $^ && {link}"}
    with pytest.raises(BuildFailed, match=cause):
        host.build(files, flags=["-Wl,--no-such"], **MAKE)


def test_a_profile_must_be_found(host):
    write(host.folder, PARTS | {"Makefile": "it: main.o work.o\n\t$(CC) $(CFLAGS) -o it $^"})
    by_hand(host, "make CFLAGS='-O2 -fprofile-generate=profiles' && ./it")
    with pytest.raises(BuildFailed, match="found no profile"):
        host.build({}, flags=["-fprofile-use=profiles"], **MAKE)
    by_hand(host, "make -B CFLAGS='-O2 -fprofile-generate' && ./it")
    assert host.run({}, flags=["-fprofile-use"], **MAKE).output == b"0"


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


@pytest.mark.parametrize("keys", [MAKE, {"sources": ["main.c", "work.c"]}])
def test_a_source_may_not_override_the_toolchains_macro(host, keys):
    files = PARTS | {"Makefile": "it:\n\t$(CC) -o it main.c work.c"}
    machine = host.using(flags=["-DLAB=2", "-DNDEBUG", "-D_XOPEN_SOURCE=500"])
    files["work.c"] = "#undef NDEBUG\n#undef _XOPEN_SOURCE\n" + PARTS["work.c"]
    assert machine.run(files, **keys).output == b"2"
    with pytest.raises(BuildFailed, match="#ifndef LAB"):
        machine.build({"work.c": "#define LAB 1\n" + PARTS["work.c"]}, **keys)
    assert machine.run({}, flags=["-ULAB"], **keys).output == b"1"


@pytest.mark.parametrize(
    ("library", "more"),
    [("-lfast", ""), ("ext/libfast.a", "-s"), ("-lfast", "-Wl,-Map=it.map -static && strip it")],
)
def test_the_projects_library_may_not_hide_the_variants(anywhere, library, more):
    makefile = f"LIBS = -lslow\nit:\n\t$(CC) -o it main.c -Lext $(LIBS) -lm {more}"
    write(anywhere.folder, PARTS | {"Makefile": makefile, "ext/none": ""})
    for name, value in (("slow", 1), ("fast", 2)):
        by_hand(anywhere, f"gcc -DLAB={value} -c work.c -o x.o && ar rc ext/lib{name}.a x.o")
    by_hand(anywhere, "rm x.o work.c")
    with pytest.raises(BuildFailed, match="links -lslow first, so nothing would come from"):
        anywhere.build({}, libs=[library], **MAKE)
    assert anywhere.run({}, make=["LIBS=-lfast -lslow"], libs=[library, "-lm"], binary="it").output == b"2"


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_nor_may_the_projects_own_code(host, cc):
    write(host.folder, {"fast.c": "int work(void) { return 2; }"})
    by_hand(host, "gcc -c fast.c && ar rc libfast.a fast.o && rm fast.?")
    files = PARTS | {"Makefile": "it: main.o work.o\n\t$(CC) -s -o it $^"}
    with pytest.raises(BuildFailed, match="links its own code first"):
        host.using(cc=need(cc)).build(files, libs=["libfast.a"], **MAKE)


def test_bitcode_that_an_earlier_build_left_is_made_again(host):
    write(host.folder, PARTS)
    by_hand(host, f"{need('clang')} -flto -c work.c -o work.bc")
    commands = ["test -f work.bc || $CC -emit-llvm -c work.c -o work.bc", "$CC -o it main.c work.bc"]
    assert host.using(cc=need("clang")).run({}, build=commands, binary="it", flags=["-DLAB=2"]).output == b"2"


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
