"""A user's own int16 weights and C file."""

import hashlib
import re
import textwrap

import numpy as np
import pytest

from retrobench.benchmarks.mnist.quantised import quantise
from retrobench.benchmarks.mnist.reference import prepare
from retrobench.harness.errors import UsageError
from tests.support.labs import rows_of, write
from tests.support.mnist import DIGITS, NETWORK
from tests.support.tools import ROOT, lab, need

MODEL = quantise(NETWORK)
W1, B1, W2, B2 = (
    MODEL.w1.astype(np.int16),
    MODEL.b1.astype(np.int32),
    MODEL.w2.astype(np.int16),
    MODEL.b2 * 32,
)
SHIFT = MODEL.shift - 5  # as if chosen from real images, not from the worst: some hidden values pass 16 bits
SCORES = (np.maximum(DIGITS.pixels.astype(int) @ W1 + B1, 0) >> SHIFT) @ W2 + B2


def saved(path, **changes):
    arrays = {"w1": W1, "b1": B1, "w2": W2, "b2": B2, "shift": SHIFT} | changes
    np.savez(path / "int16.npz", **{name: array for name, array in arrays.items() if array is not None})
    return {"images": 1000, "data": None, "weights": path / "int16.npz"}


@pytest.mark.parametrize(
    "changes",
    [{}, {"w1": W1.T, "w2": W2.T}, {"w1": W1.astype(float), "b2": B2.astype(">i8")}, {"shift": [SHIFT]}],
)
def test_integer_weights_are_used_as_they_are(tmp_path, changes):
    assert prepare(saved(tmp_path, **changes), "integer").expected == SCORES.astype(">i8").tobytes()


def test_the_float_variants_get_the_same_network(tmp_path):
    floats = np.frombuffer(prepare(saved(tmp_path), "float32").expected, ">f4").reshape(-1, 10)
    scale = 2 ** np.round(np.log2(SCORES.std() / floats.std()))
    assert 10 < np.abs(floats).max() < 200
    assert np.abs(SCORES / scale - floats).max() < 0.01


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shift": None}, "w1 is int16, but there is no array shift"),
        ({"b1": None}, "no array b1"),
        ({"w1": NETWORK.w1}, "w1 holds .*, not a whole number from -32,768 to 32,767"),
        ({"w2": np.full((32, 10), 32768)}, "w2 holds 32768, not"),
        ({"b1": np.full(32, np.nan)}, "b1 holds nan, not"),
        ({"b2": np.full(10, 2**63, np.uint64)}, "b2 holds 9.2"),
        ({"shift": -1}, "shift holds -1, not a whole number from 0 to 31"),
        ({"shift": [3, 4]}, r"shift is int64 of shape \(2,\)"),
        ({"shift": 0, "w1": np.full((784, 32), 32767)}, "a hidden value can take 33 bits"),
    ],
)
def test_bad_integer_weights_are_refused_with_their_cause(tmp_path, changes, message):
    with pytest.raises(UsageError, match=message):
        prepare(saved(tmp_path, **changes), "integer")


def in_c(array):
    return str(array.T.tolist()).translate(str.maketrans("[]", "{}"))


# A whole program, with its weights compiled in, and with names that the benchmark uses too.
DIGITS_C = f"""
    #include <stdio.h>
    #define HIDDEN 32
    static const short w1[HIDDEN][784] = {in_c(W1)}, w2[10][HIDDEN] = {in_c(W2)};
    static const long long b1[] = {in_c(B1)}, b2[] = {in_c(B2)};
    static const char *model = "784-32-10";
    static void montage(void) {{}}
    static int forward(const unsigned char *image, long long *out)
    {{
        int i, j;
        for (i = 0; i < 10; i++) out[i] = b2[i];
        for (j = 0; j < HIDDEN; j++) {{
            long long sum = b1[j];
            for (i = 0; i < 784; i++) sum += w1[j][i] * image[i];
            for (i = 0; i < 10 && sum > 0; i++) out[i] += w2[i][j] * (sum >> {SHIFT});
        }}
        return 0;
    }}
    int main(void) {{ montage(); return puts(model); }}
"""


@pytest.mark.emulator
def test_the_manuals_recipe(tmp_path):
    need("gcc")
    section = (ROOT / "docs/mnist.md").read_text().split("## Your own network")[1]
    bench, mine = (re.search(f"```{kind}\n(.*?)```", section, re.S)[1] for kind in ("toml", "c"))
    folder = tmp_path / "benchmarks/digits"
    write(folder, {"bench.toml": bench, "mine.c": mine, "digits.c": textwrap.dedent(DIGITS_C)})
    write(tmp_path, {"lab.toml": '[targets.host]\ntoolchains = ["gcc"]\n[targets.coco-sim]'})
    saved(folder)
    variants = [f"--variant={name}" for name in ("mine", "integer-tuned", "integer-6809-tuned")]
    done = lab("run", "digits", *variants, "--set", "images=20", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    hashes = {row["variant"]: row["output_sha256"] for row in rows_of(tmp_path, "digits")}
    assert hashes["mine"] == hashlib.sha256(SCORES[:20].astype(">i8").tobytes()).hexdigest()
    assert hashes["mine"] == hashes["integer-tuned"] == hashes["integer-6809-tuned"]
