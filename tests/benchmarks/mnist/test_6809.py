"""The 6809 variants against the integer reference."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings

from retrobench.benchmarks.mnist.dataset import Digits
from retrobench.benchmarks.mnist.quantised import Quantised, quantise
from retrobench.benchmarks.mnist.reference import coco_workload, prepare
from retrobench.harness.api import connect
from retrobench.harness.config.lab import load_lab
from retrobench.harness.execution.expected import job_for, request_for
from retrobench.harness.execution.plan import Selection, plan
from retrobench.harness.execution.verify import difference
from retrobench.harness.model.job import Call
from tests.support.mnist import DIGITS, NETWORK, awkward_images, integer_models, seeds
from tests.support.tools import ROOT, need

pytestmark = pytest.mark.slow

PLAIN, TUNED = "integer-6809", "integer-6809-tuned"
BENCHMARK = load_lab().benchmark("mnist")
MODEL = quantise(NETWORK)


def run_exactly(variant, model, digits, target="coco-sim", toolchain="builtin"):
    work = coco_workload(model, digits, tuned=variant == TUNED)
    with connect(target, toolchain) as coco:
        program = coco.driver.build(job_for(BENCHMARK, variant, work), coco.toolchain)
        sample = coco.driver.run(program, request_for(work))
    assert difference(sample.output, work.expected, work.layout) is None
    assert not sample.notes
    return program, sample


def unlabelled(pixels):
    return Digits(np.array(pixels, np.uint8), np.zeros(len(pixels), np.uint8))


def test_tuned_meets_its_goal_on_the_bundled_images():
    _, sample = run_exactly(TUNED, MODEL, DIGITS)
    assert sample.cycles <= 150_000 * len(DIGITS)


@pytest.mark.parametrize("variant", [PLAIN, TUNED])
def test_the_answer_is_that_of_integer_and_the_program_knows_no_image(variant):
    few, more = ({"images": count, "data": None, "weights": None} for count in (3, 5))
    assert prepare(few, variant).expected == prepare(few, "integer").expected
    assert prepare(few, variant).generated == prepare(more, variant).generated


@pytest.mark.parametrize("target", ["coco-sim", "coco3-sim"])
@pytest.mark.parametrize("variant", [PLAIN, TUNED])
def test_blank_full_noisy_and_real_images(variant, target):
    run_exactly(variant, MODEL, awkward_images(np.random.default_rng(1), MODEL), target)


@settings(max_examples=8)
@given(random=seeds, model=integer_models())
def test_plain_on_any_weights(random, model):
    run_exactly(PLAIN, model, awkward_images(random, model))


@settings(max_examples=40)
@given(random=seeds, model=integer_models())
def test_tuned_on_any_weights(random, model):
    run_exactly(TUNED, model, awkward_images(random, model))


@pytest.mark.parametrize("variant", [PLAIN, TUNED])
@pytest.mark.parametrize("shift", [2, 7, 8, 9, 16, 17, 18, 24, 31])
def test_the_largest_sums_with_any_shift(variant, shift):
    w1 = np.tile([32767, -32768], (784, 16))
    model = Quantised(
        w1, np.tile([2**30, -(2**31)], 16), w1[:32, :10], np.tile([2**47 - 1, -(2**47)], 5), shift
    )
    run_exactly(variant, model, unlabelled([np.full(784, value) for value in (255, 239, 1)]))


@pytest.mark.parametrize("value", [1, 16, 17, 255])
def test_every_amount_of_ink_leaves_room_for_its_code(value):
    """The worst case: the border takes the most code, and ink at the end frees the least of the image."""
    from_the_end = np.tri(300, 784, dtype=np.uint8)[100:, ::-1]
    run_exactly(TUNED, MODEL, unlabelled(value * from_the_end))


@pytest.mark.parametrize("weight", [255, 256, 9000, 32767])
@pytest.mark.parametrize("heavy", [1, 40, 784])
def test_no_unit_is_passed_over_that_the_low_pass_would_wake(weight, heavy):
    """Pixels of 15 are all in the low pass, which here leaves the units' sums from -16 to 15."""
    w1 = np.zeros((784, 32), np.int64)
    w1[:heavy] = weight
    for ink in (1, 16, 200):
        b1 = np.arange(-16, 16) - 15 * weight * min(ink, heavy)
        model = dataclasses.replace(MODEL, w1=w1, b1=b1, given_shift=3)
        run_exactly(TUNED, model, unlabelled([15 * (np.arange(784) < ink)]))


@pytest.mark.parametrize("unit", [1, 2**16, 2**32, 2**44])
def test_the_prediction_is_the_first_highest_score(unit):
    for scores in ([0] * 10, [-3, -2, -1, -1, -2] * 2, [-1, 0, 5, 4, 5, -5, 0, 1, 2, 3], [*range(-5, 5)]):
        model = dataclasses.replace(MODEL, w2=0 * MODEL.w2, b2=np.array(scores) * unit)
        program, _ = run_exactly(TUNED, model, DIGITS.first(1))
        with connect("coco-sim") as coco:
            outcome = coco.driver.call(program, Call(peek=[("prediction", 1)]))
        assert outcome.peeked == [bytes([np.argmax(scores)])]


@pytest.mark.parametrize("variant", [PLAIN, TUNED])
def test_lwasm_gives_the_same_program(variant):
    need("lwasm")
    ours, theirs = (
        run_exactly(variant, MODEL, DIGITS.first(1), toolchain=each)[0] for each in ("builtin", "lwasm")
    )
    assert ours.sha256 == theirs.sha256


@pytest.mark.emulator
@pytest.mark.parametrize("emulator", ["mame", "xroar"])
def test_tuned_on_an_emulator_through_the_agent(emulator):
    need(emulator)
    digits = unlabelled([DIGITS.pixels[0], np.arange(784) % 256, DIGITS.pixels[1]])
    (_, counted), (_, emulated) = (
        run_exactly(TUNED, MODEL, digits, each) for each in ("coco-sim", f"coco-{emulator}")
    )
    assert abs(emulated.cycles - counted.cycles) <= (emulated.cycles_error or 0)


def test_a_real_coco_gets_few_images_unless_more_are_asked_for():
    def images(*settings):
        selection = Selection(["mnist"], ["coco", "coco-mame", "coco-sim"], [TUNED], settings=settings)
        return {
            cell.target: cell.params.values["images"] for cell in plan(load_lab(ROOT / "lab.toml"), selection)
        }

    assert images() == {"coco": 10, "coco-mame": 10, "coco-sim": 1000}
    assert set(images("images=1000").values()) == {1000}
