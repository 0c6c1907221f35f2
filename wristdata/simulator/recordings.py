"""Simulated recordings, as files in CAPTURE-24's layout, as frames or as windows."""

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from wristdata.layout import ABOUT_FILE, write_dataset_files, write_recording
from wristdata.progress import run_all
from wristdata.simulator.activities import annotation_dictionary
from wristdata.simulator.diary import DAY, HOUR, MINUTE, draw_diary
from wristdata.simulator.movement import draw_movement
from wristdata.simulator.people import draw_person
from wristdata.simulator.sensor import Sensor

SIMULATOR_VERSION = 1  # raise it whenever a seed's output changes: caches are keyed by it
CAVEAT = "Simulated data: these scores show how the methods behave, not how they do on real people."

_PEOPLE, _HOURS, _RATE = 15, 24, 20
_WINDOW = 30  # seconds
_BLOCK = 20 * MINUTE
_FIRST_DAY = np.datetime64("2024-04-08", "us")


def simulate_dataset(
    folder: str | Path,
    *,
    people: int = _PEOPLE,
    hours: float = _HOURS,
    sample_rate: float = _RATE,
    seed: int = 0,
    n_jobs: int | None = None,
) -> None:
    """Write `P001.csv.gz` and so on, the dictionary, `metadata.csv` and `about.json`.

    A person depends on the seed and their number alone, so asking for more people adds to the
    same ones. `folder` must hold no other recordings; an interrupted call, made again, resumes.
    """
    _check(people, hours, sample_rate, seed)
    folder = Path(folder)
    _claim(folder, people=people, hours=float(hours), sample_rate=float(sample_rate), seed=seed)

    def write(number: int) -> tuple[str, str, str]:
        wearer = _Wearer(number, hours, sample_rate, seed)
        if not (path := folder / f"{wearer.pid}.csv.gz").exists():
            write_recording(path, wearer.frames())
        return wearer.pid, wearer.person.age, wearer.person.sex

    rows = run_all(write, [(number,) for number in range(1, people + 1)], "Simulating", n_jobs)
    about = {
        "name": "Simulated wrist recordings",
        "simulated": True,
        "caveat": CAVEAT,
        "credit": "Made by Wristlab's simulator. No real person was recorded.",
    }
    metadata = pd.DataFrame(rows, columns=["pid", "age", "sex"])
    write_dataset_files(folder, annotation_dictionary(), metadata, about)


def simulate_recording(
    number: int = 1,
    *,
    hours: float = _HOURS,
    sample_rate: float = _RATE,
    seed: int = 0,
    off_wrist: Sequence[tuple[float, float]] = (),
) -> Iterator[pd.DataFrame]:
    """One person's recording, in consecutive frames like those of `load_data`.

    `off_wrist` lists (from, to), in hours since the start, when the watch lies on a table.
    """
    _check(number, hours, sample_rate, seed)
    return _Wearer(number, hours, sample_rate, seed, off_wrist).frames()


def simulate_windows(
    people: int, *, hours: float = _HOURS, sample_rate: int = _RATE, seed: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The 30 s windows of `simulate_dataset`'s people, in memory, by person and then time.

    Returns X (n, samples, 3) float32, and y, T and pid, each (n,). Every window has a label, even
    where the files have no annotation: the Willetts2018 label that is true for most of it.
    """
    _check(people, hours, sample_rate, seed)
    if sample_rate != int(sample_rate):
        raise ValueError(f"Windows need a whole number of samples a second, not {sample_rate}.")
    codes, labels = pd.factorize(annotation_dictionary()["label:Willetts2018"].to_numpy(object))
    count, length = int(hours * HOUR) // _WINDOW, _WINDOW * int(sample_rate)
    X = np.empty((people * count, length, 3), np.float32)
    y, T, pid = np.empty(len(X), object), np.empty(len(X), "M8[us]"), np.empty(len(X), object)
    filled = 0
    for number in range(1, people + 1):
        wearer = _Wearer(number, hours, sample_rate, seed)
        for samples, xyz in wearer.blocks():
            n = len(samples) // length
            firsts, rows = samples[: n * length : length], slice(filled, filled + n)
            seconds = firsts[:, None] // int(sample_rate) + np.arange(_WINDOW)
            votes = codes[wearer.diary.activity[seconds], None] == np.arange(len(labels))
            X[rows] = xyz[: n * length].reshape(n, length, 3)
            y[rows] = labels[votes.sum(axis=1).argmax(axis=1)]
            T[rows], pid[rows] = wearer.times(firsts), wearer.pid
            filled += n
    return X[:filled], y[:filled], T[:filled], pid[:filled]


class _Wearer:
    def __init__(
        self,
        number: int,
        hours: float,
        sample_rate: float,
        seed: int,
        off_wrist: Sequence[tuple[float, float]] = (),
    ) -> None:
        traits, days, motions, signal, faults = np.random.default_rng([seed, number]).spawn(5)
        self.pid = f"P{number:03d}"
        self.rate, self.seconds = sample_rate, int(hours * HOUR)
        self.person = draw_person(number, traits)
        self.diary = draw_diary(self.person, self.seconds, days)
        movement = draw_movement(self.person, self.diary, motions)
        self.sensor = Sensor(self.person, movement, sample_rate, signal)
        self.start = _FIRST_DAY + np.timedelta64((number - 1) * DAY + self.diary.start, "s")
        self.recorded = np.ones(len(self.diary.activity), bool)
        if self.person.has_recording_gap:
            begin = int(faults.uniform(5, 7) * 60) * MINUTE
            self.recorded[begin : begin + int(faults.uniform(1, 3.9) * 60) * MINUTE] = False
        self.off_wrist = np.zeros_like(self.recorded)
        for since, until in off_wrist:
            self.off_wrist[int(since * HOUR) : int(until * HOUR)] = True

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Sample numbers (n,) and readings (n, 3), a few minutes at a time."""
        for begin in range(0, self.seconds, _BLOCK):
            end = min(begin + _BLOCK, self.seconds)
            samples = np.arange(math.ceil(begin * self.rate), math.ceil(end * self.rate))
            samples = samples[self._at(self.recorded, samples)]
            if len(samples):
                yield samples, self.sensor.read(samples, self._at(self.off_wrist, samples))

    def frames(self) -> Iterator[pd.DataFrame]:
        annotations = pd.CategoricalDtype(annotation_dictionary()["annotation"])
        codes = np.where(self.off_wrist, -1, self.diary.annotation)
        for samples, xyz in self.blocks():
            frame = pd.DataFrame(xyz, pd.Index(self.times(samples), name="time"), list("xyz"))
            frame["annotation"] = pd.Categorical.from_codes(
                self._at(codes, samples), dtype=annotations
            )
            yield frame

    def times(self, samples: np.ndarray) -> np.ndarray:
        return self.start + np.rint(samples * (1e6 / self.rate)).astype(np.int64).view("m8[us]")

    def _at(self, by_second: np.ndarray, samples: np.ndarray) -> np.ndarray:
        return by_second[(samples / self.rate).astype(np.intp)]


def _claim(folder: Path, **settings: float) -> None:
    """Note the settings in the folder, unless that would mix two datasets or overwrite one."""
    note = folder / "simulation.json"
    text = json.dumps({"simulator_version": SIMULATOR_VERSION, **settings}, default=int) + "\n"
    if note.exists() and note.read_text(encoding="utf-8") == text:
        return
    if taken := min([*folder.glob("*.csv*"), *folder.glob(ABOUT_FILE)], default=None):
        raise FileExistsError(
            f"{folder} already holds {taken.name}, which was not simulated with these settings. "
            "Choose an empty folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    note.write_text(text, encoding="utf-8")


def _check(people: int, hours: float, sample_rate: float, seed: int) -> None:
    for name, value, least, most in (
        ("The number of people", people, 1, 999),
        ("The number of hours", hours, 0.01, 744),
        ("The sample rate", sample_rate, 1, 200),
        ("The seed", seed, 0, math.inf),
    ):
        if not least <= value <= most:
            raise ValueError(f"{name} must be from {least} to {most}, not {value}.")
