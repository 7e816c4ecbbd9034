"""The benchmark's parameters, checked."""

from dataclasses import dataclass
from pathlib import Path
from typing import cast

from retrobench import Params, UsageError

from . import corpus
from .corpus import Corpus
from .model import sharpness_of

MAX_WIDTH = 6
MAX_EPOCHS = 10_000
TASKS = ("train", "infer")


@dataclass(frozen=True)
class Settings:
    corpus: Corpus
    width: int
    epochs: int
    seed: int  # within 16 bits
    sharpness: int
    infer: bool

    @property
    def tokens(self) -> int:
        return len(self.corpus.words)

    @property
    def examples(self) -> int:
        return len(self.corpus.stream)

    @property
    def steps(self) -> int:
        return self.epochs * self.examples


def check(params: Params) -> Settings:
    """The harness has already given each value its default's type."""
    width, epochs, seed = (cast(int, params[key]) for key in ("width", "epochs", "seed"))
    temperature = cast(float, params["temperature"])
    for key, fine, choice in (
        ("width", 1 <= width <= MAX_WIDTH, f"a number from 1 to {MAX_WIDTH}"),
        ("epochs", 0 <= epochs <= MAX_EPOCHS, f"a number from 0 to {MAX_EPOCHS}"),
        ("temperature", temperature >= 0, "a number above 0, or 0 for greedy"),
        ("task", params["task"] in TASKS, " or ".join(TASKS)),
    ):
        if not fine:
            raise UsageError(f"names cannot use {key}={params[key]}. Give {choice}.")
    path = cast(Path | None, params["corpus"]) or corpus.DEFAULT
    infer = params["task"] == "infer"
    return Settings(corpus.load(path), width, epochs, seed % 65536, sharpness_of(temperature), infer)
