import subprocess

import numpy as np
import pytest
from PIL import Image

from retrobench.benchmarks.names import picture
from retrobench.benchmarks.names.reference import trained
from retrobench.benchmarks.names.settings import check
from retrobench.harness.results import read_results
from retrobench.targets.m6809 import decb
from tests.support.names import params, write_corpus
from tests.support.tools import lab, need


@pytest.mark.slow
def test_costs_sets_counted_cycles_beside_the_published_price(tmp_path):
    done = lab("names", "costs", "--set", "width=1", "--results", tmp_path)
    assert done.returncode == 0, done.stderr
    cycles = {row.variant: f"{row.cycles:,}" for row in read_results(tmp_path, "names")}
    line = next(line.split() for line in done.stdout.splitlines() if "100,920" in line)
    assert [line[at] for at in (0, 1, 2, 3, 5, 8)] == [
        "1",
        "116",
        "100,920",
        "15",
        cycles["plain"],
        cycles["tuned"],
    ]
    assert all(text in done.stdout for text in ("counted", "180 s", "12,859,560", "158 s"))


def test_show_prints_each_draw_and_pictures_the_embeddings(tmp_path):
    done = lab("names", "show", "--results", tmp_path)
    first = done.stdout.split("seed 6809: COMMODORE 128\n")[1].splitlines()[0]
    byte, line, caption = first.split("|")
    assert (int(byte), line.index("^"), caption) == (50, 50 // 8, " COMMODORE (27); widest TANDY (131)")
    assert Image.open(tmp_path / "embeddings.png").size == picture.SIZE


@pytest.mark.parametrize(("tokens", "width"), [(2, 1), (2, 6), (100, 1), (100, 2)])
def test_the_picture_takes_any_shape_of_model(tmp_path, tokens, width):
    settings = check(params(corpus=write_corpus(tmp_path / "c.txt", tokens, 120), width=width, epochs=1))
    inside = picture.draw(settings.corpus, trained(settings)).crop(picture.FRAME)
    assert len(inside.getcolors(1 << 24)) > 2


def test_flattening_two_dimensions_keeps_their_distances():
    flat, kept = picture.flatten(np.array([[0.0, 0.0], [3.0, 4.0], [1.0, -2.0]]))
    assert (np.linalg.norm(flat[1] - flat[0]), kept) == pytest.approx((5, 1))


@pytest.mark.slow
def test_the_demo_comes_as_a_file_or_on_a_disk(tmp_path):
    for name in ("NAMES.BIN", "names.dsk"):
        assert lab("names", "demo", "-o", name, cwd=tmp_path).returncode == 0
    data = (tmp_path / "NAMES.BIN").read_bytes()
    assert 0x3000 <= decb.parse(data).entry < 0x7C00
    get = [need("imgtool"), "get", "coco_jvc_rsdos", "names.dsk", "NAMES.BIN", "read.bin"]
    subprocess.run(get, cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "read.bin").read_bytes() == data


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("show --set widht=2", "width"),
        ("show --set width=1,2", "one value"),
        ("demo --set width=9", "from 1 to 6"),
        ("costs --set task=infer", "Leave out task"),
        ("costs -t host", "Nothing to run"),
    ],
)
def test_bad_usage(tmp_path, arguments, message):
    done = lab("names", *arguments.split(), cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
