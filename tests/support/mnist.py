"""Small MNIST sets, awkward images and weights, and the benchmark's programs built for a target."""

import contextlib
import dataclasses
import struct

import numpy as np
from hypothesis import strategies as st

from retrobench.benchmarks.mnist import dataset, network
from retrobench.benchmarks.mnist.dataset import Digits
from retrobench.benchmarks.mnist.quantised import Quantised
from retrobench.harness.api import connect
from retrobench.harness.config.lab import load_lab
from retrobench.harness.execution.expected import job_for
from retrobench.harness.model.job import Request
from tests.support.tools import need

DIGITS = dataset.load(dataset.BUNDLED, "t10k")
NETWORK = network.load(dataset.BUNDLED / "weights.npz")
TOOLS = {
    "gcc": ["gcc"],
    "clang": ["clang"],
    "ppc-gcc": ["powerpc-linux-gnu-gcc", "qemu-ppc"],
    "ppc-clang": ["clang", "powerpc-linux-gnu-gcc", "qemu-ppc"],
}


def idx_bytes(array):
    shape = (len(array), 28, 28) if array.ndim == 2 else array.shape
    return struct.pack(f">{1 + len(shape)}I", 0x800 + len(shape), *shape) + array.astype(np.uint8).tobytes()


def write_set(folder, digits, part="t10k"):
    folder.mkdir(exist_ok=True)
    (folder / f"{part}-images-idx3-ubyte").write_bytes(idx_bytes(digits.pixels))
    (folder / f"{part}-labels-idx1-ubyte").write_bytes(idx_bytes(digits.labels))
    return folder


def awkward_images(random, model):
    """Blank, full, real, noisy and few-toned images, and those that drive the sums to both ends."""
    ends = [255 * (sign * model.w1[:, unit] > 0) for sign in (1, -1) for unit in (0, 1, 17, 30, 31)]
    flat = [np.full(784, value) for value in (0, 1, 255)]
    noise = [random.integers(0, 256, 784) * (random.random(784) < ink) for ink in (0.01, 0.2, 1)]
    tones = [random.choice(random.integers(0, 256, count), 784) for count in (2, 9, 100)]
    real = DIGITS.pixels[random.integers(0, 1000, 3)]
    pixels = np.array([*ends, *flat, *noise, *tones, np.arange(784) % 256, *real], np.uint8)
    return Digits(pixels, np.zeros(len(pixels), np.uint8))


def int16_weights(random, shape, kind):
    if kind == "extreme":
        return random.choice([-32768, 32767], shape)
    if kind == "rare extremes":
        return random.choice([-32768, 0, 1, 32767], shape, p=[0.1, 0.4, 0.4, 0.1])
    if kind == "edges of a bundle":  # each row spans 65,536 over 2 to 7, give or take a little
        spans = 65536 // random.integers(2, 8) + random.integers(-6, 2, (shape[0], 1))
        return np.where(np.arange(shape[1]) % 3, -spans // 2, -spans // 2 + spans)
    return random.integers(-kind, kind + 1, shape)


kinds = st.sampled_from(["extreme", "rare extremes", "edges of a bundle", 0, 40, 3000, 9000, 20000, 32767])


seeds = st.integers(0, 2**32).map(np.random.default_rng)


@st.composite
def integer_models(draw):
    """Some have a shift of their own, which leaves the hidden values anything from no bits to 31."""
    random, bias = draw(seeds), draw(st.sampled_from([0, 2**20, 2**30]))
    model = Quantised(
        int16_weights(random, (784, 32), draw(kinds)),
        random.integers(-bias, bias + 1, 32),
        int16_weights(random, (32, 10), draw(kinds)),
        random.integers(-(2**47), 2**47, 10) >> random.integers(0, 48),
    )
    shift = draw(st.none() | st.integers(max(0, model.shift - 16), 31))
    return dataclasses.replace(model, given_shift=shift)


@contextlib.contextmanager
def runner(toolchain, flags=()):
    """A function that builds a variant for a workload and runs it once."""
    for tool in TOOLS[toolchain]:
        need(tool)
    benchmark = load_lab().benchmark("mnist")
    with connect("qemu-604e" if toolchain.startswith("ppc") else "host", toolchain) as target:
        chain = target.toolchain.model_copy(update={"flags": [*target.toolchain.flags, *flags]})

        def run(variant, workload):
            program = target.driver.build(job_for(benchmark, variant, workload), chain)
            return target.driver.run(program, Request(workload.input, repeats=2))

        yield run
