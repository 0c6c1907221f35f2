"""The process from which kernels are forked: it imports the libraries once, and holds no secret.

It is a new interpreter with a bare environment, told only the imports, paths and limits.
"""

import contextlib
import gc
import json
import os
import resource
import shutil
import signal
import socket
import sys
from pathlib import Path
from typing import Any, NoReturn

import psutil

from wristlab.grading import kernel
from wristlab.grading.sandbox import Sandbox

MEGABYTE = 2**20


def serve(control: socket.socket, settings: dict[str, Any]) -> None:
    """Start and end kernels on request. When the grader goes, however it goes, end them all."""
    running: set[int] = set()
    try:
        sandbox = (
            Sandbox(settings["readable"], settings["private"]) if settings["sandbox"] else None
        )
        shell = kernel.prepare(settings["imports"])
        gc.freeze()  # or each kernel's collector would touch, and so copy, every page
        control.sendall(b"{}\n")
        while (received := socket.recv_fds(control, 2**16, 1))[0]:
            request, descriptors = json.loads(received[0]), received[1]
            if "end" in request:
                running.remove(pid := request["end"])
                _end(pid)
            else:
                if (pid := os.fork()) == 0:
                    _become_kernel(descriptors[0], Path(request["start"]), shell, sandbox, settings)
                os.close(descriptors[0])
                running.add(pid)
            control.sendall(json.dumps({"pid": pid}).encode() + b"\n")
    except OSError as error:
        with contextlib.suppress(OSError):
            control.sendall(json.dumps({"refused": str(error)}).encode() + b"\n")
    finally:
        for pid in running:
            _end(pid)
        shutil.rmtree(settings["scratch"], ignore_errors=True)


def _end(pid: int) -> None:
    # A kernel is reaped only here, so its id cannot have passed to another process.
    for kill in (os.kill, os.killpg):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)


def _become_kernel(
    descriptor: int, folder: Path, shell: Any, sandbox: Sandbox | None, settings: dict[str, Any]
) -> NoReturn:
    try:
        os.setsid()
        channel = socket.socket(fileno=descriptor)
        os.dup2(os.open(os.devnull, os.O_RDWR), 0)
        os.dup2(0, 1)
        os.dup2(0, 2)
        os.closerange(3, descriptor)
        os.closerange(descriptor + 1, 4096)
        os.chdir(folder / "work")
        os.environ.update(HOME=str(folder), TMPDIR=str(folder), WRISTLAB_CACHE=str(folder))
        try:
            _limit(settings)
            if sandbox:
                sandbox.enter(folder)
        except OSError as error:
            channel.sendall(json.dumps({"refused": str(error)}).encode() + b"\n")
        else:
            kernel.Interpreter(shell).serve(channel)
    finally:
        os._exit(0)


def _limit(settings: dict[str, Any]) -> None:
    """Hard stops behind the supervisor's limits, which it can only check now and then."""
    limits = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_NOFILE: 256,
        resource.RLIMIT_FSIZE: settings["disk_mb"] * MEGABYTE,
    }
    if sys.platform == "linux":
        spare = (settings["memory_mb"] * 3 // 2 + 500) * MEGABYTE  # threads reserve unused space
        limits[resource.RLIMIT_AS] = psutil.Process().memory_info().vms + spare
        Path("/proc/self/oom_score_adj").write_text("1000", encoding="ascii")
    for kind, value in limits.items():
        ceiling = resource.getrlimit(kind)[1]
        value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
        resource.setrlimit(kind, (value, value))


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])), json.load(sys.stdin))
    os._exit(0)  # unloading the libraries would only make the grader wait
