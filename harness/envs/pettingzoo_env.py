"""`make_pettingzoo_env`: a game with several seats as a PettingZoo environment."""

from pathlib import Path
from typing import Any, TypedDict, Unpack

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from harness.api.messages import Reply
from harness.envs.draws import Draws, DrawSettings
from harness.envs.gymnasium_env import MessagesSpace, TextSpace, draw_number, started
from harness.envs.rollout import ChatMessage, Rollout, check_reward
from harness.utils.errors import UsageError

_PREFIX = "player_"


class Observation(TypedDict):
    """What an agent sees. PettingZoo takes only arrays and dictionaries."""

    messages: list[ChatMessage]


class TaskAECEnv(AECEnv[str, Observation, str | Reply | None]):  # type: ignore[misc]
    """A game in which the caller plays every seat. Seats that move at once are asked in turn, blind to each other."""

    def __init__(self, draws: Draws, metric: str | None = None) -> None:
        check_reward(draws.task, metric)
        self._draws, self._metric = draws, metric
        self._rollout: Rollout | None = None
        self._rng = np.random.default_rng()
        self.metadata = {"name": draws.task.name, "render_modes": [], "is_parallelizable": False}
        self.possible_agents = [_PREFIX + seat for seat in draws.task.environment_type.self_play_seats]
        self.observation_spaces = {agent: spaces.Dict(messages=MessagesSpace()) for agent in self.possible_agents}
        self.action_spaces = {agent: TextSpace() for agent in self.possible_agents}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start episode number `seed`, or one at random."""
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._rollout = None
        self._rollout = Rollout(self._draws.episode(draw_number(seed, self._rng)), self._metric)
        self.agents = list(self.possible_agents)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self._update(self._rollout)

    def observe(self, agent: str) -> Observation:
        """The messages that the agent must answer, or none if it isn't its turn."""
        return {"messages": started(self._rollout).messages() if agent == self.agent_selection else []}

    def step(self, action: str | Reply | None) -> None:
        """Reply for `agent_selection`. Each agent's reward is 0 until the game ends, and then its own score."""
        rollout = started(self._rollout)
        if self.agents and rollout.turn is None:
            self._was_dead_step(action)
            return
        if action is None:
            raise UsageError("An action is the text of a reply. Only an agent whose game has ended takes None.")
        rollout.step(action)
        self._update(rollout)

    def oracle_reply(self) -> str:
        """The reply that `--model oracle` would give for `agent_selection`."""
        return started(self._rollout).oracle_reply()

    def _update(self, rollout: Rollout) -> None:
        turn = rollout.turn
        self.agent_selection = _PREFIX + turn.seat if turn else self.agents[0]
        self.rewards = {agent: 0.0 if turn else rollout.reward(_seat(agent)) for agent in self.agents}
        self.terminations = dict.fromkeys(self.agents, turn is None)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: dict(rollout.info(_seat(agent))) for agent in self.agents}
        self._accumulate_rewards()


def make_pettingzoo_env(task: str | Path, *, metric: str | None = None, **settings: Unpack[DrawSettings]) -> TaskAECEnv:
    """Make a PettingZoo (AEC) environment of a game, with an agent in every seat. The arguments are `make_env`'s."""
    draws = Draws(task, settings)
    environment = draws.task.environment_type
    if len(environment.self_play_seats) < 2:
        raise UsageError(f"{draws.task.name} has one seat. Use make_env.")
    all_seats = {f"environment.{key}": value for key, value in environment.self_play_settings.items()}
    return TaskAECEnv(Draws(task, settings | {"set": {**all_seats, **settings.get("set", {})}}), metric)


def _seat(agent: str) -> str:
    return agent.removeprefix(_PREFIX)
