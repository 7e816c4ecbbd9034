"""bench.toml."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Self

from pydantic import BeforeValidator, PositiveFloat, PositiveInt, field_validator, model_validator

from retrobench.harness.model.settings import Table
from retrobench.harness.model.spelling import suggest
from retrobench.harness.model.variant import Variant


def _is_one_value(value: object) -> object:
    if not isinstance(value, bool | int | float | str):
        raise ValueError("give one number, true, false or text. To sweep several, use --set NAME=1,2.")
    return value


Default = Annotated[bool | int | float | str, BeforeValidator(_is_one_value)]  # of a parameter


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
    extends: str | None = None  # a bundled benchmark, whose keys and files stand wherever this has none
    description: str = ""
    unit: str = ""  # left out, a run; or an op, if a run has several
    reference: str | None = None  # the right answer comes from this Python file,
    expected: str | None = None  # or stands in this file,
    agree_with: str | None = None  # or is whatever this target gives
    check: str | None = None  # or is any that this Python file passes
    input: str | None = None  # a file to feed the program, where no reference supplies one
    ops: PositiveInt | str | None = None  # in one pass, likewise; text is a formula of the parameters
    ignore_lines: list[re.Pattern[str]] = []  # output that varies, such as timings
    ignore_text: list[re.Pattern[str]] = []  # likewise, where the rest of its line counts
    outputs: list[str] = []  # files that the program writes, which are part of its answer
    ignore_files: list[str] = []  # patterns for any others that it writes, such as logs
    metrics: dict[str, re.Pattern[str]] = {}  # figures that the program prints about itself
    timeout: PositiveFloat = 60
    baseline: list[str] = []  # ratios are against the first of these variants that the target ran
    params: dict[str, Default] = {}
    params_on: dict[str, dict[str, Default]] = {}  # other defaults, by a target's driver
    path_params: list[str] = []  # those that name a file or folder
    variants: dict[str, Variant]
    published: list[Published] = []

    @field_validator("outputs")
    @classmethod
    def _are_in_the_programs_folder(cls, names: list[str]) -> list[str]:
        for path in map(PurePosixPath, names):
            if path.is_absolute() or ".." in path.parts or not path.parts:
                raise ValueError(
                    f"{path} is not in the folder that the program runs in. Give a name such as out.ppm."
                )
        return list(dict.fromkeys(str(PurePosixPath(name)) for name in names))

    @field_validator("metrics")
    @classmethod
    def _have_one_word_and_one_figure(cls, metrics: dict[str, re.Pattern[str]]) -> dict[str, re.Pattern[str]]:
        for name, pattern in metrics.items():
            if not re.fullmatch(r"[^\s=]+", name):
                raise ValueError(
                    f"{name!r} holds a space or an equals sign. Give it a name such as mb_per_s."
                )
            if pattern.groups > 1:
                raise ValueError(
                    f"{name} has {pattern.groups} groups. Keep the figure's, and write the others as (?:...)."
                )
        return metrics

    @property
    def _file_names(self) -> list[str]:
        names = [self.input, self.expected, *self.outputs]
        for variant in self.variants.values():
            names += [*variant.sources, variant.binary, *variant.files]
        return [name for name in names if name]

    @model_validator(mode="after")
    def _has_one_answer(self) -> Self:
        if (
            sum(each is not None for each in (self.reference, self.expected, self.agree_with, self.check))
            != 1
        ):
            raise ValueError(
                "say where the right answer comes from: one of reference, expected, agree_with, check."
            )
        return self

    @model_validator(mode="after")
    def _parameters_can_apply(self) -> Self:
        macros: dict[str, str] = {}
        for key in self.params:
            if macros.setdefault(key.upper(), key) != key:
                raise ValueError(f"the parameters {macros[key.upper()]} and {key} are one macro. Rename one.")
            for name in self._file_names:
                if f"{{{key}}}" in name:
                    raise ValueError(
                        f"{{{key}}} is not filled in within the name {name}. Give the file one name, or make "
                        "it a parameter of its own under path_params."
                    )
        return self

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        for key, names, known in (
            ("baseline", self.baseline, self.variants),
            ("published", [each.variant for each in self.published if each.variant], self.variants),
            ("path_params", self.path_params, self.params),
            ("params_on", [key for each in self.params_on.values() for key in each], self.params),
        ):
            for name in names:
                if name not in known:
                    raise ValueError(f"{key} names {name}, which is not in this file. {suggest(name, known)}")
        return self
