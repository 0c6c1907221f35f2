"""Keep a folder equal to a set of files, touching nothing in it that we did not write."""

import json
import shutil
from pathlib import Path

RECORD = ".published.json"
RECORD_FORMAT = 1


def require_ours(folder: Path) -> None:
    """Refuse a folder that holds anything but an earlier run's files, or a new git repository."""
    occupied = folder.is_dir() and any(path.name != ".git" for path in folder.iterdir())
    if occupied and not (folder / RECORD).is_file():
        raise ValueError(f"{folder} already holds other files. Choose a new or empty folder.")


def mirror(files: dict[str, Path], folder: Path) -> None:
    """Copy each file to its name under `folder`, and remove what only an earlier run wrote."""
    require_ours(folder)
    record = folder / RECORD
    earlier = json.loads(record.read_bytes())["files"] if record.is_file() else []
    for name in set(earlier) - set(files):
        if (folder / name).resolve().is_relative_to(folder.resolve()):
            (folder / name).unlink(missing_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    listing = json.dumps({"format": RECORD_FORMAT, "files": sorted(files)}, indent=1)
    record.write_text(listing + "\n", encoding="utf-8")
    for name, path in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / name)
