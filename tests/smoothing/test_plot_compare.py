"""These tests read the rendered pixels: what is asserted is what a student sees."""

from itertools import combinations

import matplotlib.dates as mdates
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex, to_rgb

from utils import MISSING_COLOUR, label_colours, plot_compare

SIX = ["sleep", "sit-stand", "vehicle", "mixed", "walking", "bicycling"]
BLANK = "#ffffff"


@pytest.fixture(autouse=True)
def headless():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def clock(seconds, start="2024-06-01 09:00", tz=None):
    return pd.Timestamp(start, tz=tz) + pd.to_timedelta(seconds, unit="s")


def seen(ax, times, height=0.5):
    """The colour of a band at each of these times."""
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1]
    points = ax.transData.transform([(x, height) for x in mdates.date2num(times)]).astype(int)
    return [to_hex(pixels[y, x] / 255) for x, y in points]


def draw(*args, **options):
    fig, axs = plot_compare(*args, **options)
    fig.canvas.draw()
    return fig, axs


@pytest.mark.parametrize("length", [10, 60])
def test_every_window_is_a_rectangle_even_after_a_restart_off_the_grid(length):
    seconds = length * np.array([0, 1, 2, 5, 6, 7]) + [0, 0, 0, 7, 7, 7]
    _, axs = draw(clock(seconds), SIX, SIX[::-1])
    assert axs[0].get_position().y0 > axs[1].get_position().y0
    for ax, labels in zip(axs, [SIX, SIX[::-1]]):
        expected = [label_colours(SIX)[label] for label in labels]
        for along, height in [(0.05, 0.1), (0.05, 0.9), (0.95, 0.1), (0.95, 0.9)]:
            assert seen(ax, clock(seconds + along * length), height) == expected
        assert seen(ax, clock([3.1 * length, 5 * length + 6])) == [BLANK, BLANK]


def test_ticks_show_local_time_while_the_clocks_go_back():
    t = clock(30 * np.arange(720), "2024-10-27 00:00", "Europe/Paris")
    _, axs = draw(t, None, np.repeat(SIX, 120))
    (ax,) = axs
    ticks = {label.get_text(): label.get_position()[0] for label in ax.get_xticklabels()}
    assert ticks["04:00"] == pytest.approx(mdates.date2num(t[600]), abs=1e-6)
    assert seen(ax, t[60::120]) == [label_colours(SIX)[label] for label in SIX]


def test_only_a_missing_label_is_grey():
    truth = ["light", None, "sedentary", np.nan]
    fig, axs = draw(clock([0, 30, 60, 90]), truth, ["light"] * 4)
    light, sedentary = label_colours(truth).values()
    middles = clock([15, 45, 75, 105])
    assert seen(axs[0], middles) == [light, MISSING_COLOUR, sedentary, MISSING_COLOUR]
    assert [text.get_text() for text in fig.legends[0].texts] == ["light", "sedentary", "no label"]


def test_eighteen_classes_are_drawn_in_their_own_colours():
    labels, seconds = [f"activity $_^$ {i:02}" for i in range(18)], 30 * np.arange(18)
    fig, axs = draw(clock(seconds), labels, labels)
    assert seen(axs[1], clock(seconds + 15)) == list(label_colours(labels).values())
    assert fig.legends[0].get_window_extent().width < fig.bbox.width


@pytest.mark.parametrize(("n", "apart"), [(18, 0.15), (206, 0)])
def test_colours_are_distinct_and_never_grey(n, apart):
    colours = np.array([to_rgb(colour) for colour in label_colours([*SIX, *range(n)]).values()])
    assert len(colours) == n + 6
    assert np.ptp(colours, axis=1).min() > 0.15
    assert min(np.linalg.norm(a - b) for a, b in combinations(colours, 2)) > apart


def test_colours_are_stable():
    for label, colour in label_colours(SIX).items():
        assert label_colours(["light", label])[label] == colour
    assert label_colours(["b", "a", "b"]) == label_colours(["a", "b"])
    _, axs = draw(clock([0]), ["b"], ["b"], colours=label_colours(["a", "b"]))
    assert seen(axs[0], clock([15])) == [label_colours(["a", "b"])["b"]]


@pytest.mark.parametrize("trace", [[1, 1, 1], [0.1, np.nan, 0.3], pd.Series([0.1, pd.NA, 0.3])])
def test_an_awkward_trace_is_drawn(trace):
    _, axs = draw(clock([0, 30, 60]), SIX[:3], SIX[:3], trace)
    assert len(axs) == 3
    assert seen(axs[2], clock([45])) == [label_colours(SIX)["sit-stand"]]
    assert set(axs[0].lines[0].get_ydata()) >= set(pd.Series(trace).dropna())
    low, high = axs[0].get_ylim()
    assert low < trace[0] < high


def test_the_figure_is_opaque_when_the_notebook_default_is_not():
    with plt.rc_context({"figure.facecolor": (1, 1, 1, 0)}):
        fig, _ = draw(clock([0]), ["a"], ["a"])
    assert np.asarray(fig.canvas.buffer_rgba())[..., 3].min() == 255
