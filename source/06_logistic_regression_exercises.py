"""## Timing

| Section | Minutes | Exercises |
| --- | --- | --- |
| From scores to probabilities | 16 | 1 |
| Scaling inside a pipeline | 13 | 2 |
| Class weights | 13 | 3 |
| Out-of-fold probabilities | 13 | 4 |
| Calibration | 19 | 5, 6, question 1 |
| A fair comparison | 16 | 7, question 2 |

Work one softmax on the board, then add 100 to every score and ask what changes. Exercise 4 is the
longest, and the one that students will use again in the capstone; if time is short, set 5 and 7 as
homework instead.

The size of the forest's lead depends on the dataset, and the lesson names no winner. Have the room
write down a guess before the last table. WISDM's classes are almost equal, so balanced weights
change next to nothing there.
The lesson needs a dataset of at least five people.
"""

import math
import statistics

import numpy as np

from wristlab.checks.declarations import exercise
from wristlab.checks.probes.classifiers import with_two_neighbours

WEIGHTS = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 2.0]])


def chances(rng, n, k):
    return rng.dirichlet(np.full(k, 0.8), size=n) * 0.98 + 0.02 / k


def linear_model(rng, n, offset=0, spread=1):
    f, k = int(rng.integers(2, 5)), int(rng.integers(5, 8))
    X = rng.normal(size=(n, f))
    X[0] *= spread
    return X, rng.normal(size=(k, f)), rng.normal(size=k) + offset


@exercise(
    section="From scores to probabilities",
    examples=[
        (np.array([[1.0, 0.0]]), WEIGHTS, np.array([1.0, 0.0, 0.0])),
        (np.array([[0.0, 0.0], [2.0, 0.5]]), WEIGHTS, np.zeros(3)),
        (np.array([[0.0, 0.0], [3000.0, 1499.5]]), WEIGHTS, np.zeros(3)),
    ],
    hidden={
        "one window": lambda rng: linear_model(rng, 1),
        "many windows": lambda rng: linear_model(rng, 12),
        "huge scores": lambda rng: linear_model(rng, 12, offset=900, spread=5000),
    },
    forbids=[
        "scipy.special._logsumexp.softmax",
        "scipy.special._logsumexp.log_softmax",
        "sklearn.",
    ],
    hints=[
        "First make the (n, k) scores. `@` multiplies matrices, and `.T` turns `weights` round.",
        "Every maximum and sum is along a row: `axis=1, keepdims=True`.",
        "Take each row's own largest score from that row, before `np.exp`.",
    ],
)
def linear_proba(X, weights, intercepts):
    scores = linear_scores(X, weights, intercepts)
    return np.exp(scores - np.logaddexp.reduce(scores, axis=1)[:, None])


def linear_scores(X, weights, intercepts):
    return np.inner(X, weights) + intercepts


@linear_proba.mistake(
    "`np.exp` overflowed on a huge score. Softmax depends only on the differences within a row, "
    "so shift each row until its largest score is 0."
)
def overflows(X, weights, intercepts):
    raised = np.exp(linear_scores(X, weights, intercepts))
    return raised / raised.sum(axis=1)[:, None]


@linear_proba.mistake(
    "You subtracted the largest score of the whole table. In a row that lies far below it, "
    "everything becomes 0, and then 0 / 0. Each row needs its own maximum."
)
def one_maximum_for_all(X, weights, intercepts):
    return overflows(X, weights, intercepts - linear_scores(X, weights, intercepts).max())


@linear_proba.mistake(
    "Your columns sum to 1. Each row is one window, and it is a window's probabilities that must."
)
def softmax_down_columns(X, weights, intercepts):
    scores = linear_scores(X, weights, intercepts)
    return np.exp(scores - np.logaddexp.reduce(scores, axis=0))


@linear_proba.mistake("You left out the intercepts: each class's score when every feature is 0.")
def forgets_intercepts(X, weights, intercepts):
    return linear_proba(X, weights, 0 * intercepts)


@linear_proba.mistake(
    "You capped the scores, which made different huge scores equal. Shift each row instead, so "
    "that its differences survive."
)
def clips_the_scores(X, weights, intercepts):
    capped = linear_scores(X, weights, intercepts).clip(-700, 700)
    return linear_proba(capped, np.eye(len(weights)), 0)


@linear_proba.mistake("Your whole table sums to 1. Each window's own row must: check `axis=`.")
def one_total_for_all(X, weights, intercepts):
    scores = linear_scores(X, weights, intercepts)
    raised = np.exp(scores.T - scores.max(axis=1)).T
    return raised / raised.sum()


def two_tables(rng, new_rows, constant=False):
    centre, spread = rng.normal(0, 5, 4), rng.uniform(0.1, 20, 4)
    known = rng.normal(centre, spread, (15, 4))
    if constant:
        known[:, rng.integers(4)] = rng.integers(1, 5)
    return known, rng.normal(centre + 1, spread, (new_rows, 4))


@exercise(
    section="Scaling inside a pipeline",
    examples=[
        (np.array([[0.0, 100], [2, 300]]), np.array([[1.0, 400], [4, 200], [4, 0]])),
        (np.array([[1.0, 5], [5, 5]]), np.array([[7.0, 8]])),
    ],
    hidden={
        "many new windows": lambda rng: two_tables(rng, 9),
        "a single new window": lambda rng: two_tables(rng, 1),
        "a feature that never varied": lambda rng: two_tables(rng, 9, constant=True),
    },
    forbids=["sklearn.preprocessing."],
    hints=[
        "Both the means and the standard deviations come from `X_train`, one for each column.",
        "`np.where` can swap a standard deviation of 0 for 1 before you divide.",
    ],
)
def standardise_new(X_train, X_new):
    columns = [
        (new - statistics.fmean(known)) / (statistics.pstdev(known.tolist()) or 1)
        for known, new in zip(X_train.T, X_new.T)
    ]
    return np.column_stack(columns)


@standardise_new.mistake(
    "You scaled the new windows by their own mean and spread. The model's weights were learned on "
    "the training scale, so new windows must be put on that same scale."
)
def scales_by_the_new(X_train, X_new):
    return standardise_new(X_new, X_new)


@standardise_new.mistake(
    "You pooled the training and the new windows. That lets the test data into the model, and "
    "makes one window's label depend on which others came with it."
)
def scales_by_both(X_train, X_new):
    return standardise_new(np.vstack([X_train, X_new]), X_new)


@standardise_new.mistake(
    "You used one mean and one spread for the whole table. Each feature needs its own: "
    "check `axis=`."
)
def one_scale_for_all(X_train, X_new):
    return (X_new - X_train.mean()) / X_train.std()


@standardise_new.mistake(
    "A feature that never varied in training has a standard deviation of 0, and you divided by it."
)
def divides_by_zero(X_train, X_new):
    return (X_new - X_train.mean(axis=0)) / X_train.std(axis=0)


@standardise_new.mistake(
    "Only the mean was divided by the standard deviation. Subtract first, in brackets."
)
def divides_before_subtracting(X_train, X_new):
    return X_new + standardise_new(X_train, 0 * X_new)


def labelled_chances(rng, equal):
    k = int(rng.integers(3, 6))
    y = rng.permutation(np.repeat(np.arange(k), 6 if equal else 2 ** rng.permutation(k)))
    return chances(rng, len(y), k), y


@exercise(
    section="Class weights",
    examples=[
        (np.array([[0.9, 0.1], [0.9, 0.1], [0.9, 0.1], [0.8, 0.2]]), np.array([0, 0, 0, 1])),
        (np.array([[0.5, 0.3, 0.2], [0.1, 0.8, 0.1], [0.2, 0.7, 0.1]]), np.array([2, 1, 0])),
    ],
    hidden={
        "classes of equal size": lambda rng: labelled_chances(rng, True),
        "common and rare classes": lambda rng: labelled_chances(rng, False),
    },
    forbids=["sklearn.metrics."],
    hints=[
        "`proba[np.arange(len(y)), y]` is the probability that each window gave its true class.",
        "Either find each class's mean loss and average those, or weight each window by one over "
        "the size of its class.",
    ],
)
def balanced_log_loss(proba, y):
    sizes = np.bincount(y)
    return sum(-math.log(row[label]) / sizes[label] for row, label in zip(proba, y)) / len(sizes)


def window_losses(proba, y):
    return -np.log(proba[np.arange(len(y)), y])


@balanced_log_loss.mistake(
    "This is the ordinary log loss, in which every window counts equally and the common classes "
    "drown the rare. Give every class an equal say."
)
def unweighted(proba, y):
    return window_losses(proba, y).mean()


@balanced_log_loss.mistake(
    "You used the probability of the class that the model chose. The loss looks at the probability "
    "of the true class, whether or not it was the largest."
)
def scores_the_favourite(proba, y):
    return balanced_log_loss(np.broadcast_to(proba.max(axis=1)[:, None], proba.shape), y)


@balanced_log_loss.mistake(
    "Your weights favour the common classes. A window should count for less when its class is big."
)
def weights_upside_down(proba, y):
    return np.average(window_losses(proba, y), weights=np.bincount(y)[y])


@balanced_log_loss.mistake(
    "The log of a probability is negative. A loss is minus that, so that smaller is better."
)
def forgets_the_minus(proba, y):
    return -balanced_log_loss(proba, y)


@balanced_log_loss.mistake(
    "You weighted the losses and then divided by the number of windows. A weighted mean divides "
    "by the sum of the weights."
)
def divides_by_the_windows(proba, y):
    return np.mean(window_losses(proba, y) / np.bincount(y)[y])


@balanced_log_loss.mistake("You added up the classes' mean losses. Take their mean.")
def adds_the_classes(proba, y):
    return balanced_log_loss(proba, y) * proba.shape[1]


def peoples_windows(rng, mixed=False, unannotated=False):
    person = np.repeat(np.arange(4), rng.integers(5, 9, size=4))
    person = rng.permutation(person) if mixed else person
    y = rng.integers(3, size=len(person))
    if unannotated:
        y[::3] = -1
    return rng.normal(size=(len(y), 2)), y, np.array(["P1", "P2", "P3", "P4"])[person], 3


@exercise(
    section="Out-of-fold probabilities",
    examples=[
        (np.array([[1.0], [2], [7], [9]]), np.array([0, 0, 1, 1]), np.array([*"AABB"]), 2),
        (np.array([[1.0], [7], [2], [9]]), np.array([0, 1, 0, 1]), np.array([*"ABAB"]), 2),
        (
            np.array([[1.0], [2], [4], [8], [13]]),
            np.array([0, 1, -1, 1, 1]),
            np.array([*"AAABB"]),
            2,
        ),
    ],
    hidden={
        "people one after another": peoples_windows,
        "people mixed together": lambda rng: peoples_windows(rng, mixed=True),
        "unannotated windows": lambda rng: peoples_windows(rng, unannotated=True),
    },
    driver=with_two_neighbours,
    hints=[
        "Make an empty (n, k) array, and fill in one person's rows at a time.",
        "You need two masks: the person's own windows, and the windows that are both someone "
        "else's and annotated. Combine masks with `&`, and put each comparison in brackets.",
    ],
)
def leave_one_person_out(fit_predict, X, y, pid, k):
    rows = []
    for window, person in zip(X, pid):
        others = [i for i in range(len(y)) if pid[i] != person and y[i] != -1]
        rows.append(fit_predict(X[others], y[others], window[None])[0])
    return np.array(rows)


@leave_one_person_out.mistake(
    "The model had trained on the very person whom it predicted. Leave all of that person's "
    "windows out of `X_train` and `y_train`."
)
def trains_on_everyone(fit_predict, X, y, pid, k):
    return fit_predict(X[y >= 0], y[y >= 0], X)


@leave_one_person_out.mistake(
    "Your rows are grouped by person, and no longer line up with `y`. Write each person's "
    "probabilities back into the rows that their windows came from."
)
def stacks_by_person(fit_predict, X, y, pid, k):
    return leave_one_person_out(fit_predict, X, y, pid, k)[np.argsort(pid, kind="stable")]


@leave_one_person_out.mistake(
    "You trained on unannotated windows, as if -1 were an activity. Predict them, but do not "
    "learn from them."
)
def trains_on_unannotated(fit_predict, X, y, pid, k):
    return leave_one_person_out(fit_predict, X, np.where(y < 0, -2, y), pid, k)


@leave_one_person_out.mistake(
    "The unannotated windows have gone from your result. The smoother runs over every recorded "
    "window, so each needs its row."
)
def drops_unannotated(fit_predict, X, y, pid, k):
    return leave_one_person_out(fit_predict, X, y, pid, k)[y >= 0]


@leave_one_person_out.mistake(
    "You left label 0 out of training, along with the unannotated windows. Only -1 means "
    "unannotated."
)
def drops_label_zero(fit_predict, X, y, pid, k):
    return leave_one_person_out(fit_predict, X, np.where(y > 0, y, -1), pid, k)


def claims(rng, low, n_bins):
    claimed = rng.uniform(low, 1, 80)
    return claimed, rng.random(80) < 0.5 + 0.3 * np.sin(9 * claimed), n_bins


def claims_on_edges(rng):
    claimed = np.append(rng.integers(9, size=60) / 8, [0, 1, 1])
    return claimed, np.append(rng.random(60) < 0.5, [True, False, False]), 4


@exercise(
    section="Calibration",
    examples=[
        (np.array([0.2, 0.2, 0.9, 0.9, 0.9]), np.array([True, False, True, True, False]), 2),
        (np.array([0.6, 0.7, 0.9]), np.array([True, True, False]), 4),
        (np.array([0.25, 0.5, 1.0]), np.array([True, False, False]), 2),
        (np.array([0.1, 0.4, 0.6, 0.8]), np.array([False, True, True, True]), 3),
    ],
    hidden={
        "claims in every bin": lambda rng: claims(rng, 0, int(rng.integers(3, 7))),
        "empty bins": lambda rng: claims(rng, 0.5, 8),
        "claims on the edge of a bin": claims_on_edges,
    },
    hints=[
        "`(claimed * n_bins).astype(int)` is nearly each window's bin. What becomes of exactly 1?",
        "For each bin that has windows, compare the mean of `claimed` with the mean of `happened`.",
        "Take the size of each gap, and weight it by the bin's share of the windows.",
    ],
)
def calibration_error(claimed, happened, n_bins):
    excess, _ = np.histogram(claimed, n_bins, (0, 1), weights=claimed - happened)
    return np.abs(excess).sum() / len(claimed)


@calibration_error.mistake(
    "Claims that were too high in one bin cancelled claims that were too low in another. "
    "Both are faults: take the size of each bin's gap."
)
def gaps_cancel(claimed, happened, n_bins):
    return np.mean(claimed - happened)


@calibration_error.mistake(
    "You compared each window's claim with its own outcome. A claim of 0.7 is neither right nor "
    "wrong alone: average within the bin first, and then take the gap."
)
def window_by_window(claimed, happened, n_bins):
    return np.abs(claimed - happened).mean()


@calibration_error.mistake(
    "Every bin had an equal say, however few windows it held. Weight each by its share of them."
)
def bins_count_equally(claimed, happened, n_bins):
    sizes, _ = np.histogram(claimed, n_bins, (0, 1))
    excess, _ = np.histogram(claimed, n_bins, (0, 1), weights=claimed - happened)
    return np.mean(np.abs(excess)[sizes > 0] / sizes[sizes > 0])


@calibration_error.mistake("A claim of exactly 1 fell outside your bins. It belongs to the last.")
def loses_certainties(claimed, happened, n_bins):
    kept = claimed < 1
    return calibration_error(claimed[kept], happened[kept], n_bins) * kept.mean()


@calibration_error.mistake(
    "Your highest bin was never counted. `np.digitize` numbers the bins from 1 when the edges "
    "include 0; see where your loop stops."
)
def loses_the_last_bin(claimed, happened, n_bins):
    kept = claimed < 1 - 1 / n_bins
    return calibration_error(claimed * kept, happened & kept, n_bins)


def weighted_output(rng, n):
    k = int(rng.integers(3, 6))
    return chances(rng, n, k), rng.uniform(0.2, 9, k)


@exercise(
    section="Calibration",
    examples=[
        (np.array([[0.5, 0.5]]), np.array([1.0, 4.0])),
        (np.array([[0.2, 0.2, 0.6], [0.5, 0.4, 0.1]]), np.array([0.5, 1.0, 3.0])),
    ],
    hidden={
        "one window": lambda rng: weighted_output(rng, 1),
        "many windows": lambda rng: weighted_output(rng, 10),
    },
    hints=[
        "A weight of 4 made that class look 4 times as common as it is. What undoes that?",
        "Afterwards, each window's probabilities must sum to 1 again.",
    ],
)
def undo_class_weights(proba, class_weights):
    return np.array([row / class_weights / (row @ (1 / class_weights)) for row in proba])


@undo_class_weights.mistake(
    "You applied the weights a second time. Training has already multiplied them in."
)
def weights_again(proba, class_weights):
    return undo_class_weights(proba, 1 / class_weights)


@undo_class_weights.mistake(
    "The proportions within each row are right, but the row no longer sums to 1. Rescale it."
)
def never_rescales(proba, class_weights):
    return proba / class_weights


@undo_class_weights.mistake(
    "You rescaled the whole table to sum to 1. Each window's own row must sum to 1."
)
def rescales_the_table(proba, class_weights):
    return proba / class_weights / np.sum(proba / class_weights)


@undo_class_weights.mistake(
    "You have the row sums, but NumPy lined them up with the columns when dividing. Give them the "
    "shape (n, 1), for instance with `keepdims=True`."
)
def forgets_keepdims(proba, class_weights):
    return proba / class_weights / (proba @ (1 / class_weights))


def two_score_tables(rng, models, settings):
    validation = rng.uniform(0.5, 0.8, (models, settings))
    return validation, validation + rng.normal(-0.02, 0.1, validation.shape)


@exercise(
    section="A fair comparison",
    examples=[
        (np.array([[0.6, 0.7], [0.65, 0.5]]), np.array([[0.72, 0.68], [0.61, 0.55]])),
        (
            np.array([[0.5, 0.6, 0.8], [0.7, 0.6, 0.5]]),
            np.array([[0.55, 0.62, 0.75], [0.64, 0.69, 0.52]]),
        ),
    ],
    hidden={
        "two models": lambda rng: two_score_tables(rng, 2, 5),
        "many models": lambda rng: two_score_tables(rng, 6, 4),
    },
    hints=[
        "One table makes the choice, and the other gives the number.",
        "`argmax(axis=1)` gives a column for each row. Look each one up in its own row.",
    ],
)
def scores_to_report(validation, test):
    return [max(zip(tried, tested))[1] for tried, tested in zip(validation, test)]


@scores_to_report.mistake(
    "You reported each model's best test score, so the test people chose the setting. "
    "Let validation choose, even when another setting turns out luckier."
)
def chooses_on_the_test(validation, test):
    return test.max(axis=1)


@scores_to_report.mistake(
    "These are the winning validation scores. They are flattered by having been chosen, which is "
    "why we keep test people."
)
def reports_validation(validation, test):
    return validation.max(axis=1)


@scores_to_report.mistake(
    "Every model got the setting that suits the first. Equal treatment means an equal chance to "
    "choose, not the same choice."
)
def one_setting_for_all(validation, test):
    return test[:, validation[0].argmax()]


@scores_to_report.mistake(
    "These are the settings that the models chose. Look up each one's test score."
)
def returns_the_choices(validation, test):
    return validation.argmax(axis=1)


@scores_to_report.mistake(
    "`test[:, choices]` gives every model every choice. Each model needs one entry, from its own "
    "row."
)
def every_choice_for_every_model(validation, test):
    return test[:, validation.argmax(axis=1)]
