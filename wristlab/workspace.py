"""A student's own copy of the course. Nothing here overwrites or deletes what they changed."""

import hashlib
import importlib.metadata
import json
import tempfile
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

FIRST_NOTEBOOK = "00_start_here.ipynb"
RECORD = ".wristlab.json"  # the digest of each file as it was delivered
RECORD_FORMAT = 1
CLUTTER = (".ipynb_checkpoints", "__pycache__", ".DS_Store")


@dataclass
class Delivery:
    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)  # edited, and so kept in an older version


def course_folder() -> Path:
    """The folder with `notebooks/` and `release/`: the checkout, or the installed copy."""
    checkout = Path(__file__).parents[1]
    if (checkout / "notebooks" / FIRST_NOTEBOOK).is_file():
        return checkout
    installed = importlib.metadata.files("wristlab") or []
    return next(Path(f.locate()).resolve() for f in installed if f.name == FIRST_NOTEBOOK).parents[
        1
    ]


def default_workspace() -> Path:
    """The workspace that we are in, or else `work/` here."""
    here = Path.cwd()
    return next((p for p in (here, *here.parents) if (p / RECORD).is_file()), here / "work")


def files_in(folder: Path) -> dict[str, Path]:
    """The files under `folder` by relative name, without what editors and Python leave there."""
    found = {path.relative_to(folder): path for path in sorted(folder.rglob("*")) if path.is_file()}
    return {name.as_posix(): p for name, p in found.items() if set(CLUTTER).isdisjoint(name.parts)}


def _course_files(course: Path) -> dict[str, Path]:
    return files_in(course / "notebooks") | files_in(course / "release")


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _write_whole(path: Path, content: bytes) -> None:
    """An interrupted copy must not pass for a student's edit."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)


def deliver(course: Path, workspace: Path) -> Delivery:
    return deliver_files(_course_files(course), workspace)


def deliver_files(files: dict[str, Path], workspace: Path) -> Delivery:
    """Add the files that are missing from `workspace`, and update those that are untouched."""
    record = workspace / RECORD
    delivered = json.loads(record.read_bytes())["files"] if record.is_file() else {}
    delivery = Delivery()
    for name, original in files.items():
        copy, latest = workspace / name, _digest(original)
        present = _digest(copy) if copy.exists() else None
        if present not in (None, latest, delivered.get(name)):
            if delivered.get(name, latest) != latest:
                delivery.outdated.append(name)
            continue
        if present != latest:
            _write_whole(copy, original.read_bytes())
            (delivery.updated if present else delivery.added).append(name)
        delivered[name] = latest
    _write_whole(record, json.dumps({"format": RECORD_FORMAT, "files": delivered}).encode())
    return delivery


def reset(course: Path, workspace: Path, chapter: str) -> Path:
    """Move a chapter or notebook to a new backup, which is returned, and deliver it afresh.

    `chapter` is its name or the start of it, such as `05_hmm`, `05` or `5`.
    """
    names = sorted({name.split("/")[0] for name in _course_files(course)})
    matches = [name for name in names if name.startswith(chapter.rstrip("/\\").zfill(2))]
    if len(matches) != 1:
        raise ValueError(f"{chapter!r} does not pick out one of: {', '.join(names)}.")
    old = workspace / matches[0]
    if not old.exists():
        raise ValueError(f"There is no {old} to reset. `wristlab start` makes a fresh copy.")
    (workspace / "backups").mkdir(exist_ok=True)
    stamp = f"{datetime.now():%Y-%m-%d_%H%M}_"
    backup = old.rename(Path(tempfile.mkdtemp(prefix=stamp, dir=workspace / "backups"), old.name))
    deliver(course, workspace)
    return backup
