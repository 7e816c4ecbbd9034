"""The keys of a `qemu` target in lab.toml."""

import itertools
import re
from typing import Annotated, Self

from pydantic import Field, model_validator

from retrobench.harness.model.settings import TargetSettings

Latency = Annotated[int, Field(ge=2, le=500)]  # a hit takes 2, and the model keeps its times in 16 bits
MODEL_KEYS = {"l2_kb", "l2_cycles", "memory_cycles"}
STACK = "32M"  # as on AIX


class QemuSettings(TargetSettings):
    qemu: str  # the emulator, such as qemu-m68k
    qemu_args: list[str] = []  # such as -L and a folder of shared libraries
    # The memory behind the 604e model. docs/604e-model.md gives the sources.
    l2_kb: Annotated[int, Field(ge=0, le=65536)] = 1024
    l2_cycles: Latency = 13
    memory_cycles: Latency = 50

    @model_validator(mode="after")
    def _only_for_the_model(self) -> Self:
        misplaced = sorted(MODEL_KEYS & self.model_fields_set)
        if misplaced and not self.modelled:
            raise ValueError(f'{misplaced[0]} is for the 604e model. Set cpu = "604e", or remove the key.')
        return self

    @property
    def modelled(self) -> bool:
        return (self.cpu or "").lower() == "604e"

    @property
    def stack_bytes(self) -> int:
        found = re.fullmatch(r"(\d+)([kKM]?)", [STACK, *self.values_of("-s")][-1])
        return int(found[1]) << {"": 0, "M": 20}.get(found[2], 10) if found else 32 << 20

    def values_of(self, option: str) -> list[str]:
        """What follows each use of one of QEMU's options."""
        words = self.qemu_args
        return [value for word, value in itertools.pairwise(words) if word == option]
