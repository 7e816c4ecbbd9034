"""One invocation: its id, its checkout, and how it takes samples."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from retrobench.harness.config.lab import Lab
from retrobench.harness.execution.checkout import Checkout
from retrobench.harness.execution.sampling import SAMPLES


@dataclass(frozen=True)
class Run:
    id: str
    results: Path
    checkout: Checkout
    samples: int = SAMPLES
    timeout: float | None = None  # in place of each benchmark's own

    @classmethod
    def start(cls, lab: Lab, samples: int = SAMPLES, timeout: float | None = None) -> Self:
        run_id = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        return cls(run_id, lab.results, Checkout.of(lab), samples, timeout)
