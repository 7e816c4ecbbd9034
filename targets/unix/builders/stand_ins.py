"""The scripts that take the place of compilers in a project's own build, so that the toolchain applies.

They may run on the target, so they keep to what ksh88 has.
"""

import os
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.project import top_of
from retrobench.targets.builders.scripts import stand_in
from retrobench.targets.unix.builders import words
from retrobench.targets.unix.builders.compilers import Compiler
from retrobench.targets.unix.builders.lab_words import LabWords
from retrobench.targets.unix.builders.toolchain import CToolchain
from retrobench.targets.unix.workspace import text

C_NAMES = ["cc", "gcc", "clang", "c89", "c99", "xlc"]
CXX_NAMES = ["c++", "g++", "clang++", "xlC"]
BINARY_TOOLS = ["ar", "ranlib", "strip", "objcopy", "as", "ld", "nm"]
LINKED = "notes/linked"  # in the lab's folder: the checksum of each program that the toolchain linked
KEPT = "notes/sources"  # a copy of each source that it compiled, since make removes some that it made
MAPS = "notes/map-of-"  # the linker's map of each, by name, if the variant has libraries
OTHERS = "notes/others"  # and each command of a GCC or clang that was called past the stand-ins

UNWATCHED = "unset COMPILER_PATH CC_PRINT_OPTIONS\n"
MAP_OPTIONS = ["-Wl,--cref", "-Xlinker"]  # -Map=FILE follows
# In a link of its own, since the project may want a map too, and not every linker takes these.
ASK_FOR_A_MAP = (
    f'{" ".join(MAP_OPTIONS)} -Map="$RETROBENCH_OWN/{MAPS}${{product##*/}}" </dev/null >/dev/null 2>&1'
)

# The lab's flags come last, so that they win over the Makefile's, whose -I and -D still apply.
# A call that fails leaves no product, or a build that hides the failure would go on with an earlier one.
COMPILER = """{unwatched}command -v {program} >/dev/null || {{ echo {absence} >&2; exit 127; }}
step=ask language={language} has_c= product=a.out previous=
for word do
    shift
    case $previous,$word in
    -o,*) product=$word ;;
    *,-o?*) product=${{word#-o}} ;;
    *,-[cES] | *,-M | *,-MM) step=compile ;;
    *,-shared) [ $step = compile ] || step=library ;;
    *,-l?*) [ $step != ask ] || step=link ;;
    *,-*) ;;
    *.cc | *.cpp | *.cxx | *.c++ | *.C) language=c++; [ $step != ask ] || step=link ;;
    *.c) has_c=yes; [ $step != ask ] || step=link ;;
    *) [ $step != ask ] || step=link ;;
    esac
    case $word in "$here"/*) word=./${{word#"$here"/}} ;; esac
    case $word in -* | /* | conftest.*) ;; *.c | *.cc | *.cpp | *.cxx)
        kept=$RETROBENCH_OWN/{kept}$here/$word
        [ ! -f "$word" ] || {{ mkdir -p "${{kept%/*}}" && cp -f "$word" "$kept"; }}
    esac
    set -- "$@" "$word"
    previous=$word
done
case $product in "$RETROBENCH_COPY"/*) ;; {project}/*)
    echo "error: the build would write $product, among your own files. Name it by a relative path." >&2
    exit 1
esac
[ {language},$language,$has_c != c,c++,yes ] || language=both
[ $step,"$product" != link,/dev/null ] || trial=yes
case $step,$language,$trial in
{commands}
esac || {{
    status=$?
    case $step,$product in
    compile,a.out) for word do
        case $word in *.c | *.cc | *.cpp | *.cxx) word=${{word##*/}}; rm -f "./${{word%.*}}.o" ;; esac
    done ;;
    ask,*) ;;
    *) [ ! -f "$product" ] || rm -f "$product"
    esac
    exit $status
}}
[ $step = link ] || exit 0
[ ! -f "$product" ] || cksum <"$product" >>"$RETROBENCH_OWN/{linked}"
"""

# Every GCC, whatever its name or path, looks in COMPILER_PATH first for its compiler proper.
COMPILER_PROPER = f"""#!/bin/sh
{UNWATCHED}printf '%s\\n' "$COLLECT_GCC $*" >>"$RETROBENCH_OWN/{OTHERS}"
exec "`"$COLLECT_GCC" -print-prog-name=${{0##*/}}`" "$@"
"""


def tools_for(tools: CToolchain, folder: BuildFolder, added: LabWords, literal: bool) -> dict[str, str]:
    """Unless `literal`, names such as gcc keep their own meaning, and only $(CC) and $(CXX) are the lab's."""
    compiler = tools.identify(tools.cc, folder)
    always = _same_in_any_folder(compiler, folder)
    if compiler.dialect == "clang":
        always.append("-Qunused-arguments")
    scripts = {"proper/cc1": COMPILER_PROPER, "proper/cc1plus": COMPILER_PROPER}
    for program, language, names in ((tools.cc, "c", C_NAMES), (tools.cxx, "c++", CXX_NAMES)):
        script = COMPILER.format(
            unwatched=UNWATCHED,
            program=shlex.quote(program),
            absence=shlex.quote(f"error: {tools.absence_of(program)}"),
            language=language,
            commands="\n".join(_commands(program, added, always)),
            linked=LINKED,
            kept=KEPT,
            project=shlex.quote(str(top_of(folder.project.home))),
        )
        for name in names:
            standard = f'set -- -std={name} "$@"\n' if name in ("c89", "c99") and compiler.is_like_gcc else ""
            for_generators = f'{UNWATCHED}exec {name} "$@" {shlex.join(added.for_generators)}'
            scripts[name] = stand_in(standard + script if literal else for_generators)
        for name in (name_for(program, literal), name_for(program, literal=True)):
            scripts.setdefault(name, stand_in(script))
    if literal and compiler.dialect in ("gcc", "clang"):  # a cross compiler has its own ar, strip and so on
        asking = shlex.join([tools.cc, *tools.settings.flags])
        for name in BINARY_TOOLS:
            scripts[name] = stand_in(f'{UNWATCHED}exec "$({asking} -print-prog-name={name})" "$@"')
    return scripts


def _commands(program: str, added: LabWords, always: Sequence[str]) -> Iterator[str]:
    """The branches of the stand-in's last `case`."""
    includes = words.without_linking(added.first_places)
    for trial, own in (("", added.usual), ("yes", added.in_a_trial)):
        for language in ("c", "c++", "both"):
            linking = [*own, *always]
            if language != "both":
                linking = words.for_language(linking, f"a.{language}")
            for step, before, after in (
                ("link", added.first_places, linking),
                ("library", added.first_places, [word for word in linking if word != "-static"]),
                ("*", includes, words.without_linking(linking)),
            ):
                command = f'{shlex.join([program, *before])} "$@" {shlex.join(after)}'
                if step == "link" and not trial and words.libraries_in(added.variants):
                    command = f"{command} {ASK_FOR_A_MAP}; {command}"
                yield f"{step},{language},{trial}) {command} ;;"


def name_for(program: str, literal: bool) -> str:
    """Its name in CC or CXX. A Makefile may choose flags by it."""
    name = re.sub(r"\s", "-", posixpath.basename(program))
    return name if literal or name not in C_NAMES + CXX_NAMES else f"lab-{name}"


def variables_for(tools: CToolchain, folder: BuildFolder, cross: str, literal: bool) -> dict[str, str]:
    return {
        **({"host_alias": cross} if cross else {}),  # or Autoconf's script stops at a cross compiler
        "CC": name_for(tools.cc, literal),
        "CXX": name_for(tools.cxx, literal),
        "COMPILER_PATH": f"{folder.own}/tools/proper",
        "CC_PRINT_OPTIONS": "1",  # clang's way to log its commands
        "CC_PRINT_OPTIONS_FILE": f"{folder.own}/{OTHERS}",
    }


def cross_machine(tools: CToolchain, folder: BuildFolder) -> str:
    """The machine that a compiler here builds for, unless that is this one."""
    if not tools.is_here:
        return ""
    machine = text(folder.run([tools.cc, *tools.settings.flags, "-dumpmachine"]).stdout).strip()
    return machine if re.fullmatch(r"\S+-\S+", machine) and not machine.startswith(os.uname().machine) else ""


def _same_in_any_folder(compiler: Compiler, folder: BuildFolder) -> list[str]:
    """CMake, and $(CURDIR), name sources by their full path, which __FILE__ would then hold."""
    if not compiler.maps_paths:
        return []
    home = folder.project.home
    above = [each for each in reversed(home.parents) if each.is_relative_to(folder.top)]
    copies = [*map(folder.copy_of, above), folder.home]
    return [f"-ffile-prefix-map={copy}={posixpath.relpath(copy, folder.home)}" for copy in copies]
