"""The other harnesses, on the questions that `work.write_questions` wrote. Each gives its measurement and its score."""

import json
from pathlib import Path

from loop.peer_environment import peers_python
from loop.process import Measurement, check, measure
from loop.work import FRAMES, Endpoint, newest_results

Outcome = tuple[Measurement, float]

_INSPECT = """
from inspect_ai import Task, eval
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.scorer import match
from inspect_ai.solver import generate

questions = json_dataset("questions.jsonl", FieldSpec(input="question", target="answer"))
task = Task(questions, solver=generate(), scorer=match("exact"))
settings = {"max_connections": 64, "max_tokens": 16, "temperature": 0}
(log,) = eval(task, "openai-api/local/m", display="none", log_dir="inspect", ctl_server=False, **settings)
print(log.results.scores[0].metrics["accuracy"].value)
"""
_LMMS_FUNCTIONS = """
def visual(doc):
    return [doc["video"]]

def text(doc, *_):
    return doc["question"]
"""


def lm_eval_ls(folder: Path) -> Measurement:
    _measure(["-c", "import lm_eval._cli, lm_eval.tasks"], folder)  # Compiles its modules.
    return _measure(["-m", "lm_eval", "ls", "tasks"], folder)


def lm_eval(task: Path, endpoint: Endpoint) -> Outcome:
    """It reads the very task file that harness does."""
    arguments = f"model=m,base_url={endpoint.url}/chat/completions,num_concurrent=64"
    model = ["--model", "local-chat-completions", "--model_args", arguments, "--apply_chat_template"]
    files = ["--tasks", str(task), "--output_path", "lm-eval", "--log_samples"]
    return _measure(["-m", "lm_eval", "run", *model, *files], task.parent), _exact_match(task.parent / "lm-eval")


def inspect_ai(task: Path, endpoint: Endpoint) -> Outcome:
    run = _measure(["-c", _INSPECT], task.parent, LOCAL_BASE_URL=endpoint.url, LOCAL_API_KEY="unused")
    return run, float(run.output.split()[-1])


def lmms_eval(task: Path, endpoint: Endpoint) -> Outcome:
    """Set to send JPEGs of our quality, which is quicker than its default of PNG."""
    (folder := task.parent / "lmms-eval").mkdir()
    (folder / "utils.py").write_text(_LMMS_FUNCTIONS)
    ours = json.loads(task.read_text())
    keys = ("task", "dataset_path", "dataset_kwargs", "test_split", "output_type", "doc_to_target", "metric_list")
    spec = {key: ours[key] for key in keys} | {"generation_kwargs": {"max_new_tokens": 16, "temperature": 0}}
    lines = [f"{key}: {json.dumps(value)}" for key, value in spec.items()]
    functions = ["doc_to_visual: !function utils.visual", "doc_to_text: !function utils.text"]
    (folder / "questions.yaml").write_text("\n".join(lines + functions))
    arguments = f"model=m,base_url={endpoint.url},api_key=unused,num_concurrent=64,max_frames_num={FRAMES}"
    files = ["--include_path", str(folder), "--tasks", "questions", "--output_path", str(folder), "--log_samples"]
    run = _measure(
        ["-m", "lmms_eval", "--model", "openai", "--model_args", arguments, *files],
        task.parent,
        LMMS_IMAGE_ENCODE_FORMAT="JPEG",
        LMMS_IMAGE_JPEG_QUALITY=90,
        FORCE_QWENVL_VIDEO_READER="decord",
    )
    check(any(folder.rglob("*results.json")), f"lmms-eval failed, though with status 0:\n{run.output[-3000:]}")
    return run, _exact_match(folder)


def _measure(arguments: list[str], folder: Path, **variables: object) -> Measurement:
    homes = dict.fromkeys(["HF_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"], folder / "home")
    return measure([peers_python(), *arguments], folder, **homes, **variables)


def _exact_match(output: Path) -> float:
    return newest_results(output)["results"]["questions"]["exact_match,none"]
