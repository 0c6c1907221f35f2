"""Read a recording's CSV file as a stream of samples, in bounded memory."""

import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import timedelta
from datetime import timezone as fixed_zone
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from wristdata.clock import Clock, require_order, zone_with_offsets
from wristdata.header import find_header, split_line
from wristdata.samples import MISSING, Account, GrowingArray, Samples
from wristdata.sources import Source, as_source
from wristdata.units import UNITS, find_units

_BLOCK_BYTES = 1 << 22
_HEAD_BYTES = 1 << 16
_MOST_ANNOTATIONS = 10_000
_NUMERIC = re.compile(r"[+-]?[.,]?\d")
_NO_VALUE = frozenset(pa.csv.ConvertOptions().null_values)


def load_data(
    path: str | Path | Source,
    *,
    timezone: str | None = None,
    units: str | None = None,
    dayfirst: bool | None = None,
) -> pd.DataFrame:
    """One recording as a frame indexed by time: x, y, z (float32, g) and annotation (category).

    The file is CSV, perhaps gzipped or zipped. Its separator, columns, units and way of writing
    times are found from its content; `data.attrs["account"]` says what was found. The options
    settle what a file cannot: the `timezone` of times that have none ("Europe/London"), the
    `units` ("g", "m/s2" or "mg"), and whether 01/02/2024 is `dayfirst`.
    """
    account = Account()
    time, offset, codes = GrowingArray(np.int64), GrowingArray(np.int32), []
    axes = {axis: GrowingArray(np.float32) for axis in "xyz"}
    for samples in read_samples(path, account, timezone=timezone, units=units, dayfirst=dayfirst):
        for column, part in zip((time, *axes.values()), (samples.time, *samples.xyz)):
            column.append(part)
        if samples.offset is not None:
            offset.append(samples.offset)
        codes.append(samples.codes.astype(np.min_scalar_type(-len(samples.annotations) - 2)))
    if account.units not in ("g", "") and not units:
        warnings.warn(f"{account.source}: {account.units_note}.", stacklevel=2)
    index = pd.DatetimeIndex(time.finish().view("datetime64[ns]"), name="time", copy=False)
    if samples.offset is not None:
        zone = timezone or zone_with_offsets(index.asi8, offset.finish())
        index = index.tz_localize("UTC").tz_convert(zone)
    columns: dict[str, Any] = {axis: values.finish() for axis, values in axes.items()}
    names = pd.Index(samples.annotations, dtype="str")
    columns["annotation"] = pd.Categorical.from_codes(np.concatenate(codes), names, validate=False)
    data = pd.DataFrame(columns, index=index, copy=False)
    data.attrs["account"] = str(account)  # text, so that the frame can still be saved as Parquet
    return data


def read_samples(
    path: str | Path | Source, account: Account, *, units: str | None = None, **clock: Any
) -> Iterator[Samples]:
    """Yield a file's rows in order and in g, and note in `account` what was found."""
    if units and units not in UNITS:
        raise ValueError(f"Unknown units {units!r}: choose from {', '.join(UNITS)}.")
    source = as_source(path)
    account.source, account.units = str(source), units or ""
    with source.open() as stream:
        try:
            blocks = _whole_lines(stream)
            first = next(blocks, memoryview(b""))
            parser = _Parser(first, account, **clock)
            for block in chain([first[parser.header_bytes :]], blocks):
                if samples := parser.parse(block):
                    if not account.units:
                        account.units, account.magnitude = find_units(samples.xyz[:, :20_000])
                    if (gravity := UNITS.get(account.units, 1)) != 1:
                        samples.xyz /= np.float32(gravity)
                    yield samples
        except ValueError as error:
            raise ValueError(f"{source}: {error}") from error


def _whole_lines(stream: io.BufferedIOBase) -> Iterator[memoryview]:
    """Blocks that end where a line does. They share one buffer: fresh memory is slow to touch."""
    buffer, piece = np.empty(2 * _BLOCK_BYTES, np.uint8).data, _BLOCK_BYTES // 16
    while True:
        size = 0
        while size < _BLOCK_BYTES and (count := stream.readinto(buffer[size : size + piece])):
            size += count
        if not size:
            return
        rest = stream.readline(_BLOCK_BYTES - piece)
        if len(rest) == _BLOCK_BYTES - piece:
            raise ValueError("its lines do not end in line feeds: save it as CSV UTF-8.")
        buffer[size : size + len(rest)] = rest
        yield buffer[: size + len(rest)]


class _Parser:
    """Parses one file's blocks of lines, in order."""

    def __init__(
        self,
        first_block: memoryview,
        account: Account,
        timezone: str | None = None,
        dayfirst: bool | None = None,
    ):
        raw = bytes(first_block[:_HEAD_BYTES]).splitlines(keepends=True)
        lines = [line.decode("utf-8-sig", errors="replace").rstrip("\r\n") for line in raw]
        self.header = header = find_header(lines)
        self.header_bytes = sum(map(len, raw[: header.lines]))
        self.line = header.lines + 1  # the number of the next line
        self.account = account
        self.codes: dict[str, int] = {}
        self.offsets: dict[int, None] = {}

        body = lines[header.lines : -1 if len(first_block) > _HEAD_BYTES else None]
        cells = (split_line(line, header.separator) for line in body)
        rows = list(islice(filter(self._is_sample, cells), 200))
        if not rows:
            raise ValueError("there is a header but no samples.")
        if not re.match(r"\d\d?:", self._cells(rows[0], ["time"])[0]):
            header.columns.pop("date", None)  # only a bare time of day needs it
        self.clock = Clock([self._time_of(row) for row in rows], timezone, dayfirst)

        types = dict.fromkeys(header.columns, pa.string()) | dict.fromkeys("xyz", pa.float64())
        if self.clock.is_plain and "date" not in types:
            types["time"] = pa.timestamp("ns")
        roles = {position: role for role, position in header.columns.items()}
        # Some programs end each row, but not the header, with a separator.
        width = len(header.names) + (rows[0][len(header.names) :] == [""])
        names = [roles.get(position, str(position)) for position in range(width)]
        decimal_comma = any("," in "".join(self._cells(row, "xyz")) for row in rows)
        self.options = {
            "read_options": pa.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=2 * _BLOCK_BYTES
            ),
            # Empty lines stay as rows, so that a row's position gives its line number.
            "parse_options": pa.csv.ParseOptions(
                delimiter=header.separator, ignore_empty_lines=False
            ),
            "convert_options": pa.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                decimal_point="," if decimal_comma else ".",
            ),
        }
        account.columns = {role: header.names[i] for role, i in header.columns.items()}
        account.ignored_columns = [n for i, n in enumerate(header.names) if n and i not in roles]
        account.clock = self.clock.kind

    def parse(self, block: memoryview) -> Samples | None:
        try:
            table = pa.csv.read_csv(pa.py_buffer(block), **self.options).combine_chunks()
            count = table.num_rows
            table, rows = self._without_empty_rows(table)
            parsed = self._convert(table) if len(rows) else None
        except pa.ArrowInvalid:
            lines = bytes(block).splitlines()
            count = len(lines)
            table, rows = self._tidy(lines)
            parsed = self._convert_or_blame(table, rows) if len(rows) else None
        first_line, self.line = self.line, self.line + count
        self.account.empty_rows += count - len(rows)
        if not parsed:
            return None
        time, offset, xyz = parsed
        last = self.clock.last
        time, offset = self.clock.place(time, offset)
        samples = Samples(time, xyz, self._encode(table), list(self.codes), offset)
        require_order(time, last, lambda i: f"line {first_line + rows[i]} ({samples.local(i)})")
        self._note(samples)
        return samples

    def _without_empty_rows(self, table: pa.Table) -> tuple[pa.Table, range | np.ndarray]:
        if not table["x"].null_count:
            return table, range(table.num_rows)
        time = table["time"]
        filled = pc.is_valid(time) if time.type != pa.string() else pc.not_equal(time, "")
        for axis in "xyz":
            filled = pc.or_(filled, pc.is_valid(table[axis]))
        return table.filter(filled), np.flatnonzero(filled.to_numpy())

    def _convert(self, table: pa.Table) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        time = table["time"].chunk(0)
        if time.null_count:
            raise pa.ArrowInvalid("a row has no time")
        if "date" in table.column_names:
            time = pc.binary_join_element_wise(table["date"].chunk(0), time, " ")
        axes = [table[axis].chunk(0).cast(pa.float64()).to_numpy(False) for axis in "xyz"]
        with np.errstate(over="ignore"):  # too large for float32 is as good as infinite
            xyz = np.array(axes, np.float32)
        return *self.clock.parse(time), xyz

    def _tidy(self, lines: list[bytes]) -> tuple[pa.Table, np.ndarray]:
        """The slow way, for a block with padded cells, uneven rows or something unreadable."""
        columns = self.header.columns
        needed = max(position for role, position in columns.items() if role != "annotation")
        kept, rows = [], []
        for i, line in enumerate(lines):
            try:
                row = split_line(line.decode("utf-8"), self.header.separator)
            except UnicodeDecodeError:
                raise ValueError(
                    f"line {self.line + i} is not UTF-8 text: save the file as CSV UTF-8."
                ) from None
            if not self._is_sample(row):
                continue
            if len(row) <= needed or "".join(row[len(self.header.names) :]).strip():
                cause = "the file may be truncated" if len(row) <= needed else "quote any text"
                raise ValueError(
                    f"line {self.line + i} has {len(row)} values where the header has "
                    f"{len(self.header.names)} ({line.decode('utf-8')[:80]!r}): {cause}."
                )
            kept.append(self._cells(row, columns))
            rows.append(i)
        cells = {role: [row[i] for row in kept] for i, role in enumerate(columns)}
        for axis in "xyz":
            cells[axis] = [
                "nan" if cell in _NO_VALUE else cell.replace(",", ".").replace("\u2212", "-")
                for cell in cells[axis]
            ]
        arrays = {role: pa.array(values, pa.string()) for role, values in cells.items()}
        return pa.table(arrays), np.array(rows)

    def _convert_or_blame(
        self, table: pa.Table, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        with suppress(pa.ArrowInvalid):
            return self._convert(table)
        row = _first_failure(table, self._convert)
        cells = ", ".join(repr(table[role][row].as_py()) for role in ("time", *"xyz"))
        raise ValueError(
            f"line {self.line + rows[row]} should hold a time, written like the others, and three "
            f"numbers, but holds {cells}. Correct or remove it."
        )

    def _is_sample(self, row: list[str]) -> bool:
        """False for an empty row, a comment, a row of units, or the header again."""
        return any(map(_NUMERIC.match, self._cells(row, ("time", *"xyz"))))

    def _cells(self, row: list[str], roles: Iterable[str]) -> list[str]:
        positions = (self.header.columns[role] for role in roles)
        return [row[i].strip() if i < len(row) else "" for i in positions]

    def _time_of(self, row: list[str]) -> str:
        return " ".join(self._cells(row, [r for r in ("date", "time") if r in self.header.columns]))

    def _encode(self, table: pa.Table) -> np.ndarray:
        if "annotation" not in table.column_names:
            return np.full(table.num_rows, MISSING, np.int32)
        # Annotations come in long runs, so only the first of each run is looked up.
        column = table["annotation"].chunk(0)
        if column[1:].equals(column[:-1]):
            return np.full(len(column), self._code(column[0].as_py()), np.int32)
        runs = pc.run_end_encode(column)
        distinct = runs.values.dictionary_encode()
        codes = np.array([self._code(name) for name in distinct.dictionary.to_pylist()], np.int32)
        lengths = np.diff(runs.run_ends.to_numpy(), prepend=0)
        return np.repeat(codes[distinct.indices.to_numpy()], lengths)

    def _code(self, annotation: str) -> int:
        name = annotation.strip()
        if len(name) > 1000 or len(self.codes) > _MOST_ANNOTATIONS:
            raise ValueError(
                f"{name[:60]!r} is too long for an annotation, or there are over "
                f"{_MOST_ANNOTATIONS:,}. Look for an unclosed quotation mark, or rename the column."
            )
        return MISSING if name in _NO_VALUE else self.codes.setdefault(name, len(self.codes))

    def _note(self, samples: Samples) -> None:
        account = self.account
        account.rows += len(samples)
        account.start, account.end = account.start or samples.local(0), samples.local(-1)
        if samples.offset is not None:
            self.offsets |= dict.fromkeys(pd.unique(samples.offset).tolist())
            shown = " then ".join(str(fixed_zone(timedelta(seconds=s))) for s in self.offsets)
            account.zone = f"{self.clock.zone} ({shown})" if self.clock.zone else shown


def _first_failure(table: pa.Table, convert: Callable[[pa.Table], object]) -> int:
    """The first row that `convert` rejects, by halving."""
    good, bad = 0, table.num_rows
    while bad - good > 1:
        middle = (good + bad) // 2
        try:
            convert(table.slice(good, middle - good))
            good = middle
        except pa.ArrowInvalid:
            bad = middle
    return good
