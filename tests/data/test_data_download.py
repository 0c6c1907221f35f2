"""Downloads, against a server on this machine only."""

import hashlib
import shutil
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner

from wristdata import download as module
from wristdata import open_dataset
from wristdata.download import Archive, download
from wristlab.cli import main


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.asked.append(start)
        fault = server.faults.pop(0) if server.faults else None
        if fault in (404, 503):
            return self.send_error(fault)
        start = start if server.resumes and fault != "page" else 0
        body = b"<p>Sign in</p>" if fault == "page" else server.content[start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Type", "text/html" if fault == "page" else "application/zip")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:30_000] if fault == "break" else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(module, "_PAUSES", (0, 0))
    monkeypatch.setattr(module, "ARCHIVES", {})  # so that no test can reach the real addresses
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:

        def offer(content, filename="data.zip"):
            server.content = content
            url = f"http://127.0.0.1:{server.server_port}/{filename}"
            return Archive(filename, url, len(content), hashlib.sha256(content).hexdigest())

        server.offer, server.asked, server.faults, server.resumes = offer, [], [], True
        server.archive = offer(np.random.default_rng(0).bytes(100_000))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_broken_connection_resumes_and_a_whole_file_is_not_fetched_again(server, tmp_path):
    server.faults = ["break", 503, "break", "break"]
    for _ in range(2):
        assert download(server.archive, tmp_path).read_bytes() == server.content
    assert server.asked == [0, 30_000, 30_000, 60_000, 90_000]


@pytest.mark.parametrize(
    ("faults", "message"),
    [([503, 503], "30,000 of 100,000 bytes are kept"), ([404], "404"), (["page"], "a web page")],
)
def test_a_later_run_goes_on_from_a_failed_one(faults, message, server, tmp_path):
    server.faults = ["break", *faults]
    with pytest.raises((OSError, ValueError), match=message):
        download(server.archive, tmp_path)
    assert not (tmp_path / "data.zip").exists()
    assert download(server.archive, tmp_path).read_bytes() == server.content
    assert server.asked[-1] == 30_000


def test_a_server_that_cannot_resume(server, tmp_path):
    server.faults, server.resumes = ["break"], False
    assert download(server.archive, tmp_path).read_bytes() == server.content


def test_a_wrong_checksum_leaves_nothing(server, tmp_path):
    with pytest.raises(OSError, match="SHA-256"):
        download(replace(server.archive, sha256="0" * 64), tmp_path)
    assert not list(tmp_path.glob("data.zip*"))


def test_a_half_file_is_neither_trusted_nor_overwritten(server, tmp_path):
    (tmp_path / "data.zip").write_bytes(b"half")
    with pytest.raises(OSError, match="not the whole archive"):
        download(server.archive, tmp_path)
    assert (tmp_path / "data.zip").read_bytes() == b"half"


def test_disk_space_is_checked_first(server, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2e9))
    with pytest.raises(OSError, match="needs 7.0 GB.*2.0 GB is free"):
        download(replace(server.archive, size=7 * 10**9), tmp_path)
    assert server.asked == []


@pytest.mark.parametrize(("name", "dataset"), [("capture24", "capture24.zip"), ("wisdm", "wisdm")])
def test_the_fetch_command_ends_with_a_dataset(name, dataset, server, folder, tmp_path):
    source = folder.parent
    if name == "wisdm":
        (source := tmp_path / "original").mkdir()
        (source / "activity_key.txt").write_text("walking = A", "utf-8")
        rows = "".join(f"1600,A,{i * 50_000_000},0,0,9.8;\n" for i in range(18_000))
        (source / "data_1600_accel_watch.txt").write_text(rows, "utf-8")
    shutil.make_archive(tmp_path / "offered", "zip", source)
    module.ARCHIVES[name] = server.offer((tmp_path / "offered.zip").read_bytes(), f"{name}.zip")
    result = CliRunner().invoke(main, ["data", "fetch", name, str(tmp_path / "got")])
    assert f"The dataset is {tmp_path / 'got' / dataset}" in result.output
    assert len(open_dataset(tmp_path / "got" / dataset).table()) == 30
