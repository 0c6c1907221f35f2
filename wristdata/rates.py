"""Find a recording's sample rate, and move samples to an even grid or another rate."""

import numpy as np

from wristdata.samples import SECOND

ROWS_FOR_RATE = 10_000


def find_rate(time: np.ndarray, source: str) -> float:
    """Nanoseconds in order (n,) -> the nominal rate in Hz: 100 for a clock that runs at 99.9."""
    steps = np.diff(time[:ROWS_FOR_RATE]) / SECOND
    if not len(steps):
        raise ValueError(f"{source} has only one sample.")
    if (steps == 0).mean() > 0.4 and len(steps) > 4 or not steps.any():
        raise ValueError(
            f"{source}: many rows share their time with the row before. Export the recording again "
            "with fractions of a second: a spreadsheet drops them when it saves."
        )
    steps = steps[steps > 0]
    usual = np.quantile(steps, 0.5, method="lower")
    # A mean, because times rounded to the millisecond make 80 Hz alternate between 12 and 13 ms.
    regular = steps[np.abs(steps - usual) < 0.5 * usual]
    if len(regular) < 0.8 * len(steps):  # samples that arrive in bursts, as on a phone
        regular = steps[steps < max(0.5, 2.5 * usual)]
    rate = 1 / regular.mean()
    if rate < 0.99:
        raise ValueError(
            f"{source} has one row every {1 / rate:.3g} s. These look like summaries of epochs: "
            "export the raw samples."
        )
    return float(round(rate) if abs(rate - round(rate)) < 0.006 * rate else round(rate, 1))


def even_out(time: np.ndarray, xyz: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Samples (3, n) taken at `time` (n,) -> (3, m) at the times in `grid` (m,).

    Cubic, since straight lines between samples would damp the quick movements that features
    measure. The curve runs over sample numbers, where an uneven step cannot make it overshoot.
    """
    position = np.interp(grid, time, np.arange(len(time)))
    row = position.astype(np.intp)
    u = (position - row).astype(np.float32)
    padded = np.concatenate([xyz[:, :1], xyz, xyz[:, -1:], xyz[:, -1:]], axis=1)
    before, start, end, after = (padded.take(row + i, axis=1) for i in range(4))
    bend = (1 - u) * (2 * start - before - end) + u * (2 * end - start - after)
    return start + u * (end - start + (1 - u) / 2 * bend)  # Catmull-Rom


def resample(X: np.ndarray, size: int) -> np.ndarray:
    """Windows (n, samples, 3) -> (n, size, 3), filtering out what the new rate cannot hold."""
    if X.shape[1] == size:
        return X
    from scipy.signal import resample_poly  # slow to import, and seldom needed

    # The filter's gain ripples slightly, which would turn steady gravity into a tremor.
    axes = np.ascontiguousarray(X.transpose(0, 2, 1))
    mean = axes.mean(axis=2, keepdims=True)
    moved = resample_poly(axes - mean, size, X.shape[1], axis=2, padtype="symmetric") + mean
    return np.ascontiguousarray(moved.transpose(0, 2, 1), dtype=np.float32)
