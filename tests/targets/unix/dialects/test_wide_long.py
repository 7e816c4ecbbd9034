import pytest

from retrobench.targets.unix.dialects.wide_long import widened


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("unsigned long int x = 1UL << 40 | 0x1fl;", "unsigned long long int x = 1ULL << 40 | 0x1fLL;"),
        ('printf("%-8ld %lx %lf %%ld %lld", n);', 'printf("%-8lld %llx %lf %%ld %lld", n);'),
        ("c = '\"'; long n = LONG_MAX;", "c = '\"'; long long n = 9223372036854775807LL;"),
    ],
)
def test_long_is_widened(before, after):
    assert widened(before.encode()).decode() == after


@pytest.mark.parametrize(
    "source",
    [
        "long long a = 1LL, along = 2ULL; long double b = 1.5L + 1e-3L;",
        '#include <long.h>\nputs("a long way"); /* long */ // long',
        "unsigned long bench_run(void);",
    ],
)
def test_the_rest_is_left_alone(source):
    assert widened(source.encode()).decode() == source
