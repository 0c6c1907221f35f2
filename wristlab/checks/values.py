"""Arguments and results as JSON, so that nothing an answer returns is ever unpickled."""

import datetime
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

MAX_RESULT_SIZE = 2_000_000


class Table(list):
    """A Series or DataFrame: the list of its rows, or `mapping` where a dict is expected."""

    mapping: dict[str, Any]


class Opaque(str):
    """The type's name for a result that is not data, such as a generator."""


def encode_result(value: Any) -> Any:
    """Reduce a result to JSON. Arrays, tuples and lists all become lists."""
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, np.datetime64 | datetime.date):
        return None if pd.isna(value) else pd.Timestamp(value).isoformat()
    if isinstance(value, np.timedelta64 | datetime.timedelta):
        return None if pd.isna(value) else pd.Timedelta(value).total_seconds()
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, Mapping):
        return {"mapping": {str(encode_result(k)): encode_result(v) for k, v in value.items()}}
    if isinstance(value, pd.Series | pd.DataFrame):
        return encode_result(dict(value.items())) | {"rows": encode_result(value.to_numpy())}
    if isinstance(value, np.ndarray | pd.Index | pd.api.extensions.ExtensionArray):
        array = np.asarray(value)
        if array.size > MAX_RESULT_SIZE:
            return {"opaque": f"array of {array.size:,} values"}
        if array.dtype.kind in "biufU" and array.dtype != np.longdouble:
            return array.tolist()
        return encode_result(list(array) if array.ndim else array[()])
    if isinstance(value, list | tuple | range):
        return [encode_result(item) for item in value]
    return {"opaque": type(value).__name__}


def decode_result(data: Any) -> Any:
    if isinstance(data, list):
        return [decode_result(item) for item in data]
    if not isinstance(data, dict):
        return data
    if "opaque" in data:
        return Opaque(data["opaque"])
    mapping = {key: decode_result(item) for key, item in data["mapping"].items()}
    if "rows" not in data:
        return mapping
    table = Table(decode_result(data["rows"]))
    table.mapping = mapping
    return table


def encode_argument(value: Any) -> Any:
    """Write an example's argument as JSON, keeping its type."""
    if isinstance(value, np.ndarray):
        flat = value.ravel().astype(np.int64) if value.dtype.kind in "Mm" else value.ravel()
        return {"array": flat.tolist(), "dtype": str(value.dtype), "shape": value.shape}
    if isinstance(value, pd.DataFrame):
        return {"frame": {name: encode_argument(value[name].to_numpy()) for name in value}}
    if isinstance(value, dict):
        return {"dict": [[encode_argument(k), encode_argument(v)] for k, v in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": encode_argument(list(value))}
    if isinstance(value, list):
        return [encode_argument(item) for item in value]
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise ValueError(f"An example cannot hold a {type(value).__name__}: see docs/exercises.md.")


def decode_argument(data: Any) -> Any:
    if isinstance(data, list):
        return [decode_argument(item) for item in data]
    if not isinstance(data, dict):
        return data
    if "array" in data:
        return np.array(data["array"], dtype=data["dtype"]).reshape(data["shape"])
    if "frame" in data:
        return pd.DataFrame({name: decode_argument(c) for name, c in data["frame"].items()})
    if "dict" in data:
        return {decode_argument(k): decode_argument(v) for k, v in data["dict"]}
    return tuple(decode_argument(data["tuple"]))


def describe(value: Any, indent: int = 0) -> str:
    """A short picture of an argument or result, with later lines indented by `indent`."""
    if isinstance(value, dict):
        rows = [f"{k!r}: {describe(v, len(repr(k)) + 2)}" for k, v in value.items()]
        short = sum(map(len, rows)) < 70 and not any("\n" in row for row in rows)
        text = "{" + (", " if short else ",\n").join(rows).replace("\n", "\n ") + "}"
    elif isinstance(value, list | tuple | np.ndarray):
        text = _describe_sequence(value)
    elif isinstance(value, float):
        text = f"{value:.6g}"
    else:
        text = f"<{value}>" if isinstance(value, Opaque) else repr(value)
    return text[:1500].replace("\n", "\n" + " " * indent)


def _describe_sequence(value: Any) -> str:
    array = value if isinstance(value, np.ndarray) else np.array(value, dtype=object)
    text = np.array2string(
        array,
        separator=", ",
        threshold=60,
        edgeitems=2,
        max_line_width=76,
        formatter={"object": describe, "float_kind": lambda x: describe(float(x))},
    ).replace("\n\n", "\n")
    return f"{text}  (shape {array.shape})" if array.size > 60 or array.ndim > 2 else text
