"""The `check` object of a chapter: visible checks, hints, and the hidden test."""

import html
import json
import os
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from IPython.display import display

from wristlab.checks.judging import NOT_ATTEMPTED, RIGHT, WRONG, Card, Verdict, measured
from wristlab.checks.running import answer_request, run_case

CARDS_FILE = "checks.json"
CARDS_FORMAT = 1
_COLOURS = {RIGHT: "#009E73", WRONG: "#D55E00", NOT_ATTEMPTED: "#999999"}
_HINT_COLOUR = "#56B4E9"


class Checker:
    """Checks the answers in the notebook that makes it.

    `check("name")` tries the function of that name on a few small examples.
    `check.hint("name")` gives one more hint each time that it is run.
    """

    def __init__(self, folder: str | Path = ".") -> None:
        self._folder = Path(folder).resolve()
        path = self._folder / CARDS_FILE
        if not path.is_file():
            raise FileNotFoundError(
                f"{CARDS_FILE} is not in {self._folder}. "
                "Keep the notebook in its chapter's folder, beside that file."
            )
        stored = json.loads(path.read_text(encoding="utf-8"))
        if stored["format"] > CARDS_FORMAT:
            raise ValueError(f"{path} comes from a newer Wristlab. Update your installation.")
        self._chapter = stored["chapter"]
        self._cards = {name: Card.from_json(card) for name, card in stored["exercises"].items()}
        self._hints_given: Counter[str] = Counter()

    def __call__(self, name: str) -> None:
        verdict = self.verdict(name, _callers_answer(name))
        ask = f'For a hint, run `check.hint("{name}")` in a new cell.'
        text = {
            RIGHT: ["It passes these examples. Marking also tries other inputs of the same kinds."],
            WRONG: [verdict.diagnosis],
            NOT_ATTEMPTED: ["Write your answer in the cell above, run it, then run this check."],
        }[verdict.status]
        title = f"{name}: {verdict.status}"
        footer = "" if verdict.status == RIGHT else ask
        _show(_COLOURS[verdict.status], title, text, verdict.example, footer)
        # nbgrader's Validate button counts any cell that does not raise as passed.
        if verdict.status != RIGHT and os.environ.get("NBGRADER_EXECUTION") == "validate":
            raise AssertionError(f"{title}. {verdict.diagnosis}")

    def verdict(self, name: str, function: Any) -> Verdict:
        """What `check(name)` would say of `function`."""
        card = self._card(name)
        return card.judge(
            [measured(run_case(function, a, card.rules), a, card.measure) for a in card.examples]
        )

    def hint(self, name: str) -> None:
        """Show the next hint for an exercise, below those already given."""
        hints = self._card(name).hints
        given = self._hints_given[name] = min(self._hints_given[name] + 1, len(hints))
        footer = "Run this cell again for another." if given < len(hints) else "That was the last."
        _show(_HINT_COLOUR, f"{name}: hint {given} of {len(hints)}", hints[:given], "", footer)

    def hidden(self, name: str, *, points: float) -> float:
        """Run the hidden test and return the points earned, as nbgrader reads partial credit.

        This serves the masters, the solutions and stock nbgrader. Wristlab's own grader asks the
        kernel only for outputs, and marks them outside the sandbox.
        """
        from wristlab.checks.declarations import find_source, load_exercises

        exercise = load_exercises(find_source(self._folder, self._chapter), self._chapter)[name]
        mark = exercise.mark(answer_request(_callers_answer(name), exercise.hidden_request()))
        if mark.fraction < 1 and os.environ.get("NBGRADER_EXECUTION") != "autograde":
            raise AssertionError(f"{name} fails on {list(mark.failed_skills)}. {mark.diagnosis}")
        return mark.fraction * points

    def _card(self, name: str) -> Card:
        if name not in self._cards:
            raise ValueError(f"Give an exercise's name in quotes, one of {list(self._cards)}.")
        return self._cards[name]


def _callers_answer(name: str) -> Any:
    return sys._getframe(2).f_globals.get(name)


def _show(colour: str, title: str, paragraphs: list[str], example: str, footer: str) -> None:
    def paragraph(text: str) -> str:
        marked = re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(text))
        return f'<p style="margin:.4em 0">{marked}</p>' if text else ""

    body = "".join(map(paragraph, paragraphs))
    if example:
        body += f'<pre style="margin:.6em 0">{html.escape(example)}</pre>'
    # Only the border is coloured, so the text follows the light or dark theme.
    box = (
        f'<div style="border-left:5px solid {colour};padding:.3em .9em">'
        f"<strong>{html.escape(title)}</strong>{body}{paragraph(footer)}</div>"
    )
    plain = "\n".join(filter(None, [title, *paragraphs, example, footer]))
    display({"text/html": box, "text/plain": plain}, raw=True)
