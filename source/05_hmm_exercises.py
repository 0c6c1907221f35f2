"""## Timing

| Section | Minutes | Exercises |
| --- | --- | --- |
| Two states by hand | 15 | 1 |
| Counting transitions | 12 | 2 |
| Emissions | 12 | 3, question 1 |
| Log space | 10 | 4 |
| The trellis, and Viterbi | 18 | 5, 6 |
| Probabilities and posteriors | 10 | 7 |
| The annotation-gap trap | 13 | 8, question 2 |

Most wrong answers in this chapter are one mistake: reading a matrix by columns. It pays to work the
two stories of the first section on the board, pointing at the row each time. If time is short, set
exercises 7 and 8 as homework, but discuss question 2 together.
"""

import itertools
import math

import numpy as np

from wristlab.checks.declarations import exercise

PRIOR = np.array([0.6, 0.4])
TRANSITION = np.array([[0.9, 0.1], [0.2, 0.8]])
EMISSION = np.array([[0.8, 0.2], [0.3, 0.7]])
THREE_STATES = np.array([[0.5, 0.4, 0.1], [0.05, 0.75, 0.2], [0.3, 0.1, 0.6]])


def chances(rng, *shape):
    return rng.dirichlet(np.full(shape[-1], 2.0), size=shape[:-1])


def sticky(rng, k):
    return 0.6 * np.eye(k) + 0.4 * chances(rng, k, k)


def bouts(rng, k, count):
    return np.repeat(rng.integers(k, size=count), rng.integers(1, 6, size=count))


def rows_to_one(counts):
    return counts / counts.sum(axis=1)[:, None]


@exercise(
    section="Two states by hand",
    examples=[(TRANSITION, 30), (THREE_STATES, 10)],
    hidden={
        "30-second windows": lambda rng: (sticky(rng, rng.integers(2, 7)), 30),
        "other window lengths": lambda rng: (sticky(rng, 4), int(rng.choice([5, 10, 20, 90]))),
    },
    hints=[
        "The chance of leaving a state is 1 minus the chance of staying in it.",
        "`np.diag` picks out the chances of staying. Find the length in windows, then convert.",
    ],
)
def mean_bout_minutes(transition, window_seconds):
    return [window_seconds / (60 * (sum(row) - row[i])) for i, row in enumerate(transition)]


@mean_bout_minutes.mistake(
    "These are lengths in windows. Convert them to minutes, using `window_seconds`."
)
def counts_windows(transition, window_seconds):
    return 1 / (1 - np.diag(transition))


@mean_bout_minutes.mistake(
    "You divided by the chance of staying. A bout ends when the state is left, so its length "
    "depends on the chance of leaving."
)
def divides_by_staying(transition, window_seconds):
    return window_seconds / 60 / np.diag(transition)


@mean_bout_minutes.mistake("You assumed 30-second windows. Use the `window_seconds` passed in.")
def assumes_thirty_seconds(transition, window_seconds):
    return mean_bout_minutes(transition, 30)


@mean_bout_minutes.mistake(
    "You used every entry of the matrix. Only the diagonal, the chance of staying in each state, "
    "sets the length of a bout."
)
def whole_matrix(transition, window_seconds):
    return window_seconds / 60 / (1 - transition)


def people_in_turn(rng, people, unseen=0):
    k = int(rng.integers(3, 6))
    days = [bouts(rng, k, 12) for _ in range(people)]
    pid = np.repeat([f"P{i}" for i in rng.permutation(people)], [len(day) for day in days])
    return np.concatenate(days), pid, k + unseen, float(rng.choice([0.1, 0.5, 1]))


@exercise(
    section="Counting transitions",
    examples=[
        (np.array([0, 0, 0, 0, 1, 1]), np.array(["A"] * 6), 2, 1),
        (np.array([0, 0, 1, 1]), np.array(["A", "A", "B", "B"]), 2, 1),
        (np.array([0, 1, 1, 0, 1]), np.array(["A"] * 5), 3, 0.5),
    ],
    hidden={
        "one person": lambda rng: people_in_turn(rng, 1),
        "several people": lambda rng: people_in_turn(rng, 5),
        "a state that never occurs": lambda rng: people_in_turn(rng, 1, unseen=1),
    },
    hints=[
        "Start from a (k, k) array of floats that holds the pseudocount in every cell.",
        "Loop over positions t. The pair is `y[t]` and `y[t + 1]`; look at `pid` in both places.",
        "To divide each row by its own sum, the sums need the shape (k, 1): see `keepdims`.",
    ],
)
def transition_matrix(y, pid, k, pseudocount):
    pairs = (k * y[:-1] + y[1:])[pid[:-1] == pid[1:]]
    return rows_to_one(np.bincount(pairs, minlength=k * k).reshape(k, k) + pseudocount)


@transition_matrix.mistake(
    "You counted a transition from one person's last window to the next person's first. "
    "Skip a pair when `pid` differs."
)
def counts_across_people(y, pid, k, pseudocount):
    return transition_matrix(y, np.zeros(len(y)), k, pseudocount)


@transition_matrix.mistake(
    "Your counts are transposed. The row is the state now and the column is the state next."
)
def counts_to_from(y, pid, k, pseudocount):
    return transition_matrix(y[::-1], pid[::-1], k, pseudocount)


def padded_counts(y, pid, k, pseudocount):
    counts = np.zeros((k, k))
    same = pid[:-1] == pid[1:]
    np.add.at(counts, (y[:-1][same], y[1:][same]), 1)
    return counts + pseudocount


@transition_matrix.mistake(
    "Your columns sum to 1, but the rows must: each row lists where one state can go next."
)
def normalises_columns(y, pid, k, pseudocount):
    counts = padded_counts(y, pid, k, pseudocount)
    return counts / counts.sum(axis=0)


@transition_matrix.mistake(
    "You have the row sums, but NumPy lined them up with the columns when dividing. "
    "Give them the shape (k, 1), for instance with `keepdims=True`."
)
def forgets_keepdims(y, pid, k, pseudocount):
    counts = padded_counts(y, pid, k, pseudocount)
    return counts / counts.sum(axis=1)


@transition_matrix.mistake(
    "Each kind of pair was counted only once. With index arrays, `counts[a, b] += 1` does not "
    "add up repeats: use a loop or `np.add.at`."
)
def loses_repeats(y, pid, k, pseudocount):
    return rows_to_one(np.minimum(padded_counts(y, pid, k, 0), 1) + pseudocount)


@transition_matrix.mistake("You added 1 to every cell. Add the `pseudocount` that is passed in.")
def always_adds_one(y, pid, k, pseudocount):
    return transition_matrix(y, pid, k, 1)


def predictions(rng, blank):
    k = int(rng.integers(3, 6))
    y = np.concatenate([np.arange(k), rng.integers(k, size=40)])
    proba = 0.3 * np.eye(k)[y] + 0.7 * chances(rng, len(y), k)
    proba = rng.multinomial(10, proba) / 10  # ten trees' votes, so some classes get none
    proba[k : k + blank] = 0
    order = rng.permutation(len(y))
    return proba[order], y[order]


@exercise(
    section="Emissions: how the forest goes wrong",
    examples=[
        (np.array([[0.8, 0.2], [0.4, 0.6], [0.1, 0.9]]), np.array([0, 0, 1])),
        (np.array([[0.7, 0.3], [0.2, 0.8], [0.0, 0.0]]), np.array([0, 1, 1])),
        (
            np.array([[0.7, 0.2, 0.1], [0.5, 0.25, 0.25], [0, 1, 0], [0.25, 0.5, 0.25], [0, 0, 1]]),
            np.array([0, 0, 1, 1, 2]),
        ),
    ],
    hidden={
        "every window has an estimate": lambda rng: predictions(rng, 0),
        "windows with no estimate": lambda rng: predictions(rng, 8),
    },
    hints=[
        "Build the result a row at a time. `y == i` is a mask of the windows for row i.",
        "A row with an estimate has a sum above zero. Combine the two masks with `&`.",
    ],
)
def emission_matrix(proba, y):
    return rows_to_one(np.eye(proba.shape[1])[y].T @ proba)


@emission_matrix.mistake(
    "The rows of zeros went into your means, so some of your rows sum to less than 1."
)
def averages_blank_rows(proba, y):
    return [proba[y == i].mean(axis=0) for i in range(proba.shape[1])]


@emission_matrix.mistake(
    "You grouped the windows by what the classifier said. Group them by the true state, `y`."
)
def groups_by_prediction(proba, y):
    return emission_matrix(proba, proba.argmax(axis=1))


@emission_matrix.mistake(
    "Your matrix is transposed. The row is the true state; the column is what the classifier says."
)
def true_state_in_columns(proba, y):
    return emission_matrix(proba, y).T


@emission_matrix.mistake(
    "You counted the classifier's verdicts, as in a confusion matrix. Average its probabilities."
)
def counts_verdicts(proba, y):
    verdicts = np.eye(proba.shape[1])[proba.argmax(axis=1)]
    return emission_matrix(verdicts * proba.sum(axis=1)[:, None], y)


@emission_matrix.mistake(
    "You left out every row that holds a zero. One class with no votes is still an estimate; only "
    "a row that is all zeros is not."
)
def drops_rows_with_any_zero(proba, y):
    return emission_matrix(proba * proba.all(axis=1)[:, None], y)


@emission_matrix.mistake(
    "You kept only rows that sum to exactly 1. Floats are rounded, so 0.7 + 0.2 + 0.1 just "
    "misses. Ask instead whether a row is all zeros."
)
def wants_a_sum_of_exactly_one(proba, y):
    return emission_matrix(proba * (proba.sum(axis=1) == 1)[:, None], y)


def story_and_model(rng, n):
    k = int(rng.integers(2, 5))
    story, observed = rng.integers(k, size=(2, n))
    return story, observed, chances(rng, k), sticky(rng, k), sticky(rng, k)


@exercise(
    section="Log space",
    examples=[
        (np.array([0, 1]), np.array([0, 0]), PRIOR, TRANSITION, EMISSION),
        (np.array([1]), np.array([1]), PRIOR, TRANSITION, EMISSION),
        (np.arange(400) % 2, 1 - np.arange(400) % 2, PRIOR, TRANSITION, EMISSION),
    ],
    hidden={
        "a single window": lambda rng: story_and_model(rng, 1),
        "short stories": lambda rng: story_and_model(rng, rng.integers(3, 9)),
        "a whole day": lambda rng: story_and_model(rng, 2880),
    },
    hints=[
        "The first window adds the prior and an emission; each later one, a move and an emission.",
        "Window t moves from `story[t - 1]` to `story[t]`, where it emits `observed[t]`.",
        "Take the log of each factor before you combine them, and then add.",
    ],
)
def story_score(story, observed, prior, transition, emission):
    total, row = 0.0, prior
    for state, seen in zip(story, observed):
        total += math.log(row[state] * emission[state][seen])
        row = transition[state]
    return total


@story_score.mistake(
    "You multiplied first and took the log last. On a long story the product has underflowed "
    "to zero by then. Take logs first, and add them."
)
def logs_too_late(story, observed, prior, transition, emission):
    product = np.exp(story_score(story, observed, prior, transition, emission))
    return np.log(product) if product else -np.inf


@story_score.mistake("The first window's emission is missing: n windows make n observations.")
def skips_first_emission(story, observed, prior, transition, emission):
    first = np.log(emission[story[0], observed[0]])
    return story_score(story, observed, prior, transition, emission) - first


@story_score.mistake("You read the transitions backwards. The row is the earlier state.")
def transitions_backwards(story, observed, prior, transition, emission):
    return story_score(story, observed, prior, transition.T, emission)


@story_score.mistake(
    "You read the emissions backwards. The row is the true state, the column the observation."
)
def emissions_backwards(story, observed, prior, transition, emission):
    return story_score(story, observed, prior, transition, emission.T)


@story_score.mistake("The prior is missing: the story has to start in its first state.")
def skips_prior(story, observed, prior, transition, emission):
    return story_score(story, observed, np.ones(len(prior)), transition, emission)


@story_score.mistake(
    "There is one transition too many. At t = 0, `story[t - 1]` is the last state, but nothing "
    "leads into the first window: it has the prior instead."
)
def moves_into_the_first_window(story, observed, prior, transition, emission):
    extra = np.log(transition[story[-1], story[0]])
    return story_score(story, observed, prior, transition, emission) + extra


def column(rng, k, impossible=False):
    log_transition = np.log(chances(rng, k, k))
    if impossible:
        log_transition[np.arange(k), np.roll(np.arange(k), 1)] = -np.inf
    return -4 * rng.random(k), log_transition, np.log(chances(rng, k))


@exercise(
    section="The trellis",
    examples=[
        (np.array([-1.0, -2.0]), np.array([[-0.1, -2.3], [-1.6, -0.2]]), np.array([-2.0, -0.5])),
        (np.array([-5.0, -1.0]), np.array([[-0.1, -2.3], [-1.6, -0.2]]), np.array([-0.5, -1.0])),
        (np.array([-1.0, -2.0]), np.array([[-1.2, -0.4], [-2.3, -0.1]]), np.array([-0.5, -1.0])),
    ],
    hidden={
        "two states": lambda rng: column(rng, 2),
        "more states": lambda rng: column(rng, 6),
        "impossible transitions": lambda rng: column(rng, 4, impossible=True),
    },
    hints=[
        "For one new state j, list the k ways in: the old score of i plus the move from i to j.",
        "The moves into j are a column of `log_transition`. Keep both `max` and `argmax`.",
        "The evidence for j is the same whichever way you came, so add it after choosing.",
    ],
)
def trellis_step(scores, log_transition, evidence):
    states = range(len(scores))
    best = [max((scores[i] + log_transition[i][j], i) for i in states) for j in states]
    return [score + evidence[j] for j, (score, _) in enumerate(best)], [i for _, i in best]


@trellis_step.mistake(
    "You used the moves out of each state instead of the moves into it. "
    "The ways into j are column j of `log_transition`."
)
def moves_out_not_in(scores, log_transition, evidence):
    return trellis_step(scores, log_transition.T, evidence)


@trellis_step.mistake(
    "`scores + log_transition` adds each old score to a column, but it belongs to a row, the "
    "state that you come from. Give `scores` the shape (k, 1)."
)
def scores_added_to_columns(scores, log_transition, evidence):
    ways = scores + log_transition
    return ways.max(axis=0) + evidence, ways.argmax(axis=0)


@trellis_step.mistake(
    "You chose along the wrong axis: the best place to go to, instead of the best to come from."
)
def best_destination(scores, log_transition, evidence):
    ways = scores[:, None] + log_transition
    return ways.max(axis=1) + evidence, ways.argmax(axis=1)


@trellis_step.mistake(
    "Every state comes from the one with the best old score. But a lower score can win if its "
    "move is cheaper: add the transition before you choose."
)
def follows_the_leader(scores, log_transition, evidence):
    leader = scores.argmax()
    return scores[leader] + log_transition[leader] + evidence, np.full(len(scores), leader)


@trellis_step.mistake("The choice of ways in is right, but the new evidence was never added.")
def forgets_evidence(scores, log_transition, evidence):
    return trellis_step(scores, log_transition, 0 * evidence)


@trellis_step.mistake(
    "You wrote each new score into `scores`, so later states were reached from a mixture of two "
    "columns. Keep the new scores in an array of their own."
)
def overwrites_old_scores(scores, log_transition, evidence):
    came_from = []
    for j in range(len(scores)):
        new, ways = trellis_step(scores, log_transition, evidence)
        scores[j] = new[j]
        came_from.append(ways[j])
    return scores, came_from


def finished_trellis(rng, n, k):
    return rng.integers(k, size=(n, k)), -10 * rng.random(k)


@exercise(
    section="Viterbi",
    examples=[
        (np.array([[0, 0], [0, 0], [0, 1]]), np.array([-4.0, -3.0])),
        (np.array([[0, 0, 0], [2, 0, 1], [1, 2, 0], [0, 0, 1]]), np.array([-5.0, -6.0, -2.0])),
    ],
    hidden={
        "two states": lambda rng: finished_trellis(rng, rng.integers(5, 12), 2),
        "more states": lambda rng: finished_trellis(rng, 30, 6),
    },
    hints=[
        "The last state is the one with the highest score. Work backwards from it.",
        "If you are in state s at window t, row t of `came_from` tells you the state at t - 1.",
        "You use rows n - 1 down to 1, and collect the states in reverse order.",
    ],
)
def trace_back(came_from, last_scores):
    last = max(range(len(last_scores)), key=lambda state: last_scores[state])
    states = itertools.accumulate(came_from[:0:-1], lambda state, row: row[state], initial=last)
    return list(states)[::-1]


@trace_back.mistake("These are the right states from last to first. Turn them round.")
def left_reversed(came_from, last_scores):
    return trace_back(came_from, last_scores)[::-1]


@trace_back.mistake(
    "You are one row out. To step from window t to window t - 1, read row t of `came_from`."
)
def reads_the_row_before(came_from, last_scores):
    return trace_back(np.roll(came_from, 1, axis=0), last_scores)


@trace_back.mistake(
    "You followed row 0 too, so your story has a state before the first window. Stop at row 1."
)
def follows_row_zero(came_from, last_scores):
    return trace_back(np.vstack([came_from[:1], came_from]), last_scores)


@trace_back.mistake(
    "You started from the worst last state. Scores are negative, and the best is the highest."
)
def starts_from_the_worst(came_from, last_scores):
    return trace_back(came_from, -last_scores)


def belief_and_window(rng, balanced):
    k = int(rng.integers(2, 7))
    classifier_prior = np.full(k, 1 / k) if balanced else chances(rng, k)
    return chances(rng, k), sticky(rng, k), chances(rng, k), classifier_prior


@exercise(
    section="Posteriors: how sure are we?",
    examples=[
        (np.array([1.0, 0.0]), TRANSITION, np.array([0.25, 0.75]), np.array([0.5, 0.5])),
        (np.array([0.5, 0.5]), TRANSITION, np.array([0.6, 0.4]), np.array([0.9, 0.1])),
    ],
    hidden={
        "a balanced classifier": lambda rng: belief_and_window(rng, True),
        "an unbalanced classifier": lambda rng: belief_and_window(rng, False),
    },
    hints=[
        "The predict step is a vector times a matrix. Which goes first, if rows are 'from'?",
        "How well a state explains the window is the right-hand side of Bayes' rule, above.",
    ],
)
def update_belief(belief, transition, proba, classifier_prior):
    joint = np.einsum("i,ij,j->j", belief, transition, proba / classifier_prior)
    return joint / np.sum(joint)


@update_belief.mistake(
    "You used the probabilities as they came. Divide them by the classifier's prior, or common "
    "classes are favoured twice: by the classifier, and again by the transitions."
)
def keeps_the_classifiers_prior(belief, transition, proba, classifier_prior):
    return update_belief(belief, transition, proba, 1)


@update_belief.mistake(
    "Your predict step sums over where each state goes to. It must sum over where it came from: "
    "the belief goes with the rows."
)
def predicts_backwards(belief, transition, proba, classifier_prior):
    return update_belief(belief, transition.T, proba, classifier_prior)


@update_belief.mistake("The proportions are right, but the result must be rescaled to sum to 1.")
def never_rescales(belief, transition, proba, classifier_prior):
    return belief @ transition * proba / classifier_prior


@update_belief.mistake("The predict step is missing: the person may have changed activity.")
def never_predicts(belief, transition, proba, classifier_prior):
    return update_belief(belief, np.eye(len(belief)), proba, classifier_prior)


@update_belief.mistake(
    "You multiplied by the classifier's prior. Its probabilities include that already, and we "
    "want to take it out."
)
def multiplies_by_the_prior(belief, transition, proba, classifier_prior):
    return update_belief(belief, transition, proba, 1 / classifier_prior)


def gappy_day(rng, longest_hole, breaks):
    k = int(rng.integers(3, 6))
    pieces = [
        [rng.integers(k)] * rng.integers(2, 6) + [-1] * rng.integers(1, longest_hole + 1)
        for _ in range(20)
    ]
    y = np.concatenate(pieces)
    steps = np.where(rng.random(len(y)) < breaks, 45.0, 0.5)
    return y, np.cumsum(steps), k, int(rng.integers(3, 6))


@exercise(
    section="The annotation-gap trap",
    examples=[
        (np.array([0, 0, -1, 1, 1]), np.array([0, 0.5, 1, 1.5, 2]), 2, 30),
        (np.array([0, 0, 1, 1]), np.array([0, 0.5, 180, 180.5]), 2, 30),
        (np.array([1, -1, 0, -1, -1, 1]), np.array([0, 0.5, 1, 1.5, 2, 2.5]), 2, 1),
        (np.array([-1, 0, 1, 1]), np.array([0, 60, 60.5, 61]), 2, 30),
    ],
    hidden={
        "short annotation gaps": lambda rng: gappy_day(rng, 3, 0),
        "long annotation gaps": lambda rng: gappy_day(rng, 14, 0),
        "gaps in the recording": lambda rng: gappy_day(rng, 3, 0.08),
    },
    hints=[
        "First drop the unannotated windows from both `y` and `minutes`, with the same mask.",
        "What remains is like exercise 2, with a test on the time between neighbours.",
    ],
)
def count_across_gaps(y, minutes, k, max_gap):
    counts = [[0] * k for _ in range(k)]
    annotated = [(state, start) for state, start in zip(y, minutes) if state != -1]
    for (first, then), (second, now) in itertools.pairwise(annotated):
        counts[first][second] += int(now - then <= max_gap)
    return counts


@count_across_gaps.mistake(
    "You counted only windows that touch, and so missed the changes: they lie in the gaps. "
    "Pair each annotated window with the next annotated one."
)
def touching_pairs_only(y, minutes, k, max_gap):
    return count_across_gaps(y, minutes, k, 0.5)


@count_across_gaps.mistake("You bridged every gap. Skip a pair more than `max_gap` apart.")
def bridges_everything(y, minutes, k, max_gap):
    return count_across_gaps(y, minutes, k, np.inf)


@count_across_gaps.mistake(
    "Unannotated windows were counted as the last state, because NumPy reads the index -1 as "
    "'the last'. Drop them first."
)
def minus_one_as_index(y, minutes, k, max_gap):
    return count_across_gaps(y % k, minutes, k, max_gap)


@count_across_gaps.mistake("Windows exactly `max_gap` apart still make a pair: it is 'at most'.")
def excludes_the_limit(y, minutes, k, max_gap):
    return count_across_gaps(y, minutes, k, max_gap - 1e-9)


@count_across_gaps.mistake(
    "You dropped the unannotated windows from `y` but not from `minutes`, so the two no longer "
    "line up."
)
def masks_only_the_labels(y, minutes, k, max_gap):
    return count_across_gaps(y[y >= 0], minutes, k, max_gap)


@count_across_gaps.mistake(
    "State 0 has gone with the unannotated windows. It is an activity like any other."
)
def drops_state_zero(y, minutes, k, max_gap):
    return count_across_gaps(np.where(y > 0, y, -1), minutes, k, max_gap)


@count_across_gaps.mistake(
    "Your diagonal is empty. Staying in a state is a transition too, and must be counted."
)
def counts_only_changes(y, minutes, k, max_gap):
    return count_across_gaps(y, minutes, k, max_gap) * (1 - np.eye(k))
