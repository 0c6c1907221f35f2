import gzip
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wristdata.layout import write_dataset_files, write_recording

ROW = st.tuples(
    st.integers(-(10**15), 10**15),
    *[st.floats(-16, 16, width=32)] * 3,
    st.none() | st.text('ab ;,"\né', min_size=1).map("x{}".format),
)


def frame(rows):
    data = pd.DataFrame(rows, columns=["time", "x", "y", "z", "annotation"])
    data["time"] = pd.to_datetime(data["time"], unit="us").dt.as_unit("us")
    return data.set_index("time").astype(dict.fromkeys("xyz", "float32") | {"annotation": "str"})


@given(rows=st.lists(ROW, min_size=1, max_size=12), cut=st.integers(0, 12))
def test_pandas_reads_back_exactly_what_was_written(tmp_path_factory, rows, cut):
    path, data = tmp_path_factory.getbasetemp() / "round trip é.csv.gz", frame(rows)
    write_recording(path, [data[:cut], data[cut:]])
    read = pd.read_csv(path, index_col="time", parse_dates=True, dtype=data.dtypes.to_dict())
    pd.testing.assert_frame_equal(read, data, check_exact=True)


def test_rows_look_like_capture24s(tmp_path):
    rows = [(1479003480000000, -0.46669036, -0.5333412, 0.65847206, "asleep;MET 0.95")]
    write_recording(tmp_path / "P001.csv.gz", [frame(rows)])
    assert gzip.decompress((tmp_path / "P001.csv.gz").read_bytes()).decode().splitlines() == [
        "time,x,y,z,annotation",
        "2016-11-13 02:18:00.000000,-0.46669036,-0.5333412,0.65847206,asleep;MET 0.95",
    ]


def test_a_long_chunk_is_written_whole(tmp_path):
    x = np.arange(250_001)
    write_recording(tmp_path / "a.csv.gz", [frame({"time": x, "x": x, "y": 0, "z": 1})])
    np.testing.assert_array_equal(pd.read_csv(tmp_path / "a.csv.gz")["x"], x)


def test_an_interrupted_write_leaves_nothing(tmp_path):
    def chunks():
        yield frame([(0, 0, 0, 1, "a")])
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_recording(tmp_path / "P001.csv.gz", chunks())
    assert not list(tmp_path.iterdir())


def test_about_states_its_format(tmp_path):
    table = pd.DataFrame({"pid": ["P001"]})
    write_dataset_files(tmp_path, table, table, {"name": "é"})
    about = json.loads((tmp_path / "about.json").read_text(encoding="utf-8"))
    assert about == {"format": 1, "name": "é"}
