"""Pictures of what a classifier has learned."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

import utils


def _name_the_colours(figure: Figure, colours: Mapping[str, str]) -> None:
    patches = [Patch(color=colour) for colour in colours.values()]
    size = 10 if len(colours) <= 10 else 8
    figure.legend(patches, list(colours), loc="outside right center", fontsize=size)


def draw_regions(model: Any, X: np.ndarray, y: np.ndarray, names: Sequence[str]) -> Figure:
    """Windows X (n, 2) coloured by y (n,), beside the fitted model's answer at every point.

    The second feature is an amount of movement, and gets a logarithmic axis.
    """
    colours = utils.label_colours(y)
    floor = max(X[:, 1].min(), 1e-4)
    across = np.linspace(X[:, 0].min(), X[:, 0].max(), 160)
    up = np.geomspace(floor, X[:, 1].max(), 120)
    points = np.stack(np.meshgrid(across, up), axis=-1)
    winners = model.predict_proba(points.reshape(-1, 2)).argmax(axis=1)
    palette = np.array([to_rgb(colours[label]) for label in model.classes_])

    figure, (left, right) = plt.subplots(1, 2, figsize=(9.5, 3.8), sharex=True, sharey=True)
    dots = [colours[label] for label in y]
    left.scatter(X[:, 0], X[:, 1].clip(floor), c=dots, s=6, linewidths=0)
    right.pcolormesh(across, up, palette[winners].reshape(len(up), len(across), 3))
    left.set(title="The training windows", yscale="log", ylabel=f"{names[1]} (g)")
    right.set(title="What the model would answer")
    for ax in (left, right):
        ax.set_xlabel(f"{names[0]} (g)")
    left.yaxis.set_major_formatter("{x:g}")
    _name_the_colours(figure, colours)
    return figure


def draw_by_activity(values: pd.DataFrame, ylabel: str) -> Figure:
    """A cluster of bars for each activity (row), and a bar in it for each method (column)."""
    figure, ax = plt.subplots(figsize=(9, 3.4))
    values.plot.bar(ax=ax, width=0.8, legend=False, xlabel="activity", ylabel=ylabel)
    ax.tick_params(axis="x", rotation=0 if len(values) <= 8 else 90)
    figure.legend(loc="outside upper center", ncols=values.shape[1])
    return figure


def draw_softmax(model: Any, values: np.ndarray, xlabel: str) -> Figure:
    """The scores and probabilities that a model of one feature gives to its `values` (n,)."""
    colours = utils.label_colours(model.classes_)
    proba = model.predict_proba(values[:, None])
    scores = model.decision_function(values[:, None])
    if scores.ndim == 1:  # of two classes, scikit-learn scores only the second
        scores = np.column_stack([np.zeros_like(scores), scores])

    figure, (left, right) = plt.subplots(1, 2, figsize=(9.5, 3.6))
    for column, label in enumerate(model.classes_):
        left.plot(values, scores[:, column], color=colours[label], linewidth=2)
        right.plot(values, proba[:, column], color=colours[label], linewidth=2)
    left.set(title="Before softmax", xlabel=xlabel, ylabel="score")
    top = scores.max(axis=1)
    left.set_ylim(top.min() - 8, top.max() + 1)  # far below the leader, a line no longer matters
    right.set(title="After softmax", xlabel=xlabel, ylabel="probability")
    _name_the_colours(figure, colours)
    return figure
