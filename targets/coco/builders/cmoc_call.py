"""One call of CMOC. It runs lwasm and lwlink through scripts, which note what they are asked to do."""

import os
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from retrobench.harness.errors import BuildFailed
from retrobench.targets.coco.builders import dropping, lwtools, narrowing, options, preprocessor, written
from retrobench.targets.coco.builders.binary import CocoBinary, linker_inputs, with_values_joined
from retrobench.targets.coco.builders.defines import Defines, numbers_among
from retrobench.targets.coco.builders.options import define_flags, defines_in
from retrobench.targets.coco.builders.ready_built import with_map
from retrobench.targets.coco.builders.written import Written

NOT_C = (".asm", ".s", ".o", ".a")
NOT_SETTINGS = ("-o", "-l", "-c", "-S", "--compile", "--deps", "--intdir")  # they say what to make
NOTING = """#!/bin/sh
printf '%s\\n' "$@" '' >>"$0.calls"
exec {command} "$@"
"""


class CmocCall:
    """Run `argv`, and then ask what it made. `passed_on` are those of its own -D that the row names."""

    def __init__(
        self,
        cc: str,
        arguments: Sequence[str],
        defines: Defines,
        passed_on: Defines,
        folder: Path,
        scratch: Path,
    ) -> None:
        self._cc, self._defines, self._folder, self._scratch = cc, defines, folder, scratch
        self._numbers = numbers_among(defines)  # CMOC itself gives none of them to the assembler
        words = with_values_joined(arguments)
        self._files, libraries, given = [], [], []
        for before, word in zip(["", *words], words, strict=False):
            if word.startswith("-l"):
                libraries.append(word)
            elif word.startswith("-") or before == "-x":
                given.append(word)
            else:
                self._files.append(word)
        self._macros = {**passed_on, **defines}
        others = [word for word in given if not defines_in([word]).keys() & self._macros.keys()]
        self._settings = [word for word in others if not word.startswith(NOT_SETTINGS)]
        self._lwasm = self._tool("lwasm", given)
        noting = [
            self._noting("lwasm", [self._lwasm, *define_flags(self._numbers)]),
            self._noting("lwlink", [self._tool("lwlink", given)]),
        ]
        added = ["--intermediate", *noting, *define_flags(defines)]  # the first leaves a map
        self.argv = [cc, *given, *added, *self._files, *libraries]  # the only order that CMOC takes

    def objects(self, said: str, trials: Sequence[Written] = ()) -> list[CocoBinary]:
        """One for each source. `said` is all that the call printed."""
        objects, from_c = [], None
        for call in self._calls("lwasm"):
            asked = options.parse(call)
            if asked.sources[0] in self._files:
                part = self._from_assembly(asked, trials)
            else:
                part = from_c = from_c or self._from_c(said, trials)
            objects.append(replace(part, data=(self._folder / str(asked.output)).read_bytes()))
        return objects

    def program(self) -> CocoBinary | None:
        """If it linked one."""
        for call in self._calls("lwlink"):
            named = dict(word.split("=", 1) for word in call if "=" in word)
            data, link_map = ((self._folder / named[each]).read_bytes() for each in ("--output", "--map"))
            inputs = linker_inputs(call, self._folder)
            linked = CocoBinary(data, "", "", inputs=inputs, unused_defines=list(self._defines))
            return with_map(linked, link_map) if named["--format"] == "decb" else linked
        return None

    def _from_assembly(self, asked: options.LwasmOptions, trials: Sequence[Written]) -> CocoBinary:
        asked = replace(asked, defines={**asked.defines, **self._numbers}, fixed_defines=list(self._numbers))
        part = lwtools.assemble_one(self._lwasm, asked, self._folder)
        written.check_assembly(asked, part, trials)
        only_for_c = [name for name in self._defines if name not in self._numbers]
        for name in only_for_c:
            if name in part.symbols:
                raise BuildFailed(
                    f"{asked.sources[0]} has a {name} of its own, and the assembler cannot read the define's "
                    f"value, {self._defines[name]!r}. Give a plain number, or rename one of them."
                )
        return replace(part, unused_defines=[*part.unused_defines, *only_for_c])

    def _from_c(self, said: str, trials: Sequence[Written]) -> CocoBinary:
        """What holds for its C sources together."""
        cc, settings, folder, defines = self._cc, self._settings, self._folder, self._macros
        sources = [name for name in self._files if not name.endswith(NOT_C)]
        flags = [*settings, *define_flags(defines)]
        read = preprocessor.files_read(cc, flags, sources, folder)
        preprocessor.refuse_overrides(read, flags, said)
        narrowing.require_whole(cc, settings, sources, folder, defines)
        written.check_c(cc, flags, sources, read, trials)
        unused = preprocessor.unused_defines(cc, settings, sources, folder, defines)
        dropped = dropping.defines_dropped(cc, settings, sources, folder, defines, said)
        return CocoBinary(b"", "", "", inputs=read, unused_defines=list(dict.fromkeys(unused + dropped)))

    def _tool(self, name: str, flags: Sequence[str]) -> str:
        chosen = [flag.partition("=")[2] for flag in flags if flag.startswith(f"--{name}=")]
        return chosen[-1] if chosen else shutil.which(name) or name

    def _noting(self, name: str, command: Sequence[str]) -> str:
        """Writes the script, and gives the flag that names it."""
        script = self._scratch / f"noting-{name}"
        script.write_text(NOTING.format(command=shlex.join(command)))
        script.chmod(0o700)
        return f"--{name}={script}"

    def _calls(self, name: str) -> list[list[str]]:
        file = self._scratch / f"noting-{name}.calls"
        noted = os.fsdecode(file.read_bytes()) if file.exists() else ""
        return [call.split("\n") for call in noted.split("\n\n") if call]
