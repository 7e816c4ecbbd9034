"""The top level of lab.toml."""

from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeFloat, PositiveFloat

from retrobench.harness.model.settings import FilePath, Table


class Nightly(Table):
    """The [nightly] table."""

    benchmarks: list[str] = []  # left out, all
    targets: list[str] = []  # left out, all
    update: str | None = None  # a shell command to run first, in the lab's folder
    notify: str | None = None  # a shell command that is given the alerts on its standard input
    command_timeout: PositiveFloat = 600  # seconds, for each of those two
    recheck_after: list[NonNegativeFloat] = [0, 15, 15]  # seconds to wait before each further measurement
    junit: FilePath | None = None  # left out, junit.xml in the results folder
    keep_days: PositiveFloat = 30  # for artifacts and cached builds; rows are kept for ever


class LabFile(Table):
    results: FilePath = Field(Path("results"), validate_default=True)
    benchmarks: FilePath = Field(Path("benchmarks"), validate_default=True)
    targets: dict[str, dict[str, Any]] = {}  # each is checked by its driver's own model
    toolchains: dict[str, dict[str, Any]] = {}
    nightly: Nightly = Field(default_factory=Nightly)
