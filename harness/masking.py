"""Keeping the environment's secrets out of what is stored or mailed. A build may echo any of them."""

import os
import re

SECRET_NAME = re.compile(
    r"(?i)(TOKEN|SECRET|PASSW(OR)?D|APIKEY|(\b|_)(KEY|PASS|PASSPHRASE|AUTH|PAT|WEBHOOK))S?(_|$)"
)
SHORTEST = 6  # a shorter value would stand in most texts by chance
LOGIN = re.compile(r"(?<=://)[^\s/@]+(?=@)")
GIVEN_BY_NAME = re.compile(r"(?i)((?:TOKEN|SECRET|PASSWORD|API_?KEY)=[\\\"']*)(?!\d+\b)[\w+/-]{8,}")


def masked(text: str) -> str:
    """A variable's name stands for its value, and `...` for a login in a URL or a key in an option."""
    for name, value in sorted(os.environ.items(), key=lambda each: -len(each[1])):
        if len(value) >= SHORTEST and SECRET_NAME.search(name) and not os.path.lexists(value):
            text = text.replace(value, f"${name}")
    return GIVEN_BY_NAME.sub(r"\1...", LOGIN.sub("...", text))
