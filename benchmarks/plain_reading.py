"""From a file to windows as one would first write it: pandas alone, with typed columns."""

from pathlib import Path

import numpy as np
import pandas as pd


def load_data(path: str | Path) -> pd.DataFrame:
    types = {"x": "float32", "y": "float32", "z": "float32", "annotation": "string"}
    return pd.read_csv(path, dtype=types, index_col="time", parse_dates=["time"])


def make_windows(
    data: pd.DataFrame, winsec: int = 30, sample_rate: int = 100, dropna: bool = True
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """X (n, samples, 3), Y (n,) with None where unannotated, and T (n,)."""
    windows, annotations, starts = [], [], []
    for start, rows in data.resample(f"{winsec}s", origin="start"):
        xyz = rows[["x", "y", "z"]].to_numpy()
        if len(xyz) != winsec * sample_rate or not np.isfinite(xyz).all():
            continue
        annotation = rows["annotation"].mode(dropna=False).iloc[0]
        if dropna and pd.isna(annotation):
            continue
        windows.append(xyz)
        annotations.append(None if pd.isna(annotation) else annotation)
        starts.append(start)
    return np.stack(windows), np.array(annotations, object), np.array(starts, "datetime64[ns]")
