"""The whole method as one would first write it, with the usual libraries: the yardstick.

    python benchmarks/plain_method.py FOLDER --json scores.json

FOLDER holds 100 Hz recordings in CAPTURE-24's layout, or the four arrays of `processed_data/`.
It is plain but not wasteful: people are spread over all cores, and only features are kept.
"""

import argparse
import json
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import plain_reading
import plain_smoothing
from imblearn.ensemble import BalancedRandomForestClassifier
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def window_features(xyz: np.ndarray) -> dict[str, float]:
    signals = dict(zip("xyz", xyz.T), magnitude=np.linalg.norm(xyz, axis=1))
    features = {}
    for name, signal in signals.items():
        features[f"{name}_mean"], features[f"{name}_std"] = np.mean(signal), np.std(signal)
    return features


def person_table(X: np.ndarray, Y: np.ndarray, T: np.ndarray, pid: str) -> pd.DataFrame:
    return pd.DataFrame([window_features(xyz) for xyz in X]).assign(annotation=Y, time=T, pid=pid)


def read_person(path: Path) -> pd.DataFrame:
    windows = plain_reading.make_windows(plain_reading.load_data(path), dropna=False)
    return person_table(*windows, path.name.removesuffix(".csv.gz"))


def feature_table(folder: Path) -> pd.DataFrame:
    if (folder / "X.npy").exists():
        X, Y, T, pid = (np.load(folder / f"{a}.npy", mmap_mode="r") for a in ("X", "Y", "T", "pid"))
        rows = [slice(r[0], r[-1] + 1) for r in pd.Series(pid).groupby(pid).indices.values()]
        jobs = [delayed(person_table)(X[r], Y[r], T[r], pid[r.start]) for r in rows]
    else:
        jobs = [delayed(read_person)(path) for path in sorted(folder.glob("P*.csv.gz"))]
    return pd.concat(Parallel(n_jobs=-1)(jobs), ignore_index=True)


def train_hmm(proba: np.ndarray, y: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    transition = np.array([[np.sum((y[:-1] == a) & (y[1:] == b)) for b in labels] for a in labels])
    emission = np.array([np.nanmean(proba[y == label], axis=0) for label in labels])
    tables = {
        "prior": np.ones(len(labels)),
        "transition": transition + 0.1,
        "emission": emission + 1e-6,
    }
    return {"labels": labels} | {k: t / t.sum(axis=-1, keepdims=True) for k, t in tables.items()}


def five_scores(folder: Path) -> dict[str, float]:
    table = feature_table(folder)
    dictionary = pd.read_csv(folder / "annotation-label-dictionary.csv", index_col="annotation")
    y = table["annotation"].map(dictionary["label:Willetts2018"]).to_numpy(object)
    X, T, pid = table.iloc[:, :8].to_numpy(), table["time"].to_numpy(), table["pid"].to_numpy()
    people = np.unique(pid)
    test = table["pid"].isin(people[2 * len(people) // 3 :]).to_numpy()
    train = ~test & pd.notna(y)

    # The library's out-of-bag estimates are biased, but they are what the plain method has.
    warnings.filterwarnings("ignore", "Some inputs do not have OOB scores")
    forest = BalancedRandomForestClassifier(
        100, sampling_strategy="all", replacement=True, bootstrap=True, oob_score=True,
        n_jobs=-1, random_state=0,
    ).fit(X[train], y[train])  # fmt: skip
    logistic = make_pipeline(StandardScaler(), LogisticRegression(C=np.inf, max_iter=5000))
    unseen = cross_val_predict(
        logistic, X[train], y[train], groups=pid[train], cv=GroupKFold(3), method="predict_proba"
    )
    logistic.fit(X[train], y[train])

    predicted = {}
    for name, model, proba in (
        ("forest", forest, forest.oob_decision_function_),
        ("logistic", logistic, unseen),
    ):
        predicted[name] = model.predict(X[test])
        viterbi = partial(plain_smoothing.viterbi, hmm=train_hmm(proba, y[train], model.classes_))
        predicted[f"{name}+hmm"] = plain_smoothing.by_person(viterbi, pid[test], predicted[name])
    predicted["forest+mode"] = plain_smoothing.by_person(
        plain_smoothing.rolling_mode, pid[test], T[test], predicted["forest"]
    )
    known = pd.notna(y[test])
    return {k: f1_score(y[test][known], p[known], average="macro") for k, p in predicted.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--json", type=Path, required=True)
    arguments = parser.parse_args()
    scores = {name: {"macro_f1": score} for name, score in five_scores(arguments.folder).items()}
    arguments.json.write_text(json.dumps({"scores": scores}), encoding="utf-8")
