"""Macro-F1 of every method and feature set, on WISDM and simulated days, and with a turned watch.

python benchmarks/accuracy.py WISDM

WISDM is the dataset's zip, or the folder that holds activity_key.txt.
"""

import argparse
import os
import tempfile
import textwrap

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

import utils
from wristdata import Dataset, open_dataset
from wristdata.features import extract_features
from wristdata.wisdm import import_wisdm
from wristlab import study

KINDS = ("basic", "rich")
TURNS = {
    "as worn": np.eye(3),
    "180 degrees about x": np.diag([1, -1, -1]),
    "180 degrees about y": np.diag([-1, 1, -1]),
    "180 degrees about z": np.diag([-1, -1, 1]),
    "other wrist (x mirrored)": np.diag([-1, 1, 1]),
    "slipped 20 degrees about x": Rotation.from_euler("x", 20, degrees=True).as_matrix(),
}


def compare_methods(dataset: Dataset) -> None:
    results = {kind: study.run_folds(dataset.table(kind)) for kind in KINDS}
    scores = {kind: study.format_scores(result.scores) for kind, result in results.items()}
    table = pd.concat(scores, axis=1).drop(columns="accuracy", level=1)
    print("Five folds by person, pooled (95% intervals over people)")
    print(table.to_string(index_names=False))
    basic, rich = (results[kind].predictions for kind in KINDS)
    low, high = study.bootstrap_interval(
        rich["true"], rich["forest+hmm"], rich["pid"], versus=basic["forest+hmm"]
    )
    print(f"forest+hmm, rich minus basic: {low:+.3f} to {high:+.3f}")


def with_few_people(dataset: Dataset, splits: int = 10, tested: int = 7) -> None:
    table, rng, rows = dataset.table("basic"), np.random.default_rng(0), []
    for trained in np.repeat([2, 4, 8], splits):
        people = rng.choice(table.people, trained + tested, replace=False).tolist()
        scores = study.run_baseline(table.subset(people), people[trained:]).scores["macro_f1"]
        alone, smoothed = scores["forest"], scores["forest+hmm"]
        rows.append((trained, alone, smoothed, smoothed < alone))
    frame = pd.DataFrame(rows, columns=["trained on", "forest", "forest+hmm", "HMM is worse"])
    print(f"\nBasic features, mean of {splits} random splits with {tested} people tested")
    print(frame.groupby("trained on").mean().to_string(float_format="%.3f"))


def without_order(hmm: dict) -> dict:
    """The same HMM, but with no idea which activity follows which."""
    stay = hmm["transition"].diagonal()[:, None]
    return hmm | {"transition": np.where(np.eye(len(stay)), stay, (1 - stay) / (len(stay) - 1))}


def under_strain(dataset: Dataset, kind: str, folds: list[list[str]]) -> pd.Series:
    """Macro-F1 of forest+hmm, trained on watches as they were worn."""
    table, frames = dataset.table(kind), []
    for people in folds:
        train, test = (table.subset(side) for side in study.split_people(table.people, people))
        model = study.ActivityModel().fit(train.X, train.y, groups=train.pid, times=train.T)
        windows, sequences = dataset.windows(people), {"groups": test.pid, "times": test.T}
        columns = {"true": test.y}
        for name, turn in TURNS.items():
            features = extract_features(windows.X @ turn.T.astype("f4"), windows.sample_rate, kind)
            columns[name] = model.predict(features, **sequences)
        columns["HMM told no order"] = utils.viterbi(
            model.predict_proba(test.X),
            without_order(model.hmm_),
            weight=model.weight_,
            **sequences,
        )
        frames.append(pd.DataFrame(columns))
    pooled = pd.concat(frames)
    truth = pooled.pop("true")
    return pooled.apply(lambda predicted: study.macro_f1(truth, predicted))


def report(dataset: Dataset, split: str, folds: list[list[str]]) -> None:
    print(f"\n## {dataset.name}, {len(dataset.people)} people\n{textwrap.fill(dataset.caveat)}\n")
    dataset.prepare(KINDS)
    compare_methods(dataset)
    with_few_people(dataset)
    table = pd.DataFrame({kind: under_strain(dataset, kind, folds) for kind in KINDS})
    print(f"\nMacro-F1 of forest+hmm, {split}\n{table.to_string(float_format='%.3f')}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wisdm")
    source = parser.parse_args().wisdm
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"WRISTLAB_CACHE": f"{scratch}/cache", "WRISTLAB_DATA": ""}
        import_wisdm(source, f"{scratch}/wisdm")
        real, simulated = open_dataset(f"{scratch}/wisdm"), open_dataset()
        report(real, "five folds", study.fold_people(real.people))
        report(simulated, "last third of the people", [study.split_people(simulated.people)[1]])


if __name__ == "__main__":
    main()
