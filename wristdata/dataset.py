"""A dataset: many people's recordings in CAPTURE-24's layout, with a label dictionary."""

import json
import os
import re
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from wristdata import cache
from wristdata.arrays import read_array_people
from wristdata.features import FEATURES_VERSION, feature_names
from wristdata.labels import SCHEME_PREFIX, loosely, read_dictionary
from wristdata.layout import ABOUT_FILE, ABOUT_FORMAT, DICTIONARY_FILE
from wristdata.preparing import (
    SAMPLES_FILE,
    Person,
    Prepared,
    RecordedPerson,
    prepare_features,
    prepare_windows,
)
from wristdata.progress import run_all
from wristdata.sources import Source, list_sources
from wristdata.tables import FeatureTable, People, Windows, choose_people

DEFAULT_SCHEME = "Willetts2018"
_RATE_FOR_ANY_MOVEMENT = 20  # Hz: a wrist does little above half of this
_RECORDING = re.compile(r"(\w[\w -]*?\d|\d)\.csv(\.gz)?", re.IGNORECASE)


def open_dataset(path: "str | Path | Dataset | None" = None, people: People = None) -> "Dataset":
    """Open a folder or zip of recordings, or a `processed_data/` folder, or some of its `people`.

    Without a path it is `$WRISTLAB_DATA`, or else simulated data, made in the cache on first use.
    """
    if isinstance(path, Dataset):
        path = path.path
    path = path or os.environ.get("WRISTLAB_DATA") or _default_folder()
    return Dataset(Path(path).expanduser().absolute(), people)


class Dataset:
    """Nothing is read until it is asked for, and nothing is ever written beside the data."""

    def __init__(self, path: Path, people: People = None):
        if not path.exists():
            raise FileNotFoundError(f"There is no dataset at {path}.")
        if path.is_file() and path.suffix.lower() != ".zip":
            raise ValueError(f"{path} is one file, but a dataset is a folder or a zip of them.")
        self.path = path
        self._everyone, self._files = _find_people(path)
        self.people = choose_people(people, sorted(self._everyone))
        about = _read_about(self._files.get(ABOUT_FILE))
        self.name: str = about.get("name", path.stem)
        self.simulated = bool(about.get("simulated", False))
        self.caveat: str = about.get("caveat", "")
        self.credit: str = about.get("credit", "")

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {len(self.people)} people)"

    @cached_property
    def dictionary(self) -> pd.DataFrame:
        """Indexed by annotation, with a `label:<scheme>` column for each scheme."""
        if DICTIONARY_FILE not in self._files:
            raise ValueError(
                f"{self.path} has no {DICTIONARY_FILE}, which maps annotations to labels. Copy it "
                "there or, if making this dataset was interrupted, run that command again."
            )
        return read_dictionary(self._files[DICTIONARY_FILE])

    @property
    def schemes(self) -> list[str]:
        """The names of the ways to label the annotations, the default first."""
        names = [column.removeprefix(SCHEME_PREFIX) for column in self.dictionary.columns]
        return sorted(names, key=lambda name: loosely(name) != loosely(DEFAULT_SCHEME))

    @cached_property
    def sample_rate(self) -> float:
        """The first person's rate in Hz. Anyone recorded at another is resampled to it."""
        return self._everyone[min(self._everyone)].find_rate()

    def label_map(self, scheme: str | None = None) -> dict[str, Any]:
        """Annotation -> label, or None where the dictionary leaves the label empty."""
        column = self.dictionary[SCHEME_PREFIX + self._scheme(scheme)]
        return dict(zip(column.index, column.to_numpy(object, na_value=None)))

    def recording(self, pid: str) -> pd.DataFrame:
        """One person's samples, as from `load_data`."""
        return self._everyone[choose_people([pid], self.people)[0]].recording()

    def windows(
        self, people: People = None, winsec: float = 30, *, n_jobs: int | None = None
    ) -> Windows:
        """Every window's samples, stored in the cache (12 bytes a sample) and mapped from there."""
        chosen = {pid: self._everyone[pid] for pid in choose_people(people, self.people)}
        rate = self.sample_rate
        inputs = [person.fingerprint() for person in chosen.values()]
        entry = cache.locate("windows", [inputs, float(winsec), rate])
        prepare_windows(entry, chosen, winsec, rate, n_jobs)
        prepared = _load({pid: entry / pid for pid in chosen})
        T, pid = _column(prepared, "T"), _pid_column(prepared)
        shape = (len(T), round(winsec * rate), 3)
        X = np.memmap(entry / SAMPLES_FILE, "<f4", "r", shape=shape) if len(T) else np.empty(shape)
        Y = np.concatenate([part.votes.winners() for part in prepared.values()])
        return Windows(X, Y, T, pid, rate, {pid: part.account for pid, part in prepared.items()})

    def table(
        self,
        features: str = "basic",
        scheme: str | None = None,
        people: People = None,
        winsec: float = 30,
        *,
        n_jobs: int | None = None,
    ) -> FeatureTable:
        """Features and labels for every window. Each person's are cached as they are finished."""
        labels = self.label_map(scheme)
        self.prepare([features], people, winsec, n_jobs=n_jobs)
        pa.default_memory_pool().release_unused()  # the table needs the room that reading took
        chosen = choose_people(people, self.people)
        entries = {pid: self._entry(pid, features, winsec) for pid in chosen}
        prepared, names = _load(entries), feature_names(features)
        y = np.concatenate([self._vote(pid, part, labels) for pid, part in prepared.items()])
        # Filled person by person: joining them would hold the whole table twice.
        X, filled = np.empty((len(y), len(names)), np.float32), 0
        for entry in entries.values():
            rows = Prepared.load(entry).arrays["X"]
            X[filled : filled + len(rows)] = rows
            filled += len(rows)
        return FeatureTable(
            X=X,
            names=names,
            y=y,
            T=_column(prepared, "T"),
            pid=_pid_column(prepared),
            trace=_column(prepared, "trace"),
            labels=sorted(set(y) - {None}),
            sample_rate=self.sample_rate,
            caveat=self.caveat,
            features=features,
            scheme=self._scheme(scheme),
            winsec=winsec,
            accounts={pid: part.account for pid, part in prepared.items()},
        )

    def prepare(
        self,
        features: Sequence[str] = ("basic",),
        people: People = None,
        winsec: float = 30,
        *,
        n_jobs: int | None = None,
    ) -> None:
        """Cache whatever `table` would need for these feature sets, reading each file once."""
        jobs = []
        for pid in choose_people(people, self.people):
            entries = {kind: self._entry(pid, kind, winsec) for kind in features}
            if lacking := {kind: entry for kind, entry in entries.items() if not entry.exists()}:
                jobs.append((lacking, self._everyone[pid], winsec, self.sample_rate))
        run_all(prepare_features, jobs, "Extracting features", n_jobs)

    def _entry(self, pid: str, features: str, winsec: float) -> Path:
        settings = [float(winsec), self.sample_rate, feature_names(features), FEATURES_VERSION]
        return cache.locate(features, [self._everyone[pid].fingerprint(), settings])

    def _scheme(self, scheme: str | None) -> str:
        for name in self.schemes:
            if not scheme or loosely(scheme).removeprefix(SCHEME_PREFIX) == loosely(name):
                return name
        raise ValueError(f"Unknown scheme {scheme!r}: choose from {', '.join(self.schemes)}.")

    def _vote(self, pid: str, part: Prepared, labels: Mapping[str, str | None]) -> np.ndarray:
        try:
            return part.votes.winners(labels)
        except ValueError as error:
            raise ValueError(
                f"{self._everyone[pid]}: {error} Add it to {self._files[DICTIONARY_FILE]}."
            ) from None


def _default_folder() -> Path:
    from wristdata.simulator import SIMULATOR_VERSION, simulate_dataset

    entry = cache.locate("simulated", SIMULATOR_VERSION)
    return cache.ensure(entry, simulate_dataset)


def _find_people(path: Path) -> tuple[Mapping[str, Person], dict[str, Source]]:
    """The people, and by name the other files that belong with them."""
    sources = list_sources(path)
    if (path / "X.npy").exists():
        return read_array_people(path), _files_near_arrays(path)
    recordings = [source for source in sources if _RECORDING.fullmatch(source.name)]
    folders = sorted({source.folder for source in recordings}, key=len)
    if not folders:
        if (path / "processed_data" / "X.npy").exists():
            return _find_people(path / "processed_data")
        raise ValueError(
            f"{path} holds no recordings named like P001.csv.gz, and no X.npy. "
            "For WISDM, run `wristlab data import-wisdm` first."
        )
    if len(folders) > 1 and not folders[1].startswith(folders[0]):
        raise ValueError(f"{path} holds several datasets: choose one of {', '.join(folders)}.")
    recordings = [source for source in recordings if source.folder == folders[0]]
    ids = [source.name.split(".")[0] for source in recordings]
    pid, files = Counter(ids).most_common(1)[0]
    if files > 1 and (packed := [s for s in recordings if s.name.startswith(f"{pid}.")]):
        raise ValueError(f"{packed[0]} and {packed[1]} are the same person. Keep one of them.")
    beside = {source.name: source for source in sources if source.folder == folders[0]}
    return dict(zip(ids, map(RecordedPerson, recordings))), beside


def _files_near_arrays(folder: Path) -> dict[str, Source]:
    """Workshop servers keep the dictionary with the recordings, in `capture24/` next door."""
    for place in (folder, folder.parent / "capture24", folder.parent):
        if (place / DICTIONARY_FILE).exists():
            names = (DICTIONARY_FILE, ABOUT_FILE)
            return {name: Source(place / name) for name in names if (place / name).exists()}
    return {}


def _read_about(source: Source | None) -> dict[str, Any]:
    try:
        about = json.loads(source.read_text()) if source else {}
        is_newer = about.get("format", ABOUT_FORMAT) > ABOUT_FORMAT
    except (json.JSONDecodeError, AttributeError, TypeError) as error:
        raise ValueError(f"{source} is not the JSON object expected: {error}.") from None
    if is_newer:
        raise ValueError(f"{source} was written by a newer Wristlab. Upgrade to read it.")
    return about


def _load(entries: dict[str, Path]) -> dict[str, Prepared]:
    """Each person's entry, less the features."""
    prepared = {}
    for pid, entry in entries.items():
        prepared[pid] = part = Prepared.load(entry)
        part.arrays.pop("X", None)
        recorded, wanted = part.account.recorded_rate, part.account.sample_rate
        if recorded < 0.9 * min(wanted, _RATE_FOR_ANY_MOVEMENT):
            raise ValueError(
                f"{part.account.source} was recorded at {recorded:g} Hz, too slowly to compare "
                f"with this dataset's {wanted:g} Hz. Leave {pid} out."
            )
        if part.account.units not in ("g", ""):
            warnings.warn(f"{pid}: {part.account.units_note}.", stacklevel=3)
    return prepared


def _column(prepared: dict[str, Prepared], name: str) -> np.ndarray:
    return np.concatenate([part.arrays[name] for part in prepared.values()])


def _pid_column(prepared: dict[str, Prepared]) -> np.ndarray:
    return np.repeat(list(prepared), [len(part.arrays["T"]) for part in prepared.values()])
