"""## Timing

| Section | Minutes | Exercises |
| --- | --- | --- |
| How sure is a score? | 17 | 1, 2 |
| Comparing two methods | 14 | 3, question 1 |
| Minutes a day | 18 | 4, 5 |
| Your own pipeline | 35 | 6 |
| Handing it over | 6 | question 2 |

Draw one resample from a real hat: putting the name back is the step that students drop. Stop the
first half on time, as its exercises make good homework. Ask everyone to reach tier 1, which takes
three lines, before they write a feature. Many will want another evening for tier 3.

## The tiers

Everyone is marked on the same simulated people, whatever the dataset: the training people whom
students practise with, and a test group drawn from `MARKING_SEED` in the declarations file. The
thresholds lie in the gaps between the scores of typical pipelines on that group, and
`python benchmarks/capstone_tiers.py` measures those scores. Run it again if you change the seed,
because groups differ, most of all for pipelines with an HMM.

A student who is stuck at tier 2 usually has a vote of only three windows, or no feature that
describes the spectrum. Every simulated morning follows a similar routine, so the time since the
recording began is informative. Using it is allowed, and is worth raising under question 2.
"""

import functools
import statistics

import numpy as np

from wristlab.checks.declarations import Case, exercise
from wristlab.checks.probes import capstone

MARKING_SEED = 357221242079
ACTIVITIES = ["sleep", "mixed", "sit-stand", "walking", "vehicle", "bicycling"]


def skewed_scores(rng, level):
    return rng.beta(8, 3, size=rng.integers(100, 400)), level


@exercise(
    section="How sure is a score?",
    examples=[
        (np.array([0.5, 0.9, 0.6, 0.1, 0.7]), 0.5),
        (np.array([0.0, 0.2, 0.3, 0.4, 0.5, 0.55, 0.6, 0.65, 0.7, 0.8, 1.0]), 0.8),
    ],
    hidden={
        "95% intervals": lambda rng: skewed_scores(rng, 0.95),
        "other levels": lambda rng: skewed_scores(rng, float(rng.choice([0.5, 0.8, 0.9, 0.99]))),
    },
    hints=[
        "If 90% of the scores lie inside, how many lie below the interval, and how many above?",
        "`np.quantile` takes shares from 0 to 1. `np.percentile` takes percentages, 0 to 100.",
    ],
)
def percentile_interval(scores, level):
    places = np.linspace(-1, 1, len(scores))
    return np.interp([-level, level], places, sorted(scores))


@percentile_interval.mistake(
    "You cut `1 - level` from each end, which is twice too much. The two ends share it."
)
def cuts_twice(scores, level):
    return np.quantile(scores, [1 - level, level])


@percentile_interval.mistake(
    "Your upper end has `level` of the scores below it. It needs more, since the scores cut from "
    "the bottom lie below it too."
)
def ends_at_the_level(scores, level):
    return np.quantile(scores, [(1 - level) / 2, level])


@percentile_interval.mistake(
    "Both ends are close to the lowest score. `np.percentile` expects 0 to 100, and got shares."
)
def shares_as_percentages(scores, level):
    return np.percentile(scores, [(1 - level) / 2, (1 + level) / 2])


@percentile_interval.mistake("This is always the 95% interval. Use the `level` passed in.")
def always_95(scores, level):
    return percentile_interval(scores, 0.95)


def hat(rng, people):
    return rng.integers(people, size=(rng.integers(40, 80), people))


def counts(rng, equal):
    people = rng.integers(4, 12)
    total = np.full(people, 500) if equal else rng.integers(100, 2000, size=people)
    return rng.binomial(total, rng.uniform(0.4, 0.9, people)), total, hat(rng, people)


@exercise(
    section="How sure is a score?",
    examples=[
        (np.array([9, 5, 1]), np.array([10, 10, 10]), np.array([[0, 1, 2], [0, 0, 2]])),
        (np.array([9, 3]), np.array([10, 30]), np.array([[0, 1], [1, 1], [0, 0]])),
    ],
    hidden={
        "recordings of one length": lambda rng: counts(rng, equal=True),
        "recordings of different lengths": lambda rng: counts(rng, equal=False),
    },
    hints=[
        "Start with one resample. `right[draws[0]]` lists its people's counts, repeats included.",
        "How many windows are right in that imitation study, and how many does it have in all?",
    ],
)
def resampled_accuracy(right, total, draws):
    times_drawn = np.array([np.bincount(row, minlength=len(right)) for row in draws])
    return times_drawn @ right / (times_drawn @ total)


@resampled_accuracy.mistake(
    "Someone drawn twice was counted only once, as happens with `np.isin` or a set. "
    "The repeats are part of the bootstrap."
)
def drops_repeats(right, total, draws):
    return [right[np.unique(row)].sum() / total[np.unique(row)].sum() for row in draws]


@resampled_accuracy.mistake(
    "You averaged the people's accuracies, so a short recording weighs as much as a long one. "
    "Take all of the resample's windows together."
)
def averages_people(right, total, draws):
    return (right / total)[draws].mean(axis=1)


@resampled_accuracy.mistake(
    "You divided by the windows of the original study. Each resample has a total of its own."
)
def original_total(right, total, draws):
    return right[draws].sum(axis=1) / total.sum()


@resampled_accuracy.mistake(
    "You summed down the columns of `draws`, across resamples. One resample is one row."
)
def sums_across_resamples(right, total, draws):
    return resampled_accuracy(right, total, draws.T)


@resampled_accuracy.mistake(
    "You pooled all the resamples into one number. Each row of `draws` needs its own accuracy."
)
def pools_the_resamples(right, total, draws):
    return right[draws].sum() / total[draws].sum()


def two_methods(rng, gain):
    old = rng.uniform(0.4, 0.8, rng.integers(5, 15))
    return old, old + rng.normal(gain, 0.03, len(old)), hat(rng, len(old))


@exercise(
    section="Comparing two methods",
    examples=[
        (np.array([0.4, 0.8]), np.array([0.5, 0.9]), np.array([[0, 0], [0, 1], [1, 1]])),
        (
            np.array([0.5, 0.6, 0.7]),
            np.array([0.8, 0.6, 0.4]),
            np.array([[0, 0, 1], [0, 0, 1], [0, 1, 2], [0, 1, 2]]),
        ),
    ],
    hidden={
        "a steady gain": lambda rng: two_methods(rng, 0.05),
        "gains and losses": lambda rng: two_methods(rng, -0.01),
    },
    hints=[
        "Work out one gain for each row of `draws`, using the same people for both methods.",
        "Take percentiles last, of those b gains.",
    ],
)
def paired_interval(old, new, draws):
    gains = [statistics.fmean(new[row]) - statistics.fmean(old[row]) for row in draws]
    cuts = statistics.quantiles(gains, n=40, method="inclusive")
    return cuts[0], cuts[-1]


def separate_interval(scores, draws):
    return np.percentile(scores[draws].mean(axis=1), [2.5, 97.5])


@paired_interval.mistake(
    "You made an interval for each method and subtracted their ends, which loses the pairing. "
    "Subtract within each resample, and take percentiles last."
)
def subtracts_intervals(old, new, draws):
    return separate_interval(new, draws) - separate_interval(old, draws)


@paired_interval.mistake(
    "You set one method's worst case against the other's best, as if they had been tested on "
    "different people. Within one resample they share their luck."
)
def worst_against_best(old, new, draws):
    return separate_interval(new, draws) - separate_interval(old, draws)[::-1]


@paired_interval.mistake("The sign is reversed. A gain is the new score minus the old.")
def old_minus_new(old, new, draws):
    return paired_interval(new, old, draws)


@paired_interval.mistake(
    "These are percentiles of single people's gains. We want those of the resamples' mean gains, "
    "one for each row of `draws`."
)
def spread_of_people(old, new, draws):
    return np.percentile(new - old, [2.5, 97.5])


@paired_interval.mistake(
    "You drew the people's gains, but did not average them. Each row of `draws` gives one mean."
)
def never_averages(old, new, draws):
    return np.percentile((new - old)[draws], [2.5, 97.5])


@paired_interval.mistake(
    "You averaged down the columns of `draws`, across resamples. One resample is one row."
)
def averages_across_resamples(old, new, draws):
    return paired_interval(old, new, draws.T)


@paired_interval.mistake(
    "Both ends are close to the lowest gain. `np.percentile` expects 0 to 100, and got shares."
)
def gives_shares_to_percentile(old, new, draws):
    return np.percentile((new - old)[draws].mean(axis=1), [0.025, 0.975])


def labels(text):
    return np.array([None if letter == "." else letter for letter in text], dtype=object)


def labelled_day(rng, unannotated, seconds):
    y_true, y_pred = rng.choice(np.array(ACTIVITIES[:4], dtype=object), size=(2, 200))
    y_true[rng.random(200) < unannotated] = None
    return y_true, y_pred, str(rng.choice(ACTIVITIES[:5])), seconds


@exercise(
    section="Minutes a day",
    examples=[
        (labels("wwwss"), labels("wssss"), "w", 30),
        (labels("wwss"), labels("swww"), "w", 30),
        (labels("w..ss"), labels("wwwws"), "w", 30),
        (labels("ssss"), labels("swww"), "w", 10),
    ],
    hidden={
        "every window annotated": lambda rng: labelled_day(rng, 0, 30),
        "unannotated windows": lambda rng: labelled_day(rng, 0.3, 30),
        "other window lengths": lambda rng: labelled_day(rng, 0, int(rng.choice([5, 10, 60]))),
    },
    draws=8,
    hints=[
        "`pd.notna(y_true)` is a mask of the annotated windows. Apply it to both arrays.",
        "Count the activity in each array separately. Subtract, then turn windows into minutes.",
    ],
)
def minutes_error(y_true, y_pred, activity, window_seconds):
    pairs = [(true, said) for true, said in zip(y_true, y_pred) if true is not None]
    return (
        sum((said == activity) - (true == activity) for true, said in pairs) * window_seconds / 60
    )


@minutes_error.mistake(
    "Your predicted total includes unannotated windows, which the true total cannot. "
    "That would make every method seem to overcount."
)
def counts_unannotated(y_true, y_pred, activity, window_seconds):
    return (np.sum(y_pred == activity) - np.sum(y_true == activity)) * window_seconds / 60


@minutes_error.mistake(
    "You added up the wrong windows. In a total, a missed window and an invented one cancel."
)
def errors_never_cancel(y_true, y_pred, activity, window_seconds):
    wrong = (y_true == activity) != (y_pred == activity)
    return np.sum(wrong & y_true.astype(bool)) * window_seconds / 60


@minutes_error.mistake("The sign is reversed. An overestimate is positive: predicted minus true.")
def true_minus_predicted(y_true, y_pred, activity, window_seconds):
    return -minutes_error(y_true, y_pred, activity, window_seconds)


@minutes_error.mistake("This is a number of windows. Convert it to minutes with `window_seconds`.")
def counts_windows(y_true, y_pred, activity, window_seconds):
    return minutes_error(y_true, y_pred, activity, 60)


@minutes_error.mistake("You assumed 30-second windows. Use the `window_seconds` passed in.")
def assumes_thirty_seconds(y_true, y_pred, activity, window_seconds):
    return minutes_error(y_true, y_pred, activity, 30)


def totals(rng, people):
    true = rng.uniform(60, 400, (people, rng.integers(2, 7)))
    return true, true + rng.normal(rng.normal(0, 15, true.shape[1]), 12, true.shape)


@exercise(
    section="Minutes a day",
    examples=[
        (
            np.array([[30.0, 400], [50, 420], [40, 470]]),
            np.array([[30.0, 395], [60, 415], [60, 465]]),
        ),
        (np.array([[10.0], [20], [30]]), np.array([[9.0], [20], [31]])),
    ],
    hidden={
        "a few people": lambda rng: totals(rng, rng.integers(3, 7)),
        "many people": lambda rng: totals(rng, 50),
    },
    tolerance=1e-3,  # the normal distribution's exact 1.95996 is right too
    hints=[
        "Start with a (people, k) array of errors.",
        "Take the mean and the standard deviation over people, which is `axis=0`.",
    ],
)
def limits_of_agreement(true_minutes, predicted_minutes):
    columns = (predicted_minutes - true_minutes).T.tolist()
    return [
        [statistics.fmean(errors) + z * statistics.stdev(errors) for errors in columns]
        for z in (-1.96, 1.96)
    ]


def limits(errors, spread):
    return errors.mean(axis=0) - 1.96 * spread, errors.mean(axis=0) + 1.96 * spread


@limits_of_agreement.mistake(
    "Your limits are a little too close. NumPy's `std` divides by n unless you pass `ddof=1`."
)
def divides_by_n(true_minutes, predicted_minutes):
    errors = predicted_minutes - true_minutes
    return limits(errors, errors.std(axis=0))


@limits_of_agreement.mistake(
    "You divided by the square root of the number of people. That gives a confidence interval "
    "for the bias; the limits describe single people."
)
def interval_for_the_bias(true_minutes, predicted_minutes):
    errors = predicted_minutes - true_minutes
    return limits(errors, errors.std(axis=0, ddof=1) / np.sqrt(len(errors)))


@limits_of_agreement.mistake(
    "You dropped the errors' signs. The limits must show which way we err."
)
def absolute_errors(true_minutes, predicted_minutes):
    return limits_of_agreement(0, np.abs(predicted_minutes - true_minutes))


@limits_of_agreement.mistake("The sign is reversed. An error is predicted minus true.")
def errors_reversed(true_minutes, predicted_minutes):
    return limits_of_agreement(predicted_minutes, true_minutes)


@limits_of_agreement.mistake(
    "You pooled all the activities. Each column needs limits of its own, taken over the people."
)
def pools_the_activities(true_minutes, predicted_minutes):
    errors = (predicted_minutes - true_minutes).ravel()
    return limits(errors, errors.std(ddof=1))


@functools.cache
def marking():
    """The arguments that every tier shares, so that the pipeline runs once, and the truth."""
    test = capstone.simulate_people(capstone.TEST_PEOPLE, MARKING_SEED, "T")
    return (capstone.training_people(), test._replace(y=None)), test.y


def reaches(threshold, result):
    from wristlab.study import macro_f1

    return macro_f1(marking()[1], result) >= threshold


def tier(threshold):
    return lambda rng: Case(marking()[0], functools.partial(reaches, threshold))


@exercise(
    section="Your own pipeline",
    examples=[
        (
            {f"P00{i + 1}": ACTIVITIES[i:] + ACTIVITIES[:i] for i in range(6)},
            {"T001": ["walking", "bicycling"], "T002": ["vehicle", "walking"]},
        )
    ],
    hidden={
        f"tier {number}: macro-F1 of at least {threshold:.2f}": tier(threshold)
        for number, threshold in enumerate(capstone.TIERS, 1)
    },
    draws=1,
    driver=capstone.run_pipeline,
    measure=capstone.describe_labels,
    allow_course_code=True,
    forbids=[
        "wristlab.study.pipeline.",
        "wristlab.study.baseline.",
        "wristlab.lesson.capstone.",
        "wristdata.features.rich.",
        "wristdata.simulator.",
        "wristdata.dataset.",
    ],
    hints=[
        "For tier 1: `basic_features` of both sets, fit a `BalancedForest` to one, predict the "
        "other.",
        "Write one function from windows to features, and use it for both sets. Try the power in a "
        "few bands of frequency, up to 5 Hz, and means that ignore which way round the watch is.",
        "Then smooth, passing `groups` and `times`: a vote some minutes wide, or an HMM trained on "
        "the forest's `oob_proba_`.",
    ],
)
def my_pipeline(X_train, y_train, T_train, pid_train, X_test, T_test, pid_test):
    from sklearn.ensemble import ExtraTreesClassifier

    import utils

    def features(X):
        columns = [np.abs(X.mean(axis=1)), X.std(axis=1)]
        for signal in (np.linalg.norm(X, axis=2), *X.transpose(2, 0, 1)):
            power = np.abs(np.fft.rfft(signal)[:, 1:]) ** 2
            columns.append(power.reshape(len(X), 10, -1).sum(axis=2))
            columns.append(np.median(np.abs(np.diff(signal)), axis=1))
        return np.log(np.column_stack(columns) + 1e-3)

    trees = ExtraTreesClassifier(60, min_samples_leaf=5, class_weight="balanced", random_state=0)
    said = trees.fit(features(X_train), y_train).predict(features(X_test))
    return utils.rolling_mode(T_test, said, "7min", groups=pid_test)


def quick_model(X_train, y_train):
    from sklearn.naive_bayes import GaussianNB

    return GaussianNB().fit(X_train.std(axis=1), y_train)


@my_pipeline.mistake(
    "You returned numbers, such as the result of `argmax`. Turn them back into activity names: "
    "a fitted model lists those in `classes_`."
)
def returns_codes(X_train, y_train, T_train, pid_train, X_test, T_test, pid_test):
    return quick_model(X_train, y_train).predict_proba(X_test.std(axis=1)).argmax(axis=1)


@my_pipeline.mistake(
    "You returned a row for each window, such as its probabilities. Return one activity name for "
    "each, in an array of shape (m,)."
)
def returns_probabilities(X_train, y_train, T_train, pid_train, X_test, T_test, pid_test):
    return quick_model(X_train, y_train).predict_proba(X_test.std(axis=1))


@my_pipeline.mistake(
    "There must be one label for each window of `X_test`, in one array. Did you predict the "
    "training windows, drop some, or return an array for each person?"
)
def labels_the_training_people(X_train, y_train, T_train, pid_train, X_test, T_test, pid_test):
    return quick_model(X_train, y_train).predict(X_train.std(axis=1))


@my_pipeline.mistake(
    "These people are easy, yet many labels are wrong, so two parts do not fit together. Are the "
    "test features made, and scaled, exactly as the training ones? Do you name the columns of "
    "probabilities by `classes_`? Are the labels in the order of `X_test`?"
)
def misnames_the_columns(X_train, y_train, T_train, pid_train, X_test, T_test, pid_test):
    codes = returns_codes(X_train, y_train, T_train, pid_train, X_test, T_test, pid_test)
    return np.array(list(dict.fromkeys(y_train)))[codes]


@my_pipeline.mistake("Your function returned None. Does it end with a `return` statement?")
def never_returns(X_train, y_train, T_train, pid_train, X_test, T_test, pid_test):
    quick_model(X_train, y_train).predict(X_test.std(axis=1))


@my_pipeline.mistake(
    "Your pipeline calls something that the rules leave out: a finished pipeline, the rich "
    "features, or a source of other data. Build it from parts, and learn only from the arguments."
)
def hands_the_job_over(X_train, y_train, T_train, pid_train, X_test, T_test, pid_test):
    from wristlab.study import ActivityModel, BalancedForest

    model = ActivityModel(BalancedForest(5), weight=1)
    model.fit(X_train.std(axis=1), y_train, groups=pid_train, times=T_train)
    return model.predict(X_test.std(axis=1), groups=pid_test, times=T_test)
