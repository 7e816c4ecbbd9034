"""Refusing a macro that does not do what the variant says, in C and in assembly alike."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.spelling import nearest
from retrobench.targets.builders.project import is_recipe_or_script, text_of
from retrobench.targets.builders.scripts import ToolCall
from retrobench.targets.builders.settings import OFF

if TYPE_CHECKING:
    from retrobench.harness.model.variant import Variant

HABITUAL = re.compile(r"_\w*|NDEBUG")  # these are addressed to the system's headers
MACRO_OPTION = re.compile(r"(?<![\w-])-D ?(\w+)")
C_FILE = re.compile(r"\.([chS]|[ch](pp|xx|\+\+)|cc|hh|C)")
ASSEMBLY_FIELDS = re.compile(r"^(?![ \t]*\*)[^\s;]*(?:[ \t]+[^\s;]+){0,2}", re.MULTILINE)  # a comment follows
# A macro's own default, in C or in assembly, is no use of it.
DEFAULT = re.compile(
    r"(?:#\s*)?ifndef\s+(\w+)\s+(?:#\s*define\s+\1\b|\1:?[ \t]+(?:equ|set|=)[ \t])(.*)\s+#?\s*end(?:if|c)\b",
    re.IGNORECASE,
)
COMMENT_OR_STRING = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:[^"\\\n]|\\.)*"', re.DOTALL)


def refuse_unknown_macros(variant: Variant, inputs: Collection[Path], is_idle: Callable[[str], bool]) -> None:
    """`is_idle` asks the tools, since a system header or a pasted name may use a macro that no input holds.

    An idle macro that an input does hold is let be: it may be meant for another machine.
    """
    options = " ".join([*variant.flags, *variant.libs, *(variant.make or []), *variant.build])
    own = {*variant.defines, *MACRO_OPTION.findall(options)}
    own = {name for name in own if not HABITUAL.fullmatch(name)}
    if not own:
        return
    known = {word for path in inputs if path.name != "bench.toml" for word in _words_in(path)}
    for name in filter(is_idle, sorted(own - known)):
        similar = nearest(name, sorted(known, reverse=True), cutoff=0.7)
        advice = f"Did you mean {similar}?" if similar else "Correct its name, or remove it."
        raise BuildFailed(f"no source uses the macro {name}, so it has no effect. {advice}")


def unread_macros(calls: Iterable[ToolCall], inputs: Collection[Path]) -> set[str]:
    """Those that a project's build passes, and that stand in none of its sources."""
    names = {name for call in calls for word in call.args for name in MACRO_OPTION.findall(word)}
    names = {name for name in names if not HABITUAL.fullmatch(name)}
    for path in inputs:
        if names and path.is_file() and not is_recipe_or_script(path):
            text = text_of(path)
            if any(name in text for name in names):  # which is much quicker than finding its words
                names -= _words_in(path)
    return names


def means_off(value: int | str) -> bool:
    """An empty macro does not: that is a usual way to switch one on."""
    return value != "" and str(value).lower() in OFF


def switched_on(name: str, value: int | str, test: str) -> BuildFailed:
    return BuildFailed(
        f"the source asks only whether {name} is defined, so {name}={value} would switch it on. "
        f"Test it with {test} {name}, or leave it undefined."
    )


def taken_for_zero(name: str, word: int | str) -> BuildFailed:
    return BuildFailed(
        f"the source tests {name} with #if, which takes {word} for 0, since that is no macro. "
        f"Give {name} a number, such as 1, or define {word} as one."
    )


def code_of(source: str) -> str:
    """Of C: without its comments and strings."""
    return COMMENT_OR_STRING.sub(" ", re.sub(r"\\\r?\n", "", source))


def _words_in(path: Path) -> set[str]:
    text = text_of(path) if path.is_file() else ""
    if C_FILE.fullmatch(path.suffix):
        text = code_of(text)
    elif path.suffix.lower() in (".asm", ".a09", ".s"):
        text = "\n".join(ASSEMBLY_FIELDS.findall(text))
    return set(re.findall(r"\w+", DEFAULT.sub(r"\2", text)))
