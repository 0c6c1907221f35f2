"""The pages that instructors open, in a real browser, with students' text at its worst."""

import base64
import shutil

import pytest
from nbconvert import HTMLExporter
from nbgrader.server_extensions.formgrader.handlers import template_path
from playwright.sync_api import sync_playwright

from wristlab.grading.report import write_report

RUN = "window.ran=1"
MARKUP = f"<img src=x onerror={RUN}><script>{RUN}</script>"
PICTURE = base64.b64encode(b"stands for a picture").decode()
PROSE = (
    f"**Because** a < b.\n\n{MARKUP}\n\n"
    f"[link](javascript:{RUN}) $\\href{{javascript:{RUN}}}{{x}}$\n\n"
    f"```mermaid\n\n{MARKUP}\n```\n\n# {MARKUP}\n\n"
    "![mine](attachment:a.png) ![](attachment:gone.png)"
)
OUTPUTS = [
    {"output_type": "display_data", "data": {"text/html": MARKUP, "text/markdown": MARKUP}},
    {"output_type": "display_data", "data": {"application/javascript": RUN, "text/plain": MARKUP}},
    {"output_type": "display_data", "data": {"image/svg+xml": f"<svg onload={RUN}/>"}},
    {"output_type": "display_data", "data": {"image/png": f'" onerror="{RUN}'}},
    {"output_type": "stream", "name": "stdout", "text": MARKUP},
]


@pytest.fixture(scope="module")
def school(new_school):
    school = new_school()
    work = school.work().set("why", PROSE).set("ask_why", MARKUP).write(PROSE, "lesson")
    work.change("why", attachments={"a.png": {"image/png": PICTURE}}).change(
        "total", outputs=OUTPUTS
    )
    work.answer("spread", f"raise ValueError({MARKUP!r})").add(MARKUP).write(MARKUP, "setup")
    work.cells[1].cell_type = "raw"
    name = f"<img src=x onerror={RUN}>"
    school.submit(
        "hostile", work.beside(f"{name}.html", MARKUP).beside(f"{name}.ipynb", work.text())
    )
    school.submit(name, school.work().beside("lab.ipynb", "{"))
    school.submit("signs", school.work().answer("total", "return x.sum()"))
    school.submit("blank", school.blank())
    school.grade()
    write_report(school.course, ["lab"], school.root / "report.html")
    return school


@pytest.fixture(scope="module")
def visit():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def visit(html):
            """Without the pages' own ban on script, so that the escaping alone is tested."""
            page = browser.new_page(bypass_csp=True, offline=True)
            page.route("**/*", lambda route: route.abort())
            page.set_content(html)
            return page

        yield visit


def assert_inert(page):
    assert page.evaluate("window.ran") is None
    assert page.locator("[onerror], [onload], a[href^=javascript], img[src=x]").count() == 0


def test_the_markup_would_run(visit):
    assert visit(MARKUP).evaluate("window.ran") == 1


def test_formgraders_page(school, visit):
    folder = school.root / "autograded" / "hostile" / "lab"
    exporter = HTMLExporter(template_name="formgrade", extra_template_basedirs=[template_path])
    page = visit(exporter.from_filename(folder / "lab.ipynb", {"index": 0, "total": 1})[0])
    assert_inert(page)
    answer = page.locator(".nbgrader_cell", has=page.locator("#why"))
    assert answer.locator(".tex2jax_ignore strong").inner_text() == "Because"
    assert answer.locator("img[src^='data:image/png']").count() == 1
    assert "That is the mean." in page.inner_text("body")
    # Formgrader serves whatever else is in this folder.
    assert {path.name for path in folder.iterdir()} == {"lab.ipynb", "result.json"}


def test_feedback_page(school, visit):
    page = visit(school.feedback("hostile"))
    assert_inert(page)
    assert MARKUP in page.inner_text("#spread")
    assert page.inner_text(".total") == "Score: 6 / 17"


def test_report(school, visit):
    page = visit((school.root / "report.html").read_text(encoding="utf-8"))
    assert_inert(page)
    assert page.locator("script, link, [src]").count() == 0
    # The scores are 0, 6 and 8 of 17.
    assert page.get_attribute("svg", "aria-label").endswith("1, 0, 0, 1, 1, 0, 0, 0, 0, 0")
    mistakes, hardest, attention = page.locator("table").all()
    commonest = mistakes.locator("tr").nth(1)
    assert " ".join(commonest.inner_text().split()) == "2 middle That is the mean. Spreading"
    section = page.inner_text(commonest.locator("a").get_attribute("href"))
    assert " ".join(section.split()) == "Spreading in release/lab/lab.ipynb Write spread."
    shares = [row.split()[:2] for row in hardest.locator("tr").all_inner_texts()[1:]]
    assert [row for row in shares if row[0] != "why"] == [
        ["middle", "0%"],
        ["spread", "33%"],
        ["total", "50%"],
    ]
    assert "unreadable" in attention.inner_text()
