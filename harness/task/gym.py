"""The environment `gymnasium`: a Gymnasium environment with discrete actions, played from its pictures."""

import os
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from random import Random
from statistics import fmean
from typing import TYPE_CHECKING, Any

from harness.api.environment import EnvContext, Environment, Outcome, Score, Turn, Verdict
from harness.api.messages import Image, Message, Reply, as_part
from harness.api.source import Doc
from harness.config.functions import Function, imported
from harness.scoring.actions import read_action, write_action
from harness.utils.errors import NoOracleError, UsageError
from harness.utils.hashing import derive_seed

if TYPE_CHECKING:
    import gymnasium


class GymnasiumEnvironment(Environment):
    """Each step is one request, which shows the last few pictures. The score is the sum of the rewards.

    A reply without a usable action plays a random one. Ending the episode would reward it wherever steps cost points.
    """

    schema = "gymnasium"
    metrics = ("return", "steps")
    uses_seed = False
    dry_run_documents = 2

    def __init__(
        self,
        context: EnvContext,
        *,
        id: str,
        actions: Sequence[str] | Mapping[str, int],
        instructions: str,
        max_steps: int,
        kwargs: Mapping[str, object] | None = None,
        history: int = 2,
        chance_episodes: int = 20,
    ) -> None:
        # It is never closed: many call pygame.quit(), which would break the episodes that are still being played.
        self._env = _make(id, max_steps, kwargs or {})
        self._actions = _numbered(actions, self._env)
        self._instructions, self._max_steps = instructions.strip(), max_steps
        self._history, self._chance_episodes = history, chance_episodes

    def reset(self, doc: Doc, seed: int) -> None:
        if type(doc.get("seed")) is not int:
            raise UsageError("Each document needs a whole number `seed`. Use doc_source: {type: seeds, count: 20}.")
        self._seed: int = doc["seed"]
        self._env.reset(seed=self._seed)
        self._played: list[str] = []
        self._rewards: list[float] = []
        self._earlier: deque[tuple[Image, str]] = deque(maxlen=self._history)
        self._terminated = self._is_over = False
        self._picture = self._render()

    def turns(self) -> Sequence[Turn]:
        if self._is_over:
            return []
        step = len(self._played)
        parts: list[str | Image] = []
        text = f"{self._instructions}\n\n"
        for number, (picture, result) in enumerate(self._earlier, start=step - len(self._earlier) + 1):
            parts += [f"{text}Step {number}:\n", picture]
            text = f"\n{result}\n\n"
        choose = f"Choose one action: {', '.join(self._actions)}.\nEnd your reply with {write_action('...')}"
        parts += [f"{text}Now, step {step + 1} of at most {self._max_steps}:\n", self._picture, f"\n{choose}"]
        return [Turn(messages=(Message("user", parts),), step=step, actions=tuple(self._actions))]

    def step(self, replies: Sequence[Reply]) -> Sequence[Verdict]:
        names = list(self._actions)
        verdict, chosen = read_action(replies[0], names)
        if verdict == "ok" and chosen is not None:
            action, said = chosen, f"You chose {chosen}."
        else:
            action = Random(derive_seed(self._seed, len(self._played))).choice(names)
            said = f"Your reply gave no valid action, so {action} was chosen at random."
        _, reward, terminated, truncated, _ = self._env.step(self._actions[action])
        self._played.append(action)
        self._rewards.append(float(reward))
        self._earlier.append((self._picture, f"{said} Reward: {float(reward):g}."))
        self._terminated = bool(terminated)
        self._is_over = self._terminated or bool(truncated) or len(self._played) == self._max_steps
        if not self._is_over:
            self._picture = self._render()
        return [verdict]

    def outcome(self) -> Outcome:
        metrics = {"return": sum(self._rewards), "steps": len(self._played)}
        returns = [self._random_return(number) for number in range(self._chance_episodes)]
        return Outcome(
            scores=[Score(metrics=metrics, scales=dict.fromkeys(metrics, "raw"))],
            chance=fmean(returns) if returns else None,
            details={"actions": self._played, "rewards": self._rewards, "terminated": self._terminated},
        )

    def oracle_reply(self, turn: Turn) -> str:
        raise NoOracleError

    def random_reply(self, turn: Turn, rng: Random) -> str:
        return write_action(rng.choice(turn.actions))

    def _render(self) -> Image:
        frame: object = self._env.render()
        if frame is None or not isinstance(picture := as_part(frame), Image):
            raise UsageError('Its render() gives no picture. It must support render_mode="rgb_array".')
        return picture

    def _random_return(self, number: int) -> float:
        """Play this episode's start again at random, without pictures."""
        rng, actions, total = Random(derive_seed("chance", self._seed, number)), list(self._actions.values()), 0.0
        self._env.reset(seed=self._seed)
        for _ in range(self._max_steps):
            _, reward, terminated, truncated, _ = self._env.step(rng.choice(actions))
            total += float(reward)
            if terminated or truncated:
                break
        return total


def _make(name: str, max_steps: int, kwargs: Mapping[str, Any]) -> "gymnasium.Env[Any, Any]":
    import gymnasium

    for driver in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):  # On a server, pygame would print errors as it seeks them.
        os.environ.setdefault(driver, "dummy")
    make: Callable[..., gymnasium.Env[Any, Any]] = imported(name) if isinstance(name, Function) else gymnasium.make
    named = [] if isinstance(name, Function) else [name]
    # Without this, the limit that it was registered with could end an episode sooner than the prompt says.
    limit = {"max_episode_steps": max_steps} if make is gymnasium.make else {}
    try:
        return make(*named, render_mode="rgb_array", **limit, **kwargs)
    except gymnasium.error.Error as error:
        raise UsageError(f"Gymnasium can't make {name}: {error}") from error


def _numbered(actions: Sequence[str] | Mapping[str, int], env: "gymnasium.Env[Any, Any]") -> dict[str, int]:
    """The number of each action, by its name."""
    from gymnasium.spaces import Discrete

    if not isinstance(space := env.action_space, Discrete):
        raise UsageError(f"Its actions are {space}, and only Discrete ones can be named. Give `id` a wrapped one.")
    numbers = range(int(space.start), int(space.start + space.n))
    if not isinstance(actions, Mapping):
        if len(actions) != len(numbers):
            hint = "Name them all, in order, or give a mapping such as {left: 0, right: 2}."
            raise UsageError(f"It has {len(numbers)} actions, and `actions` names {len(actions)}. {hint}")
        actions = dict(zip(actions, numbers, strict=True))
    for name, number in actions.items():
        if number not in numbers:
            raise UsageError(f"The action {name!r} is {number}. Give a number from {numbers[0]} to {numbers[-1]}.")
        if read_action(Reply(write_action(name)), list(actions)) != ("ok", name):
            raise UsageError(f"A reply can't choose the action {name!r}. Name it with letters or digits of its own.")
    return dict(actions)
