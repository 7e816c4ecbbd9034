"""Where a cell's input and right answer come from: a Python reference, or files."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from retrobench.harness.config.benchmark import Benchmark
from retrobench.harness.config.params import Setting
from retrobench.harness.errors import UsageError
from retrobench.harness.execution import parameters
from retrobench.harness.model.job import Job, Request
from retrobench.harness.model.workload import Field, Params, Workload
from retrobench.harness.system.files import read_bytes, read_text


def workload_for(benchmark: Benchmark, variant: str, params: Setting) -> Workload:
    """With `check`, `expected` is empty. With `agree_with`, it is until the reference target supplies it."""
    config = benchmark.config
    given = _read(benchmark.file(config.input)) if config.input else b""
    if config.reference:
        workload = _from_reference(benchmark, variant, params)
        if given and workload.input and workload.input != given:
            _refuse_unused_input(benchmark, params)
    else:
        expected = _read(benchmark.file(config.expected)) if config.expected else b""
        layout = [Field("output", "B", (len(expected),))] if _is_hex(config.expected or "") else []
        macros = parameters.as_macros(config.variants[variant], params.values)
        workload = Workload(expected, defines=macros, layout=layout)
    parameters.refuse_clashes(benchmark, variant, params.values, workload.defines)
    return replace(
        workload,
        input=workload.input or given,
        ops=workload.ops or parameters.ops_of(benchmark, params.values),
        unit=workload.unit or config.unit,
        timeout=workload.timeout or config.timeout,
    )


def job_for(benchmark: Benchmark, variant: str, workload: Workload, params: Params | None = None) -> Job:
    """`params` fill in the variant's arguments and flags."""
    recipe = parameters.filled_in(benchmark, benchmark.config.variants[variant], params or {})
    owner, defines = benchmark.owner_of(variant), {**recipe.defines, **workload.defines}
    return Job(owner.folder, recipe, defines, {**owner.inherited_files(), **workload.generated})


def request_for(workload: Workload, outputs: Sequence[str] = ()) -> Request:
    """One pass through the timed part."""
    return Request(workload.input, timeout=workload.timeout or Request.timeout, outputs=outputs)


def _from_reference(benchmark: Benchmark, variant: str, params: Setting) -> Workload:
    """Refuses a parameter that nothing takes any notice of."""
    config, watched = benchmark.config, parameters.WatchedParams(params.values)
    file = benchmark.file(str(config.reference))
    prepare = benchmark.function(str(config.reference), "prepare")
    with benchmark.own_code():
        workload = prepare(watched.anew(), variant)
    if not isinstance(workload, Workload) or not isinstance(workload.expected, bytes):
        raise UsageError(f"{file}: prepare() must return a retrobench.Workload whose `expected` is bytes.")
    if workload.files and set(workload.files) != set(config.outputs):
        raise UsageError(
            f"{file}: the workload's files are not those in `outputs`. Give both the same names."
        )
    watched.unread -= {key for each in config.variants.values() for key in parameters.placeholders(each)}
    # One at its default may be waiting for another's value, as a block size does for its method.
    watched.unread -= {
        key
        for key in watched.unread
        if params.values[key] == benchmark.default(key) and _spells(benchmark, key)
    }
    for other in config.variants:
        if watched.unread and other != variant:
            with contextlib.suppress(UsageError), benchmark.own_code():
                prepare(watched.anew(), other)
    if watched.unread:
        raise UsageError(
            f"{file}: prepare() never reads the parameter {min(watched.unread)}, so it has no effect. "
            "Read it there, or remove it from bench.toml."
        )
    return replace(
        workload, defines={name: parameters.as_macro(value) for name, value in workload.defines.items()}
    )


def _refuse_unused_input(benchmark: Benchmark, params: Setting) -> None:
    """The reference gives an input of its own. It may have made it from the file, or leave that to others."""
    file = benchmark.file(str(benchmark.config.input))
    if file.resolve() in benchmark.files_read:
        return
    with contextlib.suppress(UsageError):
        if not all(_from_reference(benchmark, name, params).input for name in benchmark.config.variants):
            return
    raise UsageError(
        f"{file} would not be used: {benchmark.config.reference} gives an input of its own. "
        "Remove input from bench.toml, or from the Workload."
    )


def _spells(benchmark: Benchmark, key: str) -> bool:
    """Does its Python hold the parameter's name in quotes?"""
    sources = [file.read_bytes() for file in benchmark.own_files if file.suffix == ".py" and file.exists()]
    return any(f"{quote}{key}{quote}".encode() in source for source in sources for quote in "'\"")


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
