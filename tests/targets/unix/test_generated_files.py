"""What an earlier build generated is made again, and the user's own edits are never lost."""

import os
import re

import pytest

from retrobench.harness.errors import BuildFailed
from tests.support.labs import write
from tests.support.tools import need
from tests.support.unix import by_hand, plain, script

pytestmark = pytest.mark.slow

SHOWS_V = plain('printf("%d", V);', '#include "v.h"')
STALE = {"main.c": SHOWS_V, "v.in": "", "v.h": "#define V 1\n"}
RULES = "it: v.h\n\t$(CC) -o it main.c\n"
GENERATE = '\techo "#define V $(V)" >$@\n'
CLEAN = "clean:\n\trm -f it *.h\n"
MAKE = {"make": ["V=2"], "binary": "it"}


@pytest.mark.parametrize(
    "rule",
    [
        "v.h:",
        "v.h:: v.in",
        "%.h: %.in",
        ".SUFFIXES: .in .h\n.in.h:",
        "$(patsubst %.in,%.h,$(wildcard *.in)): %.h: %.in",
        "$(shell ls *.in | sed s/in/h/):",
        "MAKEFLAGS = -r\nv.h:",
    ],
)
@pytest.mark.parametrize("clean", [CLEAN, ""])
def test_a_generated_file_is_never_used_however_its_rule_is_written(host, rule, clean):
    files = STALE | {"Makefile": f"{RULES}include mk/rules\n{clean}", "mk/rules": f"{rule}\n{GENERATE}"}
    if clean:
        assert host.run(files, **MAKE).output == b"2"
    else:
        with pytest.raises(BuildFailed, match=r"v\.h is not what this build generates"):
            host.build(files, **MAKE)
        assert host.run({"v.h": "#define V 2\n"}, **MAKE).output == b"2"


@pytest.mark.parametrize(
    "makefile",
    [
        f"{RULES}v.h: v.in\n{GENERATE}",
        'it:\n\ttest -f v.h || echo "#define V $(V)" >v.h\n\t$(CC) -o it main.c\n',
        f'{RULES}v.h: always\n\techo "#define V $(V)" >>w.h; head -1 w.h >v.h\nalways:\n',
    ],
)
@pytest.mark.parametrize("tracked", [True, False])
def test_what_clean_would_remove_is_generated_again(anywhere, makefile, tracked):
    clean = "clean:\n\trm -f $(patsubst %.in,%.h,v.in w.in) && $(MAKE) -C sub clean\n"
    write(anywhere.folder, STALE | {"w.h": STALE["v.h"], "Makefile": makefile + clean})
    if tracked:
        by_hand(anywhere, "git init && git add .")
    assert anywhere.run({}, **MAKE).output == b"2"
    assert (anywhere.folder / "v.h").read_text() == STALE["v.h"]


@pytest.mark.parametrize("command", ["make -C gen V=2", "cd gen && gmake V=2", "{make} -C gen V=2"])
def test_every_make_of_a_build_is_asked(host, command):
    files = {"main.c": SHOWS_V, "gen/v.h": STALE["v.h"], "gen/Makefile": f"v.h:\n{GENERATE}{CLEAN}"}
    commands = [f"({command.format(make=need('make'))})", "$CC -Igen -o it main.c"]
    assert host.run(files, build=commands, binary="it").output == b"2"


def test_a_make_that_is_not_gnus_leaves_no_stale_file_either(anywhere, tmp_path, monkeypatch):
    """The lab's own question goes to this machine's make, which is told from the build's by -p."""
    choice = f'[ "$1" = -p ] || [ "$1" = -nk ] && exec {need("make")} "$@"\nexec {need("bmake")} "$@"'
    (tmp_path / "bin").mkdir()
    script(tmp_path / "bin/make", choice)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    makefile = f"CC = /usr/bin/gcc\n{RULES}v.h: v.in\n{GENERATE}"
    with pytest.raises(BuildFailed, match=r"v\.h is not what this build generates"):
        anywhere.build(STALE | {"Makefile": makefile}, **MAKE)
    assert anywhere.run({"Makefile": makefile + CLEAN}, **MAKE).output == b"2"


def test_an_included_makefile_is_generated_again(anywhere):
    makefile = "include flags.mk\nit:\n\t$(CC) $(F) -o it main.c\nflags.mk:\n\techo F=-DV=$(V) >$@\n"
    files = {"Makefile": f"{makefile}clean:\n\trm flags.mk", "flags.mk": "F=-DV=1\n", "v.h": ""}
    assert anywhere.run(STALE | files, **MAKE).output == b"2"


def test_a_folder_that_a_recipe_fills_is_generated_again(anywhere):
    makefile = 'it: gen\n\t$(CC) -Igen -o it main.c\ngen:\n\tinstall -d gen; echo "#define V $(V)" >gen/v.h\n'
    files = {"main.c": SHOWS_V, "gen/v.h": STALE["v.h"], "Makefile": f"{makefile}clean:\n\trm -r gen"}
    assert anywhere.run(files, **MAKE).output == b"2"


def test_a_file_whose_generator_is_not_installed_stays_and_no_other(anywhere):
    makefile = f"it: w.h v.h\n\t$(CC) -o it main.c\nv.h:\n{GENERATE}w.h:\n\tabsent\n{CLEAN}"
    files = {"Makefile": makefile, "w.h": "#define W 5\n", "mesh.obj": "v 0 0 0"}
    files["main.c"] = plain('printf("%d %d", V, W);', '#include "v.h"\n#include "w.h"')
    assert anywhere.run(STALE | files, **MAKE).output == b"2 5"


def test_a_broken_generator_fails_the_build(anywhere):
    with pytest.raises(BuildFailed, match=r"without what an earlier build made: v\.h"):
        anywhere.build(STALE | {"Makefile": f"{RULES}v.h:\n\tfalse"}, **MAKE)
    assert anywhere.run({}, make=["-o", "v.h"], binary="it").output == b"1"


@pytest.mark.parametrize(
    "rule",
    [
        "v.h: v.in\n\ttouch $@",
        "%:\n\t@:",
        "%:\n\t$(MAKE) -C src $@",
        "v.h: ;",
        "clean:\n\tcd x; rm *.h",
        "clean:\n\trm it # of v.h",
        "clean:\n\trm -r ./$(shell uname)",
    ],
)
def test_a_rule_that_generates_nothing_leaves_a_source_alone(host, rule):
    assert host.run(STALE | {"Makefile": RULES + rule}, **MAKE).output == b"1"


def test_a_file_is_generated_again_by_a_newer_ready_built_generator(host):
    write(host.folder, STALE | {"gen.c": plain('puts("#define V 2");')})
    os.utime(host.folder / "v.h", (0, 10**9))
    by_hand(host, "gcc -o tool gen.c && rm gen.c && git init && git add v.h")
    assert host.run({"Makefile": f"{RULES}v.h: tool\n\t./tool >v.h"}, **MAKE).output == b"2"


def test_nothing_in_an_earlier_cmakes_folder_is_used(host):
    files = {"out/CMakeCache.txt": "", "out/v.h": STALE["v.h"], "main.c": SHOWS_V}
    commands = ['test -f out/v.h || echo "#define V 2" >out/v.h', "$CC -Iout -o it main.c"]
    assert host.run(files, build=commands, binary="it").output == b"2"


def test_a_goal_outside_the_copy_is_refused(host, tmp_path_factory):
    kept = write(tmp_path_factory.mktemp("kept"), {"v.h": STALE["v.h"]})
    makefile = f"it: {kept}/v.h\n\t$(CC) -I{kept} -o it main.c\n{kept}/v.h:\n{GENERATE}"
    with pytest.raises(BuildFailed, match="outside its private copy"):
        host.build({"main.c": SHOWS_V, "Makefile": makefile}, **MAKE)


@pytest.mark.parametrize(
    ("compiler", "product", "flags"),
    [("gcc", "v.h.gch", []), ("gcc", "first/v.h.gch", []), ("clang", "v.h.pch", ["-include", "v.h"])],
)
def test_an_old_precompiled_header_is_never_used(host, compiler, product, flags):
    write(host.folder, {"v.h": "#define V 1\n", "first/none": ""})
    by_hand(host, f"{compiler} -O2 -x c-header v.h -o {product}")
    files = {"v.h": "#define V 2\n", "main.c": "#include <v.h>\n" + plain('printf("%d", V);')}
    assert host.using(cc=need(compiler)).run(files, flags=["-Ifirst", *flags]).output == b"2"


@pytest.mark.parametrize("rule", ["v.h: v.in", "v.h:"])
def test_a_generated_file_that_may_have_been_edited_is_never_replaced_quietly(anywhere, rule):
    files = STALE | {"v.in": "#define V 1\n", "v.h": "#define V 2\n"}
    with pytest.raises(BuildFailed, match=r"v\.h is not what this build generates"):
        anywhere.build(files | {"Makefile": f"{RULES}{rule}\n\tcp v.in v.h"}, **MAKE)
    assert anywhere.run({}, make=["-o", "v.h"], binary="it").output == b"2"


def test_an_edit_to_a_file_that_make_would_tidy_away_is_noticed_too(host):
    files = {"main.in": plain('puts("1");'), "main.c": plain('puts("2");')}
    with pytest.raises(BuildFailed, match=r"main\.c is not what this build generates"):
        host.build(files | {"Makefile": "it: main.o\n\t$(CC) -o it $^\n%.c: %.in\n\tcp $< $@"}, **MAKE)


@pytest.mark.parametrize(("newer", "output"), [("value", b"2"), ("value.h", b"1")])
def test_file_times_decide_whether_a_tracked_file_is_generated_again(anywhere, newer, output):
    makefile = 'it: value.h\n\t$(CC) -o it main.c\nvalue.h: value\n\techo "#define V `cat value`" >$@'
    files = {"Makefile": makefile, "value": "2", "value.h": "#define V 1\n"}
    write(anywhere.folder, files | {"main.c": plain('printf("%d", V);', '#include "value.h"')})
    for name in ("value", "value.h"):
        os.utime(anywhere.folder / name, (0, 10**9 + (name == newer)))
    by_hand(anywhere, "git init && git add value.h")
    assert anywhere.run({}, make=[], binary="it").output == output


def test_a_generated_header_is_never_read_by_its_full_path(host):
    makefile = f"it: v.h\n\t$(CC) '-I{host.folder}' -o it main.c\nv.h:\n{GENERATE}{CLEAN}"
    files = STALE | {"Makefile": makefile, "main.c": SHOWS_V.replace('"v.h"', "<v.h>")}
    with pytest.raises(BuildFailed, match=r"v\.h, which an earlier build made"):
        host.build(files, **MAKE)


@pytest.mark.parametrize("then", ["true", "git init && git add ."])
def test_assembly_that_was_compiled_and_then_tuned_by_hand_is_never_replaced_quietly(host, then):
    write(host.folder, {"main.c": plain('puts("plain");')})
    by_hand(host, f"gcc -S main.c && sed -i s/plain/tuned/ main.s && {then}")
    makefile = "it: main.s\n\t$(CC) -o it main.s\n%.s: %.c\n\t$(CC) -S $<"
    with pytest.raises(BuildFailed, match=r"main\.s is not what this build generates"):
        host.build({"Makefile": makefile}, make=[], binary="it")
    assert host.run({}, make=["-o", "main.s"], binary="it").output == b"tuned\n"


def test_a_script_is_tried_without_the_files_that_git_ignores(anywhere):
    files = {".gitignore": "*.h\n", "site.h": "#define SITE 5\n"}
    files["main.c"] = plain('printf("%d %d", V, SITE);', '#include "v.h"\n#include "site.h"')
    write(anywhere.folder, STALE | files)
    by_hand(anywhere, "git init")
    keys = {"build": ["test -f v.h || echo '#define V 2' >v.h", "$CC -o it main.c"], "binary": "it"}
    with pytest.raises(BuildFailed, match=r"v\.h is not what this build generates"):
        anywhere.build({}, **keys)
    assert anywhere.run({"v.h": "#define V 2\n"}, **keys).output == b"2 5"


def test_an_edit_to_generated_data_is_never_lost_either(host):
    makefile = "it: font.bin\n\t$(CC) -o it main.c\nfont.bin:\n\tprintf '\\1' >$@"
    write(host.folder, {"Makefile": makefile, "font.bin": "\2", "main.c": plain('system("cat font.bin");')})
    by_hand(host, "git init && git add .")
    with pytest.raises(BuildFailed, match=r"font\.bin is not what this build generates"):
        host.build({}, files=["font.bin"], **MAKE)
    assert host.run({}, files=["font.bin"], make=["-o", "font.bin"], binary="it").output == b"\2"


def test_a_configure_that_is_skipped_leaves_no_old_header(anywhere):
    write(anywhere.folder, STALE | {".gitignore": "v.h\n", "Makefile": RULES})
    by_hand(anywhere, "git init")
    with pytest.raises(BuildFailed, match=r"v\.h is not what this build generates"):
        anywhere.build({}, build=["test -f v.h || echo '#define V 2' >v.h", "make"], binary="it")


@pytest.mark.parametrize("recipe", ["echo new >$@", "cp -p source $@", "ln -s source $@"])
def test_data_that_the_build_makes_is_shipped_however_it_is_written(anywhere, recipe):
    makefile = f"it: data.in\n\t$(CC) -o it main.c\ndata.in:\n\t{recipe}\nclean:\n\trm data.in"
    files = {"Makefile": makefile, "source": "new\n", "data.in": "old\n"}
    files["main.c"] = plain('system("cat data.in");')
    assert anywhere.run(files, files=["data.in"], **MAKE).output == b"new\n"


@pytest.mark.parametrize(("name", "files"), [("$(wildcard libk.so)", []), ("", ["libk.so"])])
def test_a_library_that_only_an_earlier_build_made_is_refused_unless_it_is_kept(anywhere, name, files):
    write(anywhere.folder, STALE | {"k.c": "int k;", "Makefile": f"it:\n\t$(CC) -o it main.c {name}"})
    by_hand(anywhere, "gcc -shared -fPIC -o libk.so k.c")
    with pytest.raises(BuildFailed, match=r"libk\.so is used, but an earlier build made it"):
        anywhere.build({}, files=files, **MAKE)
    assert anywhere.run({}, files=files, make=["-o", "libk.so"], binary="it").output == b"1"


def test_nor_does_one_that_only_distclean_knows_of(host):
    makefile = "it:\n\ttest -f v.h || echo '#define V 2' >v.h\n\t$(CC) -o it main.c\ndistclean:\n\trm v.h"
    with pytest.raises(BuildFailed, match=r"v\.h is not what this build generates"):
        host.build(STALE | {"Makefile": makefile}, **MAKE)


def test_settings_that_clean_would_remove_are_never_dropped_quietly(anywhere):
    makefile = "-include tuned.mk\nit:\n\t$(CC) -DV=$(V)$(W) -o it main.c\nclean:\n\trm tuned.mk"
    files = STALE | {"Makefile": makefile, "tuned.mk": "W = 5\n", "v.h": ""}
    assert anywhere.run(files, **MAKE).output == b"25"


def test_the_way_to_keep_an_edit_works_from_the_outermost_make(host):
    files = {"top/Makefile": "it:\n\t$(MAKE) -C ../gen\n\t$(CC) -I../gen -o it ../main.c", "main.c": SHOWS_V}
    files |= {"gen/Makefile": f"v.h:\n{GENERATE}", "gen/v.h": STALE["v.h"]}
    with pytest.raises(BuildFailed) as caught:
        host.build(files, make=["-C", "top"], binary="top/it")
    remedy = re.search(r'add "(-o)", "(.*)" to make', str(caught.value)).groups()
    assert host.run({}, make=["-C", "top", *remedy], binary="top/it").output == b"1"


@pytest.mark.parametrize(("link", "to", "include"), [("v.h", "$(V)/v.h", "."), ("arch", "$(V)", "arch")])
def test_a_generated_link_is_made_again(anywhere, link, to, include):
    makefile = f"V = 1\nit: {link}\n\t$(CC) -I{include} -o it main.c\n{link}:\n\tln -s {to} $@\n"
    files = {"main.c": SHOWS_V, "1/v.h": "#define V 1\n", "2/v.h": "#define V 2\n"}
    write(anywhere.folder, files | {"Makefile": f"{makefile}clean:\n\trm {link}"})
    by_hand(anywhere, "make")
    assert anywhere.run({}, **MAKE).output == b"2"


def test_a_generated_makefile_of_another_folder_is_made_again(host):
    makefile = "all: s/Makefile\n\t$(MAKE) -C s\ns/Makefile:\n\tsed s/@/$(V)/ s/rules >$@\n"
    files = {"Makefile": f"{makefile}clean:\n\tcd s && rm Makefile", "s/main.c": SHOWS_V, "s/v.h": ""}
    write(host.folder, files | {"s/rules": "it:\n\t$(CC) -DV=@ -o it main.c"})
    by_hand(host, "make V=1")
    assert host.run({}, make=["V=2"], binary="s/it").output == b"2"


def test_a_folder_of_sources_that_shares_a_goals_name_stays(host):
    makefile = "it: lib\n\t$(CC) -Ilib -o it main.c\nlib:\n\t$(MAKE) -C lib"
    assert host.run({"main.c": SHOWS_V, "lib/v.h": STALE["v.h"], "Makefile": makefile}, **MAKE).output == b"1"


@pytest.mark.parametrize(
    ("rule", "keys"),
    [
        (f"v.h:\n{GENERATE}", MAKE),
        ('LINE := define V $(V)\nv.h:\n\techo "#$(LINE)" >$@', MAKE),
        ("v.h:\n\t$(CC) -o gen gen.c && ./gen >$@", {"make": [], "binary": "it", "defines": {"N": 2}}),
        ("v.h:\n\t$(CC) -o gen gen.c && ./gen >$@", {"make": [], "binary": "it", "flags": ["-DN=2"]}),
        (f"v.h:\n{GENERATE}", {"build": ["export V=2", "make"], "binary": "it"}),
        (f"include set\nv.h:\n{GENERATE}", {"build": ["echo --V=2 | tr -d - >set", "make"], "binary": "it"}),
    ],
)
def test_a_tracked_file_is_not_trusted_if_the_variant_steers_its_recipe(host, rule, keys):
    write(host.folder, STALE | {"Makefile": RULES + rule, "gen.c": plain('printf("#define V %d", N);')})
    by_hand(host, "git init && git add .")
    with pytest.raises(BuildFailed, match=r"v\.h is not what this build generates"):
        host.build({}, **keys)


def test_nor_is_one_whose_generator_is_not_installed(host):
    with pytest.raises(BuildFailed, match=r"without what an earlier build made: v\.h"):
        host.build(STALE | {"Makefile": f"{RULES}v.h:\n\tabsent $(V) >$@\n{CLEAN}"}, **MAKE)


def test_nor_one_that_a_recipe_writes_only_if_it_is_absent(host):
    makefile = 'it:\n\ttest -f v.h || echo "#define V $(V)" >v.h\n\t$(CC) -o it main.c'
    with pytest.raises(BuildFailed, match=r"v\.h is not what this build generates"):
        host.build(STALE | {"Makefile": makefile}, **MAKE)


def test_a_source_that_git_ignores_does_not_shield_a_stale_file(host):
    write(host.folder, STALE | {".gitignore": "v.*\n"})
    by_hand(host, "git init")
    commands = ["cat v.in", "test -f v.h || echo '#define V 2' >v.h", "$CC -o it main.c"]
    with pytest.raises(BuildFailed, match=r"v\.h is not what this build generates"):
        host.build({}, build=commands, binary="it")
