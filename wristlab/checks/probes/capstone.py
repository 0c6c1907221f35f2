"""The capstone's people, and how a student's pipeline is run on them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

TIERS = (0.47, 0.61, 0.72)  # the macro-F1 that each asks for
SAMPLE_RATE, HOURS = 10, 3  # small enough to mark a whole class in minutes
TRAINING_PEOPLE, TEST_PEOPLE, TRAINING_SEED = 14, 16, 1600
SOUND = "a plausible activity for each test window"

_SAMPLES = 30 * SAMPLE_RATE
# Caricatures that any feature tells apart: the arm's pitch in degrees, and a shake in g and Hz.
_CARICATURES = {
    "sleep": (75, 0.005, 0.3),
    "sit-stand": (45, 0.04, 0.6),
    "vehicle": (20, 0.1, 4.0),
    "mixed": (-5, 0.2, 1.2),
    "walking": (-60, 0.4, 1.8),
    "bicycling": (-30, 0.7, 2.8),
}
_BOUT = 40  # windows: long enough to outlast any sensible smoother
_ENOUGH_RIGHT = 0.8

Script = dict[str, list[str]]  # each person's activities, in order


class People(NamedTuple):
    """Windows (n, 300, 3), labels, times and people (n,), by person and then by time."""

    X: np.ndarray
    y: Any  # None where the labels are withheld
    T: np.ndarray
    pid: np.ndarray


def simulate_people(count: int, seed: int, prefix: str) -> People:
    """Mornings of new people. The windows are float16, which halves what marking sends."""
    from wristdata.simulator import simulate_windows

    X, y, T, pid = simulate_windows(count, hours=HOURS, sample_rate=SAMPLE_RATE, seed=seed)
    return People(X.astype(np.float16), y, T, np.strings.replace(pid.astype(str), "P", prefix))


def training_people() -> People:
    """The same in practice and in marking."""
    return simulate_people(TRAINING_PEOPLE, TRAINING_SEED, "P")


def run_pipeline(answer: Callable, train: People | Script, test: People | Script) -> Any:
    """Call `answer` on simulated people or, in the visible check, on people who act a script."""
    train = _act(train, _BOUT // 4) if isinstance(train, dict) else train
    test = _act(test, _BOUT) if isinstance(test, dict) else test
    # scikit-learn draws from here when given no seed: forgetting one must not make marks vary.
    state = np.random.get_state()
    np.random.seed(0)
    try:
        X_train, X_test = train.X.astype(np.float32), test.X.astype(np.float32)
        return answer(X_train, train.y, train.T, train.pid, X_test, test.T, test.pid)
    finally:
        np.random.set_state(state)


def _act(script: Script, bout: int) -> People:
    pairs = [(label, person) for person, labels in script.items() for label in labels]
    y, pid = np.repeat(pairs, bout, axis=0).T
    rng = np.random.default_rng(len(y))
    pitch, size, hertz = np.array([_CARICATURES[label] for label in y]).T
    pitch = np.radians(pitch + rng.normal(0, 1, len(y)))
    down = np.column_stack([np.sin(pitch), 0.6 * np.cos(pitch), 0.8 * np.cos(pitch)])
    turns = np.outer(hertz, np.arange(_SAMPLES) / SAMPLE_RATE) + rng.random((len(y), 1))
    shake = np.sin(2 * np.pi * turns)[..., None] * down[:, None]
    X = down[:, None] + size[:, None, None] * (shake + rng.normal(0, 0.2, shake.shape))
    days = np.unique(pid, return_inverse=True)[1]
    seconds = 86_400 * days + 30 * (np.arange(len(y)) - np.searchsorted(days, days))
    T = np.datetime64("2024-04-08T07", "us") + seconds.astype("m8[s]")
    return People(X, y.astype(object), T, pid)


def describe_labels(result: Any, train: People | Script, test: People | Script) -> str:
    """Say what kind of thing `result` is: there are too many right answers to list."""
    scripted = isinstance(test, dict)
    people = _act(test, _BOUT) if isinstance(test, dict) else test
    if not isinstance(result, list):
        return "None" if result is None else "not an array"
    if len(result) != len(people.T):
        return "not one item for each test window"
    if any(isinstance(item, list) for item in result):
        return "a row of values for each test window"
    if not any(isinstance(item, str) for item in result):
        return "a number for each test window"
    if not all(isinstance(item, str) and item in _CARICATURES for item in result):
        return "partly missing, or not among the training labels"
    if scripted and np.mean(people.y == np.array(result, dtype=object)) < _ENOUGH_RIGHT:
        return "an activity for each test window, but many of them wrong"
    return SOUND
