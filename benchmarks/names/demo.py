"""The demo: a CoCo program that runs on its own under Disk BASIC."""

from pathlib import Path

from retrobench import UsageError
from retrobench.targets.coco.link import disk
from retrobench.targets.m6809 import decb

from . import assembly
from .settings import Settings


def build(settings: Settings) -> decb.Image:
    built = assembly.build("demo", settings, assembly.BASIC_RAM)
    excess = assembly.end_of(built) - assembly.BASIC_RAM.stop
    if excess > 0:
        raise UsageError(
            f"The demo would need {excess:,} bytes more than Disk BASIC leaves free. "
            "Use a smaller corpus or width."
        )
    return built.image


def save(image: decb.Image, path: Path) -> None:
    """As a file for LOADM or, if its name ends in .dsk, as a disk that holds NAMES.BIN."""
    data = decb.dump(image)
    if path.suffix.lower() == ".dsk":
        data = disk.write([disk.File("NAMES.BIN", data, disk.MACHINE_CODE)])
    path.write_bytes(data)
