"""Rehearse the capstone on simulated people who are like those of the marking, but not them."""

import copy
import functools
import os
import time
from collections.abc import Callable

import numpy as np
import pandas as pd

from wristlab.checks.probes.capstone import (
    SOUND,
    TEST_PEOPLE,
    TIERS,
    TRAINING_SEED,
    People,
    describe_labels,
    run_pipeline,
    simulate_people,
    training_people,
)
from wristlab.study import class_report

MARGIN = 0.03  # about one standard deviation of a smoothed pipeline's score between groups
CPU_SECONDS = 10  # a third of the grader's default limit, since its machine may be slower
CAVEAT = "Simulated people: these scores say nothing of how a pipeline would do on real ones."


@functools.cache
def _people(group: int) -> People:
    """Group 0 is the training people."""
    return simulate_people(TEST_PEOPLE, TRAINING_SEED + group, "T") if group else training_people()


def practice_data(group: int = 1) -> tuple[People, People]:
    """The training people and practice group 1, 2, ..., each with `.X`, `.y`, `.T` and `.pid`."""
    train, test = copy.deepcopy((_people(0), _people(group)))
    return train._replace(X=train.X.astype(np.float32)), test._replace(X=test.X.astype(np.float32))


def practise(pipeline: Callable, groups: int = 3) -> None:
    """Score `pipeline` on some groups of practice people, and say which tier to expect."""
    if groups < 1:
        raise ValueError(f"groups must be at least 1, not {groups}.")
    if os.environ.get("NBGRADER_EXECUTION") == "autograde":
        return  # a call left in a submission must not slow the marking
    scores, seconds = {}, []
    for group in range(1, groups + 1):
        train, test = practice_data(group)
        start = time.process_time()
        labels = run_pipeline(pipeline, train, test)
        seconds.append(time.process_time() - start)
        listed = np.array(labels, dtype=object).tolist()
        if (found := describe_labels(listed, train, test)) != SOUND:
            raise ValueError(f"The pipeline's result is {found}. Run its check to learn more.")
        scores[f"group {group}"] = class_report(test.y, listed)["f1"]
    table = pd.DataFrame(scores).rename_axis("F1")
    table.loc["macro-F1"] = table.mean()
    print(CAVEAT, table.round(2).T.to_string(), forecast(table.loc["macro-F1"].mean()), sep="\n\n")
    verdict = "fine" if max(seconds) <= CPU_SECONDS else f"bring it under {CPU_SECONDS}"
    print(f"The slowest call took {max(seconds):.1f} CPU seconds: {verdict}.")


def forecast(score: float) -> str:
    """What a mean macro-F1 in practice promises in marking."""
    safe, possible = np.searchsorted(TIERS, [score - MARGIN, score + MARGIN], side="right")
    text = f"Mean macro-F1 {score:.3f}: expect {f'tier {safe}' if safe else 'no tier yet'}."
    if possible > safe:
        return f"{text} Tier {possible} ({TIERS[safe]:.2f}) is too close to call."
    return text if safe == len(TIERS) else f"{text} Tier {safe + 1} needs {TIERS[safe]:.2f}."
