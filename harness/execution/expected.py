"""Where a cell's input and right answer come from: a Python reference, or files."""

import re
from dataclasses import replace
from pathlib import Path

from retrobench.harness.config.benchmark import Benchmark
from retrobench.harness.config.params import Setting
from retrobench.harness.errors import UsageError
from retrobench.harness.model.job import Job, Request
from retrobench.harness.model.workload import Field, Workload
from retrobench.harness.system.files import read_bytes, read_text


def workload_for(benchmark: Benchmark, variant: str, params: Setting) -> Workload:
    """With `agree_with`, `expected` stays empty until `reference_target.fetch_expected` supplies it."""
    config = benchmark.config
    given = _read(benchmark.folder / config.input) if config.input else b""
    if config.reference:
        with benchmark.own_code():
            workload = benchmark.module(config.reference).prepare(params.values, variant)
        if not isinstance(workload, Workload) or not isinstance(workload.expected, bytes):
            raise UsageError(
                f"{benchmark.folder / config.reference}: prepare() must return a retrobench.Workload "
                "whose `expected` is bytes."
            )
    else:
        expected = _read(benchmark.folder / config.expected) if config.expected else b""
        layout = [Field("output", "B", (len(expected),))] if _is_hex(config.expected or "") else []
        workload = Workload(expected, defines=_as_defines(params), layout=layout)
    return replace(
        workload,
        input=workload.input or given,
        ops=workload.ops or config.ops,
        unit=workload.unit or config.unit,
        timeout=workload.timeout or config.timeout,
    )


def job_for(benchmark: Benchmark, variant: str, workload: Workload) -> Job:
    recipe = benchmark.config.variants[variant]
    return Job(benchmark.folder, recipe, {**recipe.defines, **workload.defines}, workload.generated)


def request_for(workload: Workload) -> Request:
    """One pass through the timed part."""
    return Request(workload.input, timeout=workload.timeout or Request.timeout)


def _read(path: Path) -> bytes:
    """A .hex file spells its bytes; any other is taken as it is."""
    if not _is_hex(path.name):
        return read_bytes(path)
    words = [word.removeprefix("0x").removeprefix("$") for word in re.split(r"[\s,]+", read_text(path))]
    for word in words:
        if not re.fullmatch("([0-9a-fA-F]{2})*", word):
            raise UsageError(
                f"{path}: {word[:40]!r} is not pairs of hexadecimal digits. Write, say: 00 3F a7"
            )
    return bytes.fromhex("".join(words))


def _is_hex(name: str) -> bool:
    return name.lower().endswith(".hex")


def _as_defines(params: Setting) -> dict[str, int | str]:
    """With no reference to pass them on, parameters reach the sources as macros in upper case."""
    return {
        key.upper(): int(value) if isinstance(value, int) else str(value)
        for key, value in params.values.items()
        if value is not None
    }
