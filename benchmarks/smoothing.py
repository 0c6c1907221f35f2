"""Time `utils.viterbi` and `utils.rolling_mode` beside the plain versions, in CPU seconds.

Run `python benchmarks/smoothing.py`; `--first` keeps to the first case. The labels are synthetic.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import plain_smoothing as plain

import utils

CASES = {  # name: (each person's number of windows, number of labels)
    "51 people x 2,000 windows": ([2000] * 51, 6),
    "one person x 102,000": ([102_000], 6),
    "82,000 and 400 x 50": ([82_000] + [50] * 400, 6),
    "51 x 2,000, 18 labels": ([2000] * 51, 18),
    "one day (2,880)": ([2880], 6),
}


def noisy_bouts(lengths: list[int], k: int) -> tuple[np.ndarray, ...]:
    """Labels (k,), then truth, predictions, times and people (n,): a quarter are guesses."""
    rng, n = np.random.default_rng(0), sum(lengths)
    labels = np.array([f"activity-{i:02}" for i in range(k)])
    truth = rng.integers(k, size=n)[np.cumsum(rng.random(n) < 1 / 30) % n]
    predicted = np.where(rng.random(n) < 0.25, rng.integers(k, size=n), truth)
    seconds = 30 * np.concatenate([np.arange(length) for length in lengths])
    people = np.repeat([f"P{i:03}" for i in range(len(lengths))], lengths)
    return (
        labels,
        labels[truth],
        labels[predicted],
        np.datetime64("2024-01-01") + seconds.astype("m8[s]"),
        people,
    )


def cpu_seconds(run: Callable[[], np.ndarray]) -> tuple[float, np.ndarray]:
    """The median of as many runs as fit in a second (at least one), and the result."""
    taken: list[float] = []
    while sum(taken) < 1:
        start = time.process_time()
        result = run()
        taken.append(time.process_time() - start)
    return float(np.median(taken)), result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", action="store_true")
    cases = list(CASES.items())[: 1 if parser.parse_args().first else None]
    print("| case | function | plain (s) | ours (s) | ratio | same labels |")
    print("| --- | --- | --- | --- | --- | --- |")
    for case, (lengths, k) in cases:
        labels, truth, y, t, people = noisy_bouts(lengths, k)
        hmm = utils.train_hmm(y, truth, labels, groups=people, times=t)
        rivals = {
            "viterbi": (
                partial(plain.by_person, partial(plain.viterbi, hmm=hmm), people, y),
                partial(utils.viterbi, y, hmm, groups=people, times=t),
            ),
            "rolling_mode": (  # the two settle ties differently
                partial(plain.by_person, plain.rolling_mode, people, t, y),
                partial(utils.rolling_mode, t, y, groups=people),
            ),
        }
        for name, runs in rivals.items():
            (slow, theirs), (fast, ours) = map(cpu_seconds, runs)
            figures = (
                f"{slow:.2f} | {fast:.4f} | {slow / fast:.0f}x | {np.mean(ours == theirs):.2%}"
            )
            print(f"| {case} | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
