"""The grader itself, on every coding exercise of the course."""

import ast
from pathlib import Path

import pytest

from wristlab.checks import Checker
from wristlab.checks.answers import answer_source, memorising_answer
from wristlab.checks.running import answer_request
from wristlab.publishing.masters import Master, chapter_names, define_answer, grade_id, read_cells

ROOT = Path(__file__).parents[2]
EXERCISES = [
    (chapter, grade_id(cell).removeprefix("test_"))
    for chapter in chapter_names(ROOT)
    for cell in read_cells(ROOT / "source" / chapter)
    if "check.hidden(" in cell.source
]


class Trial:
    def __init__(self, chapter, name):
        self.name = name
        self.master = Master.read(ROOT, chapter)
        self.exercise = self.master.exercises[name]
        self.release = ROOT / "release" / chapter

    def define(self, function=None):
        return define_answer(self.master.cells, self.name, answer_source(self.exercise, function))

    def visible(self, answer):
        return Checker(self.release).verdict(self.name, answer)

    def hidden(self, answer):
        return self.exercise.mark(answer_request(answer, self.exercise.hidden_request()))


@pytest.fixture(params=EXERCISES, ids="/".join)
def trial(request):
    return Trial(*request.param)


def test_two_different_right_answers_earn_full_marks(trial):
    for answer in (define_answer(trial.master.cells, trial.name), trial.define()):
        assert trial.visible(answer).status == "right"
        assert trial.hidden(answer).fraction == 1

    def statements(source):
        function = next(n for n in ast.parse(source).body if getattr(n, "name", "") == trial.name)
        return [ast.unparse(n) for n in function.body if not isinstance(n, ast.Expr)]

    model = next(cell.source for cell in trial.master.cells if grade_id(cell) == trial.name)
    assert statements(model) != statements(answer_source(trial.exercise))


def test_the_stub_earns_nothing(trial):
    stub = define_answer(read_cells(trial.release), trial.name)
    assert trial.visible(stub).status == "not attempted"
    assert (trial.hidden(stub).fraction, trial.hidden(stub).status) == (0, "not attempted")


def test_answers_hard_coded_to_the_examples_earn_nothing(trial):
    for fallback in range(len(trial.exercise.examples)):
        assert trial.hidden(memorising_answer(trial.exercise, fallback)).fraction == 0


def test_empty_answers_earn_nothing(trial):
    for answer in (lambda *given: None, lambda *given: 0, lambda *given: []):
        assert trial.hidden(answer).fraction == 0
    for position in range(len(trial.exercise.examples[0])):
        assert trial.hidden(lambda *given, echoed=position: given[echoed]).fraction == 0


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # some mistakes overflow
def test_each_mistake_loses_marks_and_gets_its_own_diagnosis(trial):
    mistakes = trial.exercise.mistakes
    assert len({mistake.diagnosis for mistake in mistakes}) == len(mistakes) >= 2
    for mistake in mistakes:
        answer = trial.define(mistake.function)
        verdict, mark = trial.visible(answer), trial.hidden(answer)
        assert (verdict.mistake, mark.mistake) == (mistake.name, mistake.name)
        assert verdict.diagnosis == mistake.diagnosis
        assert "expected" in verdict.example
        assert mark.fraction < 1, mistake.name


def test_there_are_hints(trial):
    assert len(trial.exercise.hints) >= 2
