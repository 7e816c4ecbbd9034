"""Reading a TOML table into a model, with errors that name the file, the key and the right spelling."""

import re
import tomllib
import typing
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from retrobench.harness.errors import UsageError
from retrobench.harness.model.settings import Table
from retrobench.harness.model.spelling import suggest
from retrobench.harness.system.files import read_text

T = TypeVar("T", bound=Table)

# Text with one of these nightly commands may hold a token, so an error never quotes from it.
OWNERS_COMMAND = re.compile(r"""(?im)\b(update|notify)["']?\s*[=:[{]|^\W*(nightly\W+)?(update|notify)\b""")
REMEDIES = {"string_type": ": put it in quotes", "list_type": ": put it in [ ]"}


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # Escaped, so that a no-break space or a curly quote shows for what it is.
        lines = [text.split("\n")[int(number) - 1] for number in re.findall(r"at line (\d+)", str(error))]
        quoted = "" if OWNERS_COMMAND.search(text) else f": {''.join(lines)[:120]!a}"
        raise UsageError(
            f"{path}: {error}{quoted}\nFix that line: TOML wants plain spaces, text in "
            'straight quotes as in key = "text", true and false in lower case, and no Markdown fences.'
        ) from None


def validate(model: type[T], data: object, path: Path, under: Sequence[str] = ()) -> T:
    """Check `data`, which stands under the keys `under` in the file `path`."""
    try:
        return model.model_validate(data, context=path.parent)
    except ValidationError as error:
        problems = [f"{path}: {_explain(model, detail, under)}" for detail in error.errors()]
        raise UsageError("\n".join(problems)) from None


def _explain(model: type[Table], detail: ErrorDetails, under: Sequence[str]) -> str:
    key = ".".join(map(str, (*under, *detail["loc"])))
    match detail["type"]:
        case "extra_forbidden":
            *parents, name = detail["loc"]
            if parents and name in model.model_fields:
                return f"{name} stands under [{key.rpartition('.')[0]}]. Move it above the first [table]."
            return f"unknown key {key}. {suggest(str(name), _keys_under(model, parents))}"
        case "missing":
            return f"{key} is missing. Add it."
        case "value_error":
            return f"{key}: {detail['ctx']['error']}".removeprefix(": ")
        case _:
            value = repr(detail["input"])
            if OWNERS_COMMAND.search(f"{key} {value}"):
                value = "not valid"
            remedy = REMEDIES.get(detail["type"], "")
            return f"{key} is {value}. {detail['msg'].replace('Input', 'It', 1)}{remedy}."


def _keys_under(model: type[BaseModel], parents: Sequence[int | str]) -> Iterable[str]:
    """The keys of a nested table. A part of the path that is a dict's key or a list's index is skipped."""
    entry = False
    for key in parents:
        if entry:
            entry = False
            continue
        annotation = model.model_fields[str(key)].annotation
        entry = typing.get_origin(annotation) in (dict, list)
        inner = (annotation, *typing.get_args(annotation))
        model = next(each for each in inner if isinstance(each, type) and issubclass(each, BaseModel))
    return model.model_fields
