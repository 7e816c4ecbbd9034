"""Running a project's build again with other commands, to see whether it comes out differently."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

from retrobench.targets.builders.commands import Made
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.macros import MACRO_OPTION, unread_macros
from retrobench.targets.builders.project import CODE
from retrobench.targets.builders.scripts import EXPECTED, MAKES, OPTIONS, ToolCall, calls_noted
from retrobench.targets.builders.settings import commands_of, script_options, settings_of

if TYPE_CHECKING:
    from retrobench.harness.model.variant import Variant

CMAKES_OWN = re.compile(r"/CMakeFiles/(?![^/]*\.dir/)")


class Rebuilds:
    """Make this straight after the build, before a check adds a file. Each rebuild clears the folder."""

    def __init__(self, variant: Variant, made: Made, folder: BuildFolder, unused: Iterable[str] = ()) -> None:
        """`unused` are macros whose value the tools are known not to use."""
        self._variant, self._made, self._folder = variant, made, folder
        self.unread_macros = set(unused)  # giving or dropping one of these is in itself no difference
        if not (any(settings_of(variant)) or script_options(variant)):
            return
        self.unread_macros |= unread_macros(made.calls, made.inputs)
        self._first = self._outcome()
        self._options = self._options_noted()

    def differs(self, commands: Sequence[str]) -> bool:
        """It stops at the first tool with new options, so most answers take no compiling."""
        folder, expected = self._folder, f"{self._folder.own}/{EXPECTED}"
        folder.put({expected: b"\n".join([*self._options, b""])})
        is_built = self._made.again(commands)
        if self._options_noted() - self._options:
            if not set(map(self._spelt, calls_noted(folder))) <= set(map(self._spelt, self._made.calls)):
                return True
            folder.run(["rm", expected])
            is_built = self._made.again(commands)
        if not is_built:
            return True
        outcome = self._outcome()
        if len(outcome) != len(self._first):
            return True
        return outcome != self._first and not self._steady <= outcome

    @cached_property
    def _steady(self) -> set[str]:
        """Less what differs in every build, as a program does that holds the time."""
        self._made.again(commands_of(self._variant))
        return self._first & self._outcome()

    def _options_noted(self) -> set[bytes]:
        return set((self._folder.read(f"{self._folder.own}/{OPTIONS}") or b"").splitlines())

    def _outcome(self) -> set[str]:
        """The tools' calls, the names of the files, and the checksums of those that make up the program."""
        folder, variant = self._folder, self._variant
        facts, names = {f"binary {hash(folder.read(str(variant.binary)))}"}, set()
        shipped = tuple(f"{posixpath.normpath(folder.absolute(name))}/" for name in variant.files)
        listing = folder.run(["find", folder.root, "-type", "f", "-exec", "cksum", "{}", "+"]).stdout
        for line in os.fsdecode(listing).splitlines():
            path = line.split(maxsplit=2)[-1]
            names.add(posixpath.basename(path))
            if not CMAKES_OWN.search(path):
                counts = CODE.fullmatch(path) or path.endswith(".so") or f"{path}/".startswith(shipped)
                facts.add(line if counts else path)
        for call in calls_noted(folder):
            products = [after for word, after in pairwise(call.args) if word == "-o"]
            is_a_probe = "-" in call.args or not names.issuperset(map(posixpath.basename, products))
            if call.tool not in MAKES and not is_a_probe:
                facts.add(self._spelt(call))
        return facts

    def _spelt(self, call: ToolCall) -> str:
        words = [word for word in call.args if self.unread_macros.isdisjoint(MACRO_OPTION.findall(word))]
        return str([call.tool, call.cwd, *words])
