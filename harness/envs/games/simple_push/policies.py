"""Players of either disc."""

from collections.abc import Sequence
from random import Random

import numpy as np

from harness.envs.games.counts import check_counts
from harness.envs.games.game import Odds, View
from harness.envs.games.simple_push.physics import DAMPING, TIME_STEP, Points, advance, push_along
from harness.envs.games.simple_push.rules import FORCE, PUSHES, ROLES

_ACTIONS = {complex(*push): action for action, push in PUSHES.items()}
_PUSHES = np.array(list(_ACTIONS))
_GLIDE = TIME_STEP / DAMPING
"""How far a disc coasts, for each unit of its velocity."""
_OUTLOOK, _WEIGHT = 0.2, 4


def charge(view: View, legal: Sequence[str], rng: Random) -> Odds:
    """Pushes straight at the target, and so overshoots it."""
    places, _ = _discs(view)
    return {_ACTIONS[push_along(-places[0])[0]]: 1}


def settle(view: View, legal: Sequence[str], rng: Random) -> Odds:
    """Comes to rest on the target."""
    places, velocities = _discs(view)
    return _glide_by(-places[0] - _GLIDE * velocities[0])


def chase(view: View, legal: Sequence[str], rng: Random) -> Odds:
    """Rams the other disc."""
    places, velocities = _discs(view)
    stops = places + _GLIDE * velocities
    return _glide_by(stops[1] - stops[0])


def look_ahead(view: View, legal: Sequence[str], rng: Random, width: int = 200) -> Odds:
    """A beam search to the end of the game, taking the other disc to charge."""
    check_counts("oracle", 100_000, width=width)
    places, velocities = _discs(view)
    weights = np.array([-1, view["role"] == "blocker"])
    totals, firsts = np.zeros(1), np.zeros(1, complex)
    steps = view["max_steps"] - view["step"]
    for step in range(steps):
        parents, choices = np.divmod(np.arange(len(totals) * len(_PUSHES)), len(_PUSHES))
        own, places, velocities = _PUSHES[choices], places[:, parents], velocities[:, parents]
        firsts = firsts[parents] if step else own
        places, velocities = advance(places, velocities, np.array([own, push_along(-places[1])]))
        totals = totals[parents] + weights @ abs(places)
        promise = totals + min(_WEIGHT, steps - step - 1) * (weights @ abs(places + _OUTLOOK * velocities))
        kept = np.argsort(-promise, kind="stable")[:width]
        places, velocities, totals, firsts = places[:, kept], velocities[:, kept], totals[kept], firsts[kept]
    return {_ACTIONS[firsts[0]]: 1}


def _discs(view: View) -> tuple[Points, Points]:
    """Places and velocities, with the seat's own disc first."""
    roles = sorted(ROLES, key=lambda role: role != view["role"])
    places, velocities = (np.array([[complex(*view[role][key])] for role in roles]) for key in ("place", "velocity"))
    return places, velocities


def _glide_by(offset: Points) -> Odds:
    return {_ACTIONS[_PUSHES[abs(offset - _GLIDE * TIME_STEP * FORCE * _PUSHES).argmin()]]: 1}
