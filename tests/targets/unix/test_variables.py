"""A parameter in a variable that nothing can read is refused."""

import pytest

from tests.support.labs import make_lab, rows_of
from tests.support.tools import lab, need

SOURCE = """#include <stdio.h>
#include <stdlib.h>
int main(void) { return printf("%d\\n", 42 + (getenv("SORT_THREADS") == (char *)stdout)) < 0; }
"""
IS_RIGHT = {
    'env.SORT_THREADS = "{n}"': True,
    'env.SORT_THREAD = "{n}"': False,
    'env.ORT_THREADS = "{n}"': False,
    'env = { SORT_THREADS = "{n}", MKL_NUM_THREADS = "{n}" }': True,
    'env.MALLOC_ARENA_MAX = "{n}"': True,
    'env.MALLOC_ARENAS_MAX = "{n}"': False,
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
