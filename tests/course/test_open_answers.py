"""Exercises of the chapter on features that many different answers must pass."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib import Parallel, delayed
from scipy import signal

from wristlab.checks import Checker
from wristlab.checks.declarations import load_exercises
from wristlab.checks.running import answer_request

ROOT = Path(__file__).parents[2]


def marks(name, answer):
    """The hidden test's share of the marks, which the visible check must have foretold."""
    exercise = load_exercises(ROOT / "source", "02_features")[name]
    fraction = exercise.mark(answer_request(answer, exercise.hidden_request())).fraction
    verdict = Checker(ROOT / "release" / "02_features").verdict(name, answer)
    assert (verdict.status == "right") == (fraction == 1)
    return fraction


def lengths(window):
    return np.linalg.norm(window, axis=1)


def peak_hertz(window, rate):
    hertz, power = signal.welch(lengths(window), rate, nperseg=5 * rate)
    return hertz[power.argmax()]


def likeness_a_second_later(window, rate):
    centred = lengths(window) - lengths(window).mean()
    return centred[rate:] @ centred[:-rate] / (centred @ centred + 1e-12)


def longest_pause(window, rate):
    moving = np.flatnonzero(np.r_[True, np.abs(lengths(window) - 1) > 0.05, True])
    return np.diff(moving).max() / rate


def mean_turn(window, rate):
    directions = window / lengths(window)[:, None]
    return np.arccos((directions[1:] * directions[:-1]).sum(axis=1).clip(-1, 1)).mean()


def centres_its_input(window, rate):
    window -= window.mean(axis=0)
    return (np.abs(np.fft.rfft(window, axis=0)[30:90]) ** 2).sum()


VALID_FEATURES = {
    "peak frequency": peak_hertz,
    "autocorrelation": likeness_a_second_later,
    "longest pause": longest_pause,
    "angles alone": mean_turn,
    "changes its input": centres_its_input,
    "yes or no": lambda w, rate: peak_hertz(w, rate) > 4,
    "hard jolts": lambda w, rate: len(signal.find_peaks(lengths(w), height=3)[0]),
    "crossings": lambda w, rate: np.diff(lengths(w) > np.median(lengths(w))).sum(),
    "change of posture": lambda w, rate: np.linalg.norm(w[:rate].mean(0) - w[-rate:].mean(0)),
    "uneven seconds": lambda w, rate: lengths(w).reshape(-1, rate).std(axis=1).std(),
    "tiny float32": lambda w, rate: 1e-9 * np.diff(lengths(w.astype("float32"))).std(),
}


@pytest.mark.parametrize("name", VALID_FEATURES)
def test_any_valid_feature_earns_full_marks(name):
    assert marks("my_feature", VALID_FEATURES[name]) == 1


@pytest.mark.parametrize(
    ("feature", "points"),
    [
        (lambda w, rate: lengths(w).std(), 0),
        (lambda w, rate: lengths(w.astype("float32")).mean(), 0),
        (lambda w, rate: np.nan, 0),
        (lambda w, rate: np.abs(np.diff(w, axis=0)).sum(), 1),
        (lambda w, rate: 1 / float(np.diff(lengths(w)).std()), 2),
    ],
)
def test_a_feature_earns_only_the_properties_that_it_has(feature, points):
    assert marks("my_feature", feature) == pytest.approx(points / 3)


def test_a_frame_with_a_short_loop_counts_as_vectorised():
    def answer(X):
        signals = np.dstack([X, np.sqrt((X**2).sum(axis=2))]).astype("float32")
        return pd.DataFrame(
            {
                f"{channel}_{statistic}": getattr(signals[..., i], statistic)(axis=1)
                for i, channel in enumerate(["x", "y", "z", "magnitude"])
                for statistic in ["std", "mean"]
            }
        )

    assert marks("features_at_once", answer) == 1
    assert marks("features_by_loops", answer) == 0


@pytest.mark.parametrize(
    "options", [{}, {"n_jobs": -1, "prefer": "processes"}, {"n_jobs": 2, "return_as": "generator"}]
)
def test_joblib_may_be_set_up_in_any_way(options):
    def answer(X, extract, block_size):
        starts = range(0, len(X), block_size)
        jobs = (delayed(extract)(X[start : start + block_size]) for start in starts)
        return np.vstack(list(Parallel(**options)(jobs)))

    assert marks("features_in_parallel", answer) == 1
