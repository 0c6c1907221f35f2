"""Call an answer on some inputs and record what happened. Nothing here knows what is right."""

import contextlib
import copy
import io
import json
import pickle
import pkgutil
import sys
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import FrameType
from typing import Any

from wristlab.checks.values import encode_result

# One of {"value"}, {"error", "detail"}, {"rule", "detail"} or {"unattempted"}.
Outcome = dict[str, Any]


@dataclass(frozen=True)
class Rules:
    """How an answer is called, and what it may do. Names are prefixes of `module.function`."""

    forbids: tuple[str, ...] = ()
    requires: str | None = None
    max_repeats: int | None = None
    driver: str | None = None


class _Watcher:
    """Follows one call. Counting lines, unlike timing them, gives the same answer anywhere."""

    def __init__(self, function: Callable, rules: Rules) -> None:
        self.rules = rules
        self.own_globals = getattr(function, "__globals__", None)
        self.watched = (*rules.forbids, *filter(None, [rules.requires]))
        self.called: list[str] = []
        self.repeats: Counter = Counter()

    def on_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        if frame.f_globals is self.own_globals:
            return self.on_line if self.rules.max_repeats else None
        name = f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}"
        if name.startswith(self.watched) and name not in self.called and not self.importing(frame):
            self.called.append(name)
        return None

    def importing(self, frame: FrameType | None) -> bool:
        """Importing a module runs some of its code, but is not using it."""
        while frame and frame.f_globals is not self.own_globals:
            if frame.f_code.co_filename.startswith("<frozen importlib"):
                return True
            frame = frame.f_back
        return False

    def on_line(self, frame: FrameType, event: str, arg: Any) -> Any:
        if event == "line":
            self.repeats[frame.f_code, frame.f_lineno] += 1
        return self.on_line

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        previous = sys.gettrace()
        if self.watched or self.rules.max_repeats:
            sys.settrace(self.on_call)
        try:
            yield
        finally:
            sys.settrace(previous)

    def broken_rule(self) -> Outcome | None:
        rules = self.rules
        for name in self.called:
            if name.startswith(tuple(rules.forbids)):
                return {"rule": "forbidden", "detail": f"it calls {name}"}
        if rules.requires and not any(name.startswith(rules.requires) for name in self.called):
            library = rules.requires.partition(".")[0]
            return {"rule": "required", "detail": f"it runs nothing through {library}"}
        most = max(self.repeats.values(), default=0)
        if rules.max_repeats and most > rules.max_repeats:
            return {"rule": "loop", "detail": f"one line ran {most} times"}
        return None


def run_case(function: Any, arguments: tuple, rules: Rules) -> Outcome:
    """Call `function` on a copy of `arguments`."""
    if function is None:
        return {"unattempted": True}
    arguments = copy.deepcopy(arguments)
    driver = pkgutil.resolve_name(rules.driver) if rules.driver else None
    watcher = _Watcher(function, rules)
    try:
        with watcher.watching():
            result = driver(function, *arguments) if driver else function(*arguments)
        return watcher.broken_rule() or {"value": encode_result(result)}
    except NotImplementedError:
        return {"unattempted": True}
    except (Exception, SystemExit) as error:
        return {"error": type(error).__name__, "detail": _locate(error, watcher.own_globals)}


def _locate(error: BaseException, own_globals: dict | None) -> str:
    """The error's message, and the last line of the student's own that led to it."""
    frames = traceback.walk_tb(error.__traceback__)
    own = traceback.StackSummary.extract(f for f in frames if f[0].f_globals is own_globals)
    where = f"\nat your line: {own[-1].line}" if own and own[-1].line else ""
    return f"{str(error)[:300]}{where}"


def run_quietly(function: Any, cases: list[tuple], rules: Rules) -> list[Outcome]:
    """Run every case. Printing and warnings are dropped: nbgrader would take them for failure."""
    with (
        warnings.catch_warnings(action="ignore"),
        contextlib.redirect_stdout(_Discard()),
        contextlib.redirect_stderr(_Discard()),
    ):
        return [run_case(function, arguments, rules) for arguments in cases]


class _Discard(io.StringIO):
    def write(self, text: str) -> int:
        return len(text)


def answer_request(function: Any, request: bytes) -> str:
    """Reply to `Exercise.hidden_request`. `function` is None if the student never defined it."""
    cases, rules = pickle.loads(request)
    return json.dumps(run_quietly(function, cases, rules))
