"""Simple Push: a blocker keeps a charger away from a target. It is mpe2's scenario, with the target at the origin."""

from collections.abc import Mapping, Sequence
from random import Random
from statistics import fmean
from typing import Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

from harness.suites.vs.games import (
    ActionProbs,
    Game,
    GameSpec,
    Grade,
    PerceptionGrader,
    check_counts,
    nearness,
    uniform,
)
from harness.utils.errors import require

Role = Literal["blocker", "charger"]

ROLES: tuple[Role, Role] = ("blocker", "charger")
PUSHES = {"<STAY>": (0, 0), "<LEFT>": (-1, 0), "<RIGHT>": (1, 0), "<DOWN>": (0, -1), "<UP>": (0, 1)}
FORCE = 5.0

_DECIMALS = 6


class Disc(TypedDict):
    """A player's disc. Both values are [x, y]."""

    place: list[float]
    velocity: list[float]


class PushFrame(TypedDict):
    """The whole state, which both seats see."""

    step: int
    max_steps: int
    blocker: Disc
    charger: Disc


class PushView(PushFrame):
    """The state, and the seat's own role."""

    role: Role


class SimplePush(Game[PushView]):
    """Simple Push: a blocker keeps a charger away from a target at the origin. It uses the physics of mpe2.

    The model is the blocker against the `builtin` charger, for 10 episodes. The paper doesn't give the length of a
    game, the starts or the charger's policy. We chose 25 steps, and starts that are uniform in [-1, 1]². The picture
    shows velocities as arrows, and widens to keep both discs in sight.

    - `oracle` runs a beam search (`width`, default 200).
    - `builtin` pushes along the axis on which it is further from the target.
    - `sitter` comes to rest on the target.
    - `chaser` rams the other disc.

    **Reasoning** predicts each of these players as the blocker. All but the oracle have noise.

    **Perception** shows random play, and asks for both positions. A position gets full credit within 0.5, or 0.1 for
    `object_score`.
    """

    has_running_returns = True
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

    def view(self, seat: int) -> PushView:
        return {"role": ROLES[seat], **self.frames(seat)[0]}

    def frames(self, seat: int) -> Sequence[PushFrame]:
        blocker, charger = (
            Disc(place=state.p_pos.round(_DECIMALS).tolist(), velocity=state.p_vel.round(_DECIMALS).tolist())
            for state in (agent.state for agent in self._world.agents)
        )
        return [{"step": self._step, "max_steps": self._max_steps, "blocker": blocker, "charger": charger}]

    def returns(self) -> Sequence[float]:
        return list(self._totals)


# A vectorised copy of mpe2's physics, whose own world is too slow for a search. A point is a complex number.

TIME_STEP, DAMPING = 0.1, 0.25

_TOUCHING, _CONTACT_FORCE, _CONTACT_MARGIN = 0.1, 100, 0.001

Points = NDArray[np.complex128]


def advance(places: Points, velocities: Points, pushes: Points) -> tuple[Points, Points]:
    """The places and velocities after one step. Each array has a row for each disc, and a column for each rollout."""
    apart = places - places[::-1]
    distance = np.maximum(abs(apart[0]), 1e-12)
    overlap = _CONTACT_MARGIN * np.logaddexp(0, (_TOUCHING - distance) / _CONTACT_MARGIN)
    forces = FORCE * pushes + apart * (_CONTACT_FORCE * overlap / distance)
    return places + TIME_STEP * velocities, (1 - DAMPING) * velocities + TIME_STEP * forces


def _push_along(offsets: Points) -> Points:
    """The push that points most nearly along each offset. Left or right wins a tie."""
    return np.where(abs(offsets.real) >= abs(offsets.imag), np.sign(offsets.real), 1j * np.sign(offsets.imag))


# Scripted players. Each can take either seat.

_ACTIONS = {complex(*push): action for action, push in PUSHES.items()}
_PUSHES = np.array(list(_ACTIONS))
_COASTING = TIME_STEP / DAMPING
"""How far a disc coasts, for each unit of its velocity."""
_HEURISTIC_SECONDS, _HEURISTIC_STEPS = 0.2, 4
"""The beam is ranked as if the discs drifted for this long, and then stayed there for this many steps."""


def charge(view: PushView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """Push straight at the target, and so overshoot it."""
    places, _ = _discs(view)
    return {_ACTIONS[_push_along(-places[0])[0]]: 1}


def settle(view: PushView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """Come to rest on the target."""
    places, velocities = _discs(view)
    return _coast_by(-places[0] - _COASTING * velocities[0])


def chase(view: PushView, legal: Sequence[str], rng: Random) -> ActionProbs:
    """Ram the other disc."""
    places, velocities = _discs(view)
    stops = places + _COASTING * velocities
    return _coast_by(stops[1] - stops[0])


def beam_search(view: PushView, legal: Sequence[str], rng: Random, width: int = 200) -> ActionProbs:
    """A beam search to the end of the game, assuming that the other disc plays `charge`."""
    return {next(iter(_beam_search_with_ties(view, legal, rng, width))): 1}


def _beam_search_with_ties(view: PushView, legal: Sequence[str], rng: Random, width: int = 200) -> ActionProbs:
    """A push takes a step to move the disc, so in the last step all of them tie."""
    check_counts("oracle", 100_000, width=width)
    places, velocities = _discs(view)
    weights = np.array([-1, view["role"] == "blocker"])
    totals, first_pushes = np.zeros(1), np.zeros(1, complex)
    steps = view["max_steps"] - view["step"]
    for step in range(steps):
        parents, choices = np.divmod(np.arange(len(totals) * len(_PUSHES)), len(_PUSHES))
        own, places, velocities = _PUSHES[choices], places[:, parents], velocities[:, parents]
        first_pushes = first_pushes[parents] if step else own
        places, velocities = advance(places, velocities, np.array([own, _push_along(-places[1])]))
        totals = totals[parents] + weights @ abs(places)
        drifted = places + _HEURISTIC_SECONDS * velocities
        estimates = totals + min(_HEURISTIC_STEPS, steps - step - 1) * (weights @ abs(drifted))
        kept = np.argsort(-estimates, kind="stable")[:width]
        places, velocities, totals, first_pushes = (
            places[:, kept],
            velocities[:, kept],
            totals[kept],
            first_pushes[kept],
        )
    return uniform(_ACTIONS[push] for push in first_pushes[totals == totals[0]])


def _discs(view: PushView) -> tuple[Points, Points]:
    """Places and velocities, with the seat's own disc first."""
    discs = [view[role] for role in sorted(ROLES, key=lambda role: role != view["role"])]
    places = np.array([[complex(*disc["place"])] for disc in discs])
    return places, np.array([[complex(*disc["velocity"])] for disc in discs])


def _coast_by(offset: Points) -> ActionProbs:
    """The push that moves the disc's resting point most nearly by `offset`."""
    return {_ACTIONS[_PUSHES[abs(offset - _COASTING * TIME_STEP * FORCE * _PUSHES).argmin()]]: 1}


# Perception

_RADIUS, _OBJECT_RADIUS = 0.5, 0.1


class PushGrader(PerceptionGrader[PushView, dict[str, list[float]]]):
    """Grades the places of the two discs."""

    def truth(self, view: PushView) -> dict[str, list[float]]:
        return {role: [round(part, 2) for part in view[role]["place"]] for role in ROLES}

    def blank(self, view: PushView) -> Mapping[str, object]:
        return {role: [0, 0] for role in ROLES}

    def grade(self, answer: Mapping[str, object], truth: dict[str, list[float]]) -> Grade:
        def credit(radius: float) -> float:
            return fmean(nearness(answer.get(role), truth[role], radius) for role in ROLES)

        return Grade(credit(_RADIUS), credit(_OBJECT_RADIUS))


SPEC = GameSpec(
    rules=SimplePush,
    policies={"oracle": beam_search, "builtin": charge, "sitter": settle, "chaser": chase},
    with_ties={"oracle": _beam_search_with_ties},
    renderer="harness.renderers.games.simple_push:draw",
    grader=PushGrader(),
)
