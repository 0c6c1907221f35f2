"""Cut a stream of samples into windows of equal length.

Windows follow one grid from the first sample on, as with pandas' `resample(origin="start")`, and
never span a gap. A short stretch between gaps, such as a three-minute bout, starts a grid of its
own if that saves it a window.
"""

import heapq
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from wristdata.labels import Votes, count_votes
from wristdata.rates import ROWS_FOR_RATE, even_out, find_rate, resample
from wristdata.samples import SECOND, Account, Samples

GAP_SECONDS = 0.5  # a longer step between samples is a gap; a shorter one is the clock stumbling
_SHORT_STRETCH = 300 * SECOND
_LEAST_SAMPLES = 0.9  # of a full window's


@dataclass
class WindowBlock:
    """Consecutive windows of one recording."""

    X: np.ndarray  # (n, samples, 3) float32, in g
    T: np.ndarray  # (n,) starts by the clock as it stood at first, so differences are elapsed time
    local: np.ndarray  # (n,) starts by the clock on the wall, which daylight saving moves
    utc_offset: np.ndarray | None  # (n,) seconds by which `local` is ahead of UTC, if known
    votes: Votes
    sample_rate: float

    @property
    def Y(self) -> np.ndarray:
        """Each window's commonest annotation, or None: (n,) object."""
        return self.votes.winners()


def cut_windows(
    stream: Iterable[Samples], account: Account, winsec: float, sample_rate: float | None
) -> Iterator[WindowBlock]:
    """Yield the whole windows in `stream`, and note the rest in `account`.

    The result does not depend on where the stream is divided.
    """
    for name, value in (("winsec", winsec), ("sample_rate", sample_rate)):
        if value is not None and not 0 < value < 1e5:
            raise ValueError(f"{name} must be a positive number below 100,000, not {value}.")
    cutter, held = None, list[Samples]()
    for samples in stream:
        held.append(samples)
        if cutter is None and sum(map(len, held)) < ROWS_FOR_RATE:
            continue
        samples = Samples.join(held)
        cutter = cutter or _Cutter(samples, account, winsec, sample_rate)
        block, rest = cutter.cut(samples, is_last=False)
        held = [rest]
        if block:
            yield block
    if held:
        samples = Samples.join(held)
        cutter = cutter or _Cutter(samples, account, winsec, sample_rate)
        if block := cutter.cut(samples, is_last=True)[0]:
            yield block


class _Cutter:
    def __init__(self, first: Samples, account: Account, winsec: float, sample_rate: float | None):
        rate = find_rate(first.time, account.source)
        self.account = account
        account.recorded_rate, account.sample_rate = rate, sample_rate or rate
        self.size, self.size_wanted = round(winsec * rate), round(winsec * account.sample_rate)
        if min(self.size, self.size_wanted) < 2:
            raise ValueError(
                f"{account.source}: {winsec:g} s is too short a window at {rate:g} Hz."
            )
        self.width, self.period = round(winsec * SECOND), round(SECOND / rate)
        self.gap = max(GAP_SECONDS * SECOND, 2.5 * self.period)
        # How far a window may reach beyond its stretch: 179.85 s of samples make six windows.
        self.slack = int(max(1.5 * self.period, min(0.01 * self.width, 0.3 * SECOND)))
        self.origin = int(first.time[0])
        self.first_offset = 0 if first.offset is None else int(first.offset[0])
        self.began = self.origin  # the start of the stretch that is still open
        self.covered = self.origin  # the end of the last window

    def cut(self, samples: Samples, is_last: bool) -> tuple[WindowBlock | None, Samples]:
        """The windows that later samples cannot change, and the samples to come back with."""
        steps = np.diff(samples.time)
        if not steps.all():
            self.account.repeated_rows += int((steps == 0).sum())
            samples = samples[np.concatenate([[True], steps > 0])]
            steps = steps[steps > 0]
        time = samples.time
        gaps = np.flatnonzero(steps > self.gap)
        self._note_gaps(samples, gaps, (steps[gaps] - self.period) / SECOND)
        begins = np.concatenate([[self.began], time[gaps + 1]])
        ends = np.concatenate([time[gaps], time[-1:]]) + self.period
        starts = self._starts(begins, ends, is_last)

        if len(starts):
            between = starts - np.concatenate([[self.covered], starts[:-1] + self.width])
            self.account.drop("a gap in the recording", self._windows_in(between).sum())
            self.covered = int(starts[-1]) + self.width
        if is_last and (unused := self._windows_in(ends[-1] - self.covered)):
            self.account.drop("a gap in the recording", unused - 1)
            self.account.drop("cut short by the end", 1)
        self.began = int(begins[-1])
        needed = np.searchsorted(time, max(self.began, self.covered - self.period))
        return self._gather(samples, starts), samples[min(needed, len(time) - 1) :]

    def _windows_in(self, duration: np.ndarray) -> np.ndarray:
        return np.maximum(0, -((self.slack - duration) // self.width))

    def _starts(self, begins: np.ndarray, ends: np.ndarray, is_last: bool) -> np.ndarray:
        """The start of every window in the stretches from `begins` to `ends`."""
        is_short = ends - begins < _SHORT_STRETCH
        reach = ends + self.slack
        if not is_last:  # more may follow, so wait for every sample and for the stretch's length
            reach[-1] = begins[-1] if is_short[-1] else ends[-1] - self.period
        since_origin = np.maximum(begins, self.covered) - self.origin
        first = self.origin + self._windows_in(since_origin) * self.width
        count = np.maximum(0, (reach - first) // self.width)
        own_count = (reach - begins) // self.width
        restarts = is_short & (own_count > count)
        first, count = np.where(restarts, begins, first), np.where(restarts, own_count, count)
        place = np.arange(count.sum()) - np.repeat(count.cumsum() - count, count)
        return np.repeat(first, count) + place * self.width

    def _gather(self, samples: Samples, starts: np.ndarray) -> WindowBlock | None:
        time, xyz = samples.time, samples.xyz
        first = np.searchsorted(time, starts - self.period // 2)
        stop = np.searchsorted(time, starts + self.width - self.period // 2)
        broken = np.flatnonzero(~np.isfinite(xyz).all(axis=0))
        is_finite = np.searchsorted(broken, first) == np.searchsorted(broken, stop)
        is_full = stop - first >= max(1, math.floor(_LEAST_SAMPLES * self.size))
        self.account.drop("missing or infinite values", (~is_finite).sum())
        self.account.drop("too few samples", (is_finite & ~is_full).sum())
        starts, first, stop = (a[is_finite & is_full] for a in (starts, first, stop))
        if not len(starts):
            return None

        X = np.empty((len(starts), self.size, 3), np.float32)
        grid = np.arange(self.size) * (self.width / self.size)
        for window, start, a, b in zip(X, starts, first, stop):
            rows = xyz[:, a:b]
            if b - a != self.size:
                rows = even_out(time[a:b] - start, rows, grid)
            window[:, 0], window[:, 1], window[:, 2] = rows
        self.account.windows += len(X)
        self.account.evened_windows += int((stop - first != self.size).sum())

        offset = None if samples.offset is None else samples.offset[first]
        T = (starts + self.first_offset * SECOND).view("datetime64[ns]")
        local = T if offset is None else T + (offset - self.first_offset).astype("timedelta64[s]")
        votes = Votes(count_votes(samples.codes, first, stop), samples.annotations)
        X = resample(X, self.size_wanted)
        return WindowBlock(X, T, local, offset, votes, self.account.sample_rate)

    def _note_gaps(self, samples: Samples, rows: np.ndarray, seconds: np.ndarray) -> None:
        account = self.account
        account.gaps += len(rows)
        account.gap_seconds += float(seconds.sum())
        longest = [(float(seconds[i]), samples.local(rows[i])) for i in np.argsort(-seconds)[:5]]
        account.longest_gaps = heapq.nlargest(5, account.longest_gaps + longest)
