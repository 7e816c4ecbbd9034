"""A benchmark's check.py: what it says of an answer, and whether it would turn down a wrong one."""

import re
import string
import traceback
from collections.abc import Callable, Mapping

from retrobench.harness.config.benchmark import Benchmark
from retrobench.harness.errors import UsageError
from retrobench.harness.execution.verify import is_text
from retrobench.harness.model.workload import Params

NUMBER = re.compile(rb"(?<![\w.])-?\d+(\.\d+)?([eE][-+]?\d+)?(?!\w)")
NAN = re.compile(rb"-?\bnanq?\b", re.IGNORECASE)
LAST_ON_A_LINE = re.compile(rb"\w(?=[^\w\n]*$)", re.MULTILINE)
_SYMBOLS = (string.digits + string.ascii_letters).encode()
NEIGHBOURS = bytes.maketrans(_SYMBOLS, bytes(_SYMBOLS[index ^ 1] for index in range(len(_SYMBOLS))))
INVERTED = bytes(range(255, -1, -1))

Spoiler = Callable[[bytes], bytes]

# Ways to spoil text, and other data. Most keep its form, so that a check gets as far as comparing.
# Huge numbers come last: only a check that has overlooked all the rest is given them.
SPOILERS: list[tuple[Spoiler, Spoiler]] = [
    (lambda _: b"", lambda _: b""),
    (
        lambda text: LAST_ON_A_LINE.sub(lambda last: last[0].translate(NEIGHBOURS), text),
        lambda data: data[:-1] + data[-1:].translate(INVERTED),
    ),
    (lambda text: NUMBER.sub(b"0", text), lambda data: data[: len(data) // 2].ljust(len(data), b"\0")),
    (lambda text: text.translate(NEIGHBOURS), lambda data: data.translate(INVERTED)),
    (lambda text: b"\n".join(text.splitlines()[::-1]) + b"\n", lambda data: data[::-1]),
    (lambda text: NUMBER.sub(b"9999999", text), lambda data: data[: len(data) // 2]),
]


def fault(benchmark: Benchmark, output: bytes, files: Mapping[str, bytes], params: Params) -> str | None:
    """What it says is wrong, if anything."""
    check = _check_of(benchmark)
    try:
        with benchmark.own_code():
            said = check(output, dict(files), params)
    except UsageError as error:  # a wrong answer may well make it raise
        return f"the check failed on this answer: {str(error).splitlines()[0]}"
    if said is not None and not (isinstance(said, str) and said):
        raise UsageError(
            f"{benchmark.folder / str(benchmark.config.check)}: check() returned {said!r}. "
            "Return None, or what is wrong."
        )
    return said


def doubt(benchmark: Benchmark, output: bytes, files: Mapping[str, bytes], params: Params) -> str:
    """For an answer that it has passed. A check must turn down a spoilt copy, or else fail on them all."""
    if _nan_slips_through(benchmark, output, files, params):
        return (
            f"{benchmark.config.check} passed a NaN where it turns down a huge number, so its answer is "
            "unchecked. Any comparison with a NaN is false: test for one with math.isnan."
        )
    check, passed_one = _check_of(benchmark), False
    for for_text, for_data in SPOILERS:
        parts = [output, *files.values()]
        spoilt = [part and (for_text(part) if is_text(part) else for_data(part)) for part in parts]
        if spoilt == parts:
            continue
        try:
            with benchmark.own_code():
                said = check(spoilt[0], dict(zip(files, spoilt[1:], strict=True)), dict(params))
        except UsageError as error:
            if _was_meant(error.__cause__ or error, benchmark):
                return ""
        else:
            if said is not None:
                return ""
            passed_one = True
    if not passed_one:
        return ""
    return (
        f"{benchmark.config.check} passed a garbled copy of this answer too, and turned down none, so its "
        "answer is unchecked. Have check() return what is wrong with the output or files that it is given."
    )


def _nan_slips_through(
    benchmark: Benchmark, output: bytes, files: Mapping[str, bytes], params: Params
) -> bool:
    """A check that speaks of NaN has taken it into account."""
    if not (NAN.search(output) and is_text(output)):
        return False
    if b"nan" in benchmark.file(str(benchmark.config.check)).read_bytes().lower():
        return False
    return bool(fault(benchmark, NAN.sub(b"9e99", output), files, dict(params)))


def _check_of(benchmark: Benchmark) -> Callable[..., object]:
    return benchmark.function(str(benchmark.config.check), "check")


def _was_meant(error: BaseException, benchmark: Benchmark) -> bool:
    """An assertion or its own `raise`. A check that merely stumbles, as on int(""), has compared nothing."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    is_own = last.filename.startswith(str(benchmark.folder))
    return isinstance(error, AssertionError) or (is_own and bool(re.search(r"\braise\b", last.line or "")))
