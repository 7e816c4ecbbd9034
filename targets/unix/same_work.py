"""Refusing a program on the runtime whose later passes do other work than its first."""

from collections.abc import Callable, Sequence

from retrobench.harness.errors import Crashed
from retrobench.harness.model.job import Sample
from retrobench.targets.unix.runtime_report import RuntimeReport

REMEDY = (
    "so their speed would be false. Have each call of bench_run start afresh: "
    "copy the input before changing it, and move work that is done only once into bench_setup."
)
# Where the runtime cannot compare like with like, a lone pass is cold and the repeats are warm.
COLD_RATIO = 5
COLD_SECONDS = 0.002  # starting threads, and the first page faults


def require_unchanged(changed: Sequence[str]) -> None:
    if changed:
        raise Crashed(
            f"the program changed its data file {changed[0].partition('/')[2]}, so later passes do not do "
            "the work of the first. Read it in bench_setup, and write to another file."
        )


def require_same_work(
    report: RuntimeReport, repeats: int, left_files: bool, lone_pass: Callable[[], Sample]
) -> None:
    """runtime/bench_afresh.c compares copies of the process, which share its files and lack its threads."""
    numbers = report.numbers
    if numbers.get("same_work") == 0 and "first_instructions" in numbers:
        raise _refusal(numbers["first_instructions"], numbers["later_instructions"], "{:,.0f} instructions")
    if numbers.get("same_work") == 0:
        raise _refusal(numbers["first_pass"] * 1e3, numbers["later_pass"] * 1e3)
    if "same_work" in numbers and not left_files:
        return
    first = float("inf")
    for _ in range(3):
        first = min(first, lone_pass().seconds or 0)
        later = max(0, numbers["seconds"] - first) / (repeats - 1)
        allowed = COLD_RATIO * later + COLD_SECONDS
        if first <= allowed + 2 * numbers["tick"]:
            return
    raise _refusal(first * 1e3, later * 1e3)


def _refusal(first: float, later: float, form: str = "{:.3g} ms") -> Crashed:
    times = f"{form.format(later)} against {form.format(first)}"
    return Crashed(
        f"later passes do {'less' if later < first else 'more'} work than the first ({times}), {REMEDY}"
    )
