"""Import the watch recordings of WISDM 2019 into CAPTURE-24's layout."""

import io
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from wristdata.labels import SCHEME_PREFIX
from wristdata.layout import ABOUT_FILE, write_dataset_files, write_recording
from wristdata.progress import run_all
from wristdata.rates import even_out
from wristdata.samples import SECOND
from wristdata.sources import Source, list_sources
from wristdata.units import UNITS
from wristdata.windowing import GAP_SECONDS

SAMPLE_RATE = 20
ABOUT = {
    "name": "WISDM 2019",
    "simulated": False,
    "caveat": (
        "WISDM's activities are scripted bouts of three minutes, and nearly every gap marks a "
        "change of activity. That flatters any smoother: expect less from daily life."
    ),
    "credit": (
        "Weiss, G. (2019), WISDM Smartphone and Smartwatch Activity and Biometrics Dataset, UCI "
        "Machine Learning Repository, doi:10.24432/C5HK59, CC BY 4.0. Changed here: put in time "
        "order, at 20 Hz and in g, with each person's clock started at 2000-01-01 00:00."
    ),
}

_START = np.datetime64("2000-01-01", "ns")  # the watch counted from when it was switched on
_PERIOD = SECOND // SAMPLE_RATE
_WATCH_FILE = re.compile(r"data_(\d+)_accel_watch\.txt(\.gz)?")
_INNER_ZIP = "wisdm-dataset.zip"
_KEY_FILE = "activity_key.txt"
_COLUMNS = {"activity": "category", "time": "int64", "x": "f8", "y": "f8", "z": "f8"}


@dataclass
class ImportAccount:
    """What was done to one person's recording."""

    pid: str
    bouts: int = 0
    rows: int = 0
    unusable_rows: int = 0  # a repeated time, or a value that is not a number
    overlapping_rows: int = 0
    other_rate_seconds: float = 0
    stumbles: int = 0  # steps of 0.1 to 0.5 s, which are bridged
    gaps_in_bouts: int = 0
    lacking: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        notes = [
            (self.lacking, f"no {' or '.join(self.lacking)}"),
            (
                round(self.other_rate_seconds),
                f"{self.other_rate_seconds:.0f} s brought to {SAMPLE_RATE} Hz",
            ),
            (self.stumbles, f"steps under {GAP_SECONDS} s bridged: {self.stumbles}"),
            (self.gaps_in_bouts, f"gaps kept within bouts: {self.gaps_in_bouts}"),
            (self.overlapping_rows, f"{self.overlapping_rows:,} rows dropped where bouts overlap"),
            (self.unusable_rows, f"{self.unusable_rows:,} repeated or empty rows dropped"),
        ]
        quirks = "".join(f"; {text}" for applies, text in notes if applies)
        return f"{self.pid}: {self.bouts} bouts, {self.rows:,} rows{quirks}"


def import_wisdm(source: str | Path, folder: str | Path) -> list[ImportAccount]:
    """Write a dataset to `folder` from WISDM's own folder or zip. Person 1600 becomes P1600."""
    source, folder = Path(source).expanduser(), Path(folder).expanduser()
    _require_unused(folder)
    with _files_of(source) as files:
        people = {
            f"P{found[1]}": file for file in files if (found := _WATCH_FILE.fullmatch(file.name))
        }
        key = next((file for file in files if file.name == _KEY_FILE), None)
        if not people or not key:
            raise ValueError(
                f"{source} is not the WISDM dataset: give the zip, or the folder that holds "
                f"{_KEY_FILE} and raw/watch/accel/data_1600_accel_watch.txt."
            )
        pairs = re.findall(r"(\w+)\s*=\s*([A-Z])\b", key.read_text())
        activities = {code: name for name, code in pairs}
        jobs = [(file, pid, activities, folder) for pid, file in sorted(people.items())]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ABOUT_FILE).write_text(f'{{"name": "{ABOUT["name"]}"}}', encoding="utf-8")
        accounts = run_all(_import_person, jobs, "Importing WISDM")
    names = list(activities.values())
    dictionary = pd.DataFrame({"annotation": names, f"{SCHEME_PREFIX}WISDM2019": names})
    metadata = pd.DataFrame({"pid": [account.pid for account in accounts]})
    about = {**ABOUT, "notes": [str(account) for account in accounts]}
    write_dataset_files(folder, dictionary, metadata, about)
    return accounts


def _require_unused(folder: Path) -> None:
    """An earlier import may be done again, but other data is never mixed in or overwritten."""
    about = folder / ABOUT_FILE
    is_ours = about.exists() and f'"name": "{ABOUT["name"]}"' in about.read_text(encoding="utf-8")
    if not is_ours and (about.exists() or any(folder.glob("*.csv*"))):
        raise ValueError(f"{folder} already holds other data: choose an empty folder.")


@contextmanager
def _files_of(source: Path) -> Iterator[list[Source]]:
    if source.is_dir():
        yield [Source(path) for path in sorted(source.rglob("*"))]
        return
    files = list_sources(source)
    inner = next((file for file in files if file.name == _INNER_ZIP), None)
    if not inner:
        yield files
        return
    with tempfile.TemporaryDirectory() as scratch:  # a zip inside a zip cannot be read in place
        copy = Path(scratch) / _INNER_ZIP
        with inner.open() as packed, copy.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
        yield list_sources(copy)


def _import_person(file: Source, pid: str, names: dict[str, str], folder: Path) -> ImportAccount:
    rows = _read_rows(file)
    present = set(rows["activity"])
    if unknown := present - names.keys():
        raise ValueError(f"{file} has the activity {unknown.pop()!r}, which {_KEY_FILE} lacks.")
    account = ImportAccount(pid, bouts=len(present), rows=len(rows))
    account.lacking = [name for code, name in names.items() if code not in present]
    rows = rows[np.isfinite(rows[["x", "y", "z"]]).all(axis=1)]
    rows = rows.drop_duplicates(["activity", "time"]).sort_values("time", kind="stable")
    account.unusable_rows = account.rows - len(rows)
    rows = rows[~_overlapping(rows)]
    account.overlapping_rows = account.rows - account.unusable_rows - len(rows)
    write_recording(folder / f"{pid}.csv.gz", [_on_grid(rows, names, account)])
    return account


def _read_rows(file: Source) -> pd.DataFrame:
    text = re.sub(r";\s*", "\n", file.read_text())  # rows end in a semicolon
    try:
        rows = pd.read_csv(io.StringIO(text), names=["person", *_COLUMNS], dtype=_COLUMNS)
        if rows.empty or rows["z"].isna().iloc[-1] or not isinstance(rows.index, pd.RangeIndex):
            raise ValueError("it is empty, truncated or has other columns")
    except (ValueError, OverflowError) as error:
        raise ValueError(
            f"{file} should hold rows of person,activity,nanoseconds,x,y,z; but {error}."
        ) from None
    return rows


def _overlapping(rows: pd.DataFrame) -> np.ndarray:
    """Which rows lie within a more compact bout.

    Where bouts overlap, the watch went on writing one bout's file while the next was under way,
    so the drawn-out one holds copies of the other's samples under the wrong activity.
    """
    spans = rows.groupby("activity", observed=True)["time"].agg(["min", "max"])
    time, activity = rows["time"].to_numpy(), rows["activity"].array
    dropped = np.zeros(len(rows), bool)
    for code in (spans["max"] - spans["min"]).sort_values(kind="stable").index:
        own = activity == code
        if len(kept := time[own & ~dropped]):
            piece = np.searchsorted(kept, time).clip(0, len(kept) - 1)
            around = kept[piece] - kept[(piece - 1).clip(0)]
            inside = (time >= kept[0]) & (time <= kept[-1])
            dropped |= ~own & inside & ((around <= GAP_SECONDS * SECOND) | (kept[piece] == time))
    return dropped


def _on_grid(rows: pd.DataFrame, names: dict[str, str], account: ImportAccount) -> pd.DataFrame:
    """Each unbroken stretch of one activity at exactly 20 Hz, at its real time."""
    time = rows["time"].to_numpy() - rows["time"].iloc[0]
    xyz = rows[["x", "y", "z"]].to_numpy().T / UNITS["m/s2"]
    activity = rows["activity"].to_numpy()
    steps, same_bout = np.diff(time), activity[1:] == activity[:-1]
    unbroken = same_bout & (steps <= GAP_SECONDS * SECOND)
    stumbles = unbroken & (steps > 2.5 * _PERIOD)
    account.gaps_in_bouts = int((same_bout & ~unbroken).sum())
    account.stumbles = int(stumbles.sum())
    account.other_rate_seconds = steps[unbroken & ~stumbles & ~_is_usual(steps)].sum() / SECOND
    stretches = []
    for part in np.split(np.arange(len(time)), np.flatnonzero(~unbroken) + 1):
        grid = np.arange(time[part[0]], time[part[-1]] + 1, _PERIOD)
        values = even_out(time[part], xyz[:, part], _sampling_times(time[part], grid))
        columns = dict(zip("xyz", values.round(6)), annotation=names[activity[part[0]]])
        stretches.append(pd.DataFrame(columns, index=_START + grid))
    return pd.concat(stretches).astype({"annotation": object})


def _sampling_times(time: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """`grid`, but moved to the nearest sample wherever the watch ran at about 20 Hz.

    So those samples stay as measured. Faster ones are read off with no low-pass filter, because
    the watch uses none: in bouts that mix 20 and 100 Hz, every fifth sample has the spectrum of
    its own 20 Hz, whereas filtering halves the power above 8 Hz.
    """
    after = np.searchsorted(time, grid)
    before = (after - 1).clip(0)
    nearest = np.where(grid - time[before] < time[after] - grid, time[before], time[after])
    return np.where(_is_usual(time[after] - time[before]), nearest, grid)


def _is_usual(steps: np.ndarray) -> np.ndarray:
    return np.abs(steps - _PERIOD) < 0.1 * _PERIOD
