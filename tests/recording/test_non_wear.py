import numpy as np
import pytest

from wristdata.simulator import simulate_windows
from wristlab.study.non_wear import find_non_wear

TILTED, TURNED, LEVEL = (0.6, 0, 0.8), (0.8, 0, 0.6), (0, 0.02, 1)
MOVING = None


def minutes_off(*stretches):
    """Each stretch is (minutes, where gravity lies) or (minutes, MOVING)."""
    windows = [where for minutes, where in stretches for _ in range(round(2 * minutes))]
    mean = np.array([where or TILTED for where in windows])
    std = np.array([[0.005 if where else 0.1] * 3 for where in windows])
    return (find_non_wear(30.0 * np.arange(len(windows)), mean, std, 30) > 0).sum() / 2


@pytest.mark.parametrize(
    "stretches, expected",
    [
        ([(30, MOVING)], 0),
        ([(9, TURNED), (60, TILTED), (9, TURNED)], 60),
        ([(9, TURNED), (59, TILTED), (9, TURNED)], 0),
        ([(9, TURNED), (10, LEVEL), (9, TURNED)], 10),
        ([(9, MOVING), (9, LEVEL), (9, MOVING)], 0),
        ([(20, MOVING), (15, TILTED), (20, MOVING)], 15),
        ([(20, MOVING), (40, TILTED), (1, MOVING), (40, TURNED), (20, MOVING)], 0),
        ([(20, MOVING), (45, TILTED), (0.5, MOVING), (45, TILTED), (9, TURNED)], 0),
        ([(9, TURNED), *[(45, TILTED), (0.5, MOVING)] * 3], 136),
        ([(70, TILTED), (1, MOVING), (5, TILTED), (1, MOVING), (5, TURNED)], 76),
        ([(20, TILTED)], 20),
    ],
)
def test_a_table_is_told_from_a_quiet_wrist(stretches, expected):
    assert minutes_off(*stretches) == expected


def test_time_that_was_not_recorded_does_not_count_as_stillness():
    seconds = np.r_[0:300:30, 7200:7500:30].astype(float)
    assert not find_non_wear(seconds, np.tile(LEVEL, (20, 1)), np.zeros((20, 3)), 30).any()


def test_simulated_nights_stay_sleep():
    X, y, T, _ = simulate_windows(6, sample_rate=2, seed=3)
    off = find_non_wear((T - T[0]) / np.timedelta64(1, "s"), X.mean(axis=1), X.std(axis=1), 30)
    assert (off[y == "sleep"] > 0).mean() < 0.03
