import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from wristdata.features import BASIC_NAMES, basic_features, extract_features, feature_names


def rich(X, rate):
    return pd.DataFrame(extract_features(X, rate, "rich"), columns=feature_names("rich"))


def movements(rate, count=40, seconds=30):
    """The same continuous movements, a rhythm over irregular swaying, sampled at `rate`."""
    rng = np.random.default_rng(0)
    t = np.arange(round(seconds * rate)) / rate
    hertz = rng.uniform(0.05, 7, (count, 3, 30, 1))
    hertz[:, :, :2] = rng.uniform(0.8, 2, (count, 1, 1, 1)) * [[1], [2]]
    size = rng.uniform(0, 0.03, hertz.shape) * rng.uniform(0.2, 3, (count, 3, 1, 1))
    size[:, :, :2] *= 8
    waves = size * np.sin(2 * np.pi * (hertz * t + rng.random(hertz.shape)))
    gravity = rng.normal(size=(count, 1, 3))
    return waves.sum(axis=2).transpose(0, 2, 1) + gravity / np.linalg.norm(
        gravity, axis=2, keepdims=True
    )


@pytest.mark.parametrize("spread", [0.5, 0.001])
def test_basic_features_match_a_loop_in_double_precision(spread):
    X = np.random.default_rng(0).normal([0.6, -0.8, 0], spread, (150, 3000, 3)).astype("float32")
    expected = []
    for window in X.astype(float):
        frame = pd.DataFrame(window, columns=list("xyz"))
        frame["magnitude"] = np.linalg.norm(window, axis=1)
        row = pd.concat([frame.mean().add_suffix("_mean"), frame.std(ddof=0).add_suffix("_std")])
        expected.append(row[BASIC_NAMES])
    np.testing.assert_allclose(basic_features(X), expected, rtol=2e-5, atol=1e-8)


@pytest.mark.parametrize("kind", ["basic", "rich"])
class TestEitherKind:
    def test_shape_and_names(self, kind):
        names = feature_names(kind)
        assert len(set(names)) == len(names)
        for count in (0, 1, 3):
            features = extract_features(movements(20, 3)[:count], 20, kind)
            assert (features.shape, features.dtype) == ((count, len(names)), np.float32)

    @pytest.mark.filterwarnings("error")
    @pytest.mark.parametrize("reading", [(0, 0, 0), (0, 0, 1), (0.3, -0.5, 0.81), (8, 8, -8)])
    def test_finite_on_constant_windows(self, kind, reading):
        assert np.isfinite(extract_features(np.full((2, 3000, 3), reading), 100, kind)).all()

    def test_a_window_does_not_depend_on_its_neighbours(self, kind):
        X = movements(100, 80)
        together = extract_features(X, 100, kind)
        np.testing.assert_allclose(
            extract_features(X[70:71], 100, kind), together[70:71], 1e-3, 1e-4
        )

    def test_a_read_only_memory_map_is_not_loaded_whole(self, kind, tmp_path):
        np.save(tmp_path / "X.npy", np.ones((2000, 3000, 3), dtype=np.float32))
        X = np.load(tmp_path / "X.npy", mmap_mode="r")
        tracemalloc.start()
        extract_features(X, 100, kind)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < X.nbytes / 4

    def test_input_is_left_alone(self, kind):
        X = np.ascontiguousarray(movements(20, 2).transpose(2, 0, 1), "float32").transpose(1, 2, 0)
        before = X.copy()
        extract_features(X, 20, kind)
        np.testing.assert_array_equal(X, before)

    def test_wrong_shape_is_named(self, kind):
        with pytest.raises(ValueError, match=r"\(2, 3, 600\)"):
            extract_features(np.zeros((2, 3, 600)), 20, kind)


@pytest.mark.parametrize("rate", [20, 25, 30, 50, 99.9])
def test_rich_features_hold_at_any_rate(rate):
    """Each feature moves far less with the rate than it does from one movement to another."""
    reference = rich(movements(100), 100)
    change = (rich(movements(rate), rate) - reference).abs().median() / (reference.std() + 1e-6)
    assert change.median() < 0.02
    assert change.max() < 0.25, change.nlargest(5)  # the kurtosis of jerk hangs on single samples


def test_vibration_above_the_common_band_is_removed_not_aliased():
    X = movements(100, 5)
    shaken = X + 0.3 * np.sin(2 * np.pi * 18 * np.arange(3000) / 100)[:, None]
    np.testing.assert_allclose(rich(shaken, 100).x_log_std, rich(X, 100).x_log_std, atol=0.005)


@pytest.mark.parametrize("signs", list(itertools.product([1, -1], repeat=3)))
def test_rich_features_ignore_which_way_each_axis_points(signs):
    X = movements(25, 10)
    pd.testing.assert_frame_equal(rich(X * signs, 25), rich(X, 25))


def test_rich_features_match_scipy_on_a_signal_within_the_band():
    X = movements(20)
    X *= np.sign(X.mean(axis=1, keepdims=True))
    features, x = rich(X, 20), X[..., 0]
    hertz, density = signal.welch(x, fs=20, nperseg=100)
    expected = {
        "x_log_std": np.log10(x.std(axis=1)),
        "x_p90": np.percentile(x, 90, axis=1),
        "x_log_iqr": np.log10(stats.iqr(x, axis=1)),
        "x_skew": stats.skew(x, axis=1),
        "x_log_kurtosis": np.log10(1 + stats.kurtosis(x, axis=1, fisher=False)),
        "magnitude_mean": np.linalg.norm(X, axis=2).mean(axis=1),
        "x_log_power_1.5-2.3Hz": np.log10(density[:, (hertz > 1.5) & (hertz < 2.3)].sum(1) * 0.2),
        "x_1s_log_std_p50": np.log10(np.median(x.reshape(-1, 30, 20).std(axis=2), axis=1)),
        "xy_jerk_correlation": stats.pearsonr(np.diff(x), np.diff(X[..., 1]), axis=1).statistic,
    }
    for name, values in expected.items():
        np.testing.assert_allclose(features[name], values, rtol=0.03, atol=0.02, err_msg=name)


def test_rich_features_are_in_hertz_seconds_and_degrees():
    t = np.arange(1500) / 50
    swing = np.c_[1 + 0.4 * np.sin(2 * np.pi * 2 * t), 0 * t, 0 * t]
    roll = np.c_[0 * t, np.sin(np.radians(5 * t)), np.cos(np.radians(5 * t))]
    swinging, rolling = (row for _, row in rich(np.array([swing, roll]), 50).iterrows())
    assert swinging[["x_peak_frequency", "x_period"]].tolist() == pytest.approx([2, 0.5])
    assert swinging["x_autocorrelation_0.25s"] == pytest.approx(-1, abs=0.02)
    assert swinging["x_power_share_1.5-2.3Hz"] == pytest.approx(1, abs=0.01)
    assert list(10 ** rolling[["log_turn_1s_p50", "log_turn_4s_p50"]] - 1) == pytest.approx(
        [5, 20], 0.01
    )
    assert 10**rolling.x_log_spin - 1 == pytest.approx(5, 0.01)


def test_a_still_wrist_looks_the_same_through_any_sensors_noise():
    rng = np.random.default_rng(0)
    quiet, noisy = (
        rich(rng.normal([0.3, -0.5, 0.81], noise, (5, 30 * rate, 3)), rate)
        for rate, noise in [(100, 0.004), (20, 0.008)]
    )
    assert (noisy.still_share == 1).all()
    np.testing.assert_allclose(
        noisy.filter(regex="log|share"), quiet.filter(regex="log|share"), atol=0.01
    )


@pytest.mark.parametrize(
    ("samples", "rate", "kind", "cause"),
    [(150, 5, "rich", "5 Hz"), (200, 100, "rich", "not 2 s"), (600, 20, "fancy", "'fancy'")],
)
def test_refusals_name_their_cause(samples, rate, kind, cause):
    with pytest.raises(ValueError, match=cause):
        extract_features(np.zeros((1, samples, 3)), rate, kind)
