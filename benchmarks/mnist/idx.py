"""MNIST's file format: a big-endian header, then one byte a pixel or label. Gzipped or not."""

import gzip
import io
import math
import struct
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from retrobench import UsageError

Bytes = NDArray[np.uint8]

SIDE = 28
MAX_COUNT = 300_000  # MNIST has 60,000; EMNIST's digits, the largest set of this shape, 240,000
IMAGES, LABELS = b"\0\0\x08\x03", b"\0\0\x08\x01"  # unsigned bytes, in three dimensions or one
KINDS = {IMAGES: "images", LABELS: "labels"}
GZIP = b"\x1f\x8b"


def read_images(path: Path) -> Bytes:
    """One row of 784 pixels for each image."""
    return _read(path, IMAGES).reshape(-1, SIDE * SIDE)


def read_labels(path: Path) -> Bytes:
    labels = _read(path, LABELS)
    if labels.max() > 9:
        first = int(np.argmax(labels > 9))
        raise UsageError(f"{path}: label {first + 1} is {labels[first]}. Use a set labelled 0 to 9.")
    return labels


def unpacked(file: io.BufferedReader) -> io.BufferedIOBase:
    """Browsers unpack a download and leave its name, so the content decides whether it is gzipped."""
    return gzip.GzipFile(fileobj=file) if file.peek().startswith(GZIP) else file


def _read(path: Path, magic: bytes) -> Bytes:
    try:
        with path.open("rb") as file:
            return _parse(unpacked(file), magic)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UsageError(f"{path}: the gzip data is damaged ({error}). Fetch the file again.") from None
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None


def _parse(stream: io.BufferedIOBase, magic: bytes) -> Bytes:
    shape = _header(stream, magic)
    size = math.prod(shape)
    body = stream.read(size)
    if len(body) < size or stream.read(1):
        found = f"only {len(body) * shape[0] // size:,}" if len(body) < size else "more"
        raise ValueError(
            f"its header promises {shape[0]:,} {KINDS[magic]}, but it holds {found}. Fetch the file again."
        )
    return np.frombuffer(body, np.uint8)


def _header(stream: io.BufferedIOBase, magic: bytes) -> tuple[int, ...]:
    kind = KINDS[magic]
    found = stream.read(4)
    if found in KINDS and found != magic:
        raise ValueError(f"it holds {KINDS[found]}, not {kind}. Swap the two files' names.")
    layout = struct.Struct(f">{magic[3]}I")
    sizes = stream.read(layout.size)
    if found != magic or len(sizes) < layout.size:
        start = f"it starts with {found + sizes!r}" if found else "it is empty"
        raise ValueError(f"this is not an IDX file of {kind} in bytes: {start}. Fetch the file again.")
    count, *sides = shape = layout.unpack(sizes)
    if sides not in ([], [SIDE, SIDE]):
        raise ValueError(f"its images are {sides[0]} by {sides[1]}. Use a set of {SIDE} by {SIDE}.")
    if not 1 <= count <= MAX_COUNT:
        raise ValueError(f"its header promises {count:,} {kind}. Use a set of 1 to {MAX_COUNT:,}.")
    return shape
