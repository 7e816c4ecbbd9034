"""A toolchain in use: its compilers, its flags for a job, and the folder that it builds in."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path, PurePath

from retrobench.harness.errors import BuildFailed
from retrobench.harness.masking import learn_secrets
from retrobench.harness.model.job import Job
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.model.variant import Variant
from retrobench.harness.system.files import expand_home
from retrobench.targets.builders.commands import has_commands
from retrobench.targets.builders.failures import require_success
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.local_folder import local_copy, local_view
from retrobench.targets.scratch import scratch_folder
from retrobench.targets.unix.builders import compilers, words
from retrobench.targets.unix.builders.environment import environment_of
from retrobench.targets.unix.builders.remote import target_copy
from retrobench.targets.unix.workspace import Workspace, text

CXX_OF = {"gcc": "g++", "clang": "clang++", "cc": "c++", "xlc": "xlC", "xlc_r": "xlC_r"}
RUN_TOGETHER = re.compile(r"""-[^\s"']+\s+-\w|-[ILl]\s""")
DRIVER_NAME = re.compile(r"(?<![a-z])(gcc|clang|cc|xlc_r|xlc)(?![a-z+])")


class CToolchain:
    """It builds in the workspace that `target` gives, else on this machine."""

    def __init__(self, settings: Toolchain, target: Callable[[], Workspace] | None = None) -> None:
        self.settings = settings
        self._target = target
        self._identified: dict[str, compilers.Compiler] = {}

    @property
    def is_here(self) -> bool:
        return self._target is None

    @property
    def cc(self) -> str:
        if not self.settings.cc:
            raise BuildFailed(
                f"the toolchain {self.settings.name} names no C compiler. Set its cc in lab.toml."
            )
        return self._located(self.settings.cc)

    @property
    def cxx(self) -> str:
        """The one that lab.toml names, else the one beside cc. It may not be installed."""
        if self.settings.cxx:
            return self._located(self.settings.cxx)
        cc = PurePath(str(self.settings.cc))
        name = DRIVER_NAME.sub(lambda found: CXX_OF[found[1]], cc.name, count=1)
        return self._located(str(cc.with_name(name)))

    def compiler_for(self, source: str) -> str:
        return self.cxx if words.is_cxx(source) else self.cc

    def folder_for(self, job: Job) -> AbstractContextManager[BuildFolder]:
        flags = [*self.settings.flags, *self.settings.libs]
        if self._target:
            return target_copy(self._target(), job, flags)
        return local_copy(job, flags) if has_commands(job.variant) else local_view(job)

    def compiler(self) -> compilers.Compiler:
        if self.cc in self._identified:
            return self._identified[self.cc]
        with scratch_folder() as empty, self.folder_for(Job(empty, Variant(sources=["none.c"]))) as folder:
            return self.identify(self.cc, folder)

    def identify(self, program: str, folder: BuildFolder) -> compilers.Compiler:
        """Ask `cc` or `cxx` what it is. The answer holds for as long as the target is open."""
        if program not in self._identified:
            if not self.is_here:  # before any build there can echo one
                learn_secrets(environment_of(folder))
            if folder.run(["sh", "-c", 'test -x "$(command -v "$0")"', program]).returncode:
                raise BuildFailed(self.absence_of(program))
            question = f"{folder.own}/question.c" if program == self.cc else f"{folder.own}/question.C"
            folder.put({question: compilers.QUESTION})
            argv = [program, *words.for_preprocessing(self.settings.flags, question), "-E", question]
            answer = folder.run(argv)
            if answer.returncode:
                answer.stdout = b""
            require_success(answer, shlex.join(argv))
            self._identified[program] = compilers.identify(text(answer.stdout), self.settings)
        return self._identified[program]

    def absence_of(self, program: str) -> str:
        key = "cc" if program == self.cc else "cxx"
        if not self.is_here:
            return f"{program} is not on the target. Give its full path as the toolchain's {key}."
        cross = re.fullmatch(r"(.+)-g\+\+", program)
        package = f"g++-{cross[1]}" if cross else "g++" if program == "g++" else ""
        remedy = f"Get it with `sudo apt install {package}`" if package else "Install it"
        return f"{program} is not installed. {remedy}, or set the toolchain's {key} in lab.toml."

    def flags_for(self, job: Job, folder: BuildFolder) -> list[str]:
        for flag in [*self.settings.flags, *job.variant.flags, *self.libs_for(job)]:
            if RUN_TOGETHER.match(flag):
                raise BuildFailed(
                    f'"{flag}" would reach the compiler as one word. Split it: {json.dumps(flag.split())}.'
                )
        fusing = self.identify(self.cc, folder).fusing_flags(job.variant.fusing)
        defines = [f"-D{name}={value}" for name, value in job.defines.items()]
        return [*self.settings.flags, *job.variant.flags, *fusing, *defines]

    def macros(self) -> set[str]:
        """Those in its flags, less the ones for system headers, which any source may set for itself."""
        names = {each.partition("=")[0] for each in words.values_of("-D", self.settings.flags)}
        return {name for name in names if not name.startswith("_") and name != "NDEBUG"}

    def libs_for(self, job: Job) -> list[str]:
        return [*job.variant.libs, *self.settings.libs]

    def _located(self, name: str) -> str:
        found = shutil.which(expand_home(name), path=os.environ.get("PATH")) if self.is_here else None
        return str(Path(found).absolute()) if found else name
