"""Label one person's recording with a saved model, and report it day by day."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import utils
from wristdata import Account, stream_windows
from wristdata.clock import zone_with_offsets
from wristdata.features import BASIC_NAMES, basic_features, extract_features
from wristdata.features.rich import RATE
from wristdata.progress import progress_bar
from wristdata.windowing import WindowBlock
from wristlab.spreadsheet import safe_text
from wristlab.study.non_wear import find_non_wear
from wristlab.study.saved_model import (
    SIMULATED_WARNING,
    SavedModel,
    refuse_to_replace,
    require_rate,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NOT_WORN = "not worn"

_BLOCKS_AT_ONCE = 6  # features cost less on many windows at once
_ELAPSED, _TIME_OF_DAY = "elapsed time", "time of day"  # the clocks that give no date


@dataclass(frozen=True)
class Classified:
    """What `classify_recording` found. `print` it for a summary.

    `windows` has a row for each window, with the columns day, time (of its start), label,
    confidence and movement (the standard deviation of the magnitude, in g).
    """

    windows: pd.DataFrame
    account: Account
    model: SavedModel

    @property
    def daily_minutes(self) -> pd.DataFrame:
        """A row for each day of the local clock; a column for each label, and one for their sum."""
        windows, settings = self.windows, self.model.settings
        counts = pd.crosstab(windows["day"], windows["label"]).reindex(
            index=windows["day"].unique(),
            columns=list(dict.fromkeys([*settings.labels, NOT_WORN])),
            fill_value=0,
        )
        counts["recorded"] = counts.sum(axis=1)
        return counts.rename_axis(columns=None) * settings.winsec / 60

    @property
    def _is_utc(self) -> bool:
        return self.account.zone == "UTC"

    def __str__(self) -> str:
        if self.account.clock == _ELAPSED:
            days = "each 24 hours from the start, since the file has no clock times"
        elif self._is_utc:
            days = "each day in UTC (for local days, give --timezone)"
        else:
            days = "each day"
        minutes = self.daily_minutes.to_string()
        return f"{self.account}\n\nMinutes in {days}:\n{minutes}\n\n{self.model}"

    def plot_day(self, day: str) -> "Figure":
        """Movement and labels through one of the days in `daily_minutes.index`."""
        import matplotlib.dates as mdates

        rows = self.windows[self.windows["day"] == day]
        if rows.empty:
            raise ValueError(f"There is no day {day!r}: choose from {[*self.daily_minutes.index]}.")
        times, xlabel = rows["time"], "time (UTC)" if self._is_utc else "local time"
        if self.account.clock == _ELAPSED:
            times, xlabel = times - self.windows["time"].iloc[0], "hours into these 24"
            times = pd.to_timedelta(times, unit="s")
        if times.dtype.kind == "m":
            times = times + pd.Timestamp(0)
        colours = utils.label_colours(self.model.settings.labels) | {NOT_WORN: utils.MISSING_COLOUR}
        figure, axes = utils.plot_compare(
            times, None, rows["label"], rows["movement"], colours=colours
        )
        # The same scales each day, so that days can be compared.
        zone, date = times.dt.tz, times.iloc[0].tz_localize(None).normalize()
        midnights = pd.date_range(date, periods=2).tz_localize(
            zone, ambiguous=True, nonexistent="shift_forward"
        )
        axes[-1].set(xlim=tuple(midnights), xlabel=xlabel)
        axes[-1].xaxis.set_major_locator(mdates.HourLocator(range(0, 24, 3), tz=zone))
        axes[-1].xaxis.set_major_formatter(mdates.DateFormatter("%H:%M", tz=zone))
        axes[0].set_ylim(0, max(0.1, 1.05 * self.windows["movement"].max()))
        axes[0].set_ylabel("movement\n(g)", rotation=0, ha="right", va="center")
        axes[0].set_title(day, loc="left")
        if self.model.settings.simulated:
            axes[0].set_title(SIMULATED_WARNING, loc="right", fontsize="small", color="#b00020")
        return figure

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write windows.csv, daily_minutes.csv, summary.txt and a picture of each day."""
        import matplotlib.pyplot as plt

        folder = Path(folder)
        earlier = check_folder(folder, overwrite)
        folder.mkdir(parents=True, exist_ok=True)
        for path in earlier:
            path.unlink()
        settings, daily = self.model.settings, self.daily_minutes
        source = "simulated data only" if settings.simulated else safe_text(settings.dataset)
        windows = self.windows.round({"confidence": 3, "movement": 4})
        windows["label"] = windows["label"].map({name: safe_text(name) for name in daily})
        if self.account.clock == _TIME_OF_DAY:
            windows["time"] = (windows["time"] + pd.Timestamp(0)).dt.time
        tables = {
            "windows": windows,
            "daily_minutes": daily.rename(columns=safe_text).reset_index(),
        }
        for name, table in tables.items():
            table = table.assign(model_trained_on=source)
            table.to_csv(folder / f"{name}.csv", index=False, encoding="utf-8")
        (folder / "summary.txt").write_text(f"{self}\n", encoding="utf-8")
        for day in daily.index:
            figure = self.plot_day(day)
            figure.savefig(folder / f"activity-{day.replace(' ', '-')}.png", dpi=120)
            plt.close(figure)


def classify_recording(path: str | Path, model: SavedModel, **reading: Any) -> Classified:
    """Label every whole window of a file, which is read a block at a time.

    `reading` takes `load_data`'s options: timezone, units and dayfirst. Annotations are ignored.
    """
    settings = model.settings
    stream = stream_windows(path, settings.winsec, **reading)
    blocks, batches = iter(stream), []
    with progress_bar("Classifying", 0, unit=" windows", leave=False) as bar:
        while batch := list(islice(blocks, _BLOCKS_AT_ONCE)):
            require_rate(stream.account.sample_rate, str(path))
            batches.append(_digest(batch, model))
            bar.update(len(batches[-1][0]))
    if not batches:
        raise ValueError(
            f"{path} holds no whole window of {settings.winsec:g} s.\n{stream.account}"
        )
    T, local, offset, mean, std, trace, proba = map(np.concatenate, zip(*batches))

    confidence = find_non_wear((T - T[0]) / np.timedelta64(1, "s"), mean, std, settings.winsec)
    labels, worn = np.full(len(T), NOT_WORN, object), confidence == 0
    if worn.any():
        decoding = {"times": T[worn], "weight": settings.weight}
        labels[worn] = utils.viterbi(proba[worn], model.hmm, **decoding)
        chosen = labels[worn, None] == model.hmm["labels"]
        confidence[worn] = utils.posteriors(proba[worn], model.hmm, **decoding)[chosen]
    day, time = _days_and_times(local, offset, stream.account.clock)
    columns = {"day": day, "time": time, "label": labels, "confidence": confidence}
    return Classified(pd.DataFrame(columns | {"movement": trace}), stream.account, model)


def check_folder(folder: Path, overwrite: bool) -> list[Path]:
    """The earlier results in `folder`. Unless `overwrite`, there must be none."""
    if folder.is_file():
        raise NotADirectoryError(f"{folder} is a file, but the results need a folder.")
    patterns = ("windows.csv", "daily_minutes.csv", "summary.txt")
    pictures = ("activity-[0-9][0-9][0-9][0-9]-??-??.png", "activity-day-[0-9]*.png")
    earlier = [path for pattern in patterns + pictures for path in folder.glob(pattern)]
    if earlier and not overwrite:
        refuse_to_replace(earlier[0])
    return earlier


def _digest(blocks: list[WindowBlock], model: SavedModel) -> tuple[np.ndarray, ...]:
    """The few numbers to keep of each window, so that a week takes no more memory than a day."""
    kind, X = model.settings.features, np.concatenate([block.X for block in blocks])
    # Averaging down to about RATE keeps a fast sensor's noise from passing for movement.
    step = max(1, int(blocks[0].sample_rate // RATE))
    slower = sum(X[:, i : X.shape[1] // step * step : step] for i in range(step)) / step
    basic = pd.DataFrame(basic_features(slower), columns=BASIC_NAMES)
    return (
        np.concatenate([block.T for block in blocks]),
        np.concatenate([block.local for block in blocks]),
        np.concatenate([[] if b.utc_offset is None else b.utc_offset for b in blocks]),
        basic[["x_mean", "y_mean", "z_mean"]].to_numpy(copy=True),
        basic[["x_std", "y_std", "z_std"]].to_numpy(copy=True),
        basic["magnitude_std"].to_numpy(copy=True),
        model.forest.predict_proba(extract_features(X, blocks[0].sample_rate, kind)),
    )


def _days_and_times(local: np.ndarray, offset: np.ndarray, clock: str) -> tuple[Any, Any]:
    """Each window's day, as text, and its start, in the form that the file gave it."""
    times = pd.DatetimeIndex(local)
    if clock in (_ELAPSED, _TIME_OF_DAY):
        since = times - pd.Timestamp(0)
        days = "day " + ((since - since[0] if clock == _ELAPSED else since).days + 1).astype(str)
        return days, since.total_seconds() if clock == _ELAPSED else since
    if len(offset):
        utc = times - pd.to_timedelta(offset, unit="s")
        times = utc.tz_localize("UTC").tz_convert(zone_with_offsets(utc.asi8, offset))
    return np.datetime_as_string(local, "D"), times
