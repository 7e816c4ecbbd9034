"""The settings in the environment that change what a compiler, or a Makefile, builds."""

import os
import re
from collections.abc import Collection

from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.idle_settings import HABITUAL
from retrobench.targets.builders.settings import OFF, ON
from retrobench.targets.unix.workspace import text

FOR_COMPILERS = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "OBJECT_MODE"]
FOR_MAKEFILES = ["CFLAGS", "CXXFLAGS", "CPPFLAGS", "ASFLAGS", "LDFLAGS", "LDLIBS", "LIBS", "TARGET_ARCH"]
FEW_DIGITS = 3  # too few for a PIN
SWITCH = re.compile(r"(?m)^\s*(?:(\w+)\s*\?=|ifn?def\s+(\w+)|ifn?eq\s*\(\$[({](\w+))")  # in a Makefile


def environment_of(folder: BuildFolder) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in text(folder.run(["env"]).stdout).splitlines())


def settings_in_force(
    folder: BuildFolder, heard: Collection[str] = (), recipes: str = "", code: bytes = b""
) -> list[str]:
    """As NAME=VALUE, to go before the flags in a row. `heard` are the words that a Makefile passed on.

    Its own variable could be a secret, unless its number is in those, its `recipes` or the compiled `code`.
    """
    switches = {"".join(found) for found in SWITCH.findall(recipes)}
    shown = os.fsencode(" ".join([recipes, *heard, ""])) + code
    settings = []
    for name, value in environment_of(folder).items():
        if name in FOR_MAKEFILES:
            value = " ".join(word for word in value.split() if not {word, _unquoted(word)}.isdisjoint(heard))
        if value and name in FOR_COMPILERS + FOR_MAKEFILES:
            settings.append(f"{name}={value}")
        elif value and name in switches and not HABITUAL.fullmatch(name):
            is_a_shown_number = value.isdecimal() and (
                len(value) <= FEW_DIGITS or os.fsencode(value) in shown
            )
            is_no_secret = is_a_shown_number or value.lower() in ON | OFF
            settings.append(f"{name}={value if is_no_secret else '...'}")
    return sorted(settings)


def _unquoted(word: str) -> str:
    return re.sub(r"""\\(.)|["']""", r"\1", word)
