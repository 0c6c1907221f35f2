from itertools import product

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from hypothesis import given
from hypothesis import strategies as st

from utils import posteriors, viterbi

STICKY = {
    "prior": [0.5, 0.5],
    "transition": [[0.99, 0.01], [0.01, 0.99]],
    "emission": [[0.8, 0.2], [0.2, 0.8]],
    "labels": ["a", "b"],
}


def decode(text, hmm=STICKY, **options):
    return "".join(viterbi([None if c == "." else c for c in text], hmm, **options))


def random_hmm(rng, k, stickiness=0.0):
    return {
        "prior": rng.dirichlet(np.ones(k)),
        "transition": stickiness * np.eye(k) + (1 - stickiness) * rng.dirichlet(np.ones(k), k),
        "emission": rng.dirichlet(np.ones(k), k),
        "labels": np.arange(k),
    }


def test_the_umbrella_world():
    """Russell and Norvig, Artificial Intelligence: A Modern Approach, on temporal models."""
    hmm = {
        "prior": [0.5, 0.5],
        "transition": [[0.7, 0.3], [0.3, 0.7]],
        "emission": [[0.9, 0.1], [0.2, 0.8]],
        "labels": ["r", "d"],  # rain or dry; an umbrella suggests rain
    }
    assert decode("rrdrr", hmm) == "rrdrr"
    assert posteriors(["r"], hmm)[0, 0] == pytest.approx(0.818, abs=5e-4)
    assert posteriors(["r", "r"], hmm)[:, 0] == pytest.approx([0.883, 0.883], abs=5e-4)


@given(
    st.integers(0, 10**6), st.integers(1, 5), st.integers(1, 3), st.booleans(), st.floats(0.5, 3)
)
def test_against_every_possible_path(seed, n, k, soft, weight):
    rng = np.random.default_rng(seed)
    hmm = random_hmm(rng, k) | {"classifier_prior": rng.dirichlet(np.full(k, 3))}
    observed = rng.dirichlet(np.full(k, 2), n) if soft else rng.integers(k, size=n)
    likelihood = observed / hmm["classifier_prior"] if soft else hmm["emission"].T[observed]
    paths = np.array(list(product(range(k), repeat=n)))
    chance = hmm["prior"][paths[:, 0]] * hmm["transition"][paths[:, :-1], paths[:, 1:]].prod(axis=1)
    chance *= likelihood[np.arange(n), paths].prod(axis=1) ** weight
    (found,) = chance[(paths == viterbi(observed, hmm, weight=weight)).all(axis=1)]
    assert found == pytest.approx(chance.max(), rel=1e-9, abs=0)
    expected = [np.bincount(column, chance, k) / chance.sum() for column in paths.T]
    np.testing.assert_allclose(posteriors(observed, hmm, weight=weight), expected)


@pytest.mark.parametrize("lengths", [[20_000], [1, 3000, 2, 1, 31, 32, 33, 1], [1] * 100])
@pytest.mark.parametrize(("k", "stickiness"), [(2, 0), (6, 0.95), (18, 0.9), (3, 1 - 1e-9)])
def test_against_hmmlearn(lengths, k, stickiness):
    rng = np.random.default_rng(k)
    hmm, oracle = random_hmm(rng, k, stickiness), CategoricalHMM(k)
    oracle.startprob_, oracle.transmat_, oracle.emissionprob_, _ = hmm.values()
    observed = rng.integers(k, size=sum(lengths))
    groups = np.repeat(np.arange(len(lengths)), lengths)

    # Paths can tie, so compare how probable they are.
    path, first = viterbi(observed, hmm, groups=groups), np.diff(groups, prepend=-1) > 0
    arrive = np.where(first, hmm["prior"][path], hmm["transition"][np.roll(path, 1), path])
    best, _ = oracle.decode(observed[:, None], lengths)
    assert np.log(arrive * hmm["emission"][path, observed]).sum() == pytest.approx(best, abs=1e-6)
    expected = oracle.predict_proba(observed[:, None], lengths)
    np.testing.assert_allclose(posteriors(observed, hmm, groups=groups), expected, atol=1e-7)


def test_a_chain_that_never_forgets_is_still_exact():
    hmm = STICKY | {"transition": np.eye(2)}
    text = "b" * 700 + "." * 200 + "a" * 701
    assert decode(text, hmm) == "a" * len(text)
    np.testing.assert_allclose(posteriors(list(text.replace(".", "")), hmm)[:, 0], 0.8)


def test_each_person_starts_afresh():
    text = "a" * 10 + "bbb"
    assert decode(text) == "a" * 13
    assert decode(text, groups=[1] * 10 + [2] * 3) == text
    assert decode("abaabaaabaaaa", groups=list("1211211121111")) == "abaabaaabaaaa"


@given(st.lists(st.tuples(st.sampled_from("ab."), st.integers(0, 2)), min_size=1, max_size=120))
def test_interleaved_people_are_decoded_as_if_alone(windows):
    observed = np.array([None if letter == "." else letter for letter, _ in windows])
    people = np.array([person for _, person in windows])
    for smooth in (viterbi, posteriors):
        together = smooth(observed, STICKY, groups=people)
        for mine in (people == person for person in set(people)):
            np.testing.assert_array_equal(together[mine], smooth(observed[mine], STICKY))


@pytest.mark.parametrize(
    ("gap", "max_gap", "ending"),
    [(10800, "30min", "bbb"), (1801, "30min", "bbb"), (1800, "30min", "aaa"), (10800, None, "aaa")],
)
def test_the_chain_restarts_after_a_long_gap(gap, max_gap, ending):
    times = np.cumsum([30] * 10 + [gap, 30, 30])
    assert decode("a" * 10 + "bbb", times=times, max_gap=max_gap) == "a" * 10 + ending


def test_nothing_and_one_window():
    for nothing in ([], np.empty((0, 2))):
        assert viterbi(nothing, STICKY, groups=[], times=[]).shape == (0,)
        assert posteriors(nothing, STICKY).shape == (0, 2)
    assert decode("b") == "b"
    np.testing.assert_allclose(posteriors(["b"], STICKY), [[0.2, 0.8]])


@pytest.mark.parametrize(
    "observed",
    [["b", None], ["b", np.nan], [[0.2, 0.8], [0, 0]], [[0.2, 0.8], [np.nan, np.nan]]],
)
def test_a_missing_observation_is_no_evidence(observed):
    assert viterbi(observed, STICKY).tolist() == ["b", "b"]
    np.testing.assert_allclose(posteriors(observed, STICKY), [[0.2, 0.8], [0.206, 0.794]])


def test_a_probability_of_zero_can_be_overruled():
    one_hot = np.eye(2)[[0] * 5 + [1] + [0] * 5 + [1] * 5]
    assert "".join(viterbi(one_hot, STICKY)) == "a" * 11 + "b" * 5


def test_zeros_in_a_model_are_obeyed():
    hmm = STICKY | {"prior": [1, 0], "transition": [[0.5, 0.5], [0, 1]]}
    assert decode("bbbbbbaa", hmm) == "abbbbbbb"
    assert posteriors(list("bbb"), hmm)[0].tolist() == [1, 0]
    impossible = posteriors(list("ba"), hmm | {"emission": np.eye(2)})
    np.testing.assert_allclose(impossible.sum(axis=1), 1)


def test_probabilities_are_divided_by_the_classifier_prior():
    said = [[0.7, 0.3]] * 5
    assert set(viterbi(said, STICKY)) == {"a"}
    assert set(viterbi(said, STICKY | {"classifier_prior": [0.9, 0.1]})) == {"b"}
