"""The settings in a variant's `make` or `build`, as they arrive in the calls of a tool."""

from __future__ import annotations

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.targets.builders.commands import Made, run_commands
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.idle_settings import HABITUAL, other_values
from retrobench.targets.builders.local_folder import local_copy
from retrobench.targets.builders.project import CODE, gather, recipes_among
from retrobench.targets.builders.scripts import calls_noted, stand_in
from retrobench.targets.builders.settings import (
    OFF,
    ON,
    SCRIPT_CALL,
    Setting,
    commands_of,
    settings_of,
    with_value,
)
from retrobench.targets.coco.builders.defines import Defines
from retrobench.targets.coco.builders.options import defines_in, each_define
from retrobench.targets.coco.builders.written import Written, defines_written

if TYPE_CHECKING:
    from retrobench.harness.model.variant import Variant

TOOLS = ("lwasm", "cmoc", "lwlink", "lwar")
NUMBER = re.compile(r"(?<= )\d+(?!\S)")
WORD = re.compile(r"(?<= )-*[A-Za-z][\w-]*(?!\S)")
ASSIGNMENT = re.compile(r"""(?:-D|\b)([A-Za-z_]\w*)=(?=["']?([^\s;"']*))""")  # its value may hold another
VARIABLE = re.compile(r"\$[({]*(\w+|[@*])")


class Trial(NamedTuple):
    """The build with another value for one setting. Of a name that a script's word may set, only the name."""

    name: str
    calls: Sequence[Sequence[str]] = ()
    written: Written = {}


def try_other_settings(job: Job, flags: Sequence[str]) -> list[Trial]:
    """These builds have tools that only note their calls."""
    variant = job.variant
    has_words = any(WORD.search(words) for each in variant.build for words in SCRIPT_CALL.findall(each))
    recipes = recipes_among(gather(job, flags).files) if has_words or any(settings_of(variant)) else ""
    trials = [Trial(name) for name in _chosen_in(recipes)] if has_words else []
    for name, other in _with_other_settings(variant, recipes):
        with local_copy(job, flags) as folder:
            start = Path(folder.own).stat().st_mtime_ns
            with contextlib.suppress(BuildFailed):  # it leaves no binary
                tools = dict.fromkeys(TOOLS, stand_in(":"))
                run_commands(replace(job, variant=other), folder, tools, {"MAKEFLAGS": "--ignore-errors"})
            calls = [call.args for call in calls_noted(folder)]
            trials.append(Trial(name, calls, defines_written(folder.root, start)))
    return trials


def defines_passed_on(trials: Sequence[Trial], arguments: Sequence[str]) -> Defines:
    """Those of a call's defines that change with a setting, or have its name. The rest are the project's."""
    given, passed_on = defines_in(arguments).items(), {}
    for trial in trials:
        alike = [defines_in(call) for call in trial.calls if _sources_in(call) == _sources_in(arguments)]
        for name, value in given:
            if name == trial.name or (alike and all(each.get(name) != value for each in alike)):
                passed_on[name] = value
    return passed_on


def _sources_in(arguments: Sequence[str]) -> set[str]:
    """Without their folders, since each copy of the project has its own."""
    return {word.rpartition("/")[2] for word in arguments if word[:1] != "-" and CODE.fullmatch(word)}


def _chosen_in(recipes: str) -> set[str]:
    """The names that have several values there, or take one from a script's arguments.

    A script is read, not tried with its other words: one of those may be `upload`.
    """
    values = defaultdict(set)
    for name, value in ASSIGNMENT.findall(recipes):
        if VARIABLE.findall(value) != [name]:
            values[name].add(value)
    arguments = set("123456789@*")
    chosen, new = set[str](), arguments | {name for name in values if len(values[name]) > 1}
    while new:
        chosen |= new
        new = {name for name in values if new & {*VARIABLE.findall(" ".join(values[name]))}} - chosen
    return chosen - arguments


def _with_other_settings(variant: Variant, recipes: str) -> Iterator[tuple[str, Variant]]:
    """The numbers that are handed to a script count as one."""
    for setting in dict.fromkeys(settings_of(variant)):
        name, value = setting.name.removeprefix("-D"), setting.value
        is_a_word = not (value.isdecimal() or value.lower() in ON | OFF)
        if value in TOOLS or (is_a_word and HABITUAL.fullmatch(name)):
            continue
        for other in other_values(name, value, recipes):
            new = setting._replace(value=other or "")
            make = variant.make and [str(new) if word == str(setting) else word for word in variant.make]
            build = [with_value(command, setting.name, other) for command in variant.build]
            yield name, variant.model_copy(update={"make": make, "build": build})
    build = [SCRIPT_CALL.sub(_with_other_numbers, command) for command in variant.build]
    if build != list(variant.build):
        yield "", variant.model_copy(update={"build": build})


def _with_other_numbers(call: re.Match[str]) -> str:
    return NUMBER.sub(lambda number: str(int(number[0]) + 1), call[0])


def refuse_cut_short(variant: Variant, trials: Sequence[Trial], made: Made, folder: BuildFolder) -> None:
    """For a number that comes by another way than a define, as through sed. This clears the folder."""
    for setting in dict.fromkeys(settings_of(variant)):
        own = [trial for trial in trials if trial.name == setting.name]
        is_a_define = any(defines_passed_on(own, call.args) for call in made.calls)
        if is_a_define or not setting.value.isdecimal() or not own:
            continue

        def gives_the_same(value: int, name: str = setting.name) -> bool:
            commands = [with_value(command, name, str(value)) for command in commands_of(variant)]
            return made.again(commands) and folder.read(str(variant.binary)) == made.data

        value = int(setting.value)
        for low in {value & 0xFFFF, value & 0xFF} - {value, 0}:
            if gives_the_same(low) and not gives_the_same(value + 1):
                raise BuildFailed(
                    f"{setting} is too large: it gives the same binary as {setting.name}={low}. "
                    "Give a smaller value."
                )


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
