"""The rich features, which depend neither on the sample rate nor on which way each axis points.

Every window is first brought to one rate and one choice of signs, so the features that follow
need know about neither. Each group yields (name, values); a name with `{}` stands for one
feature of each channel. Sizes are given as logarithms, since sleep and running are a thousand
times apart. docs/method.md lists the features.
"""

from collections.abc import Iterator
from itertools import chain, combinations, pairwise, permutations

import numpy as np
import scipy  # loads scipy.fft on first use, which keeps `import wristdata` quick
from numpy.lib.stride_tricks import sliding_window_view

from wristdata.features.basic import CHANNELS, with_magnitude

RATE = 20  # Hz; nearly all of the power of human movement lies below half of this
SEGMENT_SECONDS = 5  # spectra are averaged over segments of this length
FRAME_SECONDS = 0.5  # gestures are followed in steps of this length
PASS_HZ = (8.0, 10.0)  # the common low-pass filter fades out between these
POSTURE_HZ = (0.3, 0.7)  # slower than this is posture, faster is movement
BAND_EDGES_HZ = (0.1, 0.7, 1.5, 2.3, 3.1, 4.5, 6.1, 10.0)
PERIOD_SECONDS = (0.25, 2.5)  # from scrubbing to a slow stride
STILL_G = 0.013
NOISE = 1e-5  # g², about (3 mg)²: added to sizes, so a still window's ratios and logs stay tame

Features = Iterator[tuple[str, np.ndarray]]


def rich_block(windows: np.ndarray, sample_rate: float) -> dict[str, np.ndarray]:
    """(n, samples, 3) -> {name: (n,)}."""
    signals = _standard_form(windows, sample_rate)
    centred = _centre(signals)
    posture = _low_pass(signals, RATE, POSTURE_HZ)
    movement = signals - posture
    jerk = np.diff(signals, prepend=signals[..., :1])  # in g for each 1/RATE s
    gravity = _unit(_split(signals[:3], FRAME_SECONDS).mean(axis=-1))
    effort = _log_size(_frame_power(jerk[:3]).sum(axis=0))
    groups = chain(
        _distribution(signals, centred),
        _jerk(jerk),
        _spectrum(centred),
        _rhythm(movement),
        _coupling("posture", _centre(posture[:3])),
        _coupling("movement", movement[:3]),
        _coupling("jerk", jerk[:3]),
        _direction(_unit(posture[:3]), movement[:3], jerk[:3]),
        _bursts(signals, effort),
        _angles(gravity),
        _gestures(gravity, effort),
    )
    features: dict[str, np.ndarray] = {}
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
    _silence_noise(axes)
    axes *= np.where(axes.mean(axis=-1, keepdims=True) < 0, np.float32(-1), np.float32(1))
    return with_magnitude(axes.transpose(1, 2, 0))


def _silence_noise(axes: np.ndarray) -> None:
    """Replace each run of still seconds in one posture by its mean, in place.

    All that moves there is the sensor's noise, which differs between devices and rates. Left in,
    its level becomes a model's cue for sleep.
    """
    seconds = _split(axes, 1)
    mean, centred = seconds.mean(axis=-1), _centre(seconds)
    still = _mean_product(centred, centred).max(axis=0) < STILL_G**2
    goes_on = np.zeros_like(still)
    goes_on[:, 1:] = still[:, 1:] & still[:, :-1] & (np.abs(np.diff(mean)) < STILL_G).all(axis=0)
    starts = np.flatnonzero(~goes_on)
    lengths = np.diff(starts, append=still.size)
    level = np.add.reduceat(mean.reshape(3, -1), starts, axis=1) / lengths
    seconds[:, still] = level.repeat(lengths, axis=1)[:, still.ravel(), None]


def _low_pass(signals: np.ndarray, sample_rate: float, fade: tuple[float, float]) -> np.ndarray:
    """Fade out frequencies between the two in `fade`, and resample to RATE.

    A cosine transform mirrors a window's ends; a Fourier transform would join them, and ring.
    """
    seconds = signals.shape[-1] / sample_rate
    samples = round(seconds * RATE)
    terms = scipy.fft.dct(signals, norm="forward")[..., :samples]
    hertz = np.arange(terms.shape[-1]) / (2 * seconds)
    gain = np.cos(np.interp(hertz, fade, (0, np.pi / 2))) ** 2
    return scipy.fft.idct(terms * gain.astype(np.float32), n=samples, norm="forward")


def _distribution(signals: np.ndarray, centred: np.ndarray) -> Features:
    yield "{}_mean", signals.mean(axis=-1)
    yield "{}_log_std", _log_size(_mean_product(centred, centred))
    percentiles = _percentiles(signals, 1, 10, 25, 50, 75, 90, 99)
    yield from ((f"{{}}_p{p}", values) for p, values in percentiles.items())
    yield "{}_log_iqr", _log_size((percentiles[75] - percentiles[25]) ** 2)
    yield from _shape("{}", centred)


def _shape(prefix: str, centred: np.ndarray) -> Features:
    squares = centred * centred
    variance = squares.mean(axis=-1) + NOISE
    yield f"{prefix}_skew", _mean_product(squares, centred) / variance**1.5
    yield f"{prefix}_log_kurtosis", np.log10(1 + _mean_product(squares, squares) / variance**2)


def _jerk(jerk: np.ndarray) -> Features:
    for p, power in _percentiles(jerk * jerk, 50, 95).items():
        yield f"{{}}_log_jerk_p{p}", _log_size(power)
    yield from _shape("{}_jerk", jerk)
    # Differencing again leaves only the quickest movement: taps, tremor and vibration.
    for p, power in _percentiles(_frame_power(np.diff(jerk)), 10, 50, 90).items():
        yield f"{{}}_log_tremor_p{p}", _log_size(power)


def _spectrum(centred: np.ndarray) -> Features:
    """Welch's method: Hann segments that overlap by half."""
    length = SEGMENT_SECONDS * RATE
    segments = sliding_window_view(centred, length, axis=-1)[..., :: length // 2, :]
    taper = np.hanning(length + 1)[:-1].astype(np.float32)
    scale = np.float32(np.sqrt(2 / (length * np.sum(taper**2))))  # bins then sum to the variance
    terms = scipy.fft.rfft(_centre(segments) * (taper * scale))[..., 1:-1]
    hertz = scipy.fft.rfftfreq(length, 1 / RATE)[1:-1].astype(np.float32)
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
    padded = scipy.fft.next_fast_len(samples + longest, real=True)
    terms = scipy.fft.rfft(movement, padded)
    products = scipy.fft.irfft(terms.real**2 + terms.imag**2, padded)[..., : longest + 1] / samples
    correlation = products / (products[..., :1] + NOISE)
    for lag in (0.1, 0.25, 0.5):
        yield f"{{}}_autocorrelation_{lag:g}s", correlation[..., round(lag * RATE)]
    yield "{}_regularity", correlation[..., shortest:].max(axis=-1)
    yield "{}_period", (shortest + correlation[..., shortest:].argmax(axis=-1)) / RATE


def _coupling(part: str, axes: np.ndarray) -> Features:
    """How the axes (3, n, samples), with means near zero, move together."""
    by_window = axes.transpose(1, 0, 2)
    covariance = by_window @ by_window.mT / axes.shape[-1] + NOISE * np.eye(3)
    variance = covariance.diagonal(axis1=1, axis2=2).T
    total = variance.sum(axis=0)
    yield f"{part}_log_power", np.log10(total)
    yield f"{{}}_{part}_share", variance / total
    for a, b in combinations(range(3), 2):
        correlation = covariance[:, a, b] / np.sqrt(variance[a] * variance[b])
        yield f"{CHANNELS[a]}{CHANNELS[b]}_{part}_correlation", correlation
    least, _, most = np.linalg.eigvalsh(np.nan_to_num(covariance)).T / total
    yield f"{part}_main_axis_share", most
    yield f"{part}_least_axis_share", least


def _direction(down: np.ndarray, movement: np.ndarray, jerk: np.ndarray) -> Features:
    """How much of the movement is up and down, and whether it goes round or to and fro."""
    for part, axes in {"movement": movement, "jerk": jerk}.items():
        vertical = np.einsum("anm,anm->nm", axes, down)
        total = _mean_product(axes, axes).sum(axis=0) + NOISE
        yield f"vertical_{part}_share", _mean_product(vertical, vertical) / total
    size = np.sqrt(_mean_product(movement, movement) + NOISE)
    now, before = movement[..., 1:], movement[..., :-1]
    for a, b in combinations(range(3), 2):
        swept = _mean_product(now[a], before[b]) - _mean_product(before[a], now[b])
        yield f"{CHANNELS[a]}{CHANNELS[b]}_circling", swept / (size[a] * size[b])


def _bursts(signals: np.ndarray, effort: np.ndarray) -> Features:
    """Whether movement is steady or comes and goes."""
    seconds = _centre(_split(signals, 1))
    variance = _mean_product(seconds, seconds)
    for p, values in _percentiles(variance, 10, 50, 90).items():
        yield f"{{}}_1s_log_std_p{p}", _log_size(values)
    yield "{}_1s_log_std_spread", _log_size(variance).std(axis=-1)
    yield "still_share", (variance[:3].max(axis=0) < STILL_G**2).mean(axis=-1)
    for p, values in _percentiles(effort, 5, 25, 50, 75, 95).items():
        yield f"effort_p{p}", values
    yield from _persistence("effort", effort, (0.5, 1, 2, 4))


def _angles(gravity: np.ndarray) -> Features:
    """How far and how fast the wrist turns, from gravity's direction (3, n, frames)."""
    tilt = _percentiles(np.degrees(np.arcsin(gravity.clip(-1, 1))), 5, 95)
    yield "{}_tilt_range", tilt[95] - tilt[5]
    for lag in (1, 4):
        step = round(lag / FRAME_SECONDS)
        chord = np.linalg.norm(gravity[..., step:] - gravity[..., :-step], axis=0)
        turn = np.degrees(2 * np.arcsin((chord / 2).clip(max=1)))
        for p, degrees in _percentiles(turn, 25, 50, 90).items():
            yield f"log_turn_{lag}s_p{p}", np.log10(1 + degrees)
    spin = np.abs(np.cross(gravity[..., 1:], gravity[..., :-1], axis=0)).mean(axis=-1)
    yield "{}_log_spin", np.log10(1 + np.degrees(spin) / FRAME_SECONDS)
    yield from _persistence("{}_tilt", gravity, (1, 2, 4))


def _gestures(gravity: np.ndarray, effort: np.ndarray) -> Features:
    """What the rest of the wrist does while one thing is at its lowest or highest sixth.

    A hand raised with a cup is turned otherwise, and held stiller, than one raised with a fork.
    """
    tracks = dict(zip(CHANNELS, gravity), effort=effort)
    count = effort.shape[-1] // 6
    order = {name: np.argsort(track, axis=-1) for name, track in tracks.items()}
    for extreme, other in permutations(tracks, 2):
        ranked = np.take_along_axis(tracks[other], order[extreme], axis=-1)
        yield f"{other}_at_low_{extreme}", ranked[:, :count].mean(axis=-1)
        yield f"{other}_at_high_{extreme}", ranked[:, -count:].mean(axis=-1)


def _persistence(name: str, frames: np.ndarray, lags: tuple[float, ...]) -> Features:
    """The autocorrelation of a value that is known frame by frame."""
    centred = _centre(frames)
    variance = _mean_product(centred, centred) + NOISE
    for lag in lags:
        step = round(lag / FRAME_SECONDS)
        products = _mean_product(centred[..., step:], centred[..., :-step])
        yield f"{name}_autocorrelation_{lag:g}s", products / variance


def _centre(signals: np.ndarray) -> np.ndarray:
    return signals - signals.mean(axis=-1, keepdims=True)


def _unit(vectors: np.ndarray) -> np.ndarray:
    """(3, ...) scaled to length 1."""
    return vectors / np.sqrt((vectors * vectors).sum(axis=0) + NOISE)


def _log_size(power: np.ndarray) -> np.ndarray:
    """g² -> log10 of g."""
    return np.log10(power + NOISE) / 2


def _mean_product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.vecdot(a, b) / a.shape[-1]


def _frame_power(signals: np.ndarray) -> np.ndarray:
    frames = _split(signals, FRAME_SECONDS)
    return _mean_product(frames, frames)


def _split(signals: np.ndarray, seconds: float) -> np.ndarray:
    """(..., samples) -> a view (..., pieces, samples in a piece)."""
    length = round(seconds * RATE)
    return sliding_window_view(signals, length, axis=-1, writeable=True)[..., ::length, :]


def _percentiles(values: np.ndarray, *percents: int) -> dict[int, np.ndarray]:
    """The nearest ranks along the last axis. One sort is much faster than np.percentile."""
    ranked = np.sort(values, axis=-1)
    return {p: ranked[..., round(p / 100 * (values.shape[-1] - 1))] for p in percents}
