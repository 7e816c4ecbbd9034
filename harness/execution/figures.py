"""The figures in a program's output, and which of them read as timings."""

import re
from collections.abc import Iterable

FIGURE = re.compile(r"\b[a-f]*\d[\w.:,]*", re.IGNORECASE)  # 12.5, 3ms, 1:23 or c0de

_AMOUNT = r"(\b\d([\d.:,m/]{0,30}\d)?\.?(e[-+]?\d+)?|-?\b(inf|nan)\b)"  # a rate over no time is infinite
_UNIT = (
    r"([mµun]s|(milli|micro|nano|[mµun])?sec(ond)?s?|minutes?|(clock |cpu )?(ticks|cycles)|clocks|% ?cpu"
    r"|[a-z]{0,20}/s(ec\w*)?|[a-z]{1,20} per sec\w*|[a-z]{0,4}(flo|mi|mo|b|f|n)ps)\b"
)
_AFTER = rf" *({_UNIT}|s\b)(?! *[:=])"
_LABEL = r"((cpu|run|wall)?time|timing|took|elapsed|duration|speed(up)?|throughput)(?![a-z])"
_OF_WHAT = rf" (for|of|to|in|per|taken|spent|used)\b(?P<what>((?!{_AMOUNT}{_AFTER})[-\w ()]){{0,60}})[:=]\s*"
_BEFORE = rf"{_LABEL}{_OF_WHAT}|({_LABEL}|{_UNIT})\W*?([a-z_]+\W+?)?"
TIMING = re.compile(rf"{_AMOUNT}{_AFTER}|(?<![a-z])({_BEFORE}){_AMOUNT}({_AFTER})?", re.IGNORECASE)
OUTCOME = re.compile(
    r"(?<![a-z])((check)?sum|crc|hash|digest|answer|(?-i:PASS)|passed|fail(ed|ure)?|mismatch|wrong|incorrect)"
    r"(?![a-z])",
    re.IGNORECASE,
)
_FAILED = r"(fail(s|ed|ures?)?|mismatch(es|ed)?|wrong|incorrect|corrupt(ed)?|not ok|errors)\b"
FAILURE = re.compile(
    rf"(?-i:_FAIL(ED|URE)?\b)|(?<![-\w])({_FAILED}|(invalid|illegal|unrecognized|unknown) option"
    r"|(?-i:ERROR)\b|^\W{0,9}error\b|error[:!])",
    re.IGNORECASE | re.MULTILINE,
)
NO_FAILURE = re.compile(
    "|".join(
        [
            rf"\b(no|zero|without( any)?) ([a-z]+ )?({_FAILED}|error\b)",
            rf"\b0( of |/)\d+ ([a-z]+ )?{_FAILED}",
            r"\b0 ([a-z]+ )?(errors|failures|fails|mismatches)\b",
            # After most words a 0 says which one failed, as in "test 0 failed".
            rf"(^ *|[,;:(|/] *|\b(passed|ok|run|skipped|and|with) +)0 ([a-z]+s )?{_FAILED}",
            rf"\b\w*?({_FAILED}|error)[ :=]*(0(\.0+)?|none)(?![\w.]| *([!=<>]|vs\b|instead\b|but\b))",
            # The size of an error is a fraction, or else has at most a unit after it.
            r"\berror[ :=]*[-+]?(\d*\.\d|\d+e-)",
            r"\berror *[:=] *\d[+\de]*(?= *[a-z%]* *($|[,;(|]|[-\w]+ *[=:] *[-+.\d]))",
            r"\b(max|mean|average|rms|absolute|relative)\w* error[ :=]*[-+]?\.?\d",
        ]
    ),
    re.IGNORECASE,
)


def tells_of_failure(line: str) -> bool:
    return bool(FAILURE.search(line) and FAILURE.search(NO_FAILURE.sub("fine", line)))


def untimed(line: str) -> str:
    """The line without its timings and rates. The 25 of "time to find 25 primes: 3 ms" stays."""
    return " ".join(
        TIMING.sub(lambda timing: f" {' '.join(FIGURE.findall(timing['what'] or ''))} ", line).split()
    )


def count_untimed(lines: Iterable[str]) -> int:
    return sum(len(FIGURE.findall(untimed(line))) for line in lines)
