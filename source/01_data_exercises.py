"""## Timing

| Section | Minutes | Exercises |
| --- | --- | --- |
| The data, and what a watch feels | 18 | 1 |
| Windows | 10 | 2 |
| Four arrays | 12 | 3 |
| Annotations and labels | 20 | 4, 5 |
| Hours of an activity | 8 | 6 |
| Gaps and missing labels | 14 | 7, question 1 |
| Memory mapping | 8 | question 2 |

This is the students' first meeting with the checks. Spend two minutes on exercise 1 in front of the
class: run the check on the stub, then on an answer that forgets `one_g`, then ask for a hint. Most
trouble in the first lab is an edited cell that was not run again before its check.

A phone with any sensor app makes the first section tangible: lay it flat, stand it up, shake it.
If time is short, set exercises 3 and 4 as homework. Keep exercise 7, since chapters 4 and 5 rely on
the idea that neighbouring rows may belong to different people.
"""

from collections import Counter

import numpy as np

from wristlab.checks.declarations import exercise

SHAKEN = np.array([[0, 0, 1.0], [0, 0, 0.5], [0, 1.2, 1.6], [0, 0, 1.2]])
LABEL_MAP = {"reading": "sit", "eating": "sit", "strolling": "walk"}
WORDS = ["cook", "cycle", "doze", "drive", "dust", "jog", "knit", "queue", "shop", "type"]


def text(*items):
    return np.array(items, dtype=object)


def clock(*times):
    return np.array([f"2024-03-0{time}" for time in times], dtype="datetime64[s]")


def people_in_turn(rng, people, windows):
    ids = np.sort(rng.choice(np.arange(10, 99), people, replace=False))
    return np.repeat([f"P0{i}" for i in ids], rng.integers(windows, 2 * windows, people))


def readings(rng, smallest, one_g):
    directions = rng.normal(size=(rng.integers(20, 60), 3))
    lengths = rng.uniform(smallest, 2, len(directions)) / np.linalg.norm(directions, axis=1)
    return directions * lengths[:, None] * one_g, one_g


@exercise(
    section="What a watch feels",
    examples=[
        (np.array([[0, 0, 1.0], [0, 1.2, 1.6]]), 1),
        (SHAKEN, 1),
        (np.array([[0, 0, 1000.0], [900, 0, 1200]]), 1000),
    ],
    hidden={
        "magnitudes above 1 g": lambda rng: readings(rng, 1, 1),
        "magnitudes below 1 g": lambda rng: readings(rng, 0.3, 1),
        "other units": lambda rng: readings(rng, 1, float(rng.choice([9.81, 256, 1000]))),
    },
    hints=[
        "Take the four steps in turn, and print the shape after each: (n, 3), (n,), (n,), ().",
        "Each sample is a row, so a magnitude combines the numbers along `axis=1`.",
        "`np.maximum(values, 0)` replaces every negative value with 0.",
    ],
)
def mean_enmo(samples, one_g):
    lengths = [(x * x + y * y + z * z) ** 0.5 for x, y, z in samples]
    return sum(length / one_g - 1 for length in lengths if length > one_g) / len(samples)


@mean_enmo.mistake(
    "You combined the numbers down each column, across time. A magnitude combines the x, y and z "
    "of one sample, which lie along a row."
)
def magnitude_down_the_columns(samples, one_g):
    return np.maximum(np.linalg.norm(samples / one_g, axis=0) - 1, 0).mean()


@mean_enmo.mistake(
    "Magnitudes below 1 g are cancelling those above it. Set each negative value to 0 before you "
    "take the mean, not after."
)
def keeps_negative_values(samples, one_g):
    return np.linalg.norm(samples / one_g, axis=1).mean() - 1


@mean_enmo.mistake(
    "You counted a dip below 1 g as movement, by taking its absolute value. ENMO counts it as 0."
)
def takes_absolute_values(samples, one_g):
    return np.abs(np.linalg.norm(samples / one_g, axis=1) - 1).mean()


@mean_enmo.mistake(
    "You left out the samples that are not above 1 g. They count as 0, and stay in the mean."
)
def drops_negative_values(samples, one_g):
    return mean_enmo(samples[np.linalg.norm(samples, axis=1) > one_g], one_g)


@mean_enmo.mistake(
    "This is the largest value, not the mean. `np.max(values, 0)` takes the 0 for an axis; it is "
    "`np.maximum` that compares each value with 0."
)
def max_for_maximum(samples, one_g):
    return np.max(np.linalg.norm(samples / one_g, axis=1) - 1, 0)


@mean_enmo.mistake("You converted the wrong way. A reading of `one_g` should become 1.")
def multiplies_by_the_unit(samples, one_g):
    return mean_enmo(samples * one_g, 1)


@mean_enmo.mistake(
    "You took the samples to be in g already. Use `one_g` to convert them before subtracting 1."
)
def ignores_units(samples, one_g):
    return mean_enmo(samples, 1)


@mean_enmo.mistake("You removed gravity, but your result is still in the samples' units, not in g.")
def answers_in_the_given_units(samples, one_g):
    return mean_enmo(samples, one_g) * one_g


def recording(rng, leftover):
    rate, seconds = int(rng.integers(2, 7)), int(rng.integers(2, 6))
    rows = rate * seconds * rng.integers(2, 6) + leftover * rng.integers(1, rate * seconds)
    return rng.normal(size=(rows, 3)).round(2), rate, seconds


@exercise(
    section="Windows",
    examples=[
        (np.arange(12).reshape(4, 3), 2, 1),
        (np.arange(15).reshape(5, 3), 1, 2),
        (np.arange(27).reshape(9, 3), 2, 2),
        (np.arange(18).reshape(6, 3), 2, 1),
    ],
    hidden={
        "a whole number of windows": lambda rng: recording(rng, leftover=False),
        "samples left over": lambda rng: recording(rng, leftover=True),
    },
    hints=[
        "Work out two whole numbers first: the samples in one window, and the windows that fit.",
        "`//` divides and rounds down. Slice off the samples that do not fill a window.",
        "Either collect one slice for each window, or `reshape` what you kept.",
    ],
)
def cut_into_windows(samples, sample_rate, seconds):
    size = sample_rate * seconds
    return [samples[end - size : end] for end in range(size, len(samples) + 1, size)]


@cut_into_windows.mistake(
    "Your windows hold `seconds` samples. Each second holds `sample_rate` samples, so a window "
    "needs more."
)
def takes_seconds_for_samples(samples, sample_rate, seconds):
    return cut_into_windows(samples, 1, seconds)


@cut_into_windows.mistake(
    "This works only when the samples divide exactly into windows. Drop the leftover samples at "
    "the end before you reshape."
)
def reshapes_the_leftovers(samples, sample_rate, seconds):
    return samples.reshape(-1, sample_rate * seconds, 3)


@cut_into_windows.mistake(
    "Your last window is shorter than the others. Leave out a window that cannot be filled."
)
def keeps_a_short_window(samples, sample_rate, seconds):
    size = sample_rate * seconds
    return [samples[start : start + size] for start in range(0, len(samples), size)]


@cut_into_windows.mistake(
    "When the samples divide exactly, you lose the last window although it is full. Check where "
    "your range stops."
)
def loses_the_last_window(samples, sample_rate, seconds):
    return cut_into_windows(samples[:-1], sample_rate, seconds)


@cut_into_windows.mistake(
    "When nothing is left over, you keep nothing: `samples[:-0]` means `samples[:0]`. Slice by "
    "the number of samples to keep instead."
)
def slices_to_minus_zero(samples, sample_rate, seconds):
    size = sample_rate * seconds
    return samples[: -(len(samples) % size)].reshape(-1, size, 3)


@cut_into_windows.mistake(
    "Each of your windows starts one sample after the last one started, so they overlap. "
    "It should start a whole window later."
)
def moves_on_by_one_sample(samples, sample_rate, seconds):
    size = sample_rate * seconds
    return [samples[i : i + size] for i in range(len(samples) // size)]


def timetable(rng, people, overnight):
    pid = people_in_turn(rng, people, 60)
    steps = rng.integers(1, 5, len(pid)).cumsum() * np.timedelta64(900, "s")
    early, late = int(rng.integers(3, 10)), int(rng.integers(14, 22))
    hours = (late, early) if overnight else (early, late)
    return np.datetime64("2024-05-06T00:00:00") + steps, pid, str(rng.choice(pid)), *hours


MORNING = clock("1T08:59", "1T09:00", "1T10:30", "1T11:00")


@exercise(
    section="Four arrays",
    examples=[
        (MORNING, np.array(["A"] * 4), "A", 9, 11),
        (clock("1T09:00", "1T12:00", "1T08:00", "1T10:00"), np.array(list("AABB")), "B", 9, 11),
        (clock("1T21:00", "1T23:00", "2T03:00", "2T07:00"), np.array(["A"] * 4), "A", 22, 6),
        (clock("1T23:00", "2T03:00", "1T23:00", "2T03:00"), np.array(list("AABB")), "A", 22, 6),
    ],
    hidden={
        "one person by day": lambda rng: timetable(rng, 1, overnight=False),
        "several people": lambda rng: timetable(rng, 4, overnight=False),
        "across midnight": lambda rng: timetable(rng, 2, overnight=True),
    },
    hints=[
        "Make one mask for the person and one for the hours, both as long as `T`.",
        "Across midnight, an hour qualifies if it is late enough or if it is early enough.",
        "Put each comparison in brackets before you combine it with `&` or `|`.",
    ],
)
def rows_between(T, pid, person, start_hour, end_hour):
    hours = T.astype("datetime64[h]").astype(np.int64)
    span = (end_hour - start_hour) % 24
    return [i for i in range(len(T)) if pid[i] == person and (hours[i] - start_hour) % 24 < span]


@rows_between.mistake(
    "You included the hour `end_hour` itself. A period that ends at 11 stops just before 11:00."
)
def includes_the_end(T, pid, person, start_hour, end_hour):
    return rows_between(T, pid, person, start_hour, end_hour + 1)


@rows_between.mistake("You returned other people's rows too. Compare `pid` with `person`.")
def ignores_the_person(T, pid, person, start_hour, end_hour):
    return rows_between(T, np.full(len(T), person), person, start_hour, end_hour)


@rows_between.mistake(
    "You numbered the rows after picking out the person, so they no longer point into the whole "
    "arrays. Combine the masks first, and take row numbers last."
)
def numbers_within_the_person(T, pid, person, start_hour, end_hour):
    return rows_between(T[pid == person], pid[pid == person], person, start_hour, end_hour)


@rows_between.mistake(
    "No hour is both after 22 and before 6. A period that crosses midnight needs another rule."
)
def stops_at_midnight(T, pid, person, start_hour, end_hour):
    return rows_between(T, pid, person, start_hour, end_hour) if start_hour < end_hour else []


@rows_between.mistake(
    "You take an hour that is late enough or early enough, even in a period that does not cross "
    "midnight. There, it must be both."
)
def always_crosses_midnight(T, pid, person, start_hour, end_hour):
    hours = (start_hour, end_hour) if start_hour > end_hour else (0, 23)
    return rows_between(T, pid, person, *hours)


@rows_between.mistake(
    "Other people's rows get in after midnight. `&` is worked out before `|`, so `a & b | c` "
    "means `(a & b) | c`. Put brackets round the two parts of the night."
)
def leaves_out_brackets(T, pid, person, start_hour, end_hour):
    anyone = ignores_the_person(T, pid, person, 0, end_hour) if start_hour > end_hour else []
    return sorted({*rows_between(T, pid, person, start_hour, end_hour), *anyone})


@rows_between.mistake("That is the right mask. Now turn it into row numbers.")
def returns_the_mask(T, pid, person, start_hour, end_hour):
    return np.isin(np.arange(len(T)), rows_between(T, pid, person, start_hour, end_hour))


@rows_between.mistake(
    "`np.where(mask)` and `np.nonzero(mask)` give a tuple, with one array for each dimension. "
    "Return the array inside it."
)
def returns_a_tuple(T, pid, person, start_hour, end_hour):
    return (rows_between(T, pid, person, start_hour, end_hour),)


def diaries(rng, missing):
    pid = people_in_turn(rng, 6, 5)
    Y = rng.choice(WORDS, len(pid)).astype(object)
    Y[rng.random(len(pid)) < missing] = None
    return Y, pid


@exercise(
    section="Counting annotations",
    examples=[
        (text("reading", "reading", "cycling", "reading"), np.array(list("AAAB"))),
        (text("eating", None, "eating", "eating", "driving"), np.array(list("AAABC"))),
    ],
    hidden={
        "every window annotated": lambda rng: diaries(rng, 0),
        "some windows unannotated": lambda rng: diaries(rng, 0.3),
    },
    hints=[
        "For one annotation, which entries of `pid` go with it? How many different ones are there?",
        "`set(values)` keeps one of each value, and unlike `np.unique` it does not mind None.",
    ],
)
def people_per_annotation(Y, pid):
    return Counter(name for name, _ in dict.fromkeys(zip(Y, pid)) if name is not None)


@people_per_annotation.mistake(
    "You counted windows. A person counts once for an annotation, however long they spent on it."
)
def counts_windows(Y, pid):
    return Counter(name for name in Y if name is not None)


@people_per_annotation.mistake(
    "None is not an annotation: it marks a window that has none. Leave it out."
)
def counts_none(Y, pid):
    return Counter(name for name, _ in dict.fromkeys(zip(Y, pid)))


@people_per_annotation.mistake(
    "You counted each person's annotations. Turn it round: count each annotation's people."
)
def counts_annotations_per_person(Y, pid):
    return Counter(person for name, person in dict.fromkeys(zip(Y, pid)) if name is not None)


@people_per_annotation.mistake(
    "Your function stops when `Y` holds None, probably because it sorts: `np.unique` cannot put "
    "None in order among strings. Remove the unannotated windows first."
)
def sorts_none(Y, pid):
    return {name: len(set(pid[name == Y])) for name in np.unique(Y)}


def ballot(rng, *splits):
    """A window with these numbers of samples: two annotations of one label, another, and none."""
    names = rng.permutation(WORDS)[:3].tolist()
    first, second = (f"label {i}" for i in rng.permutation(50)[:2])
    counts = np.multiply(splits[rng.integers(len(splits))], rng.integers(1, 4))
    annotations = rng.permutation(np.repeat(text(*names, None), counts))
    return annotations, dict(zip(names, [first, first, second]))


@exercise(
    section="From annotations to labels",
    examples=[
        (text("strolling", "reading", "reading"), LABEL_MAP),
        (text(*["strolling"] * 3, "reading", "reading", "eating", "eating"), LABEL_MAP),
        (text("strolling", None, None), LABEL_MAP),
        (text(None, "strolling", "strolling"), LABEL_MAP),
        (text(*[None] * 4, *["reading"] * 3, *["strolling"] * 2), LABEL_MAP),
    ],
    hidden={
        "a clear winner": lambda rng: ballot(rng, (6, 0, 3, 0), (2, 1, 7, 0)),
        "annotations that share a label": lambda rng: ballot(rng, (3, 3, 4, 0), (4, 2, 5, 0)),
        "unannotated samples": lambda rng: ballot(rng, (2, 0, 1, 6), (5, 0, 2, 2), (0, 3, 2, 4)),
    },
    draws=10,
    hints=[
        "First make a list with a label, or None, for every sample. Only then count.",
        "`label_map.get(key)` gives None for a key that is not in the dict.",
        "`Counter(values).most_common(1)` gives a list of one pair: the winner and its count.",
    ],
)
def window_label(annotations, label_map):
    mapped = [None if name is None else label_map[name] for name in annotations]
    return max(mapped, key=mapped.count)


@window_label.mistake(
    "You voted on the annotations and then mapped the winner, which splits the vote of a label "
    "that has several annotations. Map first."
)
def votes_then_maps(annotations, label_map):
    return label_map.get(Counter(annotations).most_common(1)[0][0])


@window_label.mistake(
    "You left the unannotated samples out of the vote, so a few annotated ones can name a whole "
    "window. None stands as a candidate. (`value_counts` and `mode` drop it unless told not to.)"
)
def drops_the_unannotated(annotations, label_map):
    return window_label([name for name in annotations if name is not None], label_map)


@window_label.mistake(
    "You return None only when over half of the samples are unannotated. Like any label, None "
    "wins by having more votes than each of the others."
)
def none_needs_a_majority(annotations, label_map):
    mostly_missing = 2 * list(annotations).count(None) > len(annotations)
    return None if mostly_missing else drops_the_unannotated(annotations, label_map)


@window_label.mistake("You returned the winner together with its count. Return the label alone.")
def returns_the_pair(annotations, label_map):
    return Counter(map(label_map.get, annotations)).most_common(1)[0]


@window_label.mistake(
    "Your function stops at a sample with no annotation. None is not a key of `label_map`, and "
    "cannot be sorted among strings, so it needs its own care."
)
def looks_up_none(annotations, label_map):
    return Counter(label_map[name] for name in annotations).most_common(1)[0][0]


@window_label.mistake("You returned an annotation. The result should be a label from `label_map`.")
def returns_an_annotation(annotations, label_map):
    return Counter(annotations).most_common(1)[0][0]


def labelled_days(rng, window_seconds, abstainer=False):
    pid = people_in_turn(rng, 4, 30)
    label, other = rng.permutation(WORDS)[:2].tolist()
    y = rng.choice(text(label, other, None), len(pid))
    if abstainer:
        y[pid == rng.choice(pid)] = rng.choice(text(other, None))
    return y, pid, label, window_seconds


@exercise(
    section="Hours of an activity",
    examples=[
        (text("walk", "walk", "sit", "walk"), np.array(list("AAAB")), "walk", 1800),
        (text("cycle", None, "cycle", "sit"), np.array(list("AAAB")), "cycle", 900),
        (text("sit", "sit", "sit", None), np.array(list("AAAA")), "sit", 30),
    ],
    hidden={
        "30-second windows": lambda rng: labelled_days(rng, 30),
        "other window lengths": lambda rng: labelled_days(rng, int(rng.choice([10, 60, 300]))),
        "people who never do it": lambda rng: labelled_days(rng, 30, abstainer=True),
    },
    hints=[
        "Take the list of people from all of `pid`, before you look at any label.",
        "The sum of a mask is the number of True values in it. An hour has 3600 seconds.",
    ],
)
def hours_per_person(y, pid, label, window_seconds):
    hours = dict.fromkeys(pid.tolist(), 0.0)
    for person in pid[y == label]:
        hours[person] += window_seconds / 3600
    return hours


@hours_per_person.mistake(
    "Someone who never does the activity is missing from your result. They need a 0, or any "
    "average over people will come out too high."
)
def leaves_out_zeros(y, pid, label, window_seconds):
    return hours_per_person(y[y == label], pid[y == label], label, window_seconds)


@hours_per_person.mistake(
    "You took the length of a mask, which counts its False entries too. Its sum counts the True."
)
def takes_the_length_of_a_mask(y, pid, label, window_seconds):
    return dict.fromkeys(pid.tolist(), len(y) * window_seconds / 3600)


@hours_per_person.mistake(
    "Each person gets the hours of the whole group. Count only the rows with their own id."
)
def adds_up_everyone(y, pid, label, window_seconds):
    return dict.fromkeys(pid.tolist(), np.sum(y == label) * window_seconds / 3600)


@hours_per_person.mistake("You assumed 30-second windows. Use the `window_seconds` passed in.")
def assumes_thirty_seconds(y, pid, label, window_seconds):
    return hours_per_person(y, pid, label, 30)


@hours_per_person.mistake("These are minutes. The result should be in hours.")
def gives_minutes(y, pid, label, window_seconds):
    return hours_per_person(y, pid, label, 60 * window_seconds)


@hours_per_person.mistake("These are numbers of windows. Convert them, using their length.")
def gives_windows(y, pid, label, window_seconds):
    return hours_per_person(y, pid, label, 3600)


def interrupted(rng, people, window_seconds):
    pid = people_in_turn(rng, people, 20)
    steps = np.full(len(pid), window_seconds)
    steps[3::9] += window_seconds * rng.integers(1, 200, len(steps[3::9]))
    steps[12] += 86_400 * (people > 1)
    steps[1:][pid[1:] != pid[:-1]] = rng.choice([-90_000, 70_000], people - 1)
    T = np.datetime64("2024-05-06T07:00:00") + steps.cumsum() * np.timedelta64(1, "s")
    return T, pid, window_seconds


@exercise(
    section="Gaps and missing labels",
    examples=[
        (clock("1T09:00:00", "1T09:00:30", "1T09:11:00"), np.array(list("AAA")), 30),
        (clock("1T09:00", "1T09:03", "1T14:00", "1T14:01"), np.array(list("AABB")), 60),
        (clock("1T23:56", "1T23:58", "2T00:02", "2T01:04"), np.array(list("AAAA")), 120),
        (clock("1T09:00", "2T09:11"), np.array(list("AA")), 60),
    ],
    hidden={
        "one person": lambda rng: interrupted(rng, 1, 30),
        "several people, and long gaps": lambda rng: interrupted(rng, 5, 30),
        "other window lengths": lambda rng: interrupted(rng, 1, int(rng.choice([15, 60, 120]))),
    },
    hints=[
        "`np.diff(T)` gives the step from each start to the next: one entry fewer than `T`.",
        "Dividing a step by `np.timedelta64(1, 's')` gives a plain number of seconds.",
        "`pid[1:]` and `pid[:-1]` are the people at the two ends of each step.",
    ],
)
def gap_minutes(T, pid, window_seconds):
    ends = T + np.timedelta64(window_seconds, "s")
    rows = [i for i in range(1, len(T)) if pid[i] == pid[i - 1] and T[i] > ends[i - 1]]
    return [(T[i] - ends[i - 1]) / np.timedelta64(1, "m") for i in rows]


@gap_minutes.mistake(
    "You measured from one window's start to the next one's start. The earlier window was "
    "recorded, so the gap begins only when it ends."
)
def measures_between_starts(T, pid, window_seconds):
    return np.array(gap_minutes(T, pid, window_seconds)) + window_seconds / 60


@gap_minutes.mistake(
    "You took the step from one person's last window to the next person's first for a gap. They "
    "are neighbours in the arrays, but not in one recording."
)
def crosses_people(T, pid, window_seconds):
    return gap_minutes(T, np.zeros(len(T)), window_seconds)


@gap_minutes.mistake("You assumed 30-second windows. Use the `window_seconds` passed in.")
def assumes_half_a_minute(T, pid, window_seconds):
    return gap_minutes(T, pid, 30)


@gap_minutes.mistake(
    "You compared a step in minutes with a window in seconds. Put both in the same unit first."
)
def mixes_units(T, pid, window_seconds):
    return gap_minutes(T, pid, 60 * window_seconds)


@gap_minutes.mistake(
    "A gap of over a day has lost its whole days. A duration's `.seconds` is only the part left "
    "over after them: use `total_seconds()`, or divide by a `np.timedelta64`."
)
def loses_whole_days(T, pid, window_seconds):
    return np.array(gap_minutes(T, pid, window_seconds)) % (24 * 60)


@gap_minutes.mistake("Windows that touch have no gap between them. Leave out the zeros.")
def keeps_zeros(T, pid, window_seconds):
    return np.array(gap_minutes(T, pid, 0)) - window_seconds / 60
