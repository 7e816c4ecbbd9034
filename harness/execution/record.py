"""Turning a finished trial into a row, and keeping its files."""

import math
import re
import shutil
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import Mismatch, UsageError
from retrobench.harness.execution import metrics
from retrobench.harness.execution.judge import Produced
from retrobench.harness.execution.plan import Cell
from retrobench.harness.execution.run import Run
from retrobench.harness.execution.sampling import median_interval
from retrobench.harness.execution.trial import Trial
from retrobench.harness.execution.workloads import hash_of_data
from retrobench.harness.masking import masked
from retrobench.harness.model.driver import Driver
from retrobench.harness.model.job import Program
from retrobench.harness.results.row import Row
from retrobench.harness.system.cache import digest
from retrobench.harness.system.files import expand_home
from retrobench.harness.system.opened_files import full_paths_in
from retrobench.harness.system.ownership import is_the_users

KEPT = ".kept"  # in a cell's folder of artifacts: the files that the lab wrote there, and so may prune
NOTHING_COMPARED = (
    "there is no output to compare, so its answer is unchecked. Have it print its answer to standard output, "
    "name the files that it writes in outputs, or narrow ignore_lines."
)
ONLY_ITS_ENDING = "there is no output to compare, so only its clean ending was checked."


def row_for(lab: Lab, run: Run, trial: Trial, driver: Driver[Any, Any]) -> Row:
    error, program = trial.error, trial.program
    row = Row(
        run_id=run.id,
        started_at=f"{trial.started:%Y-%m-%dT%H:%M:%SZ}",
        **trial.cell.key._asdict(),
        commit=run.checkout.commit(files_used(lab, trial)),
        status=error.status if error else "ok",
        detail=str(error or ""),
        workload_sha256=trial.workload_sha256,
    )
    if program:
        row = replace(
            row,
            compiler_version=program.compiler_version,
            flags=masked(program.flags),
            binary_sha256=program.sha256,
            sources_sha256=_sources_sha256(lab, trial.cell, program, run),
            code_bytes=program.code_bytes,
            data_bytes=program.data_bytes,
        )
    if trial.produced and (error is None or isinstance(error, Mismatch)):
        row = _with_answer(row, trial, trial.produced)
    if error is None:
        row = _with_speed(_with_remarks(row, trial), trial, driver)
    return row


def keep_files(row: Row, trial: Trial, results: Path) -> Row:
    """Keep what the program sent back and, after a failure, its log and what it should have given."""
    files = {**trial.last.artifacts, **trial.last.files} if trial.last else {}
    evidence = {}
    if trial.error:
        evidence = {
            "log.txt": masked(trial.error.log).encode(errors="replace"),
            "output.bin": trial.error.output,
        }
        evidence = {name: data for name, data in (evidence | dict(trial.error.files)).items() if data}
    if isinstance(trial.error, Mismatch) and not trial.cell.benchmark.config.check:
        expected = trial.judge.expected
        evidence |= {"output.bin": trial.error.output, "expected.bin": expected.output}
        evidence |= {f"expected-{name}": data for name, data in expected.files.items()}
    if not files and not evidence:
        return row
    name = f"{row.benchmark}-{row.variant}-{row.target}-{row.toolchain}"
    folder = (
        f"artifacts/{row.run_id}/{re.sub(r'[^A-Za-z0-9._-]', '_', name)}-{digest([name, row.params])[:6]}"
    )
    (results / folder).mkdir(parents=True, exist_ok=True)
    kept: set[str] = set()
    for file, data in (*files.items(), *evidence.items()):
        flat = file.replace("/", "_")
        while flat in kept:  # the program's own files keep their names
            flat = f"lab-{flat}"
        kept.add(flat)
        (results / folder / flat).write_bytes(data)
    (results / folder / KEPT).write_text("".join(f"{name}\n" for name in sorted(kept)), encoding="utf-8")
    return replace(row, artifacts=folder)


def files_used(lab: Lab, trial: Trial) -> list[Path]:
    """With `agree_with`, the row rests on the reference cell's files too."""
    used = [*trial.cell.benchmark.own_files, *([lab.file] if lab.file else [])]
    used += [value for value in trial.cell.params.values.values() if isinstance(value, Path)]
    own = trial.cell, trial.program.inputs if trial.program else ()
    for cell, inputs in [own, trial.reference] if trial.reference else [own]:
        recipe = cell.recipe
        used += [*_sources(cell, inputs), *filter(Path.exists, map(cell.benchmark.file, recipe.files))]
        words = [*recipe.args, *recipe.env.values(), *map(str, recipe.defines.values())]
        words += [flag for flag in recipe.flags if flag.startswith("-D")]
        used += filter(is_the_users, full_paths_in(words))
    used += _wrappers(lab, trial.cell)
    return [*used, *(trial.last.outside_data if trial.last else ())]


def _wrappers(lab: Lab, cell: Cell) -> Iterator[Path]:
    """A script in the lab or its checkout that stands for a compiler may add any flag."""
    folder = lab.folder.resolve()
    top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    for name in filter(None, [cell.tools.cc, cell.tools.cxx]):
        file = Path(shutil.which(expand_home(name)) or "/").resolve()
        if file.is_relative_to(top) and file.is_file() and _is_a_script(file):
            yield file


def _is_a_script(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(2) == b"#!"


def _sources(cell: Cell, inputs: Iterable[Path]) -> set[Path]:
    return {*map(cell.benchmark.file, cell.recipe.named_files), *inputs}


def _sources_sha256(lab: Lab, cell: Cell, program: Program, run: Run) -> str:
    """After an edit during the run it is unknown what was built, so the hash matches only that run's."""
    sources = _sources(cell, [*program.inputs, *_wrappers(lab, cell)])
    if run.checkout.was_edited(sources):
        return digest([run.id])
    recipe = cell.recipe.model_dump_json(exclude={"description", "targets"})
    return digest([recipe, *sorted(set(map(hash_of_data, sources)))])


def _with_answer(row: Row, trial: Trial, got: Produced) -> Row:
    judge = trial.judge
    row = replace(row, accuracy=_accuracy(trial, got.output), output_sha256=judge.sha256(got))
    if trial.error and not trial.cell.benchmark.config.check:
        is_whole = len(got.files) == len(trial.cell.benchmark.config.outputs)
        return replace(
            row, reference_sha256=judge.sha256(judge.expected), bit_exact=is_whole and got == judge.expected
        )
    answer = None if trial.error else trial.answer
    has_reference = answer in ("bit-exact", "in tolerance", "reference")
    has_reference |= judge.expects_silence and not trial.doubt
    return replace(
        row,
        answer=answer,
        reference_sha256=judge.sha256(judge.expected) if has_reference else "",
        bit_exact={"bit-exact": True, "in tolerance": False}.get(answer or ""),
    )


def _accuracy(trial: Trial, output: bytes) -> float | None:
    if not trial.workload.accuracy or len(output) != len(trial.judge.expected.output):
        return None
    try:
        with trial.cell.benchmark.own_code():
            accuracy = float(trial.workload.accuracy(output))
    except UsageError:
        if trial.error:  # the benchmark need not make sense of a wrong answer
            return None
        raise
    return accuracy if math.isfinite(accuracy) else None


def _with_remarks(row: Row, trial: Trial) -> Row:
    """The metrics, and the notes that make up `detail`."""
    figures, notes = metrics.medians(trial.metrics[-trial.sampler.wanted :]), []
    if trial.doubt:
        notes.append(trial.doubt)
    elif row.answer == "unchecked":
        notes.append(ONLY_ITS_ENDING if trial.judge.expects_silence else NOTHING_COMPARED)
    for name in trial.cell.benchmark.config.metrics.keys() - figures.keys():
        notes.append(
            f"it printed no figure for the metric {name}, whose pattern must catch one plain number."
        )
    notes += [
        *trial.notes,
        *trial.sampler.notes,
        *(note for each in trial.sampler.kept for note in each.notes),
    ]
    said = " ".join(f"{name}={value}" for name, value in figures.items())
    return replace(row, metrics=said, detail=masked(" ".join(dict.fromkeys(notes))))


def _with_speed(row: Row, trial: Trial, driver: Driver[Any, Any]) -> Row:
    samples = trial.sampler.kept
    first, mhz = samples[0], driver.settings.clock_mhz
    ops = first.ops or (trial.workload.ops or 1) * trial.sampler.repeats
    row = replace(
        row,
        timing=driver.timing,
        emulator=first.emulator,
        unit=trial.workload.unit or ("op" if trial.workload.ops or ops != trial.sampler.repeats else "run"),
        ops=ops,
        samples=len(samples),
        wall_seconds=_median(each.wall_seconds for each in samples),
        load=_median(each.load for each in samples),
        cycles=first.cycles,
        cycles_error=first.cycles_error,
        instructions=first.instructions,
        peak_memory_bytes=max(each.peak_memory_bytes or 0 for each in samples) or None,
    )
    times = tuple(each.seconds for each in samples if each.seconds)
    if not times:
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


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None
