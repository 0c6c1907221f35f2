import json

import numpy as np
import pandas as pd
import pytest

from wristdata.simulator import (
    annotation_dictionary,
    simulate_dataset,
    simulate_recording,
    simulate_windows,
)

SMALL = {"people": 2, "hours": 2.5, "sample_rate": 5}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated") / "données d'essai"
    simulate_dataset(folder, **SMALL)
    return folder


def test_the_folder_has_capture24s_layout_and_says_that_it_is_simulated(folder):
    metadata = pd.read_csv(folder / "metadata.csv")
    assert list(metadata) == ["pid", "age", "sex"]
    assert list(metadata["pid"]) == ["P001", "P002"]
    about = json.loads((folder / "about.json").read_text(encoding="utf-8"))
    assert about["simulated"] and about["caveat"].startswith("Simulated data")


def test_the_dictionary_has_the_real_schemes_and_labels_but_its_own_annotations(real_data):
    real = pd.read_csv(real_data / "capture24" / "annotation-label-dictionary.csv")
    ours = annotation_dictionary()
    assert list(ours) == list(real)
    assert ours["annotation"].is_unique and not ours["annotation"].isin(real["annotation"]).any()
    for scheme in list(real)[1:]:
        assert set(ours[scheme]) <= set(real[scheme])
    assert set(ours["label:Willetts2018"]) == set(real["label:Willetts2018"])


def test_windows_in_memory_are_those_of_the_files(folder):
    X, y, T, pid = simulate_windows(**SMALL)
    data = pd.read_csv(folder / "P002.csv.gz", parse_dates=["time"])
    mine = pid == "P002"
    np.testing.assert_array_equal(X[mine].reshape(-1, 3), data[list("xyz")].astype("float32"))
    np.testing.assert_array_equal(T[mine], data["time"][::150])
    dictionary = pd.read_csv(folder / "annotation-label-dictionary.csv", index_col="annotation")
    labels = data["annotation"].map(dictionary["label:Willetts2018"]).to_numpy().reshape(-1, 150)
    uniform = (labels == labels[:, :1]).all(axis=1)
    assert len(set(labels[uniform, 0])) > 2
    np.testing.assert_array_equal(y[mine][uniform], labels[uniform, 0])


def test_an_interrupted_run_resumes_to_the_same_bytes(folder, tmp_path):
    simulate_dataset(tmp_path, **SMALL, n_jobs=1)
    (tmp_path / "P002.csv.gz").unlink()
    written = (tmp_path / "P001.csv.gz").stat().st_mtime_ns
    simulate_dataset(tmp_path, **SMALL)
    assert (tmp_path / "P001.csv.gz").stat().st_mtime_ns == written
    assert contents(tmp_path) == contents(folder)


def test_other_recordings_are_never_overwritten(folder):
    before = contents(folder)
    with pytest.raises(FileExistsError, match="P001.csv.gz"):
        simulate_dataset(folder, **SMALL, seed=1)
    assert contents(folder) == before


def test_a_person_depends_on_seed_and_number_alone():
    alone = simulate_windows(1, hours=0.5)[0]
    np.testing.assert_array_equal(simulate_windows(2, hours=0.5)[0][: len(alone)], alone)
    assert not np.allclose(simulate_windows(1, hours=0.5, seed=1)[0], alone, atol=0.05)


@pytest.mark.parametrize("rate", [12.5, 30, 99.9, 100])
def test_the_clock_is_even_at_any_rate(rate):
    data = pd.concat(simulate_recording(hours=0.5, sample_rate=rate))
    assert len(data) == round(1800 * rate)
    np.testing.assert_allclose(np.diff(data.index) / np.timedelta64(1, "s"), 1 / rate, atol=1e-6)


@pytest.mark.parametrize(
    "setting, named",
    [("people", "people"), ("hours", "hours"), ("sample_rate", "sample rate"), ("seed", "seed")],
)
def test_impossible_settings_are_named(tmp_path, setting, named):
    with pytest.raises(ValueError, match=named):
        simulate_dataset(tmp_path, **{setting: -1})
    assert not list(tmp_path.iterdir())
