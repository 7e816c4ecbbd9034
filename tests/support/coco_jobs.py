"""Little 6809 jobs, and open targets to run them on."""

import contextlib
import tempfile
from pathlib import Path

from retrobench.harness.model.job import Call, Job
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.model.variant import Variant
from retrobench.targets.coco.agent import firmware
from retrobench.targets.coco.builders import Assembler
from retrobench.targets.coco.drivers.mame import MameDriver
from retrobench.targets.coco.drivers.xroar import XroarDriver
from retrobench.targets.coco.program import program_of
from retrobench.targets.m6809.assembler import assemble
from tests.support.tools import need

EMULATORS = {"mame": MameDriver, "xroar": XroarDriver}


BUILTIN = Toolchain(name="builtin")


def build(job, toolchain=BUILTIN):
    return program_of(Assembler(toolchain).build(job))


def program(code):
    """Instructions stand between semicolons, and a label ends in a colon."""
    lines = "".join(f" {line.strip()}\n" for line in code.split(";"))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.asm").write_text(f" org $3000\nstart\n{lines} end start\n")
        return build(Job(Path(folder), Variant(sources=["job.asm"])))


def run(driver, code, **call):
    return driver.call(program(code), Call(**call))


def make(kind, **settings):
    return kind("coco", kind.Settings(driver="any", **settings))


@contextlib.contextmanager
def opened(kind, **settings):
    with contextlib.closing(make(kind, **settings)) as driver:
        driver.open()
        yield driver


def emulator(name, **settings):
    need(name)
    return opened(EMULATORS[name], **settings)


def loader_rom(baud, model=2):
    """$8000-$FFFF, with a stand-in for HDB-DOS: a cartridge for the Becker port, else in place of BASIC."""
    defines = firmware.CONSTANTS | {"BAUD": baud // 100, "MODEL": model, "PAL": 0}
    source = Path(__file__).with_name("coco_loader.asm")
    return firmware.as_rom(assemble(source, defines=defines, include_dirs=[firmware.HERE]).image)
