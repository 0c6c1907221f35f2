import tracemalloc
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from wristdata import open_dataset
from wristdata.layout import write_recording
from wristdata.simulator import simulate_recording, simulate_windows
from wristdata.wisdm import import_wisdm
from wristlab.cli import main
from wristlab.study import SavedModel, classify_recording, train_model


def write_times(path, times, data):
    data[list("xyz")][: len(times)].set_axis(pd.Index(times, name="time")).to_csv(path)
    return path


@pytest.fixture(scope="module")
def short(new_morning):
    """Four active minutes at 20 Hz."""
    return new_morning()[-4800:]


@pytest.mark.parametrize("rate", [20, 50])
def test_a_model_from_100_hz_labels_other_rates_alike(classify, new_morning, rate):
    windows = classify(new_morning(rate)).windows
    assert (windows["label"] == classify(new_morning(100)).windows["label"]).mean() > 0.95
    right = windows["label"] == simulate_windows(1, hours=3, seed=5)[1]
    assert right.mean() > 0.75
    assert windows["confidence"].between(0, 1 + 1e-9).all()
    assert windows["confidence"][right].mean() > windows["confidence"][~right].mean()


def test_5_hz_is_refused_with_the_cause(classify, new_morning):
    with pytest.raises(ValueError, match="mine.csv.gz was recorded at 5 Hz.*20 Hz or more"):
        classify(new_morning(5))


def test_less_than_a_window_is_refused(classify, short):
    with pytest.raises(ValueError, match="no whole window of 30 s"):
        classify(short[:500])


@pytest.mark.parametrize("factors", [(-1, -1, 1), (1, -1, 1), (9.80665,) * 3])
def test_a_turned_watch_or_other_units_change_no_label(classify, new_morning, factors):
    data = new_morning()
    labels = classify(data).windows["label"]
    data[list("xyz")] *= np.float32(factors)
    assert classify(data).windows["label"].tolist() == labels.tolist()


def test_a_noisier_sensor_does_not_wake_a_sleeper(classify, new_morning):
    data = new_morning()[:36_000]
    data[list("xyz")] += np.random.default_rng(0).normal(0, 0.006, (len(data), 3)).astype("float32")
    assert set(classify(data).windows["label"]) == {"sleep"}


def test_a_watch_on_a_table_is_not_sleep(classify, new_morning):
    result = classify(new_morning(off_wrist=[(2, 2.75)]))
    assert set(result.windows["label"][240:330]) == {"not worn"}
    assert result.daily_minutes["not worn"].sum() == 45
    assert set(result.windows["label"][:60]) == {"sleep"}


def test_a_noisy_watch_that_was_never_worn(classify, new_morning):
    data = new_morning(100, off_wrist=[(0, 3)])[:120_000]
    data[list("xyz")] += np.random.default_rng(0).normal(0, 0.015, (len(data), 3)).astype("float32")
    minutes = classify(data).daily_minutes.sum()
    assert minutes[minutes > 0].to_dict() == {"not worn": 20, "recorded": 20}


def test_gaps_and_missing_values_add_no_minutes(classify, short):
    data = pd.concat([short[:1200], short[2400:]])
    data.iloc[5, 0] = np.nan
    result = classify(data)
    assert result.daily_minutes["recorded"].sum() == 2.5
    assert "1 (missing or infinite values)" in str(result)


@pytest.mark.parametrize("written_in", ["Europe/London", "UTC"])
def test_days_follow_the_local_clock_through_daylight_saving(trained, short, tmp_path, written_in):
    def two_minutes(start):
        return pd.date_range(start, periods=2400, freq="50ms", tz="UTC")

    # London's midnights, either side of the 25-hour day, are at 23:00 and at 00:00 UTC.
    times = two_minutes("2024-10-26 22:59:30").append(two_minutes("2024-10-27 23:59:00"))
    path = write_times(tmp_path / "a.csv", times.tz_convert(written_in), short)
    zone = {"timezone": "Europe/London"} if written_in == "UTC" else {}
    result = classify_recording(path, trained, **zone)
    expected = {"2024-10-26": 0.5, "2024-10-27": 2.5, "2024-10-28": 1}
    assert result.daily_minutes["recorded"].to_dict() == expected
    assert str(result.windows["time"][1]) == "2024-10-27 00:00:00+01:00"
    figure = result.plot_day("2024-10-27")
    assert 24 * np.ptp(figure.axes[-1].get_xlim()) == pytest.approx(25)
    plt.close(figure)
    if zone:
        assert "--timezone" in str(classify_recording(path, trained))


@pytest.mark.parametrize(
    "times, first, minutes",
    [
        (86_340 + np.arange(4800) / 20, 86_340, {"day 1": 4}),
        (
            pd.date_range("2024-01-01 23:59", periods=4800, freq="50ms").time,
            "23:59:00",
            {"day 1": 1, "day 2": 3},
        ),
    ],
)
def test_times_without_a_date_get_none(trained, short, tmp_path, times, first, minutes):
    result = classify_recording(write_times(tmp_path / "a.csv", times, short), trained)
    result.save(tmp_path / "out")
    assert result.daily_minutes["recorded"].to_dict() == minutes
    assert pd.read_csv(tmp_path / "out" / "windows.csv")["time"][0] == first
    assert (tmp_path / "out" / "activity-day-1.png").exists()


def test_labels_stay_text_in_a_spreadsheet(trained, classify, short, tmp_path):
    labels = [f"=${label}^$" for label in trained.settings.labels]
    model = SavedModel(
        replace(trained.settings, labels=labels, dataset="@data", simulated=False),
        trained.forest,
        trained.hmm | {"labels": np.array(labels, object)},
    )
    classify(short, model).save(tmp_path)
    windows = pd.read_csv(tmp_path / "windows.csv")
    assert windows["label"].str.startswith("'=").all()
    assert set(windows["model_trained_on"]) == {"'@data"}
    assert "'=$sleep^$" in pd.read_csv(tmp_path / "daily_minutes.csv")


def test_memory_does_not_grow_with_the_recording(trained, tmp_path):
    peaks = []
    for hours in (12, 30):
        write_recording(path := tmp_path / f"{hours}.csv.gz", simulate_recording(hours=hours))
        tracemalloc.start()
        assert len(classify_recording(path, trained).windows) == 120 * hours
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    extra_samples = 18 * 3600 * 20 * 12  # bytes
    assert peaks[1] - peaks[0] < extra_samples / 2


def test_the_commands_from_training_to_results(training_folder, short, tmp_path, monkeypatch):
    def run(*words):
        return CliRunner().invoke(main, words, catch_exceptions=False)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WRISTLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("WRISTLAB_DATA", str(training_folder))
    write_recording("ma journée.csv.gz", [short])
    out, warning = tmp_path / "ma journée-activity", "learned only from simulated data"

    assert warning in run("classify", "ma journée.csv.gz").output
    assert warning in (out / "summary.txt").read_text(encoding="utf-8")
    for name in ("windows.csv", "daily_minutes.csv"):
        assert set(pd.read_csv(out / name)["model_trained_on"]) == {"simulated data only"}
    assert plt.imread(out / "activity-2024-04-08.png").shape[1] > 800

    assert warning in run("train", "--scheme", "Walmsley2020").output
    before = (out / "windows.csv").read_bytes()
    for refused in (run("train"), run("classify", "ma journée.csv.gz")):
        assert refused.exit_code == 1 and "already exists" in refused.output
    assert (out / "windows.csv").read_bytes() == before

    (out / "notes.txt").touch()
    assert run("classify", "ma journée.csv.gz", "--overwrite").exit_code == 0
    assert "sedentary" in pd.read_csv(out / "daily_minutes.csv")
    assert (out / "notes.txt").exists()


def test_the_picture_says_that_the_model_is_simulated(classify, short):
    figure = classify(short).plot_day("2024-04-08")
    assert "only from simulated data" in figure.axes[0].get_title("right")
    plt.close(figure)


def test_a_real_person_is_labelled_by_a_model_of_others(real_data, tmp_path, monkeypatch):
    monkeypatch.setenv("WRISTLAB_CACHE", str(tmp_path / "cache"))
    import_wisdm(real_data / "wisdm-dataset", tmp_path / "wisdm")
    dataset = open_dataset(tmp_path / "wisdm")
    new, *others = dataset.people[:16]
    model = train_model(open_dataset(dataset.path, others))
    result = classify_recording(dataset.path / f"{new}.csv.gz", model)
    assert (result.windows["label"] == dataset.table(people=[new]).y).mean() > 0.6
    assert "simulated" not in str(result)
