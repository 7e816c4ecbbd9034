import functools
import gzip
import hashlib
import http.server
import re
import threading

import numpy as np
import pytest

from retrobench.benchmarks.mnist import dataset, download, network, training
from retrobench.benchmarks.mnist.dataset import Digits
from retrobench.benchmarks.mnist.network import Network
from retrobench.harness.errors import LabError
from tests.support.mnist import DIGITS, NETWORK, write_set
from tests.support.tools import lab, need


@pytest.fixture
def folder(tmp_path):
    write_set(tmp_path / "données, 1", DIGITS.first(800), "train")
    return write_set(tmp_path / "données, 1", Digits(DIGITS.pixels[800:], DIGITS.labels[800:]))


@pytest.fixture
def mirror(folder, tmp_path, monkeypatch):
    """A loopback server of the small set, which is taken for the real one."""
    hashes = {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in download.SHA256}
    for name in hashes:
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress((folder / name).read_bytes()))
    monkeypatch.setattr(download, "SHA256", hashes)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.mark.parametrize("name", network.SHAPES)
def test_gradients_are_the_slope_of_the_loss(name):
    pixels, labels = DIGITS.pixels[:20], DIGITS.labels[20:40]
    arrays = {key: array.astype(np.float64) for key, array in vars(NETWORK).items()}
    nudge = np.random.default_rng(0).normal(0, 1e-7, arrays[name].shape)

    def loss(w1, b1, w2, b2):
        scores = np.maximum(pixels / 255 @ w1 + b1, 0) @ w2 + b2
        return np.mean(np.log(np.exp(scores).sum(axis=1)) - scores[range(20), labels])

    change = loss(**arrays | {name: arrays[name] + nudge}) - loss(**arrays)
    assert (training.gradients(Network(**arrays), pixels, labels)[name] * nudge).sum() == pytest.approx(
        change, rel=1e-3
    )


def test_the_seed_decides_the_weights():
    first, again, other = (list(training.train(DIGITS.first(300), 2, seed))[-1].pack() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.slow
def test_train_reports_three_accuracies_and_writes_usable_weights(folder, tmp_path):
    need("gcc")
    done = lab("mnist", "train", folder, "-o", "my weights", "--results", tmp_path / "results", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(re.findall(r"epoch +\d+/15: test accuracy", done.stdout)) == 15
    floats, simulated, on_target = (
        float(re.search(rf"^{name} .* ([\d.]+)%", done.stdout, re.MULTILINE)[1])
        for name in ("float32", "integer, simulated", "integer, on target")
    )
    assert floats > 75
    assert simulated == on_target == pytest.approx(floats, abs=1)
    test = dataset.load(folder, "t10k")
    written = network.load(tmp_path / "my weights")
    assert 100 * test.accuracy(written.scores(test.pixels)) == pytest.approx(floats)


@pytest.mark.parametrize(
    ("mistake", "message"), [("-thots", "Did you mean host"), ("-ono/w", "no folder no")]
)
def test_mistakes_show_before_training(folder, tmp_path, mistake, message):
    done = lab("mnist", "train", folder, mistake, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_the_download_happens_once(mirror, tmp_path):
    fetched = download.full_set(mirror)
    assert np.array_equal(dataset.load(fetched, "train").pixels, DIGITS.pixels[:800])
    (tmp_path / "t10k-labels-idx1-ubyte.gz").unlink()
    assert download.full_set(mirror) == fetched


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "404"),
        (gzip.compress(b"other"), "checksum differs"),
        (gzip.compress(b"other")[:-9], "could not be fetched"),
        (b"<html>", "Not a gzipped file"),
    ],
    ids=["absent", "other", "cut short", "a page"],
)
def test_a_bad_download_keeps_nothing(mirror, tmp_path, content, message):
    served = tmp_path / "t10k-labels-idx1-ubyte.gz"
    served.unlink()
    if content:
        served.write_bytes(content)
    with pytest.raises(LabError, match=message):
        download.full_set(mirror)
    assert not list((tmp_path / "cache").glob("*/*"))
