import json
import os
import shutil
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.api import Reply, UsageError
from harness.results.samples import describe_reply
from harness.run.journal import Journal

REPLY = describe_reply(Reply("Voilà"))


def append(journal, *requests):
    for request in requests:
        journal.append("episode", request, REPLY, {"settings": ""})


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_a_journal_that_an_editor_saved_again(tmp_path, encoding, newline):
    append(Journal(tmp_path), "a", "b")
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_text("utf-8").replace("\n", newline).encode(encoding))
    assert [Journal(tmp_path).find("episode", request) for request in "ab"] == [REPLY, REPLY]


def test_a_folder_that_cannot_be_written_is_found_before_any_reply(tmp_path):
    (tmp_path / "journal").touch()
    with pytest.raises(UsageError, match=r"Can't write to .*journal"):
        Journal(tmp_path / "journal")


def test_a_reply_that_cannot_be_saved_at_all_is_printed(tmp_path, caplog):
    journal = Journal(folder := tmp_path / "journal")
    folder.touch()
    with pytest.raises(UsageError, match="Can't write"):
        append(journal, "a")
    folder.unlink()
    folder.mkdir()
    (folder / "1.jsonl").write_text(caplog.messages[-1].splitlines()[-1])
    assert Journal(folder).find("episode", "a") == REPLY


def test_replies_that_arrive_during_a_sync_share_the_next_and_none_returns_before_it(tmp_path, monkeypatch):
    journal, synced, sync = Journal(tmp_path), [], os.fsync

    def slow_sync(descriptor):
        while not synced and len(journal._writer._unsaved) + os.fstat(descriptor).st_size // size < 8:
            time.sleep(0.001)
        sync(descriptor)
        synced.append(max(tmp_path.iterdir()).read_text())

    def save(request):
        append(journal, request)
        return f'"request": "{request}"' in synced[-1]

    append(journal, "0")
    size = (first := max(tmp_path.iterdir())).stat().st_size
    first.write_text("")
    monkeypatch.setattr(os, "fsync", slow_sync)
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(save, "abcdefgh"))
    assert len(synced) <= 2
    assert [Journal(tmp_path).find("episode", request) for request in "abcdefgh"] == [REPLY] * 8


def test_earlier_replies_wait_on_disk_and_outlast_their_files(tmp_path):
    long = describe_reply(Reply("x" * 2**20))
    writer = Journal(tmp_path / "journal")
    for request in "abcdefghijkl":
        writer.append("episode", request, long, {"settings": ""})
    tracemalloc.start()
    journal = Journal(tmp_path / "journal")
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    shutil.rmtree(tmp_path / "journal")
    assert held < 2**20
    assert journal.find("episode", "c") == long


def write_journal(folder, changes):
    line = {"format_version": 1, "task": "quiz", "doc_id": 0, "settings": "", "episode": "e", "request": "r"}
    (folder / "1.jsonl").write_text("".join(json.dumps(line | {"reply": REPLY} | change) + "\n" for change in changes))


def test_no_object_is_kept_for_a_reply(tmp_path):
    write_journal(tmp_path, ({"episode": f"{number:064}", "doc_id": number} for number in range(1000)))
    tracemalloc.start()
    journal = Journal(tmp_path)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 50 * 1000
    assert journal.episode_ids("quiz") == set(range(1000))


@pytest.mark.parametrize(
    "damage",
    [
        {"episode": []},
        {"settings": {}},
        {"doc_id": 10**30},
        {"doc_id": float("inf")},
        {"request": "\ud800"},
        {"forget": [[None, ""]]},
    ],
)
def test_a_line_with_an_impossible_value_costs_only_its_own_reply(tmp_path, caplog, damage):
    write_journal(tmp_path, [damage, {"request": "sound"}])
    journal = Journal(tmp_path)
    assert (journal.find("e", "r"), journal.find("e", "sound")) == (None, REPLY)
    assert "1.jsonl:1 is damaged" in caplog.text


def test_the_index_stays_open_while_python_exits():
    script = """
import atexit
atexit.register(lambda: print(recent.find("hash")))  # It runs last, as a worker thread may after Ctrl-C.
from harness.run.journal_index import RecentReplies
recent = RecentReplies()
"""
    exited = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert exited.stdout == "None\n", exited.stderr


def test_a_reply_is_saved_although_the_temporary_folder_is_full(tmp_path):
    journal, long = Journal(tmp_path), describe_reply(Reply("x" * 2**16, details={"request_hash": "h"}))
    journal.recent._database.run("PRAGMA max_page_count = 4")
    with pytest.raises(UsageError, match=r"disk is full\. Set TMPDIR"):
        journal.append("episode", "a", long, {"settings": ""})
    assert Journal(tmp_path).find("episode", "a") == long
