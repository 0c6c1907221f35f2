"""The autograded notebook, which Formgrader shows to the instructor.

Formgrader trusts a notebook's Markdown and outputs, so nothing that a student wrote goes in as it
came. Test cells are as released, so the notebook holds no hidden code either.
"""

import base64
import copy
import html
import re
from collections.abc import Iterator
from typing import Any

import mistune
from nbformat import NotebookNode, v4

from wristlab.grading.rebuild import ANSWER, LESSON, TEST, Rebuilt
from wristlab.grading.results import CellResult, NotebookResult
from wristlab.grading.submission import as_text
from wristlab.publishing.masters import grade_id

LONGEST_TEXT = 100_000
LONGEST_OUTPUT = 10_000
MOST_OUTPUTS = 20
LARGEST_PICTURE = 2_000_000
_PICTURES = ("image/png", "image/jpeg")
# MathJax has commands that make links and styles. Text is typeset only if it uses none but these.
_PLAIN_TEX = re.compile(
    r"alpha|beta|gamma|delta|epsilon|theta|lambda|mu|pi|rho|sigma|tau|phi|omega|Delta|Sigma|sum|"
    r"prod|frac|sqrt|log|exp|max|min|arg|times|cdot|approx|propto|le|ge|leq|geq|neq|pm|to|mid|in|"
    r"rightarrow|infty|hat|bar|left|right|text|mathrm|mathbf|dots|ldots"
)


class _Renderer(mistune.HTMLRenderer):
    def __init__(self, attachments: Any) -> None:
        super().__init__(escape=True)
        self.attachments = attachments if isinstance(attachments, dict) else {}

    def image(self, text: str, url: str, title: str | None = None) -> str:
        attached = _pictures(self.attachments.get(url.removeprefix("attachment:")))
        sources = [f'<img src="data:{kind};base64,{data}" alt="">' for kind, data in attached]
        return sources[0] if sources else f"[picture: {text}]"

    def link(self, text: str, url: str, title: str | None = None) -> str:
        return f"{text} ({html.escape(url)})"


def safe_html(markdown: str, attachments: Any = None) -> str:
    """Untrusted Markdown as one line of inert HTML, which a second rendering leaves alone."""
    markdown = as_text(markdown[:LONGEST_TEXT])
    try:
        body = mistune.create_markdown(renderer=_Renderer(attachments), plugins=["table"])(markdown)
    except RecursionError:
        body = f"<pre>{html.escape(markdown)}</pre>"
    commands = re.findall(r"\\([A-Za-z]+)", html.unescape(re.sub("<[^>]*>", "", str(body))))
    plain = all(map(_PLAIN_TEX.fullmatch, commands))
    opening = "<div>" if plain else '<div class="tex2jax_ignore mathjax_ignore">'
    return opening + str(body).replace("\n", "&#10;") + "</div>"


def _pictures(data: Any) -> Iterator[tuple[str, str]]:
    for kind in _PICTURES if isinstance(data, dict) else ():
        if 0 < len(encoded := as_text(data.get(kind))) <= LARGEST_PICTURE:
            try:
                yield kind, base64.b64encode(base64.b64decode(encoded)).decode()
            except ValueError:
                continue


def _safe_outputs(outputs: Any) -> Iterator[NotebookNode]:
    """Plain text and pictures only, cut to size."""
    for output in outputs[:MOST_OUTPUTS] if isinstance(outputs, list) else ():
        if not isinstance(output, dict):
            continue
        data = output["data"] if isinstance(output.get("data"), dict) else {}
        if pictures := dict(_pictures(data)):
            yield NotebookNode(output_type="display_data", data=pictures, metadata={})
        elif text := as_text(output.get("text") or data.get("text/plain") or output.get("evalue")):
            yield _printed(text[:LONGEST_OUTPUT] + " [cut short]" * (len(text) > LONGEST_OUTPUT))


def _printed(text: str) -> NotebookNode:
    return NotebookNode(output_type="stream", name="stdout", text=as_text(text))


def _verdict(result: CellResult) -> str:
    skills = f"Failed on: {', '.join(result.failed_skills)}." if result.failed_skills else ""
    lines = [f"{result.verdict}.", result.diagnosis, skills, result.example]
    return "\n".join(filter(None, lines))


def autograded_notebook(
    notebook: Rebuilt, result: NotebookResult, notes: list[str]
) -> NotebookNode:
    """The rebuilt notebook, with a verdict under each test and the outputs that the student saw."""
    cells = [_markdown(safe_html("\n".join(f"- {note}" for note in notes)))] if notes else []
    for cell in notebook.cells:
        original: Any = None if cell.index is None else notebook.master.released.cells[cell.index]
        own = cell.own
        editable = cell.role in (LESSON, ANSWER)
        if own and (original is None or (editable and own.source != original.source)):
            if own.cell_type == "code":
                shown = _code(own.source[:LONGEST_TEXT])
            else:
                shown = _markdown(safe_html(own.source, own.get("attachments")))
            if original and cell.role == ANSWER:
                shown.metadata = copy.deepcopy(original.metadata)
        else:
            shown = copy.deepcopy(original)
        if cell.role == TEST:
            shown.outputs = [_printed(_verdict(result.cells[str(grade_id(shown))]))]
        elif own and shown.cell_type == "code":
            shown.outputs = list(_safe_outputs(own.get("outputs")))
        cells.append(shown)
    return _notebook(cells, notebook.master.released)


def placeholder_notebook(released: NotebookNode, reason: str) -> NotebookNode:
    """Stands in for a notebook that could not be marked, so that marks can still be typed."""
    graded = [copy.deepcopy(cell) for cell in released.cells if grade_id(cell)]
    return _notebook([_markdown(safe_html(f"**{reason}**")), *graded], released)


def _markdown(source: str) -> NotebookNode:
    return NotebookNode(cell_type="markdown", source=source, metadata={})


def _code(source: str) -> NotebookNode:
    return NotebookNode(
        cell_type="code", source=source, metadata={}, execution_count=None, outputs=[]
    )


def _notebook(cells: list[NotebookNode], released: NotebookNode) -> NotebookNode:
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    return NotebookNode(v4.new_notebook(), cells=cells, metadata=released.metadata)
