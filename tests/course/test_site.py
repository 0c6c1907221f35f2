"""The course site, built by its command and read in Chromium."""

import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")


@pytest.fixture(scope="module")
def site(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "wristlab", "site", folder], cwd=repository, check=True)
    return folder


def test_every_chapter_is_there_with_pictures_and_without_answers(site):
    pages = [path.read_text("utf-8") for path in site.glob("0*/*.html")]
    assert len(pages) == 7
    for page in pages:
        pictures = re.findall(r"<img [^>]*>", page)
        assert pictures
        assert all(re.search(r'alt="[^"]{20,}"', picture) for picture in pictures)
        assert "NotImplementedError" in page
        assert not re.search(r"SOLUTION|HIDDEN|Rubric|output (stderr|traceback)", page)


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
def test_search_finds_lessons_and_api_with_no_other_server(site):
    requests = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.route(re.compile("^https?:"), lambda route: (requests.append(route), route.abort()))
        page.goto((site / "05_hmm/05_hmm.html").as_uri())
        expect(page.locator("math").first).to_be_visible()
        page.locator(".sidebar-search").fill("viterbi")
        page.keyboard.press("Enter")
        for title in ("Hidden Markov models", "Glossary", "utils.viterbi"):
            expect(page.locator("#search-results")).to_contain_text(title)
    assert requests == []
