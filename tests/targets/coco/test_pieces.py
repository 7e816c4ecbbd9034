"""An input that passes through a CoCo a piece at a time."""

import random

import pytest

from retrobench import connect
from retrobench.harness.errors import BuildFailed

# After each piece, its output is the sum of all the bytes so far, and 7 from bench_setup.
SUMS = """
        org     $3000
bench_piece equ SIZE
bench_setup
        ldd     bench_output
        addd    #7
        std     bench_output
        rts
bench_run
        ldx     bench_output
        ldu     #bench_input
        ifdef   UNEVEN
        ldy     bench_input_size
        else
        ldy     #SIZE
        endc
byte@   ldb     ,u+
        abx
        leay    -1,y
        bne     byte@
        stx     bench_output
        rts
bench_output
        rmb     2
bench_output_end
        ifdef   UNEVEN
bench_input_size
        rmb     2
        endc
bench_input
        rmb     SIZE
"""


def run(data, **defines):
    with connect("coco-sim") as coco:
        return coco.assemble(SUMS, defines=defines).run(data)


def sums(data, ends):
    return b"".join(((7 + sum(data[:end])) % 65536).to_bytes(2) for end in ends)


def test_an_input_larger_than_memory_passes_through_and_the_counts_add_up():
    data = random.Random(0).randbytes(100_000)
    whole, first = run(data, SIZE=1000), run(data[:1000], SIZE=1000)
    assert whole.output == sums(data, range(1000, 100_001, 1000))
    assert (whole.cycles, whole.instructions) == (100 * first.cycles, 100 * first.instructions)


def test_a_program_that_asks_for_the_length_takes_a_short_last_piece():
    data = bytes(range(10))
    assert run(data, SIZE=4, UNEVEN=1).output == sums(data, [4, 8, 10])


@pytest.mark.parametrize(
    ("length", "size", "message"), [(10, 4, "whole pieces of 4"), (4, 0, "bench_piece is 0")]
)
def test_pieces_that_do_not_fit_the_input_are_refused(length, size, message):
    with pytest.raises(BuildFailed, match=message):
        run(bytes(length), SIZE=size)
