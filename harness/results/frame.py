"""The rows as a typed table."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from retrobench.harness.errors import Status
from retrobench.harness.results.row import Row
from retrobench.harness.results.store import read_columns


def load(folder: Path) -> pd.DataFrame:
    return _frame(read_columns(folder)).sort_values("sequence", kind="stable", ignore_index=True)


def of(rows: Sequence[Row]) -> pd.DataFrame:
    """In the given order."""
    return _frame({each.name: map(attrgetter(each.name), rows) for each in fields(Row)})


def _frame(columns: dict[str, Iterator[Any]]) -> pd.DataFrame:
    frame = pd.DataFrame(
        {each.name: _typed(columns.pop(each.name), each.type) for each in fields(Row)}, copy=False
    )
    moments = pd.to_datetime(frame["started_at"], utc=True, format="ISO8601")
    frame["started_at"] = moments.dt.as_unit("us")
    return frame


def _typed(values: Iterator[Any], kind: object) -> Any:
    objects = np.fromiter(values, object)
    if kind == float | None:
        return objects.astype(float)
    if kind in (int, int | None):
        return _masked(pd.arrays.IntegerArray, objects, np.int64)
    if kind == bool | None:
        return _masked(pd.arrays.BooleanArray, objects, np.bool_)
    return pd.Series(objects, dtype="str" if kind in (str, Status) else object)


def _masked(array: Any, objects: Any, dtype: type) -> Any:
    missing = pd.isna(objects)
    return array(np.where(missing, 0, objects).astype(dtype), missing)
