from retrobench.harness.results import read_results
from tests.support.tools import lab


def test_every_product_is_exact_and_stands_beside_the_published_cycles(tmp_path):
    done = lab("run", "multiply", "-t", "coco-sim", "--set", "seed=1,2", "--results", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "133 cycles" in done.stdout
    rows = read_results(tmp_path, "multiply")
    assert [(row.bit_exact, row.ops, row.detail) for row in rows] == [(True, 1000, "")] * 2
    assert rows[0].output_sha256 != rows[1].output_sha256
