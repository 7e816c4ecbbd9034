"""The toolchain wins over a project's settings. The row says which, and bench.toml may not ask in vain."""

import posixpath
import re
from collections.abc import Collection, Sequence

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.targets.builders.commands import Made
from retrobench.targets.builders.scripts import ToolCall
from retrobench.targets.builders.settings import settings_of
from retrobench.targets.unix.builders.compilers import Compiler
from retrobench.targets.unix.builders.words import (
    FOR_THE_LINKER,
    is_c,
    is_cxx,
    is_source,
    only_compiles,
    values_of,
)

WORD = r"[\w+.-]+(?:=[\w+.-]+)?"  # such as -O3, or -std=c99
LEVEL = re.compile(r"-O([0-5sgz]|fast)?")
SETTING = re.compile(r"-(std=|m\w|f(?!sanitize|file-|debug-)\w|q(arch|tune)=)")
FOR_C = re.compile(r"(C|CPP|CXX|LD|EXE_LINKER)_?FLAG|(c|cpp)_(link_)?args|DEFS|DEFINES|LIBS|^(C?OPT|ARCH)")
FOR_LINKS = re.compile("LD|LINK|link|LIBS")
CHANGES_THE_PROGRAM = re.compile(r"-([DUl].|fsanitize=|(static|pg|pthread)$|Wl,)")
HARMLESS = re.compile(r"-(W(?![lpa],).*|w|g(gdb)?\d?|pipe|pedantic.*|l(c|m|rt|dl|pthread))")
LANGUAGE = re.compile(r"(?:-DCMAKE_)?(C|CXX)(?:FLAGS|_FLAGS\w*|_STANDARD|_EXTENSIONS)")
NO_PROFILE = "profile count data file not found"
COMPILERS = {  # by name, with their dialects
    **dict.fromkeys(["gcc", "g++"], ("gcc", "old-gcc")),
    **dict.fromkeys(["clang", "clang++"], ("clang",)),
    **dict.fromkeys(["xlc", "xlC"], ("xlc",)),
}


def overridden(
    calls: Sequence[ToolCall], replaced: Collection[str], flags: Sequence[str], compiler: Compiler
) -> list[str]:
    """The options and compilers that the project asked for in vain. `replaced` were its CC or CXX."""
    in_force, lost = _settings_in(flags), set()
    for call in calls:
        if any(map(is_c, call.args)):
            own = _settings_in(["-O0", *call.args] if "-g" in call.args else call.args)  # as in a debug build
            lost |= {word for kind, word in own.items() if in_force.get(kind, word) != word}
            lost |= {call.tool} & COMPILERS.keys()
    lost |= {posixpath.basename(program.split()[-1]) for program in replaced}
    lost -= {name for name, dialects in COMPILERS.items() if compiler.dialect in dialects}
    return sorted(lost - {"cc", "c++"})


def refuse_asking_for(lost: Sequence[str], job: Job) -> None:
    """Takes what `overridden` gave."""
    commands = _commands_of(job)
    asked = re.findall(WORD, commands) + re.findall(f"(?<==){WORD}", commands)
    asked += [f"-O{level}" for level in re.findall(r"\bOPT\w*=(\w)\b", commands)]
    asked += ["-O0"] if "debug" in map(str.lower, asked) else []
    asked += ["-Os"] if "MinSizeRel" in asked else []
    for word in lost:
        if word.startswith("-") and word in asked:
            raise BuildFailed(
                f"the lab's flags would override its {word}. Add {word} to the variant's flags."
            )
        means_any_compiler = word in ("gcc", "g++") and f"={word}" not in commands
        if word in asked and not means_any_compiler:
            raise BuildFailed(
                f"it asks for {word}, but the cell's toolchain takes that one's place. "
                "Remove the compiler's name from the variant, and choose a toolchain with -c."
            )


def settings_heard(job: Job, calls: Sequence[ToolCall], flags: Sequence[str], cc: str) -> set[str]:
    """The names of those that plainly hold. Raises `BuildFailed` if an option in CFLAGS, say, is lost."""
    compiling = {
        *flags,
        *(word for call in calls if any(map(is_source, call.args)) for word in _obeyed(call.args)),
    }
    linking = {*flags, *(word for call in calls if not only_compiles(call.args) for word in call.args)}
    settings = list(settings_of(job.variant))
    compiled = {"CXX" if is_cxx(word) else "C" for word in compiling if is_c(word)}
    given = {language for each in settings for language in LANGUAGE.findall(each.name)}
    spare = given - compiled if given & compiled else set()  # people set CFLAGS and CXXFLAGS together
    has_libtool = any(".libs/" in word for word in compiling | linking)

    def holds(word: str, name: str) -> bool:
        is_libtools = has_libtool and re.match("-static|-Wl,", word)  # it takes the one, splits the other
        is_for_link = FOR_THE_LINKER.fullmatch(word) or word == "-static"
        heard = linking if is_for_link else compiling | linking if FOR_LINKS.search(name) else compiling
        return bool(word in heard or is_libtools or HARMLESS.fullmatch(word))

    doubtful = set()
    for name, _, value in settings:
        is_the_compiler = posixpath.basename(cc) in (value, f"{value}gcc") and (value or "CROSS" in name)
        is_static = name == "-DBUILD_SHARED_LIBS" and value.upper() == "OFF" and "-shared" not in linking
        is_a_macro = f"-D{name.removeprefix('-D')}={value}" in compiling
        if is_the_compiler or is_static or is_a_macro or spare.intersection(LANGUAGE.findall(name)):
            continue
        if not value.startswith("-"):
            doubtful.add(name)
        for word in [word for word in _obeyed(value.split()) if not holds(word, name)]:
            doubtful.add(name)
            is_option = LEVEL.fullmatch(word) or SETTING.match(word) or CHANGES_THE_PROGRAM.match(word)
            if FOR_C.search(name) and is_option and not re.search(r"""["'$`\\;]""", word):
                raise BuildFailed(
                    f"the build ignores or replaces {name.removeprefix('-D')}, so {word} never gets to "
                    f"the compiler, or a later option undoes it. Remove it, or put it in the variant's flags."
                )
    return {each.name for each in settings} - doubtful


def refuse_missed_profile(calls: Sequence[ToolCall], flags: Sequence[str], log: str) -> None:
    """GCC only warns. In a folder of profiles it goes by the object's full path, which here is the copy's."""
    using = [call for call in calls if any(word.startswith("-fprofile-use") for word in [*call.args, *flags])]
    sources = {name for call in using for name in call.args if is_c(name)}
    if sources and log.count(NO_PROFILE) >= len(sources):
        raise BuildFailed(
            "GCC found no profile for any source. Keep each .gcda beside its object, and give "
            "-fprofile-use no folder; or make the profile in the variant's `build` commands.",
            log=log,
        )


def macros_in_commands(job: Job, made: Made, calls: Sequence[ToolCall]) -> dict[str, str]:
    """The macros that the variant sets through the project's own build, as with N=8 or CFLAGS=-DN=8."""
    named = set(re.findall(r"(?:-D|\b)(\w+)", _commands_of(job)))
    passed_on = re.findall(r"(?:-D|\b)(\w+)=\$[({](\w+)", made.recipes)  # as in -DSIZE=$(N)
    named |= {macro for macro, variable in passed_on if variable in named}
    given = (each.partition("=") for call in calls for each in values_of("-D", call.args))
    return {name: value for name, _, value in given if name in named}


def refuse_two_values(job: Job) -> None:
    for name, value in job.defines.items():
        for given in re.findall(rf"(?:-D|(?<!\w)){re.escape(name)}=([^\s\"']+)", _commands_of(job)):
            if given != str(value):
                raise BuildFailed(
                    f"-D{name}={value} would override its {name}={given}. Set {name} in one place."
                )


def _commands_of(job: Job) -> str:
    return " ".join([*(job.variant.make or []), *job.variant.build])


def _obeyed(words: Sequence[str]) -> list[str]:
    """Less each option that a later one undoes."""

    def kind(word: str) -> str:
        macro = re.match(r"-[DU](\w+)", word)
        return f"-D{macro[1]}" if macro else next(iter(_settings_in([word])), word)

    return list({kind(word): word for word in words}.values())


def _settings_in(words: Sequence[str]) -> dict[str, str]:
    """The last option of each kind. Of -O2 and -O3, or -fx and -fno-x, a compiler obeys the last."""
    settings = {}
    for word in words:
        if LEVEL.fullmatch(word):
            settings["-O"] = word
        elif SETTING.match(word):
            settings[re.sub(r"^(-[fmq])no-?", r"\1", word.partition("=")[0])] = word
    return settings
