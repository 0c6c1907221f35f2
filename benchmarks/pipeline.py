"""Time `wristlab baseline` beside the plain method: from raw files, and from prepared windows.

Run `python benchmarks/pipeline.py`. The data is simulated, at 100 Hz and a day a person. Both
sides get every core and the same files, and their times include starting Python. The targets are
for ours with an empty cache. Its second run finds the features cached; scores never are.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import BASELINE, measure
from numpy.lib.format import open_memmap

from wristdata import make_windows
from wristdata.layout import DICTIONARY_FILE, write_dataset_files
from wristdata.progress import run_all
from wristdata.simulator import annotation_dictionary, simulate_dataset, simulate_recording
from wristlab.study import METHODS

PLAIN = [sys.executable, str(Path(__file__).with_name("plain_method.py"))]


def write_raw(folder: Path, people: int) -> None:
    simulate_dataset(folder, people=people, sample_rate=100)


def write_prepared(folder: Path, people: int) -> None:
    """The annotated windows, in the four arrays that workshop servers keep."""
    if (folder / DICTIONARY_FILE).exists():
        return

    folder.mkdir(parents=True, exist_ok=True)
    # The signal goes by way of the disk: 151 people's is 11 GB.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:

        def windows(number: int) -> tuple[Path, np.ndarray, np.ndarray, np.ndarray]:
            X, Y, T = make_windows(pd.concat(simulate_recording(number, sample_rate=100)))
            path = Path(scratch) / f"{number}.npy"
            np.save(path, X)
            return path, Y, T, np.full(len(Y), f"P{number:03}")

        parts = run_all(windows, [(number + 1,) for number in range(people)], "Simulating")
        paths, *columns = zip(*parts)
        signals = [np.load(path, mmap_mode="r") for path in paths]
        shape = (sum(map(len, signals)), *signals[0].shape[1:])
        np.concatenate(signals, out=open_memmap(folder / "X.npy", "w+", signals[0].dtype, shape))
    for name, arrays in zip(("Y", "T", "pid"), columns):
        np.save(folder / f"{name}.npy", np.concatenate(arrays))
    about = {"name": "Simulated windows", "simulated": True}
    write_dataset_files(folder, annotation_dictionary(), pd.DataFrame({"pid": []}), about)


def compare(title: str, folder: Path, target: int) -> None:
    with tempfile.TemporaryDirectory() as cache:
        runs = {"plain": measure(*PLAIN, folder)}
        for name in ("ours", "ours again, features cached"):
            runs[name] = measure(*BASELINE, "--data", folder, cache=cache)
    plain = runs["plain"]
    print(f"\n{title} (simulated; {os.cpu_count()} cores; the target for `ours` is {target}x)\n")
    print("| | seconds | ratio | CPU seconds | ratio | peak GB |", " | ".join(METHODS), "|")
    print("| --- " * (6 + len(METHODS)) + "|")
    for name, run in runs.items():
        cells = [
            f"{run.seconds:.1f} | {plain.seconds / run.seconds:.1f}x",
            f"{run.cpu_seconds:.1f} | {plain.cpu_seconds / run.cpu_seconds:.1f}x",
            f"{run.peak_bytes / 1e9:.2f}",
            *(f"{run.scores[method]:.2f}" for method in METHODS),
        ]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--raw", type=int, default=9, help="people in raw files: 5 or more, or 0")
    parser.add_argument("--prepared", type=int, default=30, help="people in windows, likewise")
    parser.add_argument(
        "--keep", type=Path, help="a folder in which to keep the data for next time"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for kind, write, title, target in (
            ("raw", write_raw, "Raw files to five scores", 3),
            ("prepared", write_prepared, "Prepared windows to five scores", 10),
        ):
            if people := getattr(arguments, kind):
                folder = Path(arguments.keep or scratch) / f"{kind}-{people}"
                write(folder, people)
                compare(f"{title}, {people} people", folder, target)


if __name__ == "__main__":
    main()
