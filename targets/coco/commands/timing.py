"""The work of `lab time`."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import UsageError
from retrobench.harness.execution.connection import opened
from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import Call, Job, Outcome, Stop
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.model.variant import Variant
from retrobench.harness.system.files import read_bytes
from retrobench.targets.coco.calls import failure
from retrobench.targets.coco.contract import SCREEN
from retrobench.targets.coco.drivers.base import CocoDriver
from retrobench.targets.coco.machine import Return, Script
from retrobench.targets.coco.program import CocoProgram, describe, parse_stretch, program_of
from retrobench.targets.m6809 import decb

BYTES_A_LINE = 16
DIGITS = {"a": 2, "b": 2, "e": 2, "f": 2, "x": 4, "y": 4, "u": 4, "s": 4, "dp": 2, "cc": 2, "md": 2, "pc": 4}
ESCAPES = {"n": "\n", "r": "\r", "b": "\b", "t": "\t"}


class TimeOptions(NamedTuple):
    file: Path
    target: str
    toolchain: str
    defines: Sequence[str]
    include_dirs: Sequence[str]
    symbols: Path | None
    calls: Sequence[str]
    until: str | None
    keys: str
    peek: Sequence[str]
    watch: Sequence[str]
    trace: Path | None
    screen: Path | None
    timeout: float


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
    stop: Stop
    console: str
    bytes: int  # that the program loads
    watch: Sequence[str]


def time_file(lab: Lab, options: TimeOptions) -> tuple[Timed, UsageError | None]:
    """The error is that of the screen, which should not cost the user the count."""
    if not math.isfinite(options.timeout):
        raise UsageError(f"--timeout is {options.timeout}. Give a number of seconds.")
    for written in filter(None, (options.trace, options.screen)):
        if not written.parent.is_dir() or written.resolve() == options.file.resolve():
            raise UsageError(f"{written} cannot be written. Choose another file, in a folder that exists.")
    stretches = [parse_stretch(text) for text in options.peek]
    if not isinstance(lab.driver(options.target), CocoDriver):
        raise UsageError(
            f"{options.target} is not a CoCo. Use `lab run` for it, or a target such as coco-sim."
        )
    with opened(lab, options.target, options.toolchain) as (driver, toolchain):
        assert isinstance(driver, CocoDriver)
        program = _program(driver, toolchain, options)
        outcome, returned = _run(driver, program, Call(peek=stretches, timeout=options.timeout), options)
        seconds = driver.seconds(returned)
        error = _save_screen(driver, options.screen) if options.screen else None
    places = [
        str(place) if program.names(place) else f"{program.address(place):04X}" for place, _ in stretches
    ]
    by_length = sorted(zip(places, outcome.peeked, strict=True), key=lambda each: len(each[1]))
    peeked = dict.fromkeys(places, "") | {place: data.hex() for place, data in by_length}  # the longest wins
    notes = [
        *_about_entry(program, options),
        *outcome.notes,
        *filter(None, [returned.ending, returned.report]),
    ]
    size = sum(len(segment.data) for segment in program.image.segments)
    timed = Timed(
        outcome.cycles, peeked, options.target, driver.timing, seconds, outcome.cycles_error,
        outcome.instructions, outcome.registers, notes, outcome.stop, outcome.console, size, returned.writes,
    )  # fmt: skip
    return timed, error


def _program(driver: CocoDriver[Any], toolchain: Toolchain, options: TimeOptions) -> CocoProgram:
    file = options.file
    flags = [f"-D{each}" for each in options.defines]
    flags += [f"-I{Path(each).absolute()}" for each in options.include_dirs]
    source, ready_built = Variant(sources=[file.name], flags=flags), b""
    if driver.accepts(source, toolchain):
        program = driver.build(Job(file.parent, source), toolchain)
    elif file.suffix.lower() == ".c":
        raise UsageError(f"{toolchain.name} does not compile C. Add: -c cmoc")
    elif flags:
        raise UsageError(f"-D and -I cannot apply to {file}, which is already built. Give its source.")
    else:
        ready_built = read_bytes(file)
        try:
            program = program_of(Binary(ready_built, compiler_version="", flags="ready-built"))
        except UsageError as error:
            raise UsageError(f"{file}: {error}") from None
    if not options.symbols:
        return program
    from retrobench.targets.m6809.symbol_files import read_symbols

    symbols = read_symbols(options.symbols, ready_built or decb.dump(program.image))
    first = min(segment.address for segment in program.image.segments)
    labels = {value: name for name, value in reversed(symbols.items()) if value >= first}
    return replace(program, symbols={**symbols, **program.symbols}, labels={**labels, **program.labels})


def _run(
    driver: CocoDriver[Any], program: CocoProgram, call: Call, options: TimeOptions
) -> tuple[Outcome, Return]:
    """The last call, unless an earlier one fails."""
    watch = []
    for place, length in map(parse_stretch, options.watch):
        start = program.address(place, length)
        watch.append(range(start, start + length))
    notes: list[str] = []
    console = ""
    for entry in options.calls[:-1]:
        outcome, returned = driver.attempt(program, replace(call, entry=entry))
        if failure(returned, must_return=False):
            return outcome, returned
        call, notes, console = replace(call, keep=True), [*notes, *outcome.notes], console + outcome.console
    keys = re.sub(r"\\(.)", lambda escape: ESCAPES.get(escape[1], escape[0]), options.keys)
    call = replace(call, entry=options.calls[-1] if options.calls else None, until=options.until, keys=keys)
    outcome, returned = driver.attempt(program, call, Script(trace=options.trace, watch=tuple(watch)))
    notes = list(dict.fromkeys([*notes, *outcome.notes]))
    return replace(outcome, notes=notes, console=console + outcome.console), returned


def _about_entry(program: CocoProgram, options: TimeOptions) -> list[str]:
    entry = describe(program.labels, program.image.entry)
    if options.calls:
        return []
    if program.owns_bench_run:
        return [
            f"{options.file.name} starts at its entry, {entry}. To time bench_run alone: --call bench_run"
        ]
    if not program.has_entry and "bench_run" not in program.symbols:
        return [
            f"{options.file.name} names no entry, so it starts at its first byte, {entry}. "
            "Name one with `end LABEL`."
        ]
    if program.image.segments[0].address == 0:
        return [
            "The program loads at $0000, over BASIC's variables. If it has no org, begin it with `org $2000`."
        ]
    return []


def _save_screen(driver: CocoDriver[Any], path: Path) -> UsageError | None:
    from retrobench.targets.coco import screen  # Pillow is slow to load
    from retrobench.targets.coco.simulation.machine import SimulatedMachine

    machine = driver.opened
    try:
        if isinstance(machine, SimulatedMachine):
            screen.save(screen.simulated_picture(machine), path)
        else:
            screen.save(screen.picture(machine.read(SCREEN.start, len(SCREEN))), path)
    except UsageError as error:
        return error
    return None


def as_json_text(timed: Timed) -> str:
    return json.dumps(timed._asdict())


def as_text(timed: Timed) -> str:
    if timed.cycles is None:
        lines = [f"No count on {timed.target}: the program spoiled it."]
    else:
        error = f" +/- {timed.cycles_error}" if timed.cycles_error else ""
        stop = "" if timed.stop == "return" else f", stop: {timed.stop}"
        lines = [
            f"{timed.cycles:,}{error} cycles, {timed.seconds:.6f} s on {timed.target} ({timed.timing}){stop}"
        ]
    registers = timed.registers
    lines.append(
        "  ".join(
            f"{name.upper()}={registers[name]:0{size}X}" for name, size in DIGITS.items() if name in registers
        )
    )
    for place, text in timed.peek.items():
        data = bytes.fromhex(text)
        for start in range(0, len(data), BYTES_A_LINE):
            heading = f"+{start}".rjust(len(place)) if start else place
            lines.append(f"{heading}: {data[start : start + BYTES_A_LINE].hex(' ')}")
    if timed.console:  # a terminal must not obey what the program printed
        lines += [
            "Printed:",
            re.sub(r"[^\n -~]", lambda odd: f"\\x{ord(odd[0]):02x}", timed.console).rstrip("\n"),
        ]
    return "\n".join([*lines, *timed.watch])
