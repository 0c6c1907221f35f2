"""Annotations, the dictionary that maps them to labels, and the vote within each window."""

import csv
import io
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wristdata.header import SEPARATORS, split_line
from wristdata.samples import MISSING
from wristdata.sources import Source

SCHEME_PREFIX = "label:"


@dataclass
class Votes:
    """How many samples of each window carry each annotation, so that any scheme can be applied."""

    counts: (
        np.ndarray
    )  # (m, 3) int32 rows of window, annotation code, samples; every window has one
    annotations: list[str]

    def winners(self, labels: Mapping[str, str | None] | None = None) -> np.ndarray:
        """Each window's commonest annotation, or its commonest label under `labels`: (n,) object.

        Annotations are mapped first, so two ways of sitting vote together. Having no annotation
        counts as a candidate, and gives None. Ties go to the first name in alphabetical order.
        """
        window, code, samples = self.counts.T.astype(np.int64)
        mapped: list[str | None] = list(self.annotations)
        if labels is not None:
            used = [self.annotations[i] for i in np.unique(code[code != MISSING])]
            if unknown := [name for name in used if name not in labels]:
                raise ValueError(f"the annotation {unknown[0]!r} is not in the label dictionary.")
            mapped = [labels.get(name) for name in self.annotations]
        candidates = [*sorted({name for name in mapped if not pd.isna(name)}, key=str), None]
        rank = {name: i for i, name in enumerate(candidates)}
        ranks = np.array([rank.get(name, rank[None]) for name in [*mapped, None]])  # MISSING is -1
        pairs, pair = np.unique(window * len(rank) + ranks[code], return_inverse=True)
        window, candidate = np.divmod(pairs, len(rank))
        order = np.lexsort((-np.bincount(pair, samples), window))
        best = order[np.diff(window[order], prepend=-1) > 0]
        return np.array(candidates, dtype=object)[candidate[best]]

    @staticmethod
    def join(parts: "list[Votes]") -> "Votes":
        """The votes of consecutive blocks of one recording."""
        counts, windows = [np.empty((0, 3), np.int32)], 0
        for part in parts:
            counts.append(part.counts + np.array([windows, 0, 0], np.int32))
            windows += int(part.counts[:, 0].max(initial=-1)) + 1
        return Votes(np.concatenate(counts), parts[-1].annotations if parts else [])


def count_votes(codes: np.ndarray, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """`Votes.counts` for the windows `codes[first[i]:stop[i]]`, which are in order."""
    changes = np.flatnonzero(codes[1:] != codes[:-1]) + 1
    edges = np.unique(np.concatenate([first, stop, changes]))
    starts, lengths = edges[:-1], np.diff(edges)
    window = np.searchsorted(first, starts, side="right") - 1
    inside = (window >= 0) & (starts < stop[window])
    return np.column_stack([window, codes[starts], lengths])[inside].astype(np.int32)


def loosely(name: str) -> str:
    """A name without what typing changes: letter case, spaces and a closing full stop."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def read_dictionary(source: Source) -> pd.DataFrame:
    """The label dictionary, indexed by annotation, with a column `label:<scheme>` for each."""
    text = "\n".join(source.read_text().splitlines())
    for skipped, line in enumerate(text.split("\n")):
        for separator in SEPARATORS:
            names = [name.strip() for name in split_line(line, separator)]
            schemes = {
                position: SCHEME_PREFIX + name[len(SCHEME_PREFIX) :].strip()
                for position, name in enumerate(names)
                if name.lower().startswith(SCHEME_PREFIX)
            }
            if schemes and "annotation" in (lowered := [name.lower() for name in names]):
                body = io.StringIO(text.split("\n", skipped + 1)[-1])
                rows = csv.reader(body, delimiter=separator, skipinitialspace=True)
                columns = {lowered.index("annotation"): "annotation", **schemes}
                return _dictionary_from(list(rows), columns, source)
    raise ValueError(f"{source} needs a header such as annotation,{SCHEME_PREFIX}MyScheme.")


def _dictionary_from(
    rows: list[list[str]], columns: dict[int, str], source: Source
) -> pd.DataFrame:
    cells = [[row[i].strip() or None if i < len(row) else None for i in columns] for row in rows]
    table = pd.DataFrame(cells, columns=list(columns.values()), dtype="str")
    for scheme in table.columns[1:]:  # "Sleep" in one row must not become a class beside "sleep"
        spellings = table[scheme].value_counts().index
        usual = {loosely(label): label for label in spellings[::-1]}
        table[scheme] = table[scheme].map({label: usual[loosely(label)] for label in spellings})
    table = table.dropna(subset="annotation").drop_duplicates().set_index("annotation")
    if table.index.has_duplicates:
        twice = table.index[table.index.duplicated()][0]
        raise ValueError(
            f"{source} lists the annotation {twice!r} twice with different labels. Keep one row."
        )
    return table
