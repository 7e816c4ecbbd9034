"""Projects that build themselves: with a Makefile, configure or CMake."""

import os
import subprocess

import pytest

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Request
from tests.support.labs import write
from tests.support.tools import need
from tests.support.unix import plain

pytestmark = pytest.mark.slow

SHOWS_V = plain('printf("%d", V);', '#include "v.h"')
MAKE = {"make": [], "binary": "it"}
PARTS = {
    "main.c": plain('printf("%d", work());', "int work(void);"),
    "work.c": "#ifndef LAB\n#define LAB 0\n#endif\nint work(void) { return LAB; }",
}


def by_hand(machine, command):
    subprocess.run(command, shell=True, cwd=machine.folder, check=True, capture_output=True)


def state_of(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


@pytest.mark.parametrize(
    "recipe",
    [
        "gcc -o it main.c work.c",
        "cc -c work.c && $(CC) -o it main.c work.o",
        "$(CXX) -x c -c work.c && $(CC) -o it main.c work.o",
        "$(CC) main.c work.c && mv a.out it",
        "$(CC) -o big main.c work.c && strip -o it big",
    ],
)
def test_the_toolchain_applies_under_any_usual_name(anywhere, recipe):
    assert anywhere.run(PARTS | {"Makefile": f"it:\n\t{recipe}"}, defines={"LAB": 7}, **MAKE).output == b"7"


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        ("{gcc} -c work.c && $(CC) -o it main.c work.o", "compiled work.c with"),
        ("{gcc} -c work.c -o w.o && ar rc w.a w.o && $(CC) -o it main.c w.a", "compiled work.c with"),
        ("{clang} -c work.c -o w.o && $(CC) -o it main.c w.o", "compiled work.c with"),
        ("env -i PATH=/usr/bin gcc -c work.c && $(CC) -o it main.c work.o", "another compiler made work.o"),
        ("$(CC) -c work.c && cp /bin/true it", "it is not a file that"),
        ("cp /bin/true it", "never called"),
    ],
)
def test_a_build_that_goes_round_the_toolchain_is_refused(host, recipe, cause):
    makefile = "it:\n\t" + recipe.format(gcc=need("gcc"), clang=need("clang"))
    with pytest.raises(BuildFailed, match=cause):
        host.build(PARTS | {"Makefile": makefile}, **MAKE)


@pytest.mark.emulator
def test_a_generator_is_built_for_this_machine(ppc):
    files = {
        "gen.c": plain('puts("int work(void) { return 5; }");'),
        "Makefile": "it:\n\tgcc -o gen gen.c && ./gen >made.c\n\t$(CC) -o it main.c made.c",
    }
    assert ppc.run(PARTS | files, **MAKE).output == b"5"


def test_what_an_earlier_make_compiled_is_built_again_and_the_users_files_stay(anywhere):
    files = {
        "main.c": PARTS["main.c"],
        "Makefile": "it: ../lib/libwork.a\n\t$(CC) -o it main.c $^\n../lib/libwork.a:\n\t$(MAKE) -C ../lib",
        "../lib/work.c": PARTS["work.c"],
        "../lib/Makefile": "libwork.a: work.o\n\tar rc $@ $^",
    }
    write(anywhere.folder, files)
    by_hand(anywhere, "make")
    before = state_of(anywhere.folder.parent)
    assert anywhere.run({}, defines={"LAB": 7}, **MAKE).output == b"7"
    assert state_of(anywhere.folder.parent) == before


@pytest.mark.parametrize("goal", ["libwork.so:", "$(LIB): work.c"])
def test_a_stripped_library_is_built_again_too(anywhere, goal):
    makefile = "LIB = libwork.so\nit: $(LIB)\n\t$(CC) -o it main.c -L. -lwork\n"
    write(anywhere.folder, PARTS | {"Makefile": f"{makefile}{goal}\n\t$(CC) -s -shared -fPIC -o $@ work.c"})
    by_hand(anywhere, "make")
    assert anywhere.run({}, defines={"LAB": 7}, **MAKE).output == b"7"


@pytest.mark.parametrize(
    ("rule", "output"),
    [("v.h:", b"2"), ("$(H): v.in", b"2"), ("%.h: %.in", b"2"), ("v.h: v.in\n\tabsent", b"1")],
)
def test_an_untracked_file_is_generated_again_if_it_can_be(anywhere, rule, output):
    makefile = f'H = v.h\nit: v.h mesh.obj\n\t$(CC) -o it main.c\n{rule}\n\techo "#define V $(V)" >$@'
    files = {
        "Makefile": f"{makefile}\nclean:\n\trm -f *.h",
        "v.in": "",
        "v.h": "#define V 1\n",
        "mesh.obj": "v 0 0 0",
    }
    write(anywhere.folder, files | {"main.c": plain('printf("%d", V);', '#include "v.h"')})
    assert anywhere.run({}, make=["V=2"], binary="it").output == output


@pytest.mark.parametrize(
    "rule",
    [
        "GEN = v.h\n${GEN}: v.in",
        "GEN = v.h\nGEN += w.h\n$(GEN): v.in",
        "IN = v.in\nGEN = $(IN:.in=.h)\n$(GEN): $(IN)",
        ".SUFFIXES: .in .h\n.in.h:",
        "v.h: v.in\n# a comment",
        "./%.h: %.in",
    ],
)
@pytest.mark.parametrize("place", ["Makefile", "mk/rules.mk"])
def test_a_generated_file_is_found_however_its_rule_is_written(host, rule, place):
    files = {"Makefile": "it: v.h\n\t$(CC) -o it main.c\nclean:\n\trm -f v.h\ninclude mk/rules.mk\n"}
    files |= {"mk/rules.mk": "", "v.in": "", "v.h": "#define V 1\n", "main.c": SHOWS_V}
    files[place] += f'{rule}\n\techo "#define V $(V)" >$@\n'
    assert host.run(files, make=["V=2"], binary="it").output == b"2"


def test_a_file_is_generated_again_by_a_newer_ready_built_generator(host):
    write(host.folder, {"v.h": "#define V 1\n", "gen.c": plain('puts("#define V 2");')})
    by_hand(host, "gcc -o tool gen.c && rm gen.c")
    makefile = "it: v.h\n\t$(CC) -o it main.c\nv.h: tool\n\t./tool >v.h\nclean:\n\trm -f v.h"
    assert host.run({"Makefile": makefile, "main.c": SHOWS_V}, **MAKE).output == b"2"


def test_nothing_in_an_earlier_cmakes_folder_is_used(host):
    files = {"out/CMakeCache.txt": "", "out/v.h": "#define V 1\n", "main.c": SHOWS_V}
    makefile = 'it: out/v.h\n\t$(CC) -Iout -o it main.c\nout/v.h:\n\techo "#define V 2" >$@'
    assert host.run(files | {"Makefile": makefile}, **MAKE).output == b"2"


def test_an_old_precompiled_header_is_never_used(host):
    write(host.folder, {"v.h": "#define V 1\n"})
    by_hand(host, "gcc -O2 -c v.h")
    source = '#include "v.h"\n' + plain('printf("%d", V);')
    assert host.run({"v.h": "#define V 2\n", "main.c": source}, sources=["main.c"]).output == b"2"


def test_a_generated_file_that_may_have_been_edited_is_never_replaced_quietly(anywhere):
    files = {
        "v.in": "#define V 1\n",
        "v.h": "#define V 2\n",
        "main.c": plain('printf("%d", V);', '#include "v.h"'),
    }
    makefile = "it: v.h\n\t$(CC) -o it main.c\nv.h: v.in\n\tcp v.in v.h"
    with pytest.raises(BuildFailed, match=r"v\.h is not what this build generates"):
        anywhere.build(files | {"Makefile": makefile}, **MAKE)
    assert anywhere.run({}, make=["-o", "v.h"], binary="it").output == b"2"
    assert anywhere.run({"Makefile": makefile.replace("v.h: v.in", "v.h:")}, **MAKE).output == b"2"


@pytest.mark.parametrize("setting", ["CFLAGS=-O0", "LAB=2", "CFLAGS=-DLAB=2"])
def test_bench_toml_may_not_ask_make_for_what_the_lab_overrides(host, setting):
    with pytest.raises(BuildFailed, match="would override"):
        host.build(PARTS, make=[setting], binary="it", defines={"LAB": 1})


def test_data_that_the_build_makes_is_the_builds(anywhere):
    files = {
        "main.c": plain('system("cat table new/table");'),
        "table": "stale",
        "Makefile": "it:\n\t$(CC) -o it main.c; mkdir new; echo 1 >table; echo 2 >new/table",
    }
    assert anywhere.run(files, files=["table", "new"], **MAKE).output == b"1\n2\n"


def test_a_source_that_make_removes_may_not_override_a_define(anywhere):
    files = {"work.in": "#undef LAB\n" + PARTS["work.c"], "main.c": PARTS["main.c"]}
    files["Makefile"] = "it: work.o\n\t$(CC) -o it main.c work.o\n%.c: %.in\n\tcp $< $@"
    with pytest.raises(BuildFailed, match="#ifndef LAB"):
        anywhere.build(files, defines={"LAB": 7}, **MAKE)


def test_a_library_without_sources_is_kept(anywhere):
    write(anywhere.folder, PARTS | {"Makefile": "it:\n\t$(CC) -o it main.c -L. -lwork", "notes": ""})
    by_hand(anywhere, "gcc -DLAB=4 -c work.c && ar rc libwork.a work.o && rm work.?")
    program = anywhere.build({}, **MAKE)
    assert anywhere.driver.run(program, Request()).output == b"4"
    assert {"Makefile", "main.c", "libwork.a"} <= {path.name for path in program.inputs}


@pytest.mark.parametrize(("newer", "output"), [("value", b"2"), ("value.h", b"1")])
def test_file_times_decide_whether_a_tracked_file_is_generated_again(anywhere, newer, output):
    makefile = 'it: value.h\n\t$(CC) -o it main.c\nvalue.h: value\n\techo "#define V `cat value`" >$@'
    files = {"Makefile": makefile, "value": "2", "value.h": "#define V 1\n"}
    write(anywhere.folder, files | {"main.c": plain('printf("%d", V);', '#include "value.h"')})
    for name in ("value", "value.h"):
        os.utime(anywhere.folder / name, (0, 10**9 + (name == newer)))
    by_hand(anywhere, "git init && git add value.h")
    assert anywhere.run({}, **MAKE).output == output


@pytest.mark.parametrize("name", [".config", "../config.mk"])
def test_optional_settings_are_read(anywhere, name):
    makefile = f"-include {name}\nV ?= 1\nit:\n\t$(CC) -DLAB=$(V) -o it main.c work.c"
    write(anywhere.folder, PARTS | {"Makefile": makefile, name: "V = 2\n"})
    assert anywhere.run({}, **MAKE).output == b"2"


def test_settings_by_a_computed_path_are_read(anywhere):
    makefile = "TOP := $(dir $(CURDIR))\n-include $(TOP)etc/site.mk\nit:\n\t$(CC) $(SITE) -o it main.c work.c"
    write(anywhere.folder.parent, {"lab.toml": "", "etc/site.mk": "SITE = -DLAB=2\n"})
    anywhere.folder = anywhere.folder.with_name("it")
    assert anywhere.run(PARTS | {"Makefile": makefile}, **MAKE).output == b"2"


@pytest.mark.parametrize("access_times", [True, False])
def test_a_folder_by_a_computed_path_is_built_in_the_copy(host, monkeypatch, access_times):
    if not access_times:
        monkeypatch.setattr("retrobench.targets.builders.folder._keeps_access_times", lambda _: False)
    recipe = "echo >$(LIB)/stamp; $(MAKE) -C $(LIB) work.o && $(CC) -o it main.c $(LIB)/work.o"
    host.folder = host.folder.with_name("it")
    files = {"main.c": PARTS["main.c"], "../lib/work.c": PARTS["work.c"], "../lab.toml": ""}
    write(host.folder, files | {"Makefile": f"LIB = $(dir $(CURDIR))lib\nit:\n\t{recipe}"})
    by_hand(host, "make")
    before = state_of(host.folder.parent)
    assert host.run({}, defines={"LAB": 7}, **MAKE).output == b"7"
    assert state_of(host.folder.parent) == before


def test_the_users_own_objects_are_neither_linked_nor_written_by_full_path(host):
    host.folder = host.folder.with_name("it")
    makefile = f"it: {host.folder}/work.o\n\t$(CC) -o it main.c $^"
    with pytest.raises(BuildFailed, match="among your own files"):
        host.build(PARTS | {"Makefile": makefile}, **MAKE)
    by_hand(host, "make")
    with pytest.raises(BuildFailed, match="another compiler made"):
        host.build({}, **MAKE)
    by_hand(host, "ar rc libwork.a work.o")
    with pytest.raises(BuildFailed, match="an earlier build made"):
        host.build({"Makefile": makefile.replace("work.o", "libwork.a")}, **MAKE)


def test_the_environment_applies_and_is_recorded(host, monkeypatch):
    monkeypatch.setenv("CFLAGS", "-DLAB=3")
    program = host.build(PARTS | {"Makefile": "it:\n\t$(CC) $(CFLAGS) -o it main.c work.c"}, **MAKE)
    assert host.driver.run(program, Request()).output == b"3"
    assert program.flags == "CFLAGS=-DLAB=3 gcc -O2 (make)"


def test_a_folder_named_in_full_is_never_built_in(host, tmp_path):
    write(tmp_path / "lib", {"work.c": PARTS["work.c"]})
    with pytest.raises(BuildFailed, match="outside its private copy"):
        host.build({"Makefile": f"it:\n\tcd {tmp_path}/lib && $(CC) -c work.c"}, **MAKE)
    assert [path.name for path in (tmp_path / "lib").iterdir()] == ["work.c"]


def test_full_paths_of_sources_do_not_reach_the_program(host, tmp_path):
    files = {
        "src/main.c": plain("puts(__FILE__);"),
        "Makefile": 'it:\n\tcd src && $(CC) -g -o ../it "$(CURDIR)/src/main.c" "$(CURDIR)/more.c"',
        "more.c": "char *more = __FILE__;",
    }
    hashes = set()
    for where in ("one", "deeper/down"):
        host.folder = tmp_path / where
        hashes.add(host.build(files, **MAKE).sha256)
    assert len(hashes) == 1


def test_a_shared_library_of_the_build_runs_in_place_of_the_systems(anywhere):
    recipe = "$(CC) -shared -fPIC -o libz.so.1 -Wl,-soname,libz.so.1 work.c && $(CC) -o it main.c libz.so.1"
    files = PARTS | {"Makefile": f"it:\n\t{recipe}"}
    programs = [anywhere.build(files, defines={"LAB": value}, **MAKE) for value in (1, 2)]
    assert [anywhere.driver.run(each, Request()).output for each in programs] == [b"1", b"2"]
    assert programs[0].sha256 != programs[1].sha256


def test_the_users_shared_library_is_part_of_the_program(host):
    write(host.folder, PARTS)
    by_hand(host, "mkdir lib && gcc -DLAB=4 -shared -fPIC -o lib/libwork.so work.c")
    by_hand(host, "gcc -o ready main.c -Llib -lwork -Wl,-rpath,'$ORIGIN/lib'")
    assert host.run({}, libs=["-Llib", "-lwork"]).output == b"4"
    assert host.run({}, binary="ready").output == b"4"


def test_commands_share_a_shell_and_stop_at_the_first_failure(anywhere):
    write(anywhere.folder, PARTS | {"configure": 'printf "it:\\n\\t$CC -o it ../main.c ../work.c" >Makefile'})
    commands = ["mkdir out", "cd out # a comment", "sh ../configure", "make"]
    assert anywhere.run({}, build=commands, binary="out/it", defines={"LAB": 6}).output == b"6"
    with pytest.raises(BuildFailed, match="exit status 3"):
        anywhere.build({}, build=["(exit 3)", *commands], binary="out/it")


@pytest.mark.emulator
def test_cmake_cross_compiles_whatever_an_earlier_run_left(ppc):
    lists = "cmake_minimum_required(VERSION 3.10)\nproject(it C)\nadd_library(work work.c)\n"
    lists += "add_executable(it main.c)\ntarget_link_libraries(it work)\n"
    files = PARTS | {"CMakeLists.txt": lists, "out/CMakeCache.txt": "CMAKE_C_COMPILER:FILEPATH=/usr/bin/cc\n"}
    commands = [f"{need('cmake')} -B out", "cmake --build out"]
    assert ppc.run(files, build=commands, binary="out/it", defines={"LAB": 8}).output == b"8"


def test_make_says_which_makefiles_it_read(host, tmp_path_factory):
    site = tmp_path_factory.mktemp("site") / "site.mk"
    site.write_text("N = 0\n")
    rules = "m:\n\ttest $(firstword $(MAKEFILE_LIST)) = Makefile\n\t$(CC) -DN=$(N) -o m m.c\n"
    files = {
        "Makefile": f"SITE = {site.parent}\ninclude $(SITE)/site.mk\n{rules}",
        "m.c": "int main() { return N; }",
    }
    assert site in host.build(files, make=[], binary="m").inputs
