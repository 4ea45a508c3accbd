"""Playing an episode from outside, one reply at a time: chat messages out, text in, and a reward at the end."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Real
from statistics import fmean
from typing import Literal, TypedDict

import numpy as np
import PIL.Image

from harness.api.environment import Turn
from harness.api.messages import Image, Message, Part, Reply, Text, before_stop, with_thinking_tags
from harness.models.api.prompt import FRAME_LABEL
from harness.task.episode import Episode, Exchange
from harness.task.task import Task
from harness.utils.errors import SampleError, UsageError, some_names, unknown_name

logger = logging.getLogger(__name__)


class TextPart(TypedDict):
    """Text in a chat message."""

    type: Literal["text"]
    text: str


class ImagePart(TypedDict):
    """A picture, or a frame of a video, in a chat message."""

    type: Literal["image"]
    image: PIL.Image.Image


class ChatMessage(TypedDict):
    """A message in the form that transformers' chat templates take."""

    role: str
    content: list[TextPart | ImagePart]


class Info(TypedDict, total=False):
    """What comes with an observation: the first two keys while the episode runs, and the others at its end."""

    seat: str
    actions: list[str]
    """The actions that the messages offer, if they list any."""
    metrics: dict[str, float]
    reward_parts: dict[str, float]


class Rollout:
    """An episode that is played by whoever calls `step`. Turns that come together are given one after another."""

    def __init__(self, episode: Episode, metric: str | None = None) -> None:
        """`metric` is the one that gives the reward, by default the task's first. See `check_reward`."""
        self.episode = episode
        self._metric = metric
        if others := list(episode.environment.other_models):
            raise UsageError(
                f"{episode.task.name} asks another model ({some_names(others)}), and an environment asks none. "
                "Remove its judge, or give the seat to `model` or to a scripted player."
            )
        self._waiting = self._advance()
        if not self._waiting:
            raise UsageError(f"{episode.task.name} ended before its first turn. Give one of its seats to `model`.")

    @property
    def turn(self) -> Turn | None:
        """The turn that the next reply answers, or None once the episode is over."""
        return self._waiting[0].turn if self._waiting else None

    def messages(self) -> list[ChatMessage]:
        """What the seat of `turn` sees. It is the whole request, with any history that the task keeps."""
        return chat_messages(self.turn.messages) if self.turn else []

    def info(self, seat: str | None = None) -> Info:
        """With `seat`, only what concerns that seat."""
        if self.turn is None:
            return {"metrics": self._metrics(seat), "reward_parts": self.reward_parts(seat)}
        return {"seat": self.turn.seat, "actions": list(self.turn.actions)} if seat in (None, self.turn.seat) else {}

    def oracle_reply(self) -> str:
        return self.episode.environment.oracle_reply(self._current.turn)

    def step(self, reply: str | Reply) -> None:
        """Answer `turn`. The text ends at the task's stop rules, as a model's would."""
        if not isinstance(reply, str | Reply):
            raise UsageError(f"An action is the text of a reply, not a {type(reply).__name__}.")
        reply = Reply(reply) if isinstance(reply, str) else reply
        rules = self._current.request.generation_kwargs
        stopped = before_stop(reply.text, rules["until"], rules.get("stop_after"), rules.get("thinking_tags", ()))
        if stopped is not None:
            reply = replace(reply, text=stopped, finish_reason="stop")
        self.step_verbatim(reply)

    def step_verbatim(self, reply: Reply) -> None:
        """Answer `turn` with a reply to which the stop rules have been applied already."""
        self._current.reply = with_thinking_tags(reply, self._current.request)
        self._waiting = self._waiting[1:] or self._advance()

    def reward(self, seat: str | None = None) -> float:
        """The score of the finished episode or, if the environment tells them apart, that of one seat."""
        values = self._metrics(seat)
        # With `when`, each document may have another of the task's metrics.
        for name in [self._metric] if self._metric else [metric.name for metric in self.episode.task.metrics]:
            if name in values:
                return values[name]
        raise SampleError(f"{self._name} has no number for {self._metric or 'any metric'}. Choose another `metric`.")

    def reward_parts(self, seat: str | None = None) -> dict[str, float]:
        """The score as `outcome`, the share of replies that could be used as `format`, and the analyses' parts."""
        transcript = [exchange for exchange in self.episode.transcript if seat in (None, exchange.turn.seat)]
        usable = [exchange.verdict == "ok" for exchange in transcript]
        parts = {"outcome": self.reward(seat), "format": fmean(usable) if usable else 1.0}
        replies = [exchange.reply for exchange in transcript if exchange.reply]
        for analysis in self.episode.task.analyses.values():
            parts |= analysis.reward_parts(self.episode.doc, replies)
        return parts

    @property
    def _name(self) -> str:
        return f"Document {self.episode.doc_id} of {self.episode.task.name}"

    @property
    def _current(self) -> Exchange:
        if not self._waiting:
            raise UsageError("This episode is over. Call reset() to start another.")
        return self._waiting[0]

    def _metrics(self, seat: str | None) -> dict[str, float]:
        if (outcome := self.episode.outcome) is None:
            raise UsageError("This episode has no reward, since it isn't over.")
        metrics = outcome.seat_metrics.get(seat or "", outcome.scores[0].metrics)
        return {name: float(value) for name, value in metrics.items() if isinstance(value, Real | np.bool_)}

    def _advance(self) -> list[Exchange]:
        exchanges = self.episode.advance()
        if self.episode.error is not None:
            raise SampleError(f"{self._name}: {self.episode.error}")
        return exchanges


def check_takes_replies(task: Task) -> None:
    """Raise `UsageError` if the task asks for no written replies."""
    if task.needs_loglikelihoods:
        raise task.spec.error(["output_type"], "This task scores log-likelihoods, not replies. Use `generate_until`.")


def check_reward(task: Task, name: str | None) -> None:
    """Raise `UsageError` unless written replies to the task get a number from this metric, or from its first."""
    check_takes_replies(task)
    if task.lacks_targets:
        raise task.spec.error(["submission"], "The task has no answers, so it can give no reward.")
    metrics = {metric.name: metric for metric in task.metrics}
    if name is not None and name not in metrics:
        raise UsageError(f"metric: {unknown_name('metric', name, metrics)}")
    metric = metrics[name or task.metrics[0].name]
    if metric.aggregation is not None:
        raise UsageError(f"{task.name}: {metric.name} is not a mean, so one episode has no reward. Change `metric`.")
    if not metric.higher_is_better:
        logger.warning("%s: Lower is better for %s, so negate the reward before you train.", task.name, metric.name)


def chat_messages(messages: Sequence[Message]) -> list[ChatMessage]:
    """Load the messages' media. A video becomes its sampled frames, each after a text that gives its time."""
    return [
        {"role": message.role, "content": [item for part in message.parts for item in _content(part)]}
        for message in messages
    ]


def _content(part: Part) -> Iterator[TextPart | ImagePart]:
    if isinstance(part, Text):
        yield {"type": "text", "text": part.text}
    elif isinstance(part, Image):
        yield {"type": "image", "image": part.load()}
    else:
        for time, frame in zip(part.times, part.load(), strict=True):
            yield {"type": "text", "text": FRAME_LABEL.format(time)}
            yield {"type": "image", "image": PIL.Image.fromarray(frame)}
