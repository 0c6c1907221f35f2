"""What stays the same about one simulated person: habits, style of movement and the watch."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from wristdata.simulator.activities import MOTIONS


@dataclass(frozen=True)
class Person:
    age: str
    sex: str
    job: str
    transport: str  # "car" or "bus", for the journeys that are not cycled
    cycles: bool
    has_recording_gap: bool
    pace: float  # multiplies the frequency of every rhythm
    vigour: np.ndarray  # (motions,), multiplies the size of each motion
    posture: np.ndarray  # (motions, 2), habitual pitch and roll, in units of the motion's spread
    mounting: np.ndarray  # (3, 3), from the forearm's axes to the watch's
    gain: np.ndarray  # (3,), what calibration left of the sensor's errors
    offset: np.ndarray  # (3,), in g


def draw_person(number: int, rng: np.random.Generator) -> Person:
    """Person 1, 2, ... of a dataset.

    The rare traits follow from the number, not from chance, so that a small dataset has them too,
    among both its first people and its last.
    """
    age = int(rng.integers(4))
    left_wrist, other_way_round = number % 6 == 3, number % 5 == 0
    strap = Rotation.from_euler("xyz", rng.normal(0, [12, 4, 4]), degrees=True).as_matrix()
    mirror = np.diag([1, -1 if left_wrist else 1, 1])
    turn = np.diag([-1, -1, 1] if other_way_round else [1, 1, 1])
    return Person(
        age=("18-29", "30-37", "38-52", "53+")[age],
        sex=str(rng.choice(["F", "M"])),
        job=str(rng.choice(["office", "shop", "warehouse"], p=[0.65, 0.25, 0.1])),
        transport=str(rng.choice(["car", "bus"], p=[0.6, 0.4])),
        cycles=number % 4 != 2,
        has_recording_gap=number % 8 == 4,
        pace=rng.normal(1.03 - 0.02 * age, 0.05),
        vigour=rng.lognormal(0, 0.15) * rng.lognormal(0, 0.2, len(MOTIONS)),
        posture=rng.normal(0, 0.6, (len(MOTIONS), 2)),
        mounting=turn @ mirror @ strap,
        gain=rng.normal(1, 0.004, 3),
        offset=rng.normal(0, 0.004, 3),
    )
