"""Train a model to classify new recordings with, and keep it in a file that holds only data."""

import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np

import utils
from wristdata import Dataset
from wristdata.features import FEATURES_VERSION, feature_names
from wristdata.features.rich import RATE
from wristdata.layout import whole_or_absent
from wristlab.study.pipeline import ActivityModel
from wristlab.study.plain_forest import PlainForest

MODEL_FORMAT = 1
FEATURES = "rich"  # the basic ones change with the sample rate and when the watch is turned
SIMULATED_WARNING = (
    "This model learned only from simulated data. "
    "Its labels are a demonstration, not a measurement."
)

_HMM_ARRAYS = ("prior", "transition", "emission", "classifier_prior")
_MOST_BYTES = 1 << 30  # unpacked; a forest on all of CAPTURE-24 needs a small part of this


@dataclass(frozen=True)
class Settings:
    """What a model learned from, and how. Stored as JSON."""

    dataset: str
    simulated: bool
    people: list
    scheme: str
    labels: list
    sample_rate: float
    winsec: float
    weight: float  # the power to which the forest's probabilities are raised in decoding
    features: str
    features_version: int
    command: str  # makes the model again


@dataclass(frozen=True)
class SavedModel:
    """The forest and the hidden Markov model of an `ActivityModel`, with their settings."""

    settings: Settings
    forest: PlainForest
    hmm: dict[str, np.ndarray]

    def __str__(self) -> str:
        s = self.settings
        text = (
            f"Trained on {s.dataset} ({len(s.people)} people, {s.sample_rate:g} Hz). It gives "
            f"every {s.winsec:g} s window one of these labels: {', '.join(s.labels)}."
        )
        return f"{text}\n{SIMULATED_WARNING}" if s.simulated else text

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write a NumPy .npz archive of numbers and one JSON text."""
        path = Path(path)
        if not overwrite:
            refuse_to_replace(path)
        settings = json.dumps({"format": MODEL_FORMAT, **asdict(self.settings)})
        arrays = vars(self.forest) | {name: self.hmm[name] for name in _HMM_ARRAYS}
        with whole_or_absent(path) as partial, partial.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, settings=settings, **arrays)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read and check a file that `save` wrote. Nothing in it is unpickled or run."""
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                    raise ValueError("it would unpack to more than 1 GB")
            with np.load(path, allow_pickle=False) as arrays:
                settings = _read_settings(str(arrays["settings"]), path)
                forest = PlainForest(*(arrays[field.name] for field in fields(PlainForest)))
                hmm = {name: arrays[name] for name in _HMM_ARRAYS}
            hmm["labels"] = np.array(settings.labels, object)
            forest.check(len(feature_names(settings.features)), len(settings.labels))
            utils.viterbi(forest.votes[:1], hmm, weight=settings.weight)  # checks its arguments
        except OtherRelease:
            raise
        except (
            ValueError, KeyError, TypeError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error,
        ) as error:  # fmt: skip
            raise ValueError(
                f"{path} is not a Wristlab model, or is damaged ({error}). "
                "Make one with `wristlab train`."
            ) from error
        return cls(settings, forest, hmm)


class OtherRelease(ValueError):
    """The model is sound, but this release of Wristlab cannot use it."""


def train_model(dataset: Dataset, scheme: str | None = None) -> SavedModel:
    """Fit the forest and its HMM to the rich features of all the dataset's people."""
    require_rate(dataset.sample_rate, dataset.name)
    table = dataset.table(FEATURES, scheme)
    model = ActivityModel().fit(table.X, table.y, groups=table.pid, times=table.T)
    options = f'--data "{dataset.path}" --scheme {table.scheme} --people {",".join(dataset.people)}'
    settings = Settings(
        dataset=dataset.name,
        simulated=dataset.simulated,
        people=list(dataset.people),
        scheme=table.scheme,
        labels=[str(label) for label in model.classes_],
        sample_rate=float(table.sample_rate),
        winsec=float(table.winsec),
        weight=float(model.weight_),
        features=FEATURES,
        features_version=FEATURES_VERSION,
        command=f"wristlab train {options}",
    )
    return SavedModel(settings, PlainForest.of(model.classifier_), model.hmm_)


def require_rate(sample_rate: float, source: str) -> None:
    if sample_rate < 0.98 * RATE:  # a clock may run a little slow
        raise ValueError(
            f"{source} was recorded at {sample_rate:g} Hz, which cannot show movement faster than "
            f"{sample_rate / 2:g} Hz. The model's features reach {RATE / 2:g} Hz, "
            f"so they would not be comparable. Record at {RATE} Hz or more."
        )


def refuse_to_replace(path: Path) -> None:
    if path.exists():
        raise FileExistsError(
            f"{path} already exists. Choose another name with --out, or replace it with "
            "--overwrite (overwrite=True in Python)."
        )


def _read_settings(text: str, path: str | Path) -> Settings:
    stored = json.loads(text)
    if stored["format"] > MODEL_FORMAT:
        raise OtherRelease(f"{path} was saved by a newer Wristlab. Upgrade to use it.")
    for field in fields(Settings):
        if type(stored[field.name]) is not field.type:
            raise ValueError(f"its setting {field.name} is {stored[field.name]!r}")
    settings = Settings(*(stored[field.name] for field in fields(Settings)))
    if not all(isinstance(label, str) for label in settings.labels):
        raise ValueError("its labels are not text")
    if settings.features_version != FEATURES_VERSION:
        raise OtherRelease(
            f"{path} expects version {settings.features_version} of the features, but this "
            f"Wristlab computes version {FEATURES_VERSION}. Train it again: {settings.command}"
        )
    return settings
