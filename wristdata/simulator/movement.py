"""From bouts of activity to the state of the arm, second by second."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtri

from wristdata.simulator.activities import ACTIVITIES, MOTIONS
from wristdata.simulator.diary import Diary
from wristdata.simulator.people import Person


class Movement(NamedTuple):
    """Arrays over time, with the meanings that `Motion` gives them, but angles in radians."""

    pitch: np.ndarray
    roll: np.ndarray
    gesture: np.ndarray
    hertz: np.ndarray
    swing: np.ndarray
    bounce: np.ndarray
    road: np.ndarray


def draw_movement(person: Person, diary: Diary, rng: np.random.Generator) -> Movement:
    """One value of each quantity for every second of the diary."""
    spells = np.array(
        [s for name, start, end in diary.bouts for s in _spells(person, name, end - start, rng)]
    )
    lengths = spells[:, 0].astype(int)
    pitch, roll, gesture, busy, hertz, swing, bounce, road = np.repeat(spells[:, 1:].T, lengths, 1)

    def drift(seconds: float) -> np.ndarray:
        smooth = gaussian_filter1d(rng.standard_normal(len(pitch)), seconds)
        return smooth * np.sqrt(2 * np.sqrt(np.pi) * seconds)  # back to unit variance

    # Hands move in bursts, and always when they go to a new posture.
    gesture *= np.where(drift(1.5) < ndtri(busy), np.exp(0.45 * drift(2)), 0)
    gesture[np.cumsum(lengths)[:-1]] += 0.08
    effort = np.exp(0.12 * drift(4))
    return Movement(
        pitch=np.radians(gaussian_filter1d(pitch, 0.6)),
        roll=np.radians(gaussian_filter1d(roll, 0.6)),
        gesture=gesture,
        hertz=hertz * np.exp(0.015 * drift(3)),
        swing=np.radians(swing) * effort,
        bounce=bounce * effort,
        road=road * np.exp(0.45 * drift(5)),
    )


def _spells(
    person: Person, activity: str, seconds: int, rng: np.random.Generator
) -> Iterator[tuple[float, ...]]:
    """Fill one bout with spells of motion.

    A bout has its own mixture, postures and vigour (this chair, this road, this bag). An unusual
    bout is thus unusual throughout, and a classifier's errors come in runs.
    """
    shares = ACTIVITIES[activity].motions
    motions = [MOTIONS[name] for name in shares]
    rows = [list(MOTIONS).index(name) for name in shares]
    mixture = rng.dirichlet(8 * np.array(list(shares.values())) / sum(shares.values()) + 0.05)
    odds = np.cumsum(mixture / [motion.seconds for motion in motions])
    posture = person.posture[rows] + rng.normal(0, 0.65, (len(rows), 2))
    vigour = person.vigour[rows] * rng.lognormal(0, 0.2)
    pace = person.pace * rng.lognormal(0, 0.04)
    surface = rng.lognormal(0, 0.25)
    while seconds > 0:
        i = np.searchsorted(odds, rng.random() * odds[-1])
        motion = motions[i]
        length = min(seconds, 3 + int(motion.seconds * rng.gamma(2, 0.5)))
        pitch, roll = motion.spread * (posture[i] + rng.normal(0, 0.45, 2))
        size = vigour[i] * rng.lognormal(0, 0.2)
        yield (
            length,
            np.clip(motion.pitch + pitch, -88, 80),
            motion.roll + motion.twist * roll,
            motion.gesture * size,
            motion.busy,
            motion.hertz * pace,
            motion.swing * size,
            motion.bounce * np.sqrt(size) * pace**2,
            motion.road * surface,
        )
        seconds -= length
