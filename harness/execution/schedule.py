"""Which cells may run side by side, and stopping them all on Ctrl-C."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from retrobench.harness.config.lab import Lab
from retrobench.harness.execution.trial import Trial
from retrobench.harness.model.driver import Driver
from retrobench.harness.system import process


@dataclass(frozen=True)
class Batch:
    """Trials that pass through one open driver. Each group takes its samples in turn and ends together."""

    driver: Driver[Any, Any]
    groups: list[list[Trial]]


def batches_for(lab: Lab, trials: Sequence[Trial]) -> list[Batch]:
    batches: list[Batch] = []
    for target in dict.fromkeys(trial.cell.target for trial in trials):
        driver = lab.driver(target)
        own = [trial for trial in trials if trial.cell.target == target]
        if driver.parallel:
            batches += [Batch(lab.driver(target), [[trial]]) for trial in own]
        elif driver.exact:
            batches.append(Batch(driver, [[trial] for trial in own]))
        else:
            benchmarks = dict.fromkeys(trial.cell.benchmark for trial in own)
            groups = [[trial for trial in own if trial.cell.benchmark == each] for each in benchmarks]
            batches.append(Batch(driver, groups))
    return batches


def work_through(batches: Sequence[Batch], work: Callable[[Batch], None], stopping: threading.Event) -> None:
    """Other machines run throughout. Here, emulators share the cores; then a measured batch has them all."""
    failures: list[Exception] = []

    def start(batch: Batch, turn: AbstractContextManager[object]) -> threading.Thread:
        def body() -> None:
            with turn:
                try:
                    if not stopping.is_set():
                        work(batch)
                except Exception as failure:
                    failures.append(failure)

        thread = threading.Thread(target=body, daemon=True)  # so that Ctrl-C need not wait for a simulator
        thread.start()
        return thread

    here = sorted(
        (batch for batch in batches if not batch.driver.remote), key=lambda batch: batch.driver.parallel
    )
    cores = threading.Semaphore(len(os.sched_getaffinity(0)))
    try:
        elsewhere = [start(batch, nullcontext()) for batch in batches if batch.driver.remote]
        for thread in [start(batch, cores) for batch in here if batch.driver.timing != "measured"]:
            thread.join()
        for batch in here:
            if batch.driver.timing == "measured":
                start(batch, nullcontext()).join()
        for thread in elsewhere:
            thread.join()
    except BaseException:
        stopping.set()
        process.stop_all()
        for batch in batches:
            batch.driver.close()
        raise
    if failures:
        raise failures[0]
