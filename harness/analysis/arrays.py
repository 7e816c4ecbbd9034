"""The results as plain arrays, made once for all their series. A row is named by its position."""

from dataclasses import fields
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from retrobench.harness.analysis.exact import Count
from retrobench.harness.model.cell import CellKey
from retrobench.harness.results.row import SILENT, Row


class ResultArrays:
    """`moments` are the rows' stamps, for showing. `times` are for judging age.

    The frame's order is the order of recording, and a clock can be wrong. So a row's time is its stamp, but
    no later than now, nor than any row that was recorded after it.
    """

    def __init__(self, frame: pd.DataFrame, now: datetime) -> None:
        self.frame = frame
        self.now = np.datetime64(now.replace(tzinfo=None), "us")
        self.moments = frame["started_at"].to_numpy("datetime64[us]")
        self.times = np.minimum.accumulate(np.minimum(self.moments, self.now)[::-1])[::-1]
        self.answered = ~frame["status"].isin(SILENT).to_numpy()
        self.ok = frame["status"].eq("ok").to_numpy()
        self.texts = _Texts(frame)
        is_reference = self.texts["answer"] == "reference"
        self.texts["reference"] = np.where(
            is_reference, self.texts["output_sha256"], self.texts["reference_sha256"]
        )
        self.texts["emulator"] = _emulators(frame)
        self._values = {each.name: frame[each.name].array for each in fields(Row)}
        self._find_costs(frame)

    def count(self, row: int) -> Count:
        return Count(*self.counts[row].tolist())

    def row(self, position: int) -> Row:
        values: dict[str, Any] = {name: _plain(column[position]) for name, column in self._values.items()}
        values["started_at"] = f"{values['started_at']:%Y-%m-%dT%H:%M:%SZ}"
        return Row(**values)

    def _find_costs(self, frame: pd.DataFrame) -> None:
        """The cost of one op, in each row's measure: cycles, instructions or seconds."""
        self.counts = frame[list(Count._fields)].fillna(0).to_numpy(np.int64, copy=True)
        ops, cycles, instructions, _ = self.counts.T
        ops[ops == 0] = 1
        one_sample = frame["samples"].eq(1).to_numpy(bool, na_value=False) & (cycles > 0)
        counted = frame["timing"].isin(("counted", "modelled")).to_numpy() | one_sample
        self.measures = np.where(counted, np.where(cycles > 0, "cycles", "instructions"), "seconds")
        self.seconds = (1 / frame["ops_per_sec"]).fillna(frame["seconds"] / ops).to_numpy()
        with np.errstate(all="ignore"):
            self.costs = np.where(counted, np.where(cycles > 0, cycles, instructions) / ops, self.seconds)
            # A 95% interval is about four standard errors wide.
            width = np.log(frame["ops_per_sec_high"].to_numpy() / frame["ops_per_sec_low"].to_numpy())
        self.errors = np.nan_to_num(width / 4, posinf=0, neginf=0)
        self.timed = self.ok & (self.costs > 0) & np.isfinite(self.costs)


class _Texts(dict[str, np.ndarray]):
    """Columns of text by name. Each is taken from the frame when it is first wanted."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame

    def __missing__(self, name: str) -> np.ndarray:
        self[name] = np.asarray(self._frame[name], object)
        return self[name]


def _emulators(frame: pd.DataFrame) -> np.ndarray:
    """Counted cycles are the real chip's, so a counted row that names no emulator joins its series' next."""
    names = frame["emulator"]
    unnamed = frame["timing"].eq("counted") & names.eq("")
    if unnamed.any() and names.ne("").any():
        following = names.mask(names.eq("")).groupby([frame[name] for name in CellKey._fields]).bfill()
        names = names.mask(unnamed, following.fillna(""))
    return np.asarray(names, object)


def _plain(value: Any) -> Any:
    if pd.isna(value):
        return None
    return value.item() if isinstance(value, np.generic) else value
