"""Each player states its exact odds, with no use of the generator: forecasts and luck are worked out from them."""

from collections.abc import Iterable, Sequence
from functools import cache
from random import Random
from typing import Any

from harness.api.errors import UsageError
from harness.envs.games.counts import check_counts
from harness.envs.games.game import Odds, View
from harness.envs.games.kuhn_poker.hand import ACTIONS, BET, CARDS, ENGINE, PASS, deals_with, own_card, state_of
from harness.envs.games.open_spiel import MOST_WORK, check_search, load_game, state_after

_THIRD_ROUNDED_UP = 0.334


def nash(view: View, legal: Sequence[str], rng: Random, alpha: float = 0) -> Odds:
    """Kuhn's family of equilibria. `alpha` is how often player 0 opens by bluffing with the jack."""
    if not isinstance(alpha, int | float) or not 0 <= alpha <= _THIRD_ROUNDED_UP:
        raise UsageError(f"nash: alpha is a number from 0 to 1/3, such as 0.25, not {alpha!r}.")
    alpha = min(alpha, 1 / 3)
    bets_by_card: dict[tuple[str, ...], tuple[float, ...]] = {
        (): (alpha, 0, 3 * alpha),
        (PASS,): (1 / 3, 0, 1),
        (BET,): (0, 1 / 3, 1),
        (PASS, BET): (0, alpha + 1 / 3, 1),
    }
    bet = bets_by_card[tuple(view["history"])][CARDS.index(own_card(view))]
    return {PASS: 1 - bet, BET: bet}


def cfr(view: View, legal: Sequence[str], rng: Random, num_iterations: int = 1000) -> Odds:
    """The average policy of counterfactual regret minimisation."""
    check_counts("cfr", MOST_WORK, num_iterations=num_iterations)
    return _labelled(_cfr_table(num_iterations)[_state(view).information_state_string()])


def mcts(
    view: View,
    legal: Sequence[str],
    rng: Random,
    uct_c: float = 2,
    max_simulations: int = 100,
    rollout_count: int = 10,
) -> Odds:
    """Information-set MCTS, which deals the hidden card anew in each simulation. It plays by its shares of visits."""
    check_search(uct_c, max_simulations, rollout_count)
    return _search(tuple(_state(view).history()), uct_c, max_simulations, rollout_count)


@cache
def _search(history: tuple[int, ...], uct_c: float, simulations: int, rollouts: int) -> Odds:
    import pyspiel

    # With one simulation the root has no visits yet.
    bot = pyspiel.ISMCTSBot(0, pyspiel.RandomRolloutEvaluator(rollouts, 0), uct_c, max(simulations, 2))
    return _labelled(bot.get_policy(state_after(ENGINE, history)))


@cache
def _cfr_table(iterations: int) -> Any:
    game = load_game(ENGINE)
    import pyspiel

    solver = pyspiel.CFRSolver(game)
    for _ in range(iterations):
        solver.evaluate_and_update_policy()
    return solver.tabular_average_policy().policy_table()


def _state(view: View) -> Any:
    """One that looks like this view. The other's card is a stand-in."""
    return state_of(deals_with(own_card(view), view["seat"])[0], view["history"])


def _labelled(odds: Iterable[tuple[int, float]]) -> Odds:
    return {ACTIONS[action]: chance for action, chance in sorted(odds)}
