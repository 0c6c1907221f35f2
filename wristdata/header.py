"""Find the header of a recording, its separator, and which column is which."""

import csv
import re
from dataclasses import dataclass

SEPARATORS = ",;\t|"
_TITLE_LINES = 200  # some devices write a hundred lines about themselves first

_ACCELERATION = "(?:acc(?:el(?:eration|erometer)?)?|axis|raw|a)*"
# Each role's patterns, best first, for a name reduced to its lower-case letters and digits.
_ROLES = {
    "time": [
        "time(?:stamp)?|datetime",
        "(?:time(?:stamp)?|datetime|unix|epoch|utc|local|iso|elapsed|sec(?:ond)?s?|[mun]?s|t)+",
        "date|unnamed0|index",
    ],
    **{axis: [f"{_ACCELERATION}{axis}{_ACCELERATION}(?:g|mg|ms2)?"] for axis in "xyz"},
    "annotation": ["annotations?", "label|activity"],
    "date": ["date|day"],
}


@dataclass
class Header:
    lines: int  # how many lines come before the first sample
    separator: str
    names: list[str]
    columns: dict[str, int]  # time, x, y, z and perhaps annotation and date -> position


def find_header(lines: list[str]) -> Header:
    """The first line that names the time, x, y and z, under any of the separators."""
    if "\0" in "".join(lines[:2]):
        raise ValueError("this is not UTF-8 text: export or save the recording as CSV UTF-8.")
    candidates = []
    for number, line in enumerate(lines[:_TITLE_LINES], start=1):
        for separator in SEPARATORS:
            names = [name.strip() for name in split_line(line, separator)]
            header = Header(number, separator, names, _roles(names))
            if {"time", *"xyz"} <= header.columns.keys():
                return header
            candidates.append(header)
    if not any(line.strip() for line in lines):
        raise ValueError("the file is empty.")
    best = max(candidates, key=lambda header: len(header.columns))
    if not best.columns:
        raise ValueError(
            f"no header found; the file begins {lines[0][:60]!r}. "
            "A recording is CSV text with a line of column names such as time,x,y,z."
        )
    lacking = " or ".join(role for role in ("time", *"xyz") if role not in best.columns)
    raise ValueError(f"no {lacking} column among {', '.join(map(repr, best.names))}.")


def split_line(line: str, separator: str) -> list[str]:
    line = line[: csv.field_size_limit()]
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _roles(names: list[str]) -> dict[str, int]:
    plain = [re.sub(r"\(.*\)|\[.*\]|[^a-z0-9]", "", name.lower()) for name in names]
    if len(plain) > 1 and not plain[0]:
        plain[0] = "index"  # as pandas writes an index that has no name
    columns: dict[str, int] = {}
    for role, patterns in _ROLES.items():
        for pattern in patterns:
            found = [
                position
                for position, name in enumerate(plain)
                if len(name) < 30 and re.fullmatch(pattern, name)
                if position not in columns.values()
            ]
            if len(found) > 1 and role in "xyz" and "time" in columns:
                both = " and ".join(repr(names[position]) for position in found)
                raise ValueError(f"{both} could each be the {role} axis. Remove or rename one.")
            if found:
                columns[role] = found[0]
                break
    return columns
