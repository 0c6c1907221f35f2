import json
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.metrics import cohen_kappa_score, f1_score

from wristdata import open_dataset
from wristdata.simulator import simulate_dataset
from wristdata.wisdm import import_wisdm
from wristlab import study
from wristlab.cli import main

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WRISTLAB_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("données simulées")
    simulate_dataset(path, people=4, hours=4)
    return path


@pytest.fixture(scope="module")
def table(folder):
    return open_dataset(folder).table()


@pytest.fixture(scope="module")
def result(table):
    return study.run_baseline(table)


@pytest.fixture
def baseline(folder):
    return lambda *options: CliRunner().invoke(main, ["baseline", "--data", folder, *options])


def test_every_recorded_window_is_predicted_but_only_annotated_ones_are_scored(table, result):
    rows = result.predictions
    assert list(rows.index) == list(np.flatnonzero(np.isin(table.pid, ["P003", "P004"])))
    assert rows["true"].isna().any()
    assert rows[list(study.METHODS)].notna().all(axis=None)
    known = rows.dropna()
    for method, scores in result.scores.iterrows():
        pair = known["true"], known[method]
        expected = f1_score(*pair, labels=known["true"].unique(), average="macro")
        assert scores["macro_f1"] == pytest.approx(expected)
        assert scores["kappa"] == pytest.approx(cohen_kappa_score(*pair))
        assert scores["macro_f1_low"] <= scores["macro_f1"] <= scores["macro_f1_high"]


def test_nothing_is_learned_from_the_test_peoples_labels_or_their_gaps(table, result):
    y = table.y.copy()
    y[result.predictions.index] = np.random.default_rng(0).permutation(y[result.predictions.index])
    again = study.run_baseline(replace(table, y=y))
    assert again.weights == result.weights
    assert again.predictions.drop(columns="true").equals(result.predictions.drop(columns="true"))


def test_the_command_prints_and_saves_the_same_results(baseline, table, result, tmp_path):
    run = baseline("--json", tmp_path / "out.json")
    assert run.exit_code == 0, run.output
    saved = json.loads((tmp_path / "out.json").read_text(encoding="utf-8"))
    assert (saved["simulated"], saved["test_people"]) == (True, [["P003", "P004"]])
    assert table.caveat in " ".join(run.stdout.split())
    for method in study.METHODS:
        scores = saved["scores"][method]
        assert scores["macro_f1"] == pytest.approx(result.scores.loc[method, "macro_f1"])
        assert np.trace(scores["confusion"]) / np.sum(scores["confusion"]) == pytest.approx(
            scores["accuracy"]
        )
        assert f"{scores['macro_f1']:.3f} ({scores['macro_f1_low']:.3f}-" in run.stdout


def test_chosen_people_features_and_scheme(baseline, folder, tmp_path):
    scheme = open_dataset(folder).schemes[-1]
    options = f"--people P001-P003 --test p001 --features rich --scheme {scheme}".split()
    assert baseline(*options, "--json", tmp_path / "out.json").exit_code == 0
    saved = json.loads((tmp_path / "out.json").read_text(encoding="utf-8"))
    assert (saved["people"], saved["test_people"]) == (["P001", "P002", "P003"], [["P001"]])
    assert (saved["features"], saved["scheme"]) == ("rich", scheme)
    assert saved["scores"]["forest"]["macro_f1_low"] is None  # one person gives no interval


def test_folds_test_everyone_once(baseline, table, tmp_path):
    assert baseline("--folds", "2", "--json", tmp_path / "out.json").exit_code == 0
    saved = json.loads((tmp_path / "out.json").read_text(encoding="utf-8"))
    assert saved["test_people"] == [["P001", "P003"], ["P002", "P004"]]
    assert np.sum(saved["scores"]["forest"]["confusion"]) == table.annotated.sum()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--test P009", "P009"),
        ("--test P001-P004", "one person to train on"),
        ("--people P001", "one person to train on"),
        ("--folds 5", "5 folds of 4 people"),
        ("--folds 2 --test P001", "cannot be used with --test"),
        ("--scheme Nobody2000", "Willetts2018"),
        ("--json nowhere/out.json", "no folder nowhere"),
    ],
)
def test_mistakes_get_a_message(baseline, options, cause):
    run = baseline(*options.split())
    assert isinstance(run.exception, SystemExit)
    assert cause in run.stderr


def test_the_figures_show_the_numbers(result):
    confusion = study.plot_confusion(list("aaab"), list("aabb")).axes[0]
    assert {text.get_position(): text.get_text() for text in confusion.texts} == {
        (0, 0): "67", (1, 0): "33", (1, 1): "100",
    }  # fmt: skip
    dots = study.plot_scores(result.scores).axes[0].lines[0]
    assert dict(zip(dots.get_ydata(), dots.get_xdata())) == result.scores["macro_f1"].to_dict()
    plt.close("all")


def test_accuracy_on_real_people(real_data, tmp_path):
    import_wisdm(real_data / "wisdm-dataset", tmp_path)
    basic, rich = (
        study.run_folds(open_dataset(tmp_path).table(kind), 5).scores["macro_f1"]
        for kind in ("basic", "rich")
    )
    assert basic["forest+hmm"] >= 0.70
    assert basic["forest+hmm"] > basic["forest"]
    assert rich["forest+hmm"] >= 0.85
    assert rich["forest+hmm"] > rich["forest"]
