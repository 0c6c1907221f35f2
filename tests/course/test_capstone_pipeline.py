"""The capstone's pipeline: its tiers, its rules, and the practice that students get."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

import utils
from wristdata.features import basic_features, extract_features
from wristdata.simulator import simulate_windows
from wristlab.checks import Checker
from wristlab.checks.declarations import load_exercises
from wristlab.checks.probes.capstone import TIERS, run_pipeline
from wristlab.checks.running import answer_request
from wristlab.lesson.capstone import forecast, practice_data, practise
from wristlab.publishing.masters import Master
from wristlab.study import ActivityModel, BalancedForest, make_logistic

ROOT = Path(__file__).parents[2]
EXERCISE = load_exercises(ROOT / "source", "07_capstone")["my_pipeline"]
marking = EXERCISE.reference.__globals__["marking"]


def pipeline(model=None, features=basic_features, smoother=None, wrap=np.asarray):
    def answer(X, y, T, pid, X_test, T_test, pid_test):
        fitted = (BalancedForest(50) if model is None else model).fit(features(X), y)
        said = fitted.predict(features(X_test))
        if smoother == "hmm":
            hmm = utils.train_hmm(fitted.oob_proba_, y, fitted.classes_, groups=pid, times=T)
            said = utils.viterbi(said, hmm, groups=pid_test, times=T_test)
        elif smoother:
            said = utils.rolling_mode(T_test, said, smoother, groups=pid_test)
        return wrap(said)

    return answer


def with_spectrum(X):
    power = np.abs(np.fft.rfft(np.linalg.norm(X, axis=2))[:, 1:]) ** 2
    return np.column_stack([basic_features(X), power.reshape(len(X), 10, -1).sum(axis=2)])


def visible(answer):
    return Checker(ROOT / "release" / "07_capstone").verdict("my_pipeline", answer)


def hidden(answer):
    return EXERCISE.mark(answer_request(answer, EXERCISE.hidden_request()))


def test_features_and_smoothing_each_earn_a_tier():
    ladder = [
        pipeline(features=lambda X: X[:, :, 0].std(axis=1, keepdims=True)),
        pipeline(wrap=list),
        pipeline(features=with_spectrum, wrap=pd.Categorical),
        pipeline(features=with_spectrum, smoother="hmm", wrap=pd.Series),
    ]
    assert [3 * hidden(answer).fraction for answer in ladder] == pytest.approx([0, 1, 2, 3])


def test_the_lesson_states_the_thresholds():
    text = "".join(cell.source for cell in Master.read(ROOT, "07_capstone").cells)
    assert all(f"| {tier} | {least:.2f} |" in text for tier, least in enumerate(TIERS, 1))


def test_the_marking_people_come_without_labels_and_are_not_the_practice_people():
    train, test = marking()[0]
    assert test.y is None
    assert not set(train.pid) & set(test.pid)
    assert np.array_equal(train.X, practice_data()[0].X)
    assert not np.array_equal(test.X, practice_data()[1].X)
    assert len(EXERCISE.hidden_request()) < 20e6


@pytest.mark.parametrize(
    "answer",
    [
        pipeline(smoother="hmm"),
        pipeline(smoother="30min"),
        pipeline(make_logistic("balanced", C=1), with_spectrum),
        pipeline(KNeighborsClassifier()),
        pipeline(features=lambda X: np.abs(basic_features(X))),
    ],
)
def test_sound_pipelines_pass_the_visible_check(answer):
    assert visible(answer).status == "right"


def test_scaling_the_test_people_by_their_own_means_is_diagnosed():
    answer = pipeline(features=lambda X: StandardScaler().fit_transform(basic_features(X)))
    assert "scaled" in visible(answer).diagnosis


@pytest.mark.parametrize(
    "call",
    [
        ActivityModel,
        practice_data,
        lambda: simulate_windows(1, hours=0.1),
        lambda: extract_features(np.ones((1, 600, 3)), 20, "rich"),
    ],
)
def test_a_pipeline_that_breaks_a_rule_earns_nothing(call):
    def answer(X, y, T, pid, X_test, T_test, pid_test):
        call()
        return truth if len(X_test) == len(truth) else np.resize(y, len(X_test))

    truth = marking()[1]
    mark = hidden(answer)
    assert (mark.fraction, mark.mistake) == (0, "hands_the_job_over")


def test_a_forgotten_seed_cannot_change_a_mark():
    answer = pipeline(RandomForestClassifier(2))
    first = run_pipeline(answer, *practice_data())
    np.random.random()
    assert np.array_equal(first, run_pipeline(answer, *practice_data()))


@pytest.mark.parametrize(
    "score, says",
    [
        (0.2, "no tier yet. Tier 1 needs"),
        (TIERS[0] + 0.06, "expect tier 1. Tier 2 needs"),
        (TIERS[2] + 0.01, "expect tier 2. Tier 3 (0.72) is too close"),
        (0.9, "expect tier 3."),
    ],
)
def test_the_forecast_promises_only_what_is_safe(score, says):
    assert says in forecast(score)


def test_practice_reports_the_tier_and_refuses_the_wrong_form(capsys, monkeypatch):
    practise(pipeline(), groups=1)
    assert "expect tier 1." in capsys.readouterr().out
    with pytest.raises(ValueError, match="result is None"):
        practise(lambda *given: None)
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    practise(pytest.fail)
