"""A dataset's windows, and the table of their features."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from wristdata.samples import Account

People = str | Iterable[str] | None


@dataclass(eq=False, repr=False)
class Windows:
    """All recorded windows, by person and then by time."""

    X: np.ndarray  # (n, samples, 3) float32 in g, memory-mapped and read-only
    Y: np.ndarray  # (n,) object: the commonest raw annotation, or None
    T: np.ndarray  # (n,) datetime64: when each window starts
    pid: np.ndarray  # (n,) str
    sample_rate: float
    accounts: dict[str, Account] = field(default_factory=dict)  # for each person

    def __len__(self) -> int:
        return len(self.T)

    def __repr__(self) -> str:
        return f"Windows(X: {self.X.shape}, {len(self.accounts)} people, {self.sample_rate:g} Hz)"


@dataclass(eq=False, repr=False)
class FeatureTable:
    """A row for every recorded window, annotated or not, by person and then by time."""

    X: np.ndarray  # (n, features) float32
    names: list[str]  # of the columns of X
    y: np.ndarray  # (n,) object: the label, or None where the window is unannotated
    T: np.ndarray  # (n,) datetime64: when each window starts
    pid: np.ndarray  # (n,) str
    trace: np.ndarray  # (n,) float32: movement, as the standard deviation of the magnitude in g
    labels: list[str]  # those that occur, sorted; a subset keeps its parent's
    sample_rate: float
    caveat: str = ""  # to be shown beside any score
    features: str = "basic"
    scheme: str = ""
    winsec: float = 30
    accounts: dict[str, Account] = field(default_factory=dict)  # for each person

    @property
    def annotated(self) -> np.ndarray:
        """(n,) bool: which windows have a label."""
        return pd.notna(self.y)

    @property
    def people(self) -> list[str]:
        return np.unique(self.pid).tolist()

    def subset(self, people: People) -> "FeatureTable":
        """The rows of some people, in this table's order."""
        chosen = choose_people(people, sorted({*self.people, *self.accounts}))
        rows = np.isin(self.pid, chosen)
        columns = {name: getattr(self, name)[rows] for name in ("X", "y", "T", "pid", "trace")}
        accounts = {pid: self.accounts[pid] for pid in chosen if pid in self.accounts}
        return replace(self, **columns, accounts=accounts)

    def __len__(self) -> int:
        return len(self.T)

    def __repr__(self) -> str:
        return (
            f"FeatureTable({len(self):,} windows, {self.annotated.sum():,} annotated, "
            f"{len(self.names)} features, {len(self.people)} people)"
        )


def choose_people(wanted: People, known: list[str]) -> list[str]:
    """Some of `known`, in its order: None for all, ids, or text such as "P001,P005-P009"."""
    if wanted is None:
        return list(known)
    position = {pid.upper(): i for i, pid in enumerate(known)}
    chosen: set[str] = set()
    for item in wanted.split(",") if isinstance(wanted, str) else wanted:
        if not (name := str(item).strip().upper()):
            continue
        ends = [name] if name in position else [end.strip() for end in name.split("-", 1)]
        found = [position[end] for end in ends if end in position]
        if len(found) < len(ends):
            raise ValueError(
                f"There is no person {str(item).strip()!r}: "
                f"the {len(known)} people run from {known[0]} to {known[-1]}."
            )
        chosen.update(known[min(found) : max(found) + 1])
    if not chosen:
        raise ValueError("No people were chosen.")
    return [pid for pid in known if pid in chosen]
