"""The figures in a program's output, and which of them read as timings."""

import re
from collections.abc import Collection

FIGURE = re.compile(r"\b[a-f]*\d[\w.:]*", re.IGNORECASE)  # 12.5, 3ms, 1:23 or c0de
FRACTION = re.compile(r"\d\.\d")

_AMOUNT = r"(\b\d([\d.:,m/]{0,30}\d)?\.?(e[-+]?\d+)?|-?\b(inf|nan)\b)"  # a rate over no time is infinite
_UNIT = (
    r"([mµun]s|(milli|micro|nano|[mµun])?sec(ond)?s?|minutes?|(clock |cpu )?(ticks|cycles)|clocks|% ?cpu"
    r"|[a-z]{0,20}/s(ec\w*)?|[a-z]{1,20} per sec\w*|[a-z]{0,4}(flo|mi|mo|b|f|n)ps)\b"
)
_AFTER = rf" *(((thousand|[mb]illion|[kmg]) )?{_UNIT}|s\b)(?! *[:=])"
_SECONDS = r" *([mµun]?s|sec(ond)?s?)\b"  # after a label and an amount, these label no further figure
_LABEL = r"((cpu|run|wall)?time|timing|took|elapsed|duration|speed(up)?|throughput)(?![a-z])"
_OF_WHAT = rf" (for|of|to|in|per|taken|spent|used)\b(?P<what>((?!{_AMOUNT}{_AFTER})[-\w ()]){{0,60}})[:=]\s*"
_BEFORE = rf"{_LABEL}{_OF_WHAT}|({_LABEL}|{_UNIT})\W*?([a-z_]+\W+?)?"
TIMING = re.compile(rf"{_AMOUNT}{_AFTER}|(?<![a-z])({_BEFORE}){_AMOUNT}({_AFTER}|{_SECONDS})?", re.IGNORECASE)
_STATISTIC = (
    r"(?<![a-z])(min|max|avg|average|mean|median|std ?dev|sd|best|worst|wall|real|user|sys|p\d\d)\b|±|\+/?-"
)
# After a timing, these say more about it. A whole number could be a result, unless the first is one of them.
STATISTIC = re.compile(rf"({_STATISTIC})[ :=]*\d+(?P<fraction>\.\d+)?|\b\d+\.\d+ ?(%|x\b)", re.IGNORECASE)
RUN_NUMBER = re.compile(r"(?im)^\W{0,9}(run|pass|iter\w*|trial|round|rep\w*) #?\d+( ?(of|/) ?\d+)?\b")
OUTCOME = re.compile(
    r"(?<![a-z])((check)?sum|crc|hash|digest|answer|(?-i:PASS)|passed|fail(ed|ure)?|mismatch|wrong|incorrect)"
    r"(?![a-z])",
    re.IGNORECASE,
)
VERDICT = re.compile(r"(?<![a-z])(ok|pass|valid|correct|success|verif|sorted|match|yes|good)", re.IGNORECASE)
FULL_SCORE = re.compile(r"\b(\d+) ?(of|/) ?\1\b")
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
            rf"\b\w*?({_FAILED}|error)[ :=|\"]*(0(\.0+)?|none)(?![\w.]| *([!=<>]|vs\b|instead\b|but\b))",
            rf"\bfailed [a-z]+s ?[:=] *{_AMOUNT}{_AFTER}",  # as in "failed lookups: 53 us"
            # The size of an error is a fraction, or else has at most a unit after it.
            r"\berror( (norm|rate|tolerance|bound))?[ :=|\"]*[-+]?(\d*\.\d|\d+e-)",
            r"\berror *[:=] *\d[+\de]*(?= *[a-z%]* *($|[,;(|]|[-\w]+ *[=:] *[-+.\d]))",
            r"\b(max|mean|average|rms|absolute|relative)\w* error[ :=]*[-+]?\.?\d",
        ]
    ),
    re.IGNORECASE,
)


def tells_of_failure(line: str) -> bool:
    return bool(FAILURE.search(line) and FAILURE.search(NO_FAILURE.sub("fine", line)))


def holds_a_verdict(text: str) -> bool:
    return bool(VERDICT.search(text) or FULL_SCORE.search(RUN_NUMBER.sub("", text)))


def untimed(line: str) -> str:
    """The line without its timings and rates. The 25 of "time to find 25 primes: 3 ms" stays."""
    first = TIMING.search(line)
    if first:
        has_statistics = bool(STATISTIC.search(first[0]))
        rest = TIMING.sub(_what_it_times, line[first.start() :])
        line = line[: first.start()] + STATISTIC.sub(
            lambda each: each[0] if each[1] and not (each["fraction"] or has_statistics) else " ", rest
        )
    return " ".join(line.split())


def _what_it_times(timing: re.Match[str]) -> str:
    return f" {' '.join(FIGURE.findall(timing['what'] or ''))} "


def other_figures(line: str, settings: Collection[str] = ()) -> list[str]:
    """Those that are no timing, repeat none of the `settings`, and do not number the timed runs."""
    rest = untimed(RUN_NUMBER.sub("", line) if TIMING.search(line) else line)
    return [each for each in FIGURE.findall(rest) if each.rstrip(".:") not in settings]
