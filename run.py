"""Run Wristlab with nothing installed but Python 3.11 or later.

    python run.py start      open the course in JupyterLab
    python run.py test       run the tests; further arguments go to pytest
    python run.py COMMAND    any other `wristlab` command; --help lists them

The first use makes the folder .venv and installs the tested versions into it.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# The optional dependencies in pyproject.toml that a command needs.
EXTRAS = {"test": "test,lint,cluster,hub,site", "hub": "hub", "site": "site"}


def install(extras: str) -> None:
    """Install, unless this very request has succeeded before."""
    lists = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    request = hashlib.sha256(lists + os.fsencode(ROOT)).hexdigest()
    receipt = VENV / f"installed-{extras or 'base'}"
    if PYTHON.exists() and receipt.exists() and receipt.read_text(encoding="ascii") == request:
        return
    print(f"Installing into {VENV}. This takes a minute or two, once.", flush=True)
    if not any(VENV.glob("installed-*")) or not PYTHON.exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    package = f".[{extras}]" if extras else "."
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.call([*pip, "-c", "constraints.txt", "-e", package], cwd=ROOT):
        sys.exit("The installation failed; pip's reason is above. Running this again will resume.")
    receipt.write_text(request, encoding="ascii")


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"Wristlab needs Python 3.11 or later; this is {sys.version.split()[0]}.")
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    command, *arguments = sys.argv[1:]
    if command == "test" and not (ROOT / "tests").is_dir():
        sys.exit("This edition of the course has no tests. Try: python run.py start")
    install(EXTRAS.get(command, ""))
    os.environ["PATH"] = f"{PYTHON.parent}{os.pathsep}{os.environ.get('PATH', '')}"
    if command in ("start", "reset", "test"):
        os.chdir(ROOT)
    if command == "test":
        call = [str(PYTHON), "-m", "pytest", "--nbval-lax", "-n2", "--dist=loadscope", *arguments]
    else:
        call = [str(PYTHON), "-m", "wristlab", command, *arguments]
    if os.name == "nt":  # where exec does not replace the process
        sys.exit(subprocess.call(call))
    os.execv(PYTHON, call)


if __name__ == "__main__":
    main()
