from harness import simple_evaluate
from harness.api import Video
from harness.config.run import RunConfig
from harness.run.distributed import Ranks
from harness.run.job import Job
from harness.run.order import rank_groups
from tests.support import Scripted, quiz_rows, write_task, write_video


def run(folder, names):
    rows = [row | {"video": name} for row, name in zip(quiz_rows(len(names)), names, strict=True)]
    results = simple_evaluate(model := Scripted(), tasks=[write_task(folder, rows, doc_to_video="video")])
    parts = (part for request in model.requests for part in request.messages[0].parts)
    return [part.path.name for part in parts if isinstance(part, Video)], results


def test_a_videos_questions_are_asked_together_and_saved_in_their_own_order(workdir):
    for number, name in enumerate(("a.mp4", "b.mp4")):
        write_video(workdir / name, frames=5 + number)
    asked, results = run(workdir, ["b.mp4", "a.mp4", "b.mp4", "a.mp4", "b.mp4"])
    assert asked == ["b.mp4"] * 3 + ["a.mp4"] * 2
    assert [sample["doc_id"] for sample in results["samples"]["quiz"]] == [0, 1, 2, 3, 4]


def test_a_bad_clip_fails_only_its_own_sample(workdir):
    write_video(workdir / "a.mp4")
    (workdir / "bad.mp4").write_text("no video")
    asked, results = run(workdir, ["a.mp4", "bad.mp4", "a.mp4"])
    assert asked == ["a.mp4"] * 2
    assert [(failure["doc_id"], "Not a video" in failure["error"]) for failure in results["failures"]] == [(1, True)]


def test_a_rank_takes_a_videos_questions_together_unless_they_are_much_of_the_run(workdir):
    names = ["a.mp4", "b.mp4"] * 3 + ["a.mp4"] * 186
    for name in set(names):
        write_video(workdir / name)
    rows = [row | {"video": name} for row, name in zip(quiz_rows(len(names)), names, strict=True)]
    settings = RunConfig.check({"tasks": [str(write_task(workdir, rows, doc_to_video="video"))], "model": "oracle"})
    groups = [[doc_id for _, doc_id in group] for group in rank_groups(Job(settings, Ranks()).docs, ranks=2)]
    assert (groups[0], groups[-1], max(map(len, groups))) == ([0, 2, 4], [1, 3, 5], 3)
    assert sorted(doc_id for group in groups for doc_id in group) == list(range(len(names)))
