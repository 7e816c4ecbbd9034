"""A macro that the lab passes has its effect, or the lab knows that it has none."""

import shlex

import pytest

from retrobench.harness.errors import BuildFailed
from tests.support.tools import need
from tests.support.unix import plain

pytestmark = pytest.mark.slow

HOW = {"sources": {"sources": ["main.c"]}, "make": {"make": [], "binary": "it"}}


def build(machine, top, how="sources", body='printf("%d", N);'):
    files = {
        "main.c": plain(body, top),
        "Makefile": "it:\n\t$(CC) -DN=5 -o it main.c",
        "n.h": "#define N 7\n",
    }
    return machine.build(files, defines={"N": 10}, flags=["-w"], **HOW[how])


@pytest.mark.parametrize("how", HOW)
@pytest.mark.parametrize(
    "top",
    [
        "#define N 1000",
        "#undef N\n#define N 1000",
        '#include "n.h"',
        "#if N > 8\n#undef N\n#define N 8\n#endif",
        "#undef N\nenum { N = 3 };",
        '#pragma push_macro("N")\n#undef N\n#define N 3\nint n = N;\n#pragma pop_macro("N")',
    ],
)
def test_a_source_may_not_override_one(host, top, how):
    with pytest.raises(BuildFailed, match="#ifndef N "):
        build(host, top, how)


def test_nor_one_that_the_variants_flags_define(host):
    with pytest.raises(BuildFailed, match="#ifndef N "):
        host.build(plain("", "#define N 8"), flags=["-DN=16"])


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_a_default_is_no_override(anywhere, cc):
    machine = anywhere.using(cc=need(cc))
    assert not build(
        machine, "#ifndef N\n#define N 1000\n#endif\n#define OWN 1\n#define OWN 2"
    ).unused_defines
    with pytest.raises(BuildFailed, match="#ifndef N "):
        build(machine, "#define N 1000")


@pytest.mark.parametrize("how", HOW)
@pytest.mark.parametrize(
    ("top", "unused"),
    [
        ("#ifndef N\n#define N 1\n#endif\n#define TWICE (2 * N)", True),
        ("#ifdef N\nint on;\n#endif", True),
        ("#ifdef OTHER\nint table[N];\n#endif", True),
        ("#ifdef OTHER\n#if N > 2\nint many;\n#endif\n#endif", True),
        ("#if N < 1\n#error too few\n#endif", True),
        ("#if N != 10\n#error only ten\n#endif\nint table[N];", False),
        ("#if N % 700 == 0x1f\nint rare;\n#endif", False),
        ("int table[N];", False),
        ("#define JOIN(a, b) a##b\n#define NAME(n) JOIN(x, n)\nint NAME(N);", False),
        ("#if N == 3\nint three;\n#endif", False),
        ("#define TWICE (2 * N)\n#if TWICE == 6\nint three;\n#endif", False),
    ],
)
def test_one_whose_value_nothing_depends_on_is_unused(host, top, unused, how):
    assert build(host, top, how, body="").unused_defines == ["N"] * unused


SWITCHED = plain("", '/* FSAT */ char *name = "FSAT";\n#ifdef FAST\nint fast;\n#endif')
WITH_FLAGS = {"main.c": SWITCHED, "Makefile": "it:\n\t$(CC) $(CFLAGS) -o it main.c"}


@pytest.mark.parametrize(
    "keys",
    [
        {"defines": {"FSAT": 1}},
        {"flags": ["-DFSAT"]},
        {"flags": ["-D", "FSAT=2"], **HOW["make"]},
        {"make": ["CFLAGS=-g -DFSAT"], "binary": "it"},
        {"build": ["$CC -DFSAT=1 -o it main.c"], "binary": "it"},
    ],
)
def test_a_variant_may_not_set_one_that_no_source_knows(anywhere, keys):
    with pytest.raises(BuildFailed, match=r"macro FSAT, so it has no effect. Did you mean FAST\?"):
        anywhere.build(WITH_FLAGS, **keys)


@pytest.mark.parametrize("how", HOW)
@pytest.mark.parametrize(
    ("top", "flags"),
    [
        ("", ["-DNDEBUG", "-D_REENTRANT"]),
        ("#if defined ALTIVEC && defined __powerpc__\nint vector;\n#endif", ["-DALTIVEC"]),
        ("#define SIZE(part) part##_SIZE\nint table[SIZE(TABLE)];", ["-DTABLE_SIZE=4"]),
        ("int table[BYTES];", ["-DWORDS=4", "-DBYTES=WORDS*4"]),
    ],
)
def test_one_that_is_known_or_has_an_effect_is_let_be(host, top, flags, how):
    files = WITH_FLAGS | {"main.c": plain("", top)}
    assert shlex.quote(flags[-1]) in host.build(files, flags=flags, **HOW[how]).flags


@pytest.mark.parametrize(
    ("value", "keys"),
    [
        ("0", {"flags": ["-DFAST=0"]}),
        ("no", {"defines": {"FAST": "no"}}),
        ("OFF", {"make": ["CFLAGS=-DFAST=OFF"], "binary": "it"}),
        ("false", {"flags": ["-D", "FAST=false"], **HOW["make"]}),
    ],
)
def test_no_way_to_say_off_may_switch_a_macro_on(host, value, keys):
    with pytest.raises(BuildFailed, match=f"FAST={value} would switch it on"):
        host.build(WITH_FLAGS, **keys)
    by_value = plain("", "#if FAST\nint fast;\n#endif")
    assert f"FAST={value}" in host.build({"main.c": by_value}, **keys).flags


def test_zero_may_not_switch_a_macro_on(host):
    with pytest.raises(BuildFailed, match="FAST=0 would switch it on"):
        host.build(plain("", "#ifdef FAST\nint fast;\n#endif"), defines={"FAST": 0})
    for top in ("#if defined FAST && FAST\nint fast;\n#endif", "#ifndef FAST\n#error Set it\n#endif"):
        assert host.build(plain("", top), defines={"FAST": 0})


SPELLING = "#define QUOTED(x) #x\n#define TEXT(x) QUOTED(x)\n"


@pytest.mark.parametrize("printing", ['printf("FAST=%d", FAST);', "puts(TEXT(FAST));"])
def test_nor_if_the_program_also_prints_it(host, printing):
    with pytest.raises(BuildFailed, match="FAST=0 would switch it on"):
        host.build(plain(printing, f"{SPELLING}#ifdef FAST\nint fast;\n#endif"), defines={"FAST": 0})


@pytest.mark.parametrize(
    "top",
    [
        "#ifndef SEED\n#define SEED 1\n#endif",
        "#ifdef SEED\nint seed = SEED;\n#endif",
        "#ifndef SEED\n#error give a seed\n#endif",
        "#ifndef SEED\nint SEED;\n#endif",
        "#ifndef SEED\n#define SEED 0\n#define IS_DEFAULT\n#endif",
    ],
)
def test_a_zero_may_be_a_value_that_is_optional(host, top):
    assert host.run(plain("puts(TEXT(SEED));", SPELLING + top), defines={"SEED": 0}).output == b"0\n"


def test_a_bare_define_in_the_flags_may_not_be_overridden_either(host):
    with pytest.raises(BuildFailed, match="#ifndef FAST "):
        host.build(plain("", "#define FAST 0"), flags=["-DFAST"])
    assert host.build(plain("", "#define FAST"), flags=["-DFAST"])


@pytest.mark.parametrize(
    ("flag", "cause"),
    [("-DNDEBUG -O0", "as one word"), ("-I inc", "as one word"), ("-fprofile-use", "find no profile")],
)
def test_a_flag_that_would_quietly_do_nothing_is_refused(host, flag, cause):
    with pytest.raises(BuildFailed, match=cause):
        host.build(plain(""), flags=[flag])


def test_a_header_here_never_hides_the_systems(host):
    files = {"main.c": plain("", "#include <error.h>"), "error.h": "#error mine\n", "own.h": ""}
    assert host.build(files).flags == "gcc -O2 -lm"
    assert host.build(plain("", "#include <own.h>")).flags == "gcc -O2 -I. -lm"


def test_a_word_means_nothing_to_an_if_unless_it_is_a_macro(anywhere):
    asking = "#if MODE == fast\nint quick;\n#endif"
    with pytest.raises(BuildFailed, match="takes slow for 0"):
        anywhere.build(plain("", asking), defines={"MODE": "slow"})
    pasting = "#define IS(a) IS_(a)\n#define IS_(a) IS_##a\n#define IS_slow 1\n#if IS(MODE)\nint s;\n#endif"
    assert "MODE=slow" in anywhere.build(plain("", pasting), defines={"MODE": "slow"}).flags
    source = plain("", f"#define fast 1\n#define slow 0\n{asking}")
    assert anywhere.build(source, defines={"MODE": "slow"}).unused_defines == []


@pytest.mark.parametrize(
    "keys",
    [
        {"flags": ["-DFAST=true"]},
        {"make": ["CFLAGS=-DFAST=yes"], "binary": "it"},
        {"build": ["FAST=ON; $CC -DFAST=$FAST -o it main.c"], "binary": "it"},
    ],
)
def test_so_a_word_for_on_would_switch_off(host, keys):
    asking = "#if FAST\nint fast;\n#endif"
    with pytest.raises(BuildFailed, match="Give FAST a number"):
        host.build(WITH_FLAGS | {"main.c": plain("", asking)}, **keys)
    known = "#include <stdbool.h>\n#define yes 1\n#define ON yes\n"
    assert "FAST=" in host.build({"main.c": plain("", known + asking)}, **keys).flags


def test_nor_may_a_system_header_override_one(anywhere):
    with pytest.raises(BuildFailed, match="choose another name"):
        anywhere.build(plain('printf("%d", BUFSIZ);'), defines={"BUFSIZ": 64})
    source = plain("", "#ifdef _XOPEN_SOURCE\n#endif\n#ifdef A\n#endif")
    assert anywhere.build(source, flags=["-D_GNU_SOURCE", "-D_XOPEN_SOURCE=500", "-DA", "-UA"])


def test_an_old_copy_of_a_generated_header_is_not_reached_from_another_folder(anywhere):
    files = {"src/main.c": plain('printf("%d", V);', '#include "../v.h"'), "v.h": "#define V 1"}
    assert anywhere.run(files, sources=["src/main.c"], generated={"v.h": b"#define V 2"}).output == b"2"
