import pytest

from harness.api import Reply, UsageError
from harness.run.journal import Journal
from harness.run.records import describe_reply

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
