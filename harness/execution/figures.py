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
_OF_WHAT = rf" (for|of|to|in|per|taken|spent|used)\b((?!{_AMOUNT}{_AFTER})[-\w ()]){{0,60}}[:=]\s*"
_BEFORE = rf"{_LABEL}{_OF_WHAT}|({_LABEL}|{_UNIT})\W*?([a-z_]+\W+?)?"
TIMING = re.compile(rf"{_AMOUNT}{_AFTER}|(?<![a-z])({_BEFORE}){_AMOUNT}({_AFTER})?", re.IGNORECASE)
OUTCOME = re.compile(
    r"(?<![a-z])((check)?sum|crc|hash|digest|answer|(?-i:PASS)|passed|fail(ed|ure)?|mismatch|wrong|incorrect)"
    r"(?![a-z])",
    re.IGNORECASE,
)
FAILURE = re.compile(
    r"(?<![-\w])(?<!\b0 )(?<!\bno )"  # a count of none is no failure, and nor is the size of an error
    r"((fail(s|ed|ures?)?|mismatch(es|ed)?|wrong|incorrect|corrupt(ed)?|not ok|errors)\b(?![ :=]*0(?![\w.]))"
    r"|(invalid|illegal|unrecognized|unknown) option"
    r"|((?-i:ERROR)\b|^\W{0,9}error\b|error[:!])(?![ :=]*[-+]?\.?\d))",
    re.IGNORECASE | re.MULTILINE,
)


def untimed(line: str) -> str:
    """The line without its timings and rates."""
    return " ".join(TIMING.sub(" ", line).split())


def count_untimed(lines: Iterable[str]) -> int:
    return sum(len(FIGURE.findall(untimed(line))) for line in lines)
