"""Read a `processed_data/` folder, as workshop servers keep: X.npy, Y.npy, T.npy and pid.npy."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wristdata.labels import Votes
from wristdata.samples import SECOND, Account
from wristdata.sources import Source
from wristdata.windowing import WindowBlock

_NAMES = ("X", "Y", "T", "pid")
_SAMPLES_AT_ONCE = 1_000_000
_NO_ANNOTATION = ("", "nan", "<NA>", "None")  # what a missing value becomes in an array of text


@dataclass
class ArrayPerson:
    folder: Path
    rows: np.ndarray  # (n,) this person's rows in the arrays, in time order
    T: np.ndarray  # (n,)
    winsec: float
    sample_rate: float
    files: list[Any]

    def __str__(self) -> str:
        return str(self.folder / "Y.npy")

    def fingerprint(self) -> list[Any]:
        return [self.files, int(self.rows[0])]

    def find_rate(self) -> float:
        return self.sample_rate

    def recording(self) -> pd.DataFrame:
        """The windows laid end to end, each sample with its window's annotation."""
        X = load_array(self.folder, "X")[self.rows]
        within = np.rint(np.arange(X.shape[1]) * SECOND / self.sample_rate).astype("m8[ns]")
        time = pd.DatetimeIndex((self.T[:, None] + within).ravel(), name="time")
        data = pd.DataFrame(X.reshape(-1, 3), time, list("xyz"), np.float32)
        codes, annotations = self._annotations()
        data["annotation"] = pd.Categorical.from_codes(codes.repeat(X.shape[1]), annotations)
        return data

    def blocks(self, account: Account, winsec: float, rate: float) -> Iterator[WindowBlock]:
        if winsec != self.winsec:
            raise ValueError(
                f"{self.folder} holds windows of {self.winsec:g} s. For {winsec:g} s, open the "
                "recordings that they were cut from."
            )
        account.source = str(self.folder)
        account.recorded_rate = account.sample_rate = self.sample_rate
        codes, annotations = self._annotations()
        step = max(1, round(_SAMPLES_AT_ONCE / (winsec * self.sample_rate)))
        for start in range(0, len(self.rows), step):
            part = np.arange(start, min(start + step, len(self.rows)))
            rows = self.rows[part]
            # Mapped afresh each time, or all 11 GB would end up counted against this process.
            X = np.asarray(load_array(self.folder, "X"))
            X = X[rows[0] : rows[-1] + 1] if (np.diff(rows) == 1).all() else X[rows]
            X = X.astype(np.float32, copy=False)
            is_finite = np.isfinite(X).all(axis=(1, 2))
            if not is_finite.all():
                account.drop("missing or infinite values", (~is_finite).sum())
                X, part = X[is_finite], part[is_finite]
            account.windows += len(X)
            counts = np.column_stack([np.arange(len(X)), codes[part], np.ones(len(X))])
            votes = Votes(counts.astype(np.int32), annotations)
            yield WindowBlock(X, self.T[part], self.T[part], None, votes, rate)

    def _annotations(self) -> tuple[np.ndarray, list[str]]:
        names = pd.Series(_as_text(load_array(self.folder, "Y")[self.rows]).tolist()).str.strip()
        codes, annotations = pd.factorize(names.mask(names.isin(_NO_ANNOTATION)))
        return codes, list(annotations)


def read_array_people(folder: Path) -> dict[str, ArrayPerson]:
    X, Y, T, pid = arrays = [load_array(folder, name) for name in _NAMES]
    if (
        X.ndim != 3
        or X.shape[2] != 3
        or not len(X)
        or any(a.shape != X.shape[:1] for a in arrays[1:])
    ):
        shapes = ", ".join(f"{name} {array.shape}" for name, array in zip(_NAMES, arrays))
        raise ValueError(f"{folder} needs X (n, samples, 3) and Y, T, pid (n,), but has {shapes}.")
    T = pd.to_datetime(np.asarray(T)).to_numpy("datetime64[ns]")
    person, ids = pd.factorize(_as_text(pid))
    order = np.lexsort((T, person))
    same_person = np.diff(person[order]) == 0
    steps = np.diff(T[order])[same_person] / np.timedelta64(1, "s")
    winsec = float(pd.Series(steps.round(1)).mode().iloc[0]) if len(steps) else 30.0
    if not winsec > 0:
        raise ValueError(f"{folder / 'T.npy'} gives most of a person's windows the same start.")
    files = [Source(folder / f"{name}.npy").fingerprint() for name in _NAMES]
    return {
        str(name): ArrayPerson(folder, rows, T[rows], winsec, X.shape[1] / winsec, files)
        for name, rows in zip(ids, np.split(order, np.flatnonzero(~same_person) + 1))
    }


def load_array(folder: Path, name: str) -> np.ndarray:
    path = folder / f"{name}.npy"
    try:
        return np.load(path, mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(
            f"{path} cannot be read ({error}). It is truncated, or holds Python objects, whose "
            "loading could run code: save text as str and times as datetime64."
        ) from error


def _as_text(values: np.ndarray) -> np.ndarray:
    return np.asarray(values).astype(str, copy=False)
