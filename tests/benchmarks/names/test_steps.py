"""The CoCo steps, from parameters that training would take long to reach: the edges of each fast path."""

import random

import numpy as np
import pytest

from retrobench.benchmarks.names import reference
from retrobench.benchmarks.names.model import Model
from retrobench.benchmarks.names.settings import check
from retrobench.harness.config.lab import load_lab
from retrobench.targets.coco.machine import Computer, Registers
from retrobench.targets.coco.simulation.machine import SimulatedMachine
from tests.support.names import build, params, write_corpus
from tests.support.tools import ROOT

pytestmark = pytest.mark.slow

# The bounds of a high byte: either side of where a fast path ends.
BOUNDS = (0, 2, 15, 31, 32, 63, 64, 100, 127)


def random_table(dice, *shape):
    bound = 256 * (dice.choice(BOUNDS) + 1)
    edges = dice.choice([0, 0.3, 1])
    values = [
        dice.choice([-bound, bound - 1]) if dice.random() < edges else dice.randrange(-bound, bound)
        for _ in range(np.prod(shape))
    ]
    return np.array(values).reshape(shape)


def lanes(model):
    """Each token's high bytes and then its low ones, as its record holds them."""
    values = np.column_stack([model.w, model.b])
    return [bytes((part & 255).tolist()) for row in values for part in (row >> 8, row)]


class Trainer:
    def __init__(self, program, cpu):
        self.symbols, self.machine = program.symbols, SimulatedMachine(Computer(cpu=cpu))
        for segment in program.image.segments:
            self.machine.write(*segment)
        records = range(self.symbols["records"], self.symbols["records_end"], self.symbols["RECORD"])
        self.lanes = [
            (record + self.symbols[part]) % 0x10000 for record in records for part in ("HIGH", "LOW")
        ]

    def call(self, label, x=0):
        registers = Registers(x=x, dp=self.symbols["page"] >> 8)
        returned = self.machine.call(self.symbols[label], registers, 60)
        assert (returned.stop, returned.breaches) == ("return", [])

    def epoch(self, model):
        """The embeddings and the lanes, one epoch after `model`."""
        embeddings = model.image()[: 4 * model.e1.size]
        self.machine.write(self.symbols["e1"], embeddings)
        for address, data in zip(self.lanes, lanes(model), strict=True):
            self.machine.write(address, data)
        self.call("begin_training")
        self.call("each_example", x=self.symbols["step"])
        self.call("end_training")
        after = [self.machine.read(address, len(data)) for address in self.lanes]
        return self.machine.read(self.symbols["e1"], len(embeddings)), after


@pytest.mark.parametrize("variant", ["plain", "tuned", "tuned-6309"])
@pytest.mark.parametrize(("tokens", "width"), [(2, 1), (3, 2), (9, 3), (5, 4), (12, 5), (4, 6), (80, 1)])
def test_an_epoch_from_any_parameters(tmp_path, variant, tokens, width):
    chosen = params(corpus=write_corpus(tmp_path / "c.txt", tokens, tokens + 2), width=width, epochs=0)
    lab, corpus, dice = load_lab(ROOT / "lab.toml"), check(chosen).corpus, random.Random(tokens)
    workload = reference.prepare(chosen, variant)
    program = build(lab.driver("coco3-sim"), variant, workload, lab.toolchain("builtin"))
    trainer = Trainer(program, "6309" if variant == "tuned-6309" else "6809")
    for _ in range(3 + (20 if variant == "plain" else 200) // tokens):
        model = Model(*(random_table(dice, tokens, width) for _ in range(3)), random_table(dice, tokens))
        embeddings, records = trainer.epoch(model)
        model.train(corpus, 1)
        assert records == lanes(model)
        assert model.image().startswith(embeddings)
