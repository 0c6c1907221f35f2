"""Labels over time: smooth them with a rolling mode or a hidden Markov model, and draw them.

Throughout, n is the number of windows and k the number of labels. Inputs may be lists, arrays,
Categoricals or Series, and are matched by position. None, NaN and pd.NA mean "no label".

Three options say where one sequence ends and the next begins:
groups   (n,) whose window each is. People may be interleaved; results keep the input's order.
times    (n,) window starts, as clock times (with or without a zone) or elapsed seconds.
max_gap  a longer step between windows starts a new sequence. None bridges every gap.
"""

import colorsys
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wristdata import load_data as load_data
from wristdata import make_windows as make_windows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Duration = str | timedelta  # "100s", "30min", ...
PSEUDOCOUNT = 0.1  # imaginary windows added to each row of counts, however many labels share them
MIN_EVIDENCE = 1e-3  # a classifier's zero means "no tree voted for it", not "impossible"
WALKERS = 256  # how many windows `_walk` works on at once


def rolling_mode(
    t: ArrayLike, y: ArrayLike, window_size: Duration = "100s", *,
    groups: ArrayLike | None = None, center: bool = True, max_gap: Duration | None = "30min",
) -> np.ndarray:  # fmt: skip
    """Replace each label of `y` (n,) by the commonest one around its time `t` (n,). Returns (n,).

    The voters start at most `window_size` / 2 before or after the window; with `center=False`,
    less than `window_size` before it. A tie goes to the nearest voter's label: the window's own
    if that is among the tied. A missing label casts no vote, and stays only if nobody votes.
    """
    y, width = _column(y, "y"), _duration(window_size, "window_size")
    order, first, steps = _sequences(len(y), groups, _times(t, len(y)), max_gap)
    codes, names = pd.factorize(y[order])
    n, here = len(y), np.arange(len(y))

    # Window i hears the voters start[i]:stop[i], all from its own sequence.
    clock, sequence = steps.cumsum(), first.cumsum()
    before, after = (width // 2, width // 2) if center else (width - 1, 0)
    edges = np.append(np.flatnonzero(first), n)
    start = np.maximum(np.searchsorted(clock, clock - before, "left"), edges[sequence - 1])
    stop = np.minimum(np.searchsorted(clock, clock + after, "right"), edges[sequence])

    winner, best = here.copy(), np.zeros(n)
    for code in range(len(names)):
        so_far = np.append(0, np.cumsum(codes == code))
        votes = so_far[stop] - so_far[start]
        voters = np.concatenate([[-1], np.flatnonzero(codes == code), [n]])
        previous, following = voters[so_far[1:]], voters[so_far[1:] + 1]
        behind = np.where(previous >= start, here - previous, np.inf)
        ahead = np.where(following < stop, following - here + 0.5, np.inf)  # a draw: the earlier
        score = votes + 1 / (2 + np.minimum(behind, ahead))  # nearness only settles ties
        winner = np.where(score > best, voters[1], winner)
        best = np.maximum(score, best)
    return _unsort(y[order[winner]], order)


def train_hmm(
    Y_prob: ArrayLike, Y_true: ArrayLike, labels: ArrayLike, uniform_prior: bool = True, *,
    groups: ArrayLike | None = None, times: ArrayLike | None = None,
    max_gap: Duration | None = "30min", classifier_prior: ArrayLike | None = None,
) -> dict[str, np.ndarray]:  # fmt: skip
    """Estimate a hidden Markov model whose hidden state is the true activity, by counting.

    `Y_prob` (n, k), with columns as in `labels` (k,), is what a classifier said about windows it
    was not trained on; predicted labels (n,) also do. All-zero or NaN rows are left out.
    `Y_true` (n,) may have missing labels: a change is counted across them, up to `max_gap`.

    Returns "labels" (k,) and these probabilities:
    "prior" (k,)             of the first label: equal, or else each label's share of `Y_true`
    "transition" (k, k)      of the next label (column), given this one (row)
    "emission" (k, k)        of the classifier's label (column), given the true one (row)
    "classifier_prior" (k,)  of each label, as the classifier assumes; estimated unless given
    """
    labels = _labels(labels)
    k, truth = len(labels), _encode(Y_true, labels, "Y_true")
    if np.ndim(Y_prob) > 1:
        said = _probabilities(Y_prob, labels, "Y_prob")
    else:
        said = _encode(Y_prob, labels, "Y_prob")[:, None] == np.arange(k)
    if len(said) != len(truth):
        raise ValueError(f"Lengths differ: Y_prob has {len(said)} rows, Y_true has {len(truth)}.")
    if not said[truth >= 0].any():
        raise ValueError("Nothing to learn from: no window has a true label and a prediction.")

    # Annotators leave a gap at nearly every change, so pair each label with the next one known.
    order, first, _ = _sequences(len(truth), groups, times, max_gap, keep=truth >= 0)
    path, follows, changes = truth[order], ~first[1:], np.zeros((k, k))
    np.add.at(changes, (path[:-1][follows], path[1:][follows]), 1)

    verdicts = np.array([said[truth == i].sum(axis=0) for i in range(k)])
    emission = _shares(verdicts, PSEUDOCOUNT / 10)  # less: each window of a bout pays it again
    sizes = np.bincount(path, minlength=k)
    if classifier_prior is None:
        classifier_prior = _estimate_classifier_prior(emission, sizes)
    prior = np.ones(k) if uniform_prior else sizes + PSEUDOCOUNT / k
    return {
        "prior": prior / prior.sum(),
        "transition": _allow_direct_changes(_shares(changes, PSEUDOCOUNT)),
        "emission": emission,
        "classifier_prior": _distribution(classifier_prior, (k,), "classifier_prior"),
        "labels": labels,
    }


def _shares(counts: np.ndarray, pseudocount: float) -> np.ndarray:
    """Scale the rows of `counts` (k, k) to sum to 1, leaving nothing impossible."""
    totals, k = counts.sum(axis=1), len(counts)
    # With no counts to go by, a label is taken to last, and to be recognised.
    counts = counts + np.diag(np.where(totals == 0, max(totals.max(), 1), 0)) + pseudocount / k
    return counts / counts.sum(axis=1, keepdims=True)


def _allow_direct_changes(transition: np.ndarray) -> np.ndarray:
    """Make a → c about as likely as a → b → c with a single window of b, if it is not already.

    Pseudocounts fade as data grows. Without this, the cheapest way to make a change that was
    never seen would be to invent a window of some third activity.
    """
    change = transition * (1 - np.eye(len(transition)))
    for b in range(len(change)):
        detour = np.outer(change[:, b], change[b])
        change = np.maximum(change, np.minimum(detour, 0.04))  # and yet it stays unlikely
    np.fill_diagonal(change, transition.diagonal())
    return change / change.sum(axis=1, keepdims=True)


def _estimate_classifier_prior(emission: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The mix of labels (k,) that a classifier expects, given each label's count `sizes` (k,).

    A balanced classifier expects equal shares; an unweighted one, the shares it was trained on.
    Shown the mix it expects, its mean output is that same mix: see which of the two comes back.
    """
    sizes = np.where(sizes > 0, sizes, sizes.max())
    mixes = np.array([np.full(len(sizes), 1 / len(sizes)), sizes / sizes.sum()])
    outputs = mixes @ emission
    balanced, unweighted = np.abs(np.log(outputs / mixes)).sum(axis=1)
    # On new people a balanced classifier also misses rare labels, so ask for a clear win.
    kind = int(2 * unweighted < balanced)
    # A label that only one person did is never predicted for new people. Dividing by that near
    # zero would let it win everywhere.
    expected = np.maximum(outputs[kind], mixes[kind] / 2)
    return expected / expected.sum()


def viterbi(
    Y_obs: ArrayLike, hmm_params: Mapping[str, Any], *, groups: ArrayLike | None = None,
    times: ArrayLike | None = None, max_gap: Duration | None = "30min", weight: float = 1.0,
) -> np.ndarray:  # fmt: skip
    """The most probable sequence of true labels (n,), given a classifier's output `Y_obs`.

    `Y_obs` is labels (n,) or probabilities (n, k). A missing label, or an all-zero or NaN row,
    is no evidence. `hmm_params` is `train_hmm`'s result, or your own dict of "prior",
    "transition", "emission" and "labels" (the classifier is then taken to be balanced).
    The evidence is raised to the power `weight`: above 1, the classifier is trusted more.
    """
    labels, prior, transition, evidence = _log_model(Y_obs, hmm_params, weight)
    order, first, _ = _sequences(len(evidence), groups, times, max_gap)
    evidence = evidence[order]
    scores = _forward(prior, transition, evidence, first, np.maximum.reduce) + evidence

    # Read the path backwards: end on the best label, then ask which label led there best.
    scores, last = scores[::-1], np.roll(first, -1)[::-1]

    def step_back(later: np.ndarray, rows: np.ndarray) -> np.ndarray:
        onward = np.where(last[rows, None], 0, transition.T[later[:, 0]])
        return (scores[rows] + onward).argmax(axis=1, keepdims=True)

    path = _walk(step_back, np.zeros((len(scores), 1), dtype=int))[::-1, 0]
    return labels[_unsort(path, order)]


def posteriors(
    Y_obs: ArrayLike, hmm_params: Mapping[str, Any], *, groups: ArrayLike | None = None,
    times: ArrayLike | None = None, max_gap: Duration | None = "30min", weight: float = 1.0,
) -> np.ndarray:  # fmt: skip
    """Each label's probability at each window (n, k), given the whole sequence. See `viterbi`."""
    _, prior, transition, evidence = _log_model(Y_obs, hmm_params, weight)
    order, first, _ = _sequences(len(evidence), groups, times, max_gap)
    evidence, last = evidence[order], np.roll(first, -1)
    past = _forward(prior, transition, evidence, first, _log_sum)
    # The backward pass is the forward pass with time, and so every transition, reversed.
    future = _forward(np.zeros_like(prior), transition.T, evidence[::-1], last[::-1], _log_sum)
    scores = past + evidence + future[::-1]
    return _unsort(np.exp(scores - _log_sum(scores.T)[:, None]), order)


def _forward(
    prior: np.ndarray, transition: np.ndarray, evidence: np.ndarray, first: np.ndarray,
    combine: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:  # fmt: skip
    """Score each label at each window (n, k) from the windows before it. All is in logarithms.

    Many paths lead to a label. `combine` keeps the best (Viterbi) or adds them up (posteriors).
    """

    def step(before: np.ndarray, rows: np.ndarray) -> np.ndarray:
        # NumPy is quickest when the long axis, here the rows, comes last.
        so_far = (before + evidence[rows - 1]).T.copy()  # (from, rows)
        scores = combine(so_far[:, None, :] + transition[:, :, None])  # (to, rows)
        scores[:, first[rows]] = prior[:, None]
        return (scores - scores.max(axis=0)).T  # only the differences between labels matter

    return _walk(step, np.zeros(evidence.shape))


def _walk(step: Callable[[np.ndarray, np.ndarray], np.ndarray], table: np.ndarray) -> np.ndarray:
    """Do `for row in range(n): table[row] = step(table[row - 1], row)`, many rows at a time.

    Walkers set off from evenly spaced rows, all but the first from a guess. Each goes on into
    the next one's stretch and corrects it, until it finds its own answer already there. A Markov
    chain soon forgets how it began, so that takes few steps, and the result is exactly the loop's.
    """
    n, visited = len(table), np.zeros(len(table), dtype=bool)
    rows = np.arange(0, n, max(n // WALKERS, 32))
    while len(rows):
        new = step(table[rows - 1], rows)
        go_on = ~visited[rows] | (new != table[rows]).any(axis=1)
        table[rows], visited[rows] = new, True
        rows = rows[go_on & (rows < n - 1)] + 1
    return table


def _log_sum(logs: np.ndarray) -> np.ndarray:
    """log(sum(exp(logs))) over the first axis, with the largest taken out so none underflows."""
    largest = logs.max(axis=0, initial=-1e300)
    return largest + _log(np.exp(logs - largest).sum(axis=0))


def _log(probabilities: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):  # log(0) = -inf is just what we mean by "impossible"
        return np.log(probabilities)


def _log_model(Y_obs: Any, hmm: Mapping[str, Any], weight: float) -> tuple[np.ndarray, ...]:
    """Labels (k,), and the logs of the prior (k,), transition (k, k) and evidence (n, k)."""
    if not 0 < weight < np.inf:
        raise ValueError(f"weight must be a positive number, not {weight}.")
    k = len(labels := _labels(hmm["labels"]))
    prior = _distribution(hmm["prior"], (k,), "prior")
    transition = _distribution(hmm["transition"], (k, k), "transition")
    if np.ndim(Y_obs) > 1:
        # Bayes: P(window | label) is proportional to P(label | window) / P(label).
        said = _probabilities(Y_obs, labels, "Y_obs")
        expected = hmm.get("classifier_prior", np.full(k, 1 / k))
        if not (expected := _distribution(expected, (k,), "classifier_prior")).all():
            raise ValueError("classifier_prior holds a zero, and probabilities are divided by it.")
        evidence = np.log(np.maximum(said / expected, MIN_EVIDENCE))
    else:
        emission = _distribution(hmm["emission"], (k, k), "emission")
        by_code = np.vstack([np.log(np.maximum(emission.T, 1e-300)), np.zeros(k)])
        evidence = by_code[_encode(Y_obs, labels, "Y_obs")]  # -1: the zeros
    return labels, _log(prior), _log(transition), weight * evidence


def _sequences(
    n: int, groups: Any, times: Any, max_gap: Duration | None, keep: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Line up the windows (those in the mask `keep`) person by person, and cut them into sequences.

    Returns their row numbers in that order, whether each is the first of a sequence, and the
    microseconds since the window before (0 for a first).
    """
    person, clock = np.zeros(n, dtype=int), np.zeros(n, dtype=np.int64)
    if groups is not None:
        groups = _column(groups, "groups", n)
        person = pd.factorize(groups)[0]
        if (person < 0).any():
            raise ValueError(f"groups has no value at row {person.argmin()}.")
    if times is not None:
        clock = _times(times, n).as_unit("us").asi8
    order = np.argsort(person, kind="stable")
    backwards = (np.diff(clock[order]) < 0) & (np.diff(person[order]) == 0)
    if backwards.any():
        row = order[backwards.argmax() + 1]
        who = "(is this more than one person?)" if groups is None else f"for person {groups[row]}"
        raise ValueError(f"Times are out of order at row {row} {who}.")

    order = order if keep is None else order[keep[order]]
    steps = np.diff(clock[order], prepend=0)
    first = np.diff(person[order], prepend=-1) != 0
    if max_gap is not None:
        first |= steps > _duration(max_gap, "max_gap")
    return order, first, np.where(first, 0, steps)


def _unsort(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    return values[np.argsort(order, kind="stable")]


def _column(values: Any, name: str, n: int | None = None) -> Any:
    """One value for each window, as an array that is indexed by position."""
    if isinstance(values, str) or np.ndim(values) != 1:
        raise ValueError(f"{name} must be one-dimensional, but has shape {np.shape(values)}.")
    if n is not None and len(values) != n:
        raise ValueError(f"Lengths differ: {name} has {len(values)} values for {n} windows.")
    # Through pandas, because NumPy would turn the NaN in ["a", NaN] into the text "nan".
    return values if isinstance(values, np.ndarray) else pd.Series(values).to_numpy()


def _times(times: Any, n: int) -> pd.DatetimeIndex:
    index = pd.Index(times) if len(times) else pd.Index([], dtype=float)
    if len(index) != n:
        raise ValueError(f"Lengths differ: there are {len(index)} times for {n} windows.")
    if index.hasnans:
        raise ValueError(f"The time of row {index.isna().argmax()} is missing.")
    if index.dtype.kind in "iuf":
        index = pd.to_timedelta(index, unit="s")
    if index.dtype.kind == "m":
        return pd.Timestamp(0) + index
    in_utc = pd.to_datetime(index, format="ISO8601", utc=True, cache=False)
    return in_utc.tz_convert(pd.Timestamp(index[0]).tz)  # a zone of None gives zone-less times back


def _duration(value: Duration, name: str) -> int:
    """In microseconds. pandas would read a bare number as nanoseconds, which nobody means."""
    duration = pd.Timedelta(value.lower() if isinstance(value, str) else value)
    if not duration >= pd.Timedelta("1ms"):
        raise ValueError(f"{name} must be positive and have a unit, like '100s', not {value!r}.")
    return duration // pd.Timedelta("1us")


def _labels(labels: Any) -> np.ndarray:
    labels = _column(labels, "labels")
    if not len(labels) or pd.isna(labels).any() or len(set(labels)) < len(labels):
        raise ValueError(f"labels must name each label once, but is {labels.tolist()}.")
    return labels


def _encode(values: Any, labels: np.ndarray, name: str) -> np.ndarray:
    """Each value's position in `labels`, or -1 where it is missing."""
    codes, found = pd.factorize(_column(values, name))
    position = {label: i for i, label in enumerate(labels.tolist())}
    if unknown := [label for label in found.tolist() if label not in position]:
        raise ValueError(f"{name} holds {unknown[:5]}, not in labels {labels.tolist()}.")
    return np.array([position[label] for label in found.tolist()] + [-1])[codes]


def _probabilities(values: Any, labels: np.ndarray, name: str) -> np.ndarray:
    """(n, k) rows that sum to 1, or are all zero where the classifier gave no estimate."""
    if isinstance(values, pd.DataFrame) and set(values.columns) == set(labels):
        values = values[labels]
    table = np.asarray(values, dtype=float)
    if table.shape[1:] != labels.shape:
        raise ValueError(f"{name} has shape {table.shape}, but there are {len(labels)} labels.")
    if (table < 0).any() or np.isinf(table).any():
        raise ValueError(f"{name} must hold probabilities, but has negative or infinite values.")
    totals = table.sum(axis=1, keepdims=True)
    return np.divide(table, totals, out=np.zeros(table.shape), where=totals > 0)


def _distribution(values: Any, shape: tuple[int, ...], name: str) -> np.ndarray:
    table = np.asarray(values, dtype=float)
    if table.shape != shape:
        raise ValueError(f"{name} has shape {table.shape}, but these labels need {shape}.")
    if (table < 0).any() or not np.allclose(table.sum(axis=-1), 1, atol=0.02):
        raise ValueError(f"{name} must hold probabilities that sum to 1 along each row.")
    return table


# From the colour-blind-safe sets of Okabe and Ito, and of Paul Tol.
ACTIVITY_COLOURS = {"sleep": "#332288", "sit-stand": "#56b4e9", "vehicle": "#882255",
                    "mixed": "#f0e442", "walking": "#009e73", "bicycling": "#d55e00"}  # fmt: skip
OTHER_COLOURS = ["#ee7733", "#0072b2", "#99ddff", "#664400", "#ee3377", "#eedd88", "#117733",
                 "#aa4499", "#44bb99", "#cc3311", "#aaaa00", "#ffaabb", "#6699cc", "#bbee88",
                 "#004488", "#997700", "#cc79a7", "#225555"]  # fmt: skip
MISSING_COLOUR = "#c4c4c4"


def label_colours(labels: ArrayLike) -> dict[Any, str]:
    """A colour for each distinct label. The six usual ones keep theirs, whichever are present."""
    found = pd.factorize(_column(labels, "labels"))[1].tolist()
    colours = {label: colour for label, colour in ACTIVITY_COLOURS.items() if label in found}
    others = sorted(set(found) - set(colours), key=lambda label: (isinstance(label, str), label))
    colours.update(zip(others, OTHER_COLOURS))
    for i, label in enumerate(others[len(OTHER_COLOURS) :]):
        rgb = colorsys.hsv_to_rgb(i * 0.618034 % 1, 0.7, 0.95 - 0.2 * (i % 3))
        colours[label] = "#" + bytes(round(255 * part) for part in rgb).hex()
    return colours


def plot_compare(
    t: ArrayLike, y_true: ArrayLike | None, y_pred: ArrayLike, trace: ArrayLike | None = None, *,
    colours: Mapping[Any, str] | None = None,
) -> tuple["Figure", np.ndarray]:  # fmt: skip
    """Draw one person's true labels (n,) above the predicted ones (n,), at local times `t` (n,).

    `trace` (n,), the movement in each window, goes on top. Windows without a label are grey, and
    time that was not recorded is blank. `y_true=None` leaves that band out. For the same colours
    in several figures, pass `colours=label_colours(all_labels)`. Returns figure and axes.
    """
    import matplotlib.dates as mdates
    import matplotlib.pyplot as plt
    from matplotlib.patches import Patch

    if not (n := len(y_pred := _column(y_pred, "y_pred"))):
        raise ValueError("There are no windows to plot.")
    bands = {} if y_true is None else {"true": _column(y_true, "y_true", n)}
    bands["predicted"] = y_pred
    trace = None if trace is None else pd.to_numeric(_column(trace, "trace", n), errors="coerce")
    every_label = np.concatenate([y.astype(object) for y in bands.values()])
    colours = {name: (colours or {}).get(name, c) for name, c in label_colours(every_label).items()}

    clock = _times(t, n)
    _sequences(n, None, clock, None)  # refuses times that are out of order
    zone, start = clock.tz, mdates.date2num(clock.to_numpy("datetime64[us]"))  # in days
    steps = np.diff(start)
    length = np.quantile(steps[steps > 0], 0.25, method="lower") if steps.any() else 30 / 86400
    gap_after = np.append(steps > 1.1 * length, True)
    end = np.where(gap_after, start + length, np.roll(start, -1))

    heights = [1.6] * (trace is not None) + [1.0] * len(bands)
    entries = {**colours, **({"no label": MISSING_COLOUR} if pd.isna(every_label).any() else {})}
    columns = min(len(entries), 7, max(1, 120 // (8 + max(len(str(name)) for name in entries))))
    fig, grid = plt.subplots(
        len(heights), sharex=True, squeeze=False, height_ratios=heights, layout="constrained",
        figsize=(10, 0.7 + 0.6 * sum(heights) + 0.22 * np.ceil(len(entries) / columns)),
        facecolor=plt.rcParams["axes.facecolor"],  # opaque, so it can be read on a dark page
    )  # fmt: skip
    axs = grid[:, 0]
    if trace is not None:
        x = np.column_stack([start, end, end]).ravel()
        y = np.column_stack([trace, trace, np.where(gap_after, np.nan, trace)]).ravel()
        axs[0].plot(x, y, color=plt.rcParams["text.color"], linewidth=0.6)
        axs[0].set_ylabel("movement", rotation=0, ha="right", va="center")
    for ax, (name, y) in zip(axs[-len(bands) :], bands.items()):
        # One rectangle for each unbroken run of a label: far fewer than one for each window.
        codes, found = pd.factorize(y)
        last = np.flatnonzero(gap_after | (codes != np.roll(codes, -1)))
        left = start[np.append(0, last[:-1] + 1)]
        palette = np.array([colours[label] for label in found.tolist()] + [MISSING_COLOUR])
        spans = np.column_stack([left, end[last] - left])
        ax.broken_barh(spans, (0, 1), facecolors=palette[codes[last]].tolist(), linewidth=0)
        ax.set(ylim=(0, 1), yticks=[])
        ax.set_ylabel(name, rotation=0, ha="right", va="center")

    locator = mdates.AutoDateLocator(tz=zone)
    formatter = mdates.ConciseDateFormatter(locator, zone, show_offset=False)
    formatter.formats[2:] = ["%b-%d", "%H:%M", "%H:%M", "%H:%M:%S"]  # not a bare day or second
    axs[-1].xaxis.set(units=zone, major_locator=locator, major_formatter=formatter)
    axs[-1].set(xlim=(start[0], end[-1]), xlabel=f"time ({zone})" if zone else "time")
    patches = [Patch(color=colour) for colour in entries.values()]
    names = [str(name).replace("$", r"\$") for name in entries]
    fig.legend(patches, names, loc="outside lower center", ncols=columns, frameon=False)
    return fig, axs
