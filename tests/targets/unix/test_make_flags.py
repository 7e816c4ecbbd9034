"""The lab's compiler, flags and macros beside those of a project's own Makefile."""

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
    files = {"Makefile": makefile, "main.c": plain('printf("%d %d", N * BLOCK, TABLE);', '#include "t.h"')}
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
