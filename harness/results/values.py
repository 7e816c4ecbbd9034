"""Values as text, and back. A parser takes many of a column's texts, and raises ValueError on any fault."""

import contextlib
import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, get_args

from retrobench.harness.errors import Status
from retrobench.harness.model.job import Timing
from retrobench.harness.results.row import SCHEMA, Answer, Row

Parser = Callable[[Sequence[str]], Iterable[Any]]

LONGEST = 32_000  # characters; a spreadsheet's cell holds little more

# Control characters are stored as Unicode's pictures of them, so that a row is always one line.
_PICTURES = {code: 0x2400 + code for code in range(32)}
_CONTROLS = {picture: code for code, picture in _PICTURES.items()}
_FORMULA = re.compile(r"['\s]*[-=+@]")
_WHOLE = re.compile(r"\d+(\.00?)?|\d(\.\d+)?[eE]\+?\d\d?")


def to_text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case tuple():
            return " ".join(map(str, value))
        case str():
            text = value.encode(errors="backslashreplace").decode()[:LONGEST].translate(_PICTURES).strip()
            return f"'{text}" if _FORMULA.match(text) else text
    return str(value)


def _text(text: str) -> str:
    if text.startswith("'") and _FORMULA.match(text):
        text = text[1:]
    if text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ValueError("is not UTF-8 text. Save the file as CSV UTF-8") from None
    return text.translate(_CONTROLS)


def _name(text: str) -> str:
    if not text:
        raise ValueError("may not be empty. Fill it in, or delete the line")
    return _text(text)


def _whole(text: str) -> int | None:
    if text.isdecimal() and len(text) < 19:
        return int(text)
    if not text:
        return None
    if not _WHOLE.fullmatch(text) or Decimal(text) >= 2**63:
        raise ValueError("is not a plain whole number. Write it in digits alone, as 1234567")
    number = Decimal(text)
    if len(number.as_tuple().digits) < len(str(int(number))) or number % 1:
        raise ValueError("has been rounded, as spreadsheets do. Save it with all its digits")
    return int(number)


def _real(texts: Sequence[str]) -> list[float | None]:
    with contextlib.suppress(ValueError):
        numbers = [float(text) if text.strip() else None for text in texts]
        if all(0 < number < math.inf for number in filter(None, numbers)):
            return numbers
    raise ValueError("is not a plain number of 0 or more. Write it as 1234.5")


def _reals(texts: Sequence[str]) -> list[tuple[float, ...]]:
    try:
        return [tuple(map(float, text.split())) for text in texts]
    except ValueError:
        raise ValueError("is not a list of numbers. Write it as 0.101 0.102") from None


def _truth(text: str) -> bool | None:
    try:
        return {"true": True, "false": False, "1": True, "0": False, "": None}[text.lower()]
    except KeyError:
        raise ValueError("is neither true nor false. Write one of those") from None


def _moment(text: str) -> str:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = None
    if not moment or ":" not in text:
        raise ValueError("is not an ISO 8601 date and time. Write it as 2027-01-02T03:15:00Z")
    if moment.tzinfo is UTC and "T" in text:
        return text
    moment = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    return moment.isoformat().replace("+00:00", "Z")


def _schema(text: str) -> int:
    schema = _whole(_name(text)) or 0
    if schema > SCHEMA:
        raise ValueError(f"is newer than the {SCHEMA} that this retrobench knows. Upgrade retrobench")
    return schema


def _one_of(words: tuple[str, ...], empty: bool) -> Callable[[str], str | None]:
    def parse(text: str) -> str | None:
        if text.lower() not in words and (text or not empty):
            raise ValueError(f"is not known. Write one of {', '.join(words)}")
        return text.lower() or None

    return parse


def _each(parse: Callable[[str], object]) -> Parser:
    """For a column that repeats a few values: each is parsed, and kept in memory, once."""

    def parse_all(texts: Sequence[str]) -> Iterable[object]:
        if texts.count(texts[0]) == len(texts):
            return [parse(texts[0].strip())] * len(texts)
        values = {text: parse(text.strip()) for text in set(texts)}
        return map(values.__getitem__, texts)

    return parse_all


_BY_TYPE: dict[object, Parser] = {
    str: _each(_text),
    int: _each(_schema),
    int | None: _each(_whole),
    float | None: _real,
    bool | None: _each(_truth),
    tuple[float, ...]: _reals,
    Status: _each(_one_of(get_args(Status), empty=False)),
    Answer | None: _each(_one_of(get_args(Answer), empty=True)),
    Timing | None: _each(_one_of(get_args(Timing), empty=True)),
}
PARSERS: dict[str, Parser] = (
    {field.name: _BY_TYPE[field.type] for field in fields(Row)}
    | dict.fromkeys(("run_id", "benchmark", "variant", "target"), _each(_name))
    | {"started_at": _each(_moment)}
)
COLUMNS = tuple(PARSERS)
