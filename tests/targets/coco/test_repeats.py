"""Ops that follow a symbol are refused unless the cycles follow it too."""

import pytest

from tests.support.labs import rows_of, write
from tests.support.tools import lab

BENCH = 'expected = "e"\nops = "{n}"\n[params]\nn = 200\n[variants.a]\nsources = ["a.asm"]\npeek = ["t:1"]\n'


@pytest.mark.slow
@pytest.mark.parametrize(
    ("loop", "is_right"),
    [
        ("ldx #N|next: bsr work|leax -1,x|bne next", True),
        ("ldb #N|next: bsr work|decb|bne next", False),
        ("lda #N|next: bsr work|deca|bgt next", False),
        ("bsr work|rts|unused: ldx #N", False),
    ],
)
def test_a_loop_that_does_not_repeat_is_refused(tmp_path, loop, is_right):
    source = f" org $3000|{loop}|rts|work: ldb #65|stb t|ldb #1|rts|t: rmb 1\n".replace("|", "\n ")
    write(tmp_path / "benchmarks/b", {"bench.toml": BENCH, "a.asm": source, "e": "A"})
    write(tmp_path, {"lab.toml": ""})
    lab("run", "b", "-t", "coco-sim", cwd=tmp_path)
    (row,) = rows_of(tmp_path, "b")
    assert (row["status"] == "ok", "takes no less time" in row["detail"]) == (is_right, not is_right)
