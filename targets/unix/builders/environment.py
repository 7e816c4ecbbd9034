"""The settings in the environment that change what a compiler, or a Makefile, builds."""

import re
from collections.abc import Collection

from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.idle_settings import HABITUAL
from retrobench.targets.builders.settings import OFF, ON
from retrobench.targets.unix.workspace import text

FOR_COMPILERS = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "OBJECT_MODE"]
FOR_MAKEFILES = ["CFLAGS", "CXXFLAGS", "CPPFLAGS", "ASFLAGS", "LDFLAGS", "LDLIBS", "LIBS", "TARGET_ARCH"]
SWITCH = re.compile(r"(?m)^\s*(?:(\w+)\s*\?=|ifn?def\s+(\w+)|ifn?eq\s*\(\$[({](\w+))")  # in a Makefile


def settings_in_force(folder: BuildFolder, heard: Collection[str] = (), recipes: str = "") -> list[str]:
    """As NAME=VALUE, to go before the flags in a row. `heard` are the words that a Makefile passed on."""
    switches = {"".join(found) for found in SWITCH.findall(recipes)}
    # Any other value could be a secret. These stand in the project's files, or among the compiler's options.
    known = {*ON, *OFF, *re.findall(r"\b\d+\b", " ".join([recipes, *heard]))}
    settings = []
    for line in text(folder.run(["env"]).stdout).splitlines():
        name, _, value = line.partition("=")
        if name in FOR_MAKEFILES:
            value = " ".join(word for word in value.split() if not {word, _unquoted(word)}.isdisjoint(heard))
        if value and name in FOR_COMPILERS + FOR_MAKEFILES:
            settings.append(f"{name}={value}")
        elif value and name in switches and not HABITUAL.fullmatch(name):
            settings.append(f"{name}={value if value.lower() in known else '...'}")
    return sorted(settings)


def _unquoted(word: str) -> str:
    return re.sub(r"""\\(.)|["']""", r"\1", word)
