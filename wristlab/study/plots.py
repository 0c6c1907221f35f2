"""Pictures of scores."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wristlab.study.scores import confusion_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_confusion(y_true: ArrayLike, y_pred: ArrayLike, labels: Sequence | None = None) -> Figure:
    """The confusion matrix, as percentages of each true label's windows."""
    import matplotlib.pyplot as plt  # slow to import, and the command line never draws

    table = 100 * confusion_table(y_true, y_pred, labels, normalize=True)
    side = 2.8 + 0.28 * len(table)
    fig, ax = plt.subplots(figsize=(side + 1, side), layout="constrained")
    image = ax.imshow(table, cmap="Blues", vmin=0, vmax=100)
    for (row, column), percent in np.ndenumerate(table):
        if percent >= 0.5:
            colour = "white" if percent > 55 else "black"
            ax.text(column, row, f"{percent:.0f}", ha="center", va="center", color=colour, size=9)
    ticks = {"ticks": range(len(table)), "labels": table.index, "parse_math": False}
    ax.set_xticks(**ticks, rotation=45, ha="right", rotation_mode="anchor")
    ax.set_yticks(**ticks)
    ax.set(xlabel="predicted activity", ylabel="true activity")
    fig.colorbar(image, label="% of the true activity's windows", shrink=0.8)
    return fig


def plot_scores(scores: pd.DataFrame) -> Figure:
    """Each method's macro-F1 and its interval, from a `score_table`."""
    import matplotlib.pyplot as plt

    fig, ax = plt.subplots(figsize=(7, 0.9 + 0.32 * len(scores)), layout="constrained")
    ax.hlines(scores.index, scores["macro_f1_low"], scores["macro_f1_high"], color="C0")
    ax.plot(scores["macro_f1"], scores.index, "o", color="C0")
    ax.set(xlabel="macro-F1, with its 95% interval over people", ylabel="method")
    ax.set_ylim(len(scores) - 0.5, -0.5)
    ax.grid(axis="x", alpha=0.3)
    return fig
