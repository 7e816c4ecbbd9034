"""The work of `lab time`."""

import json
import logging
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from retrobench.harness.api import connect
from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import UsageError
from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import Call, Job
from retrobench.harness.model.variant import Variant
from retrobench.harness.system.files import read_bytes
from retrobench.targets.coco.builders import is_assembly
from retrobench.targets.coco.contract import SCREEN
from retrobench.targets.coco.drivers.base import CocoDriver
from retrobench.targets.coco.program import CocoProgram, describe, parse_stretch, program_of

BYTES_A_LINE = 16


class Timed(NamedTuple):
    """The fields are the keys of the JSON."""

    cycles: int | None
    peek: Mapping[str, str]  # hexadecimal bytes, by address or label
    target: str
    timing: str
    seconds: float | None
    cycles_error: int | None
    instructions: int | None
    registers: Mapping[str, int]
    notes: Sequence[str]


def time_file(
    lab: Lab,
    name: str,
    toolchain: str,
    file: Path,
    peek: Sequence[str],
    screen: Path | None,
    timeout: float,
) -> Timed:
    if not math.isfinite(timeout):
        raise UsageError(f"--timeout is {timeout}. Give a number of seconds.")
    stretches = [parse_stretch(text) for text in peek]
    unopened = lab.driver(name)
    if not isinstance(unopened, CocoDriver):
        raise UsageError(f"{name} is not a CoCo. Use `lab run` for it, or a target such as coco-sim.")
    source = Variant(sources=[file.name])
    binary = None if is_assembly(file.name) else _ready_built(file)
    with connect(name, toolchain, lab) as target:
        driver = target.driver
        assert isinstance(driver, CocoDriver)
        program = binary or driver.build(Job(file.parent, source), target.toolchain)
        if not program.has_entry and "bench_run" not in program.symbols:
            logging.getLogger(__name__).warning(
                "%s names no entry, so it starts at its first byte, %s. Name one with `end LABEL`.",
                file.name,
                describe(program.labels, program.image.entry),
            )
        outcome = driver.call(program, Call(peek=stretches, timeout=timeout))
        seconds = None if outcome.cycles is None else outcome.cycles / driver.opened.clock_hz
        if screen:
            from retrobench.targets.coco.screen import save  # Pillow is slow to load

            save(driver.opened.read(SCREEN.start, len(SCREEN)), screen)
    places = [place if isinstance(place, str) else f"{place:04X}" for place, _ in stretches]
    by_length = sorted(zip(places, outcome.peeked, strict=True), key=lambda each: len(each[1]))
    peeked = dict.fromkeys(places, "") | {place: data.hex() for place, data in by_length}  # the longest wins
    return Timed(
        outcome.cycles, peeked, name, driver.timing, seconds,
        outcome.cycles_error, outcome.instructions, outcome.registers, outcome.notes,
    )  # fmt: skip


def _ready_built(file: Path) -> CocoProgram:
    binary = Binary(read_bytes(file), compiler_version="", flags="ready-built")
    try:
        return program_of(binary)
    except UsageError as error:
        raise UsageError(f"{file}: {error}") from None


def as_json_text(timed: Timed) -> str:
    return json.dumps(timed._asdict())


def as_text(timed: Timed) -> str:
    if timed.cycles is None:
        lines = [f"No count on {timed.target}: the program spoiled it."]
    else:
        error = f" +/- {timed.cycles_error}" if timed.cycles_error else ""
        lines = [f"{timed.cycles:,}{error} cycles, {timed.seconds:.6f} s on {timed.target} ({timed.timing})"]
    digits = {"a": 2, "b": 2, "x": 4, "y": 4, "u": 4, "dp": 2, "cc": 2}
    lines.append(
        "  ".join(f"{name.upper()}={timed.registers[name]:0{size}X}" for name, size in digits.items())
    )
    for place, text in timed.peek.items():
        data = bytes.fromhex(text)
        for start in range(0, len(data), BYTES_A_LINE):
            heading = f"+{start}".rjust(len(place)) if start else place
            lines.append(f"{heading}: {data[start : start + BYTES_A_LINE].hex(' ')}")
    return "\n".join(lines)
