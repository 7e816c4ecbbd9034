"""The settings among the words of a variant's `make` or `build`."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from retrobench.harness.model.variant import Variant


ON, OFF = {"1", "y", "yes", "on", "true"}, {"", "0", "n", "no", "off", "false"}
SETTING = re.compile(r"([\w-]+)(:\w*|[+?]|)=(.*)", re.DOTALL)
QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*"|`[^`]*`|\$\((?:[^()]|\([^()]*\))*\)|\\."""
ONLY_SAID = r"#[^\n]*|echo [^\n;&|>]*(?![^\n;&])"
SHELL_WORD = re.compile(rf"""{ONLY_SAID}|(?:{QUOTED}|[^\s;&|()<>'"`\\])+""")
SCRIPT_CALL = re.compile(
    r"(?:^|[;&|(]\s*)(?:\w+=\S* +)*(?:(?:\w*sh|python3?|perl) +[^-\s]|\.\.?/)([^;&|\n]*)"
)
SCRIPT_OPTION = re.compile(r"(?<= )--\w[\w-]*|(?<=\.sh )[A-Za-z]\w*(?!\S)")


class Setting(NamedTuple):
    """NAME=VALUE, -DNAME=VALUE or --name=VALUE."""

    name: str  # with its -D or --
    operator: str  # such as the + of +=, or CMake's :BOOL
    value: str

    def __str__(self) -> str:
        return f"{self.name}{self.operator}={self.value}"


def settings_of(variant: Variant) -> Iterator[Setting]:
    for word in commands_of(variant):
        yield from filter(None, map(_setting_in, SHELL_WORD.findall(word)))


def script_options(variant: Variant) -> list[str]:
    """Such as the --fast of `./configure --fast`, without any value, or the word in `sh build.sh fast`."""
    calls = (words for command in variant.build for words in SCRIPT_CALL.findall(command))
    return [option for words in calls for option in SCRIPT_OPTION.findall(words)]


def commands_of(variant: Variant) -> list[str]:
    return list(variant.build) or [shlex.join(["make", *(variant.make or [])])]


def with_value(command: str, name: str, value: str | None) -> str:
    """The command with another value for each setting of that name. None leaves the name unset."""

    def changed(word: re.Match[str]) -> str:
        old = _setting_in(word[0])
        if not old or old.name != name:
            return word[0]
        new = old._replace(name=f"{name}_unset") if value is None else old._replace(value=value)
        return f"{new.name}{new.operator}={shlex.quote(new.value) if new.value else ''}"

    return SHELL_WORD.sub(changed, command)


def _setting_in(word: str) -> Setting | None:
    try:
        found = SETTING.fullmatch(" ".join(shlex.split(word)))
    except ValueError:  # in a here-document, say
        return None
    return Setting(*found.groups()) if found else None
