"""Kuhn poker: three cards, one bet, and a known equilibrium. It runs on OpenSpiel."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from math import fsum, prod
from random import Random
from typing import Any, TypedDict

from harness.suites.vs.games import (
    SEATS,
    ActionProbs,
    Game,
    GameSpec,
    Grade,
    PerceptionGrader,
    Policy,
    check_counts,
    grade_matrix,
    number,
    other,
)
from harness.suites.vs.games.open_spiel import MOST_ITERATIONS, check_search, load_game, state_after
from harness.utils.errors import UsageError

ENGINE = "kuhn_poker"
CARDS = "JQK"
HIDDEN = "?"
DEALS = ("JQ", "JK", "QK", "QJ", "KJ", "KQ")
ACTIONS = PASS, BET = "<PASS>", "<BET>"

_SPELLINGS = {PASS: ("check", "fold"), BET: ("call",)}
_ENDINGS = ((PASS, PASS), (PASS, BET, PASS), (PASS, BET, BET), (BET, PASS), (BET, BET))


class KuhnFrame(TypedDict):
    """The table as one seat sees it. The lists have an entry for each seat."""

    seat: int
    cards: list[str]
    chips: list[int]
    returns: list[int] | None
    """None until the hand is over."""


class KuhnView(KuhnFrame):
    """The table, and the actions so far."""

    history: list[str]


class KuhnPoker(Game[KuhnView]):
    """One hand of Kuhn poker, on OpenSpiel. Six consecutive seeds give each deal once.

    The model plays 1,200 hands against `nash`. The words `call`, `check` and `fold` are understood as moves.

    - `nash`, which is also the `oracle`, plays an equilibrium. Its `alpha`, from 0 (the default) to 1/3, is how often
      it opens by bluffing with the jack.
    - `cfr` plays OpenSpiel's average policy after `num_iterations` (default 1,000).
    - `mcts` searches over information sets. Its defaults are `uct_c` 2, `max_simulations` 100 and `rollout_count` 10.

    **Reasoning** uses the nine pairings of `alpha` 0, 1/6 and 1/3. The players hide a card and bluff, so only the
    action that really came next is a right prediction. The best possible score follows from the predictor's own view by
    Bayes' rule, and must be at least 0.15 above chance.

    **Perception** shows random play, and asks for both cards and both stakes.
    """

    has_secrets = True
    steps_per_second = 1

    def __init__(self, seed: int) -> None:
        self._deal = DEALS[seed % len(DEALS)]
        self._history: list[str] = []

    def acting(self) -> Sequence[int]:
        state = _state_of(self._deal, self._history)
        return [] if state.is_terminal() else [state.current_player()]

    def legal_actions(self, seat: int) -> Sequence[str]:
        return ACTIONS

    def play(self, actions: Mapping[int, str]) -> None:
        self._history.extend(actions.values())

    def view(self, seat: int) -> KuhnView:
        return _view_of(self._deal, self._history, seat)

    def frames(self, seat: int) -> Sequence[KuhnFrame]:
        return [table_of(self.view(seat))]

    def returns(self) -> Sequence[float]:
        return list(_state_of(self._deal, self._history).returns())

    def control_variate(self, policies: Sequence[Policy[KuhnView] | None]) -> Sequence[float]:
        """The return minus `expected_return`. It is 0 against a model, whose policy is unknown."""
        return [
            self.returns()[seat] - expected_return(self._deal[seat], self._history, seat, opponent)
            if (opponent := policies[other(seat)])
            else 0.0
            for seat in SEATS
        ]

    @staticmethod
    def spellings(action: str) -> Iterable[str]:
        return _SPELLINGS[action]


def _state_of(deal: str, history: Sequence[str]) -> Any:
    """OpenSpiel's state for a deal, such as `JK`, after these actions."""
    return state_after(ENGINE, [*map(CARDS.index, deal), *map(ACTIONS.index, history)])


def _view_of(deal: str, history: Sequence[str], seat: int) -> KuhnView:
    state = _state_of(deal, history)
    chips = [1 + history[player::2].count(BET) for player in SEATS]
    is_showdown = state.is_terminal() and chips[0] == chips[1]
    return {
        "seat": seat,
        "cards": [deal[player] if player == seat or is_showdown else HIDDEN for player in SEATS],
        "chips": chips,
        "history": list(history),
        "returns": [round(gain) for gain in state.returns()] if state.is_terminal() else None,
    }


def table_of(view: KuhnView) -> KuhnFrame:
    """The part of a view that its picture shows."""
    return {"seat": view["seat"], "cards": view["cards"], "chips": view["chips"], "returns": view["returns"]}


def information_sets() -> list[KuhnView]:
    """The 12 views in which a seat has to act."""
    histories: list[list[str]] = [[], [PASS], [BET], [PASS, BET]]
    return [
        _view_of(deals_with(card, len(history) % 2)[0], history, len(history) % 2)
        for history in histories
        for card in CARDS
    ]


def name_of(view: KuhnView) -> str:
    """An information set's usual name: the card and the actions so far, such as `Qpb`."""
    return own_card(view) + "".join("b" if action == BET else "p" for action in view["history"])


def deals_with(card: str, seat: int) -> list[str]:
    """The deals in which a seat has this card."""
    return [deal for deal in DEALS if deal[seat] == card]


def own_card(view: KuhnView) -> str:
    """The card of the seat whose view this is."""
    return view["cards"][view["seat"]]


# Inference about the hidden card, given the other seat's policy

_UNUSED_RNG = Random(0)


def forecast(view: KuhnView, policies: Sequence[Policy[KuhnView]]) -> ActionProbs:
    """The probabilities of the other seat's next action, by Bayes' rule from its earlier ones."""
    seat, history = view["seat"], view["history"]
    opponent, deals = policies[other(seat)], deals_with(own_card(view), seat)
    weights = {
        action: sum(_reach_probability(opponent, other(seat), deal, [*history, action]) for deal in deals)
        for action in ACTIONS
    }
    return {action: weight / sum(weights.values()) for action, weight in weights.items()}


def expected_return(card: str, history: Sequence[str], seat: int, opponent: Policy[KuhnView]) -> float:
    """The best expected return against `opponent`, minus the expected regret of each of the seat's moves.

    Its mean is the mean return, however the seat plays. But it doesn't depend on the hidden card.
    """
    total = sum(_best_total(dealt, [], seat, opponent) for dealt in CARDS) / len(DEALS)
    for step in range(seat, len(history), 2):
        before, after = history[:step], history[: step + 1]
        likelihood = sum(_reach_probability(opponent, other(seat), deal, before) for deal in deals_with(card, seat))
        total -= (_best_total(card, before, seat, opponent) - _best_total(card, after, seat, opponent)) / likelihood
    return total


def value_against(policy: Policy[KuhnView], seat: int, opponent: Policy[KuhnView]) -> float:
    """The expected return of a policy in one seat."""
    return fsum(
        _reach_probability(policy, seat, deal, ending)
        * _reach_probability(opponent, other(seat), deal, ending)
        * _state_of(deal, ending).returns()[seat]
        for deal in DEALS
        for ending in _ENDINGS
    ) / len(DEALS)


def exploitability(policy: Policy[KuhnView]) -> float:
    """What a best response to a policy wins, as a mean over both seats. It is 0 for an equilibrium."""
    total = fsum(_best_total(card, [], seat, policy) for card in CARDS for seat in SEATS)
    return max(0.0, total / len(DEALS) / len(SEATS))  # Rounding may leave it just below.


def _best_total(card: str, history: Sequence[str], seat: int, opponent: Policy[KuhnView]) -> float:
    """The return of the best play from here, summed over the hidden cards and weighted by reach probability."""
    states = {deal: _state_of(deal, history) for deal in deals_with(card, seat)}
    if any(state.is_terminal() for state in states.values()):
        return fsum(
            _reach_probability(opponent, other(seat), deal, history) * state.returns()[seat]
            for deal, state in states.items()
        )
    totals = [_best_total(card, [*history, action], seat, opponent) for action in ACTIONS]
    return max(totals) if len(history) % 2 == seat else sum(totals)


def _reach_probability(policy: Policy[KuhnView], seat: int, deal: str, history: Sequence[str]) -> float:
    """The probability that a seat takes its own actions in a history."""
    return prod(
        policy(_view_of(deal, history[:step], seat), ACTIONS, _UNUSED_RNG).get(history[step], 0)
        for step in range(seat, len(history), 2)
    )


# Scripted players. Each gives exact probabilities without using `rng`, as `forecast` and `expected_return` require.

_THIRD_ROUNDED_UP = 0.334


def nash(view: KuhnView, legal: Sequence[str], rng: Random, alpha: float = 0) -> ActionProbs:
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


def cfr(view: KuhnView, legal: Sequence[str], rng: Random, num_iterations: int = 1000) -> ActionProbs:
    """The average policy of counterfactual regret minimisation."""
    check_counts("cfr", MOST_ITERATIONS, num_iterations=num_iterations)
    return _labelled(_cfr_table(num_iterations)[_state(view).information_state_string()])


def mcts(
    view: KuhnView,
    legal: Sequence[str],
    rng: Random,
    uct_c: float = 2,
    max_simulations: int = 100,
    rollout_count: int = 10,
) -> ActionProbs:
    """Information-set MCTS, which redeals the hidden card in each simulation. It plays in proportion to visits."""
    check_search(uct_c, max_simulations, rollout_count)
    return _search(tuple(_state(view).history()), uct_c, max_simulations, rollout_count)


@cache
def _search(history: tuple[int, ...], uct_c: float, simulations: int, rollouts: int) -> ActionProbs:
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


def _state(view: KuhnView) -> Any:
    """A state that is consistent with this view. The other seat's card is arbitrary."""
    return _state_of(deals_with(own_card(view), view["seat"])[0], view["history"])


def _labelled(probs: Iterable[tuple[int, float]]) -> ActionProbs:
    return {ACTIONS[action]: chance for action, chance in sorted(probs)}


# Perception

_KEYS = [f"player_{seat}_{part}" for part in ("card", "chips") for seat in SEATS]
_ANTE = 1
_SYNONYMS = {"jack": "J", "queen": "Q", "king": "K", "unknown": HIDDEN, "hidden": HIDDEN, "face down": HIDDEN}


class KuhnGrader(PerceptionGrader[KuhnView, dict[str, str | int]]):
    """Grades both cards and both stakes equally. A face-down card and a lone ante count as background."""

    def truth(self, view: KuhnView) -> dict[str, str | int]:
        parts: list[str | int] = [*view["cards"], *view["chips"]]
        return dict(zip(_KEYS, parts, strict=True))

    def blank(self, view: KuhnView) -> Mapping[str, object]:
        return dict(zip(_KEYS, [HIDDEN, HIDDEN, _ANTE, _ANTE], strict=True))

    def grade(self, answer: Mapping[str, object], truth: dict[str, str | int]) -> Grade:
        given = [_symbol(answer.get(key)) for key in _KEYS]
        return grade_matrix([given], [[str(truth[key]) for key in _KEYS]], (HIDDEN, str(_ANTE)))


def _symbol(value: object) -> object:
    if (count := number(value)) is not None:
        return f"{count:g}"
    return _SYNONYMS.get(value.strip().casefold(), value) if isinstance(value, str) else value


SPEC = GameSpec(
    rules=KuhnPoker,
    policies={"oracle": nash, "nash": nash, "cfr": cfr, "mcts": mcts},
    renderer="harness.renderers.games.kuhn_poker:draw",
    grader=KuhnGrader(),
    forecast=forecast,
)
