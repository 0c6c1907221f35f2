"""Write a dataset in CAPTURE-24's layout, which the simulator and the importers share."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from isal import igzip

ABOUT_FILE = "about.json"
ABOUT_FORMAT = 1
DICTIONARY_FILE = "annotation-label-dictionary.csv"
METADATA_FILE = "metadata.csv"

_ROWS_AT_ONCE = 100_000


def write_recording(path: str | Path, chunks: Iterable[pd.DataFrame]) -> None:
    """Write one person's `P001.csv.gz`, holding only one chunk in memory at a time.

    Each chunk is like a frame from `load_data`: indexed by zone-less time, with x, y, z in g and
    an annotation that is missing where there is none. Times are written to the microsecond and
    values as float32. The same rows always give the same file, which appears whole or not at all.
    """
    with (
        whole_or_absent(Path(path)) as partial,
        partial.open("wb") as file,
        igzip.IGzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed,
    ):
        packed.write(b"time,x,y,z,annotation\n")
        for chunk in chunks:
            for start in range(0, len(chunk), _ROWS_AT_ONCE):
                packed.write(_csv_lines(chunk.iloc[start : start + _ROWS_AT_ONCE]))


def write_dataset_files(
    folder: str | Path, dictionary: pd.DataFrame, metadata: pd.DataFrame, about: Mapping[str, Any]
) -> None:
    """Write the three small files that stand beside the recordings.

    `dictionary` has the columns `annotation` and `label:<scheme>`; `metadata` has `pid` and any
    others; `about` has `name`, `simulated`, `caveat` and `credit`. The dictionary comes last, so
    call this after the recordings and an interrupted folder is never taken for a dataset.
    """
    texts = {
        ABOUT_FILE: json.dumps({"format": ABOUT_FORMAT, **about}, indent=2) + "\n",
        METADATA_FILE: metadata.to_csv(index=False, lineterminator="\n"),
        DICTIONARY_FILE: dictionary.to_csv(index=False, lineterminator="\n"),
    }
    for name, text in texts.items():
        with whole_or_absent(Path(folder) / name) as partial:
            partial.write_text(text, encoding="utf-8", newline="\n")


@contextmanager
def whole_or_absent(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which becomes `path` only if the writing ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _csv_lines(rows: pd.DataFrame) -> memoryview:
    # Seconds, sensor steps and annotations all repeat, so formatting each distinct value once is
    # several times quicker than a CSV writer.
    seconds, micros = np.divmod(rows.index.to_numpy("datetime64[us]").view(np.int64), 1_000_000)
    fields = [
        _format_distinct(pa.array(seconds, pa.timestamp("s")), _text, "."),
        _format_distinct(pa.array(micros), lambda v: pc.utf8_lpad(_text(v), 6, "0"), ","),
        *(
            _format_distinct(pa.array(rows[axis].to_numpy(np.float32)), _text, ",")
            for axis in "xyz"
        ),
        _format_distinct(pa.array(rows["annotation"]), _quoted, "\n").fill_null("\n"),
    ]
    lines = pc.binary_join_element_wise(*fields, "")
    _, offsets, characters = lines.buffers()
    return memoryview(characters)[: np.frombuffer(offsets, np.int32)[len(lines)]]


def _format_distinct(
    values: pa.Array, to_text: Callable[[pa.Array], pa.Array], end: str
) -> pa.Array:
    encoded = values.dictionary_encode()
    return pc.binary_join_element_wise(to_text(encoded.dictionary), end, "").take(encoded.indices)


def _text(values: pa.Array) -> pa.Array:
    return values.cast(pa.string())


def _quoted(values: pa.Array) -> pa.Array:
    escaped = pc.replace_substring(_text(values), '"', '""')
    return pc.replace_substring_regex(escaped, '(?s)^.*[",\r\n].*$', r'"\0"')
