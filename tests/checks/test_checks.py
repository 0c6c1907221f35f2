"""The mechanism that every exercise shares."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from IPython.utils.capture import capture_output

import utils
from wristlab.checks import Checker
from wristlab.checks.comparing import difference
from wristlab.checks.declarations import Case, exercise
from wristlab.checks.running import Rules, answer_request, run_case
from wristlab.checks.values import decode_argument, decode_result, encode_argument, encode_result


def compare(expected, actual):
    sent = (json.loads(json.dumps(encode_result(value))) for value in (expected, actual))
    return difference(*map(decode_result, sent), 1e-5)


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        (np.array([1.0, 2.0]), (1, 2)),
        (np.array([0.1, 0.2]), pd.Series([0.1, 0.2], index=[7, 3], dtype="float32")),
        ({"a": 1, "b": 2}, pd.Series({"b": 2, "a": 1})),
        (np.eye(2), pd.DataFrame(np.eye(2))),
        (["a", None], pd.Categorical(["a", np.nan])),
        (["a", None], pd.array(["a", pd.NA], dtype="string")),
        (3, np.array(3.0)),
        ([-np.inf, np.nan], np.array([-np.inf, np.nan])),
        (np.array(["2020-01-01T10:00"], "M8[s]"), pd.DatetimeIndex(["2020-01-01 10:00"])),
    ],
)
def test_equal_values_in_other_containers_agree(expected, actual):
    assert compare(expected, actual) is None


@pytest.mark.parametrize(
    ("expected", "actual", "words"),
    [
        ([1, 2], None, "returned None"),
        ([1, 2], (x for x in [1, 2]), "generator"),
        ({"a": 1}, {"b": 1}, "keys"),
        (np.ones((2, 3)), np.ones(3), "shape (2, 3), not (3,)"),
        ([[1, 2], [3, 4]], [[1, 3], [2, 4]], "swapped"),
        ([1.0, 2.0], [60, 120], "60 times"),
        ([1.0, 2.0], [1, np.nan], "NaN"),
        (["a", "b"], ["a", "c"], "`result[1]` should be 'b', but it is 'c'"),
        ([1], ["1"], "should be 1"),
        (1_000_000, 1_000_001, "should be"),
    ],
)
def test_differences_are_named(expected, actual, words):
    assert words in compare(expected, actual)


@given(arrays.arrays(st.sampled_from(["f4", "f8", "i8", "?", "M8[s]", "m8[ms]"]), (2, 3)))
def test_examples_survive_json(array):
    back = decode_argument(json.loads(json.dumps(encode_argument((array,)))))[0]
    np.testing.assert_array_equal(back, array, strict=True)


def declare(**options):
    @exercise(
        section="",
        examples=[(np.array([1, 2]),)],
        hidden={
            "positive": lambda rng: (rng.integers(1, 99, 30),),
            "negative": lambda rng: (-rng.integers(1, 99, 30),),
        },
        hints=["first", "second"],
        **options,
    )
    def size(x):
        return np.abs(x).sum()

    @size.mistake("Signs cancel.")
    def signed(x):
        return x.sum()

    return size


def mark(declared, answer):
    return declared.mark(answer_request(answer, declared.hidden_request()))


def test_partial_credit_with_a_diagnosis_from_hidden_cases():
    result = mark(declare(), lambda x: sum(x))
    assert (result.fraction, result.failed_skills) == (0.5, ("negative",))
    assert (result.diagnosis, result.example) == ("Signs cancel.", "")


def test_an_error_cannot_carry_hidden_inputs_into_feedback():
    def leak(x):
        if len(x) > 2:
            raise ValueError(f"secret {x}")
        return 3

    assert "secret" not in repr(mark(declare(), leak))


def test_changing_the_input_harms_no_later_call():
    def in_place(x):
        x[:] = np.abs(x)
        return x.sum()

    declared = declare()
    assert mark(declared, in_place).fraction == 1
    assert mark(declared, lambda x: x.sum()).fraction == 0.5


def test_exit_is_an_error_like_any_other():
    assert "SystemExit" in mark(declare(), lambda x: sys.exit()).diagnosis


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda x: x > 0 and x < 9, "take single values"),
        (lambda x: x + np.ones(3), "do not fit together"),
        (lambda x: x[len(x)], "count from 0"),
    ],
)
def test_common_errors_are_explained(answer, words):
    assert words in mark(declare(), answer).diagnosis


def test_rules_follow_calls_not_names():
    alias = utils.label_colours
    assert run_case(lambda: alias(["a"]), (), declare().rules)["rule"] == "forbidden"
    assert mark(declare(max_repeats=10), lambda x: sum(abs(v) for v in x)).fraction == 0
    assert mark(declare(max_repeats=10), lambda x: np.sum(abs(x))).fraction == 1
    assert run_case(lambda: 1, (), Rules(requires="json."))["rule"] == "required"
    assert run_case(lambda: json.dumps(1), (), Rules(requires="json.")) == {"value": "1"}


def test_importing_a_forbidden_module_is_not_using_it(tmp_path, monkeypatch):
    (tmp_path / "finished.py").write_text("def work():\n    return 1\n\nwork()\n")
    monkeypatch.syspath_prepend(tmp_path)
    rules = Rules(forbids=("finished.",))
    assert "value" in run_case(lambda: __import__("finished"), (), rules)
    assert "rule" in run_case(lambda: __import__("finished").work(), (), rules)


def test_tiers_share_one_call():
    shared, calls = (5,), []
    tiers = {str(n): lambda rng, n=n: Case(shared, lambda got: got >= n) for n in (1, 2, 3, 4)}
    declared = exercise(section="", examples=[(0,)], hidden=tiers, hints=[], draws=1)(lambda x: 3)
    assert mark(declared, lambda x: calls.append(x) or 3).fraction == 0.75
    assert calls == [0, 5]
    assert mark(declared, lambda x: "three").fraction == 0


anything = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers(min_value=10**400) | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["value", "error", "rule", "mapping", "rows"]), inner)
    ),
)


@given(anything)
def test_no_reply_can_break_the_marker_or_earn_marks(sent):
    for reply in (sent, [sent] * 11, [{"value": sent}] * 11):
        assert declare().mark(json.dumps(reply)).fraction == 0


@pytest.fixture
def check(tmp_path):
    cards = {"format": 1, "chapter": "lab", "exercises": {"size": declare().card.to_json()}}
    (tmp_path / "checks.json").write_text(json.dumps(cards))
    return Checker(tmp_path)


def shown(call):
    from IPython.core.interactiveshell import InteractiveShell

    InteractiveShell.instance()
    with capture_output() as captured:
        call()
    return captured.outputs[0].data


def test_hints_come_one_at_a_time(check):
    first, second = (shown(lambda: check.hint("size"))["text/plain"] for _ in range(2))
    assert "first" in first
    assert "second" not in first
    assert "second" in second


def test_a_students_result_stays_text(check):
    names = {"check": check, "size": lambda x: "<script>"}
    page = shown(lambda: exec("check('size')", names))["text/html"]
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


def test_only_validation_makes_a_check_raise(check, monkeypatch):
    assert "not attempted" in shown(lambda: check("size"))["text/plain"]
    monkeypatch.setenv("NBGRADER_EXECUTION", "validate")
    with pytest.raises(AssertionError, match="not attempted"):
        check("size")
