"""What a benchmark's reference.py returns from `prepare(params, variant)`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

Value = bool | int | float | str | Path | None  # None: a file parameter that was left empty
Params = Mapping[str, Value]


@dataclass(frozen=True)
class Field:
    """A named stretch of the output, so that a mismatch can name the value that differs."""

    name: str
    format: str  # one `struct` code: "h", "q", "f", "B", ...; big-endian, unless it starts with "<"
    shape: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.shape, tuple | list):
            raise TypeError(f"a shape is a tuple, as in Field({self.name!r}, {self.format!r}, (4,))")
        if self.format[:-1] not in ("", "<", ">") or self.code not in tuple("bBhHiIlLqQefdcsx?"):
            raise ValueError(
                f'{self.format!r} is not one struct code. Four floats are Field(name, "f", (4,))'
            )

    @property
    def code(self) -> str:
        return self.format[-1:]

    @property
    def order(self) -> str:
        return self.format[:-1] or ">"


@dataclass(frozen=True)
class Workload:
    """One variant's input and right answer, for one set of parameters."""

    expected: bytes
    ops: int | None = None  # in one pass through the timed part; left out, as the program says, else 1
    unit: str | None = None  # where it is not the one in bench.toml
    input: bytes = b""
    defines: Mapping[str, int | str] = field(default_factory=dict)  # C macros, or assembler symbols
    generated: Mapping[str, bytes] = field(default_factory=dict)  # files that the sources include
    layout: Sequence[Field] = ()  # from the output's start; what follows it is text
    accuracy: Callable[[bytes], float] | None = None  # of the target's own output
    timeout: float | None = None  # seconds on the slowest machine, where it grows with the job
    files: Mapping[str, bytes] = field(default_factory=dict)  # the right content of each of the `outputs`

    def __post_init__(self) -> None:
        """Raised here, a fault is reported with its line in reference.py."""
        contents = {"input": self.input, **self.generated, **self.files}
        for name, data in contents.items():
            if not isinstance(data, bytes | bytearray):
                raise TypeError(f"{name} must be bytes. Use .encode() on text, or .tobytes() on an array")
        if self.ops is not None and (self.ops < 0 or self.ops % 1):
            raise ValueError(f"ops is {self.ops}, and must be a whole number above 0")
        if not (isinstance(self.layout, Sequence) and all(isinstance(each, Field) for each in self.layout)):
            raise TypeError('layout is a list of fields, as in [Field("total", "f")]')
