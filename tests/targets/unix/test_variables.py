"""A variable that nothing can read is refused, if it is misspelt or holds a parameter."""

import pytest

from tests.support.labs import make_lab, rows_of
from tests.support.tools import lab, need

SOURCE = """#include <stdio.h>
#include <stdlib.h>
int main(void) { return printf("%d\\n", 42 + (atoi(getenv("SORT_THREADS") ?: "1") < 0)) < 0; }
"""
IS_RIGHT = {
    'env.SORT_THREADS = "{n}"': True,
    'env.SORT_THREAD = "{n}"': False,
    'env.ORT_THREADS = "{n}"': False,
    'env = { SORT_THREADS = "{n}", MKL_NUM_THREADS = "{n}" }': True,
    'env.MALLOC_ARENA_MAX = "{n}"': True,
    'env.MALLOC_ARENAS_MAX = "{n}"': False,
    'env.WORKERS = "{n}"': False,
}


@pytest.mark.slow
@pytest.mark.parametrize(("target", "toolchain"), [("host", "gcc"), ("qemu-604e", "ppc-gcc")])
def test_a_misspelt_name_is_refused(tmp_path, target, toolchain):
    need("gcc" if target == "host" else "powerpc-linux-gnu-gcc")
    bench = 'expected = "e"\nparams.n = 2\n'
    for number, keys in enumerate(IS_RIGHT):
        bench += f'variants.v{number} = {{ sources = ["main.c"], {keys} }}\n'
    make_lab(tmp_path, {"bench.toml": bench, "main.c": SOURCE, "e": "42\n"})
    lab("run", "-t", target, "-c", toolchain, cwd=tmp_path)
    rows = sorted(rows_of(tmp_path), key=lambda row: row["variant"])
    assert [row["status"] == "ok" for row in rows] == list(IS_RIGHT.values())
    assert "hold the name SORT_THREAD," in rows[1]["detail"]


@pytest.mark.slow
@pytest.mark.parametrize(("target", "toolchain"), [("host", "gcc"), ("qemu-604e", "ppc-gcc")])
def test_so_is_one_that_holds_no_parameter_if_it_is_nearly_right(tmp_path, target, toolchain):
    need("gcc" if target == "host" else "powerpc-linux-gnu-gcc")
    meant = {
        "SORT_THREAD": "SORT_THREADS",
        "sort_threads": "SORT_THREADS",
        "MALLOC_ARENAS_MAX": "MALLOC_ARENA_MAX",
        "SORT_THREADS": "",
        "OMP_NUM_THREADS": "",
    }
    variants = (f'variants.{name} = {{ sources = ["main.c"], env.{name} = "1" }}' for name in meant)
    make_lab(
        tmp_path, {"bench.toml": "\n".join(['expected = "e"', *variants]), "main.c": SOURCE, "e": "42\n"}
    )
    lab("run", "-t", target, "-c", toolchain, cwd=tmp_path)
    rows = {row["variant"]: row for row in rows_of(tmp_path)}
    assert {
        name: row["detail"].partition("Did you mean ")[2].partition("?")[0] for name, row in rows.items()
    } == meant
    assert {name for name, row in rows.items() if row["status"] == "ok"} == {
        "SORT_THREADS",
        "OMP_NUM_THREADS",
    }
