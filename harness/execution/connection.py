"""Opening one target outside a planned run: for the Python API, `lab time` and `lab profile`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import Unreachable, UsageError
from retrobench.harness.model.driver import Driver
from retrobench.harness.model.job import Job
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.model.spelling import pick
from retrobench.harness.model.variant import Variant


@contextmanager
def opened(lab: Lab, target: str, toolchain: str = "") -> Iterator[tuple[Driver[Any, Any], Toolchain]]:
    """The open driver, and the named toolchain or else the first usable one."""
    driver = lab.driver(target)
    toolchains = {each.name: each for each in lab.toolchains(target, [toolchain])}
    if toolchain:
        chosen = pick("toolchain", toolchain, toolchains, target)
    else:
        chosen = usable_toolchain(driver, toolchains.values())
    reason = driver.missing(chosen)
    if reason:
        raise Unreachable(reason)
    with closing(driver):
        driver.open()
        yield driver, chosen


def usable_toolchain(driver: Driver[Any, Any], toolchains: Iterable[Toolchain]) -> Toolchain:
    """The first that is installed, else the first."""
    return min(toolchains, key=lambda each: bool(driver.missing(each)))


def job_of(files: Sequence[Path], **keys: Any) -> Job:
    """A job outside any benchmark. A .bin is taken as ready-built."""
    for file in files:
        if not file.is_file():
            raise UsageError(f"{file} does not exist. Check the path.")
    folder = files[0].absolute().parent
    names = [file.name if file.absolute().parent == folder else str(file.absolute()) for file in files]
    is_built = files[0].suffix.lower() == ".bin"
    if is_built and names[1:]:
        raise UsageError(f"{names[0]} is ready-built, so {names[1]} cannot be added. Give only sources.")
    program = {"binary": names[0]} if is_built else {"sources": names}
    variant = Variant.model_validate(keys | program)
    return Job(folder, variant, variant.defines)
