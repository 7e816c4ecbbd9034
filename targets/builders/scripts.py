"""The scripts round a project's own build: its shell, and stand-ins that note each call of a tool.

They may run on the target, so they keep to what ksh88 has.
"""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.tracer import IN_THE_TOOLCHAIN

CALL = "retrobench-call"  # in the log, the line that begins each one
MAKES = ("make", "gmake")
STRAYED = "notes/strayed"  # in the lab's folder: a tool that was called outside the copy
OPTIONS = "notes/options"  # a checksum of each call's options
EXPECTED = "expected"  # if this is there, a call fails unless its checksum is in it

# A sanitizer's leak check fails under the tracer, and with it each trial program of configure.
PRELUDE = """RETROBENCH_OWN=$1 RETROBENCH_COPY=$2 RETROBENCH_PATH=$PATH
for name in make gmake; do
    if command -v $name >/dev/null; then ln -f "$1/make" "$1/tools/$name"; fi
done
PATH=$1/tools:$PATH MAKEFILES="$MAKEFILES $1/first.mk" GNUMAKEFLAGS=-p
export RETROBENCH_OWN RETROBENCH_COPY RETROBENCH_PATH PATH MAKEFILES GNUMAKEFLAGS
export GIT_CEILING_DIRECTORIES="${1%/*}"
unset MAKEFLAGS MFLAGS MAKELEVEL CDPATH GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
cd "$3" && rm -rf "$1/calls" "$1/notes" && mkdir "$1/calls" "$1/notes" "$1/notes/tmp" || exit
export TMPDIR="$1/notes/tmp" LSAN_OPTIONS=detect_leaks=0
shift 3
"""
NOTE_CALL = f"""printf '%s\\n' {CALL} "${{0##*/}}" "$here" "$@" >>"$RETROBENCH_OWN/calls/$$"
"""
# This keeps what -p prints out of make's output, which a build may read. Any other make's call is noted.
MAKE = f"""#!/bin/sh
make=`PATH=$RETROBENCH_PATH; command -v "${{0##*/}}"` here=`pwd -P` said=$RETROBENCH_OWN/notes/make.$$
case " $* " in *" -v "* | *" --version "*) MAKEFLAGS= GNUMAKEFLAGS= exec "$make" "$@" ;; esac
MAKE=${{0##*/}} GNUMAKEFLAGS=-p "$make" "$@" >"$said"
status=$?
if grep '^# Finished Make data base' "$said" >/dev/null; then
    sed -n -e h -e 's/\\(.\\)# GNU Make [0-9.]*$/\\1/p' -e g \\
        -e '/# GNU Make [0-9.]*$/,/^# Finished Make data base/!p' "$said"
else
    cat "$said"
    {NOTE_CALL}fi
exit $status
"""
# A date in the program would make each build of it differ. Compilers go by this variable too.
DATE = """#!/bin/sh
PATH=$RETROBENCH_PATH
case " $* " in *" -"[dfr]* | *" --date"* | *" --file"* | *" --reference"*) exec date "$@" ;; esac
exec date ${SOURCE_DATE_EPOCH:+-d "@$SOURCE_DATE_EPOCH"} "$@"
"""
STAND_IN = f"""#!/bin/sh
PATH=$RETROBENCH_PATH
export {IN_THE_TOOLCHAIN}=yes
here=`pwd -P` trial=
case $here/ in "${{RETROBENCH_COPY%/*}}"/*) ;; *)
    echo "${{0##*/}} in $here" >"$RETROBENCH_OWN/{STRAYED}"
    exit 1
esac
case $here/ in */CMakeFiles/* | */meson-private/*) trial=yes ;; esac
case " $*" in *[\\ /]conftest.*) trial=yes ;; esac
if [ -z "$trial" ]; then
    {NOTE_CALL}    options=
    for word do case $word in -o?* | *"$RETROBENCH_OWN"*) ;; -*) options="$options $word" ;; esac; done
    options=`printf '%s\\n' "$options" | cksum`
    echo "$options" >>"$RETROBENCH_OWN/{OPTIONS}"
    expected=$RETROBENCH_OWN/{EXPECTED}
    [ ! -f "$expected" ] || grep "^$options\\$" "$expected" >/dev/null || exit
fi
"""


@dataclass(frozen=True)
class ToolCall:
    """One call of a stand-in."""

    tool: str
    cwd: str
    args: Sequence[str]


def build_script(commands: Sequence[str], variables: Mapping[str, str]) -> str:
    """Its arguments are the lab's folder, the root of the copy, and the folder to start in."""
    script = PRELUDE + "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
    return script + "".join(f"{{\n{command}\n}} || exit\n" for command in commands)


def stand_in(body: str) -> str:
    """A script that notes its call, and then runs `body` with the usual PATH. $here is its folder.

    $trial is set, and nothing noted, where configure, CMake or Meson only tries whether something works.
    It may keep files in $RETROBENCH_OWN/notes, which each try at the build finds empty.
    """
    return f"{STAND_IN}{body}\n"


def calls_noted(folder: BuildFolder) -> list[ToolCall]:
    logged = folder.run(["sh", "-c", "cat *"], f"{folder.own}/calls").stdout
    calls = []
    for call in os.fsdecode(logged).split(f"{CALL}\n")[1:]:
        tool, cwd, *args = call.removesuffix("\n").split("\n")
        calls.append(ToolCall(tool, cwd, [word for each in args for word in _spelled_out(each, cwd, folder)]))
    return calls


def _spelled_out(word: str, cwd: str, folder: BuildFolder) -> list[str]:
    """@name stands for the words in that file."""
    content = folder.read(word[1:], cwd) if word.startswith("@") else None
    try:
        return [word] if content is None else shlex.split(os.fsdecode(content))
    except ValueError:
        return [word]
