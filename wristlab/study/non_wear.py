"""Find the time when a watch was not worn. A classifier would take it for very sound sleep."""

import numpy as np

from wristdata.features.rich import STILL_G

# However still they lie, sleepers twitch and turn. So these many minutes mean a table:
UNBROKEN_MINUTES = 60  # with no movement at all
LEVEL_MINUTES = 10  # the same, with the watch level, which a wrist seldom is
ABRUPT_MINUTES = 15  # the same, with movement all around: a sleeper is also quiet before or after
KNOCKED_MINUTES = 120  # with only brief knocks, after which the watch lies just as it did

_LEVEL_G = 0.09  # on both axes that do not point up or down: 5 degrees
_SHIFT_G = 0.03  # a larger change in an axis' mean is a new position: about 2 degrees
_KNOCK_SECONDS = 60
_AROUND_SECONDS = 600


def find_non_wear(
    seconds: np.ndarray, mean: np.ndarray, std: np.ndarray, winsec: float
) -> np.ndarray:
    """For each window (n,), 0 if the watch was worn, or else the still share of that time off.

    `seconds` (n,) holds the windows' starts; `mean` and `std` (n, 3) describe each axis, in g.
    """
    off_wrist = np.zeros(len(seconds))
    is_still = std.max(axis=1) < STILL_G
    still, around = np.flatnonzero(is_still), round(_AROUND_SECONDS / winsec)
    pause = np.diff(seconds[still]) - winsec
    moved = (np.abs(np.diff(mean[still], axis=0)) > _SHIFT_G).any(axis=1)
    # A rest is a run of still windows in one position, perhaps with knocks between them.
    for rest in np.split(still, np.flatnonzero(moved | (pause > _KNOCK_SECONDS + 1)) + 1):
        if len(rest) * winsec < 60 * LEVEL_MINUTES:
            continue
        start, stop = rest[0], rest[-1] + 1
        knocks = np.flatnonzero(np.diff(rest) > 1)
        unbroken = np.diff([-1, *knocks, len(rest) - 1]).max() * winsec / 60
        is_level = np.sort(np.abs(mean[start]))[1] < _LEVEL_G
        sides = is_still[max(0, start - around) : start], is_still[stop : stop + around]
        is_abrupt = all(side.sum() <= len(side) / 2 for side in sides)
        if (
            unbroken >= UNBROKEN_MINUTES
            or (unbroken >= LEVEL_MINUTES and is_level)
            or (unbroken >= ABRUPT_MINUTES and is_abrupt)
            or len(rest) * winsec / 60 >= KNOCKED_MINUTES
        ):
            off_wrist[start:stop] = len(rest) / (stop - start)
    return off_wrist
