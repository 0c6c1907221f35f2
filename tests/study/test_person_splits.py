import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from wristlab.study import fold_people, make_logistic, out_of_fold_proba, split_people

PEOPLE = [f"P{number:03}" for number in range(1, 152)]


def test_default_split_is_capture24s_usual_one():
    assert split_people(np.repeat(PEOPLE[::-1], 2)) == (PEOPLE[:100], PEOPLE[100:])


def test_chosen_test_people():
    assert split_people(PEOPLE[:3], ["P002"]) == (["P001", "P003"], ["P002"])
    assert split_people(PEOPLE[:3], "P002") == (["P001", "P003"], ["P002"])


@pytest.mark.parametrize(
    ("count", "test", "cause"),
    [(3, ["P009"], "P009"), (3, PEOPLE[:3], "0 and 3"), (3, [], "3 and 0"), (1, None, "0 and 1")],
)
def test_impossible_splits(count, test, cause):
    with pytest.raises(ValueError, match=cause):
        split_people(PEOPLE[:count], test)


def test_folds_take_every_fifth_person():
    assert fold_people(list("gfedcba")) == [["a", "f"], ["b", "g"], ["c"], ["d"], ["e"]]
    with pytest.raises(ValueError, match="5 folds of 3 people"):
        fold_people(PEOPLE[:3])


def test_out_of_fold_probabilities_match_scikit_learn():
    rng = np.random.default_rng(0)
    X, y, person = rng.normal(size=(300, 3)), rng.choice(list("abc"), 300), np.arange(300) % 7
    expected = cross_val_predict(
        make_logistic(), X, y, cv=PredefinedSplit(person % 5), method="predict_proba"
    )
    np.testing.assert_allclose(out_of_fold_proba(make_logistic(), X, y, person), expected)


def test_out_of_fold_with_unannotated_rows_and_a_class_that_one_person_did():
    y = np.array(["a", "c", None, "a", "c", "b"], dtype=object)
    X = np.array([[0], [2], [2], [0], [2], [1]])
    proba = out_of_fold_proba(make_logistic(), X, y, list("pppqqq"))
    assert proba[:5].argmax(axis=1).tolist() == [0, 2, 2, 0, 2]
    assert proba[5, 1] == 0
    np.testing.assert_allclose(proba.sum(axis=1), 1)
