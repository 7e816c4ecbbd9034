"""The keys of lab.toml that say which CoCo a target is."""

import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, model_validator

from retrobench.harness.model.settings import TargetSettings
from retrobench.targets.coco.machine import Computer

RAM_SIZES = {1: [64], 2: [64], 3: [512, 128]}  # by model; the first is the default


def _chip(name: object) -> str:
    """Also by a part number, such as MC68B09E or HD63C09."""
    return re.sub(r"(?i)^(?:mc|hd)?(6[38])[abc]?09e?$", r"\g<1>09", str(name))


class CocoSettings(TargetSettings):
    model: Literal[1, 2, 3] = 2
    cpu: Annotated[Literal["6809", "6309"], BeforeValidator(_chip)] | None = None
    ram_kb: int | None = None
    fast: bool = False  # a CoCo 3's 1.79 MHz clock

    @property
    def computer(self) -> Computer:
        return Computer(self.model, self.cpu or "6809", self.ram_kb or RAM_SIZES[self.model][0], self.fast)

    @model_validator(mode="after")
    def _is_a_real_coco(self) -> Self:
        if self.fast and self.model != 3:
            raise ValueError(
                "only a CoCo 3 has a fast clock that keeps its video. Set model = 3, or remove fast."
            )
        if self.ram_kb not in (None, *RAM_SIZES[self.model]):
            sizes = " or ".join(map(str, RAM_SIZES[self.model]))
            raise ValueError(f"a CoCo {self.model} here has {sizes}K. Set ram_kb to that, or change model.")
        return self
