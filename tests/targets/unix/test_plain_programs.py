"""Programs with their own main: from sources, from a Makefile, and ready-built."""

import pytest

from retrobench.harness.errors import BuildFailed, Crashed, TimedOut
from retrobench.targets.unix import executable
from tests.support.labs import processes_with, wait_until, write
from tests.support.tools import need
from tests.support.unix import plain

pytestmark = pytest.mark.emulator

MAKEFILE = """CC = cc
CFLAGS = -O0 -Iinclude -DFROM_MAKE=1
out/tool: main.o
\tmkdir -p out
\t$(CC) -o $@ main.o
"""
PROJECT = {
    "Makefile": MAKEFILE,
    "include/value.h": "#define VALUE 2\n",
    "main.c": plain('printf("%d %d %d %d", FROM_MAKE, VALUE, FROM_LAB, __OPTIMIZE__);', "#include <value.h>"),
    "main.o": "left by an earlier make",
    "out/tool": "left by an earlier make",
}


def test_arguments_files_input_and_the_maths_library(either):
    body = """int c; FILE *file = fopen("data/deep/one.txt", "r"), *other = fopen("../two.txt", "r");
    printf("%s|%s|%c%c|%.0f|", argv[1], argv[2], getc(file), getc(other), root(argc * 27));
    while ((c = getchar()) != EOF) putchar(c);
    fputs("aside", stderr);"""
    files = {
        "main.c": plain(body, "double root(double);"),
        "lib/root.c": "#include <math.h>\ndouble root(double x) { return sqrt(x); }",
        "data/deep/one.txt": "1",
        "../two.txt": "2",
    }
    keys = {"sources": ["main.c", "lib/root.c"], "args": ["a b; $c", ""], "files": ["data", "../two.txt"]}
    sample = either.run(files, b"\0\xffin", repeats=3, **keys)
    assert (sample.output, sample.ops) == (b"a b; $c||12|9|\0\xffin", None)
    assert "aside" in sample.log


def test_each_repeat_is_a_whole_process_and_is_timed(host):
    spin = plain('while (clock() < CLOCKS_PER_SEC / 500) {} fputs("ran ", stderr);', "#include <time.h>")
    sample = host.run(spin, repeats=4)
    assert sample.log == "ran ran ran ran"
    assert sample.seconds >= 0.008


def test_a_program_with_its_own_bench_h_is_plain(host):
    assert (
        host.run({"main.c": plain("puts(OWN);", '#include "bench.h"'), "bench.h": '#define OWN "x"'}).output
        == b"x\n"
    )


@pytest.mark.parametrize(
    ("end", "words"),
    [("return 3;", "exit status 3"), ("return 142;", "exit status 142"), ("abort();", "SIGABRT")],
)
def test_a_failure_keeps_its_output(either, end, words):
    with pytest.raises(Crashed, match=words) as failure:
        either.run(plain(f'puts("so far"); fflush(stdout); {end}'))
    assert failure.value.output == b"so far\n"


def test_a_hang_leaves_no_process(either, tmp_path):
    with pytest.raises(TimedOut):
        either.run(
            plain("signal(SIGALRM, SIG_IGN); fork(); for (;;) pause();"), timeout=0.5, args=[str(tmp_path)]
        )
    wait_until(lambda: not processes_with(str(tmp_path)))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_make_gets_the_compiler_and_flags_in_a_private_copy(either, newline):
    need("make")
    files = {name: text.replace("\n", newline) for name, text in PROJECT.items()}
    keys = {"make": ["out/tool"], "binary": "out/tool", "defines": {"FROM_LAB": 3}}
    assert either.run(files, **keys).output == b"1 2 3 1"
    assert either.build(files, **keys).flags.endswith("-DFROM_LAB=3 (make out/tool; in place of its -O0)")
    assert (either.folder / "main.o").read_text() == PROJECT["main.o"]


def test_make_failures_are_explained(host):
    need("make")
    write(host.folder, PROJECT)
    (host.folder / "loop").symlink_to(".")
    with pytest.raises(BuildFailed, match="FROM_LAB"):
        host.build({}, make=[], binary="out/tool")
    with pytest.raises(BuildFailed, match="left no other"):
        host.build({}, make=[], binary="other", defines={"FROM_LAB": 3})


def test_a_ready_built_binary_is_shipped_as_it_is(either):
    built = either.build(plain('puts("ready");'))
    assert either.run({"tool": built.binary}, binary="tool").output == b"ready\n"
    assert either.build({}, binary="tool").sha256 == built.sha256


def test_a_binary_for_another_machine_says_so(either):
    with pytest.raises(Crashed, match=r"built for this machine|Exec format|Invalid ELF"):
        either.run({"tool": b"\x7fELF" + bytes(200)}, binary="tool")


def test_a_program_for_another_processor_is_never_started(host, ppc):
    foreign = ppc.build(plain("")).binary
    assert not executable.is_foreign(foreign, foreign)
    with pytest.raises(Crashed, match="not built for this machine's processor"):
        host.run({"tool": foreign}, binary="tool")


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ('fopen("data", "r"); perror("data");', "name a data file that it opens in files"),
        ('puts("all done");', "have main return 0"),
        ('puts("malloc failed");', "out of memory"),
        ("", "lab exec"),
    ],
)
def test_a_failing_exit_status_comes_with_the_next_step(host, body, advice):
    with pytest.raises(Crashed, match=advice) as failure:
        host.run(plain(f"{body} return 1;"))
    assert ("return 0" in str(failure.value)) == ("return 0" in advice)


def test_a_c89_main_with_no_return_is_told_of_a_flag_that_works(host):
    source = '#include <stdio.h>\nint main(void) { fputs("done", stderr); fprintf(stderr, "%d", 12345); }'
    with pytest.raises(Crashed, match="-std=gnu99"):
        host.run(source, flags=["-O0", "-std=gnu89"])
    host.run(source, flags=["-O0", "-std=gnu99"])


def test_a_missing_loader_is_named(host):
    with pytest.raises(Crashed, match=r"needs the loader /lib/ld-none\.so.*-static"):
        host.run(plain(""), flags=["-Wl,--dynamic-linker=/lib/ld-none.so"])


def test_every_target_gives_the_same_environment(either, monkeypatch):
    monkeypatch.setenv("LANG", "de_DE.UTF-8")
    source = plain("char **each; for (each = environ; *each; each++) puts(*each);", "extern char **environ;")
    assert sorted(either.run(source).output.split()) == [b"PATH=/usr/bin:/bin", b"TZ=UTC0"]
    assert b"THREADS=2 $x\n" in either.run(source, env={"THREADS": "2 $x"}).output
