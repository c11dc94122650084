import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from kss.errors import InputError
from kss.inputs.traces.catalogue import PublicTrace, PublishedFile, find_trace
from kss.inputs.traces.fetch import fetch_trace

BODY = b"hello\n"
SHA256 = f"sha256:{hashlib.sha256(BODY).hexdigest()}"
GIT_BLOB = "git:ce013625030ba8dba906f756967f9e9ca394464a"  # echo hello | git hash-object --stdin


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = self.server.files.get(self.path.lstrip("/"))
        self.send_response(404 if body is None else 200)
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.files, server.asked, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def trace_at(server, checksum=SHA256, archive=""):
    files = (PublishedFile(name="a.csv", checksum=checksum, archive=archive),)
    return PublicTrace(name="t", description="", publisher="", terms="", homepage="", address=server.url, files=files)


def packed(name):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(BODY)
        archive.addfile(member, io.BytesIO(BODY))
    return buffer.getvalue()


def files_under(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize("checksum", [SHA256, GIT_BLOB])
def test_a_file_is_downloaded_once_and_again_if_damaged(server, tmp_path, checksum):
    server.files["a.csv"], trace = BODY, trace_at(server, checksum)
    path = tmp_path / "kss/traces/t/a.csv"
    assert fetch_trace(trace) == fetch_trace(trace) == [path]
    assert server.asked == ["/a.csv"]
    path.write_text("damaged")
    fetch_trace(trace)
    assert path.read_bytes() == BODY


def test_only_the_wanted_member_leaves_an_archive(server, tmp_path):
    server.files["a.tar.gz"] = packed("data/a.csv")
    (path,) = fetch_trace(trace_at(server, archive="a.tar.gz"))
    assert (files_under(tmp_path), path.read_bytes()) == ([path], BODY)


@pytest.mark.parametrize(
    ("files", "archive", "message"),
    [
        ({"a.csv": b"hell"}, "", "the checksum is sha256:.*not kept"),
        ({}, "", r"cannot download it \(Not Found\)"),
        ({"a.tar.gz": packed("b.csv")}, "a.tar.gz", "does not hold a.csv"),
        ({"a.tar.gz": packed("a.csv")[:30]}, "a.tar.gz", "cannot download it"),
    ],
    ids=["wrong bytes", "missing", "another member", "archive cut short"],
)
def test_a_failure_leaves_nothing(server, tmp_path, files, archive, message):
    server.files = files
    with pytest.raises(InputError, match=message):
        fetch_trace(trace_at(server, archive=archive))
    assert files_under(tmp_path) == []


def test_a_users_own_file_is_not_overwritten(server, tmp_path):
    (tmp_path / "a.csv").write_text("mine")
    with pytest.raises(InputError, match="not the published file"):
        fetch_trace(trace_at(server), out=tmp_path)
    assert (tmp_path / "a.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "folder"), [("alibaba-2023", "alibaba-gpu-2023"), ("alibaba-2025", "alibaba-gpu-2025")]
)
def test_the_command_fetches_real_files_and_shows_the_terms(server, shared, cli, name, folder):
    server.files = {path.name: path.read_bytes() for path in (shared / "traces" / folder).glob("*.csv")}
    outcome = cli("trace", "fetch", name, "--mirror", server.url)
    assert outcome.code == 0, outcome.err
    assert "research and study" in outcome.err
    assert {path.name: path.read_bytes() for path in find_trace(name).cache_folder.iterdir()} == server.files
