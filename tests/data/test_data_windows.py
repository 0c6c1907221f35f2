import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wristdata import Account, load_data, make_windows, reading, stream_windows
from wristdata.layout import write_recording
from wristdata.samples import Samples
from wristdata.windowing import cut_windows

GAP, NOT_FINITE = "a gap in the recording", "missing or infinite values"


@pytest.fixture(params=["clock times, annotated", "elapsed seconds, unannotated"])
def cut(request, save, streamed):
    """A frame's windows by way of a file, with their starts in seconds."""

    def through_file(data, **options):
        if request.param.startswith("elapsed"):
            elapsed = (data.index - data.index[0]).total_seconds()
            data = data.drop(columns="annotation").set_axis(elapsed)
        got = streamed(save(data), **options)
        got.starts = (got.T - got.T[0]) / np.timedelta64(1, "s")
        return got

    return through_file


def without(data, since, until):
    elapsed = (data.index - data.index[0]).total_seconds()
    return data[(elapsed < since) | (elapsed >= until)]


def expected(signal, starts, rate):
    return signal(np.add.outer(starts, np.arange(round(30 * rate)) / rate))


@pytest.mark.parametrize("dropna", [True, False])
@pytest.mark.parametrize("winsec", [10, 30])
def test_same_windows_as_plain_pandas(winsec, dropna, recording, plain, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_BLOCK_BYTES", 100_000)
    data = without(without(recording(1517), 95, 102), 500, 811.3).copy()
    data.iloc[[5000, 20_000], 1] = np.nan
    write_recording(path := tmp_path / "P001.csv.gz", [data])
    ours = make_windows(load_data(path), winsec, 20, dropna)
    theirs = plain.make_windows(plain.load_data(path), winsec, 20, dropna)
    for a, b in zip(ours, theirs):
        assert np.array_equal(a, b)


def test_as_workshop_notebooks_use_it(recording, save, tmp_path):
    data = load_data(str(save(recording(200, rate=100))))
    assert list(data.columns) == ["x", "y", "z", "annotation"]
    dictionary = pd.Series({name: name[:3] for name in data["annotation"].dropna().unique()})
    data["label"] = dictionary.reindex(data["annotation"]).to_numpy()
    X, Y, T = make_windows(data, 30, 100)
    assert (X.shape, X.dtype) == ((5, 3000, 3), np.float32)
    assert list(dictionary.reindex(Y)) == ["wal", "sit", "sit", "sit", "asl"]
    for array in (Y, T):
        np.save(tmp_path / "array.npy", array, allow_pickle=False)
    data.to_parquet(tmp_path / "data.parquet")


@pytest.mark.parametrize("rate", [5, 12.5, 25, 30, 50, 80])
def test_the_rate_is_found_from_the_clock(rate, recording, cut, signal):
    data = recording(rate=rate)
    got = cut(data.set_axis(data.index.round("ms")))
    assert got.account.recorded_rate == rate
    np.testing.assert_allclose(got.X, expected(signal, [0, 30, 60, 90], rate), atol=1e-4)


def test_jitter_changes_nothing(recording, cut):
    data = recording(rate=100)
    jitter = pd.to_timedelta(np.random.default_rng(0).integers(-1000, 1001, len(data)), "us")
    assert np.array_equal(cut(data.set_axis(data.index + jitter)).X, cut(data).X)


@pytest.mark.parametrize("rate", [99.9, 100.1])
def test_a_drifting_clock_keeps_every_window(rate, recording, cut, signal):
    got = cut(recording(rate=rate))
    assert (got.account.recorded_rate, got.account.dropped) == (100, {})
    np.testing.assert_allclose(got.X, expected(signal, [0, 30, 60, 90], 100), atol=0.025)
    assert np.median(np.abs(got.X - expected(signal, [0, 30, 60, 90], 100))) < 1e-4


@pytest.mark.parametrize("row", [1, 1499, 1500, 2222, 5999])
def test_one_missing_or_repeated_sample(row, recording, cut):
    data, rows = recording(rate=50), np.arange(6000)
    clean, repeated = cut(data), cut(data.iloc[np.insert(rows, row, row)])
    assert np.array_equal(repeated.X, clean.X)
    assert repeated.account.repeated_rows == 1
    missing = cut(data.iloc[np.delete(rows, row)])
    np.testing.assert_allclose(missing.X, clean.X, atol=0.05)
    assert missing.account.evened_windows == 1


@pytest.mark.parametrize(
    ("since", "until", "starts"),
    [(40, 41, [0, 60, 90, 120]), (55, 65, [0, 90, 120]), (30, 90, [0, 90, 120])],
)
def test_a_gap_is_left_out_and_counted(since, until, starts, recording, cut, signal):
    got = cut(without(recording(150), since, until))
    assert list(got.starts) == starts
    np.testing.assert_allclose(got.X, expected(signal, starts, 20), atol=1e-4)
    assert got.account.dropped == {GAP: 5 - len(starts)}
    assert (got.account.gaps, got.account.gap_seconds) == (1, pytest.approx(until - since))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_nan_and_inf_are_left_out_and_counted(value, recording, cut):
    data = recording(130)
    data.iloc[600, 2] = value
    got = cut(data)
    assert list(got.starts) == [0, 60, 90]
    assert got.account.dropped == {NOT_FINITE: 1, "cut short by the end": 1}


def test_a_thinned_out_window_is_left_out(recording, cut):
    got = cut(recording(300).iloc[np.r_[:600, 600:1200:2, 1200:6000]])
    assert got.account.dropped == {"too few samples": 1}


def test_a_short_bout_gets_its_own_grid(recording, cut):
    got = cut(without(recording(286.85), 60, 107))
    assert list(got.starts) == [0, 30, 107, 137, 167, 197, 227, 257]


def test_labels_are_mapped_before_the_vote(recording):
    data = recording(30)
    data["annotation"] = np.repeat(["walk", "desk", "sofa"], [240, 180, 180])
    labels = {"walk": "walking", "desk": "sit-stand", "sofa": "sit-stand"}
    assert list(make_windows(data)[1]) == ["walk"]
    assert list(make_windows(data, labels=labels)[1]) == ["sit-stand"]
    with pytest.raises(ValueError, match="'sofa' is not in the label dictionary"):
        make_windows(data, labels={"walk": "walking", "desk": "sit-stand"})


def test_unannotated_windows(recording):
    data, account = recording(210), Account()
    assert len(make_windows(data, account=account)[0]) == account.windows == 5
    assert account.dropped == {"no annotation": 2}
    assert make_windows(data, dropna=False)[1][5] is None
    assert list(make_windows(data.drop(columns="annotation"))[1]) == [None] * 7


@pytest.mark.parametrize("seconds", [0, 29])
def test_no_whole_window(seconds, recording):
    X, Y, T = make_windows(recording(seconds), 30, 20)
    assert (X.shape, Y.shape, T.shape) == ((0, 600, 3), (0,), (0,))


@pytest.mark.parametrize(("rate", "wanted"), [(100, 20), (50, 100), (80, 30)])
def test_resampling_keeps_the_movement(rate, wanted, recording, cut, signal):
    got = cut(recording(60, rate), sample_rate=wanted)
    error = np.abs(got.X - expected(signal, [0, 30], wanted))
    assert error.max() < 0.03 and error[:, 20:-20].max() < 0.002


def test_resampling_filters_out_what_would_alias(recording):
    data = recording(30, 100)
    data["x"] = 0.5 + np.sin(2 * np.pi * 18 * np.arange(3000) / 100)  # would pass for 2 Hz
    x = make_windows(data, sample_rate=20)[0][0, :, 0]
    assert x.std() < 0.02 and x.mean() == pytest.approx(0.5, abs=1e-3)


@given(
    stretches=st.lists(
        st.tuples(st.integers(1, 2500), st.integers(0, 300)), min_size=1, max_size=6
    ),
    rows=st.integers(50, 4000),
)
def test_windows_do_not_depend_on_how_the_stream_is_divided(stretches, rows):
    steps = np.concatenate([[pause + 1] + [1] * n for n, pause in [(10_000, 0), *stretches]])
    tick = steps.cumsum()
    xyz = np.tile(tick.astype(np.float32), (3, 1))
    samples = Samples(tick * 200_000_000, xyz, (tick // 77 % 3 - 1).astype(np.int32), ["a", "b"])

    def windows(size):
        parts, account = (samples[i : i + size] for i in range(0, len(tick), size)), Account()
        blocks = list(cut_windows(parts, account, 30, None))
        X, Y, T = (np.concatenate([getattr(b, name) for b in blocks]) for name in "XYT")
        assert (np.diff(T) >= np.timedelta64(30, "s")).all()
        assert np.abs(np.diff(X[..., 0])).max() < 2.5, "a window spans a gap"
        return X.tolist(), Y.tolist(), T.tolist(), account.dropped, account.gaps

    assert windows(rows) == windows(len(tick))


def test_memory_does_not_grow_with_the_recording(recording, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_BLOCK_BYTES", 200_000)

    def peak(hours):
        write_recording(path := tmp_path / f"{hours}.csv.gz", [recording(3600 * hours)])
        tracemalloc.start()
        assert sum(len(block.X) for block in stream_windows(path)) == 120 * hours
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(7) < 1.2 * peak(1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.drop(columns="z"), "no z column"),
        (lambda d: d.reset_index(drop=True), "indexed by time"),
        (lambda d: d.iloc[::-1], "Row 1 .*goes back"),
    ],
)
def test_a_bad_frame_is_explained(change, message, recording):
    with pytest.raises(ValueError, match=message):
        make_windows(change(recording()))
