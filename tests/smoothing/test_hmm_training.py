from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from utils import train_hmm, viterbi


def train(text, labels="ab", **options):
    """A letter is a window, and a dot an unannotated one. The classifier is always right."""
    truth = [None if letter == "." else letter for letter in text]
    return train_hmm(list(text.replace(".", "a")), truth, list(labels), **options)


def decode(text, hmm):
    return "".join(viterbi(list(text), hmm))


def test_estimates_are_counts_and_means():
    rng = np.random.default_rng(0)
    truth = np.repeat(rng.choice(list("abc"), 400, p=[0.6, 0.3, 0.1]), 4)
    said = rng.dirichlet([3, 1, 2], len(truth))
    hmm = train_hmm(said, truth, list("abc"), False)
    changes = pd.crosstab(truth[:-1], truth[1:], normalize="index")
    np.testing.assert_allclose(hmm["transition"], changes, atol=1e-3)
    np.testing.assert_allclose(hmm["emission"], pd.DataFrame(said).groupby(truth).mean(), atol=1e-3)
    np.testing.assert_allclose(hmm["prior"], [np.mean(truth == c) for c in "abc"], atol=1e-3)
    np.testing.assert_allclose(train_hmm(said, truth, list("abc"))["prior"], 1 / 3)


def test_rows_and_columns_follow_the_order_of_labels():
    forwards, backwards = train("aaaaabb", "ab"), train("aaaaabb", "ba")
    assert list(backwards["labels"]) == ["b", "a"]
    np.testing.assert_allclose(forwards["transition"], backwards["transition"][::-1, ::-1])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("aaabbb", {"groups": [1, 1, 1, 2, 2, 2]}),
        ("ababab", {"groups": [1, 2, 1, 2, 1, 2]}),
        ("aaabbb", {"times": [0, 30, 60, 10860, 10890, 10920]}),
        ("aaa" + "." * 360 + "bbb", {"times": 30 * np.arange(366)}),
    ],
    ids=["people", "interleaved people", "three hours unrecorded", "three hours unannotated"],
)
def test_no_change_is_counted_across(text, options):
    transition = train(text, **options)["transition"]
    assert transition[0, 1] == transition[1, 0] < 0.03


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_a_change_is_counted_across_an_unannotated_minute(missing):
    truth = [*"aaa", missing, missing, *"bbb"]
    hmm = train_hmm(list("aaaabbbb"), truth, ["a", "b"], times=30 * np.arange(8))
    assert hmm["transition"][0, 1] == pytest.approx(1 / 3, abs=0.01)


@pytest.mark.parametrize(("gap", "max_gap"), [(60, "30min"), (1800, "30min"), (10**6, None)])
def test_a_change_is_counted_across_dropped_windows(gap, max_gap):
    hmm = train("aaabbb", times=np.cumsum([0, 30, 30, gap, 30, 30]), max_gap=max_gap)
    assert hmm["transition"][0, 1] == pytest.approx(1 / 3, abs=0.01)


@pytest.mark.parametrize("n", [6, 20_000])
@pytest.mark.parametrize(("ending", "labels"), [("", "ab"), ("b", "ab"), ("bbb", "abc")])
def test_a_label_never_seen_or_seen_only_last(n, ending, labels):
    hmm = train("a" * n + ending, labels)
    for name in ("prior", "transition", "emission", "classifier_prior"):
        np.testing.assert_allclose(hmm[name].sum(axis=-1), 1)
    assert decode("aaabbb", hmm) == "aaabbb"


def test_a_label_never_seen_does_not_win_on_a_trace_of_probability():
    truth = np.repeat(list("ab"), [900, 100])
    said = np.where(truth[:, None] == "a", [0.97, 0.02, 0.01], [0.18, 0.81, 0.01])
    np.testing.assert_array_equal(viterbi(said, train_hmm(said, truth, list("abc"))), truth)


@pytest.mark.parametrize("hit_rate", [1.0, 0.8, 0.6])
@pytest.mark.parametrize(("bout", "people"), [(5, 1), (5, 2000), (40, 500)])
def test_an_unseen_change_invents_no_label(bout, people, hit_rate):
    truth = np.tile(np.repeat(list("abc"), bout), people)
    said = np.where(truth[:, None] == list("abc"), hit_rate, (1 - hit_rate) / 2)
    hmm = train_hmm(said, truth, list("abc"), groups=np.arange(len(truth)) // (3 * bout))
    assert 0 < hmm["transition"][0, 2] < hmm["transition"][0, 1] / 4
    assert "b" not in decode("aaaaaccccc", hmm)
    assert decode("a" * 30 + "c" * 30, hmm) == "a" * 30 + "c" * 30


def test_no_label_is_invented_on_the_way_along_a_chain():
    truth = np.tile(np.repeat(list("abcde"), 5), 2000)
    said = np.where(truth[:, None] == list("abcde"), 0.6, 0.1)
    hmm = train_hmm(said, truth, list("abcde"), groups=np.arange(len(truth)) // 25)
    assert decode("a" * 9 + "e" * 9, hmm) == "a" * 9 + "e" * 9


def test_pseudocounts_do_not_swamp_little_data_in_many_classes():
    letters = "abcdefghijklmnopqr"
    hmm = train("".join(letter * 6 for letter in letters), letters)
    assert np.diag(hmm["transition"]).min() > 0.79  # five stays in six
    assert np.diag(hmm["emission"]).min() > 0.98


@pytest.mark.parametrize("nothing", [0.0, np.nan])
def test_rows_without_an_estimate_are_left_out(nothing):
    said = np.array([[0.8, 0.2], [nothing] * 2, [0.6, 0.4], [nothing] * 2, [0.1, 0.9]] * 100)
    hmm = train_hmm(said, list("aaabb") * 100, ["a", "b"])
    np.testing.assert_allclose(hmm["emission"], [[0.7, 0.3], [0.1, 0.9]], atol=1e-3)
    np.testing.assert_allclose(hmm["emission"].sum(axis=1), 1)
    assert hmm["transition"][0, 0] == pytest.approx(2 / 3, abs=1e-3)  # their true labels count


@pytest.mark.parametrize(
    "assumed", [[1 / 3] * 3, [0.85, 0.12, 0.03]], ids=["balanced", "unweighted"]
)
def test_the_classifier_prior_is_recovered(assumed):
    rng = np.random.default_rng(1)
    truth = rng.choice(3, 20_000, p=[0.85, 0.12, 0.03])
    bayes = assumed * np.exp(-0.5 * (rng.normal(truth)[:, None] - np.arange(3)) ** 2)
    hmm = train_hmm(bayes / bayes.sum(axis=1, keepdims=True), truth, [0, 1, 2])
    np.testing.assert_allclose(hmm["classifier_prior"], assumed, rtol=0.05)


def test_a_balanced_classifier_that_misses_a_rare_label_is_still_taken_as_balanced():
    emission = np.array([[0.8, 0.15, 0.05], [0.25, 0.7, 0.05], [0.45, 0.35, 0.2]])
    truth = np.repeat([0, 1, 2], [750, 100, 150])
    prior = train_hmm(emission[truth], truth, [0, 1, 2])["classifier_prior"]
    expected = np.array([0.5, 0.4, 1 / 6])  # the mean row, with 0.1 raised to half of a third
    np.testing.assert_allclose(prior, expected / expected.sum(), atol=0.01)


def test_a_label_never_predicted_for_new_people_does_not_win_everywhere():
    unseen = np.array([[0.8, 0.2, 0], [0.2, 0.8, 0], [0.5, 0.5, 0]])  # only one person did the last
    truth = np.repeat([0, 1, 2], [500, 400, 100])
    said = np.array([[0.8, 0.15, 0.05], [0.15, 0.8, 0.05], [0.1, 0.1, 0.8]])[truth]
    np.testing.assert_array_equal(viterbi(said, train_hmm(unseen[truth], truth, [0, 1, 2])), truth)


def test_the_classifier_prior_can_be_given():
    assert train("aabb", classifier_prior=[0.9, 0.1])["classifier_prior"].tolist() == [0.9, 0.1]


@given(st.lists(st.tuples(st.sampled_from("ab."), st.booleans(), st.integers(1, 4)), max_size=40))
def test_transitions_agree_with_counting_by_hand(windows):
    letters, people, steps = zip(*[(letter, True, 1) for letter in "aba"], *windows)
    minutes, counts = np.cumsum(steps), Counter()
    for person in set(people):
        known = [(c, t) for c, p, t in zip(letters, people, minutes) if p == person and c != "."]
        counts.update(a + b for (a, then), (b, now) in pairwise(known) if now - then <= 3)
    expected = np.array([[counts[a + b] + 0.05 for b in "ab"] for a in "ab"])
    hmm = train("".join(letters), groups=people, times=60 * minutes, max_gap="3min")
    np.testing.assert_allclose(hmm["transition"], expected / expected.sum(axis=1, keepdims=True))
