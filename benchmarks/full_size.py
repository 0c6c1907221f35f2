"""Take a dataset of CAPTURE-24's size from raw files to scores, and measure time and memory.

Run `python benchmarks/full_size.py FOLDER`. It simulates 151 people for 26 hours at 100 Hz into
FOLDER (9.5 GB; kept, and resumed if interrupted), then runs `wristlab baseline` with an empty
cache. It fails if all the command's processes together ever hold more than 1.5 GB.
"""

import argparse
import os
import shutil
import sys
import tempfile
from itertools import cycle
from pathlib import Path

from measuring import BASELINE, measure

from wristdata.layout import ABOUT_FILE, DICTIONARY_FILE
from wristdata.simulator import simulate_dataset

LIMIT_BYTES = 1.5e9


def link_again(source: Path, folder: Path, people: int) -> None:
    """Make `folder` a dataset of `people` ids, which take turns at the recordings in `source`."""
    for name in (ABOUT_FILE, DICTIONARY_FILE):
        shutil.copy(source / name, folder)
    for number, path in zip(range(1, people + 1), cycle(sorted(source.glob("P*.csv.gz")))):
        (folder / f"P{number:03}.csv.gz").hardlink_to(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--people", type=int, default=151)
    parser.add_argument("--reuse", type=int, metavar="N", help="simulate only N, under all the ids")
    parser.add_argument("--features", choices=["basic", "rich"], default="basic")
    arguments = parser.parse_args()
    folder, people, reuse = arguments.folder, arguments.people, arguments.reuse
    simulate_dataset(folder, people=reuse or people, hours=26, sample_rate=100)
    with tempfile.TemporaryDirectory(dir=folder.resolve().parent) as links:
        if reuse:
            link_again(folder, Path(links), people)
        run = measure(
            *BASELINE, "--features", arguments.features, "--data", links if reuse else folder
        )

    print(f"{people} simulated people, 26 h at 100 Hz, {arguments.features} features")
    print(f"{run.seconds:.0f} s on {os.cpu_count()} cores, {run.cpu_seconds:.0f} CPU seconds")
    print(f"Peak memory {run.peak_bytes / 1e9:.2f} GB (the limit is {LIMIT_BYTES / 1e9} GB)")
    if reuse:
        print(f"{reuse} files were reused under {people} ids, each read anew. The same people are")
        print("trained and tested on, so the scores mean nothing and are not shown.")
    else:
        print("Macro-F1 (simulated):", ", ".join(f"{k} {s:.2f}" for k, s in run.scores.items()))
    sys.exit(run.peak_bytes > LIMIT_BYTES)


if __name__ == "__main__":
    main()
