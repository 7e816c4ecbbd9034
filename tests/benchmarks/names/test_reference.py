import hashlib
import math
import struct

import numpy as np
import pytest

from retrobench.benchmarks.names import corpus, model
from retrobench.benchmarks.names.reference import prepare, trained
from retrobench.benchmarks.names.settings import check
from retrobench.harness.errors import UsageError
from retrobench.harness.execution.verify import difference
from tests.support.names import params

WORDS = corpus.load(corpus.DEFAULT).words
IMAGE = 580


def output(**changes):
    return prepare(params(**changes), "c").expected


def names(**changes):
    return output(**changes)[IMAGE:].decode().splitlines()


@pytest.fixture(scope="module")
def default():
    return trained(check(params()))


@pytest.mark.parametrize(
    ("changes", "length", "sha256"),
    [
        ({"epochs": 0}, IMAGE, "6e7d35fb27bbd45a07c34c500bd91d850b73f2cd0224af28e11757b66b3e7b67"),
        ({"epochs": 1}, IMAGE, "cf4e76a322a8d28dacd974fc490cbdf49d2d693009bdb37c803fd4cf095a9c8a"),
        ({}, IMAGE, "5ee491db953d0ce703a95181c493e1e34bc6e0f43f0d416ddd85ccbcd5a91533"),
        ({}, None, "b0cc9008129555055340737c78faeca2d4d9e7313d40fb62dca41edbe0627aff"),
        ({"epochs": 200}, None, "2bf33566dd762a43834139b4ae417ca8c7e952f188ecf116797f0291c3851ae7"),
        ({"seed": 65530}, None, "ca1a5de6c418f579493c791c5990ff5e6991f7c6360a01f72be70208b80d2635"),
    ],
)
def test_known_answers(changes, length, sha256):
    assert hashlib.sha256(output(**changes)[:length]).hexdigest() == sha256


def test_the_articles_counts():
    assert (len(WORDS), WORDS.index("COMMODORE")) == (29, 13)
    assert prepare(params(), "plain").ops == 1160


def test_no_training_is_not_reported_as_steps():
    assert [prepare(params(epochs=epochs), "plain").unit for epochs in (0, 1)] == ["start", "step"]


def test_the_articles_first_name(default):
    draws = default.draw_name(6809, model.sharpness_of(1))
    told = [(draw.byte, WORDS[draw.token], draw.shares[draw.token]) for draw in draws]
    assert told == [(50, "COMMODORE", 27), (12, "128", 17), (119, "<END>", 228)]
    widest = [(WORDS[draw.shares.argmax()], draw.shares.max()) for draw in draws[:2]]
    assert widest == [("TANDY", 131), ("PET", 25)]


def test_the_articles_second_name(default):
    assert [draw.byte for draw in default.draw_name(6810, model.sharpness_of(1))] == [177, 110, 29]
    assert names()[:2] == ["COMMODORE 128", "TANDY COMPUTER"]


@pytest.mark.parametrize(
    ("one", "other", "distance"),
    [("APPLE", "ATARI", 0.12), ("COMMODORE", "ATARI", 0.44), ("COMMODORE", "64", 1.13)],
)
def test_the_articles_distances(default, one, other, distance):
    rows = default.e2[[WORDS.index(one), WORDS.index(other)]] / model.ONE
    assert round(math.dist(*rows), 2) == distance


def test_the_articles_worked_step_in_floating_point():
    dice = np.random.default_rng(6809)
    e, w, b = dice.normal(0, 0.08, (2, 29, 3)), dice.normal(0, 0.08, (29, 3)), np.zeros(29)
    commodore, amiga, rate = WORDS.index("COMMODORE"), WORDS.index("AMIGA"), 1 / 16

    def forward():
        context = e[0, corpus.END] + e[1, commodore]
        masses = np.exp(w @ context + b)
        return context, masses / masses.sum()

    def printed(values):
        return np.round(values, 4).tolist()

    def printed_context():
        """The article adds the rows as it printed them."""
        return printed(np.add(printed(e[0, corpus.END]), printed(e[1, commodore])))

    context, shares = forward()
    assert printed(e[0, corpus.END]) == [-0.0286, -0.0187, 0.0583]
    assert printed(e[1, commodore]) == [-0.0009, -0.0266, -0.0168]
    assert printed(e[0, commodore]) == [0.0781, 0.0250, 0.0173]
    assert printed_context() == [-0.0295, -0.0453, 0.0415]
    assert (WORDS[shares.argmax()], printed(shares.max())) == ("TRS-80", 0.0349)
    assert printed(shares[amiga]) == 0.0345
    assert printed(w[amiga]) == [0.1214, -0.0705, 0.0325]

    errors = shares - np.eye(29)[amiga]
    back = errors @ w
    w -= rate * np.outer(errors, context)
    b -= rate * errors
    e[0, corpus.END] -= rate * back
    e[1, commodore] -= rate * back

    _, shares = forward()
    assert printed(errors[amiga]) == -0.9655
    assert printed(w[amiga]) == [0.1197, -0.0732, 0.0350]
    assert printed_context() == [-0.0118, -0.0561, 0.0477]
    assert printed(shares[amiga]) == 0.0368


@pytest.mark.parametrize(
    ("temperature", "sharpness"),
    [(1, 16), (2, 8), (6.4, 3), (0.5, 32), (1e-320, 255), (1000, 1), (math.inf, 1), (0, model.GREEDY)],
)
def test_sharpness_is_rounded_half_up_and_kept_in_a_byte(temperature, sharpness):
    assert model.sharpness_of(temperature) == sharpness


def test_temperature_changes_only_the_names():
    assert output(temperature=3.0)[:IMAGE] == output()[:IMAGE]
    assert names(temperature=3.0) != names()
    assert names(temperature=0.0) == ["TANDY MODEL"] * 11


def test_a_share_can_end_below_zero():
    shares = model.softmax(np.zeros(100, np.int64), model.TRAINING_SHARPNESS)
    assert (shares[0], shares.sum()) == (-41, 256)


def test_a_seed_counts_modulo_65536_and_zero_is_one():
    assert output(seed=-6) == output(seed=65530)
    assert output(seed=0)[:IMAGE] == output(seed=1)[:IMAGE]


def test_inference_adds_each_examples_guess(default):
    workload = prepare(params(task="infer"), "plain")
    assert (workload.ops, workload.unit) == (58, "inference")
    guesses = list(struct.iter_unpack(">Bh", workload.expected.removeprefix(output())))
    assert len(guesses) == 58
    assert guesses[0] == (WORDS.index("TANDY"), default.shares(0, 0)[WORDS.index("ACORN")])


@pytest.mark.parametrize(("offset", "name"), [(350, "W[0][1]"), (578, "B[28]"), (-1, "share[57]")])
def test_a_mismatch_is_named(offset, name):
    workload = prepare(params(task="infer"), "plain")
    wrong = bytearray(workload.expected)
    wrong[offset] ^= 1
    assert f"({name})" in difference(bytes(wrong), workload.expected, workload.layout)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *[("width", 0), ("width", 7), ("epochs", -1), ("epochs", 10_001)],
        *[("temperature", -1.0), ("temperature", math.nan), ("task", "dream")],
    ],
)
def test_a_bad_parameter_is_refused(key, value):
    with pytest.raises(UsageError, match=f"{key}={value}. Give"):
        prepare(params(**{key: value}), "plain")
