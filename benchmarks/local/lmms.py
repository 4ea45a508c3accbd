"""lmms-eval's evaluator and its `huggingface` model. Only that model's `generate_until` is timed.

It has no model for SmolVLM2. Its general one loads it without its output layer and in bfloat16, and lets the processor
choose a video's frames. So this plug-in loads the weights, and hands the processor the frames. Each turn of an episode
is a document of its own.
"""

import json
from pathlib import Path
from typing import Any

from job import JOB, read_video, timed
from lmms_eval.evaluator import simple_evaluate
from lmms_eval.models.chat.huggingface import Huggingface
from lmms_eval.tasks import TaskManager
from transformers import AutoModelForImageTextToText

_TASK = """
task: replay
dataset_path: json
dataset_kwargs: {data_files: {test: requests.json}}
test_split: test
output_type: generate_until
doc_to_text: chat
doc_to_target: chat
doc_to_messages: !function replay.messages
generation_kwargs: {max_new_tokens: %d, temperature: 0}
metric_list: [{metric: exact_match, aggregation: mean, higher_is_better: true}]
"""


class GivenFrames:
    def __init__(self, processor: Any) -> None:
        self.lengths: list[int] = []
        self._processor = processor

    def __getattr__(self, name: str) -> Any:
        return getattr(self._processor, name)

    def __call__(self, images: list[str], videos: list[dict[str, Any]], audios: object, **arguments: Any) -> Any:
        inputs = self._processor(**arguments, **(read_video(*videos) if videos else {"images": images}))
        self.lengths.append(inputs["input_ids"].shape[1])
        return inputs


class SmolVLM2(Huggingface):
    def __init__(self) -> None:
        super().__init__(JOB["model"], device="cpu", device_map="cpu")
        self._model = AutoModelForImageTextToText.from_pretrained(JOB["model"], dtype="float32")
        self.processor = GivenFrames(self.processor)

    def generate_until(self, requests: list[Any]) -> list[Any]:
        with timed() as result:
            replies: list[Any] = super().generate_until(requests)
            answered = zip(replies, self.processor.lengths, strict=True)
            result["replies"] = [
                (reply.text.strip(), length, reply.token_counts.output_tokens) for reply, length in answered
            ]
        return replies


if __name__ == "__main__":
    Path("requests.json").write_text(json.dumps([{"chat": json.dumps(request["chat"])} for request in JOB["requests"]]))
    Path("lmms").mkdir()
    Path("lmms/replay.yaml").write_text(_TASK % min(request["settings"]["max_gen_toks"] for request in JOB["requests"]))
    Path("lmms/replay.py").write_text("import json\ndef messages(doc): return json.loads(doc['chat'])\n")
    tasks = TaskManager(include_path="lmms", include_defaults=False)
    simple_evaluate(SmolVLM2(), tasks=["replay"], task_manager=tasks, bootstrap_iters=0, log_samples=False)
