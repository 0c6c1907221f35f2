import importlib.util
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import wristdata
from wristdata.layout import write_dataset_files, write_recording

LABELS = {
    "walk;MET 3.0": "walking",
    "sit;at  a desk": "sit-stand",
    "sit;on a sofa": "sit-stand",
    "asleep": "sleep",
}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WRISTLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("WRISTLAB_DATA", raising=False)
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def signal():
    """Seconds (n,) -> (n, 3) in g: a known movement to compare any resampling with."""

    def at(seconds):
        phase = 2 * np.pi * np.asarray(seconds)
        return np.stack(
            [0.3 * np.sin(1.1 * phase), 0.2 * np.cos(0.7 * phase), 1 + 0.1 * np.sin(0.13 * phase)],
            axis=-1,
        )

    return at


@pytest.fixture(scope="session")
def recording(signal):
    """A frame like load_data's, whose annotation changes every 40 s and is missing every fifth."""

    def make(seconds=120, rate=20, start="2024-03-25 12:00:00"):
        elapsed = np.arange(round(seconds * rate)) / rate
        index = pd.Timestamp(start) + pd.to_timedelta(np.rint(elapsed * 1e6), "us")
        data = pd.DataFrame(signal(elapsed).round(4), index.rename("time"), list("xyz"), "float32")
        data["annotation"] = np.array([*LABELS, None], object)[(elapsed // 40).astype(int) % 5]
        return data

    return make


@pytest.fixture
def save(tmp_path):
    """Write text, bytes or a frame to a file."""

    def write(content, name="my récording.csv", **options):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(lineterminator="\n", **options)
        path = tmp_path / name
        path.write_bytes(content.encode("utf-8") if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def streamed():
    """All that stream_windows gives for a file, joined."""

    def read(path, **options):
        stream = wristdata.stream_windows(path, **options)
        blocks = list(stream)
        names = ("X", "Y", "T", "local")
        joined = {name: np.concatenate([getattr(b, name) for b in blocks]) for name in names}
        return SimpleNamespace(**joined, account=stream.account)

    return read


@pytest.fixture
def folder(tmp_path, recording):
    """A dataset of three people, with 8, 10 and 12 windows."""
    path = tmp_path / "données du cours" / "capture24"
    for n in (1, 2, 3):
        data = recording(180 + 60 * n)
        write_recording(path / f"P00{n}.csv.gz", [data.assign(x=data["x"] + n / 10)])
    dictionary = pd.DataFrame({"annotation": list(LABELS), "label:Awake": list("yyyn")})
    dictionary["label:Willetts2018"] = list(LABELS.values())
    metadata = pd.DataFrame({"pid": ["P001", "P002", "P003"]})
    write_dataset_files(path, dictionary, metadata, {"name": "Tiny", "caveat": "Made up."})
    return path


@pytest.fixture(scope="session")
def plain(repository):
    path = repository / "benchmarks" / "plain_reading.py"
    spec = importlib.util.spec_from_file_location("plain_reading", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
