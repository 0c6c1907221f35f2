"""Prepared results, kept by what went into them and shared safely between processes and users."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import platformdirs

# Part of every key: raise it when reading or windowing would give other results.
CACHE_FORMAT = 1


def cache_folder() -> Path:
    """`$WRISTLAB_CACHE`, or else the user's own cache folder."""
    chosen = os.environ.get("WRISTLAB_CACHE")
    return Path(chosen).expanduser().absolute() if chosen else _own_folder()


def locate(name: str, key: object) -> Path:
    """Where the entry for `key`, any JSON value, is or should be made.

    A shared cache that this user cannot write to is still read; what it lacks goes to their own.
    """
    digest = hashlib.sha256(json.dumps([CACHE_FORMAT, key]).encode()).hexdigest()[:20]
    shared = cache_folder() / f"{name}-{digest}"
    nearest = next(path for path in (shared, *shared.parents) if os.access(path, os.F_OK))
    if os.access(nearest, os.R_OK if nearest == shared else os.W_OK):
        return shared
    return _own_folder() / shared.name


def ensure(entry: Path, make: Callable[[Path], object]) -> Path:
    """Unless the folder `entry` exists, have `make` fill a draft folder that then takes its name.

    So an entry is whole or absent. Of many processes that want it at once, one makes it and the
    rest wait. An interrupted draft is handed to the next `make`, which may go on from it.
    """
    if entry.exists():
        return entry
    from filelock import FileLock  # slow to import, and not needed once the cache is warm

    entry.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(entry.with_name(f".{entry.name}.lock"), mode=0o666):
        if not entry.exists():
            # One draft for each user, since nobody can write in what another left behind.
            user = os.getuid() if hasattr(os, "getuid") else 0
            draft = entry.with_name(f".{entry.name}.{user}.draft")
            draft.mkdir(exist_ok=True)
            make(draft)
            for path in draft.iterdir():
                _flush(path)
            draft.rename(entry)
    return entry


def require_space(folder: Path, size: float, purpose: str) -> None:
    free = shutil.disk_usage(folder).free
    if size > free:
        raise OSError(
            f"{purpose} needs {size / 1e9:.1f} GB in {folder}, but {free / 1e9:.1f} GB is free. "
            "Make room, or choose a folder on another disk."
        )


def _flush(path: Path) -> None:
    """Without this, a power cut could leave the final name on an empty file."""
    if path.is_file():
        with path.open("r+b") as file:
            os.fsync(file.fileno())


def _own_folder() -> Path:
    return platformdirs.user_cache_path("wristlab", appauthor=False)
