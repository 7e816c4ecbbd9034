"""Turning a finished trial into a row, and the files that are kept with it."""

import hashlib
import math
import re
import statistics
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from retrobench.harness.errors import Mismatch, UsageError
from retrobench.harness.execution.run import Run
from retrobench.harness.execution.sampling import median_interval
from retrobench.harness.execution.trial import Trial
from retrobench.harness.model.driver import Driver
from retrobench.harness.results.row import Row
from retrobench.harness.system.cache import digest


def row_for(run: Run, trial: Trial, driver: Driver[Any, Any]) -> Row:
    cell, error = trial.cell, trial.error
    row = Row(
        run_id=run.id,
        started_at=f"{trial.started or datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        benchmark=cell.benchmark.name,
        variant=cell.variant,
        params=cell.params.text,
        target=cell.target,
        machine=cell.machine,
        toolchain=cell.toolchain,
        commit=run.commit,
        status=error.status if error else "ok",
        detail=str(error or ""),
    )
    if program := trial.program:
        row = replace(
            row, compiler_version=program.compiler_version, flags=program.flags, binary_sha256=program.sha256
        )
    if trial.last and (error is None or isinstance(error, Mismatch)):
        row = _with_answer(row, trial, trial.last.output)
    if error is None:
        row = _with_speed(row, trial, driver)
    return row


def _with_answer(row: Row, trial: Trial, output: bytes) -> Row:
    return replace(
        row,
        accuracy=_accuracy(trial, output),
        output_sha256=hashlib.sha256(output).hexdigest(),
        reference_sha256=hashlib.sha256(trial.expected).hexdigest(),
        bit_exact=output == trial.expected,
    )


def _accuracy(trial: Trial, output: bytes) -> float | None:
    if not trial.workload.accuracy or len(output) != len(trial.expected):
        return None
    try:
        with trial.cell.benchmark.own_code():
            accuracy = float(trial.workload.accuracy(output))
    except UsageError:
        if trial.error:  # the benchmark need not make sense of a wrong answer
            return None
        raise
    return accuracy if math.isfinite(accuracy) else None


def _with_speed(row: Row, trial: Trial, driver: Driver[Any, Any]) -> Row:
    samples = trial.sampler.kept
    first, mhz = samples[0], driver.settings.clock_mhz
    ops = first.ops or (trial.workload.ops or 1) * trial.sampler.repeats
    row = replace(
        row,
        detail=" ".join(dict.fromkeys([*trial.notes, *(note for each in samples for note in each.notes)])),
        timing=driver.timing,
        answer="bit-exact" if row.bit_exact else "in tolerance",
        emulator=first.emulator,
        unit=trial.workload.unit or "",
        ops=ops,
        samples=len(samples),
        wall_seconds=_median(each.wall_seconds for each in samples),
        load=_median(each.load for each in samples),
        cycles=first.cycles,
        cycles_error=first.cycles_error,
        instructions=first.instructions,
    )
    if not (times := tuple(each.seconds for each in samples if each.seconds)):
        return row
    seconds, (shortest, longest) = statistics.median(times), median_interval(times)
    return replace(
        row,
        seconds=seconds,
        sample_seconds=times,
        ops_per_sec=ops / seconds,
        ops_per_sec_low=ops / longest,
        ops_per_sec_high=ops / shortest,
        cycles=first.cycles or (round(seconds * mhz * 1e6) if mhz else None),
    )


def keep_files(row: Row, trial: Trial, run: Run) -> Row:
    """Keep what the program sent back and, after a failure, its log and output."""
    files = dict(trial.last.artifacts) if trial.last else {}
    if error := trial.error:
        evidence = {"log.txt": error.log.encode(errors="replace"), "output.bin": error.output}
        files |= {name: data for name, data in evidence.items() if data}
    if isinstance(error, Mismatch):
        files |= {"output.bin": error.output, "expected.bin": trial.expected}
    if not files:
        return row
    name = f"{row.benchmark}-{row.variant}-{row.target}-{row.toolchain}"
    folder = f"artifacts/{run.id}/{re.sub(r'[^A-Za-z0-9._-]', '_', name)}-{digest([name, row.params])[:6]}"
    (run.results / folder).mkdir(parents=True, exist_ok=True)
    for file, data in files.items():
        (run.results / folder / file).write_bytes(data)
    return replace(row, artifacts=folder)


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None
