"""Which cells may run side by side, and stopping them all on Ctrl-C."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from retrobench.harness.config.lab import Lab
from retrobench.harness.execution.trial import Waiting
from retrobench.harness.model.driver import Driver
from retrobench.harness.system import process


@dataclass(frozen=True)
class Batch:
    """Cells that pass through one open driver. Each group takes its samples in turn and ends together."""

    driver: Driver[Any, Any]
    groups: list[list[Waiting]]


def batches_for(lab: Lab, cells: Sequence[Waiting]) -> list[Batch]:
    by_target: dict[str, list[Waiting]] = {}
    for each in cells:
        by_target.setdefault(each.cell.target, []).append(each)
    batches = []
    for target, own in by_target.items():
        driver = lab.driver(target)
        if driver.parallel:
            batches += [Batch(lab.driver(target), [[each]]) for each in own]
        elif driver.exact:
            batches.append(Batch(driver, [[each] for each in own]))
        else:
            rivals: dict[tuple[str, str], list[Waiting]] = {}
            for each in own:
                rivals.setdefault((each.cell.benchmark.name, each.cell.params.text), []).append(each)
            batches.append(Batch(driver, list(rivals.values())))
    return batches


def work_through(batches: Iterable[Batch], work: Callable[[Batch], None], stopping: threading.Event) -> None:
    """Other machines run throughout. Here, emulators share the cores; then each measured batch has them all.

    A batch is dropped as it ends, and its driver's memory with it.
    """
    remote, emulated, measured = _by_kind(batches)
    del batches
    failures: list[Exception] = []
    active: dict[int, Batch] = {}  # by thread

    def drain(queue: deque[Batch]) -> None:
        while not stopping.is_set():
            try:
                active[threading.get_ident()] = queue.popleft()
            except IndexError:
                return
            try:
                work(active[threading.get_ident()])
            except Exception as failure:
                failures.append(failure)
            del active[threading.get_ident()]

    def start(queue: deque[Batch], workers: int) -> list[threading.Thread]:
        # Daemons, so that Ctrl-C need not wait for a simulator.
        threads = [threading.Thread(target=drain, args=[queue], daemon=True) for _ in range(workers)]
        for thread in threads:
            thread.start()
        return threads

    try:
        elsewhere = start(remote, len(remote))
        for thread in start(emulated, len(os.sched_getaffinity(0))):
            thread.join()
        for thread in [*start(measured, 1), *elsewhere]:
            thread.join()
    except BaseException:
        stopping.set()
        process.stop_all()
        for batch in list(active.values()):
            batch.driver.close()
        raise
    if failures:
        raise failures[0]


def _by_kind(batches: Iterable[Batch]) -> tuple[deque[Batch], deque[Batch], deque[Batch]]:
    """Those on other machines, those emulated here, and those measured here. Long ones come first."""
    ordered = sorted(batches, key=lambda batch: batch.driver.parallel)
    here = [batch for batch in ordered if not batch.driver.remote]
    return (
        deque(batch for batch in ordered if batch.driver.remote),
        deque(batch for batch in here if batch.driver.timing != "measured"),
        deque(batch for batch in here if batch.driver.timing == "measured"),
    )
