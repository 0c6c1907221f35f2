import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wristlab.study import BalancedForest, SavedModel
from wristlab.study.plain_forest import PlainForest


@settings(max_examples=20)
@given(seed=st.integers(0, 999), classes=st.integers(2, 5), depth=st.sampled_from([1, 3, None]))
def test_plain_arrays_predict_what_scikit_learns_trees_do(seed, classes, depth):
    rng = np.random.default_rng(seed)
    X, people = rng.normal(size=(120, 4)).round(1), np.arange(120) // 30
    y = np.where(people == 0, 0, rng.integers(1, classes, 120))  # some trees never see class 0
    forest = BalancedForest(8, max_depth=depth, n_jobs=1).fit(X, y, people)
    plain = PlainForest.of(forest)
    plain.check(4, len(forest.classes_))
    new = np.vstack([rng.normal(size=(600, 4)), plain.threshold[:, None].repeat(4, axis=1)])
    expected = np.zeros((len(new), len(forest.classes_)))
    for tree in forest.estimators_:
        expected[:, tree.classes_] += tree.predict_proba(new) / 8
    np.testing.assert_allclose(plain.predict_proba(new), expected, rtol=0, atol=1e-12)


@pytest.fixture
def saved(trained, tmp_path):
    trained.save(path := tmp_path / "modèle 1.npz")
    return path


def rewrite(path, **changes):
    with np.load(path) as arrays:
        arrays = dict(arrays)
    np.savez(path, **arrays | {name: change(arrays[name]) for name, change in changes.items()})


def setting(**changes):
    return {"settings": lambda text: json.dumps(json.loads(str(text)) | changes)}


def test_a_model_comes_back_as_it_was_saved(trained, saved):
    loaded = SavedModel.load(saved)
    assert loaded.settings == trained.settings
    np.testing.assert_equal(vars(loaded.forest), vars(trained.forest))
    np.testing.assert_equal(loaded.hmm, trained.hmm)


def test_format_1_keeps_its_meaning(tmp_path, trained):
    """Written out here, so that a change to `save` cannot hide a change to `load`."""
    stored = {
        "format": 1, "dataset": "two leaves", "simulated": False, "people": ["P001"], "scheme": "s",
        "labels": ["low", "high"], "sample_rate": 100.0, "winsec": 30.0, "weight": 1.0,
        "features": "rich", "features_version": trained.settings.features_version, "command": "",
    }  # fmt: skip
    np.savez(
        tmp_path / "old.npz", settings=json.dumps(stored), roots=[0], feature=[1, 0, 0],
        children=[[1, 2], [-1, -1], [-1, -1]], threshold=[0.5, 0, 0], votes=np.eye(2),
        prior=[0.5, 0.5], transition=np.eye(2), emission=np.eye(2), classifier_prior=[0.5, 0.5],
        directions=trained.forest.directions[:, :0],
    )  # fmt: skip
    model = SavedModel.load(tmp_path / "old.npz")
    assert model.forest.predict_proba(np.array([[9, 0.5], [0, 0.6]])).tolist() == [[1, 0], [0, 1]]
    assert "simulated" not in str(model)


def test_saving_replaces_a_file_only_when_told_to(trained, saved):
    other = replace(trained, settings=replace(trained.settings, dataset="other"))
    with pytest.raises(FileExistsError, match="--overwrite"):
        other.save(saved)
    assert SavedModel.load(saved).settings == trained.settings
    other.save(saved, overwrite=True)
    assert SavedModel.load(saved).settings.dataset == "other"


def test_loading_never_unpickles(saved, tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    rewrite(saved, votes=lambda _: np.array([Touches()]))
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(Touches()))
    for path in (saved, tmp_path / "model.pkl"):
        with pytest.raises(ValueError, match="not a Wristlab model"):
            SavedModel.load(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"children": lambda a: a.clip(max=0)}, "backwards or nowhere"),
        ({"children": lambda a: np.where(a > 0, a + 10**6, a)}, "backwards or nowhere"),
        ({"children": lambda a: a.astype(float)}, "types or shapes"),
        ({"roots": lambda a: a - 1}, "root"),
        ({"feature": lambda a: a + 1000}, "unknown feature"),
        ({"threshold": lambda a: a * np.nan}, "threshold"),
        ({"votes": lambda a: a[1:]}, "probabilities"),
        ({"transition": lambda a: 2 * a}, "transition"),
        ({"settings": lambda _: "[]"}, "damaged"),
        (setting(simulated="no"), "simulated"),
        (setting(labels=["only one"]), "damaged"),
        (setting(format=2), "newer Wristlab"),
        (setting(features_version=0), 'Train it again: wristlab train --data ".*" --scheme Will'),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(saved, changes, message):
    rewrite(saved, **changes)
    with pytest.raises(ValueError, match=message):
        SavedModel.load(saved)


def test_a_truncated_or_corrupt_file_is_refused(saved):
    whole = saved.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole[:3000] + bytes(50) + whole[3050:]):
        saved.write_bytes(damaged)
        with pytest.raises(ValueError, match="modèle 1.npz is not a Wristlab model, or is damaged"):
            SavedModel.load(saved)


def test_plain_arrays_predict_what_a_forest_with_contrasts_does():
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 700, 30))
    forest = BalancedForest(20, contrasts=True).fit(
        X, X[:, :4].argmax(axis=1), np.arange(700) // 70
    )
    plain = PlainForest.of(forest)
    assert (plain.feature >= 30).any()
    np.testing.assert_allclose(plain.predict_proba(new), forest.predict_proba(new), atol=1e-12)
