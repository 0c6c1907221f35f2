"""The ways in which the course reaches a student: its edition, a wheel, conda and Binder."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wristlab.publishing import student_edition
from wristlab.publishing.masters import Master, grade_id, region
from wristlab.publishing.mirror import mirror
from wristlab.workspace import FIRST_NOTEBOOK, files_in


@pytest.fixture(scope="module")
def edition(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "édition étudiante"
    student_edition.export(repository, folder)
    return folder


def test_the_edition_has_lessons_and_no_secrets(edition, repository):
    files = files_in(edition)
    assert {"run.py", "utils.py", "binder/postBuild", "release/05_hmm/checks.json"} <= set(files)
    assert not [name for name in files if re.match("source|solutions|tests|.*_exercises", name)]
    assert os.access(edition / "binder/postBuild", os.X_OK)
    chapters = "".join(path.read_text("utf-8") for path in edition.glob("release/*/*"))
    assert not re.search(r"Rubric|BEGIN SOLUTION|check\.hidden", chapters)


def test_an_answer_pasted_into_the_manual_stops_the_export(repository, tmp_path, monkeypatch):
    course = tmp_path / "course"
    for folder in (*student_edition.FOLDERS, "source"):
        shutil.copytree(repository / folder, course / folder)
    for name in student_edition.FILES:
        shutil.copy(repository / name, course / name)
    monkeypatch.setattr(student_edition, "require_fresh", lambda root: None)  # tested elsewhere
    answer = next(c for c in Master.read(course, "05_hmm").cells if grade_id(c) == "story_score")
    (course / "docs/tip.md").write_text("\n".join(region(answer.source, "SOLUTION")))
    with pytest.raises(ValueError, match="tip.md holds the answer to 05_hmm/story_score"):
        student_edition.export(course, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_publishing_again_removes_only_what_it_wrote(tmp_path):
    file, out = tmp_path / "file", tmp_path / "out"
    file.write_text("")
    mirror({"old": file, "kept": file}, out)
    (out / "theirs").write_text("")
    mirror({"new": file, "kept": file}, out)
    assert {path.name for path in out.glob("[!.]*")} == {"new", "kept", "theirs"}
    with pytest.raises(ValueError, match="already holds other files"):
        mirror({"new": file}, tmp_path)


def test_a_wheel_starts_the_course_in_an_empty_folder(edition, tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, edition], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    assert not re.search("_exercises|solutions/", " ".join(zipfile.ZipFile(wheel).namelist()))
    prefix, empty = tmp_path / "prefix", tmp_path / "dossier vidé"
    install = ["install", "--no-deps", "--ignore-installed", "--prefix", prefix, wheel]
    subprocess.run([*pip, *install], check=True)
    empty.mkdir()
    environment = os.environ | {"PYTHONPATH": str(next(prefix.glob("lib/*/site-packages")))}
    code = "from wristlab.workspace import course_folder; print(course_folder())"
    run = {"cwd": empty, "env": environment, "check": True, "capture_output": True, "text": True}
    assert subprocess.run([sys.executable, "-c", code], **run).stdout.startswith(str(prefix))
    subprocess.run([sys.executable, "-m", "wristlab", "start", "--no-lab"], **run)
    assert (empty / "work" / FIRST_NOTEBOOK).is_file()
    assert len(list(empty.glob("work/0*/checks.json"))) == 7


@pytest.fixture(scope="module")
def requirements(repository):
    project = tomllib.loads((repository / "pyproject.toml").read_text("utf-8"))["project"]
    lists = [project["dependencies"], *project["optional-dependencies"].values()]
    return [Requirement(line) for lines in lists for line in lines]


def test_every_dependency_is_pinned_within_its_range(repository, requirements):
    text = (repository / "constraints.txt").read_text("utf-8")
    assert "://" not in text
    pins = re.findall(r"^([\w.-]+)==(\S+)", text, flags=re.MULTILINE)
    for wanted in requirements:
        versions = [version for name, version in pins if name == canonicalize_name(wanted.name)]
        assert versions, wanted
        assert all(version in wanted.specifier for version in versions), wanted


def test_conda_and_binder_install_the_same_pins(repository):
    root, binder = (
        yaml.safe_load((repository / name).read_text("utf-8"))["dependencies"]
        for name in ("environment.yml", "binder/environment.yml")
    )
    assert root[:-1] == binder
    assert " ".join(root[-1]["pip"]) in (repository / "binder/postBuild").read_text("utf-8")
    opens = json.loads((repository / "binder/jupyter_lab_config.json").read_bytes())
    assert opens["LabApp"]["default_url"].endswith(f"work/{FIRST_NOTEBOOK}")


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_imports_run_one_way(repository):
    data = {name for path in repository.glob("wristdata/**/*.py") for name in imports(path)}
    assert not data & {"utils", "wristlab"}
    assert "wristlab" not in set(imports(repository / "utils.py"))


def test_every_imported_library_is_declared(repository, requirements):
    declared = {canonicalize_name(wanted.name) for wanted in requirements} | {"wristlab"}
    providers = packages_distributions()
    paths = [repository / "utils.py", *repository.glob("wrist[dl]a*/**/*.py")]
    imported = {name for path in paths for name in imports(path)} - set(sys.stdlib_module_names)
    for name in imported - {"utils", "wristdata", "wristlab"}:
        assert declared & set(map(canonicalize_name, providers[name])), name


def test_help_imports_no_heavy_library():
    code = "import sys, wristlab.cli; print({'numpy', 'pandas', 'nbgrader'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
