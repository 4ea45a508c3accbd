"""Reading subtitle files, and which of their cues a model gets."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import simple_evaluate
from harness.api import Text, Video
from harness.results.advice import advice
from harness.results.comparability import are_comparable
from harness.task.subtitles import Cue, between_frames, read_cues
from harness.utils.errors import SampleError
from tests.support import Scripted, quiz_rows, saved_run, text_of, write_task, write_video

SRT = """1
00:00:00,500 --> 00:00:01,500
<font color="white" size=".72c">one & a
half</font>

2
00:00:02,200 --> 00:00:02,400
1 < 2

3
00:00:03,000 --> 00:00:03,800
{\\an8}<i>42</i>
"""
VTT = """WEBVTT
Kind: captions

NOTE not shown

intro
00:00.500 --> 00:01.500 align:start
<v Ann>one &amp; a
<00:00:01.000><c.loud>half</c>

NOTE nor this

00:02.200 --> 00:02.400
1 &lt; 2

last
00:00:03.000 --> 00:00:03.800
42
"""
CUES = [Cue(0.5, 1.5, "one & a half"), Cue(2.2, 2.4, "1 < 2"), Cue(3, 3.8, "42")]
FILES = {
    "plain.srt": SRT.encode(),
    "windows.SRT": SRT.replace("\n", "\r\n").encode("utf-8-sig"),
    "wide.srt": SRT.encode("utf-16"),
    "old_mac.srt": SRT.replace("\n", "\r").encode(),
    "no_blank_lines.srt": SRT.replace("\n\n", "\n").encode(),
    "odd_numbers.srt": SRT.replace("\n\n2\n", "\n\n\n").replace("\n3\n", "\n0\n").replace(",5", ".5").encode(),
    "unordered.srt": "\n\n".join(SRT.split("\n\n")[::-1]).encode(),
    "web.vtt": VTT.encode(),
    "seconds.json": json.dumps([{"timestamp": cue[:2], "text": cue.text} for cue in CUES]).encode(),
    "clock.json": json.dumps(
        [{"start": f"0:0:{a}", "end": f"00:00:0{b}", "line": text} for a, b, text in CUES]
    ).encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_cues(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    assert read_cues(tmp_path / name) == CUES


def test_a_number_that_is_spoken_is_not_taken_for_the_next_cues(tmp_path):
    (path := tmp_path / "a.srt").write_text("0:01 --> 0:02\n7\n\n0:03 --> 0:04\n8\n0:05 --> 0:06\n9")
    assert [cue.text for cue in read_cues(path)] == ["7", "8", "9"]


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.srt", "<html>Not found</html>", "a.srt: No line has times"),
        ("a.srt", SRT.replace("02,400", "soon"), "a.srt:7: Expected times"),
        ("a.json", "[{", "a.json: Not valid JSON"),
        ("a.json", "[" * 100_000, "a.json: Not valid JSON"),
        ("a.json", "{}", "a.json: Expected a list"),
        ("a.json", '[{"timestamp": [0, 1], "text": ""}, {"timestamp": [NaN, 1], "text": ""}]', "Subtitle 2 can't"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_named(tmp_path, name, content, problem):
    (tmp_path / name).write_text(content)
    with pytest.raises(SampleError, match=problem):
        read_cues(tmp_path / name)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.integers(0, 20), min_size=1, unique=True).map(sorted),
    st.lists(st.tuples(st.integers(-3, 24), st.integers(1, 6)), max_size=8).map(sorted),
)
def test_interleaving_keeps_every_frame_and_the_cues_that_have_one(times, spans):
    video = Video(path=Path(), sha256="", indices=tuple(times), times=tuple(times), duration=21, fps=1)
    cues = [Cue(start, start + length, str(number)) for number, (start, length) in enumerate(spans)]
    parts = list(between_frames(video, cues))
    stretches = [part for part in parts if isinstance(part, Video)]
    assert [time for part in stretches for time in part.times] == times
    assert all(part.times and part.indices == part.times for part in stretches)
    shown = "".join(part.text for part in parts if isinstance(part, Text)).split()
    assert shown == [cue.text for cue in cues if any(cue.start <= time < cue.end for time in times)]


@pytest.fixture
def task(workdir):
    """Frames at 0, 1, 2, 3 and 3.9 s."""
    write_video(workdir / "a.mp4", frames=40)
    (workdir / "a.srt").write_text(SRT)

    def write(ids="a", keys=None, **subtitles):
        rows = [row | {"id": name, "lead": "0:01.2"} for row, name in zip(quiz_rows(len(ids)), ids, strict=True)]
        base = {"doc_to_video": "{{ 'a.mp4' }}", "video": {"fps": 1}, "doc_to_text": "question"}
        return write_task(workdir, rows, subtitles={"file": "{{ id }}.srt", **subtitles}, **base | (keys or {}))

    return write


def shown(path):
    simple_evaluate(model=(model := Scripted()), tasks=[str(path)])
    return [part.text if isinstance(part, Text) else part.times for part in model.requests[-1].messages[-1].parts]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"heading": "In {{ id }}:"}, [(0, 1, 2, 3, 3.9), "In a:\none & a half\n42\nQuestion 0?"]),
        ({"heading": "Said:", "keys": {"video": {"max_frames": 2}}}, [(0, 3.9), "Question 0?"]),
        ({"offset": "lead"}, [(0, 1, 2, 3, 3.9), "one & a half\n1 < 2\n42\nQuestion 0?"]),
        ({"offset": -0.7}, [(0, 1, 2, 3, 3.9), "one & a half\n1 < 2\n42\nQuestion 0?"]),
        ({"keys": {"clip": {"start": 2.3, "end": 2.85}}}, [(0, 0.5), "1 < 2\nQuestion 0?"]),
        ({"offset": "{{ 1 + 0.3 }}", "keys": {"clip": {"start": 1, "end": 1.55}}}, [(0, 0.5), "1 < 2\nQuestion 0?"]),
        (
            {"place": "between", "heading": "Watch:"},
            ["Watch:\n", (0, 1), "one & a half\n", (2,), "1 < 2\n", (3,), "42\n", (3.9,), "Question 0?"],
        ),
    ],
)
def test_a_model_gets_the_cues_of_its_frames(task, settings, expected):
    assert shown(task(**settings)) == expected


def test_a_cue_without_an_end_lasts_to_the_end_of_the_video(task, workdir):
    (workdir / "a.json").write_text('[{"timestamp": [1.5, null], "text": "on"}]')
    assert shown(task(file="{{ id }}.json", place="between")) == [(0, 1, 2), "on\n", (3, 3.9), "Question 0?"]


def test_a_missing_or_empty_file_fails_its_question(task, cli, workdir):
    (workdir / "c.srt").touch()
    run = cli("validate", "--tasks", task("abc"))
    assert run.status != 0
    assert "c.srt: There are no subtitles in this file" in run.out + run.err
    assert "b.srt: No such subtitle file. If some videos have none, add if_missing" in run.out + run.err


@pytest.mark.parametrize("place", ["before", "between"])
def test_missing_files_are_counted_and_the_run_can_be_scored_again(task, cli, workdir, caplog, place):
    path = task("ab", heading="Said:", if_missing="Nothing.", place=place)
    simple_evaluate(model=Scripted(), tasks=[str(path)], output_path="results")
    assert "b.srt: No such subtitle file. Such questions are asked without subtitles" in caplog.text
    results, (first, second) = saved_run(workdir / "results")
    assert results["missing_subtitles"] == {"quiz": 1}
    assert "warning: quiz: 1 of 2 questions were asked without subtitles" in advice([results])[0]
    assert "one & a half\n" in first["arguments"]["gen_args_0"]["arg_0"]
    assert second["arguments"]["gen_args_0"]["arg_0"] == "Said:\nNothing.\nQuestion 1?"
    again = cli("score", next(workdir.glob("results/*/results_*.json")))
    assert again.status == 0
    assert "quiz: no subtitles for 1 of the questions" in again.out


def test_a_misspelt_column_is_not_taken_for_a_missing_file(task, cli):
    run = cli("run", "--tasks", task(file="idd", if_missing=""), "--model", "oracle")
    assert "subtitles.file: Unknown column 'idd'" in run.err


def test_a_model_with_frames_of_its_own_is_ranked_with_the_others(task):
    sparse, usual = Scripted(name="sparse"), Scripted()
    sparse.video_defaults = lambda: {"fps": 0.25}
    path = str(task(keys={"video": {"max_frames": 5}}))
    runs = [simple_evaluate(model=model, tasks=[path]) for model in (sparse, usual)]
    assert text_of(sparse.requests[0]) != text_of(usual.requests[0])
    assert are_comparable(*runs, "quiz")


def test_an_edited_file_is_another_test_but_unchanged_requests_are_not_asked_again(task, workdir, cli):
    path, model = str(task()), Scripted()
    first = simple_evaluate(model=model, tasks=[path], output_path="results")
    assert cli("score", "results", "--output_path", "again").status == 0
    assert are_comparable(first, saved_run(workdir / "again")[0], "quiz")
    next(workdir.glob("*.srt")).write_text(SRT.replace("1 < 2", "between two frames"))
    second = simple_evaluate(model=model, tasks=[path], output_path="results")
    assert len(model.requests) == 1
    assert not are_comparable(first, second, "quiz")


def test_subtitles_need_a_video(task, cli):
    run = cli("run", "--tasks", task(keys={"doc_to_video": None, "video": None}), "--model", "oracle")
    assert "subtitles: Subtitles need one video in doc_to_video, and this document has 0" in run.err


@pytest.mark.api
def test_a_provider_that_takes_files_gets_the_frames(task, caplog):
    from harness.models.api.prompt import NativeVideo, encode
    from harness.utils.errors import Notices

    native = NativeVideo(takes_fps=True, fps_range=None, notices=Notices())
    simple_evaluate(model=(model := Scripted()), tasks=[str(task())])
    assert [(sent.mode, sent.times) for sent in encode(model.requests[0], native).deliveries] == [
        ("frames", (0, 1, 2, 3, 3.9))
    ]
    assert "The subtitles were chosen by the task's frames" in caplog.text


@pytest.mark.slow
def test_a_person_gets_the_frames_between_the_subtitles_as_pictures(task, play):
    turn = play("--tasks", task(place="between", keys={"system_instruction": "Look."})).seat.turn()
    shown = [part.get("text", part["type"]).strip() for message in turn["messages"] for part in message["parts"]]
    assert shown[:6] == ["Look.", "image", "image", "one & a half", "image", "1 < 2"]
