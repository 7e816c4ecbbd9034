"""Unix targets, and small C programs to run on them."""

import contextlib
import subprocess

from retrobench.harness.model.job import Job, Request
from retrobench.harness.model.settings import TargetSettings, Toolchain
from retrobench.harness.model.variant import Variant
from retrobench.targets.unix.local import LocalDriver
from retrobench.targets.unix.qemu.driver import QemuDriver, QemuSettings
from tests.support.labs import write
from tests.support.tools import need

# The compiler, the emulator and its processor.
MACHINES = {
    "host": ("gcc", None, None),
    "604e": ("powerpc-linux-gnu-gcc", "qemu-ppc", "604e"),
    "m68k": ("m68k-linux-gnu-gcc", "qemu-m68k", "m68040"),
    "arm": ("arm-linux-gnueabihf-gcc", "qemu-arm", None),
}


def benchmark(run="", setup="", finish="", top=""):
    """The source of a program that links the runtime."""
    return f"""#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include "bench.h"
{top}
void bench_setup(void) {{ {setup} }}
unsigned long bench_run(void) {{ {run} return 1; }}
void bench_finish(void) {{ {finish} }}
"""


def plain(body, top=""):
    """The source of a program with its own main."""
    headers = "".join(f"#include <{name}.h>\n" for name in ("signal", "stdio", "stdlib", "unistd"))
    return f"{headers}{top}\nint main(int argc, char **argv) {{ {body} return 0; }}\n"


# A project of two sources, and the keys of a variant that makes it.
MAKE = {"make": [], "binary": "it"}
PARTS = {
    "main.c": plain('printf("%d", work());', "int work(void);"),
    "work.c": "#ifndef LAB\n#define LAB 0\n#endif\nint work(void) { return LAB; }",
}


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def by_hand(machine, command):
    subprocess.run(command, shell=True, cwd=machine.folder, check=True, capture_output=True)


class Machine:
    """An open driver with one toolchain, and a benchmark folder."""

    def __init__(self, driver, toolchain, folder):
        self.driver, self.toolchain, self.folder = driver, toolchain, folder

    def using(self, **keys):
        return Machine(self.driver, self.toolchain.model_copy(update=keys), self.folder)

    def build(self, files, /, generated=None, **keys):
        """`files` is the text of main.c, or files by name. `keys` are a variant's."""
        write(self.folder, {"main.c": files} if isinstance(files, str) else files)
        variant = Variant(**(keys if "binary" in keys else {"sources": ["main.c"]} | keys))
        return self.driver.build(Job(self.folder, variant, variant.defines, generated or {}), self.toolchain)

    def run(self, files, /, input=b"", repeats=1, timeout=60, outputs=(), **keys):
        return self.driver.run(self.build(files, **keys), Request(input, repeats, timeout, outputs))


@contextlib.contextmanager
def machine(name, folder, **settings):
    cc, qemu, cpu = MACHINES[name]
    toolchain = Toolchain(name="cc", cc=need(cc), flags=["-O2", "-static"] if qemu else ["-O2"])
    if qemu:
        keys = {"qemu": need(qemu), "cpu": cpu, "clock_mhz": 250} | settings
        driver = QemuDriver(name, QemuSettings(driver="qemu", toolchains=["cc"], **keys))
    else:
        driver = LocalDriver(name, TargetSettings(driver="local", toolchains=["cc"]))
    with contextlib.closing(driver):
        driver.open()
        yield Machine(driver, toolchain, folder / "a bénchmark")
