"""What passes between the steps: a stretch of samples, and the account of what became of them."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import DTypeLike

SECOND = 1_000_000_000  # times are integer nanoseconds throughout
MISSING = -1  # the annotation code of a sample that has none


@dataclass
class Samples:
    """Consecutive rows of one recording."""

    time: np.ndarray  # (n,) int64: UTC if `offset` is known, else the clock as written
    xyz: np.ndarray  # (3, n) float32, in g
    codes: np.ndarray  # (n,) int32: positions in `annotations`, or MISSING
    annotations: list[str]  # all met so far in the recording; codes never change
    offset: np.ndarray | None = None  # (n,) int32: seconds by which local time is ahead of UTC

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | np.ndarray) -> "Samples":
        offset = None if self.offset is None else self.offset[rows]
        return Samples(
            self.time[rows], self.xyz[:, rows], self.codes[rows], self.annotations, offset
        )

    @staticmethod
    def join(parts: "list[Samples]") -> "Samples":
        if len(parts) == 1:
            return parts[0]
        offsets = [part.offset for part in parts if part.offset is not None]
        return Samples(
            np.concatenate([part.time for part in parts]),
            np.concatenate([part.xyz for part in parts], axis=1),
            np.concatenate([part.codes for part in parts]),
            parts[-1].annotations,
            np.concatenate(offsets) if offsets else None,
        )

    def local(self, row: int) -> str:
        """The time that a clock on the wall showed at `row`, to the second."""
        ahead = 0 if self.offset is None else int(self.offset[row])
        return str(np.datetime64(int(self.time[row]) // SECOND + ahead, "s")).replace("T", " ")


class GrowingArray:
    """Joins arrays as they come, in half the memory and time of a list and `np.concatenate`."""

    def __init__(self, dtype: DTypeLike):
        self._array, self._length = np.empty(0, dtype), 0

    def append(self, part: np.ndarray) -> None:
        start, stop = self._length, self._length + len(part)
        if stop > len(self._array):
            self._array.resize((stop + stop // 8, *part.shape[1:]), refcheck=False)
        self._array[start:stop], self._length = part, stop

    def finish(self) -> np.ndarray:
        self._array.resize((self._length, *self._array.shape[1:]), refcheck=False)
        return self._array


@dataclass
class Account:
    """What was found in a recording, and what was left out and why. `print` it to read it."""

    source: str = "the data"
    columns: dict[str, str] = field(default_factory=dict)  # role -> its name in the file
    ignored_columns: list[str] = field(default_factory=list)
    clock: str = ""  # "date and time", "time of day", "Unix time" or "elapsed time"
    zone: str = ""  # empty if the times have none
    units: str = ""  # as found: "g", "m/s2", "mg" or "unknown"
    magnitude: float = 0.0  # the typical length of (x, y, z) as written
    rows: int = 0
    empty_rows: int = 0  # those with no sample, such as comments
    repeated_rows: int = 0
    start: str = ""
    end: str = ""
    recorded_rate: float = 0.0  # Hz, found from the clock
    sample_rate: float = 0.0  # Hz, of the windows
    gaps: int = 0
    gap_seconds: float = 0.0
    longest_gaps: list[tuple[float, str]] = field(default_factory=list)  # seconds, local start
    windows: int = 0
    evened_windows: int = 0  # kept, after putting a few too many or too few samples on a grid
    dropped: dict[str, int] = field(default_factory=dict)  # reason -> windows

    def drop(self, reason: str, windows: int | np.integer) -> None:
        if windows > 0:
            self.dropped[reason] = self.dropped.get(reason, 0) + int(windows)

    @property
    def units_note(self) -> str:
        if self.units == "unknown":
            return (
                f"x, y and z, of typical magnitude {self.magnitude:.3g}, do not show gravity as a "
                "steady 1 g, 9.8 m/s2 or 1000 mg. They may be raw counts, or have had gravity "
                "removed: export the raw acceleration, or state --units (units= in Python)"
            )
        return self.units if self.units in ("g", "") else f"{self.units}, converted to g"

    def __str__(self) -> str:
        rate = f"{self.recorded_rate:g} Hz" if self.recorded_rate else ""
        if self.sample_rate != self.recorded_rate:
            rate += f", resampled to {self.sample_rate:g} Hz"
        rows = _with_counts(self.rows, {"empty": self.empty_rows, "repeated": self.repeated_rows})
        gaps = f"{self.gaps:,}, lasting {_duration(self.gap_seconds)} in all"
        gaps += "".join(f"\n{'':12}{_duration(s)} from {start}" for s, start in self.longest_gaps)
        evened = f", {self.evened_windows:,} of them evened out" if self.evened_windows else ""
        lines = {
            "File": self.source,
            "Columns": ", ".join(f"{role} = {name!r}" for role, name in self.columns.items()),
            "Ignored": ", ".join(map(repr, self.ignored_columns)),
            "Units": self.units_note,
            "Clock": self.clock,
            "Time zone": self.clock and (self.zone or "none given"),
            "Period": self.start and f"{self.start} to {self.end}",
            "Rows": rows,
            "Rate": rate,
            "Gaps": rate and (gaps if self.gaps else "none"),
            "Windows": rate and f"{self.windows:,} kept{evened}",
            "Left out": "; ".join(f"{n:,} ({reason})" for reason, n in self.dropped.items()),
        }
        return "\n".join(f"{name + ':':12}{text}" for name, text in lines.items() if text)


def _with_counts(total: int, skipped: dict[str, int]) -> str:
    return f"{total:,}" + "".join(f"; {n:,} {kind} skipped" for kind, n in skipped.items() if n)


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
