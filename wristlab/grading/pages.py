"""Fill the HTML templates. Every value is escaped, and the pages forbid script besides."""

import re

import jinja2
from markupsafe import Markup, escape


def _with_code(text: str) -> Markup:
    """Plain text, with `code` set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("wristlab.grading"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.filters |= {"with_code": _with_code, "marks": lambda value: f"{round(value, 2):g}"}


def render(template: str, **values: object) -> str:
    page = _TEMPLATES.get_template(template).render(**values)
    return page.encode(errors="replace").decode()  # a file's name need not be valid text
