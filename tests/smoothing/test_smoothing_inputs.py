import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from utils import plot_compare, posteriors, rolling_mode, train_hmm, viterbi

NOISY, TRUE = list("aaabaaabbbbabbbb"), list("aaaaaaabbbbbbbbb")
T = pd.date_range("2024-10-27 00:58", periods=16, freq="30s", tz="UTC")  # Europe's clocks go back
HMM = train_hmm(NOISY, TRUE, ["a", "b"])

CONTAINERS = {
    "list": list,
    "tuple": tuple,
    "objects": lambda values: np.array(values, dtype=object),
    "strings": np.array,
    "variable strings": lambda values: np.array(values, dtype="T"),
    "categorical": lambda values: pd.Categorical(values, categories=["z", "b", "a"]),
    "series": lambda values: pd.Series(values, index=range(len(values), 0, -1)),
    "nullable series": lambda values: pd.Series(values, index=[0] * len(values), dtype="string"),
    "index": pd.Index,
}
LONDON = T.tz_convert("Europe/London")
CLOCKS = {
    **{unit: T.tz_localize(None).to_numpy().astype(f"M8[{unit}]") for unit in ("s", "ms", "ns")},
    "zone": LONDON,
    "series": pd.Series(LONDON, index=range(16, 0, -1)),
    "timestamps": list(LONDON),
    "text": T.strftime("%Y-%m-%d %H:%M:%S").tolist(),
    "text with offsets": [time.isoformat() for time in LONDON],
    "timedeltas": T - T[0],
    "seconds": 30.0 * np.arange(16),
}


@pytest.mark.parametrize("wrap", CONTAINERS.values(), ids=CONTAINERS)
def test_any_container_is_read_by_position(wrap):
    people = wrap(["a"] * 16)
    hmm = train_hmm(wrap(NOISY), wrap(TRUE), wrap(["a", "b"]), groups=people)
    np.testing.assert_equal(hmm["transition"], HMM["transition"])
    assert viterbi(wrap(NOISY), hmm, groups=people).tolist() == TRUE
    assert rolling_mode(T, wrap(NOISY), groups=people).tolist() == TRUE
    np.testing.assert_equal(posteriors(wrap(NOISY), hmm), posteriors(NOISY, HMM))


@pytest.mark.parametrize("times", CLOCKS.values(), ids=CLOCKS)
def test_any_clock_gives_the_same_result(times):
    assert rolling_mode(times, NOISY).tolist() == TRUE
    assert viterbi(NOISY, HMM, times=times, max_gap="30s").tolist() == TRUE
    assert viterbi(NOISY, HMM, times=times, max_gap="29s").tolist() == NOISY


def test_integer_labels_stay_integers():
    noisy, true = ([{"a": 7, "b": -1}[letter] for letter in text] for text in (NOISY, TRUE))
    hmm = train_hmm(noisy, [None, *true[1:]], [7, -1])
    for result in (viterbi(noisy, hmm), rolling_mode(T, noisy)):
        assert result.dtype.kind == "i"
        assert result.tolist() == true


def test_columns_named_after_the_labels_are_matched_by_name():
    assert viterbi(pd.DataFrame({"b": [0.9], "a": [0.1]}), HMM).tolist() == ["b"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: viterbi(["a", "run"], HMM), "Y_obs holds .'run'"),
        (lambda: train_hmm(np.eye(2), ["a", "run"], ["a", "b"]), "Y_true holds .'run'"),
        (lambda: train_hmm(np.eye(2), TRUE, ["a", "b"]), "Lengths differ.* 2 .* 16"),
        (lambda: viterbi(NOISY, HMM, groups=[1]), "Lengths differ: groups has 1 .* 16"),
        (lambda: rolling_mode(T[:3], NOISY), "Lengths differ.* 3 .* 16"),
        (lambda: plot_compare(T, TRUE, NOISY, [1, 2]), "Lengths differ: trace"),
        (lambda: rolling_mode(T[::-1], NOISY), "out of order at row 1.*more than one person"),
        (lambda: plot_compare(T[::-1], TRUE, NOISY), "out of order at row 1"),
        (lambda: viterbi(list("aaa"), HMM, groups=list("xyx"), times=[9, 0, 5]), "row 2 .* x"),
        (lambda: train_hmm(["a"] * 2, ["a", None], ["a"], times=[9, 0]), "out of order"),
        (lambda: rolling_mode([T[0], pd.NaT], ["a", "b"]), "time of row 1 is missing"),
        (lambda: viterbi(["a", "b"], HMM, groups=["x", None]), "groups has no value at row 1"),
        (lambda: rolling_mode(T, NOISY, 5), "window_size .* unit"),
        (lambda: viterbi(NOISY, HMM, max_gap="-1min"), "max_gap must be positive"),
        (lambda: viterbi(NOISY, HMM, weight=0), "weight must be"),
        (lambda: viterbi("ab", HMM), "Y_obs must be one-dimensional"),
        (lambda: viterbi(np.eye(3), HMM), r"shape \(3, 3\), but there are 2 labels"),
        (lambda: viterbi(np.log([[0.5, 0.5]]), HMM), "Y_obs must hold probabilities"),
        (lambda: viterbi(NOISY, HMM | {"prior": [1]}), "prior has shape"),
        (lambda: viterbi(NOISY, HMM | {"transition": [[0.9, 0.3], [0.1, 0.7]]}), "sum to 1"),
        (lambda: viterbi(np.eye(2), HMM | {"classifier_prior": [1, 0]}), "holds a zero"),
        (lambda: train_hmm(NOISY, TRUE, ["a", "b", "a"]), "each label once"),
        (lambda: train_hmm(NOISY, [None] * 16, ["a", "b"]), "Nothing to learn from"),
        (lambda: plot_compare([], [], []), "no windows"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_memory_is_in_proportion_to_the_windows():
    groups = np.append(np.zeros(10_000), np.arange(10_000))  # padding would take gigabytes
    y = np.random.default_rng(0).choice(["a", "b"], len(groups))
    tracemalloc.start()
    viterbi(y, HMM, groups=groups)
    rolling_mode(np.arange(len(y)), y, "1 day", groups=groups)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500 * len(y)


def test_importing_gives_the_readers_and_leaves_matplotlib_alone(tmp_path):
    code = """
import sys, utils, wristdata
assert (utils.load_data, utils.make_windows) == (wristdata.load_data, wristdata.make_windows)
assert "matplotlib" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
