"""mpe2's scenario, with its landmarks moved to the origin."""

from collections.abc import Mapping, Sequence

import numpy as np

from harness.api.extras import require
from harness.envs.games.counts import check_counts
from harness.envs.games.game import Frame, Game, View

ROLES = ("blocker", "charger")
PUSHES = {"<STAY>": (0, 0), "<LEFT>": (-1, 0), "<RIGHT>": (1, 0), "<DOWN>": (0, -1), "<UP>": (0, 1)}
FORCE = 5.0

_DECIMALS = 6


class SimplePush(Game):
    steps_per_second = 5

    def __init__(self, seed: int, max_steps: int = 25) -> None:
        check_counts("doc_source.rules", 200, max_steps=max_steps)
        require("games", "mpe2")
        # The environment around the scenario would add a font and a screen to every game.
        from mpe2.simple_push.simple_push import Scenario

        self._scenario = Scenario()
        self._world = self._scenario.make_world()
        self._scenario.reset_world(self._world, np.random.default_rng(seed))
        for landmark in self._world.landmarks:
            landmark.state.p_pos = np.zeros(2)
        self._step, self._max_steps = 0, max_steps
        self._totals = [0.0, 0.0]

    def acting(self) -> Sequence[int]:
        return [0, 1] if self._step < self._max_steps else []

    def legal_actions(self, seat: int) -> Sequence[str]:
        return list(PUSHES)

    def play(self, actions: Mapping[int, str]) -> None:
        for seat, agent in enumerate(self._world.agents):
            agent.action.u = FORCE * np.array(PUSHES[actions[seat]])
        self._world.step()
        for seat, agent in enumerate(self._world.agents):
            self._totals[seat] += float(self._scenario.reward(agent, self._world))
        self._step += 1

    def view(self, seat: int) -> View:
        return {"role": ROLES[seat], **self.frames(seat)[0]}

    def frames(self, seat: int) -> Sequence[Frame]:
        discs = {
            role: {
                "place": agent.state.p_pos.round(_DECIMALS).tolist(),
                "velocity": agent.state.p_vel.round(_DECIMALS).tolist(),
            }
            for role, agent in zip(ROLES, self._world.agents, strict=True)
        }
        return [{"step": self._step, "max_steps": self._max_steps, **discs}]

    def returns(self) -> Sequence[float]:
        return list(self._totals)
