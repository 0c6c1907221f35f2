"""Drawings whose code would only distract from a lesson."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

BLUE, ORANGE = "#0072B2", "#D55E00"


def draw_matrix(
    ax: Axes, shares: ArrayLike, labels: Sequence[str], *, rows: str, columns: str, title: str = ""
) -> None:
    """Draw (k, k) numbers between 0 and 1; `rows` and `columns` say what the axes mean."""
    values, k = np.asarray(shares, dtype=float), len(labels)
    ax.imshow(values, cmap="Blues", vmin=0, vmax=1)
    size = 9 if k <= 8 else 7
    ax.set_xticks(range(k), labels, rotation=45, ha="right", rotation_mode="anchor", size=size)
    ax.set_yticks(range(k), labels, size=size)
    ax.set(ylabel=rows, xlabel=columns, title=title)
    if k <= 8:
        for (row, column), value in np.ndenumerate(values):
            colour = "white" if value > 0.6 else "black"
            ax.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour, size=size)


def draw_two_states(states: Sequence[str], transition: np.ndarray, emission: np.ndarray) -> Figure:
    """Two hidden states above the two things that can be observed, joined by their arrows."""
    figure, ax = plt.subplots(figsize=(7, 3.4))

    def arrow(start: tuple, end: tuple, colour: str, bend: float, gap: float) -> None:
        style = {"arrowstyle": "-|>", "color": colour, "shrinkA": gap, "shrinkB": gap}
        ax.annotate("", end, start, arrowprops=style | {"connectionstyle": f"arc3,rad={bend}"})

    def number(x: float, y: float, value: float, colour: str) -> None:
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        ax.text(x, y, f"{value:g}", color=colour, ha="center", va="center", bbox=box)

    for i, name in enumerate(states):
        other, outward = 1 - i, 2 * i - 1
        ax.scatter(i, 1, s=2400, facecolor="white", edgecolor=BLUE, linewidth=2)
        ax.text(i, 1, name, ha="center", va="center", size=12)
        box = {"facecolor": "white", "edgecolor": ORANGE, "pad": 6}
        ax.text(i, 0, f'says "{name}"', ha="center", va="center", bbox=box)
        arrow((i, 1), (other, 1), BLUE, -0.2, 27)
        number(0.5, 1 - 0.16 * outward, transition[i, other], BLUE)
        arrow((i + 0.12 * outward, 1.1), (i + 0.12 * outward, 0.9), BLUE, -1.6 * outward, 2)
        number(i + 0.32 * outward, 1, transition[i, i], BLUE)
        for j in range(2):
            arrow((i, 1), (j, 0), ORANGE, 0, 27)
            number(i + 0.62 * (j - i), 0.38, emission[i, j], ORANGE)
    ax.text(-0.95, 1, "hidden state\nand transitions", color=BLUE, va="center")
    ax.text(-0.95, 0.1, "observation\nand emissions", color=ORANGE, va="center")
    ax.set(xlim=(-0.95, 1.45), ylim=(-0.15, 1.3))
    ax.axis("off")
    return figure


def draw_trellis(
    scores: np.ndarray, stories: list[list[np.ndarray]], states: Sequence[str], said: Sequence[str]
) -> Figure:
    """Draw each node's score (n, k) and the best story `stories[t][j]` that ends in it."""
    n, k = scores.shape
    figure, ax = plt.subplots(figsize=(9, 3))
    for t in range(1, n):
        for j in range(k):
            for i in range(k):
                kept = stories[t][j][-2] == i
                ax.plot([t - 1, t], [i, j], "-" if kept else ":", color="k" if kept else "0.6")
    winner = stories[-1][int(scores[-1].argmax())]
    ax.plot(range(n), winner, color=ORANGE, linewidth=6, alpha=0.6)
    for (t, j), score in np.ndenumerate(scores):
        box = {"boxstyle": "round,pad=0.5", "facecolor": "white", "edgecolor": BLUE}
        ax.text(t, j, f"{score:.2f}", ha="center", va="center", bbox=box)
    ax.set_xticks(range(n), [f'{t}: "{word}"' for t, word in enumerate(said)])
    ax.set_yticks(range(k), states)
    ax.set(xlabel="window, and what the classifier said", ylabel="hidden state")
    ax.set(xlim=(-0.4, n - 0.6), ylim=(k - 0.6, -0.4))
    return figure
