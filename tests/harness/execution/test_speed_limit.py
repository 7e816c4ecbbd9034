from retrobench import Sample
from retrobench.harness.execution.speed_limit import doubt


def test_a_block_move_may_do_an_op_for_each_of_its_bytes():
    assert not doubt(Sample(b"", cycles=18_460, instructions=5), 6144, None)
    assert "cannot be doing them one by one" in doubt(Sample(b"", cycles=30, instructions=5), 6144, None)
