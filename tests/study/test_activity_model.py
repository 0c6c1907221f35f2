import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_info, threadpool_limits

from wristlab.study import ActivityModel, BalancedForest, accuracy, make_logistic
from wristlab.study.contrasts import fit_contrasts
from wristlab.study.plain_forest import PlainForest


def days(people, seed=0, bout=20):
    """Bouts of three activities, seen through noise."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(3, size=people * 400 // bout).repeat(bout)
    X = np.eye(3)[codes] + rng.normal(0, 0.8, (len(codes), 3))
    groups, times = np.divmod(np.arange(len(codes)), 400)
    return X, np.array(list("abc"), dtype=object)[codes], {"groups": groups, "times": 30 * times}


@pytest.mark.parametrize("people", [1, 2, 6])
@pytest.mark.parametrize("classifier", [BalancedForest(20), make_logistic()], ids=["forest", "lr"])
def test_smoothing_beats_the_classifier_alone(classifier, people):
    X, y, sequences = days(people)
    y[np.arange(len(y)) % 20 < 3] = None  # a gap in the annotations at every change
    model = ActivityModel(classifier).fit(X, y, **sequences)
    X, y, sequences = days(3, seed=1)
    alone = accuracy(y, model.classes_[model.predict_proba(X).argmax(axis=1)])
    assert accuracy(y, model.predict(X, **sequences)) > alone + 0.15
    assert accuracy(y, model.classes_[model.posteriors(X, **sequences).argmax(1)]) > alone + 0.15
    assert model.hmm_["transition"].diagonal().max() < 0.995


@pytest.mark.parametrize("classifier", [BalancedForest(), make_logistic()], ids=["forest", "lr"])
def test_emissions_are_at_chance_when_features_only_identify_the_person(classifier):
    rng = np.random.default_rng(0)
    person = np.arange(120).repeat(5)
    X = rng.normal(size=(120, 60))[person] + rng.normal(0, 0.3, (600, 60))
    model = ActivityModel(classifier).fit(X, person % 2, groups=person, times=np.arange(600))
    assert model.hmm_["emission"].diagonal().mean() == pytest.approx(0.5, abs=0.1)


def test_a_rare_activity_that_the_forest_doubts_survives_smoothing():
    def people(count, seed):
        """Each does "b" once, in a way of their own, so a new person's is recognised weakly."""
        rng = np.random.default_rng(seed)
        groups, times = np.divmod(np.arange(count * 600), 600)
        rare = (times >= 300) & (times < 330)
        style = rng.normal(0.5, 0.6, (count, 4))[groups]
        X = rng.normal(size=(len(rare), 4)) + rare[:, None] * style
        return X, np.where(rare, "b", "a"), {"groups": groups, "times": 30 * times}

    X, y, sequences = people(4, seed=0)
    model = ActivityModel(weight=1).fit(X, y, **sequences)
    X, y, sequences = people(20, seed=1)
    alone = model.classes_[model.predict_proba(X).argmax(axis=1)]
    assert np.mean(model.predict(X, **sequences)[y == "b"] == "b") > np.mean(alone[y == "b"] == "b")


def test_a_timid_classifier_is_given_more_weight_than_a_calibrated_one():
    X, y, sequences = days(6, bout=8)
    timid, fair = (
        ActivityModel(make_logistic(C=C)).fit(X, y, **sequences).weight_ for C in (5e-4, np.inf)
    )
    assert timid > 2
    assert fair < 1.5
    assert ActivityModel(make_logistic(), weight=3).fit(X, y, **sequences).weight_ == 3


def test_zone_aware_times_and_series_give_the_same_labels():
    X, y, sequences = days(2)
    expected = ActivityModel(make_logistic()).fit(X, y, **sequences).predict(X, **sequences)
    times = pd.to_datetime(sequences["times"], unit="s", utc=True).tz_convert("Europe/London")
    frame = pd.DataFrame({"y": y, "groups": sequences["groups"], "times": times})
    frame.index = frame.index[::-1]
    sequences = {"groups": frame["groups"], "times": frame["times"]}
    model = ActivityModel(make_logistic()).fit(pd.DataFrame(X), frame["y"], **sequences)
    np.testing.assert_array_equal(model.predict(pd.DataFrame(X), **sequences), expected)


def test_one_activity_is_too_few():
    with pytest.raises(ValueError, match=r"two activities, but found \['a'\]"):
        ActivityModel().fit([[0], [1]], ["a", None], groups=[0, 1], times=[0, 0])


@pytest.fixture
def faint():
    """Three classes that differ a little in each of 60 features, which have different units."""
    rng = np.random.default_rng(0)
    y = np.arange(1800) % 3
    X = rng.normal(0, 0.25, (3, 60))[y] + rng.normal(size=(1800, 60))
    return (X * rng.uniform(0.1, 10, 60)).astype("float32"), y, np.arange(1800) // 60


def test_contrasts_point_along_fishers_discriminants(faint):
    X, y, _ = faint
    directions = fit_contrasts(X, [np.flatnonzero(y == code) for code in range(3)])
    theirs = LinearDiscriminantAnalysis().fit(X, y).decision_function(X)
    agreement = np.corrcoef((X @ directions).T, (theirs[:, [0, 0, 1]] - theirs[:, [1, 2, 2]]).T)
    assert (agreement[3:, :3].max(axis=1) > 0.99).all()


def test_contrasts_help_where_evidence_is_spread_thinly_and_are_stored(faint):
    X, y, person = faint
    plain, oblique = (
        BalancedForest(20, contrasts=contrasts).fit(X[:900], y[:900], person[:900])
        for contrasts in (False, True)
    )
    assert oblique.score(X[900:], y[900:]) > plain.score(X[900:], y[900:]) + 0.05
    np.testing.assert_allclose(PlainForest.of(oblique).predict_proba(X), oblique.predict_proba(X))


def test_contrasts_do_not_leak_into_out_of_bag_votes():
    X, y = np.random.default_rng(0).normal(size=(400, 200)), np.arange(400) % 2
    forest = BalancedForest(50, contrasts=True).fit(X, y, np.arange(400) // 20)
    assert np.mean(forest.oob_proba_.argmax(axis=1) == y) == pytest.approx(0.5, abs=0.08)
    with pytest.raises(ValueError, match="groups"):
        forest.fit(X, y)


@pytest.mark.filterwarnings("error")
def test_contrasts_with_constant_features_and_an_absent_class():
    directions = fit_contrasts(np.ones((6, 4)), [np.arange(3), np.arange(0), np.arange(3, 6)])
    np.testing.assert_array_equal(directions, np.zeros((4, 3)))


def test_scaling_in_blocks_matches_scaling_at_once_even_when_refitted():
    X = np.random.default_rng(0).normal(np.arange(25_000)[:, None] / 1e4, [1, 5])
    scaler = make_logistic()[0].fit(X + 9)
    np.testing.assert_allclose(scaler.fit_transform(X), (X - X.mean(0)) / X.std(0), atol=1e-9)


def test_logistic_regression_is_fitted_on_one_thread_and_gives_the_others_back():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    during, model = [], make_logistic()
    model.steps.insert(0, ("watch", FunctionTransformer(lambda X: during.append(threads()) or X)))
    with threadpool_limits(2):
        model.fit(*days(1)[:2])
        assert (during, threads()) == ([{1}], {2})
