"""What a seat can work out about the hidden card, if it knows how the other plays."""

from collections.abc import Sequence
from math import prod
from random import Random

from harness.envs.games.game import Odds, Policy, View, other
from harness.envs.games.kuhn_poker.hand import ACTIONS, deals_with, own_card, view_of

_UNUSED = Random(0)


def forecast(view: View, policies: Sequence[Policy]) -> Odds:
    """By Bayes' rule, from the other's earlier actions."""
    seat, history = view["seat"], view["history"]
    rival, deals = policies[other(seat)], deals_with(own_card(view), seat)
    weights = {
        action: sum(_reach(rival, other(seat), deal, [*history, action]) for deal in deals) for action in ACTIONS
    }
    return {action: weight / sum(weights.values()) for action, weight in weights.items()}


def _reach(policy: Policy, seat: int, deal: str, history: Sequence[str]) -> float:
    """The chance that a seat does its part of a history."""
    return prod(
        policy(view_of(deal, history[:step], seat), ACTIONS, _UNUSED).get(history[step], 0)
        for step in range(seat, len(history), 2)
    )
