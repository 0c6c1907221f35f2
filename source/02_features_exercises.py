"""## Timing

| Section | Minutes | Exercises |
| --- | --- | --- |
| Eight numbers for a window | 15 | 1 |
| Without loops | 12 | 2 |
| On several cores | 10 | 3 |
| Turning the watch | 16 | 4, question 1 |
| Rhythm | 13 | 5 |
| A feature of your own | 12 | 6 |
| A picture of all the features | 12 | 7, question 2 |

Most wrong answers here reduce along the wrong axis. Have students say aloud which axis should
disappear, and write each shape in a comment.

Exercises 1 to 3 are told apart by what they call and by how often a line runs, never by a clock.
Exercise 6 has no single right answer: any feature with the stated properties earns full marks.
Collect a few on the board, and ask which two activities each should separate. If time is short, set
exercises 3 and 7 as homework.
"""

import numpy as np

from wristlab.checks.declarations import Case, exercise
from wristlab.checks.probes import features as probes

CHANNELS = ("x", "y", "z", "magnitude")
ONE_WINDOW = np.array([[[3.0, 0, 4], [-3, 0, 0]]])
TWO_WINDOWS = np.array([[[0.0, 0, 1], [0, 0, 1]], [[0, 1, 0], [0, -3, 0]]])
READY_MADE_STATISTICS = [
    *(f"numpy._core._methods._{name}" for name in ("mean", "std", "var")),
    *(f"numpy.lib._nanfunctions_impl.nan{name}" for name in ("mean", "std", "var")),
    "numpy.linalg._linalg.norm",
    "numpy.linalg._linalg.vector_norm",
    "pandas.core.nanops.",
    "statistics.",
]


def random_windows(rng, windows, samples):
    posture = rng.normal(0, 0.6, (windows, 1, 3))
    return posture + rng.normal(size=(windows, samples, 3)) * rng.uniform(0.1, 1, (windows, 1, 3))


def columns_are_right(statistic, X):
    """A case that looks at one statistic's four columns, so that each earns its own point."""
    wanted = {name: column for name, column in features_at_once(X).items() if statistic in name}

    def accept(result):
        table = getattr(result, "mapping", result)
        return all(
            np.shape(table[name]) == column.shape and np.allclose(table[name], column, 1e-5, 1e-5)
            for name, column in wanted.items()
        )

    return Case((X,), accept)


def summarise_with_loops(X, ddof=0, root=0.5):
    table = {f"{channel}_{name}": [] for name in ("mean", "std") for channel in CHANNELS}
    for window in X.tolist():
        rows = [(x, y, z, (x * x + y * y + z * z) ** 0.5) for x, y, z in window]
        for channel, values in zip(CHANNELS, zip(*rows)):
            centre = sum(values) / len(values)
            squares = sum((value - centre) ** 2 for value in values)
            table[f"{channel}_mean"].append(centre)
            table[f"{channel}_std"].append((squares / (len(values) - ddof)) ** root)
    return table


@exercise(
    section="Eight numbers for a window",
    examples=[(ONE_WINDOW,), (TWO_WINDOWS,), (np.arange(12.0).reshape(1, 4, 3) % 5,)],
    hidden={
        "the means": lambda rng: columns_are_right("_mean", random_windows(rng, 4, 12)),
        "the standard deviations": lambda rng: columns_are_right("_std", random_windows(rng, 5, 9)),
    },
    forbids=READY_MADE_STATISTICS,
    hints=[
        "Write a small function that takes a list of numbers and returns their mean and deviation.",
        "For each window, make four lists: x, y, z and the magnitude of each sample.",
        "Start with an empty list under each of the eight names, and append once for each window.",
    ],
)
def features_by_loops(X):
    return summarise_with_loops(X)


@features_by_loops.mistake(
    "You divided the squared differences by one less than the number of samples. Divide by the "
    "number itself, as `np.std` does."
)
def divides_by_one_less(X):
    return summarise_with_loops(X, ddof=1)


@features_by_loops.mistake(
    "Your spreads are variances. The standard deviation is the square root of the variance."
)
def gives_variances(X):
    return summarise_with_loops(X, root=1)


@features_by_loops.mistake(
    "You took the magnitude of the three means. Find the magnitude of every sample first, and "
    "then summarise those: the order matters."
)
def magnitude_of_the_means(X):
    table = summarise_with_loops(X)
    for name in ("mean", "std"):
        table[f"magnitude_{name}"] = np.sqrt(sum(np.square(table[f"{a}_{name}"]) for a in "xyz"))
    return table


@features_by_loops.mistake(
    "Your lists hold only the first window. Is `return` indented inside the loop over windows?"
)
def returns_inside_the_loop(X):
    return summarise_with_loops(X[:1])


@features_by_loops.mistake(
    "You called a ready-made mean, deviation or norm. Here, write the arithmetic out yourself: "
    "NumPy's turn comes in the next exercise."
)
def calls_numpy_statistics(X):
    return features_at_once(X)


def summarise_at_once(X, axis=0, ddof=0):
    signals = dict(zip(CHANNELS, [*X.T, np.sqrt(np.einsum("wsa,wsa->sw", X, X))]))
    means = {f"{name}_mean": signal.mean(axis) for name, signal in signals.items()}
    return means | {f"{name}_std": signal.std(axis, ddof=ddof) for name, signal in signals.items()}


@exercise(
    section="Without loops",
    examples=[
        (ONE_WINDOW,),
        (TWO_WINDOWS,),
        (np.tile(ONE_WINDOW, (64, 1, 1)),),
        (np.tile(ONE_WINDOW, (1, 32, 1)),),
    ],
    hidden={
        "the means": lambda rng: columns_are_right("_mean", random_windows(rng, 70, 64)),
        "the standard deviations": lambda rng: columns_are_right(
            "_std", random_windows(rng, 64, 70)
        ),
    },
    draws=2,
    max_repeats=60,
    forbids=[
        "numpy.lib._shape_base_impl.apply_along_axis",
        "numpy.lib._function_base_impl._vectorize_call",
    ],
    hints=[
        "`X[:, :, 0]` is the x of every sample of every window. Its shape is (n, samples).",
        "The magnitudes have that shape too: it is the last axis of `X` that must disappear.",
        "To go from (n, samples) to (n,), name the axis of the samples.",
    ],
)
def features_at_once(X):
    return summarise_at_once(X)


@features_at_once.mistake(
    "You averaged over the windows, leaving one value for each sample. `axis=` names the axis "
    "that disappears, and that should be the samples."
)
def averages_over_windows(X):
    return summarise_at_once(X, axis=1)


@features_at_once.mistake(
    "You have one number for all the windows together. Without `axis=`, NumPy summarises the "
    "whole array."
)
def gives_no_axis(X):
    return summarise_at_once(X, axis=None)


@features_at_once.mistake(
    "Your deviations divide by one less than the number of samples, as pandas does unless told "
    "`ddof=0`. Divide by the number itself."
)
def uses_ddof_one(X):
    return summarise_at_once(X, ddof=1)


@features_at_once.mistake(
    "The values are right, but Python still visits the windows one at a time. A comprehension is "
    "a loop too. Give NumPy the whole array and an `axis=`."
)
def loops_over_windows(X):
    rows = [summarise_at_once(window[None]) for window in X]
    return {name: [row[name][0] for row in rows] for name in rows[0]}


@features_at_once.mistake(
    "Your answer calls the course's own code, or `np.apply_along_axis` or `np.vectorize`, which "
    "are Python loops in disguise. Give `mean` and `std` the whole array and an `axis=`."
)
def loops_in_disguise(X):
    return features_at_once(np.apply_along_axis(np.copy, 1, X))


def numbered(windows):
    return np.arange(10.0, 10 + windows).repeat(3).reshape(windows, 1, 3)


def blocks_to_share(rng, leftover):
    size = int(rng.integers(5, 9))
    return random_windows(rng, size * rng.integers(2, 5) + leftover * rng.integers(1, 4), 4), size


def each_in_parallel(extract, blocks):
    import joblib

    return joblib.Parallel(2, prefer="threads")(map(joblib.delayed(extract), blocks))


@exercise(
    section="On several cores",
    examples=[(numbered(4), 2), (numbered(6), 2), (numbered(4), 3)],
    hidden={
        "equal blocks": lambda rng: blocks_to_share(rng, leftover=False),
        "a shorter last block": lambda rng: blocks_to_share(rng, leftover=True),
    },
    draws=2,
    driver=probes.extract_from_blocks,
    requires="joblib.parallel.__call__",
    hints=[
        "First get it right with a plain list comprehension. `range` takes a step.",
        "A job is `delayed(extract)(block)`. Writing `extract(block)` does the work on the spot.",
        "`Parallel` returns a list with one array for each job. `np.concatenate` joins them.",
    ],
)
def features_in_parallel(X, extract, block_size):
    return np.vstack(each_in_parallel(extract, np.split(X, range(block_size, len(X), block_size))))


@features_in_parallel.mistake(
    "Your blocks are worked on one after another. Hand them to joblib's `Parallel` as jobs."
)
def never_calls_joblib(X, extract, block_size):
    return np.vstack([extract(X[i : i + block_size]) for i in range(0, len(X), block_size)])


@features_in_parallel.mistake(
    "You returned joblib's list, with one array for each block. Join them into one table."
)
def returns_the_pieces(X, extract, block_size):
    return each_in_parallel(extract, np.split(X, range(block_size, len(X), block_size)))


@features_in_parallel.mistake(
    "You lost the windows at the end. When they do not fill a block, they make a shorter one."
)
def drops_the_last_block(X, extract, block_size):
    return features_in_parallel(X[: len(X) - len(X) % block_size], extract, block_size)


@features_in_parallel.mistake(
    "You made `block_size` blocks. It is the number of windows in a block, whereas "
    "`np.array_split` takes the number of blocks."
)
def takes_size_for_count(X, extract, block_size):
    return np.vstack(each_in_parallel(extract, np.array_split(X, block_size)))


def tilted_window(rng, mean_length):
    window = rng.normal(0, 0.3, (rng.integers(10, 40), 3))
    up = rng.normal(size=3)
    return (window - window.mean(axis=0) + mean_length * up / np.linalg.norm(up),)


@exercise(
    section="Turning the watch",
    examples=[
        (np.array([[0.5, 0.3, 0], [1.5, -0.3, 0]]),),
        (np.array([[0, 0.6, 0], [0, 0, 0.8]]),),
        (np.array([[0, 0, -1], [0.4, 0, -0.5], [-0.4, 0, -2], [0, 0, -1.5]]),),
    ],
    hidden={
        "a mean of exactly 1 g": lambda rng: tilted_window(rng, 1),
        "a mean of any length": lambda rng: tilted_window(rng, rng.uniform(0.4, 1.6)),
    },
    hints=[
        "The mean of the samples has shape (3,). Divide it by its magnitude to get a direction.",
        "`window @ direction` takes the dot product of every sample with that direction.",
    ],
)
def vertical_signal(window):
    total = sum(window)
    return [np.dot(sample, total) / np.dot(total, total) ** 0.5 for sample in window]


@vertical_signal.mistake(
    "You took the z axis. That is fixed to the watch, and is vertical only when the face is level. "
    "Find the vertical from the window's mean."
)
def takes_z(window):
    return window[:, 2]


@vertical_signal.mistake(
    "The mean points the right way, but its length is not 1, so it stretches your result. Scale "
    "it to length 1 first."
)
def keeps_the_length(window):
    return window @ window.mean(axis=0)


@vertical_signal.mistake(
    "You divided the mean by `len`, its number of entries. An arrow's length is its magnitude."
)
def divides_by_len(window):
    return window @ window.mean(axis=0) / 3


@vertical_signal.mistake(
    "These are the magnitudes, which include sideways movement. Use one direction for the whole "
    "window, and keep only the part of each sample that lies along it."
)
def gives_magnitudes(window):
    return np.linalg.norm(window, axis=1)


@vertical_signal.mistake(
    "You multiplied each axis by its share of the direction, but did not add up the three "
    "products. Each sample should end as one number."
)
def does_not_add_up(window):
    return window * window.mean(axis=0) / np.linalg.norm(window.mean(axis=0))


def gait(rng, rate, seconds, distraction):
    """Steps at a frequency that the spectrum holds exactly, with other rhythms on either side."""
    time = np.arange(rate * seconds) / rate
    steps = rng.integers(1.5 * seconds, 2.3 * seconds) / seconds
    rhythms = [(steps, 0.3), (rng.integers(5, 9) / 10, distraction), (2 * steps, distraction)]
    signal = sum(size * np.sin(2 * np.pi * (f * time + rng.random())) for f, size in rhythms)
    return 1 + signal + rng.normal(0, 0.01, len(time)), rate, 1.2, 2.7


def unusual_gait(rng):
    """An odd number of samples, or steps at an end of the band, which powers of 2 keep exact."""
    if rng.random() < 0.3:
        return gait(rng, 25, 11, 0.05)
    signal, rate, low, high = gait(rng, int(rng.choice([32, 64])), int(rng.choice([8, 16])), 0.05)
    steps = cadence(signal, rate, low, high) / 60
    return (signal, rate, steps, high) if rng.random() < 0.5 else (signal, rate, low, steps)


@exercise(
    section="Rhythm",
    examples=[
        (np.array([1.0, 2, 1, 0, 1, 2, 1, 0]), 8, 0.5, 3.5),
        (np.array([4.0, 1, 0, 1, 2, 1, 0, 1] * 2), 8, 2.5, 3.5),
        (np.array([2.0, 1, 0, 1] * 3), 6, 0.8, 2.8),
        (np.array([0.0, 1, 2, 1] * 2), 8, 0.5, 2.0),
        (np.array([0.0, 1, 2, 1] * 2), 8, 2.0, 4.0),
    ],
    hidden={
        "30 seconds at 20 Hz": lambda rng: gait(rng, 20, 30, 0.05),
        "other rates, lengths and bands": unusual_gait,
        "stronger rhythms outside the band": lambda rng: gait(rng, 20, 30, 0.6),
    },
    draws=10,
    hints=[
        "`np.fft.rfftfreq` wants the time between samples, not the rate.",
        "Make a mask for the band, and apply it to the frequencies and the strengths alike.",
        "`argmax` gives a position. Look that position up to get hertz, then convert.",
    ],
)
def cadence(signal, sample_rate, low, high):
    seconds = len(signal) / sample_rate
    strength = np.abs(np.fft.fft(signal))
    cycles = [k for k in range(len(signal) // 2 + 1) if low <= k / seconds <= high]
    return max(cycles, key=lambda k: strength[k]) / seconds * 60


@cadence.mistake("That is the frequency in hertz: steps a second. Cadence is steps a minute.")
def gives_hertz(signal, sample_rate, low, high):
    return cadence(signal, sample_rate, low, high) / 60


@cadence.mistake(
    "You found the strongest rhythm of all. Look only between `low` and `high`, or the swing of "
    "the arm will pass for the steps."
)
def ignores_the_band(signal, sample_rate, low, high):
    return cadence(signal, sample_rate, 1e-9, sample_rate)


@cadence.mistake("You missed a rhythm that lies exactly at an end of the band. Include both ends.")
def excludes_the_ends(signal, sample_rate, low, high):
    return cadence(signal, sample_rate, low + 1e-9, high - 1e-9)


@cadence.mistake(
    "You compared the complex numbers themselves, so the winner depends on where each wave "
    "starts. A wave's strength is the number's size, from `np.abs`."
)
def forgets_the_size(signal, sample_rate, low, high):
    hertz = np.fft.rfftfreq(len(signal), 1 / sample_rate)
    band = (hertz >= low) & (hertz <= high)
    return 60 * hertz[band][np.fft.rfft(signal)[band].argmax()]


@cadence.mistake(
    "Your frequencies are those of the lesson's signal, which had 4 samples a second. Work out "
    "`d` from `sample_rate`."
)
def copies_the_rate(signal, sample_rate, low, high):
    return cadence(signal, 4, low, high)


@cadence.mistake(
    "You found the peak's position within the band, then looked it up among all the frequencies. "
    "Cut both arrays down in the same way."
)
def mixes_positions(signal, sample_rate, low, high):
    hertz = np.fft.rfftfreq(len(signal), 1 / sample_rate)
    return 60 * hertz[np.abs(np.fft.rfft(signal))[(hertz >= low) & (hertz <= high)].argmax()]


@cadence.mistake(
    "You took the peak's position for its frequency. The position counts cycles in the whole "
    "signal, which is hertz only if the signal lasts one second."
)
def takes_position_for_hertz(signal, sample_rate, low, high):
    return cadence(signal, sample_rate, low, high) * len(signal) / sample_rate


UNSEEN_TRIAL = (50, 7219)


def having(*properties):
    def accept(values):
        found = probes.feature_properties(values)
        return all(found[name] for name in properties)

    return lambda rng: Case(UNSEEN_TRIAL, accept)


@exercise(
    section="A feature of your own",
    examples=[(20, 1), (40, 2)],
    hidden={
        "notices the order": having(probes.NOTICES_ORDER),
        "also survives turning": having(probes.NOTICES_ORDER, probes.SURVIVES_TURNING),
        "also copes with stillness": having(
            probes.NOTICES_ORDER, probes.SURVIVES_TURNING, probes.COPES_WITH_STILLNESS
        ),
    },
    draws=1,
    driver=probes.try_feature,
    measure=probes.feature_properties,
    hints=[
        "Whatever you compute from the magnitudes alone survives turning.",
        "To notice order, compare each sample with the next, or with the one a second later.",
        "If you divide by a spread or a total, decide what to return when it is 0.",
    ],
)
def my_feature(window, sample_rate):
    above = np.linalg.norm(window, axis=1) > 1.05
    return np.count_nonzero(above[1:] & ~above[:-1]) * sample_rate / len(window)


@my_feature.mistake(
    "Your feature changes when the watch is turned, so it depends on the watch's own axes. Build "
    "it from lengths or angles, which turning leaves alone."
)
def uses_one_axis(window, sample_rate):
    return np.abs(np.diff(window[:, 0])).mean()


@my_feature.mistake(
    "Your feature is the same when the samples are shuffled, as a mean, a maximum or a percentile "
    "is. It needs to use which sample follows which."
)
def ignores_order(window, sample_rate):
    return np.ptp(np.linalg.norm(window, axis=1))


@my_feature.mistake(
    "Your feature ignores the order of the samples, and changes when the watch is turned. If you "
    "used `np.diff` or `rfft` on the window, note that they work across x, y and z unless you "
    "name an axis. Try them on the magnitudes."
)
def works_across_the_axes(window, sample_rate):
    return np.diff(window).std()


@my_feature.mistake(
    "For a watch that lies perfectly still, your feature gives NaN, infinity or an error. Try it "
    "on `np.tile([0.0, 0.0, 1.0], (600, 1))`, and look for a division by 0 or an empty array."
)
def divides_by_no_spread(window, sample_rate):
    lengths = np.linalg.norm(window, axis=1)
    with np.errstate(invalid="ignore"):
        return np.corrcoef(lengths[1:], lengths[:-1])[0, 1]


@my_feature.mistake(
    "Your function does not return one finite number for a window. Check that it ends with "
    "`return`, and if you have a value for each sample or each axis, summarise them."
)
def returns_an_array(window, sample_rate):
    return np.diff(np.linalg.norm(window, axis=1))


@my_feature.mistake(
    "Your feature has the same value for every window, from near rest to running, so a classifier "
    "could learn nothing from it. Check any threshold, and remember gravity's 1 g."
)
def never_varies(window, sample_rate):
    return np.abs(np.fft.rfft(np.linalg.norm(window, axis=1))).argmax()


def shares_of_variance(features):
    variances = np.linalg.svd(features - features.mean(axis=0), compute_uv=False) ** 2
    return variances / variances.sum()


def related_features(rng, rescale):
    """A table, and a share midway between two running totals, so that rounding cannot matter."""
    features = rng.normal(size=(60, 9)) @ rng.normal(size=(9, 9))
    features = (features - features.mean(axis=0)) / features.std(axis=0)
    totals, below = shares_of_variance(features).cumsum(), rng.integers(0, 5)
    if rescale:
        features = features * 10 ** rng.uniform(-2, 2, 9) + rng.normal(0, 5, 9)
    return features, float(totals[below : below + 2].mean())


TWINS = np.array([[1.0, 1, 1], [1, 1, -1], [-1, -1, 1], [-1, -1, -1]])
UNRELATED = np.array([[1.0, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])


@exercise(
    section="A picture of all the features",
    examples=[(TWINS, 0.6), (TWINS, 0.9), (UNRELATED * [1000, 1, 1], 0.9)],
    hidden={
        "columns on one scale": lambda rng: related_features(rng, rescale=False),
        "columns in different units": lambda rng: related_features(rng, rescale=True),
    },
    hints=[
        "`PCA()` with no arguments keeps every component.",
        "`np.cumsum` turns each component's share into a running total.",
        "Position 0 of the running total stands for one component.",
    ],
)
def components_needed(features, share):
    variances = np.linalg.eigvalsh(np.corrcoef(features.T))[::-1]
    return next(k for k in range(1, 99) if variances[:k].sum() >= share * len(variances))


@components_needed.mistake(
    "You did not standardise the columns, so the one with the largest numbers takes over the "
    "first component."
)
def skips_standardising(features, share):
    return np.count_nonzero(shares_of_variance(features).cumsum() < share) + 1


@components_needed.mistake(
    "You are one short. That is the position of the last component needed, and positions start "
    "from 0."
)
def gives_a_position(features, share):
    return components_needed(features, share) - 1


@components_needed.mistake(
    "Compare `share` with the running total of `explained_variance_ratio_`. Did you use each "
    "component's own share, or `explained_variance_`, which holds no shares?"
)
def no_running_total(features, share):
    return np.argmax(shares_of_variance(features / features.std(axis=0)) >= share) + 1


@components_needed.mistake(
    "You counted the running totals that reach `share`. We want the place of the first that does."
)
def counts_totals_that_reach(features, share):
    return features.shape[1] + 1 - components_needed(features, share)
