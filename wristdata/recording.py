"""One recording's windows, from a frame in memory or streamed from a file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wristdata.clock import require_order
from wristdata.reading import read_samples
from wristdata.samples import MISSING, SECOND, Account, GrowingArray, Samples
from wristdata.sources import Source
from wristdata.windowing import WindowBlock, cut_windows

_ROWS_AT_ONCE = 1 << 17


@dataclass
class WindowStream:
    """Iterate for blocks of windows. `account` fills as they come and is complete at the end."""

    path: str | Path | Source
    winsec: float
    sample_rate: float | None
    options: dict[str, Any]
    account: Account = field(default_factory=Account)

    def __iter__(self) -> Iterator[WindowBlock]:
        self.account = Account()
        return cut_windows(self._samples(), self.account, self.winsec, self.sample_rate)

    def _samples(self) -> Iterator[Samples]:
        for samples in read_samples(self.path, self.account, **self.options):
            if self.account.units == "unknown":
                raise ValueError(f"{self.account.source}: {self.account.units_note}.")
            yield samples


def stream_windows(
    path: str | Path | Source,
    winsec: float = 30,
    sample_rate: float | None = None,
    *,
    timezone: str | None = None,
    units: str | None = None,
    dayfirst: bool | None = None,
) -> WindowStream:
    """Every whole window of one file, annotated or not, in memory that does not grow with it.

    With a `sample_rate`, windows are low-pass filtered and resampled to it. The other options are
    those of `load_data`. Values that fit no known unit are refused.
    """
    options = {"timezone": timezone, "units": units, "dayfirst": dayfirst}
    return WindowStream(path, winsec, sample_rate, options)


def make_windows(
    data: pd.DataFrame,
    winsec: float = 30,
    sample_rate: float | None = None,
    dropna: bool = True,
    verbose: bool = False,
    *,
    labels: Mapping[str, str | None] | pd.Series | None = None,
    account: Account | None = None,
) -> tuple[np.ndarray, np.ndarray, Any]:
    """Cut a frame like `load_data`'s into windows of `winsec` seconds.

    Returns X (n, samples, 3) float32; Y (n,), each window's commonest annotation; and T (n,), its
    start, as datetime64, or as a zone-aware DatetimeIndex if `data` is in a zone other than UTC.

    The rate is found from the clock; give a `sample_rate` to have windows resampled to it. Windows
    with a gap, NaN or inf are left out. So are unannotated ones, unless `dropna=False`, which keeps
    them with None in Y, or the recording has no annotations at all. With `labels`, annotations are
    mapped before the vote. For what was left out and why, set `verbose` or pass an `Account()`.
    """
    account = account or Account()
    account.rows, account.sample_rate = len(data), sample_rate or 0
    if "time" in data.columns:
        data = data.set_index("time")
    mapping = None if labels is None else dict(labels.items())
    codes, names = _annotations_of(data)
    dropna = dropna and bool(names)
    windows, starts, Ys = GrowingArray(np.float32), GrowingArray("datetime64[ns]"), []
    for block in cut_windows(_samples_of(data, codes, names), account, winsec, sample_rate):
        Y = block.votes.winners(mapping)
        kept = pd.notna(Y) if dropna else np.full(len(Y), True)
        account.drop("no annotation", (~kept).sum())
        windows.append(block.X if kept.all() else block.X[kept])
        starts.append(block.T[kept])
        Ys.extend(Y[kept])
    X, T = (
        windows.finish().reshape(len(Ys), round(winsec * account.sample_rate), 3),
        starts.finish(),
    )
    # Text rather than objects where possible, so that np.save needs no pickle.
    Y = np.array(Ys, object if not dropna else None if Ys else str)
    account.windows = len(X)
    if verbose:
        print(account)
    if (zone := getattr(data.index, "tz", None)) and str(zone) != "UTC":
        return X, Y, pd.DatetimeIndex(T, tz="UTC").tz_convert(zone)
    return X, Y, T


def _annotations_of(data: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    if "annotation" not in data.columns:
        return np.full(len(data), MISSING, np.int8), []
    annotation = pd.Categorical(data["annotation"])
    if "" in annotation.categories:
        annotation = annotation.remove_categories("")
    return annotation.codes, list(annotation.categories)


def _samples_of(data: pd.DataFrame, codes: np.ndarray, names: list[str]) -> Iterator[Samples]:
    if lacking := [axis for axis in "xyz" if axis not in data.columns]:
        raise ValueError(f"The data has no {lacking[0]} column, only {list(data.columns)}.")
    index = data.index
    if index.hasnans:
        raise ValueError(f"Row {np.argmax(index.isna())} of the data has no time.")
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex):
        time = index.as_unit("ns").asi8 if index.unit != "ns" else index.asi8
    elif index.dtype.kind == "f":
        time = np.rint(index.to_numpy(np.float64) * 1e6).astype(np.int64) * (SECOND // 10**6)
    else:
        raise ValueError("The data must be indexed by time or by elapsed seconds; see load_data.")
    require_order(time, None, lambda row: f"Row {row} ({index[row]})")
    axes = [data[axis].to_numpy(np.float32) for axis in "xyz"]
    for start in range(0, len(data), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        yield Samples(time[rows], np.stack([axis[rows] for axis in axes]), codes[rows], names)
