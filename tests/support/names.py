"""Parameters, corpora and runs for the tests of the names benchmark."""

import random
from contextlib import closing

from retrobench.benchmarks.names import reference
from retrobench.harness.config.benchmark import load_benchmark
from retrobench.harness.config.lab import load_lab
from retrobench.harness.config.plugins import BUNDLED
from retrobench.harness.execution.verify import difference
from retrobench.harness.model.job import Job, Request
from tests.support.tools import ROOT

BENCHMARK = load_benchmark(BUNDLED / "names")


def params(**changes):
    return {**BENCHMARK.config.params, "corpus": None, **changes}


def write_corpus(path, tokens, examples, seed=0, letters=3):
    """Exactly this many tokens and examples, in names of uneven length, with some words favoured."""
    dice = random.Random(seed)
    words = [f"{number:0{letters}}" for number in range(tokens - 1)]
    names = max(1, (examples - len(words)) // 3)
    text = words + dice.choices(
        words, [1 / rank for rank in range(1, tokens)], k=examples - names - len(words)
    )
    dice.shuffle(text)
    breaks = set(dice.sample(range(len(text) - 1), names - 1))
    path.write_text("".join(word + " \n"[place in breaks] for place, word in enumerate(text)))
    return path


def build(driver, variant, workload, toolchain):
    job = Job(BENCHMARK.folder, BENCHMARK.config.variants[variant], workload.defines, workload.generated)
    return driver.build(job, toolchain)


def run_exactly(target, variant, toolchain=None, **changes):
    """Run it once, and insist on the reference's bits and on the job contract."""
    lab = load_lab(ROOT / "lab.toml")
    workload = reference.prepare(params(**changes), variant)
    with closing(lab.driver(target)) as driver:
        driver.open()
        tools = lab.toolchain(toolchain) if toolchain else lab.toolchains(target)[0]
        program = build(driver, variant, workload, tools)
        sample = driver.run(program, Request(workload.input, timeout=workload.timeout))
    assert difference(sample.output, workload.expected, workload.layout) is None
    assert sample.ops in (None, workload.ops)
    if driver.family == "coco":
        assert not sample.notes
        assert sample.seconds < workload.timeout / 2
    return program, sample
