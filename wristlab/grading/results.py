"""What grading found for one submission. It is stored beside the autograded notebooks."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

RESULT_FILE = "result.json"
RESULT_FORMAT = 1

GRADED, MISSING, EMPTY, UNREADABLE = "graded", "missing", "empty", "unreadable"
WRONG_NOTEBOOK, INCOMPLETE, FAILED = "wrong_notebook", "incomplete", "grader_error"
NOT_GRADED = "not_graded"
STOPPED, TO_MARK = "stopped", "to be marked"  # of a cell, beside the statuses of a visible check
REASONS = {
    MISSING: "No notebook was handed in.",
    EMPTY: "The notebook is empty.",
    UNREADABLE: "The notebook is damaged or too large, and cannot be read.",
    WRONG_NOTEBOOK: "The notebook that was handed in is not this assignment's.",
    INCOMPLETE: "Only some of the assignment's notebooks could be marked.",
    FAILED: "The grader failed on this submission, and will try again on its next run.",
    NOT_GRADED: "The submission has not been graded yet.",
}


@dataclass
class CellResult:
    """A graded cell. No field holds hidden code, a hidden input or an expected value."""

    score: float | None  # None if a person must mark it
    status: str
    diagnosis: str = ""
    example: str = ""
    failed_skills: list[str] = field(default_factory=list)
    exercise: str | None = None
    mistake: str | None = None
    section: str = ""  # the heading under which it is taught
    answer_digest: str = ""  # shows whether a typed mark was given to this answer or an older one

    @property
    def verdict(self) -> str:
        return "Partly right" if self.failed_skills and self.score else self.status.capitalize()


@dataclass
class NotebookResult:
    status: str
    cells: dict[str, CellResult] = field(default_factory=dict)  # by grade id
    unanswered: list[str] = field(default_factory=list)


@dataclass
class Result:
    fingerprint: str
    notebooks: dict[str, NotebookResult]
    notes: list[str] = field(default_factory=list)  # what was repaired or ignored
    attention: list[str] = field(default_factory=list)  # what an instructor should look at

    @property
    def status(self) -> str:
        statuses = [notebook.status for notebook in self.notebooks.values()]
        if FAILED in statuses:
            return FAILED
        return INCOMPLETE if GRADED in statuses and len(set(statuses)) > 1 else statuses[0]

    def to_json(self) -> str:
        return json.dumps({"format": RESULT_FORMAT} | asdict(self), indent=1)

    @classmethod
    def read(cls, folder: Path) -> "Result | None":
        """None if the submission has not been graded, or its record is damaged."""
        try:
            stored = json.loads((folder / RESULT_FILE).read_bytes())
            if stored.pop("format") <= RESULT_FORMAT:
                for name, notebook in stored["notebooks"].items():
                    cells = {key: CellResult(**cell) for key, cell in notebook["cells"].items()}
                    stored["notebooks"][name] = NotebookResult(**notebook | {"cells": cells})
                return cls(**stored)
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None
        raise ValueError(f"{folder} was graded by a newer Wristlab. Update your installation.")
