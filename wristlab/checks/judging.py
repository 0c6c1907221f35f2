"""From outcomes to a verdict. The visible check and the hidden test both judge through here."""

import pkgutil
from dataclasses import dataclass, field
from typing import Any

from wristlab.checks.comparing import difference
from wristlab.checks.running import Outcome, Rules
from wristlab.checks.values import (
    decode_argument,
    decode_result,
    describe,
    encode_argument,
    encode_result,
)

NOT_ATTEMPTED, RIGHT, WRONG = "not attempted", "right", "wrong"
RULE_MESSAGES = {
    "forbidden": "Your answer calls a finished function to do the work. Write it yourself.",
    "required": "Your answer does not use the tool that this exercise practises.",
    "loop": "Your answer loops over the data in Python. This exercise asks for array operations.",
}
# What beginners' commonest errors mean, by a phrase of Python's or NumPy's message.
ERROR_ADVICE = {
    "truth value of": "`and`, `or`, `if` and `max` take single values. For arrays use `&`, `|`, "
    "`np.where` and `np.maximum`, with each comparison in brackets.",
    "broadcast": "Two arrays have shapes that do not fit together. Print each one's `.shape`.",
    "out of bounds": "An index or axis is too large. Both count from 0, so the last is n - 1.",
    "is not defined": "Check that name's spelling, and that the set-up cell has been run.",
}


@dataclass(frozen=True)
class Verdict:
    status: str
    diagnosis: str = ""
    mistake: str | None = None
    example: str = ""


@dataclass(frozen=True)
class Card:
    """All that a student gets of one exercise: inputs and outputs, never code.

    `symptoms` holds, for each known mistake, its diagnosis and its outcomes on the examples.
    """

    parameters: list[str]
    examples: list[tuple]
    expected: list[Outcome]
    hints: list[str]
    rules: Rules
    tolerance: float
    measure: str | None
    symptoms: dict[str, dict[str, Any]] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"examples": encode_argument(self.examples), "rules": vars(self.rules)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Card":
        decoded = {"examples": decode_argument(data["examples"]), "rules": Rules(**data["rules"])}
        return cls(**data | decoded)

    def agree(self, first: Outcome, second: Outcome) -> bool:
        if "value" in first and "value" in second:
            return self._difference(first, second) is None
        return all(first.get(key) == second.get(key) for key in ("error", "rule", "unattempted"))

    def _difference(self, expected: Outcome, actual: Outcome) -> str | None:
        wanted, got = decode_result(expected["value"]), decode_result(actual["value"])
        return difference(wanted, got, self.tolerance)

    def recognise(
        self, outcomes: list[Outcome], wrong: list[int], symptoms: dict[str, list[Outcome]]
    ) -> str | None:
        """The known mistake that best explains the `wrong` ones among `outcomes`, if any does."""
        likeness = {}
        for name, known in symptoms.items():
            same = [i for i, pair in enumerate(zip(known, outcomes)) if self.agree(*pair)]
            explained = [i for i in same if i in wrong and "error" not in outcomes[i]]
            # Any typo raises an error, so an error counts only within an exact, mixed pattern.
            exact = len(same) == len(outcomes) and any("error" not in o for o in outcomes)
            if exact or 2 * len(explained) > len(wrong):
                likeness[name] = len(same)
        return max(likeness, key=likeness.__getitem__, default=None)

    def judge(self, outcomes: list[Outcome]) -> Verdict:
        """Judge an answer by its measured outcomes on the examples."""
        if all("unattempted" in outcome for outcome in outcomes):
            return Verdict(NOT_ATTEMPTED)
        wrong = [i for i, pair in enumerate(zip(self.expected, outcomes)) if not self.agree(*pair)]
        if not wrong:
            return Verdict(RIGHT)
        symptoms = {name: known["outcomes"] for name, known in self.symptoms.items()}
        if mistake := self.recognise(outcomes, wrong, symptoms):
            shown = next(i for i in wrong if self.agree(symptoms[mistake][i], outcomes[i]))
            diagnosis = self.symptoms[mistake]["diagnosis"]
        else:
            shown = wrong[0]
            diagnosis = self._explain(self.expected[shown], outcomes[shown])
        return Verdict(WRONG, diagnosis, mistake, self._illustrate(shown, outcomes[shown]))

    def _explain(self, expected: Outcome, outcome: Outcome) -> str:
        if "rule" in outcome:
            return RULE_MESSAGES[outcome["rule"]]
        if "error" in outcome:
            advice = (text for sign, text in ERROR_ADVICE.items() if sign in outcome["detail"])
            stopped = f"Your function stopped with {outcome['error']} on this input."
            return " ".join([stopped, *advice])
        if "unattempted" in outcome:
            return "For this input your function still reaches `raise NotImplementedError()`."
        return self._difference(expected, outcome) or ""

    def _illustrate(self, index: int, outcome: Outcome) -> str:
        rows = list(zip(self.parameters, self.examples[index]))
        rows.append(("expected", decode_result(self.expected[index]["value"])))
        width = max(len(name) for name, _ in rows)
        lines = [f"{name:>{width}} = {describe(value, width + 3)}" for name, value in rows]
        if "value" in outcome:
            yours = describe(decode_result(outcome["value"]), width + 3)
        else:
            what = outcome.get("error") or "not accepted"
            yours = f"{what}: {outcome.get('detail', '')}".replace("\n", "\n" + " " * (width + 3))
        return "\n".join([*lines[:-1], "", lines[-1], f"{'yours':>{width}} = {yours}"])


def measured(outcome: Outcome, arguments: tuple, measure: str | None) -> Outcome:
    """Reduce a result to what is compared, for exercises that have many right results."""
    if measure is None or "value" not in outcome:
        return outcome
    reduce = pkgutil.resolve_name(measure)
    try:
        return {"value": encode_result(reduce(decode_result(outcome["value"]), *arguments))}
    except Exception:
        # A result that cannot be measured has the wrong form, and is shown as it came.
        return {"value": {"opaque": f"result of another form: {describe(outcome['value'])[:200]}"}}
