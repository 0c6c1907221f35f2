"""## Timing

| Section | Minutes | Exercises |
| --- | --- | --- |
| One small tree, and a forest | 17 | 1 |
| The leak | 15 | 2, question 1 |
| Scores that notice rare activities | 12 | 3 |
| Balancing | 9 | 4 |
| Tuning | 10 | 5 |
| Out-of-bag estimates | 17 | 6, question 2 |
| Feature importance, and the test | 10 | 7 |

This is the first classifier that most students meet, so work the six windows of the first section
on the board. Before anyone runs the split by person, ask the room to guess its score. The leak is
the one idea that must survive the lab: if time is short, set exercises 5 and 7 as homework.

WISDM's activities are almost equally common, so use the default data or CAPTURE-24 to show what
balancing does. The experiment on noise is the same whichever dataset is chosen.
The lesson needs a dataset of at least five people.
"""

from collections import Counter

import numpy as np

from wristlab.checks.declarations import exercise
from wristlab.checks.probes.classifiers import draw_many_bags, with_linear_rule

MOVEMENT = np.array([0.01, 0.02, 0.04, 0.1, 0.2, 0.3])


def windows_to_split(rng, on_a_value):
    values = rng.permutation(40) / 64
    y = np.minimum((values * 5 + rng.random(40)).astype(int), 3)
    return values, y, int(rng.integers(5, 15)) / 64 + (0 if on_a_value else 1 / 128)


@exercise(
    section="One small tree",
    examples=[
        (MOVEMENT, np.array([0, 0, 0, 1, 0, 1]), 0.25),
        (np.array([3.0, 1.0, 2.0, 4.0]), np.array([1, 0, 0, 1]), 2.0),
        (np.array([5.0, 1.0, 2.0, 3.0]), np.array([2, 0, 1, 2]), 4.0),
    ],
    hidden={
        "a threshold between two values": lambda rng: windows_to_split(rng, False),
        "a threshold equal to a value": lambda rng: windows_to_split(rng, True),
    },
    hints=[
        "`y[values <= threshold]` holds the labels on one side. Deal with one side at a time.",
        "`np.bincount(labels)` counts each label. Divide by the side's size to get the shares.",
        "Multiply each side's impurity by its share of all the windows, and add the two.",
    ],
)
def split_impurity(values, y, threshold):
    sides = Counter(values <= threshold)
    cells = Counter(zip(values <= threshold, y))
    return 1 - sum(count**2 / sides[side] for (side, _), count in cells.items()) / len(y)


def gini(labels):
    return 1 - np.sum((np.bincount(labels) / len(labels)) ** 2)


@split_impurity.mistake(
    "You gave the two sides an equal say. Weight each by its share of the windows, or a question "
    "that chips off a single window will look excellent."
)
def sides_count_equally(values, y, threshold):
    return (gini(y[values <= threshold]) + gini(y[values > threshold])) / 2


@split_impurity.mistake(
    "A window exactly on the threshold went to the wrong side. The question is 'at most', "
    "not 'less than'."
)
def strictly_less(values, y, threshold):
    return split_impurity(-values, y, -threshold)


@split_impurity.mistake(
    "This is the purity: the chance that two labels agree. Impurity is the chance that they differ."
)
def measures_purity(values, y, threshold):
    return 1 - split_impurity(values, y, threshold)


@split_impurity.mistake(
    "You added the two sides' impurities. Take their mean, weighted by the size of each side."
)
def adds_the_sides(values, y, threshold):
    return gini(y[values <= threshold]) + gini(y[values > threshold])


@split_impurity.mistake(
    "You looked only at the labels 0 and 1. There may be more, and every label's share counts."
)
def only_two_labels(values, y, threshold):
    sides = y[values <= threshold], y[values > threshold]
    return 1 - sum((np.sum(s == 0) ** 2 + np.sum(s == 1) ** 2) / len(s) for s in sides) / len(y)


@split_impurity.mistake(
    "You divided a side's counts by the number of all the windows. The shares within one side "
    "must sum to 1."
)
def shares_of_all_windows(values, y, threshold):
    sides = y[values <= threshold], y[values > threshold]
    return 1 - sum(len(s) * np.sum(np.bincount(s) ** 2) for s in sides) / len(y) ** 3


def people_to_deal(rng, shuffled):
    ids = [f"P{number:03}" for number in np.sort(rng.choice(150, 11, replace=False))]
    pid = np.repeat(ids, rng.integers(2, 7, size=11))
    return rng.permutation(pid) if shuffled else pid, int(rng.integers(2, 6))


@exercise(
    section="The leak",
    examples=[
        (np.array(["A", "A", "B", "C", "C", "D"]), 2),
        (np.array(["C", "A", "C", "B", "D", "A", "E"]), 3),
        (np.array(["B", "B", "A"]), 2),
    ],
    hidden={
        "people in order": lambda rng: people_to_deal(rng, False),
        "windows in any order": lambda rng: people_to_deal(rng, True),
    },
    hints=[
        "First decide each person's fold. Only then look it up for each window.",
        "`np.unique(pid)` lists the people in sorted order, and `%` makes a count wrap round.",
    ],
)
def deal_people(pid, n_folds):
    fold_of = {person: place % n_folds for place, person in enumerate(sorted(set(pid)))}
    return [fold_of[person] for person in pid]


@deal_people.mistake(
    "You dealt out windows, so one person lands in several folds: that is the leak. "
    "Deal out people, and let each window follow its person."
)
def deals_windows(pid, n_folds):
    return np.arange(len(pid)) % n_folds


@deal_people.mistake(
    "You dealt the people in the order in which they first appear. Sort their ids first, so that "
    "the folds do not depend on how the rows are arranged."
)
def deals_in_order_of_appearance(pid, n_folds):
    people = list(dict.fromkeys(pid))
    return [people.index(person) % n_folds for person in pid]


@deal_people.mistake("You returned a fold for each person. The result needs one for each window.")
def one_fold_a_person(pid, n_folds):
    return np.arange(len(set(pid))) % n_folds


@deal_people.mistake(
    "Every person has a fold of their own. After fold `n_folds - 1`, start again at fold 0."
)
def never_wraps_round(pid, n_folds):
    return deal_people(pid, len(pid))


@deal_people.mistake(
    "Your sorted list still names a person once for each of their windows. Remove the repeats "
    "before you deal."
)
def sorts_with_repeats(pid, n_folds):
    return (np.searchsorted(np.sort(pid), pid, side="right") - 1) % n_folds


def confusions(rng, equal=False, no_hits=False):
    k = int(rng.integers(3, 7))
    chances = 0.5 * np.eye(k) + 0.5 * rng.dirichlet(np.ones(k), size=k)
    if no_hits:
        never_said, never_right = rng.permutation(k)[:2]
        chances[:, never_said] = chances[never_right, never_right] = 0
    sizes = np.full(k, 200) if equal else rng.integers(40, 900, size=k)
    return (np.array([rng.multinomial(n, row / row.sum()) for n, row in zip(sizes, chances)]),)


@exercise(
    section="Scores that notice rare activities",
    examples=[
        (np.array([[90, 0], [8, 2]]),),
        (np.array([[6, 2, 0], [1, 2, 1], [0, 1, 1]]),),
        (np.array([[9, 0], [1, 0]]),),
        (np.array([[6, 2], [1, 0]]),),
    ],
    hidden={
        "classes of equal size": lambda rng: confusions(rng, equal=True),
        "common and rare classes": confusions,
        "classes that are never predicted correctly": lambda rng: confusions(rng, no_hits=True),
    },
    forbids=["sklearn.metrics."],
    hints=[
        "The hits are on the diagonal. A row's sum is how often that class was true, and a "
        "column's sum is how often it was predicted.",
        "Find one F1 for each class first, and only then average.",
        "A class with no hits makes 0 / 0 in the usual formula. Give it an F1 of 0 instead.",
    ],
)
def f1_averages(confusion):
    f1 = class_f1(confusion)
    return sum(f1) / len(f1), f1 @ confusion.sum(axis=1) / confusion.sum()


def class_f1(confusion):
    return 2 * np.diag(confusion) / (confusion + confusion.T).sum(axis=1)


def precision_and_recall(confusion):
    hits = np.diag(confusion)
    return hits / np.maximum(confusion.sum(axis=0), 1), hits / confusion.sum(axis=1)


@f1_averages.mistake(
    "You weighted each class by how often it was predicted. Its weight is how often it was true, "
    "and true labels are the rows."
)
def weights_by_predictions(confusion):
    return f1_averages(confusion.T)


@f1_averages.mistake(
    "You took the ordinary mean of precision and recall. F1 is their harmonic mean, which is low "
    "if either of them is."
)
def ordinary_mean(confusion):
    middle = np.mean(precision_and_recall(confusion), axis=0)
    return middle.mean(), np.average(middle, weights=confusion.sum(axis=1))


@f1_averages.mistake(
    "You averaged precision and recall over the classes, and then combined the averages. "
    "Work out each class's own F1 first."
)
def averages_too_soon(confusion):
    both = np.array(precision_and_recall(confusion))
    means = [np.average(both, axis=1, weights=w) for w in (None, confusion.sum(axis=1))]
    return [2 * p * r / (p + r) for p, r in means]


@f1_averages.mistake(
    "A class with no hits gave 0 / 0, and the NaN spread to both averages. Its F1 is 0, "
    "and it still counts."
)
def divides_nothing_by_nothing(confusion):
    return f1_averages(confusion) if np.diag(confusion).all() else (np.nan, np.nan)


@f1_averages.mistake(
    "You allowed for a class that is never predicted. But one that is predicted, and always "
    "wrongly, has a precision and a recall of 0, and gives 0 / 0 too. Its F1 is 0."
)
def guards_only_empty_columns(confusion):
    always_wrong = (np.diag(confusion) == 0) & confusion.any(axis=0)
    return (np.nan, np.nan) if always_wrong.any() else f1_averages(confusion)


def labels_to_balance(rng, k, shuffled):
    sizes = rng.permutation([rng.integers(4, 7), *rng.integers(8, 17, size=k - 1)])
    y = np.repeat(np.arange(k), sizes)
    return (rng.permutation(y) if shuffled else y,)


@exercise(
    section="Balancing",
    examples=[(np.array([0, 0, 0, 0, 1, 1]),), (np.array([2, 0, 1, 1, 0, 1, 2, 0, 1, 2, 1]),)],
    hidden={
        "two classes": lambda rng: labels_to_balance(rng, 2, False),
        "many classes, mixed together": lambda rng: labels_to_balance(rng, 5, True),
    },
    draws=2,
    driver=draw_many_bags,
    forbids=["imblearn."],
    hints=[
        "`np.flatnonzero(y == label)` gives the row numbers of one class.",
        "`rng.choice(rows, size)` draws from them with replacement. Do that for each class, and "
        "join the pieces with `np.concatenate`.",
    ],
)
def balanced_bag(y, rng):
    sizes = np.bincount(y)
    places = rng.integers(sizes, size=(sizes.min(), len(sizes)))
    return np.argsort(y)[(places + sizes.cumsum() - sizes).ravel()]


def class_rows(y):
    return [np.flatnonzero(y == label) for label in np.unique(y)]


@balanced_bag.mistake(
    "No row is ever drawn twice. Draw with replacement: otherwise every tree gets the whole of "
    "the rarest class, and none of its windows is ever left out of the bag."
)
def without_replacement(y, rng):
    size = np.bincount(y).min()
    return np.concatenate([rng.permutation(rows)[:size] for rows in class_rows(y)])


@balanced_bag.mistake(
    "You drew as many of each class as the commonest has. Under-sampling goes down to the size "
    "of the rarest."
)
def samples_up(y, rng):
    return np.concatenate([rng.choice(rows, np.bincount(y).max()) for rows in class_rows(y)])


@balanced_bag.mistake(
    "Your numbers are positions within each class, which all start at 0. Return row numbers of `y`."
)
def positions_within_class(y, rng):
    sizes = np.bincount(y)
    return np.concatenate([rng.choice(size, sizes.min()) for size in sizes])


@balanced_bag.mistake(
    "Every call gives the same bag, so every tree would see the same windows. Draw with the `rng` "
    "that is passed in, and do not seed one of your own."
)
def seeds_its_own(y, rng):
    return balanced_bag(y, np.random.default_rng(42))


@balanced_bag.mistake(
    "You drew the labels themselves. A tree needs to know which windows they belong to, so draw "
    "row numbers."
)
def returns_labels(y, rng):
    return y[balanced_bag(y, rng)]


def validation_scores(rng, slack):
    level = 0.7 - 0.2 * np.exp(-np.arange(12) / rng.uniform(1, 4)) + rng.normal(0, 0.01, 12)
    return level[:, None] + rng.normal(0, 0.03, (12, int(rng.integers(3, 6)))), slack


@exercise(
    section="Tuning",
    examples=[
        (np.array([[0.5, 0.5], [0.6, 0.7], [0.66, 0.66]]), 0.02),
        (np.array([[0.4, 0.4], [0.9, 0.3], [0.7, 0.7], [0.6, 0.6]]), 0.0),
        (np.array([[0.2, 0.2], [0.47, 0.47], [0.49, 0.49], [0.5, 0.5]]), 0.04),
        (np.array([[0.1, 0.3], [0.2, 0.4], [0.7, 0.76], [0.6, 0.84], [0.76, 0.84]]), 0.1),
    ],
    hidden={
        "no slack": lambda rng: validation_scores(rng, 0.0),
        "some slack": lambda rng: validation_scores(rng, float(rng.uniform(0.03, 0.08))),
    },
    draws=8,
    hints=[
        "Reduce the table to one number for each setting: its mean over the folds.",
        "Mark the settings whose mean is at least the best mean minus the slack, and find the "
        "first of them.",
    ],
)
def cheapest_good_setting(scores, slack):
    means = [sum(row) / len(row) for row in scores]
    return next(i for i, mean in enumerate(means) if max(means) - mean <= slack)


@cheapest_good_setting.mistake(
    "You returned the best setting. An earlier, cheaper one is within `slack` of it."
)
def ignores_slack(scores, slack):
    return scores.mean(axis=1).argmax()


@cheapest_good_setting.mistake(
    "You judged each setting by its best fold. One lucky fold proves little: use the mean."
)
def trusts_the_best_fold(scores, slack):
    return cheapest_good_setting(scores.max(axis=1, keepdims=True), slack)


@cheapest_good_setting.mistake(
    "You averaged over the settings, and so chose a fold. Each row is a setting: check `axis=`."
)
def chooses_a_fold(scores, slack):
    return cheapest_good_setting(scores.T, slack)


@cheapest_good_setting.mistake(
    "With no slack, nothing passes your test. A setting exactly `slack` below the best counts, "
    "and so the best itself always does."
)
def must_beat_the_bar(scores, slack):
    means = scores.mean(axis=1)
    return np.argmax(means > means.max() - slack)


@cheapest_good_setting.mistake(
    "You returned a position in the shortened list of good settings. We need the row number in "
    "`scores` of the first good one."
)
def place_among_the_good(scores, slack):
    means = scores.mean(axis=1)
    return means[means >= means.max() - slack].argmin()


@cheapest_good_setting.mistake(
    "These are all the good settings. Return only the cheapest, as one number."
)
def every_good_setting(scores, slack):
    means = scores.mean(axis=1)
    return np.nonzero(means + slack >= means.max())[0]


@cheapest_good_setting.mistake(
    "You measured from the best single score in the table. Measure from the best setting's mean."
)
def below_the_best_single_score(scores, slack):
    return np.argmax(scores.max() - scores.mean(axis=1) <= slack)


def trees_and_bags(rng, always_drawn=False, unused=0):
    trees, n, k = 9, 20, int(rng.integers(2, 5))
    bags = rng.integers(n, size=(trees, 7))
    if always_drawn:
        bags[:, 0] = rng.integers(n)
    return rng.integers(k, size=(trees, n)), bags, k + unused


@exercise(
    section="Out-of-bag estimates",
    examples=[
        (np.array([[0, 1, 0], [0, 1, 1], [1, 0, 1]]), np.array([[0, 0], [0, 1], [2, 2]]), 2),
        (np.array([[0, 1, 1], [0, 0, 2]]), np.array([[0, 1], [0, 0]]), 3),
        (np.array([[0, 1], [1, 1], [0, 0]]), np.array([[1], [1], [0]]), 2),
    ],
    hidden={
        "bags with repeats": trees_and_bags,
        "a window in every bag": lambda rng: trees_and_bags(rng, always_drawn=True),
        "a class with no votes": lambda rng: trees_and_bags(rng, unused=1),
    },
    hints=[
        "Keep an (n, k) table of votes. Tree t may vote on window i only if i is not in `bags[t]`.",
        "Windows have different numbers of voters, so divide each row by its own total.",
        "A row whose total is 0 should become `np.nan`.",
    ],
)
def out_of_bag_votes(said, bags, k):
    rows = []
    for window, column in enumerate(said.T):
        votes = [vote for vote, bag in zip(column, bags) if window not in bag]
        rows.append([votes.count(label) / len(votes) if votes else np.nan for label in range(k)])
    return np.array(rows)


@out_of_bag_votes.mistake(
    "Every tree voted on every window, its own included. A tree must stay silent on the windows "
    "in its bag."
)
def every_tree_votes(said, bags, k):
    return np.eye(k)[said].mean(axis=0)


@out_of_bag_votes.mistake(
    "You kept the votes of the trees that did train on the window. `bags` lists what each tree "
    "saw; we want the others."
)
def in_bag_votes(said, bags, k):
    return out_of_bag_votes(said, [set(range(said.shape[1])) - set(bag) for bag in bags], k)


@out_of_bag_votes.mistake(
    "You divided by the number of trees, but only some of them voted on each window. "
    "Divide by that window's own number of voters."
)
def divides_by_all_trees(said, bags, k):
    voters = [[sum(window not in bag for bag in bags)] for window in range(said.shape[1])]
    return out_of_bag_votes(said, bags, k) * voters / len(said)


@out_of_bag_votes.mistake(
    "A window with no voters got a row of zeros, which `argmax` would silently read as class 0. "
    "Say 'no estimate' with NaN."
)
def zeros_for_no_estimate(said, bags, k):
    return np.nan_to_num(out_of_bag_votes(said, bags, k))


@out_of_bag_votes.mistake(
    "A window lost all its votes as soon as any tree had drawn it. Each tree must look only in "
    "its own bag, `bags[t]`."
)
def pools_the_bags(said, bags, k):
    return out_of_bag_votes(said, [bags.ravel()] * len(bags), k)


@out_of_bag_votes.mistake(
    "These are counts of votes. Turn each window's counts into shares that sum to 1."
)
def counts_not_shares(said, bags, k):
    return np.nan_to_num(divides_by_all_trees(said, bags, k)) * len(said)


def rule_and_windows(rng, features, noise):
    weights, X = rng.uniform(0.5, 2, features), rng.normal(size=(60, features))
    y = (X @ weights + rng.normal(0, noise, 60) > 0).astype(int)
    return weights, X, y, rng.permutation(60)


@exercise(
    section="Which features matter",
    examples=[
        (
            np.array([1, 0]),
            np.array([[1.0, 5], [2, 6], [-1, 7], [-2, 8]]),
            np.array([1, 1, 0, 0]),
            np.array([2, 1, 0, 3]),
        ),
        (
            np.array([1, 1]),
            np.array([[3.0, -1], [-1, 2], [-3, 1], [1, -2], [2, 2]]),
            np.array([1, 1, 0, 0, 0]),
            np.array([1, 2, 3, 4, 0]),
        ),
    ],
    hidden={
        "a model that is always right": lambda rng: rule_and_windows(rng, 3, 0),
        "a model that makes mistakes": lambda rng: rule_and_windows(rng, 5, 3),
    },
    driver=with_linear_rule,
    forbids=["sklearn.inspection."],
    allow_course_code=True,  # the lesson's `accuracy` is a fair tool here
    hints=[
        "Accuracy is `np.mean(predict(X) == y)`. Work it out once before you change anything.",
        "For each feature, start from a fresh `X.copy()` and replace that one column.",
    ],
)
def shuffle_importance(predict, X, y, order):
    one_column = np.eye(X.shape[1], dtype=bool)
    hits = [np.sum(predict(np.where(mask, X[order], X)) == y) for mask in one_column]
    return (np.sum(predict(X) == y) - np.array(hits)) / len(y)


@shuffle_importance.mistake(
    "Each column stayed shuffled while you tested the next, so the damage adds up. Start from a "
    "fresh copy of `X` each time: `=` alone does not copy an array, and nor does a slice."
)
def never_restores(predict, X, y, order):
    before, drops = np.mean(predict(X) == y), []
    for column in range(X.shape[1]):
        X[:, column] = X[order, column]
        drops.append(before - np.mean(predict(X) == y))
    return drops


@shuffle_importance.mistake(
    "You shuffled whole rows, which spoils every feature at once. Move the values of one column."
)
def shuffles_whole_rows(predict, X, y, order):
    return [np.mean(predict(X) == y) - np.mean(predict(X[order]) == y)] * X.shape[1]


@shuffle_importance.mistake(
    "The sign is reversed. A feature that matters makes accuracy fall, and the fall is positive."
)
def after_minus_before(predict, X, y, order):
    return -shuffle_importance(predict, X, y, order)


@shuffle_importance.mistake(
    "You measured the fall from a perfect score. The model made mistakes before any shuffling, "
    "so start from its own accuracy."
)
def falls_from_perfect(predict, X, y, order):
    return shuffle_importance(predict, X, y, order) + np.mean(predict(X) != y)


@shuffle_importance.mistake(
    "These are the accuracies after shuffling. Importance is how far each lies below the accuracy "
    "before."
)
def accuracy_not_its_fall(predict, X, y, order):
    return np.mean(predict(X) == y) - shuffle_importance(predict, X, y, order)
