import pandas as pd
import pytest

from wristdata import open_dataset
from wristdata.layout import write_recording
from wristdata.simulator import simulate_dataset, simulate_recording
from wristlab.study import classify_recording, train_model


@pytest.fixture(scope="session")
def training_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    simulate_dataset(folder, people=3, hours=3, sample_rate=100, n_jobs=1)
    return folder


@pytest.fixture(scope="session")
def trained(training_folder, tmp_path_factory):
    """A model that learned from three simulated mornings at 100 Hz."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WRISTLAB_CACHE", str(tmp_path_factory.mktemp("cache")))
        return train_model(open_dataset(training_folder))


@pytest.fixture(scope="session")
def new_morning():
    """Three hours of somebody else, at any rate."""
    return lambda rate=20, **options: pd.concat(
        simulate_recording(hours=3, sample_rate=rate, seed=5, **options)
    )


@pytest.fixture
def classify(trained, tmp_path):
    def run(data, model=trained, **reading):
        write_recording(tmp_path / "mine.csv.gz", [data])
        return classify_recording(tmp_path / "mine.csv.gz", model, **reading)

    return run
