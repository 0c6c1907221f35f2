"""Short sequences of labels, drawn a box to a window."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

import utils

_LETTERS = {"s": "sit-stand", "w": "walking", "v": "vehicle", "b": "bicycling"}


def spell(letters: str) -> np.ndarray:
    """Labels (n,) from their initials: s(it-stand), w(alking), v(ehicle) and b(icycling)."""
    return np.array([_LETTERS[letter] for letter in letters], dtype=object)


def draw_strips(rows: Mapping[str, Sequence[str]], title: str = "") -> Figure:
    """One strip for each named sequence of labels."""
    colours = utils.label_colours(np.concatenate(list(rows.values())))
    figure, ax = plt.subplots(figsize=(9, 1.1 + 0.4 * len(rows)), layout="constrained")
    for row, labels in enumerate(rows.values()):
        fill = [colours[label] for label in labels]
        ax.barh(row, 1, left=np.arange(len(labels)) - 0.5, color=fill, edgecolor="white")
    ax.set_yticks(range(len(rows)), list(rows))
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="window (30 s each)", title=title, ylim=(len(rows) - 0.5, -0.5))
    ax.set_xlim(-0.5, max(map(len, rows.values())) - 0.5)
    patches = [Patch(color=colour, label=label) for label, colour in colours.items()]
    figure.legend(handles=patches, loc="outside right center", frameon=False)
    return figure
