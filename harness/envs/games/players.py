"""Who sits in a seat: a model, or a scripted player."""

from collections.abc import Mapping, Sequence
from functools import partial
from random import Random
from typing import Any

from harness.api.errors import UsageError, unknown_name
from harness.envs.games.game import Kit, Odds, Policy, View, evenly
from harness.spec.located import Located, Place
from harness.spec.parameters import check_parameters

MODEL = "model"
BUILT_IN = "builtin"

Player = str | Mapping[str, Any]
"""As a task file gives it: a type, or a mapping with `type` and its parameters."""


def spelled_out(player: Player) -> dict[str, Any]:
    return {"type": player} if isinstance(player, str) else {"type": MODEL, **player}


def describe(player: Player) -> str:
    """Such as `minimax(depth=3)`."""
    settings = spelled_out(player)
    name = str(settings.pop("type"))
    return f"{name}({', '.join(f'{key}={value}' for key, value in settings.items())})" if settings else name


def seat_policies(kit: Kit, players: Sequence[Player], origin: str) -> list[Policy | None]:
    """None where a model or the engine plays. `origin` is the key that errors name."""
    policies: list[Policy | None] = []
    for seat, player in enumerate(players):
        name = spelled_out(player)["type"]
        if seat in kit.rules.built_in_seats:
            if name != BUILT_IN:
                raise UsageError(f"{origin}: Only the game's own player can take seat {seat}. Set it to {BUILT_IN}.")
            policies.append(None)
        else:
            policies.append(None if name == MODEL else policy(kit, player, origin))
    return policies


def policy(kit: Kit, player: Player, origin: str) -> Policy:
    """With `noise`, that share of its actions are random."""
    known = {"random": _random, **kit.policies}
    parameters = spelled_out(player)
    name, noise = parameters.pop("type"), parameters.pop("noise", 0)
    if name not in known:
        hint = "Another model is written {model: NAME}."
        raise UsageError(f"{origin}: {unknown_name('player of this seat', name, [MODEL, *known])} {hint}")
    check_parameters(Located(parameters, {(): Place(f"{origin}: {name}")}), known[name], leading=3)
    plain = partial(known[name], **parameters)
    return partial(_with_noise, plain, noise) if noise else plain


def _random(view: View, legal: Sequence[str], rng: Random) -> Odds:
    return evenly(legal)


def _with_noise(plain: Policy, noise: float, view: View, legal: Sequence[str], rng: Random) -> Odds:
    odds = plain(view, legal, rng)
    return {action: (1 - noise) * odds.get(action, 0) + noise / len(legal) for action in legal}
