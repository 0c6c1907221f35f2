import io
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest

from wristdata import open_dataset
from wristdata.wisdm import import_wisdm

WATCH = "raw/watch/accel"


@pytest.fixture
def imported(tmp_path, signal):
    """Import one person, given as (activity, the seconds of its samples) in the file's order."""

    def run(*bouts):
        source = tmp_path / "wisdm-dataset"
        (source / WATCH).mkdir(parents=True)
        (source / "activity_key.txt").write_text(
            "walking = A\njogging = B\nstairs = C\n\n", "utf-8"
        )
        rows = [
            f"1600,{code},{90_000_000_000_000 + round(t * 1e9)},{x},{y},{z};\n"
            for code, times in bouts
            for t, (x, y, z) in zip(times, 9.80665 * signal(times))
        ]
        (source / WATCH / "data_1600_accel_watch.txt").write_text("".join(rows), "utf-8")
        (account,) = import_wisdm(source, tmp_path / "out")
        windows = open_dataset(tmp_path / "out").windows()
        return account, windows, (windows.T - windows.T[0]) / np.timedelta64(1, "s")

    return run


def bout(start, step=0.04992, seconds=179.85):
    return start + np.arange(0, seconds, step)


def test_time_order_real_gaps_and_six_windows_a_bout(imported):
    account, windows, starts = imported(("A", bout(227)), ("B", bout(0)))
    assert list(windows.Y) == ["jogging"] * 6 + ["walking"] * 6
    assert list(starts) == [*range(0, 180, 30), *range(227, 407, 30)]
    assert account.lacking == ["stairs"]


@pytest.mark.parametrize("step", [0.01, 0.0125, 0.02, 0.04, 0.05])
def test_a_person_at_any_rate_comes_out_at_20_hz_in_g(step, imported, signal):
    account, windows, _ = imported(("A", bout(0, step, 60)))
    got = windows.X.reshape(-1, 3)[:-1]
    np.testing.assert_allclose(got, signal(np.arange(1199) / 20), atol=2e-3)
    assert account.other_rate_seconds == pytest.approx(0 if step == 0.05 else 60, abs=0.1)


def test_a_bout_that_changes_rate_and_stumbles(imported):
    account, windows, _ = imported(("A", np.r_[bout(0, seconds=40), bout(40.3, 0.01, 49.7)]))
    assert (len(windows), account.stumbles, round(account.other_rate_seconds)) == (3, 1, 50)


def test_overlaps_and_repeats_are_dropped(imported):
    jogging = bout(200, seconds=60)
    walking = np.r_[bout(0, seconds=60), jogging[:700]]
    account, windows, _ = imported(("A", walking), ("B", jogging), ("B", jogging))
    assert list(windows.Y) == ["walking"] * 2 + ["jogging"] * 2
    assert (account.overlapping_rows, account.unusable_rows) == (700, len(jogging))


def test_the_nested_zip_gives_the_same_files(imported, tmp_path):
    imported(("A", bout(0, seconds=31)))
    inner = io.BytesIO()
    with zipfile.ZipFile(inner, "w") as archive:
        for path in (tmp_path / "wisdm-dataset").rglob("*.txt"):
            archive.write(path, path.relative_to(tmp_path))
        archive.writestr("wisdm-dataset/raw/phone/accel/data_1600_accel_phone.txt", "other")
    with zipfile.ZipFile(tmp_path / "outer.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("wisdm-dataset.zip", inner.getvalue())
    for _ in range(2):
        import_wisdm(tmp_path / "outer.zip", tmp_path / "again")
    for path in (tmp_path / "out").iterdir():
        assert path.read_bytes() == (tmp_path / "again" / path.name).read_bytes()


def test_bad_input_is_named_and_other_data_is_safe(imported, tmp_path, folder):
    imported(("A", bout(0, seconds=31)))
    source = tmp_path / "wisdm-dataset"
    with pytest.raises(ValueError, match="already holds other data"):
        import_wisdm(source, folder)
    with pytest.raises(ValueError, match="is not the WISDM dataset"):
        import_wisdm(folder, tmp_path / "new")
    file = source / WATCH / "data_1600_accel_watch.txt"
    file.write_text(file.read_text("utf-8").rsplit(",", 1)[0], "utf-8")
    with pytest.raises(ValueError, match="data_1600_accel_watch.txt.*truncated"):
        import_wisdm(source, tmp_path / "new")


def test_real_recordings(real_data, tmp_path):
    original, source = real_data / "wisdm-dataset", tmp_path / "source"
    source.mkdir()
    shutil.copy(original / "activity_key.txt", source)
    for person in (1601, 1621, 1649):  # regular; partly at 100 Hz; with bouts that overlap
        shutil.copy(original / WATCH / f"data_{person}_accel_watch.txt.gz", source)
    regular, mixed, overlapping = import_wisdm(source, tmp_path / "out")
    assert (regular.other_rate_seconds, overlapping.overlapping_rows) == (0, 1160)
    assert mixed.other_rate_seconds > 60

    dataset = open_dataset(tmp_path / "out")
    table = dataset.table()
    assert not dataset.simulated and "scripted" in table.caveat
    counts = pd.crosstab(table.pid, table.y)
    assert counts.shape == (3, 18)
    assert counts.stack()[lambda n: n != 6].to_dict() == {("P1649", "kicking"): 3}
    raw = pd.read_csv(source / "data_1601_accel_watch.txt.gz", header=None)
    walking = dataset.recording("P1601").query("annotation == 'walking'")
    np.testing.assert_allclose(walking["x"][:500] * 9.80665, raw[3][:500], atol=1e-4)
