import PIL.Image
import pytest

from harness import simple_evaluate
from harness.api import Reply, UsageError
from harness.results.comparison import Comparison
from harness.results.plots import plots
from harness.results.saved import SavedRun
from harness.results.tables import report
from tests.support import Scripted, quiz_rows, table_rows, text_of, write_task, write_video, write_yaml


def run(model, workdir, tasks="quiz", **arguments):
    return simple_evaluate(model, tasks=tasks, include_path=workdir, **arguments)


def test_a_model_that_always_says_the_same_is_plain_to_see(workdir):
    write_task(workdir, quiz_rows(7))
    text = report(run(Scripted(lambda request: "?" if "6?" in text_of(request) else "green"), workdir))
    assert "predicted: (A) red: 0, (B) green: 6, (C) blue: 0; correct answers: 3, 2, 2" in text
    assert (table_rows(text)[0]["p"], table_rows(text)[0]["Unparsed"]) == ("0.737", "1")


def test_options_that_change_go_by_their_letter_and_control_codes_stay_out(workdir):
    write_task(workdir, [{"question": "?", "options": ["\x1b[2J", other], "answer": 0} for other in "xy"])
    assert "(A)  [2J: 2, (B): 0" in report(run("oracle", workdir))


def test_breakdowns(workdir):
    extra = [{"size": 10, "kinds": ["a", "b"]}, {"size": 2, "kinds": ["a"]}, {"size": 2, "kinds": None}]
    rows = [row | more for row, more in zip(quiz_rows(3), extra, strict=True)]
    write_task(workdir, rows, breakdowns={"size": "size", "kind": "kinds", "big": "{{ size > 5 }}"})
    results = run(Scripted("A"), workdir)
    scores = {
        name: [(value, part["score"], part["n"]) for value, part in parts.items()]
        for name, parts in results["breakdowns"]["quiz"].items()
    }
    assert scores == {
        "size": [("2", 0, 2), ("10", 1, 1)],
        "kind": [("a", 0.5, 2), ("b", 1, 1), ("unknown", 0, 1)],
        "big": [("False", 0, 2), ("True", 1, 1)],
    }
    assert "quiz: by size: 2 0.000 (n=2), 10 1.000 (n=1)" in report(results)


@pytest.mark.parametrize("keys", [{"breakdowns": ["anser"]}, {"cluster_by": "anser"}, {"analyses": ["track"]}])
def test_a_slip_is_found_before_any_request(workdir, keys):
    write_task(workdir, **keys)
    with pytest.raises(UsageError, match=r"quiz\.yaml:\d+: .*Did you mean"):
        run(model := Scripted(), workdir)
    assert model.requests == []


@pytest.mark.parametrize(("questions", "keys", "distinct"), [(1, {}, 3), (4, {}, 12), (4, {"cluster_by": "answer"}, 3)])
def test_a_repeated_video_counts_once(workdir, questions, keys, distinct):
    rows = [row | {"question": n % questions, "video": f"{n}.mp4"} for n, row in enumerate(quiz_rows(12))]
    for row in rows:
        write_video(workdir / row["video"], frames=1 + row["answer"])
    write_task(workdir, rows, doc_to_video="video", **keys)
    results = run("oracle", workdir)
    summary = results["summary"]["quiz"]
    assert (summary["n"], summary["distinct"]) == (12, distinct)
    assert summary["ci95"][0] == pytest.approx(distinct / (distinct + 1.96**2), abs=1e-4)
    assert summary["p_value"] == pytest.approx(3**-distinct)
    assert ("the 12 documents form 3 clusters" in report(results)) == (distinct == 3)
    saved = SavedRun.open(workdir / "results")
    assert list(Comparison(saved, saved).differences[0].a.ci95) == summary["ci95"]


def write_contrasts(workdir, **contrasts):
    write_task(workdir)
    write_task(workdir, name="hinted", description="Hint {{ answer }}. ")
    write_yaml(workdir / "both.yaml", {"group": "both", "task": ["quiz", "hinted"], "contrasts": contrasts})


def test_contrasts_pair_the_documents_that_both_tasks_scored(workdir):
    def script(request):
        text = text_of(request)
        if text.startswith("Hint"):
            return Reply(error="down") if "3?" in text else "ABA"[int(text[5])]
        return "A"

    write_contrasts(workdir, hint={"from": "quiz", "to": "hinted"}, rest={"from": "quiz", "to": 1})
    results = run(Scripted(script), workdir, "both")
    found = {label: (entry["difference"], entry["pairs"]) for label, entry in results["contrasts"]["both"].items()}
    assert found == {"hint": (1 / 3, 3), "rest": (1 / 2, 4)}
    assert "+0.333" in report(results)
    ((name, figure),) = plots(results)
    assert (name, [bar.get_height() for bar in figure.axes[0].patches]) == ("both_contrasts", [1 / 3, 1 / 2])


def test_a_contrast_of_unrelated_documents_is_warned_of(workdir, caplog):
    write_contrasts(workdir, hint={"from": "quiz", "to": "hinted"})
    write_task(workdir, quiz_rows(5)[1:], name="hinted")
    run("oracle", workdir, "both")
    assert "The targets of 4 pairs differ" in caplog.text


@pytest.mark.parametrize("contrast", [{"to": "hintd"}, {"to": 1, "metric": "exact_mach"}])
def test_a_wrong_contrast_is_found_before_any_request(workdir, contrast):
    write_contrasts(workdir, hint={"from": "quiz", **contrast})
    with pytest.raises(UsageError, match=r"both\.yaml:\d+: .*Did you mean"):
        run(model := Scripted(), workdir, "both")
    assert model.requests == []


def test_a_sweep_is_plotted_beside_its_results(workdir):
    points = {2: {"description": "B "}, 1: {"description": "A "}, 3: {"description": "fail"}}
    write_task(workdir, matrix={"$say^": points})
    model = Scripted(lambda request: Reply(error="down") if "fail" in text_of(request) else text_of(request)[0])
    results = run(model, workdir, output_path="out/run.json")
    ((_, figure),) = plots(results)
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[1, 0.5], [2, 0.25]]
    (saved,) = workdir.glob("out/run_*.json")
    with PIL.Image.open(saved.with_name(saved.stem.replace("run", "plot_quiz") + ".png")) as picture:
        assert picture.size == (960, 600)
