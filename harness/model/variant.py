"""A [variants.*] table of bench.toml."""

from typing import Self

from pydantic import NonNegativeFloat, model_validator

from retrobench.harness.model.settings import Table


class Tolerance(Table):
    """Each value may differ from the expected one by absolute + relative * |expected|."""

    absolute: NonNegativeFloat = 0
    relative: NonNegativeFloat = 0


class Variant(Table):
    """One way to do the benchmark's job. File names are relative to the benchmark's folder."""

    description: str = ""
    sources: list[str] = []  # to compile; of assembly, the first is the main file
    make: list[str] | None = None  # arguments for make, which leaves `binary` behind
    binary: str | None = None  # without `make`, a ready-built program
    args: list[str] = []  # for a program with its own main
    files: list[str] = []  # data that it opens from its working folder
    peek: list[str] = []  # ADDR:LEN stretches of memory that are the output, where no label says so
    flags: list[str] = []
    libs: list[str] = []
    defines: dict[str, int | str] = {}
    fusing: bool | None = None  # of multiply and add; left out, the compiler's default
    tolerance: Tolerance | None = None
    targets: list[str] = []  # only these; left out, every target that can run it

    @model_validator(mode="after")
    def _has_a_program(self) -> Self:
        if bool(self.sources) == bool(self.binary) or (self.make is not None and not self.binary):
            raise ValueError("give either sources, or binary, or make and binary.")
        return self
