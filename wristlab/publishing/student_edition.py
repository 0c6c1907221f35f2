"""A self-contained copy of the course with no masters, answers, hidden tests or mistakes' code."""

from pathlib import Path

from wristlab.publishing.build import require_fresh
from wristlab.publishing.leaks import find_leaks
from wristlab.publishing.masters import Master, chapter_names
from wristlab.publishing.mirror import mirror, require_ours
from wristlab.workspace import files_in

FOLDERS = ("binder", "docs", "notebooks", "release", "wristdata", "wristlab")
FILES = (
    ".gitignore", "LICENSE", "constraints.txt", "environment.yml", "pyproject.toml", "run.py",
    "utils.py",
)  # fmt: skip


def student_files(root: Path) -> dict[str, Path]:
    """What students may see, by name. Raises ValueError if any of it is stale or leaks."""
    require_fresh(root)
    paths = [root / name for name in FILES]
    paths += [path for folder in FOLDERS for path in files_in(root / folder).values()]
    masters = [Master.read(root, name) for name in chapter_names(root)]
    if leaks := find_leaks(paths, masters):
        raise ValueError("\n- ".join(["This cannot go to students:", *leaks]))
    files = {path.relative_to(root).as_posix(): path for path in paths}
    return files | {"README.md": Path(__file__).with_name("student_readme.md")}


def export(root: Path, folder: Path) -> int:
    """Write or update the student edition in `folder`, and return the number of its files."""
    require_ours(folder)
    if any(folder.resolve().is_relative_to(root.resolve() / name) for name in (*FOLDERS, "source")):
        raise ValueError(f"{folder} is inside the course's own files. Choose another folder.")
    files = student_files(root)
    mirror(files, folder)
    return len(files)
