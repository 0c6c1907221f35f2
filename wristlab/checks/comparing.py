"""Say how a result differs from the expected one: first its type, then its shape, then values."""

import math
from typing import Any

import numpy as np

from wristlab.checks.values import Opaque, Table, describe


def difference(expected: Any, actual: Any, tolerance: float) -> str | None:
    """One sentence on the first difference between two decoded results, or None if they agree."""
    if actual is None and expected is not None:
        return "Your function returned None. Does it end with a `return` statement?"
    found = _first_difference(expected, actual, tolerance, "result")
    return found and (_pattern(expected, actual, tolerance) or found)


def _kind(value: Any) -> str:
    if isinstance(value, Opaque):
        return f"a {value}"
    if isinstance(value, dict):
        return "a dict"
    if isinstance(value, list):
        return "an array, list or tuple"
    return "a single value"


def _first_difference(expected: Any, actual: Any, tolerance: float, path: str) -> str | None:
    if isinstance(expected, dict) and isinstance(actual, Table):
        actual = actual.mapping
    if _kind(expected) != _kind(actual):
        return f"`{path}` should be {_kind(expected)}, but it is {_kind(actual)}."
    if isinstance(expected, dict):
        if expected.keys() != actual.keys():
            return f"`{path}` should have the keys {sorted(expected)}, not {sorted(actual)[:20]}."
        parts = ((repr(key), expected[key], actual[key]) for key in expected)
    elif isinstance(expected, list):
        if len(expected) != len(actual):
            return f"`{path}` should have length {len(expected)}, not {len(actual)}."
        parts = ((str(i), *pair) for i, pair in enumerate(zip(expected, actual)))
    elif _same_scalar(expected, actual, tolerance):
        return None
    else:
        return f"`{path}` should be {describe(expected)}, but it is {describe(actual)}."
    for key, wanted, got in parts:
        if found := _first_difference(wanted, got, tolerance, f"{path}[{key}]"):
            return found
    return None


def _same_scalar(expected: Any, actual: Any, tolerance: float) -> bool:
    if expected is None or expected != expected:
        return actual is None or actual != actual
    if isinstance(expected, float) and isinstance(actual, int | float):
        return math.isclose(expected, actual, rel_tol=tolerance, abs_tol=tolerance)
    if isinstance(expected, int) and isinstance(actual, float):
        return abs(expected - actual) <= tolerance
    return bool(expected == actual)


def _pattern(expected: Any, actual: Any, tolerance: float) -> str | None:
    """Recognise slips that any exercise with a numeric result invites."""
    try:
        wanted, got = np.array(expected, dtype=float), np.array(actual, dtype=float)
    except (TypeError, ValueError):
        return None
    transposed = wanted.ndim == 2 and got.T.shape == wanted.shape
    if transposed and np.allclose(got.T, wanted, tolerance, tolerance):
        return "The values are right, but rows and columns are swapped."
    if got.shape != wanted.shape:
        advice = " Check each `axis=`." if max(got.ndim, wanted.ndim) > 1 else ""
        return f"The result should have shape {wanted.shape}, not {got.shape}.{advice}"
    if np.isnan(got).any() and not np.isnan(wanted).any():
        return "Your result holds NaN. Look for 0 / 0, the mean of nothing, or `inf - inf`."
    usable = np.isfinite(wanted) & (wanted != 0)
    ratios = got[usable] / wanted[usable]
    if np.unique(wanted[usable]).size > 1 and np.allclose(ratios, ratios[0]):
        factor = ratios[0]
        if np.isfinite(factor) and not np.isclose(factor, [0, 1]).any():
            return f"Every value is {factor:.4g} times what it should be. Check units and divisors."
    return None
