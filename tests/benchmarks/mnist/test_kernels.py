"""The C variants against the references."""

import dataclasses
import platform

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retrobench.benchmarks.mnist.dataset import Digits
from retrobench.benchmarks.mnist.network import Network
from retrobench.benchmarks.mnist.quantised import Quantised, quantise
from retrobench.benchmarks.mnist.reference import workload
from retrobench.harness.config.lab import load_lab
from retrobench.harness.execution.verify import difference
from tests.support.mnist import DIGITS, NETWORK, awkward_images, integer_models, runner, seeds

pytestmark = pytest.mark.emulator

STRICT = ["-ansi", "-pedantic", "-Wno-long-long", "-Wall", "-Wextra", "-Werror"]
TRAPS = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
BUILDS = {
    "host": ("gcc", [*STRICT, *TRAPS]),
    "host without SSE2": ("gcc", [*STRICT, *TRAPS, "-U__SSE2__", "-funsigned-char"]),
    "host clang": ("clang", STRICT),
    "powerpc": ("ppc-gcc", [*STRICT, "-fsigned-char"]),
    "powerpc clang": ("ppc-clang", STRICT),
}
VARIANTS = {
    name: variant
    for name, variant in load_lab().benchmark("mnist").config.variants.items()
    if "6809" not in name
}


@pytest.fixture(params=BUILDS)
def run(request):
    with runner(*BUILDS[request.param]) as run:
        yield run


def check(run, variant, model, digits):
    work = workload(model, digits)
    sample = run(variant, work)
    assert sample.ops == 2 * len(digits)
    assert difference(sample.output, work.expected, work.layout, VARIANTS[variant].tolerance) is None


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_reads_real_and_awkward_images(run, variant):
    model = NETWORK if variant.startswith("float32") else quantise(NETWORK)
    check(run, variant, model, DIGITS.first(40))
    check(run, variant, model, awkward_images(np.random.default_rng(1), model))


@settings(max_examples=25)
@given(random=seeds, model=integer_models())
def test_integer_tuned_is_exact_on_any_weights(run, random, model):
    check(run, "integer-tuned", model, awkward_images(random, model))


@pytest.mark.parametrize("size", range(1, 8))
@pytest.mark.parametrize("sign", [1, -1])
def test_bundles_at_the_edge_of_16_bits(size, sign):
    """`size` equal pixels whose weights add up to just under, and just over, 65,536."""
    with runner(*BUILDS["host without SSE2"]) as run:
        for step in (-5, -4, -1, 0, 1):
            w1 = np.zeros((784, 32), np.int64)
            w1[:20, ::3] = np.clip(sign * (65536 // size + step), -32768, 32767)
            model = dataclasses.replace(quantise(NETWORK), w1=w1, b1=np.full(32, 2**28))
            assert model.sums_fit_32_bits
            pixels = (255 * np.tri(20, 784)).astype(np.uint8)
            check(run, "integer-tuned", model, Digits(pixels, np.zeros(20, np.uint8)))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("past", [0, 1])
def test_sums_at_the_edge_of_32_bits(run, sign, past):
    limit = 2**31 - 1 if sign > 0 else -(2**31)
    w1 = np.full((784, 32), sign * 10_000)
    model = dataclasses.replace(quantise(NETWORK), w1=w1, b1=limit + sign * past - 255 * w1.sum(axis=0))
    assert model.sums_fit_32_bits == (not past)
    check(run, "integer-tuned", model, awkward_images(np.random.default_rng(1), model))


@pytest.mark.parametrize("total", [65535, 65536, 65537, 98301])
@pytest.mark.parametrize("weight", [-32768, 32767])
def test_second_layer_at_the_edge_of_32_bits(total, weight):
    b1 = np.array([32767, 32767, total - 65534] + [0] * 29)
    model = Quantised(np.zeros((784, 32), np.int64), b1, np.full((32, 10), weight), np.arange(10))
    for build in ("host", "host without SSE2"):
        with runner(*BUILDS[build]) as run:
            check(run, "integer-tuned", model, DIGITS.first(1))


@pytest.mark.parametrize("highest", [32767, 32768, 65535, 2**26 - 1, 2**26, 2**31 - 1])
def test_hidden_values_past_16_bits(run, highest):
    """One is highest and the others are 0, or all are highest."""
    for b1 in (np.array([highest] + [0] * 31), np.full(32, highest)):
        model = dataclasses.replace(quantise(NETWORK), w1=np.zeros((784, 32), np.int64), b1=b1, given_shift=0)
        for variant in ("integer", "integer-tuned"):
            check(run, variant, model, DIGITS.first(1))


@settings(max_examples=5)
@given(random=seeds, scale=st.sampled_from([1e-38, 1e-3, 0.3]))
def test_float_variants_on_other_weights(run, random, scale):
    arrays = (random.normal(0, scale, each.shape).astype(np.float32) for each in vars(NETWORK).values())
    model = Network(*arrays)
    for variant in ("float32", "float32-tuned"):
        check(run, variant, model, awkward_images(random, model))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x87")
def test_float32_is_exact_with_excess_precision():
    with runner("gcc", ["-mfpmath=387", "-fexcess-precision=fast"]) as run:
        check(run, "float32", NETWORK, DIGITS.first(40))
