"""Keeping the environment's secrets out of what is stored or mailed. A build may echo any of them."""

import os
import re
from collections.abc import Mapping

SECRET_NAME = re.compile(
    r"(?i)(TOKEN|SECRETS?|PASSW(OR)?D|APIKEY|(\b|(?<!GIT_CONFIG)_)(KEY|PASS(PHRASE)?|AUTH|PAT|WEBHOOK))(_|$)"
)
SHORTEST = 6  # a shorter value would stand in most texts by chance
MACRO = re.compile(r"""-D ?(\w+)=[\\"']*([^\s\\"']+)""")  # as in CFLAGS
PIECE = re.compile(r"(?<![^\W_])(?=[a-zA-Z]*\d|[^\W_]{16})[^\W_]{8,}")  # that no ordinary word would be
LOGIN = re.compile(r"(?<=://)(?<!ssh://)[^\s/@]+(?=@)")  # an SSH login is only a name

_elsewhere: dict[str, str] = {}


def masked(text: str) -> str:
    """A secret's name stands for it, or for a piece that a cut has left; and `...` for a URL's login."""
    secrets = _elsewhere | _secrets_in(os.environ)
    for value in sorted(secrets, key=len, reverse=True):
        whole = rf"\b{value}\b" if value.isdecimal() else re.escape(value)
        text = re.sub(whole, f"${secrets[value]}", text)

    def name_for(piece: re.Match[str]) -> str:
        return next((f"${name}" for value, name in secrets.items() if piece[0] in value), piece[0])

    return LOGIN.sub("...", PIECE.sub(name_for, text) if secrets else text)


def learn_secrets(environment: Mapping[str, str]) -> None:
    """Of another machine, where a build is to run."""
    _elsewhere.update(_secrets_in(environment))


def _secrets_in(environment: Mapping[str, str]) -> dict[str, str]:
    """Each value, with its name."""
    options = " ".join(value for name, value in environment.items() if "FLAGS" in name)
    return {
        value: name
        for name, value in [*environment.items(), *MACRO.findall(options)]
        if len(value) >= SHORTEST and SECRET_NAME.search(name) and not os.path.lexists(value)
    }
