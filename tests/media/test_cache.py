import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.api import UsageError
from harness.media.cache import cache_path, cached


def test_a_file_is_made_once_however_many_ask_at_a_time():
    made = []

    def make(path):
        made.append(path)
        time.sleep(0.1)
        path.write_text("whole")

    with ThreadPoolExecutor(4) as pool:
        contents = list(pool.map(lambda _: cached("test", "once", ".txt", make).read_text(), range(4)))
    assert (contents, len(made)) == (["whole"] * 4, 1)


def test_an_interrupted_file_leaves_nothing():
    def make(path):
        path.write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("interrupted", "recipe", ".txt", make)
    assert list(cache_path("interrupted", "recipe", ".txt").parent.iterdir()) == []


def test_an_unusable_cache_names_its_variable(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "file"))
    with pytest.raises(UsageError, match="HARNESS_CACHE"):
        cached("test", "recipe", ".txt", lambda path: path.touch())


def test_a_file_may_be_made_from_another_kind_with_the_same_recipe():
    def from_part(path):
        path.write_text(cached("parts", "same", ".txt", lambda part: part.write_text("made")).read_text())

    assert cached("wholes", "same", ".txt", from_part).read_text() == "made"
