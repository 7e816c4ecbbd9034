"""The [targets.*] and [toolchains.*] tables of lab.toml. A driver's own keys are in its `Settings` class."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveFloat, ValidationInfo


class Table(BaseModel):
    """A TOML table. Each field is a key, and any other key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context or Path.cwd()
    try:
        return folder / path.expanduser()
    except RuntimeError:
        raise ValueError(f"{path.parts[0]} is nobody's home folder. Write the path in full.") from None


FilePath = Annotated[Path, AfterValidator(_beside_the_file)]  # relative to the file that names it


class TargetSettings(Table):
    """The keys that every target has. A driver extends it with its own."""

    driver: str
    toolchains: list[str] = Field(min_length=1)
    spare_toolchains: list[str] = []  # used only when named
    attached_to: str | None = None  # without -t, used only on the machine with this host name
    cpu: str | None = None  # its processor, real or emulated
    clock_mhz: PositiveFloat | None = None


class Toolchain(Table):
    name: str  # the table's own name
    cc: str | None = None  # the compiler or assembler; none means the driver's built-in one
    cxx: str | None = None  # its C++ compiler, where that cannot be worked out from `cc`
    flags: list[str] = []
    libs: list[str] = []  # flags that go after the sources
    builds_on: Literal["host", "target"] = "host"
    family: str | None = None  # the dialect of flags that it takes; left out, the compiler is asked
    packages: list[str] = []  # Debian packages to suggest when it is missing
