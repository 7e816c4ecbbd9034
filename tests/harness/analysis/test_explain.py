"""`lab explain` names the cause in a program where one was planted."""

import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrobench import load_lab
from retrobench.harness.analysis.explain import Judged, explain
from retrobench.harness.analysis.explain_patterns import pattern
from retrobench.harness.errors import Mismatch
from retrobench.harness.execution.judge import Produced
from retrobench.harness.execution.plan import Selection, plan
from tests.support.labs import make_lab
from tests.support.python_target import python_lab
from tests.support.tools import lab as run_lab
from tests.support.tools import need
from tests.support.unix import plain

# One compiler on each side keeps these quick.
LAB = 'targets.host.toolchains = ["gcc"]\ntargets.qemu-604e.toolchains = ["ppc-gcc"]'
AGREE = 'agree_with = "host"'
EXPECTED = 'expected = "right.txt"'

CHAR = 'volatile char x = (char)200; printf("%d\\n", x);'
FUSED = 'volatile double a = 0.1, b = 10, c = -1; printf("%.17g\\n", a * b + c);'
LONG = """unsigned long h = 5381UL; int i; for (i = 0; i < 40; i++) h = h * 33 + (h >> 7);
    printf("%lu\\n", h % 1000003);"""
SUM = """static float x[4096]; float sum = 0; int i;
    for (i = 0; i < 4096; i++) ((volatile float *)x)[i] = i % 4 ? 3 : 16777216;
    #pragma omp simd reduction(+:sum)
    for (i = 0; i < 4096; i++) sum += x[i];
    printf("%.9g\\n", sum);"""
OVERFLOW = 'volatile int big = 2147483647; int n = big; printf("%d\\n", n + 1 > n);'
PUNNED = 'int n; printf("%d\\n", pun(&n, (float *)&n));'
PUN = "__attribute__((noinline)) int pun(int *i, float *f) { *i = 1; *f = 0; return *i; }"
OPTIMISED = '\n#ifdef __OPTIMIZE__\nputs("fast");\n#else\nputs("slow");\n#endif\n'
SWAPPED = "int n[2] = {1, 70000}; short s = 258; fwrite(n, 4, 2, stdout); fwrite(&s, 2, 1, stdout);"
OVERRUN = """int *volatile p = calloc(4, sizeof *p); volatile int at = 4;
    printf("%d\\n", p[at] + (int)sizeof p);"""
TOO_LARGE = 'volatile double x = 1e12; printf("%d\\n", (int)x);'


def planted(folder, body, answer=AGREE, variant="", top="", right=""):
    need("gcc"), need("powerpc-linux-gnu-gcc")
    bench = f'{answer}\n[variants.c]\nsources = ["main.c"]\n{variant}'
    return make_lab(folder, {"bench.toml": bench, "main.c": plain(body, top), "right.txt": right}, LAB)


def explained(folder, target="qemu-604e"):
    lab = load_lab(folder / "lab.toml")
    (cell,) = plan(lab, Selection(["demo"], [target]))
    return list(explain(lab, cell))[-1]


@pytest.mark.emulator
@pytest.mark.parametrize(
    ("body", "keys", "cause", "outlier"),
    [
        (FUSED, {}, "fusing", False),
        (SUM, {"variant": 'flags = ["-fopenmp-simd"]'}, "vectorising", True),
        (LONG, {}, "the width of long", False),
        (OVERFLOW, {"answer": EXPECTED, "right": "0\n"}, "signed overflow", False),
        (PUNNED, {"answer": EXPECTED, "right": "0\n", "top": PUN}, "aliasing", False),
        (OPTIMISED, {"answer": EXPECTED, "right": "slow\n"}, "optimisation", False),
        (SWAPPED, {}, "swapped bytes", False),
        (CHAR + FUSED, {}, "the sign of char and fusing", False),
    ],
    ids=["fusing", "vectors", "long", "overflow", "aliasing", "optimisation", "swapped", "two causes"],
)
def test_the_planted_cause_is_named(tmp_path, body, keys, cause, outlier):
    found = explained(planted(tmp_path, body, **keys))
    assert (" and ".join(found.causes), found.reference_is_outlier) == (cause, outlier)


@pytest.mark.emulator
def test_the_command_shows_each_change_and_records_nothing(tmp_path):
    done = run_lab("explain", "demo", cwd=planted(tmp_path, CHAR))
    assert done.returncode == 0, done.stderr
    said = " ".join(done.stdout.split())
    assert "demo/c on host (gcc) is the reference, so there is nothing to explain." in said
    assert "1 of 1 number differs, by at most 256." in said
    assert "-fsigned-char AGREE, once this side is changed" in said
    assert "-funsigned-char AGREE, once the reference is changed" in said
    assert "-O0 no effect" in said
    assert "Cause: the sign of char." in said
    assert "outlier" not in said
    assert not (tmp_path / "results").exists()


@pytest.mark.emulator
@pytest.mark.parametrize(
    ("body", "finding"),
    [
        (OVERRUN, "main.c:7: heap-buffer-overflow in main"),
        (TOO_LARGE, "main.c:6: 1e+12 is outside the range"),
    ],
    ids=["overrun", "too large"],
)
def test_the_sanitizers_find_what_no_change_does(tmp_path, body, finding):
    found = explained(planted(tmp_path, body))
    assert not found.causes
    assert any(each.startswith(finding) for each in found.findings), found.findings
    assert found.unlike["byte order"] == ("big-endian", "little-endian")


@pytest.mark.emulator
def test_a_stale_expected_file_is_the_outlier(tmp_path):
    found = explained(planted(tmp_path, 'puts("new");', EXPECTED, right="old\n"))
    assert (found.causes, found.findings, found.reference_is_outlier) == ({}, [], True)


@pytest.mark.emulator
def test_an_answer_that_varies_is_not_blamed_on_a_flag(tmp_path):
    found = explained(planted(tmp_path, 'printf("%d\\n", (int)getpid());'), "host")
    assert list(found.causes) == ["an answer that changes from run to run"]


def test_a_target_with_no_flags_still_has_its_answer_looked_at(tmp_path, monkeypatch):
    python_lab(tmp_path, monkeypatch, 'agree_with = "one"', "print('1234' if target == 'one' else '3412')")
    assert list(explained(tmp_path, "two").causes) == ["swapped bytes"]
    assert isinstance(explained(tmp_path, "one"), Judged)


def test_a_missing_file_is_no_difference_to_explain(tmp_path, monkeypatch):
    python_lab(tmp_path, monkeypatch, 'agree_with = "one"\noutputs = ["typo"]', "print(1)")
    with pytest.raises(Mismatch, match="did not write typo"):
        explained(tmp_path, "two")


def cause_of(got, right):
    found = pattern(Produced(got, {}), Produced(right, {}))
    return found and found[0]


@pytest.mark.parametrize(
    ("got", "right", "cause"),
    [
        (b"n = 16777216\n", b"n = 1\n", "swapped bytes"),
        (b"crc deadbeef\n", b"crc efbeadde\n", "swapped bytes"),
        (b"4294967295\n", b"18446744073709551615\n", "the width of long"),
        (b"12\n", b"21\n", None),
        (b"256 7\n", b"1 8\n", None),
        (b"\0\1\2\3", b"\0\1\2\4", None),
        (b"\0", b"\0\0", None),
    ],
)
def test_patterns(got, right, cause):
    assert cause_of(got, right) == cause


@given(st.binary(max_size=5), st.integers(1, 255), st.integers(0, 2**32 - 1), st.floats(allow_nan=False))
def test_swapped_values_of_any_width_are_seen_behind_any_header(header, short, word, double):
    got, right = (header + struct.pack(f"{order}HId", short, word, double) for order in "<>")
    assert cause_of(got, right) == "swapped bytes"
