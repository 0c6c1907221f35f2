"""Turn each person's windows into cache entries, one block at a time.

An entry holds `index.npz` (times, votes, and features if any), `about.json` (the annotations and
the account) and, for windows, `X.f32`: the bare little-endian samples.
"""

import json
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from wristdata import cache
from wristdata.features import BASIC_NAMES, extract_features, feature_names
from wristdata.labels import Votes
from wristdata.progress import run_all
from wristdata.rates import find_rate
from wristdata.reading import load_data, read_samples
from wristdata.samples import Account
from wristdata.sources import Source
from wristdata.windowing import WindowBlock, cut_windows

SAMPLES_FILE = "X.f32"


class Person(Protocol):
    """Where one person's windows come from."""

    def fingerprint(self) -> list[Any]: ...

    def find_rate(self) -> float: ...

    def recording(self) -> pd.DataFrame: ...

    def blocks(self, account: Account, winsec: float, rate: float) -> Iterator[WindowBlock]: ...


@dataclass
class RecordedPerson:
    source: Source

    def __str__(self) -> str:
        return str(self.source)

    def fingerprint(self) -> list[Any]:
        return self.source.fingerprint()

    def find_rate(self) -> float:
        return find_rate(next(read_samples(self.source, Account())).time, str(self))

    def recording(self) -> pd.DataFrame:
        return load_data(self.source)

    def blocks(self, account: Account, winsec: float, rate: float) -> Iterator[WindowBlock]:
        return cut_windows(read_samples(self.source, account), account, winsec, rate)


@dataclass
class Prepared:
    """One person's entry, less the samples."""

    arrays: dict[str, np.ndarray]
    votes: Votes
    account: Account

    def save(self, folder: Path) -> None:
        arrays: dict[str, Any] = {**self.arrays, "votes": self.votes.counts}
        np.savez(folder / "index.npz", **arrays)
        about = {"annotations": self.votes.annotations, "account": asdict(self.account)}
        (folder / "about.json").write_text(json.dumps(about), encoding="utf-8")

    @staticmethod
    def load(folder: Path) -> "Prepared":
        try:
            about = json.loads((folder / "about.json").read_text(encoding="utf-8"))
            with (folder / "index.npz").open("rb") as file:
                arrays = dict(np.load(file))
        except Exception as error:
            raise OSError(
                f"The cached {folder} cannot be read ({error}). Delete it to have it made again."
            ) from error
        votes = Votes(arrays.pop("votes"), about["annotations"])
        return Prepared(arrays, votes, Account(**about["account"]))


def prepare_features(entries: dict[str, Path], person: Person, winsec: float, rate: float) -> None:
    """Make a person's entry for each feature set. Their windows are never all in memory."""
    made: dict[str, Prepared] = {}

    def make(kind: str, draft: Path) -> None:
        if not made:
            made.update(_extract(list(entries), person, winsec, rate))
        made[kind].save(draft)

    for kind, entry in entries.items():
        cache.ensure(entry, partial(make, kind))


def prepare_windows(
    entry: Path, people: dict[str, Person], winsec: float, rate: float, n_jobs: int | None
) -> None:
    """Make one entry with everybody's samples in one file, and a folder for each person's index."""

    def make(draft: Path) -> None:
        jobs = [(draft / pid, person, winsec, rate) for pid, person in people.items()]
        for folder, *_ in jobs:
            if folder.exists() and not (folder / SAMPLES_FILE).exists():
                shutil.rmtree(folder)  # its samples went into a joining that was interrupted
        run_all(_prepare_samples, jobs, "Cutting windows", n_jobs)
        with (draft / SAMPLES_FILE).open("wb") as joined:
            for pid in people:
                with (draft / pid / SAMPLES_FILE).open("rb") as part:
                    shutil.copyfileobj(part, joined, 1 << 20)
                (draft / pid / SAMPLES_FILE).unlink()

    cache.ensure(entry, make)


def _extract(kinds: list[str], person: Person, winsec: float, rate: float) -> dict[str, Prepared]:
    account, index = Account(), _Index()
    parts = {k: [np.empty((0, len(feature_names(k))), np.float32)] for k in {"basic", *kinds}}
    for X in map(index.add, person.blocks(account, winsec, rate)):
        for kind, rows in parts.items():
            rows.append(extract_features(X, rate, kind))
    features = {kind: np.concatenate(rows) for kind, rows in parts.items()}
    trace = features["basic"][:, BASIC_NAMES.index("magnitude_std")]
    return {kind: index.finish(account, {"X": features[kind], "trace": trace}) for kind in kinds}


def _prepare_samples(entry: Path, person: Person, winsec: float, rate: float) -> None:
    def make(draft: Path) -> None:
        account, index = Account(), _Index()
        cache.require_space(draft, 2 * 86_400 * rate * 12, "Storing one more person's windows")
        with (draft / SAMPLES_FILE).open("wb") as file:
            for X in map(index.add, person.blocks(account, winsec, rate)):
                file.write(np.ascontiguousarray(X, "<f4").data)
        index.finish(account, {}).save(draft)

    cache.ensure(entry, make)


class _Index:
    """Keeps what is small about each block as it goes by."""

    def __init__(self) -> None:
        self.times = [np.empty(0, "datetime64[ns]")]
        self.votes: list[Votes] = []

    def add(self, block: WindowBlock) -> np.ndarray:
        self.times.append(block.T)
        self.votes.append(block.votes)
        return block.X

    def finish(self, account: Account, arrays: dict[str, np.ndarray]) -> Prepared:
        return Prepared(
            {"T": np.concatenate(self.times), **arrays}, Votes.join(self.votes), account
        )
