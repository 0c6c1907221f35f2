import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from wristlab import study

windows = st.lists(
    st.tuples(st.sampled_from([*"abc", None]), st.sampled_from("abcd")), max_size=30
).map(lambda pairs: [("a", "a"), ("b", "c"), *pairs])


@given(windows)
def test_scores_match_scikit_learn_on_the_annotated_windows(pairs):
    y_true, y_pred = zip(*pairs)
    truth, predicted = zip(*[pair for pair in pairs if pair[0] is not None])
    present = {"labels": sorted(set(truth)), "zero_division": 0}
    assert study.macro_f1(y_true, y_pred) == pytest.approx(
        metrics.f1_score(truth, predicted, average="macro", **present)
    )
    assert study.kappa(y_true, y_pred) == pytest.approx(metrics.cohen_kappa_score(truth, predicted))
    assert study.accuracy(y_true, y_pred) == pytest.approx(metrics.accuracy_score(truth, predicted))
    np.testing.assert_allclose(
        study.class_report(y_true, y_pred).T,
        metrics.precision_recall_fscore_support(truth, predicted, **present),
    )
    for normalize, theirs in [(False, None), (True, "true")]:
        np.testing.assert_allclose(
            study.confusion_table(y_true, y_pred, list("dcba"), normalize=normalize),
            metrics.confusion_matrix(truth, predicted, labels=list("dcba"), normalize=theirs),
        )


def test_predicting_a_class_that_nobody_did_costs_only_the_miss():
    assert study.macro_f1(list("aabb"), list("aabz")) == pytest.approx((1 + 2 / 3) / 2)


def test_containers_are_read_by_position():
    truth = pd.Series(["a", None, "b", "b"], index=[9, 3, 1, 0], dtype="category")
    assert study.accuracy(truth, pd.Series(list("abba"))) == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("y_true", "y_pred", "cause"),
    [
        (["a"], ["a", "b"], r"\(1,\).*\(2,\)"),
        ([None], ["a"], "no annotated window"),
        (["a", "b"], ["a", None], "no prediction"),
    ],
)
def test_bad_input_is_named(y_true, y_pred, cause):
    with pytest.raises(ValueError, match=cause):
        study.macro_f1(y_true, y_pred)


def test_a_confusion_table_never_drops_a_label_silently():
    with pytest.raises(ValueError, match="'b'"):
        study.confusion_table(list("ab"), list("ab"), ["a"])


@pytest.fixture
def people():
    """Twelve people whose share of right predictions runs from 30% to 95%."""
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(12), 50)
    truth = rng.integers(3, size=len(person))
    right = rng.random(len(person)) < np.linspace(0.3, 0.95, 12)[person]
    return truth, np.where(right, truth, (truth + 1) % 3), person


def test_interval_matches_resampling_people_in_a_loop(people):
    truth, predicted, person = people
    rng = np.random.default_rng(1)
    values = []
    for _ in range(500):
        rows = np.concatenate([np.flatnonzero(person == p) for p in rng.integers(12, size=12)])
        values.append(metrics.f1_score(truth[rows], predicted[rows], average="macro"))
    expected = np.percentile(values, [2.5, 97.5])
    np.testing.assert_allclose(study.bootstrap_interval(*people), expected, atol=0.02)


def test_more_windows_of_the_same_people_do_not_narrow_the_interval(people):
    repeated = [np.tile(column, 10) for column in people]
    assert study.bootstrap_interval(*repeated) == pytest.approx(study.bootstrap_interval(*people))


def test_a_paired_interval_sees_a_gain_smaller_than_the_spread_between_people(people):
    truth, predicted, person = people
    better = np.where(np.arange(len(truth)) % 10 == 0, truth, predicted)
    low, high = study.bootstrap_interval(truth, better, person, versus=predicted)
    assert 0 < low < study.macro_f1(truth, better) - study.macro_f1(truth, predicted) < high < 0.1


def test_one_person_gives_no_interval():
    assert np.isnan(study.bootstrap_interval(list("ab"), list("ab"), [1, 1])).all()
