"""`lab check` on a Unix target."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from retrobench.harness.errors import BuildFailed, Crashed, TimedOut
from retrobench.harness.model.driver import Driver
from retrobench.harness.model.job import Finding, Job, Request, Sample
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.model.variant import Variant
from retrobench.targets.unix import ending
from retrobench.targets.unix.workspace import Workspace, text, words_of

SECONDS = 30
NEEDED_MIB = 16
BUSY = 0.5
UTILITIES = 'for name in cat cksum rm; do command -v $name >/dev/null || echo "lacks $name"; done; uname -srm'


def first_contact(
    driver: Driver[Any, Any], workspace: Workspace, toolchains: Sequence[Toolchain]
) -> Iterator[Finding]:
    measured = driver.timing == "measured"
    if measured:
        yield _shell(workspace)
        yield _disk(workspace)
    samples = []
    for toolchain in toolchains:
        finding, sample = _compiler(driver, toolchain)
        yield finding
        samples += [sample] if sample else []
    if samples:
        yield Finding("byte order", True, text(samples[0].output))
        yield _timer(samples[0]) if measured else _counter(samples[0])
    if measured:
        yield _load(workspace)


def _shell(workspace: Workspace) -> Finding:
    result = workspace.run(["sh", "-c", UTILITIES], ".", SECONDS)
    if result.returncode != 0 or b"lacks" in result.stdout:
        return Finding("shell", False, f"{words_of(result)}. Put sh and the POSIX utilities on its PATH.")
    return Finding("shell", True, f"sh works, on {text(result.stdout)}")


def _disk(workspace: Workspace) -> Finding:
    result = workspace.run(["df", "-kP", "."], ".", SECONDS)
    found = re.search(r"(\d+)\s+\d+%", text(result.stdout))
    if not found:
        return Finding("disk space", True, f"not known: df -kP said {words_of(result)!r}")
    free = int(found[1]) // 1024
    if free < NEEDED_MIB:
        return Finding(
            "disk space", False, f"{free} MiB free in the work folder. Make room for {NEEDED_MIB} MiB."
        )
    return Finding("disk space", True, f"{free:,} MiB free in the work folder")


def _compiler(driver: Driver[Any, Any], toolchain: Toolchain) -> tuple[Finding, Sample | None]:
    """Build and run a small benchmark, as a cell would."""
    reason = driver.missing(toolchain)
    if reason:
        return Finding(toolchain.name, False, reason), None
    try:
        program = driver.build(Job(Path(__file__).parent, Variant(sources=["probe.c"])), toolchain)
        sample = driver.run(program, Request(timeout=SECONDS))
        if sample.ops != 1:
            raise Crashed("its 64-bit arithmetic gives a wrong answer.")
    except (BuildFailed, Crashed, TimedOut) as error:
        return Finding(
            toolchain.name, False, f"{error}\nCheck [toolchains.{toolchain.name}] in lab.toml."
        ), None
    return Finding(toolchain.name, True, f"{program.compiler_version} builds a program that runs"), sample


def _timer(sample: Sample) -> Finding:
    step = f"{sample.tick * 1e3:.3g} ms" if sample.tick >= 1e-3 else f"{sample.tick * 1e6:.3g} microseconds"
    return Finding("timer resolution", True, f"CPU time moves in steps of {step}")


def _counter(sample: Sample) -> Finding:
    if sample.instructions is None:
        return Finding("counting", True, " ".join(sample.notes))
    return Finding("counting", True, "exact instructions" + (" and modelled cycles" if sample.cycles else ""))


def _load(workspace: Workspace) -> Finding:
    load = ending.read_load(text(workspace.run(["sh", "-c", ending.LOAD], ".", SECONDS).stdout))
    if load is None:
        return Finding("load", True, "not known, because uptime does not give it")
    return Finding("load", True, f"{load:.2f}" + (": other work may disturb timings" if load > BUSY else ""))
