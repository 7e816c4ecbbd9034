"""A target whose programs are lines of Python, so that tests of the harness need no compiler or emulator."""

import io
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

from retrobench import Binary, BuildFailed, Driver, Job, Program, Sample, load_lab
from retrobench.harness.config import plugins
from retrobench.harness.system.cache import digest
from tests.support.labs import make_lab

LAB = """
targets.one = { driver = "python", toolchains = ["builtin"] }
targets.two = { driver = "python", toolchains = ["builtin"] }
"""


@dataclass(frozen=True)
class Script(Program):
    text: bytes
    job: Job
    all_flags: list


class Reader:
    def accepts(self, variant):
        return all(name.endswith(".py") for name in variant.sources)

    def build(self, job):
        text = (job.folder / job.variant.sources[0]).read_bytes()
        if text == b"BROKEN":
            raise BuildFailed("it is broken.")
        return Binary(
            text, "1", "python", unused_defines=[name for name in job.defines if name.encode() not in text]
        )


class PythonDriver(Driver):
    """A script gets `args`, `flags`, `defines`, each define, `data`, `target`; it sets `files`, `cycles`."""

    family, timing, exact, parallel, machine = "python", "counted", True, True, "Python"

    def builders(self, toolchain):
        return [Reader()]

    def missing(self, toolchain):
        return None

    def check(self, toolchains):
        return iter(())

    def prepare(self, job, toolchain, binary):
        flags = [*toolchain.flags, *job.variant.flags]
        used = {name: value for name, value in job.defines.items() if name not in binary.unused_defines}
        sha256 = digest([binary.data, *flags, *(f"{name}={value}" for name, value in used.items())])
        return Script("1", "python", sha256, binary.data, job, flags, unused_defines=binary.unused_defines)

    def run(self, program, request):
        job, printed, files = program.job, io.StringIO(), {}
        names = {"args": job.variant.args, "flags": program.all_flags, "defines": job.defines, **job.defines}
        names |= {"target": self.name, "files": files, "cycles": 100, "print": partial(print, file=printed)}
        names |= {"__file__": job.folder / job.variant.sources[0], "data": request.input}
        exec(program.text, names)
        named = {name: files.pop(name) for name in request.outputs if name in files}
        output = printed.getvalue().encode()
        return Sample(output, cycles=names["cycles"], files=named, unnamed_files=list(files))


def python_lab(folder, monkeypatch, bench, source, files=()):
    offered, ours = plugins.offered, {"python": SimpleNamespace(load=lambda: PythonDriver)}
    monkeypatch.setattr(plugins, "offered", lambda kind: offered(kind) | (ours if kind == "drivers" else {}))
    if "variants" not in bench:
        bench += '\nvariants.v.sources = ["main.py"]'
    make_lab(folder, {"bench.toml": bench, "main.py": source, **dict(files)}, LAB)
    return load_lab(folder / "lab.toml")
