"""From the state of the arm to what an accelerometer on its wrist reads.

The forearm's axes are x towards the hand, y across the wrist and z out of the watch's face. An
accelerometer at rest reads 1 g upwards, so a watch that lies face up reads (0, 0, 1).
"""

import numpy as np
from scipy.fft import irfft

from wristdata.simulator.movement import Movement
from wristdata.simulator.people import Person

STEP = 1 / 64  # g, the sensor's resolution
_RANGE = 8  # g
_NOISE = 0.005  # g
_ARM = 0.5 / 9.81  # shoulder to wrist, in g s²
_BREATHS = 0.24  # a second


class Sensor:
    """One person's watch. The movement that it samples is the same at every rate."""

    def __init__(
        self, person: Person, movement: Movement, sample_rate: float, rng: np.random.Generator
    ) -> None:
        self._person, self._rate, self._rng = person, sample_rate, rng
        self._movement = np.array(movement, np.float32)
        self._cycles = np.cumsum(movement.hertz) - movement.hertz
        # Loops of different lengths, so that together they do not repeat.
        self._turning = self._noise_loop(2, 1250, low=0.1, high=0.45)
        self._reaching = self._noise_loop(3, 1080, low=0.8, high=2.5)
        self._shaking = self._noise_loop(3, 980, low=1.5, high=9)
        self._cornering = self._noise_loop(2, 1470, low=0.02, high=0.08)

    def read(self, samples: np.ndarray, off_wrist: np.ndarray) -> np.ndarray:
        """(n, 3) float32, in g, at these n sample numbers; face up on a table where `off_wrist`."""
        force = self._person.mounting.astype(np.float32) @ self._force_on_forearm(samples)
        force[:, off_wrist] = [[0.03], [-0.02], [1]]
        force += _NOISE * self._rng.standard_normal(force.shape, np.float32)
        steps = np.rint(force.clip(-_RANGE, _RANGE) / STEP)
        gain, offset = np.array([self._person.gain, self._person.offset], np.float32)[:, :, None]
        return (steps * (STEP * gain) + offset).T

    def _force_on_forearm(self, samples: np.ndarray) -> np.ndarray:
        time = samples / self._rate
        second = time.astype(np.intp)
        within = (time - second).astype(np.float32)
        before, after = self._movement.take(second, 1), self._movement.take(second + 1, 1)
        arm = Movement(*(before + within * (after - before)))
        hertz = Movement(*before).hertz
        phase = _radians(self._cycles[second] + within * hertz)
        turning, reaching, shaking, cornering = (
            loop.take(samples % loop.shape[1], 1)
            for loop in (self._turning, self._reaching, self._shaking, self._cornering)
        )

        # The whole body: gravity, footfalls with their harmonics, the road, braking and bends.
        footfall = np.cos(2 * phase) + 0.35 * np.cos(4 * phase + 1) + 0.15 * np.cos(6 * phase + 2)
        up = 1 - arm.bounce * footfall + arm.road * shaking[0]
        sway = np.minimum(arm.road, 0.04) * cornering
        ahead = 0.4 * arm.bounce * np.sin(2 * phase) + 0.6 * arm.road * shaking[1] + sway[0]
        aside = 0.3 * arm.bounce * np.cos(phase) + 0.6 * arm.road * shaking[2] + sway[1]

        # The arm: a pendulum, with its tangential and centripetal acceleration, and gestures.
        angle, speed = arm.swing * np.sin(phase), 2 * np.pi * hertz
        tangential = -_ARM * speed**2 * angle
        centripetal = _ARM * (arm.swing * speed * np.cos(phase)) ** 2
        breathing = 0.004 * np.sin(_radians(_BREATHS * time))
        wander = np.minimum(arm.gesture, 0.2) * turning
        pitch = arm.pitch + angle + breathing + 1.8 * wander[0]
        roll = arm.roll + 2.6 * wander[1]
        reaching *= arm.gesture

        sin, cos = np.sin(pitch), np.cos(pitch)
        along = up * sin + ahead * cos - centripetal + reaching[0]
        above = up * cos - ahead * sin + tangential + reaching[1]
        aside += reaching[2]
        sin, cos = np.sin(roll), np.cos(roll)
        return np.array([along, above * sin + aside * cos, above * cos - aside * sin])

    def _noise_loop(self, channels: int, seconds: int, low: float, high: float) -> np.ndarray:
        """(channels, samples) of noise with unit variance, mostly between `low` and `high` Hz.

        What lies above half the sample rate is dropped, as a sensor's filter would drop it.
        """
        hertz = np.arange(1, 40 * seconds) / seconds
        size = (1 + (low / hertz) ** 4) ** -0.5 * (1 + (hertz / high) ** 4) ** -0.5
        size /= np.sqrt(2 * np.sum(size**2))
        spectrum = size * np.exp(1j * _radians(self._rng.random((channels, len(hertz)))))
        spectrum = np.pad(spectrum, [(0, 0), (1, 0)])
        return irfft(spectrum, round(seconds * self._rate), norm="forward").astype(np.float32)


def _radians(cycles: np.ndarray) -> np.ndarray:
    # Whole cycles go first: float32 could not hold a day's worth.
    return (cycles - np.floor(cycles)).astype(np.float32) * (2 * np.pi)
