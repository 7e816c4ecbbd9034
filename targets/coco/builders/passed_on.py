"""The settings in a variant's `make` or `build`, as they arrive in the calls of a tool."""

import contextlib
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.harness.model.variant import Variant
from retrobench.targets.builders.commands import run_commands
from retrobench.targets.builders.folder import local_copy
from retrobench.targets.builders.idle_settings import HABITUAL
from retrobench.targets.builders.scripts import calls_noted, stand_in
from retrobench.targets.builders.settings import OFF, ON, SCRIPT_CALL, Setting, settings_of, with_value
from retrobench.targets.coco.builders.defines import Defines
from retrobench.targets.coco.builders.options import defines_in, each_define

TOOLS = ("lwasm", "cmoc", "lwlink", "lwar")
NUMBER = re.compile(r"(?<= )\d+(?!\S)")

Trial = Collection[tuple[str, int | str]]  # the defines that a build gives with one other setting


def try_other_settings(job: Job, flags: Sequence[str]) -> list[Trial]:
    """Runs the build once for each setting, with another value and with tools that only note their calls."""
    trials: list[Trial] = []
    for variant in _with_other_settings(job.variant):
        with local_copy(job, flags) as folder:
            with contextlib.suppress(BuildFailed):  # it leaves no binary
                tools = dict.fromkeys(TOOLS, stand_in(":"))
                run_commands(replace(job, variant=variant), folder, tools, {"MAKEFLAGS": "--ignore-errors"})
            trials.append({each for call in calls_noted(folder) for each in defines_in(call.args).items()})
    return trials


def defines_passed_on(trials: Sequence[Trial], arguments: Sequence[str]) -> Defines:
    """Those of a call's defines that change with a setting. The others are the project's own business."""
    given = defines_in(arguments).items()
    return {name: value for name, value in given if any((name, value) not in trial for trial in trials)}


def _with_other_settings(variant: Variant) -> Iterator[Variant]:
    """A number that is handed to a script counts as one."""
    for setting in dict.fromkeys(settings_of(variant)):
        if HABITUAL.fullmatch(setting.name) or setting.value in TOOLS:
            continue
        other = _other_value(setting.value)
        make = variant.make and [
            str(setting._replace(value=other)) if word == str(setting) else word for word in variant.make
        ]
        build = [with_value(command, setting.name, other) for command in variant.build]
        yield variant.model_copy(update={"make": make, "build": build})
    build = [SCRIPT_CALL.sub(_with_other_numbers, command) for command in variant.build]
    if build != list(variant.build):
        yield variant.model_copy(update={"build": build})


def _other_value(value: str) -> str:
    """A switch that is on is tried empty, for make's `ifdef`."""
    if value.lower() in ON:
        return ""
    return "1" if value.lower() in OFF else "0"


def _with_other_numbers(call: re.Match[str]) -> str:
    return NUMBER.sub(lambda number: "0" if int(number[0]) else "1", call[0])


def refuse_undone(settings: Sequence[Setting], calls: Sequence[Sequence[str]]) -> None:
    """An option that a setting gives must hold in at least one call. These end with the lab's own."""
    given, held = set(), set()
    for call in calls:
        options = _options_in(call)
        given |= set(options)
        held |= set(dict(options).items())
    for setting in settings:
        for option in _options_in([f"-D{setting}", *setting.value.split()]):
            if option in given - held:
                raise BuildFailed(
                    f"{setting} has no effect: a later option undoes its {''.join(option)}. Look for that in "
                    "the Makefile, flags, defines and parameters, and set it in one place."
                )


def _options_in(arguments: Sequence[str]) -> list[tuple[str, str]]:
    """Each -D and -O, as its kind and the rest. Of two of one kind, the later wins."""
    options = [(f"-D{name}", f"={value}") for name, value in each_define(arguments)]
    return options + [("-O", word[2:]) for word in arguments if word.startswith("-O")]
