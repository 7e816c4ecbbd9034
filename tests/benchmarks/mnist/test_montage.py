import io

import numpy as np
import pytest
from PIL import Image

from retrobench.benchmarks.mnist.dataset import Digits
from retrobench.benchmarks.mnist.quantised import quantise
from retrobench.benchmarks.mnist.reference import workload
from tests.support.mnist import DIGITS, NETWORK, runner
from tests.support.tools import ROOT

pytestmark = pytest.mark.emulator

MODEL = quantise(NETWORK)
GREEN, RED = 32, 33


def montage(digits, toolchain="gcc"):
    with runner(toolchain) as run:
        return run("integer-tuned", workload(MODEL, digits)).artifacts["montage.gif"]


def cells(gif):
    sheet = np.array(Image.open(io.BytesIO(gif)))
    return sheet.reshape(sheet.shape[0] // 34, 34, -1, 44).swapaxes(1, 2).reshape(-1, 34, 44)


def test_both_byte_orders_draw_the_picture_in_the_manual():
    gif = montage(DIGITS)
    assert gif == montage(DIGITS, "ppc-gcc") == (ROOT / "docs/images/mnist-montage.gif").read_bytes()
    assert len(gif) < cells(gif).size / 4  # it really is compressed


def test_cells_show_the_prediction_and_whether_it_is_right():
    predictions = MODEL.scores(DIGITS.pixels[:128]).argmax(axis=1)
    glyphs = {}
    for cell, prediction, label in zip(cells(montage(DIGITS)), predictions, DIGITS.labels[:128], strict=True):
        glyph = (cell[2:16, 31:41] == (GREEN if prediction == label else RED)).tobytes()
        assert glyphs.setdefault(prediction, glyph) == glyph
    assert len(set(glyphs.values())) == 10


@pytest.mark.parametrize("count", [1, 2, 16, 17, 128, 129])
def test_noise_survives_lzw_with_its_table_filling_up(count):
    pixels = np.random.default_rng(count).integers(0, 256, (count, 784), np.uint8)
    shown = cells(montage(Digits(pixels, np.zeros(count, np.uint8))))[:count, 3:31, 2:30]
    assert np.array_equal(shown.reshape(-1, 784), pixels[:128] // 8)
