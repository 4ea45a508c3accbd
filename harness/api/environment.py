"""The base class of an episode. A question is the case with one step and one seat."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from types import MappingProxyType
from typing import Any, ClassVar, Literal, Protocol

from harness.api.messages import Image, Message, Reply, Video
from harness.api.source import Doc
from harness.utils.errors import NoOracleError, UsageError

Verdict = Literal["ok", "unparsed", "illegal", "truncated", "refused"]
"""What an environment made of a reply: used, unreadable, readable but not allowed, or cut off by the token cap.

The run itself gives the verdict "refused".
"""

Scale = Literal["fraction", "normalized", "raw"]
"""What a metric's interval may assume: it stays within 0 and 1; they are typical ends, which it may pass; nothing."""

NO_FILTER = "none"


@dataclass(frozen=True, kw_only=True)
class Turn:
    """What one seat sees when it has to act. The fields from `seat` to `repeat` are unique within an episode."""

    messages: tuple[Message, ...]
    seat: str = "player"
    step: int = 0
    branch: str = "main"
    retry: int = 0
    repeat: int = 0
    actions: tuple[str, ...] = ()
    """The actions that the messages offer, if they list any. A person gets them as buttons."""
    guest: str | None = None
    """Which of the environment's `other_models` answers, if the model under test doesn't."""
    is_continued: bool = False
    """Whether a later turn is sure to begin with all of these messages, so that they are worth caching."""


@dataclass(frozen=True, kw_only=True)
class Score:
    """The metrics of an episode, as read through one filter pipeline."""

    metrics: Mapping[str, Any]
    filter: str = NO_FILTER
    target: Any = ""
    extracted: Any = None
    scales: Mapping[str, Scale] = field(default_factory=dict)
    """For the metrics that aren't fractions."""


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The result of a finished episode."""

    scores: Sequence[Score]
    chance: float | None = None
    """What random play is expected to get on the task's first metric."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """JSON for the samples file."""
    naive: float | None = None
    """What `Environment.naive_reply` is expected to get on the task's first metric."""
    seat_metrics: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """Each seat's own metrics, for PettingZoo's rewards. A seat that is left out gets those of the first score."""


@dataclass(frozen=True, kw_only=True)
class EnvContext:
    """The functions that a task gives its environment, for filling templates and opening media."""

    fill: Callable[[str, Mapping[str, Any]], str]
    """Render a Jinja template, sandboxed, with the given variables."""
    image: Callable[[Doc, Any], Image]
    """The picture that a value of the document stands for."""
    video: Callable[[Doc, Any], Video]
    """The clip that a value of the document stands for, sampled as the task says."""


# It stays a Protocol, since other packages' protocols may extend it.
class Environment(Protocol):
    """The base class of environments: one episode. Set `metrics` and define the methods. The rest is optional.

    A registered environment is built as `cls(context, **settings)` for each episode. It must be deterministic: the same
    document, seed and replies give the same turns and outcome.
    """

    metrics: ClassVar[Sequence[str]] = ()
    """The names of the metrics in its outcome. The first is the task's score, unless the task has a `metric_list`."""
    baseline_settings: ClassVar[Mapping[str, Any]] = MappingProxyType({})
    """Settings that replace the task's when the model is `oracle` or `random`, such as one that skips drawing.

    The prompts of those runs are saved too, so they must still describe the episode correctly.
    """
    uses_seed: ClassVar[bool] = True
    """False if `reset` ignores its seed. A run can then warn when `--seed` changes nothing."""
    dry_run_documents: ClassVar[int | None] = None
    """Shortens the dry run, in which the oracle plays every document before a model is asked.

    With a number, only the first few requests of that many documents are played, and at random.
    """
    is_single_turn: ClassVar[bool] = False
    """Whether all the turns of an episode come in its first step, so that `--batch_api` can send them."""
    self_play_seats: ClassVar[Sequence[str]] = ("player",)
    """The values of `Turn.seat`. With several, `make_pettingzoo_env` has an agent for each."""
    self_play_settings: ClassVar[Mapping[str, Any]] = MappingProxyType({})
    """Settings that replace the task's in `make_pettingzoo_env`, so that no seat is scripted."""
    other_models: Mapping[str, Mapping[str, Any]] = MappingProxyType({})
    """The models that play beside the one under test, by the name in `Turn.guest`. Set it in `__init__`.

    Each has `model`, and may have `model_args` and `gen_kwargs`, as `simple_evaluate` takes them.
    """

    def reset(self, doc: Doc, seed: int) -> None:
        """Start the episode for this document. Any randomness must come from `seed`."""

    def turns(self) -> Sequence[Turn]:
        """Who must act now, and what each sees. Empty once the episode is over."""
        raise NotImplementedError

    def step(self, replies: Sequence[Reply]) -> Sequence[Verdict]:
        """Take one reply for each of `turns()`, in order. None is an error: a refused request has an empty reply."""
        raise NotImplementedError

    def outcome(self) -> Outcome:
        """The record of a finished episode."""
        raise NotImplementedError

    def oracle_reply(self, turn: Turn) -> str:
        """The best reply, if one is known. It may use hidden state, since no model under test sees it."""
        raise NoOracleError

    def random_reply(self, turn: Turn, rng: Random) -> str:
        """A well-formed reply by the random play that `Outcome.chance` describes."""
        raise NotImplementedError

    def naive_reply(self, turn: Turn, rng: Random) -> str:
        """Optional: the reply of `--model naive`, a simple policy without the tested skill. See `Outcome.naive`."""
        raise UsageError("--model naive: One of these tasks has no naive policy. Its baseline is --model random.")
