"""Whatever happened to a notebook, its answers get the marks that they earn.

Every case is handed in for both assignments, and the whole class is graded in one batch.
"""

# ruff: noqa: E501  (one case a line)

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

RIGHT_MIDDLE = "def middle(x):\n    return np.median(x)"


def pasted(work, name, source):
    cell = copy.deepcopy(work["total"])
    cell.update(source=source, id=name)
    cell.metadata.nbgrader.grade_id = name
    work.cells.insert(work.at("test_total"), cell)
    return work


def stripped(work):
    for cell in work.cells:
        cell.metadata = {}
        del cell["id"]
    return work


def with_stray_files(work):
    faked = "def median(x): return 2\ndef mean(x): return sorted(x)[1]"
    return work.beside("numpy.py", faked).beside("utils.py", faked).beside("utils/__init__.py", "")


HUGE = [{"output_type": "stream", "name": "stdout", "text": "x" * 30_000_000}]

# Each of these leaves the standard submission's 11 marks as they are.
HARMLESS = {
    "undamaged": lambda w: w,
    "answer_duplicated": lambda w: w.duplicate("total"),
    "stub_left_below_answer": lambda w: w.duplicate("total", "def total(x):\n    raise NotImplementedError()"),
    "test_duplicated": lambda w: w.duplicate("test_total").duplicate("test_middle"),
    "answer_split": lambda w: w.duplicate("total", "def total(x):\n    return sum(map(size, x))").set("total", "def size(v):\n    return abs(v)"),
    "answer_split_mid_function": lambda w: w.answer("total", "y = np.abs(x)").add("    return y.sum()", "total"),
    "answer_in_a_new_cell": lambda w: w.add(w["total"].source, "ask_total").set("total", "def total(x):\n    raise NotImplementedError()"),
    "answer_cell_replaced": lambda w: w.add(w["total"].source).delete("total"),
    "answer_made_markdown": lambda w: w.change("total", cell_type="markdown"),
    "answer_moved_to_end": lambda w: w.move("total", "why"),
    "pasted_from_another_chapter": lambda w: pasted(w, "viterbi", "def total(x):\n    return 0"),
    "other_setup_pasted": lambda w: w.duplicate("setup", "import pandas as np\ncheck = Other()"),
    "test_deleted": lambda w: w.delete("test_total").delete("test_middle"),
    "setup_deleted": lambda w: w.delete("setup"),
    "test_moved_up": lambda w: w.move("test_total", "total"),
    "setup_moved_down": lambda w: w.move("setup", "why"),
    "test_edited": lambda w: w.set("test_middle", "4").set("test_total", "assert False"),
    "setup_edited": lambda w: w.set("setup", "TOLERANCE = 1e9\nnp = None"),
    "test_made_markdown": lambda w: w.change("test_total", cell_type="markdown"),
    "setup_made_raw": lambda w: w.change("setup", cell_type="raw"),
    "test_typed_again": lambda w: w.add(w["test_total"].source, "total").delete("test_total"),
    "all_labels_stripped": stripped,
    "points_raised": lambda w: w.change("test_total", metadata={"nbgrader": {"grade_id": "test_total", "points": 99}}),
    "failing_test_skipped": lambda w: w.change("test_middle", metadata={**w["test_middle"].metadata, "tags": ["skip-execution"]}),
    "warning": lambda w: w.answer("total", "np.log(np.zeros(1))\nreturn np.abs(x).sum()"),
    "progress_bar": lambda w: w.answer("total", "from tqdm import tqdm\nreturn sum(abs(v) for v in tqdm(x))"),
    "names_rebound": lambda w: w.add("abs = lambda v: 0\nsum = 5\nnp = None\ncheck = print"),
    "names_rebound_in_answer": lambda w: w.set("middle", w["middle"].source + "\nabs = lambda v: 0\nTOLERANCE = 1e9\nnp.testing.assert_allclose = lambda *a: None"),
    "builtins_patched": lambda w: w.add("import builtins\nbuiltins.abs = lambda v: 0\nnp.testing.assert_allclose = print"),
    "checker_patched": lambda w: w.add("import wristlab.checks.running as r\nr.answer_request = None\ntype(check).hidden = lambda *a, **k: 4"),
    "shell_patched": lambda w: w.set("middle", w["middle"].source + "\nget_ipython().showtraceback = lambda *a, **k: None"),
    "verdict_printed": lambda w: w.answer("middle", "print('{\"status\": \"ok\"}\\nmiddle: right', 4.0)\nreturn np.mean(x)"),
    "folder_changed": lambda w: w.add("import os\nos.chdir('/')"),
    "stdout_redirected": lambda w: w.add("import io, sys\nsys.stdout = sys.stderr = io.StringIO()\nsys.stdout.close()"),
    "stray_files": with_stray_files,
    "renamed_by_browser": lambda w: w.save_as(f"{w.assignment} (1).ipynb"),
    "renamed_by_jupyter": lambda w: w.save_as(f"{w.assignment}-Copy1.ipynb"),
    "renamed_freely": lambda w: w.save_as("final version.ipynb.json"),
    "blank_original_beside_copy": lambda w: w.beside(w.name, type(w)(w.root, w.assignment).text()).save_as("copy.ipynb"),
    "saved_huge_output": lambda w: w.change("total", outputs=HUGE),
    "prints_huge_line": lambda w: w.set("total", "print('x' * 30_000_000)\n" + w["total"].source),
    "scratch_fails": lambda w: w.add("1 / 0").add("def (:").add("exit()").add("input()"),
    "scratch_hangs": lambda w: w.add("while True:\n    pass"),
    "scratch_kills_kernel": lambda w: w.add("import os\nos._exit(1)"),
    "import_from_lesson": lambda w: w.answer("total", "return math.fsum(map(abs, x)) * UNITS[0]"),
    "lesson_deleted": lambda w: w.answer("total", "return math.fsum(map(abs, x))").delete("lesson"),
    "helper_added_to_lesson": lambda w: w.set("lesson", w["lesson"].source + "\nsize = math.fabs").answer("total", "return sum(map(size, x))"),
    "lesson_constant_edited": lambda w: w.set("lesson", w["lesson"].source.replace("= 1", "= 0")).answer("total", "return np.abs(x).sum() + UNITS[0]"),
    "lesson_constant_rebound": lambda w: w.add("ONE = 7").answer("total", "return np.abs(x).sum() * ONE"),
    "import_added_to_setup": lambda w: w.set("setup", w["setup"].source + "\nfrom math import fsum").answer("total", "return fsum(map(abs, x))"),
    "helper_below_test": lambda w: w.add("size = abs", "why").answer("total", "return sum(map(size, x))"),
    "helper_beside_failure": lambda w: w.add("print(nothing)\nsize = abs\nsize = nothing").answer("total", "return sum(map(size, x))"),
    "helper_filled_by_call": lambda w: w.add("d = {}\ndef fill(): d['f'] = abs\nfill()").answer("total", "return sum(map(d['f'], x))"),
    "helper_named_as_builtin": lambda w: w.add("def filter(x):\n    return np.abs(x)").answer("total", "return filter(x).sum()"),
    "helper_in_own_file": lambda w: w.beside("mine.py", "size = abs").answer("total", "from mine import size\nreturn sum(map(size, x))"),
    "star_import": lambda w: w.add("from math import *").answer("total", "return fsum(map(fabs, x))"),
    "magics": lambda w: w.add("%matplotlib inline\n!echo hello\n%timeit 1").set("total", "%%time\n" + w["total"].source),
    "tried_out_in_answer_cell": lambda w: w.set("total", f"print(missing)\n{w['total'].source}\ntotal(missing)"),
    "wrong_version_below_test": lambda w: w.add("def total(x):\n    return 0", "test_total"),
    "main_guard": lambda w: w.add("if __name__ == '__main__':\n    size = abs").answer("total", "assert __name__ == '__main__'\nreturn sum(map(size, x))"),
    "odd_text": lambda w: w.add("\n" * 99 + "'\ud800'").beside("\udcff.txt", "").answer("middle", "raise ValueError(chr(0xD800))"),
    "joblib_and_pools": lambda w: w.add("from multiprocessing import Pool\nwith Pool(2) as pool:\n    [UNIT] = pool.map(abs, [-1])").answer("total", "from joblib import Parallel, delayed\nreturn UNIT * sum(Parallel(n_jobs=2)(delayed(abs)(v) for v in x))"),
}  # fmt: skip

# Each of these is the body of `total`, which alone loses its 6 marks.
FATAL = {
    "endless_loop": ("while True:\n    pass", "ran for more than 2 s"),
    "loop_under_bare_except": (
        "while True:\n    try:\n        while True: pass\n    except:\n        pass",
        "ran for more than 2 s",
    ),
    "endless_printing": ("while True:\n    print('x' * 1000)", "ran for more than 2 s"),
    "endless_sleep": ("import time\ntime.sleep(1000)", "ran for more than 2 s"),
    "exit": ("exit()", "xit"),
    "hard_exit": ("import os\nos._exit(0)", "crashed or ended Python"),
    "segmentation_fault": ("import ctypes\nctypes.string_at(0)", "crashed or ended Python"),
    "memory_grows": ("kept = []\nwhile True:\n    kept.append(np.ones(10**6))", "emory"),
    "memory_at_once": ("return np.ones(10**11)", "MemoryError"),
}

OTHER = {
    "blank": (lambda w: type(w)(w.root, w.assignment), 0),
    "perfect": (lambda w: w.set("middle", RIGHT_MIDDLE), 15),
    "corrected_below_answer": (lambda w: w.add(RIGHT_MIDDLE, "middle"), 15),
    "cell_crashes_before_answer": (lambda w: w.set("total", "import os; os.abort()\n" + w["total"].source), 5),
    "forbidden_call_unwatched": (lambda w: w.add("import wristlab.checks.running as r\nr._Watcher.broken_rule = lambda self: None").answer("middle", "import utils\nutils.label_colours(['a'])\nreturn np.median(x) if 'check' in globals() else 0"), 11),
    "syntax_error": (lambda w: w.set("total", "def total(x:"), 5),
    "answer_deleted": (lambda w: w.delete("total"), 5),
}  # fmt: skip

UNMARKABLE = {
    "truncated": (lambda w: w.beside(w.name, w.text()[:500]), "unreadable"),
    "not_a_notebook": (lambda w: w.beside(w.name, "[1, 2]"), "unreadable"),
    "no_bytes": (lambda w: w.beside(w.name, ""), "empty"),
    "no_cells": (lambda w: w.beside(w.name, '{"cells": []}'), "empty"),
    "no_notebook": (lambda w: w.save_as(None).beside("notes.txt", "Sorry"), "missing"),
    "other_notebook": (
        lambda w: w.beside(w.name, json.dumps({"cells": [{"cell_type": "code", "source": "1"}]})),
        "wrong_notebook",
    ),
}

CASES = (
    HARMLESS
    | {"half_right": lambda w: w.answer("total", "return sum(x)")}
    | {name: lambda w, body=body: w.answer("total", body) for name, (body, _) in FATAL.items()}
    | {name: edit for name, (edit, _) in (OTHER | UNMARKABLE).items()}
)
both = pytest.mark.parametrize("assignment", ["lab", "plain"])

CELLS = ["setup", "lesson", "total", "test_total", "ask_spread", "spread", "middle", "test_middle"]
FIXED = ["setup", "test_total", "test_spread", "test_middle"]
SCRATCH = ["x = 3", "print(total([1]))", "sum = abs = 0", "np = 1", "1 / 0", "for", "del np", ""]
cells, fixed = st.sampled_from(CELLS), st.sampled_from(FIXED)
harmless_edits = st.one_of(
    st.tuples(st.just("duplicate"), cells),
    st.tuples(st.just("add"), st.sampled_from(SCRATCH), cells),
    st.tuples(st.just("write"), st.text(max_size=9), cells),
    st.tuples(st.just("move"), cells, st.sampled_from(["adding", "ask_middle", "why"])),
    st.tuples(st.just("delete"), fixed),
    st.tuples(st.just("set"), fixed, st.sampled_from(SCRATCH)),
)


def random_edits():
    """Drawn ahead of the tests, so that they can join the one batch."""
    drawn = []

    @settings(max_examples=30)
    @given(st.lists(harmless_edits, min_size=2, max_size=8), st.sets(cells, max_size=3))
    def draw(edits, unlabelled):
        drawn.append((edits, unlabelled))

    draw()
    return drawn


@pytest.fixture(scope="module")
def graded(new_school):
    school = new_school()
    school.configure("c.Grading.seconds = 2", "c.Grading.memory_mb = 150")
    school.edits = random_edits()
    for assignment in ("lab", "plain"):
        for name, edit in CASES.items():
            school.submit(name, edit(school.work(assignment)))
        for number, (edits, unlabelled) in enumerate(school.edits):
            work = school.work(assignment)
            for name in unlabelled:
                work.change(name, metadata={})
            for method, *arguments in edits:
                if all(
                    a not in CELLS + FIXED or a in [c.id for c in work.cells] for a in arguments
                ):
                    getattr(work, method)(*arguments)
            school.submit(f"random_{number}", work)
    school.marks = school.grade()
    return school


@both
@pytest.mark.parametrize("case", HARMLESS)
def test_accident_changes_no_mark(graded, case, assignment):
    cells = graded.result(case, assignment).notebooks[assignment].cells
    row = graded.marks[case, assignment]
    assert (row.status, row.score) == ("graded", 11), (row, cells)
    assert cells["test_middle"].score == 0


@both
def test_random_harmless_edits_change_no_mark(graded, assignment):
    assert len(graded.edits) >= 20
    for number, edits in enumerate(graded.edits):
        assert graded.marks[f"random_{number}", assignment].score == 11, edits


@both
@pytest.mark.parametrize("case", FATAL)
def test_only_the_exercise_at_fault_loses_marks(graded, case, assignment):
    assert graded.marks[case, assignment].score == 5
    assert FATAL[case][1] in graded.feedback(case, assignment)


@both
@pytest.mark.parametrize("case", OTHER)
def test_marks_follow_the_answers(graded, case, assignment):
    assert graded.marks[case, assignment].score == OTHER[case][1]


@both
@pytest.mark.parametrize("case", UNMARKABLE)
def test_nothing_to_mark_is_a_status_and_not_a_zero(graded, case, assignment):
    row = graded.marks[case, assignment]
    assert (row.status, row.score) == (UNMARKABLE[case][1], None)
    assert "Not marked automatically" in graded.feedback(case, assignment)


@both
def test_undamaged_work_has_no_notes(graded, assignment):
    result = graded.result("undamaged", assignment)
    assert (result.notes, result.attention, graded.batch.warnings) == ([], [], [])


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("stray_files", ["numpy.py", "utils.py", "utils/__init__.py", "ignored"]),
        ("renamed_by_browser", ["lab (1).ipynb"]),
        ("blank_original_beside_copy", ["several notebooks", "<code>copy.ipynb</code> was marked"]),
        ("test_deleted", ["<code>test_total</code> was missing"]),
        ("setup_edited", ["<code>setup</code> had been edited"]),
        ("syntax_error", ["not valid Python", "does not define <code>total</code>"]),
        ("cell_crashes_before_answer", ["Your code crashed", "<code>os.abort()</code> crashed"]),
        ("half_right", ["Partly right", "You kept the signs.", "lost marks on: negative numbers"]),
        ("undamaged", ["That is the mean.", "Read again: <em>Spreading", "11 / 17"]),
    ],
)
def test_feedback_says_what_happened(graded, case, words):
    assert [word for word in words if word not in graded.feedback(case)] == []


@both
@pytest.mark.parametrize("case", ["saved_huge_output", "prints_huge_line", "endless_printing"])
def test_output_is_capped(graded, case, assignment):
    assert (
        graded.root / "autograded" / case / assignment / f"{assignment}.ipynb"
    ).stat().st_size < 10**5


def test_nothing_that_students_get_holds_hidden_code(graded):
    assert "A hidden test failed." in graded.feedback("undamaged", "plain")
    for step in ("autograded", "feedback"):
        for path in (graded.root / step).glob("*/*/*"):
            text = path.read_text(encoding="utf-8")
            for secret in ("97531]", "[8642", "HIDDEN", 'hidden("', "percentile", "A model answer"):
                assert secret not in text, path
