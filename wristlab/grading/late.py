"""The policy for late work."""

import math

from nbgrader.api import Gradebook, SubmittedAssignment
from nbgrader.plugins import LateSubmissionPlugin
from nbgrader.preprocessors import AssignLatePenalties
from traitlets import Float
from traitlets.config import Config

DAY = 86_400


class LatePolicy(LateSubmissionPlugin):
    """A share of the marks earned, for each day or part of one after the grace period."""

    percent_per_day = Float(10, min=0, max=100).tag(config=True)
    grace_minutes = Float(15, min=0).tag(config=True)

    def late_submission_penalty(
        self, student_id: str, score: float, total_seconds_late: float
    ) -> float:
        days = math.ceil(max(0, total_seconds_late - 60 * self.grace_minutes) / DAY)
        share = 1 if days and self.penalty_method == "zero" else days * self.percent_per_day / 100
        return score * min(share, 1)


def seconds_late(submission: SubmittedAssignment) -> float:
    return submission.total_seconds_late if submission.assignment.duedate else 0


def apply_late_policy(book: Gradebook, submission: SubmittedAssignment, config: Config) -> None:
    """Work out the penalty afresh: typed marks, due dates and extensions come after grading."""
    late = seconds_late(submission)
    policy = AssignLatePenalties(config=config).plugin_class(config=config)
    for work in submission.notebooks:
        penalty = late and policy.late_submission_penalty(submission.student_id, work.score, late)
        work.late_submission_penalty = min(max(penalty, 0), work.score) if penalty else None
    if any(map(book.db.is_modified, submission.notebooks)):
        book.db.commit()
