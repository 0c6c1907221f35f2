"""Progress bars, and the one place where work is spread over cores or a cluster."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

_MOST_JOBS = 4  # by default: a server's many cores are there for many students


def progress_bar(description: str, total: int, unit: str = "person", **options: Any) -> Any:
    """A text bar that appears after a second, in a terminal or a notebook but not in a log."""
    from tqdm import tqdm  # not tqdm.auto, whose widget needs a live kernel

    in_notebook = "ipykernel" in sys.modules
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        delay=1,
        file=sys.stdout if in_notebook else sys.stderr,  # Jupyter shows stderr as a red warning
        disable=False if in_notebook else None,
        **options,
    )


def run_all(
    function: Callable[..., Any], jobs: Sequence[tuple], description: str, n_jobs: int | None = None
) -> list[Any]:
    """`function(*job)` for each job, in order, through joblib.

    Threads by default: unpacking, parsing and NumPy release the interpreter, and threads cost
    neither start-up time nor a copy of the libraries. `joblib.parallel_config` overrides that.
    """
    if len(jobs) < 2:
        return [function(*job) for job in jobs]
    from joblib import Parallel, cpu_count, delayed
    from joblib.parallel import get_active_backend

    n_jobs = n_jobs or get_active_backend()[1] or min(cpu_count(), _MOST_JOBS)
    parallel = Parallel(n_jobs, prefer="threads", return_as="generator")
    results = []
    with progress_bar(description, len(jobs)) as bar:
        for result in parallel(delayed(function)(*job) for job in jobs):
            results.append(result)
            bar.update()
    return results
