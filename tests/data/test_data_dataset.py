import os
import shutil
import subprocess
import sys
import tempfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from wristdata import load_data, make_windows, open_dataset, preparing, simulator
from wristdata.labels import read_dictionary
from wristdata.layout import DICTIONARY_FILE, write_recording
from wristdata.sources import Source


def assert_same(table, other):
    for name in ("X", "y", "T", "pid", "trace"):
        assert np.array_equal(getattr(table, name), getattr(other, name)), name


@pytest.fixture
def reads(monkeypatch):
    """The files that get cut into windows. Reading one named in `reads.fail` is interrupted."""

    class Reads(list):
        fail = None

    names, blocks = Reads(), preparing.RecordedPerson.blocks

    def spy(person, *settings):
        names.append(person.source.name[:4])
        for block in blocks(person, *settings):
            yield block
            if names[-1] == names.fail:
                raise KeyboardInterrupt

    monkeypatch.setattr(preparing.RecordedPerson, "blocks", spy)
    return names


def test_windows_and_table_agree_with_plain_pandas(folder, plain):
    dataset = open_dataset(folder)
    windows, table = dataset.windows(), dataset.table()
    each = [
        plain.make_windows(plain.load_data(folder / f"{pid}.csv.gz"), 30, 20, False)
        for pid in dataset.people
    ]
    X, Y, T = map(np.concatenate, zip(*each))
    assert isinstance(windows.X, np.memmap) and not windows.X.flags.writeable
    for ours, theirs in [(windows.X, X), (windows.Y, Y), (windows.T, T), (table.T, T)]:
        assert np.array_equal(ours, theirs)
    assert list(table.pid) == list(windows.pid) == ["P001"] * 8 + ["P002"] * 10 + ["P003"] * 12
    np.testing.assert_allclose(table.X[:, :3], X.mean(axis=1), atol=1e-5)
    np.testing.assert_allclose(table.trace, np.linalg.norm(X, axis=2).std(axis=1), atol=1e-6)
    assert list(table.y[:8]) == ["walking", *["sit-stand"] * 3, "sleep", None, None, "walking"]
    assert (table.labels, table.caveat) == (["sit-stand", "sleep", "walking"], "Made up.")


def test_table_maps_before_it_votes_under_any_scheme(folder, recording, reads):
    data = recording(30)
    data["annotation"] = np.repeat(
        ["walk;MET 3.0", "sit;at  a desk", "sit;on a sofa"], [240, 180, 180]
    )
    write_recording(folder / "P001.csv.gz", [data])
    dataset = open_dataset(folder, "P001")
    assert dataset.schemes == ["Willetts2018", "Awake"]
    assert list(dataset.table().y) == ["sit-stand"]
    assert list(dataset.table(scheme="label:Awake").y) == ["y"]
    assert reads == ["P001"]
    with pytest.raises(ValueError, match="choose from Willetts2018, Awake"):
        dataset.table(scheme="Other")


def test_choosing_people(folder, reads):
    table = open_dataset(folder).table(people="p003, P001", n_jobs=1)
    assert table.people == reads == ["P001", "P003"]
    assert_same(table, open_dataset(folder).table().subset(["P003", "P001"]))
    assert open_dataset(folder, "P002-P003").people == ["P002", "P003"]
    with pytest.raises(ValueError, match="no person 'P009'"):
        table.subset("P009")


def test_zip_parent_folder_and_environment(folder, tmp_path, monkeypatch):
    archive = shutil.make_archive(tmp_path / "capture24", "zip", folder.parent)
    before = sorted(folder.parent.rglob("*"))
    table = open_dataset(folder).table()
    monkeypatch.setenv("WRISTLAB_DATA", archive)
    assert_same(open_dataset().table(), table)
    assert_same(open_dataset(folder.parent).table(), table)
    assert open_dataset().recording("P002").equals(load_data(folder / "P002.csv.gz"))
    assert sorted(folder.parent.rglob("*")) == before


@pytest.fixture
def processed(folder, plain):
    path = folder.parent / "processed_data"
    path.mkdir()
    people = ["P003", "P001", "P002"]
    each = [plain.make_windows(plain.load_data(folder / f"{p}.csv.gz"), 30, 20) for p in people]
    X, Y, T = map(np.concatenate, zip(*each))
    pid = np.repeat(people, [len(times) for _, _, times in each])
    for name, array in {"X": X, "Y": Y.astype(str), "T": T, "pid": pid}.items():
        np.save(path / f"{name}.npy", array)
    return path


def test_processed_arrays(folder, processed, cache):
    dataset, whole = open_dataset(processed), open_dataset(folder).table()
    table = dataset.table()
    assert (dataset.sample_rate, table.caveat) == (20, "Made up.")
    for name in ("X", "y", "T", "pid"):
        assert np.array_equal(getattr(table, name), getattr(whole, name)[whole.annotated])
    assert np.array_equal(dataset.windows().X, open_dataset(folder).windows().X[whole.annotated])
    for ours, theirs in zip(
        *(make_windows(open_dataset(p).recording("P002")) for p in (processed, folder))
    ):
        assert np.array_equal(ours, theirs)
    with pytest.raises(ValueError, match="holds windows of 30 s"):
        dataset.table(winsec=10)


def test_pickled_arrays_are_not_loaded(processed):
    np.save(processed / "Y.npy", np.load(processed / "Y.npy").astype(object))
    with pytest.raises(ValueError, match="Y.npy.*Python objects"):
        open_dataset(processed)


def test_another_rate_is_resampled(folder, recording):
    write_recording(folder / "P002.csv.gz", [recording(60, rate=50)])
    windows = open_dataset(folder).windows("P002")
    assert windows.X.shape == (2, 600, 3)
    assert "50 Hz, resampled to 20 Hz" in str(windows.accounts["P002"])
    write_recording(folder / "P002.csv.gz", [recording(60, rate=5)])
    with pytest.raises(ValueError, match="P002.csv.gz was recorded at 5 Hz, too slowly"):
        open_dataset(folder).table()


def test_the_default_data_is_simulated_once(monkeypatch, cache):
    small = partial(simulator.simulate_dataset, people=2, hours=1)
    monkeypatch.setattr(simulator, "simulate_dataset", small)
    dataset = open_dataset()
    assert dataset.simulated and dataset.path.parent == cache
    monkeypatch.setattr(simulator, "simulate_dataset", None)
    assert "Simulated" in open_dataset().table().caveat


def test_a_person_with_no_whole_window(folder, recording):
    write_recording(folder / "P001.csv.gz", [recording(10)])
    dataset = open_dataset(folder)
    assert dataset.table().people == ["P002", "P003"]
    assert dataset.windows("P001").X.shape == (0, 600, 3)
    assert dataset.table().accounts["P001"].dropped == {"cut short by the end": 1}


def test_the_cache_follows_content_and_settings(folder, recording, reads, tmp_path, cache):
    first = open_dataset(folder).table()
    reads.clear()
    assert_same(open_dataset(shutil.copytree(folder, tmp_path / "copy")).table(), first)
    assert reads == []
    write_recording(folder / "P002.csv.gz", [recording(60)])
    assert len(open_dataset(folder).table()) == 8 + 2 + 12
    assert reads == ["P002"]
    assert len(open_dataset(folder).table(winsec=10)) == 3 * (8 + 2 + 12)
    assert not list(cache.rglob(preparing.SAMPLES_FILE)), "a table needs no windows on disk"


def test_several_feature_sets_take_one_reading(folder, reads):
    dataset = open_dataset(folder, "P001")
    dataset.prepare(["basic", "rich"])
    assert dataset.table("rich").X.shape[1] > dataset.table("basic").X.shape[1] == 8
    assert reads == ["P001"]


@pytest.mark.parametrize("what", ["table", "windows"])
def test_interrupted_preparation_resumes(what, folder, reads, monkeypatch, tmp_path):
    prepare = getattr(open_dataset(folder), what)
    reads.fail = "P002"
    with pytest.raises(KeyboardInterrupt):
        prepare(n_jobs=1)
    reads.clear()
    reads.fail = None
    resumed = prepare(n_jobs=1)
    assert reads == ["P002", "P003"]
    monkeypatch.setenv("WRISTLAB_CACHE", str(tmp_path / "fresh"))
    assert np.array_equal(resumed.X, prepare().X)


def test_students_who_start_together_share_the_work(folder, reads):
    together = threading.Barrier(6)

    def student(_):
        together.wait()
        return open_dataset(folder).table(n_jobs=1)

    with ThreadPoolExecutor(6) as pool:
        tables = list(pool.map(student, range(6)))
    assert sorted(reads) == ["P001", "P002", "P003"]
    for table in tables:
        assert_same(table, tables[0])


# Root may write anywhere, so once everything is imported it becomes an ordinary user.
STUDENT = """
import os, sys, filelock, wristdata
wristdata.open_dataset(sys.argv[1]).table(people="P001")
if os.getuid() == 0:
    os.setuid(65534)
dataset = wristdata.open_dataset(sys.argv[1])
print(len(dataset.table(people="P001")), len(dataset.table(people="P001,P002")))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's permissions and cache folder")
def test_read_only_data_and_cache(folder):
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        root.chmod(0o777)
        data, shared = shutil.copytree(folder, root / "data"), root / "shared"
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("WRISTLAB_CACHE", str(shared))
            open_dataset(data).table(people="P001")
            environment = os.environ | {"XDG_CACHE_HOME": str(root / "own")}
        for path in (data, shared):
            path.chmod(0o555)
        command = [sys.executable, "-c", STUDENT, data]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert result.stdout.split() == ["8", "18"], result.stderr
        assert len(list(shared.glob("basic-*"))) == len(list(root.glob("own/*/basic-*"))) == 1


def test_importing_is_light():
    code = "import sys, wristdata; print({'scipy.signal', 'sklearn', 'joblib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_an_annotation_missing_from_the_dictionary(folder):
    path = folder / DICTIONARY_FILE
    path.write_text(path.read_text("utf-8").replace("asleep", "dozing"), "utf-8")
    with pytest.raises(ValueError, match=f"P001.csv.gz.*'asleep' is not in.*{DICTIONARY_FILE}"):
        open_dataset(folder).table()


def test_an_annotation_listed_twice(save):
    rows = "annotation,label:A\nnap,sleep\nnap,sleep\n"
    assert len(read_dictionary(Source(save(rows)))) == 1
    with pytest.raises(ValueError, match="récording.csv lists the annotation 'nap' twice"):
        read_dictionary(Source(save(rows + "nap,sit-stand\n")))


def test_a_dictionary_as_a_spreadsheet_saves_it(save):
    text = '\ufeffMy labels;\r\nAnnotation;Label:A\r\n;\r\n"sit;desk"; sitting \r\nNone;\r\n'
    table = read_dictionary(Source(save(text)))
    assert table["label:A"].fillna("?").to_dict() == {"sit;desk": "sitting", "None": "?"}


def test_a_label_typed_another_way_is_the_same_class(save):
    table = read_dictionary(Source(save("annotation,label:A\na,Sleep.\nb,sleep\nc,sleep\n")))
    assert list(table["label:A"]) == ["sleep"] * 3


def test_the_real_dictionary(real_data):
    table = read_dictionary(Source(real_data / "capture24" / DICTIONARY_FILE))
    assert table.shape == (206, 6)
    assert table.index.str.contains("  ").sum() == 2
    assert table.loc["7030 sleeping;MET 0.95", "label:Willetts2018"] == "sleep"


def test_what_is_not_a_dataset(folder, tmp_path, save):
    with pytest.raises(OSError, match="no dataset at"):
        open_dataset(tmp_path / "absent")
    with pytest.raises(ValueError, match="half.zip is truncated"):
        open_dataset(save(b"PK\3\4", "half.zip"))
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("readme.txt", "")
    with pytest.raises(ValueError, match="holds no recordings"):
        open_dataset(tmp_path / "other.zip")
    shutil.copy(folder / "P001.csv.gz", folder / "P001.csv")
    with pytest.raises(ValueError, match="the same person"):
        open_dataset(folder)
