import numpy as np
import pandas as pd
import pytest
from imblearn.ensemble import BalancedRandomForestClassifier
from sklearn.datasets import make_classification
from sklearn.metrics import recall_score
from sklearn.utils.estimator_checks import check_estimator

from wristlab.study import BalancedForest


def test_out_of_bag_recall_on_noise_is_that_of_fresh_data():
    """imbalanced-learn's own estimate gives the middle class about 0.8 here."""
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], [100, 200, 4000])
    forest = BalancedForest().fit(rng.normal(size=(len(y), 8)), y)
    np.testing.assert_allclose(forest.oob_proba_.sum(axis=1), 1)
    recall = recall_score(y, forest.oob_proba_.argmax(axis=1), average=None)
    fresh = np.bincount(forest.predict(rng.normal(size=(4000, 8)))) / 4000
    np.testing.assert_allclose(recall, fresh, atol=0.1)
    assert recall.mean() == pytest.approx(1 / 3, abs=0.05)


def test_groups_keep_a_persons_other_windows_out_of_the_estimate():
    """The features tell people apart, and say nothing of the label that each was dealt."""
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(100), 10)
    X, y = rng.normal(size=(100, 5))[person] + rng.normal(0, 0.01, (1000, 5)), person % 2
    by_row = BalancedForest(30).fit(X, y).oob_proba_
    by_person = BalancedForest(30).fit(X, y, groups=person).oob_proba_
    assert np.mean(by_row.argmax(axis=1) == y) > 0.95
    assert np.mean(by_person.argmax(axis=1) == y) == pytest.approx(0.5, abs=0.12)
    np.testing.assert_allclose(by_person.sum(axis=1), 1)


def test_same_model_as_imbalanced_learn():
    """Ours is as close to the library's forest as that is to itself under another seed."""
    X, y = make_classification(
        4000, 8, n_informative=5, n_classes=3, weights=[0.8, 0.15], random_state=0
    )
    ours, theirs, reseeded = (
        model.fit(X[:3000], y[:3000]).predict_proba(X[3000:])
        for model in (
            BalancedForest(),
            BalancedRandomForestClassifier(random_state=0),
            BalancedRandomForestClassifier(random_state=1),
        )
    )
    assert np.abs(ours - theirs).mean() < 1.15 * np.abs(reseeded - theirs).mean()


@pytest.mark.parametrize(
    ("rarest", "max_samples", "drawn"), [(120, 50_000, 360), (120, 30, 30), (4, 50_000, 300)]
)
def test_every_tree_weighs_each_class_equally(rarest, max_samples, drawn):
    y = np.repeat(list("abc"), [rarest, 200, 500])
    forest = BalancedForest(5, max_samples=max_samples).fit(np.arange(len(y))[:, None], y)
    for tree in forest.estimators_:
        assert tree.tree_.weighted_n_node_samples[0] == drawn
        np.testing.assert_allclose(tree.tree_.value[0, 0], 1 / 3)


def test_a_class_of_two_windows_does_not_ruin_the_others():
    X, y = make_classification(2000, 8, n_informative=5, random_state=0)
    alone = BalancedForest(30).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:])
    y[:2] = 2
    assert BalancedForest(30).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > alone - 0.07


def test_a_class_that_one_person_did_is_learned_but_not_credited_to_them():
    y = np.array(list("aacc" * 5 + "bbbb" * 2), dtype=object)
    X = pd.factorize(y, sort=True)[0][:, None]
    forest = BalancedForest(20).fit(X, y, groups=[*np.repeat(range(5), 4), *[5] * 8])
    assert forest.predict([[0], [1], [2]]).tolist() == list("abc")
    assert (forest.oob_proba_[y == "b", 1] == 0).all()
    assert (forest.oob_proba_[y == "c", 2] > 0.5).all()


def test_a_row_that_every_tree_drew_has_no_estimate():
    forest = BalancedForest(10).fit([[0], [1], [2], [3]], list("abbb"))
    assert np.isnan(forest.oob_proba_[0]).all()
    assert np.isfinite(forest.oob_proba_[1:]).all()


def test_results_do_not_depend_on_the_number_of_threads():
    X, y = make_classification(3000, 6, random_state=0)
    one, two = (BalancedForest(10, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    np.testing.assert_array_equal(one.oob_proba_, two.oob_proba_)
    np.testing.assert_array_equal(one.predict_proba(X), two.predict_proba(X))


def test_importance_goes_to_the_informative_feature():
    X = np.random.default_rng(0).normal(size=(500, 4))
    importance = BalancedForest(20).fit(X, X[:, 2] > 1).feature_importances_
    assert importance.sum() == pytest.approx(1)
    assert importance[2] > 0.7


def test_unannotated_windows_are_refused():
    with pytest.raises(ValueError, match="annotated windows only"):
        BalancedForest().fit([[0], [1], [2]], np.array(["a", None, "b"]))


def test_follows_scikit_learn_conventions():
    results = check_estimator(BalancedForest(5, n_jobs=1), on_skip=None, on_fail=None)
    assert results
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []
