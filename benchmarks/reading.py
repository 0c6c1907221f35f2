"""Time the way from a file to windows beside the plain version, and compare their memory.

Run `python benchmarks/reading.py [FILE...]`. Without files, it simulates some; `--week` adds a
week at 100 Hz. Each run has a process of its own, and its imports are not timed.
"""

import argparse
import hashlib
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import plain_reading as plain

import wristdata
from wristdata.layout import write_recording

Windows = tuple[np.ndarray, np.ndarray, np.ndarray]
CASES = {  # name: (hours, Hz, length to which annotations are padded)
    "an hour at 100 Hz": (1, 100, 0),
    "a day at 20 Hz": (24, 20, 0),
    "a day at 100 Hz": (24, 100, 0),
    "the same, rows as long as CAPTURE-24's": (24, 100, 60),  # 1 GB for 10 million rows
}


def plain_version(path: Path, rate: int) -> Iterator[Windows]:
    yield plain.make_windows(plain.load_data(path), 30, rate, dropna=False)


def through_a_frame(path: Path, rate: int) -> Iterator[Windows]:
    yield wristdata.make_windows(wristdata.load_data(path), dropna=False)


def as_a_stream(path: Path, rate: int) -> Iterator[Windows]:
    return ((block.X, block.Y, block.T) for block in wristdata.stream_windows(path))


def measure(
    way: Callable[..., Iterator[Windows]], path: Path, rate: int
) -> tuple[float, float, str]:
    """CPU seconds, peak megabytes, and a digest of the windows."""
    digests = [hashlib.sha256() for _ in "XYT"]
    start = time.process_time()
    for X, Y, T in way(path, rate):
        paused = time.process_time()
        labels = "".join(f"{y}\n" for y in Y).encode()
        for digest, part in zip(digests, (np.ascontiguousarray(X).data, labels, T.tobytes())):
            digest.update(part)
        start += time.process_time() - paused
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_bytes = peak * (1 if sys.platform == "darwin" else 1024)
    return seconds, peak_bytes / 1e6, "".join(digest.hexdigest() for digest in digests)


def in_new_process(function: Callable, *arguments: object):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def simulate(path: Path, hours: int, rate: int, length: int) -> None:
    from wristdata.simulator import simulate_recording

    def padded(rows: pd.DataFrame) -> pd.DataFrame:
        names = rows["annotation"].astype("category")
        return rows.assign(annotation=names.cat.rename_categories(lambda a: a.ljust(length, "-")))

    write_recording(path, map(padded, simulate_recording(hours=hours, sample_rate=rate)))


def compare(name: str, path: Path, ways: list[Callable], repeats: int) -> None:
    rate = round(next(iter(wristdata.stream_windows(path))).sample_rate)
    rounds = [[in_new_process(measure, way, path, rate) for way in ways] for _ in range(repeats)]
    seconds = [statistics.median(run[0] for run in runs) for runs in zip(*rounds)]
    print(name)
    for way, taken, (_, peak, digest) in zip(ways, seconds, rounds[0]):
        line = f"  {way.__name__.replace('_', ' '):16}{taken:7.2f} CPU s {peak:6.0f} MB"
        if way is not ways[0]:
            same = "same windows" if digest == rounds[0][0][2] else "OTHER WINDOWS"
            line += f"{seconds[0] / taken:6.1f}x  {same}"
        print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--repeats", type=int, default=3, help="the median is shown")
    parser.add_argument("--week", action="store_true")
    options = parser.parse_args()
    ways = [plain_version, through_a_frame, as_a_stream]
    for path in options.files:
        compare(str(path), path, ways, options.repeats)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "P001.csv.gz"
        for name, case in ({} if options.files else CASES).items():
            in_new_process(simulate, path, *case)
            compare(f"Simulated: {name}", path, ways, options.repeats)
        if options.week:
            in_new_process(simulate, path, 168, 100, 0)
            compare("Simulated: a week at 100 Hz", path, [as_a_stream], 1)


if __name__ == "__main__":
    main()
