"""Split a code cell into statements, and find which global names each one needs and provides."""

import ast
import functools
import re
import symtable
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from IPython.core.inputtransformer2 import TransformerManager

ANY_NAME = "*"  # what `from module import *` binds
LONGEST_CELL = 200_000

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_WRAPPING_MAGIC = re.compile(r"\A\s*%%(?:time|capture[ -]*)[ ]*$|^([ ]*)%time +", re.MULTILINE)
_TIMING = re.compile(r"get_ipython\(\)\.run_\w+_magic\('timeit'")  # slow, and defines nothing
_PARSING = threading.Lock()  # before Python 3.11.8, `ast.parse` is not safe in threads
warnings.filterwarnings("ignore", module="<cell>")  # students' SyntaxWarnings


@dataclass(frozen=True)
class Code:
    """One top-level statement."""

    text: str
    form: str  # the same however the statement is laid out
    binds: frozenset[str]
    changes: frozenset[str]  # by `name[...] =`, `name.method()` and the like
    reads: frozenset[str]  # as it runs
    reads_later: frozenset[str]  # when a function that it defines is called
    replaces: bool  # whether earlier values of `binds` no longer matter
    is_import: bool
    is_definition: bool
    is_stub: bool
    messages: tuple[tuple[int, int, str], ...]  # each assertion's first line, last line, message

    @property
    def headline(self) -> str:
        return self.text.partition("\n")[0][:80]


@functools.lru_cache(maxsize=2048)
def parse(source: str) -> tuple[Code, ...] | None:
    """The statements of a cell, or None if Python would refuse to run it."""
    if len(source) > LONGEST_CELL:
        return None
    source = _WRAPPING_MAGIC.sub(r"\1", source)
    for transform in (str, TransformerManager().transform_cell):
        try:
            python = transform(source)
            with _PARSING:
                tree = ast.parse(python, "<cell>")
                compile(tree, "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
                lines = python.encode().split(b"\n")
                statements = [_analyse(node, lines) for node in tree.body]
            return tuple(code for code in statements if not _TIMING.match(code.text))
        except (SyntaxError, ValueError, RuntimeError, MemoryError, IndexError):
            continue
    return None


def names_bound(source: str) -> frozenset[str]:
    return frozenset().union(*(code.binds for code in parse(source) or ()))


def _analyse(node: ast.stmt, lines: list[bytes]) -> Code:
    first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
    own = lines[first - 1 : node.end_lineno]
    own[-1] = own[-1][: node.end_col_offset]
    own[0] = own[0][node.col_offset :]
    text = b"\n".join(own).decode()
    # Newer Pythons refuse a top-level `await` here.
    table = symtable.symtable(re.sub(r"\b(await|async) ", "", text), "<cell>", "exec")
    symbols = table.get_symbols()
    binds = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
    if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
        binds.add(ANY_NAME)
    later = set(_globals_used(table))
    reads = {s.get_name() for s in symbols if s.is_referenced()}
    changes: set[str] = set()
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        changes = set(_changed(node)) if not isinstance(node, ast.ClassDef) else set()
        reads = ((reads | later) - set(_set_before_use(node))) | (changes & binds)
    asserts = (child for child in ast.walk(node) if isinstance(child, ast.Assert))
    return Code(
        text=text,
        form=ast.dump(node),
        binds=frozenset(binds),
        changes=frozenset(changes),
        reads=frozenset(reads),
        reads_later=frozenset(later),
        replaces=isinstance(node, (*_DEFINITIONS, ast.ImportFrom, ast.Assign)),
        is_import=isinstance(node, _IMPORTS),
        is_definition=isinstance(node, _DEFINITIONS),
        is_stub=_is_stub(node),
        messages=tuple(
            (a.lineno - first + 1, (a.end_lineno or 0) - first + 1, str(a.msg.value))
            for a in asserts
            if isinstance(a.msg, ast.Constant)
        ),
    )


def _globals_used(table: symtable.SymbolTable) -> Iterator[str]:
    for child in table.get_children():
        yield from (s.get_name() for s in child.get_symbols() if s.is_global())
        yield from _globals_used(child)


def _changed(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        target: ast.AST | None = None
        if isinstance(node, ast.AugAssign):
            target = node.target
        elif isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            target = node
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            target = node.value.func if isinstance(node.value.func, ast.Attribute) else None
        while isinstance(target, ast.Attribute | ast.Subscript):
            target = target.value
        if isinstance(target, ast.Name):
            yield target.id


def _set_before_use(statement: ast.stmt) -> Iterator[str]:
    """Loop variables and the like, whose earlier values the statement does not read."""
    for node in ast.walk(statement):
        if isinstance(node, ast.For | ast.comprehension):
            yield from _names(node.target) - _names(node.iter)
        elif isinstance(node, ast.withitem) and node.optional_vars:
            yield from _names(node.optional_vars)


def _names(node: ast.AST) -> set[str]:
    return {child.id for child in ast.walk(node) if isinstance(child, ast.Name)}


def _is_stub(node: ast.stmt) -> bool:
    """A function that does nothing but raise NotImplementedError."""
    if not isinstance(node, ast.FunctionDef):
        return False
    body = node.body[1:] if ast.get_docstring(node) else node.body
    return len(body) == 1 and ast.unparse(body[0]).startswith("raise NotImplementedError")
