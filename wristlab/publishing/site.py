"""The static site: executed lessons without answers, the manual, the API reference and search."""

import importlib.util
import re
import shutil
import tempfile
from pathlib import Path

import nbformat
from nbgrader.utils import is_grade

from wristlab.publishing.executing import execute
from wristlab.publishing.mirror import mirror, require_ours
from wristlab.publishing.student_edition import student_files
from wristlab.workspace import FIRST_NOTEBOOK, files_in

API_MODULES = ("utils", "wristdata", "wristdata.features", "wristdata.simulator", "wristlab.study")
GUIDES = ("docs/students", "docs/instructors")


def build_site(root: Path, folder: Path) -> None:
    if not importlib.util.find_spec("myst_nb"):
        raise ValueError('The site needs more libraries: pip install -e ".[site]"')
    from sphinx.cmd.build import build_main

    require_ours(folder)
    with tempfile.TemporaryDirectory() as scratch:
        pages, html = Path(scratch, "pages"), Path(scratch, "html")
        _gather(root, pages)
        _run_lessons(pages)
        _write_index(root, pages)
        (pages / "conf.py").write_text(f"from {__package__}.site_settings import *\n", "utf-8")
        arguments = ["-q", "--fail-on-warning", "-d", str(Path(scratch, "trees"))]
        if build_main([*arguments, str(pages), str(html)]):
            raise ValueError("The site was not built; Sphinx's reasons are above.")
        mirror(files_in(html), folder)


def _gather(root: Path, pages: Path) -> None:
    """Lay the lessons out as in a student's workspace, so that their links hold."""
    for name, path in student_files(root).items():
        top, _, rest = name.partition("/")
        if top in ("notebooks", "release", "docs"):
            page = pages / (name if top == "docs" else rest)
            page.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, page)


def _run_lessons(pages: Path) -> None:
    paths = sorted(pages.rglob("*.ipynb"))
    for path, notebook in zip(paths, execute(paths)):
        # Checks and empty answer boxes are of no use without a kernel.
        notebook.cells = [cell for cell in notebook.cells if not is_grade(cell)]
        nbformat.write(notebook, path)


def _write_index(root: Path, pages: Path) -> None:
    def names(pattern: str) -> list[str]:
        return sorted(p.relative_to(pages).with_suffix("").as_posix() for p in pages.glob(pattern))

    first = Path(FIRST_NOTEBOOK).stem
    contents = {
        "Course": [first, *names("*/*.ipynb")],
        "More notebooks": [name for name in names("*.ipynb") if name != first],
        "Manual": [*GUIDES, *(name for name in names("docs/*.md") if name not in GUIDES), "api"],
    }
    opening = re.split(r"^## ", (root / "README.md").read_text(encoding="utf-8"), flags=re.M)[0]
    trees = [
        "\n".join(["```{toctree}", f":caption: {caption}", ":maxdepth: 1", *entries, "```"])
        for caption, entries in contents.items()
    ]
    (pages / "index.md").write_text("\n\n".join([opening, *trees]), encoding="utf-8")
    modules = (
        f"{name}\n{'-' * len(name)}\n\n.. automodule:: {name}\n   :members:\n"
        for name in API_MODULES
    )
    (pages / "api.rst").write_text("\n".join(["API reference\n=============\n", *modules]), "utf-8")
