"""A [variants.*] table of bench.toml."""

from typing import Self

from pydantic import NonNegativeFloat, PositiveInt, model_validator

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
    build: list[str] = []  # or shell commands that leave it
    binary: str | None = None  # with neither, a ready-built program
    args: list[str] = []  # for a program with its own main
    files: list[str] = []  # data that it opens from its working folder
    env: dict[str, str] = {}  # its environment, beyond the little that every program gets
    peek: list[str] = []  # ADDR:LEN stretches of memory that are the output, where no label says so
    flags: list[str] = []
    libs: list[str] = []
    defines: dict[str, int | str] = {}
    fusing: bool | None = None  # of multiply and add; left out, the compiler's default
    tolerance: Tolerance | None = None
    cpu: str | None = None  # it is planned only for targets with this processor,
    ram_kb: PositiveInt | None = None  # and with at least this much memory
    targets: list[str] = []  # only these; left out, every target that can run it

    @property
    def ready_built(self) -> bool:
        return bool(self.binary) and self.make is None and not self.build

    @property
    def named_files(self) -> list[str]:
        """Those that must exist before it is built. A project's own build may make its data files."""
        if self.binary and not self.ready_built:
            return []
        return [*self.sources, *self.files, *([str(self.binary)] if self.ready_built else [])]

    @model_validator(mode="after")
    def _has_a_program(self) -> Self:
        recipes = bool(self.sources) + (self.make is not None) + bool(self.build)
        if recipes > 1 or bool(self.sources) == bool(self.binary):
            raise ValueError("give either sources, or binary, or make and binary, or build and binary.")
        if self.ready_built and (self.flags or self.libs or self.defines or self.fusing is not None):
            raise ValueError(
                "flags, libs, defines and fusing cannot apply to a ready-built binary. Remove them."
            )
        return self
