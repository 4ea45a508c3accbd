"""What a seat can work out about the hidden card, if it knows how the other plays."""

from collections.abc import Sequence
from math import fsum, prod
from random import Random

from harness.envs.games.game import Odds, Policy, View, other
from harness.envs.games.kuhn_poker.hand import ACTIONS, CARDS, DEALS, deals_with, own_card, state_of, view_of

_UNUSED = Random(0)


def forecast(view: View, policies: Sequence[Policy]) -> Odds:
    """By Bayes' rule, from the other's earlier actions."""
    seat, history = view["seat"], view["history"]
    rival, deals = policies[other(seat)], deals_with(own_card(view), seat)
    weights = {
        action: sum(_reach(rival, other(seat), deal, [*history, action]) for deal in deals) for action in ACTIONS
    }
    return {action: weight / sum(weights.values()) for action, weight in weights.items()}


def deserved(card: str, history: Sequence[str], seat: int, rival: Policy) -> float:
    """The most that can be won from `rival` on average, less what each of the seat's choices gave up on average.

    Its mean is the mean return, however the seat plays. But the hidden card never enters it.
    """
    total = sum(_best_total(each, [], seat, rival) for each in CARDS) / len(DEALS)
    for step in range(seat, len(history), 2):
        before, after = history[:step], history[: step + 1]
        likelihood = sum(_reach(rival, other(seat), deal, before) for deal in deals_with(card, seat))
        total -= (_best_total(card, before, seat, rival) - _best_total(card, after, seat, rival)) / likelihood
    return total


def _best_total(card: str, history: Sequence[str], seat: int, rival: Policy) -> float:
    """The return of the best play from here, summed over the hidden cards, each weighed by the rival's reach."""
    states = {deal: state_of(deal, history) for deal in deals_with(card, seat)}
    if any(state.is_terminal() for state in states.values()):
        return fsum(_reach(rival, other(seat), deal, history) * state.returns()[seat] for deal, state in states.items())
    totals = [_best_total(card, [*history, action], seat, rival) for action in ACTIONS]
    return max(totals) if len(history) % 2 == seat else sum(totals)


def _reach(policy: Policy, seat: int, deal: str, history: Sequence[str]) -> float:
    """The chance that a seat does its part of a history."""
    return prod(
        policy(view_of(deal, history[:step], seat), ACTIONS, _UNUSED).get(history[step], 0)
        for step in range(seat, len(history), 2)
    )
