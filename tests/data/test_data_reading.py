"""Files as people really save them give the clean file's windows, or an error with the cause."""

import gzip
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

from wristdata import load_data, make_windows, reading


def with_times(data, times):
    return data.set_axis(pd.Index(times, name="time"))


def seconds(data):
    return (data.index - data.index[0]).total_seconds()


def text(data, **options):
    return data.to_csv(lineterminator="\n", **options)


def spelled(pattern):
    return lambda data: text(with_times(data, data.index.strftime(pattern)))


def with_line(number, line):
    def change(data):
        lines = text(data).split("\n")
        return "\n".join([*lines[: number - 1], line, *lines[number - 1 :]])

    return change


SAME_CLOCK = {
    "whole seconds without a fraction": lambda d: text(d).replace(".000,", ","),
    "T and Z": spelled("%Y-%m-%dT%H:%M:%S.%fZ"),
    "an offset": spelled("%Y-%m-%d %H:%M:%S.%f+05:30"),
    "an offset after a space": spelled("%Y-%m-%d %H:%M:%S.%f -0800"),
    "day first": spelled("%d/%m/%Y %H:%M:%S.%f"),
    "month first, 12 hours": spelled("%m/%d/%Y %I:%M:%S.%f %p"),
    "a named month": spelled("%d-%b-%Y %H:%M:%S.%f"),
    "a colon before the fraction": spelled("%Y-%m-%d %H:%M:%S:%f"),
    "date and time apart": lambda d: text(
        with_times(d, d.index.strftime("%H:%M:%S.%f")).assign(Date="2024-03-25")
    ),
    "Unix seconds": lambda d: text(with_times(d, 1711368000 + seconds(d))),
    "Unix milliseconds": lambda d: text(with_times(d, d.index.as_unit("ms").asi8)),
    "Unix nanoseconds": lambda d: text(with_times(d, d.index.as_unit("ns").asi8)),
    "an unnamed index": lambda d: text(d.rename_axis(None)),
}
ELAPSED = {
    "elapsed seconds": lambda d: text(with_times(d, seconds(d))),
    "elapsed milliseconds": lambda d: text(with_times(d, np.arange(len(d)) * 50)),
}
LAYOUTS = {
    "clean": text,
    "extra columns": lambda d: text(d.assign(gyro_x=9.0, light=3).iloc[:, ::-1]),
    "capitals": lambda d: text(d.rename(columns=str.upper)).replace("time", "Timestamp", 1),
    "units in names": lambda d: text(d.rename(columns={a: f"Accel {a} (g)" for a in "xyz"})),
    "BOM": lambda d: "\ufeff" + text(d),
    "CRLF": lambda d: text(d).replace("\n", "\r\n"),
    "CR": lambda d: text(d).replace("\n", "\r"),
    "tabs": lambda d: text(d, sep="\t"),
    "semicolons and decimal commas": lambda d: text(d, sep=";", decimal=","),
    "all quoted": lambda d: text(d, quoting=1),
    "spaces after commas": lambda d: text(d).replace(",", ", "),
    "a title": lambda d: "Wrist export, day 1\n\nDevice;AX3\n" + text(d),
    "empty rows": lambda d: with_line(900, "\n,,,,")(d) + "\n\n",
    "no last newline": lambda d: text(d).rstrip(),
    "a row of units": with_line(2, "s,m/s2,m/s2,m/s2"),
    "a comment": with_line(900, "# battery low"),
    "a separator after each row": lambda d: text(d).replace("\n", ",\n").replace(",\n", "\n", 1),
    "the header again": lambda d: with_line(900, text(d).split("\n")[0])(d),
}


@pytest.fixture(params=["one block", "many blocks"])
def any_block_size(request, monkeypatch):
    if request.param == "many blocks":
        monkeypatch.setattr(reading, "_BLOCK_BYTES", 20_000)


@pytest.mark.parametrize("annotated", [True, False])
@pytest.mark.parametrize("clock", ["clock", "elapsed"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_same_windows(layout, clock, annotated, recording, save, streamed):
    data = recording(60) if annotated else recording(60).drop(columns="annotation")
    start = data.index[0] if clock == "clock" else pd.Timestamp(0)
    written = data if clock == "clock" else with_times(data, seconds(data))
    got = streamed(save(LAYOUTS[layout](written)))
    assert np.array_equal(got.X, data[["x", "y", "z"]].to_numpy().reshape(2, 600, 3))
    assert list(got.local) == [start, start + pd.Timedelta("30s")]
    assert list(got.Y) == (["walk;MET 3.0", "sit;at  a desk"] if annotated else [None, None])


@pytest.mark.parametrize("spelling", [*SAME_CLOCK, *ELAPSED])
def test_any_spelling_of_time(spelling, recording, save, any_block_size):
    data = recording(60)
    got = load_data(save((SAME_CLOCK | ELAPSED)[spelling](data)))
    expected = (
        data.index if spelling in SAME_CLOCK else pd.Timestamp(0) + (data.index - data.index[0])
    )
    assert (got.index.tz_localize(None) == expected).all()


def test_a_time_of_day_runs_past_midnight(recording, save, any_block_size):
    data = recording(60, start="2024-03-25 23:59:30")
    got = load_data(save(spelled("%H:%M:%S.%f")(data)))
    assert np.array_equal(seconds(got), seconds(data))


def test_an_ambiguous_date_is_never_guessed(recording, save):
    path = save(spelled("%d/%m/%Y %H:%M:%S.%f")(recording(5, start="2024-02-01")))
    with pytest.raises(ValueError, match="01/02/2024 could be day-first or month-first"):
        load_data(path)
    assert load_data(path, dayfirst=True).index[0] == pd.Timestamp("2024-02-01")
    assert load_data(path, dayfirst=False).index[0] == pd.Timestamp("2024-01-02")


@pytest.mark.parametrize("start", ["2024-01-31", "2024-12-31"])
@pytest.mark.parametrize("pattern", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y"])
def test_a_clear_date_settles_the_next(start, pattern, recording, save):
    data = recording(10, start=f"{start} 23:59:55")
    assert (load_data(save(spelled(f"{pattern} %H:%M:%S.%f")(data))).index == data.index).all()


def test_gzip_and_zip(recording, save, tmp_path):
    content = text(recording(5))
    with zipfile.ZipFile(tmp_path / "one.zip", "w") as archive:
        archive.writestr("day.csv", content)
        archive.writestr("__MACOSX/._day.csv", "")
    for path in (save(gzip.compress(content.encode()), "day.csv.gz"), tmp_path / "one.zip"):
        pd.testing.assert_frame_equal(load_data(path), load_data(save(content)))


@pytest.fixture(params=["2024-10-27 00:59", "2024-03-31 00:59"])
def clock_change(request, recording):
    return recording(start=request.param).tz_localize("UTC").tz_convert("Europe/London")


def test_offsets_that_change_keep_elapsed_time_and_the_local_clock(
    clock_change, save, streamed, any_block_size
):
    path = save(clock_change)
    got, starts = streamed(path), clock_change.index[::600]
    assert (np.diff(got.T) == np.timedelta64(30, "s")).all()
    assert list(got.local) == list(starts.tz_localize(None))
    T = make_windows(load_data(path))[2]
    assert (starts == T).all()
    assert (T.tz_localize(None) == starts.tz_localize(None)).all()


def test_a_named_zone_makes_sense_of_zoneless_times(clock_change, save, any_block_size):
    got = load_data(save(clock_change.tz_localize(None)), timezone="Europe/London")
    assert (got.index == clock_change.index).all()


def test_a_named_zone_shows_utc_in_local_time(recording, save, streamed):
    got = streamed(save(SAME_CLOCK["T and Z"](recording())), timezone="Asia/Tokyo")
    assert got.local[0] == np.datetime64("2024-03-25T21:00")


def test_a_repeated_hour_names_the_row_and_the_remedy(recording, save, any_block_size):
    data = recording(start="2024-10-27 00:59").tz_localize("UTC").tz_convert("Europe/London")
    path = save(data.tz_localize(None))
    with pytest.raises(ValueError, match=r"line 1202 \(2024-10-27 01:00:00\).*--timezone"):
        load_data(path)


@pytest.mark.parametrize("elapsed", [False, True])
@pytest.mark.parametrize(("units", "gravity"), [("m/s2", 9.80665), ("mg", 1000)])
def test_other_units_are_converted_and_said(units, gravity, elapsed, recording, save, streamed):
    data = recording()[["x", "y", "z"]]
    path = save((with_times(data, seconds(data)) if elapsed else data) * gravity)
    with pytest.warns(UserWarning, match=f"{units}, converted to g"):
        np.testing.assert_allclose(load_data(path)[["x", "y", "z"]], data, atol=1e-5)
    assert f"{units}, converted to g" in str(streamed(path).account)


@pytest.mark.parametrize("scale", [0.02, 256, 4096])
def test_unknown_units_are_refused(scale, recording, save, streamed):
    path = save(recording()[["x", "y", "z"]] * scale)
    with pytest.raises(ValueError, match="typical magnitude.*raw counts"):
        streamed(path)
    assert len(streamed(path, units="g").X) == 4


def test_movement_without_gravity_is_not_taken_for_g(recording, save, streamed):
    with pytest.raises(ValueError, match="gravity removed"):
        streamed(save((recording()[["x", "y", "z"]] - [0, 0, 1]) * 5))


BAD_FILES = {
    "no z column among 'time', 'x', 'y'": lambda d: text(d.drop(columns="z")),
    "no time column": lambda d: text(d, index=False),
    "the file is empty": lambda d: "",
    "a header but no samples": lambda d: text(d.iloc[:0]),
    "no header found": lambda d: text(d.assign(light=1), header=False),
    "line 1201 has 2 values.*truncated": lambda d: text(d).rsplit(",", 3)[0],
    "line 900 .*'oops'": with_line(900, "2024-03-25 12:00:44.9,0,oops,1,"),
    "line 900 .*'noon'": with_line(900, "noon,0,0,1,"),
    "line 900 .*'#REF!'": with_line(900, "#REF!,0,0,1,"),
    "unclosed quotation mark": with_line(900, '2024-03-25 12:00:44.9,0,0,1,"nap'),
    "line 900 .*holds ''": with_line(900, ",0,0,1,"),
    "line 900 has 7 values": with_line(900, "2024-03-25 12:00:44.9,0,1,0,2,1,0"),
    "line 3 .*goes back.*Sort": lambda d: text(d.iloc[::-1]),
    "could each be the x axis": lambda d: text(d.assign(acc_x=0)),
    "could be row numbers": lambda d: text(d.reset_index(drop=True)),
    "share their time": spelled("%Y-%m-%d %H:%M:%S"),
    "one row every 5 s": lambda d: text(d.iloc[::100]),
    "UTF-8": lambda d: text(d).encode("utf-16"),
    "line 802 is not UTF-8": lambda d: text(d).replace("desk", "café").encode("cp1252"),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_named_with_its_cause(cause, recording, save, streamed, any_block_size):
    path = save(BAD_FILES[cause](recording(60)))
    with pytest.raises(ValueError, match=f"{re.escape(str(path))}.*{cause}"):
        streamed(path)


@pytest.mark.parametrize("kept", [0.01, 0.5, 0.9999])
def test_a_truncated_gzip_is_named(kept, recording, save):
    packed = gzip.compress(text(recording()).encode())
    with pytest.raises(ValueError, match="cut.csv.gz is truncated"):
        load_data(save(packed[: int(kept * len(packed))], "cut.csv.gz"))
