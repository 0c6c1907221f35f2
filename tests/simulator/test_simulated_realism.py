"""The simulator against the published facts of CAPTURE-24, and against physics."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from imblearn.ensemble import BalancedRandomForestClassifier
from scipy.signal import periodogram, resample_poly
from sklearn.metrics import f1_score

from wristdata.features import basic_features
from wristdata.simulator import annotation_dictionary, simulate_recording, simulate_windows


@pytest.fixture(scope="module")
def diaries():
    """Each default person's annotated label, second by second."""
    labels = annotation_dictionary().set_index("annotation")["label:Willetts2018"]
    return [
        pd.concat(simulate_recording(number, sample_rate=1))["annotation"].map(labels)
        for number in range(1, 16)
    ]


@pytest.fixture(scope="module")
def morning():
    X, y, _, _ = simulate_windows(4, hours=4)
    return SimpleNamespace(X=X, y=y, magnitude=np.linalg.norm(X, axis=2))


@pytest.mark.parametrize("seed", [0, 1])
def test_it_is_about_as_hard_as_the_real_thing(seed):
    X, y, _, pid = simulate_windows(15, seed=seed)
    features, y = basic_features(X), y.astype(str)

    def predict(train):
        forest = BalancedRandomForestClassifier(30, random_state=0)
        return y[~train], forest.fit(features[train], y[train]).predict(features[~train])

    true, predicted = predict(pid <= "P010")
    f1 = pd.Series(f1_score(true, predicted, average=None), np.unique(y))
    assert 0.55 <= f1.mean() <= 0.70
    assert f1["sleep"] == f1.max() > 0.8
    assert f1[["mixed", "walking", "vehicle"]].max() < 0.65
    wrong = true != predicted
    assert wrong[1:][wrong[:-1]].mean() > 1.7 * wrong.mean(), "errors come in runs"
    by_window = predict(np.random.default_rng(0).random(len(y)) < 2 / 3)
    assert f1_score(*by_window, average="macro") > f1.mean() + 0.03, "people differ"


def test_a_third_is_unannotated_with_a_gap_at_almost_every_change(diaries):
    assert 0.30 < pd.concat(diaries).isna().mean() < 0.38
    changes = abrupt = 0
    for diary in diaries:
        annotated = diary.dropna()
        changed = annotated.to_numpy()[1:] != annotated.to_numpy()[:-1]
        changes += changed.sum()
        abrupt += (np.diff(annotated.index)[changed] < np.timedelta64(60, "s")).sum()
    assert 0 < abrupt < 0.05 * changes


def test_cycling_is_rare_but_on_both_sides_of_the_split(diaries):
    cycles = np.array([(diary == "bicycling").any() for diary in diaries])
    assert 0 < cycles[:10].sum() < 10 and 0 < cycles[10:].sum() < 5
    assert (pd.concat(diaries) == "bicycling").mean() < 0.03


def test_people_sleep_at_night(diaries):
    labels = pd.concat(diaries).dropna()
    assert (labels.between_time("02:00", "05:00") == "sleep").mean() > 0.98
    assert (labels.between_time("10:00", "16:00") == "sleep").mean() < 0.02


def test_a_few_recordings_have_one_long_gap(diaries):
    steps = np.concatenate([np.diff(diary.index) / np.timedelta64(1, "s") for diary in diaries])
    gaps = steps[steps != 1] / 3600
    assert len(gaps) == 2 and gaps.min() >= 1 and gaps.max() <= 3.9


def test_bouts_are_short_and_long(morning):
    lengths = np.diff(np.flatnonzero(morning.y[1:] != morning.y[:-1]))
    assert (lengths <= 3).mean() > 0.05 and lengths.max() > 60


def test_a_still_wrist_reads_gravity_in_steps_of_a_64th(morning):
    assert np.median(morning.magnitude[morning.y == "sleep"]) == pytest.approx(1, abs=0.02)
    np.testing.assert_allclose(np.diff(np.unique(morning.X[:100, :, 0])).min(), 1 / 64, rtol=0.02)


@pytest.mark.parametrize("label, turns", [("walking", 0.9), ("bicycling", 1.15)])
def test_spectra_peak_once_a_stride_or_pedal_turn_or_once_for_each_foot(morning, label, turns):
    hertz, power = periodogram(morning.magnitude[morning.y == label], fs=20)
    peaks = hertz[power.argmax(axis=1), None]
    assert np.isclose(peaks, [turns, 2 * turns], rtol=0.15).any(axis=1).mean() > 0.6


def test_another_rate_samples_the_same_movement():
    slow, fast = (simulate_windows(1, hours=2, sample_rate=r)[0].reshape(-1, 3) for r in (50, 100))
    difference = resample_poly(fast, 1, 2, axis=0) - slow
    assert difference.std() < 0.012 < np.diff(slow, axis=0).std()


def test_a_watch_on_a_table_is_still_and_unannotated():
    data = pd.concat(simulate_recording(hours=3, sample_rate=5, off_wrist=[(2, 3)]))
    worn, table = data[-36000:-18000], data[-18000:]
    assert table[list("xyz")].std().max() < 0.01 < worn[list("xyz")].std().min()
    assert table["annotation"].isna().all()
