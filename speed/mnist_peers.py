"""Inferences a second on one core, one image at a time: the tuned variants beside numpy and ONNX Runtime.

The peers get every fair advantage: one thread, pixels already in float32, buffers made once, no argmax.
All take turns, and each keeps its best CPU time.
"""

import os
import time
from collections.abc import Callable

os.environ["OPENBLAS_NUM_THREADS"] = "1"
for override in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # numpy picks its best kernel itself
    os.environ.pop(override, None)

import numpy as np  # noqa: E402
import onnx  # noqa: E402
import onnxruntime  # noqa: E402

from retrobench.benchmarks.mnist import dataset, network, reference  # noqa: E402
from retrobench.harness.api import Target, connect  # noqa: E402
from retrobench.harness.config.lab import load_lab  # noqa: E402
from retrobench.harness.execution.expected import job_for  # noqa: E402
from retrobench.harness.execution.verify import difference  # noqa: E402
from retrobench.harness.model.job import Request  # noqa: E402

ROUNDS, OUR_REPEATS, PEER_REPEATS = 7, 100, 10
NETWORK = network.load(dataset.BUNDLED / "weights.npz")
PIXELS = dataset.load(dataset.BUNDLED, "t10k").pixels

Rate = Callable[[], float]


def ours(host: Target, variant: str) -> Rate:
    benchmark = load_lab().benchmark("mnist")
    workload = reference.prepare(benchmark.config.params, variant)
    job = job_for(benchmark, variant, workload)
    program = host.driver.build(job, host.toolchain)

    def rate() -> float:
        sample = host.driver.run(program, Request(workload.input, OUR_REPEATS))
        assert not difference(sample.output, workload.expected, workload.layout, job.variant.tolerance)
        assert sample.ops and sample.seconds
        return sample.ops / sample.seconds

    return rate


def peer(score: Callable[[network.Floats], network.Floats]) -> Rate:
    images = list(PIXELS.astype(np.float32))
    assert np.allclose([score(image).flatten() for image in images], NETWORK.scores(PIXELS), atol=1e-3)

    def rate() -> float:
        start = time.process_time()
        for image in images * PEER_REPEATS:
            score(image)
        return len(images) * PEER_REPEATS / (time.process_time() - start)

    return rate


def with_numpy(order: str) -> Rate:
    w1, w2 = (each if order == "rows" else np.asfortranarray(each) for each in (NETWORK.raw_w1, NETWORK.w2))
    b1, b2 = NETWORK.b1, NETWORK.b2
    hidden, zeros, scores = np.zeros_like(b1), np.zeros_like(b1), np.zeros_like(b2)

    def score(image: network.Floats) -> network.Floats:
        image.dot(w1, hidden)
        np.add(hidden, b1, hidden)
        np.maximum(hidden, zeros, out=hidden)
        hidden.dot(w2, scores)
        np.add(scores, b2, scores)
        return scores

    return peer(score)


def onnx_session() -> onnxruntime.InferenceSession:
    make = onnx.helper
    graph = make.make_graph(
        [
            make.make_node("Gemm", ["pixels", "w1", "b1"], ["sums"]),
            make.make_node("Relu", ["sums"], ["hidden"]),
            make.make_node("Gemm", ["hidden", "w2", "b2"], ["scores"]),
        ],
        "mnist",
        [make.make_tensor_value_info("pixels", onnx.TensorProto.FLOAT, [1, network.PIXELS])],
        [make.make_tensor_value_info("scores", onnx.TensorProto.FLOAT, [1, network.DIGITS])],
        [onnx.numpy_helper.from_array(v, k) for k, v in (vars(NETWORK) | {"w1": NETWORK.raw_w1}).items()],
    )
    model = make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 17)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def with_onnx_run() -> Rate:
    session = onnx_session()
    return peer(lambda image: session.run(["scores"], {"pixels": image[None]})[0])


def with_onnx_bound() -> Rate:
    session = onnx_session()
    pixels, scores = np.zeros((1, network.PIXELS), np.float32), np.zeros((1, network.DIGITS), np.float32)
    binding = session.io_binding()
    binding.bind_ortvalue_input("pixels", onnxruntime.OrtValue.ortvalue_from_numpy(pixels))
    binding.bind_ortvalue_output("scores", onnxruntime.OrtValue.ortvalue_from_numpy(scores))

    def score(image: network.Floats) -> network.Floats:
        pixels[0] = image
        session.run_with_iobinding(binding)
        return scores

    return peer(score)


def main() -> None:
    peers = {
        "numpy, weights by rows": with_numpy("rows"),
        "numpy, weights by columns": with_numpy("columns"),
        "ONNX Runtime": with_onnx_run(),
        "ONNX Runtime, bound buffers": with_onnx_bound(),
    }
    with connect("host") as host:
        rates = {variant: ours(host, variant) for variant in ("integer-tuned", "float32-tuned")} | peers
        rounds = [{name: rate() for name, rate in rates.items()} for _ in range(ROUNDS)]
    best = {name: max(each[name] for each in rounds) for name in rates}
    fastest_peer = max(best[name] for name in peers)
    print(f"numpy {np.__version__}, ONNX Runtime {onnxruntime.__version__}, {host.toolchain.name}")
    for name, rate in best.items():
        print(f"{name:28}{rate:12,.0f} inferences/s {rate / fastest_peer:6.2f}x the fastest peer")


if __name__ == "__main__":
    main()
