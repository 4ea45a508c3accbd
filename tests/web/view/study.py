"""A small folder with one of each kind of result: replicates, a judge, spans, points, games, a search, a tournament."""

import re
from random import Random
from unittest.mock import patch

import PIL.Image

from harness import simple_evaluate
from harness.api import Reply, Usage
from harness.api.registry import MODELS
from harness.cli.main import main
from tests.support import Scripted, quiz_rows, text_of, write_task, write_video, write_yaml
from tests.web.view.support import named, number_of, right

BOARD, COINS = "vs_tic_tac_toe_decision", "vs_coin_dilemma_decision"
OPEN = {"doc_to_text": "question", "doc_to_choice": None, "filter_list": None}


class Guesser(Scripted):
    """Knows a share of the quiz's answers, which changes with the request's seed. In a game it takes the first move."""

    def __init__(self, knows=0.0):
        super().__init__(self.reply, "guesser")
        self.knows = knows

    def reply(self, request):
        if legal := re.search(r"The legal ones are:\n(.*)", text_of(request)):
            return f'{{"action": "{legal[1].split(", ")[0]}"}}'
        return right(request) if Random(request.seed).random() < self.knows else "I don't know."

    def identity(self):
        return {"knows": self.knows}


class Grader(Scripted):
    def __init__(self):
        super().__init__(self.reply, "grader")

    def reply(self, request):
        prompt = text_of(request)
        verdict = f"{re.findall('verdict-.{6}', prompt)[-1]}: {'correct' if 'It is red' in prompt else 'incorrect'}"
        usage = Usage(input_tokens=40, output_tokens=9, cost=0.01)
        return "No idea." if "Question 2" in prompt else Reply(f"Crimson is a red.\n{verdict}", usage=usage)


class Counter(Scripted):
    """Follows a shell game that is told in words for up to three swaps."""

    def __init__(self):
        super().__init__(self.reply, "counter")

    def reply(self, request):
        swaps, answer = text_of(request).split()[:2]
        return answer if int(swaps) <= 3 else "A"


def make_study(folder):
    """Return the folder of the results."""
    out, models = folder / "results", {name.lower(): f"{__name__}:{name}" for name in ("Guesser", "Grader", "Counter")}
    with (
        patch.dict(MODELS.built_in, models),
        patch.dict(MODELS.core, models),
        patch("harness.run.evaluate.plots", return_value=()),  # The viewer draws its own.
    ):
        for make in (replicates, judged, spans, points, points_among_several, games, search):
            make(folder, out)
    return out


def replicates(folder, out):
    knows = {"Strong": 0.9, "Close": 0.85, "Weak": 0.3}
    models = [{"model": "guesser", "label": label, "model_args": {"knows": share}} for label, share in knows.items()]
    study = {"tasks": [str(write_task(folder, quiz_rows(12)))], "replicates": 3, "models": [*models, "random"]}
    assert main(["run", "--config", str(write_yaml(folder / "study.yaml", study)), "-o", str(out)]) == 0


def judged(folder, out):
    judge = {"prompt": "{{ question }} It is {{ target }}.\n{{ reply }}", "model": "grader"}
    keys = {**OPEN, "doc_to_target": "{{ options[answer] }}", "judge": judge, "metric_list": [{"metric": "judge"}]}
    simple_evaluate(
        named("Seer", "Crimson"), tasks=[write_task(folder, quiz_rows(3), "judged", **keys)], output_path=out
    )


def spans(folder, out):
    def reply(request):
        unsent = Reply(error="It has too many frames.", refused=True, details={"sent": False})
        return [Reply("2 - 6"), unsent, Reply(error="HTTP 500")][number_of(request)]

    write_video(folder / "clip.mp4", frames=80)
    rows = [{"question": f"When is event {n}?", "answer": [[1.0, 4.0], [7.0, 8.0]]} for n in range(3)]
    task = write_task(folder, rows, "when", **reading("span", {"metric": "iou"}), doc_to_video="clip.mp4")
    for fps in (1, 8):
        simple_evaluate(named("Seer", reply), tasks=[task], video_args=f"fps={fps}", output_path=out)
    simple_evaluate("oracle", tasks=[task], output_path=out)


def points(folder, out):
    PIL.Image.new("RGB", (400, 200), "lightgrey").save(folder / "scene.png")
    for name in ("mask.png", "changed.png"):
        (mask := PIL.Image.new("L", (400, 200))).paste(255, (0, 100, 400, 200))
        mask.save(folder / name)
    right_half = {"size": [200, 400], "counts": [40_000, 40_000]}
    for name, metric, targets in [
        ("boxes", {"metric": "point_in_box", "scale": "pixels", "box": "xywh"}, [[40, 50, 120, 100]]),
        ("masks", {"metric": "point_in_mask"}, [right_half, "mask.png", "changed.png"]),
    ]:
        rows = [{"question": "Point at it.", "answer": target} for target in targets]
        task = write_task(folder, rows, name, **reading("point", metric, scale=1000), doc_to_image="scene.png")
        simple_evaluate(named("Seer", "(250, 600)"), tasks=[task], output_path=out)
    PIL.Image.new("L", (400, 200), "white").save(folder / "changed.png")


def points_among_several(folder, out):
    """Only the first reply of each task says where it points. The rows also have values that aren't text."""

    def reply(request):
        return ['<points coords="2 1 250 600">it</points>', "(250, 600)"][number_of(request)]

    rows = [{"question": f"Point {n}.", "answer": [0, 0, 500, 700], "hard": bool(n)} for n in range(2)]
    keys = reading("point", {"metric": "point_in_box", "scale": 1000}, scale=1000)
    keys["breakdowns"] = {"hard": "hard", "size": "{{ ([hard, 'big'] if hard else None) | string }}"}
    for name, media in [
        ("which_picture", {"doc_to_image": ["mask.png", "scene.png", "changed.png"]}),
        ("which_time", {"doc_to_video": "clip.mp4"}),
    ]:
        simple_evaluate(named("Seer", reply), tasks=[write_task(folder, rows, name, **keys, **media)], output_path=out)
    keys = {**reading("span", {"metric": "iou"}), "doc_to_image": "scene.png"}
    task = write_task(folder, [{"question": "When?", "answer": [1.0, 4.0]}], "without_video", **keys)
    simple_evaluate(named("Seer", "2 - 6"), tasks=[task], output_path=out)


def reading(function, metric, **options):
    steps = [{"function": function, **options}, {"function": "take_first"}]
    return {**OPEN, "filter_list": [{"name": function, "filter": steps}], "metric_list": [metric]}


def games(folder, out):
    short = {"limit": 1, "output_path": out}
    simple_evaluate("oracle", tasks=COINS, set={"doc_source.rules.max_steps": 6}, **short)
    simple_evaluate("oracle", tasks=BOARD, **short)
    simple_evaluate(named("Seer", Guesser().reply), tasks=BOARD, **short)
    simple_evaluate("random", tasks=BOARD, set={"environment.seats": ["random", "oracle"]}, **short)
    entry = {"model": "guesser", "label": "First move"}
    study = write_yaml(folder / "players.yaml", {"tasks": [BOARD], "models": [entry]})
    text_only = ["--set", "environment.pictures=false"]
    assert main(["tournament", "--config", str(study), "--matches", "2", *text_only, "-o", str(out)]) == 0


def search(folder, out):
    keys = {"dataset_path": None, "dataset_kwargs": None, "test_split": None}
    keys["doc_source"] = {"type": "shell_game", "game": "cup", "count": 24}
    keys["doc_to_text"] = "{{ swaps | length }} {{ answer }} {{ swaps }}\n{{ options | lettered }}"
    flags = ["--model", "counter", "--key", "doc_source.swaps", "--levels", "1..8", "--episodes", "48", "-o", str(out)]
    assert main(["threshold", "--tasks", str(write_task(folder, [], "told", **keys)), *flags]) == 0
