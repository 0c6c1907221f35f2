"""Run a command from start-up to its five scores, and measure all of it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

BASELINE = [sys.executable, "-m", "wristlab", "baseline"]


@dataclass
class Run:
    seconds: float
    cpu_seconds: float  # of all its processes
    peak_bytes: int  # the largest sum of their resident memory, sampled ten times a second
    scores: dict[str, float]


def watch(*command: str | Path, cache: str | Path, folder: Path | None = None) -> Run:
    """Run any command in `folder`, with `cache` as its cache."""
    environment, peak = os.environ | {"WRISTLAB_CACHE": str(cache)}, 0
    start, before = time.perf_counter(), os.times()
    process = psutil.Popen(command, env=environment, cwd=folder, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        with suppress(psutil.TimeoutExpired):
            process.wait(0.1)
    seconds, after = time.perf_counter() - start, os.times()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    cpu = sum(getattr(after, k) - getattr(before, k) for k in ("children_user", "children_system"))
    return Run(seconds, cpu, peak, {})


def measure(*command: str | Path, cache: str | None = None) -> Run:
    """`command` must take `--json FILE`, and write its scores there as `wristlab baseline` does.

    The cache is a new, empty folder unless one is given.
    """
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "scores.json"
        run = watch(*command, "--json", report, cache=cache or Path(scratch) / "cache")
        scores = json.loads(report.read_text(encoding="utf-8"))["scores"]
    run.scores.update({name: score["macro_f1"] for name, score in scores.items()})
    return run
