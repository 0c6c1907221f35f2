from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from utils import rolling_mode


def smooth(text, *args, seconds=None, **options):
    """A letter is a 30 s window, and a dot one without a label."""
    t = pd.to_datetime(30 * np.arange(len(text)) if seconds is None else seconds, unit="s")
    result = rolling_mode(t, [None if c == "." else c for c in text], *args, **options)
    return "".join("." if pd.isna(label) else label for label in result)


@pytest.mark.parametrize("width", ["1s", "60s", "100s", "100S", "120s", "5min", "1000 days"])
@pytest.mark.parametrize("text", ["aaaabbbb", "bbbbaaaa"])
def test_a_change_stays_where_it_is(text, width):
    assert smooth(text, width) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("aabaa", "aaaaa"),
        ("cba", "cba"),  # ties
        ("..a..", ".aaa."),  # missing labels do not vote
        ("b.a", "bba"),
        ("...", "..."),
        ("", ""),
    ],
)
def test_examples(text, expected):
    assert smooth(text) == expected


def test_a_trailing_window_moves_the_change_late():
    assert smooth("aaaabbbb", "90s", center=False) == "aaaaabbb"


def test_nobody_votes_across_people_or_long_gaps():
    assert smooth("aabaa", groups=[1, 1, 2, 3, 3]) == "aabaa"
    assert smooth("aaab", "1 day", seconds=[0, 30, 60, 10800]) == "aaab"
    assert smooth("aaab", "1 day", seconds=[0, 30, 60, 10800], max_gap=None) == "aaaa"


@given(st.text("abc.", max_size=30), st.permutations("abc"), st.integers(1, 300))
def test_renaming_labels_never_changes_the_outcome(text, names, width):
    rename = str.maketrans("abc", "".join(names))
    assert smooth(text.translate(rename), f"{width}s") == smooth(text, f"{width}s").translate(
        rename
    )


@given(
    st.lists(st.tuples(st.sampled_from("abc."), st.integers(0, 40), st.booleans()), min_size=8),
    st.integers(1, 400),
    st.booleans(),
)
def test_against_a_vote_for_each_window(windows, width, center):
    text, steps, people = zip(*windows)
    t, expected = np.cumsum(steps), ""
    for i in range(len(text)):
        near = abs(t - t[i]) <= width / 2 if center else (t <= t[i]) & (t > t[i] - width)
        mine = [j for j in range(len(text)) if people[j] == people[i]]
        nearest_first = sorted(mine, key=lambda j: abs(mine.index(j) - mine.index(i)))
        votes = Counter(text[j] for j in nearest_first if near[j] and text[j] != ".")
        expected += votes.most_common(1)[0][0] if votes else "."
    assert smooth(text, f"{width}s", seconds=t, groups=people, center=center) == expected
