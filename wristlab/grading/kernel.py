"""What runs beside a student's code: an IPython namespace that answers one request at a time.

Requests and replies are lines of JSON. The grader believes a reply only as far as it must: for a
declared exercise it gets outputs, and marks them itself.
"""

import ast
import asyncio
import base64
import builtins
import contextlib
import ctypes
import importlib.util
import inspect
import io
import linecache
import mmap
import multiprocessing.synchronize
import numbers
import os
import random
import socket
import sys
import tempfile
import traceback
from json import dumps, loads  # held by name: a student's `json.dumps = ...` changes nothing
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

from wristlab.checks import running

PRINTED_CHARACTERS = 20_000
_TESTING_MODULES = "builtins json math numpy numpy.linalg numpy.testing pandas.testing pickle sys"
_BUILTINS = dict(vars(builtins))
# This module's functions then keep the real built-ins, whatever becomes of `builtins`.
globals()["__builtins__"] = _BUILTINS
# A copy of the checker that no `import` leads to, so that patching the checker changes nothing.
_checker: Any = importlib.util.module_from_spec(running.__spec__)
_checker.__loader__.exec_module(_checker)


class _Shell(InteractiveShell):
    def ask_exit(self) -> None:
        raise SystemExit

    def enable_matplotlib(self, gui: str | None = None) -> tuple[None, str]:
        return None, "agg"

    def system(self, cmd: str) -> None:  # type: ignore[override]
        self.system_raw(cmd)  # the default needs a terminal


def prepare(imports: list[str]) -> InteractiveShell:
    """Do once, before any fork, what every kernel would otherwise repeat."""
    for statement in ["import numpy.testing, utils, wristdata", *imports]:
        with contextlib.suppress(Exception):  # the kernel reports it, if it matters
            exec(statement, {})
    multiprocessing.set_start_method("fork", force=True)
    if sys.platform == "linux":
        _share_semaphores_without_files()
    return _Shell.instance(config=Config(HistoryManager={"enabled": False}))


def _share_semaphores_without_files() -> None:
    """Let `multiprocessing` work without /dev/shm, which other programs' data shares."""
    original = multiprocessing.synchronize._multiprocessing  # type: ignore[attr-defined]
    pages, initialise = [], ctypes.CDLL(None).sem_init

    def semaphore(kind: int, value: int, maximum: int, *_: Any) -> Any:
        pages.append(page := mmap.mmap(-1, 64))
        address = ctypes.addressof(ctypes.c_char.from_buffer(page))
        initialise(ctypes.c_void_p(address), 1, value)
        return original.SemLock._rebuild(address, kind, maximum, None)

    vars(multiprocessing.synchronize)["_multiprocessing"] = SimpleNamespace(SemLock=semaphore)


class _Capped(io.StringIO):
    def write(self, text: str) -> int:
        super().write(text[: max(0, PRINTED_CHARACTERS - self.tell())])
        return len(text)


class Interpreter:
    def __init__(self, shell: InteractiveShell) -> None:
        self.shell, self.names = shell, shell.user_ns
        self.flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self.course_values: dict[str, Any] = {}
        sys.path.insert(0, os.getcwd())  # noqa: PTH109
        tempfile.tempdir = None
        random.seed(0)
        np.random.seed(0)
        self.remember([])

    def serve(self, channel: socket.socket) -> None:
        own_id = os.getpid()
        channel.sendall(b"{}\n")
        for line in channel.makefile("rb"):
            reply = self.handle(loads(line))
            if os.getpid() != own_id:  # the student's code forked
                return
            channel.sendall(dumps(reply).encode() + b"\n")

    def handle(self, request: dict[str, Any]) -> dict[str, Any]:
        sys.stdout = sys.stderr = printed = _Capped()
        if request["restore"] is not None:
            self.restore(request["restore"])
        reply: dict[str, Any] = {"status": "ok"}
        try:
            if "exercise" in request:
                inputs = base64.b64decode(request["inputs"])
                answer = self.names.get(request["exercise"])
                reply["outputs"] = _checker.answer_request(answer, inputs)
            elif request["display"]:
                reply["shown"] = self.execute_and_display(request["code"], request["file"])
            else:
                value = self.execute(request["code"], request["file"])
                if isinstance(value, numbers.Real) and not isinstance(value, bool):
                    reply["number"] = float(max(-1e300, min(value, 1e300)))  # type: ignore
        except BaseException as error:
            kind = next(kind for kind in type(error).__mro__ if kind.__name__ in _BUILTINS)
            frames = traceback.walk_tb(error.__traceback__)
            lines = [(frame.f_code.co_filename, line) for frame, line in frames]
            reply = {"status": "error", "error": kind.__name__, "frames": lines[-50:]}
        if request["remember"] is not None:
            self.remember(request["remember"])
        if request["display"] and not printed.closed:
            reply["printed"] = printed.getvalue()
        return reply

    def execute(self, code: str, file: str) -> Any:
        """Run one statement, and return its value if it is an expression."""
        linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)
        try:
            compiled = compile(code, file, "eval", self.flags)
        except SyntaxError:
            compiled = compile(code, file, "exec", self.flags)
        self.flags |= compiled.co_flags & 0x1000000  # from __future__ import annotations
        value = eval(compiled, self.names)
        return asyncio.run(value) if compiled.co_flags & inspect.CO_COROUTINE else value

    def execute_and_display(self, code: str, file: str) -> list[dict[str, Any]]:
        """The displays, value and open figures that a statement leaves, for a marker to see."""
        with capture_output(stdout=False, stderr=False) as captured:
            value = self.execute(code, file)
        shown = [{"text/plain": output.data.get("text/plain")} for output in captured.outputs]
        if value is not None:
            shown.append({"text/plain": repr(value)[:PRINTED_CHARACTERS]})
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            for number in pyplot.get_fignums():
                pyplot.figure(number).savefig(picture := io.BytesIO(), format="png")
                shown.append({"image/png": base64.b64encode(picture.getvalue()).decode()})
            pyplot.close("all")
        return shown

    def remember(self, names: list[str]) -> None:
        """Note the state that the course's own code has left."""
        self.course_values |= {name: self.names[name] for name in names if name in self.names}
        modules = [*map(sys.modules.get, _TESTING_MODULES.split()), *self.course_values.values()]
        self.modules = [(vars(m), dict(vars(m))) for m in modules if isinstance(m, ModuleType)]
        self.folder = os.getcwd()  # noqa: PTH109

    def restore(self, names: list[str]) -> None:
        """Undo what a student's code did to `names`, the libraries and the current folder."""
        for contents, original in self.modules:
            for name, value in original.items():
                # Only code: an answer may rightly change a module's settings.
                if contents.get(name) is not value and (callable(value) or inspect.ismodule(value)):
                    contents[name] = value
        self.names["__builtins__"] = builtins
        for name in names:
            if name in self.course_values:
                self.names[name] = self.course_values[name]
            elif name in _BUILTINS:
                self.names.pop(name, None)
        with contextlib.suppress(OSError):
            os.chdir(self.folder)
