"""IDX and weights files, as people have them and as they get damaged."""

import contextlib
import gzip
import io
import pickle
import struct
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retrobench.benchmarks.mnist import dataset, idx, network
from retrobench.harness.errors import UsageError
from tests.support.mnist import DIGITS, NETWORK, idx_bytes, write_set

FEW = DIGITS.first(3)
IMAGES, LABELS = idx_bytes(FEW.pixels), idx_bytes(FEW.labels)


def npz(**changes):
    arrays = {name: array for name, array in (vars(NETWORK) | changes).items() if array is not None}
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


def zipped(w1):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("w1.npy", w1)
    return file.getvalue()


def promising(shape):
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue()


@st.composite
def damaged(draw, *originals):
    data = bytearray(draw(st.sampled_from(originals)))
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, 130) | st.integers(-250, -1) | st.integers(0, len(data)))
        data[at : at + draw(st.sampled_from([0, 1, 4, 10**6]))] = draw(st.binary(max_size=4))
    return bytes(data)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "name", ["t10k-{}-idx{}-ubyte", "t10k-{}-idx{}-ubyte.gz", "t10k-{}.idx{}-ubyte", "T10K-{}-IDX{}-UBYTE.GZ"]
)
def test_spellings_gzipped_or_not(tmp_path, name, pack):
    folder = tmp_path / "mes données"
    folder.mkdir()
    (folder / name.format("images", 3)).write_bytes(pack(IMAGES))
    (folder / name.format("labels", 1)).write_bytes(pack(LABELS))
    digits = dataset.load(folder, "t10k")
    assert np.array_equal(digits.pixels, FEW.pixels)
    assert np.array_equal(digits.labels, FEW.labels)


def test_a_folder_with_a_files_name_is_passed_over(tmp_path):
    write_set(tmp_path, FEW)
    (tmp_path / "t10k-images-idx3-ubyte").rename(tmp_path / "t10k-images.idx3-ubyte")
    (tmp_path / "t10k-images-idx3-ubyte").mkdir()
    assert len(dataset.load(tmp_path, "t10k")) == 3


BAD_SETS = {
    "holds labels, not images": (LABELS, IMAGES),
    "promises 3 images, but it holds only 2": (IMAGES[:-1], LABELS),
    "promises 3 labels, but it holds more": (IMAGES, LABELS + b"\n"),
    "gzip data is damaged": (gzip.compress(IMAGES)[:-9], LABELS),
    "it is empty": (b"", LABELS),
    "starts with b'<!DOCTYPE": (b"<!DOCTYPE html>", LABELS),
    "32 by 32": (struct.pack(">4I", 0x803, 1, 32, 32) + bytes(1024), LABELS),
    "4,294,967,295 images. Use a set of 1 to 300,000": (b"\0\0\x08\x03\xff\xff\xff\xff" + IMAGES[8:], LABELS),
    "promises 0 labels": (IMAGES, struct.pack(">2I", 0x801, 0)),
    "label 3 is 10": (IMAGES, LABELS[:-1] + b"\x0a"),
    "3 images but 2 labels": (IMAGES, idx_bytes(FEW.labels[:2])),
}


@pytest.mark.parametrize("message", BAD_SETS)
def test_a_bad_set_is_refused_with_its_cause(tmp_path, message):
    for name, content in zip(("images-idx3", "labels-idx1"), BAD_SETS[message], strict=True):
        (tmp_path / f"t10k-{name}-ubyte").write_bytes(content)
    with pytest.raises(UsageError, match=message):
        dataset.load(tmp_path, "t10k")


def test_the_wrong_place_is_refused(tmp_path):
    with pytest.raises(UsageError, match="has no train-images-idx3-ubyte"):
        dataset.load(write_set(tmp_path, FEW), "train")
    with pytest.raises(UsageError, match="Name the folder"):
        dataset.load(tmp_path / "t10k-images-idx3-ubyte", "t10k")


@settings(max_examples=500)
@given(data=damaged(IMAGES, LABELS, gzip.compress(IMAGES, mtime=0), gzip.compress(LABELS, mtime=0)))
@pytest.mark.slow
def test_damaged_idx_is_read_or_refused(tmp_path, data):
    path = tmp_path / "file"
    path.write_bytes(data)
    with contextlib.suppress(UsageError):
        assert idx.read_images(path).shape[1] == 784
    with contextlib.suppress(UsageError):
        assert idx.read_labels(path).max() <= 9


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"w1": NETWORK.w1.astype(">f8")},
        {"w1": np.asfortranarray(NETWORK.w1)},
        {"w1": NETWORK.w1.T, "w2": NETWORK.w2.T, "b1": NETWORK.b1[None]},
        {"w1": None, "W1": NETWORK.w1},
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_weights_saved_in_other_ways(tmp_path, changes, pack):
    path = tmp_path / "poids entraînés.NPZ"
    path.write_bytes(pack(npz(**changes)))
    assert network.load(path).pack() == NETWORK.pack()


BAD_WEIGHTS = {
    "no array b2": npz(b2=None),
    r"w1 is float32 of shape \(25088,\)": npz(w1=NETWORK.w1.ravel()),
    "b1 is int64, but there is no array shift": npz(b1=np.zeros(32, np.int64)),
    "b1 holds a NaN": npz(b1=np.full(32, np.nan)),
    "beyond 1,000,000": npz(b1=np.full(32, 1e300)),
    "allow_pickle=False": npz(b1=np.zeros(32, object)),
    "not a zip file": pickle.dumps(vars(NETWORK)),
    "zip file": npz()[:-100],
    "w1 is larger than": zipped(bytes(5_000_000)),
    "cannot be read as weights": zipped(promising((2**40, 2**20))),
    "it is larger than": gzip.compress(bytes(5_000_000)),
}


@pytest.mark.parametrize("message", BAD_WEIGHTS)
def test_bad_weights_are_refused_with_their_cause(tmp_path, message):
    path = tmp_path / "weights.npz"
    path.write_bytes(BAD_WEIGHTS[message])
    with pytest.raises(UsageError, match=message):
        network.load(path)


@settings(max_examples=100)
@given(data=damaged(npz()))
def test_damaged_weights_are_intact_or_refused(tmp_path, data):
    path = tmp_path / "weights.npz"
    path.write_bytes(data)
    with contextlib.suppress(UsageError):
        assert network.load(path).pack() == NETWORK.pack()
