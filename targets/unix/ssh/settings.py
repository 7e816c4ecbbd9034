"""The keys of an `ssh` target in lab.toml."""

import re
from typing import Annotated

from pydantic import Field, NonNegativeInt, field_validator

from retrobench.harness.model.settings import FilePath, TargetSettings


class SshSettings(TargetSettings):
    host: str
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    user: str | None = None
    key: FilePath | None = None
    known_hosts: FilePath | None = None
    ssh_config: FilePath | None = None  # read in place of ~/.ssh/config
    jump: str | None = None  # as for ssh -J
    legacy: bool = False
    connect_timeout: Annotated[float, Field(gt=0, le=3600)] | None = None  # the longest silence, in seconds
    work_dir: str = "~/.cache"  # on the target; the private folder is made in it
    keep_days: NonNegativeInt = 7  # that shipped files stay there, unused

    @field_validator("host")
    @classmethod
    def _is_a_name(cls, host: str) -> str:
        if not re.fullmatch(r"[^\s/-][^\s/]*", host) or host.count(":") == 1:
            raise ValueError(f"{host!r} is not a host name. Give the name alone; port has a key of its own.")
        return host
