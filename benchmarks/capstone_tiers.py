"""Where typical answers to the capstone fall against its tiers, on the simulated marking people.

    python benchmarks/capstone_tiers.py [--seeds 5] [--group-seed N]

Each cell is the range of macro-F1 over the classifier's seeds. This file gives away answers.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import utils
from wristdata.features import basic_features
from wristlab.checks.declarations import load_exercises
from wristlab.checks.probes import capstone
from wristlab.study import BalancedForest, macro_f1

SOURCE = Path(__file__).parents[1] / "source"


def band_powers(signal: np.ndarray) -> np.ndarray:
    """(n, 300) -> (n, 6), between 0, 0.5, 1, 1.5, 2.5, 3.5 and 5 Hz."""
    power = np.abs(np.fft.rfft(signal)[:, 1:]) ** 2
    return np.add.reduceat(power, [0, 15, 30, 45, 75, 105], axis=1)


def some_bands(X: np.ndarray) -> np.ndarray:
    return np.column_stack([basic_features(X), band_powers(np.linalg.norm(X, axis=2))])


def many_features(X: np.ndarray) -> np.ndarray:
    axes = map(band_powers, X.transpose(2, 0, 1))
    unrest = np.percentile(np.abs(np.linalg.norm(X, axis=2) - 1), [10, 50, 90], axis=1).T
    return np.column_stack(
        [np.abs(some_bands(X)), *axes, unrest, np.abs(np.diff(X, axis=1)).mean(1)]
    )


def score_ranges(train: capstone.People, test: capstone.People, seeds: int) -> pd.DataFrame:
    scores = defaultdict(list)
    order: dict = {"groups": test.pid, "times": test.T}
    for describe in (basic_features, some_bands, many_features):
        known, new = (describe(people.X.astype(np.float32)) for people in (train, test))
        for seed in range(seeds):
            plain = RandomForestClassifier(50, oob_score=True, random_state=seed)
            forests = {
                "balanced": BalancedForest(random_state=seed).fit(known, train.y),
                "balanced, by person": BalancedForest(random_state=seed).fit(
                    known, train.y, train.pid
                ),
                "unbalanced": plain.fit(known, train.y),
            }
            for name, forest in forests.items():
                unseen = plain.oob_decision_function_ if forest is plain else forest.oob_proba_
                hmm = utils.train_hmm(
                    unseen, train.y, forest.classes_, groups=train.pid, times=train.T
                )
                proba = forest.predict_proba(new)
                said = forest.classes_[proba.argmax(axis=1)]
                for smoother, labels in {
                    "none": said,
                    "vote of 3": utils.rolling_mode(test.T, said, groups=test.pid),
                    "vote of 15": utils.rolling_mode(test.T, said, "450s", groups=test.pid),
                    "HMM, labels": utils.viterbi(said, hmm, **order),
                    "HMM, probabilities": utils.viterbi(proba, hmm, **order),
                }.items():
                    scores[describe.__name__, name, smoother].append(macro_f1(test.y, labels))
    ranges = pd.Series({key: f"{min(v):.3f}-{max(v):.3f}" for key, v in scores.items()})
    return ranges.unstack(sort=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--group-seed", type=int, help="try another group of test people")
    options = parser.parse_args()
    declarations = load_exercises(SOURCE, "07_capstone")["my_pipeline"].reference.__globals__
    group_seed = options.group_seed or declarations["MARKING_SEED"]
    marking = capstone.simulate_people(capstone.TEST_PEOPLE, group_seed, "T")
    print(f"Simulated people. The tiers are at {capstone.TIERS}.")
    print(score_ranges(capstone.training_people(), marking, options.seeds).to_string())
