"""`make_env`: any task as a Gymnasium environment."""

from pathlib import Path
from string import ascii_letters
from typing import Any, TypeVar, Unpack

import gymnasium
import numpy as np

from harness.api.messages import Reply
from harness.envs.draws import Draws, DrawSettings
from harness.envs.rollout import ChatMessage, Rollout, check_reward
from harness.utils.errors import UsageError

_SAMPLED_LETTERS = 8
_DRAWS = 2**48

_Item = TypeVar("_Item")


class _UnboundedSpace(gymnasium.Space[_Item]):
    """A space with no settings and no fixed size."""

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self))

    __hash__ = None  # type: ignore[assignment]


class TextSpace(_UnboundedSpace[str]):
    """Any text. Gymnasium's own `Text` has a fixed alphabet and length."""

    def contains(self, x: object) -> bool:
        return isinstance(x, str)

    def sample(self, mask: None = None, probability: None = None) -> str:
        return "".join(self.np_random.choice(list(ascii_letters), _SAMPLED_LETTERS))


class MessagesSpace(_UnboundedSpace[list[ChatMessage]]):
    """Any list of chat messages."""

    def contains(self, x: object) -> bool:
        return isinstance(x, list) and all(isinstance(item, dict) and item.keys() == {"role", "content"} for item in x)

    def sample(self, mask: None = None, probability: None = None) -> list[ChatMessage]:
        return [{"role": "user", "content": [{"type": "text", "text": TextSpace(seed=self.np_random).sample()}]}]


class TaskEnv(gymnasium.Env[list[ChatMessage], str | Reply]):
    """A task as a Gymnasium environment. The caller plays every seat that a model would play in `harness run`."""

    def __init__(self, draws: Draws, metric: str | None = None) -> None:
        check_reward(draws.task, metric)
        self._draws, self._metric = draws, metric
        self._rollout: Rollout | None = None
        self.observation_space, self.action_space = MessagesSpace(), TextSpace()

    @property
    def num_documents(self) -> int:
        """The number of the task's evaluation documents, which `split="test"` gives for seeds from 0."""
        return len(self._draws.task.doc_ids())

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[list[ChatMessage], dict[str, Any]]:
        """Start episode number `seed`, or one at random, and give its first messages."""
        super().reset(seed=seed)
        self._rollout = None
        self._rollout = rollout = Rollout(self._draws.episode(draw_number(seed, self.np_random)), self._metric)
        return rollout.messages(), dict(rollout.info())

    def step(self, action: str | Reply) -> tuple[list[ChatMessage], float, bool, bool, dict[str, Any]]:
        """Reply to the last messages. The reward is 0 until the episode ends, and then its score."""
        rollout = started(self._rollout)
        rollout.step(action)
        is_over = rollout.turn is None
        return rollout.messages(), rollout.reward() if is_over else 0.0, is_over, False, dict(rollout.info())

    def oracle_reply(self) -> str:
        """The reply that `--model oracle` would give to the last messages."""
        return started(self._rollout).oracle_reply()


def make_env(task: str | Path, *, metric: str | None = None, **settings: Unpack[DrawSettings]) -> TaskEnv:
    """Make a Gymnasium environment of a task, given its name or its file.

    Observations are chat messages, and actions are the text of replies. An episode's rewards sum to its value of
    `metric`, which by default is the task's score. By default the episodes are for training, and none is a document of
    the evaluation: see `DrawSettings`.
    """
    return TaskEnv(Draws(task, settings), metric)


def draw_number(seed: int | None, rng: np.random.Generator) -> int:
    """The episode that `reset` starts. Counting on from `seed` would repeat episodes among parallel environments."""
    return int(rng.integers(_DRAWS)) if seed is None else seed


def started(rollout: Rollout | None) -> Rollout:
    """The current rollout. Raises `UsageError` if there is none."""
    if rollout is None:
        raise UsageError("No episode has started. Call reset() first.")
    return rollout
