"""bench.toml."""

import re
from typing import Self

from pydantic import PositiveFloat, PositiveInt, model_validator

from retrobench.harness.model.settings import Table
from retrobench.harness.model.spelling import suggest
from retrobench.harness.model.variant import Variant


class Published(Table):
    """A figure from elsewhere, shown beside the lab's own and always marked as published."""

    label: str
    source: str
    variant: str | None = None  # the variant that it compares with
    unit: str | None = None  # where it is not the benchmark's
    ops_per_sec: PositiveFloat | None = None
    cycles_per_op: PositiveFloat | None = None
    ratio: PositiveFloat | None = None  # speed against the baseline variant
    accuracy: PositiveFloat | None = None


class BenchFile(Table):
    description: str = ""
    unit: str = "run"
    reference: str | None = None  # the right answer comes from this Python file,
    expected: str | None = None  # or stands in this file,
    agree_with: str | None = None  # or is whatever this target gives
    input: str | None = None  # a file to feed the program, where no reference supplies one
    ops: PositiveInt | None = None  # in one pass, likewise
    ignore_lines: list[re.Pattern[str]] = []  # output that varies, such as timings
    timeout: PositiveFloat = 60
    baseline: list[str] = []  # ratios are against the first of these variants that the target ran
    params: dict[str, bool | int | float | str] = {}
    path_params: list[str] = []  # those that name a file or folder
    variants: dict[str, Variant]
    published: list[Published] = []

    @model_validator(mode="after")
    def _has_one_answer(self) -> Self:
        if sum(each is not None for each in (self.reference, self.expected, self.agree_with)) != 1:
            raise ValueError("say where the right answer comes from: one of reference, expected, agree_with.")
        return self

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        for key, names, known in (
            ("baseline", self.baseline, self.variants),
            ("published", [each.variant for each in self.published if each.variant], self.variants),
            ("path_params", self.path_params, self.params),
        ):
            for name in names:
                if name not in known:
                    raise ValueError(f"{key} names {name}, which is not in this file. {suggest(name, known)}")
        return self
