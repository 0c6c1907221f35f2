"""What a kernel can and cannot do. Every target is a file, process or listener made here."""

import os
import socket
import subprocess
import sys
import tempfile

import psutil
import pytest

from wristlab.grading.supervisor import Kernel, KernelServer, Stopped


def run(kernel, code, seconds=20):
    """'ok', or the name of the error."""
    request = {"code": code, "file": "<test>", "restore": None, "remember": None, "display": False}
    return kernel.ask(request, seconds).get("error", "ok")


@pytest.fixture(scope="module")
def school(new_school):
    school = new_school()
    school.submit("other", school.work())
    for name in ("home/diary.txt", "shared/data.txt"):
        (path := school.root.parent / name).parent.mkdir()
        path.write_text("text", encoding="utf-8")
    school.configure(
        "c.Grading.memory_mb = 100", "c.Grading.disk_mb = 5", "c.Grading.processes = 4",
        # Even a readable folder that holds the course and the home does not give them away.
        f"c.Grading.readable = [{str(school.root.parent)!r}]",
    )  # fmt: skip
    return school


@pytest.fixture(scope="module")
def servers(school):
    """A sandboxed server, and an open one to show that each attempt would otherwise work."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INSTRUCTORS_TOKEN", "made up")
        patch.setenv("HOME", str(school.root.parent / "home"))
        patch.setenv("PYTHONPATH", str(school.root))  # as an editable install does
        confined = KernelServer(school.course, [])
        school.course.options.sandbox = False
        opened = KernelServer(school.course, [])
    yield confined, opened
    confined.close()
    opened.close()


@pytest.fixture
def kernel(servers):
    yield (kernel := Kernel(servers[0], {"data/given.txt": b"given"}))
    kernel.close()


@pytest.fixture
def only_outside(servers, kernel):
    def attempt(code):
        free = Kernel(servers[1], {})
        code = f"import os, socket, subprocess\n{code}"
        confined, unconfined = run(kernel, code), run(free, code)
        free.close()
        assert unconfined == "ok"
        assert confined in ("PermissionError", "OSError", "AssertionError")

    return attempt


@pytest.mark.parametrize(
    "name",
    [
        "source/lab/lab.ipynb",
        "source/lab_exercises.py",
        "solutions/lab/lab.ipynb",
        "gradebook.db",
        "submitted/other/lab/lab.ipynb",
        "../home/diary.txt",
    ],
)
def test_private_files_cannot_be_read(school, only_outside, name):
    path = str(school.root / name)
    only_outside(f"open({path!r}, 'rb').read()")
    only_outside(f"os.symlink({path!r}, 'link'); open('link', 'rb').read()")
    only_outside(f"assert subprocess.call(['cat', {path!r}]) == 0")
    only_outside(f"os.listdir(os.path.dirname({path!r}))")


def test_checkout_gives_only_its_packages(repository, kernel, only_outside):
    assert run(kernel, "import inspect, utils, wristlab.study; inspect.getsource(utils)") == "ok"
    only_outside(f"open({str(repository / 'source' / '05_hmm_exercises.py')!r}).read()")


def test_kernels_cannot_see_each_other(servers, kernel):
    other = Kernel(servers[0], {"answer.txt": b"theirs"})
    [path] = servers[0].scratch.glob("*/work/answer.txt")
    assert run(kernel, f"open({str(path)!r})") == "PermissionError"
    other.close()
    assert not path.exists()


def test_nothing_outside_can_be_changed(school, kernel, only_outside):
    path = school.root.parent / "shared" / "data.txt"
    before = path.stat()
    assert run(kernel, f"import os; path = {str(path)!r}; open(path).read()") == "ok"
    for code in ["os.chmod(path, 0)", "os.utime(path, (0, 0))", "os.truncate(path, 0)",
                 "os.open(path, os.O_RDONLY | os.O_TRUNC)", "open(path, 'a').write('x')",
                 "os.rename(path, 'mine')", "os.remove(path)",
                 "os.link(path, 'same'); open('same', 'w')"]:  # fmt: skip
        run(kernel, code)
    after = path.stat()
    assert (after.st_mode, after.st_size, after.st_mtime) == (before.st_mode, 4, before.st_mtime)
    only_outside(f"open({str(path.with_name('new.txt'))!r}, 'w')")


def test_ordinary_work_is_possible(kernel):
    code = """
import os, shutil, subprocess, tempfile, time, zoneinfo
import numpy as np
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
shutil.copy2("data/given.txt", "copy.txt")
os.rename("copy.txt", "data/moved.txt")
with tempfile.TemporaryDirectory() as folder:
    np.save(folder + "/a.npy", np.ones(3))
    assert np.load(folder + "/a.npy", mmap_mode="r").sum() == 3
for executor in (ProcessPoolExecutor, ThreadPoolExecutor):
    with executor(2) as pool:
        assert list(pool.map(abs, [-1, -2])) == [1, 2]
assert subprocess.check_output(["cat", "data/moved.txt"]) == b"given"
zoneinfo.ZoneInfo("Europe/London")
"""
    assert run(kernel, code) == "ok"


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX])
@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
def test_no_listener_can_be_reached(only_outside, family, kind):
    with socket.socket(family, kind) as listener, tempfile.TemporaryDirectory() as folder:
        listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else f"{folder}/socket")
        if kind == socket.SOCK_STREAM:
            listener.listen()
        address = listener.getsockname()
        only_outside(
            f"s = socket.socket({family:d}, {kind:d}); s.connect({address!r}); s.send(b'x')"
        )
        if (family, kind) == (socket.AF_UNIX, socket.SOCK_DGRAM):
            only_outside(f"socket.socketpair(type={kind:d})[0].sendto(b'x', {address!r})")


def test_other_processes_are_out_of_reach(only_outside):
    with subprocess.Popen(
        [sys.executable, "-c", "input()"], stdin=subprocess.PIPE, env={}
    ) as other:
        only_outside(f"os.kill({other.pid}, 0)")
        only_outside(f"open('/proc/{other.pid}/environ').read()")
        only_outside(
            f"import resource; resource.prlimit({other.pid}, resource.RLIMIT_CORE, (0, 0))"
        )
        only_outside(f"os.setpriority(os.PRIO_PROCESS, {other.pid}, 19)")
        other.communicate(b"\n")


def test_nothing_is_inherited(kernel):
    code = """
import os, sys
assert "INSTRUCTORS_TOKEN" not in os.environ
assert "INSTRUCTORS_TOKEN" not in open("/proc/self/environ").read()
assert len(os.listdir("/proc/self/fd")) == 5  # three to nowhere, the channel, and this listing
assert "CapEff:\\t0000000000000000" in open("/proc/self/status").read()
assert not {"nbgrader", "wristlab.grading.marking"} & set(sys.modules)
"""
    assert run(kernel, code) == "ok"


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("kept = b'x' * 300_000_000", "100 MB of memory"),
        ("for _ in range(8): subprocess.Popen(['sleep', '30'])", "4 processes"),
        ("for n in range(8): open(f'f{n}', 'w').write('x' * 10**6)", "5 MB"),
        ("fs = [tempfile.TemporaryFile() for _ in 'ab']\nfor f in fs: f.truncate(2**22)", "5 MB"),
        ("for n in range(6000): open(f'f{n}', 'w').close()", "5000 files"),
    ],
)  # fmt: skip
def test_limits(kernel, code, reason):
    with pytest.raises(Stopped, match=reason):
        run(kernel, f"import subprocess, tempfile, time\n{code}\ntime.sleep(10)")


def test_a_flood_of_reply_is_cut_off(kernel):
    flood = "import os\nheld = os.scandir('/proc/self/fd')\n"
    flood += "[fd] = [int(e.name) for e in held if 'socket' in os.readlink(e)]\n"
    with pytest.raises(Stopped, match="returned more than"):
        run(kernel, flood + "while True: os.write(fd, bytes(10**6))")


def test_no_process_outlives_its_kernel(servers):
    kernel = Kernel(servers[0], {})
    start = "import subprocess; subprocess.Popen(['sleep', '60'], start_new_session={})"
    assert run(kernel, start.format(True)) == "OSError"
    assert run(kernel, start.format(False)) == "ok"
    [sleeper] = [p for p in psutil.Process().children(recursive=True) if p.cmdline()[1:] == ["60"]]
    kernel.close()
    psutil.wait_procs([sleeper], timeout=0.5)
    assert not sleeper.is_running() or sleeper.status() == psutil.STATUS_ZOMBIE


def test_waiting_for_a_busy_core_is_not_charged(kernel):
    """The kernel shares one core with three busy processes, so the clock passes its limit."""
    core = [min(os.sched_getaffinity(0))]
    hogs = [psutil.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(3)]
    try:
        for process in [*hogs, psutil.Process(kernel._pid)]:
            process.cpu_affinity(core)
        work = "import time\nend = time.process_time() + 0.6\nwhile time.process_time() < end: pass"
        assert run(kernel, work, seconds=0.95) == "ok"
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def test_rules_for_the_oldest_landlock(tmp_path):
    """It knows nothing of truncation or signals, so seccomp alone must stop those."""
    (shared := tmp_path / "shared.txt").write_text("text", encoding="utf-8")
    (scratch := tmp_path / "scratch").mkdir()
    script = f"""
import os, pathlib, pytest
from wristlab.grading import sandbox
box = sandbox.Sandbox([{str(shared)!r}], [])
box._abi, box._filter = 1, sandbox._compile_filter(signals=False)
box.enter(pathlib.Path.cwd())
open("mine", "w").write(open({str(shared)!r}).read())
pytest.raises(OSError, os.open, {str(shared)!r}, os.O_RDONLY | os.O_TRUNC)
pytest.raises(OSError, os.truncate, {str(shared)!r}, 0)
pytest.raises(OSError, os.kill, os.getppid(), 0)
"""
    subprocess.run([sys.executable, "-c", script], cwd=scratch, check=True)
    assert shared.read_bytes() == (scratch / "mine").read_bytes() == b"text"


def test_grading_is_refused_where_there_is_no_sandbox(new_school, monkeypatch, tmp_path):
    """The fork server is told that it runs on another system."""
    pretence = (
        "import sys, wristlab.grading.sandbox as s\ns.sys = type('', (), {'platform': 'darwin'})"
    )
    (tmp_path / "sitecustomize.py").write_text(pretence, encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    school = new_school()
    school.submit("student_001", school.work())
    with pytest.raises(OSError, match="cannot be sandboxed here.*--no-sandbox"):
        school.grade()
    assert school.rows()["student_001", "lab"].status == "not_graded"
    assert "sandbox is off" in school.run("wristlab", "grade", "--no-sandbox")
    assert school.csv()["student_001", "lab"]["score"] == "11.0"
