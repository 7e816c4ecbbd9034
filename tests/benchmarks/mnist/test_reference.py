import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retrobench.benchmarks.mnist import network
from retrobench.benchmarks.mnist.network import Network
from retrobench.benchmarks.mnist.quantised import quantise
from retrobench.benchmarks.mnist.reference import prepare
from retrobench.harness.errors import UsageError
from tests.support.mnist import DIGITS, NETWORK, write_set

DEFAULTS = {"images": 1000, "data": None, "weights": None}


@pytest.mark.parametrize(("variant", "width"), [("integer", 8), ("float32", 4)])
def test_the_bundled_network_reads_the_bundled_digits(variant, width):
    work = prepare(DEFAULTS, variant)
    assert (work.ops, len(work.expected)) == (1000, 1000 * 10 * width)
    assert work.accuracy(work.expected) >= 0.955
    assert work.accuracy(bytes(len(work.expected))) == np.mean(DIGITS.labels == 0)


def test_variants_share_a_reference_until_the_weights_change(tmp_path):
    params = DEFAULTS | {"weights": tmp_path / "mine"}
    network.save(NETWORK, params["weights"])
    before = prepare(params, "integer")
    assert prepare(params, "integer-tuned") is before
    network.save(Network(**vars(NETWORK) | {"b2": NETWORK.b2 + 1}), params["weights"])
    assert prepare(params, "integer").expected != before.expected


def test_a_small_set_is_used_whole(tmp_path):
    work = prepare(DEFAULTS | {"data": write_set(tmp_path, DIGITS.first(7))}, "integer")
    assert (work.ops, work.expected) == (7, prepare(DEFAULTS | {"images": 7}, "integer").expected)


@pytest.mark.parametrize(("images", "message"), [(0, "1 or more"), (1001, "bundled set has 1,000")])
def test_impossible_counts_are_refused(images, message):
    with pytest.raises(UsageError, match=message):
        prepare(DEFAULTS | {"images": images}, "integer")


def test_float_scores_are_the_network():
    hidden = np.maximum(DIGITS.pixels / 255 @ NETWORK.w1 + NETWORK.b1, 0)
    assert np.allclose(NETWORK.scores(DIGITS.pixels), hidden @ NETWORK.w2 + NETWORK.b2, atol=1e-3)


def test_integer_scores_are_the_float_ones_times_a_power_of_two():
    floats, integers = NETWORK.scores(DIGITS.pixels), quantise(NETWORK).scores(DIGITS.pixels)
    scale = 2 ** np.round(np.log2(integers.std() / floats.std()))
    assert np.abs(integers / scale - floats).max() < 0.05


@settings(max_examples=40)
@given(st.lists(st.sampled_from([0, 1e-44, 1e-20, 1e-3, 1, 1e5]), min_size=4, max_size=4))
def test_any_weights_quantise_into_their_widths(scales):
    arrays = zip(vars(NETWORK).values(), scales, strict=True)
    model = quantise(Network(*(array * np.float32(scale) for array, scale in arrays)))
    for array, bits in ((model.w1, 16), (model.b1, 32), (model.w2, 16), (model.b2, 48)):
        assert np.abs(array).max() < 2 ** (bits - 1)
    worst = 255 * (model.w1.T > 0)
    assert (worst @ model.w1 + model.b1).max() >> model.shift <= 32767
