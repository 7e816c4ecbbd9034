"""A library that an earlier build made or installed never runs in place of this build's."""

import pytest

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job, Request
from retrobench.harness.model.variant import Variant
from retrobench.targets.builders.local_folder import local_view
from retrobench.targets.unix.builders.libraries import shared_libraries
from tests.support.labs import write
from tests.support.unix import MAKE, PARTS, by_hand, plain

pytestmark = pytest.mark.slow

LINK = "it:\n\t$(CC) -o it main.c -L. -lwork"
SHARED = "libwork.so: work.c\n\t$(CC) -s -shared -fPIC -o $@ work.c\nit: libwork.so\n"
SEVEN = {"defines": {"LAB": 7}, **MAKE}


def test_the_loaders_path_may_name_the_users_folder(anywhere, monkeypatch):
    write(anywhere.folder, PARTS | {"Makefile": SHARED + LINK})
    by_hand(anywhere, "make it")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(anywhere.folder))
    keys = {"make": ["it"], "binary": "it", "defines": {"LAB": 7}}
    assert anywhere.run({}, **keys).output == b"7"
    assert anywhere.run({}, env={"LD_LIBRARY_PATH": str(anywhere.folder)}, **keys).output == b"7"


def test_an_installed_library_runs_only_if_the_variant_asks(anywhere, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    write(anywhere.folder, PARTS | {"Makefile": f"all: it\n{SHARED}{LINK} -Wl,-rpath,{prefix}"})
    by_hand(anywhere, f"make && mv libwork.so {prefix}")
    program = anywhere.build({}, flags=["-Wl,--enable-new-dtags"], **SEVEN)
    assert anywhere.driver.run(program, Request()).output == b"7"
    assert program.flags.endswith("(make)")
    assert anywhere.run({}, env={"LD_LIBRARY_PATH": str(prefix)}, **SEVEN).output == b"0"
    with pytest.raises(BuildFailed, match="enable-new-dtags"):
        anywhere.build({}, flags=["-Wl,--disable-new-dtags"], **SEVEN)


def test_a_librarys_own_search_path_is_followed(host):
    write(host.folder, PARTS | {"outer.c": "int inner(void); int work(void) { return inner(); }"})
    by_hand(host, "mkdir -p lib/more && gcc -shared -fPIC -DLAB=4 -Dwork=inner -o lib/more/libin.so work.c")
    by_hand(host, "gcc -shared -fPIC -o lib/libwork.so outer.c -Llib/more -lin -Wl,-rpath,'$ORIGIN/more'")
    assert host.run({}, libs=["-Llib", "-lwork"]).output == b"4"


@pytest.mark.parametrize(
    ("compiler", "rules"),
    [
        ("gcc", ""),
        ("g++", ""),
        ("gcc", "it: libwork.a\nlibwork.a: work.o\n\tar rc $@ $^\nclean:\n\trm *.so"),
        ("gcc", "it: libwork.so\nlibwork.so:\n\tabsent-cc -shared -o $@ work.c"),
    ],
)
def test_a_stripped_library_of_these_sources_is_never_linked(anywhere, compiler, rules):
    write(anywhere.folder, PARTS | {"Makefile": f"{LINK.replace('$(CC)', compiler)}\n{rules}"})
    by_hand(anywhere, f"{compiler} -s -shared -fPIC -o libwork.so work.c")
    with pytest.raises(BuildFailed, match="an earlier build made"):
        anywhere.build({}, **SEVEN)


def test_nor_is_one_behind_a_link(anywhere):
    write(anywhere.folder, PARTS | {"Makefile": LINK})
    by_hand(anywhere, "gcc -shared -fPIC -o libwork.so.1.0 work.c && ln -s libwork.so.1.0 libwork.so")
    with pytest.raises(BuildFailed, match="an earlier build made"):
        anywhere.build({}, **SEVEN)


def test_a_stripped_library_of_other_sources_is_kept_and_named(anywhere):
    main = plain('printf("%d", twice());', "int work(void);\nint twice(void) { return 2 * work(); }")
    write(anywhere.folder, PARTS | {"main.c": main, "Makefile": LINK})
    by_hand(anywhere, "gcc -s -shared -fPIC -DLAB=4 -o libwork.so work.c && rm work.c")
    assert anywhere.build({}, **MAKE).flags == "gcc -O2 (make; with ready-built libwork.so)"


def test_on_aix_the_users_shared_library_is_refused_since_it_cannot_be_shipped(tmp_path):
    job = Job(write(tmp_path, {"lib/libz.a": "z"}), Variant(sources=["main.c"]))
    static, links = b"\x01\xdf\0libc.a\0shr.o\0", [("", ["main.o", "-Llib", "-lz"])]
    with local_view(job) as folder:
        assert shared_libraries(static, job, links, folder) == {}
        with pytest.raises(BuildFailed, match=r"own libz\.a in place of yours"):
            shared_libraries(static + b"\0libz.a\0libz.so.1\0", job, links, folder)


def test_nor_does_an_earlier_file_with_the_name_that_the_program_asks_for(host):
    shared = "$(CC) -shared -fPIC -Wl,-soname,libwork.so.1 -o libwork.so work.c"
    write(host.folder, PARTS | {"Makefile": f"it:\n\t{shared}\n\t$(CC) -o it main.c -L. -lwork"})
    by_hand(host, "make && mv libwork.so libwork.so.1")
    assert host.run({}, **SEVEN).output == b"7"


def test_assembly_that_clean_removes_is_no_source(host):
    rules = "it: work.o\n\t$(CC) -o it main.c $<\n%.o: %.s\n\t$(CC) -c $<\nclean:\n\trm *.s"
    write(host.folder, PARTS | {"Makefile": rules})
    by_hand(host, "gcc -S work.c")
    assert host.run({}, **SEVEN).output == b"7"
