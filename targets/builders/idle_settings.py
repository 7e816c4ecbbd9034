"""Refusing a setting in `make` or `build` that has no effect. The build is tried with other values of it."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection
from shlex import quote
from typing import TYPE_CHECKING

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.targets.builders.commands import Made
from retrobench.targets.builders.rebuilds import Rebuilds
from retrobench.targets.builders.settings import (
    OFF,
    ON,
    Setting,
    commands_of,
    script_options,
    settings_of,
    with_value,
)

if TYPE_CHECKING:
    from retrobench.harness.model.variant import Variant

# These say nothing of the program. The compilers have checks of their own.
HABITUAL = re.compile(
    r"\w*PATH|(AR|Y|L)FLAGS|(LC|PKG_CONFIG|CCACHE|MAKE|PYTHON)\w*|LANG|TZ|TMPDIR|SOURCE_DATE_EPOCH|IFS|SHELL"
    r"|(HOST_?)?(CC|CXX)|\w+_FOR_BUILD|AR|NM|RANLIB|STRIP|OBJECT_MODE|V|Q|\w*(VERBOSE|QUIET|COLOR|JOBS)\w*"
    r"|CMAKE_(EXPORT|INSTALL|POLICY|BUILD_PARALLEL|\w+_COMPILER|\w+_POSTFIX|\w+_REQUIRED)\w*"
    r"|\w*(BUILD|ENABLE)_(\w+_)?(TEST(S|ING)?|EXAMPLES?|DOCS?|CLI|PROGRAMS|TOOLS|UTILS|STATIC_LIBS)"
    r"|FETCHCONTENT_\w+|DESTDIR|PREFIX|prefix|REBUILD|FORCE|CLEAN"
    r"|--(enable-static|disable-(shared|nls|dependency-tracking|maintainer-mode))|--\w+-silent-rules"
    r"|--(prefix|quiet|silent|verbose)"
)
BUILD_TYPES = {"debug", "release", "relwithdebinfo", "minsizerel"}
MOST_VALUES = 6
READS_ARGUMENTS = re.compile(r"\$\{?[1-9@*#]|getopt|\bfor \w+;?\s+do\b|(?m:^\s*(\.|source) )")
CONFIGURE_WARNS = re.compile(r"WARNING: unrecognized options: (.*)")


def refuse_idle_settings(job: Job, made: Made, rebuilds: Rebuilds, settled: Collection[str] = ()) -> None:
    """`settled` names those that need no trial. This clears the folder, so it comes last."""
    if job.is_a_probe:
        return
    variant = job.variant
    commands = commands_of(variant)
    typed = "\n".join(commands)
    for option in " ".join(CONFIGURE_WARNS.findall(made.log)).replace(",", " ").split():
        if option in re.findall(r"[\w-]+", typed) and not HABITUAL.fullmatch(option):
            raise BuildFailed(f"configure does not know {option}. Correct it, or remove it.", log=made.log)

    recipes = made.recipes
    settled = {name for name in settled if name.removeprefix("-D") not in rebuilds.unread_macros}
    _refuse_unknown_options(variant, recipes, rebuilds)
    for setting in {each.name: each for each in settings_of(variant) if each.name not in settled}.values():
        name, value = setting.name.removeprefix("-D"), setting.value
        is_the_shells = variant.build and re.search(rf"\$\{{?{name}\b", typed)
        is_habitual = HABITUAL.fullmatch(name) and not (value.isdecimal() and name in rebuilds.unread_macros)
        if not name.isidentifier() or is_habitual or is_the_shells:
            continue
        if _holds_anyway(setting, recipes):
            continue
        others = other_values(name, value, recipes)
        if not any(
            rebuilds.differs([with_value(c, setting.name, each) for c in commands]) for each in others
        ):
            tried = f"{setting.name}={quote(others[0] or '')}"
            cause = f"{setting} has no effect: the build is the same with {tried}."
            unread = " or ".join(sorted(rebuilds.unread_macros))
            macros = f" No source uses the macro {unread}, which the build passes." if unread else ""
            raise BuildFailed(f"{cause}{macros} {_advice(setting, recipes)}", log=made.log)


def _refuse_unknown_options(variant: Variant, recipes: str, rebuilds: Rebuilds) -> None:
    """A script that does not spell an option out may still take it, or turn down those that it lacks."""
    for option in script_options(variant):
        name = re.sub(r"--((en|dis)able-|with(out)?-|no-)?", "", option, count=1)
        if HABITUAL.fullmatch(option) or re.search(rf"\b{name.replace('-', '[-_]')}\b", recipes):
            continue
        if option[0] != "-" and READS_ARGUMENTS.search(recipes):
            continue  # it may be the word for a script's `else`
        others = [re.sub(rf"(?<= ){option}(?![\w-])", "--another", each) for each in variant.build]
        if not rebuilds.differs(others):
            raise BuildFailed(
                f"{option} has no effect: the build is the same with --another. Correct it, or remove it."
            )


def _holds_anyway(setting: Setting, recipes: str) -> bool:
    """Whether it is true of the build even if no other value would change anything."""
    name, value = setting.name.removeprefix("-D"), setting.value.lower()
    own = _assigned(name, recipes)
    if own:
        return all(each in _synonyms(value) for each in own)
    if setting.name == "-DCMAKE_BUILD_TYPE":
        return value in BUILD_TYPES
    if setting.name.startswith("-D") and re.search(rf"\b(?i:option) ?\(\s*{name}\b", recipes):
        return value in OFF  # one that is on may need something that CMake does not find
    return not (value or _similar(name, recipes))


def _assigned(name: str, recipes: str) -> list[str]:
    found = re.findall(rf"(?mi:^[ \t]*(?:override |export )*|set ?\()\s*{name}(?:[ \t]*:?=|\s)(.*)", recipes)
    return [each.partition(" CACHE ")[0].strip(' \t")').lower() for each in found]


def _synonyms(value: str) -> set[str]:
    return next((each for each in (ON, OFF) if value.lower() in each), {value.lower()})


def other_values(name: str, value: str, recipes: str) -> list[str | None]:
    """Values that mean something else. Only a switch is tried empty, for fear of `rm -rf $(OUT)/*`."""
    compared = re.findall(
        rf"""\b{name}[)}}"']*\s*(?:,|[!=]?=|\w*EQUAL|MATCHES|-eq|in\s)[\s"'^(]*([\w.-]+)""", recipes
    )
    compared += re.findall(rf"""([\w.-]+)["']?, ?["']?\$[({{]{name}\b""", recipes)
    for words in re.findall(rf"filter(?:-out)? ([\w. -]+), ?\$[({{]{name}\b", recipes):
        compared += words.split()
    for start in re.findall(rf"(\w+)\$[({{]{name}\b", recipes):  # as in $(FLAGS_$(CPU))
        compared += re.findall(rf"\b{start}(\w+)", recipes)
    others: list[str | None]
    if value.lower() in ON:
        others = ["", "0"]
    elif value.lower() in OFF:
        others = [*(each for each in compared if each.lower() in ON), "1"]
    elif name.endswith("_STANDARD"):  # CMake stops at one that it does not know, before any set()
        others = ["17" if value == "11" else "11"]
    else:
        others = [str(int(value) + 1) if value.isdecimal() else "-Dother" if value[0] == "-" else "other"]
        is_tested = re.search(rf"(ifn?def |if ?\(|if \$\(|-[nz] \W*){name}\b|\b{name}\),\s*\)", recipes)
        others += [None] if is_tested else []
    is_misspelt = value not in compared and value.isalpha() and _similar(value, " ".join(compared), 0.7)
    others += [each for each in compared if each.lower() not in _synonyms(value) and not is_misspelt]
    return list(dict.fromkeys(others))[:MOST_VALUES]


def _similar(word: str, text: str, cutoff: float = 0.8) -> list[str]:
    return difflib.get_close_matches(word, set(re.findall(r"\w+", text)), n=1, cutoff=cutoff)


def _advice(setting: Setting, recipes: str) -> str:
    name = setting.name.removeprefix("-D")
    similar = _similar(name, recipes, 0.75)
    if not similar:
        return "Remove it. If it is a macro, put it in `defines`; if the program reads it, in `env`."
    if similar != [name]:
        return f"Did you mean {similar[0]}? If not, remove it."
    if re.search(rf"(override |(?i:set) ?\(){name}\b", recipes):
        return f"The project sets {name} itself, with `override` or set(). Change it there, or remove this."
    if setting.name.startswith("-D"):
        return "Check its value, and that CMake finds what it needs; or remove it."
    return (
        f"Check its value, or remove it. If it is for make, put it after make, as in `make {setting}`: "
        "a Makefile's own value wins over the environment's."
    )
