"""The `hf` model of harness's first release, with its default settings: the caches, and one request at a time.

It is given our requests, since today's `vre` tests on other boards.
"""

from pathlib import Path
from typing import Any

from job import JOB, timed

from harness.api.messages import Image, Message, Part, Request, Text, Video
from harness.models.hf.model import HFModel


def part_for(part: dict[str, Any]) -> Part:
    if part["type"] == "text":
        return Text(part["text"])
    if part["type"] == "image":
        return Image(path=Path(part["url"]), sha256=part["sha256"])
    path, indices, times, duration = (part["url"][key] for key in ("path", "indices", "times", "duration"))
    frames = {"indices": tuple(indices), "times": tuple(times), "fps": len(times) / duration}
    return Video(path=Path(path), sha256=part["sha256"], duration=duration, **frames)


def answer(model: HFModel, request: dict[str, Any]) -> tuple[str, int, int]:
    messages = tuple(Message(turn["role"], tuple(map(part_for, turn["content"]))) for turn in request["chat"])
    ((_, reply),) = model.generate(
        [Request(messages=messages, generation_kwargs=request["settings"], seed=request["seed"])]
    )
    if reply.usage is None:
        raise SystemExit(reply.error)
    return reply.text, reply.usage.input_tokens, reply.usage.output_tokens


if __name__ == "__main__":
    model = HFModel(pretrained=JOB["model"])
    with timed() as result:
        result["replies"] = [answer(model, request) for request in JOB["requests"]]
