"""Small MNIST sets, and the benchmark's programs built for a target."""

import contextlib
import struct

import numpy as np

from retrobench.benchmarks.mnist import dataset, network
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
