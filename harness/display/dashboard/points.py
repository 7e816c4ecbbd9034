"""Every row's particulars, packed small for the page's script to show one at a time."""

import base64
import gzip
from collections.abc import Sequence

import numpy as np
import pandas as pd

from retrobench.harness.display.dashboard.charts import History

TEXTS = ("run_id", "commit", "compiler_version", "flags", "status", "timing", "unit")
SPEEDS = ("ops_per_sec", "ops_per_sec_low", "ops_per_sec_high")
COUNTS = ("ops", "cycles", "instructions")


def packed(frame: pd.DataFrame, histories: Sequence[History]) -> str:
    """Columns of JSON, gzipped, in base64. Each history's points follow the last one's."""
    points = frame.iloc[np.concatenate([each.rows for each in histories])]
    seconds = points["started_at"].to_numpy("datetime64[s]").astype(np.int64)
    numbers = {name: _rounded(points[name].to_numpy()) for name in SPEEDS}
    numbers |= {name: points[name].to_numpy(np.int64, na_value=0) for name in COUNTS}
    texts = {name: pd.factorize(points[name].fillna("")) for name in TEXTS}
    # These rise slowly, so their differences pack far smaller than they do.
    rising = {"started_at": seconds} | {name: codes for name, (codes, _) in texts.items()}
    whole = {
        "cells": [{"key": each.series.key._asdict(), "count": len(each.rows)} for each in histories],
        "numbers": numbers,
        "rises": {name: np.diff(values, prepend=0) for name, values in rising.items()},
        "texts": {name: distinct.tolist() for name, (_, distinct) in texts.items()},
    }
    text = pd.Series(whole).to_json(double_precision=12)  # far quicker than json.dumps on arrays
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=1, mtime=0)).decode()


def _rounded(speeds: np.ndarray) -> np.ndarray:
    """Whole from 1,000 up, and to four digits below."""
    with np.errstate(all="ignore"):
        scale = 10 ** np.maximum(0, 3 - np.floor(np.log10(speeds)))
        rounded: np.ndarray = np.nan_to_num(np.rint(speeds * scale) / scale)
    return rounded
