"""Keeping the environment's secrets out of what is stored or mailed. A build may echo any of them."""

import os
import re

SECRET_NAME = re.compile(
    r"(TOKEN|SECRETS?|PASSW(OR)?D|APIKEY|(\b|_)(?<!CONFIG_)(KEY|PASS|PASSPHRASE|AUTH|PAT|WEBHOOK))(_|$)", re.I
)
SHORTEST = 6  # a shorter value would stand in most texts by chance
IN_AN_OPTION = re.compile(
    r"(?i)(?:-D)?(\w*(?:TOKEN|SECRET|PASSWORD|API_?KEY))=[\\\"']*([\w+/-]{8,})"
)  # as in CFLAGS
PIECE = re.compile(r"(?<![^\W_])(?=[a-zA-Z]*\d|[^\W_]{16})[^\W_]{8,}")  # that no ordinary word would be
LOGIN = re.compile(r"(?<=://)[^\s/@]+(?=@)")


def masked(text: str) -> str:
    """A secret's name stands for it, or for a piece that a cut has left; and `...` for a URL's login."""
    secrets = _secrets()
    for value in sorted(secrets, key=len, reverse=True):
        whole = rf"\b{value}\b" if value.isdecimal() else re.escape(value)
        text = re.sub(whole, f"${secrets[value]}", text)

    def name_for(piece: re.Match[str]) -> str:
        return next((f"${name}" for value, name in secrets.items() if piece[0] in value), piece[0])

    return LOGIN.sub("...", PIECE.sub(name_for, text) if secrets else text)


def _secrets() -> dict[str, str]:
    """Each value, with its name."""
    named = [(name, value) for name, value in os.environ.items() if SECRET_NAME.search(name)]
    given = IN_AN_OPTION.findall(" ".join(value for name, value in os.environ.items() if "FLAGS" in name))
    named += [(name, value) for name, value in given if not value.isdecimal()]
    return {value: name for name, value in named if len(value) >= SHORTEST and not os.path.lexists(value)}
