"""The rules, through OpenSpiel."""

from collections.abc import Iterable, Mapping, Sequence

from harness.envs.games.game import SEATS, Game, Policy, View, other
from harness.envs.games.kuhn_poker.beliefs import deserved
from harness.envs.games.kuhn_poker.hand import ACTIONS, BET, DEALS, PASS, state_of, view_of

_SPELLINGS = {PASS: ("check", "fold"), BET: ("call",)}


class KuhnPoker(Game):
    """Six consecutive seeds give each deal once."""

    has_secrets = True
    steps_per_second = 1

    def __init__(self, seed: int) -> None:
        self._deal = DEALS[seed % len(DEALS)]
        self._history: list[str] = []

    def acting(self) -> Sequence[int]:
        state = state_of(self._deal, self._history)
        return [] if state.is_terminal() else [state.current_player()]

    def legal_actions(self, seat: int) -> Sequence[str]:
        return ACTIONS

    def play(self, actions: Mapping[int, str]) -> None:
        self._history.extend(actions.values())

    def view(self, seat: int) -> View:
        return view_of(self._deal, self._history, seat)

    def frames(self, seat: int) -> Sequence[View]:
        return [{key: value for key, value in self.view(seat).items() if key != "history"}]

    def returns(self) -> Sequence[float]:
        return list(state_of(self._deal, self._history).returns())

    def luck(self, policies: Sequence[Policy | None]) -> Sequence[float]:
        """Against a model, whose odds are unknown, it is 0. Whole sets of deals still even out the cards."""
        return [
            self.returns()[seat] - deserved(self._deal[seat], self._history, seat, rival)
            if (rival := policies[other(seat)])
            else 0.0
            for seat in SEATS
        ]

    @staticmethod
    def spellings(action: str) -> Iterable[str]:
        return _SPELLINGS[action]
