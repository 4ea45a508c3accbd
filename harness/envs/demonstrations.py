"""Demonstrations: the requests of an episode, each with the reply that a model should learn to give."""

import logging
from dataclasses import dataclass

from harness.api.environment import Turn
from harness.api.messages import Message
from harness.api.registry import DEMONSTRATORS
from harness.envs.rollout import Rollout, check_takes_replies
from harness.task.episode import Episode
from harness.utils.errors import NoOracleError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Demonstration:
    """One request, as a run would send it, and the reply to it."""

    messages: tuple[Message, ...]
    reply: str


class Demonstrator:
    """Plays one episode as its oracle does.

    A subclass in `DEMONSTRATORS` takes its place for the environment, or the questions of the source, of that name.
    """

    def __init__(self, episode: Episode) -> None:
        """Raise `UsageError` if the task has no demonstrations. The episode hasn't started yet."""
        self.episode = episode

    def reply(self, turn: Turn) -> str | None:
        """The reply to learn. None leaves the turn out, and the oracle's reply then mustn't reach a later prompt."""
        try:
            return self.episode.environment.oracle_reply(turn)
        except NoOracleError as error:
            problem = "This environment has no best reply to demonstrate. Define `oracle_reply` in its class."
            raise self.episode.task.spec.error(["environment"], problem) from error


def demonstrator_for(episode: Episode) -> Demonstrator:
    """The player of an episode. Raises `UsageError` if its task has no replies to learn from."""
    task = episode.task
    check_takes_replies(task)
    if task.lacks_targets:
        raise task.spec.error(["submission"], "The task has no answers to demonstrate. Leave it out.")
    if task.sampling.control:
        raise task.spec.error(
            ["video", "control"], "This task is a control, which hides what is needed to answer. Leave the task out."
        )
    kind = task.spec.get(("doc_source" if task.is_question else "environment", "type"))
    demonstrator_type: type[Demonstrator] = DEMONSTRATORS.get(kind) if kind in DEMONSTRATORS.names() else Demonstrator
    return demonstrator_type(episode)


def demonstrate(episode: Episode) -> list[Demonstration]:
    """Play an episode to its end. A request that the task repeats is given once."""
    demonstrator, rollout = demonstrator_for(episode), Rollout(episode)
    replies = []
    while turn := rollout.turn:
        replies.append(reply := demonstrator.reply(turn))
        rollout.step(rollout.oracle_reply() if reply is None else reply)
    demonstrations = []
    for exchange, reply in zip(episode.transcript, replies, strict=True):
        if reply is None or exchange.turn.repeat:
            continue
        if exchange.verdict == "ok" and exchange.reply and exchange.reply.text == reply:
            demonstrations.append(Demonstration(exchange.request.messages, reply))
        else:
            logger.warning("%s: Left out the reply %.60r, which the task cuts or can't read.", episode.task.name, reply)
    return demonstrations
