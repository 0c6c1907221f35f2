"""Drawings of the raw signal, of labelled days and of features."""

import math
from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from utils import MISSING_COLOUR, label_colours
from wristdata import FeatureTable


def typical_rows(table: FeatureTable) -> dict[str, int]:
    """For each label, the row of the window with the median amount of movement."""
    by_movement = np.argsort(table.trace, kind="stable")
    rows = {label: by_movement[table.y[by_movement] == label] for label in table.labels}
    return {label: int(found[len(found) // 2]) for label, found in rows.items()}


def steady_walk(X: np.ndarray, table: FeatureTable) -> np.ndarray:
    """A (samples, 3) window of walking whose steps are much alike, with no stop or stumble.

    `X` (n, samples, 3) has the rows of `table`. If no label names walking, any window may serve.
    """
    walking = [label for label in table.labels if "walk" in label.lower()]
    rows = np.flatnonzero(np.isin(table.y, walking or table.labels))
    windows = np.array(X[rows[:: 1 + len(rows) // 200]], dtype=float)
    wave = np.linalg.norm(windows, axis=2)
    wave -= wave.mean(axis=1, keepdims=True)
    step_lags = range(round(0.45 * table.sample_rate), round(0.65 * table.sample_rate))
    likeness = np.max([np.vecdot(wave[:, lag:], wave[:, :-lag]) for lag in step_lags], axis=0)
    return windows[np.argmax(likeness / (np.vecdot(wave, wave) + 1e-9))]


def draw_signals(signals: Mapping[str, ArrayLike], sample_rate: float, columns: int = 2) -> Figure:
    """One panel for each titled (samples, 3) array in g, all on one scale, with its magnitude."""
    rows = math.ceil(len(signals) / columns)
    size = (10, 1.1 + 1.8 * rows)
    figure, axs = plt.subplots(rows, columns, sharex=True, sharey=True, squeeze=False, figsize=size)
    for ax, (title, signal) in zip(axs.flat, signals.items()):
        samples = np.asarray(signal)
        seconds = np.arange(len(samples)) / sample_rate
        ax.plot(seconds, samples, linewidth=0.9, label=["x", "y", "z"])
        ax.plot(seconds, np.linalg.norm(samples, axis=1), "k", linewidth=1.1, label="magnitude")
        ax.set_title(title, size=11)
    for ax in axs.flat[len(signals) :]:
        ax.set_visible(False)
    figure.supxlabel("seconds", size=10)
    figure.supylabel("acceleration (g)", size=10)
    figure.legend(*axs[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def draw_tilted_watch(degrees: float, reading: np.ndarray) -> Figure:
    """A forearm raised by `degrees`, seen from the side, beside its watch's (3,) reading in g."""
    figure, (side, bars) = plt.subplots(1, 2, figsize=(8.5, 3.2))
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    x, z = np.array([cos, sin]), np.array([-sin, cos])
    side.plot(*np.transpose([-x, 0.3 * x]), color="0.85", linewidth=22, solid_capstyle="round")
    side.plot(*np.transpose([0.15 * (z - x), 0.15 * (z + x)]), "k", linewidth=6)
    side.text(*(-0.65 * x), "arm", ha="center", va="center")
    for name, start, step, colour in [
        ("x", np.zeros(2), x, "C0"),
        ("z", np.zeros(2), z, "C2"),
        ("up", np.array([1.7, -0.5]), np.array([0, 1]), "0.4"),
    ]:
        side.annotate("", start + step, start, arrowprops={"arrowstyle": "-|>", "color": colour})
        side.text(*(start + 1.13 * step), name, color=colour, ha="center", va="center", size=13)
    side.set(xlim=(-1.3, 1.9), ylim=(-1.3, 1.3), aspect="equal")
    side.axis("off")
    heights = np.append(reading, np.linalg.norm(reading)).round(2) + 0.0  # no "-0.00"
    drawn = bars.bar(["x", "y", "z", "magnitude"], heights, color=["C0", "C1", "C2", "k"])
    bars.bar_label(drawn, fmt="%.2f")
    bars.axhline(0, color="k", linewidth=0.8)
    bars.set(ylim=(-1.25, 1.25), xlabel="what the watch reads", ylabel="acceleration (g)")
    return figure


def _label_legend(figure: Figure, colours: Mapping[str, str]) -> None:
    patches = [Patch(color=colour) for colour in colours.values()]
    figure.legend(patches, list(colours), loc="outside lower center", ncols=min(len(colours), 7))


def draw_days(table: FeatureTable) -> Figure:
    """A strip of labels for each person: grey where unannotated, blank where not recorded."""
    colours = label_colours(table.labels)
    figure, ax = plt.subplots(figsize=(10, 1.5 + 0.4 * len(table.people)))
    for row, person in enumerate(table.people):
        own = table.subset([person])
        hours = (own.T - own.T[0]) / np.timedelta64(1, "h")
        spans = [(start, table.winsec / 3600) for start in hours]
        faces = [colours.get(label, MISSING_COLOUR) for label in own.y]
        ax.broken_barh(spans, (row - 0.4, 0.8), facecolors=faces, antialiased=False)
    ax.set_yticks(range(len(table.people)), table.people)
    ax.set(xlabel="hours since the recording began", ylabel="person", xlim=(0, None))
    ax.invert_yaxis()
    _label_legend(figure, colours | {"no label": MISSING_COLOUR})
    return figure


def draw_by_label(features: Mapping[str, ArrayLike], y: ArrayLike) -> Figure:
    """For each named (n,) feature, a box of its values for each label in `y` (n,)."""
    colours = label_colours(y)
    size = (10, 1 + 0.28 * len(colours))
    figure, axs = plt.subplots(1, len(features), sharey=True, squeeze=False, figsize=size)
    for ax, (name, values) in zip(axs.flat, features.items()):
        groups = pd.Series(np.asarray(values)).groupby(np.asarray(y))
        boxes = ax.boxplot(
            [groups.get_group(label) for label in colours],
            orientation="horizontal",
            whis=(5, 95),
            widths=0.6,
            showfliers=False,
            patch_artist=True,
            medianprops={"color": "k"},
        )
        for box, colour in zip(boxes["boxes"], colours.values()):
            box.set_facecolor(colour)
        ax.set_xlabel(name)
    axs[0, 0].set_yticks(range(1, len(colours) + 1), list(colours))
    axs[0, 0].set(ylabel="label", ylim=(len(colours) + 0.6, 0.4))
    return figure


def draw_spectrum(ax: Axes, signal: np.ndarray, sample_rate: float, title: str) -> None:
    """The strength of each rhythm up to 6 Hz in a (samples,) signal, as an amplitude in g."""
    amplitude = 2 * np.abs(np.fft.rfft(signal - signal.mean(), norm="forward"))
    ax.plot(np.fft.rfftfreq(len(signal), 1 / sample_rate), amplitude, linewidth=1)
    ax.set(xlim=(0, 6), xlabel="frequency (Hz)", ylabel="amplitude (g)", title=title)


def draw_components(points: np.ndarray, y: np.ndarray, pid: np.ndarray) -> Figure:
    """The same (n, 2) points twice: coloured by their label, and by their person."""
    colours = label_colours(y)
    people = {person: f"C{i}" for i, person in enumerate(np.unique(pid))}
    figure, (left, right) = plt.subplots(1, 2, sharex=True, sharey=True, figsize=(10, 4.8))
    left.scatter(*points.T, s=8, c=[colours[label] for label in y], linewidths=0)
    right.scatter(*points.T, s=8, c=[people[person] for person in pid], linewidths=0)
    right.legend([Patch(color=colour) for colour in people.values()], list(people), fontsize=8)
    # A few runners would squeeze everyone else into a corner.
    low, high = np.percentile(points[:, 0], [0.5, 99.5]) + [-0.5, 0.5]
    beyond = np.count_nonzero((points[:, 0] < low) | (points[:, 0] > high))
    left.set(title="By activity", ylabel="second component", xlim=(low, high))
    left.set_xlabel(f"first component (points beyond the edges: {beyond})")
    right.set(title="By person", xlabel="first component")
    _label_legend(figure, colours)
    return figure
