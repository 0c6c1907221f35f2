"""How long each command and notebook takes on the simulated data, the first time and again.

Run `python benchmarks/waiting.py`. The steps share one cache, which starts empty, as for someone
who runs them in this order. A notebook's figures include nbconvert, which runs it.
"""

import sys
import tempfile
from pathlib import Path

from measuring import watch

ROOT = Path(__file__).parents[1]
WRISTLAB = [sys.executable, "-m", "wristlab"]
EXECUTE = [sys.executable, "-m", "nbconvert", "--to=notebook", "--execute", "--stdout"]
COMMANDS = [
    "--help",
    "start --no-lab",
    "baseline",
    "baseline --features rich",
    "train --overwrite",
    "data simulate day --people 1",
    "data inspect day/P001.csv.gz",
    "classify day/P001.csv.gz --overwrite",
]

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    steps = {f"wristlab {line}": [*WRISTLAB, *line.split()] for line in COMMANDS}
    notebooks = [*sorted(ROOT.glob("solutions/*/*.ipynb")), *sorted(ROOT.glob("notebooks/[!g]*nb"))]
    steps |= {path.name: [*EXECUTE, path] for path in notebooks}
    print("| | First (s) | Again (s) | Peak (GB) |\n| --- | --- | --- | --- |")
    for name, command in steps.items():
        first, again = (watch(*command, cache=folder / "cache", folder=folder) for _ in range(2))
        peak = max(first.peak_bytes, again.peak_bytes) / 1e9
        print(f"| `{name}` | {first.seconds:.1f} | {again.seconds:.1f} | {peak:.2f} |", flush=True)
