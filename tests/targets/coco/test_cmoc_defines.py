"""A define reaches CMOC's code whole, or is refused."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrobench.harness.errors import BuildFailed
from retrobench.targets.coco.builders.c_constants import constants_in, marked
from tests.targets.coco.test_build import binary_of
from tests.targets.coco.test_defines_and_maps import named

PROGRAM = """#include <cmoc.h>
#define TWICE (N * 2)
typedef short count;
int i; unsigned u; long l; char c; char text[200];
void work(int n) {}
%s
int main() { long all = N * 1000L; %s return 0; }
"""


def build(folder, use, value):
    outside, _, inside = use.rpartition("|")
    files = {"a.c": PROGRAM % (outside, inside)}
    return binary_of(folder, named("cmoc"), files, {"N": value}, sources=["a.c"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("use", "fits", "too_large", "cause"),
    [
        ("unsigned n = N;", 60_000, 70_000, "too large for `unsigned"),
        ("unsigned char n = N;", 200, 1030, "too large for `unsigned char"),
        ("asm {\n\t\tldx\t#N\n}", 9, 70_000, "would cut `ldx #70000`"),
        ("int n = N;", 32_767, 32_768, "a.c:7 puts it in a signed int"),
        ("count n = TWICE;|", 16_000, 20_000, "a.c:6 puts it in a signed int"),
        ("work(N / 10);", 70_000, 400_000, "signed int"),
        ("int limit() { return N; }|", -30_000, 40_000, "signed int"),
        ("for (c = N; c > 0; c--) u++;", 127, 200, "signed char"),
        ("for (c = 0; c < N; c++) u++;", 100, 200, "signed char"),
        ("for (l = 0; l < N * 1000; l++) u++;", 32, 50, r"50 \* 1000 in 16 bits"),
        ("u = N * 1000;", 50, 66, "in 16 bits"),
        ("u = N * 100 / 7;", 300, 1000, "in 16 bits"),
        ("l = u + TWICE;", 16_000, "0x9000", "in 16 bits"),
        ("#pragma org 0x3000\n|u = N * 1000;", 50, 66, "in 16 bits"),
        ("l = 1 << N;", 14, 16, "in 16 bits"),
    ],
)
def test_a_define_that_would_be_cut_is_refused(tmp_path, use, fits, too_large, cause):
    assert not build(tmp_path, use, fits).unused_defines
    with pytest.raises(BuildFailed, match=f"N is too large: .*{cause}"):
        build(tmp_path, use, too_large)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("use", "value"),
    [
        ("for (i = 0; i < N; i++) u++; i = (int) N; i = (N) / u; i = u < N; u = N * 3 & 0xFFFF;", 40_000),
        (
            "char more[N]; c = (char) N; c = sizeof(more) > 0; c = (char) (i % TWICE); c = i < N;"
            "memset(text, N, 9); l = (long) N * 1000;",
            200,
        ),
        ('for (unsigned char k = 0; k < N; k++) printf("%d (N*999)", N); i = -N; u = -N; c &= N;', 200),
        ("for (u = 0; u < N * 1024; u++) l++; u = (unsigned) (N * 1024);", 32),
    ],
)
def test_one_that_arrives_whole_or_is_cut_on_purpose_is_not(tmp_path, use, value):
    assert not build(tmp_path, use, value).unused_defines


@pytest.mark.slow
def test_of_two_defines_the_one_at_fault_is_named(tmp_path):
    files = {"a.c": "#include <coco.h>\nlong l; int main() { l = N * 1000 + FIRST; return 0; }\n"}
    with pytest.raises(BuildFailed, match="N is too large"):
        binary_of(tmp_path, named("cmoc"), files, {"FIRST": 5, "N": 66}, sources=["a.c"])


@given(st.integers(1, 0x7FFF), st.integers(0, 0x7FFF), st.sampled_from(["", "u", "L"]))
def test_a_product_wraps_where_its_type_ends(n, factor, suffix):
    (found,) = constants_in(f"int x = f(y, ({marked(str(n))}) * {factor}{suffix}, 5 * 9999);")
    most = {"": 0x7FFF, "u": 0xFFFF, "L": 2**31}[suffix]
    assert (found.value, found.wraps, found.is_stored) == (n * factor, n * factor > most, True)


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["-Wno-uncalled-static"]])
def test_what_goes_with_a_static_function_that_nothing_calls(tmp_path, flags):
    def built(function):
        source = (
            f"int t;\nstatic void {function}() {{ t = N + M; }}\n"
            "int main() {\n#ifdef ON\nt++;\n#endif\nreturn M; }\n"
        )
        given = {"N": 9, "M": 9, "ON": 1}
        return binary_of(tmp_path, named("cmoc"), {"a.c": source}, given, sources=["a.c"], flags=flags)

    assert built("old").unused_defines == ["N"]
    with pytest.raises(BuildFailed, match="bench_setup is static"):
        built("bench_setup")
