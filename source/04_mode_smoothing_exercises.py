"""## Timing

| Section | Minutes | Exercises |
| --- | --- | --- |
| Flicker | 12 | 1 |
| Trailing and centred windows | 22 | 2, question 1 |
| Ties | 15 | 3 |
| People and gaps | 10 | 4 |
| Choosing the width | 14 | 5 |
| The bouts that it erases | 17 | 6, question 2 |

The ideas are easy here, and the slices are not. Before exercise 2, write the voters of the first,
a middle and the last window on the board, and ask what `y[-1:2]` gives. Collect predictions before
anyone moves the slider: most students expect some width to get everything right. If time is short,
set exercises 3 and 6 as homework, but discuss question 2, which chapter 7 builds on.
"""

import itertools
import statistics
from collections import Counter

import numpy as np

from wristlab.checks.declarations import exercise

ACTIVITIES = np.array(["bicycling", "mixed", "sit-stand", "sleep", "vehicle", "walking"])


def letters(text):
    return np.array(list(text))


def bouts(rng, lengths, kinds):
    """Bouts of these lengths, among some of the activities, each unlike the one before."""
    codes = np.cumsum(rng.integers(1, kinds, size=len(lengths))) % kinds
    return np.repeat(rng.permutation(ACTIVITIES)[codes], lengths)


def draw_until(suits, draw):
    return next(filter(suits, (draw() for _ in itertools.count())))


@exercise(
    section="Flicker",
    examples=[(letters(text),) for text in ["aabaa", "aabcc", "ababbba", "baaa", "aaba"]],
    hidden={
        "two labels": lambda rng: (bouts(rng, [3, *rng.integers(1, 4, size=60), 3], 2),),
        "many labels": lambda rng: (bouts(rng, [1, *rng.integers(1, 3, size=90), 1], 4),),
    },
    draws=30,
    hints=[
        "For a window i that is not at an end, compare `y[i - 1]`, `y[i]` and `y[i + 1]`.",
        "Two things must hold at once: the outer two are equal, and the middle one differs.",
    ],
)
def count_blips(y):
    return sum(a == c != b for a, b, c in zip(y, y[1:], y[2:]))


@count_blips.mistake(
    "You counted every window that differs from both neighbours. In a blip the neighbours must "
    "also agree with each other: `a b c` may be two real changes."
)
def neighbours_need_not_agree(y):
    return sum(a != b != c for a, b, c in zip(y, y[1:], y[2:]))


@count_blips.mistake(
    "You counted changes of label. A blip makes two of them, and a real change is no blip at all."
)
def counts_changes(y):
    return np.sum(y[1:] != y[:-1])


@count_blips.mistake(
    "You counted every window whose neighbours agree, even when it agrees with them too."
)
def middle_need_not_differ(y):
    return np.sum(y[2:] == y[:-2])


@count_blips.mistake(
    "Your first window has borrowed a neighbour from the far end: `y[-1]` is the last window. "
    "The ends are never blips."
)
def wraps_around(y):
    return sum(y[i - 1] == y[i + 1] != y[i] for i in range(len(y) - 1))


@count_blips.mistake(
    "You miss a blip in the last window but one. It has two neighbours, so check where your "
    "range or slice stops."
)
def stops_too_soon(y):
    return count_blips(y[:-1])


def commonest(voters):
    names, votes = np.unique(voters, return_counts=True)
    return names[votes.argmax()]


def flickering(rng, width, calm_ends):
    def draw():
        y = bouts(rng, rng.integers(width, 2 * width, size=4), 3)
        y = np.where(rng.random(len(y)) < 0.2, rng.choice(y, len(y)), y)
        if calm_ends:
            return np.pad(y, width, mode="edge")
        return np.concatenate([y[-1:], y, y[:1]])

    def untied_and_changed(y):
        votes = (y[max(i - width // 2, 0) : i + width // 2 + 1] for i in range(len(y)))
        untied = all(len(statistics.multimode(voters)) == 1 for voters in votes)
        return untied and any(centred_mode(y, width) != y)

    return draw_until(untied_and_changed, draw), width


@exercise(
    section="Trailing and centred windows",
    examples=[
        (letters("aabaabbb"), 3),
        (letters("aababaa"), 3),
        (letters("baaaabbbba"), 5),
        (letters("aaabbbaaa"), 5),
        (letters("aaabbaaa"), 3),
        (letters("bbbbaabbbb"), 3),
        (letters("aba"), 1),
    ],
    hidden={
        "three voters": lambda rng: flickering(rng, 3, calm_ends=True),
        "wider votes": lambda rng: flickering(rng, int(rng.choice([5, 7, 9])), calm_ends=True),
        "flicker at the ends": lambda rng: flickering(rng, 5, calm_ends=False),
    },
    hints=[
        "A vote reaches `width // 2` windows to each side. Write the slice for a middle window.",
        "A slice stops before its end. It may run past the array's end, but not start below 0.",
        "Read the voters from `y`, and collect the winners in a new list.",
    ],
)
def centred_mode(y, width):
    rows = np.arange(len(y))
    hears = np.abs(rows[:, None] - rows) <= width // 2
    names = np.unique(y)
    return names[(hears.astype(int) @ (y[:, None] == names)).argmax(axis=1)]


@centred_mode.mistake(
    "Your vote is trailing: it hears only the window and those before it, so changes come late. "
    "Take half of the other voters from each side."
)
def trails(y, width):
    return [commonest(y[max(i - width + 1, 0) : i + 1]) for i in range(len(y))]


@centred_mode.mistake(
    "Later votes are hearing labels that you have already smoothed. Leave `y` as it is, and put "
    "the winners somewhere else."
)
def smooths_in_place(y, width):
    for i in range(len(y)):
        y[i] = commonest(y[max(i - width // 2, 0) : i + width // 2 + 1])
    return y


@centred_mode.mistake(
    "You took `width` windows on each side. It is the number of voters in all, the window included."
)
def width_on_each_side(y, width):
    return centred_mode(y, 2 * width + 1)


@centred_mode.mistake(
    "Your vote is one window short on the later side. A slice stops just before its end."
)
def slice_stops_short(y, width):
    votes = (Counter(y[max(i - width // 2, 0) : i + width // 2]) for i in range(len(y)))
    return [tally.most_common(1)[0][0] for tally in votes]


@centred_mode.mistake(
    "The windows near the ends never had their vote. They have fewer voters, but are smoothed too."
)
def leaves_the_ends(y, width):
    inner = slice(width // 2, len(y) - width // 2)
    y[inner] = centred_mode(y, width)[inner]
    return y


@centred_mode.mistake(
    "It looks as if the first window has no voters. A slice that starts below 0 counts from the "
    "far end, so `y[-1:2]` is empty, and nothing has no `argmax`."
)
def starts_below_zero(y, width):
    return [commonest(y[i - width // 2 : i + width // 2 + 1]) for i in range(len(y))]


@centred_mode.mistake(
    "You seem to step outside the array at one end. A slice that starts below 0, like `y[-1:2]`, "
    "is empty and has no commonest label; and there is no window after the last."
)
def counts_an_empty_slice(y, width):
    votes = (Counter(y[i - width // 2 : i + width // 2 + 1]) for i in range(len(y)))
    return [tally.most_common(1)[0][0] for tally in votes]


def leaders(voters):
    return statistics.multimode(label for label in voters if label is not None)


def ballot(rng, suits, missing=0):
    def draw():
        choices = [*rng.permutation(ACTIVITIES)[:4].tolist(), *[None] * missing]
        return [choices[i] for i in rng.integers(len(choices), size=rng.choice([5, 7, 9]))]

    return (draw_until(lambda voters: leaders(voters) and suits(voters), draw),)


def middle_of(voters):
    return voters[len(voters) // 2]


@exercise(
    section="Ties",
    examples=[
        (["s", "w", "v"],),
        (["w", "w", "s", "v", "w"],),
        (["s", "w", "v", "w", "s"],),
        (["w", "w", "v", "s", "s"],),
        (["s", "s", "b", "v", "w", "w", "c"],),
        ([None, None, "s", "w", "w", None, None],),
        ([None, None, "s", "w", "v"],),
    ],
    hidden={
        "a clear winner, and missing labels": lambda rng: ballot(
            rng, lambda v: len(leaders(v)) == 1 and statistics.multimode(v) == [None], missing=3
        ),
        "ties that include the window's own label": lambda rng: ballot(
            rng, lambda v: len(leaders(v)) > 1 and middle_of(v) in leaders(v)
        ),
        "ties between other labels": lambda rng: ballot(
            rng, lambda v: len(leaders(v)) > 1 and middle_of(v) not in leaders(v), missing=1
        ),
    },
    draws=20,
    hints=[
        "First count the votes, leaving out None, and find the highest count.",
        "Then walk outwards from the middle: distance 0, 1, 2 and so on, the earlier side first.",
        "Stop at the first voter whose label has the highest count.",
    ],
)
def settle_vote(voters):
    places = [i for i, label in enumerate(voters) if label in leaders(voters)]
    return voters[min(places, key=lambda i: abs(i - len(voters) // 2))]


@settle_vote.mistake(
    "Your ties go to the first label in the alphabet, as with `np.unique` and `argmax`. "
    "Settle them by which voter is nearest to the middle."
)
def alphabet_wins(voters):
    return min(leaders(voters))


@settle_vote.mistake(
    "Your ties go to the label that appears first in the list, as with `most_common`. "
    "That favours the past. Look outwards from the middle instead."
)
def first_seen_wins(voters):
    return leaders(voters)[0]


@settle_vote.mistake(
    "The window keeps its own label in every tie. It may do so only if that label is one of "
    "those tied for the most votes."
)
def own_label_wins_any_tie(voters):
    return middle_of(voters) if len(leaders(voters)) > 1 else leaders(voters)[0]


@settle_vote.mistake(
    "When two tied labels are equally near, you chose the later. Take the earlier."
)
def later_wins(voters):
    return settle_vote(voters[::-1])


@settle_vote.mistake("None won the vote. A missing label is not an activity, and casts no vote.")
def missing_labels_vote(voters):
    return settle_vote([label or "" for label in voters]) or None


@settle_vote.mistake(
    "You removed the missing labels before you measured distances, which moves the middle. "
    "Leave them out of the count, but in the list."
)
def closes_up_the_list(voters):
    return settle_vote([label for label in voters if label is not None])


def recordings(rng, people, gaps):
    steps = rng.choice([30, 90, 3600], size=(people, 12), p=[1 - gaps, 0.6 * gaps, 0.4 * gaps])
    pid = np.repeat([f"P{number}" for number in range(people)], 12)
    i = int(rng.integers(len(pid)))
    return i, steps.cumsum(axis=1).ravel(), pid, int(rng.choice([100, 120, 180, 330]))


@exercise(
    section="People and gaps",
    examples=[
        (2, np.array([0, 30, 60, 90, 120]), letters("AAAAA"), 100),
        (1, np.array([0, 30, 3600, 3630]), letters("AAAA"), 100),
        (2, np.array([0, 30, 0, 30]), letters("AABB"), 100),
        (0, np.array([0, 30, 60, 90]), letters("AAAA"), 120),
    ],
    hidden={
        "an unbroken recording": lambda rng: recordings(rng, 1, gaps=0),
        "gaps": lambda rng: recordings(rng, 1, gaps=0.5),
        "several people": lambda rng: recordings(rng, 4, gaps=0),
    },
    draws=10,
    hints=[
        "Make one boolean mask for 'near enough in time', and another for 'the same person'.",
        "Combine them with `&`. `np.flatnonzero` turns a mask into row numbers.",
    ],
)
def find_voters(i, seconds, pid, width_seconds):
    earliest, latest = seconds[i] - width_seconds / 2, seconds[i] + width_seconds / 2
    return [j for j in range(len(pid)) if pid[j] == pid[i] and earliest <= seconds[j] <= latest]


@find_voters.mistake("Other people's windows are voting. Being near in time is not enough.")
def hears_other_people(i, seconds, pid, width_seconds):
    return find_voters(i, seconds, np.zeros(len(pid)), width_seconds)


@find_voters.mistake(
    "You counted rows, as if they were always 30 s apart, so windows vote from across a gap. "
    "Compare their times."
)
def counts_rows(i, seconds, pid, width_seconds):
    return find_voters(i, 30 * np.arange(len(pid)), pid, width_seconds)


@find_voters.mistake("Your vote reaches a whole width to each side. It should reach half of it.")
def reaches_twice_as_far(i, seconds, pid, width_seconds):
    return find_voters(i, seconds, pid, 2 * width_seconds)


@find_voters.mistake("A window exactly half the width away still votes: it is 'at most'.")
def excludes_the_limit(i, seconds, pid, width_seconds):
    return find_voters(i, seconds, pid, width_seconds - 0.001)


@find_voters.mistake(
    "All the earlier windows are voting, however long ago. Their difference in time is negative, "
    "so it is always below the limit."
)
def forgets_the_sign(i, seconds, pid, width_seconds):
    return find_voters(i, np.maximum(seconds, seconds[i]), pid, width_seconds)


@find_voters.mistake(
    "You numbered the rows after picking out the person, so they no longer point into the whole "
    "arrays. Combine the masks first, and take row numbers last."
)
def numbers_within_the_person(i, seconds, pid, width_seconds):
    return np.array(find_voters(i, seconds, pid, width_seconds)) - np.argmax(pid == pid[i])


@find_voters.mistake("This is the right mask, but we asked for the row numbers where it is true.")
def returns_the_mask(i, seconds, pid, width_seconds):
    return np.isin(np.arange(len(pid)), find_voters(i, seconds, pid, width_seconds))


def hill(rng, shuffled):
    widths = np.sort(rng.choice(np.arange(3, 61, 2), size=8, replace=False))
    height = 0.7 - 0.006 * (np.arange(8) - rng.uniform(3, 6)) ** 2
    scores = height + rng.normal(0, 0.02, (rng.integers(3, 7), 8))
    order = rng.permutation(8) if shuffled else np.arange(8)
    return widths[order], scores[:, order], float(rng.choice([0, 0.02, 0.05, 0.08]))


@exercise(
    section="Choosing the width",
    examples=[
        (np.array([3, 5, 9]), np.array([[0.5, 0.68, 0.7], [0.5, 0.7, 0.7]]), 0.05),
        (np.array([9, 3, 5]), np.array([[0.7, 0.5, 0.68], [0.7, 0.5, 0.7]]), 0.05),
        (np.array([3, 7]), np.array([[0.9, 0.8], [0.3, 0.6], [0.6, 0.7]]), 0.0),
        (np.array([3, 7]), np.array([[0.42, 0.5]]), 0.1),
    ],
    hidden={
        "widths in increasing order": lambda rng: hill(rng, shuffled=False),
        "widths in any order": lambda rng: hill(rng, shuffled=True),
    },
    draws=15,
    hints=[
        "Average over the people, so that you have one score for each width.",
        "Make a mask of the widths that are good enough, and take the smallest of those.",
    ],
)
def choose_width(widths, scores, margin):
    mean = {width: statistics.fmean(column) for width, column in zip(widths, scores.T)}
    return next(width for width in sorted(mean) if max(mean.values()) - mean[width] <= margin)


@choose_width.mistake(
    "You returned the best width. A narrower one should win if it is within `margin` of the best."
)
def takes_the_best(widths, scores, margin):
    return choose_width(widths, scores, 0)


@choose_width.mistake(
    "You took the first width that is good enough. They may come in any order: find the smallest."
)
def takes_the_first(widths, scores, margin):
    return widths[choose_width(np.arange(len(widths)), scores, margin)]


@choose_width.mistake("This is a position in `widths`. Return the width that stands there.")
def returns_the_position(widths, scores, margin):
    return list(widths).index(choose_width(widths, scores, margin))


@choose_width.mistake(
    "You judged each width by the person whom it suits best. Use its mean over all the people."
)
def judges_by_the_best_person(widths, scores, margin):
    return choose_width(widths, scores.max(axis=0, keepdims=True), margin)


@choose_width.mistake(
    "For some inputs no width passes your test, although the best always should. Compare with "
    "the best of the means, not the best single score, and let an equal score pass."
)
def lets_no_width_pass(widths, scores, margin):
    means = scores.mean(axis=0)
    return widths[means > means.max() - margin].min()


def damaged(rng, partly):
    """The first and last bouts are among the erased; with `partly`, survivors lose windows."""
    lengths = rng.integers(2, 8, size=16)
    y = bouts(rng, lengths, 4)
    erased = np.repeat([True, *(rng.random(14) < 0.3), True], lengths)
    wrong = erased | (rng.random(len(y)) < (0.5 if partly else 0))
    return y, np.where(wrong, np.roll(ACTIVITIES, 1)[np.searchsorted(ACTIVITIES, y)], y)


def neighbours_erased(rng):
    y, smoothed = damaged(rng, partly=False)
    return np.pad(y, 3, constant_values="other"), np.pad(smoothed, 3, constant_values="other")


def short_breaks(rng):
    lengths = np.ravel([rng.integers(8, 12, size=6), rng.permutation(6) + 1], order="F")
    y = bouts(rng, [*lengths, 9], 2)
    return y, np.where(np.repeat([*lengths, 9], [*lengths, 9]) < 4, y[0], y)


@exercise(
    section="The bouts that it erases",
    examples=[
        (letters("aaabbaaa"), letters("aaaaaaaa")),
        (letters("aabbbaa"), letters("aaabaaa")),
        (letters("baaaabb"), letters("aaaaaaa")),
        (letters("aabccaa"), letters("aaaaaaa")),
        (letters("abaabbb"), letters("aaaabbb")),
    ],
    hidden={
        "short bouts inside long ones": short_breaks,
        "erased bouts side by side": neighbours_erased,
        "bouts that only shrink, and bouts at the ends": lambda rng: damaged(rng, partly=True),
    },
    hints=[
        "Find the true bouts first, as a start and a stop for each. Use `y_true` alone for this.",
        "For each bout, take the same slice of `y_smoothed`. Is its label anywhere in that?",
        "The last bout ends with the array, not with a change of label. Do not forget it.",
    ],
)
def erased_bouts(y_true, y_smoothed):
    kept = np.split(y_true == y_smoothed, np.flatnonzero(y_true[1:] != y_true[:-1]) + 1)
    return [len(bout) for bout in kept if not bout.any()]


def pieces(y_true, values):
    return np.split(values, np.flatnonzero(y_true[1:] != y_true[:-1]) + 1)


@erased_bouts.mistake(
    "You listed bouts that have only shrunk. A bout is erased when none of its windows is left."
)
def counts_shrunken_bouts(y_true, y_smoothed):
    return [len(bout) for bout in pieces(y_true, y_true == y_smoothed) if not bout.all()]


@erased_bouts.mistake(
    "The last bout is missing. No change of label comes after it, so your loop never closes it."
)
def forgets_the_last_bout(y_true, y_smoothed):
    return [len(bout) for bout in pieces(y_true, y_true == y_smoothed)[:-1] if not bout.any()]


@erased_bouts.mistake(
    "You found the right bouts, but each is one window short. Rows 3 to 4 are two windows."
)
def one_window_short(y_true, y_smoothed):
    return [length - 1 for length in erased_bouts(y_true, y_smoothed)]


@erased_bouts.mistake(
    "You measured runs of wrong windows. Those can be part of a bout, or span two. "
    "Cut the sequence where `y_true` changes."
)
def measures_runs_of_errors(y_true, y_smoothed):
    return [len(list(run)) for wrong, run in itertools.groupby(y_true != y_smoothed) if wrong]


@erased_bouts.mistake(
    "You looked for the bout's label in the whole of `y_smoothed`. Look only at its own windows."
)
def looks_everywhere(y_true, y_smoothed):
    return [len(bout) for bout in pieces(y_true, y_true) if bout[0] not in y_smoothed]
