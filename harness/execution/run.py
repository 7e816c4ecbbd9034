"""One invocation: its id, its commit, and how it takes samples."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from retrobench.harness.config.lab import Lab
from retrobench.harness.execution.sampling import SAMPLES
from retrobench.harness.system import git


@dataclass(frozen=True)
class Run:
    id: str
    results: Path
    commit: str
    samples: int = SAMPLES
    timeout: float | None = None  # in place of each benchmark's own

    @classmethod
    def start(cls, lab: Lab, samples: int = SAMPLES, timeout: float | None = None) -> Self:
        run_id = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        return cls(run_id, lab.results, _commit(lab), samples, timeout)


def _commit(lab: Lab) -> str:
    """Empty outside git. New results do not make a checkout dirty; an untracked benchmark file does."""
    if not (head := git.commit_of(lab.folder, "HEAD")):
        return ""

    def changes(*args: str | Path) -> str:
        return git.run(lab.folder, "--no-optional-locks", "status", "--porcelain", *args)

    def within(path: Path) -> bool:
        return path.resolve().is_relative_to(top)

    top, benchmarks = git.run(lab.folder, "rev-parse", "--show-toplevel"), lab.config.benchmarks
    spared = [f":(exclude){lab.results.resolve()}"] if within(lab.results) else []
    edited = changes("--untracked-files=no", "--", ":/", *spared)
    return f"{head}-dirty" if edited or (within(benchmarks) and changes("--", benchmarks.resolve())) else head
