"""Projects that build themselves: with a Makefile, configure or CMake."""

import pytest

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Request
from tests.support.labs import write
from tests.support.tools import need
from tests.support.unix import MAKE, PARTS, by_hand, plain

pytestmark = pytest.mark.slow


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
        ("$(CC) -c main.c work.c && {gcc} -o it *.o && strip it", "it is not a file that"),
        ("cp /bin/true it", "never called"),
    ],
)
def test_a_build_that_goes_round_the_toolchain_is_refused(host, recipe, cause):
    makefile = "it:\n\t" + recipe.format(gcc=need("gcc"), clang=need("clang"))
    with pytest.raises(BuildFailed, match=cause):
        host.build(PARTS | {"Makefile": makefile}, **MAKE)


@pytest.mark.emulator
def test_a_generator_is_built_for_this_machine_with_the_same_macros(ppc):
    files = {
        "gen.c": plain('printf("int work(void) { return %d; }", LAB);'),
        "Makefile": "it:\n\tgcc -o gen gen.c && ./gen >made.c\n\t$(CC) -o it main.c made.c",
    }
    assert ppc.run(PARTS | files, defines={"LAB": 5}, **MAKE).output == b"5"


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


def test_data_that_the_build_makes_is_the_builds(anywhere):
    files = {
        "main.c": plain('system("cat table new/table");'),
        "table": "stale",
        "Makefile": "it:\n\t$(CC) -o it main.c; mkdir new; echo 1 >table; echo 2 >new/table",
    }
    assert anywhere.run(files, files=["table", "new"], **MAKE).output == b"1\n2\n"


def test_a_library_without_sources_is_kept(anywhere):
    write(anywhere.folder, PARTS | {"Makefile": "it:\n\t$(CC) -o it main.c -L. -lwork", "notes": ""})
    by_hand(anywhere, "gcc -DLAB=4 -c work.c && ar rc libwork.a work.o && rm work.?")
    program = anywhere.build({}, **MAKE)
    assert anywhere.driver.run(program, Request()).output == b"4"
    assert program.flags == "gcc -O2 (make; with ready-built libwork.a)"
    assert {"Makefile", "main.c", "libwork.a"} <= {path.name for path in program.inputs}


@pytest.mark.parametrize("name", [".config", ".config.local", "../config.mk"])
def test_optional_settings_are_read(anywhere, name):
    makefile = f"-include {name.replace('.local', '*')}\nV ?= 1\nit:\n\t$(CC) -DLAB=$(V) -o it main.c work.c"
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
        monkeypatch.setattr("retrobench.targets.builders.local_folder._keeps_access_times", lambda _: False)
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
    with pytest.raises(BuildFailed, match="outside its private copy"):
        host.build({}, **MAKE)
    by_hand(host, "ar rc libwork.a work.o")
    with pytest.raises(BuildFailed, match="an earlier build made"):
        host.build({"Makefile": makefile.replace("work.o", "libwork.a")}, **MAKE)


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


@pytest.mark.parametrize(
    "commands",
    [
        ["$CC -o it main.c work.c", "$CC -DLAB=} -o it main.c work.c 2>&1 | cat"],
        ["$CC -c work.c", "$CC -DLAB=} -c work.c; $CC -o it main.c work.o"],
    ],
)
def test_a_hidden_failure_never_leaves_an_earlier_steps_product(anywhere, commands):
    with pytest.raises(BuildFailed) as caught:
        anywhere.build(PARTS, build=commands, binary="it")
    assert "expected expression" in caught.value.log


def test_a_build_may_fall_back_on_another_command(anywhere):
    command = "$CC -DLAB=} -o it main.c work.c || $CC -o it main.c work.c; $CC -o /dev/null absent.c || :"
    assert anywhere.run(PARTS, build=[command], binary="it").output == b"0"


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


def test_the_systems_library_never_stands_in_for_one_that_an_earlier_build_made(anywhere):
    files = {"main.c": plain('printf("%g", cbrt(argc));', "double cbrt(double);")}
    files |= {"lib/cbrt.c": "double cbrt(double x) { return 9; }"}
    write(anywhere.folder, files | {"Makefile": "it:\n\t$(CC) -o it main.c -Llib -lm"})
    by_hand(anywhere, "cd lib && gcc -c cbrt.c && ar rc libm.a cbrt.o")
    with pytest.raises(BuildFailed, match=r"libm\.a is used, but an earlier build made it"):
        anywhere.build({}, **MAKE)


def test_optional_sources_by_a_computed_path_are_built(anywhere):
    makefile = "it:\n\t$(CC) -o it main.c $(wildcard $(dir $(CURDIR))extras/*.c)"
    write(anywhere.folder.parent, {"lab.toml": "", "extras/two.c": "int work(void) { return 2; }"})
    anywhere.folder = anywhere.folder.with_name("it")
    main = PARTS["main.c"] + "__attribute__((weak)) int work(void) { return 1; }"
    assert anywhere.run({"main.c": main, "Makefile": makefile}, **MAKE).output == b"2"


def test_what_make_prints_is_as_it_would_be_by_hand(anywhere):
    makefile = """it:
\ttest "`$(MAKE) -s say`" = 5 && make --version | head -1 | grep '^GNU Make'
\t$(CC) -DLAB=`make -s say` -o it main.c work.c
say:
\tprintf 5"""
    assert anywhere.run(PARTS | {"Makefile": makefile}, **MAKE).output == b"5"


def test_the_log_of_a_failed_make_holds_no_environment(host, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    with pytest.raises(BuildFailed) as caught:
        host.build({"Makefile": "it:\n\tfalse"}, build=[f"make || {need('make')}"], binary="it")
    assert "Error 1" in caught.value.log
    assert "hunter2" not in caught.value.log


@pytest.mark.emulator
def test_autoconfs_configure_cross_compiles_as_it_is(ppc):
    setup = "AC_INIT(it, 1)\nAC_PROG_CC\nAC_CHECK_SIZEOF(long)\nAC_CONFIG_FILES(Makefile)\nAC_OUTPUT\n"
    files = {"configure.ac": setup, "Makefile.in": "it:\n\t@CC@ @DEFS@ -o it main.c\n"}
    write(ppc.folder, files | {"main.c": plain('printf("%d", SIZEOF_LONG);')})
    by_hand(ppc, need("autoconf"))
    assert ppc.run({}, build=["./configure", "make"], binary="it").output == b"4"


@pytest.mark.parametrize("folder", [".", "../second"])
def test_git_in_a_build_has_a_repository_of_its_own(host, folder):
    commit = "git add . && git -c user.name=a -c user.email=a@b commit -m"
    write(host.folder, {"main.c": plain('puts("old");')})
    by_hand(host, f"git init && {commit} old && git tag v1 && sed -i s/old/new/ main.c && {commit} new")
    by_hand(host, "git worktree add ../second")
    top, host.folder = host.folder.parent, host.folder / folder
    before = state_of(top)
    assert host.run({}, build=["git checkout -f v1", "$CC -o it main.c"], binary="it").output == b"old\n"
    assert state_of(top) == before


def test_git_finds_the_top_of_the_checkout(anywhere):
    makefile = "it:\n\t$(CC) -include '$(shell git rev-parse --show-toplevel)/inc/v.h' -o it main.c work.c"
    write(anywhere.folder, {"inc/v.h": "#define LAB 2\n"})
    by_hand(anywhere, "git init")
    anywhere.folder /= "it"
    assert anywhere.run(PARTS | {"Makefile": makefile}, **MAKE).output == b"2"


@pytest.mark.parametrize(
    ("link", "keys"),
    [
        ("-Lslow -lwork -Wl,-rpath,fast", {}),
        ("-Lslow -lwork -Wl,-rpath,'$ORIGIN/fast'", {}),
        ("-Lslow -lwork", {"env": {"LD_LIBRARY_PATH": "fast"}}),
        ("-Lslow -lwork", {"libs": ["-Lfast"]}),
        ("-Lfast -lwork", {}),
    ],
)
def test_the_shared_library_is_the_one_that_the_loader_would_take(host, link, keys):
    commands = ["mkdir slow fast", "$CC -shared -fPIC -DLAB=1 -o slow/libwork.so work.c"]
    commands += ["$CC -o slow/it main.c -Lslow -lwork", "$CC -shared -fPIC -DLAB=2 -o fast/libwork.so work.c"]
    assert host.run(PARTS, build=[*commands, f"$CC -o it main.c {link}"], binary="it", **keys).output == b"2"


def test_a_date_stamp_is_the_same_in_every_build(host):
    makefile = "it:\n\t$(CC) -DLAB=`date -u +%Y` -o it main.c work.c && date -d @1 && date -r it"
    assert host.run(PARTS | {"Makefile": makefile}, **MAKE).output == b"1970"


@pytest.mark.parametrize("folder", [".", "../data"])
def test_a_compiled_in_path_leads_to_the_shipped_files(anywhere, folder):
    files = {"main.c": plain('putchar(getc(fopen(DATA "/table", "r")));'), f"{folder}/table": "5"}
    files["Makefile"] = f"""it:\n\t$(CC) -DDATA="\\"`cd {folder} && pwd -P`\\"" -o it main.c"""
    assert anywhere.run(files, files=[f"{folder}/table"], **MAKE).output == b"5"


def test_a_library_that_is_linked_by_its_full_path_is_shipped(host):
    recipe = '$(CC) -shared -fPIC -o libwork.so work.c && $(CC) -o it main.c "$(CURDIR)/libwork.so"'
    assert host.run(PARTS | {"Makefile": f"it:\n\t{recipe}"}, defines={"LAB": 7}, **MAKE).output == b"7"


@pytest.mark.parametrize("line", ["-include ../site.$(CPU)", "FLAGS = -I../for-$(CPU)"])
def test_a_neighbour_with_a_computed_name_is_not_done_without(anywhere, line):
    files = {"lab.toml": "", "site.x": "FLAGS = -DLAB=2", "for-x/error.h": "#define LAB 2", "for-x/.key": ""}
    write(anywhere.folder.parent, files)
    anywhere.folder = anywhere.folder.with_name("it")
    makefile = f"CPU = x\n{line}\nit:\n\t$(CC) $(FLAGS) -o it main.c work.c"
    files = PARTS | {"Makefile": makefile, "work.c": "#include <error.h>\n" + PARTS["work.c"]}
    program = anywhere.build(files, **MAKE)
    assert anywhere.driver.run(program, Request()).output == b"2"
    assert ".key" not in {path.name for path in program.inputs}
