"""A simulated person's days as bouts of activity, and the parts of them that get annotated."""

from dataclasses import dataclass

import numpy as np

from wristdata.simulator.activities import ACTIVITIES
from wristdata.simulator.people import Person

MINUTE, HOUR, DAY = 60, 3600, 86400
UNANNOTATED = -1

# How often each activity is taken up in each setting.
_SETTINGS = {
    "morning": {"dressing": 3, "cooking": 2, "meal": 2, "corridor": 2, "chat": 1},
    "office": {"desk": 8, "meeting": 2, "corridor": 6, "chat": 3, "serving": 1},
    "shop": {"serving": 6, "desk": 3, "corridor": 5, "chat": 5, "meeting": 1},
    "warehouse": {"lifting": 4, "serving": 3, "desk": 3, "corridor": 5, "chat": 4, "meeting": 1},
    "town": {"shopping": 3, "stroll": 2, "walk": 3, "wait": 2, "chat": 1},
    "chores": {"cooking": 5, "cleaning": 3, "corridor": 2, "chat": 2, "reading": 1},
    "evening": {"television": 5, "reading": 3, "corridor": 3, "chat": 2, "cleaning": 1},
}
_CODES = {name: code for code, name in enumerate(ACTIVITIES)}


@dataclass(frozen=True)
class Diary:
    """Times are whole seconds, counted from the start of the recording."""

    start: int  # of the recording, in seconds after midnight
    bouts: list[tuple[str, int, int]]  # activity, start and end; the first starts at 0
    activity: np.ndarray  # (seconds,), the position in ACTIVITIES of what was done
    annotation: np.ndarray  # (seconds,), the same, or UNANNOTATED


def draw_diary(person: Person, seconds: int, rng: np.random.Generator) -> Diary:
    """Whole days, covering at least `seconds` from an hour or so before the first waking."""
    waking = rng.normal(7 * HOUR, 35 * MINUTE)
    start = int(waking - rng.uniform(0.75, 1.5) * HOUR) // MINUTE * MINUTE
    planner = _Planner(person, rng)
    planner.do("sleep", int(waking) - start)
    midnight = -start
    while planner.now <= seconds:
        planner.live_a_day(midnight, next_waking=rng.normal(DAY + waking, 20 * MINUTE))
        midnight += DAY
    names, starts, ends = zip(*planner.bouts)
    activity = np.repeat([_CODES[name] for name in names], np.subtract(ends, starts))
    return Diary(start, planner.bouts, activity, _annotate(activity, planner, rng))


class _Planner:
    def __init__(self, person: Person, rng: np.random.Generator) -> None:
        self.person, self.rng = person, rng
        self.now = 0
        self.bouts: list[tuple[str, int, int]] = []
        self.camera_off: list[tuple[int, int]] = []

    def live_a_day(self, midnight: int, next_waking: float) -> None:
        rng, person = self.rng, self.person

        def around(hour: float) -> float:
            return midnight + rng.normal(hour, 0.4) * HOUR

        self.switch_camera_off(self.now, rng.uniform(10, 30))
        self.stay("morning", self.now + rng.uniform(35, 60) * MINUTE)
        self.travel("bicycle" if person.cycles else person.transport)
        for _ in range(4):
            self.switch_camera_off(rng.uniform(self.now, self.now + 7 * HOUR), rng.uniform(25, 85))
        self.stay(person.job, around(12.3))
        self.do("walk")
        self.do("meal")
        self.stay("town", self.now + rng.uniform(5, 35) * MINUTE)
        self.stay(person.job, around(16.3))
        self.travel("bicycle" if person.cycles and rng.random() < 0.4 else person.transport)
        if rng.random() < 0.6:
            self.travel(person.transport)
            self.stay("town", self.now + rng.uniform(15, 45) * MINUTE)
            self.travel(person.transport)
        self.do(
            str(rng.choice(["stroll", "gardening", "jogging", "nap"], p=[0.4, 0.25, 0.2, 0.15]))
        )
        self.stay("chores", max(around(19), self.now + 25 * MINUTE))
        self.do("meal")
        self.stay("evening", around(23))
        self.do("dressing")
        unwatched, falling_asleep = rng.uniform(100, 220), rng.uniform(20, 80)
        self.switch_camera_off(self.now - unwatched * MINUTE, unwatched + falling_asleep)
        night = max(int(midnight + next_waking) - self.now, 3 * HOUR)
        if rng.random() < 0.3:
            asleep = int(night * rng.uniform(0.3, 0.7))
            self.do("sleep", asleep)
            self.do("corridor")
            night -= asleep
        self.do("sleep", night)

    def do(self, name: str, seconds: int | None = None, spread: float = 0.35) -> None:
        if seconds is None:
            median = ACTIVITIES[name].minutes * MINUTE
            seconds = int(np.clip(median * self.rng.lognormal(0, spread), 30, 4 * median))
        self.bouts.append((name, self.now, self.now + seconds))
        self.now += seconds

    def stay(self, setting: str, until: float) -> None:
        while self.now < until:
            choices = {k: w for k, w in _SETTINGS[setting].items() if k != self.bouts[-1][0]}
            weights = np.array(list(choices.values()))
            self.do(str(self.rng.choice(list(choices), p=weights / weights.sum())), spread=0.65)

    def travel(self, transport: str) -> None:
        self.do("walk" if transport == "bus" else "corridor")
        if transport == "bus":
            self.do("wait")
        self.do(transport)
        self.do("walk")

    def switch_camera_off(self, start: float, minutes: float) -> None:
        self.camera_off.append((int(start), int(start + minutes * MINUTE)))


def _annotate(activity: np.ndarray, planner: _Planner, rng: np.random.Generator) -> np.ndarray:
    """Leave out what a body camera misses: the time when it is off, and the moment of a change."""
    annotation = activity.copy()
    for start, end in planner.camera_off:
        annotation[start:end] = UNANNOTATED
    for (before, start, change), (after, _, end) in zip(planner.bouts, planner.bouts[1:]):
        if before != after and rng.random() < 0.98:
            # The longer bout gives up more of the gap, so short bouts keep an annotation.
            gap = min((MINUTE + rng.exponential(25)) / (end - start), 1)
            first, last = change - gap * (change - start), change + gap * (end - change)
            annotation[int(first) : int(last)] = UNANNOTATED
    return annotation
