"""The input and the right answer for every variant."""

import struct
from dataclasses import replace
from pathlib import Path

import numpy as np

from retrobench import Field, Params, UsageError, Workload

from . import assembly, dataset, network, quantised
from .dataset import BUNDLED, Digits
from .network import DIGITS, Network
from .quantised import Quantised, quantise

DEFAULT_IMAGES = 1000
SLOWEST_RATE = 20  # inferences/s, for the time-out: a thirtieth of the 604e's published speed
COCO_TIMEOUT = 20  # seconds for each image: five times what the plain loop takes at its slowest
NARROW_HIDDEN_BITS = 26  # integer-tuned adds up the 32 hidden values in an int

# The variants of one kind share a workload. It is found by its input, so a changed file is never missed.
_latest: dict[str, Workload] = {}


def prepare(params: Params, variant: str) -> Workload:
    digits = _digits(Path(str(params["data"] or BUNDLED)), int(str(params["images"])))
    path = Path(str(params["weights"] or BUNDLED / "weights.npz"))
    given = quantised.load(path) if quantised.is_in(path) else network.load(path)
    if variant.startswith("float32"):
        return workload(given.in_floats() if isinstance(given, Quantised) else given, digits)
    model = given if isinstance(given, Quantised) else quantise(given)
    if variant.startswith("integer-6809"):
        return coco_workload(model, digits, tuned=variant.startswith("integer-6809-tuned"))
    return workload(model, digits)


def workload(model: Network | Quantised, digits: Digits) -> Workload:
    code = "f" if isinstance(model, Network) else "q"
    packed = b"".join((model.pack(), struct.pack(">i", len(digits)), digits.pixels.data, digits.labels.data))
    if code not in _latest or _latest[code].input != packed:
        _latest[code] = Workload(
            expected=model.scores(digits.pixels).astype(f">{code}").tobytes(),
            ops=len(digits),
            input=packed,
            defines=_defines(model),
            layout=[Field("scores", code, (len(digits), DIGITS))],
            accuracy=lambda output: digits.accuracy(np.frombuffer(output, f">{code}").reshape(-1, DIGITS)),
            timeout=10 + len(digits) / SLOWEST_RATE,
        )
    return _latest[code]


def coco_workload(model: Quantised, digits: Digits, tuned: bool) -> Workload:
    """The same answer, with the weights assembled into the program and only the images as its input."""
    return replace(
        workload(model, digits),
        input=digits.pixels.tobytes(),
        defines=assembly.defines(model, tuned),
        generated=assembly.includes(model, tuned),
        timeout=COCO_TIMEOUT,
    )


def _defines(model: Network | Quantised) -> dict[str, int]:
    if isinstance(model, Network):
        return {"FLOAT_MODEL": 1}
    defines = {"SUMS_FIT_32_BITS": int(model.sums_fit_32_bits and model.hidden_bits <= NARROW_HIDDEN_BITS)}
    if model.hidden_bits > 15:
        defines["WIDE_HIDDEN"] = 1
    return defines


def _digits(folder: Path, images: int) -> Digits:
    if images < 1:
        raise UsageError(f"mnist: images is {images}. Ask for 1 or more.")
    digits = dataset.load(folder, "t10k")
    if images > len(digits) and images != DEFAULT_IMAGES:  # by default, a smaller set is used whole
        holder = "the bundled set" if folder == BUNDLED else folder
        raise UsageError(
            f"mnist: images is {images:,}, but {holder} has {len(digits):,}.\n"
            "Ask for fewer, or name a larger set with --set data=FOLDER."
        )
    return digits.first(images)
