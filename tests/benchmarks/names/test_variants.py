"""Every variant gives the reference's bits; on a CoCo, `run_exactly` also insists on the job contract."""

import random
from bisect import bisect_left

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retrobench.benchmarks.names import assembly, corpus, reference
from retrobench.benchmarks.names.settings import check
from retrobench.harness.errors import UsageError
from tests.support.labs import rows_of
from tests.support.names import params, run_exactly, write_corpus
from tests.support.tools import lab, need

pytestmark = pytest.mark.emulator

EVERYWHERE = [
    ("coco-sim", "plain"),
    ("coco-sim", "tuned"),
    ("coco3-sim", "tuned-6309"),
    ("host", "c"),
    ("qemu-604e", "c"),
]
TOOLS = {"host": ["gcc"], "qemu-604e": ["qemu-ppc", "powerpc-linux-gnu-gcc"]}


@pytest.fixture(params=EVERYWHERE, ids="-".join, scope="module")
def run(request):
    target, variant = request.param
    for tool in TOOLS.get(target, []):
        need(tool)
    return lambda **changes: run_exactly(target, variant, **changes)


def addresses(program):
    segments = program.image.segments
    return min(start for start, _ in segments), max(start + len(data) - 1 for start, data in segments)


def test_tuned_meets_its_goal_within_the_ram_that_basic_leaves():
    program, sample = run_exactly("coco-sim", "tuned")
    assert sample.cycles <= 10_200_000
    assert all(address in assembly.BASIC_RAM for address in addresses(program))


def test_tuned_6309_meets_its_goal():
    _, sample = run_exactly("coco3-sim", "tuned-6309")
    assert sample.cycles <= 7_000_000


def test_the_defaults_with_inference(run):
    run(task="infer")


def test_a_long_run_that_saturates(run, tmp_path):
    run(corpus=write_corpus(tmp_path / "few.txt", 6, 30), epochs=120, task="infer")


@pytest.mark.parametrize("epochs", [40, 200])
def test_the_6309_keeps_its_lead_on_the_slower_paths(epochs):
    _, motorola = run_exactly("coco-sim", "tuned", epochs=epochs)
    _, hitachi = run_exactly("coco3-sim", "tuned-6309", epochs=epochs)
    assert hitachi.cycles < 0.9 * motorola.cycles


@pytest.mark.parametrize("width", range(1, 7))
def test_the_fullest_threaded_program_fits(tmp_path, width):
    def job(tokens):
        return {
            "corpus": write_corpus(tmp_path / "c.txt", tokens, 2 * tokens),
            "width": width,
            "task": "infer",
        }

    def threaded(tokens):
        return assembly.defines("tuned-6309", check(params(**job(tokens))))["THREADED"]

    fullest = next(filter(threaded, range(100, 1, -1)))
    assert fullest >= 29  # the default corpus has as many
    run_exactly("coco3-sim", "tuned-6309", epochs=3, **job(fullest))


def test_two_tokens_and_a_seed_that_wraps(run, tmp_path):
    run(corpus=write_corpus(tmp_path / "one.txt", 2, 3), width=1, epochs=300, seed=65530, temperature=0.1)


def test_negative_shares_in_training_and_in_draws(run, tmp_path):
    run(
        corpus=write_corpus(tmp_path / "many.txt", 100, 101),
        width=1,
        epochs=1,
        temperature=16.0,
        task="infer",
    )


def test_every_limit_at_once_fits(run, tmp_path):
    words = [f"{number:019}" for number in range(96)] + [letter * assembly.SHORT_WORD for letter in "ABC"]
    words[:32] = [word + "X" for word in words[:32]]
    assert sum(map(len, words)) == assembly.FEW_LETTERS
    (tmp_path / "most.txt").write_text(" ".join(words + words[-3:] * 300))
    program, _ = run(corpus=tmp_path / "most.txt", width=6, epochs=0, temperature=0.0, task="infer")
    symbols = getattr(program, "symbols", None)
    if symbols:
        longest_output = 2 * 1900 + 11 * 6 * (assembly.SHORT_WORD + 1) + 3 * corpus.MAX_EXAMPLES
        assert symbols["bench_output"] + longest_output <= assembly.JOB_RAM.stop


@pytest.mark.parametrize(("tokens", "letters"), [(3, 255), (100, 60)])
def test_long_words_run_where_there_is_room(run, tmp_path, tokens, letters):
    run(corpus=write_corpus(tmp_path / "long.txt", tokens, 2 * tokens, letters=letters), epochs=0)


@pytest.mark.parametrize("variant", ["plain", "tuned"])
def test_the_longest_word_that_is_not_refused_runs(tmp_path, variant):
    def job(letters):
        return {"corpus": write_corpus(tmp_path / "long.txt", 2, 3, letters=letters), "epochs": 1}

    def refused(letters):
        try:
            reference.prepare(params(**job(letters)), variant)
        except UsageError:
            return True
        return False

    longest = bisect_left(range(2048), True, lo=1, key=refused) - 1
    run_exactly("coco-sim", variant, **job(longest))
    with pytest.raises(UsageError, match="more than a 32K CoCo has"):
        reference.prepare(params(**job(longest + 1)), variant)


def test_c_takes_words_that_no_coco_can_hold(tmp_path):
    need("gcc")
    run_exactly("host", "c", corpus=write_corpus(tmp_path / "long.txt", 3, 6, letters=10_000))


@settings(max_examples=6)
@given(st.randoms(use_true_random=True))
def test_random_jobs(run, tmp_path_factory, dice: random.Random):
    tokens, width = dice.randint(2, 40), dice.randint(1, 6)
    examples = tokens + dice.randint(0, 40)
    run(
        corpus=write_corpus(tmp_path_factory.mktemp("corpus") / "c.txt", tokens, examples, dice.random()),
        width=width,
        epochs=dice.randint(0, 40_000 // (tokens * width * examples)),
        seed=dice.getrandbits(16),
        temperature=dice.choice([0.0, 1.0, 2 ** dice.uniform(-5, 5)]),
        task=dice.choice(["train", "infer"]),
    )


def test_c_under_clang_through_200_epochs():
    need("clang")
    run_exactly("host", "c", "clang", epochs=200, task="infer")


@pytest.mark.parametrize("variant", ["plain", "tuned", "tuned-6309"])
def test_lwasm_gives_the_same_program(variant):
    need("lwasm")
    ours, theirs = (run_exactly("coco3-sim", variant, each, epochs=1)[0] for each in ("builtin", "lwasm"))
    assert ours.sha256 == theirs.sha256


def test_tuned_on_mame_under_interrupts():
    need("mame")
    (_, counted), (_, emulated) = (run_exactly(target, "tuned") for target in ("coco-sim", "coco-mame"))
    assert abs(emulated.cycles - counted.cycles) <= emulated.cycles_error


def test_tuned_6309_on_mame(tmp_path):
    """Its count is not compared: MAME's cycles in native mode are not the chip's."""
    need("mame")
    (tmp_path / "lab.toml").write_text('[targets.coco-mame]\nmodel = 3\ncpu = "6309"\nfast = true')
    done = lab("run", "names", "-v", "tuned-6309", cwd=tmp_path)
    assert [row["answer"] for row in rows_of(tmp_path, "names")] == ["bit-exact"], done.stdout
