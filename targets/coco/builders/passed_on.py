"""The settings in a variant's `make` or `build`, as they arrive in the calls of a tool."""

import re
from collections.abc import Sequence

from retrobench.harness.errors import BuildFailed
from retrobench.targets.builders.settings import Setting
from retrobench.targets.coco.builders.binary import with_values_joined
from retrobench.targets.coco.builders.defines import Defines

KIND = re.compile(r"-O|-D\w+")  # of two options of one kind, the later wins


def defines_passed_on(settings: Sequence[Setting], defines: Defines) -> Defines:
    """Those of a call's defines that have a setting's name or value. The row names them too."""
    names = re.findall(r"(?:-D)?(\w+)", " ".join(map(str, settings)))
    values = [each.value for each in settings]
    return {name: value for name, value in defines.items() if name in names or str(value) in values}


def refuse_undone(settings: Sequence[Setting], calls: Sequence[Sequence[str]]) -> None:
    """An option that a setting gives must hold in at least one call. These end with the lab's own."""
    given, held = set(), set()
    for call in calls:
        options = [(kind[0], kind.string) for kind in map(KIND.match, _spelled_short(call)) if kind]
        given |= {word for _, word in options}
        held |= set(dict(options).values())
    for setting in settings:
        for word in [f"-D{setting}", *_spelled_short(setting.value.split())]:
            if word in given - held:
                raise BuildFailed(
                    f"{setting} has no effect: a later option undoes its {word}. Look for that in the "
                    "Makefile, flags, defines and parameters, and set it in one place."
                )


def _spelled_short(arguments: Sequence[str]) -> list[str]:
    return with_values_joined([re.sub(r"^--define(=|$)", "-D", word) for word in arguments])
