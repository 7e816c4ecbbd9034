"""Running a variant's `make` or `build`, with stand-ins for the tools that the toolchain must supply."""

import os
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from subprocess import CompletedProcess

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.harness.model.variant import Variant
from retrobench.targets.builders.failures import require_success
from retrobench.targets.builders.folder import BuildFolder

CALL = "retrobench-call"  # in the log, the line that begins each one

# These scripts may run on the target, so they keep to what ksh88 has.
PRELUDE = """RETROBENCH_OWN=$1 RETROBENCH_COPY=$2 RETROBENCH_PATH=$PATH PATH=$1/tools:$PATH
MAKEFILES="$MAKEFILES $1/tell.mk"
export RETROBENCH_OWN RETROBENCH_COPY RETROBENCH_PATH PATH MAKEFILES
unset MAKEFLAGS MFLAGS MAKELEVEL CDPATH
cd "$3" && rm -rf "$1/calls" "$1/notes" && mkdir "$1/calls" "$1/notes" || exit
shift 3
"""
# GNU make reads this first, and tries to remake it once it has read all its other Makefiles.
TELL = """$(lastword $(MAKEFILE_LIST)): retrobench-always
\t@printf '%s\\n' $(abspath $(MAKEFILE_LIST)) >>"$$RETROBENCH_OWN/notes/makefiles" || :
retrobench-always: ;
MAKEFILE_LIST :=
"""
STAND_IN = f"""#!/bin/sh
PATH=$RETROBENCH_PATH
here=`pwd -P`
case $here/ in "$RETROBENCH_COPY"/*) ;; *)
    echo "error: the build runs ${{0##*/}} in $here, which is outside its private copy." >&2
    echo "Name that folder by a relative path, such as ../lib, so that it is copied too." >&2
    exit 1
esac
printf '%s\\n' {CALL} "${{0##*/}}" "$here" "$@" >>"$RETROBENCH_OWN/calls/$$"
"""


@dataclass(frozen=True)
class ToolCall:
    """One call of a stand-in."""

    tool: str
    cwd: str
    args: Sequence[str]


@dataclass(frozen=True)
class Made:
    data: bytes  # the variant's `binary`
    calls: Sequence[ToolCall]
    shown: str  # the commands, for a row
    inputs: Collection[Path]
    log: str


def has_commands(variant: Variant) -> bool:
    return variant.make is not None or bool(variant.build)


def stand_in(body: str) -> str:
    """A script that notes its call, and then runs `body` with the usual PATH. $here is its folder.

    It may keep files in $RETROBENCH_OWN/notes, which each try at the build finds empty.
    """
    return f"{STAND_IN}{body}\n"


def run_commands(
    job: Job, folder: BuildFolder, tools: Mapping[str, str], variables: Mapping[str, str]
) -> Made:
    """`tools` are scripts by name, put first on PATH. `variables` are exported, and also given to `make`."""
    variant = job.variant
    binary = str(variant.binary)
    if Path(binary).is_absolute():
        raise BuildFailed(
            f"the build runs in a private copy, so it cannot leave {binary}. Use a relative path."
        )
    settings = [f"{name}={value}" for name, value in variables.items()]
    if variant.make is None:
        commands, shown = variant.build, " && ".join(variant.build)
    else:
        commands = [shlex.join(["make", *settings, *variant.make])]
        shown = shlex.join(["make", *variant.make])
    script = PRELUDE + "".join(f"export {shlex.quote(each)}\n" for each in settings)
    script += "".join(f"{{\n{command}\n}} || exit\n" for command in commands)
    scripts = {f"tools/{name}": text for name, text in tools.items()} | {"build": script, "tell.mk": TELL}
    folder.put({f"{folder.own}/{name}": os.fsencode(text) for name, text in scripts.items()})

    argv = ["sh", f"{folder.own}/build", folder.own, folder.root, folder.home]
    result = folder.run(argv)
    while folder.widen() or (result.returncode and folder.keep_generated()):  # a generator may be absent
        result = folder.run(argv)
    log = require_success(_with_plain_paths(result, folder), shown)
    makefiles = os.fsdecode(folder.read(f"{folder.own}/notes/makefiles") or b"").splitlines()
    own = (name for name in makefiles if not name.startswith(("/usr/include/", "/usr/share/", folder.own)))
    inputs = [*folder.files_read(), *filter(None, map(folder.original, own))]
    data = folder.read(binary)
    if not data:
        raise BuildFailed(f"the build ended well but left no {binary}. Check bench.toml.", log=log)
    _refuse_lost_edits(folder, log)
    return Made(data, calls_so_far(folder), shown, inputs, log)


def _refuse_lost_edits(folder: BuildFolder, log: str) -> None:
    for path, is_product in folder.withheld.items():
        if not is_product and folder.read(folder.copy_of(path)) not in (None, path.read_bytes()):
            name = os.path.relpath(path, folder.project.home)
            raise BuildFailed(
                f"{name} is not what this build generates. If an earlier build left it, remove it. "
                f'If you edited it, track it in git, or add "-o", "{name}" to make.',
                log=log,
            )


def calls_so_far(folder: BuildFolder) -> list[ToolCall]:
    logged = folder.run(["sh", "-c", "cat *"], f"{folder.own}/calls").stdout
    calls = []
    for call in os.fsdecode(logged).split(f"{CALL}\n")[1:]:
        tool, cwd, *args = call.removesuffix("\n").split("\n")
        calls.append(ToolCall(tool, cwd, args))
    return calls


def _with_plain_paths(result: CompletedProcess[bytes], folder: BuildFolder) -> CompletedProcess[bytes]:
    """Messages name the user's files, since the copies are about to go."""
    copy, original = os.fsencode(f"{folder.root}/"), os.fsencode(folder.top).rstrip(b"/") + b"/"
    result.stdout, result.stderr = (
        result.stdout.replace(copy, original),
        result.stderr.replace(copy, original),
    )
    return result
