import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.api import Message, Text, UsageError
from harness.training.chats import TrainingSample, as_jsonl, read_samples
from tests.support import write_video
from tests.training.support import recipe, rows_of

REPLY = '<tracks coords="0.0 1 772 524">the cup</tracks> Answer: right.'


def row(question="Where?", reply=REPLY, roles=("user", "assistant")):
    return json.dumps({"messages": [{"role": r, "content": c} for r, c in zip(roles, (question, reply), strict=True)]})


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_a_users_rows_replace_the_synthesised_ones(script, workdir, encoding, newline):
    published = row([{"type": "text", "text": "Where?"}], [{"type": "text", "text": REPLY}])
    (workdir / "mine.jsonl").write_bytes(newline.join([published, "", row()]).encode(encoding))
    assert script("--data_only", "--data", "mine.jsonl", "--held_out", 0).status == 0
    assert (workdir / "Molmo2-SGCoT/train.jsonl").read_text() == f"{published}\n{published}\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (row()[:-5], "Not valid JSON"),
        ("[" * 100_000, "The record is too deeply nested"),
        ('{"prompt": "Where?"}', "Expected a row such as"),
        (row(roles=("assistant", "user")), "The messages must end with"),
        (row(roles=("human", "gpt")), 'Each message needs a "role"'),
        ('{"clock_start": "5", ' + row()[1:], '"clock_start" is a number of seconds'),
        (row(question=None), 'Each message needs a "content"'),
        (row(question=[{"type": "image", "image": "a.png"}]), "A part is"),
        (row(question=[{"type": "video", "video": "a.mp4"}]), "It has a video, and the recipe is text only"),
        (row(question="\ud83d"), "The text has half of a surrogate pair"),
        (row(reply="Answer: left."), "The reply has no text to train after '</tracks>'"),
        (row(reply="<tracks></tracks> "), "The reply has no text to train after '</tracks>'"),
    ],
    ids=lambda value: value[:30],
)
def test_each_bad_row_is_named_by_its_line(tmp_path, line, message):
    (path := tmp_path / "mine.jsonl").write_text("\n".join([row(), "", line, row(), line]))
    with pytest.raises(UsageError) as refusal:
        read_samples(path, recipe())
    first, second = str(refusal.value).splitlines()
    assert first.startswith(f"{path}:3: {message}")
    assert second.startswith(f"{path}:5: {message}")


def test_an_empty_file_is_refused(tmp_path):
    (path := tmp_path / "mine.jsonl").write_text("\n")
    with pytest.raises(UsageError, match="There are no rows"):
        read_samples(path, recipe())


def test_videos_start_at_the_file_and_are_copied_with_it(script, workdir):
    (workdir / "mine").mkdir()
    (workdir / "mine/rows.jsonl").write_text(row([{"type": "video", "video": "clip.mp4"}]))
    flags = ["--data_only", "--data", "mine/rows.jsonl", "--video", "{fps:2}", "--held_out", 0, "--output_dir", "out"]
    assert "rows.jsonl:1: There is no video" in script(*flags).err
    clip = write_video(workdir / "mine/clip.mp4")
    assert script(*flags).status == 0
    ((user, _),) = rows_of(workdir / "out/train.jsonl")
    assert (workdir / "out" / user["content"][0]["video"]).read_bytes() == clip.read_bytes()


def test_videos_are_sampled_with_the_base_models_defaults_unless_the_recipe_says_otherwise(tmp_path):
    (path := tmp_path / "rows.jsonl").write_text(row([{"type": "video", "video": "clip.mp4"}]))
    write_video(tmp_path / "clip.mp4", frames=10, fps=10)
    for video, times in [({"fps": 2}, (0, 0.5, 1)), ({"fps": 2, "pick": "nearest"}, (0, 0.5, 0.9))]:
        (sample,) = read_samples(path, recipe(video=video), {"pick": "playing"})
        assert sample.videos[0].times == times


@settings(max_examples=30)
@given(st.text(), st.text())
def test_what_is_written_is_read_back(tmp_path_factory, question, answer):
    path = tmp_path_factory.getbasetemp() / "round_trip.jsonl"
    sample = TrainingSample((Message("user", (Text(f"\u2028{question}"),)),), f"A{answer}", f"{path}:1")
    path.write_bytes(as_jsonl([sample]))
    assert read_samples(path, recipe(loss_after=None)) == [sample]
