"""Run notebooks in real kernels, each in its own folder."""

from pathlib import Path
from typing import Any

import nbformat
from joblib import Parallel, delayed
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

CELL_SECONDS = 1800


def execute(paths: list[Path]) -> list[Any]:
    """The executed notebooks. Raises ValueError, naming every one that fails."""
    results = Parallel(n_jobs=2, prefer="threads")(map(delayed(_execute_one), paths))
    if failures := [result for result in results if isinstance(result, str)]:
        raise ValueError("\n".join(failures))
    return results


def _execute_one(path: Path) -> Any:
    client = NotebookClient(
        nbformat.read(path, 4),
        timeout=CELL_SECONDS,
        store_widget_state=False,
        extra_arguments=["--log-level=ERROR"],
        resources={"metadata": {"path": str(path.parent)}},
    )
    try:
        return client.execute()
    except CellExecutionError as error:
        return f"{path.name} fails with {error.ename}: {error.evalue}"
    except (CellTimeoutError, DeadKernelError) as error:
        return f"{path.name} fails: {error}"
