"""Smoothing as it is usually first written: the yardstick for the benchmarks.

Each function takes one person's windows; `by_person` applies it to everybody.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats


def viterbi(observed: np.ndarray, hmm: Mapping[str, Any]) -> np.ndarray:
    """Decode labels (n,) with a loop over windows and states. Logarithms are taken once."""
    labels = np.asarray(hmm["labels"])
    prior, transition, emission = (np.log(hmm[key]) for key in ("prior", "transition", "emission"))
    position = {label: i for i, label in enumerate(labels)}
    codes = [position[label] for label in observed]
    scores = np.empty((len(codes), len(labels)))
    came_from = np.zeros(scores.shape, dtype=int)
    scores[0] = prior + emission[:, codes[0]]
    for window in range(1, len(codes)):
        for state in range(len(labels)):
            arriving = scores[window - 1] + transition[:, state]
            came_from[window, state] = np.argmax(arriving)
            scores[window, state] = np.max(arriving) + emission[state, codes[window]]
    path = [np.argmax(scores[-1])]
    for window in range(len(codes) - 1, 0, -1):
        path.append(came_from[window, path[-1]])
    return labels[path[::-1]]


def rolling_mode(t: np.ndarray, y: np.ndarray, window_size: str = "100s") -> np.ndarray:
    """The centred mode of labels (n,). A tie goes to the first label in the alphabet."""
    labels, codes = np.unique(y, return_inverse=True)
    rolling = pd.Series(codes, index=pd.DatetimeIndex(t)).rolling(window_size, center=True)
    modes = rolling.apply(lambda votes: stats.mode(votes).mode, raw=True)
    return labels[modes.to_numpy(dtype=int)]


def by_person(
    smooth: Callable[..., np.ndarray], groups: np.ndarray, *columns: np.ndarray
) -> np.ndarray:
    """Call `smooth` on each person's part of `columns`, the last of which holds the labels."""
    result = np.empty(len(groups), dtype=object)
    for rows in pd.Series(groups).groupby(groups).indices.values():
        result[rows] = smooth(*(column[rows] for column in columns))
    return result
