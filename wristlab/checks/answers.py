"""Right and wrong answers as a student's cell, for testing the grader and for synthetic classes."""

import ast
from collections.abc import Callable
from pathlib import Path

from wristlab.checks.declarations import Exercise
from wristlab.checks.running import Rules, run_case


def answer_source(exercise: Exercise, function: Callable | None = None) -> str:
    """A cell that answers `exercise` with `function`: a mistake's, or by default the reference.

    It brings along what the function uses from its file, under names that no other answer has.
    """
    function = function or exercise.reference
    module = ast.parse(Path(function.__code__.co_filename).read_text(encoding="utf-8"))
    definitions = {name: node for node in module.body for name in _names_bound(node)}
    needed, pending = set(), [function.__name__]
    while pending:
        name = pending.pop()
        if name in definitions and name not in needed:
            needed.add(name)
            if isinstance(node := definitions[name], ast.FunctionDef):
                node.decorator_list = []
            pending += [child.id for child in ast.walk(node) if isinstance(child, ast.Name)]
    kept = [node for node in module.body if needed.intersection(_names_bound(node))]
    renamed = {
        name: exercise.name if name == function.__name__ else f"_{name}_for_{exercise.name}"
        for name in needed
        if not isinstance(definitions[name], ast.Import | ast.ImportFrom)
    }
    for child in (child for node in kept for child in ast.walk(node)):
        for attribute in {ast.Name: ["id"], ast.FunctionDef: ["name"], ast.arg: ["arg"]}.get(
            type(child), []
        ):
            old = getattr(child, attribute)
            setattr(child, attribute, renamed.get(old, old))
    return "\n\n".join(map(ast.unparse, kept))


def _names_bound(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.FunctionDef):
        return [node.name]
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
    if isinstance(node, ast.Assign):
        targets = (child for target in node.targets for child in ast.walk(target))
        return [child.id for child in targets if isinstance(child, ast.Name)]
    return []


def memorising_answer(exercise: Exercise, fallback: int) -> Callable:
    """An answer hard-coded to the visible examples, which repeats one of them for other inputs."""
    memory: dict[str, object] = {}

    def remember(*arguments: object) -> object:
        return memory.setdefault(repr(arguments), exercise.reference(*arguments))

    for example in exercise.examples:
        run_case(remember, example, Rules(driver=exercise.rules.driver))
    default = list(memory.values())[fallback % len(memory)]
    return lambda *arguments: memory.get(repr(arguments), default)
