"""A chapter's page for instructors, drawn from its master and its declarations."""

import ast
from pathlib import Path

from wristlab.checks.declarations import declarations_path
from wristlab.publishing.masters import Master, grade_id


def teaching_notes(root: Path, master: Master) -> str:
    declarations = declarations_path(root / "source", master.name)
    plan = ast.get_docstring(ast.parse(declarations.read_text(encoding="utf-8")))
    parts = [
        f"<!-- Written by `wristlab build` from source/{declarations.name} and the master. -->",
        f"# Teaching {master.name}",
        plan or "",
        "## Coding exercises and common mistakes",
    ]
    for name, test in master.tests.items():
        exercise = master.exercises[name]
        parts += [
            f"### `{name}`: {test.metadata.nbgrader.points:g} points",
            f'Taught in "{exercise.section}". Equal shares for: {"; ".join(exercise.hidden)}.',
            "\n".join(
                f"- **{m.name.replace('_', ' ')}.** {m.diagnosis}" for m in exercise.mistakes
            ),
        ]
    parts.append("## Written questions and rubrics")
    for question, answer in master.written_questions:
        asked = [line for line in question.source.splitlines() if not line.startswith("#")]
        parts += [
            f"### `{grade_id(answer)}`: {answer.metadata.nbgrader.points:g} points",
            "\n".join(f"> {line}".rstrip() for line in "\n".join(asked).strip().splitlines()),
            answer.source,
        ]
    return "\n\n".join(parts) + "\n"
