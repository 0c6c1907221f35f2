"""The instructor's side: declare an exercise, and mark the outputs of an answer to it.

The declarations themselves live in `source/<chapter>_exercises.py`, which students never get.
"""

import functools
import inspect
import json
import pickle
import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from wristlab.checks.judging import NOT_ATTEMPTED, RIGHT, RULE_MESSAGES, WRONG, Card, measured
from wristlab.checks.running import Outcome, Rules, run_quietly
from wristlab.checks.values import decode_result

COURSE_CODE = ("utils.", "wristdata.", "wristlab.study.")


@dataclass(frozen=True)
class Case:
    """A hidden input whose result is judged by `accept(result)`, not against the reference."""

    arguments: tuple
    accept: Callable[[Any], bool] | None = None


@dataclass(frozen=True)
class Mistake:
    name: str
    diagnosis: str
    function: Callable


@dataclass(frozen=True)
class Mark:
    """The result of a hidden test. No field holds a hidden input or output."""

    fraction: float
    status: str
    diagnosis: str = ""
    mistake: str | None = None
    failed_skills: tuple[str, ...] = ()
    example: str = ""


@dataclass(eq=False)
class Exercise:
    """One coding exercise. docs/exercises.md explains each field."""

    reference: Callable
    section: str
    examples: list[tuple]
    hidden: dict[str, Callable[[np.random.Generator], tuple | Case]]
    hints: list[str]
    draws: int = 5
    tolerance: float = 1e-5
    forbids: Sequence[str] = ()
    allow_course_code: bool = False
    requires: str | None = None
    max_repeats: int | None = None
    driver: Callable | None = None
    measure: Callable | None = None
    mistakes: list[Mistake] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.reference.__name__

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.reference(*arguments, **options)

    def mistake(self, diagnosis: str) -> Callable[[Callable], Callable]:
        """Declare the decorated function as a wrong answer, to be met with `diagnosis`."""

        def declare(function: Callable) -> Callable:
            self.mistakes.append(Mistake(function.__name__, diagnosis, function))
            return function

        return declare

    @functools.cached_property
    def rules(self) -> Rules:
        forbids = (*self.forbids, *(() if self.allow_course_code else COURSE_CODE))
        return Rules(forbids, self.requires, self.max_repeats, _import_path(self.driver))

    @functools.cached_property
    def card(self) -> Card:
        """What the visible check needs."""
        called = self.driver or self.reference
        parameters = list(inspect.signature(called).parameters)[1 if self.driver else 0 :]
        symptoms = {
            mistake.name: {
                "diagnosis": mistake.diagnosis,
                # An error's detail would quote a line of the mistake's code.
                "outcomes": [
                    {key: item for key, item in outcome.items() if key != "detail"}
                    for outcome in self._run(mistake.function, self.examples)
                ],
            }
            for mistake in self.mistakes
        }
        expected = self._run_reference(self.examples)
        measure = _import_path(self.measure)
        return Card(
            parameters, self.examples, expected, self.hints, self.rules, self.tolerance, measure,
            symptoms,
        )  # fmt: skip

    def _measure(self, outcomes: list[Outcome], inputs: list[tuple]) -> list[Outcome]:
        return [measured(*pair, _import_path(self.measure)) for pair in zip(outcomes, inputs)]

    def _run(self, function: Callable, inputs: list[tuple]) -> list[Outcome]:
        return self._measure(run_quietly(function, inputs, self.rules), inputs)

    def _run_reference(self, inputs: list[tuple]) -> list[Outcome]:
        outcomes = self._run(self.reference, inputs)
        for outcome in outcomes:
            if "value" not in outcome:
                raise ValueError(f"The reference answer to {self.name} fails: {outcome}")
        return outcomes

    @functools.cached_property
    def _hidden_cases(self) -> list[tuple[str, Case]]:
        cases = []
        for skill, generate in self.hidden.items():
            rng = np.random.default_rng(zlib.crc32(f"{self.name}/{skill}".encode()))
            for _ in range(self.draws):
                drawn = generate(rng)
                cases.append((skill, drawn if isinstance(drawn, Case) else Case(drawn)))
        return cases

    @functools.cached_property
    def _inputs(self) -> list[tuple]:
        """The examples, then the hidden inputs; cases that share one tuple share one call."""
        distinct = {id(case.arguments): case.arguments for _, case in self._hidden_cases}
        return [*self.examples, *distinct.values()]

    @functools.cached_property
    def _expected(self) -> dict[int, Outcome]:
        inputs = [case.arguments for _, case in self._hidden_cases if case.accept is None]
        return dict(zip(map(id, inputs), self._run_reference(inputs)))

    @functools.cached_property
    def _symptoms(self) -> dict[str, list[Outcome]]:
        return {known.name: self._run(known.function, self._inputs) for known in self.mistakes}

    def hidden_request(self) -> bytes:
        """The inputs for `running.answer_request`. They hold no expected value."""
        return pickle.dumps((self._inputs, self.rules))

    def mark(self, reply: str) -> Mark:
        """Mark the reply to `hidden_request`. Each skill passed in full earns an equal share."""
        _ = self.card, self._expected  # a faulty declaration must raise, not cost marks
        try:
            raw = _read_outcomes(reply, len(self._inputs))
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
            return Mark(
                0, WRONG, "Your function's results could not be read.", None, (*self.hidden,)
            )
        if all("unattempted" in outcome for outcome in raw):
            return Mark(0, NOT_ATTEMPTED, failed_skills=(*self.hidden,))
        outcomes = self._measure(raw, self._inputs)
        position = {id(arguments): i for i, arguments in enumerate(self._inputs)}
        failures = [
            (skill, i)
            for skill, case in self._hidden_cases
            if not self._passes(case, raw[i := position[id(case.arguments)]], outcomes[i])
        ]
        failed = tuple(dict.fromkeys(skill for skill, _ in failures))
        if not failed:
            return Mark(1, RIGHT)
        fraction = 1 - len(failed) / len(self.hidden)
        visible = self.card.judge(outcomes[: len(self.examples)])
        if visible.status == WRONG:
            return Mark(
                fraction, WRONG, visible.diagnosis, visible.mistake, failed, visible.example
            )
        diagnosis, mistake = self._diagnose_hidden(outcomes, [i for _, i in failures])
        return Mark(fraction, WRONG, diagnosis, mistake, failed)

    def _passes(self, case: Case, raw: Outcome, outcome: Outcome) -> bool:
        if case.accept is None:
            return self.card.agree(self._expected[id(case.arguments)], outcome)
        try:
            return "value" in raw and bool(case.accept(decode_result(raw["value"])))
        except (ValueError, TypeError, LookupError):
            return False

    def _diagnose_hidden(self, outcomes: list[Outcome], wrong: list[int]) -> tuple[str, str | None]:
        first = outcomes[wrong[0]]
        if "rule" in first:
            return RULE_MESSAGES[first["rule"]], None
        judged_by_value = all(case.accept is None for _, case in self._hidden_cases)
        if judged_by_value and (name := self.card.recognise(outcomes, wrong, self._symptoms)):
            return self.card.symptoms[name]["diagnosis"], name
        how = f"stops with {first['error']}" if "error" in first else "falls short"
        return f"Your function passes the visible examples, but {how} on other inputs.", None


def _read_outcomes(reply: str, count: int) -> list[Outcome]:
    """Parse what a student's kernel sent, keeping only well-formed outcomes."""

    def bounded(digits: str) -> int | float:
        return int(digits) if len(digits) < 19 else float(digits)

    outcomes: list[Outcome] = []
    for sent in json.loads(reply, parse_int=bounded):
        detail = {"detail": str(sent.get("detail", ""))[:600]}
        if "value" in sent:
            decode_result(sent["value"])
            outcomes.append({"value": sent["value"]})
        elif "error" in sent:
            outcomes.append({"error": re.sub(r"\W", "", sent["error"])[:40] or "Error"} | detail)
        elif sent.get("rule") in RULE_MESSAGES:
            outcomes.append({"rule": sent["rule"]} | detail)
        else:
            outcomes.append({"unattempted": sent["unattempted"] or True})
    if len(outcomes) != count:
        raise ValueError("wrong number of results")
    return outcomes


def _import_path(function: Callable | None) -> str | None:
    return function and f"{function.__module__}:{function.__name__}"


def exercise(**declaration: Any) -> Callable[[Callable], Exercise]:
    """Declare an exercise, named after the decorated function, which is a right answer to it."""
    return lambda reference: Exercise(reference, **declaration)


def declarations_path(source_dir: Path, chapter: str) -> Path:
    """Beside the chapter's folder, not in it: nbgrader releases all that is inside."""
    return Path(source_dir) / f"{chapter}_exercises.py"


def find_source(folder: Path, chapter: str) -> Path:
    """The `source/` folder of the course that `folder` lies in."""
    for parent in folder.parents:
        if declarations_path(parent / "source", chapter).is_file():
            return parent / "source"
    raise FileNotFoundError(f"Hidden tests need the course's source/{chapter}_exercises.py.")


def load_exercises(source_dir: Path, chapter: str) -> dict[str, Exercise]:
    """A chapter's exercises by name; none if it has no declarations."""
    path = declarations_path(source_dir, chapter)
    return _load(str(path), path.read_text(encoding="utf-8")) if path.is_file() else {}


@functools.cache
def _load(filename: str, code: str) -> dict[str, Exercise]:
    namespace: dict[str, Any] = {"__name__": "exercises"}
    exec(compile(code, filename, "exec"), namespace)
    return {item.name: item for item in namespace.values() if isinstance(item, Exercise)}
