"""The flags and libraries that the lab adds to the commands of a project's own build."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from retrobench.harness.model.job import Job
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.unix.builders import words
from retrobench.targets.unix.builders.defines import macros_of
from retrobench.targets.unix.builders.toolchain import CToolchain

TAKES_A_NAME = r"-[ILTB] ?|-i(?:system|quote|dirafter|nclude|macros) ?|-f\S*(?:profile|plugin|list)[\w-]*=|@"
NAME_IN_A_FLAG = re.compile(rf"({TAKES_A_NAME}|)([^-/ ].*)")


class LabWords(NamedTuple):
    usual: Sequence[str]
    in_a_trial: Sequence[str]  # where configure tries a feature, which the program's own words could spoil
    for_generators: Sequence[str]  # that are built for this machine, in a cross build
    first_places: Sequence[str]  # the -I and -L options that go before the project's own
    variants: Sequence[str]  # the variant's own flags and libraries


def lab_words(job: Job, tools: CToolchain, folder: BuildFolder) -> LabWords:
    flags = _from_any_folder(tools.flags_for(job, folder), folder)
    if tools.identify(tools.cc, folder).is_like_gcc:
        flags = words.defining_afresh(flags)
    own_macros = [name for name in job.defines if not name.startswith("_")]  # unlike _GNU_SOURCE
    own = _from_any_folder([*job.variant.flags, *job.variant.libs], folder)
    return LabWords(
        usual=[*flags, *_from_any_folder(tools.libs_for(job), folder)],
        in_a_trial=[*words.without_macros(flags, own_macros), *_from_any_folder(tools.settings.libs, folder)],
        for_generators=words.defining_afresh(f"-D{name}={value}" for name, value in macros_of(job).items()),
        first_places=[kind + place for kind in ("-I", "-L") for place in words.values_of(kind, own)],
        variants=own,
    )


def _from_any_folder(flags: Sequence[str], folder: BuildFolder) -> list[str]:
    """A name in the lab's flags starts at the benchmark's folder, wherever the build runs the compiler."""
    anchored: list[str] = []
    for option in words.options(flags):
        named = NAME_IN_A_FLAG.fullmatch(" ".join(option))
        is_users = named and os.path.lexists(folder.project.home / named[2])
        if named and (is_users or named[1].strip() in ("-I", "-L")):
            anchored += [*option[:-1], option[-1].removesuffix(named[2]) + folder.absolute(named[2])]
        if not is_users:  # the build may make it, there or where the compiler runs
            anchored += option
    return anchored
