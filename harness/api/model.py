"""The base classes of those who reply: a model, a baseline and a person."""

import getpass
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from random import Random
from typing import Any, ClassVar

from harness.api.environment import Environment, Turn
from harness.api.messages import Reply, Request
from harness.utils.errors import HarnessError, UsageError

HUMAN = "human"

_NAME = re.compile(r"\w([\w .-]{0,38}\w)?")


class Model(ABC):
    """The base class of models: requests in, replies out. Pass an instance of your subclass to `simple_evaluate`."""

    batch_size: int = 1
    """The most requests that `generate` is given at once."""
    num_concurrent: int = 1
    """The most calls of `generate` at a time. Above 1, each runs on a thread of its own.

    At 1, Ctrl-C interrupts `generate` at once. Above 1, it calls `cancel` and waits for the replies.
    """
    takes_cache_marks: bool = False
    """Whether a run should look ahead for shared prefixes, and give them in `Request.cache_marks`."""
    is_local: ClassVar[bool] = False
    """Whether it runs on this machine. It then costs nothing, and takes a study's `device` and `batch_size`."""
    has_price: bool = False
    """Whether replies state their cost in `Reply.usage`, which `--max_cost` needs."""
    gives_loglikelihoods: bool = False
    """Whether `generate` answers requests that have `continuations`. If not, tasks that make them are refused."""

    @abstractmethod
    def identity(self) -> Mapping[str, Any]:
        """Describe the model as JSON, such as its name, weights and settings. This is saved with the results.

        Saved replies are reused while it stays the same, so it must change whenever the replies could.
        """

    @abstractmethod
    def generate(self, requests: Sequence[Request]) -> Iterable[tuple[int, Reply]]:
        """Yield `(position in requests, reply)` once for each request, as soon as it is ready and in any order.

        Set `finish_reason="length"` on a reply that was cut off. For a failed request, yield `Reply(error=...)`: its
        sample is not scored, and the next run asks again. Add `refused=True` if the request was rejected for its
        content or its length. Raise `UsageError` to stop the run.
        """

    def check(self, generation_kwargs: Mapping[str, Any]) -> None:  # noqa: B027 (optional)
        """Raise `UsageError` for settings that the model can't honour. Called for every task before any request."""

    def is_deterministic(self, generation_kwargs: Mapping[str, Any]) -> bool:
        """Whether equal messages get equal replies with these settings. If so, identical requests are sent once."""
        return False

    def trained_prompt(self) -> str | None:
        """The prompt variant that the model was trained on. Tasks that have it use it, unless `--prompt` is given."""
        return None

    def video_defaults(self) -> Mapping[str, Any]:
        """How the model's videos were sampled in training: values for the `video` keys that a task leaves out."""
        return {}

    def cancel(self) -> None:  # noqa: B027 (optional)
        """The run is stopping. Calls on other threads should finish what is already paid for, and retry nothing."""


class Baseline(ABC):
    """A player that asks the environment for its reply, so that no request has to carry hidden state."""

    uses_seed: ClassVar[bool] = True
    """False if `reply` ignores `rng`."""

    @abstractmethod
    def reply(self, environment: Environment, turn: Turn, rng: Random) -> str:
        """The text of the reply to `turn`."""


class Person(Model):
    """A human participant, with the name for the journal and the results. `harness.web.play` asks for the replies."""

    def __init__(self, participant: str | int | None = None) -> None:
        self.participant = _login_name() if participant is None else str(participant)
        if not _NAME.fullmatch(self.participant):
            raise UsageError(
                f"The participant's name is {self.participant!r}. Use up to 40 letters and digits, with spaces, dots "
                "or hyphens between them."
            )

    @property
    def name(self) -> str:
        """The name of the results. No name on the Hub has an `@`, so it can't be taken for a model's."""
        return f"{HUMAN}@{self.participant}"

    def identity(self) -> Mapping[str, Any]:
        return {"model": HUMAN, "participant": self.participant}

    def generate(self, requests: Sequence[Request]) -> Iterable[tuple[int, Reply]]:
        raise HarnessError("A person answers in the browser. Use `harness play`.")


def _login_name() -> str:
    with suppress(OSError, KeyError):
        if _NAME.fullmatch(name := getpass.getuser()):
            return name
    return "anonymous"
