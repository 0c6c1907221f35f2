"""Turn a column of times, however they are written, into elapsed time and the local clock."""

import re
import zoneinfo
from collections.abc import Callable
from datetime import UTC, timedelta, timezone, tzinfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser as dates

from wristdata.samples import SECOND

_DAY = 86_400 * SECOND
_ZONE = r"Z|UTC|GMT|[+-]\d\d(?::?\d\d)?"
_WRITTEN = (
    r"(?i)^(?P<date>.*?)[ T,_]*(?P<hour>\d\d?):(?P<minute>[0-5]\d):(?P<second>[0-5]\d)"
    rf"(?:[.,:](?P<fraction>\d+))? *(?P<half>[AP]M)? *(?P<zone>{_ZONE})?$"
)
_ISO = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d{1,9})?"
_NUMBER = r"[+-]?\d*[.,]?\d+(?:[eE][+-]?\d+)?"
_UNIX_YEARS = (6e8 * SECOND, 4e9 * SECOND)  # 1989 to 2096


class Clock:
    """Reads one recording's times, a block at a time and in order."""

    def __init__(self, first: list[str], zone: str | None = None, dayfirst: bool | None = None):
        """`first` is the recording's first few times, which show how the rest are written."""
        self.zone = _named_zone(zone) if zone else None
        self.dayfirst = dayfirst
        self.last: int | None = None
        self.unit = 0  # nanoseconds, if the times are numbers
        self.kind, self.has_offsets = "date and time", False
        self.is_plain = bool(re.fullmatch(_ISO, first[0]))
        if re.fullmatch(_NUMBER, first[0]):
            numbers = [float(t.replace(",", ".")) for t in first if re.fullmatch(_NUMBER, t)]
            self.unit = _unit_of(np.array(numbers))
            self.has_offsets = _UNIX_YEARS[0] < numbers[0] * self.unit < _UNIX_YEARS[1]
            self.kind = "Unix time" if self.has_offsets else "elapsed time"
        elif written := re.match(_WRITTEN, first[0]):
            self.kind = "date and time" if written["date"] else "time of day"
            self.has_offsets = bool(written["zone"])
        if self.kind in ("elapsed time", "time of day"):
            self.zone = None  # with no date, a zone says nothing

    def parse(self, column: pa.Array) -> tuple[np.ndarray, np.ndarray | None]:
        """Nanoseconds (n,), and seconds ahead of UTC (n,) if the times say so.

        Raises ArrowInvalid if a time cannot be read.
        """
        if self.unit:
            numbers = pc.replace_substring(column, ",", ".").cast(pa.float64()).to_numpy()
            if not (np.abs(numbers * self.unit) < 2.0**63).all():
                raise pa.ArrowInvalid("not a time")
            # Whole microseconds: a float holds no more of a Unix time.
            time = np.rint(numbers * (self.unit / 1000)).astype(np.int64) * 1000
            return time, np.zeros(len(time), np.int32) if self.has_offsets else None
        try:
            utc = pa.timestamp("ns", "UTC" if self.has_offsets else None)
            time = column.cast(utc).view(pa.int64()).to_numpy()
        except pa.ArrowInvalid:
            return self._parse_any_spelling(column)
        if not self.has_offsets:
            return time, None
        ends = pc.binary_slice(column.view(pa.binary()), -6).view(pa.string())
        return time, _map_distinct(ends, _offset_seconds).astype(np.int32)

    def place(
        self, time: np.ndarray, offset: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Apply what the earlier rows and the chosen time zone say about parsed times."""
        if self.kind == "time of day":
            time = time + self._midnights(time) * _DAY
        if self.zone:
            if offset is None:
                time = self._to_utc(time)
            offset = utc_offsets(pd.to_datetime(time, utc=True).tz_convert(self.zone))
        self.last = int(time[-1])
        return time, offset

    def _midnights(self, time: np.ndarray) -> np.ndarray:
        days, last = divmod(time[0] if self.last is None else self.last, _DAY)
        return days + np.cumsum(np.diff(time, prepend=last) < -_DAY // 2)

    def _to_utc(self, time: np.ndarray) -> np.ndarray:
        clock = pd.to_datetime(time)
        one, other = (
            clock.tz_localize(self.zone, ambiguous=summer, nonexistent="NaT").asi8
            for summer in (True, False)
        )
        if (skipped := one == pd.NaT.value).any():
            raise ValueError(
                f"{clock[skipped][0]} never happened in {self.zone}, so this device did not "
                "follow daylight saving. Leave the time zone out."
            )
        early, late = np.minimum(one, other), np.maximum(one, other)
        went_back = np.diff(early, prepend=self.last or early[0]) < -60 * SECOND
        return np.where(np.logical_or.accumulate(went_back & (early != late)), late, early)

    def _parse_any_spelling(self, column: pa.Array) -> tuple[np.ndarray, np.ndarray | None]:
        parts = pc.extract_regex(column, _WRITTEN)
        if parts.null_count:
            raise pa.ArrowInvalid("not a time")
        date, hour, minute, second, fraction, half, zone = parts.flatten()
        hour, minute, second = (p.cast(pa.int64()).to_numpy() for p in (hour, minute, second))
        afternoon = _map_distinct(half, lambda text: {"": -1, "AM": 0, "PM": 12}[text.upper()])
        hour = np.where(afternoon < 0, hour, hour % 12 + afternoon)
        if (hour > 24).any() or (_map_distinct(zone, bool) != self.has_offsets).any():
            raise pa.ArrowInvalid("not a time")
        nanoseconds = pc.utf8_slice_codeunits(pc.utf8_rpad(fraction, 9, "0"), 0, 9)
        offset = _map_distinct(zone, _offset_seconds)
        time = (hour * 3600 + minute * 60 + second - offset) * SECOND
        time += _map_distinct(date, self._midnight) + nanoseconds.cast(pa.int64()).to_numpy()
        return time, offset.astype(np.int32) if self.has_offsets else None

    def _midnight(self, date: str) -> int:
        if bool(date) == (self.kind == "time of day"):
            raise pa.ArrowInvalid("not a time")
        if not date:
            return 0
        try:
            month_first, day_first = (
                pd.Timestamp(dates.parse(date, dayfirst=first)).value for first in (False, True)
            )
        except (ValueError, OverflowError) as error:
            raise pa.ArrowInvalid("not a date") from error
        numbers = re.match(r"(\d\d?)([-/. ])(\d\d?)\2", date)
        if not numbers:
            return month_first  # the year is first or the month is named
        if self.dayfirst is None and (numbers[2] == "." or month_first == day_first):
            if numbers[1] != numbers[3]:
                self.dayfirst = int(numbers[3]) <= 12
        elif self.dayfirst is None:
            raise ValueError(
                f"the date {date} could be day-first or month-first. Say which with --dayfirst or "
                "--monthfirst (dayfirst= in Python), or write dates as YYYY-MM-DD."
            )
        return day_first if self.dayfirst else month_first


def require_order(time: np.ndarray, last: int | None, name_row: Callable[[int], str]) -> None:
    """Raise if `time` ever runs backwards, within itself or from `last`."""
    if (time[1:] >= time[:-1]).all() and (last is None or time[0] >= last):
        return
    steps = np.diff(time, prepend=time[0] if last is None else last) / SECOND
    row = int(np.argmax(steps < 0))
    if 3000 < -steps[row] <= 3600:
        raise ValueError(
            f"{name_row(row)}: the clock goes back an hour, as it does when daylight saving ends. "
            "Name the time zone, as in --timezone Europe/London (timezone= in Python), or export "
            "the times in UTC or with their offsets."
        )
    raise ValueError(
        f"{name_row(row)}: time goes back by {-steps[row]:g} s. Sort the rows by time, and keep "
        "one recording in each file."
    )


def utc_offsets(times: pd.DatetimeIndex) -> np.ndarray:
    """Zone-aware times (n,) -> seconds ahead of UTC (n,)."""
    times = times.as_unit("ns")
    return ((times.tz_localize(None).asi8 - times.asi8) // SECOND).astype(np.int32)


def zone_with_offsets(time: np.ndarray, offset: np.ndarray) -> tzinfo:
    """A time zone whose clock shows what the file showed, or UTC if there is none."""
    changes = np.flatnonzero(offset[1:] != offset[:-1])
    if not len(changes):
        return timezone(timedelta(seconds=int(offset[0])))
    rows = np.concatenate([[0, -1], changes[:50], changes[:50] + 1])
    moments = pd.to_datetime(time[rows] // SECOND, unit="s", utc=True).to_pydatetime()
    shown = [timedelta(seconds=int(seconds)) for seconds in offset[rows]]
    for zone in map(zoneinfo.ZoneInfo, sorted(zoneinfo.available_timezones())):
        if all(t.astimezone(zone).utcoffset() == ahead for t, ahead in zip(moments, shown)):
            return zone
    return UTC


def _named_zone(name: str) -> tzinfo:
    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone: give one like Europe/London.") from None


def _unit_of(numbers: np.ndarray) -> int:
    """Seconds, ms, µs or ns: just one of them puts the rate between 1 and 1,000 Hz."""
    steps = np.abs(np.diff(numbers))
    step = np.median(steps[steps > 0]) if steps.any() else 0.5
    for unit in (SECOND, 1_000_000, 1_000, 1):
        if 1.001e-3 < step * unit / SECOND < 0.999:
            return unit
    raise ValueError(
        f"the times rise in steps of {step:g}, which could be row numbers or any unit of time. "
        "Write them as dates and times, or as seconds with their fractions."
    )


def _offset_seconds(text: str) -> int:
    found = re.search(r"([+-])(\d\d):?(\d\d)?$", text)
    return int(found[1] + "1") * (int(found[2]) * 3600 + int(found[3] or 0) * 60) if found else 0


def _map_distinct(column: pa.Array, function: Callable[[str], int]) -> np.ndarray:
    encoded = column.dictionary_encode()
    values = np.array([function(text) for text in encoded.dictionary.to_pylist()], np.int64)
    return values[encoded.indices.to_numpy()]
