"""`harness run`, with a record of what its model was asked. The timed part starts once the model has loaded."""

from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

from job import JOB, timed

from harness.api import Image, Reply, Text
from harness.api.messages import Part
from harness.cli.main import main
from harness.models.hf import loading
from harness.run.players import ContinuousPlayer
from harness.task.episode import Episode, Exchange


def sent(part: Part, reply: Reply) -> dict[str, Any]:
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    if isinstance(part, Image):
        return {"type": "image", "url": str(part.path), "sha256": part.sha256}
    times = reply.videos[0].times or ()  # After any thinning.
    indices = [part.indices[part.times.index(time)] for time in times]
    video = {"path": str(part.path), "indices": indices, "times": times, "duration": part.duration}
    return {"type": "video", "url": video, "sha256": part.sha256}


def keep(player: ContinuousPlayer, episode: Episode, exchange: Exchange, reply: Reply) -> Reply:
    if reply.usage is None:
        raise SystemExit(reply.error)
    request = exchange.request
    chat = [{"role": turn.role, "content": [sent(part, reply) for part in turn.parts]} for turn in request.messages]
    asked = {"chat": chat, "settings": dict(request.generation_kwargs), "seed": request.seed}
    answer = (reply.text, reply.usage.input_tokens, reply.usage.output_tokens)
    by_episode.setdefault((episode.task.name, episode.episode_id), []).append((asked, answer))
    return keep_reply(player, episode, exchange, reply)


def load(*arguments: Any) -> object:
    engine = load_engine(*arguments)
    results.append(clock.enter_context(timed()))
    return engine


if __name__ == "__main__":
    keep_reply, load_engine = ContinuousPlayer._keep, loading.load_engine
    by_episode: dict[tuple[str, int], list[tuple[dict[str, Any], tuple[str, int, int]]]] = {}
    results: list[dict[str, Any]] = []
    with (
        ExitStack() as clock,
        patch.object(ContinuousPlayer, "_keep", keep),
        patch.object(loading, "load_engine", load),
    ):
        if status := main(["run", "--model", "hf", "--model_args", f"pretrained={JOB['model']}", *JOB["flags"]]):
            raise SystemExit(status)
        # Episode by episode, as a run without batches asks them. That order suits a cache of prefixes best.
        requests, replies = zip(*(pair for pairs in by_episode.values() for pair in pairs), strict=True)
        results[0] |= {"requests": requests, "replies": replies}
