"""An input that is too large for a CoCo passes through it a piece at a time."""

from collections.abc import Iterator, Mapping

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Address
from retrobench.targets.coco.program import CocoProgram


def pieces(symbols: Mapping[str, int], data: bytes) -> Iterator[dict[Address, bytes]]:
    """What to write into memory before each call of the timed routine.

    A program that defines `bench_piece` takes that many bytes at a time. Any other takes them all at once.
    """
    if "bench_input" not in symbols:
        if data:
            raise BuildFailed("The benchmark has an input but no label bench_input. Put one where it goes.")
        yield {}
        return
    parts = [data]
    if "bench_piece" in symbols:
        parts = _cut(data, symbols["bench_piece"], knows_size="bench_input_size" in symbols)
    for part in parts:
        memory: dict[Address, bytes] = {"bench_input": part}
        if "bench_input_size" in symbols and len(part) <= 0xFFFF:  # a longer one is refused as it is loaded
            memory["bench_input_size"] = len(part).to_bytes(2)
        yield memory


def require_room(program: CocoProgram, first: Mapping[Address, bytes]) -> None:
    """The first piece is the longest, and is written before anything runs."""
    length = len(first.get("bench_input", b""))
    if length and length > program.input_space():
        raise BuildFailed(
            f"The input has {length:,} bytes, and there is room for {program.input_space():,} at "
            "bench_input. Reserve more or, if it is meant to fill the labels that follow, "
            "put bench_input_end after them."
        )
    for label in first if length and program.is_c else ():
        if f"_{label}" in program.symbols and not program.loads(program.address(label)):
            raise BuildFailed(
                f"CMOC's start-up would clear {label} after the lab has written it. "
                "Give it an initial value: = {0} for an array, or = 0."
            )


def _cut(data: bytes, size: int, knows_size: bool) -> list[bytes]:
    if size < 1:
        raise BuildFailed(f"bench_piece is {size}. Make it the number of bytes that bench_run takes at once.")
    if not knows_size and (not data or len(data) % size):
        raise BuildFailed(
            f"The input has {len(data):,} bytes, which do not make whole pieces of {size:,}. "
            "Change bench_piece, or add the 16-bit variable bench_input_size to learn each piece's length."
        )
    return [data[start : start + size] for start in range(0, len(data), size)] or [b""]
