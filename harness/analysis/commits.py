"""Which commits could have made a change."""

import re
from dataclasses import dataclass
from pathlib import Path

from retrobench.harness.errors import UsageError
from retrobench.harness.system import git

_HASH = re.compile(r"[0-9a-f]{7,64}")


@dataclass(frozen=True)
class Suspects:
    commits: tuple[str, ...] = ()  # hash and subject, newest first; none where git cannot tell
    other_branch: bool = False  # the later run lacks commits that the earlier had, so none can be blamed


@dataclass(frozen=True)
class Span:
    """A change came after a run at commit `good`, and no later than a run at `bad`."""

    good: str
    bad: str

    def __str__(self) -> str:
        return f"{self.good[:10]}..{self.bad[:10]}"

    @property
    def dirty(self) -> bool:
        return "-dirty" in self.good + self.bad

    @property
    def one_commit(self) -> bool:
        return self.good.removesuffix("-dirty") == self.bad.removesuffix("-dirty")

    @property
    def hashes(self) -> list[str]:
        """Both ends, if they are two commits."""
        ends = [each.removesuffix("-dirty") for each in (self.good, self.bad)]
        return ends if not self.one_commit and all(map(_HASH.fullmatch, ends)) else []

    def suspects(self, folder: Path) -> Suspects:
        if not self.hashes:
            return Suspects()
        form = ("--no-show-signature", "--abbrev=10", "--left-right", "--format=%m%h %s")
        try:
            lines = git.run(folder, "log", *form, "...".join(self.hashes), "--").split("\n")
        except UsageError:  # the repository is not here to ask
            return Suspects()
        if any(line.startswith("<") for line in lines):  # a commit that only `good` has
            return Suspects(other_branch=True)
        return Suspects(tuple(line[1:] for line in lines))
