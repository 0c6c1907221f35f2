"""What simulated people do (activities, which are annotated) and how their arms move (motions).

An activity is a mixture of motions, and activities share them: a cook stands still at times, and
a passenger reads a phone just as at home. That is why a 30 s window can be ambiguous.
"""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Motion:
    """Typical values; each person, bout and spell of the motion departs from them."""

    seconds: float  # length of one spell
    pitch: float  # degrees of the forearm above the horizontal
    roll: float  # degrees about the forearm; 0 has the watch facing up
    spread: float  # degrees by which the posture varies
    gesture: float  # g of irregular hand movement, while there is any
    busy: float  # share of the time with such movement
    twist: float = 1.5  # how many times more the roll varies than the pitch
    hertz: float = 0.0  # strides, pedal turns or strokes a second
    swing: float = 0.0  # degrees of arm swing, once a cycle
    bounce: float = 0.0  # g up and down, twice a cycle: once for each foot
    road: float = 0.0  # g of vibration from the road


MOTIONS = {
    "lie": Motion(650, 5, 40, 22, 0.05, 0.002, twist=4),
    "toss": Motion(25, 10, 40, 28, 0.08, 0.3, twist=3),
    "rest": Motion(90, 0, 40, 26, 0.045, 0.13),
    "type": Motion(70, 5, 15, 10, 0.035, 0.6),
    "hold": Motion(70, 28, 105, 20, 0.035, 0.35),
    "talk": Motion(35, 12, 60, 25, 0.09, 0.5),
    "stand": Motion(30, -55, 80, 22, 0.06, 0.4),
    "handle": Motion(40, -12, 55, 22, 0.13, 0.8),
    "heave": Motion(30, -35, 65, 24, 0.24, 0.85),
    "scrub": Motion(25, -20, 30, 20, 0.12, 0.9, hertz=1.5, swing=4),
    "potter": Motion(20, -45, 75, 22, 0.11, 0.8, hertz=0.76, swing=6, bounce=0.10),
    "stride": Motion(80, -70, 85, 9, 0.06, 0.8, hertz=0.92, swing=15, bounce=0.23),
    "carry": Motion(60, -20, 80, 30, 0.06, 0.7, hertz=0.88, swing=3, bounce=0.19),
    "run": Motion(150, -5, 85, 10, 0.15, 0.9, hertz=1.35, swing=17, bounce=0.8),
    "pedal": Motion(80, -25, 30, 8, 0.06, 0.4, hertz=1.15, swing=2, bounce=0.08, road=0.24),
    "coast": Motion(25, -25, 30, 8, 0.05, 0.3, road=0.22),
    "steer": Motion(70, 18, 70, 18, 0.07, 0.4, road=0.06),
    "ride": Motion(90, 5, 55, 26, 0.05, 0.2, road=0.04),
}

SCHEMES = (
    "WillettsSpecific2018",
    "WillettsMET2018",
    "DohertySpecific2018",
    "Willetts2018",
    "Doherty2018",
    "Walmsley2020",
)

# The label of each kind of activity under each of SCHEMES.
_LABELS = {
    "sleep": "sleep sleep sleep sleep sleep sleep",
    "screen": "sitting sitstand+lowactivity sedentary-screen sit-stand sedentary sedentary",
    "seated": "sitting sitstand+activity sedentary-non-screen sit-stand sedentary sedentary",
    "standing": "standing sitstand+activity tasks-light sit-stand tasks-light light",
    "chores": "household-chores sitstand+activity tasks-light mixed tasks-light light",
    "errands": "mixed-activity walking+activity tasks-light mixed tasks-light light",
    "labour": "manual-work walking+activity tasks-moderate mixed moderate moderate-vigorous",
    "sport": "sports sports sports-continuous mixed moderate moderate-vigorous",
    "slow walk": "walking walking walking walking walking light",
    "brisk walk": "walking walking walking walking walking moderate-vigorous",
    "vehicle": "vehicle vehicle vehicle vehicle sedentary sedentary",
    "bicycle": "bicycling bicycling bicycling bicycling moderate moderate-vigorous",
}


@dataclass(frozen=True)
class Activity:
    annotation: str
    kind: str  # a key of _LABELS
    minutes: float  # median length of a bout
    motions: dict[str, float]  # relative time spent in each


def _activity(annotation: str, kind: str, minutes: float, **motions: float) -> Activity:
    return Activity(annotation, kind, minutes, motions)


# fmt: off
ACTIVITIES = {
    "sleep": _activity("bed;asleep;MET 0.95", "sleep", 450, lie=97, toss=2, rest=1),
    "nap": _activity("home;dozing;MET 1.0", "sleep", 30, lie=90, toss=3, rest=7),
    "desk": _activity("work;seated;at a computer;MET 1.5", "screen", 24,
                      type=55, rest=25, hold=8, talk=10, handle=2),
    "television": _activity("home;seated;watching a screen;MET 1.0", "screen", 30,
                            rest=60, lie=14, hold=18, talk=8),
    "meeting": _activity("work;seated;in a meeting;MET 1.5", "seated", 22,
                         rest=50, talk=30, type=10, hold=10),
    "reading": _activity("home;seated;reading;MET 1.3", "seated", 18,
                         hold=55, rest=35, lie=5, talk=5),
    "meal": _activity("meal;seated;eating;MET 1.5", "seated", 15,
                      talk=45, rest=35, handle=12, hold=8),
    "chat": _activity("social;standing;talking;MET 1.8", "standing", 4,
                      stand=45, talk=35, hold=8, potter=7, handle=5),
    "wait": _activity("travel;standing;waiting;MET 1.3", "standing", 3,
                      stand=55, hold=30, potter=15),
    "cooking": _activity("home;on foot;cooking;MET 2.5", "chores", 11,
                         handle=38, stand=16, potter=18, scrub=8, talk=14, hold=6),
    "cleaning": _activity("home;on foot;cleaning;MET 2.8", "chores", 8,
                          handle=30, scrub=22, heave=18, potter=22, carry=8),
    "dressing": _activity("home;on foot;washing and dressing;MET 2.0", "chores", 6,
                          handle=45, scrub=12, stand=14, talk=14, potter=15),
    "shopping": _activity("town;on foot;shopping;MET 2.3", "errands", 14,
                          potter=28, carry=20, stride=18, stand=14, handle=12, hold=8),
    "serving": _activity("work;on foot;fetching and sorting;MET 2.5", "errands", 8,
                         handle=26, potter=22, stand=14, talk=12, stride=16, type=10),
    "lifting": _activity("work;on foot;lifting loads;MET 4.0", "labour", 9,
                         heave=40, handle=20, carry=18, potter=14, stand=8),
    "gardening": _activity("home;outdoors;gardening;MET 3.8", "labour", 20,
                           heave=35, handle=30, scrub=10, potter=18, stand=7),
    "jogging": _activity("sport;outdoors;jogging;MET 7.0", "sport", 22, run=80, stride=15, stand=5),
    "corridor": _activity("indoors;walking;between rooms;MET 2.0", "slow walk", 1.6,
                          stride=20, potter=35, carry=15, stand=10, handle=20),
    "stroll": _activity("leisure;walking;strolling;MET 2.8", "slow walk", 14,
                        stride=24, potter=28, carry=14, stand=14, talk=10, handle=10),
    "walk": _activity("travel;walking;to a place;MET 3.5", "brisk walk", 6,
                      stride=48, carry=22, potter=12, stand=10, handle=8),
    "car": _activity("travel;car;driving;MET 2.0", "vehicle", 24,
                     steer=62, ride=14, rest=16, talk=8),
    "bus": _activity("travel;bus or train;passenger;MET 1.3", "vehicle", 24,
                     ride=58, rest=16, hold=16, talk=10),
    "bicycle": _activity("travel;bicycle;riding;MET 6.0", "bicycle", 20,
                         pedal=74, coast=18, rest=4, carry=2, handle=2),
}
# fmt: on


def annotation_dictionary() -> pd.DataFrame:
    """One row for each annotation, with its label under each of CAPTURE-24's six schemes."""
    rows = [[a.annotation, *_LABELS[a.kind].split()] for a in ACTIVITIES.values()]
    return pd.DataFrame(rows, columns=["annotation", *(f"label:{name}" for name in SCHEMES)])
