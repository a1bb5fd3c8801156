"""Downloads, from a server on the loopback interface."""

import hashlib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

import odebayes as ob
from odebayes.studies import downloads

FILE, CONTENT = "set/table.tsv", b"time\tvalue\n0\t1\n"
ENTRY = {"repository": "lab/data", "commit": "abc", "path": "folder/table.tsv"}


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The file on the server."""
    path = tmp_path / "served/lab/data/abc/folder/table.tsv"
    path.parent.mkdir(parents=True)
    path.write_bytes(CONTENT)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    entry = ENTRY | {"sha256": hashlib.sha256(CONTENT).hexdigest()}
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(downloads, "ORIGIN", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(downloads, "listing", lambda: {FILE: entry})
        monkeypatch.setenv("ODEBAYES_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield path
        server.shutdown()


def test_a_file_is_downloaded_once_and_again_if_its_copy_is_damaged(served, tmp_path):
    cached = downloads.fetch(FILE, None)
    assert cached.is_relative_to(tmp_path / "cache") and cached.read_bytes() == CONTENT
    cached.write_bytes(CONTENT[:5])
    assert downloads.fetch(FILE, None).read_bytes() == CONTENT
    served.unlink()
    assert downloads.fetch(FILE, None) == cached


def test_a_failed_download_names_the_flag_and_caches_nothing(served, tmp_path):
    served.write_bytes(b"something else")
    with pytest.raises(ob.OdeBayesError, match=r"checksum is wrong.*--data DIR"):
        downloads.fetch(FILE, None)
    served.unlink()
    with pytest.raises(ob.OdeBayesError, match=r"Could not download.*404.*--data DIR"):
        downloads.fetch(FILE, None)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_local_copy_is_checked_and_never_replaced_by_a_download(served, tmp_path):
    with pytest.raises(ob.OdeBayesError, match="has neither table.tsv nor set/table.tsv"):
        downloads.fetch(FILE, tmp_path)
    assert downloads.fetch(FILE, served.parent) == served
    served.write_bytes(CONTENT + b"1\t2\n")
    with pytest.raises(ob.OdeBayesError, match="checksum differs"):
        downloads.fetch(FILE, served.parent)
    assert not (tmp_path / "cache").exists()


def test_the_listed_checksums_are_those_of_the_published_files(shared_data):
    for file, entry in downloads.listing().items():
        assert downloads.fetch(file, shared_data) == shared_data / file
        assert len(entry["commit"]) == 40 and entry["path"].endswith(file.rpartition("/")[2])
