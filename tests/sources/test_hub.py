"""Through the real client, which reads its settings at import, against a Hub on loopback."""

import hashlib
import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from tests.sources.vetbench_kit import cup_record, qa_record, write_set

COMMIT = "c0ffee" * 6 + "1234"


@pytest.fixture
def hub(tmp_path):
    records = [cup_record(number) for number in (1, 2, 3)]
    folder = write_set(tmp_path / "served", records, list(map(qa_record, records)))
    files = {f"cup/{path.name}": path.read_bytes() for path in folder.iterdir()}
    etags = {name: hashlib.sha1(content).hexdigest() for name, content in files.items()}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.partition("?")[0]
            name = path.removeprefix(f"/datasets/tiedong/vetbench/resolve/{COMMIT}/")
            if name in files:
                body = files[name]
                server.downloads += [name] * (self.command == "GET")
            elif "/tree/" in path:
                tree = [{"type": "file", "path": each, "size": len(files[each]), "oid": etags[each]} for each in files]
                body = json.dumps(tree).encode()
            else:
                body = json.dumps({"id": "tiedong/vetbench", "sha": COMMIT}).encode()
            self.send_response(200)
            for header in ("Content-Length", len(body)), ("X-Repo-Commit", COMMIT), ("ETag", etags.get(name, "none")):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        def do_HEAD(self):
            self.do_GET()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.downloads = []
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_only_the_videos_that_are_played_are_fetched_and_then_serve_offline(hub, tmp_path):
    def validate(tasks, limit, offline):
        environment = {key: value for key, value in os.environ.items() if not key.startswith(("HF_", "HUGGING"))} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path / "home"),
            "HF_HUB_OFFLINE": str(offline),
            "no_proxy": "127.0.0.1",
        }
        command = [sys.executable, "-m", "harness", "validate", "--tasks", tasks, "--limit", str(limit)]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    online = validate("vet_cup_published,vet_objects_published_4", limit=2, offline=0)
    assert "vet_cup_published: 2 documents are fine." in online.stdout
    assert sorted(hub.downloads) == ["cup/QA.json", "cup/cup.json", "cup/cup_001.mp4", "cup/cup_002.mp4"]
    assert "has no object_count/4/. Clone https://github.com/" in online.stderr

    offline = validate("vet_cup_published", limit=3, offline=1)
    (line,) = offline.stderr.splitlines()
    assert offline.returncode == 2
    assert "Can't get cup/cup_003.mp4 of the data set tiedong/vetbench" in line
    assert "--set doc_source.path=" in line
