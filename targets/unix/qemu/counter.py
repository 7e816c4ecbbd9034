"""The counting plugin: building one that a given QEMU loads, and reading what it logs."""

import re
import subprocess
from collections import Counter
from functools import cache
from pathlib import Path

from retrobench.harness.system import process
from retrobench.harness.system.cache import cached
from retrobench.targets.compiled import CannotCompile, host_compiler

SOURCES = Path(__file__).with_name("plugin")
FLAGS = ["-O2", "-std=gnu11", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread"]
API_VERSIONS = (1, 2)  # QEMU 7.2 to 8.2 load nothing above 1, and 9 and 10 nothing below 2
SPAWNED = "the program starts threads or other programs, and those cannot be counted exactly."
NO_SYMBOLS = "the timed part is found by its symbol, and the program has none. Build it without -s."


class NoPlugin(Exception):
    """Why the plugin cannot be used."""


class Uncountable(Exception):
    """The run stands, with its answer, but this is why it has no figures."""


@cache
def plugin_for(qemu: str) -> Path:
    """The shared object, compiled here or taken from the cache."""
    for version in API_VERSIONS:
        plugin = _built(version)
        tried = process.run([qemu, "-plugin", f"{as_option(plugin)},probe=on", plugin], timeout=60)
        if tried.stdout.strip() == b"hello":
            return plugin
    refusal = tried.stderr.decode(errors="replace").strip().partition("\n")[0]
    raise NoPlugin(f"{qemu} does not load the counting plugin ({refusal}).")


def as_option(plugin: Path) -> str:
    return "file=" + str(plugin).replace(",", ",,")


def _built(version: int) -> Path:
    def build(folder: Path) -> None:
        argv = [host_compiler(), *FLAGS, f"-DAPI_VERSION={version}", str(SOURCES / "count.c")]
        process.run([*argv, "-o", folder / "count.so"], timeout=60).check_returncode()

    try:
        return cached([str(version), *map(Path.read_bytes, sorted(SOURCES.iterdir()))], build) / "count.so"
    except (CannotCompile, subprocess.SubprocessError) as error:
        raise NoPlugin(f"the counting plugin cannot be built: {error}") from None


def read_counts(log: str) -> Counter[str]:
    """Instructions, by function."""
    if not log.endswith("end\n"):
        raise Uncountable(SPAWNED)
    counts: Counter[str] = Counter()
    for instructions, function in re.findall(r"^block (\d+) (.*)$", log, re.MULTILINE):
        counts[function or "(no symbol)"] += int(instructions)
    if not counts:
        raise Uncountable(NO_SYMBOLS)
    return counts
