import json
from zipfile import ZipFile

import av
import pytest
from filelock import FileLock

from harness.media.cache import cache_path
from harness.suites.vet.source import ShellGameSource
from harness.utils.errors import SampleError
from tests.support import write_task

CLOSING = "Output your final answer (A, B, or C) in the format: $\\boxed{<option>}$."


@pytest.fixture
def made(monkeypatch, tmp_path_factory):
    """Stands in for Blender with a file that holds the document, and lists what it was asked for."""
    folder, names = tmp_path_factory.mktemp("made"), []

    def locate(self, doc, name):
        names.append(name)
        (path := folder / f"{len(names)}.mp4").write_text(json.dumps(doc))
        return path

    monkeypatch.setattr(ShellGameSource, "locate", locate)
    monkeypatch.setattr("harness.renderers.shell_game.renderer.ShellGameRenderer.check", lambda *_: None)
    return names


@pytest.fixture
def render(cli):
    def call(tasks="vet_cup", to="out", flags=(), **source):
        settings = [part for key, value in source.items() for part in ("--set", f"doc_source.{key}={value}")]
        return cli("render", "--tasks", tasks, "--output_path", to, *settings, *flags)

    return call


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def questions(folder):
    return json.loads((folder / "QA.json").read_bytes())


@pytest.mark.blender
def test_it_writes_videos_as_asked_with_their_metadata_and_question(render, workdir):
    done = render(game="card", count=1, objects=2, swaps=1, speed=2, resolution=[96, 64], fps=20, varied="true", seed=7)
    assert done.status == 0
    assert sorted(contents(workdir / "out")) == ["QA.json", "card.json", "card_001.mp4", "manifest.json"]
    (record,) = questions(workdir / "out")
    assert record["question"].startswith("Where is the Queen of Hearts at the end of the video?\n(A) Left\n(B) Right\n")
    with av.open(str(workdir / "out/card_001.mp4")) as video:
        stream = video.streams.video[0]
        assert (stream.width, stream.height, stream.average_rate, stream.frames) == (96, 64, 20, 57)
    assert (record["resolution"], record["fps"], record["total_frames"]) == ({"width": 96, "height": 64}, 20, 57)


def test_the_question_is_the_published_one(render, workdir, made):
    render(flags=["--limit", 2])
    stem = "Which cup contains the ball at the end of the video?"
    assert [record["question"] for record in questions(workdir / "out")] == [
        f"{stem}\n(A) Left\n(B) Middle\n(C) Right\n{CLOSING}"
    ] * 2


def test_the_answer_is_to_the_tasks_own_question(render, workdir, made):
    render("vet_swaps_start", swaps=3)
    records = questions(workdir / "out")
    docs = [json.loads((workdir / "out" / record["video"]).read_text()) for record in records]
    assert all("at the beginning" in record["question"] for record in records)
    assert [record["answer"] for record in records] == ["ABC"[doc["start"] - 1] for doc in docs]
    assert [record["answer"] for record in records] != [doc["answer"] for doc in docs]


def test_several_balls_get_their_own_question_and_never_that_about_one(render, workdir, made):
    render("vet_balls")
    for record in questions(workdir / "out"):
        red, blue = (("first", "second", "third", "fourth")[ball["cup"] - 1] for ball in record["ground_truth"])
        assert f"({record['answer']}) Red: {red} from left, Blue: {blue} from left\n" in record["question"]
    assert render("vet_cup", to="other", balls=2).status == 2
    assert not (workdir / "other").exists()


def test_an_interrupted_export_has_no_questions_and_goes_on_where_it_stopped(render, workdir, made, monkeypatch):
    locate = ShellGameSource.locate

    def fail_at_the_fourth(self, doc, name):
        if len(made) == 3:
            raise SampleError("Blender stopped.")
        return locate(self, doc, name)

    render(count=2)
    with monkeypatch.context() as patch:
        patch.setattr(ShellGameSource, "locate", fail_at_the_fourth)
        assert render(count=5).status == 2
    assert sorted(contents(workdir / "out")) == ["cup_001.mp4", "cup_002.mp4", "cup_003.mp4", "manifest.json"]
    assert "3 of their files were there already" in render(count=5).out
    assert made == [f"cup_00{number}.mp4" for number in range(1, 6)]
    render(count=5, to="at_once")
    assert contents(workdir / "out") == contents(workdir / "at_once")


@pytest.mark.parametrize("change", [{"seed": 1}, {"game": "card"}, {"quality": "full"}, {"count": 2}], ids=str)
def test_another_set_is_not_mixed_in(render, workdir, made, change):
    render(count=3)
    before = contents(workdir / "out")
    refused = render(**{"count": 3, **change})
    assert (refused.status, contents(workdir / "out")) == (2, before)
    assert "holds another set" in refused.err


@pytest.mark.parametrize(
    ("task", "version"), [("vet_cup", "shell_game.VERSION"), ("vre", "puzzles.picture.DRAWING_VERSION")]
)
def test_the_pictures_of_two_renderers_are_not_mixed(render, workdir, made, monkeypatch, task, version):
    render(task, flags=["--limit", 1])
    monkeypatch.setattr(f"harness.renderers.{version}", 1000)
    assert "holds another set" in render(task, flags=["--limit", 2]).err
    render(task, to="later", flags=["--limit", 1])
    assert json.loads((workdir / "later/manifest.json").read_bytes())["settings"]["renderer"] == 1000


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cup_002.mp4", "QA.json", "manifest.json"])
@pytest.mark.parametrize("content", ["", "[1]", '{"files": 1, "settings": 2}'])
def test_someone_elses_file_is_not_replaced(render, workdir, made, name, content):
    (workdir / name).write_text(content)
    refused = render(to=".")
    assert (refused.status, contents(workdir)) == (2, {name: content.encode()})
    assert name in refused.err


def test_a_second_writer_is_turned_away(render, workdir, made):
    with FileLock(cache_path("locks", str(workdir.resolve() / "out"), ".lock")):
        assert "Another `harness render`" in render().err


@pytest.mark.parametrize("tasks", ["vet", "vre"])
def test_a_zip_holds_what_a_folder_would_and_no_dates(render, workdir, made, tasks):
    for to in ("out", "new/a.zip", "b.ZIP"):
        assert render(tasks, to, flags=["--limit", 2]).status == 0
    with ZipFile(workdir / "b.ZIP") as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == contents(workdir / "out")
        assert {entry.date_time[0] for entry in archive.infolist()} == {1980}
    assert (workdir / "new/a.zip").read_bytes() == (workdir / "b.ZIP").read_bytes()
    assert ("vet_card/card_002.mp4" if tasks == "vet" else "puzzles.json") in contents(workdir / "out")


def test_a_zip_that_fails_leaves_the_old_one(render, workdir, made, monkeypatch):
    render(to="a.zip", count=1)
    before = contents(workdir)
    monkeypatch.setattr(ShellGameSource, "locate", lambda *_: workdir / "gone.mp4")
    assert render(to="a.zip", count=2).status == 2
    assert contents(workdir) == before


def test_it_warns_of_videos_that_cannot_be_followed(render, made):
    assert "warning" not in render(count=1, fps=4).err
    assert "which needs 8" in render(to="fast", count=1, fps=4, speed=2).err


def test_it_writes_puzzles_and_refuses_what_is_not_generated(cli, render, workdir):
    assert render("vre", flags=["--limit", 1]).status == 0
    assert len(list(workdir.glob("out/*.png"))) == 2
    assert "nothing to render" in render(write_task(workdir)).err
    assert "is a file" in render(to="quiz.yaml").err
    assert "--tasks vet_cup" in cli("render", "--output_path", "out").err
    assert "--output_path" in cli("render", "--tasks", "vre").err


def test_a_zip_of_someone_elses_is_not_replaced(render, workdir, made):
    (workdir / "mine.zip").write_text("precious")
    assert "is in the way" in render(to="mine.zip").err
    assert (workdir / "mine.zip").read_text() == "precious"


def test_an_empty_file_is_made_again_and_stated_defaults_change_nothing(render, workdir, made):
    render(count=2)
    (workdir / "out/cup_001.mp4").write_bytes(b"")
    assert render(count=2, quality="fast", resolution="[640,480]").status == 0
    assert made == ["cup_001.mp4", "cup_002.mp4", "cup_001.mp4"]


@pytest.mark.parametrize("task", ["vet_cup_shuffled", "vet_card_no_video"])
def test_a_control_is_not_exported_as_the_ordinary_videos(cli, made, task):
    assert "is a control that hides" in cli("render", "--tasks", task, "--output_path", "out").err


@pytest.mark.games
def test_it_says_truly_why_a_task_has_nothing_to_render(render, workdir):
    for track in ("decision", "reasoning", "perception"):
        assert "gets its media as it is played" in render(f"vs_kuhn_poker_{track}").err
    assert "shows no picture or video" in render(write_task(workdir)).err
    assert "reads existing files" in render(write_task(workdir, doc_to_image="question")).err
