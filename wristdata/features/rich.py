"""The rich features, which depend neither on the sample rate nor on which way each axis points.

Every window is first brought to one rate and one choice of signs, so the features that follow
need know about neither. Each group yields (name, values); a name with `{}` stands for one
feature of each channel. docs/method.md lists them.
"""

from collections.abc import Iterator
from itertools import chain, combinations, pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from wristdata.features.basic import CHANNELS, with_magnitude

RATE = 20  # Hz; nearly all of the power of human movement lies below half of this
SEGMENT_SECONDS = 5  # spectra are averaged over segments of this length
PASS_HZ = (8.0, 10.0)  # the common low-pass filter fades out between these
POSTURE_HZ = (0.3, 0.7)  # slower than this is posture, faster is movement
BAND_EDGES_HZ = (0.1, 0.7, 1.5, 2.3, 3.1, 4.5, 6.1, 10.0)
LAGS_SECONDS = (0.1, 0.25, 0.5)
PERIOD_SECONDS = (0.25, 2.5)  # from scrubbing to a slow stride
STILL_G = 0.013
NOISE = 1e-5  # g², about (3 mg)²: added to denominators, so a still window's ratios fade to zero

Features = Iterator[tuple[str, np.ndarray]]


def rich_block(windows: np.ndarray, sample_rate: float) -> dict[str, np.ndarray]:
    """(n, samples, 3) -> {name: (n,)}."""
    signals = _standard_form(windows, sample_rate)
    centred = _centre(signals)
    posture = _low_pass(signals, RATE, POSTURE_HZ)
    movement = signals - posture
    jerk = np.diff(signals) * RATE
    groups = chain(
        _distribution(signals, centred),
        _jerk(jerk),
        _spectrum(centred),
        _rhythm(movement),
        _coupling("posture", _centre(posture[:3])),
        _coupling("movement", movement[:3]),
        _coupling("jerk", jerk[:3] / RATE),
        _bursts(signals),
        _angles(signals[:3]),
    )
    features = {}
    for name, values in groups:
        if "{}" in name:
            features.update(zip(map(name.format, CHANNELS), values))
        else:
            features[name] = values
    return features


def _standard_form(windows: np.ndarray, sample_rate: float) -> np.ndarray:
    """(4, n, samples at RATE): x, y, z, each turned so that its mean is positive, and magnitude.

    Wearing the watch the other way round, or on the other wrist, only changes the axes' signs.
    """
    axes = np.ascontiguousarray(windows.transpose(2, 0, 1), dtype=np.float32)
    axes = _low_pass(axes, sample_rate, PASS_HZ)
    axes *= np.where(axes.mean(axis=-1, keepdims=True) < 0, np.float32(-1), np.float32(1))
    return with_magnitude(axes.transpose(1, 2, 0))


def _low_pass(signals: np.ndarray, sample_rate: float, fade: tuple[float, float]) -> np.ndarray:
    """Fade out frequencies between the two in `fade`, and resample to RATE.

    A cosine transform mirrors a window's ends; a Fourier transform would join them, and ring.
    """
    seconds = signals.shape[-1] / sample_rate
    samples = round(seconds * RATE)
    terms = fft.dct(signals, norm="forward")[..., :samples]
    hertz = np.arange(terms.shape[-1]) / (2 * seconds)
    gain = np.cos(np.interp(hertz, fade, (0, np.pi / 2))) ** 2
    return fft.idct(terms * gain.astype(np.float32), n=samples, norm="forward")


def _distribution(signals: np.ndarray, centred: np.ndarray) -> Features:
    squares = centred * centred
    variance = squares.mean(axis=-1)
    yield "{}_mean", signals.mean(axis=-1)
    yield "{}_std", np.sqrt(variance)
    percentiles = _percentiles(signals, 1, 10, 25, 50, 75, 90, 99)
    yield from ((f"{{}}_p{p}", values) for p, values in percentiles.items())
    yield "{}_iqr", percentiles[75] - percentiles[25]
    yield "{}_skew", _mean_product(squares, centred) / (variance + NOISE) ** 1.5
    yield "{}_kurtosis", _mean_product(squares, squares) / (variance + NOISE) ** 2


def _jerk(jerk: np.ndarray) -> Features:
    squares = jerk * jerk
    power = squares.mean(axis=-1) + NOISE * RATE**2
    yield from ((f"{{}}_jerk_p{p}", v) for p, v in _percentiles(np.abs(jerk), 50, 95).items())
    yield "{}_jerk_skew", _mean_product(squares, jerk) / power**1.5
    yield "{}_jerk_kurtosis", _mean_product(squares, squares) / power**2


def _spectrum(centred: np.ndarray) -> Features:
    """Welch's method: Hann segments that overlap by half."""
    length = SEGMENT_SECONDS * RATE
    segments = sliding_window_view(centred, length, axis=-1)[..., :: length // 2, :]
    taper = np.hanning(length + 1)[:-1].astype(np.float32)
    scale = np.float32(np.sqrt(2 / (length * np.sum(taper**2))))  # bins then sum to the variance
    terms = fft.rfft(_centre(segments) * (taper * scale))[..., 1:-1]
    hertz = fft.rfftfreq(length, 1 / RATE)[1:-1].astype(np.float32)
    power = (terms.real**2 + terms.imag**2).mean(axis=-2) + NOISE / len(hertz)
    share = power / power.sum(axis=-1, keepdims=True)
    for low, high in pairwise(BAND_EDGES_HZ):
        band = slice(*np.searchsorted(hertz, (low, high)))
        yield f"{{}}_log_power_{low:g}-{high:g}Hz", np.log10(power[..., band].sum(axis=-1))
        yield f"{{}}_power_share_{low:g}-{high:g}Hz", share[..., band].sum(axis=-1)
    yield "{}_spectral_entropy", -np.vecdot(share, np.log(share)) / np.log(len(hertz))
    yield "{}_mean_frequency", share @ hertz
    rhythmic = hertz > POSTURE_HZ[1]
    yield "{}_peak_frequency", hertz[rhythmic][share[..., rhythmic].argmax(axis=-1)]
    yield "{}_peak_share", share[..., rhythmic].max(axis=-1)


def _rhythm(movement: np.ndarray) -> Features:
    samples = movement.shape[-1]
    shortest, longest = (round(seconds * RATE) for seconds in PERIOD_SECONDS)
    padded = fft.next_fast_len(samples + longest, real=True)
    terms = fft.rfft(movement, padded)
    products = fft.irfft(terms.real**2 + terms.imag**2, padded)[..., : longest + 1] / samples
    correlation = products / (products[..., :1] + NOISE)
    for lag in LAGS_SECONDS:
        yield f"{{}}_autocorrelation_{lag:g}s", correlation[..., round(lag * RATE)]
    yield "{}_regularity", correlation[..., shortest:].max(axis=-1)
    yield "{}_period", (shortest + correlation[..., shortest:].argmax(axis=-1)) / RATE


def _coupling(part: str, axes: np.ndarray) -> Features:
    """How the axes (3, n, samples), with means near zero, move together."""
    variance = _mean_product(axes, axes) + NOISE
    yield f"{{}}_{part}_share", variance / variance.sum(axis=0)
    for a, b in combinations(range(3), 2):
        correlation = _mean_product(axes[a], axes[b]) / np.sqrt(variance[a] * variance[b])
        yield f"{CHANNELS[a]}{CHANNELS[b]}_{part}_correlation", correlation


def _bursts(signals: np.ndarray) -> Features:
    """Whether movement is steady or comes and goes, from the spread within each second."""
    seconds = _centre(_split(signals, 1))
    spread = np.sqrt(_mean_product(seconds, seconds))
    yield from ((f"{{}}_1s_std_p{p}", v) for p, v in _percentiles(spread, 10, 50, 90).items())
    yield "{}_1s_std_variation", spread.std(axis=-1) / (spread.mean(axis=-1) + NOISE**0.5)
    yield "still_share", (spread[:3].max(axis=0) < STILL_G).mean(axis=-1)


def _angles(axes: np.ndarray) -> Features:
    """Where gravity points, second by second, in degrees."""
    gravity = _split(axes, 1).mean(axis=-1)
    gravity /= np.sqrt((gravity**2).sum(axis=0) + NOISE)
    tilt = _percentiles(np.degrees(np.arcsin(gravity.clip(-1, 1))), 5, 95)
    yield "{}_tilt_range", tilt[95] - tilt[5]
    for lag in (1, SEGMENT_SECONDS - 1):
        chord = np.linalg.norm(gravity[..., lag:] - gravity[..., :-lag], axis=0)
        turn = np.degrees(2 * np.arcsin((chord / 2).clip(max=1)))
        yield from ((f"turn_{lag}s_p{p}", v) for p, v in _percentiles(turn, 25, 50, 90).items())


def _centre(signals: np.ndarray) -> np.ndarray:
    return signals - signals.mean(axis=-1, keepdims=True)


def _mean_product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.vecdot(a, b) / a.shape[-1]


def _split(signals: np.ndarray, seconds: int) -> np.ndarray:
    """(..., samples) -> (..., pieces, samples in a piece)."""
    return sliding_window_view(signals, seconds * RATE, axis=-1)[..., :: seconds * RATE, :]


def _percentiles(values: np.ndarray, *percents: int) -> dict[int, np.ndarray]:
    """The nearest ranks along the last axis. One sort is much faster than np.percentile."""
    ranked = np.sort(values, axis=-1)
    return {p: ranked[..., round(p / 100 * (values.shape[-1] - 1))] for p in percents}
