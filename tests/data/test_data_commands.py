import numpy as np
import pytest
from click.testing import CliRunner

from wristdata import open_dataset, preparing
from wristlab.cli import main


def run(*arguments, code=0):
    result = CliRunner().invoke(main, ["data", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return " ".join(result.output.split())


def test_inspect_says_what_it_found(recording, save):
    data = recording(300, rate=50).iloc[np.r_[:3000, 6000:15_000]].tz_localize("Asia/Kolkata")
    data[["x", "y", "z"]] *= 1000
    said = run("inspect", save(data.assign(light=1).rename(columns={"x": "X (mg)"}), sep=";"))
    for fact in (
        "x = 'X (mg)'",
        "Ignored: 'light'",
        "mg, converted to g",
        "Time zone: UTC+05:30",
        "2024-03-25 12:00:00 to 2024-03-25 12:04:59",
        "Rate: 50 Hz",
        "60.0 s from 2024-03-25 12:00:59",
        "8 kept",
        "2 (a gap in the recording)",
        "Annotated: 6 windows",
    ):
        assert fact in said


def test_inspect_explains_a_bad_file(save):
    assert "no z column" in run("inspect", save("time,x,y\n0,1,2\n"), code=1)


def test_simulate_then_prepare(tmp_path, cache):
    run("simulate", tmp_path / "made", "--people", 3, "--hours", 1, "--rate", 25)
    said = run("prepare", tmp_path / "made", "--people", "P002-P003", "--jobs", 2, "--windows")
    assert "2 people at 25 Hz, 240 windows" in said
    kinds = sorted(entry.name.split("-")[0] for entry in cache.glob("[!.]*"))
    assert kinds == ["basic", "basic", "rich", "rich", "windows"]
    assert open_dataset(tmp_path / "made").simulated


def test_prepare_on_a_cluster(folder, monkeypatch, tmp_path):
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, **settings) as cluster,
        monkeypatch.context() as patch,
    ):
        patch.delattr(preparing, "_extract")  # here, but not in the worker's process
        run("prepare", folder, "--features", "basic", "--scheduler", cluster.scheduler_address)
        from_cluster = open_dataset(folder).table()
    monkeypatch.setenv("WRISTLAB_CACHE", str(tmp_path / "fresh"))
    assert np.array_equal(from_cluster.X, open_dataset(folder).table().X)
