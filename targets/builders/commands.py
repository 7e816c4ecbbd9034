"""Running a variant's `make` or `build`, with stand-ins for the tools that the toolchain must supply."""

from __future__ import annotations

import os
import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from subprocess import CompletedProcess
from typing import TYPE_CHECKING

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.targets.builders.failures import require_success
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.generated import ask_makes
from retrobench.targets.builders.makes import FIRST_MAKEFILE, MakeRun, without_databases
from retrobench.targets.builders.originals import Originals
from retrobench.targets.builders.project import recipes_among
from retrobench.targets.builders.regeneration import Regeneration
from retrobench.targets.builders.scripts import (
    DATE,
    MAKE,
    MAKES,
    STRAYED,
    ToolCall,
    build_script,
    calls_noted,
)
from retrobench.targets.builders.settings import commands_of

if TYPE_CHECKING:
    from retrobench.harness.model.variant import Variant

EATEN_BY_MAKE = re.compile(r"(?<!\$)\$(\d|\w\w)")
SYSTEMS_MAKEFILES = ("/usr/include/", "/usr/share/")


@dataclass(frozen=True)
class Made:
    data: bytes  # the variant's `binary`
    calls: Sequence[ToolCall]
    shown: str  # the commands, for a row
    inputs: Collection[Path]
    log: str
    generated: Collection[Path]  # the user's own copies of what the build makes
    makes: Sequence[MakeRun]
    again: Callable[[Sequence[str]], bool]  # builds a new copy with other commands; did that succeed?

    @cached_property
    def recipes(self) -> str:
        return recipes_among(self.inputs)


def has_commands(variant: Variant) -> bool:
    return variant.make is not None or bool(variant.build)


def run_commands(
    job: Job,
    folder: BuildFolder,
    tools: Mapping[str, str],
    variables: Mapping[str, str],
    overrides_for: Callable[[Sequence[MakeRun]], list[str]] = lambda _: [],
) -> Made:
    """`tools` are scripts by name, put first on PATH. `variables` are exported.

    `overrides_for` gives the NAME=VALUE words that `make` needs, given the makes of the last try.
    """
    variant = job.variant
    binary = str(variant.binary)
    if Path(binary).is_absolute():
        raise BuildFailed(
            f"the build runs in a private copy, so it cannot leave {binary}. Use a relative path."
        )
    for word in filter(EATEN_BY_MAKE.search, variant.make or []):
        raise BuildFailed(
            f"make would take the $ of {word} for a variable of one letter. Write a number as 0x20, a "
            "variable as $(NAME), or the sign itself as $$."
        )
    shown = " && ".join(commands_of(variant))
    scripts = {f"tools/{name}": text for name, text in tools.items()} | {"make": MAKE, "tools/date": DATE}
    originals = Originals(folder)
    regeneration = Regeneration(job, folder, originals)
    overrides = overrides_for([])

    def prepared(commands: Sequence[str]) -> list[str]:
        if variant.make is not None:
            commands = [shlex.join(["make", *overrides]) + commands[0].removeprefix("make")]
        scripts["build"] = build_script(commands, variables)
        scripts["first.mk"] = FIRST_MAKEFILE + regeneration.keeping_rule()
        folder.put({f"{folder.own}/{name}": os.fsencode(text) for name, text in scripts.items()})
        return ["sh", f"{folder.own}/build", folder.own, folder.root, folder.home]

    def again(commands: Sequence[str]) -> bool:
        folder.start_again(regeneration.absent)
        return not folder.run(prepared(commands)).returncode

    while True:  # until a try has had all that it needs, and nothing that an earlier build made
        result = folder.run_traced(prepared(commands_of(variant)))
        if not folder.widen():
            calls = calls_noted(folder)
            found = ask_makes(job, folder, calls, result.stdout, originals.tracked)
            result = _readable(result, folder)
            failure = os.fsdecode(result.stdout + result.stderr) if result.returncode else ""
            named = {each.partition("=")[0] for each in overrides}
            needed = [each for each in overrides_for(found.makes) if each.partition("=")[0] not in named]
            overrides += needed
            if not (
                needed
                or folder.widen_to(_names_used(calls, found.makes))
                or regeneration.revise(found, calls, failure)
            ):
                break
        folder.start_again(regeneration.absent)

    strayed = folder.read(f"{folder.own}/{STRAYED}")
    if strayed:  # the stand-in failed, which a build may have taken for a missing feature
        raise BuildFailed(
            f"the build runs {os.fsdecode(strayed).strip()}, which is outside its private copy. Name that "
            "folder by a relative path, such as ../lib, so that it is copied too; or use $TMPDIR."
        )
    try:
        log = require_success(result, shown)
    except BuildFailed as error:
        raise BuildFailed(f"{error}{regeneration.remark(found)}", log=error.log) from None
    if found.outside:
        raise BuildFailed(
            f"the build keeps {found.outside[0]} outside its private copy, where an earlier build may have "
            "left it. Name it by a relative path.",
            log=log,
        )
    makefiles = [
        name for each in found.makes for name in each.makefiles if not name.startswith(SYSTEMS_MAKEFILES)
    ]
    inputs = [*folder.files_read(), *filter(None, map(folder.original, makefiles))]
    data = folder.read(binary)
    if not data:
        raise BuildFailed(f"the build ended well but left no {binary}. Check bench.toml.", log=log)
    calls = [call for call in calls if call.tool not in MAKES]
    regeneration.refuse_losses(found, calls, log)
    generated = {*folder.leftovers, *regeneration.absent, *found.goals} - found.kept
    return Made(data, calls, shown, inputs, log, generated, found.makes, again)


def _names_used(calls: Sequence[ToolCall], makes: Sequence[MakeRun]) -> Iterator[str]:
    for call in calls:
        for word in call.args:
            yield posixpath.normpath(posixpath.join(call.cwd, re.sub(r"^-([IL]|isystem|iquote)", "", word)))
    for make in makes:
        yield from make.missed


def _readable(result: CompletedProcess[bytes], folder: BuildFolder) -> CompletedProcess[bytes]:
    """Messages name the user's files, since the copies are about to go."""
    copy, original = os.fsencode(f"{folder.root}/"), os.fsencode(folder.top).rstrip(b"/") + b"/"
    result.stdout, result.stderr = (
        without_databases(printed).replace(copy, original) for printed in (result.stdout, result.stderr)
    )
    return result
