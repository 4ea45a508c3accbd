"""`harness show`: print what a model would be sent."""

import json
import logging

from harness.api.messages import Image, Part, Text
from harness.config.flags import Flags, settings_from
from harness.task.episode import Episode
from harness.task.task import build_tasks
from harness.utils.errors import NoOracleError

logger = logging.getLogger(__name__)


def command(flags: Flags) -> int:
    """Print the first requests of each task's first documents, with the oracle's replies."""
    settings = settings_from(flags)
    status = 0
    for task in build_tasks(settings.select(), settings.overrides):
        doc_ids = task.doc_ids(settings.limit or 1)
        task.check_renderer(doc_ids)
        for doc_id in doc_ids:
            episode = Episode(task, doc_id, settings.seed)
            exchanges = episode.advance()
            print(f"=== {task.name}, document {doc_id} ===")
            if episode.error is not None:
                logger.error("%s", episode.error)
                status = 1
            for exchange in (exchange for exchange in exchanges if exchange.turn.repeat == 0):
                for message in exchange.request.messages:
                    print(f"--- {message.role} ---", *map(_describe, message.parts), sep="\n")
                if scored := exchange.request.continuations:
                    print("--- continuations, each scored ---", *map(repr, scored.texts), "--- not sent ---", sep="\n")
                else:
                    print("--- not sent ---")
                    print(f"generation_kwargs: {json.dumps(exchange.request.generation_kwargs)}")
                try:
                    print(f"oracle's reply: {episode.environment.oracle_reply(exchange.turn)}\n")
                except NoOracleError:
                    print("This task has no oracle.\n")
    return status


def _describe(part: Part) -> str:
    if isinstance(part, Text):
        return part.text
    if isinstance(part, Image):
        return f"[image: {part.path}]"
    times = " ".join(f"{time:.2f}" for time in part.times)
    return f"[video: {part.path}]\n[{len(part.times)} frames of its {part.duration:g} s, at {times}]"
