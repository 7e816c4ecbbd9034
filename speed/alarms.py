"""How often the nightly run's alarms are right, on seeded histories with 2% noise between runs.

The baseline is the usual rule of CI dashboards: an alarm when a run is 5% slower than the one before.
"""

import math
import random
from collections.abc import Callable
from statistics import median

from retrobench.harness.analysis.noisy import Watch
from retrobench.harness.config.lab_file import Nightly

NOISE = 0.02
TRIALS = 1000
LABS, SERIES, NIGHTS = 20, 50, 100

Truth = Callable[[int], float]  # the real time on each night


def alarms(truth: Truth, nights: int, rng: random.Random, rebuilt: bool) -> list[int]:
    """The nights with an alarm. A suspect run is measured again, with fresh noise, as `lab nightly` does."""
    watch, raised = Watch(), []
    for night in range(nights):
        known = len(watch.shifts)
        for _ in range(1 + len(Nightly().recheck_after)):
            watch.see(math.log(truth(night) * rng.gauss(1, NOISE)), 0, str(night * rebuilt))
            if watch.excess <= 0:
                break
        if any(shift.after > shift.before for shift in watch.shifts[known:]):
            raised.append(night)
    return raised


def steps_caught(history: int, trials: int, rebuilt: bool) -> float:
    """The share of 10% steps that raise an alarm on their first night."""
    rng = random.Random(history)
    runs = [
        alarms(lambda night: 1.1 if night == history else 1, history + 1, rng, rebuilt) for _ in range(trials)
    ]
    return sum(history in nights for nights in runs) / trials


def false_alarms(seed: int, rebuilt: bool) -> int:
    """In one lab of unchanged series, from its first night."""
    rng = random.Random(seed)
    return sum(len(alarms(lambda _: 1, NIGHTS, rng, rebuilt)) for _ in range(SERIES))


def drift_caught(rate: float, trials: int, rebuilt: bool) -> list[float]:
    """How far each drift had gone at its first alarm. One that reaches 20% unnoticed counts as infinite."""
    rng, start = random.Random(1), 30
    runs = [
        alarms(lambda night: 1 + rate * max(night - start, 0), start + round(0.2 / rate), rng, rebuilt)
        for _ in range(trials)
    ]
    return [min((rate * (n - start) for n in nights if n > start), default=math.inf) for nights in runs]


def baseline() -> tuple[float, float]:
    rng, trials = random.Random(0), 100_000
    ratios = [rng.gauss(1, NOISE) / rng.gauss(1, NOISE) for _ in range(trials)]
    caught = sum(1.1 * ratio > 1.05 for ratio in ratios) / trials
    return caught, sum(ratio > 1.05 for ratio in ratios) / trials * SERIES * NIGHTS


def main() -> None:
    for rebuilt in (False, True):
        print("A new binary every night" if rebuilt else "The same binary every night")
        for history in (5, 10, 30, 100):
            caught = steps_caught(history, TRIALS, rebuilt)
            print(f"  10% steps caught on the first night, after {history} nights: {caught:.1%}")
        counts = [false_alarms(seed, rebuilt) for seed in range(LABS)]
        print(
            f"  false alarms in {NIGHTS} nights of {SERIES} series: "
            f"{sum(counts) / LABS:.2f} on average, {max(counts)} in the worst of {LABS} labs"
        )
        for rate in (0.001, 0.005):
            gone = drift_caught(rate, TRIALS // 10, rebuilt)
            print(f"  drift of {rate:.1%} a night: caught at {median(gone):.1%}, at worst {max(gone):.1%}")
    caught, false = baseline()
    print(f"Baseline, 5% over the run before: {caught:.1%} of steps caught, {false:.0f} false alarms")


if __name__ == "__main__":
    main()
