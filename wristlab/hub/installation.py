"""Put what a class needs where its accounts can read it, and the answers where they cannot.

The checkout holds the masters beside the packages, so it stays closed. Students get a copy of
this very Python environment, with the packages but nothing else from the checkout.
"""

import compileall
import importlib.metadata
import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from wristlab.hub.accounts import INSTRUCTOR, STUDENT
from wristlab.hub.site import Site, make_folder

_PACKAGES = ("utils.py", "wristdata", "wristlab")
_DELIVERED = {
    STUDENT: ["notebooks/*"],
    INSTRUCTOR: ["source", "release", "solutions", "nbgrader_config.py"],
}
# nbgrader's server extensions and its JupyterLab plugins, all of which are on unless turned off.
# Formgrader's plugin shows it in a frame, which JupyterHub forbids so that no student's page can
# frame it either. Instructors get it as a page of its own.
_NOT_FOR = {
    STUDENT: (["formgrader", "course_list"], ["formgrader", "course-list", "create-assignment"]),
    INSTRUCTOR: (
        ["assignment_list", "course_list"],
        ["formgrader", "course-list", "assignment-list", "menu"],
    ),
}
_NBGRADER = """from wristlab.hub.exchange import configure

c = get_config()
configure(c, {root!r}, {prefix!r})
c.KernelManager.transport_encryption = "required"  # for Validate
"""
# A script that names its interpreter in a way that survives spaces in the path.
_SCRIPT = """#!/bin/sh
'''exec' {python} "$0" "$@"
' '''
import sys
import {module} as module
sys.exit(module.{attribute}())
"""


# Python looks for libpython where it was built. `-a` keeps the name by which it finds its venv.
_LAUNCHER = """#!/bin/bash
LD_LIBRARY_PATH={libraries} exec -a "$0" {python} "$@"
"""


def check_closed(site: Site, checkout: Path) -> None:
    """Closing the top folder also covers solutions/, .git and the gradebook."""
    if not (checkout / "source").is_dir():
        raise ValueError(f"{checkout} has no source/. Run this in a checkout of the whole course.")
    if site.permits("-x", checkout):
        raise ValueError(
            f"Students could read the answers in {checkout}. Close it to other accounts, and "
            f"start again:\n    chmod o= {_quoted(checkout)}"
        )


def install_python(site: Site) -> None:
    libraries = Path(sysconfig.get_path("purelib"))
    copies = Path(sysconfig.get_path("purelib", "venv", {"base": str(site.environment)}))
    contents = json.dumps(
        [sys.base_prefix, sys.version, sorted(p.name for p in libraries.glob("*.dist-info"))]
    )
    receipt = site.environment / "installed.json"
    if not receipt.exists() or receipt.read_text(encoding="utf-8") != contents:
        venv = ["-m", "venv", "--clear", "--without-pip", str(site.environment)]
        subprocess.run([_open_interpreter(site), *venv], check=True)
        for path in libraries.iterdir():
            # An editable install's .pth file leads back to the checkout.
            if path.name not in _PACKAGES and not path.match("*wristlab*.pth"):
                _copy(path, copies / path.name, link=True)
        for part in ("etc/jupyter", "share/jupyter"):
            _copy(Path(sys.prefix, part), site.environment / part, link=True)
        _write_scripts(site, copies)
    for name in _PACKAGES:
        shutil.rmtree(copies / name, ignore_errors=True)
        _copy(Path(__file__).parents[2] / name, copies / name)
        compile_ = compileall.compile_file if name.endswith(".py") else compileall.compile_dir
        compile_(copies / name, quiet=2)
    trial = site.run_unprivileged(site.python, "-c", "import numpy, ssl, sqlite3, wristlab, zmq")
    if trial.returncode:
        raise OSError(
            f"The copy of {sys.prefix} does not run. Delete .venv, and start the Hub with the "
            f"system's own Python: /usr/bin/python3 run.py hub\n{trial.stderr}"
        )
    receipt.write_text(contents, encoding="utf-8")


def _open_interpreter(site: Site) -> Path:
    """This very Python, or a copy of it where it lies in a folder that students cannot enter."""
    base, name = Path(sys.base_prefix), f"python{sysconfig.get_python_version()}"
    if site.permits("-x", base / "bin" / name):
        return base / "bin" / name
    copy = site.root / "interpreter"
    shutil.rmtree(copy, ignore_errors=True)
    library = Path(sysconfig.get_path("stdlib"))
    parts = [*library.iterdir(), *library.parent.glob("*.so*"), base / "bin" / name]
    for path in parts:
        if path.name not in ("site-packages", "test") and path.exists():
            _copy(path, copy / path.relative_to(base), link=True)
    launcher = copy / "bin" / "python"
    places = {"libraries": copy / library.parent.name, "python": copy / "bin" / name}
    _write_program(launcher, _LAUNCHER.format_map({k: _quoted(v) for k, v in places.items()}))
    return launcher


def _copy(original: Path, copy: Path, *, link: bool = False) -> None:
    """Copy a file or tree for all to read. Hard links, where the mode allows, save 1 GB."""
    if original.is_dir():
        for path in original.iterdir():
            if path.name != ".ipynb_checkpoints" and (link or path.name != "__pycache__"):
                _copy(path, copy / path.name, link=link)
        return
    copy.parent.mkdir(parents=True, exist_ok=True)
    status = original.stat()
    if link and status.st_mode & 0o006 == 0o004 and not original.is_symlink():
        try:
            return os.link(original, copy)
        except OSError:  # another disk
            pass
    shutil.copy2(original, copy)
    copy.chmod(0o755 if status.st_mode & 0o100 else 0o644)


def _write_scripts(site: Site, libraries: Path) -> None:
    for distribution in importlib.metadata.distributions(path=[str(libraries)]):
        for entry in distribution.entry_points.select(group="console_scripts"):
            text = _SCRIPT.format(
                python=_quoted(site.python), module=entry.module, attribute=entry.attr
            )
            _write_program(site.python.with_name(entry.name), text)


def _write_program(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8")
    path.chmod(0o755)


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))


def install_roles(site: Site, checkout: Path) -> None:
    """For each role, `jupyter/` with its settings and `files/` for its server to deliver."""
    for role, (extensions, plugins) in _NOT_FOR.items():
        folder = site.role(role)
        shutil.rmtree(folder, ignore_errors=True)
        make_folder(folder, *((0o755, "root") if role == STUDENT else (0o500, site.name)))
        (folder / "files").mkdir()
        for pattern in _DELIVERED[role]:
            for path in checkout.glob(pattern):
                _copy(path, folder / "files" / path.name)
        off = {f"nbgrader.server_extensions.{name}": False for name in extensions}
        hidden = [f"@jupyter/nbgrader:{name}" for name in plugins]
        # The debugger opens a port that any local account could use. Only root can act on news.
        hidden += ["@jupyterlab/debugger-extension", "@jupyterlab/apputils-extension:announcements"]
        server = {
            "ServerApp": {
                "jpserver_extensions": off,
                # Not a login shell, which would drop the course's commands from PATH.
                "terminado_settings": {"shell_command": ["/bin/bash"]},
            },
            # Otherwise any local account can listen to a kernel's outputs.
            "MappingKernelManager": {"transport_encryption": "required"},
            "LabApp": {"extension_manager": "readonly"},
        }
        pages = {"disabledExtensions": dict.fromkeys(hidden, True)}
        # Submit sends what is on disk, which by default can be two minutes old.
        saving = {"@jupyterlab/docmanager-extension:plugin": {"autosaveInterval": 5}}
        files = {
            "labconfig/default_setting_overrides.json": json.dumps(saving, indent=1),
            "jupyter_server_config.json": json.dumps(server, indent=1),
            "labconfig/page_config.json": json.dumps(pages, indent=1),
            "nbgrader_config.py": _NBGRADER.format(root=str(site.exchange), prefix=site.prefix),
        }
        (folder / "jupyter" / "labconfig").mkdir(parents=True)
        for name, text in files.items():
            (folder / "jupyter" / name).write_text(text, encoding="utf-8")


def prepare_data(site: Site, dataset: Path | None) -> dict[str, str]:
    """Fill the shared cache, and return the variables that lead to it. The choice is remembered."""
    choice = site.root / "dataset"
    variables = {"WRISTLAB_CACHE": str(site.data), "WRISTLAB_DATA": ""}
    if dataset := dataset or (choice if choice.is_symlink() else None):
        dataset = dataset.resolve()
        wrong = site.run_unprivileged("find", "-L", dataset, "!", "-readable", "-o", "-writable")
        if wrong.returncode or wrong.stdout:
            raise ValueError(
                f"Students must be able to read all of {dataset}, and change none. Copy it to an "
                "open place, such as /srv, run `chmod -R go=rX` on it, and give that to --data."
            )
        variables["WRISTLAB_DATA"] = str(dataset)
    # In a process of its own, so that the Hub does not hold on to its memory.
    prepare = ["-m", "wristlab", "data", "prepare"]
    if subprocess.call([sys.executable, *prepare], env=os.environ | variables):
        raise ValueError("The data could not be prepared; the reason is above.")
    for lock in site.data.rglob(".*.lock"):  # made for all to write, and no longer needed
        lock.unlink()
    if dataset:
        choice.unlink(missing_ok=True)
        choice.symlink_to(dataset)
    return variables
