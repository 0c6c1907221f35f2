"""The grader's end of a kernel: start it, send requests, and hold it to its limits."""

import contextlib
import json
import os
import selectors
import shutil
import site
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from wristdata import cache
from wristdata.simulator import SIMULATOR_VERSION
from wristlab.grading.settings import Course, Grading

MEGABYTE = 2**20
REPLY_BYTES = 32 * MEGABYTE
MOST_FILES = 5000
MOST_THREADS = 256
POLL_SECONDS = 0.05
STARVED = 100  # times the limit, by the clock: the machine, not the student, is then at fault
_INHERITED = ("HOME", "LD_LIBRARY_PATH", "PYTHONPATH", "MPLCONFIGDIR", "XDG_CACHE_HOME")


class Stopped(Exception):
    """A kernel died or passed a limit. The message completes "Your code ..."."""


class KernelServer:
    """Forks kernels from one process that has run `imports`. Threads may share it."""

    def __init__(self, course: Course, imports: list[str]) -> None:
        if not hasattr(os, "fork"):
            raise OSError("Grading needs Linux. On Windows, grade inside WSL 2.")
        self.options = course.options
        self.scratch = Path(tempfile.mkdtemp(prefix="wristlab-")).resolve()
        self._lock = threading.Lock()
        self._control, theirs = socket.socketpair()
        self._replies = self._control.makefile("rb")
        # Lesson cells get the simulated data, never the instructor's; ready-made if it is there.
        simulated = cache.locate("simulated", SIMULATOR_VERSION)
        data = [str(simulated)] if simulated.is_dir() else []
        settings = course.options.limits() | {
            "imports": imports,
            "readable": [str(course.root / path) for path in course.options.readable] + data,
            "private": [*course.private(), str(self.scratch)],
            "scratch": str(self.scratch),
        }
        with theirs, tempfile.TemporaryFile("w+", encoding="utf-8") as stdin:
            json.dump(settings, stdin)
            stdin.seek(0)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "wristlab.grading.forkserver", str(theirs.fileno())],
                stdin=stdin,
                stdout=subprocess.DEVNULL,
                cwd=self.scratch,
                env=_environment(self.scratch) | {"WRISTLAB_DATA": "".join(data)},
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        try:
            self._reply()
            Kernel(self, {}).close()  # an unusable sandbox is refused here, before any mark
            self.library_bytes = psutil.Process(self._process.pid).memory_info().rss
        except BaseException:
            self.close()
            raise

    def ask(self, request: dict[str, Any], descriptors: list[int]) -> int:
        with self._lock:
            socket.send_fds(self._control, [json.dumps(request).encode()], descriptors)
            return self._reply()["pid"]

    def _reply(self) -> dict[str, Any]:
        return _accepted(json.loads(self._replies.readline() or '{"refused": "The grader ended."}'))

    def close(self) -> None:
        """End every kernel and remove the scratch folders."""
        with contextlib.suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)
        self._process.wait()
        self._replies.close()
        self._control.close()


def _accepted(reply: dict[str, Any]) -> dict[str, Any]:
    if "refused" in reply:
        raise OSError(reply["refused"])
    return reply


def _environment(scratch: Path) -> dict[str, str]:
    return {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
        "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
        "PYTHONUSERBASE": site.getuserbase(),
        "IPYTHONDIR": str(scratch),
        "LANG": "C.UTF-8",
        "MPLBACKEND": "agg",
        "NBGRADER_EXECUTION": "autograde",
        "PYTHONHASHSEED": "0",
        "MALLOC_ARENA_MAX": "2",
        # One core a submission: joblib then runs `n_jobs=2` in turn, with the same results.
        "JOBLIB_MULTIPROCESSING": "0",
        **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
    }


class Kernel:
    """A fresh interpreter in a scratch folder that holds `files` (relative name -> content)."""

    def __init__(self, server: KernelServer, files: dict[str, bytes]) -> None:
        self._server = server
        self._folder = Path(tempfile.mkdtemp(dir=server.scratch))
        (self._folder / "work").mkdir()
        for name, content in files.items():
            (path := self._folder / "work" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        self._channel, theirs = socket.socketpair()
        with theirs:
            self._pid = server.ask({"start": str(self._folder)}, [theirs.fileno()])
        try:
            with self._channel.makefile("rb") as replies:
                _accepted(json.loads(replies.readline() or '{"refused": "No kernel started."}'))
        except OSError:
            self.close()
            raise
        self._channel.setblocking(False)
        given = sum(map(len, files.values()))
        self.meter = _Meter(self._pid, self._folder, server.options, given, len(files))

    def ask(self, request: dict[str, Any], seconds: float) -> dict[str, Any]:
        """The reply, which a student's code may have shaped. Raises Stopped."""
        unsent = memoryview(json.dumps(request).encode() + b"\n")
        received = bytearray()
        self.meter.start(seconds)
        with selectors.DefaultSelector() as selector:
            selector.register(self._channel, selectors.EVENT_WRITE)
            try:
                while not received.endswith(b"\n"):
                    ready = selector.select(POLL_SECONDS)
                    if ready and unsent:
                        if not (unsent := unsent[self._channel.send(unsent) :]):
                            selector.modify(self._channel, selectors.EVENT_READ)
                    elif ready:
                        received += (chunk := self._channel.recv(MEGABYTE))
                        if not chunk:
                            raise ConnectionError
                    if len(received) > REPLY_BYTES:
                        raise Stopped(f"returned more than {REPLY_BYTES // MEGABYTE} MB")
                    self.meter.check(self._server.library_bytes, waiting=not ready)
                return dict(json.loads(received))
            except (ConnectionError, ValueError, TypeError, RecursionError):
                raise Stopped("crashed or ended Python") from None

    def close(self) -> None:
        self._channel.close()
        self._server.ask({"end": self._pid}, [])
        with contextlib.suppress(RecursionError):
            shutil.rmtree(self._folder, ignore_errors=True)


class _Meter:
    """Measures a kernel's process group, which the sandbox lets nothing leave.

    Time is CPU time plus time spent asleep. Waiting for a busy core costs nothing, so a mark does
    not depend on what else the machine is doing.
    """

    def __init__(self, pid: int, folder: Path, options: Grading, size: int, files: int) -> None:
        self._leader, self._folder, self._options = psutil.Process(pid), folder, options
        self._most_bytes, self._most_files = size + options.disk_mb * MEGABYTE, files + MOST_FILES
        self._cpu: dict[int, float] = {}
        self._idle = 0.0
        self._checked = time.monotonic()

    @property
    def seconds(self) -> float:
        return sum(self._cpu.values()) + self._idle

    def start(self, allowed: float) -> None:
        self._allowed, self._before, self._started = allowed, self.seconds, time.monotonic()

    def check(self, library_bytes: int, waiting: bool) -> None:
        """`waiting` says that the kernel has been silent for a whole poll."""
        if not waiting and time.monotonic() - self._checked < POLL_SECONDS:
            return
        group = list(self._group())
        if len(group) > self._options.processes:
            raise Stopped(f"started more than {self._options.processes} processes")
        memory, threads, busy = 0, 0, False
        for process in group:
            with contextlib.suppress(psutil.Error, OSError), process.oneshot():
                self._cpu[process.pid] = sum(process.cpu_times()[:2])
                threads += process.num_threads()
                busy = busy or _runnable(process)
                # Forked workers share the libraries' pages.
                memory += max(0, process.memory_info().rss - library_bytes)
        if waiting and self._leader.status() == psutil.STATUS_ZOMBIE:
            raise ConnectionError
        self._idle += POLL_SECONDS if waiting and not busy else 0
        if threads > MOST_THREADS:
            raise Stopped(f"started more than {MOST_THREADS} threads")
        if memory > self._options.memory_mb * MEGABYTE:
            raise Stopped(f"used more than {self._options.memory_mb} MB of memory")
        if self._fills_disk(group):
            raise Stopped(f"wrote more than {self._options.disk_mb} MB or {MOST_FILES} files")
        if self.seconds - self._before > self._allowed:
            raise Stopped(f"ran for more than {self._allowed:g} s")
        self._checked = time.monotonic()
        if self._checked - self._started > STARVED * self._allowed:
            raise TimeoutError("The machine was too busy to run this submission.")

    def _group(self) -> Iterator[psutil.Process]:
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                if os.getpgid(pid) == self._leader.pid:
                    yield psutil.Process(pid)

    def _fills_disk(self, group: list[psutil.Process]) -> bool:
        """Counts deleted files that are still open too. A folder that cannot be listed is full."""
        sizes: dict[int, int] = {}
        held = [path for process in group for path in _entries(f"/proc/{process.pid}/fd")]
        for entry in held:
            with contextlib.suppress(OSError):
                if (status := entry.stat()).st_nlink == 0:
                    sizes[status.st_ino] = status.st_size
        pending, count = [str(self._folder)], 0
        while pending and count <= self._most_files:
            try:
                for entry in list(os.scandir(pending.pop())):
                    count += 1
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
                    else:
                        sizes[entry.inode()] = entry.stat(follow_symlinks=False).st_size
            except FileNotFoundError:
                continue
            except OSError:
                return True
        return count > self._most_files or sum(sizes.values()) > self._most_bytes


def _entries(folder: str) -> list[os.DirEntry]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _runnable(process: psutil.Process) -> bool:
    """Whether any of its threads is running, or waiting only for a core or the disk."""
    if process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
        return True
    states = (Path(task, "stat").read_bytes() for task in _entries(f"/proc/{process.pid}/task"))
    return any(state.rpartition(b") ")[2][:1] in b"RD" for state in states)
