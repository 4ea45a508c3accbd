"""A game with its scripted players in their seats."""

from collections.abc import Mapping, Sequence
from random import Random

from harness.api.hashing import derive_seed
from harness.api.registry import GAMES
from harness.api.source import Doc
from harness.envs.games.game import Game, Kit, Odds, Policy


def kit_of(doc: Doc) -> Kit:
    kit: Kit = GAMES.get(doc["game"])
    return kit


def new_game(doc: Doc) -> Game:
    return kit_of(doc).rules(doc["seed"], **doc["rules"])  # type: ignore[call-arg]


def draw(odds: Odds, rng: Random) -> str:
    return rng.choices(list(odds), list(odds.values()))[0]


class Match:
    def __init__(self, game: Game, policies: Sequence[Policy | None], seed: int) -> None:
        """`seed` drives the players. The game has its own."""
        self.game = game
        self.moves: list[dict[int, str]] = []
        self._policies = policies
        self._seed = seed

    def open_seats(self) -> list[int]:
        """The acting seats whose actions must come from outside."""
        return [seat for seat in self.game.acting() if self._policies[seat] is None]

    def rng(self, seat: int) -> Random:
        """One for each seat and step, so that no player's draws depend on another's."""
        return Random(derive_seed(self._seed, seat, len(self.moves)))

    def choose(self) -> tuple[dict[int, Odds], dict[int, str]]:
        """The odds and the actions of the scripted seats that act now."""
        odds, actions = {}, {}
        for seat in self.game.acting():
            if (policy := self._policies[seat]) is not None:
                rng = self.rng(seat)
                odds[seat] = policy(self.game.view(seat), self.game.legal_actions(seat), rng)
                actions[seat] = draw(odds[seat], rng)
        return odds, actions

    def play(self, actions: Mapping[int, str]) -> None:
        self.game.play(actions)
        self.moves.append(dict(sorted(actions.items())))

    def step(self, given: Mapping[int, str]) -> None:
        """With an action for each open seat."""
        _, actions = self.choose()
        self.play({**actions, **given})

    def play_on(self) -> None:
        """Until the game is over, or an open seat must act."""
        while self.game.acting() and not self.open_seats():
            self.step({})

    def luck(self) -> Sequence[float]:
        return self.game.luck(self._policies)
